"""This module finds the swings that repeat with a looping animation. A lap is one pass of it."""

from dataclasses import replace
from math import ceil

import numpy as np

from ...progress import Work
from .. import rotations
from ..arrays import Floats, Ints, apply, dot, join, norm, pick, transposed
from .model import Springs, Swings, Track
from .simulation import Simulation

# Two laps are the same when no spring's swing differs by more than this.
_LAP_TOLERANCE = 1e-5
_JUMP_METERS = 0.01
_MAX_SETTLING_SECONDS = 12

# Progress is reported each time that the swings at this many times are done.
_TIMES_PER_REPORT = 24


def _lap_motion(springs: Springs, cycle: Track) -> tuple[Floats, Floats]:
    """Return how each spring's rig travels in the world over one lap of the loop.

    The result is a rotation about Z (springs, 3, 3) and then a translation (springs, 3).
    """
    _, firsts, rig_of = np.unique(springs.rigs, return_index=True, return_inverse=True)
    roots = firsts[rig_of]
    change = cycle.axes[-1, roots] @ transposed(cycle.axes[0, roots])
    angles = np.arctan2(change[:, 1, 0] - change[:, 0, 1], change[:, 0, 0] + change[:, 1, 1])
    z_axes = np.tile((0, 0, 1), (len(angles), 1))
    yaw = rotations.to_matrices(rotations.from_axis_angle(z_axes, angles))
    return yaw, cycle.heads[-1, roots] - apply(yaw, cycle.heads[0, roots])


def _next_lap(lap: Track, yaw: Floats, translation: Floats, followed: Ints) -> Track:
    """Return a lap's animation moved on by the distance that its rigs travel in one lap.

    `followed` (colliders,) is the index of the spring that each collider travels with.
    """
    if colliders := lap.colliders:
        positions = apply(yaw[followed], colliders.places) + translation[followed]
        colliders = replace(colliders, places=positions, axes=yaw[followed] @ colliders.axes)
    heads = apply(yaw, lap.heads) + translation
    return replace(lap, heads=heads, axes=yaw @ lap.axes, colliders=colliders)


def _differences(a: Swings, b: Swings) -> Floats:
    """Return each spring's largest difference (springs,) between two sets of swings."""
    lengths, twists = np.abs(a.length_scales - b.length_scales), np.abs(a.twists - b.twists)
    return (norm(a.rotations - b.rotations) + lengths + twists).max(axis=0)


def looped_swings(
    springs: Springs, cycle: Track, period: float, seconds: Floats
) -> Work[tuple[Swings, Floats]]:
    """Return swings that are equal at both ends of a loop, and the correction that this took.

    `seconds` are rising times from 0 to `period`. The correction (springs,) is in radians.

    The last sample of `cycle` repeats its first, perhaps in another position. Laps are run until a
    lap repeats the lap before it. The result fades from the last lap to the previous lap, which
    ends as the last lap begins, so even a swing that never settles closes smoothly.
    """
    spans = len(cycle) - 1
    simulation = Simulation(springs, period / spans, period)
    yaw, translation = _lap_motion(springs, cycle)
    followed = np.array([collider.springs[0] for collider in springs.colliders], int)
    lap = pick(cycle, slice(None, -1))
    if colliders := cycle.colliders:
        # A collider that does not travel with its rig jumps back into the rig's path for each lap.
        arrivals = apply(yaw[followed], colliders.places[0]) + translation[followed]
        jumps = colliders.jumps[:-1].copy()
        jumps[0] = norm(arrivals - colliders.places[-1]) > _JUMP_METERS
        lap = replace(lap, colliders=replace(pick(colliders, slice(None, -1)), jumps=jumps))
    # Laps are compared at every sample, so that the times asked for do not change the result.
    sample_times = np.linspace(0, period, spans + 1)
    times, rows = np.unique(np.concatenate([seconds, sample_times]), return_inverse=True)
    asked, checked = rows[: len(seconds)], rows[len(seconds) :]
    samples_fed = 0

    def run_lap(index: int) -> Work[Swings]:
        nonlocal lap, samples_fed
        while samples_fed < simulation.samples_for((index + 1) * period):
            # The solver needs four samples at once to tell how the motion starts.
            laps: list[Track] = []
            while len(laps) * spans < 4:
                laps.append(lap)
                lap = _next_lap(lap, yaw, translation, followed)
            simulation.feed(join(laps))
            samples_fed += len(laps) * spans
        pieces = []
        for start in range(0, len(times), _TIMES_PER_REPORT):
            pieces.append(simulation.swings(index * period + times[start:][:_TIMES_PER_REPORT]))
            yield (index + start / len(times)) / max_laps
        return join(pieces)

    # The start from rest shows for much of the first lap, unless the lap is long.
    max_laps = max(ceil(_MAX_SETTLING_SECONDS / period), 3 if period < _MAX_SETTLING_SECONDS else 2)
    previous = yield from run_lap(0)
    last = yield from run_lap(1)
    for index in range(2, max_laps):
        differs = _differences(pick(last, checked), pick(previous, checked)) > _LAP_TOLERANCE
        unsettled = np.isin(springs.rigs, springs.rigs[differs])
        if not unsettled.any():
            break
        newest = yield from run_lap(index)
        columns = np.s_[:, unsettled]
        previous.put(columns, pick(last, columns))
        last.put(columns, pick(newest, columns))

    fraction = (times / period)[:, None]
    fade = fraction**3 * (10 - 15 * fraction + 6 * fraction**2)
    # The previous lap may be the first, whose start from rest is faded out and is no correction.
    cosines = np.abs(dot(last.rotations[checked], previous.rotations[checked]))
    corrections = 2 * np.arccos(np.minimum(cosines, 1)) * fade[checked]
    return pick(last.mixed(previous, fade), asked), corrections.max(axis=0)
