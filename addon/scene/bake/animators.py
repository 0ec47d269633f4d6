"""Writes what animators and tweens give as keys."""

from typing import Any

import numpy as np

from ...motion.arrays import Floats
from ...motion.local_offsets import LOCATION, ROTATION, SCALE
from ..animators.mixer import Mixer
from ..animators.model import AnimatorSetup, PoseBlend
from ..blender import actions, rna
from ..blender.data_paths import numbers_at
from ..stored.timeline import Timeline
from . import key_writer
from .key_writer import KeyWriter


def bake_animators(
    scene: Any,
    animated: AnimatorSetup,
    timeline: Timeline,
    frames: Floats,
    writers: dict[Any, KeyWriter],
) -> None:
    """The artist's constraints stay as they are, since they act after the animators."""
    mixer, seconds = Mixer(scene, timeline), timeline.seconds(frames)
    # All is worked out first, as the new keys replace some that it reads.
    poses = [mixer.poses(one, seconds) for one in animated.pose_blends]
    values = [mixer.values(one, seconds) for one in animated.property_blends]
    for skeleton, (pose, _, keyed) in zip(animated.pose_blends, poses, strict=True):
        _key_bones(skeleton, pose, keyed.any(axis=0), writers[skeleton.obj])
    for track, columns in zip(animated.property_blends, values, strict=True):
        if track.mode:
            turns = rna.turns_of(track.mode, {rna.channel_for(track.mode): columns})
            is_mixed = track.tweens or [part.path for part in track.parts] != [track.path]
            columns = key_writer.in_mode(track.mode, turns, columns[0]) if is_mixed else columns
        indices = [one.index for one in track.own]
        whole = np.tile(numbers_at(track.owner, track.path), (len(frames), 1))
        whole[:, indices] = columns
        bone = actions.bone_in(track.path)
        path = track.path.removeprefix(actions.bone_path(bone).removesuffix("."))
        writers[track.owner].write(*_split(bone, path, track.path), whole, indices)


def _split(bone: str, rest: str, whole: str) -> tuple[str, str]:
    """A bone and a path from it. A bone's custom property has no dot, and stays whole."""
    return (bone, rest[1:]) if bone and rest.startswith(".") else ("", whole)


def _key_bones(skeleton: PoseBlend, poses: Floats, keyed: Floats, writer: KeyWriter) -> None:
    bones = [skeleton.obj.pose.bones[name] for name in skeleton.bones]
    modes = np.array([bone.rotation_mode for bone in bones])
    for mode in sorted(set(modes)):
        columns = np.flatnonzero(modes == mode)
        turns = key_writer.in_mode(mode, poses[:, columns, ROTATION], np.zeros((len(columns), 3)))
        for number, column in enumerate(columns):
            for name, part, values in (
                ("location", LOCATION, poses[:, column, LOCATION]),
                (rna.channel_for(mode), ROTATION, turns[:, number]),
                ("scale", SCALE, poses[:, column, SCALE]),
            ):
                if keyed[column, part.start]:
                    writer.write(bones[column].name, name, values, range(values.shape[1]))
