"""One implicit step of a batch of springs.

The unknowns are the turns of the joints, so lengths hold exactly and neighbors exchange momentum.
Time is stepped by BDF2, which is second-order accurate and stable at any stiffness. Each step
guesses the turns, and corrects the guess with one linear solve for each block.
"""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Bools, Floats, dot, norm, pick, transposed, unit
from . import kinematics, limits
from .blocks import Batch
from .constraints import System, solve
from .drive import Drive
from .forces import Forces

# Radians by which one step may correct a joint, and by which its guess may run ahead. Beyond
# them the straight-line view of a turn is too wrong, and would feed energy in.
_LARGEST_CHANGE = 0.8
_LARGEST_GUESS = 0.5

_SETTLING_ROUNDS = 400
_SETTLED = 1e-9


@dataclass
class _Moment:
    """The springs after one step. Every array is (slots, ...)."""

    turns: Floats
    tips: Floats
    velocities: Floats


@dataclass(frozen=True)
class _Load:
    """All that acts on the springs during one solve. Every array is (slots, ...)."""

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


def _directions(turns: Floats) -> Floats:
    return rotations.to_matrices(turns)[..., 1]


class Stepper:
    def __init__(self, batch: Batch, step: float, drive: Drive, forces: Forces) -> None:
        """Starts settled on the first step of `drive`, and moving as the animation does."""
        self._batch = batch
        self._step = step
        self._kinematics = kinematics.Kinematics(batch)
        slots = batch.count * batch.size

        # For two joints, the one that carries only what both do. Unrelated ones get a spare slot.
        numbers = np.arange(slots).reshape(batch.count, batch.size)
        related = batch.carries + transposed(batch.carries) > 0
        lower = np.where(related, np.maximum(numbers[:, :, None], numbers[:, None]), slots)
        self._lower_joint = lower.repeat(2, axis=1).repeat(2, axis=2)
        self._tension = np.zeros(slots + 1)

        turns = self._settled(drive, forces)
        self._now = _Moment(turns, np.zeros((slots, 3)), np.zeros((slots, 3)))
        self._before = _Moment(turns, np.zeros((slots, 3)), np.zeros((slots, 3)))
        self._restart(np.ones(slots, bool), turns, drive, 0)

    @property
    def turns(self) -> Floats:
        """(slots, 4), which may pass their limits by `limits.GIVE`."""
        return self._now.turns

    def advance(self, drive: Drive, forces: Forces, index: int) -> None:
        """Take the step that `index` picks from the drive and its forces."""
        now, before = self._now, self._before
        span = self._step * 2 / 3
        inertia = forces.inertia[index] / span
        anchors = now.tips + (now.tips - before.tips) / 3
        coasting = now.velocities + (now.velocities - before.velocities) / 3

        stiffness = forces.joint_stiffness[index]
        aims = np.zeros_like(anchors)
        aims[:, 1] = stiffness
        damping = forces.joint_damping[index] / span
        if damping.any():
            aims += damping[:, None] * (4 * _directions(now.turns) - _directions(before.turns)) / 3
        load = _Load(
            anchors=anchors,
            ties=(inertia + forces.drag[index]) / span,
            push=forces.push[index] + inertia[:, None] * coasting,
            aims=aims,
            joint_stiffness=stiffness + damping,
            reach=forces.reach[index],
            limit=forces.limit[index],
        )
        guess = limits.clamped(self._guess(), load.limit + limits.GIVE)
        pose = self._kinematics.pose(guess, drive.mounts[index], drive.lengths[index])
        turns, tips = self._correct(guess, pose, load)
        self._before, self._now = now, _Moment(turns, tips, (tips - anchors) / span)
        if drive.resets[index].any():
            straight = np.tile(rotations.IDENTITY, (len(turns), 1))
            self._restart(drive.resets[index], straight, drive, index)

    def _guess(self) -> Floats:
        ahead = self._now.turns - self._before.turns
        ahead /= np.maximum(1, norm(ahead) * (2 / _LARGEST_GUESS))[:, None]
        return self._untwisted(self._now.turns + ahead)

    @staticmethod
    def _untwisted(turns: Floats) -> Floats:
        """Turns about X and Z add up to some twist. Take it out, except near a half turn, where
        twist and swing cannot be told apart."""
        turns[:, 2] *= np.maximum(1 - turns[:, 0] ** 2, 0)
        return unit(turns)

    def _restart(self, which: Bools, turns: Floats, drive: Drive, index: int) -> None:
        """Put some springs at these turns, with no motion but the animation's."""
        tips = self._kinematics.pose(turns, drive.mounts[index], drive.lengths[index]).tips
        velocities = drive.velocities[index]
        for moment, at in ((self._now, tips), (self._before, tips - velocities * self._step)):
            moment.turns = np.where(which[:, None], turns, moment.turns)
            moment.tips[which] = at[which]
            moment.velocities[which] = velocities[which]

    def _settled(self, drive: Drive, forces: Forces) -> Floats:
        """The turns at which the steady forces balance: ever longer steps, each from rest."""
        batch = self._batch
        mounts, lengths, steady = drive.mounts[0], drive.lengths[0], pick(forces, 0)
        turns = np.tile(rotations.IDENTITY, (len(lengths), 1))
        # What stands exactly against its lift needs a nudge, to find out whether it falls.
        axes = self._kinematics.pose(turns, mounts, lengths).world[:, :3, 1]
        balanced = dot(axes, unit(batch.carried(steady.lift))) < -0.999999
        turns[balanced] = unit(np.array([1, 1e-3, 0, 0]))

        aims = steady.joint_stiffness[:, None] * np.array([0, 1, 0])
        moving = np.ones(len(turns), bool)
        for number in range(_SETTLING_ROUNDS):
            span = min(0.03 * 1.6**number, 100)
            guess = limits.clamped(self._untwisted(turns.copy()), steady.limit + limits.GIVE)
            pose = self._kinematics.pose(guess, mounts, lengths)
            ties = steady.inertia / span**2
            load = _Load(
                pose.tips,
                ties,
                steady.lift,
                aims,
                steady.joint_stiffness,
                steady.reach,
                steady.limit,
            )
            after, _ = self._correct(guess, pose, load)
            moved = np.abs(batch.blocked(after - turns)).max(axis=(1, 2))
            turns = np.where(moving[:, None], after, turns)
            moving &= (moved > _SETTLED * min(span, 1) ** 2).repeat(batch.size)
            if not moving.any():
                break
        return turns

    def _correct(self, guess: Floats, pose: kinematics.Pose, load: _Load) -> tuple[Floats, Floats]:
        """The turns that balance the load, from a guess and its pose, and their tips."""
        jacobian = self._kinematics.jacobian(pose)
        system = self._system(pose, jacobian, load)
        rates = kinematics.rates(guess)
        change = solve(system, [limits.Cones(guess, rates, load.limit, system)])
        sizes = np.abs(change).max(axis=(1, 2), keepdims=True)
        change /= np.maximum(1, sizes / _LARGEST_CHANGE)
        turns = kinematics.turned(guess, rates, change.reshape(-1, 2))
        turns = limits.clamped(turns, load.limit + limits.GIVE)
        return turns, pose.tips + (jacobian @ change).reshape(-1, 3)

    def _system(self, pose: kinematics.Pose, jacobian: Floats, load: _Load) -> System:
        batch = self._batch
        forces = load.push + load.ties[:, None] * (load.anchors - pose.tips)
        matrix = transposed(jacobian) @ (jacobian * batch.blocked(load.ties).repeat(3, axis=1))
        torques = transposed(jacobian) @ forces.reshape(batch.count, -1, 1)

        # A bone under load resists turning, as a taut string does. Without this a long hanging
        # chain zigzags at any step that we could afford.
        self._tension[:-1] = batch.carried(norm(batch.carried(forces)) * load.reach)
        spins = pose.motions[..., :3]
        matrix += (spins @ transposed(spins).copy()) * self._tension.take(self._lower_joint)

        diagonal = matrix.reshape(batch.count, -1)[:, :: 2 * batch.size + 1]
        diagonal *= 1 + 1e-10  # Keeps the matrix regular where one joint undoes another.
        diagonal += load.joint_stiffness.repeat(2).reshape(batch.count, -1)
        pulls = np.einsum("si,sia->sa", load.aims, pose.local[:, :3, 2::-2]) * (1, -1)
        return System(matrix, torques + pulls.reshape(batch.count, -1, 1))
