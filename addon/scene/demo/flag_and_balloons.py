"""What the wind moves: a flag and a bunch of balloons."""

from math import cos, sin

import numpy as np

from ...motion.settings import Values
from .meshes import ArmatureBuilder, MeshBuilder, Point, line


def flag(at: Point) -> None:
    skeleton, model = ArmatureBuilder(), MeshBuilder()
    pole = skeleton.bone("Pole", (0, 0, 0), (0, 0, 2.7))
    model.tube([(0, 0, 0), (0, 0, 2.7)], 0.025, "dark", [pole])
    points = np.array(
        [[(x, 0, z) for z in np.linspace(2.6, 2, 4)] for x in np.linspace(0.03, 1, 7)]
    )
    wind: Values = {"wind": 3, "windDirection": (1, 0.2, 0)}
    skeleton.cloth(model, "Flag", points, pole, "white", fabric="silk", stiffness=15, **wind)
    model.finish("Flag Mesh", parent=skeleton.finish("Flag", at))


def balloons(at: Point) -> None:
    skeleton, model = ArmatureBuilder(), MeshBuilder()
    cord = {"fabric": "cord", "stiffness": 0, "rope": True, "pulls": True, "maxAngleDegrees": 180}
    balloon = {"stiffness": 0, "buoyancy": 9, "damping": 1.8, "rope": True, "wind": 1.2}
    balloon |= {"twist": 0.6, "maxAngleDegrees": 180, "bump": True, "collisionRadius": 0.19}
    for number, color in enumerate(("red", "yellow", "teal")):
        top = np.array((0.3 * cos(2.1 * number), 0.3 * sin(2.1 * number), 1.3 + 0.14 * number))
        path = line((0, 0, 0), top.tolist(), 4)
        string = skeleton.chain(f"String_{color}", path, "", **cord)
        middle = top * (1 + 0.21 / np.linalg.norm(top))
        neck = skeleton.chain(
            f"Balloon_{color}", [path[-1], middle.tolist()], string[-1], **balloon
        )
        # On a bone of its own, a balloon keeps its shape when its rope goes slack.
        body = skeleton.bone(f"Skin_{color}", middle.tolist(), (middle * 1.1).tolist(), neck[0])
        model.tube(path, 0.005, "white", string)
        model.ball(middle.tolist(), 0.18, color, body, tall=1.2)
    model.finish("Balloons Mesh", parent=skeleton.finish("Balloons", at))
