"""The animation between its samples."""

import numpy as np

from .arrays import TINY, Bools, Floats, Ints, dot, norm

# Times this close below a sample, in samples, are that sample.
SLACK = 1e-7


def sample_before(values: Floats) -> Floats:
    """What a sample before the first would be, shaped like `values[:1]`.

    It continues the cubic through the first four, so a move that eases in starts from rest at
    every frame rate. Something that starts still was still.
    """
    first, second, third = np.diff(values[:4], axis=0)
    change = 3 * first - 3 * second + third
    change *= np.minimum(1, 3 * norm(first) / (norm(change) + TINY))[..., None]
    return values[:1] - change


class Curve:
    """A path through evenly spaced samples (samples, items, width).

    Each span is a parabola with the gentler of the curvatures at its two ends. Smooth motion is
    followed to third order, linear keys stay straight, and nothing stirs before a move begins.
    Span i needs the samples from i - 2 to i + 2.
    """

    def __init__(self, values: Floats, cuts: Bools, first: int) -> None:
        """`cuts` (samples, items) marks the samples that the motion jumps to. `first` is the
        number of the first sample given."""
        self._first = first
        changes = np.diff(values, axis=0)
        bends = np.zeros_like(values)
        bends[1:-1] = np.diff(changes, axis=0)
        if cuts.any():
            # Up to a jump, the motion carries on as it was going.
            jumps = cuts[1:, :, None]
            changes = np.where(jumps, 0, changes)
            changes[1:] += changes[:-1] * jumps[1:]
            bends[cuts] = 0
            bends[:-1][cuts[1:]] = 0
        sizes = dot(bends, bends)[..., None]
        self._values = values
        self._changes = changes
        self._bulges = (bends[:-1] * sizes[1:] + bends[1:] * sizes[:-1]) / (
            2 * (sizes[:-1] + sizes[1:]) + TINY
        )

    def _locate(self, positions: Floats) -> tuple[Ints, Floats]:
        span = (positions + SLACK).astype(int)
        return span - self._first, (positions - span)[:, None, None]

    def at(self, positions: Floats) -> Floats:
        """Values (positions, items, width) at positions that count in samples."""
        span, share = self._locate(positions)
        return self._values[span] + share * (self._changes[span] + (share - 1) * self._bulges[span])

    def straight(self, positions: Floats) -> Floats:
        """Values on straight lines between the samples, which never leave their range."""
        span, share = self._locate(positions)
        start = self._values[span]
        return start + (self._values[span + 1] - start) * np.maximum(share, 0)

    def slope(self, positions: Floats) -> Floats:
        """The change per sample at the same positions."""
        span, share = self._locate(positions)
        return self._changes[span] + (2 * share - 1) * self._bulges[span]
