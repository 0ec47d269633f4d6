"""This module walks the parents and children of objects and bones."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple, TypeVar

import bpy
from bpy.types import Bone, Collection, Object, PoseBone, Scene

from .rna import armature_data

_Item = TypeVar("_Item")


class ObjectOrBone(NamedTuple):
    """This names one bone of an armature object, or with an empty `bone` the object itself."""

    obj: Object
    bone: str = ""

    @property
    def owner(self) -> Object | PoseBone:
        """Return the pose bone or the object, which has the channels and the constraints."""
        return self.obj.pose.bones[self.bone] if self.bone else self.obj

    @property
    def rest_bone(self) -> Bone:
        """Return the `Bone` in the armature's data, which has the rest pose.

        It is looked up by name, because `PoseBone.bone` is not set yet on a new duplicate.
        """
        return armature_data(self.obj).bones[self.bone]

    def parent(self) -> "ObjectOrBone | None":
        """Return the parent bone or object, if any. The parent of a root bone is its armature."""
        obj = self.obj
        if self.bone:
            parent = obj.pose.bones[self.bone].parent
            return ObjectOrBone(obj, parent.name if parent else "")
        if obj.parent is None:  # A deleted parent leaves a type that cannot be read.
            return None
        return bone_or_object(obj.parent, obj.parent_bone if obj.parent_type == "BONE" else "")


def bone_or_object(obj: Object, bone: str) -> ObjectOrBone:
    """Return an object's bone, or the object itself if it has no bone of that name."""
    return ObjectOrBone(obj, bone if obj.pose and bone in obj.pose.bones else "")


def object_and_bones(obj: Object) -> list[ObjectOrBone]:
    """Return an object and then its bones, parents before their children."""
    return [ObjectOrBone(obj, name) for name in ("", *(obj.pose.bones.keys() if obj.pose else ()))]


def walk_up(start: _Item, *links: Callable[[_Item], _Item | None]) -> Iterator[_Item]:
    """Yield `start` and then its ancestors, each once and nearest first.

    Each of `links` is a function that returns one kind of parent of an item, or None.
    """
    queue, seen = [start], {start}
    for item in queue:
        yield item
        for link in links:
            if (above := link(item)) is not None and above not in seen:
                seen.add(above)
                queue.append(above)


def collection_beside(obj: Object) -> Collection:
    """Return a collection for a new object: that of `obj`, unless a library owns it."""
    local = (item for item in obj.users_collection if not (item.library or item.override_library))
    return next(local, None) or bpy.context.scene.collection


def lineage(obj: Object, *other_links: Callable[[Object], Object | None]) -> list[Object]:
    """Return an object and its ancestors, nearest first.

    `other_links` are further kinds of parent to follow, such as the base of a rider.
    """
    return list(walk_up(obj, attrgetter("parent"), *other_links))


def children_by_parent(scene: Scene) -> dict[Object | None, list[Object]]:
    """Map each object in a scene to its children, sorted by name.

    The objects with no parent are under the key None. This is faster than `Object.children`, which
    goes through every object in the file for each call.
    """
    children = defaultdict(list)
    for obj in sorted(scene.objects, key=lambda obj: obj.name_full):
        children[obj.parent].append(obj)
    return children
