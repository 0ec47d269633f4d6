"""This module finds the tails, ears, hair and cloth of armatures, and gives them spring presets."""

from collections.abc import Iterable, Iterator

import numpy as np
from bpy.types import Object, Scene

from ...formats.preset_library import SPRINGS, Library
from ...motion.chain_detection import Bone, find_parts
from ..blender.rna import armature_data
from ..blender.user_constraints import UserConstraints
from ..springs.collect import locks_of
from . import chains, part_colliders


def _describe_bones(armature: Object) -> Iterator[Bone]:
    """Yield what `find_parts` needs to know about each bone of an armature."""
    under_ik = UserConstraints().bones_under_ik(armature)
    for bone in armature_data(armature).bones:
        is_held = bone.name in under_ik or all(locks_of(armature.pose.bones[bone.name]))
        yield Bone(
            name=bone.name,
            parent=bone.parent.name if bone.parent else None,
            head=np.array(armature.matrix_world @ bone.head_local),
            is_free=bone.use_deform and not is_held,
        )


def set_up(scene: Scene, objects: Iterable[Object], *, add_bones: bool = False) -> list[str]:
    """Give springs to the parts of armatures that should swing, and return a line about each part.

    A part that has a spring already is left alone.
    """
    lines = []
    armatures = [obj for obj in objects if obj.pose and not obj.library]
    for armature in sorted(armatures, key=lambda obj: obj.name):
        new = []
        for part in find_parts(list(_describe_bones(armature))):
            bone_chains = [[armature.pose.bones[name] for name in chain] for chain in part.chains]
            bones = [bone for chain in bone_chains for bone in chain]
            if any(bone.swaykit_spring for bone in bones):
                continue
            new.append(part)
            chains.apply_preset(bones, Library(SPRINGS).spring(part.kind))
            text = f'{len(bones)} bone{"s" * (len(bones) > 1)} from "{bones[0].name}"'
            # If all of a cloth hangs from one of its bones, that bone is not a column to weave.
            columns = [chain for chain in bone_chains if set(chain[-1].children).isdisjoint(bones)]
            if len(columns) > 1:
                text += f", woven as a {'ring' if chains.weave(columns) else 'sheet'}"
            lines.append(f"{armature.name}: {part.kind}, {text}")
        part_colliders.add_colliders(scene, armature, new)
    return lines


def add_colliders(scene: Scene, armature: Object) -> None:
    """Give colliders to the parts of an armature that have springs and no colliders."""
    bones = armature.pose.bones
    parts = find_parts(list(_describe_bones(armature)))
    firsts = ((part, bones[part.chains[0][0]]) for part in parts)
    bare = [part for part, bone in firsts if bone.swaykit_spring and not bone.swaykit_colliders]
    part_colliders.add_colliders(scene, armature, bare)
