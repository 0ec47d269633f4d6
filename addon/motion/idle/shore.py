"""This module tests whether a collider reaches above the water at given points."""

import numpy as np

from ..arrays import TINY, Bools, Floats, dot, norm
from ..collider_shapes import Box, Capsule, Plane, Shape


def reaches_above(shape: Shape, size: Floats, starts: Floats, up: Floats) -> Bools:
    """Return, for each point on the water, whether part of a collider is at or above that point.

    A ray is cast from each of `starts` (points, 3) along `up`, the world's up direction. Both are
    in the collider's frame, and `size` (4,) is as in `collider_shapes`. For a mesh, or a shape that
    keeps springs inside it, the result is always False.
    """
    if isinstance(shape, Plane):
        return starts[:, 2] <= 0
    if isinstance(shape, Box):
        slope = np.where(up == 0, TINY, up)
        ends = np.sort([(-size[:3] - starts) / slope, (size[:3] - starts) / slope], axis=0)
        return np.maximum(ends[0].max(axis=1), 0) <= ends[1].min(axis=1)
    if not isinstance(shape, Capsule) or shape.inside or not size[:3].all():
        return np.zeros(len(starts), bool)
    # Measured in radii, the capsule is all that lies within 1 of its axis.
    starts, up, half = starts / size[:3], up / size[:3], size[3] / size[2]
    to_line = np.maximum(-dot(starts[:, :2], up[:2]) / (dot(up[:2], up[:2]) + TINY), 0)
    from_axis = starts - np.clip(starts[:, 2] + up[2] * to_line, -half, half)[:, None] * (0, 0, 1)
    along = np.maximum(-dot(from_axis, up) / dot(up, up), 0)
    return norm(from_axis + along[:, None] * up) <= 1
