"""The preview's cache of swings, and filling it."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from ..errors import BadAnimation, Problem
from ..motion.arrays import Floats
from ..motion.offsets import LOCATION, NO_OFFSET, SCALE
from ..work import Work, finish
from .rigs import Rig
from .stage import Stage
from .swinging import LOOKAHEAD, Swinging
from .timeline import Timeline

# Frames that are filled between two looks at the clock.
_PIECE = 16


@dataclass(eq=False)
class Cached:
    rig: Rig
    inputs: frozenset[int]
    idle: dict[int, Any]
    """All that decides the idle motion and animators of its inputs, by their session_uid."""
    frames: Floats = field(default_factory=lambda: np.empty((0, 0, 10), np.float32))
    """(frames, springs, 10): what the helper shows, from the first frame on."""
    only_turns: bool = True
    shown: Floats | None = None

    def has_sources_of(self, other: "Cached") -> bool:
        return (self.inputs, self.idle, self.rig) == (other.inputs, other.idle, other.rig)

    def extend(self, first: int, frames: Floats) -> None:
        self.frames = np.concatenate([self.frames[:first], frames]) if first else frames.copy()
        self.only_turns = all(
            np.abs(self.frames[..., part] - NO_OFFSET[part]).max() == 0
            for part in (LOCATION, SCALE)
        )


@dataclass
class _Run:
    swinging: Swinging
    filled: list[Cached]
    laps: Work[None] | None = None


class Filler:
    """Simulates rigs up to a frame: on from where they were, if they ran together."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._run: _Run | None = None
        self.problems: list[Problem] = []
        self.progress = 0.0

    def fill(self, short: list[Cached], timeline: Timeline, last: int, deadline: float) -> None:
        """It stops early at a `deadline`, which is a time of `perf_counter`."""
        run, self._run = self._run if self._run and self._run.filled == short else None, None
        first = len(short[0].frames) if run else 0
        frames = timeline.start + np.arange(first, last + 1.0) * timeline.spacing
        rigs = [one.rig for one in short]
        try:
            self._stage.prepare(np.append(frames, frames[-1] + np.arange(1, LOOKAHEAD)))
            run = run or _Run(self._stage.swinging(rigs, timeline), short)
            if timeline.loops and not self._close_loop(run, frames, deadline):
                self._run = run
                return
            size, pieces = len(frames) if timeline.loops or deadline == np.inf else _PIECE, []
            with self._stage.sampling_rigs(rigs) as sampler:
                for start in range(0, len(frames), size):
                    pieces.append(
                        finish(run.swinging.to_show(sampler, frames[start : start + size]))
                    )
                    if perf_counter() > deadline:
                        break
        except BadAnimation as error:
            self._give_up_on(error.problem, short, timeline, last)
            return
        values = np.concatenate(pieces)
        for cached, slots in zip(short, run.swinging.cast.slices, strict=True):
            cached.extend(first, values[:, slots])
        self._run, self.progress = run, len(short[0].frames) / (last + 1)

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
        self, problem: Problem, short: list[Cached], timeline: Timeline, last: int
    ) -> None:
        """Leave one rig unswung, and fill the others."""
        if problem not in self.problems:
            self.problems.append(problem)
        others = []
        for cached in short:
            if any(obj.name == problem.object for obj in cached.rig.inputs):
                rest = np.tile(NO_OFFSET.astype(np.float32), (last + 1, len(cached.rig.springs), 1))
                cached.extend(0, rest)
            else:
                others.append(cached)
        if len(others) == len(short):  # The fault is in what idles, or in an animator.
            self._stage.hold_still()
        if others:
            self.fill(others, timeline, last, np.inf)
