"""Actions and their curves, alike for Blender before and after the slots of 4.4."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...motion.arrays import Floats

SLOTTED = "slots" in bpy.types.Action.bl_rna.properties
OUR_VARIABLE = "swaykit_preview"
_BONE = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"', re.DOTALL)
_LINEAR = 1
_KEY_NUMBERS = {
    "co": 2,
    "handle_left": 2,
    "handle_right": 2,
    "back": 1,
    "amplitude": 1,
    "period": 1,
}
_KEY_CHOICES = ("interpolation", "easing", "handle_left_type", "handle_right_type", "type")


def bone_path(bone: str) -> str:
    """The start of a bone's data paths, or of the object's own for no bone."""
    return f'pose.bones["{bpy.utils.escape_identifier(bone)}"].' if bone else ""


def bone_in(path: str) -> str:
    """The bone that a data path is about, or "" for none."""
    found = _BONE.match(path)
    return bpy.utils.unescape_identifier(found[1]) if found else ""


@dataclass(frozen=True)
class SlottedAction:
    """The part of an action that animates one data-block."""

    action: Any
    slot: Any = None

    def _holder(self, create: bool = False) -> Any:
        if not SLOTTED:
            return self.action
        if self.slot is None:
            return None
        if not self.action.layers or not self.action.layers[0].strips:
            if not create:
                return None
            layer = self.action.layers[0] if self.action.layers else self.action.layers.new("Layer")
            layer.strips.new(type="KEYFRAME")
        return self.action.layers[0].strips[0].channelbag(self.slot, ensure=create)

    @property
    def curves(self) -> list[Any]:
        holder = self._holder()
        return list(holder.fcurves) if holder else []

    def remove(self, curves: list[Any]) -> None:
        for curve in curves:
            self._holder().fcurves.remove(curve)

    def _new_curves(self, path: str, indices: Iterable[int], group: str) -> list[Any]:
        holder = self._holder(create=True)
        own = group and (holder.groups.get(group) or holder.groups.new(group))
        curves = []
        for index in indices:
            curves.append(holder.fcurves.new(path, index=index))
            if own:
                curves[-1].group = own
        return curves

    def _find(self, path: str, index: int) -> Any:
        return self._holder(create=True).fcurves.find(path, index=index)

    def add(self, path: str, indices: Sequence[int], frames: Floats, values: Floats) -> None:
        """Linear keys (frames, indices) on curves that are not there yet."""
        is_transform = path.startswith(("location", "rotation_", "scale"))
        group = bone_in(path) or "Object Transforms" * is_transform
        points = np.empty((len(indices), len(frames), 2), np.float32)
        points[..., 0], points[..., 1] = frames, values.T
        linear = np.full(len(frames), _LINEAR, np.uint8)
        for curve, own in zip(self._new_curves(path, indices, group), points, strict=True):
            keys = curve.keyframe_points
            keys.add(len(frames))
            keys.foreach_set("co", own.ravel())
            keys.foreach_set("interpolation", linear)
            curve.update()

    def write(self, path: str, index: int, frames: Floats, values: Floats) -> None:
        """Replace one curve by linear keys. What it did before and after them, it still does."""
        old = self._find(path, index)
        if old and len(frames) > 1 and old.keyframe_points and not old.mute:
            first, last = old.range()
            before = np.arange(frames[0] - 1, first - 1, -1)[::-1]
            after = np.arange(frames[-1] + 1, last + 1)
            frames = np.concatenate([before, frames, after])
            values = np.array([*map(old.evaluate, before), *values, *map(old.evaluate, after)])
        self.remove([old] if old else [])
        self.add(path, [index], frames, values[:, None])

    def adopt(self, source: Any) -> None:
        """Replace one curve by a copy of one from another action."""
        group = source.group.name if source.group else ""
        if old := self._find(source.data_path, source.array_index):
            self.remove([old])
        (curve,) = self._new_curves(source.data_path, [source.array_index], group)
        curve.keyframe_points.add(len(source.keyframe_points))
        for name, values in _key_data(source):
            curve.keyframe_points.foreach_set(name, values)
        curve.extrapolation, curve.mute = source.extrapolation, source.mute
        for modifier in source.modifiers:
            twin = curve.modifiers.new(modifier.type)
            for name, value in _modifier_data(modifier):
                setattr(twin, name, value)
        self.action.update_tag()

    def retime(self, scale: float, shift: float) -> None:
        for curve in self.curves:
            for name, values in _key_data(curve, ("co", "handle_left", "handle_right")):
                values[::2] = values[::2] * scale + shift
                curve.keyframe_points.foreach_set(name, values)
        self.action.update_tag()

    def key_frames(self) -> Floats:
        """Every frame that has a key, in order."""
        return key_frames(self.curves)

    def fingerprint(self) -> str:
        """Changes when the motion is edited, and not when a bone is renamed."""
        digest = hashlib.sha256()
        for curve in self.curves:
            (_, points), (_, kinds) = _key_data(curve, ("co", "interpolation"))
            digest.update(points.tobytes() + kinds.astype(np.int32).tobytes())
            if len(kinds) and kinds[0] != _LINEAR:
                for _, values in _key_data(curve, ("handle_left", "handle_right")):
                    digest.update(values.round(3).tobytes())
            modifiers = [list(_modifier_data(modifier)) for modifier in curve.modifiers]
            digest.update(repr((curve.mute, curve.extrapolation, modifiers)).encode())
        return digest.hexdigest()


def key_frames(curves: list[Any]) -> Floats:
    frames = [values[::2] for curve in curves for _, values in _key_data(curve, ("co",))]
    return np.unique(np.concatenate([np.empty(0, np.float32), *frames])).astype(float)


def _key_data(
    curve: Any, names: tuple[str, ...] = (*_KEY_CHOICES, *_KEY_NUMBERS)
) -> Iterator[tuple[str, Floats]]:
    keys = curve.keyframe_points
    for name in names:
        # These are the types that Blender stores, and so copies fastest.
        kind = np.float32 if name in _KEY_NUMBERS else np.uint8
        values = np.empty(len(keys) * _KEY_NUMBERS.get(name, 1), kind)
        keys.foreach_get(name, values)
        yield name, values


def _modifier_data(modifier: Any) -> Iterator[tuple[str, Any]]:
    for one in modifier.bl_rna.properties:
        if not one.is_readonly and one.identifier not in ("active", "show_expanded"):
            value = getattr(modifier, one.identifier)
            yield one.identifier, tuple(value) if getattr(one, "is_array", False) else value


def curves_of(take: SlottedAction | None) -> dict[tuple[str, int], Any]:
    """Those that play, by data path and index."""
    curves = take.curves if take else ()
    return {(c.data_path, c.array_index): c for c in curves if c.keyframe_points and not c.mute}


def action_in(user: Any) -> SlottedAction | None:
    """What animation data, or an NLA strip, plays."""
    if user is None or user.action is None:
        return None
    return SlottedAction(user.action, user.action_slot if SLOTTED else None)


def find_slot(action: Any, slot: str) -> SlottedAction:
    """An action's take, by the name that `slot_name` gave. An action from before slots has one."""
    if not SLOTTED:
        return SlottedAction(action)
    return SlottedAction(action, action.slots.get(slot) or next(iter(action.slots), None))


def slot_name(take: SlottedAction | None) -> str:
    return take.slot.identifier if take and take.slot else ""


def slots_of(action: Any) -> list[SlottedAction]:
    return (
        [SlottedAction(action, slot) for slot in action.slots]
        if SLOTTED
        else [SlottedAction(action)]
    )


def assign(owner: Any, take: SlottedAction | None) -> None:
    data = owner.animation_data or owner.animation_data_create()
    data.action = take.action if take else None
    if take and SLOTTED:
        data.action_slot = take.slot


def new_action(owner: Any, name: str, like: SlottedAction | None = None) -> SlottedAction:
    """A new action for one data-block: empty, or a copy of a take."""
    action = like.action.copy() if like else bpy.data.actions.new(name)
    action.name = name
    action.asset_clear()
    if not SLOTTED:
        return SlottedAction(action)
    own = action.slots.get(slot_name(like)) or action.slots.new(owner.id_type, owner.name)
    for slot in [slot for slot in action.slots if slot != own]:
        action.slots.remove(slot)
    return SlottedAction(action, own)


def strips_of(owner: Any, *, playing: bool = False) -> list[Any]:
    """A data-block's NLA strips: all, or those that can have an effect."""
    data = owner.animation_data
    if data is None or (playing and not data.use_nla):
        return []
    tracks = list(data.nla_tracks)
    if playing:
        solo = [track for track in tracks if track.is_solo]
        tracks = solo or [track for track in tracks if not track.mute]
    found = [strip for track in tracks for strip in track.strips]
    for strip in found:
        found.extend(strip.strips)
    return [strip for strip in found if strip.action and not (playing and strip.mute)]


def actions_of(owner: Any, *, playing: bool = False) -> list[SlottedAction]:
    """A data-block's active action, then those in its NLA strips."""
    users = [owner.animation_data, *strips_of(owner, playing=playing)]
    return [take for user in users if (take := action_in(user))]


def is_our_driver(curve: Any) -> bool:
    driver = curve.driver
    return (
        driver.variables.keys() == [OUR_VARIABLE] and driver.type == "SUM" and not driver.expression
    )


def drivers_of(owner: Any) -> list[Any]:
    """The artist's."""
    curves = owner.animation_data.drivers if owner.animation_data else ()
    return [curve for curve in curves if not is_our_driver(curve)]


def animated_paths(owner: Any) -> set[str]:
    """The data paths that keys or drivers move."""
    curves = [curve for take in actions_of(owner, playing=True) for curve in take.curves]
    return {curve.data_path for curve in curves + drivers_of(owner)}
