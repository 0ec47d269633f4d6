"""This module finds the swings that repeat with a looping animation. A lap is one pass of it."""

from dataclasses import replace
from math import ceil

import numpy as np

from ...progress import Work
from .. import rotations
from ..arrays import Floats, Ints, apply, compose, join, norm, pick, transposed
from .model import Springs, Swings, Track
from .seams import Seams
from .simulation import Simulation

_JUMP_METERS = 0.01
_MAX_SETTLING_SECONDS = 12
# Contacts whose seam would still show then get this many times as many laps.
_MORE_LAPS = 3

# Progress is reported each time that the swings at this many times are done.
_TIMES_PER_REPORT = 64


def _lap_motion(springs: Springs, cycle: Track) -> tuple[Floats, Floats]:
    """Return how each spring's rig travels in the world over one lap of the loop.

    The result is a rotation about Z (springs, 3, 3) and then a translation (springs, 3).
    """
    firsts, rig_of = springs.grouped_by_rig()
    roots = firsts[rig_of]
    change = compose(cycle.axes[-1, roots], transposed(cycle.axes[0, roots]))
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
        colliders = replace(
            colliders, places=positions, axes=compose(yaw[followed], colliders.axes)
        )
    heads = apply(yaw, lap.heads) + translation
    return replace(lap, heads=heads, axes=compose(yaw, lap.axes), colliders=colliders)


def looped_swings(
    springs: Springs, cycle: Track, period: float, seconds: Floats
) -> Work[tuple[Swings, Floats]]:
    """Return swings that are equal at both ends of a loop, and the correction that this took.

    `seconds` are rising times from 0 to `period`. The correction (springs,) is in radians.

    The last sample of `cycle` repeats its first, perhaps in another position. Laps are run until
    one agrees with the lap before it. `Seams` closes even a swing that never settles.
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
        # A limb that misses its first pose by about a frame's move is swept there like any other.
        pace = norm(np.diff(colliders.places, axis=0)).max(axis=0)
        jumps[0] = norm(arrivals - colliders.places[-1]) > _JUMP_METERS + 3 * pace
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
            tracks: list[Track] = []
            while len(tracks) * spans < 4:
                tracks.append(lap)
                lap = _next_lap(lap, yaw, translation, followed)
            simulation.feed(join(tracks))
            samples_fed += len(tracks) * spans
        pieces = []
        for start in range(0, len(times), _TIMES_PER_REPORT):
            pieces.append(simulation.swings(index * period + times[start:][:_TIMES_PER_REPORT]))
            yield min((index + start / len(times)) / max_laps, 1)
        return join(pieces)

    # The start from rest shows for much of the first lap, unless the lap is long.
    max_laps = max(ceil(_MAX_SETTLING_SECONDS / period), 3 if period < _MAX_SETTLING_SECONDS else 2)
    seams = Seams(springs, (yield from run_lap(0)), times, checked)
    for index in range(1, _MORE_LAPS * max_laps):
        seams.add((yield from run_lap(index)))
        if index + 1 == max_laps:
            seams.accept_unseen()
        if seams.are_closed:
            break
    swings, corrections = seams.closed_loop()
    return pick(swings, asked), corrections
