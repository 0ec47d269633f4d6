"""The swing that repeats with a looping animation."""

from dataclasses import replace
from math import ceil

import numpy as np

from ...progress import Work
from .. import rotations
from ..arrays import Floats, Ints, apply, dot, join, norm, pick, transposed
from .model import ColliderTrack, Springs, Swings, Track
from .simulation import Simulation

# Two laps are the same when no quaternion differs by more than this.
_SAME = 1e-5
_SAME_PLACE = 0.01
_LONGEST_SECONDS = 12

# Times that are worked out between two reports of progress.
_PIECE = 24


def _lap_motion(springs: Springs, cycle: Track) -> tuple[Floats, Floats]:
    """The turn about Z (springs, 3, 3) and the move (springs, 3) of each rig over one lap."""
    _, firsts, rig_of = np.unique(springs.rigs, return_index=True, return_inverse=True)
    leader = firsts[rig_of]
    turn = cycle.axes[-1, leader] @ transposed(cycle.axes[0, leader])
    yaw = np.arctan2(turn[:, 1, 0] - turn[:, 0, 1], turn[:, 0, 0] + turn[:, 1, 1])
    turn = rotations.to_matrices(rotations.from_axis_angle(np.tile((0, 0, 1), (len(yaw), 1)), yaw))
    return turn, cycle.heads[-1, leader] - apply(turn, cycle.heads[0, leader])


def _moved(lap: Track, turn: Floats, move: Floats, followed: Ints) -> Track:
    """The next lap. Each collider goes with one of the springs, as `followed` says."""
    colliders: ColliderTrack | None = lap.colliders
    if colliders:
        places = apply(turn[followed], colliders.places) + move[followed]
        colliders = replace(colliders, places=places, axes=turn[followed] @ colliders.axes)
    heads = apply(turn, lap.heads) + move
    return replace(lap, heads=heads, axes=turn @ lap.axes, colliders=colliders)


def _differences(one: Swings, other: Swings) -> Floats:
    """The most that each spring differs at any time."""
    lengths, spins = np.abs(one.extents - other.extents), np.abs(one.spins - other.spins)
    return (norm(one.turns - other.turns) + lengths + spins).max(axis=0)


def looped_swings(
    springs: Springs, cycle: Track, period: float, seconds: Floats
) -> Work[tuple[Swings, Floats]]:
    """The swings at rising times from 0 to `period`, equal at both ends, and the radians (springs,)
    by which each had to be corrected for that.

    The last sample of `cycle` repeats its first, perhaps in another place. Laps are run until one
    repeats the one before. The result fades from the last lap to the one before it, which ends as
    the last begins, so even a swing that never settles closes smoothly.
    """
    spans = len(cycle) - 1
    simulation = Simulation(springs, period / spans, period)
    turn, move = _lap_motion(springs, cycle)
    followed = np.array([collider.springs[0] for collider in springs.colliders], int)
    lap = pick(cycle, slice(None, -1))
    if ends := cycle.colliders:
        # What does not come along with a traveling rig is put back in its way for each lap.
        arrivals = apply(turn[followed], ends.places[0]) + move[followed]
        jumps = ends.jumps[:-1].copy()
        jumps[0] = norm(arrivals - ends.places[-1]) > _SAME_PLACE
        lap = replace(lap, colliders=replace(pick(ends, slice(None, -1)), jumps=jumps))
    # Laps are compared at every sample, so that the times asked for do not change the result.
    checks = np.linspace(0, period, spans + 1)
    times, asked = np.unique(np.concatenate([seconds, checks]), return_inverse=True)
    asked, checked = asked[: len(seconds)], asked[len(seconds) :]
    fed = 0

    def run(number: int) -> Work[Swings]:
        nonlocal lap, fed
        while fed < simulation.samples_for((number + 1) * period):
            # The first piece must be long enough to tell how the motion starts.
            pieces: list[Track] = []
            while len(pieces) * spans < 4:
                pieces.append(lap)
                lap = _moved(lap, turn, move, followed)
            simulation.feed(join(pieces))
            fed += len(pieces) * spans
        found = []
        for start in range(0, len(times), _PIECE):
            found.append(simulation.swings(number * period + times[start : start + _PIECE]))
            yield (number + start / len(times)) / laps
        return join(found)

    # The start from rest shows for much of the first lap, unless that is a long one.
    laps = max(ceil(_LONGEST_SECONDS / period), 3 if period < _LONGEST_SECONDS else 2)
    before = yield from run(0)
    last = yield from run(1)
    for number in range(2, laps):
        differs = _differences(pick(last, checked), pick(before, checked)) > _SAME
        unsettled = np.isin(springs.rigs, springs.rigs[differs])
        if not unsettled.any():
            break
        fresh = yield from run(number)
        columns = np.s_[:, unsettled]
        before.put(columns, pick(last, columns))
        last.put(columns, pick(fresh, columns))

    share = (times / period)[:, None]
    fade = share**3 * (10 - 15 * share + 6 * share**2)
    # The lap before may be the first. Its start from rest is no correction: the fade leaves it out.
    cosines = np.abs(dot(last.turns[checked], before.turns[checked]))
    corrections = 2 * np.arccos(np.minimum(cosines, 1)) * fade[checked]
    return pick(last.mixed(before, fade), asked), corrections.max(axis=0)
