"""This module finds what an object or a bone moves with, and which character wears it."""

from itertools import chain

from bpy.types import Object

from ..animators.collect import bone_faults
from ..blender.hierarchy import ObjectOrBone, object_and_bones, walk_up
from ..blender.user_constraints import UserConstraints
from ..stored import animator_settings


def parent_of(item: ObjectOrBone) -> ObjectOrBone | None:
    """Return what an object or a bone moves with. A working attachment counts as a parent."""
    if not item.bone and (armature := animator_settings.attach_parent_of(item.obj)):
        values = animator_settings.attachment_of(item.obj)
        if values and not bone_faults(item.obj, armature, values):
            return ObjectOrBone(armature, item.obj.swaykit_attach_bone)
    return item.parent()


def pin_fault(spring: ObjectOrBone, target: ObjectOrBone) -> str | None:
    """Say why a target cannot hold a spring's tip, if the spring itself moves it."""
    if spring in walk_up(target, parent_of):
        return f'"{target.bone or target.obj.name}" moves with this spring, so it cannot hold it'
    return None


def objects_above(obj: Object) -> list[Object]:
    """Return an object and all that it is parented or attached to, nearest first."""
    return [item.obj for item in walk_up(ObjectOrBone(obj), parent_of) if not item.bone]


def followed_bone(item: ObjectOrBone) -> ObjectOrBone | None:
    """Return the bone of another object that an object or a root bone follows by a constraint."""
    if not item.owner.constraints or (item.bone and item.rest_bone.parent):
        return None
    targets = UserConstraints().targets(item.owner)
    return next((target for target in targets if target.bone and target.obj != item.obj), None)


def objects_followed(obj: Object) -> list[Object]:
    """Return `objects_above`, and then those above an armature that it follows by a constraint."""
    constraints, items = UserConstraints(), list(object_and_bones(obj))
    worn_on = (
        target
        for item in items
        if item.owner.constraints
        for target in constraints.targets(item.owner, "COPY_TRANSFORMS", "CHILD_OF", "ARMATURE")
        if target.obj.pose and target.obj != obj
    )
    followed = next(chain(filter(None, map(followed_bone, items)), worn_on), None)
    return objects_above(obj) + (objects_above(followed.obj) if followed else [])


def wearer_of(line: list[Object]) -> Object:
    """Return the character that a spring belongs to, whose "entity" colliders the spring ignores.

    `line` is the spring's object and its ancestors, nearest first. The result is the
    topmost armature. Failing that it is the topmost object that has data or animation or is a prop,
    so that an empty which only groups several characters is passed over.
    """
    armatures = [obj for obj in line if obj.pose]
    bodies = [obj for obj in line if obj.data or obj.animation_data or obj.swaykit_prop]
    return (armatures or bodies or line[:1])[-1]
