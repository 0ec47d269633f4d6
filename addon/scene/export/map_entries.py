"""Reads a scene's props and seas as the entries of a map."""

from typing import Any

import numpy as np

from ...errors import Problem
from ...formats.gltf import axes
from ...formats.map import map_file
from ...motion import rotations
from ...motion.arrays import Floats, dot, inverse, norm, transposed, unit
from ...motion.settings import Values, defaults
from ..blender import actions, primitives
from ..blender.hierarchy import children_by_parent, lineage
from ..blender.rna import is_transform, read_all
from ..idle.collect import Sea
from ..idle.evaluate import IdleEvaluator
from ..idle.rest_transforms import RestTransforms
from ..pipeline.map_props import Prop, collider_of
from ..pipeline.scene_motion import SceneMotion
from ..stored import settings as stored
from ..stored.timeline import Timeline
from ..tools.idle_tools import SEA_COLOR


def _transforms(objects: list[Any], matrices: Floats) -> list[Values]:
    """In Blender's axes. Where an object's channels give its matrix, they are kept exact."""
    own = {
        "offset": np.array([obj.location[:] for obj in objects]),
        "rotation": np.array([obj.rotation_quaternion[:] for obj in objects]),
        "scale": np.array([obj.scale[:] for obj in objects]),
    }
    places, turns, scales = rotations.decompose(matrices, own["scale"])
    turns *= np.where(dot(turns, own["rotation"]) < -0.999, -1, 1)[:, None]
    scales = np.char.mod("%.6g", scales).astype(float)
    columns = []
    for exact, found in zip(own.values(), (places.round(6), turns.round(7), scales), strict=True):
        is_same = np.isclose(exact, found, rtol=2e-6, atol=2e-6).all(axis=1, keepdims=True)
        columns.append(np.where(is_same, exact, found).tolist())
    return [dict(zip(own, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_sheared(matrix: Floats) -> bool:
    directions = unit(transposed(matrix[:3, :3]))
    return bool(np.abs(np.triu(directions @ directions.T, 1)).max() > 1e-4)


def sea_bounds(obj: Any, world: Floats) -> tuple[Floats, Floats]:
    """The center and size, along the world's X and Y, of what is drawn of a sea."""
    if obj.type != "MESH" or not obj.data.vertices:
        return world[:2, 3], np.array(map_file.SEA["size"].default) * norm(world[:3, :2].T)
    points = read_all(obj.data.vertices, "co", 3) @ world[:2, :3].T + world[:2, 3]
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)


def _sea(sea: Sea, world: Floats) -> Values:
    center, size = sea_bounds(sea.obj, world)
    entry = {
        "level": _transforms([sea.obj], world[None])[0]["offset"][2],
        "center": (center * (1, -1)).round(3).tolist(),
        "size": size.round(3).tolist(),
        "color": primitives.color_of(sea.obj) if sea.obj.active_material else SEA_COLOR,
        "waves": list(map(axes.to_gltf, sea.waves)),
    }
    return map_file.rounded(entry)


class Layout:
    """The props' entries have no model or shape yet."""

    def __init__(
        self,
        scene: Any,
        props: list[Prop],
        found: SceneMotion,
        idling: IdleEvaluator,
        timeline: Timeline,
    ) -> None:
        self.props, self.warnings, idles = props, list[Problem](), found.idle
        self.attachments = {one.obj: one for one in found.animators.attachments}
        played = found.animators.paths()
        self._ids = {prop.obj: prop.id for prop in props}
        self._verdicts = idling.assignments
        pairs = zip(idles.idlers, idling.motions.seeds.tolist(), strict=True)
        self._motions = {one.obj: one.settings | {"seed": seed} for one, seed in pairs}
        self._bases = {one.obj: one.base for one in idles.riders if one.base in self._ids}
        children = children_by_parent(scene)
        self.colliders = {obj: one for obj in self._ids if (one := collider_of(obj, children))}
        objects = list(dict.fromkeys([*self._ids, *self.colliders.values()]))
        rests = RestTransforms(scene, objects, timeline.start).at(timeline.start)
        self.worlds = dict(zip(objects, rests, strict=True))
        self._places = dict(zip(objects, _transforms(objects, rests), strict=True))
        self.animated = {
            obj
            for obj in self._ids
            if any(map(is_transform, actions.animated_paths(obj) | played.get(obj, set())))
        }

        seas = {sea.obj: _sea(sea, idling.starts[sea.obj]) for sea in idles.seas}
        self._seas = sorted(seas, key=lambda obj: repr(seas[obj]))
        self.seas = [seas[obj] for obj in self._seas]
        self.entries = {prop.id: map_file.rounded(self._entry(prop.obj)) for prop in props}

    def is_moved(self, obj: Any) -> bool:
        """Whether the map itself moves a prop, relative to its parent."""
        return obj in self._ids and any(
            obj in one for one in (self._motions, self._bases, self.attachments)
        )

    def sea_of(self, obj: Any) -> int | None:
        """The index of the sea that a float is on."""
        sea = self._verdicts[obj].sea if obj in self._verdicts else None
        return self._seas.index(sea.obj) if sea else None

    def _moving_parent(self, obj: Any) -> Any:
        return next(filter(self.is_moved, lineage(obj)[1:]), None)

    def _entry(self, obj: Any) -> Values:
        if _is_sheared(self.worlds[obj]):
            text = "its parent's uneven scale shears it, which the map cannot hold"
            self.warnings.append(Problem(obj.name, None, text, is_error=False))
        place = axes.to_gltf(self._places[obj])
        x, elevation, z = place.pop("offset")
        entry: Values = {"position": (x, z), "elevation": elevation} | place
        if motion := self._motions.get(obj):
            entry["idleMotion"] = axes.to_gltf({k: v for k, v in motion.items() if k != "enabled"})
            if self.sea_of(obj) is not None:
                entry["sea"] = self.sea_of(obj)
            elif self._seas and "waves" in motion:
                entry["idleMotion"]["waves"] = False
        if obj in self._bases:
            entry["base"] = self._ids[self._bases[obj]]
        elif (base := stored.base_of(obj)) and base.swaykit_idle_enabled:
            text = f'its base "{base.name}" is hidden, so it does not ride in this export'
            self.warnings.append(Problem(obj.name, None, text, is_error=False))
        parent = self._moving_parent(obj)
        if parent and parent not in (lineage(self._bases[obj]) if obj in self._bases else ()):
            entry["parent"] = self._ids[parent]
        if obj in self.colliders:
            entry["collider"] = self._collider(obj, self.colliders[obj])
        return entry

    def _collider(self, obj: Any, collider: Any) -> Values:
        settings = axes.to_gltf(stored.collider_settings(collider) or {})
        if collider == obj or settings["shape"] == "mesh":
            return settings | defaults(map_file.LOCAL_TRANSFORM)
        local = inverse(self.worlds[obj]) @ self.worlds[collider]
        if obj not in lineage(collider):  # It is in the collection that the prop shows.
            local = self.worlds[collider].copy()
            local[:3, 3] -= obj.instance_collection.instance_offset
        return settings | axes.to_gltf(_transforms([collider], local[None])[0])
