"""This module finds the swings that repeat with a looping animation. A lap is one pass of it."""

from dataclasses import replace
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...progress import Work
from .. import rotations
from ..arrays import Bools, Floats, Ints, apply, compose, dot, join, norm, pick, transposed
from .model import Springs, Swings, Track
from .simulation import Simulation

# Two laps are the same when no spring's swing differs by more than this. Links and contacts never
# repeat as exactly, and their tolerance is about a quarter of a degree.
_LAP_TOLERANCE, _CONTACT_TOLERANCE = 1e-5, 2e-3
# Where those never repeat, the loop is closed within this many seconds.
_SEAM_SECONDS = 0.4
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


def _differences(a: Swings, b: Swings) -> Floats:
    """Return by how much (times, springs) two sets of swings differ."""
    lengths, twists = np.abs(a.length_scales - b.length_scales), np.abs(a.twists - b.twists)
    turns = np.minimum(norm(a.rotations - b.rotations), norm(a.rotations + b.rotations))
    return turns + lengths + twists


def _has_contacts(springs: Springs) -> Bools:
    """Return a mask of the springs whose rigs have links, colliders or bumps."""
    touching = [springs.links.ravel(), np.flatnonzero(springs.settings["bump"])]
    touching += [collider.springs for collider in springs.colliders]
    return np.isin(springs.rigs, springs.rigs[np.concatenate(touching)])


def _best_seam(differences: Floats, spans: int) -> tuple[int, int]:
    """Return the lap and the sample from which a rig is most like its next lap for some spans.

    `differences` (laps, samples) say how much the rig differs in each lap from the lap after it.
    """
    worst = sliding_window_view(differences, spans + 1, axis=1).max(axis=2)
    lap, sample = np.unravel_index(worst.argmin(), worst.shape)
    return int(lap), int(sample)


def looped_swings(
    springs: Springs, cycle: Track, period: float, seconds: Floats
) -> Work[tuple[Swings, Floats]]:
    """Return swings that are equal at both ends of a loop, and the correction that this took.

    `seconds` are rising times from 0 to `period`. The correction (springs,) is in radians.

    The last sample of `cycle` repeats its first, perhaps in another position. Laps are run until a
    lap repeats the lap before it. The result fades from one lap to the lap before, which ends as
    the other begins, so even a swing that never settles closes smoothly. The fade takes the whole
    of the last lap, unless a rig's contacts keep it from repeating. Two laps of such a rig can be
    far apart in one place and alike in another, so it fades where they are most alike.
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
            tracks: list[Track] = []
            while len(tracks) * spans < 4:
                tracks.append(lap)
                lap = _next_lap(lap, yaw, translation, followed)
            simulation.feed(join(tracks))
            samples_fed += len(tracks) * spans
        pieces = []
        for start in range(0, len(times), _TIMES_PER_REPORT):
            pieces.append(simulation.swings(index * period + times[start:][:_TIMES_PER_REPORT]))
            yield (index + start / len(times)) / max_laps
        return join(pieces)

    # The start from rest shows for much of the first lap, unless the lap is long.
    max_laps = max(ceil(_MAX_SETTLING_SECONDS / period), 3 if period < _MAX_SETTLING_SECONDS else 2)
    has_contacts = _has_contacts(springs)
    tolerances = np.where(has_contacts, _CONTACT_TOLERANCE, _LAP_TOLERANCE)
    laps, differences = [(yield from run_lap(0))], []
    # Each rig fades to this lap from the one after it, so it does not depend on the other rigs.
    fades_to, unsettled = np.zeros(len(tolerances), int), np.ones(len(tolerances), bool)
    while unsettled.any() and len(laps) < max_laps:
        laps.append((yield from run_lap(len(laps))))
        differences.append(_differences(pick(laps[-1], checked), pick(laps[-2], checked)))
        fades_to[unsettled] = len(laps) - 2
        differs = (differences[-1] > tolerances).any(axis=0)
        unsettled &= np.isin(springs.rigs, springs.rigs[differs])

    fade_starts, fade_lengths = np.zeros(len(tolerances)), np.full(len(tolerances), period)
    seam_spans = min(ceil(_SEAM_SECONDS / period * spans), spans)
    # The first lap starts from rest, and so is not searched.
    for rig in np.unique(springs.rigs[unsettled & has_contacts]) if len(laps) > 2 else ():
        own = springs.rigs == rig
        index, sample = _best_seam(np.array(differences[1:])[..., own].max(axis=2), seam_spans)
        fades_to[own], fade_starts[own] = index + 1, sample_times[sample]
        fade_lengths[own] = sample_times[seam_spans]

    previous, last = Swings.none(len(times), len(fades_to)), Swings.none(len(times), len(fades_to))
    for index in np.unique(fades_to):
        columns = np.s_[:, fades_to == index]
        previous.put(columns, pick(laps[index], columns))
        last.put(columns, pick(laps[index + 1], columns))
    fraction = (times[:, None] - fade_starts) / fade_lengths
    is_fading, fraction = fraction < 1 + 1e-9, np.clip(fraction, 0, 1)
    fade = fraction * fraction * fraction * (10 - 15 * fraction + 6 * fraction * fraction)
    # The previous lap may be the first, whose start from rest is faded out and is no correction.
    cosines = np.abs(dot(last.rotations[checked], previous.rotations[checked]))
    corrections = 2 * np.arccos(np.minimum(cosines, 1)) * (fade * is_fading)[checked]
    return pick(last.mixed(previous, fade), asked), corrections.max(axis=0)
