"""This module takes world matrices apart into a size and a rotation."""

import numpy as np

from . import rotations
from .arrays import Floats, cross, dot, unit


def uniform_scale(matrices: Floats) -> Floats:
    """Return the uniform scale that changes a volume as much as each matrix (..., 4, 4) does."""
    return np.cbrt(np.abs(np.linalg.det(matrices[..., :3, :3])))


def rigid_axes(linear: Floats) -> Floats:
    """Return rotations (..., 3, 3) with the Z axes of matrices that may have scale and shear.

    Z is kept because it says how a plane or a capsule lies.
    """
    up = unit(linear[..., 2])
    side = unit(linear[..., 0] - up * dot(linear[..., 0], up)[..., None])
    axes = np.stack([side, cross(up, side), up], axis=-1)
    # Through quaternions, what is scaled to nothing gets some rotation too.
    return rotations.to_matrices(rotations.from_matrices(axes))
