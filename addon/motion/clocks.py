"""This module evaluates clocks, fades and tweens at times, which are arrays (times,) of seconds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, dot

Signal = Callable[[Floats], Floats]
"""A `Signal` is a function that returns a value (times, ...) for each time."""

Mix = Callable[[Floats, Floats, Floats], Floats]
"""A `Mix` is a function `(a, b, factor)` that interpolates from `a` at 0 to `b` at 1."""

# Times within this many seconds count as equal, so that rounding cannot put a frame on the wrong
# side of a sudden change, such as the end of a loop.
_EPSILON = 1e-6

EASINGS: dict[str, Signal] = {
    "step": np.floor,
    "linear": lambda t: t,
    "in": lambda t: t * t,
    "out": lambda t: t * (2 - t),
    "in-out": lambda t: np.where(t < 0.5, 2 * t * t, 1 - 2 * (1 - t) ** 2),
}

# This is Gauss-Legendre quadrature with three points, which `leggauss` would find with LAPACK.
_GAUSS_POINTS, _GAUSS_WEIGHTS = np.sqrt(3 / 5) * np.array([-1, 0, 1]), np.array([5, 8, 5]) / 9


def integrate_speed(speed: Signal, start: float, seconds: Floats, breaks: Floats) -> Floats:
    """Return how many seconds a clock has advanced from `start` to each of the times `seconds`.

    That is the integral of `speed`, which must be smooth between the sorted times `breaks`. The
    integral is summed outward from the start, so the result at one time does not depend on which
    other times are asked for.
    """

    def integral(lower: Floats, upper: Floats) -> Floats:
        halves = (upper - lower) / 2
        times = (lower + halves)[:, None] + halves[:, None] * _GAUSS_POINTS
        return dot(speed(times.ravel()).reshape(times.shape), _GAUSS_WEIGHTS) * halves

    totals = np.zeros(len(seconds))
    for sign in (1, -1):
        side = sign * seconds > sign * start
        if side.any():
            inner = np.sort(sign * breaks)
            inner = inner[(inner > sign * start) & (inner < (sign * seconds[side]).max())]
            edges = np.append(start, sign * inner)
            sums = np.append(0, np.cumsum(integral(edges[:-1], edges[1:])))
            last = np.searchsorted(inner, sign * seconds[side])
            totals[side] = sums[last] + integral(edges[last], seconds[side])
    return totals


def clip_time(played: Floats, length: float, *, loop: bool) -> Floats:
    """Return the time within a clip of `length` seconds after it has run for `played` seconds.

    A clip that loops wraps around. For any other clip, the time is clamped to 0 through `length`.
    """
    if loop and length > 0:
        played = (played + _EPSILON) % length - _EPSILON
    return np.clip(played, 0, length)


@dataclass(frozen=True)
class Transition:
    """A `Transition` is a fade or a tween, which eases a value to the goal `to` over time."""

    start: float
    duration: float
    easing: str
    to: tuple[float, ...]

    def progress(self, seconds: Floats) -> Floats:
        """Return the fraction of the duration that has passed at each time, before easing."""
        fractions = np.clip((seconds - self.start) / max(self.duration, _EPSILON), 0, 1)
        return np.where(seconds >= self.start + self.duration - _EPSILON, 1, fractions)


def lerp(a: Floats, b: Floats, factors: Floats) -> Floats:
    return a + (b - a) * factors


def apply_transitions(
    base: Signal,
    changes: Sequence[Transition],
    seconds: Floats,
    mix: Mix = lerp,
    overruling: Callable[[Floats], tuple[Floats, Bools]] | None = None,
) -> Floats:
    """Return the values (times, width) of the signal `base` with fades or tweens applied to it.

    Each of `changes` starts from the value that the result has at its start time, eases to its goal
    by `mix`, and then holds the goal.

    `overruling` lets animators take over a tweened property. Given times, it returns the animators'
    values and a mask of the times at which those apply. They replace the base and any finished
    change, but not a change that is running.
    """
    changes = sorted(changes, key=lambda change: change.start)
    times = np.concatenate([[change.start for change in changes], seconds])
    values = base(times)
    overrides, applies = overruling(times) if overruling else (values, np.zeros(len(times), bool))
    values = np.where(applies[:, None], overrides, values)
    for index, change in enumerate(changes):
        factors = EASINGS[change.easing](change.progress(times))
        eased = mix(values[index], np.array(change.to), factors[:, None])
        has_ended = times > change.start + change.duration + _EPSILON
        eased = np.where((applies & has_ended)[:, None], overrides, eased)
        values = np.where((times >= change.start - _EPSILON)[:, None], eased, values)
    return values[len(changes) :]
