"""The load on a batch of springs, and its energy to second order around a guess."""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Floats, norm, transposed
from .blocks import Batch
from .constraints import System
from .drive import Mounts
from .elastic import Elastic
from .kinematics import VELOCITY, Joints, Pose, products

# For each tip, a joint sums its (x, y, z, 1) times its tied (x, y, z) and its force, and then its
# ties and its tension alone. This turns the sums into a 6 x 6 matrix of the torque and force that
# resist a rigid motion, with the torque and force that act as a seventh column.
_SQUARES = np.einsum("aim,bin->abmn", VELOCITY, VELOCITY)
_OF_POINT = np.zeros((4, 6, 6, 7))
_OF_POINT[:, :3, :, :6] = _SQUARES[:, :3]
_OF_POINT[3, :3, :, :6] += _SQUARES[:3, 3]
_OF_POINT[:, 3:, :, 6] = VELOCITY
_OF_REST = np.zeros((2, 6, 7))
_OF_REST[0, :, :6] = _SQUARES[3, 3]
_OF_REST[1, :3, :3] = np.eye(3)
_RESISTANCE = np.concatenate([_OF_POINT.reshape(24, 42), _OF_REST.reshape(2, 42)])
# Fewer than half of its entries differ.
_DISTINCT, _ENTRIES = np.unique(_RESISTANCE.T, axis=0, return_inverse=True)
_ENTRIES = _ENTRIES.reshape(6, 7)

# From a turn to the ways in which its Y moves per radian about X and about Z, and to that Y.
_OWN_AXES = rotations.MATRIX_OF_PRODUCTS.reshape(16, 3, 3).T
_WAYS = np.concatenate([_OWN_AXES[2], -_OWN_AXES[0], _OWN_AXES[1, 1:2]])


@dataclass(frozen=True)
class Load:
    """All that acts on the springs during one solve. Every array is (slots, ...)."""

    mounts: Mounts
    lengths: Floats
    anchors: Floats
    """World points that the tips are tied to by their inertia and drag."""
    ties: Floats
    """The stiffness of those ties."""
    push: Floats
    aims: Floats
    """The force on each spring's unit direction, in the frame that its parent carries."""
    joint_stiffness: Floats
    reach: Floats
    limit: Floats
    leeway: Floats
    bracing: Floats | float
    """Stiffness of the tips that steadies the solve, and has no part in the balance."""
    elastic: Elastic | None
    extent_anchors: Floats | float
    extent_ties: Floats | float


class Energy:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        below = transposed(batch.carries).repeat(batch.freedoms, 1).repeat(batch.freedoms, 2)
        # The small excess keeps the matrix regular where one joint undoes another.
        self._related = np.tril(below) + 1e-10 * np.eye(below.shape[1])
        self._sums = np.empty((26, batch.slots))
        self._felt = np.empty((batch.freedoms, 7, batch.slots))

    def system(self, guess: Joints, pose: Pose, load: Load) -> System:
        """Its matrix has only the lower triangle.

        Two joints interact through what the lower one carries, which moves as one rigid body.
        """
        batch, sums = self._batch, self._sums
        arms, own, forces, ties = pose.arms[0, :3], sums[18:24], sums[21:24], sums[24]
        np.add(load.ties, load.bracing, out=ties)
        np.multiply(arms, ties, out=own[:3])
        np.add(load.push.T, (load.anchors - pose.tips).T * load.ties, out=forces)
        np.multiply(arms[:, None], own, out=sums[:18].reshape(3, 6, -1))
        # A bone under load resists turning, as a taut string does. Without this a long hanging
        # chain zigzags at any step that we could afford.
        np.multiply(norm(batch.below(forces).T), load.reach, out=sums[25])

        resistance = batch.below(_DISTINCT.dot(sums)).take(_ENTRIES, 0)
        felt = self._felt
        for motion, own in zip(pose.by_freedom, felt, strict=True):
            np.einsum("kms,ks->ms", resistance, motion, out=own)
        turns = guess.turns.T
        ways = _WAYS.dot(products(turns, turns))
        felt[:2, 6] += np.einsum("ais,is->as", ways[:6].reshape(2, 3, -1), load.aims.T)

        felt = felt.transpose(2, 0, 1).copy()
        matrix = felt.reshape(batch.count, -1, 7)[..., :6] @ transposed(pose.motions)
        matrix *= self._related
        torques = felt[..., 6]
        stiffness = load.joint_stiffness.repeat(batch.freedoms)
        if elastic := load.elastic:
            stiffness[2::3] = elastic.pull + load.extent_ties
            torques[:, 2] += elastic.pull * (ways[6] - guess.extents)
            torques[:, 2] += load.extent_ties * (load.extent_anchors - guess.extents)
        system = System(matrix, torques.reshape(batch.count, -1, 1))
        system.diagonal[:] += stiffness.reshape(batch.count, -1)
        return system
