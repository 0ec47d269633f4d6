"""The VRM add-on's spring bones on the same rig."""

from typing import Any

import io_scene_vrm
from rigs import rig
from timing import play, seconds


def _set_up(obj: Any) -> None:
    extension = obj.data.vrm_addon_extension
    extension.spec_version = "1.0"
    for bone in obj.pose.bones[0].children:
        joints = extension.spring_bone1.springs.add().joints
        for link in (bone, *bone.children_recursive):
            joint = joints.add()
            joint.node.bone_name, joint.gravity_power = link.name, 0.4
    extension.spring_bone1.enable_animation = True


def playback(bones: int) -> float:
    """It has no cache, so every pass costs this. Its setup is not counted."""
    obj = rig(bones)
    io_scene_vrm.register()
    try:
        _set_up(obj)
        took = seconds(play)
        assert obj.pose.bones[1].rotation_quaternion.angle > 0, "The peer did not swing"
    finally:
        io_scene_vrm.unregister()
    return took
