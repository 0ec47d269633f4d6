"""The helper armature, and the constraints through which objects and bones follow it.

The helper is linked to no scene, and each of its bones holds one local offset. That shows the
motion exactly, in renders too, while the artist's channels are never written.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..motion.arrays import Floats
from ..motion.offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from . import scratch

_PREFIX = "Swaykit "


@dataclass(frozen=True)
class Follow:
    """One constraint, which follows one bone of the helper."""

    mix: str
    """A mix mode of Copy Transforms, or "OFFSET" for Copy Location."""
    space: str

    @property
    def type(self) -> str:
        return "COPY_LOCATION" if self.mix == "OFFSET" else "COPY_TRANSFORMS"


def turn_of(obj: Any) -> Follow:
    """A turn of an object in its own axes."""
    # In its parent's space the turn can always be baked. With no parent, Blender's "local" space
    # for objects is not the world's.
    return Follow("AFTER", "LOCAL" if obj.parent else "WORLD")


def is_ours(constraint: Any) -> bool:
    if not constraint.name.startswith(_PREFIX):
        return False
    target = getattr(constraint, "target", None)
    return target is None or scratch.is_scratch(target)


def artists_constraints(owner: Any) -> list[Any]:
    return [one for one in owner.constraints if not is_ours(one)]


def release(owner: Any, but: Container[int] = ()) -> None:
    """Take Swaykit's constraints off an object or a pose bone, but for those at some addresses."""
    ours = [one for one in owner.constraints if one.as_pointer() not in but and is_ours(one)]
    for constraint in ours:
        owner.constraints.remove(constraint)


def owners_in(obj: Any) -> list[Any]:
    return [obj, *(obj.pose.bones if obj.pose else ())]


def _new_armature(bones: int) -> Any:
    data = scratch.marked(bpy.data.armatures.new(".Swaykit"))
    obj = scratch.marked(bpy.data.objects.new(".Swaykit", data))
    obj.use_fake_user = True  # A constraint does not count as a user.
    # Bones can be added only in Edit Mode, which needs a scene.
    with scratch.scene() as workshop:
        workshop.collection.objects.link(obj)
        layer = workshop.view_layers[0]
        layer.objects.active = obj
        context: Any = {"scene": workshop, "view_layer": layer, "active_object": obj, "object": obj}
        with bpy.context.temp_override(**context, edit_object=None):
            bpy.ops.object.mode_set(mode="EDIT")
        for number in range(bones):
            data.edit_bones.new(str(number)).tail = (0, 1, 0)
        with bpy.context.temp_override(**context, edit_object=obj):
            bpy.ops.object.mode_set(mode="OBJECT")
    return obj


class Helper:
    def __init__(self, name: str, *, last: bool) -> None:
        """Its constraints come after the artist's, and with `last` after another helper's too."""
        self._name, self._last = _PREFIX + name, last
        self._object: Any = None
        self._size = 0
        self._only_turns = True
        self.constraints: list[Any] = []
        """One for each slot in use."""

    def is_intact(self) -> bool:
        try:
            return self._object is None or scratch.is_scratch(self._object)
        except ReferenceError:
            return False

    def attach(self, followers: Sequence[tuple[Any, Sequence[Follow]]]) -> None:
        """Give each owner its constraints, after the artist's. Slots are numbered in this order."""
        needed = sum(len(follows) for _, follows in followers)
        if not self.is_intact() or not needed <= self._size <= 2 * needed + 8 or not needed:
            self.remove()
        if needed and self._object is None:
            self._size = needed + min(needed // 4, 8)
            self._object, self._only_turns = _new_armature(self._size), True
        self.constraints = []
        for owner, follows in followers:
            self._constrain(owner, follows)

    def _owns(self, constraint: Any) -> bool:
        return constraint.name.startswith(self._name) and is_ours(constraint)

    def _constrain(self, owner: Any, follows: Sequence[Follow]) -> None:
        stack = [
            one for one in owner.constraints if self._last or self._owns(one) or not is_ours(one)
        ]
        ours = [one for one in stack if self._owns(one)]
        if ours != stack[len(stack) - len(ours) :] or [one.type for one in ours] != [
            follow.type for follow in follows
        ]:
            for constraint in ours:
                owner.constraints.remove(constraint)
            ours = [owner.constraints.new(follow.type) for follow in follows]
            for constraint in ours:
                constraint.name, constraint.show_expanded = self._name, False
        for constraint, follow in zip(ours, follows, strict=True):
            wanted = {
                "target": self._object,
                "subtarget": str(len(self.constraints)),
                "target_space": "LOCAL",
                "owner_space": follow.space,
                "influence": 1,
                "enabled": True,
            } | ({"use_offset": True} if follow.mix == "OFFSET" else {"mix_mode": follow.mix})
            for name, value in wanted.items():
                if getattr(constraint, name) != value:
                    setattr(constraint, name, value)
            self.constraints.append(constraint)

    def blank(self) -> Floats:
        """Offsets (slots, 10) that change nothing, to fill in and `write`."""
        return np.tile(NO_OFFSET.astype(np.float32), (self._size, 1))

    def write(self, offsets: Floats, only_turns: bool = False) -> None:
        """`only_turns` promises that there is no location or scale to write."""
        if self._object is None:
            return
        bones = self._object.pose.bones
        bones.foreach_set("rotation_quaternion", offsets[:, ROTATION].ravel())
        if not (only_turns and self._only_turns):
            bones.foreach_set("location", offsets[:, LOCATION].ravel())
            bones.foreach_set("scale", offsets[:, SCALE].ravel())
        self._only_turns = only_turns
        self._object.update_tag(refresh={"DATA"})

    def remove(self) -> None:
        if self._object is not None and self.is_intact():
            scratch.remove([self._object, self._object.data])
        self._object, self._size, self.constraints = None, 0, []
