"""This module computes the push of Blender's wind force fields."""

import numpy as np

from .arrays import Floats, dot, norm, unit


def field_acceleration(
    positions: Floats, matrices: Floats, values: Floats, is_flat: bool
) -> Floats:
    """Return the push of a Blender wind field at world positions, both (frames, springs, 3).

    `matrices` (frames, 4, 4) are the field's world matrices. `values` (frames, 4) are its strength,
    falloff power, and minimum and maximum distances. A flat field measures distance from its plane,
    and any other field from its origin.
    """
    direction = unit(matrices[:, None, :3, 2])
    relative = positions - matrices[:, None, :3, 3]
    distances = np.abs(dot(relative, direction)) if is_flat else norm(relative)
    strength, power, minimum, maximum = values.T[..., None]
    falloff = (1 + np.maximum(distances - minimum, 0)) ** -power * (distances <= maximum)
    return direction * (strength * falloff)[..., None]
