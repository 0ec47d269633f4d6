"""One step's system of equations, and its solution under constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Bools, Floats
from .cholesky import Solver

_ROUNDS = 12
_CONVERGED = 1e-5


@dataclass(frozen=True)
class System:
    """An energy to second order: its minimum is where `matrix @ change = torques`."""

    matrix: Floats
    """(blocks, unknowns, unknowns)"""
    torques: Floats
    """(blocks, unknowns, 1)"""

    @property
    def diagonal(self) -> Floats:
        """A view (blocks, unknowns) that may be written."""
        return self.matrix.reshape(len(self.matrix), -1)[:, :: self.matrix.shape[1] + 1]


class Constraint(Protocol):
    """Something that acts as a very stiff spring once it is violated."""

    def add_to(self, system: System, change: Floats) -> bool:
        """Add its energy around a change (blocks, unknowns, 1), and say whether it has any."""


def solve(
    solver: Solver, system: System, constraints: Sequence[Constraint]
) -> tuple[Floats, Bools]:
    """The change that minimizes the energy, and the blocks that a constraint acted on.

    This is Newton's method, from no change at all.

    What pressed on a constraint in the last step still violates it a little, so a resting contact
    is right in the first round. Each block stops on its own, whatever the others do.
    """
    change = np.zeros_like(system.torques)
    unsettled = np.ones(len(change), bool)
    bound, was_free = ~unsettled, False
    for number in range(_ROUNDS):
        whole = System(system.matrix.copy(), system.torques.copy())
        matrix, torques = whole.matrix, whole.torques
        is_free = not sum(one.add_to(whole, change) for one in constraints)
        if was_free and is_free:
            break
        was_free = is_free
        if not is_free and not bound.all():
            bound |= unsettled & (torques != system.torques).any(axis=(1, 2))
        if number:
            # About how far the torque that is left over would turn each joint.
            errors = (torques - matrix @ change)[..., 0] / system.diagonal
            unsettled &= np.abs(errors).max(axis=1) > _CONVERGED
            if not np.count_nonzero(unsettled):
                break
        change[unsettled] = solver.solve(matrix, torques, is_whole=True)[unsettled]
    return change, bound
