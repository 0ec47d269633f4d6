"""Gives the tails, ears, hair and cloth of a scene's rigs their presets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...formats.preset_library import SPRINGS, Library
from ...motion.chain_detection import Bone, Part, find_parts
from ..blender.user_constraints import UserConstraints
from ..springs.collect import locks_of
from . import chains


def parts_of(rig: Any) -> list[Part]:
    under_ik, world = UserConstraints().bones_under_ik(rig), rig.matrix_world
    return find_parts(
        [
            Bone(
                bone.name,
                bone.parent and bone.parent.name,
                np.array(world @ bone.head_local),
                bone.use_deform
                and bone.name not in under_ik
                and not all(locks_of(rig.pose.bones[bone.name])),
            )
            for bone in rig.data.bones
        ]
    )


def set_up(objects: Iterable[Any]) -> list[str]:
    """A part that has a spring already is left alone. Returns a line for each that it set up."""
    told = []
    for rig in sorted(
        (obj for obj in objects if obj.pose and not obj.library), key=lambda o: o.name
    ):
        for part in parts_of(rig):
            found = [[rig.pose.bones[name] for name in chain] for chain in part.chains]
            bones = [bone for chain in found for bone in chain]
            if any(bone.swaykit_spring for bone in bones):
                continue
            chains.apply_preset(bones, Library(SPRINGS).spring(part.kind))
            text = f'{len(bones)} bone{"s" * (len(bones) > 1)} from "{bones[0].name}"'
            # Where a cloth hangs from one bone of its own, that bone is no column of it.
            columns = [one for one in found if not set(one[-1].children) & set(bones)]
            if len(columns) > 1:
                text += f", woven as a {'ring' if chains.weave(columns) else 'sheet'}"
            told.append(f"{rig.name}: {part.kind}, {text}")
    return told
