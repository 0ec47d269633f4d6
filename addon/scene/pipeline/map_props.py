"""This module finds and marks a scene's map props, the objects that an exported map places."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene

from ...errors import Problem
from ...formats import safe_names
from ...formats.validation import faults_in, invalid_values
from ...motion.arrays import Floats
from ...motion.settings import PROP, collider_defaults, defaults
from ..blender import primitives, scenes
from ..blender.hierarchy import children_by_parent, lineage
from ..stored import colliders
from ..stored import settings as stored

_NEVER_PROPS = ("LIGHT_PROBE", "SPEAKER")


@dataclass(frozen=True)
class Prop:
    """A `Prop` is an object that the map places in a level. Its model includes its children."""

    obj: Object
    id: str
    """This is the prop's key in the map. If the artist gave none, it is made from the name."""
    shape: str
    """This is "model" for a prop that is exported as a GLB, or a simple shape such as "box"."""
    model: str
    """This is the name of the model's file, or "" for a name that is made from the ID."""


def is_in_prop(obj: Object) -> bool:
    """Tell whether an object is marked as a prop, or is below one and so a part of its model."""
    return any(item.swaykit_prop for item in lineage(obj))


def _prop_objects(scene: Scene) -> list[Object]:
    """Return the marked objects, and the scatters in their models that have idle motion.

    Only a prop can have the motion of instances in the map, so those scatters are props too.
    """
    objects = (
        obj
        for obj in scene.objects
        if obj.swaykit_prop or (stored.is_moving_scatter(obj) and is_in_prop(obj))
    )
    return sorted(objects, key=lambda obj: obj.name_full)


def find(scene: Scene) -> tuple[list[Prop], list[Problem]]:
    """Return a scene's props in the order of their IDs, and the problems that they have."""
    settings = {obj: stored.prop_settings(obj) or defaults(PROP) for obj in _prop_objects(scene)}
    unique = safe_names.Unique(values["id"] for values in settings.values())
    props, problems, names_by_id = [], [], defaultdict(list)
    for obj, values in settings.items():
        if (base := stored.base_of(obj)) and base.swaykit_idle and not base.swaykit_prop:
            text = f'base: the map names it by id, so make "{base.name}" a map prop too'
            problems.append(
                Problem.error("base-not-a-prop", obj.name, text, field="base", fix="mark base")
            )
        problems += invalid_values(obj.name, faults_in(values, PROP), "prop.")
        if obj.swaykit_sea:
            text = "a sea is in the map already, and cannot be a prop too"
            problems.append(Problem.error("sea-as-prop", obj.name, text, field="prop"))
        if values["shape"] != "model" and not colliders.has_faces(obj):
            text = f"a prop with the shape {values['shape']} needs an object with faces"
            problems.append(Problem.error("no-faces", obj.name, text, field="prop.shape"))
        props.append(
            Prop(
                obj,
                values["id"] or unique(safe_names.stem_slug(obj.name)),
                values["shape"],
                values["model"],
            )
        )
        names_by_id[values["id"]].append(obj.name)
    for prop_id, (first, *others) in names_by_id.items():
        text = f'id: "{prop_id}" is also the prop id of "{first}"'
        problems += [
            Problem.error("id-clash", name, text, field="prop.id", fix="ids")
            for name in others
            if prop_id
        ]
    return sorted(props, key=lambda prop: prop.id), problems


def mark(scene: Scene, objects: Iterable[Object]) -> list[Object]:
    """Make objects map props with unique IDs, and return those that were not props before.

    An object that is below another of these is part of that one's model, and is not marked.
    Neither are light probes, speakers and seas.
    """
    chosen = {obj for obj in objects if obj.type not in _NEVER_PROPS and not obj.swaykit_sea}
    unique = safe_names.Unique(prop.id for prop in find(scene)[0])
    topmost = [obj for obj in chosen if chosen.isdisjoint(lineage(obj)[1:])]
    new_props = sorted((obj for obj in topmost if not obj.swaykit_prop), key=lambda obj: obj.name)
    for obj in new_props:
        stored.set_prop(obj, defaults(PROP) | {"id": unique(safe_names.stem_slug(obj.name))})
    return new_props


def make_ids_unique(scene: Scene) -> int:
    """Give new IDs to props that share one, and return how many props were changed.

    Of the props with one ID, the first by name keeps it.
    """
    objects = [obj for obj in _prop_objects(scene) if obj.swaykit_prop_id]
    unique, seen, changed = safe_names.Unique(obj.swaykit_prop_id for obj in objects), set(), 0
    for obj in objects:
        if obj.swaykit_prop_id in seen and not obj.library:
            obj.swaykit_prop_id, changed = unique(obj.swaykit_prop_id), changed + 1
        seen.add(obj.swaykit_prop_id)
    return changed


def add_shape(
    scene: Scene, collection: Collection, shape: str, at: Sequence[float], color: str = "#cccccc"
) -> Object:
    """Add a prop that is a simple shape 1 m across, which stands on the location `at`."""
    obj = bpy.data.objects.new(shape.title(), primitives.mesh(shape, (1, 1, 1), (0, 0, 0.5), color))
    obj.location = at
    collection.objects.link(obj)
    mark(scene, [obj])
    stored.set_prop(obj, {"shape": shape})
    return obj


def collider_of(obj: Object, children: dict[Object | None, list[Object]]) -> Object | None:
    """Return the object that is a prop's collider in the map, if it has one.

    That is the prop itself, or else the first collider in the collection that it instances or among
    its descendants. Colliders on bones and in other props do not count, nor a floor that gives way.
    `children` comes from `children_by_parent`.
    """
    collection = stored.instanced_by(obj)
    instanced = sorted(collection.all_objects if collection else (), key=lambda item: item.name)
    off_bones = (item for item in instanced if not item.parent or item.parent_type == "OBJECT")
    queue = [obj, *(item for item in off_bones if item.swaykit_collider)]
    for candidate in queue:
        if (values := stored.collider_settings(candidate)) and not values.get("givesWay"):
            return candidate
        below = children.get(candidate, ())
        queue += [item for item in below if item.parent_type == "OBJECT" and not item.swaykit_prop]
    return None


def fit_colliders(scene: Scene, objects: Iterable[Object]) -> list[Object]:
    """Add a box collider around the visible geometry of each prop in `objects` that has none.

    The result is the new collider objects.
    """
    children, view_layer = children_by_parent(scene), scenes.view_layer(scene)
    corners: dict[Object, list[Floats]] = {
        obj: [] for obj in objects if obj.swaykit_prop and not collider_of(obj, children)
    }
    view_layer.update()
    for shown in view_layer.depsgraph.object_instances:
        source = (shown.parent if shown.is_instance else shown.object).original
        prop = next((above for above in lineage(source) if above.swaykit_prop), None)
        if prop and prop in corners and colliders.has_faces(shown.object):
            local = np.array(prop.matrix_world.inverted_safe() @ shown.matrix_world)
            corners[prop].extend(np.array(shown.object.bound_box) @ local[:3, :3].T + local[:3, 3])
    boxes = []
    for obj, points in filter(lambda pair: pair[1], corners.items()):
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        box = collider_defaults("box") | {"size": tuple((high - low).round(4).tolist())}
        boxes.append(colliders.add_child(obj, box, offset=((low + high) / 2).round(4)))
    return boxes
