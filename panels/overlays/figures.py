"""Figures as lines (lines, 2, 3)."""

from itertools import product

import numpy as np

from ...addon.motion.arrays import Floats, cross, norm, perpendicular, unit

_ANGLES = np.linspace(0, 2 * np.pi, 25)
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])


def path(points: Floats) -> Floats:
    return np.stack([points[:-1], points[1:]], axis=1)


def placed(lines: Floats, matrix: Floats) -> Floats:
    return lines @ matrix[:3, :3].T + matrix[:3, 3]


BALL = np.concatenate([path(np.roll(_RING, turn, axis=1)) for turn in range(3)])

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
BOX = np.array(
    [(a, b) for a, b in product(_CORNERS, repeat=2) if (b - a).sum() == norm(b - a) == 1]
)


def capsule(radius: float, length: float) -> Floats:
    """Along Z."""
    ring, up = path(_RING) * radius, np.array([0, 0, length / 2])
    ends = BALL[len(ring) :] * radius
    ends += up * np.sign(ends[..., 2].sum(axis=1))[:, None, None]
    sides = np.stack([_RING[:-1:6] * radius - up, _RING[:-1:6] * radius + up], axis=1)
    return np.concatenate([ends, ring + up, ring - up, sides])


def arrow(start: Floats, move: Floats) -> Floats:
    end, side = start + move, perpendicular(unit(move)) * norm(move) / 12
    barbs = [
        end - move / 5 + one
        for one in (side, -side, cross(unit(move), side), cross(side, unit(move)))
    ]
    return np.array([(start, end), *((end, barb) for barb in barbs)])


def plane(size: float) -> Floats:
    steps = np.linspace(-size, size, 5)
    rows = np.array([((-size, y, 0), (size, y, 0)) for y in steps])
    return np.concatenate(
        [rows, rows[..., [1, 0, 2]], arrow(np.zeros(3), np.array([0, 0, size / 2]))]
    )


def cone(apex: Floats, way: Floats, radians: float) -> Floats:
    """As long as `way`, with this half angle."""
    side = perpendicular(unit(way))
    around = _RING[:, :1] * side + _RING[:, 1:2] * cross(unit(way), side)
    rim = apex + way * np.cos(radians) + around * norm(way) * np.sin(radians)
    return np.concatenate([path(rim), np.stack([np.tile(apex, (4, 1)), rim[:-1:6]], axis=1)])
