"""This module converts between Blender's axes and glTF's, in which (x, y, z) becomes (x, z, -y)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ...motion import rotations
from ...motion.arrays import Floats
from ...motion.settings import Values

TO_GLTF = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

_TO_GLTF: dict[str, Callable[..., tuple[float, ...]]] = {
    **dict.fromkeys(("pivot", "axis", "offset"), lambda x, y, z: (x, z, -y)),
    **dict.fromkeys(("size", "scale"), lambda x, y, z: (x, z, y)),
    "rotation": lambda w, x, y, z: (x, z, -y, w),
    **dict.fromkeys(("direction", "gustDirection"), lambda x, y: (x, -y)),
}
_TO_BLENDER: dict[str, Callable[..., tuple[float, ...]]] = _TO_GLTF | {
    **dict.fromkeys(("pivot", "axis", "offset"), lambda x, y, z: (x, -z, y)),
    "rotation": lambda x, y, z, w: (w, x, -z, y),
}


def to_gltf(values: Values) -> Values:
    """Return a copy of the settings with each vector and rotation converted to glTF's axes.

    The keys in `_TO_GLTF`, such as "pivot" and "rotation", are converted. Other values are kept.
    """
    return values | {key: _TO_GLTF[key](*values[key]) for key in values if key in _TO_GLTF}


def to_blender(values: Values) -> Values:
    """Return a copy of the settings with each vector and rotation converted to Blender's axes.

    This is the inverse of `to_gltf`.
    """
    return values | {key: _TO_BLENDER[key](*values[key]) for key in values if key in _TO_BLENDER}


def compose(translation: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> Floats:
    """Build matrices (..., 4, 4) from a glTF node's values, whose quaternion has w last."""
    quaternions = np.asarray(rotation, float)[..., [3, 0, 1, 2]]
    quaternions = quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)
    linear = rotations.to_matrices(quaternions) * np.asarray(scale)[..., None, :]
    shape = np.broadcast_shapes(linear.shape[:-2], np.shape(translation)[:-1])
    matrices = np.tile(np.eye(4), (*shape, 1, 1))
    matrices[..., :3, :3], matrices[..., :3, 3] = linear, translation
    return matrices


def decompose(matrices: Floats, signs: ArrayLike = (1, 1, 1)) -> dict[str, Floats]:
    """Split matrices (frames, ..., 4, 4) into a glTF node's translation, rotation and scale.

    The quaternions do not flip between frames. `signs` are the signs that the scale should have.
    """
    locations, quaternions, scales = rotations.decompose(matrices, np.asarray(signs))
    quaternions = rotations.without_flips(quaternions)[..., [1, 2, 3, 0]]
    return {"translation": locations, "rotation": quaternions, "scale": scales}
