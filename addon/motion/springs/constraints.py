"""One step's system of equations, and its solution under constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Floats

_ROUNDS = 12
_CONVERGED = 1e-5


@dataclass(frozen=True)
class System:
    """An energy to second order: its minimum is where `matrix @ change = torques`."""

    matrix: Floats
    """(blocks, unknowns, unknowns)"""
    torques: Floats
    """(blocks, unknowns, 1)"""


class Constraint(Protocol):
    """Something that acts as a very stiff spring once it is violated."""

    def near(self, change: Floats) -> System | None:
        """Its energy around a change (blocks, unknowns, 1), or None where nothing violates it."""


def solve(system: System, constraints: Sequence[Constraint]) -> Floats:
    """The change that minimizes the energy, by Newton's method from no change at all.

    What pressed on a constraint in the last step still violates it a little, so a resting contact
    is right in the first round. Each block stops on its own, whatever the others do.
    """
    change = np.zeros_like(system.torques)
    unsettled = np.arange(len(change))
    pressed = False
    for number in range(_ROUNDS):
        terms = [term for one in constraints if (term := one.near(change)) is not None]
        if not terms:
            if number == 0:
                change = np.linalg.solve(system.matrix, system.torques)
                continue
            if not pressed:
                break
        pressed = bool(terms)
        matrix = sum((term.matrix for term in terms), system.matrix)
        torques = sum((term.torques for term in terms), system.torques)
        better = np.linalg.solve(matrix[unsettled], torques[unsettled])
        moved = np.abs(better - change[unsettled]).max(axis=(1, 2))
        change[unsettled] = better
        if number > 0:
            unsettled = unsettled[moved > _CONVERGED]
        if not len(unsettled):
            break
    return change
