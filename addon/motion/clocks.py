"""Clocks, fades and tweens, as functions of time. Times are arrays (times,) of seconds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats

Signal = Callable[[Floats], Floats]
"""A value (times, ...) for each time."""

Mix = Callable[[Floats, Floats, Floats], Floats]
"""From one value at a share of 0 to another at 1."""

# Times closer than this are one time, so rounding cannot put a frame on the wrong side of a step.
_SAME = 1e-6

EASINGS: dict[str, Signal] = {
    "step": np.floor,
    "linear": lambda t: t,
    "in": lambda t: t * t,
    "out": lambda t: t * (2 - t),
    "in-out": lambda t: np.where(t < 0.5, 2 * t * t, 1 - 2 * (1 - t) ** 2),
}

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


def elapsed(speed: Signal, start: float, seconds: Floats, breaks: Floats) -> Floats:
    """The integral of a speed from `start`, which is smooth between the sorted times `breaks`.

    It is summed outward from the start, so the result at a time is the same whatever else is asked.
    """

    def between(early: Floats, late: Floats) -> Floats:
        halves = (late - early) / 2
        times = (early + halves)[:, None] + halves[:, None] * _NODES
        return speed(times.ravel()).reshape(times.shape) @ _WEIGHTS * halves

    found = np.zeros(len(seconds))
    for sign in (1, -1):
        side = sign * seconds > sign * start
        if side.any():
            inner = np.sort(sign * breaks)
            inner = inner[(inner > sign * start) & (inner < (sign * seconds[side]).max())]
            marks = np.append(start, sign * inner)
            sums = np.append(0, np.cumsum(between(marks[:-1], marks[1:])))
            last = np.searchsorted(inner, sign * seconds[side])
            found[side] = sums[last] + between(marks[last], seconds[side])
    return found


def clip_time(played: Floats, length: float, *, loop: bool) -> Floats:
    """Where in a clip a clock is that has run for these seconds."""
    if loop and length > 0:
        played = (played + _SAME) % length - _SAME
    return np.clip(played, 0, length)


@dataclass(frozen=True)
class Change:
    """A fade or a tween."""

    start: float
    duration: float
    easing: str
    to: tuple[float, ...]

    def has_begun(self, seconds: Floats) -> Bools:
        return seconds >= self.start - _SAME

    def progress(self, seconds: Floats) -> Floats:
        shares = np.clip((seconds - self.start) / max(self.duration, _SAME), 0, 1)
        return np.where(seconds >= self.start + self.duration - _SAME, 1, shares)


def lerp(a: Floats, b: Floats, shares: Floats) -> Floats:
    return a + (b - a) * shares


def changed(
    base: Signal,
    changes: Sequence[Change],
    seconds: Floats,
    mix: Mix = lerp,
    overruling: Callable[[Floats], tuple[Floats, Bools]] | None = None,
) -> Floats:
    """Values (times, width). Each change starts from the value then showing, and leaves its end.

    `overruling` gives values, and the times at which they count. Only a running change beats them.
    """
    changes = sorted(changes, key=lambda change: change.start)
    times = np.concatenate([[change.start for change in changes], seconds])
    values = base(times)
    others, count = overruling(times) if overruling else (values, np.zeros(len(times), bool))
    values = np.where(count[:, None], others, values)
    for number, change in enumerate(changes):
        start, progress = values[number], change.progress(times)
        moved = mix(start, np.array(change.to), EASINGS[change.easing](progress)[:, None])
        moved = np.where(
            (count & (times > change.start + change.duration + _SAME))[:, None], others, moved
        )
        values = np.where(change.has_begun(times)[:, None], moved, values)
    return values[len(changes) :]
