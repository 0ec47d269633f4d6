"""This module times the VRM add-on's spring bones on the benchmarks' armature."""

import io_scene_vrm
from bpy.types import Object
from rigs import lone_armature
from timing import play, seconds


def _set_up(armature: Object) -> None:
    """Make each chain of an armature a VRM spring, and turn the simulation on."""
    extension = armature.data.vrm_addon_extension
    extension.spec_version = "1.0"
    for root in armature.pose.bones[0].children:
        joints = extension.spring_bone1.springs.add().joints
        for bone in (root, *root.children_recursive):
            joint = joints.add()
            joint.node.bone_name, joint.gravity_power = bone.name, 0.4
    extension.spring_bone1.enable_animation = True


def playback(bones: int) -> float:
    """Return the seconds that one playback of this many bones takes with the VRM add-on.

    The add-on has no cache, so every pass costs this much. Its setup is not counted.
    """
    armature = lone_armature(bones)
    io_scene_vrm.register()
    try:
        _set_up(armature)
        duration = seconds(play)
        assert armature.pose.bones[1].rotation_quaternion.angle > 0, "The peer did not swing"
    finally:
        io_scene_vrm.unregister()
    return duration
