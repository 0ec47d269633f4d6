"""The artist's numbers and curves as functions of time, in seconds from the first frame.

No curve is held between calls, since the artist may delete it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...motion.arrays import Floats
from ...progress import finish
from ..blender import actions
from ..blender.actions import playing_curves
from ..sampling.sampler import sample
from ..sampling.scene_samples import SceneSamples
from ..stored.timeline import Timeline
from . import drivers
from .model import ScalarProperty


def evaluate(curve: Any, frames: list[float]) -> Floats:
    return np.fromiter(map(curve.evaluate, frames), float, len(frames))


class Signals:
    def __init__(self, scene: Any, timeline: Timeline) -> None:
        self._scene, self._timeline = scene, timeline

    def _frames(self, seconds: Floats) -> Floats:
        return self._timeline.start + seconds * self._timeline.fps

    def breaks(self, number: ScalarProperty, seconds: Floats) -> Floats:
        """The frames and keys of a number, over the span of some times and near the timeline."""
        timeline, length = self._timeline, self._timeline.end - self._timeline.start
        ends = np.clip(self._frames(seconds), timeline.start - length, timeline.end + 10 * length)
        curve = playing_curves(actions.action_in(number.owner.animation_data)).get((number.path, 0))
        keys = actions.key_frames([curve] if curve else []) / timeline.remap
        return timeline.seconds(np.union1d(np.arange(ends.min() // 1, ends.max() + 1), keys))

    def values(self, numbers: Sequence[ScalarProperty], seconds: Floats) -> Floats:
        """(times, numbers)"""
        found = np.tile(np.array([one.constant for one in numbers], float), (len(seconds), 1))
        frames = self._frames(seconds)
        for owner in dict.fromkeys(one.owner for one in numbers if one.constant is None):
            keyed = [
                n for n, one in enumerate(numbers) if one.owner == owner and one.constant is None
            ]
            found[:, keyed] = self._keyed(owner, [numbers[n] for n in keyed], frames)
        return found

    def _keyed(self, owner: Any, numbers: list[ScalarProperty], frames: Floats) -> Floats:
        paths = {one.path for one in numbers}
        strips = map(actions.action_in, actions.strips_of(owner, playing=True))
        others = actions.drivers_of(owner) + [c for take in strips if take for c in take.curves]
        if any(curve.data_path in paths for curve in others):
            return self._sampled(owner, numbers, frames)
        curves = playing_curves(actions.action_in(owner.animation_data))
        times = (frames * self._timeline.remap).tolist()
        return np.column_stack(
            [
                evaluate(curves[one.path, one.index], times)
                if (one.path, one.index) in curves
                else np.full(len(times), drivers.own_value(owner, one.path, one.index))
                for one in numbers
            ]
        )

    def _sampled(self, owner: Any, numbers: list[ScalarProperty], frames: Floats) -> Floats:
        """Only Blender can tell what drivers and the NLA make of a number."""
        whole = [owner] if owner.id_type == "OBJECT" else []
        samples = SceneSamples(
            frames, properties=[(owner, one.path) for one in numbers], whole=whole
        )
        finish(sample(self._scene, samples))
        return np.column_stack([samples.values(owner, one.path)[:, one.index] for one in numbers])
