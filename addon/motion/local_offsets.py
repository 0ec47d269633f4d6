"""From swings in the world to the local offsets that make bones show them.

Local transforms are packed as (..., 10): location, quaternion, scale. An offset adds its location
to a bone's, turns it after its own rotation and multiplies its scale, as Blender's Copy Transforms
does with "After Original (Split Channels)".
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from . import rotations
from .arrays import (
    TINY,
    Bools,
    Floats,
    Ints,
    Strings,
    apply,
    cross,
    dot,
    filled,
    inverse,
    norm,
    transposed,
    unit,
)
from .springs.blocks import depths_of
from .springs.model import Swings, Track

LOCATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
NO_OFFSET = np.array([0.0, 0, 0, 1, 0, 0, 0, 1, 1, 1])

# Scale that differs between axes by less than this share is rounding.
_EVEN = 1e-5


class Slack(IntEnum):
    """How a spring shows that it is shorter than the animation has it."""

    SHORTENS = 0
    MOVES_CHILDREN = 1
    MOVES_ITSELF = 2


@dataclass(frozen=True)
class Bones:
    """How the springs' bones are built. Every array is (springs, ...)."""

    parents: Ints
    inherits_rotation: Bools
    inherits_scale: Bools
    modes: Strings
    """Blender's rotation modes, as strings."""
    locks: Bools
    """(springs, 3): the Euler angles that must keep their values."""
    slack: Ints
    is_object: Bools
    """An object's offset moves it along its own turned and scaled axes."""
    tip_axes: Ints
    """Its own axis that points most nearly at the tip."""


@dataclass(frozen=True)
class Samples:
    """The plain animation of the springs' bones. Every array is (frames, springs, ...)."""

    track: Track
    linear: Floats
    """The 3 x 3 part of each bone's world matrix."""
    local: Floats
    """Local transforms, with the artist's constraints taken in."""
    eulers: Floats
    """The artist's Euler angles, which say how many turns a rotation has made."""


def _mirrored(turns: Floats, scales: Floats) -> Floats:
    """The same turns, seen from the other side of a scale's negative axes."""
    if not (scales < 0).any():
        return turns
    signs = np.where(scales < 0, -1.0, 1.0)
    return np.concatenate(
        [turns[..., :1], turns[..., 1:] * signs * signs.prod(axis=-1, keepdims=True)], axis=-1
    )


def with_offsets(local: Floats, offsets: Floats) -> Floats:
    """The local transforms that give the same pose with no offsets."""
    turns = _mirrored(offsets[..., ROTATION], local[..., SCALE])
    both = local + offsets
    both[..., ROTATION] = rotations.multiply(local[..., ROTATION], turns)
    both[..., SCALE] = local[..., SCALE] * offsets[..., SCALE]
    return both


def offsets_for(bones: Bones, samples: Samples, swings: Swings, weights: Floats) -> Floats:
    """Offsets (frames, springs, 10). `weights` broadcasts to (frames, springs)."""
    turns = swings.turns
    if (weights != 1).any():
        turns = rotations.scaled(turns, np.broadcast_to(weights, turns.shape[:-1]))
    if swings.spins.any():
        along = np.broadcast_to((0, 1, 0), (*turns.shape[:-1], 3))
        turns = rotations.multiply(turns, rotations.from_axis_angle(along, swings.spins * weights))
    extents = 1.0 + (swings.extents - 1.0) * weights
    bone_axes = unit(transposed(samples.linear))  # As rows.
    handedness = np.sign(dot(cross(*np.moveaxis(bone_axes, -2, 0)[:2]), bone_axes[..., 2, :]))

    offsets = filled(len(turns), len(bones.parents), NO_OFFSET)
    own = offsets[..., ROTATION]
    own[..., 0] = turns[..., 0] + TINY
    own[..., 1:] = (
        apply(bone_axes, apply(samples.track.axes, turns[..., 1:])) * handedness[..., None]
    )
    own /= norm(own)[..., None]

    # Each bone's world matrix before its own scale: the space in which its offset acts.
    spaces = samples.linear / (np.abs(samples.local[..., None, SCALE]) + TINY)
    spaces[:, ~bones.inherits_scale] = transposed(bone_axes)[:, ~bones.inherits_scale]
    if not bones.inherits_rotation.all() or (extents != 1).any() or _is_uneven(spaces):
        _aim_down_the_chains(bones, samples, spaces, turns, extents, offsets)
    if bones.locks.any():
        _keep_locks(bones, samples, offsets)
    return offsets


def _is_uneven(spaces: Floats) -> bool:
    x, y, z = np.moveaxis(spaces, -1, 0)
    size = dot(x, x)
    errors = (dot(x, y), dot(x, z), dot(y, z), dot(y, y) - size, dot(z, z) - size)
    return any((np.abs(error) > _EVEN * size).any() for error in errors)


def _aim_down_the_chains(
    bones: Bones, samples: Samples, spaces: Floats, turns: Floats, extents: Floats, offsets: Floats
) -> None:
    """Correct each offset for how its parent really carries it, so that its tip lands in place.

    A parent's stretch or uneven scale is handed down, and the child's own scale takes it out again.
    """
    frames, springs = turns.shape[:2]
    track = samples.track
    shown = np.where(bones.slack == Slack.SHORTENS, extents, np.maximum(extents, 1))
    # The spare last entry is what a root's parent, -1, finds.
    swung, carried = np.tile(np.eye(3), (2, frames, springs + 1, 1, 1))
    left_to_children = np.zeros((frames, springs + 1, 3))
    depths = depths_of(bones.parents)
    for level in (np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)):
        parents, axes, space = bones.parents[level], track.axes[:, level], spaces[:, level]
        swing = swung[:, parents] @ axes @ rotations.to_matrices(turns[:, level]) @ transposed(axes)
        carry = np.where(
            bones.inherits_scale[level, None, None], carried[:, parents], swung[:, parents]
        )
        carry = np.where(bones.inherits_rotation[level, None, None], carry, np.eye(3))
        into_space, into_carried = inverse(space), inverse(carry @ space)

        wanted = into_carried @ swing @ space
        scale = norm(transposed(wanted))
        turn = rotations.from_matrices(wanted / (scale[..., None, :] + TINY))
        along = np.eye(3)[bones.tip_axes[level]]
        scale *= 1 + along * (shown[:, level, None] - 1)
        tip = apply(into_space, axes[..., 1]) * scale
        goal = apply(into_carried @ swing, axes[..., 1]) * shown[:, level, None]
        turn = rotations.multiply(
            rotations.between(apply(rotations.to_matrices(turn), tip), goal), turn
        )
        scale *= (norm(goal) / (norm(tip) + TINY))[..., None]
        offsets[:, level, ROTATION], offsets[:, level, SCALE] = turn, scale
        swung[:, level] = swing
        carried[:, level] = (
            carry @ space @ (rotations.to_matrices(turn) * scale[..., None, :]) @ into_space
        )

        slack = apply(swing, axes[..., 1]) * ((extents - shown) * track.lengths)[:, level, None]
        own = (bones.slack[level] == Slack.MOVES_ITSELF)[:, None]
        left_to_children[:, level] = slack * ~own
        moves = apply(into_carried, left_to_children[:, parents] + slack * own)
        if moves.any():
            local = samples.local[:, level]
            of_bones = apply(
                rotations.to_matrices(local[..., ROTATION]), moves * np.sign(local[..., SCALE])
            )
            of_objects = moves / (np.abs(local[..., SCALE]) + TINY)
            offsets[:, level, LOCATION] = np.where(
                bones.is_object[level, None], of_objects, of_bones
            )


def _keep_locks(bones: Bones, samples: Samples, offsets: Floats) -> None:
    locked = bones.locks.any(axis=1)
    for order in set(bones.modes[locked]):
        which = locked & (bones.modes == order)
        local = samples.local[:, which]
        plain = rotations.to_eulers(local[..., ROTATION], order, samples.eulers[:, which])
        swung = with_offsets(local, offsets[:, which])[..., ROTATION]
        kept = np.where(bones.locks[which], plain, rotations.to_eulers(swung, order, plain))
        turns = rotations.multiply(
            rotations.conjugate(local[..., ROTATION]), rotations.from_eulers(kept, order)
        )
        offsets[:, which, ROTATION] = _mirrored(turns, local[..., SCALE])


def changed_parts(offsets: Floats) -> Bools:
    """Which numbers (springs, 10) of offsets (frames, springs, 10) ever do anything."""
    return (np.abs(offsets - NO_OFFSET) > 1e-6).any(axis=0)


def mix(a: Floats, b: Floats, share: float) -> Floats:
    """Packed transforms from a at 0 to b at 1, as linear keys would play them."""
    mixed = a + (b - a) * share
    mixed[..., ROTATION] = rotations.mix(a[..., ROTATION], b[..., ROTATION], share)
    return mixed
