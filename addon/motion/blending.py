"""Blends clips by priority and weight."""

import numpy as np

from . import rotations
from .arrays import TINY, Bools, Floats
from .local_offsets import NO_OFFSET, ROTATION


def shares_of(weights: Floats, priorities: Floats, keyed: Bools) -> Floats:
    """Each animator's share (times, animators, targets) of each target, from 0 to 1.

    `weights` (times, animators) are out of 100, and `keyed` (animators, targets) is what each keys.
    """
    asked = np.multiply(weights[..., None] / 100, keyed)
    shares, left = np.zeros_like(asked), np.ones((len(weights), 1, keyed.shape[1]))
    for priority in np.unique(priorities)[::-1]:
        level = priorities == priority
        total = asked[:, level].sum(axis=1, keepdims=True)
        shares[:, level] = asked[:, level] * np.minimum(left / (total + TINY), 1)
        left = np.maximum(left - total, 0)
    return shares


def scaled_to_whole(shares: Floats) -> Floats:
    return shares / (shares.sum(axis=1, keepdims=True) + TINY)


def blend_rotations(turns: Floats, shares: Floats) -> Floats:
    """Turns (times, animators, ..., 4) by shares (times, animators, ...) that add up to 1.

    Each in turn is mixed into those before it, so turns about one axis get their mean angle.
    """
    blend, so_far = turns[:, 0], shares[:, 0]
    for number in range(1, turns.shape[1]):
        so_far = so_far + shares[:, number]
        part = shares[:, number] / (so_far + TINY)
        blend = rotations.slerp(blend, turns[:, number], part[..., None])
    return blend


def blend_poses(poses: Floats, shares: Floats) -> Floats:
    """Packed local transforms (times, animators, bones, 10). What is left goes to the rest pose."""
    left = np.maximum(1 - shares.sum(axis=1, keepdims=True), 0)
    shares = np.concatenate([shares, left], axis=1)
    poses = np.concatenate([poses, np.broadcast_to(NO_OFFSET, poses[:, :1].shape)], axis=1)
    blend = np.einsum("tab,tabi->tbi", shares, poses)
    blend[..., ROTATION] = blend_rotations(poses[..., ROTATION], shares)
    return blend
