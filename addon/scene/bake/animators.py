"""This module writes the result of animators and tweens as keys."""

import numpy as np
from bpy.types import Scene

from ...motion.arrays import Bools, Floats
from ...motion.local_offsets import LOCATION, ROTATION, SCALE
from ..animators.mixer import Mixer
from ..animators.model import AnimatorSystem, PoseBlend
from ..blender import actions, rna
from ..stored.timeline import Timeline
from .key_writer import KeyWriter, Writers, rotation_curves


def bake_animators(
    scene: Scene, system: AnimatorSystem, timeline: Timeline, frames: Floats, writers: Writers
) -> None:
    """Write the poses and property values that animators and tweens produce as keyframes.

    The artist's constraints stay on, because Blender applies them on top of these keyframes.
    """
    mixer, seconds = Mixer(scene, timeline), timeline.seconds(frames)
    # All is computed first, as the new keys replace some that the mixer reads.
    poses = [mixer.poses(blend, seconds) for blend in system.pose_blends]
    values = [mixer.values(blend, seconds) for blend in system.property_blends]
    for pose_blend, (pose, _, keyed) in zip(system.pose_blends, poses, strict=True):
        _key_bones(pose_blend, frames, pose, keyed.any(axis=0), writers[pose_blend.obj])
    for blend, columns in zip(system.property_blends, values, strict=True):
        if blend.mode and (
            blend.tweens or [source.path for source in blend.inputs] != [blend.path]
        ):
            quaternions = rna.to_quaternions(blend.mode, columns)
            columns = rotation_curves(blend.mode, quaternions, columns[0])
        indices = [scalar.index for scalar in blend.scalars]
        whole = np.tile(rna.numbers_at(blend.owner, blend.path), (len(frames), 1))
        whole[:, indices] = columns
        writers[blend.owner].write(*actions.split_path(blend.path), frames, whole, indices)


def _key_bones(
    blend: PoseBlend, frames: Floats, poses: Floats, keyed: Bools, writer: KeyWriter
) -> None:
    """Key the location, rotation and scale of a blend's bones, wherever `keyed` marks them.

    `poses` (frames, bones, 10) are packed local transforms. `keyed` (bones, 10) marks the numbers
    that the animators set.
    """
    modes = np.array([blend.obj.pose.bones[name].rotation_mode for name in blend.bones])
    for mode in sorted(set(modes)):
        columns = np.flatnonzero(modes == mode)
        curves = rotation_curves(mode, poses[:, columns, ROTATION], np.zeros((len(columns), 3)))
        for column, rotation in zip(columns, curves.swapaxes(0, 1), strict=True):
            for path, part, values in (
                ("location", LOCATION, poses[:, column, LOCATION]),
                (rna.rotation_channel(mode), ROTATION, rotation),
                ("scale", SCALE, poses[:, column, SCALE]),
            ):
                if keyed[column, part.start]:
                    writer.write(blend.bones[column], path, frames, values, range(values.shape[1]))
