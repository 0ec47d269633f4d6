"""This module finds the swings that repeat with a looping animation. A lap is one pass of it."""

from dataclasses import replace
from math import ceil

import numpy as np

from ...progress import Work
from .. import rotations
from ..arrays import Floats, Ints, apply, compose, join, norm, pick, transposed
from ..body_motion import is_travel
from .model import Springs, SpringState, Swings, Track
from .seams import Seams
from .simulation import Simulation

_JUMP_METERS = 0.01
_MAX_SETTLING_SECONDS = 12
# Contacts whose seam would still show then get this many times as many laps.
_MORE_LAPS = 3
# In those, each step is drawn toward the lap before, which tames chaos (Pyragas, 1992). The share
# grows by the first number with each lap, up to the second.
_REPETITION, _MOST_REPETITION = 0.03, 0.3

# Progress is reported each time that the swings at this many times are done.
_TIMES_PER_REPORT = 64


def _lap_motion(springs: Springs, cycle: Track, drift: Floats | None) -> tuple[Floats, Floats]:
    """Return how each spring's rig travels in the world over one lap of the loop.

    The result is a rotation about Z (springs, 3, 3) and then a translation (springs, 3). `drift` is
    as for `looped_swings`.
    """
    firsts, rig_of = springs.grouped_by_rig()
    axes, heads = cycle.axes[:, firsts], cycle.heads[:, firsts]

    def yaws(change: Floats) -> Floats:
        sines = change[..., 1, 0] - change[..., 0, 1]
        return np.arctan2(sines, change[..., 0, 0] + change[..., 1, 1])

    angles, arrivals = yaws(compose(axes[-1], transposed(axes[0]))), heads[-1].copy()
    if drift is not None:
        headings = np.unwrap(yaws(compose(axes, transposed(axes[:1]))), axis=0)
        angles = angles * is_travel(headings[..., None])
        in_place = heads - np.linspace(0, 1, len(heads))[:, None, None] * drift
        for part in (np.s_[..., :2], np.s_[..., 2:]):
            arrivals[part] -= (in_place[-1] - heads[0])[part] * ~is_travel(in_place[part])[:, None]
    z_axes = np.tile((0, 0, 1), (len(angles), 1))
    yaw = rotations.to_matrices(rotations.from_axis_angle(z_axes, angles))
    return yaw[rig_of], (arrivals - apply(yaw, heads[0]))[rig_of]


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
    springs: Springs,
    cycle: Track,
    period: float,
    seconds: Floats,
    start: SpringState | None = None,
    drift: Floats | None = None,
) -> Work[tuple[Swings, Floats]]:
    """Return swings that are equal at both ends of a loop, and the correction that this took.

    `seconds` are rising times from 0 to `period`. The correction (springs,) is in radians.

    The last sample of `cycle` repeats its first, perhaps in another position. Laps are run until
    one agrees with the lap before it. `Seams` closes even a swing that never settles. The first
    lap goes on from the state `start`, or else starts settled.

    For a cycle whose last sample misses its first, give as `drift` the meters (3,) that were added
    to it as travel. A further gap of about a frame's motion is then not taken for root motion.
    """
    spans = len(cycle) - 1
    simulation = Simulation(springs, period / spans, period, start)
    yaw, translation = _lap_motion(springs, cycle, drift)
    followed = np.array([collider.springs[0] for collider in springs.colliders], int)
    lap = pick(cycle, slice(None, -1))
    if colliders := cycle.colliders:
        # A collider that does not travel with its rig jumps back into the rig's path for each lap.
        markers = colliders.markers()
        arrivals = apply(yaw[followed, None], markers[0]) + translation[followed, None]
        jumps = colliders.jumps[:-1].copy()
        # A limb that misses its first pose by about a frame's move is swept there like any other.
        pace = norm(np.diff(markers, axis=0)).max(axis=(0, 2))
        jumps[0] = norm(arrivals - markers[-1]).max(axis=1) > _JUMP_METERS + 3 * pace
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
        for done in range(0, len(times), _TIMES_PER_REPORT):
            pieces.append(simulation.swings(index * period + times[done:][:_TIMES_PER_REPORT]))
            yield min((index + done / len(times)) / max_laps, 1)
        return join(pieces)

    # The start from rest shows for much of the first lap, unless the lap is long.
    max_laps = max(ceil(_MAX_SETTLING_SECONDS / period), 3 if period < _MAX_SETTLING_SECONDS else 2)
    seams = Seams(springs, (yield from run_lap(0)), times, checked)
    for index in range(1, _MORE_LAPS * max_laps):
        seams.add((yield from run_lap(index)))
        if index + 1 == max_laps:
            seams.accept_unseen()
        if index + 1 >= max_laps:
            simulation.repetition = min(_REPETITION * (index + 2 - max_laps), _MOST_REPETITION)
        if seams.are_closed:
            break
    swings, corrections = seams.closed_loop()
    return pick(swings, asked), corrections
