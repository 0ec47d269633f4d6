"""Tells whether an animation ends as it starts."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...motion.arrays import Floats, norm
from ..blender import actions
from ..blender.actions import SlottedAction
from ..stored.timeline import Timeline

# A source loops when no channel differs by more than this between its ends.
_CLOSED = 1e-3

# A traveling root's velocities at the two ends may differ by this share of its mean one.
_EVEN = 0.5


def _is_closed(path: str, first: Floats, last: Floats) -> bool:
    gap = np.abs(first - last)
    if path.endswith("rotation_quaternion"):
        gap = min(gap, np.abs(first + last), key=np.max)
    elif path.endswith("rotation_euler"):
        gap = np.abs((gap + np.pi) % (2 * np.pi) - np.pi)
    return gap.max() <= _CLOSED * max(1, np.abs(first).max() if "location" in path else 1)


def _is_root_motion(owner: Any, path: str, values: Floats, frames: Floats) -> bool:
    """An object, a root bone or its child that goes on traveling, and does not start and stop."""
    name = actions.bone_in(path)
    bone = owner.pose.bones.get(name) if name and getattr(owner, "pose", None) else None
    if path != actions.bone_path(name) + "location" or (bone and bone.parent_recursive[1:]):
        return False
    velocities = np.diff(values, axis=0) / np.diff(frames)[:, None]
    mean = (values[-1] - values[0]) / (frames[-1] - frames[0])
    first, last = velocities[0], velocities[-1]
    return bool(
        norm(first - last) <= _EVEN * norm(mean)
        and min(first @ mean, last @ mean) > mean @ mean / 3
    )


def ends_as_it_starts(takes: list[tuple[Any, SlottedAction]], timeline: Timeline) -> bool:
    """For takes with their data-blocks. A cycle may carry its root along."""
    start, end = timeline.start * timeline.remap, timeline.end * timeline.remap
    if end <= start:
        return False
    step = min((end - start) / 16, 1)
    frames = np.concatenate([[start], np.linspace(start + step, end - step, 6), [end]])
    columns = defaultdict(list)
    for owner, take in takes:
        for curve in take.curves:
            if not curve.mute:
                columns[owner, take, curve.data_path].append(list(map(curve.evaluate, frames)))
    travels = cycles = False
    for (owner, _, path), values in ((key, np.transpose(one)) for key, one in columns.items()):
        if _is_closed(path, values[0], values[-1]):
            cycles |= bool(np.ptp(values, axis=0).max() > _CLOSED)
        elif _is_root_motion(owner, path, values, frames):
            line = values[0] + np.outer((frames - start) / (end - start), values[-1] - values[0])
            travels, cycles = True, cycles or bool(np.abs(values - line).max() > _CLOSED)
        else:
            return False
    return cycles if travels else bool(columns)
