"""The helper armature, and the constraints through which objects and bones follow it.

The helper is linked to no scene, and each of its bones holds one local offset. That shows the
motion exactly, in renders too, while the artist's channels are never written.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import bpy
import numpy as np

from ...motion.arrays import Floats
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from . import temp_data

_PREFIX = "Swaykit "

SPRING = "Spring"

ATTACH = "Attach"
"""The name of the helper whose constraints may follow the artist's own bones."""


class Place(IntEnum):
    """Where a helper's constraints go in a stack. The artist's are between the first two."""

    FIRST = 0
    MIDDLE = 1
    LAST = 2


@dataclass(frozen=True)
class Follow:
    """One constraint, which follows one bone of the helper."""

    mix: str
    """A mix mode of Copy Transforms, or "OFFSET" for Copy Location."""
    space: str
    target: tuple[Any, str] | None = None
    """An armature and its bone, to follow in the world in place of the helper."""

    @property
    def type(self) -> str:
        return "COPY_LOCATION" if self.mix == "OFFSET" else "COPY_TRANSFORMS"


def turn_of(obj: Any) -> Follow:
    """A turn of an object in its own axes."""
    # In its parent's space the turn can always be baked. With no parent, Blender's "local" space
    # for objects is not the world's.
    return Follow("AFTER", "LOCAL" if obj.parent else "WORLD")


def is_ours(constraint: Any, helper: str = "") -> bool:
    """Whether it is Swaykit's, or if one is named, that helper's."""
    if not constraint.name.startswith(_PREFIX + helper):
        return False
    target = getattr(constraint, "target", None)
    return (
        target is None
        or temp_data.is_scratch(target)
        or constraint.name.startswith(_PREFIX + ATTACH)
    )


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
    data = temp_data.marked(bpy.data.armatures.new(".Swaykit"))
    obj = temp_data.marked(bpy.data.objects.new(".Swaykit", data))
    obj.use_fake_user = True  # A constraint does not count as a user.
    # Bones can be added only in Edit Mode, which needs a scene.
    with temp_data.scene() as workshop:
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
    def __init__(self, name: str, place: Place) -> None:
        self._name, self._place = _PREFIX + name, place
        self.object: Any = None
        self._size = 0
        self._only_turns = True
        self.constraints: list[Any] = []
        """One for each slot in use."""

    def is_intact(self) -> bool:
        try:
            return self.object is None or temp_data.is_scratch(self.object)
        except ReferenceError:
            return False

    def attach(self, followers: Sequence[tuple[Any, Sequence[Follow]]], spare: int = 0) -> None:
        """Give each owner its constraints. Slots are numbered in this order, `spare` ones last."""
        needed = spare + sum(len(follows) for _, follows in followers)
        if not self.is_intact() or not needed <= self._size <= 2 * needed + 8 or not needed:
            self.remove()
        if needed and self.object is None:
            self._size = needed + min(needed // 4, 8)
            self.object, self._only_turns = _new_armature(self._size), True
        self.constraints = []
        self._models: dict[str, Any] = {}
        for owner, follows in followers:
            self._constrain(owner, follows)

    def _owns(self, constraint: Any) -> bool:
        return constraint.name.startswith(self._name) and is_ours(constraint)

    def _add(self, owner: Any, kind: str) -> Any:
        """To name one has Blender search the whole file, so all but the first are copies."""
        if model := self._models.get(kind):
            return owner.constraints.copy(model)
        model = self._models[kind] = owner.constraints.new(kind)
        model.name, model.show_expanded = self._name, False
        return model

    def _constrain(self, owner: Any, follows: Sequence[Follow]) -> None:
        last = self._place == Place.LAST
        stack = [one for one in owner.constraints if last or self._owns(one) or not is_ours(one)]
        ours = [one for one in stack if self._owns(one)]
        start = 0 if self._place == Place.FIRST else len(stack) - len(ours)
        kinds = [follow.type for follow in follows]
        if ours != stack[start : start + len(ours)] or [one.type for one in ours] != kinds:
            for constraint in ours:
                owner.constraints.remove(constraint)
            ours = [self._add(owner, follow.type) for follow in follows]
            for index in range(len(ours) if self._place == Place.FIRST else 0):
                owner.constraints.move(len(owner.constraints) - len(ours) + index, index)
        for constraint, follow in zip(ours, follows, strict=True):
            target, bone = follow.target or (self.object, str(len(self.constraints)))
            wanted = {
                "target": target,
                "subtarget": bone,
                "target_space": "WORLD",
                "owner_space": follow.space,
                "influence": 1,
                "enabled": True,
            } | ({"use_offset": True} if follow.mix == "OFFSET" else {"mix_mode": follow.mix})
            for name, value in wanted.items():
                if getattr(constraint, name) != value:
                    setattr(constraint, name, value)
            self.constraints.append(constraint)

    def set_influence(self, owner: Any, influence: float) -> None:
        """Unlike an assignment it tags nothing and notifies nobody, so a render's thread may."""
        stack = owner.constraints
        stack.foreach_set(
            "influence", [influence if self._owns(one) else one.influence for one in stack]
        )

    def blank(self) -> Floats:
        """Offsets (slots, 10) that change nothing, to fill in and `write`."""
        return np.tile(NO_OFFSET.astype(np.float32), (self._size, 1))

    def write(self, offsets: Floats, only_turns: bool = False) -> None:
        """`only_turns` promises that there is no location or scale to write."""
        if self.object is None:
            return
        bones = self.object.pose.bones
        bones.foreach_set("rotation_quaternion", offsets[:, ROTATION].ravel())
        if not (only_turns and self._only_turns):
            bones.foreach_set("location", offsets[:, LOCATION].ravel())
            bones.foreach_set("scale", offsets[:, SCALE].ravel())
        self._only_turns = only_turns
        # To tag its data would have Blender copy the whole armature again.
        self.object.update_tag(refresh={"OBJECT"})

    def remove(self) -> None:
        if self.object is not None and self.is_intact():
            temp_data.remove([self.object, self.object.data])
        self.object, self._size, self.constraints = None, 0, []
