"""This module converts the solver's swings to the local offsets that make bones show them.

A local transform is packed as (..., 10): location, quaternion, scale. An offset is such a transform
that is added to a bone's pose. It adds its location, rotates after the bone's own rotation and
multiplies the scale, as Blender's Copy Transforms does with "After Original (Split Channels)".
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from . import arrays, rotations
from .arrays import TINY, Bools, Floats, Ints, Strings, apply, compose, dot, norm, transposed, unit
from .components import depths_of
from .springs.model import Swings, Track

LOCATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
NO_OFFSET = np.array([0.0, 0, 0, 1, 0, 0, 0, 1, 1, 1])

# A scale whose axes differ by less than this fraction counts as uniform.
_UNIFORM_TOLERANCE = 1e-5


class SlackMode(IntEnum):
    """A `SlackMode` says how a bone shows a slack rope, whose tip is nearer than the bone is long.

    With `SHORTENS`, the bone is scaled down along its length. With the other modes it keeps its
    length, and either its children or the bone itself is moved back by the difference.
    """

    SHORTENS = 0
    MOVES_CHILDREN = 1
    MOVES_ITSELF = 2


@dataclass(frozen=True)
class BoneProperties:
    """This class holds the fixed properties of the springs' bones, as arrays (springs, ...)."""

    parents: Ints
    inherits_rotation: Bools
    inherits_scale: Bools
    modes: Strings
    """These are the bones' rotation modes, such as "XYZ" or "QUATERNION"."""
    locks: Bools
    """This mask (springs, 3) marks the Euler angles that must keep their animated values."""
    slack: Ints
    """This is each bone's `SlackMode`, which says how it shows a rope that is not taut."""
    is_object: Bools
    """This mask marks objects, whose offsets move them along their rotated and scaled axes."""
    tip_axes: Ints
    """This is the index of each bone's local axis that points most nearly at its tip."""


@dataclass(frozen=True)
class BoneSamples:
    """This class holds the bones' animation without springs, as arrays (frames, springs, ...)."""

    track: Track
    linear: Floats
    """This is the 3 x 3 part of each bone's world matrix."""
    local: Floats
    """These are the bones' packed local transforms, including the artist's constraints."""
    eulers: Floats
    """These are the artist's Euler angles, which tell how many revolutions a bone has made."""


def _mirrored(quaternions: Floats, scales: Floats) -> Floats:
    """Return the rotations as they appear in axes that a negative scale has mirrored."""
    if not (scales < 0).any():
        return quaternions
    signs = np.where(scales < 0, -1.0, 1.0)
    axes = quaternions[..., 1:] * signs * signs.prod(axis=-1, keepdims=True)
    return np.concatenate([quaternions[..., :1], axes], axis=-1)


def with_offsets(local: Floats, offsets: Floats) -> Floats:
    """Return packed local transforms (..., 10) with the offsets (..., 10) applied to each channel.

    Locations are added, scales are multiplied, and the offset's rotation is in the local axes.
    """
    quaternions = _mirrored(offsets[..., ROTATION], local[..., SCALE])
    combined = local + offsets
    combined[..., ROTATION] = rotations.multiply(local[..., ROTATION], quaternions)
    combined[..., SCALE] = local[..., SCALE] * offsets[..., SCALE]
    return combined


def offsets_for(
    bones: BoneProperties, samples: BoneSamples, swings: Swings, weights: Floats
) -> Floats:
    """Return the local offsets (frames, springs, 10) that make the bones show the swings.

    `weights` broadcasts to (frames, springs). It runs from 0 for no swing to 1 for the full swing.
    """
    quaternions = swings.rotations
    if (weights != 1).any():
        quaternions = rotations.scaled(quaternions, np.broadcast_to(weights, swings.twists.shape))
    if swings.twists.any():
        y_axes = np.broadcast_to((0, 1, 0), (*swings.twists.shape, 3))
        twists = rotations.from_axis_angle(y_axes, swings.twists * weights)
        quaternions = rotations.multiply(quaternions, twists)
    stretch = 1.0 + (swings.length_scales - 1.0) * weights
    bone_axes = unit(transposed(samples.linear))  # Each row is an axis.
    handedness = np.sign(arrays.determinant(transposed(bone_axes)))

    offsets = arrays.filled(len(quaternions), len(bones.parents), NO_OFFSET)
    rotation, world_axes = offsets[..., ROTATION], apply(samples.track.axes, quaternions[..., 1:])
    rotation[..., 0] = quaternions[..., 0] + TINY
    rotation[..., 1:] = apply(bone_axes, world_axes) * handedness[..., None]
    rotation /= norm(rotation)[..., None]

    # An offset acts in the space of its bone's world matrix, before the bone's own scale.
    spaces = samples.linear / (np.abs(samples.local[..., None, SCALE]) + TINY)
    spaces[:, ~bones.inherits_scale] = transposed(bone_axes)[:, ~bones.inherits_scale]
    if not bones.inherits_rotation.all() or (stretch != 1).any() or _is_nonuniform(spaces):
        _aim_at_tips(bones, samples, spaces, quaternions, stretch, offsets)
    if bones.locks.any():
        _keep_locks(bones, samples, offsets)
    return offsets


def _is_nonuniform(spaces: Floats) -> bool:
    """Return whether any of the 3 x 3 matrices has shear or a non-uniform scale."""
    x, y, z = arrays.unstacked(spaces)
    size = dot(x, x)
    errors = (dot(x, y), dot(x, z), dot(y, z), dot(y, y) - size, dot(z, z) - size)
    return any((np.abs(error) > _UNIFORM_TOLERANCE * size).any() for error in errors)


def _aim_at_tips(
    bones: BoneProperties,
    samples: BoneSamples,
    spaces: Floats,
    swings: Floats,
    stretch: Floats,
    offsets: Floats,
) -> None:
    """Change `offsets` in place so that each bone's tip lands where the solver put it.

    A rotation alone misses if bones stretch, have a non-uniform scale or do not inherit rotation. A
    child inherits its parent's stretch and scale, and the child's offset must cancel those, so the
    bones are corrected from the roots down.

    `spaces` (frames, springs, 3, 3) convert from the space that each offset acts in to the world.
    `swings` (frames, springs, 4) are quaternions, and `stretch` (frames, springs) are factors on
    the bones' lengths. Both already include the springs' weights.
    """
    frames, springs = swings.shape[:2]
    shown = np.where(bones.slack == SlackMode.SHORTENS, stretch, np.maximum(stretch, 1))
    lengthening = 1 + np.eye(3)[bones.tip_axes] * (shown[..., None] - 1)
    axes, into_spaces = samples.track.axes, arrays.inverse(spaces)
    own_swings = compose(axes, rotations.to_matrices(swings), transposed(axes))
    tips = apply(into_spaces, axes[..., 1])
    # `solved` is each bone's world rotation away from its animation, as the solver found it.
    # `actual` is the change that the offsets really make, with scale. A root's parent index is -1,
    # which reads the identity in the extra last row.
    solved, actual = (arrays.filled(frames, springs + 1, np.eye(3)) for _ in range(2))
    into_posed_spaces = np.empty_like(spaces)
    depths = depths_of(bones.parents)
    for level in (np.flatnonzero(depths == depth) for depth in range(depths.max() + 1)):
        parents, space = bones.parents[level], _by_frame(spaces, level)
        unscaled, inherited = _by_frame(solved, parents), _by_frame(actual, parents)
        swing = compose(unscaled, _by_frame(own_swings, level))
        np.copyto(inherited, unscaled, where=~bones.inherits_scale[level, None, None])
        inherited[:, ~bones.inherits_rotation[level]] = np.eye(3)
        posed_space = compose(inherited, space)
        into_posed_space = arrays.inverse(posed_space)

        local_swing = compose(into_posed_space, swing)
        wanted = compose(local_swing, space)
        scale = norm(transposed(wanted))
        rotation = rotations.from_matrices(wanted / (scale[..., None, :] + TINY))
        scale *= lengthening[:, level]
        tip = _by_frame(tips, level) * scale
        goal = apply(local_swing, _by_frame(axes[..., 1], level)) * shown[:, level, None]
        correction = rotations.between(apply(rotations.to_matrices(rotation), tip), goal)
        rotation = rotations.multiply(correction, rotation)
        scale *= (norm(goal) / (norm(tip) + TINY))[..., None]
        offsets[:, level, ROTATION], offsets[:, level, SCALE] = rotation, scale
        linear = np.asfortranarray(rotations.to_matrices(rotation)) * scale[..., None, :]
        actual[:, level] = compose(posed_space, linear, _by_frame(into_spaces, level))
        solved[:, level], into_posed_spaces[:, level] = swing, into_posed_space
    if (shortfalls := (stretch - shown) * samples.track.lengths).any():
        slack = apply(solved[:, :-1], axes[..., 1]) * shortfalls[..., None]
        offsets[..., LOCATION] = _slack_moves(bones, samples.local, slack, into_posed_spaces)


def _by_frame(values: Floats, springs: Ints) -> Floats:
    """Return `values[:, springs]` with the frames innermost, which is fast for a few springs."""
    return np.asfortranarray(values[:, springs])


def _slack_moves(
    bones: BoneProperties, local: Floats, slack: Floats, into_spaces: Floats
) -> Floats:
    """Return the offsets' locations (frames, springs, 3) for ropes that show slack by a move.

    `slack` (frames, springs, 3) leads from where each tip would be to where it must be, in the
    world. `into_spaces` (frames, springs, 3, 3) convert to the space that each offset acts in.
    """
    own = slack * (bones.slack == SlackMode.MOVES_ITSELF)[:, None]
    from_parents = (slack - own)[:, bones.parents] * (bones.parents >= 0)[:, None]
    moves = apply(into_spaces, from_parents + own)
    local_axes = rotations.to_matrices(local[..., ROTATION])
    bone_moves = apply(local_axes, moves * np.sign(local[..., SCALE]))
    object_moves = moves / (np.abs(local[..., SCALE]) + TINY)
    return np.where(bones.is_object[:, None], object_moves, bone_moves)


def _keep_locks(bones: BoneProperties, samples: BoneSamples, offsets: Floats) -> None:
    """Change `offsets` in place so that locked Euler angles keep their animated values."""
    locked = bones.locks.any(axis=1)
    for order in set(bones.modes[locked]):
        mask = locked & (bones.modes == order)
        local = samples.local[:, mask]
        animated = rotations.to_eulers(local[..., ROTATION], order, samples.eulers[:, mask])
        swung = with_offsets(local, offsets[:, mask])[..., ROTATION]
        eulers = np.where(bones.locks[mask], animated, rotations.to_eulers(swung, order, animated))
        goal = rotations.from_eulers(eulers, order)
        rotation = rotations.multiply(rotations.conjugate(local[..., ROTATION]), goal)
        offsets[:, mask, ROTATION] = _mirrored(rotation, local[..., SCALE])


def changed_components(offsets: Floats) -> Bools:
    """Return which components (springs, 10) of offsets (frames, springs, 10) ever move a bone."""
    return (np.abs(offsets - NO_OFFSET) > 1e-6).any(axis=0)


def mix(a: Floats, b: Floats, factor: float) -> Floats:
    """Interpolate packed transforms from `a` at 0 to `b` at 1, as linear keys would play them."""
    mixed = a + (b - a) * factor
    mixed[..., ROTATION] = rotations.nlerp(a[..., ROTATION], b[..., ROTATION], factor)
    return mixed
