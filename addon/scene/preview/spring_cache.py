"""This module keeps the preview's swing of each rig by frame, and simulates what is missing."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from math import ceil, floor, inf
from time import perf_counter

import numpy as np

from ...errors import BadAnimation, Problem
from ...formats import size_limits
from ...motion import local_offsets
from ...motion.arrays import Floats
from ...motion.frame_cache import FrameCache, frames_kept
from ...motion.local_offsets import LOCATION, NO_OFFSET, SCALE
from ..pipeline.motion_stack import MotionStack
from ..pipeline.simulate import MAX_FRAMES, simulate, start_run
from ..springs.model import Rig
from ..springs.spring_run import EndsFinder, SpringRun
from ..stored.timeline import SAME_FRAME, Timeline
from .distance_culling import DistanceCulling

AHEAD = 250
"""Starting to sample has a fixed cost, so playback fills this many frames past the one it needs."""
# Springs are simulated up to this many frames past the scene's end, and then keep their pose.
_PAST_END = 1000
# Under a deadline, this many springs times frames are solved between two looks at the clock.
_SLICE = 2000
# At most this many paused runs are kept to be continued. Each holds its simulation in memory.
_MAX_RUNS = 4


def loop_fault(timeline: Timeline, springs: int) -> str | None:
    """Say why a loop cannot be previewed, if it is too long to be simulated and kept whole."""
    if not timeline.loops:
        return None
    frames = size_limits.Limit(min(frames_kept(springs) - 2, size_limits.FRAMES.most), "frames")
    fault = frames.fault(timeline.end - timeline.start)
    fault = fault or size_limits.SECONDS.fault(timeline.length)
    return f"its springs are not previewed, as its loop {fault}" if fault else None


@dataclass(eq=False)
class RigCache:
    """A `RigCache` holds one rig's simulated frames, indexed by sample from the timeline's start.

    Each frame is an array (springs, 10) of the packed transforms to write to the helper rig.
    """

    rig: Rig
    inputs: Mapping[int, object]
    """This maps each input's session_uid to its idle motion and animators, to detect changes."""
    frames: FrameCache[Floats] = field(default_factory=FrameCache)
    only_rotations: bool = True
    shown: Floats | None = None
    is_broken: bool = False
    """The rig's animation has a fault, so it rests on every frame."""

    def has(self, indices: range) -> bool:
        return self.is_broken or (indices[0] in self.frames and indices[-1] in self.frames)

    def at(self, index: int) -> Floats:
        if self.is_broken or not self.frames:
            return np.tile(NO_OFFSET.astype(np.float32), (len(self.rig.springs), 1))
        return self.frames.at(index)

    def extend(self, values: Floats, capacity: int) -> None:
        self.frames.add(self.frames.stop + np.arange(len(values)), values.copy())
        self.frames.trim(capacity)
        for part in (LOCATION, SCALE):
            self.only_rotations &= bool((values[..., part] == NO_OFFSET[part]).all())


class SpringCache:
    """A `SpringCache` holds a `RigCache` for each rig of a preview, and simulates to fill them."""

    def __init__(self, stack: MotionStack) -> None:
        self._stack = stack
        self.caches: list[RigCache] = []
        self._runs: dict[tuple[RigCache, ...], SpringRun] = {}
        self.progress = 0.0
        self.find_ends: EndsFinder | None = None
        """While a clip is previewed, this gives the states that its springs start and end in."""
        self.reset([], [], set(), is_retimed=True)

    def reset(
        self, caches: list[RigCache], problems: list[Problem], edited: set[int], is_retimed: bool
    ) -> None:
        """Replace the rigs' caches with the empty `caches`, but keep old ones that are still valid.

        An old cache is valid if its rig and inputs are the same, and no input's session_uid is in
        `edited`. `is_retimed` says that the timeline has changed, which makes all of them invalid.
        Problems that later simulations meet are appended to `problems`.
        """
        before = [] if is_retimed else [old for old in self.caches if edited.isdisjoint(old.inputs)]
        self.caches = [
            next((old for old in before if (old.inputs, old.rig) == (new.inputs, new.rig)), new)
            for new in caches
        ]
        self._problems = problems
        self._capacity = frames_kept(sum(len(cache.rig.springs) for cache in caches))
        self.culling = DistanceCulling([cache.rig for cache in caches])
        self.culling.measure(self._stack.scene, None)

    def drop_cache(self) -> None:
        self.caches = [RigCache(cache.rig, cache.inputs) for cache in self.caches]

    @property
    def values(self) -> Floats:
        """Return the packed transforms (springs, 10) that `show` last wrote to the helper rig."""
        shown = (cache.at(0) if cache.shown is None else cache.shown for cache in self.caches)
        return np.concatenate(list(shown))

    def fill(self, frame: float, is_new_frame: bool, rendering: bool, deadline: float) -> bool:
        """Simulate the samples that a frame needs, and tell whether they are all in the cache.

        The simulation pauses at `deadline`, a time of `perf_counter`. With `is_new_frame`, later
        frames are simulated too. With `rendering`, no spring is frozen for being far away.
        """
        timeline = self._stack.timeline
        last = ceil((timeline.end - timeline.start) / timeline.spacing - SAME_FRAME)
        position = (frame - timeline.start) / timeline.spacing
        position = position % last if timeline.loops else position
        self._position = position = min(max(position, 0), last + _PAST_END)
        needed = range(floor(position), ceil(position) + 1)
        self._far = [None] * len(self.caches) if rendering else self.culling.far
        pairs = zip(self.caches, self._far, strict=True)
        live = [cache for cache, far in pairs if far is None or not far.all()]
        # A rig that is frozen from the start shows its first frame.
        frozen = (cache for cache in self.caches if cache not in live)
        if empty := [cache for cache in frozen if not (cache.frames or cache.is_broken)]:
            self._simulate(empty, range(last + 1 if timeline.loops else 1), inf)
        if short := [cache for cache in live if not cache.has(needed)]:
            end = last + 1 if needed[-1] <= last + 1 else last + _PAST_END
            ahead = min(needed[-1] + min(AHEAD, self._capacity // 4), end)
            goal = last if timeline.loops else ahead if is_new_frame else needed[-1]
            self._simulate(short, range(needed.start, goal + 1), deadline)
        return all(cache.has(needed) for cache in live)

    def show(self) -> None:
        """Show the frame that `fill` was last asked for. Between two samples, blend those."""
        before, after = floor(self._position), ceil(self._position)
        for cache, far in zip(self.caches, self._far, strict=True):
            is_frozen = far is not None and far.all()
            values = cache.at(cache.frames.first if is_frozen else before)
            if after > before and not is_frozen:
                values = local_offsets.mix(values, cache.at(after), self._position - before)
            if far is not None and cache.shown is not None:
                values = np.where(far[:, None], cache.shown, values)
            cache.shown = values
        if self.caches:
            only_rotations = all(cache.only_rotations for cache in self.caches)
            self._stack.springs.write(self.values, only_rotations)

    def _simulate(self, caches: list[RigCache], wanted: range, deadline: float) -> None:
        """Simulate these caches' rigs together, up to the last of the sample indices in `wanted`.

        Their earlier run is continued if it was kept and the caches still reach back to the start
        of `wanted`. Otherwise the simulation starts over.
        """
        rigs, run = [cache.rig for cache in caches], self._runs.get(tuple(caches))
        in_use = set(self.caches) - set(caches)
        self._runs = {key: other for key, other in self._runs.items() if in_use.issuperset(key)}
        if run is None or wanted.start < caches[0].frames.first:
            run = None
            for cache in caches:
                cache.frames = FrameCache()
        timeline = self._stack.timeline
        frames = timeline.sample_frames(caches[0].frames.stop, wanted.stop)
        springs = sum(len(rig.springs) for rig in rigs)
        size = MAX_FRAMES if deadline == inf else max(_SLICE // springs, 4)
        try:
            run = run or start_run(self._stack, rigs, frames, self.find_ends)
            with closing(simulate(self._stack, run, frames, size)) as steps:
                for fraction, chunk in steps:
                    if chunk:
                        values = run.batch.helper_values(chunk.samples, chunk.offsets)
                        for cache, columns in zip(caches, run.batch.slices, strict=True):
                            cache.extend(values[:, columns], self._capacity)
                    done = caches[0].frames.stop / wanted.stop
                    self.progress = fraction if timeline.loops else done
                    if perf_counter() > deadline:
                        break
        except BadAnimation as error:
            self._give_up_on(error.problem, caches, wanted)
            return
        # A loop that is done has no more to give, and its run holds all its samples.
        if not (timeline.loops and caches[0].has(wanted)):
            self._runs = dict([*self._runs.items(), (tuple(caches), run)][-_MAX_RUNS:])

    def _give_up_on(self, problem: Problem, caches: list[RigCache], wanted: range) -> None:
        """Leave the rig that has a problem at rest, and simulate the others."""
        if problem not in self._problems:
            self._problems.append(problem)
        for cache in caches:
            cache.is_broken = any(obj.name == problem.object for obj in cache.rig.inputs)
        others = [cache for cache in caches if not cache.is_broken]
        if len(others) == len(caches):  # The fault is in idle motion or in an animator.
            self._stack.stop()
        if others:
            self._simulate(others, wanted, inf)
