"""This module builds the demo's walker, who circles the pier with a backpack and a lantern."""

from functools import partial
from math import cos, pi, sin

import numpy as np
from bpy.types import Object, Scene

from ...formats.setup_file import spring_defaults
from ...motion.settings import Values, collider_defaults
from ..blender.hierarchy import ObjectOrBone
from ..stored import colliders
from ..stored import settings as stored
from .meshes import PENDULUM, ArmatureBuilder, MeshBuilder, Point, key_cycle, line

_STRIDES_PER_LAP = 6

# This maps each collider's name to its bone, its distance along that bone, and its settings.
_COLLIDERS: dict[str, tuple[str, float, Values]] = {
    "Back": ("Spine", 0.25, {"shape": "sphere", "radius": 0.165}),
    "Shoulders": ("Spine", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.36}),
    "Hips": ("Spine", -0.16, {"shape": "sphere", "radius": 0.3}),
    "Pack": ("Backpack", 0.15, {"shape": "capsule", "radius": 0.085, "length": 0.14}),
    "Leg.L": ("Leg.L", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.7}),
    "Leg.R": ("Leg.R", 0.42, {"shape": "capsule", "radius": 0.075, "length": 0.7}),
}


def build(scene: Scene, center: Point, frames: range) -> None:
    """Add the walker, who walks one lap around `center` in the course of these frames."""
    model = ArmatureBuilder()
    _body(model)
    _skirt(model)
    _cape(model)
    _backpack(model)
    empties = {name: colliders.create(scene.collection, name) for name in _COLLIDERS}
    walker = model.finish("Walker")
    for name, (bone, along, settings) in _COLLIDERS.items():
        collider = collider_defaults(settings["shape"]) | settings
        rotation = (0, pi / 2, 0) if name in ("Shoulders", "Pack") else (pi / 2, 0, 0)
        placement = {"parent": walker.name, "bone": bone, "offset": (0, along, 0)}
        placement |= {"rotationRadians": rotation, "scale": (1, 1, 1)}
        colliders.apply_placement(empties[name], collider, placement, {walker.name: walker})
        stored.set_collider(empties[name], collider)
    _lantern(walker)
    _walk(walker, center, frames)


def _body(model: ArmatureBuilder) -> None:
    spine = model.bone("Spine", (0, 0, 0.95), (0, 0, 1.45))
    heights = (0.88, 1.02, 1.25, 1.4, 1.47)
    model.tube([(0, 0, z) for z in heights], [0.14, 0.135, 0.155, 0.13, 0.04], "white", spine)
    model.ball((0, 0, 1.59), 0.12, "skin", spine)
    model.ball((0, 0.025, 1.63), 0.12, "dark", spine)
    for side, x, hand in (("L", 1, (0.36, -0.4, 1.2)), ("R", -1, (-0.3, -0.16, 0.95))):
        leg = model.bone(f"Leg.{side}", (0.075 * x, 0, 0.9), (0.075 * x, 0, 0.05), spine)
        model.tube([(0.075 * x, 0, 0.88), (0.075 * x, 0, 0.05)], [0.065, 0.04], "dark", leg)
        model.box((0.075 * x, -0.04, 0.04), (0.09, 0.2, 0.07), "wood", leg)
        shoulder = (0.15 * x, -0.02, 1.36)
        arm = model.bone(f"Arm.{side}", shoulder, hand, spine)
        model.tube([shoulder, hand], [0.05, 0.035], "white", arm)
        model.ball(hand, 0.045, "skin", arm)


def _skirt(model: ArmatureBuilder) -> None:
    angles = np.arange(10) * 2 * pi / 10
    rings = zip(np.linspace(0.15, 0.31, 5), np.linspace(1.0, 0.42, 5), strict=True)
    rows = np.array([[(r * cos(angle), r * sin(angle), z) for angle in angles] for r, z in rings])
    cotton = {"fabric": "cotton", "stiffness": 30, "bounce": 0, "colliders": ("Leg.L", "Leg.R")}
    model.cloth("Skirt", rows, "Spine", "teal", cotton, ring=True)


def _cape(model: ArmatureBuilder) -> None:
    across = np.linspace(-1, 1, 6)
    # Each row of the cape has half its width, and the Y and Z of its middle.
    profile = [(0.15, 0.1, 1.46), (0.22, 0.2, 1.3), (0.25, 0.25, 1.13), (0.28, 0.3, 0.96)]
    profile += [(0.3, 0.35, 0.79), (0.32, 0.38, 0.62)]
    rows = [[(half * x, y - 0.3 * half * x * x, z) for x in across] for half, y, z in profile]
    wool = {"fabric": "wool", "stiffness": 40, "wind": 1.5, "colliders": tuple(_COLLIDERS)}
    model.cloth("Cape", np.array(rows), "Spine", "red", wool)


def _backpack(model: ArmatureBuilder) -> None:
    """Add a backpack over the cape, which jiggles with each step."""
    jiggle = {"stiffness": 220, "damping": 11, "follow": 1, "maxAngleDegrees": 8, "maxOffset": 0.04}
    pack = model.bone("Backpack", (0, 0.32, 1.47), (0, 0.32, 1.17), "Spine")
    model.springs[pack] = spring_defaults("none") | jiggle
    model.box((0, 0.32, 1.3), (0.3, 0.17, 0.3), "yellow", pack)
    model.box((0, 0.42, 1.25), (0.2, 0.05, 0.14), "wood", pack)
    model.tube([(-0.19, 0.31, 1.5), (0.19, 0.31, 1.5)], 0.06, "teal", pack)
    for x in (-0.1, 0.1):
        strap = [(x, -0.13, 1.25), (x, -0.07, 1.45), (x, 0.08, 1.5), (x, 0.25, 1.43)]
        model.tube(strap[:3], 0.014, "wood", "Spine")
        model.tube(line(strap[2], strap[3], 2), 0.014, "wood", "Spine", pack)


def _lantern(walker: Object) -> None:
    """Hang a lantern from the walker's left hand, as an object with a spring of its own."""
    model = MeshBuilder()
    model.tube([(0, 0, 0), (0, 0, -0.16)], 0.006, "dark")
    model.tube([(0, 0, -0.14), (0, 0, -0.2)], [0.015, 0.075], "dark")
    model.tube([(0, 0, -0.2), (0, 0, -0.34)], 0.06, "yellow")
    model.tube([(0, 0, -0.34), (0, 0, -0.36)], 0.07, "dark")
    lantern, arm = model.finish("Lantern", parent=walker), ObjectOrBone(walker, "Arm.L").rest_bone
    lantern.parent_type, lantern.parent_bone = "BONE", arm.name
    lantern.rotation_euler = arm.matrix_local.inverted().to_euler()
    stored.set_spring(lantern, spring_defaults("none") | PENDULUM)


def _swing(radians: float, fraction: float) -> Point:
    """Return the Euler angles of a limb that swings by `radians`, at a fraction of the lap."""
    return radians * sin(2 * pi * _STRIDES_PER_LAP * fraction), 0, 0


def _walk(walker: Object, center: Point, frames: range) -> None:
    """Key the walker's lap on a circle with a radius of 1 m, and the swing of the arms and legs."""

    def location(fraction: float) -> Point:
        x, y, z = center
        dip = 0.05 * sin(2 * pi * _STRIDES_PER_LAP * fraction) ** 2
        return x + cos(2 * pi * fraction), y + sin(2 * pi * fraction), z - dip

    key_cycle(walker, "location", frames, location)
    key_cycle(walker, "rotation_euler", frames, lambda fraction: (0, 0, pi + 2 * pi * fraction))
    for name, radians in (("Leg.L", 0.42), ("Leg.R", -0.42), ("Arm.L", -0.06), ("Arm.R", 0.2)):
        bone = walker.pose.bones[name]
        bone.rotation_mode = "XYZ"
        key_cycle(bone, "rotation_euler", frames[::6], partial(_swing, radians))
