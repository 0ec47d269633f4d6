"""A figure in a wool cape and a skirt, who walks in a circle with a lantern."""

from math import cos, pi, sin
from typing import Any

import numpy as np

from ...formats.setup_file import spring_defaults
from ...motion.settings import Values, collider_defaults
from ..stored import colliders
from ..stored import settings as stored
from .meshes import ArmatureBuilder, MeshBuilder, Point, key_cycle

_STRIDES = 6


def build(scene: Any, center: Point, frames: range) -> None:
    skeleton, model = ArmatureBuilder(), MeshBuilder()
    _body(skeleton, model)
    _skirt(skeleton, model)
    _cape(skeleton, model)
    solids = {name: colliders.create(scene.collection, name) for name in _COLLIDERS}
    rig = skeleton.finish("Walker")
    model.finish("Walker Mesh", parent=rig)
    for name, (bone, along, settings) in _COLLIDERS.items():
        collider = collider_defaults(settings["shape"]) | settings
        turn = (0, pi / 2, 0) if name == "Shoulders" else (pi / 2, 0, 0)
        placement = {"parent": rig.name, "bone": bone, "offset": (0, along, 0)}
        placement |= {"rotationRadians": turn, "scale": (1, 1, 1)}
        colliders.place(solids[name], collider, placement, {rig.name: rig})
        stored.set_collider(solids[name], collider)
    _lantern(rig)
    _walk(rig, center, frames)


# For each collider: its bone, how far along that it is, and its settings.
_COLLIDERS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "Back": ("Spine", 0.25, {"shape": "sphere", "radius": 0.165}),
    "Shoulders": ("Spine", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.36}),
    "Hips": ("Spine", -0.16, {"shape": "sphere", "radius": 0.3}),
    "Leg.L": ("Leg.L", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.7}),
    "Leg.R": ("Leg.R", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.7}),
}


def _body(skeleton: ArmatureBuilder, model: MeshBuilder) -> None:
    spine = skeleton.bone("Spine", (0, 0, 0.95), (0, 0, 1.45))
    heights = (0.88, 1.02, 1.25, 1.4, 1.47)
    model.tube([(0, 0, z) for z in heights], [0.14, 0.135, 0.155, 0.13, 0.04], "white", [spine])
    model.ball((0, 0, 1.59), 0.12, "skin", spine)
    model.ball((0, 0.025, 1.63), 0.12, "dark", spine)
    for side, x in (("L", 1), ("R", -1)):
        leg = skeleton.bone(f"Leg.{side}", (0.075 * x, 0, 0.9), (0.075 * x, 0, 0.05), spine)
        model.tube([(0.075 * x, 0, 0.88), (0.075 * x, 0, 0.05)], [0.065, 0.04], "dark", [leg])
        model.box((0.075 * x, -0.04, 0.04), (0.09, 0.2, 0.07), "wood", leg)
        shoulder, hand = (
            (0.15 * x, -0.02, 1.36),
            (0.36, -0.4, 1.2) if x > 0 else (-0.3, -0.16, 0.95),
        )
        arm = skeleton.bone(f"Arm.{side}", shoulder, hand, spine)
        model.tube([shoulder, hand], [0.05, 0.035], "white", [arm])
        model.ball(hand, 0.045, "skin", arm)


def _skirt(skeleton: ArmatureBuilder, model: MeshBuilder) -> None:
    angles = np.arange(10) * 2 * pi / 10
    rings = zip(np.linspace(0.15, 0.31, 5), np.linspace(1.0, 0.42, 5), strict=True)
    points = np.array([[(r * cos(a), r * sin(a), z) for a in angles] for r, z in rings])
    spring: Values = {
        "fabric": "cotton",
        "stiffness": 30,
        "bounce": 0,
        "colliders": ("Leg.L", "Leg.R"),
    }
    skeleton.cloth(model, "Skirt", points, "Spine", "teal", ring=True, **spring)


def _cape(skeleton: ArmatureBuilder, model: MeshBuilder) -> None:
    across = np.linspace(-1, 1, 6)
    rows = ((0.15, 0.1, 1.46), (0.22, 0.2, 1.3), (0.25, 0.25, 1.13), (0.28, 0.3, 0.96))
    rows += ((0.3, 0.35, 0.79), (0.32, 0.38, 0.62))  # type: ignore[assignment]
    points = np.array(
        [[(half * x, y - 0.3 * half * x * x, z) for x in across] for half, y, z in rows]
    )
    spring: Values = {
        "fabric": "wool",
        "stiffness": 40,
        "wind": 1.5,
        "colliders": tuple(_COLLIDERS),
    }
    skeleton.cloth(model, "Cape", points, "Spine", "red", **spring)


def _lantern(rig: Any) -> None:
    model = MeshBuilder()
    model.tube([(0, 0, 0), (0, 0, -0.16)], 0.006, "dark")
    model.tube([(0, 0, -0.14), (0, 0, -0.2)], [0.015, 0.075], "dark")
    model.tube([(0, 0, -0.2), (0, 0, -0.34)], 0.06, "yellow")
    model.tube([(0, 0, -0.34), (0, 0, -0.36)], 0.07, "dark")
    lantern, arm = model.finish("Lantern", parent=rig), rig.data.bones["Arm.L"]
    lantern.parent_type, lantern.parent_bone = "BONE", arm.name
    lantern.rotation_euler = arm.matrix_local.inverted().to_euler()
    free = {"stiffness": 0, "gravity": 9.8, "damping": 1.5, "maxAngleDegrees": 150}
    stored.set_spring(lantern, spring_defaults("none") | free)


def _walk(rig: Any, center: Point, frames: range) -> None:
    def stride(share: float) -> float:
        return sin(2 * pi * _STRIDES * share)

    def place(share: float) -> tuple[float, ...]:
        x, y, z = center
        dip = 0.05 * stride(share) ** 2
        return x + cos(2 * pi * share), y + sin(2 * pi * share), z - dip

    key_cycle(rig, "location", frames, place)
    key_cycle(rig, "rotation_euler", frames, lambda share: (0, 0, pi + 2 * pi * share))
    for name, size in (("Leg.L", 0.42), ("Leg.R", -0.42), ("Arm.L", -0.06), ("Arm.R", 0.2)):
        bone = rig.pose.bones[name]
        bone.rotation_mode = "XYZ"

        def swing(share: float, size: float = size) -> tuple[float, ...]:
            return size * stride(share), 0, 0

        key_cycle(bone, "rotation_euler", frames[::6], swing)
