"""This module makes the objects of a map that come from no model: lights, cameras and scatters."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import bpy
import numpy as np
from bpy.types import AreaLight, Camera, Collection, Light, Object, Scene, SpotLight

from ...errors import Problem
from ...formats.files import Json
from ...formats.gltf import axes
from ...formats.gltf.light_units import intensity_per_watt
from ...motion.idle.oscillation import SEEDS
from ...motion.settings import Values
from ..blender import scenes
from ..idle.scatter_nodes import Placements, Source, placing_object
from .map_models import ImportedModel

_LIGHT_TYPES = {"point": "POINT", "spot": "SPOT", "directional": "SUN", "area": "AREA"}


def new_light(name: str, entry: Values) -> Light:
    light = bpy.data.lights.new(name, _LIGHT_TYPES[entry["type"]])  # type: ignore[arg-type]
    light.color = entry["color"]
    watts = entry["intensity"] / intensity_per_watt(entry["type"], entry["units"])
    cast(SpotLight, light).energy = watts
    if entry.get("range"):
        light.use_custom_distance, light.cutoff_distance = True, entry["range"]
    if isinstance(light, SpotLight):
        light.spot_size = 2 * (outer := entry["outerConeAngle"])
        light.spot_blend = 1 - entry["innerConeAngle"] / outer if outer else 0
    if isinstance(light, AreaLight):
        light.shape, (light.size, light.size_y) = "RECTANGLE", entry["size"]
    return light


def new_camera(name: str, entry: Values) -> Camera:
    camera = bpy.data.cameras.new(name)
    camera.clip_start, camera.clip_end = entry["znear"], entry["zfar"]
    if entry["type"] == "orthographic":
        camera.type, camera.ortho_scale = "ORTHO", 2 * max(entry["xmag"], entry["ymag"])
    else:
        camera.sensor_fit, camera.angle_y = "VERTICAL", entry["yfov"]
    return camera


def _stores(obj: Object, key: str, value: object) -> bool:
    """Set a custom property, and tell whether Blender took it. It takes no list of mixed types."""
    with suppress(TypeError, OverflowError, KeyError, ValueError):
        obj[key] = value
        return True
    return False


def set_extras(obj: Object, extras: Json) -> list[Problem]:
    """Give an object custom properties, and return a warning for each that Blender refuses."""
    warnings = []
    for key, value in extras.items():
        if not _stores(obj, key, value):
            _stores(obj, key, json.dumps(value))
            text = f'Blender cannot hold its extra "{key}", which is kept as JSON text if at all'
            warnings.append(Problem.warning("not-imported", obj.name, text, field="extras"))
    return warnings


class ScatterSources:
    """A `ScatterSources` keeps the models that a map's scatters show, in an excluded collection."""

    def __init__(self, parent: Collection) -> None:
        self._parent, self._sources = parent, dict[str, Source]()
        self._collection: Collection | None = None

    def __contains__(self, path: str) -> bool:
        return path in self._sources

    def add(self, path: str, model: ImportedModel) -> None:
        if self._collection is None:
            self._collection = bpy.data.collections.new("Scattered Models")
            self._parent.children.link(self._collection)
        holder = self._collection
        if model.objects[1:]:
            holder = bpy.data.collections.new(model.objects[0].name)
            self._collection.children.link(holder)
        for obj in model.objects:
            holder.objects.link(obj)
        self._sources[path] = holder if model.objects[1:] else model.objects[0]

    def exclude(self, scene: Scene) -> None:
        """Keep the models from showing in their own places."""
        for layer in scene.view_layers if self._collection else ():
            for branch in scenes.layer_collections(layer):
                if branch.collection == self._collection:
                    branch.exclude = True

    def new_scatter(self, name: str, groups: Sequence[Values], scale: Sequence[float]) -> Object:
        """Return an object with a vertex for each instance, and nodes that put a model there."""
        instances = [group["instances"] for group in groups]
        matrices = np.concatenate([item.matrices() for item in instances])
        placements = Placements(
            [self._sources[group["model"]] for group in groups],
            np.repeat(np.arange(len(groups)), [len(item.phases) for item in instances]),
            axes.TO_GLTF.T @ np.diag([*scale, 1]) @ matrices @ axes.TO_GLTF,
            np.concatenate([item.phases for item in instances]) / SEEDS,
        )
        return placing_object(name, placements)
