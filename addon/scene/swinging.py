"""Simulates rigs over a timeline. The preview, the bake and the export all go through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..motion.arrays import Floats, combine, join, norm, pick
from ..motion.offsets import Samples, offsets_for
from ..motion.springs.model import Swings, Track
from ..motion.springs.simulation import Simulation
from ..motion.springs.traces import Trace, Traces
from ..work import Work, part
from .poses import PoseReader
from .rigs import Cast, Rig
from .sampler import Sampler
from .scenery import Scenery
from .state import read_all
from .timeline import SAME_FRAME, Timeline

# Bone-frames that are worked on at once, which bounds the memory in use.
_CHUNK = 30_000

# And frames, so that progress can be shown.
_MOST_FRAMES = 64

# The solver looks at most this many frames past the last one.
LOOKAHEAD = 5

# Samples that are kept from one piece for the next, whose first frames they are.
_OVERLAP = 8

TRACES = Traces()


def _rest_size(obj: Any, linear: Floats) -> float:
    """The diagonal of the box around an object or its bones, at the scale of a world matrix."""
    if not obj.pose:
        return float(norm(np.ptp(np.array(obj.bound_box), axis=0) * norm(linear.T)))
    ends = np.concatenate(
        [read_all(obj.data.bones, end, 3) for end in ("head_local", "tail_local")]
    )
    return float(norm(np.ptp(ends, axis=0) * norm(linear.T)))


class Swinging:
    """One run of the simulation, which goes forward only."""

    def __init__(
        self, scene: Any, rigs: Sequence[Rig], timeline: Timeline, detailed: bool = False
    ) -> None:
        self.cast = Cast(rigs)
        self._timeline = timeline
        scenery = Scenery(scene, self.cast, timeline.start)
        self._reader = PoseReader(self.cast, scenery, detailed)
        self._springs = scenery.springs
        self._interval = timeline.spacing / timeline.fps
        self._labels = frozenset(rig.objects[0].session_uid for rig in rigs)
        self._trace: Trace | None = None
        self._traced = 0
        """The samples at which the trace's swings are known to be right."""
        self._chunk = min(max(_CHUNK // len(self.cast.members), 16), _MOST_FRAMES)
        self._looped: Swings | None = None
        self._sampled = 0
        self._recent: list[Samples] = []
        """The last samples taken, which end at number `_sampled - 1`."""
        self._longest_jumps = np.empty(0)
        self.seam_degrees = 0.0
        """The most that a loop had to turn a spring, because its swing never repeats."""

    def loop(self, sampler: Sampler, frames: Floats) -> Work[None]:
        """Samples a loop at once. The work that is returned needs no sampler.

        Finish it before `run`, which must be given the same frames.
        """
        timeline = self._timeline
        self._sample_up_to(sampler, round((timeline.end - timeline.start) / timeline.spacing) + 1)
        cycle = self._for_solver(self._recent[0].track, 0)

        def laps() -> Work[None]:
            seconds = timeline.seconds(frames)
            self._looped, turns = yield from TRACES.loop(
                self._labels, self._springs, cycle, timeline.length, seconds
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
            samples = self._samples_at(sampler, frames[piece])
            weights = self.cast.setting("weight", samples.track.keyed)
            take(
                samples,
                offsets_for(self.cast.bones, samples, self.cast.for_members(swings), weights),
            )
            yield share
        self._recent = [
            combine([one], lambda all: all[0][-_OVERLAP:].copy()) for one in self._recent
        ]

    def to_show(self, sampler: Sampler, frames: Floats) -> Work[Floats]:
        """What the helper holds (frames, springs, 10)."""
        pieces: list[Floats] = []
        yield from self.run(sampler, frames, lambda *both: pieces.append(self.cast.shown(*both)))
        return np.concatenate(pieces)

    def _for_solver(self, track: Track, first: int) -> Track:
        """Samples from this number on, with the timeline's travel added."""
        track, timeline = self.cast.for_solver(track), self._timeline
        if not any(timeline.velocity):
            return track
        seconds = (first + np.arange(len(track))) * timeline.spacing / timeline.fps
        moves = np.multiply.outer(seconds, timeline.velocity)[:, None]
        colliders = track.colliders and replace(
            track.colliders, places=track.colliders.places + moves
        )
        return replace(track, heads=track.heads + moves, colliders=colliders)

    def _simulated(self, sampler: Sampler, simulation: Simulation, seconds: Floats) -> Swings:
        if track := self._further(sampler, simulation.samples_for(seconds[-1])):
            simulation.feed(track)
        return simulation.swings(seconds)

    def _traced_swings(self, sampler: Sampler, start: int, stop: int) -> Work[Swings]:
        """The swings at some samples. Where a kept simulation has gone another way, it restarts."""
        trace = self._trace = self._trace or TRACES.trace(
            self._labels, self._springs, self._interval
        )
        while True:
            low = min(self._traced, start)
            high = stop if low == start else min(low + stop - start, start)
            before = self._sampled
            track = self._further(sampler, trace.samples_for((high - 1) * self._interval))
            if not trace.has_kept(low) or (track and not trace.agrees_with(track, before)):
                trace = self._trace = TRACES.trace(
                    self._labels, self._springs, self._interval, anew=True
                )
                if before:
                    self._sampled, self._traced, self._recent = 0, 0, []
                    continue
                assert track
                trace.agrees_with(track, 0)
            swings, self._traced = trace.swings(low, high), high
            TRACES.trim()
            if low == start:
                return swings
            yield 0

    def _further(self, sampler: Sampler, count: int) -> Track | None:
        """The samples for the solver that are missing from the first `count`."""
        before = self._sampled
        if count <= before:
            return None
        self._recent = [pick(one, slice(-_OVERLAP, None)) for one in self._recent]
        return self._for_solver(self._sample_up_to(sampler, count), before)

    def _sample_up_to(self, sampler: Sampler, count: int) -> Track:
        timeline = self._timeline
        frames = timeline.start + np.arange(self._sampled, count) * timeline.spacing
        fresh = self._reader.read(sampler, frames)
        if not self._sampled:
            depsgraph = sampler(frames[0])
            self._longest_jumps = np.array([self._jump(rig, depsgraph) for rig in self.cast.rigs])

        self._mark_jumps(fresh.track, self._recent[0] if self._recent else None, frames)
        self._recent, self._sampled = [join([*self._recent, fresh])], count
        return fresh.track

    def _mark_jumps(self, track: Track, recent: Samples | None, frames: Floats) -> None:
        """Mark the resets, and the colliders that teleport."""
        cast, last = self.cast, pick(recent.track, [-1]) if recent else pick(track, [0])
        moves = norm(np.diff(track.heads, axis=0, prepend=last.heads)) * (cast.bones.parents < 0)
        resets = np.maximum.reduceat(moves, cast.starts, axis=1) > self._longest_jumps
        resets |= np.isin(np.round(frames), self._timeline.resets)[:, None]
        track.resets[:] = resets[:, cast.rig_of]
        if track.colliders and last.colliders:
            rigs = self._springs.rigs[[one.springs[0] for one in self._springs.colliders]]
            moves = norm(np.diff(track.colliders.places, axis=0, prepend=last.colliders.places))
            track.colliders.jumps[:] = resets[:, rigs] | (moves > self._longest_jumps[rigs])

    def _jump(self, rig: Rig, depsgraph: Any) -> float:
        """The longest move between two frames that is not a teleport."""
        obj = rig.objects[0]
        size = _rest_size(obj, np.array(obj.evaluated_get(depsgraph).matrix_world)[:3, :3])
        return max(self._timeline.teleport_distance, self._timeline.teleport_sizes * size)

    def _samples_at(self, sampler: Sampler, frames: Floats) -> Samples:
        recent = self._recent[0]
        numbers = (frames - self._timeline.start) / self._timeline.spacing
        rows = np.round(numbers).astype(int) - (self._sampled - len(recent.track))
        if np.abs(numbers - np.round(numbers)).max() < SAME_FRAME / 10 and rows[0] >= 0:
            is_even = (np.diff(rows) == 1).all()
            return pick(recent, slice(rows[0], rows[-1] + 1) if is_even else rows)
        return self._reader.read(sampler, frames)
