"""Drops the baked keys that a tolerance allows."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats, inverse, norm, transposed
from ...motion.key_reduction import Curves, Hierarchy, matrices_of, reduce_keys
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from ..blender import actions, rna
from ..blender.actions import SlottedAction
from ..blender.helper_rig import owners_in
from ..blender.user_constraints import Constraints
from ..sampling.sampler import sampling

Key = tuple[Any, str]
"""An object, and one of its bones or "" for itself."""

Written = dict[tuple[Any, str, str], tuple[Floats, Floats, list[int]]]
"""For an object, bone and channel: its frames in the action, its values, and the keyed indices."""


def _parent(key: Key) -> Key | None:
    obj, bone = key
    if bone:
        return obj, parent.name if (parent := obj.data.bones[bone].parent) else ""
    pose = obj.parent and obj.parent.pose
    on_bone = pose and obj.parent_type == "BONE" and obj.parent_bone in pose.bones
    return obj.parent and (obj.parent, obj.parent_bone if on_bone else "")


def _carried(scene: Any, moved: set[Key]) -> list[Key]:
    """These, and all that they carry, parents first."""
    children = defaultdict(list)
    for obj in sorted(scene.objects, key=lambda obj: obj.name_full):
        for key in [(obj, name) for name in ("", *(obj.pose.bones.keys() if obj.pose else ()))]:
            children[_parent(key)].append(key)
    order = [(key, key in moved) for key in children[None]]
    for key, is_moved in order:
        order += [(child, is_moved or child in moved) for child in children[key]]
    return [key for key, is_moved in order if is_moved]


def _watched(scene: Any) -> set[Key]:
    """What constraints look at, and all that carries it. Its errors could grow without bound."""
    owners = (owner for obj in scene.objects for owner in owners_in(obj) if owner.constraints)
    found = [target for owner in owners for target in Constraints().targets(owner)]
    found = [(obj, bone if obj.pose and bone in obj.pose.bones else "") for obj, bone in found]
    for key in found:
        found += [above] if (above := _parent(key)) and above not in found else []
    return set(found)


def _worlds(scene: Any, keys: list[Key], frames: Floats) -> Floats:
    objects = list(dict.fromkeys(obj for obj, _ in keys))
    rows = []
    with sampling(scene, objects) as sample:
        for depsgraph in map(sample, frames):
            row = []
            for obj, world in zip(objects, rna.worlds_of(objects, depsgraph), strict=True):
                bones = obj.evaluated_get(depsgraph).pose.bones if obj.pose else None
                poses = rna.read_all(bones, "matrix", 16) if bones else np.empty(0)
                row += [world[None], world @ transposed(poses.reshape(-1, 4, 4))]
            rows.append(np.concatenate(row))
    order = [
        (obj, name)
        for obj in objects
        for name in ("", *(obj.pose.bones.keys() if obj.pose else ()))
    ]
    numbers = {key: number for number, key in enumerate(order)}
    return np.array(rows)[:, [numbers[key] for key in keys]]


def _reach(key: Key) -> float:
    obj, bone = key
    if bone:
        return obj.data.bones[bone].length
    return 0 if obj.pose else float(norm(np.array(obj.bound_box)).max())


def _decode(mode: str, values: Floats) -> Floats:
    turns = rna.turns_of(mode, {rna.channel_for(mode): values})
    return rotations.without_flips(turns)


def thin(
    scene: Any,
    written: Written,
    takes: dict[Any, SlottedAction],
    frames: Floats,
    remap: float,
    tolerance: float | None,
) -> float:
    """Rewrites the channels, and returns the share of their keys that is left."""
    watched = _watched(scene)
    written = {name: one for name, one in written.items() if name[:2] not in watched}
    keys = _carried(scene, {(obj, bone) for obj, bone, _ in written})
    if not keys or len(frames) < 3:
        return 1
    numbers = {key: number for number, key in enumerate(keys)}
    groups = defaultdict(list)
    for (obj, bone, channel), (times, values, _) in written.items():
        owner = obj.pose.bones[bone] if bone else obj
        mode = owner.rotation_mode if channel.startswith("rotation") else ""
        if (obj, bone) in numbers and (not mode or channel == rna.channel_for(mode)):
            on_frames = values[np.abs(times[:, None] - frames * remap).argmin(axis=0)]
            groups[channel, mode].append(((obj, bone, channel), on_frames))
    local, curves = np.tile(NO_OFFSET, (len(frames), len(keys), 1)), []
    for (channel, mode), group in groups.items():
        nodes = np.array([numbers[name[:2]] for name, _ in group])
        part = ROTATION if mode else LOCATION if channel == "location" else SCALE
        more: Any = {"decode": partial(_decode, mode)} if mode else {}
        curves.append(
            Curves(nodes, part, np.stack([values for _, values in group], axis=1), **more)
        )
        local[:, nodes, part] = curves[-1].decode(curves[-1].values)

    worlds = _worlds(scene, keys, frames)
    parents = np.array([numbers.get(_parent(key) or ("", ""), -1) for key in keys])
    above = np.where((parents < 0)[:, None, None], np.eye(4), worlds[:, parents])
    # The channels that are not baked go here too.
    before = inverse(above) @ worlds @ inverse(matrices_of(local))
    hierarchy = Hierarchy(parents, np.array(list(map(_reach, keys))), local, before)
    kept = reduce_keys(frames, hierarchy, curves, tolerance)
    for group, masks in zip(groups.values(), kept, strict=True):
        for ((obj, bone, channel), values), mask in zip(group, masks.T, strict=True):
            for index in written[obj, bone, channel][2]:
                path = actions.bone_path(bone) + channel
                takes[obj].write(path, index, frames[mask] * remap, values[mask, index])
    return float(np.hstack(kept).mean()) if kept else 1
