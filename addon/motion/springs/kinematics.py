"""Where a batch's springs are for given turns, and how they move when the turns change.

A `change` is (slots, freedoms): the radians by which each spring turns about its own X and Z, and
if it has a third freedom, the share of its length by which it grows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import rotations
from ..arrays import Bools, Floats, transposed, unit
from .blocks import Batch
from .drive import Drive

_FRAME_OF_PRODUCTS = np.zeros((4, 4, 4, 4))
_FRAME_OF_PRODUCTS[..., :3, :3] = rotations.MATRIX_OF_PRODUCTS
_FRAME_OF_PRODUCTS[..., 3, 3] = np.eye(4)
_FRAME_OF_PRODUCTS = _FRAME_OF_PRODUCTS.reshape(16, 16)

# For a point p = (x, y, z, 1), p @ _VELOCITY is the 3 x 6 matrix from a rigid motion (spin, and
# velocity at the origin) to that point's velocity.
_VELOCITY = np.zeros((4, 3, 6))
_VELOCITY[:3, :, :3] = transposed(np.cross(np.eye(3), np.eye(3)[:, None]))
_VELOCITY[3, :, 3:] = np.eye(3)
_VELOCITY = _VELOCITY.reshape(4, 18)

# An axis, as a row, times (p @ _SPIN) is the rigid motion of a spin about that axis through p.
_SPIN = np.zeros((4, 3, 6))
_SPIN[3, :, :3] = np.eye(3)
_SPIN[:3, :, 3:] = np.cross(np.eye(3)[:, None], np.eye(3))
_SPIN = _SPIN.reshape(4, 18)

# turn @ _RATES is the 2 x 4 change of a turn per radian about its own X and Z.
_RATES = rotations.multiply(np.eye(4)[:, None], np.eye(4)[1::2] / 2).reshape(4, 8)


def rates(turns: Floats) -> Floats:
    """(slots, 2, 4): how each turn changes per radian about its own X and Z."""
    return (turns @ _RATES).reshape(-1, 2, 4)


@dataclass(frozen=True)
class Joints:
    turns: Floats
    """(slots, 4)"""
    extents: Floats
    """(slots,): each length, as a share of the animated one."""

    @staticmethod
    def straight(slots: int) -> "Joints":
        return Joints(np.tile(rotations.IDENTITY, (slots, 1)), np.ones(slots))

    def changed(self, turn_rates: Floats, change: Floats) -> "Joints":
        turns = unit(self.turns + np.einsum("sa,saq->sq", change[:, :2], turn_rates))
        return Joints(turns, self.extents + change[:, 2] if change.shape[1] > 2 else self.extents)

    def where(self, which: Bools, other: "Joints") -> "Joints":
        """These for some slots, and the others' for the rest."""
        return Joints(
            np.where(which[:, None], self.turns, other.turns),
            np.where(which, self.extents, other.extents),
        )


@dataclass(frozen=True)
class Pose:
    local: Floats
    """(slots, 4, 4): each tip's frame in the frame that its head would have with no swing."""
    world: Floats
    """(slots, 4, 4): each tip's frame in the world."""
    heads: Floats
    """(slots, 3) in the world."""
    motions: Floats
    """(blocks, unknowns, 6): the rigid motion of all that a spring carries, per unit of change."""

    @property
    def tips(self) -> Floats:
        return self.world[:, :3, 3]

    @cached_property
    def points(self) -> Floats:
        """(2 slots, 3): every tip, then every head."""
        return np.concatenate([self.tips, self.heads])


def animated_frames(batch: Batch, drive: Drive) -> Floats:
    """(steps, slots, 4, 4): each tip's frame with no swing."""
    frames = drive.mounts.copy()
    frames[..., 3] += frames[..., 1] * drive.lengths[..., None]
    for slots, ancestors in batch.rounds:
        frames[:, slots] = frames[:, ancestors] @ frames[:, slots]
    return frames


class Kinematics:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        moves = transposed(batch.carries).repeat(batch.freedoms, axis=2)
        self._moves_tip = moves.repeat(3, axis=1)
        moves = moves.reshape(batch.slots, -1)
        moves_head = np.where(batch.parents[:, None] < 0, 0, moves[batch.parents])
        self.moves_point = np.concatenate([moves, moves_head])
        """(2 slots, unknowns): 1 where an unknown of its block moves one of `Pose.points`."""

    def pose(self, joints: Joints, mounts: Floats, lengths: Floats) -> Pose:
        batch = self._batch
        spans = (lengths * joints.extents)[:, None]
        products = np.einsum("si,sj->sij", joints.turns, joints.turns).reshape(-1, 16)
        local = (products @ _FRAME_OF_PRODUCTS).reshape(-1, 4, 4)
        local[:, :3, 3] = local[:, :3, 1] * spans
        world = mounts @ local
        for slots, ancestors in batch.rounds:
            world[slots] = world.take(ancestors, 0) @ world.take(slots, 0)
        heads = world[:, :, 3] - world[:, :, 1] * spans
        axes = transposed(world[:, :3, 0:3:2]).copy()
        motions = axes @ (heads @ _SPIN).reshape(-1, 3, 6)
        if batch.freedoms == 3:
            motions = np.concatenate([motions, np.zeros((batch.slots, 1, 6))], axis=1)
            motions[:, 2, 3:] = world[:, :3, 1] * lengths[:, None]
        return Pose(local, world, heads[:, :3], motions.reshape(batch.count, -1, 6))

    def jacobian(self, pose: Pose) -> Floats:
        """(blocks, 3 size, unknowns): how far each tip moves per unit of change."""
        velocities = (pose.world[:, :, 3] @ _VELOCITY).reshape(self._batch.count, -1, 6)
        jacobian = velocities @ transposed(pose.motions)
        jacobian *= self._moves_tip
        return jacobian
