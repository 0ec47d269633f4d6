"""Shows animators, tweens and attachments, through constraints and drivers on helpers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion.arrays import Floats
from ...motion.local_offsets import LOCATION
from ..blender import actions
from ..blender.data_paths import numbers_at
from ..blender.helper_rig import ATTACH, Follow, Helper, Place
from ..stored.timeline import Timeline
from . import drivers
from .mixer import Mixer
from .model import Animator, AnimatorSetup, ScalarProperty

_REPLACE = Follow("REPLACE", "LOCAL")
_OFFSET = Follow("AFTER_FULL", "WORLD")

# Bone-frames that are worked out at once, and that are kept.
_CHUNK, _MOST_KEPT = 30_000, 2_000_000


@dataclass(frozen=True)
class _Frame:
    offsets: Floats
    """What the helper holds: the bones' poses, then the properties' numbers in threes."""
    shares: Floats
    """(animators, 2): the least and the most that each has of anything that it keys."""


class AnimatorShow:
    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._poses, self._holds = Helper("Pose", Place.FIRST), Helper(ATTACH, Place.FIRST)
        self.animated = AnimatorSetup()
        self._numbers: list[ScalarProperty] = []
        self._animators: list[Animator] = []
        self._kept: dict[float, _Frame] = {}
        self._shown: _Frame | None = None
        self._seen: list[float] = []
        self._before: dict[int, float] = {}
        """For each number that a drag is changing, the artist's value before it."""
        self._plays = False

    @property
    def helpers(self) -> list[Helper]:
        return [self._poses, self._holds]

    @property
    def driven(self) -> set[tuple[Any, str, int]]:
        return {(one.owner, one.path, one.index) for one in self._numbers}

    @property
    def shares_drivers(self) -> bool:
        """Whether it drives a data-block that has drivers of the artist's too."""
        return any(map(actions.drivers_of, {one.owner for one in self._numbers}))

    def attach(self, animated: AnimatorSetup, timeline: Timeline) -> None:
        self.animated, self._animators, self._timeline = animated, animated.animators, timeline
        self._mixer, self._kept, self._shown = Mixer(self._scene, timeline), {}, None
        bones = [one.obj.pose.bones[name] for one in animated.pose_blends for name in one.bones]
        self._numbers, self._seen = (
            [one for track in animated.property_blends for one in track.own],
            [],
        )
        self._before = {}
        self._poses.attach([(bone, [_REPLACE]) for bone in bones], -(-len(self._numbers) // 3))
        drivers.drive(self._numbers, self._poses.object, 3 * len(bones))
        self._bones, self._plays = len(bones), bool(animated.blends)

        held = animated.attachments
        self._holds.attach(
            [(one.obj, [Follow("REPLACE", "WORLD", (one.rig, one.bone)), _OFFSET]) for one in held]
        )
        offsets = self._holds.blank()
        offsets[1 : 2 * len(held) : 2] = np.reshape([one.offset for one in held], (-1, 10))
        self._holds.write(offsets)

    def remove(self) -> None:
        for helper in self.helpers:
            helper.remove()
        self.animated, self._numbers, self._animators, self._before = AnimatorSetup(), [], [], {}
        self._plays = False

    def hold_still(self) -> None:
        self._plays = False

    def drop_cache(self) -> None:
        self._kept.clear()

    def is_ready(self, frame: float) -> bool:
        return not self._plays or round(frame, 4) in self._kept

    def prepare(self, frames: Iterable[float]) -> None:
        """Work many frames out at once, which costs far less than each by itself."""
        missing = np.array([frame for frame in frames if not self.is_ready(frame)], float)
        slots = self._bones + len(self._numbers) if len(missing) else 1
        if len(missing) and len(self._kept) * slots > _MOST_KEPT:
            self.drop_cache()
        for start in range(0, len(missing), step := max(_CHUNK // slots, 1)):
            piece = missing[start : start + step]
            offsets, shares = self._work_out(self._timeline.seconds(piece))
            keys = (round(frame, 4) for frame in piece.tolist())
            self._kept |= zip(keys, map(_Frame, offsets, shares), strict=True)

    def _work_out(self, seconds: Floats) -> tuple[Floats, Floats]:
        offsets, start = np.tile(self._poses.blank(), (len(seconds), 1, 1)), 0
        shares: dict[Animator, list[Floats]] = {one: [] for one in self._animators}
        for skeleton in self.animated.pose_blends:
            poses, of_bones, keyed = self._mixer.poses(skeleton, seconds)
            offsets[:, start : start + len(skeleton.bones)] = poses
            start += len(skeleton.bones)
            for number, part in enumerate(skeleton.parts):
                shares[part.animator].append(of_bones[:, number, keyed[number].any(axis=1)])
        columns = [np.empty((len(seconds), 0))]
        for track in self.animated.property_blends:
            columns.append(self._mixer.values(track, seconds))
            own = self._mixer.track_shares(track, seconds) if track.parts else columns[0]
            for number, part in enumerate(track.parts):
                shares[part.animator].append(own[:, [number]])
        slots = np.arange(len(self._numbers))
        offsets[:, start + slots // 3, LOCATION.start + slots % 3] = np.hstack(columns)
        ranges = [
            (one.min(1, initial=1), one.max(1, initial=0))
            for one in map(np.hstack, shares.values())
        ]
        return offsets, np.reshape(ranges, (-1, 2, len(seconds))).transpose(2, 0, 1)

    def show(self, frame: float) -> None:
        if self._plays:
            self.prepare([frame])
            self._shown = self._kept[round(frame, 4)]
            self._poses.write(self._shown.offsets)

    def shares(self, obj: Any) -> dict[int, tuple[float, float]]:
        """For each of an object's animators, by its place, the least and most that it now has."""
        pairs = zip(self._animators, self._shown.shares if self._shown else (), strict=False)
        return {one.number: tuple(ends.tolist()) for one, ends in pairs if one.obj == obj}

    def _present_values(self) -> list[float]:
        with suppress(ReferenceError, ValueError, IndexError, TypeError):
            return [numbers_at(one.owner, one.path)[one.index] for one in self._numbers]
        return []

    def note_values(self) -> None:
        """After an evaluation, which writes what the drivers give into their properties."""
        self._seen = self._present_values()

    def adopt_edits(self) -> bool:
        """A driven value that has changed since then is the artist's new one. Says if any has."""
        now = self._present_values() if self._seen else []
        edited = [slot for slot, value in enumerate(now) if value != self._seen[slot]]
        for slot in edited:
            one = self._numbers[slot]
            self._before.setdefault(slot, drivers.own_value(one.owner, one.path, one.index))
        drivers.keep([(self._numbers[slot], now[slot]) for slot in edited])
        self._seen = []
        return bool(edited)

    def settle_edits(self, *, take_back: bool) -> None:
        """They are taken back for a canceled drag, which puts back only what was showing."""
        if take_back:
            drivers.keep([(self._numbers[slot], value) for slot, value in self._before.items()])
        self._before = {}
