"""Runs springs through an animation that arrives in pieces."""

from math import ceil

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints, join, pick
from ..interpolation import SLACK
from ..settings import SPRING
from . import limits
from .blocks import Batch, make_batches
from .drive import Animation, Drive
from .forces import Sharing
from .model import STEP, Springs, Swings, Track
from .stepper import Stepper

# Spring-steps that are prepared at once: enough to spread numpy's overhead, few enough to stay
# in the processor's cache.
_CHUNK = 20_000


class _BatchRun:
    def __init__(self, batch: Batch, springs: Springs, step: float, start: Drive) -> None:
        self._batch = batch
        start = self._by_slot(start)
        self._sharing = Sharing(batch, springs.settings, start, step)
        self._stepper = Stepper(batch, step, start, self._sharing.forces(start))

    def _by_slot(self, drive: Drive) -> Drive:
        gather = self._batch.gather
        return Drive(
            mounts=gather(drive.mounts, np.eye(4)),
            lengths=gather(drive.lengths, 1),
            velocities=gather(drive.velocities, 0),
            resets=gather(drive.resets, False),
            keyed={key: gather(values, SPRING[key].default) for key, values in drive.keyed.items()},
        )

    def run(self, drive: Drive, into: Swings, *, advance: bool) -> None:
        """Record each step of the drive, or with `advance` off, the present state."""
        drive = self._by_slot(drive)
        forces = self._sharing.forces(drive)
        turns = np.empty((*drive.lengths.shape, 4))
        for index in range(len(turns)):
            if advance:
                self._stepper.advance(drive, forces, index)
            turns[index] = self._stepper.turns
        springs, used = self._batch.springs, self._batch.used
        into.turns[:, springs] = limits.clamped(turns, forces.limit)[:, used]


class Simulation:
    """Feed it samples, and ask for the swings at rising times.

    The result at a time depends on neither how the samples were split nor what was asked before.
    """

    def __init__(self, springs: Springs, interval: float, step: float = STEP) -> None:
        """`interval` is the time between samples, in seconds. Time 0 is the first sample."""
        self._springs = springs
        self._step = step
        self._animation = Animation(springs.parents, interval, step)
        self._runs: list[_BatchRun] = []
        self._taken = -1
        self._recent = self._empty(0)

    def samples_for(self, seconds: float) -> int:
        """How many samples must have been fed for the swings at this time."""
        return self._animation.samples_for(ceil(seconds / self._step - SLACK))

    def feed(self, track: Track) -> None:
        self._animation.feed(track)

    def swings(self, seconds: Floats) -> Swings:
        """The swings at rising times, none before the last one asked for."""
        positions = seconds / self._step
        later = np.ceil(positions - SLACK).astype(int)
        earlier = np.maximum(later - 1, 0)
        pieces = []
        done = 0
        while done < len(seconds):
            self._advance_toward(later[-1])
            ready = slice(done, int(np.searchsorted(later, self._taken, side="right")))
            pieces.append(self._between(positions[ready], earlier[ready], later[ready]))
            done = ready.stop
        return join(pieces)

    def _empty(self, steps: int) -> Swings:
        return Swings(np.empty((steps, len(self._springs.parents), 4)))

    def _advance_toward(self, last: int) -> None:
        if self._taken < 0:
            start = self._animation.drive(np.array([0]))
            batches = make_batches(self._springs)
            self._runs = [_BatchRun(batch, self._springs, self._step, start) for batch in batches]
            self._taken, self._recent = 0, self._empty(1)
            for run in self._runs:
                run.run(start, self._recent, advance=False)
        count = min(last - self._taken, max(_CHUNK // len(self._springs.parents), 16))
        if count > 0:
            self._animation.forget_before(self._taken - 1)
            drive = self._animation.drive(self._taken + 1 + np.arange(count))
            fresh = self._empty(count)
            for run in self._runs:
                run.run(drive, fresh, advance=True)
            self._recent = join([pick(self._recent, slice(-2, None)), fresh])
            self._taken += count

    def _between(self, positions: Floats, earlier: Ints, later: Ints) -> Swings:
        """The swings between pairs of steps. A reset between them is not blended across."""
        epochs = self._animation.epochs
        after_reset = epochs(positions) != epochs(earlier)
        shares = np.where(
            epochs(earlier) != epochs(later), after_reset, (positions - earlier)[:, None]
        )[..., None]
        first = self._taken + 1 - len(self._recent.turns)
        a, b = pick(self._recent, earlier - first), pick(self._recent, later - first)
        return Swings(rotations.mix(a.turns, b.turns, shares))
