"""The world matrices of an armature's bones, worked out from their channels where that is exact.

Blender takes a bone that has any constraint to the world and back, in single precision. So the
preview's own constraints would round the pose that it samples, and a bake, which has none, would
start from other numbers. Working the pose out gives both the same, and is faster.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...motion.arrays import Floats, by_component, columns, compose, inverse, transposed
from ...motion.springs.blocks import depths_of
from ..blender import helper_rig
from ..blender.rna import read_all
from ..blender.user_constraints import ik_chain


def _special_bones(obj: Any) -> set[str]:
    """Those whose pose is more than their channels, carried by their parent."""
    names = {
        bone.name
        for bone in obj.data.bones
        if not (
            bone.use_inherit_rotation and bone.use_local_location and bone.inherit_scale == "FULL"
        )
    }
    for bone in obj.pose.bones:
        for constraint in bone.constraints:
            if not helper_rig.is_ours(constraint, helper_rig.SPRING):
                names.update(one.name for one in (bone, *ik_chain(bone, constraint)))
    return names


def is_plain(obj: Any) -> bool:
    """Whether an armature's keys alone give its pose, so that Blender need not evaluate that."""
    is_driven = obj.animation_data and obj.animation_data.drivers  # Swaykit's drivers count too.
    return not (is_driven or _special_bones(obj))


def _matrices(values: Floats, bones: Any) -> Floats:
    """Some of a pose's matrices (frames, all bones x 16) as (frames, bones, 4, 4)."""
    own = by_component(values.reshape(len(values), -1, 16).take(bones, 1)).astype(float)
    return transposed(own.reshape(len(values), -1, 4, 4))


class ForwardKinematics:
    def __init__(self, obj: Any, names: Sequence[str]) -> None:
        """For the bones of these names."""
        special, bones = _special_bones(obj), obj.data.bones
        parents = {bone.name: bone.parent and bone.parent.name for bone in bones}
        needed = dict.fromkeys(names)
        for name in names:
            while name not in special and (name := parents[name]) and name not in needed:
                needed[name] = None
        # Those that Blender evaluates come first, and then the others, level by level.
        above = {
            name: None if name in special else parents[name] for name in parents if name in needed
        }
        numbers = {name: number for number, name in enumerate(above)} | {None: -1}
        depths = depths_of(np.array([numbers[parent] for parent in above.values()]))
        depths = np.where([name in special for name in above], -1, depths)
        order = np.array(list(above), object)[depths.argsort(kind="stable")].tolist()
        places = {name: place for place, name in enumerate(order)} | {None: -1}
        self._parents = np.array([places[above[name]] for name in order])
        self._wanted = np.array([places[name] for name in names])
        self._special = int((depths < 0).sum())
        ends = np.cumsum(np.bincount(depths + 1)).tolist()
        self._levels = [slice(*span) for span in pairwise(ends) if span[0] < span[1]]

        in_pose, in_data = (
            {name: number for number, name in enumerate(one.keys())}
            for one in (obj.pose.bones, bones)
        )
        self._numbers = np.array([in_pose[name] for name in order])
        rests = transposed(read_all(bones, "matrix_local", 16).reshape(-1, 4, 4).astype(float))
        rests = np.concatenate([rests[[in_data[name] for name in order]], np.eye(4)[None]])
        self._rests = by_component((inverse(rests)[self._parents] @ rests[:-1])[None])
        self.widths = {"matrix_basis": 16} | ({"matrix": 16} if self._special else {})
        """The properties of pose bones that `in_world` needs."""

    def in_world(self, values: dict[str, Floats], worlds: Floats) -> Floats:
        """(frames, bones, 3, 4), from those properties and the object's matrices (frames, 4, 4)."""
        count, first = len(self._numbers), self._special
        # The spare last entry is what a root's parent, -1, finds.
        found = np.moveaxis(np.empty((len(worlds), 3, 4, count + 1)), -1, 1)
        found[:, -1] = worlds[:, :3]
        if first:
            found[:, :first] = compose(
                found[:, -1:], _matrices(values["matrix"], self._numbers[:first])
            )
        local = compose(self._rests, _matrices(values["matrix_basis"], self._numbers))
        for level in self._levels:
            found[:, level] = compose(columns(found, self._parents[level]), local[:, level])
        return columns(found, self._wanted)
