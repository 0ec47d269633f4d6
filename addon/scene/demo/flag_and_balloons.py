"""This module builds the demo's flag and its bunch of balloons, which the wind moves."""

from math import cos, sin

import numpy as np

from .meshes import ArmatureBuilder, Point, line


def flag(at: Point) -> None:
    """Add a pole with a silk flag, whose foot is at a location."""
    model = ArmatureBuilder()
    pole = model.bone("Pole", (0, 0, 0), (0, 0, 2.7))
    model.tube([(0, 0, 0), (0, 0, 2.7)], 0.025, "dark", pole)
    rows = np.array([[(x, 0, z) for z in np.linspace(2.6, 2, 4)] for x in np.linspace(0.03, 1, 7)])
    silk = {"fabric": "silk", "stiffness": 15, "wind": 3, "windDirection": (1, 0.2, 0)}
    model.cloth("Flag", rows, pole, "white", silk)
    model.finish("Flag", at)


def balloons(at: Point) -> None:
    """Add three balloons that bump into one another, on strings that are tied at a location."""
    model = ArmatureBuilder()
    cord = {"fabric": "cord", "stiffness": 0, "rope": True, "pulls": True, "maxAngleDegrees": 180}
    balloon = {"stiffness": 0, "buoyancy": 9, "damping": 1.8, "rope": True, "wind": 1.2}
    balloon |= {"twist": 0.6, "maxAngleDegrees": 180, "bump": True, "collisionRadius": 0.19}
    for index, color in enumerate(("red", "yellow", "teal")):
        top = np.array((0.3 * cos(2.1 * index), 0.3 * sin(2.1 * index), 1.3 + 0.14 * index))
        path = line((0, 0, 0), top.tolist(), 4)
        string = model.chain(f"String_{color}", path, "", cord)
        center = top * (1 + 0.21 / np.linalg.norm(top))
        neck = model.chain(f"Balloon_{color}", [path[-1], center.tolist()], string[-1], balloon)
        # On a bone of its own, a balloon keeps its shape when its rope goes slack.
        body = model.bone(f"Skin_{color}", center.tolist(), (center * 1.1).tolist(), neck[0])
        model.tube(path, 0.005, "white", *string)
        model.ball(center.tolist(), 0.18, color, body, tall=1.2)
    model.finish("Balloons", at)
