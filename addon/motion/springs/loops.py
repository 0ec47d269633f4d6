"""The swing that repeats with a looping animation."""

from dataclasses import replace
from math import ceil

import numpy as np

from .. import rotations
from ..arrays import Floats, apply, join, norm, pick, transposed
from .model import STEP, Springs, Swings, Track
from .simulation import Simulation

# Two laps are the same when no quaternion differs by more than this.
_SAME = 2e-6
_LONGEST_SECONDS = 20
_FEWEST_LAPS = 3


def _lap_motion(springs: Springs, cycle: Track) -> tuple[Floats, Floats]:
    """The turn about Z (springs, 3, 3) and the move (springs, 3) of each rig over one lap."""
    _, firsts, rig_of = np.unique(springs.rigs, return_index=True, return_inverse=True)
    leader = firsts[rig_of]
    turn = cycle.axes[-1, leader] @ transposed(cycle.axes[0, leader])
    yaw = np.arctan2(turn[:, 1, 0] - turn[:, 0, 1], turn[:, 0, 0] + turn[:, 1, 1])
    turn = rotations.to_matrices(rotations.from_axis_angle(np.tile((0, 0, 1), (len(yaw), 1)), yaw))
    return turn, cycle.heads[-1, leader] - apply(turn, cycle.heads[0, leader])


def looped_swings(springs: Springs, cycle: Track, period: float, seconds: Floats) -> Swings:
    """The swings at rising times from 0 to `period`, equal at both ends.

    The last sample of `cycle` repeats its first, perhaps in another place. Laps are run until one
    repeats the one before. The result fades from the last lap to the one before it, which ends as
    the last begins, so even a swing that never settles closes smoothly.
    """
    spans = len(cycle) - 1
    simulation = Simulation(springs, period / spans, period / max(round(period / STEP), 1))
    turn, move = _lap_motion(springs, cycle)
    lap = pick(cycle, slice(None, -1))
    # Laps are compared at every sample, so that the times asked for do not change the result.
    checks = np.linspace(0, period, spans + 1)
    times, asked = np.unique(np.concatenate([seconds, checks]), return_inverse=True)
    asked, checked = asked[: len(seconds)], asked[len(seconds) :]
    fed = 0

    def run(number: int) -> Swings:
        nonlocal lap, fed
        while fed < simulation.samples_for((number + 1) * period):
            # The first piece must be long enough to tell how the motion starts.
            pieces: list[Track] = []
            while len(pieces) * spans < 4:
                pieces.append(lap)
                lap = replace(lap, heads=apply(turn, lap.heads) + move, axes=turn @ lap.axes)
            simulation.feed(join(pieces))
            fed += len(pieces) * spans
        return simulation.swings(number * period + times)

    before, last = run(0), run(1)
    for number in range(2, max(ceil(_LONGEST_SECONDS / period), _FEWEST_LAPS)):
        differs = norm(last.turns[checked] - before.turns[checked]).max(axis=0) > _SAME
        unsettled = np.isin(springs.rigs, springs.rigs[differs])
        if not unsettled.any():
            break
        fresh = run(number)
        before.turns[:, unsettled] = last.turns[:, unsettled]
        last.turns[:, unsettled] = fresh.turns[:, unsettled]

    share = (times / period)[:, None, None]
    fade = share**3 * (10 - 15 * share + 6 * share**2)
    return pick(Swings(rotations.mix(last.turns, before.turns, fade)), asked)
