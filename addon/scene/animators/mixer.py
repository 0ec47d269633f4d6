"""Works out what animators and tweens give, at any times. All that shows them goes through here."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...errors import BadAnimation
from ...motion import blending, clocks, rotations
from ...motion.arrays import Bools, Floats, dot
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from ..blender import actions, rna
from ..blender.actions import playing_curves
from ..stored.timeline import Timeline
from .collect import bone_channel
from .curves import Signals, evaluate
from .model import Animator, BlendInput, Clock, PoseBlend, PropertyBlend

_EULER, _QUATERNION = "rotation_euler", "rotation_quaternion"


def _curves(part: BlendInput) -> dict[tuple[str, int], Any]:
    return playing_curves(actions.find_slot(part.animator.action, part.slot))


class _Channels:
    """The transform channels of some bones over time, at rest until they are given."""

    def __init__(self, skeleton: PoseBlend, times: int) -> None:
        self._columns = {bone: column for column, bone in enumerate(skeleton.bones)}
        bones = skeleton.obj.pose.bones
        self._modes = [bones[bone].rotation_mode for bone in skeleton.bones]
        shape = (times, len(self._modes), 1)
        self._values = {name: np.tile(rest, shape) * 1.0 for name, rest in rna.REST_VALUES.items()}
        self._given: list[set[str]] = [set() for _ in self._modes]

    def give(self, path: str, index: int, values: Any) -> None:
        """`values` is called only if the path is one of these channels."""
        bone, name = bone_channel(path) or ("", "")
        if bone in self._columns and index < rna.CHANNEL_WIDTHS[name]:
            self._values[name][:, self._columns[bone], index] = values()
            self._given[self._columns[bone]].add(name)

    @property
    def parts(self) -> Bools:
        """(bones, 10): the parts of each packed transform that were given."""
        kinds = ["location"] * 3 + ["rotation"] * 4 + ["scale"] * 3
        given = [{name.partition("_")[0] for name in names} for names in self._given]
        return np.array([[kind in own for kind in kinds] for own in given])

    def _mode(self, column: int) -> str:
        """The bone's own, unless the keys are for another."""
        mode, given = self._modes[column], self._given[column]
        if rna.rotation_channel(mode) in given:
            return mode
        return "XYZ" if _EULER in given else "QUATERNION" if _QUATERNION in given else "AXIS_ANGLE"

    def packed(self) -> Floats:
        poses = np.tile(NO_OFFSET, (*self._values["scale"].shape[:2], 1))
        poses[..., LOCATION], poses[..., SCALE] = self._values["location"], self._values["scale"]
        modes = np.array([self._mode(column) for column in range(len(self._modes))])
        for mode in set(modes):
            which = modes == mode
            poses[:, which, ROTATION] = rna.to_quaternions(
                mode, self._values[rna.rotation_channel(mode)][:, which]
            )
        return poses


class Mixer:
    def __init__(self, scene: Any, timeline: Timeline) -> None:
        self._timeline, self._signals = timeline, Signals(scene, timeline)

    def length(self, animator: Animator) -> float:
        """Of its clip, in seconds."""
        return (animator.last - animator.first) / self._timeline.fps / self._timeline.remap

    def own_weight(self, animator: Animator, seconds: Floats) -> Floats:
        """(times, 1), before its fades."""
        return np.clip(self._signals.values([animator.weight], seconds), 0, 100)

    def weights(self, animators: Sequence[Animator], seconds: Floats) -> Floats:
        """(times, animators)"""
        return np.hstack(
            [
                clocks.apply_transitions(partial(self.own_weight, one), one.fades, seconds)
                for one in animators
            ]
        )

    def played(self, clock: Clock, seconds: Floats) -> Floats:
        """The seconds of its clip that a clock has run through."""
        seconds = seconds if clock.stop is None else np.minimum(seconds, clock.stop)
        if clock.speed.constant is not None:
            return (seconds - clock.start) * clock.speed.constant
        return clocks.integrate_speed(
            lambda times: self._signals.values([clock.speed], times)[:, 0],
            clock.start,
            seconds,
            self._signals.breaks(clock.speed, np.append(seconds, clock.start)),
        )

    def _frames(self, animator: Animator, seconds: Floats) -> list[float]:
        """In its action."""
        played = self.played(animator.clock, seconds)
        times = clocks.clip_time(played, self.length(animator), loop=animator.clock.loop)
        return (animator.first + times * self._timeline.fps * self._timeline.remap).tolist()

    def _shares(self, parts: Sequence[BlendInput], keyed: Bools, seconds: Floats) -> Floats:
        animators = [part.animator for part in parts]
        priorities = np.array([one.priority for one in animators])
        return blending.influences_of(self.weights(animators, seconds), priorities, keyed)

    def _checked(self, values: Floats, obj: Any, what: str, seconds: Floats) -> Floats:
        if not np.isfinite(values).all():
            second = seconds[np.argwhere(~np.isfinite(values))[0, 0]]
            frame = self._timeline.start + second * self._timeline.fps
            raise BadAnimation.not_a_number(obj.name, None, what, frame)
        return values

    @np.errstate(invalid="ignore")
    def poses(self, skeleton: PoseBlend, seconds: Floats) -> tuple[Floats, Floats, Bools]:
        """Packed local transforms (times, bones, 10), and the shares (times, parts, bones).

        The last result (parts, bones, 10) has the numbers that each part keys.
        """
        clips = []
        for part in skeleton.parts:
            frames = self._frames(part.animator, seconds)
            clips.append(channels := _Channels(skeleton, len(seconds)))
            for (path, index), curve in _curves(part).items():
                channels.give(path, index, partial(evaluate, curve, frames))
        keyed = np.array([clip.parts for clip in clips])
        shares = self._shares(skeleton.parts, keyed.any(axis=2), seconds)
        poses = blending.blend_poses(np.stack([clip.packed() for clip in clips], axis=1), shares)
        if skeleton.own:
            own, values = (
                _Channels(skeleton, len(seconds)),
                self._signals.values(skeleton.own, seconds),
            )
            for number, column in zip(skeleton.own, values.T, strict=True):
                own.give(number.path, number.index, column.copy)
            poses = np.where(own.parts, own.packed(), poses)
        poses = self._checked(poses, skeleton.obj, "its animators' pose", seconds)
        return poses, shares, keyed

    def track_shares(self, track: PropertyBlend, seconds: Floats) -> Floats:
        """(times, parts). They add up to 1, or are all 0."""
        keyed = np.ones((len(track.parts), 1), bool)
        return blending.normalize_influences(self._shares(track.parts, keyed, seconds))[..., 0]

    def _blend(self, track: PropertyBlend, seconds: Floats) -> tuple[Floats, Bools]:
        """What the animators give (times, numbers), and the times at which any has weight."""
        values = np.repeat(self._signals.values(track.own, seconds)[:, None], len(track.parts), 1)
        for number, part in enumerate(track.parts):
            curves, frames = _curves(part), self._frames(part.animator, seconds)
            if track.mode and part.path != track.path and part.path in (_EULER, _QUATERNION):
                mode = "XYZ" if part.path == _EULER else "QUATERNION"
                keys = [
                    evaluate(curves[part.path, index], frames)
                    if (part.path, index) in curves
                    else np.full(len(frames), rest)
                    for index, rest in enumerate(rna.REST_VALUES[part.path])
                ]
                values[:, number] = _in_mode(
                    track.mode, rna.to_quaternions(mode, np.transpose(keys)), values[:, number]
                )
                continue
            for column, index in enumerate(part.indices):
                if index is not None and (part.path, index) in curves:
                    values[:, number, column] = evaluate(curves[part.path, index], frames)
        shares = self.track_shares(track, seconds)
        blend = np.einsum("ta,tai->ti", shares, values)
        if track.mode:
            turns = blending.blend_rotations(rna.to_quaternions(track.mode, values), shares)
            blend = _in_mode(
                track.mode, turns, values[np.arange(len(values)), shares.argmax(axis=1)]
            )
        return blend, shares.sum(axis=1) > 0.5

    @np.errstate(invalid="ignore")
    def values(self, track: PropertyBlend, seconds: Floats) -> Floats:
        """(times, numbers)"""

        def turn(a: Floats, b: Floats, shares: Floats) -> Floats:
            turns = rotations.slerp(
                rna.to_quaternions(track.mode, a), rna.to_quaternions(track.mode, b), shares
            )
            return _in_mode(track.mode, turns, np.where(shares < 1, a, b))

        values = clocks.apply_transitions(
            partial(self._signals.values, track.own),
            [tween.change for tween in track.tweens],
            seconds,
            turn if track.mode else clocks.lerp,
            partial(self._blend, track) if track.parts else None,
        )
        return self._checked(values, track.objects[0], f'"{track.label}"', seconds)


def _in_mode(mode: str, turns: Floats, near: Floats) -> Floats:
    if mode == "QUATERNION":
        return turns * np.where(dot(turns, near) < 0, -1, 1)[..., None]
    return rotations.to_eulers(turns, mode, near)
