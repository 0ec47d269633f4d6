"""A sailor who looks about, and waves on top of that: two animators."""

from math import pi, sin
from typing import Any

from ...motion.settings import FADE, defaults
from ..blender import actions
from ..stored import animator_settings
from .meshes import ArmatureBuilder, MeshBuilder, Point, key_cycle


def _clip(rig: Any, name: str, frames: range, turns: dict[str, Any]) -> str:
    take = actions.new_action(rig, name)
    actions.assign(rig, take)
    for bone, turn in turns.items():
        rig.pose.bones[bone].rotation_mode = "XYZ"
        key_cycle(rig.pose.bones[bone], "rotation_euler", frames, turn)
        rig.pose.bones[bone].rotation_euler = (0, 0, 0)
    rig.animation_data_clear()
    return take.action.name


def build(at: Point) -> Any:
    skeleton, model = ArmatureBuilder(), MeshBuilder()
    body = skeleton.bone("Body", (0, 0, 0), (0, 0, 0.85))
    head = skeleton.bone("Head", (0, 0, 0.85), (0, 0, 1.1), body)
    model.tube([(0, 0, 0.42), (0, 0, 0.75), (0, 0, 0.86)], [0.15, 0.16, 0.07], "white", [body])
    model.ball((0, 0, 0.96), 0.11, "skin", head)
    model.ball((0, -0.11, 0.95), 0.025, "skin", head)
    model.tube([(0, 0, 1.02), (0, 0, 1.09)], [0.11, 0.13], "teal", [head])
    for side, x in (("L", 1), ("R", -1)):
        model.tube([(0.07 * x, 0, 0), (0.07 * x, 0, 0.45)], 0.055, "dark", [body])
        ends = [(0.16 * x, 0, 0.78), (0.23 * x, 0, 0.42)]
        arm = skeleton.bone(f"Arm.{side}", ends[0], ends[1], body)
        model.tube(ends, 0.04, "white", [arm])
        model.ball(ends[1], 0.045, "skin", arm)
    rig = skeleton.finish("Sailor", at)
    model.finish("Sailor Mesh", parent=rig)

    look = _clip(
        rig, "Look About", range(1, 146, 12), {head: lambda s: (0, 0.8 * sin(2 * pi * s), 0)}
    )
    wave = _clip(
        rig, "Wave", range(1, 19, 2), {"Arm.L": lambda s: (0, 0, -2.4 + 0.3 * sin(2 * pi * s))}
    )
    fades = [defaults(FADE) | {"startSeconds": at, "weight": to} for at, to in ((1, 100), (4, 0))]
    animator_settings.set_animators(
        rig, [{"action": look}, {"action": wave, "priority": 1, "weight": 0, "fades": fades}]
    )
    return rig
