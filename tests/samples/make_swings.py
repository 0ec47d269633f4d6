"""This script prints the swings of some tuned chains, which later releases must stay close to.

swings-0.1.0.json is its output at that release, where `rotations` was still named `turns`.
"""

import json

import numpy as np
from chains import DOWN, FREE, LEVEL, UP, Chain, dash

TIMES = np.arange(60) / 24
EVERY = 4


def trot(t):
    return np.sin(t[:, None] * (5, 7, 11)) * (0.2, 0.1, 0.05)


def tuned_chains():
    """Return the manual's worked examples, and chains that use each other setting."""
    move, lantern = dash(0.6, start=0.25), FREE | {"maxAngleDegrees": 150}
    cord = {"fabric": "cord", "stiffness": 0, "rope": True, "pulls": True, "maxAngleDegrees": 180}
    lift = {"buoyancy": [0, 0, 0, 9], "mass": [0.25, 0.25, 0.25, 1], "wind": 1.2}
    tail = {"stiffness": [90, 90, 90, 60], "damping": [7, 7, 7, 5], "gravity": [0, 0, 0, 4]}
    hair = {"stiffness": 50, "damping": 7, "gravity": 3, "follow": 0.6, "airDrag": 0.03}
    return {
        "tail": Chain(4, LEVEL, 0.8, trot, **tail),
        "long tail": Chain(12, LEVEL, 1.5, move, gravity=4),
        "antenna": Chain(2, UP, 0.3, dash(1.5, start=0.25), stiffness=200, maxAngleDegrees=35),
        "lantern": Chain(1, DOWN, 0.5, move, **lantern),
        "tassel": Chain(
            2, DOWN, [0.5, 0.1], move, **lantern | {"damping": [1.5, 12]}, bend=[0, 99]
        ),
        "hair": Chain(5, DOWN, 0.4, trot, maxAngleDegrees=35, **hair),
        "ribbon": Chain(6, DOWN, 0.9, trot, fabric="silk", stiffness=30, wind=2),
        "balloon": Chain(4, UP, 1.6, move, twist=[0, 0, 0, 0.6], **cord, **lift),
        "fork": Chain(5, LEVEL, [0.3] * 5, trot, [-1, 0, 0, 1, 2], mass=[1, 2, 1, 1, 3], gravity=4),
    }


if __name__ == "__main__":
    swings = {name: chain.swings(TIMES, 24) for name, chain in tuned_chains().items()}
    lines = (
        f'"{name}": {json.dumps(own.rotations[::EVERY].round(4).tolist(), separators=",:")}'
        for name, own in swings.items()
    )
    print("{\n" + ",\n".join(lines) + "\n}")
