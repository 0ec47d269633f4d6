"""Finds the joints at which a load on a batch of springs is in balance.

The unknowns are the joints themselves, so lengths hold exactly and neighbors exchange momentum.
A guess is corrected by one linear solve for each block, and a few more where constraints bind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, norm, transposed
from . import kinematics, limits
from .blocks import Batch
from .constraints import Constraint, System, solve
from .elastic import Elastic, Extents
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
class Load:
    """All that acts on the springs during one solve. Every array is (slots, ...)."""

    mounts: Floats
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
    bracing: Floats | float
    """Stiffness of the tips that steadies the solve, and has no part in the balance."""
    elastic: Elastic | None
    extent_anchors: Floats | float
    extent_ties: Floats | float


@dataclass(frozen=True)
class Solved:
    joints: Joints
    tips: Floats
    jacobian: Floats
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
        extents = np.clip(extents, elastic.shortest - give, elastic.longest + give)
    return Joints(limits.clamped(joints.turns, limit + give), extents)


class Balance:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.kinematics = Kinematics(batch)
        # For two joints, the one that carries only what both do. Unrelated ones get a spare slot.
        numbers = np.arange(batch.slots).reshape(batch.count, batch.size)
        related = batch.carries + transposed(batch.carries) > 0
        lower = np.where(related, np.maximum(numbers[:, :, None], numbers[:, None]), batch.slots)
        self._lower_joint = lower.repeat(batch.freedoms, axis=1).repeat(batch.freedoms, axis=2)
        self._tension = np.zeros(batch.slots + 1)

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
        guess = within_limits(guess, load.limit, load.elastic, limits.GIVE)
        pose = self.kinematics.pose(guess, load.mounts, load.lengths)
        jacobian = self.kinematics.jacobian(pose)
        system = self._system(guess, pose, jacobian, load)
        rates = kinematics.rates(guess.turns)

        constraints: list[Constraint] = [limits.Cones(guess.turns, rates, load.limit, system)]
        if load.elastic:
            constraints.append(Extents(guess.extents, load.elastic))
        rows, contacts = find_rows(pose) if find_rows else (None, None)
        walls = Walls(batch, self.kinematics, pose, rows) if rows else None
        change, bound = solve(system, [*constraints, walls] if walls else constraints)

        sizes = np.abs(change).max(axis=(1, 2), keepdims=True)
        taken = change / np.maximum(1, sizes / _LARGEST_CHANGE)
        joints = guess.changed(rates, taken.reshape(batch.slots, -1))
        joints = within_limits(joints, load.limit, load.elastic, limits.GIVE)
        tips = pose.tips + (jacobian @ taken).reshape(-1, 3)
        return Solved(joints, tips, jacobian, system, change, bound, walls, contacts)

    def _system(self, guess: Joints, pose: Pose, jacobian: Floats, load: Load) -> System:
        batch = self._batch
        forces = load.push + load.ties[:, None] * (load.anchors - pose.tips)
        ties = batch.blocked(load.ties + load.bracing).repeat(3, axis=1)
        matrix = transposed(jacobian) @ (jacobian * ties)
        torques = transposed(jacobian) @ forces.reshape(batch.count, -1, 1)

        # A bone under load resists turning, as a taut string does. Without this a long hanging
        # chain zigzags at any step that we could afford.
        self._tension[:-1] = batch.carried(norm(batch.carried(forces)) * load.reach)
        spins = pose.motions[..., :3]
        matrix += (spins @ transposed(spins).copy()) * self._tension.take(self._lower_joint)

        stiffness, pulls = np.empty((2, batch.slots, batch.freedoms))
        stiffness[:, :2] = load.joint_stiffness[:, None]
        pulls[:, :2] = np.einsum("si,sia->sa", load.aims, pose.local[:, :3, 2::-2]) * (1, -1)
        if elastic := load.elastic:
            stiffness[:, 2] = elastic.pull + load.extent_ties
            pulls[:, 2] = elastic.pull * (pose.local[:, 1, 1] - guess.extents)
            pulls[:, 2] += load.extent_ties * (load.extent_anchors - guess.extents)
        diagonal = matrix.reshape(batch.count, -1)[:, :: matrix.shape[1] + 1]
        diagonal *= 1 + 1e-10  # Keeps the matrix regular where one joint undoes another.
        diagonal += stiffness.reshape(batch.count, -1)
        return System(matrix, torques + pulls.reshape(batch.count, -1, 1))


def untwisted(turns: Floats) -> Floats:
    """Turns about X and Z add up to some twist. Take it out, except near a half turn, where twist
    and swing cannot be told apart."""
    turns = turns.copy()
    turns[:, 2] *= np.maximum(1 - turns[:, 0] ** 2, 0)
    return turns / norm(turns)[:, None]
