"""This module computes the poses and values that animators and tweens give at any times.

The preview, the bake and the export all get them from here.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from bpy.types import FCurve, Object, Scene

from ...errors import BadAnimation
from ...motion import blending, clocks, rotations
from ...motion.arrays import Bools, Floats, dot
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from ..blender import actions, rna
from ..stored.timeline import Timeline
from .collect import bone_channel
from .curves import PropertyEvaluator, evaluate
from .model import Animator, BlendInput, Clock, PoseBlend, PropertyBlend

_EULER, _QUATERNION = "rotation_euler", "rotation_quaternion"


def _curves_of(source: BlendInput) -> dict[tuple[str, int], FCurve]:
    """Return the playing F-curves in the slot of a blend's input, by data path and index."""
    return actions.playing_curves(actions.find_slot(source.animator.action, source.slot))


class _BoneChannels:
    """This class holds the transform channels of a pose blend's bones, at a number of times.

    Each channel has its rest value until `fill` gives it others.
    """

    def __init__(self, blend: PoseBlend, times: int) -> None:
        self._columns = {bone: column for column, bone in enumerate(blend.bones)}
        self._modes = [blend.obj.pose.bones[bone].rotation_mode for bone in blend.bones]
        shape = (times, len(self._modes), 1)
        self._values = {name: np.tile(rest, shape) * 1.0 for name, rest in rna.REST_VALUES.items()}
        self._filled: list[set[str]] = [set() for _ in self._modes]

    def fill(self, path: str, index: int, get_values: Callable[[], Floats]) -> None:
        """Set the float at a data path and array index to `get_values()`, an array (times,).

        If `path` is not a transform channel of one of the blend's bones, nothing is set and
        `get_values` is not called.
        """
        bone, name = bone_channel(path) or ("", "")
        if bone in self._columns and index < rna.CHANNEL_WIDTHS[name]:
            self._values[name][:, self._columns[bone], index] = get_values()
            self._filled[self._columns[bone]].add(name)

    def mask(self) -> Bools:
        """Return a mask (bones, 10) of the locations, rotations and scales that were filled."""
        kinds = ["location"] * 3 + ["rotation"] * 4 + ["scale"] * 3
        filled = [{name.partition("_")[0] for name in names} for names in self._filled]
        return np.array([[kind in bone_kinds for kind in kinds] for bone_kinds in filled])

    def _mode(self, column: int) -> str:
        """Return the rotation mode in which to read the bone at index `column`.

        That is the bone's own mode, unless only the rotation channel of another mode was filled.
        """
        mode, names = self._modes[column], self._filled[column]
        if rna.rotation_channel(mode) in names:
            return mode
        return "XYZ" if _EULER in names else "QUATERNION" if _QUATERNION in names else "AXIS_ANGLE"

    def packed(self) -> Floats:
        """Return the channels as packed local transforms (times, bones, 10)."""
        poses = np.tile(NO_OFFSET, (*self._values["scale"].shape[:2], 1))
        poses[..., LOCATION], poses[..., SCALE] = self._values["location"], self._values["scale"]
        modes = np.array([self._mode(column) for column in range(len(self._modes))])
        for mode in set(modes):
            values = self._values[rna.rotation_channel(mode)][:, modes == mode]
            poses[:, modes == mode, ROTATION] = rna.to_quaternions(mode, values)
        return poses


class Mixer:
    """A `Mixer` computes the results of pose blends and property blends, without showing them.

    Each `seconds` is an array (times,) of seconds from the timeline's first frame. An animator's
    influence is the fraction of a result that it gets, from 0 to 1, by its priority and weight.
    """

    def __init__(self, scene: Scene, timeline: Timeline) -> None:
        self._timeline, self._evaluator = timeline, PropertyEvaluator(scene, timeline)

    def length(self, animator: Animator) -> float:
        """Return the seconds from the first to the last key of an animator's action, at speed 1."""
        return (
            (animator.last_frame - animator.first_frame) / self._timeline.fps / self._timeline.remap
        )

    def _weights(self, animator: Animator, seconds: Floats) -> Floats:
        """Return an animator's weights (times, 1) out of 100, after its fades."""
        return clocks.apply_transitions(
            lambda times: np.clip(self._evaluator.values([animator.weight], times), 0, 100),
            animator.fades,
            seconds,
        )

    def _elapsed(self, clock: Clock, seconds: Floats) -> Floats:
        """Return how many seconds of its action a clock has run through at each time."""
        seconds = seconds if clock.stop is None else np.minimum(seconds, clock.stop)
        if clock.speed.constant is not None:
            return (seconds - clock.start) * clock.speed.constant
        breaks = self._evaluator.breaks(clock.speed, np.append(seconds, clock.start))
        return clocks.integrate_speed(
            partial(self._evaluator.values, [clock.speed]), clock.start, seconds, breaks
        )

    def _action_frames(self, animator: Animator, seconds: Floats) -> list[float]:
        """Return the frame of its action that an animator plays at each time."""
        elapsed = self._elapsed(animator.clock, seconds)
        times = clocks.clip_time(elapsed, self.length(animator), loop=animator.clock.loop)
        return (animator.first_frame + times * self._timeline.fps * self._timeline.remap).tolist()

    def _influences(self, inputs: Sequence[BlendInput], keyed: Bools, seconds: Floats) -> Floats:
        """Return each input's influence (times, inputs, targets) on each bone or property.

        The targets are those bones or properties. `keyed` (inputs, targets) marks which of them
        each input keys.
        """
        weights = np.hstack([self._weights(source.animator, seconds) for source in inputs])
        priorities = np.array([source.animator.priority for source in inputs])
        return blending.influences_of(weights, priorities, keyed)

    def _checked(self, values: Floats, obj: Object, what: str, seconds: Floats) -> Floats:
        """Return values (times, ...), or if any is not finite raise an error that names `what`."""
        if not np.isfinite(values).all():
            frame = self._evaluator.frames(seconds)[np.argwhere(~np.isfinite(values))[0, 0]]
            raise BadAnimation.not_a_number(obj.name, None, what, frame)
        return values

    @np.errstate(invalid="ignore")
    def poses(self, blend: PoseBlend, seconds: Floats) -> tuple[Floats, Floats, Bools]:
        """Return the poses of a pose blend's bones, the influences on them, and what is keyed.

        The poses are packed local transforms (times, bones, 10), and the influences are (times,
        inputs, bones). The mask (inputs, bones, 10) marks the numbers that each input keys.
        """
        clips = [_BoneChannels(blend, len(seconds)) for _ in blend.inputs]
        for source, clip in zip(blend.inputs, clips, strict=True):
            frames = self._action_frames(source.animator, seconds)
            for (path, index), curve in _curves_of(source).items():
                clip.fill(path, index, partial(evaluate, curve, frames))
        keyed = np.array([clip.mask() for clip in clips])
        influences = self._influences(blend.inputs, keyed.any(axis=2), seconds)
        poses = blending.blend_poses(np.stack([clip.packed() for clip in clips], 1), influences)
        if blend.unkeyed:
            unkeyed = _BoneChannels(blend, len(seconds))
            columns = self._evaluator.values(blend.unkeyed, seconds).T
            for scalar, column in zip(blend.unkeyed, columns, strict=True):
                unkeyed.fill(scalar.path, scalar.index, column.copy)
            poses = np.where(unkeyed.mask(), unkeyed.packed(), poses)
        return self._checked(poses, blend.obj, "its animators' pose", seconds), influences, keyed

    def property_influences(self, blend: PropertyBlend, seconds: Floats) -> Floats:
        """Return the influences (times, inputs) of the inputs of a property blend.

        At each time they add up to 1, or are all 0 if no animator has any weight.
        """
        keyed = np.ones((len(blend.inputs), 1), bool)
        return blending.normalize_influences(self._influences(blend.inputs, keyed, seconds))[..., 0]

    def _mix_inputs(self, blend: PropertyBlend, seconds: Floats) -> tuple[Floats, Bools]:
        """Return the mixed values (times, floats) of a property's animators, before any tween.

        The second result is a mask (times,) of the times at which any animator has weight.
        """
        values = np.repeat(
            self._evaluator.values(blend.scalars, seconds)[:, None], len(blend.inputs), 1
        )
        for source, played in zip(blend.inputs, values.swapaxes(0, 1), strict=True):
            curves, frames = _curves_of(source), self._action_frames(source.animator, seconds)
            if blend.mode and source.path != blend.path and source.path in (_EULER, _QUATERNION):
                # The keys are for another rotation channel than the property, so convert them.
                keys = [
                    evaluate(curves[source.path, index], frames)
                    if (source.path, index) in curves
                    else np.full(len(frames), rest)
                    for index, rest in enumerate(rna.REST_VALUES[source.path])
                ]
                mode = "XYZ" if source.path == _EULER else "QUATERNION"
                played[:] = _in_mode(
                    blend.mode, rna.to_quaternions(mode, np.transpose(keys)), played
                )
                continue
            for column, index in enumerate(source.indices):
                if index is not None and (source.path, index) in curves:
                    played[:, column] = evaluate(curves[source.path, index], frames)
        influences = self.property_influences(blend, seconds)
        mixed = np.einsum("ta,tai->ti", influences, values)
        if blend.mode:
            mixed = blending.blend_rotations(rna.to_quaternions(blend.mode, values), influences)
            strongest = values[np.arange(len(values)), influences.argmax(axis=1)]
            mixed = _in_mode(blend.mode, mixed, strongest)
        return mixed, influences.sum(axis=1) > 0.5

    @np.errstate(invalid="ignore")
    def values(self, blend: PropertyBlend, seconds: Floats) -> Floats:
        """Return the values (times, floats) of a property, after its animators and its tweens."""
        values = clocks.apply_transitions(
            partial(self._evaluator.values, blend.scalars),
            [tween.transition for tween in blend.tweens],
            seconds,
            partial(_slerp, blend.mode) if blend.mode else clocks.lerp,
            partial(self._mix_inputs, blend) if blend.inputs else None,
        )
        return self._checked(values, blend.objects[0], f'"{blend.label}"', seconds)


def _slerp(mode: str, a: Floats, b: Floats, factors: Floats) -> Floats:
    """Interpolate the short way between two rotations, which are values in a rotation mode."""
    quaternions = rotations.slerp(rna.to_quaternions(mode, a), rna.to_quaternions(mode, b), factors)
    return _in_mode(mode, quaternions, np.where(factors < 1, a, b))


def _in_mode(mode: str, quaternions: Floats, near: Floats) -> Floats:
    """Convert quaternions to values in a rotation mode, choosing the form closest to `near`."""
    if mode == "QUATERNION":
        return quaternions * np.where(dot(quaternions, near) < 0, -1, 1)[..., None]
    return rotations.to_eulers(quaternions, mode, near)
