"""This module closes a loop: it finds where two laps agree, and fades from one to the other there.

A lap is one pass of a looping animation. Each lap begins as the one before it ends. So a loop that
starts as one lap, and fades to the lap before, ends as it starts.
"""

from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Bools, Floats, Ints, dot, norm, pick
from ..components import connected_components
from .model import Springs, Swings

# Two swings agree if their quaternions differ by less than this. Contacts never repeat exactly, and
# cloth least of all. Their tolerances are about 0.1° and 1°.
_FREE_TOLERANCE, _CONTACT_TOLERANCE, _CLOTH_TOLERANCE = 1e-5, 1e-3, 8e-3

# A seam of this many tolerances does not show.
_UNSEEN = 4

_FADE_SECONDS = 0.4

# A head's offset of this many meters counts as much as a difference of 1 between quaternions.
_METERS_PER_TURN = 0.2


def _differences(a: Swings, b: Swings) -> Floats:
    """Return by how much (times, springs) two sets of swings differ."""
    lengths, twists = np.abs(a.length_scales - b.length_scales), np.abs(a.twists - b.twists)
    turns = np.minimum(norm(a.rotations - b.rotations), norm(a.rotations + b.rotations))
    return turns + lengths + twists + norm(a.offsets - b.offsets) / _METERS_PER_TURN


def _has_contacts(springs: Springs) -> Bools:
    """Return a mask of the springs whose rigs have links, colliders, bumps or layers."""
    touching = [springs.links.ravel()]
    touching += [np.flatnonzero(springs.settings[key]) for key in ("bump", "collideCloth")]
    touching += [collider.springs for collider in springs.colliders]
    return np.isin(springs.rigs, springs.rigs[np.concatenate(touching)])


def _is_cloth(springs: Springs) -> Bools:
    """Return a mask of the springs whose chains have links, or that collide with those."""
    pairs = [
        (child, parent) for child, parent in enumerate(springs.parents.tolist()) if parent >= 0
    ]
    is_cloth = np.isin(np.arange(len(springs.parents)), springs.links)
    for chain in connected_components(range(len(is_cloth)), pairs) if len(springs.links) else ():
        is_cloth[chain] = is_cloth[chain].any()
    # Hair that lies on cloth repeats no better than the cloth does.
    is_layer = springs.settings["collideCloth"] != 0
    return is_cloth | (is_layer & np.isin(springs.rigs, springs.rigs[is_cloth & is_layer]))


class Seams:
    """`Seams` is given lap after lap, and keeps for each rig the best place to close its loop.

    A free rig fades over the whole of its last two laps. With contacts, two laps can be far apart
    in one place and alike in another. Such a rig fades briefly, where any two are most alike.
    """

    def __init__(self, springs: Springs, first_lap: Swings, times: Floats, samples: Ints) -> None:
        """Each lap has swings at `times`, in seconds. Laps are compared at the rows `samples`."""
        self._times, self._samples, self._lap = times, samples, first_lap
        self._rig_starts, self._rig_of = springs.grouped_by_rig()
        has_contacts = _has_contacts(springs)
        self._searches = has_contacts[self._rig_starts]
        self._tolerances = np.select(
            [_is_cloth(springs), has_contacts],
            [_CLOTH_TOLERANCE, _CONTACT_TOLERANCE],
            _FREE_TOLERANCE,
        )
        spans = len(samples) - 1
        self._fade_spans = min(ceil(_FADE_SECONDS / times[-1] * spans), spans)
        # Each rig has the mismatch of its seam, in tolerances, and the sample where that starts.
        self._mismatches = np.full(len(self._rig_starts), np.inf)
        self._accepted = np.ones(len(self._rig_starts))
        self._starts = np.zeros(len(self._rig_starts), int)
        self._earlier, self._later = (Swings.none(*first_lap.twists.shape) for _ in range(2))

    @property
    def are_closed(self) -> bool:
        return bool((self._mismatches <= self._accepted).all())

    def accept_unseen(self) -> None:
        """From now on, count as closed every free rig, and any other whose seam would not show."""
        self._accepted = np.where(self._searches, _UNSEEN, np.inf)

    def add(self, lap: Swings) -> None:
        """Take the next lap. A rig that is closed stays as it is, whatever the other rigs need."""
        differences = _differences(pick(lap, self._samples), pick(self._lap, self._samples))
        by_rig = np.maximum.reduceat(differences / self._tolerances, self._rig_starts, axis=1)
        windows = sliding_window_view(by_rig, self._fade_spans + 1, axis=0).max(axis=-1)
        mismatches = np.where(self._searches, windows.min(axis=0), by_rig.max(axis=0))
        rigs = (self._mismatches > self._accepted) & (
            ~self._searches | (mismatches < self._mismatches)
        )
        self._mismatches[rigs] = mismatches[rigs]
        self._starts[rigs] = (windows.argmin(axis=0) * self._searches)[rigs]
        columns = np.s_[:, rigs[self._rig_of]]
        self._earlier.put(columns, pick(self._lap, columns))
        self._later.put(columns, pick(lap, columns))
        self._lap = lap

    def closed_loop(self) -> tuple[Swings, Floats]:
        """Return the loop's swings, and the radians (springs,) by which the fade changes them."""
        stops = np.where(self._searches, self._starts + self._fade_spans, -1)
        start, stop = (self._times[self._samples[at]][self._rig_of] for at in (self._starts, stops))
        times = self._times[:, None]
        x = np.clip((times - start) / (stop - start), 0, 1)
        fade = x * x * x * (10 - 15 * x + 6 * x * x)
        # The earlier lap may be the first, whose start from rest is faded out and is no correction.
        cosines = np.abs(dot(self._later.rotations, self._earlier.rotations))
        corrections = 2 * np.arccos(np.minimum(cosines, 1)) * fade * (times <= stop)
        return self._later.mixed(self._earlier, fade), corrections[self._samples].max(axis=0)
