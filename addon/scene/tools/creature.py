"""This module measures a creature's size and pace, which presets are fitted to."""

import numpy as np
from bpy.types import FCurve, Object

from ...formats.preset_library import Creature
from ...motion.arrays import apply
from ..blender import rna
from ..blender.actions import SlottedAction
from ..clips import clip_library
from ..stored.timeline import timeline_of

# An armature with fewer bones than this beside its chains is a prop, whose size tells nothing.
_FEWEST_BONES = 6

# The pace of an action is measured on at most about this many of its F-curves.
_MOST_CURVES = 60


def _motion_of(curve: FCurve) -> tuple[float, float]:
    """Return a curve's range, and about how many times a frame it swings back and forth.

    The speed is averaged over the distance covered, so that holding still does not lower it.
    """
    frames, values = rna.read_all(curve.keyframe_points, "co", 2).astype(float).T
    steps, extent = np.abs(np.diff(values)), float(np.ptp(values))
    if not 1e-3 < extent < np.inf:
        return 0, 0
    speed = np.average(steps / np.maximum(np.diff(frames), 1e-3), weights=steps)
    return extent, float(speed) / (2.3 * extent)  # That factor is 2 for a zigzag, 2.5 for a sine.


def _rate_of(slotted: SlottedAction) -> float:
    """Return the median swings a frame of an action's larger motions, or 0 if it holds still."""
    curves = [curve for curve in slotted.curves if len(curve.keyframe_points) > 1]
    turns = [curve for curve in curves if "rotation" in curve.data_path]
    moves = [curve for curve in curves if curve.data_path.endswith("location")]
    for group in filter(None, (turns, moves)):
        # An odd stride does not land on the same number of every quaternion.
        motions = np.array(list(map(_motion_of, group[:: len(group) // _MOST_CURVES | 1])))
        extents, rates = motions.T
        if extents.any():
            return float(np.median(rates[extents > extents.max() / 4]))
    return 0


def _pace(armature: Object) -> float | None:
    """Return the swings a second of an armature's livelier clips, or None if it has no motion."""
    if not armature.users_scene:
        return None
    scene = armature.users_scene[0]
    clips = clip_library.all_clips(scene).values()
    played = [clip.actions[armature] for clip in clips if armature in clip.actions]
    rates, timeline = list(filter(None, map(_rate_of, played))), timeline_of(scene)
    return float(np.percentile(rates, 75)) * timeline.fps * timeline.remap if rates else None


def measure(armature: Object, chain_bones: int) -> Creature:
    """Return the size and pace of an armature, of whose bones `chain_bones` are to swing."""
    heads = rna.read_all(rna.armature_data(armature).bones, "head_local", 3)
    extents = np.ptp(apply(np.array(armature.matrix_world)[:3, :3], heads), axis=0)
    has_body = len(heads) - chain_bones >= _FEWEST_BONES
    return Creature(float(extents.max()) if has_body else None, _pace(armature))
