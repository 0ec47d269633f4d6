"""The animation at the solver's steps, prepared for many steps at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, cast

import numpy as np

from .. import rotations
from ..arrays import (
    ArrayTree,
    Bools,
    Floats,
    Ints,
    apply,
    columns,
    combine,
    compose,
    join,
    pick,
    transposed,
    unit,
)
from ..interpolation import TIME_TOLERANCE, Curve, sample_before
from .model import ColliderTrack, Track

# A bone that is scaled to nothing still needs a direction to swing about.
_SHORTEST = 1e-6


@dataclass(frozen=True)
class Mounts:
    """The frames of the heads, in the frame of the parent's tip or else the world."""

    turns: Floats
    places: Floats


@dataclass(frozen=True)
class Drive:
    """Every array is (steps, springs, ...)."""

    mounts: Mounts
    lengths: Floats
    velocities: Floats
    """Of the animated tips, in the world."""
    resets: Bools
    keyed: dict[str, Floats]
    seconds: Floats
    """(steps,)"""
    breeze: Floats | None
    colliders: ColliderTrack | None


@dataclass(frozen=True)
class _Samples:
    """Every array is (samples, springs, width)."""

    turns: Floats
    places: Floats
    lengths: Floats
    tips: Floats
    keyed: dict[str, Floats]
    breeze: Floats | None


@dataclass(frozen=True)
class _ColliderSamples:
    """Every array is (samples, colliders, width)."""

    turns: Floats
    places: Floats
    sizes: Floats


class _Window(Generic[ArrayTree]):
    """A moving window on samples that arrive in pieces. They have `turns`, among other things."""

    def __init__(self, samples: ArrayTree, cuts: Bools) -> None:
        """Two made-up samples before the first tell how fast the motion starts."""
        cuts = cuts.copy()
        cuts[0] = False
        smooth = ~cuts[:4].any(axis=0)

        def before(values: list[Floats]) -> Floats:
            return np.where(smooth[:, None], sample_before(values[0]), values[0][:1]).repeat(2, 0)

        turns = cast(Any, samples).turns
        turns[:] = rotations.without_flips(turns)
        self._samples = combine([samples], before)
        self._epochs = np.zeros((2, cuts.shape[1]), int)
        """How many times each item has jumped."""
        self._first = -2
        self.add(samples, cuts)

    def add(self, samples: ArrayTree, cuts: Bools) -> None:
        self._samples = join([self._samples, samples])
        turns = cast(Any, self._samples).turns[-len(cuts) - 1 :]
        turns[:] = rotations.without_flips(turns)
        self._epochs = np.concatenate([self._epochs, self._epochs[-1] + cuts.cumsum(axis=0)])

    def epochs(self, positions: Floats) -> Ints:
        return self._epochs[np.floor(positions + TIME_TOLERANCE).astype(int) - self._first]

    def between(self, low: int, high: int) -> tuple[ArrayTree, Callable[[Floats], Curve]]:
        """Forgets the samples before `low`, and gives those up to `high` and their curves."""
        unused = max(low - self._first, 0)
        self._samples, self._epochs = pick(self._samples, np.s_[unused:]), self._epochs[unused:]
        self._first += unused
        epochs = self._epochs[: high - self._first]
        cuts = np.diff(epochs, axis=0, prepend=epochs[:1]) > 0
        samples = pick(self._samples, np.s_[: len(epochs)])
        return samples, partial(Curve, cuts=cuts, first=self._first)


class Animation:
    """A track that is fed in pieces, and read at the solver's steps."""

    def __init__(self, parents: Ints, interval: float, step: float) -> None:
        self._parents = parents
        self._interval, self._step = interval, step
        self._stride = step / interval
        self._springs: _Window[_Samples] | None = None
        self._colliders: _Window[_ColliderSamples] | None = None

    def samples_for(self, step: int) -> int:
        """How many samples must have been fed before this step is taken."""
        return max(int((step + 0.5) * self._stride + TIME_TOLERANCE) + 3, 4)

    def feed(self, track: Track) -> None:
        self._springs = _fed(self._springs, self._relative(track), track.resets)
        if moving := track.colliders:
            turns = rotations.from_matrices(moving.axes)
            samples = _ColliderSamples(turns, moving.places, moving.sizes)
            self._colliders = _fed(self._colliders, samples, moving.jumps)

    def _relative(self, track: Track) -> _Samples:
        """Springs relative to their parents, so that a chain keeps its shape between samples."""
        roots, parents, tips = np.flatnonzero(self._parents < 0), self._parents, track.tips
        into_parent, origins = transposed(columns(track.axes, parents)), columns(tips, parents)
        into_parent[:, roots], origins[:, roots] = np.eye(3), 0
        axes, places = compose(into_parent, track.axes), apply(into_parent, track.heads - origins)
        keyed = {key: values[..., None] for key, values in track.keyed.items()}
        turns, lengths = rotations.from_matrices(axes), track.lengths[..., None]
        return _Samples(turns, places, lengths, tips, keyed, track.breeze)

    def epochs(self, steps: Floats | Ints) -> Ints:
        """How often each spring has been reset by these times, which count in steps."""
        assert self._springs
        return self._springs.epochs(steps * self._stride)

    def drive(self, steps: Ints) -> Drive:
        """The animation at consecutive steps. Those more than two before them are forgotten."""
        assert self._springs
        span = int((steps[0] - 2) * self._stride) - 4, self.samples_for(steps[-1])
        samples, curve = self._springs.between(*span)
        at, before = steps * self._stride, np.maximum(steps - 1, 0) * self._stride

        mounts = Mounts(unit(curve(samples.turns).at(at)), curve(samples.places).at(at))

        # The mean velocity over a step adds up to the distance, wherever a key falls in the step.
        tips = curve(samples.tips)
        edges = np.maximum(np.append(steps, steps[-1] + 1) - 0.5, 0)
        slopes = np.diff(tips.at(edges * self._stride), axis=0) / self._stride
        broken = (np.diff(self.epochs(edges), axis=0) > 0) | (steps == 0)[:, None]
        if broken.any():
            slopes = np.where(broken[..., None], tips.slope(at), slopes)

        colliders = None
        if self._colliders:
            moving, path = self._colliders.between(*span)
            colliders = ColliderTrack(
                places=path(moving.places).at(at),
                axes=rotations.to_matrices(unit(path(moving.turns).at(at))),
                sizes=np.maximum(path(moving.sizes).straight(at), _SHORTEST),
                jumps=self._colliders.epochs(at) != self._colliders.epochs(before),
            )
        return Drive(
            mounts=mounts,
            lengths=np.maximum(curve(samples.lengths).at(at)[..., 0], _SHORTEST),
            velocities=slopes / self._interval,
            resets=self._springs.epochs(at) != self._springs.epochs(before),
            keyed={key: curve(one).straight(at)[..., 0] for key, one in samples.keyed.items()},
            seconds=steps * self._step,
            breeze=None if samples.breeze is None else curve(samples.breeze).straight(at),
            colliders=colliders,
        )


def _fed(window: _Window[ArrayTree] | None, samples: ArrayTree, cuts: Bools) -> _Window[ArrayTree]:
    if window is None:
        return _Window(samples, cuts)
    window.add(samples, cuts)
    return window
