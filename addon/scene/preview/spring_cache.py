"""The preview's cache of swings, and filling it."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from ...errors import BadAnimation, Problem
from ...motion.arrays import Floats
from ...motion.frame_cache import Reel
from ...motion.local_offsets import LOCATION, NO_OFFSET, SCALE, Samples
from ...progress import Work
from ..pipeline.motion_stack import MotionStack
from ..springs.model import Rig
from ..springs.simulate import LOOKAHEAD, SpringRun, labels_of
from ..stored.timeline import Timeline

# Springs times frames that are filled between two looks at the clock, where there is a deadline.
_PIECE = 4000

# Cloth takes about as long as this many plain springs for each of its own.
_CLOTH = 10

# Batches of rigs that can go on from where they were. Each holds its simulation in memory.
_MOST_RUNS = 4


@dataclass(eq=False)
class Cached:
    rig: Rig
    inputs: frozenset[int]
    idle: dict[int, Any]
    """All that decides the idle motion and animators of its inputs, by their session_uid."""
    frames: Reel[Floats] = field(default_factory=Reel)
    """(frames, springs, 10): what the helper shows."""
    only_turns: bool = True
    shown: Floats | None = None
    is_broken: bool = False
    """Its animation has a fault, so it rests on every frame."""

    def has_sources_of(self, other: "Cached") -> bool:
        return (self.inputs, self.idle, self.rig) == (other.inputs, other.idle, other.rig)

    def has(self, frames: range) -> bool:
        return self.is_broken or (frames[0] in self.frames and frames[-1] in self.frames)

    def at(self, frame: int) -> Floats:
        if self.is_broken or not self.frames.stop:
            return np.tile(NO_OFFSET.astype(np.float32), (len(self.rig.springs), 1))
        return self.frames.at(frame)

    def extend(self, frames: Floats, most: int) -> None:
        self.frames.add(frames.copy(), len(frames), most)
        self.only_turns = self.only_turns and not any(
            (frames[..., part] != NO_OFFSET[part]).any() for part in (LOCATION, SCALE)
        )


@dataclass
class _Run:
    swinging: SpringRun
    filled: list[Cached]
    laps: Work[None] | None = None


class Filler:
    """Simulates rigs up to a frame: on from where they were, if they ran together."""

    def __init__(self, stage: MotionStack) -> None:
        self._stage = stage
        self._runs: list[_Run] = []
        self.problems: list[Problem] = []
        self.progress = 0.0
        self.most = 0
        """The frames that are kept of each rig."""

    def fill(self, short: list[Cached], timeline: Timeline, wanted: range, deadline: float) -> None:
        """It stops early at a `deadline`, which is a time of `perf_counter`."""
        rigs = [one.rig for one in short]
        labels = labels_of(rigs)
        run = next((one for one in self._runs if one.filled == short), None)
        self._runs = [one for one in self._runs if one.swinging.labels.isdisjoint(labels)]
        if not run or wanted.start < short[0].frames.first:
            run = None
            for cached in short:
                cached.frames = Reel()
        first = short[0].frames.stop
        frames = timeline.start + np.arange(first, wanted.stop) * timeline.spacing
        try:
            self._stage.prepare(np.append(frames, frames[-1] + np.arange(1, LOOKAHEAD)))
            run = run or _Run(self._stage.swinging(rigs, timeline), short)
            if not timeline.loops or self._close_loop(run, frames, deadline):
                self._take(run, frames, np.inf if timeline.loops else deadline)
                self.progress = short[0].frames.stop / wanted.stop
        except BadAnimation as error:
            self._give_up_on(error.problem, short, timeline, wanted)
            return
        # A loop that is done has no more to give, and holds all its samples.
        if not (timeline.loops and short[0].frames.stop):
            self._runs = [*self._runs, run][-_MOST_RUNS:]

    def _take(self, run: _Run, frames: Floats, deadline: float) -> None:
        cast, rigs = run.swinging.cast, run.swinging.cast.rigs

        def take(samples: Samples, offsets: Floats) -> None:
            values = cast.shown(samples, offsets)
            for cached, slots in zip(run.filled, cast.slices, strict=True):
                cached.extend(values[:, slots], self.most)

        cost = sum(len(rig.springs) * (_CLOTH if rig.links or rig.obstacles else 1) for rig in rigs)
        size = len(frames) if deadline == np.inf else max(_PIECE // cost, 4)
        with self._stage.sampling_rigs(rigs) as sampler:
            for _ in run.swinging.run(sampler, frames, take, size):
                if perf_counter() > deadline:
                    break

    def _close_loop(self, run: _Run, frames: Floats, deadline: float) -> bool:
        if run.laps is None:
            with self._stage.sampling_rigs([one.rig for one in run.filled]) as sampler:
                run.laps = run.swinging.loop(sampler, frames)
        for share in run.laps:
            self.progress = share
            if perf_counter() > deadline:
                return False
        return True

    def _give_up_on(
        self, problem: Problem, short: list[Cached], timeline: Timeline, wanted: range
    ) -> None:
        """Leave one rig unswung, and fill the others."""
        if problem not in self.problems:
            self.problems.append(problem)
        for cached in short:
            cached.is_broken = any(obj.name == problem.object for obj in cached.rig.inputs)
        others = [cached for cached in short if not cached.is_broken]
        if len(others) == len(short):  # The fault is in what idles, or in an animator.
            self._stage.hold_still()
        if others:
            self.fill(others, timeline, wanted, np.inf)
