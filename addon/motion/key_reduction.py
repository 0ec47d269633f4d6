"""Drops keys while every tip of a hierarchy stays near its place in the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from . import rotations
from .arrays import TINY, Bools, Floats, Ints, dot, norm, transposed
from .clocks import Mix, lerp
from .local_offsets import LOCATION, ROTATION, SCALE
from .springs.blocks import depths_of

# The default tolerance: this many meters, or this share of a smaller model's size.
_UNSEEN, _UNSEEN_SHARE = 1e-4, 2e-4

# A node is measured at least this share of its model's size away, so that no twist goes unnoticed.
_LEAST_REACH = 0.05

# Left for single precision, and for the times between samples.
_MARGIN = 0.97

# Where a tip is too far off, each round halves what its channels may miss by. Then keys are kept.
_ROUNDS = 8


@dataclass(frozen=True)
class Curves:
    """One part of the local transforms of some nodes, in the numbers that are keyed."""

    nodes: Ints
    part: slice
    values: Floats
    """(frames, nodes, width)"""
    interpolate: Mix = lerp
    decode: Callable[[Floats], Floats] = np.asarray
    """To a packed transform's numbers."""


@dataclass(frozen=True)
class Hierarchy:
    parents: Ints
    """(nodes,) with -1 for none, and parents first."""
    reaches: Floats
    """(nodes,): how far from its origin, in its own units, each is measured. A bone's length."""
    local: Floats
    """(frames, nodes, 10): packed transforms."""
    before: Floats | None = None
    """(frames, nodes, 4, 4): what comes between each node's parent and its local transform."""


def matrices_of(local: Floats) -> Floats:
    matrices = np.zeros((*local.shape[:-1], 4, 4))
    matrices[..., :3, :3] = rotations.to_matrices(local[..., ROTATION]) * local[..., None, SCALE]
    matrices[..., :3, 3], matrices[..., 3, 3] = local[..., LOCATION], 1
    return matrices


class _Gaps:
    """The frames that have no key, numbered curve after curve, and the keys on either side."""

    def __init__(self, kept: Bools) -> None:
        flat, numbers = kept.T.ravel(), np.arange(kept.size)
        self.places = np.flatnonzero(~flat)
        self.early = np.maximum.accumulate(numbers * flat)[self.places]
        self.late = _least_ahead(np.where(flat, numbers, kept.size))[self.places]

    def played(self, times: Floats, values: Floats, interpolate: Mix) -> Floats:
        """Values (gaps, width) from the keys alone, for `values` that are `_flat`."""
        now, early, late = (times[one % len(times)] for one in (self.places, self.early, self.late))
        shares = (now - early) / (late - early + TINY)
        return interpolate(
            values.take(self.early, 1).T, values.take(self.late, 1).T, shares[:, None]
        )

    def split(self, new: Bools, still: Bools) -> None:
        """Put keys in some gaps, and keep only some of the others."""
        self.early = np.maximum.accumulate(np.where(new, self.places, self.early))[still]
        self.late = _least_ahead(np.where(new, self.places, self.late))[still]
        self.places = self.places[still]


def _least_ahead(numbers: Ints) -> Ints:
    return np.minimum.accumulate(numbers[::-1])[::-1]


def _flat(values: Floats) -> Floats:
    """Values (frames, curves, width) as (width, curves x frames)."""
    return values.T.reshape(values.shape[2], -1)


def _played(times: Floats, curves: Curves, kept: Bools) -> Floats:
    """A packed transform's numbers (frames, curves, width) from only the kept keys."""
    gaps, values = _Gaps(kept), _flat(curves.values).copy()
    values[:, gaps.places] = gaps.played(times, values, curves.interpolate).T
    return curves.decode(values.reshape(curves.values.shape[::-1]).T)


def keys_within(times: Floats, curves: Curves, allowed: Floats, kept: Bools | None = None) -> Bools:
    """Which keys (frames, curves) to keep, for no value to miss by more than it is allowed.

    Each stretch that misses is split at its worst frame, until none does.
    """
    if kept is None:
        kept = np.zeros(curves.values.shape[:2], bool)
        kept[[0, -1]] = True
    values, goals = _flat(curves.values), _flat(curves.decode(curves.values))
    allowed, keys = np.broadcast_to(allowed, kept.shape).T.ravel(), kept.T.flatten()
    gaps = _Gaps(kept)
    while len(gaps.places):
        played = curves.decode(gaps.played(times, values, curves.interpolate))
        goal = goals.take(gaps.places, 1).T
        misses = norm(played - goal)
        starts = np.flatnonzero(np.diff(gaps.early, prepend=-1))
        lengths = np.diff(starts, append=len(misses))
        if curves.part == ROTATION:
            misses = 2 * np.minimum(misses, norm(played + goal))
            # Keys a half turn apart would be played the other way round.
            ends = (goals.take(one[starts], 1).T for one in (gaps.early, gaps.late))
            misses += (dot(*ends) < 0.1).repeat(lengths)
        excess = misses / (allowed[gaps.places] + TINY)
        worst = np.maximum.reduceat(excess, starts).repeat(lengths)
        new = (excess > 1) & (excess == worst)
        keys[gaps.places[new]] = True
        gaps.split(new, (worst > 1) & ~new)
    return keys.reshape(kept.shape[::-1]).T


class _Reducer:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._tree, parents = hierarchy, hierarchy.parents
        depths = depths_of(parents)
        self._levels = [np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)]
        self._worlds = self._in_world(hierarchy.local)
        self._scales = norm(transposed(self._worlds[..., :3, :3])).max(axis=(0, 2))
        places = self._worlds[..., :3, 3]
        self._gaps = norm(places - places[:, parents]).max(axis=0)
        roots = np.arange(len(parents))
        for level in self._levels[1:]:
            roots[level] = roots[parents[level]]
        self.sizes = self._levers(hierarchy.reaches * self._scales)[roots]
        """Of the model that each node is in."""
        self._reaches = np.maximum(
            hierarchy.reaches, _LEAST_REACH * self.sizes / (self._scales + TINY)
        )

    def _in_world(self, local: Floats) -> Floats:
        worlds = matrices_of(local)
        if self._tree.before is not None:
            worlds = self._tree.before @ worlds
        for level in self._levels[1:]:
            worlds[:, level] = worlds[:, self._tree.parents[level]] @ worlds[:, level]
        return worlds

    def _levers(self, reaches: Floats) -> Floats:
        """The farthest, in the world, that anything is from each node that carries it."""
        levers = reaches.copy()
        for level in self._levels[:0:-1]:
            np.maximum.at(levers, self._tree.parents[level], levers[level] + self._gaps[level])
        return levers

    def gains(self, curves: Curves) -> Floats:
        """Meters that a tip may move for each unit by which a curve misses."""
        nodes = curves.nodes
        own = np.abs(self._tree.local[:, nodes, SCALE]).max(axis=(0, 2)) + TINY
        if curves.part == LOCATION:
            return self._scales[nodes] / own
        levers = self._levers(self._reaches * self._scales)[nodes]
        return levers if curves.part == ROTATION else levers / own

    def too_far(self, local: Floats, tolerances: Floats) -> Bools:
        """(frames, nodes): it, or something that it carries, is off by more than its tolerance."""
        moves = transposed((self._in_world(local) - self._worlds)[..., :3, :])
        tips = moves[..., :3, :] * self._reaches[:, None, None] + moves[..., 3:, :]
        far = np.maximum(norm(tips).max(axis=-1), norm(moves[..., 3, :])) > tolerances
        for level in self._levels[:0:-1]:
            np.logical_or.at(far.T, self._tree.parents[level], far.T[level])
        return far


def reduce_keys(
    times: Floats, hierarchy: Hierarchy, curves: Sequence[Curves], tolerance: float | None
) -> list[Bools]:
    """For each set of curves, the keys (frames, nodes) to keep. None asks for the default."""
    reducer = _Reducer(hierarchy)
    unseen = np.minimum(reducer.sizes * _UNSEEN_SHARE, _UNSEEN)
    tolerances = _MARGIN * (unseen if tolerance is None else np.full(len(unseen), tolerance))
    allowed = [
        np.tile(tolerances[one.nodes] / (reducer.gains(one) + TINY), (len(times), 1))
        for one in curves
    ]
    kept = [keys_within(times, *pair) for pair in zip(curves, allowed, strict=True)]
    for done in count():
        local = hierarchy.local.copy()
        for one, keys in zip(curves, kept, strict=True):
            local[:, one.nodes, one.part] = _played(times, one, keys)
        far = reducer.too_far(local, tolerances)
        if not any(
            (far[:, one.nodes] & ~keys).any() for one, keys in zip(curves, kept, strict=True)
        ):
            break
        for number, one in enumerate(curves):
            allowed[number][far[:, one.nodes]] *= 0.5
            kept[number] |= far[:, one.nodes] & (done >= _ROUNDS)
            kept[number] = keys_within(times, one, allowed[number], kept[number])
    return kept
