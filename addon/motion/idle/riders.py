"""This module computes how floating objects carry the objects that ride on them.

A base is a floating object, such as a boat. A rider goes along with its base without being its
child, and stays upright. Matrices are (..., 4, 4) in world space.
"""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints, apply, compose, inverse, norm, transposed, unit


@dataclass(frozen=True)
class RiderHierarchy:
    """A `RiderHierarchy` links riders, the floating bases that they ride, and the parents of both.

    Every array is (objects, ...), and an index of -1 stands for no object.
    """

    parents: Ints
    bases: Ints
    shared: Ints
    """This is each rider's nearest ancestor that is also its base or an ancestor of its base.

    The rider already goes along with that ancestor, whose motion must not be added twice.
    """
    levels: Ints
    """This is the order of evaluation: an object's level is above its parent's and its base's."""
    pivots: Floats
    """These are the centers (objects, 3) of the idle rotations, in local coordinates."""
    starts: Floats
    """These are the world matrices on the first frame, without idle motion."""
    parent_inverses: Floats


def rotated_about_pivots(matrices: Floats, quaternions: Floats, pivots: Floats) -> Floats:
    """Rotate matrices (objects, 4, 4) in their local axes about their local pivots.

    A non-uniform scale adds no shear.
    """
    linear = matrices[:, :3, :3]
    axes, scales = transposed(unit(transposed(linear))), norm(transposed(linear))
    result = matrices.copy()
    result[:, :3, :3] = compose(axes, rotations.to_matrices(quaternions)) * scales[:, None]
    result[:, :3, 3] += apply(linear - result[:, :3, :3], pivots)
    return result


def _rotation_between(start: Floats, end: Floats) -> Floats:
    """Return the world rotations (objects, 4) that take the axes of `start` to those of `end`."""
    start, end = (unit(transposed(matrices[:, :3, :3])) for matrices in (start, end))
    return rotations.from_matrices(compose(transposed(end), start))


def rider_transforms(
    hierarchy: RiderHierarchy, plain: Floats, rises: Floats, tilts: Floats
) -> tuple[Floats, Floats]:
    """Return the world translations (objects, 3) and rotations (objects, 4) that carry riders.

    Applied to a rider, they make it go along with its base and stay upright. The rotation is about
    the rider's own origin. An object that is not a rider gets no translation and no rotation.

    `plain` are the world matrices without idle motion. Each object's own idle motion is given by
    `rises` (objects,), along world Z, and by the local quaternions `tilts` (objects, 4).
    """
    # The index -1 reads the identity that is appended here.
    plain, starts = (np.concatenate([worlds, [np.eye(4)]]) for worlds in (plain, hierarchy.starts))
    shown = plain.copy()
    moves, yaws = np.zeros((len(tilts), 3)), np.tile(rotations.IDENTITY, (len(tilts), 1))
    for level in range(hierarchy.levels.max() + 1):
        rows = np.flatnonzero(hierarchy.levels == level)
        parents, inverses = hierarchy.parents[rows], hierarchy.parent_inverses[rows]
        local = compose(inverse(compose(plain[parents], inverses)), plain[rows])
        tilted = rotated_about_pivots(local, tilts[rows], hierarchy.pivots[rows])
        shown[rows] = compose(shown[parents], inverses, tilted)
        shown[rows, 2, 3] += rises[rows]
        riders = rows[hierarchy.bases[rows] >= 0]
        if not len(riders):
            continue
        bases, shared = hierarchy.bases[riders], hierarchy.shared[riders]
        base_moves = compose(shown[bases], inverse(starts[bases]))
        carry = compose(base_moves, starts[shared], inverse(shown[shared]))
        moves[riders] = (apply(carry, shown[riders, :, 3]) - shown[riders, :, 3])[:, :3]
        yaw = rotations.about_z(_rotation_between(starts[bases], shown[bases]))
        yaws[riders] = rotations.multiply(yaw, _rotation_between(shown[shared], starts[shared]))
        shown[riders, :3, :3] = compose(rotations.to_matrices(yaws[riders]), shown[riders, :3, :3])
        shown[riders, :3, 3] += moves[riders]
    return moves, yaws
