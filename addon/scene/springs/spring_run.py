"""This module takes a batch of rigs through one simulation, a chunk of frames at a time."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Scene

from ...motion.arrays import Floats, pick
from ...motion.local_offsets import BoneSamples
from ...motion.springs.model import Swings, Track
from ...motion.springs.result_cache import CachedRun, ResultCache
from ...motion.springs.simulation import Simulation
from ...progress import Work
from ..sampling.sampler import Sampler
from ..stored.timeline import Timeline
from .input_stream import InputStream
from .model import Rig, RigBatch
from .sample_colliders import ColliderSampler

RESULT_CACHE = ResultCache()


@dataclass(frozen=True)
class Chunk:
    """A `Chunk` holds the springs' solved offsets for a few consecutive frames.

    A simulation comes in chunks so that its memory is bounded, and it can stop between them.
    """

    samples: BoneSamples
    """This is the animation of the batch's members without their swing."""
    offsets: Floats
    """These local offsets (frames, members, 10) add the swing."""


class SpringRun:
    """A `SpringRun` samples and solves a batch of rigs, going only forward in time.

    For a looping timeline, `solve_loop` solves all frames first, and `advance` hands them out.
    Otherwise `advance` solves one chunk for each call. It reuses the cached result of the rigs'
    last simulation for as long as the new samples equal that simulation's input.
    """

    def __init__(
        self, scene: Scene, rigs: list[Rig], timeline: Timeline, frames: Floats, with_channels: bool
    ) -> None:
        """Prepare to simulate `rigs` from the start of the timeline.

        `frames` are the first frames that `advance` will be asked for, or for a loop all of them.
        `with_channels` also samples each bone's location and rotation, which a bake needs.
        """
        self.batch, self.timeline, self._loop_frames = RigBatch(rigs), timeline, frames
        colliders = ColliderSampler(scene, self.batch, timeline.start)
        self.input = InputStream(self.batch, colliders, timeline, with_channels)
        self._springs, self._interval = colliders.springs, timeline.spacing / timeline.fps
        # The labels identify these rigs in the result cache, and stay the same after an edit.
        self._labels = frozenset(rig.objects[0].session_uid for rig in rigs)
        self._laps: Work[None] | None = None
        self._loop_swings: Swings | None = None
        self.seam_degrees = 0.0
        """This is the largest rotation, in degrees, that was added to make a loop end as it starts.

        A spring needs such a correction if its swing never settles into repeating.
        """

        self._solver: CachedRun | Simulation | None = None
        self._solved = 0
        indices = self._indices(frames)
        # The cache holds swings only at the solver's own samples.
        is_on_samples = np.abs(indices - round(indices[0]) - np.arange(len(frames))).max() < 1e-9
        if is_on_samples and not timeline.loops:
            self._solver = self._cached_run()
        elif not timeline.loops:
            self._solver = Simulation(self._springs, self._interval)

    def _indices(self, frames: Floats) -> Floats:
        return (frames - self.timeline.start) / self.timeline.spacing

    def _cached_run(self, restart: bool = False) -> CachedRun:
        return RESULT_CACHE.run_for(self._labels, self._springs, self._interval, restart=restart)

    def _samples_needed(self, frame: float) -> int:
        if self._solver is None:
            return round((self.timeline.end - self.timeline.start) / self.timeline.spacing) + 1
        return self._solver.samples_for(self.timeline.seconds(frame))

    def frames_to_sample(self, frames: Floats) -> Floats:
        """Return every frame that the sampler will go to, for the result at these frames."""
        ahead = self.timeline.sample_frames(self.input.count, self._samples_needed(frames[-1]))
        return np.union1d(frames, ahead)

    def solve_loop(self, sampler: Sampler) -> Work[None]:
        """Sample all frames of a looping timeline, and return the `Work` that solves them.

        A later call returns the same `Work`, so a caller that stopped early can resume it.
        """
        if cycle := self.input.read_until(sampler, self._samples_needed(self.timeline.end)):
            self._laps = self._run_laps(cycle)
        assert self._laps
        return self._laps

    def _run_laps(self, cycle: Track) -> Work[None]:
        seconds, period = self.timeline.seconds(self._loop_frames), self.timeline.length
        laps = RESULT_CACHE.loop(self._labels, self._springs, cycle, period, seconds)
        self._loop_swings, corrections = yield from laps
        self.seam_degrees = float(np.degrees(corrections.max()))

    def advance(self, sampler: Sampler, frames: Floats) -> Chunk | None:
        """Return the result at the next frames, or None if the caller must call again with them.

        None means that the run has not reached these frames yet, as when the cached simulation
        turns out to have had other input and the run starts over. Each call then catches up by one
        chunk.
        """
        if isinstance(self._solver, Simulation):
            if track := self.input.read_until(sampler, self._samples_needed(frames[-1])):
                self._solver.feed(track)
            swings: Swings | None = self._solver.swings(self.timeline.seconds(frames))
        elif self._solver:
            swings = self._cached_swings(sampler, self._solver, frames)
        else:
            first = int(np.searchsorted(self._loop_frames, frames[0]))
            swings = pick(self._loop_swings, slice(first, first + len(frames)))
        if swings is None:
            return None
        samples = self.input.at(sampler, frames)
        return Chunk(samples, self.batch.offsets(samples, swings))

    def _cached_swings(self, sampler: Sampler, cached: CachedRun, frames: Floats) -> Swings | None:
        start = round(self._indices(frames)[0])
        low = min(self._solved, start)
        high = start + len(frames) if low == start else min(low + len(frames), start)
        already_read = self.input.count
        track = self.input.read_until(sampler, cached.samples_for((high - 1) * self._interval))
        if not cached.has_kept(low) or (track and not cached.agrees_with(track, already_read)):
            self._solver = cached = self._cached_run(restart=True)
            if already_read or track is None:
                self.input.rewind()
                self._solved = 0
                return None
            cached.agrees_with(track, 0)
        swings, self._solved = cached.swings(low, high), high
        RESULT_CACHE.trim()
        return swings if low == start else None
