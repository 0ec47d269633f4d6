"""This module builds the demo scene, a small harbor whose motion loops in six seconds."""

from math import cos, pi, radians, sin
from typing import cast

import bpy
import numpy as np
from bpy.types import Object, Scene, SunLight

from ...formats import presets
from ...motion.settings import idle_defaults
from ..pipeline import map_props
from ..stored import settings as stored
from ..tools.idle_tools import add_sea, share_motion
from . import bridge, flag_and_balloons, sailor, walker
from .meshes import PENDULUM, ArmatureBuilder, MeshBuilder, Point, add_object, key_cycle, line

FRAMES = range(1, 146)
DECK = 0.6
"""This is the height of the pier's deck above the water, in meters."""


def build(scene: Scene) -> None:
    """Build the harbor in an empty scene, which must be the current scene."""
    scene.name = "Harbor"
    scene.render.fps, scene.frame_start, scene.frame_end = 24, FRAMES[0], FRAMES[-1]
    scene.swaykit.loop = True
    _water_and_pier()
    _boat()
    _buoys()
    _sign()
    _cat()
    walker.build(scene, (0.5, 0, DECK), FRAMES)
    bridge.build((3.36, 0.35, DECK))
    flag_and_balloons.flag((3.1, 1.2, DECK))
    flag_and_balloons.balloons((-3.2, -1.55, DECK + 0.15))
    _mark_props(scene)
    _camera_and_sun(scene)
    scene.frame_set(FRAMES[0])


def _idle(obj: Object, kind: str, **values: float) -> None:
    """Make an object "float" or "sway", with these settings in place of the defaults."""
    stored.set_idle(obj, idle_defaults(kind) | values)


def _water_and_pier() -> None:
    ripples = zip(presets.sea("gentle"), (0.06, 0.04, 0.025), (9, 5, 3.5), (3, 2, 1.5), strict=True)
    waves = [
        wave | {"amplitude": amplitude, "wavelength": length, "periodSeconds": period}
        for wave, amplitude, length, period in ripples
    ]
    add_sea(bpy.context.collection, (0, 4, 0), waves, size=(28, 28), color="#2f7fa0").name = "Water"
    pier = MeshBuilder()
    for plank in range(17):
        pier.box((plank * 0.4 - 3.2, 0, DECK - 0.04), (0.37, 3, 0.08), "wood")
    for x in (-3.2, 0, 3.2):
        for y in (-1.55, 1.55):
            pier.tube([(x, y, -0.5), (x, y, DECK + 0.15)], 0.09, "dark")
    pier.finish("Pier")


def _boat() -> None:
    """Add a floating boat, with a rope that swings from its mast and a sailor who rides it."""
    model = MeshBuilder()
    side = [(0.45, -0.7), (0.55, 0.3), (0.42, 1.2)]
    outline = [(0, -1.5), *side, *((-x, y) for x, y in reversed(side))]
    keel, stripe, rim = (0.6, -0.2), (0.95, 0.22), (1, 0.36)  # Each is a scale and a height.
    for color, levels in (("red", (keel, stripe)), ("white", (stripe, rim))):
        rows = np.array([[(x * size, y * size, z) for x, y in outline] for size, z in levels])
        model.grid(rows, color, closed=True, capped=True, smooth=False)
    model.tube([(0, -0.2, 0.3), (0, -0.2, 2.1)], 0.04, "wood")
    model.tube([(0, -0.2, 1.9), (0, 0.9, 1.9)], 0.025, "wood")
    boat = model.finish("Boat", at=(1.2, -2.9, 0))
    boat.rotation_euler.z = radians(75)
    _idle(boat, "float", periodSeconds=3, height=0.06, rollRadians=0.09, pitchRadians=0.04)

    rope, path = ArmatureBuilder(), line((0, 0, 0), (0, 0, -0.8), 5)
    bones = rope.chain("Rope", path, "", PENDULUM)
    rope.tube(path, 0.012, "dark", *bones)
    rope.ball(path[-1], 0.09, "yellow", bones[-1])
    rope.finish("Rope", at=(0, 0.85, 1.9), parent=boat)

    stored.set_base(sailor.build((1.9, -3.1, 0.36)), boat)


def _buoys() -> None:
    """Add three buoys that have one mesh and one shared idle motion."""
    model = MeshBuilder()
    model.ball((0, 0, 0.03), 0.22, "red")
    model.tube([(0, 0, 0.15), (0, 0, 0.6)], [0.1, 0.02], "white")
    first = model.finish("Buoy", at=(-3.6, -3, 0))
    copies = [add_object("Buoy", first.data, at=(x, -3, 0)) for x in (-2.6, -1.6)]
    _idle(first, "float", periodSeconds=2, rollRadians=0.15, pitchRadians=0.1)
    share_motion(bpy.context.scene, first, [first, *copies])


def _sign() -> None:
    """Add a signpost with a board that sways."""
    post = MeshBuilder()
    post.box((0, 0, 1.15), (0.1, 0.1, 2.3), "dark")
    post.box((0.5, 0, 2.2), (1.1, 0.07, 0.07), "dark")
    board = MeshBuilder()
    board.box((0, 0, -0.4), (0.75, 0.04, 0.45), "yellow")
    for x in (-0.28, 0.28):
        board.tube([(x, 0, -0.2), (x, 0, 0)], 0.012, "dark")
    sign = board.finish("Sign", (0.6, 0, 2.17), post.finish("Signpost", at=(-2, 1.2, DECK)))
    _idle(sign, "sway", angleRadians=0.2)


def _cat() -> None:
    """Add a cat that hops on the spot and turns, with springs in its tail and ears."""
    model = ArmatureBuilder()
    body = model.bone("Body", (0, 0.2, 0.25), (0, -0.2, 0.25))
    model.tube(line((0, 0.24, 0.25), (0, -0.2, 0.27), 3), [0.07, 0.11, 0.11, 0.08], "orange", body)
    model.ball((0, -0.26, 0.38), 0.11, "orange", body)
    for side, x in (("R", -0.06), ("L", 0.06)):
        for y in (-0.14, 0.16):
            model.tube([(x, y, 0), (x, y, 0.22)], 0.03, "white", body)
        path = line((x, -0.26, 0.45), (x * 1.5, -0.26, 0.6), 1)
        ear = model.chain(f"Ear_{side}", path, body, {"stiffness": 200, "maxAngleDegrees": 35})
        model.tube(path, [0.045, 0.005], "dark", *ear)
    path = [(0, 0.22 + 0.4 * sin(a), 0.28 + 0.4 * (1 - cos(a))) for a in np.linspace(0, 1.4, 7)]
    tail = model.chain("Tail", path, body, {"stiffness": 90, "damping": 7})
    model.springs[tail[-1]] |= {"stiffness": 60, "damping": 5, "gravity": 4}
    model.tube(path, np.linspace(0.035, 0.02, 7), "orange", *tail)
    cat = model.finish("Cat", at=(-1.9, -0.9, DECK))

    def hop(fraction: float) -> Point:
        return (-1.9, -0.9, DECK + 0.25 * max(sin(8 * pi * fraction), 0) ** 2)

    key_cycle(cat, "location", FRAMES[::2], hop)
    key_cycle(cat, "rotation_euler", FRAMES[::18], lambda t: (0, 0, 1.2 + 0.6 * cos(8 * pi * t)))


def _mark_props(scene: Scene) -> None:
    """Add a box and a cylinder, and mark each object without a parent as a map prop.

    The box and the boat also get colliders.
    """
    for shape, at, size in (("box", (2.7, -1, DECK), 0.5), ("cylinder", (2.75, -0.4, DECK), 0.45)):
        obj = map_props.add_shape(scene, bpy.context.collection, shape, at, "#d9b36c")
        obj.scale = (size,) * 3
    map_props.mark(scene, [obj for obj in scene.objects if obj.parent is None])
    map_props.fit_colliders(scene, [scene.objects[name] for name in ("Box", "Boat")])


def _camera_and_sun(scene: Scene) -> None:
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"), at=(-1.6, -15.2, 6.3))
    scene.camera.rotation_euler = (radians(71), 0, radians(-10))
    light = cast(SunLight, bpy.data.lights.new("Sun", "SUN"))
    light.energy = 4
    add_object("Sun", light, at=(0, 0, 8)).rotation_euler = (radians(45), 0, radians(-30))
