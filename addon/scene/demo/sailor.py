"""This module builds the demo's sailor, whose two animators make him look about and wave."""

from math import pi, sin

from bpy.types import Object

from ...motion.settings import FADE, defaults
from ..blender import actions
from ..stored import animator_settings
from .meshes import ArmatureBuilder, Cycle, Point, key_cycle


def _add_action(armature: Object, name: str, frames: range, bone_name: str, eulers: Cycle) -> str:
    """Make an action that rotates one bone through a loop, unassign it, and return its name."""
    slotted, bone = actions.new_action(armature, name), armature.pose.bones[bone_name]
    actions.assign(armature, slotted)
    bone.rotation_mode = "XYZ"
    key_cycle(bone, "rotation_euler", frames, eulers)
    bone.rotation_euler = (0, 0, 0)
    armature.animation_data_clear()
    return slotted.action.name


def build(at: Point) -> Object:
    """Add the sailor at a location, and return his armature."""
    model = ArmatureBuilder()
    body = model.bone("Body", (0, 0, 0), (0, 0, 0.85))
    head = model.bone("Head", (0, 0, 0.85), (0, 0, 1.1), body)
    model.tube([(0, 0, 0.42), (0, 0, 0.75), (0, 0, 0.86)], [0.15, 0.16, 0.07], "white", body)
    model.ball((0, 0, 0.96), 0.11, "skin", head)
    model.ball((0, -0.11, 0.95), 0.025, "skin", head)
    model.tube([(0, 0, 1.02), (0, 0, 1.09)], [0.11, 0.13], "teal", head)
    for side, x in (("L", 1), ("R", -1)):
        model.tube([(0.07 * x, 0, 0), (0.07 * x, 0, 0.45)], 0.055, "dark", body)
        shoulder, hand = (0.16 * x, 0, 0.78), (0.23 * x, 0, 0.42)
        arm = model.bone(f"Arm.{side}", shoulder, hand, body)
        model.tube([shoulder, hand], 0.04, "white", arm)
        model.ball(hand, 0.045, "skin", arm)
    sailor = model.finish("Sailor", at)

    look = _add_action(
        sailor, "Look About", range(1, 146, 12), head, lambda t: (0, 0.8 * sin(2 * pi * t), 0)
    )
    wave = _add_action(
        sailor, "Wave", range(1, 19, 2), "Arm.L", lambda t: (0, 0, -2.4 + 0.3 * sin(2 * pi * t))
    )
    fades = [defaults(FADE) | {"startSeconds": at, "weight": to} for at, to in ((1, 100), (4, 0))]
    waving = {"action": wave, "priority": 1, "weight": 0, "fades": fades}
    animator_settings.set_animators(sailor, [{"action": look}, waving])
    return sailor
