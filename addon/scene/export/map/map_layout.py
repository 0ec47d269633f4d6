"""This module turns a scene's props and seas into the entries of the exported map."""

import numpy as np
from bpy.types import Mesh, Object, Scene

from ....errors import Problem
from ....formats.files import Json
from ....formats.gltf import axes
from ....formats.map import map_file
from ....formats.shared_settings import MAP_COLLIDERS
from ....motion import rotations
from ....motion.arrays import Floats, dot, inverse, norm
from ....motion.matrices import shear_of
from ....motion.settings import Values, defaults
from ...animators.model import AnimatorSystem
from ...blender import actions, primitives
from ...blender.hierarchy import children_by_parent, lineage
from ...blender.rna import is_transform, read_all
from ...idle.collect import Sea
from ...idle.evaluate import IdleEvaluator
from ...idle.rest_transforms import RestTransforms
from ...pipeline.map_props import Prop, collider_of
from ...stored import settings as stored
from ...tools.idle_tools import SEA_COLOR
from ..extras import extras_of


def _transforms(objects: list[Object], matrices: Floats) -> list[Values]:
    """Split matrices (objects, 4, 4) into each object's offset, rotation and scale.

    The results are in Blender's axes. Where an object's own channel nearly equals a result, the
    channel's exact value is used.
    """
    channels = {
        "offset": np.array([obj.location[:] for obj in objects]),
        "rotation": np.array([obj.rotation_quaternion[:] for obj in objects]),
        "scale": np.array([obj.scale[:] for obj in objects]),
    }
    locations, quaternions, scales = rotations.decompose(matrices, channels["scale"])
    quaternions *= np.where(dot(quaternions, channels["rotation"]) < -0.999, -1, 1)[:, None]
    parts = locations.round(6), quaternions.round(7), np.char.mod("%.6g", scales).astype(float)
    columns = []
    for exact, rounded in zip(channels.values(), parts, strict=True):
        is_same = np.isclose(exact, rounded, rtol=2e-6, atol=2e-6).all(axis=1, keepdims=True)
        columns.append(np.where(is_same, exact, rounded).tolist())
    return [dict(zip(channels, row, strict=True)) for row in zip(*columns, strict=True)]


def sea_bounds(obj: Object, world: Floats) -> tuple[Floats, Floats]:
    """Return the center (2,) and the size (2,) of a sea's drawn surface, along the world's X and Y.

    `world` is the sea's world matrix. A sea without vertices has the default size times its scale.
    """
    if not (isinstance(obj.data, Mesh) and obj.data.vertices):
        return world[:2, 3], np.array(map_file.SEA["size"].default) * norm(world[:3, :2].T)
    points = read_all(obj.data.vertices, "co", 3) @ world[:2, :3].T + world[:2, 3]
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)


def _sea_entry(sea: Sea, world: Floats) -> Json:
    """Return a sea's entry in the map, in glTF's axes, given the sea's world matrix (4, 4)."""
    center, size = sea_bounds(sea.obj, world)
    entry = {
        "level": _transforms([sea.obj], world[None])[0]["offset"][2],
        "center": (center * (1, -1)).round(3).tolist(),
        "size": size.round(3).tolist(),
        "color": primitives.color_of(sea.obj) if sea.obj.active_material else SEA_COLOR,
        "waves": list(map(axes.to_gltf, sea.waves)),
    }
    return map_file.rounded(entry)


class MapLayout:
    """A `MapLayout` holds where a map's props and seas are, and their idle motion and colliders.

    The props' entries have no model, shape or animators yet. `MapExport` adds those from the GLB.
    """

    def __init__(
        self,
        scene: Scene,
        props: list[Prop],
        animators: AnimatorSystem,
        idle: IdleEvaluator,
        chosen: set[Object] | None = None,
    ) -> None:
        """With `chosen`, the map has only the seas among those, and the seas under its props."""
        self.props, self.warnings = props, list[Problem]()
        self.attachments = {attachment.obj: attachment for attachment in animators.attachments}
        self._ids = {prop.obj: prop.id for prop in props}
        self._sea_assignments, start = idle.assignments, idle.timeline.start
        self._motions = {
            idler.obj: idler.settings | {"seed": idle.seeds[idler.obj]}
            for idler in idle.system.idlers
        }
        self._scatters = {scatter.obj: scatter.settings for scatter in idle.scatters}
        self._bases = {item.obj: item.base for item in idle.system.riders if item.base in self._ids}
        children, blended = children_by_parent(scene), animators.paths()
        self.colliders = {obj: item for obj in self._ids if (item := collider_of(obj, children))}
        """`colliders` maps each prop's object to the object that is its collider, if it has one."""
        objects = list(dict.fromkeys([*self._ids, *self.colliders.values()]))
        rests = RestTransforms(scene, objects, start).at(start)
        self.worlds = dict(zip(objects, rests, strict=True))
        """These are the first frame's world matrices (4, 4) of props and colliders, at rest."""
        self._transforms = dict(zip(objects, _transforms(objects, rests), strict=True))
        paths = {obj: actions.animated_paths(obj) | blended.get(obj, set()) for obj in self._ids}
        self.animated = {obj for obj in paths if any(map(is_transform, paths[obj]))}
        """These are the props' objects whose transforms have keys, drivers, animators or tweens."""

        seas = {sea.obj: _sea_entry(sea, idle.starts[sea.obj]) for sea in idle.system.seas}
        if chosen is not None:
            afloat = (
                self._sea_assignments[obj] for obj in self._ids if obj in self._sea_assignments
            )
            needed = chosen | {item.sea.obj for item in afloat if item.sea}
            seas = {obj: entry for obj, entry in seas.items() if obj in needed}
        self.sea_objects = sorted(seas, key=lambda obj: repr(seas[obj]))
        self.seas = [seas[obj] for obj in self.sea_objects]
        self.sea_worlds = {obj: idle.starts[obj] for obj in seas}
        self.entries = {prop.id: map_file.rounded(self._entry(prop.obj)) for prop in props}
        for prop in props:  # The artist's own numbers are not rounded.
            if extras := extras_of(prop.obj, self.warnings):
                self.entries[prop.id]["extras"] = extras

    def is_moved_by_map(self, obj: Object) -> bool:
        """Tell whether an object is a prop whose map entry makes it idle, ride or follow a bone.

        The runtime computes that motion from the entry, so the prop's model must not contain it.
        """
        return obj in self._ids and (
            obj in self._motions or obj in self._bases or obj in self.attachments
        )

    def sea_index(self, obj: Object) -> int | None:
        """Return the index in the map of the sea that an object floats on, or None for no sea."""
        sea = self._sea_assignments[obj].sea if obj in self._sea_assignments else None
        return self.sea_objects.index(sea.obj) if sea and sea.obj in self.sea_objects else None

    def _motion_keys(self, obj: Object, motion: Values | None) -> Json:
        """Return the "idleMotion" for an object's settings, and its "sea" if it is afloat."""
        keys: Json = {"idleMotion": map_file.idle_entry(motion)} if motion else {}
        if motion and self.sea_index(obj) is not None:
            keys["sea"] = self.sea_index(obj)
        elif motion and self.seas and "waves" in motion:
            keys["idleMotion"]["waves"] = False
        return keys

    def scatter_motion(self, obj: Object) -> Json:
        """Return the keys of a prop's "scatter" that say how its instances move."""
        return map_file.rounded(self._motion_keys(obj, self._scatters.get(obj)))

    def _entry(self, obj: Object) -> Json:
        """Return a prop's transform, idle motion, base, parent and collider, in glTF's axes."""
        if shear_of(self.worlds[obj]) > 1e-4:
            text = "its parent's uneven scale shears it, which the map cannot hold"
            self.warnings.append(Problem.warning("prop-sheared", obj.name, text))
        transform = axes.to_gltf(self._transforms[obj])
        x, elevation, z = transform.pop("offset")
        entry: Json = {"position": (x, z), "elevation": elevation} | transform
        entry |= self._motion_keys(obj, self._motions.get(obj))
        if obj in self._bases:
            entry["base"] = self._ids[self._bases[obj]]
        elif (base := stored.base_of(obj)) and base.swaykit_idle_enabled:
            text = f'its base "{base.name}" is hidden or left out, so it does not ride in the map'
            self.warnings.append(
                Problem.warning("prop-base-left-out", obj.name, text, field="base")
            )
        parent = next(filter(self.is_moved_by_map, lineage(obj)[1:]), None)
        if parent and parent not in (lineage(self._bases[obj]) if obj in self._bases else ()):
            entry["parent"] = self._ids[parent]
        if obj in self.colliders:
            entry["collider"] = self._collider_entry(obj, self.colliders[obj])
        return entry

    def _collider_entry(self, obj: Object, collider: Object) -> Json:
        """Return the settings of a prop's collider, with its transform relative to the prop."""
        settings = axes.to_gltf(stored.collider_settings(collider) or {})
        settings = {key: value for key, value in settings.items() if key in MAP_COLLIDERS.settings}
        if collider == obj or settings["shape"] == "mesh":
            return settings | defaults(map_file.LOCAL_TRANSFORM)
        local = inverse(self.worlds[obj]) @ self.worlds[collider]
        if (collection := stored.instanced_by(obj)) and obj not in lineage(collider):
            # The collider is in the collection that the prop instances.
            local = self.worlds[collider].copy()
            local[:3, 3] -= collection.instance_offset
        return settings | axes.to_gltf(_transforms([collider], local[None])[0])
