"""This module sets the limits of springs: hinges, and a bone's own Limit Rotation."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bpy.types import Object, PoseBone, Scene

from ...motion import axis_limits
from ...motion.settings import SPRING, Values
from ...properties import SPRINGS
from ..blender.helper_rig import artists_constraints
from ..stored import settings as stored

LIMIT_KEYS = dict(zip("XZ", axis_limits.KEYS, strict=True))
FREE, LOCKED = SPRING["limitXDegrees"].default, (0.0, 0.0)


def hinge_axis(owner: Object | PoseBone) -> str | None:
    """Return "X" or "Z" for a hinge about that axis, "FREE" for no limits, and otherwise None."""
    x, z = SPRINGS.read(owner, LIMIT_KEYS.values()).values()
    if (x == LOCKED) != (z == LOCKED):
        return "X" if z == LOCKED else "Z"
    return "FREE" if x == z == FREE else None


def set_hinge(owners: Iterable[Object | PoseBone], axis: str) -> None:
    """Make springs swing only about "X" or "Z", within the stops that they have on that axis.

    "FREE" removes their limits.
    """

    def limits(owner: Object | PoseBone) -> Values:
        if axis not in LIMIT_KEYS:
            return dict.fromkeys(LIMIT_KEYS.values(), FREE)
        stops = SPRINGS.read(owner, [key := LIMIT_KEYS[axis]])[key]
        return dict.fromkeys(LIMIT_KEYS.values(), LOCKED) | {
            key: FREE if stops == LOCKED else stops
        }

    stored.write_each(SPRINGS, {owner: limits(owner) for owner in owners})


def has_limit_rotation(bone: PoseBone) -> bool:
    return any(item.type == "LIMIT_ROTATION" for item in artists_constraints(bone))


@contextmanager
def limit_rotation_used(scene: Scene) -> Iterator[None]:
    """Make the springs that a `with` block adds obey their bones' Limit Rotation constraints."""
    armatures = [obj for obj in scene.objects if obj.pose and not obj.library]
    before = {obj: {bone.name for bone in stored.spring_bones(obj)} for obj in armatures}
    yield
    new = (
        bone
        for obj in armatures
        for bone in stored.spring_bones(obj)
        if bone.name not in before[obj]
    )
    settings = {"useLimitRotation": True}
    stored.write_each(SPRINGS, {bone: settings for bone in new if has_limit_rotation(bone)})
