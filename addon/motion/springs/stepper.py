"""Steps a batch of springs through time.

The method is BDF2, which is second-order accurate and stable at any stiffness.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import rotations
from ..arrays import TINY, Bools, Floats, apply, combine, dot, norm
from .balance import Balance, Solved, untwisted
from .blocks import Batch
from .drive import Drive, Mounts
from .energy import Load
from .forces import Forces
from .kinematics import Joints, directions
from .settling import settled
from .surroundings import Surroundings
from .touches import Motion, rebound

# Radians by which a step's guess may run ahead of the last step.
_LARGEST_GUESS = 0.5

# Meters a second that a tip may gain in a step, from nothing, before the gain counts as sudden.
_SMOOTH_GAIN = 0.05

# How much more than the least that would do, a lasting force is braced.
_BRACING = 3

# A spin is driven by sideways speed, and dies and unwinds at these rates.
_SPIN_PER_SPEED, _SPIN_DAMPING, _SPIN_RETURN = 10.0, 3.0, 3.0

# A block whose numbers all change by less than this in a step has settled.
_STILL = 1e-11


@dataclass(frozen=True)
class Moment:
    """The springs after one step. Every array is (slots, ...)."""

    joints: Joints
    spins: Floats
    tips: Floats
    heads: Floats
    """Kept up only where something can touch the bones."""
    velocities: Floats
    bracing: Floats


def _chosen(which: Bools, these: Moment, others: Moment) -> Moment:
    def choose(pair: list[Floats]) -> Floats:
        return np.where(which if pair[0].ndim == 1 else which[:, None], pair[0], pair[1])

    return combine([these, others], choose)


class Stepper:
    def __init__(
        self, batch: Batch, step: float, surroundings: Surroundings, drive: Drive, forces: Forces
    ) -> None:
        """Starts settled on the first step of `drive`, and moving as the animation does."""
        self._batch, self._step, self._surroundings = batch, step, surroundings
        self._span = step * 2 / 3
        """A velocity is the move from a point between the last two steps, divided by this."""
        self._balance = Balance(batch)
        self.prepare(drive, forces)
        joints, bracing = settled(batch, self._balance, surroundings, drive, forces)
        self.now, self._before = self._started(joints, bracing, 0)
        self._asleep = np.zeros(batch.count, bool)

    def prepare(self, drive: Drive, forces: Forces) -> None:
        """Take the steps that `advance` picks from."""
        self._drive, self._forces = drive, forces
        self._has_joint_damping = forces.joint_damping.any()
        self._has_air_drag = forces.settings["airDrag"].any()
        self._has_twist = forces.settings["twist"].any()
        self._inertia = forces.inertia / self._span
        self._ties = (self._inertia + forces.drag) / self._span
        self._has_resets = drive.resets.any(axis=1)
        if self._surroundings:
            self._surroundings.prepare(drive, forces)

    def _mounts(self, index: int) -> Mounts:
        return Mounts(self._drive.mounts.turns[index], self._drive.mounts.places[index])

    def _started(self, joints: Joints, bracing: Floats, index: int) -> tuple[Moment, Moment]:
        """The last two moments of springs that have no motion but the animation's."""
        drive = self._drive
        pose = self._balance.kinematics.pose(joints, self._mounts(index), drive.lengths[index])
        self._surroundings.remember(pose, index)
        velocities = drive.velocities[index]
        now = Moment(joints, np.zeros(len(bracing)), pose.tips, pose.heads, velocities, bracing)
        moves = velocities * self._step
        return now, replace(now, tips=now.tips - moves, heads=now.heads - moves)

    def advance(self, index: int, undisturbed: Bools | None) -> None:
        """Take one step. `undisturbed` are the blocks whose inputs are as in the last, if any."""
        batch = self._batch
        if undisturbed is None:
            self._asleep[:] = False
        else:
            self._asleep &= undisturbed
            if self._asleep.all():
                return
        now, before = self._stepped(index)
        if undisturbed is not None:
            # A sleeping block holds still beside one that wakes, just as it would alone.
            awake = ~self._asleep.repeat(batch.size)
            now, before = _chosen(awake, now, self.now), _chosen(awake, before, self._before)
            self._asleep = undisturbed & ~self._stirs(now, before) & ~self._stirs(now, self._before)
        if self._has_resets[index]:
            fresh = self._started(Joints.straight(batch.slots), np.zeros(batch.slots), index)
            resets = self._drive.resets[index]
            now, before = _chosen(resets, fresh[0], now), _chosen(resets, fresh[1], before)
        self.now, self._before = now, before

    def _stirs(self, one: Moment, other: Moment) -> Bools:
        changes = (
            norm(one.joints.turns - other.joints.turns)
            + np.abs(one.joints.extents - other.joints.extents)
            + np.abs(one.spins - other.spins)
        )
        return self._batch.any_in_block(changes > _STILL)

    def _stepped(self, index: int) -> tuple[Moment, Moment]:
        """The next moment, and the present one as the next step should see it."""
        now, before = self.now, self._before
        ahead = now.joints.turns - before.joints.turns
        if np.abs(ahead).max() > _LARGEST_GUESS / 4:  # With less in each part, it is short enough.
            ahead /= np.maximum(1, norm(ahead) * (2 / _LARGEST_GUESS))[:, None]
        # Only forces that last need steadying. Those of a hit would make the cloth sluggish.
        bracing = _BRACING * np.minimum(now.bracing, before.bracing) if self._surroundings else 0.0
        if self._surroundings:
            # Bracing is inertia for a guess that runs ahead, and damping for one that stays.
            strain = self._batch.blocked(bracing * self._span**2 / self._forces.inertia[index])
            liveliness = 1 / (1 + strain.max(axis=(1, 2)).repeat(self._batch.size) ** 2)
            ahead *= liveliness[:, None]
        extents = now.joints.extents
        if self._forces.elastic:
            extents = 2 * extents - before.joints.extents
        guess = Joints(untwisted(now.joints.turns + ahead), extents)
        spins, mounts = now.spins, self._mounts(index)
        if self._has_twist or np.count_nonzero(spins):
            spins = self._spins(index)
            mounts = self._spun(mounts, spins)
        load = self._load(index, mounts, bracing)

        if self._surroundings:
            points = np.concatenate([now.tips, now.heads])
            last = Motion(
                points, self._of_points(now.velocities, now, before), self._step, liveliness
            )
            find_rows = partial(self._surroundings.rows, index=index, before=points, last=last)
            solved = self._balance.refine(guess, load, find_rows)
            pose = self._balance.kinematics.pose(solved.joints, mounts, load.lengths)
            self._surroundings.remember(pose, index)
            heads, bracing = pose.heads, solved.bracing() + np.zeros(len(spins))
        else:
            solved = self._balance.correct(guess, load, None)
            heads, bracing = now.heads, now.bracing
        velocities = (solved.tips - load.anchors) / self._span
        after = Moment(solved.joints, spins, solved.tips, heads, velocities, bracing)
        if not np.count_nonzero(solved.bound):
            return after, now
        return self._without_recoil(*self._bounced(after, now, solved), solved.bound)

    def _load(self, index: int, mounts: Mounts, bracing: Floats | float) -> Load:
        now, before, forces, span = self.now, self._before, self._forces, self._span
        inertia, ties = self._inertia[index], self._ties[index]
        coasting = now.velocities + (now.velocities - before.velocities) / 3
        push = forces.push[index] + inertia[:, None] * coasting
        if self._has_air_drag:
            # The tangent to the square law at the last velocity, which is stable at any strength.
            air = forces.settings["airDrag"][index] * norm(now.velocities)
            ties, push = ties + air * (2 / span), push + air[:, None] * now.velocities

        stiffness = forces.joint_stiffness[index]
        aims = np.zeros(push.shape, order="F")
        aims[:, 1] = stiffness
        if self._has_joint_damping:
            damping = forces.joint_damping[index] / span
            was = 4 * directions(now.joints.turns) - directions(before.joints.turns)
            aims, stiffness = aims + damping[:, None] * was / 3, stiffness + damping

        elastic = forces.elastic.at(index) if forces.elastic else None
        return Load(
            mounts=mounts,
            lengths=self._drive.lengths[index],
            anchors=now.tips + (now.tips - before.tips) / 3,
            ties=ties,
            push=push,
            aims=aims,
            joint_stiffness=stiffness,
            reach=forces.reach[index],
            limit=forces.limit[index],
            leeway=forces.leeway[index],
            bracing=bracing,
            elastic=elastic,
            extent_anchors=(4 * now.joints.extents - before.joints.extents) / 3 if elastic else 0.0,
            extent_ties=elastic.damping / span if elastic else 0.0,
        )

    def _spins(self, index: int) -> Floats:
        now, drive, step = self.now, self._drive, self._step
        pose = self._balance.kinematics.pose(now.joints, self._mounts(index), drive.lengths[index])
        along = pose.axes[..., 1]
        sideways = norm(now.velocities - along * dot(now.velocities, along)[:, None])
        torque = _SPIN_PER_SPEED * self._forces.settings["twist"][index] * sideways
        rates = (now.spins - self._before.spins) / step + step * (torque - _SPIN_RETURN * now.spins)
        return now.spins + step * rates / (1 + step * _SPIN_DAMPING)

    def _spun(self, mounts: Mounts, spins: Floats) -> Mounts:
        """The mounts, turned by their parents' spins."""
        parents = self._batch.parents
        halves, turns = np.where(parents < 0, 0, spins[parents]) / 2, np.zeros((len(spins), 4))
        turns[:, 0], turns[:, 2] = np.cos(halves), np.sin(halves)
        places = apply(rotations.to_matrices(turns), mounts.places)
        return Mounts(rotations.multiply(turns, mounts.turns), places)

    def _of_points(self, velocities: Floats, now: Moment, before: Moment) -> Floats:
        """The tips' velocities, followed by the heads'."""
        parents = self._batch.parents
        roots = (now.heads - before.heads) / self._step
        return np.concatenate(
            [velocities, np.where(parents[:, None] < 0, roots, velocities[parents])]
        )

    def _without_recoil(self, now: Moment, before: Moment, bound: Bools) -> tuple[Moment, Moment]:
        """Keep a sudden stop, at a limit or the end of a link, from carrying on into the next step.

        BDF2 takes the motion to be smooth, and would throw a spring back faster than it came.
        """

        def gain(later: Moment, earlier: Moment) -> Floats:
            """The velocity gained in a step, as BDF2 sees it."""
            return 2 * (later.velocities - (later.tips - earlier.tips) / self._step)

        gains = gain(now, before)
        allowed = 2 * norm(gain(self.now, self._before)) + _SMOOTH_GAIN
        share = np.maximum(1 - allowed / (norm(gains) + TINY), 0) * bound.repeat(self._batch.size)
        sudden = gains * share[:, None]
        return (
            replace(now, velocities=now.velocities - sudden / 2),
            replace(before, velocities=before.velocities + sudden),
        )

    def _bounced(self, now: Moment, before: Moment, solved: Solved) -> tuple[Moment, Moment]:
        """Rewrite both moments as if the springs had long moved as they leave this step's hits."""
        if not (solved.contacts and solved.walls):
            return now, before
        speeds = self._of_points(now.velocities, now, before)
        found = rebound(
            solved.contacts, solved.walls, solved.system, solved.change, speeds, self._span
        )
        if found is None:
            return now, before
        moves, kicks = (self._balance.kinematics.tip_moves(solved.pose, one) for one in found)
        return (
            replace(now, velocities=now.velocities - moves / self._span + kicks),
            replace(
                before,
                tips=before.tips + moves - kicks * self._step,
                velocities=before.velocities + kicks,
            ),
        )
