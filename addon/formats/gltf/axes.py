"""Blender's axes and glTF's: Blender's (x, y, z) is glTF's (x, z, -y)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats
from ...motion.settings import Values

TO_GLTF = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

_TO_GLTF = {
    **dict.fromkeys(("pivot", "axis", "offset"), lambda x, y, z: (x, z, -y)),
    **dict.fromkeys(("size", "scale"), lambda x, y, z: (x, z, y)),
    "rotation": lambda w, x, y, z: (x, z, -y, w),
    "direction": lambda x, y: (x, -y),
}
_TO_BLENDER = _TO_GLTF | {
    **dict.fromkeys(("pivot", "axis", "offset"), lambda x, y, z: (x, -z, y)),
    "rotation": lambda x, y, z, w: (w, x, -z, y),
}


def _converted(values: Values, ways: dict[str, Any]) -> Values:
    return {key: ways[key](*one) if key in ways else one for key, one in values.items()}


def to_gltf(values: Values) -> Values:
    """Settings, with the vectors among them known by their keys."""
    return _converted(values, _TO_GLTF)


def to_blender(values: Values) -> Values:
    return _converted(values, _TO_BLENDER)


def compose(translation: Any, rotation: Any, scale: Any) -> Floats:
    """Matrices (..., 4, 4) of a glTF node's values, whose quaternion has w last."""
    turn = np.asarray(rotation, float)[..., [3, 0, 1, 2]]
    turn = turn / np.linalg.norm(turn, axis=-1, keepdims=True)
    linear = rotations.to_matrices(turn) * np.asarray(scale)[..., None, :]
    lead = np.broadcast_shapes(linear.shape[:-2], np.shape(translation)[:-1])
    matrices = np.tile(np.eye(4), (*lead, 1, 1))
    matrices[..., :3, :3], matrices[..., :3, 3] = linear, translation
    return matrices


def decompose(matrices: Floats, signs: Floats | Sequence[float] = (1, 1, 1)) -> dict[str, Floats]:
    """A node's values for matrices (frames, ..., 4, 4), with no flips between frames."""
    places, turns, scales = rotations.decompose(matrices, np.asarray(signs))
    turns = rotations.without_flips(turns)[..., [1, 2, 3, 0]]
    return {"translation": places, "rotation": turns, "scale": scales}
