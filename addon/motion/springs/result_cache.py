"""This module keeps simulations, to serve again wherever their input turns out to be the same.

Blender does not report every edit, so a bake, an export and a render sample the animation afresh.
What they need not repeat is the solving. Every sample is compared before a result is used, so a
kept simulation is never stale.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from ...progress import Work
from .. import frame_cache
from ..arrays import Floats, join, leaves, pick
from ..frame_cache import FrameCache
from .loops import looped_swings
from .model import Springs, Swings, Track
from .simulation import Simulation

_DIGEST_BYTES = 8


def _digests(track: Track) -> bytes:
    """Return a short hash of each sample, one after another."""
    rows = [np.ascontiguousarray(np.moveaxis(array, 1, -1)) for array in leaves(track)]
    digests = [sha256() for _ in range(len(track))]
    for values in rows:
        for digest, row in zip(digests, values, strict=True):
            digest.update(row)
    return b"".join(digest.digest()[:_DIGEST_BYTES] for digest in digests)


def _identity(springs: Springs, *more: object) -> tuple[object, ...]:
    """Return a value that is equal only for equal springs and equal further arguments."""
    digest = sha256()
    for values in leaves(springs):
        digest.update(values.tobytes())
    colliders = [(item.shape, item.carrier, item.springs.tobytes()) for item in springs.colliders]
    return digest.digest(), len(springs.parents), sorted(springs.keyed), colliders, *more


class CachedRun:
    """A `CachedRun` is a simulation, with hashes of its input and its swings at each sample."""

    def __init__(self, springs: Springs, interval: float) -> None:
        self.identity, self._springs = _identity(springs, interval), len(springs.parents)
        self._simulation, self._interval = Simulation(springs, interval), interval
        self._digests = bytearray()
        self._swings: FrameCache[Swings] = FrameCache()
        self._is_whole = True
        """This is False once a step has been interrupted, which leaves the simulation unusable."""

    @property
    def size(self) -> int:
        return self._springs * len(self._swings)

    def samples_for(self, seconds: float) -> int:
        return self._simulation.samples_for(seconds)

    def has_kept(self, index: int) -> bool:
        return self._is_whole and index >= self._swings.first

    def agrees_with(self, track: Track, first: int) -> bool:
        """Tell whether the samples from index `first` on match the earlier input. Feed new ones."""
        digests, at = _digests(track), first * _DIGEST_BYTES
        known = self._digests[at : at + len(digests)]
        if not (self._is_whole and digests.startswith(known)):
            return False
        if len(known) < len(digests):
            self._is_whole = False
            self._simulation.feed(pick(track, slice(len(known) // _DIGEST_BYTES, None)))
            self._digests += digests[len(known) :]
            self._is_whole = True
        return True

    def swings(self, start: int, stop: int) -> Swings:
        """Return the swings at samples `start` to `stop`, once `agrees_with` has their input."""
        swings = self._swings
        pieces = (
            [swings.gather(np.arange(start, min(stop, swings.stop)))] if start < swings.stop else []
        )
        if (done := swings.stop) < stop:
            self._is_whole = False
            fresh = self._simulation.swings(np.arange(done, stop) * self._interval)
            swings.add(np.arange(done, stop), fresh)
            swings.trim(frame_cache.frames_kept(self._springs))
            self._is_whole = True
            pieces.append(pick(fresh, slice(max(start - done, 0), None)))
        return join(pieces)


@dataclass(frozen=True)
class _Loop:
    identity: tuple[object, ...]
    result: tuple[Swings, Floats]
    size: int


class ResultCache:
    """This class keeps the last simulation of each rig, under any label that the caller chooses.

    A wrong label costs only time, because what is kept is compared with the input before use.
    """

    def __init__(self) -> None:
        self._kept: dict[frozenset[Hashable], CachedRun | _Loop] = {}

    def clear(self) -> None:
        self._kept.clear()

    def _keep(self, labels: frozenset[Hashable], newest: CachedRun | _Loop) -> None:
        self._kept = {key: kept for key, kept in self._kept.items() if key.isdisjoint(labels)}
        self._kept[labels] = newest
        self.trim()

    def trim(self) -> None:
        """Drop the oldest simulations, until the rest fit within `frame_cache.MAX_KEPT`."""
        total = sum(kept.size for kept in self._kept.values())
        for labels in list(self._kept):
            if total > frame_cache.MAX_KEPT:
                total -= self._kept.pop(labels).size

    def run_for(
        self,
        labels: frozenset[Hashable],
        springs: Springs,
        interval: float,
        *,
        restart: bool = False,
    ) -> CachedRun:
        kept = None if restart else self._kept.get(labels)
        if not (isinstance(kept, CachedRun) and kept.identity == _identity(springs, interval)):
            kept = CachedRun(springs, interval)
            self._keep(labels, kept)
        return kept

    def loop(
        self,
        labels: frozenset[Hashable],
        springs: Springs,
        cycle: Track,
        period: float,
        seconds: Floats,
    ) -> Work[tuple[Swings, Floats]]:
        """Return the result of `looped_swings`, from the cache if the input is the same."""
        identity = _identity(springs, period, sha256(_digests(cycle) + seconds.tobytes()).digest())
        kept = self._kept.get(labels)
        if not (isinstance(kept, _Loop) and kept.identity == identity):
            result = yield from looped_swings(springs, cycle, period, seconds)
            kept = _Loop(identity, result, result[0].length_scales.size)
            self._keep(labels, kept)
        return kept.result
