"""This module takes world matrices apart into a size and a rotation."""

import numpy as np

from . import rotations
from .arrays import Floats, cross, determinant, dot, transposed, unit


def uniform_scale(matrices: Floats) -> Floats:
    """Return the uniform scale that changes a volume as much as each matrix (..., 4, 4) does."""
    return np.cbrt(np.abs(determinant(matrices)))


def shear_of(matrices: Floats) -> Floats:
    """Return the largest cosine (...) between two axes of each matrix (..., 3 or 4, 3 or 4)."""
    directions = unit(transposed(matrices[..., :3, :3]))
    return np.abs(dot(directions, directions[..., [1, 2, 0], :])).max(axis=-1)


def rigid_axes(linear: Floats) -> Floats:
    """Remove the scale and shear from matrices (..., 3, 3), and return the pure rotations.

    The Z axis keeps its exact direction, because it is a plane's normal and a capsule's axis.
    """
    up = unit(linear[..., 2])
    side = unit(linear[..., 0] - up * dot(linear[..., 0], up)[..., None])
    axes = np.stack([side, cross(up, side), up], axis=-1)
    # The round trip through quaternions gives a valid rotation even for a matrix of zero scale.
    return rotations.to_matrices(rotations.from_matrices(axes))
