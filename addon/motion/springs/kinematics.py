"""Where a batch's springs are for given turns, and how they move when the turns change.

A `change` is (slots, freedoms): the radians by which each spring turns about its own X and Z, and
if it has a third freedom, the share of its length by which it grows. A rigid motion is six
numbers: the spin, and the velocity that it has at the head of its chain's root.

This runs in every step, where the cost is the number of numpy calls. So whatever is linear in the
products of two vectors' parts is found by one outer product and one constant matrix.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import rotations
from ..arrays import Bools, Floats, transposed, unit
from .blocks import Batch
from .drive import Drive, Mounts

_BASIS = np.eye(4)
_PRODUCT = rotations.multiply(_BASIS[:, None], _BASIS).reshape(16, 4).T.copy()
_AXES = rotations.MATRIX_OF_PRODUCTS.T.swapaxes(2, 3).reshape(9, 16).copy()

VELOCITY = np.zeros((4, 3, 6))
"""For a point (x, y, z, 1), the 3 x 6 matrix from a rigid motion to that point's velocity."""
VELOCITY[:3, :, :3] = transposed(np.cross(np.eye(3), np.eye(3)[:, None]))
VELOCITY[3, :, 3:] = np.eye(3)
_VELOCITY = VELOCITY.swapaxes(0, 1).reshape(3, 24)

# From a spring's three axes and its head (x, y, z, 1) to the rigid motion of each freedom.
_MOTIONS = np.zeros((3, 3, 4, 3, 6))
_MOTIONS[[0, 2], :, 3, [0, 1], :3] = np.eye(3)
_MOTIONS[[0, 2], :, :3, [0, 1], 3:] = np.cross(np.eye(3), np.eye(3)[:, None])
_MOTIONS[1, :, 3, 2, 3:] = np.eye(3)
_OF_TURNS, _OF_ALL = _MOTIONS[::2, ..., :2, :].reshape(24, 12).T, _MOTIONS.reshape(36, 18).T

# From a turn, to its change per radian about its own X and Z.
_RATES = rotations.multiply(_BASIS[:, None], _BASIS[1::2] / 2)
_GAIN = _RATES.reshape(8, 4).T.copy()


def products(a: Floats, b: Floats) -> Floats:
    """Each row of a (m, slots) times each of b (n, slots), as (m n, slots)."""
    return (a[:, None] * b).reshape(-1, b.shape[1])


def rates(turns: Floats) -> Floats:
    """(slots, 2, 4): how each turn changes per radian about its own X and Z."""
    return (turns @ _RATES.reshape(4, 8)).reshape(-1, 2, 4)


def directions(turns: Floats) -> Floats:
    """(slots, 3): where each turn takes Y."""
    return _AXES[3:6].dot(products(turns.T, turns.T)).T


def turned(turns: Floats, change: Floats) -> Floats:
    """The turns after a change, to first order and so not of length 1."""
    return turns + (_GAIN.dot(products(turns.T, change[:, :2].T.copy()))).T


@dataclass(frozen=True)
class Joints:
    turns: Floats
    """(slots, 4)"""
    extents: Floats
    """(slots,): each length, as a share of the animated one."""

    @staticmethod
    def straight(slots: int) -> "Joints":
        return Joints(rotations.IDENTITY[:, None].repeat(slots, axis=1).T, np.ones(slots))

    def changed(self, change: Floats) -> "Joints":
        turns = unit(turned(self.turns, change))
        return Joints(turns, self.extents + change[:, 2] if change.shape[1] > 2 else self.extents)

    def where(self, which: Bools, other: "Joints") -> "Joints":
        """These for some slots, and the others' for the rest."""
        return Joints(
            np.where(which[:, None], self.turns, other.turns),
            np.where(which, self.extents, other.extents),
        )


@dataclass(frozen=True)
class Pose:
    axes: Floats
    """(slots, 3, 3) in the world."""
    tips: Floats
    """(slots, 3) in the world."""
    arms: Floats
    """(2, 4, slots): the tips and heads as (x, y, z, 1), from the head of their chain's root.

    That keeps the sums of their squares exact far from the world's origin.
    """
    by_freedom: Floats
    """(freedoms, 6, slots): the rigid motion of all that a spring carries, per unit of change."""
    motions: Floats
    """The same as (blocks, unknowns, 6)."""

    @cached_property
    def heads(self) -> Floats:
        """(slots, 3) in the world."""
        return self.tips + (self.arms[1, :3] - self.arms[0, :3]).T

    @cached_property
    def points(self) -> Floats:
        """(2 slots, 3): every tip, then every head."""
        return np.ascontiguousarray(np.concatenate([self.tips, self.heads]))


def animated_frames(batch: Batch, drive: Drive) -> Floats:
    """(steps, slots, 4, 4): each tip's frame with no swing."""
    frames = np.tile(np.eye(4), (len(drive.lengths), batch.slots + 1, 1, 1))
    own = frames[:, :-1]
    own[..., :3, :3] = rotations.to_matrices(drive.mounts.turns)
    own[..., :3, 3] = drive.mounts.places + own[..., :3, 1] * drive.lengths[..., None]
    for ancestors in batch.rounds:
        frames = frames[:, ancestors] @ frames
    return frames[:, :-1]


class Kinematics:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        moves = transposed(batch.carries).repeat(batch.freedoms, axis=2).reshape(batch.slots, -1)
        moves_head = np.where(batch.parents[:, None] < 0, 0, moves[batch.parents])
        self.moves_point = np.concatenate([moves, moves_head])
        """(2 slots, unknowns): 1 where an unknown of its block moves one of `Pose.points`."""
        # The spare last entry is what a root's parent, -1, finds.
        self._own = Joints.straight(batch.slots + 1).turns.T
        self._ones = np.ones((2, 4, batch.slots))

    def pose(self, joints: Joints, mounts: Mounts, lengths: Floats) -> Pose:
        batch, world = self._batch, self._own
        world[:, :-1] = _PRODUCT.dot(products(mounts.turns.T, joints.turns.T))
        for ancestors in batch.rounds:
            world = _PRODUCT.dot(products(world.take(ancestors, 1), world))
        axes = _AXES.dot(products(world, world)).reshape(3, 3, -1)
        axes[..., -1] = 0  # A root's place is its chain's origin.
        places = mounts.places.T
        spans = np.einsum("ais,as->is", axes.take(batch.parents, 2), places)
        axes = axes[..., :-1]
        bones = axes[1] * (lengths * joints.extents)
        spans += bones

        arms, tips = self._ones.copy(), batch.above(spans)
        arms[0, :3], arms[1, :3] = tips, tips - bones
        if batch.freedoms == 2:
            motions = _OF_TURNS.dot((axes[::2, :, None] * arms[1]).reshape(24, -1))
        else:
            motions = _OF_ALL.dot((axes[:, :, None] * arms[1]).reshape(36, -1))
            motions[15:] *= lengths
        tips += places.take(batch.roots, 1)
        by_block = motions.T.copy().reshape(batch.count, -1, 6)
        return Pose(axes.T, tips.T, arms, motions.reshape(batch.freedoms, 6, -1), by_block)

    def tip_moves(self, pose: Pose, change: Floats) -> Floats:
        """(slots, 3): how far a small change moves each tip."""
        own = np.einsum(
            "aks,as->ks", pose.by_freedom, change.reshape(self._batch.slots, -1).T.copy()
        )
        return _VELOCITY.dot(products(pose.arms[0], self._batch.above(own))).T
