"""Simulates rigs over a timeline. The preview, the bake and the export all go through here."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...motion.arrays import Floats, pick
from ...motion.local_offsets import Samples, offsets_for
from ...motion.springs.model import Swings
from ...motion.springs.result_cache import CachedRun, ResultCache
from ...motion.springs.simulation import Simulation
from ...progress import Work, part
from ..sampling.sampler import Sampler
from ..stored.timeline import Timeline
from .input_stream import InputStream
from .model import Rig, RigBatch
from .read_colliders import ColliderReader

# Bone-frames that are worked on at once, which bounds the memory in use.
_CHUNK = 30_000

# And frames, so that progress can be shown.
_MOST_FRAMES = 64

# The solver looks at most this many frames past the last one.
LOOKAHEAD = 5

RESULT_CACHE = ResultCache()


def labels_of(rigs: Sequence[Rig]) -> frozenset[int]:
    """What tells these rigs from others, and outlasts an edit."""
    return frozenset(rig.objects[0].session_uid for rig in rigs)


class SpringRun:
    """One run of the simulation, which goes forward only."""

    def __init__(
        self, scene: Any, rigs: Sequence[Rig], timeline: Timeline, detailed: bool = False
    ) -> None:
        self.cast = RigBatch(rigs)
        self._timeline = timeline
        scenery = ColliderReader(scene, self.cast, timeline.start)
        self._footage = InputStream(self.cast, scenery, timeline, detailed)
        self._springs = scenery.springs
        self._interval = timeline.spacing / timeline.fps
        self.labels = labels_of(rigs)
        self._trace: CachedRun | None = None
        self._traced = 0
        """The samples at which the trace's swings are known to be right."""
        self._chunk = min(max(_CHUNK // len(self.cast.members), 16), _MOST_FRAMES)
        self._looped: Swings | None = None
        self.seam_degrees = 0.0
        """The most that a loop had to turn a spring, because its swing never repeats."""

    def loop(self, sampler: Sampler, frames: Floats) -> Work[None]:
        """Samples a loop at once. The work that is returned needs no sampler.

        Finish it before `run`, which must be given the same frames.
        """
        timeline = self._timeline
        spans = round((timeline.end - timeline.start) / timeline.spacing)
        cycle = self._footage.further(sampler, spans + 1)
        assert cycle

        def laps() -> Work[None]:
            seconds = timeline.seconds(frames)
            self._looped, turns = yield from RESULT_CACHE.loop(
                self.labels, self._springs, cycle, timeline.length, seconds
            )
            self.seam_degrees = float(np.degrees(turns.max()))

        return laps()

    def run(
        self,
        sampler: Sampler,
        frames: Floats,
        take: Callable[[Samples, Floats], None],
        most: int = _MOST_FRAMES,
    ) -> Work[None]:
        """Gives the plain animation and its offsets (frames, springs, 10) to `take`, in pieces.

        A piece has at `most` so many frames. If they are the solver's samples, one after another,
        the work may be dropped wherever it yields, and a later call goes on. Not so for a loop.
        """
        timeline, done, size = self._timeline, 0.0, min(self._chunk, most)
        if timeline.loops and self._looped is None:
            yield from part(self.loop(sampler, frames), 0, done := 0.9)
        numbers = (frames - timeline.start) / timeline.spacing
        first = round(numbers[0])
        is_traced = np.abs(numbers - first - np.arange(len(frames))).max() < 1e-9
        simulation = None
        for start in range(0, len(frames), size):
            piece = slice(start, min(start + size, len(frames)))
            share = done + (1 - done) * start / len(frames)
            if self._looped:
                swings = pick(self._looped, piece)
            elif is_traced:
                work = self._traced_swings(sampler, first + piece.start, first + piece.stop)
                swings = yield from part(work, share, share)
            else:
                simulation = simulation or Simulation(self._springs, self._interval)
                swings = self._simulated(sampler, simulation, timeline.seconds(frames[piece]))
            samples = self._footage.at(sampler, frames[piece])
            weights = self.cast.setting("weight", samples.track.keyed)
            take(
                samples,
                offsets_for(self.cast.bones, samples, self.cast.for_members(swings), weights),
            )
            yield share
        self._footage.trim()

    def to_show(self, sampler: Sampler, frames: Floats) -> Work[Floats]:
        """What the helper holds (frames, springs, 10)."""
        pieces: list[Floats] = []
        yield from self.run(sampler, frames, lambda *both: pieces.append(self.cast.shown(*both)))
        return np.concatenate(pieces)

    def _simulated(self, sampler: Sampler, simulation: Simulation, seconds: Floats) -> Swings:
        if track := self._footage.further(sampler, simulation.samples_for(seconds[-1])):
            simulation.feed(track)
        return simulation.swings(seconds)

    def _traced_swings(self, sampler: Sampler, start: int, stop: int) -> Work[Swings]:
        """The swings at some samples. Where a kept simulation has gone another way, it restarts."""
        trace = self._trace = self._trace or RESULT_CACHE.trace(
            self.labels, self._springs, self._interval
        )
        while True:
            low = min(self._traced, start)
            high = stop if low == start else min(low + stop - start, start)
            before = self._footage.count
            track = self._footage.further(sampler, trace.samples_for((high - 1) * self._interval))
            if not trace.has_kept(low) or (track and not trace.agrees_with(track, before)):
                trace = self._trace = RESULT_CACHE.trace(
                    self.labels, self._springs, self._interval, anew=True
                )
                if before:
                    self._footage.rewind()
                    self._traced = 0
                    continue
                assert track
                trace.agrees_with(track, 0)
            swings, self._traced = trace.swings(low, high), high
            RESULT_CACHE.trim()
            if low == start:
                return swings
            yield 0
