"""This module removes the baked keyframes that the motion can do without, within a tolerance."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Scene

from ...motion import rotations
from ...motion.arrays import Floats, inverse, norm
from ...motion.key_reduction import CurveGroup, Hierarchy, matrices_of, reduce_keys
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE
from ...progress import finish
from ..blender import actions, helper_rig, rna
from ..blender.hierarchy import ObjectOrBone, object_and_bones, walk_up
from ..blender.user_constraints import UserConstraints
from ..sampling.sampler import sample
from ..sampling.scene_samples import SceneSamples
from .key_writer import Writers


def _with_descendants(scene: Scene, moved: set[ObjectOrBone]) -> list[ObjectOrBone]:
    """Return these objects and bones with all that is below them, parents first."""
    children = defaultdict(list)
    for obj in sorted(scene.objects, key=lambda obj: obj.name_full):
        for item in object_and_bones(obj):
            children[item.parent()].append(item)
    order = [(item, item in moved) for item in children[None]]
    for item, is_moved in order:
        order += [(child, is_moved or child in moved) for child in children[item]]
    return [item for item, is_moved in order if is_moved]


def _constraint_inputs(scene: Scene) -> set[ObjectOrBone]:
    """Return the objects and bones that the artist's constraints target, and their ancestors.

    These keep all their keys, because a constraint can magnify a small error without bound.
    """
    owners = (owner for obj in scene.objects for owner in helper_rig.constrained_in(obj))
    targets = (target for owner in owners for target in UserConstraints().targets(owner))
    return {item for target in targets for item in walk_up(target, ObjectOrBone.parent)}


def _worlds(scene: Scene, items: list[ObjectOrBone], frames: Floats) -> Floats:
    """Sample the world matrices (frames, items, 4, 4) of objects and bones."""
    armatures = list(dict.fromkeys(obj for obj, bone in items if bone))
    samples = finish(sample(scene, SceneSamples(frames, (item.obj for item in items), armatures)))
    worlds = {ObjectOrBone(obj): samples.world(obj) for obj in samples.worlds}
    for obj in armatures:
        bones = samples.world(obj)[:, None] @ samples.pose(obj)
        worlds |= zip(object_and_bones(obj)[1:], bones.swapaxes(0, 1), strict=True)
    return np.stack([worlds[item] for item in items], axis=1)


def _reach(item: ObjectOrBone) -> float:
    """Return how far a bone's tip, or an object's farthest corner, is from its origin."""
    if item.bone:
        return item.rest_bone.length
    return 0 if item.obj.pose else float(norm(np.array(item.obj.bound_box)).max())


def _quaternion_curves(mode: str, values: Floats) -> Floats:
    return rotations.without_flips(rna.to_quaternions(mode, values))


def reduce_baked_keys(
    scene: Scene, writers: Writers, frames: Floats, tolerance: float | None
) -> float:
    """Rewrite the baked transform channels with fewer keys, and return the fraction of keys kept.

    No bone's tip or object's corner moves by more than `tolerance` meters. None stands for a
    default that is too small to see.
    """
    exact = _constraint_inputs(scene)
    channels = (pair for writer in writers.values() for pair in writer.written.items())
    written = {(item, path): channel for (item, path), channel in channels if item not in exact}
    items = _with_descendants(scene, {item for item, _ in written})
    if not items or len(frames) < 3:
        return 1
    indices: dict[ObjectOrBone | None, int] = {item: index for index, item in enumerate(items)}
    groups: dict[tuple[str, str], dict[ObjectOrBone, Floats]] = defaultdict(dict)
    for (item, path), channel in written.items():
        mode: str = item.owner.rotation_mode if path.startswith("rotation") else ""
        if item in indices and (not mode or path == rna.rotation_channel(mode)):
            rows = np.abs(channel.frames[:, None] - frames).argmin(axis=0)
            groups[path, mode][item] = channel.values[rows]

    local, curves = np.tile(NO_OFFSET, (len(frames), len(items), 1)), []
    for (path, mode), group in groups.items():
        columns = np.array([indices[item] for item in group])
        part = ROTATION if mode else LOCATION if path == "location" else SCALE
        curve = CurveGroup(columns, part, np.stack(list(group.values()), axis=1))
        curves.append(replace(curve, decode=partial(_quaternion_curves, mode)) if mode else curve)
        local[:, columns, part] = curves[-1].decode(curve.values)
    worlds = _worlds(scene, items, frames)
    parents = np.array([indices.get(item.parent(), -1) for item in items])
    above = np.where((parents < 0)[:, None, None], np.eye(4), worlds[:, parents])
    # `before` is the rest of each local matrix, including the channels that are not baked.
    before = inverse(above) @ worlds @ inverse(matrices_of(local))
    hierarchy = Hierarchy(parents, np.array(list(map(_reach, items))), local, before)
    kept = reduce_keys(frames, hierarchy, curves, tolerance)

    for ((path, _), group), masks in zip(groups.items(), kept, strict=True):
        for (item, values), mask in zip(group.items(), masks.T, strict=True):
            writer, full_path = writers[item.obj], actions.bone_path(item.bone) + path
            kept_frames = frames[mask] * writer.remap
            for index in written[item, path].indices:
                writer.baked.write(full_path, index, kept_frames, values[mask, index])
    return float(np.hstack(kept).mean()) if kept else 1
