"""Finds the joints at which a load on a batch of springs is in balance.

The unknowns are the joints themselves, so lengths hold exactly and neighbors exchange momentum.
A guess is corrected by one linear solve for each block, and a few more where constraints bind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, norm
from . import limits
from .blocks import Batch
from .cholesky import Solver, mirrored
from .constraints import Constraint, System, solve
from .elastic import Elastic, Extents
from .energy import Energy, Load
from .kinematics import Joints, Kinematics, Pose
from .touches import Contacts
from .walls import Rows, Walls

# Radians by which one solve may correct a joint. Beyond that the straight-line view of a turn is
# too wrong, and would feed energy in.
_LARGEST_CHANGE = 0.8

# Where links or contacts moved a joint by more than this, the solve is done again from there.
_ROUGH_CHANGE = 0.2
_ROUNDS = 4

FindRows = Callable[[Pose], tuple[Rows | None, Contacts | None]]

# Meters.
_DEEP = 0.01


@dataclass(frozen=True)
class Solved:
    joints: Joints
    tips: Floats
    pose: Pose
    """At the guess."""
    system: System
    change: Floats
    bound: Bools
    """The blocks on which any constraint acted."""
    walls: Walls | None
    contacts: Contacts | None

    def held(self) -> Bools | bool:
        """The blocks on which a link or a contact acts."""
        return self.walls.blocks_with(self.walls.forces(self.change) != 0) if self.walls else False

    def is_deep(self) -> Bools | bool:
        """The blocks that began well inside something."""
        if not (self.walls and self.contacts):
            return False
        deep = self.walls.rows.gaps < -_DEEP
        deep[len(self.contacts.hits) :] = False
        return self.walls.blocks_with(deep)

    def bracing(self) -> Floats | float:
        return self.walls.bracing(self.walls.forces(self.change)) if self.walls else 0.0


def within_limits(joints: Joints, limit: Floats, elastic: Elastic | None, give: float) -> Joints:
    extents = joints.extents
    if elastic:
        extents = np.minimum(np.maximum(extents, elastic.shortest - give), elastic.longest + give)
    return Joints(limits.clamped(joints.turns, limit + give), extents)


class Balance:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.kinematics = Kinematics(batch)
        self._solver = Solver(batch.count, batch.size * batch.freedoms)
        self._energy = Energy(batch)
        self._unbound = np.zeros(batch.count, bool)

    def refine(self, guess: Joints, load: Load, find_rows: FindRows | None) -> Solved:
        """As `correct`, and again for the blocks that something has pushed a long way."""
        solved = self.correct(guess, load, find_rows)
        for _ in range(_ROUNDS - 1 if solved.walls else 0):
            rough = np.abs(solved.change).max(axis=(1, 2)) > _ROUGH_CHANGE
            if not (rough.any() and (rough := rough & solved.held()).any()):
                break
            guess = solved.joints.where(rough.repeat(self._batch.size), guess)
            solved = self.correct(guess, load, find_rows)
        return solved

    def correct(self, guess: Joints, load: Load, find_rows: FindRows | None) -> Solved:
        batch = self._batch
        is_free = not (load.elastic or limits.reached(guess.turns, load.leeway))
        if not is_free:
            guess = within_limits(guess, load.limit, load.elastic, limits.GIVE)
        pose = self.kinematics.pose(guess, load.mounts, load.lengths)
        system = self._energy.system(guess, pose, load)
        rows, contacts = find_rows(pose) if find_rows else (None, None)

        if is_free and not rows:  # Most steps end here.
            change = self._solver.solve(system.matrix, system.torques, is_whole=False)
            joints = guess.changed(change.reshape(batch.slots, -1))
            is_small = np.abs(change).max() <= _LARGEST_CHANGE
            if is_small and not limits.reached(joints.turns, load.leeway):
                tips = pose.tips + self.kinematics.tip_moves(pose, change)
                return Solved(joints, tips, pose, system, change, self._unbound, None, None)

        system = System(mirrored(system.matrix), system.torques)
        constraints: list[Constraint] = [limits.Cones(guess.turns, load.limit, load.leeway, system)]
        if load.elastic:
            constraints.append(Extents(guess.extents, load.elastic))
        walls = Walls(batch, self.kinematics, pose, rows) if rows else None
        change, bound = solve(self._solver, system, [*constraints, walls] if walls else constraints)

        sizes = np.abs(change).max(axis=(1, 2), keepdims=True)
        taken = change / np.maximum(1, sizes / _LARGEST_CHANGE)
        joints = guess.changed(taken.reshape(batch.slots, -1))
        joints = within_limits(joints, load.limit, load.elastic, limits.GIVE)
        tips = pose.tips + self.kinematics.tip_moves(pose, taken)
        return Solved(joints, tips, pose, system, change, bound, walls, contacts)


def untwisted(turns: Floats) -> Floats:
    """Turns about X and Z add up to some twist. Take it out, except near a half turn, where twist
    and swing cannot be told apart."""
    turns = turns.copy("F")
    turns[:, 2] *= np.maximum(1 - turns[:, 0] ** 2, 0)
    return turns / norm(turns)[:, None]
