"""This module builds the demo's rope bridge, whose ropes are pinned at their far ends."""

from itertools import pairwise

import numpy as np

from ...motion.arrays import Floats
from .meshes import ArmatureBuilder, Point

_NAME = "Bridge"
_BONES = 8
# These are in meters. The bridge runs along its X from its origin, which is level with the deck.
_SPAN, _SAG, _HALF_WIDTH, _RAIL_HEIGHT = 2.4, 0.28, 0.33, 0.65

_ROPE = {"stiffness": 0, "gravity": 9.8, "damping": 1.2, "maxAngleDegrees": 180, "wind": 4.5}


def _rope(model: ArmatureBuilder, name: str, y: float, z: float) -> tuple[Floats, list[str]]:
    """Add a sagging rope that is pinned to its far post. Return its joints (n, 3) and its bones."""
    shares = np.linspace(0, 1, _BONES + 1)
    path = [(_SPAN * share, y, z - 4 * _SAG * share * (1 - share)) for share in shares]
    bones = model.chain(name, path, "Landing", _ROPE)
    knot = model.bone(f"{name}_Knot", path[-1], (_SPAN + 0.1, y, z), "Landing")
    model.springs[bones[-1]] |= {"pinTarget": _NAME, "pinBone": knot}
    model.tube(path, 0.016, "white", *bones)
    return np.array(path), bones


def _link(model: ArmatureBuilder, bones: list[str], others: list[str]) -> None:
    """Link two ropes at each joint but the last, which their pins hold."""
    for bone, other in zip(bones[:-1], others, strict=False):
        model.springs[bone]["links"] += (other,)


def _plank(model: ArmatureBuilder, start: Floats, end: Floats, bones: tuple[str, str]) -> None:
    """Add a plank from `start` to `end` along the bridge, with a bone for each of its two sides."""
    up = np.array((0, 0, 0.035))
    outline = np.array([start, start + up, end + up, end]) * (1, 0, 1)
    rows = np.array([outline + np.array((0, y * (_HALF_WIDTH + 0.04), 0)) for y in (-1, 1)])
    model.grid(rows, "wood", lambda row, _: {bones[row]: 1}, closed=True, capped=True, smooth=False)


def build(at: Point) -> None:
    """Add the bridge, which starts at a location, and the landing that it leads to."""
    model = ArmatureBuilder()
    landing = model.bone("Landing", (0, 0, 0), (0, 0, _RAIL_HEIGHT))
    model.box((_SPAN + 0.4, 0, -0.04), (0.8, 1.1, 0.08), "wood", landing)
    rock = [(_SPAN + 0.45, 0, -1.1), (_SPAN + 0.4, 0, -0.08)]
    model.tube(rock, [0.6, 0.35], "dark", landing)
    decks = []
    for side, y in (("R", -_HALF_WIDTH), ("L", _HALF_WIDTH)):
        for x in (0, _SPAN):
            model.tube([(x, y, -0.1), (x, y, _RAIL_HEIGHT + 0.08)], 0.04, "dark", landing)
        joints, deck = _rope(model, f"Deck_{side}", y, 0)
        tops, rail = _rope(model, f"Rail_{side}", y, _RAIL_HEIGHT)
        _link(model, rail, deck)
        for low, high, *bones in zip(joints[1:-1], tops[1:], deck, rail, strict=False):
            model.tube(np.linspace(low, high, 3), 0.008, "white", *bones)
        decks.append(deck)
    _link(model, *decks)
    for (head, tail), right, left in zip(pairwise(joints), *decks, strict=True):
        for shares in ((0.06, 0.44), (0.56, 0.94)):
            start, end = head + np.outer(shares, tail - head)
            _plank(model, start, end, (right, left))
    model.finish(_NAME, at)
