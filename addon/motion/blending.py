"""This module blends what several animators play, by their priorities and weights."""

import numpy as np

from . import rotations
from .arrays import TINY, Bools, Floats
from .local_offsets import NO_OFFSET, ROTATION


def influences_of(weights: Floats, priorities: Floats, keyed: Bools) -> Floats:
    """Return each animator's influence (times, animators, targets) on each target, from 0 to 1.

    A target here is a bone or a property. `keyed` (animators, targets) marks the targets that each
    animator has keys for. `weights` (times, animators) run from 0 to 100.

    Each target has 100 points of weight to give out. Animators take their weights from those points
    in the order of `priorities` (animators,), highest first. If the animators of one priority ask
    for more points than remain, they divide the remainder in proportion to their weights.
    """
    requested = np.multiply(weights[..., None] / 100, keyed)
    influences, remaining = np.zeros_like(requested), np.ones((len(weights), 1, keyed.shape[1]))
    for priority in np.unique(priorities)[::-1]:
        level = priorities == priority
        total = requested[:, level].sum(axis=1, keepdims=True)
        influences[:, level] = requested[:, level] * np.minimum(remaining / (total + TINY), 1)
        remaining = np.maximum(remaining - total, 0)
    return influences


def normalize_influences(influences: Floats) -> Floats:
    """Scale influences (times, animators, ...) to add up to 1, except where all of them are 0."""
    return influences / (influences.sum(axis=1, keepdims=True) + TINY)


def blend_rotations(quaternions: Floats, influences: Floats) -> Floats:
    """Blend quaternions (times, animators, ..., 4) by influences (times, animators, ...).

    The influences add up to 1. Each rotation is slerped into the blend of the rotations before it,
    so rotations about one axis get their mean angle.
    """
    blend, total = quaternions[:, 0], influences[:, 0]
    for index in range(1, quaternions.shape[1]):
        total = total + influences[:, index]
        factor = influences[:, index] / (total + TINY)
        blend = rotations.slerp(blend, quaternions[:, index], factor[..., None])
    return blend


def blend_poses(poses: Floats, influences: Floats) -> Floats:
    """Blend packed local transforms (times, animators, bones, 10) into one pose for each time.

    Where the influences (times, animators, bones) add up to less than 1, the rest pose fills in.
    """
    remaining = np.maximum(1 - influences.sum(axis=1, keepdims=True), 0)
    influences = np.concatenate([influences, remaining], axis=1)
    poses = np.concatenate([poses, np.broadcast_to(NO_OFFSET, poses[:, :1].shape)], axis=1)
    blend = np.einsum("tab,tabi->tbi", influences, poses)
    blend[..., ROTATION] = blend_rotations(poses[..., ROTATION], influences)
    return blend
