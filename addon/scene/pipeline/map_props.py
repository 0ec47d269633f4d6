"""Finds and marks a scene's map props."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...errors import Problem
from ...formats import safe_names
from ...formats.validation import faults_in
from ...motion.settings import PROP, collider_defaults, defaults
from ..blender import primitives, scenes
from ..blender.hierarchy import children_by_parent, lineage
from ..stored import colliders
from ..stored import settings as stored

_NEVER_PROPS = ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER")
_GRAY = "#cccccc"


@dataclass(frozen=True)
class Prop:
    obj: Any
    id: str
    shape: str
    model: str


def marked(scene: Any) -> list[Any]:
    return sorted((obj for obj in scene.objects if obj.swaykit_prop), key=lambda o: o.name_full)


def _id_from_name(obj: Any) -> str:
    """Blender's copies end in a number such as .001, which gives way to the id's own."""
    stem, dot, number = obj.name.rpartition(".")
    return safe_names.slug(stem if dot and number.isdigit() else obj.name)


def find(scene: Any) -> tuple[list[Prop], list[Problem]]:
    """The props in the order of their ids, and what is wrong with them."""
    settings = {obj: stored.prop_settings(obj) or {} for obj in marked(scene)}
    unique = safe_names.Unique(one["id"] for one in settings.values())
    props, problems, owners = [], [], defaultdict(list)
    for obj, values in settings.items():
        faults = faults_in(values, PROP)
        if obj.swaykit_sea:
            faults.append("a sea is in the map already, and cannot be a prop too")
        if values["shape"] != "model" and not colliders.has_faces(obj):
            faults.append(f"a prop with the shape {values['shape']} needs an object with faces")
        base = stored.base_of(obj)
        if base and base.swaykit_idle and not base.swaykit_prop:
            text = f'base: the map names it by id, so make "{base.name}" a map prop too'
            problems.append(Problem(obj.name, None, text, fix="mark base"))
        problems += [Problem(obj.name, None, text) for text in faults]
        props.append(
            Prop(obj, values["id"] or unique(_id_from_name(obj)), values["shape"], values["model"])
        )
        owners[values["id"]].append(obj.name)
    for key, (first, *others) in owners.items():
        text = f'id: "{key}" is also the prop id of "{first}"'
        problems += [Problem(name, None, text, fix="ids") for name in others if key]
    return sorted(props, key=lambda prop: prop.id), problems


def mark(scene: Any, objects: Iterable[Any]) -> list[Any]:
    """Returns the new props. The children of one of the objects are part of its model."""
    chosen = {obj for obj in objects if obj.type not in _NEVER_PROPS and not obj.swaykit_sea}
    unique = safe_names.Unique(prop.id for prop in find(scene)[0])
    new = [
        obj
        for obj in sorted(chosen, key=lambda obj: obj.name)
        if not (obj.swaykit_prop or chosen.intersection(lineage(obj)[1:]))
    ]
    for obj in new:
        stored.set_prop(obj, defaults(PROP) | {"id": unique(_id_from_name(obj))})
    return new


def make_ids_unique(scene: Any) -> int:
    """Of props with one id, the first by name keeps it. Returns how many changed."""
    objects = [obj for obj in marked(scene) if obj.swaykit_prop_id]
    unique, seen, changed = safe_names.Unique(obj.swaykit_prop_id for obj in objects), set(), 0
    for obj in objects:
        if obj.swaykit_prop_id in seen and not obj.library:
            obj.swaykit_prop_id, changed = unique(obj.swaykit_prop_id), changed + 1
        seen.add(obj.swaykit_prop_id)
    return changed


def add_shape(
    scene: Any, collection: Any, shape: str, at: Sequence[float], color: str = _GRAY
) -> Any:
    """A prop 1 m across, which stands on its origin."""
    obj = bpy.data.objects.new(shape.title(), primitives.mesh(shape, (1, 1, 1), (0, 0, 0.5), color))
    obj.location = at
    collection.objects.link(obj)
    mark(scene, [obj])
    stored.set_prop(obj, {"shape": shape})
    return obj


def collider_of(obj: Any, children: dict[Any, list[Any]]) -> Any:
    """A prop's own collider, or else the first in it that is on no bone and in no other prop."""
    source = stored.instanced_by(obj)
    inside = sorted(source.all_objects if source else (), key=lambda one: one.name)
    free = (one for one in inside if not one.parent or one.parent_type == "OBJECT")
    found = [obj, *(one for one in free if one.swaykit_collider)]
    for one in found:
        if one.swaykit_collider:
            return one
        below = children.get(one, ())
        found += [it for it in below if it.parent_type == "OBJECT" and not it.swaykit_prop]
    return None


def fit_colliders(scene: Any, objects: Iterable[Any]) -> list[Any]:
    """Give each prop that has no collider a box around all that it shows, as a child."""
    children, layer = children_by_parent(scene), scenes.view_layer(scene)
    corners: dict[Any, list[Any]] = {
        obj: [] for obj in objects if obj.swaykit_prop and not collider_of(obj, children)
    }
    layer.update()
    for one in layer.depsgraph.object_instances:
        prop = (one.parent if one.is_instance else one.object).original
        prop = next((above for above in lineage(prop) if above.swaykit_prop), None)
        if prop in corners and colliders.has_faces(one.object):
            local = np.array(prop.matrix_world.inverted_safe() @ one.matrix_world)
            corners[prop].extend(np.array(one.object.bound_box) @ local[:3, :3].T + local[:3, 3])
    made = []
    for obj, points in filter(lambda pair: pair[1], corners.items()):
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        box = collider_defaults("box") | {"size": tuple((high - low).round(4).tolist())}
        made.append(colliders.add_child(obj, box, offset=((low + high) / 2).round(4)))
    return made
