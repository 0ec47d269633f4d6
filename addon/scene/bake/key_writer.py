"""Writes local transforms as keys on the channels of a bone or an object."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats
from ...motion.local_offsets import LOCATION, ROTATION, SCALE
from ..blender import actions, rna
from ..blender.actions import SlottedAction
from ..blender.user_constraints import Constraints
from ..stored.bake_record import Record


def in_mode(mode: str, turns: Floats, first_euler: Floats) -> Floats:
    """Rotations (frames, ..., 4) as the numbers of a rotation mode, with no flips or wraps."""
    turns = rotations.without_flips(turns)
    if mode == "QUATERNION":
        return turns
    if mode == "AXIS_ANGLE":
        return rotations.to_axis_angle(turns)
    return rotations.to_euler_curves(turns, mode, first_euler)


class KeyWriter:
    """Keys one object's baked action, and records all that the keys overrule."""

    def __init__(self, obj: Any, take: SlottedAction, record: Record, frames: Floats) -> None:
        """`frames` are in the action's time."""
        self._obj, self._take, self._record, self._frames = obj, take, record, frames
        self.written: dict[tuple[Any, str, str], tuple[Floats, Floats, list[int]]] = {}
        """The transform channels, as `bake_thinning` takes them."""
        self._paths = {curve.data_path for curve in take.curves}
        """Blender looks for a curve by going through them all."""
        self._constraints = Constraints()
        self._constraints.animated_paths(obj)  # As they are before any key is written.
        self._drivers = {
            (curve.data_path, curve.array_index): curve
            for curve in actions.drivers_of(obj)
            if not curve.mute
        }

    def _keep(self, bone: str, path: str, indices: list[int]) -> None:
        """Of a vector, the numbers that get no keys stay the artist's to change, and are None."""
        value = rna.get_value(self._obj, actions.bone_path(bone) + path)
        is_vector = isinstance(value, list)
        kept = self._record.values.setdefault(bone, {})
        kept.setdefault(path, [None] * len(value) if is_vector else value)
        for index in indices if is_vector else ():
            if kept[path][index] is None:
                kept[path][index] = value[index]

    def write(self, bone: str, path: str, values: Floats, indices: Iterable[int]) -> None:
        indices = list(indices)
        self._keep(bone, path, indices)
        full_path = actions.bone_path(bone) + path
        if rna.CHANNELS.get(path) == values.shape[1] and self._obj.id_type == "OBJECT":
            self.written[self._obj, bone, path] = self._frames, values, indices
        frames = self._frames[: len(values)]
        if full_path in self._paths:
            for index in indices:
                self._take.write(full_path, index, frames, values[:, index])
        elif indices:
            self._take.add(full_path, indices, frames, values[:, indices])
            self._paths.add(full_path)
        for index in indices:
            if (full_path, index) in self._drivers:
                self._record.muted_drivers.setdefault(bone, []).append((path, index))

    def transform(
        self,
        bone: str,
        local: Floats,
        rotation: Floats,
        *,
        moves: bool,
        scales: bool,
        locks: Iterable[bool] = (),
    ) -> None:
        """Key packed transforms (frames, 10), whose `rotation` is already in the owner's mode.

        Where the artist's constraints are taken into the keys, the action switches them off.
        """
        owner = self._obj.pose.bones[bone] if bone else self._obj
        constraints = self._constraints.active(owner)
        for constraint in constraints:
            for name, value in (("mute", 1), ("enabled", 0)):
                if name == "mute" or self._constraints.is_animated(constraint, name):
                    path = constraint.path_from_id(name).removeprefix(actions.bone_path(bone))
                    self.write(bone, path, np.full((1, 1), value), [0])
                    place = owner.constraints.find(constraint.name)
                    self._record.constraints.setdefault(bone, {})[path] = place
        locked = {index for index, lock in enumerate(locks) if lock and not constraints}
        free = [index for index in range(rotation.shape[1]) if index not in locked]
        self.write(bone, rna.channel_for(owner.rotation_mode), rotation, free)
        if moves or constraints:
            self.write(bone, "location", local[:, LOCATION], range(3))
        if scales or constraints:
            self.write(bone, "scale", local[:, SCALE], range(3))


def without_deltas(obj: Any, local: Floats, deltas: Floats) -> Floats:
    """An object's packed transforms, less its packed delta transforms."""
    own = local.copy()
    own[:, LOCATION] -= deltas[:, LOCATION]
    if obj.rotation_mode != "AXIS_ANGLE":
        undo = rotations.conjugate(deltas[:, ROTATION])
        own[:, ROTATION] = rotations.multiply(undo, local[:, ROTATION])
    own[:, SCALE] /= np.where(deltas[:, SCALE] == 0, 1, deltas[:, SCALE])
    return own
