"""Constraints on distances between points of the springs: links, contacts and friction."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, transposed
from .blocks import Batch
from .constraints import System
from .kinematics import Kinematics, Pose


@dataclass(frozen=True)
class Rows:
    """Gaps that a spring of some stiffness keeps near 0. Every array is (rows, ...).

    A gap grows as a weighted sum of two of `Pose.points` moves along a direction.
    """

    ends: Ints
    weights: Floats
    directions: Floats
    gaps: Floats
    closing: Floats
    """The stiffness while the gap is below 0."""
    opening: Floats
    """The stiffness while it is above."""
    curvature: Floats
    """How fast, per meter, the direction or the lever changes as the points move."""

    def along(self, vectors: Floats) -> Floats:
        """How much moving the points by vectors (2 slots, 3) widens each gap."""
        return dot(np.einsum("re,rei->ri", self.weights, vectors[self.ends]), self.directions)


class Walls:
    """Rows laid out by block, as a constraint on one step."""

    def __init__(self, batch: Batch, kinematics: Kinematics, pose: Pose, rows: Rows) -> None:
        self._batch, self.rows = batch, rows
        self._slots = rows.ends % batch.slots
        blocks = self._slots[:, 0] // batch.size
        counts = np.bincount(blocks, minlength=batch.count)
        places = np.empty(len(blocks), int)
        places[blocks.argsort(kind="stable")] = np.arange(len(blocks))
        self._at = blocks, places - (counts.cumsum() - counts)[blocks]
        self._shape = batch.count, int(counts.max())

        forces = rows.weights[..., None] * rows.directions[:, None]
        arms = transposed(pose.arms[:, :3]).reshape(-1, 3).take(rows.ends, 0)
        wrenches = self.spread(np.concatenate([cross(arms, forces), forces], 2))
        slopes = wrenches.reshape(batch.count, -1, 6) @ transposed(pose.motions)
        slopes = slopes.reshape(*self._shape, 2, -1)
        slopes *= kinematics.moves_point.take(self.spread(rows.ends), 0)
        self.slopes = slopes[:, :, 0] + slopes[:, :, 1]
        """(blocks, rows, unknowns): how each gap grows per unit of change."""
        self._gaps, self._closing, self._opening = (
            self.spread(values[:, None]) for values in (rows.gaps, rows.closing, rows.opening)
        )
        self._stiffness: Floats | float = 0.0
        self._matrix: Floats | None = None

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values (rows, ...) as (blocks, rows, ...), padded with zeros."""
        if self._batch.count == 1:
            return values[None]
        by_block = np.zeros(self._shape + values.shape[1:], values.dtype)
        by_block[self._at] = values
        return by_block

    def stiffness(self, change: Floats) -> Floats:
        """(blocks, rows, 1)"""
        return np.where(self._gaps + self.slopes @ change < 0, self._closing, self._opening)

    def add_to(self, system: System, change: Floats) -> bool:
        """Only the rows that have opened or closed since the last call are worked out again."""
        stiffness = self.stiffness(change)
        gains, self._stiffness = stiffness - self._stiffness, stiffness
        if len(switched := gains.any(axis=(0, 2)).nonzero()[0]):
            slopes = self.slopes.take(switched, 1)
            pushes = transposed(slopes * gains.take(switched, 1))
            if self._matrix is None:
                self._matrix = pushes @ slopes
            else:
                self._matrix += pushes @ slopes
        if not np.count_nonzero(stiffness):
            return False
        assert self._matrix is not None
        system.matrix[:] += self._matrix
        system.torques[:] -= transposed(self.slopes) @ (stiffness * self._gaps)
        return True

    def forces(self, change: Floats) -> Floats:
        """(rows,): how hard each row pushes its gap open."""
        return (-self.stiffness(change) * (self._gaps + self.slopes @ change))[(*self._at, 0)]

    def blocks_with(self, flags: Bools) -> Bools:
        return self.spread(flags).any(axis=1)

    def bracing(self, forces: Floats) -> Floats:
        """(slots,): the sideways stiffness that these forces give each tip, as tension does."""
        shares = np.abs(self.rows.weights * (forces * self.rows.curvature)[:, None])
        sums = np.bincount(self._slots.ravel(), shares.ravel(), self._batch.slots)
        return cast(Floats, sums)  # The stubs overlook that weights make the sums floats.
