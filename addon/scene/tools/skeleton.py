"""This module reads an armature for the search for parts that should swing."""

import numpy as np
from bpy.types import Object

from ...motion.chain_detection import Bone, Part, find_parts
from ..blender.rna import armature_data
from ..blender.user_constraints import UserConstraints
from ..springs.collect import locks_of


def describe_bones(armature: Object) -> list[Bone]:
    """Return what `find_parts` needs to know about each bone of an armature."""
    under_ik = UserConstraints().bones_under_ik(armature)
    return [
        Bone(
            name=bone.name,
            parent=bone.parent.name if bone.parent else None,
            head=np.array(armature.matrix_world @ bone.head_local),
            is_free=bone.use_deform
            and not (bone.name in under_ik or all(locks_of(armature.pose.bones[bone.name]))),
        )
        for bone in armature_data(armature).bones
    ]


def parts_of(armature: Object) -> list[Part]:
    """Return the parts of an armature that should swing, such as its tail, ears and skirt."""
    return find_parts(describe_bones(armature))
