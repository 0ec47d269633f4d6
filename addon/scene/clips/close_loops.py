"""This module blends away the gap in the keys of a cycle that only nearly closes."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from bpy.types import ID

from ...motion.arrays import Floats, dot
from ...motion.body_motion import is_travel
from ..blender import actions, rna, temp_data
from ..blender.actions import SlottedAction
from ..stored.timeline import Timeline, merged
from . import loop_detection

# The gap is spread over this many seconds at the end, or over half of a shorter cycle.
_BLEND_SECONDS = 0.5
_NO_GAP = 1e-6


def _gap(path: str, values: Floats) -> Floats:
    """Return what takes a channel's last value to its first. Root motion is left as it is."""
    gap = values[0] - values[-1]
    if path.endswith("rotation_quaternion") and dot(values[0], values[-1]) < 0:
        return -values[0] - values[-1]
    if path.endswith("rotation_euler"):
        return (gap + np.pi) % (2 * np.pi) - np.pi
    return gap * ~is_travel(values[..., None]) if path.endswith("location") else gap


def close_gaps(slotted: SlottedAction, timeline: Timeline) -> None:
    """Rewrite an action's transforms and shape keys so that they end as they start."""
    start, end = timeline.start * timeline.remap, timeline.end * timeline.remap
    span = min(_BLEND_SECONDS * timeline.fps * timeline.remap, (end - start) / 2)
    regular = timeline.frames() * timeline.remap
    for _, path, curves in loop_detection.channels_of([(None, slotted)]):
        if path.rpartition(".")[2] in rna.REST_VALUES or path.startswith("key_blocks["):
            gap = _gap(path, loop_detection.values_of(curves, regular))
            if np.abs(gap).max() > _NO_GAP:
                keys = actions.key_frames(curves)
                frames = merged(regular, keys[(start < keys) & (keys < end)])
                x = np.clip(1 + (frames - end) / span, 0, 1)[:, None]
                values = loop_detection.values_of(curves, frames) + gap * x * x * (3 - 2 * x)
                for index, column in zip([c.array_index for c in curves], values.T, strict=True):
                    slotted.write(path, index, frames, column)


@contextmanager
def gaps_closed(owners: Iterable[ID], timeline: Timeline) -> Iterator[None]:
    """Have these data-blocks play closed copies of their actions, inside the `with` block."""
    with ExitStack() as stack:
        for owner in owners:
            if source := actions.action_in(owner.animation_data):
                copy = actions.new_action(owner, temp_data.NAME, source)
                stack.callback(temp_data.remove, [temp_data.marked(copy.action)])
                stack.callback(actions.assign, owner, source)
                close_gaps(copy, timeline)
                actions.assign(owner, copy)
        yield
