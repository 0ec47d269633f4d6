"""Springs of one rig that keep their weights apart."""

import numpy as np

from ..arrays import Bools, Floats, Ints, dot, norm, unit
from .blocks import Batch
from .forces import Forces
from .touches import Touches
from .walls import Rows

# The acceleration with which `spacing` eases apart two weights that touch.
_EASE = 4.0


def bumping_pairs(batch: Batch, bumps: Bools) -> Ints:
    """(pairs, 2) of slots, from the switch (springs,). A spring never bumps its own parent."""
    on = batch.blocked(batch.gather(bumps[None], False)[0])
    blocks, first, second = np.nonzero(np.triu(on & on.swapaxes(1, 2), 1))
    pairs = np.stack([first, second], axis=1) + (blocks * batch.size)[:, None]
    return pairs[batch.parents[pairs[:, 1]] != pairs[:, 0]]


def bumps(
    pairs: Ints, size: int, tips: Floats, tips_before: Floats, forces: Forces, index: int
) -> tuple[Touches, Rows]:
    """The weights that may touch in this step, and the rows that ease near ones apart."""
    radii = forces.settings["collisionRadius"][index][pairs].sum(axis=1)
    spacing = forces.settings["spacing"][index][pairs].max(axis=1)
    arms, before = (one[pairs[:, 0]] - one[pairs[:, 1]] for one in (tips, tips_before))
    moves = arms - before
    near = np.flatnonzero(norm(arms) < 2 * radii + spacing + norm(moves))
    pairs, radii, spacing = pairs[near], radii[near], spacing[near]
    arms, before, moves = arms[near], before[near], moves[near]

    # Weights that would meet during the step are parted along the line on which they meet.
    speed, closing = dot(moves, moves) + 1e-30, -dot(before, moves)
    room = closing**2 - speed * (dot(before, before) - radii**2)
    when = (closing - np.sqrt(np.maximum(room, 0))) / speed
    meet = (room > 0) & (closing > 0) & (when < 1) & (speed > radii**2 / 16)
    lines = np.where(meet[:, None], before + moves * np.maximum(when, 0)[:, None], arms)
    # Those that start in one place leave it each in a direction of its own.
    turn = (pairs % size) @ (2.4, 1.1)
    normals = unit(lines + 1e-9 * np.stack([np.cos(turn), np.sin(turn), np.cos(3 * turn) / 4], 1))

    weights, gaps = np.tile((1.0, -1.0), (len(pairs), 1)), dot(arms, normals) - radii
    mass = forces.settings["mass"][index][pairs].min(axis=1)
    ease = _EASE * mass * spacing / (spacing**2 + 1e-30)
    return (
        Touches(pairs, weights, normals, gaps, np.zeros_like(arms), pairs[:, 0], weights[:, 0]),
        Rows(
            pairs, weights, normals, gaps - spacing, ease, np.zeros_like(ease), np.zeros_like(ease)
        ),
    )
