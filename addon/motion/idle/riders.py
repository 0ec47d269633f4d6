"""Where floating bases carry their riders. Matrices are (..., 4, 4) in the world."""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints, apply, inverse, norm, transposed, unit


@dataclass(frozen=True)
class Fleet:
    """Riders, their bases and the parents of both. Every array is (objects, ...), with -1 for none.

    A rider that shares a parent with its base already goes along with that parent.
    """

    parents: Ints
    bases: Ints
    shared: Ints
    """The nearest parent of a rider that is its base, or a parent of its base."""
    levels: Ints
    """Higher than that of its parent and of its base."""
    pivots: Floats
    starts: Floats
    """The plain matrices on the first frame."""
    parent_inverses: Floats


def turned(matrices: Floats, turns: Floats, pivots: Floats) -> Floats:
    """Objects turned in their own axes about their own pivots, with no shear from their scale."""
    linear = matrices[:, :3, :3]
    axes, scales = transposed(unit(transposed(linear))), norm(transposed(linear))
    result = matrices.copy()
    result[:, :3, :3] = axes @ rotations.to_matrices(turns) * scales[:, None]
    result[:, :3, 3] += apply(linear - result[:, :3, :3], pivots)
    return result


def _turn_from(start: Floats, end: Floats) -> Floats:
    start, end = (unit(transposed(one[:, :3, :3])) for one in (start, end))
    return rotations.from_matrices(transposed(end) @ start)


def _with_world(matrices: Floats) -> Floats:
    """The spare last entry is what -1 finds."""
    return np.concatenate([matrices, np.eye(4)[None]])


def rides(fleet: Fleet, plain: Floats, rises: Floats, turns: Floats) -> tuple[Floats, Floats]:
    """The move (objects, 3) and the turn about its origin (objects, 4) of each, in the world.

    `rises` and `turns` are every object's idle motion.
    """
    plain, starts = _with_world(plain), _with_world(fleet.starts)
    shown = plain.copy()
    moves, swings = np.zeros((len(turns), 3)), np.tile(rotations.IDENTITY, (len(turns), 1))
    for level in range(fleet.levels.max() + 1):
        own = np.flatnonzero(fleet.levels == level)
        parents, offsets = fleet.parents[own], fleet.parent_inverses[own]
        local = inverse(plain[parents] @ offsets) @ plain[own]
        shown[own] = shown[parents] @ offsets @ turned(local, turns[own], fleet.pivots[own])
        shown[own, 2, 3] += rises[own]
        riders = own[fleet.bases[own] >= 0]
        if not len(riders):
            continue
        bases, shared = fleet.bases[riders], fleet.shared[riders]
        carry = shown[bases] @ inverse(starts[bases]) @ starts[shared] @ inverse(shown[shared])
        moves[riders] = (apply(carry, shown[riders, :, 3]) - shown[riders, :, 3])[:, :3]
        swings[riders] = rotations.multiply(
            rotations.about_z(_turn_from(starts[bases], shown[bases])),
            _turn_from(shown[shared], starts[shared]),
        )
        shown[riders, :3, :3] = rotations.to_matrices(swings[riders]) @ shown[riders, :3, :3]
        shown[riders, :3, 3] += moves[riders]
    return moves, swings
