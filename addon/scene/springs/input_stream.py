"""The plain animation of some rigs, sampled forward in pieces for the solver."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...motion.arrays import Floats, combine, join, norm, pick
from ...motion.local_offsets import Samples
from ...motion.springs.model import Track
from ..blender.rna import read_all
from ..sampling.sampler import Sampler
from ..stored.timeline import SAME_FRAME, Timeline
from .model import Rig, RigBatch
from .read_colliders import ColliderReader
from .read_poses import PoseReader

# Samples that are kept from one piece for the next, whose first frames they are.
_OVERLAP = 8


def _rest_size(obj: Any, linear: Floats) -> float:
    """The diagonal of the box around an object or its bones, at the scale of a world matrix."""
    if not obj.pose:
        return float(norm(np.ptp(np.array(obj.bound_box), axis=0) * norm(linear.T)))
    ends = np.concatenate(
        [read_all(obj.data.bones, end, 3) for end in ("head_local", "tail_local")]
    )
    return float(norm(np.ptp(ends, axis=0) * norm(linear.T)))


class InputStream:
    def __init__(
        self, cast: RigBatch, scenery: ColliderReader, timeline: Timeline, detailed: bool
    ) -> None:
        self._cast, self._springs, self._timeline = cast, scenery.springs, timeline
        self._reader = PoseReader(cast, scenery, detailed)
        self._longest_jumps = np.empty(0)
        self.rewind()

    def rewind(self) -> None:
        self.count = 0
        """The samples that have been taken."""
        self._recent: Samples | None = None
        """The last of them."""

    def trim(self) -> None:
        """Let go of the samples that the next piece does not need."""
        self._recent = combine([self._recent], lambda arrays: arrays[0][-_OVERLAP:].copy("K"))

    def further(self, sampler: Sampler, count: int) -> Track | None:
        """What the solver still lacks of the first `count` samples."""
        timeline, first = self._timeline, self.count
        if count <= first:
            return None
        frames = timeline.start + np.arange(first, count) * timeline.spacing
        fresh = self._reader.read(sampler, frames)
        if not first:
            depsgraph = sampler(frames[0])
            self._longest_jumps = np.array([self._jump(rig, depsgraph) for rig in self._cast.rigs])
        self._mark_jumps(fresh.track, self._recent, frames)
        self.trim()
        self._recent, self.count = join([self._recent, fresh]) if self._recent else fresh, count
        return self._for_solver(fresh.track, first)

    def at(self, sampler: Sampler, frames: Floats) -> Samples:
        """At rising frames: from the last samples where those have them."""
        recent = self._recent
        assert recent
        numbers = (frames - self._timeline.start) / self._timeline.spacing
        rows = np.round(numbers).astype(int) - (self.count - len(recent.track))
        if np.abs(numbers - np.round(numbers)).max() < SAME_FRAME / 10 and rows[0] >= 0:
            is_even = (np.diff(rows) == 1).all()
            return pick(recent, slice(rows[0], rows[-1] + 1) if is_even else rows)
        return self._reader.read(sampler, frames)

    def _for_solver(self, track: Track, first: int) -> Track:
        """Samples from this number on, with the timeline's travel added."""
        track, timeline = self._cast.for_solver(track), self._timeline
        if not any(timeline.velocity):
            return track
        seconds = (first + np.arange(len(track))) * timeline.spacing / timeline.fps
        moves = np.multiply.outer(seconds, timeline.velocity)[:, None]
        colliders = track.colliders and replace(
            track.colliders, places=track.colliders.places + moves
        )
        return replace(track, heads=track.heads + moves, colliders=colliders)

    def _mark_jumps(self, track: Track, recent: Samples | None, frames: Floats) -> None:
        """Mark the resets, and the colliders that teleport."""
        cast, last = self._cast, pick(recent.track, [-1]) if recent else pick(track, [0])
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
