"""This module writes local transforms as keys on the channels of a bone or an object."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

import numpy as np
from bpy.types import ID, Object, PoseBone

from ...motion import rotations
from ...motion.arrays import Bools, Floats
from ...motion.local_offsets import LOCATION, SCALE
from ..blender import actions, rna
from ..blender.hierarchy import ObjectOrBone
from ..blender.user_constraints import UserConstraints
from ..springs.collect import locks_of
from .baked_action import BakedAction


def rotation_curves(mode: str, quaternions: Floats, first_euler: Floats) -> Floats:
    """Convert quaternions (frames, ..., 4) to continuous F-curve values in a rotation `mode`.

    The values neither flip sign nor jump by a full turn between frames. Euler angles start near
    `first_euler` (..., 3), in radians.
    """
    quaternions = rotations.without_flips(quaternions)
    if mode == "QUATERNION":
        return quaternions
    if mode == "AXIS_ANGLE":
        return rotations.to_axis_angle(quaternions)
    return rotations.to_euler_curves(quaternions, mode, first_euler)


class WrittenChannel(NamedTuple):
    """This is a transform channel that got keys, with its values (frames, width)."""

    frames: Floats
    values: Floats
    indices: list[int]


class KeyWriter:
    """A `KeyWriter` writes keyframes into one baked action.

    It notes the values, drivers and constraints that the keyframes override in the bake's record,
    so that Clear Bake can restore them.
    """

    def __init__(self, new: BakedAction, remap: float) -> None:
        """Prepare to write into `new`, with `remap` action frames for each frame of the scene."""
        self._owner, self.baked, self.record, self.remap = new.owner, new.baked, new.record, remap
        self.written: dict[tuple[ObjectOrBone, str], WrittenChannel] = {}
        # Blender looks for an F-curve by going through them all, so the paths are kept here.
        self._paths = new.baked.paths()
        self._constraints = UserConstraints()
        self._constraints.animated_paths(new.owner)  # Cache them before any key is written.
        drivers = actions.drivers_of(new.owner)
        self._driven = {(curve.data_path, curve.array_index) for curve in drivers if not curve.mute}

    def _record_value(self, bone: str, path: str, indices: list[int]) -> None:
        """Save a property's current value in the bake's record, unless the record has it already.

        Of a vector, only the components at `indices` are saved. The others are None in the record,
        so Clear Bake leaves them alone.
        """
        value = rna.get_value(self._owner, actions.bone_path(bone) + path)
        is_vector = isinstance(value, list)
        recorded = self.record.values.setdefault(bone, {})
        recorded.setdefault(path, [None] * len(value) if is_vector else value)
        for index in indices if is_vector else ():
            if recorded[path][index] is None:
                recorded[path][index] = value[index]

    def write(
        self, bone: str, path: str, frames: Floats, values: Floats, indices: Iterable[int]
    ) -> None:
        """Key the components at `indices` of a property, with `values` (frames, components).

        `path` is relative to the bone, or to the action's owner if `bone` is "". `frames` are the
        scene's frames.
        """
        indices, full_path = list(indices), actions.bone_path(bone) + path
        self._record_value(bone, path, indices)
        if rna.CHANNEL_WIDTHS.get(path) == values.shape[1] and isinstance(self._owner, Object):
            item = ObjectOrBone(self._owner, bone)
            self.written[item, path] = WrittenChannel(frames, values, indices)
        if full_path in self._paths:
            for index in indices:
                self.baked.write(full_path, index, frames * self.remap, values[:, index])
        elif indices:
            self.baked.add(full_path, indices, frames * self.remap, values[:, indices])
            self._paths.add(full_path)
        for index in indices:
            if (full_path, index) in self._driven:
                self.record.muted_drivers.setdefault(bone, []).append((path, index))

    def transform(
        self,
        bone: str,
        frames: Floats,
        local: Floats,
        rotation: Floats,
        changes: Bools,
        keeps_ik: bool = False,
    ) -> None:
        """Key the transform of a bone, or of the object itself if `bone` is "".

        Location and scale come from the packed transforms `local` (frames, 10), and get keys only
        if `changes` (10,) marks one of their numbers. `rotation` (frames, 3 or 4) is already in the
        bone's or object's rotation mode.

        If the artist has active constraints there, the transforms already include their effect.
        Then all three channels get keys, and more keys mute the constraints. So it is for a bone
        that `keeps_ik`, but its IK stays on, to start from the keyed pose as in the preview.
        """
        owner = ObjectOrBone(cast(Object, self._owner), bone).owner
        constraints = self._constraints.active(owner)
        is_whole = bool(constraints) or keeps_ik
        if keeps_ik:
            constraints = [item for item in constraints if not item.type.endswith("IK")]
        for constraint in constraints:
            for name, value in (("mute", 1), ("enabled", 0)):
                if name == "mute" or self._constraints.is_animated(constraint, name):
                    path = constraint.path_from_id(name).removeprefix(actions.bone_path(bone))
                    self.write(bone, path, frames[:1], np.full((1, 1), value), [0])
                    index = owner.constraints.find(constraint.name)
                    self.record.constraints.setdefault(bone, {})[path] = index

        locks = locks_of(owner) if isinstance(owner, PoseBone) and not is_whole else ()
        locked = {index for index, is_locked in enumerate(locks) if is_locked}
        free = [index for index in range(rotation.shape[1]) if index not in locked]
        self.write(bone, rna.rotation_channel(owner.rotation_mode), frames, rotation, free)
        if changes[LOCATION].any() or is_whole:
            self.write(bone, "location", frames, local[:, LOCATION], range(3))
        if changes[SCALE].any() or is_whole:
            self.write(bone, "scale", frames, local[:, SCALE], range(3))


Writers = Mapping[ID, KeyWriter]
