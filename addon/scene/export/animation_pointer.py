"""The animated properties of materials and lights that KHR_animation_pointer can carry."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import pi
from typing import Any

import numpy as np

from ...formats.gltf.document import Document
from ...formats.gltf.subset import LIGHTS
from ...motion.arrays import Floats
from ..blender import actions, primitives
from ..blender.rna import numbers_at
from .node_map import Nodes

_STRENGTH = "KHR_materials_emissive_strength"
_LUMENS_A_WATT = 683

Source = tuple[Any, str]
"""A data-block and a data path."""

Played = dict[Any, set[str]]


@dataclass(frozen=True)
class Pointer:
    path: str
    sources: tuple[Source, ...]
    convert: Callable[[Floats], Floats]
    """From the numbers (times, ...) of all its sources, side by side."""


def _color(values: Floats) -> Floats:
    return np.clip(values[:, :3], 0, 1)


def _share(values: Floats) -> Floats:
    return np.clip(values, 0, 1)


def _times(factor: float, values: Floats) -> Floats:
    return np.maximum(values, 0) * factor


def _of_material(material: Any) -> Iterator[Pointer]:
    """Relative to the material. A socket with a link has no value of its own."""
    base, shader = "pbrMetallicRoughness/", primitives.shader_of(material)
    if shader is None:
        yield Pointer(base + "baseColorFactor", ((material, "diffuse_color"),), _share)
        yield Pointer(base + "metallicFactor", ((material, "metallic"),), _share)
        yield Pointer(base + "roughnessFactor", ((material, "roughness"),), _share)
        return
    for path, names, convert in (
        (base + "baseColorFactor", ("Base Color", "Alpha"), lambda v: _share(v[:, [0, 1, 2, 4]])),
        (base + "metallicFactor", ("Metallic",), _share),
        (base + "roughnessFactor", ("Roughness",), _share),
        ("emissiveFactor", ("Emission Color",), _color),
        (f"extensions/{_STRENGTH}/emissiveStrength", ("Emission Strength",), partial(_times, 1)),
    ):
        sockets = [shader.inputs[name] for name in names]
        if not any(socket.is_linked for socket in sockets):
            sources = ((one.id_data, one.path_from_id("default_value")) for one in sockets)
            yield Pointer(path, tuple(sources), convert)


def _of_light(light: Any) -> Iterator[Pointer]:
    if light.type != "AREA":
        factor = _LUMENS_A_WATT / (1 if light.type == "SUN" else 4 * pi)
        yield Pointer("intensity", ((light, "energy"),), partial(_times, factor))
        yield Pointer("color", ((light, "color"),), _color)


def _moves(source: Source, played: Played) -> bool:
    owner, path = source
    return path in played.get(owner, ()) or path in actions.animated_paths(owner)


def _moving(pointers: Iterator[Pointer], played: Played) -> list[Pointer]:
    return [one for one in pointers if any(_moves(source, played) for source in one.sources)]


def has_moving_light(scene: Any, played: Played) -> bool:
    lights = (obj.data for obj in scene.objects if obj.type == "LIGHT" and not obj.hide_render)
    return any(_moving(_of_light(light), played) for light in lights)


def read(pointer: Pointer, depsgraph: Any = None) -> list[float]:
    owners = (
        (one.evaluated_get(depsgraph) if depsgraph else one, path) for one, path in pointer.sources
    )
    return [number for owner, path in owners for number in numbers_at(owner, path)]


def _put(item: dict[str, Any], pointer: Pointer) -> None:
    """A pointer needs its target to be there."""
    *keys, last = pointer.path.split("/")
    for key in keys:
        item = item.setdefault(key, {})
    values = pointer.convert(np.array([read(pointer)]))[0].tolist()
    item[last] = values if values[1:] else values[0]


def _prepare_material(
    document: Document, item: Any, material: Any, played: Played
) -> list[Pointer]:
    moving, everything = _moving(_of_material(material), played), list(_of_material(material))
    # The exporter multiplies an emission's color and strength. Here they stay apart.
    glows = any("missive" in one.path for one in moving)
    for pointer in moving + [one for one in everything if glows and "missive" in one.path]:
        _put(item, pointer)
    if _STRENGTH in item.get("extensions", ()):
        document.use(_STRENGTH)
    if any(one.sources[1:] and _moves(one.sources[1], played) for one in moving):
        item.setdefault("alphaMode", "BLEND")
    return moving


def add_pointers(scene: Any, document: Document, nodes: Nodes, played: Played) -> list[Pointer]:
    """All that move, by keys, drivers or what `played` has. The document is made ready for them."""
    gltf, found = document.json, dict[str, list[Pointer]]()
    slots = (slot for obj in scene.objects for slot in obj.material_slots)
    materials = {slot.material.name: slot.material for slot in slots if slot.material}
    for number, item in enumerate(gltf.get("materials", ())):
        if material := materials.get(item.get("name")):
            found[f"/materials/{number}/"] = _prepare_material(document, item, material, played)
    for obj, node in nodes.objects.items():
        if light := gltf["nodes"][node].get("extensions", {}).get(LIGHTS):
            start = f"/extensions/{LIGHTS}/lights/{light['light']}/"
            found[start] = _moving(_of_light(obj.data), played)
    return [replace(one, path=start + one.path) for start, own in found.items() for one in own]
