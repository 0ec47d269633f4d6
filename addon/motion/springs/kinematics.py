"""Where a batch's springs are for given turns, and how they move when the turns change.

A spring turns about its own X and Z. A `change` is (slots, 2): those two angles in radians.
"""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Floats, transposed, unit
from .blocks import Batch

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


def turned(turns: Floats, turn_rates: Floats, change: Floats) -> Floats:
    return unit(turns + np.einsum("sa,saq->sq", change, turn_rates))


@dataclass(frozen=True)
class Pose:
    local: Floats
    """(slots, 4, 4): each tip's frame in the frame that its head would have with no swing."""
    world: Floats
    """(slots, 4, 4): each tip's frame in the world."""
    heads: Floats
    """(slots, 4): world points."""
    motions: Floats
    """(blocks, 2 size, 6): the rigid motion of all that a spring carries, per unit of change."""

    @property
    def tips(self) -> Floats:
        return self.world[:, :3, 3]


class Kinematics:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._moves_tip = transposed(batch.carries).repeat(3, axis=1).repeat(2, axis=2)

    def pose(self, turns: Floats, mounts: Floats, lengths: Floats) -> Pose:
        products = np.einsum("si,sj->sij", turns, turns).reshape(-1, 16)
        local = (products @ _FRAME_OF_PRODUCTS).reshape(-1, 4, 4)
        local[:, :3, 3] = local[:, :3, 1] * lengths[:, None]
        world = mounts @ local
        for slots, ancestors in self._batch.rounds:
            world[slots] = world.take(ancestors, 0) @ world.take(slots, 0)
        heads = world[:, :, 3] - world[:, :, 1] * lengths[:, None]
        axes = transposed(world[:, :3, 0:3:2]).copy()
        motions = axes @ (heads @ _SPIN).reshape(-1, 3, 6)
        return Pose(local, world, heads, motions.reshape(self._batch.count, -1, 6))

    def jacobian(self, pose: Pose) -> Floats:
        """(blocks, 3 size, 2 size): how far each tip moves per unit of change."""
        velocities = (pose.world[:, :, 3] @ _VELOCITY).reshape(self._batch.count, -1, 6)
        jacobian = velocities @ transposed(pose.motions)
        jacobian *= self._moves_tip
        return jacobian
