"""The pose that springs start in: where their steady forces balance."""

from functools import partial

import numpy as np

from ..arrays import Floats, dot, pick, unit
from .balance import Balance, untwisted
from .blocks import Batch
from .drive import Drive
from .energy import Load
from .forces import Forces
from .kinematics import Joints
from .surroundings import Surroundings

_ROUNDS = 200
_SHORTEST, _LONGEST = 0.01, 100

# Radians a second squared that may be left, in a free block and in one that something holds.
_SETTLED, _SETTLED_HELD = 1e-9, 1e-4


def settled(
    batch: Batch, balance: Balance, surroundings: Surroundings, drive: Drive, forces: Forces
) -> tuple[Joints, Floats]:
    """The joints and their bracing on the first step, by ever longer steps, each from rest."""
    mounts, lengths, steady = pick(drive.mounts, 0), drive.lengths[0], pick(forces, 0)
    joints = Joints.straight(batch.slots)
    # What stands exactly against its lift needs a nudge, to find out whether it falls.
    axes = balance.kinematics.pose(joints, mounts, lengths).axes[..., 1]
    balanced = dot(axes, unit(batch.carried(steady.lift))) < -0.999999
    joints.turns[balanced] = unit(np.array([1, 1e-3, 0, 0]))

    moving, held = np.ones(batch.count, bool), np.zeros(batch.count, bool)
    bracing, before = np.zeros(batch.slots), None
    spans, last_change = np.full(batch.count, 0.03), np.zeros(1)
    last, was_deep = joints, np.ones(batch.count, bool)
    for _ in range(_ROUNDS):
        guess = Joints(untwisted(joints.turns), joints.extents)
        pose = balance.kinematics.pose(guess, mounts, lengths)
        load = Load(
            mounts=mounts,
            lengths=lengths,
            anchors=pose.tips,
            ties=steady.inertia / spans.repeat(batch.size) ** 2,
            push=steady.lift,
            aims=steady.joint_stiffness[:, None] * np.array([0, 1, 0]),
            joint_stiffness=steady.joint_stiffness,
            reach=steady.reach,
            limit=steady.limit,
            leeway=steady.leeway,
            bracing=bracing,
            elastic=steady.elastic,
            extent_anchors=guess.extents,
            extent_ties=batch.carried(np.abs(steady.lift).sum(axis=1)) * lengths,
        )
        before = pose.points if before is None else before
        find_rows = partial(surroundings.rows, index=0, before=before, last=None)
        solved = balance.correct(guess, load, find_rows if surroundings else None)
        held |= solved.held()
        # A step that went deep into a collider is taken again, shorter. It could pass a thin one.
        is_deep = solved.is_deep() & moving
        again = is_deep & ~was_deep & (spans > _SHORTEST)
        was_deep = np.where(again, was_deep, is_deep)
        redone = again.repeat(batch.size)
        slots = moving.repeat(batch.size)
        moved = np.abs(solved.change).max(axis=(1, 2))
        last, joints = (
            last.where(redone, joints),
            last.where(redone, solved.joints.where(slots, joints)),
        )
        before = np.where(np.tile(redone, 2)[:, None], before, pose.points)
        slots &= ~redone
        bracing = np.where(slots, (solved.bracing() + bracing) / 2, bracing)
        moving &= again | (
            moved > np.where(held, _SETTLED_HELD, _SETTLED) * np.minimum(spans, 1) ** 2
        )
        # Steps that are too long hop from wall to wall.
        hops = held & ((solved.change * last_change).sum(axis=(1, 2)) < 0)
        growth = np.where(hops | again, 0.5, np.where(held, 1.3, 1.6))
        spans = np.clip(spans * growth, _SHORTEST, _LONGEST)
        last_change = solved.change
        if not moving.any():
            break
    return joints, bracing
