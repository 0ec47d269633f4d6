"""This module runs springs through an animation that arrives in pieces."""

from dataclasses import replace
from math import ceil

import numpy as np

from ..arrays import Bools, Floats, Ints, columns, combine, join, pick
from ..interpolation import TIME_TOLERANCE
from ..rotations import IDENTITY
from ..settings import SPRING
from .balance import within_limits
from .blocks import Batch, make_batches
from .drive import Animation, Drive, Mounts
from .forces import Forces, Sharing
from .kinematics import Joints
from .model import STEP, Springs, Swings, Track
from .stepper import Stepper
from .surroundings import Surroundings

# Spring-steps that are prepared at once: enough to spread numpy's overhead, few enough to stay
# in the processor's cache.
_CHUNK = 40_000


class _BatchRun:
    def __init__(
        self, batch: Batch, springs: Springs, step: float, period: float | None, start: Drive
    ) -> None:
        self._batch = batch
        start = self._by_slot(start)
        self._sharing = Sharing(batch, springs, start, step, period)
        self._surroundings = Surroundings(batch, springs)
        self._stepper = Stepper(batch, step, self._surroundings, start, self._sharing.forces(start))
        self._last_inputs: dict[str, Floats] = {}

    def _by_slot(self, drive: Drive) -> Drive:
        gather = self._batch.gather
        return replace(
            drive,
            mounts=Mounts(gather(drive.mounts.turns, IDENTITY), gather(drive.mounts.places, 0)),
            lengths=gather(drive.lengths, 1),
            velocities=gather(drive.velocities, 0),
            resets=gather(drive.resets, False),
            keyed={key: gather(values, SPRING[key].default) for key, values in drive.keyed.items()},
            breeze=None if drive.breeze is None else gather(drive.breeze, 0),
        )

    def _changes(self, inputs: dict[str, Floats]) -> Bools:
        """(steps, items): where some array (steps, items, ...) differs from the step before."""
        changes = []
        for name, values in inputs.items():
            differs = np.empty_like(values, bool)
            differs[:1] = values[:1] != self._last_inputs.get(name, np.nan)
            np.not_equal(values[1:], values[:-1], out=differs[1:])
            changes.append(differs.any(axis=tuple(range(2, values.ndim))))
            self._last_inputs[name] = values[-1:]
        return np.any(changes, axis=0)

    def _undisturbed(self, drive: Drive, forces: Forces) -> Bools:
        """(steps, blocks): all that acts on a block is as it was in the step before."""
        inputs = {
            "turns": drive.mounts.turns,
            "heads": drive.mounts.places,
            "lengths": drive.lengths,
            "push": forces.push,
        }
        disturbed = self._changes(inputs | drive.keyed) | drive.resets
        if drive.colliders and self._surroundings:
            moving = {name: getattr(drive.colliders, name) for name in ("places", "axes", "sizes")}
            disturbed |= self._surroundings.minding(self._changes(moving))
        return ~disturbed.reshape(len(disturbed), self._batch.count, -1).any(axis=2)

    def run(self, drive: Drive, *, advance: bool) -> Swings:
        """By slot: each step of the drive, or with `advance` off, the present state."""
        drive = self._by_slot(drive)
        forces = self._sharing.forces(drive)
        stepper, undisturbed = self._stepper, self._undisturbed(drive, forces)
        stepper.prepare(drive, forces)
        steps = Swings.none(*drive.lengths.shape)
        for index, may_sleep in enumerate(undisturbed.any(axis=1)):
            if advance:
                stepper.advance(index, undisturbed[index] if may_sleep else None)
            now = stepper.now
            steps.rotations[index], steps.twists[index] = now.joints.turns, now.spins
            steps.length_scales[index] = now.joints.extents
        joints = Joints(steps.rotations, steps.length_scales)
        exact = within_limits(joints, forces.limit, forces.elastic, 0)
        return Swings(exact.turns, exact.extents, steps.twists)


class Simulation:
    """A `Simulation` is fed samples of an animation, and returns the swings at rising times.

    The result at a time depends on neither how the samples were split nor what was asked before.
    """

    def __init__(self, springs: Springs, interval: float, period: float | None = None) -> None:
        """Prepare for samples that are `interval` seconds apart, with the first at time 0.

        For a loop, the steps and the wind are fitted to repeat after `period` seconds.
        """
        self._springs, self._period = springs, period
        self._step = step = period / max(round(period / STEP), 1) if period else STEP
        self._animation = Animation(springs.parents, interval, step)
        self._runs: list[_BatchRun] = []
        self._last_step = -1
        self._recent = Swings.none(0, len(springs.parents))

    def samples_for(self, seconds: float) -> int:
        """Return how many samples must be fed before the swings at a time can be computed."""
        return self._animation.samples_for(ceil(seconds / self._step - TIME_TOLERANCE))

    def feed(self, track: Track) -> None:
        """Append the next samples of the animation. The first call must bring at least four."""
        self._animation.feed(track)

    def swings(self, seconds: Floats) -> Swings:
        """Simulate up to the rising times in `seconds`, and return the swings at those times.

        No time may be earlier than the last time that was asked for.
        """
        positions = seconds / self._step
        later = np.ceil(positions - TIME_TOLERANCE).astype(int)
        earlier = np.maximum(later - 1, 0)
        pieces, done = [], 0
        while done < len(seconds):
            self._advance_toward(later[-1])
            ready = slice(done, int(np.searchsorted(later, self._last_step, side="right")))
            pieces.append(self._between(positions[ready], earlier[ready], later[ready]))
            done = ready.stop
        return join(pieces)

    def _run(self, drive: Drive, *, advance: bool) -> Swings:
        """Run every batch through a drive, and return the swings in the order of the springs."""
        padded = join([run.run(drive, advance=advance) for run in self._runs], axis=1)
        return combine([padded], lambda arrays: columns(arrays[0], self._columns))

    def _advance_toward(self, target_step: int) -> None:
        """Take one chunk of steps toward a step. The first call also sets up the batches."""
        if self._last_step < 0:
            start = self._animation.drive(np.array([0]))
            batches = make_batches(self._springs)
            self._runs = [
                _BatchRun(batch, self._springs, self._step, self._period, start)
                for batch in batches
            ]
            starts = np.cumsum([0, *(batch.slots for batch in batches)])
            self._columns = np.empty(len(self._springs.parents), int)
            for batch, first in zip(batches, starts, strict=False):
                self._columns[batch.springs] = first + np.flatnonzero(batch.used)
            self._last_step, self._recent = 0, self._run(start, advance=False)
        count = min(target_step - self._last_step, max(_CHUNK // len(self._springs.parents), 16))
        if count > 0:
            drive = self._animation.drive(self._last_step + 1 + np.arange(count))
            self._recent = join([pick(self._recent, np.s_[-2:]), self._run(drive, advance=True)])
            self._last_step += count

    def _between(self, positions: Floats, earlier: Ints, later: Ints) -> Swings:
        """Interpolate the swings at `positions`, counted in steps, between pairs of recent steps.

        Where a spring was reset between the two steps, the step on the same side is used alone.
        """
        epochs = self._animation.epochs
        after_reset = epochs(positions) != epochs(earlier)
        has_reset = epochs(earlier) != epochs(later)
        factors = np.where(has_reset, after_reset, (positions - earlier)[:, None])
        first = self._last_step + 1 - len(self._recent.rotations)
        return pick(self._recent, earlier - first).mixed(pick(self._recent, later - first), factors)
