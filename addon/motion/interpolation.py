"""This module interpolates an animation between its samples."""

from functools import cached_property

import numpy as np

from .arrays import TINY, Bools, Floats, Ints, dot, norm

# A time that is less than this fraction of an interval before a sample counts as that sample.
TIME_TOLERANCE = 1e-7


def sample_before(values: Floats) -> Floats:
    """Extrapolate one sample backward from the start of `values` (samples, items, width).

    The result (1, items, width) continues the cubic through the first four samples, so a move that
    eases in starts from rest at every frame rate. If an item's first two samples are equal, the
    extrapolated sample equals them too.
    """
    first, second, third = np.diff(values[:4], axis=0)
    change = 3 * first - 3 * second + third
    change *= np.minimum(1, 3 * norm(first) / (norm(change) + TINY))[..., None]
    return values[:1] - change


class Curve:
    """A `Curve` interpolates evenly spaced samples (samples, items, width).

    A position on the curve is a time counted in samples, so 2.5 is halfway from sample 2 to 3. Span
    i runs from sample i to i + 1, and needs no samples beyond i - 2 to i + 2.

    Each span is a parabola. Its curvature is a blend of the curvatures at its two ends that favors
    the smaller one. So smooth motion is followed to third order, linear keys stay straight, and a
    value stays still until its move begins.
    """

    def __init__(self, values: Floats, cuts: Bools, first: int) -> None:
        """Fit the curve to `values`, whose first row is the sample at position `first`.

        `cuts` (samples, items) marks the samples that the motion jumps to.
        """
        self._values, self._cuts, self._first = values, cuts, first

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        """Return the change over each span, and half of its second derivative."""
        changes, cuts = np.diff(self._values, axis=0), self._cuts
        curvatures = np.zeros_like(self._values)
        np.subtract(changes[1:], changes[:-1], out=curvatures[1:-1])
        if cuts.any():
            # In the span before a jump, the motion carries on at its previous velocity.
            jumps = cuts[1:, :, None]
            changes = np.where(jumps, 0, changes)
            changes[1:] += changes[:-1] * jumps[1:]
            curvatures[cuts] = 0
            curvatures[:-1][cuts[1:]] = 0
        squares = dot(curvatures, curvatures)[..., None]
        halves = 0.5 / (squares[:-1] + squares[1:] + TINY)
        bulges = curvatures[:-1] * (squares[1:] * halves)
        bulges += curvatures[1:] * (squares[:-1] * halves)
        return changes, bulges

    def _locate(self, positions: Floats) -> tuple[Ints, Floats]:
        """Return the span that each position is in, and the fraction of the way along that span."""
        span = (positions + TIME_TOLERANCE).astype(int)
        return span - self._first, (positions - span)[:, None, None]

    def at(self, positions: Floats) -> Floats:
        """Return the curve's values (positions, items, width) at positions counted in samples."""
        span, t = self._locate(positions)
        changes, bulges = self._spans
        values = bulges[span]
        values *= t - 1
        values += changes[span]
        values *= t
        values += self._values[span]
        return values

    def straight(self, positions: Floats) -> Floats:
        """Interpolate the samples linearly, so that no value overshoots the samples around it."""
        span, t = self._locate(positions)
        start = self._values[span]
        return start + (self._values[span + 1] - start) * np.maximum(t, 0)

    def slope(self, positions: Floats) -> Floats:
        """Return the curve's derivative (positions, items, width), as a change per sample."""
        span, t = self._locate(positions)
        changes, bulges = self._spans
        return changes[span] + (2 * t - 1) * bulges[span]
