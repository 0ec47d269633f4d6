"""This module covers the surface of one part of a body, such as a thigh, with a few capsules."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .arrays import Floats, norm, perpendicular, unit

# A capsule holds this percentage of its points, so that a buckle or a spike does not inflate it.
_PERCENT_INSIDE = 85

# A part gets more capsules until they miss its surface by less than this share of their radius.
_CLOSE_ENOUGH = 0.08
_MOST_CAPSULES = 3

# Radii that differ by less than this factor are made equal, as a round capsule is solved faster.
_ROUND = 1.15
# No radius is less than this share of the other, because cloth would cut through a blade.
_FLATTEST = 0.35

_FEWEST_POINTS = 8


@dataclass(frozen=True)
class FittedCapsule:
    """A `FittedCapsule` lies along its own Z, and may be wider than it is deep."""

    center: Floats
    axes: Floats
    """The columns of this rotation (3, 3) are the capsule's own X, Y and Z."""
    radii: Floats
    """These are its radii (3,) along those axes."""
    length: float
    """This is the distance between the centers of its two ends."""

    def distances(self, points: Floats) -> Floats:
        """Return about how far points (..., 3) are outside the surface. Inside is negative."""
        local = (points - self.center) @ self.axes
        local[..., 2] -= np.clip(local[..., 2], -self.length / 2, self.length / 2)
        return norm(local) * (1 - 1 / np.maximum(norm(local / self.radii), 1e-9))


def _cross_axes(points: Floats, axis: Floats) -> Floats:
    """Return a rotation (3, 3) whose Z is `axis`, and whose X is where the points spread most."""
    side = perpendicular(axis)
    plane = np.stack([side, np.cross(axis, side)], axis=1)
    widest = plane @ np.linalg.eigh(np.cov((points @ plane).T))[1][:, 1]
    return np.stack([widest, np.cross(axis, widest), axis], axis=1)


def _end_center(along: Floats, radial: Floats, cap: float) -> float:
    """Return where along the axis a capsule's upper end, which is `cap` long, has its center.

    `radial` is each point's distance from the axis, in radii. Where the skin closes over the end,
    as on a head, the capsule stops there. Elsewhere it reaches into the next part of the body.
    """
    center = float(np.percentile(along - cap * np.sqrt(1 - radial**2), 95))
    tip = along[radial < 0.5].max(initial=-np.inf)
    return min(center, tip - cap) if tip > center - cap / 2 else center


def _around(
    points: Floats, axis: Floats, roundness: float, is_cut: tuple[bool, bool]
) -> FittedCapsule:
    """Return the shortest capsule along `axis` that holds most of the points.

    Its ends are as long as its least radius times `roundness`. `is_cut` tells of its lower and
    its upper end whether the next capsule goes on from there, so that no groove may be left.
    """
    axes = _cross_axes(points, axis)
    local = points @ axes
    low, high = np.percentile(local, (0.5, 99.5), axis=0)
    middle, halves = (low + high) / 2, np.maximum((high - low) / 2, 1e-6)
    widths = np.maximum(halves[:2], _FLATTEST * halves[:2].max())
    widths = widths if widths.max() > _ROUND * widths.min() else np.full(2, widths.mean())
    radial = norm((local[:, :2] - middle[:2]) / widths)
    growth = max(float(np.percentile(radial, _PERCENT_INSIDE)), 0.5)
    widths, radial = widths * growth, np.minimum(radial / growth, 1)
    cap, along = widths.min() * roundness, local[:, 2]
    bottom = along.min() + cap / 3 if is_cut[0] else -_end_center(-along, radial, cap)
    top = along.max() - cap / 3 if is_cut[1] else _end_center(along, radial, cap)
    center = axes @ np.array([*middle[:2], (top + bottom) / 2])
    cap = max(cap + min(top - bottom, 0) / 2, _FLATTEST * widths.min())
    return FittedCapsule(center, axes, np.append(widths, cap), max(top - bottom, 0))


def _in_slices(points: Floats, axis: Floats, count: int, roundness: float) -> list[FittedCapsule]:
    """Cut points into `count` slices along `axis`, and return a capsule around each."""
    along = points @ axis
    low, high = np.percentile(along, (2, 98))
    cuts = np.linspace(low, high, count + 1)[1:-1]
    slices = [points[np.searchsorted(cuts, along) == index] for index in range(count)]
    return [
        _around(piece, axis, roundness, (index > 0, index < count - 1))
        for index, piece in enumerate(slices)
        if len(piece) >= _FEWEST_POINTS
    ]


def _miss(capsules: list[FittedCapsule], points: Floats) -> float:
    """Return the root mean square distance from the points to the capsules' common surface.

    A point inside counts half, as it may be in a crease or a mouth, where no cloth goes.
    """
    distances = [np.full(len(points), np.inf), *(item.distances(points) for item in capsules)]
    nearest = np.min(distances, axis=0)
    return float(np.sqrt(np.mean(np.maximum(nearest, -nearest / 2) ** 2)))


def fit_capsules(points: Floats, bone_axis: Floats) -> list[FittedCapsule]:
    """Return one to three capsules that together follow a surface, or none for too few points.

    `points` (points, 3) are spread evenly over the surface. The capsules lie end to end, so that
    they can taper. They lie along `bone_axis`, unless the points' own longest axis fits far better.
    """
    if len(points) < _FEWEST_POINTS or not np.ptp(points, axis=0).any():
        return []
    longest = np.linalg.eigh(np.cov(points.T))[1][:, 2]
    handicaps = [(unit(bone_axis), 1.0), (longest, 1.25)]
    fits = []
    for count in range(1, _MOST_CAPSULES + 1):
        for (axis, handicap), roundness in product(handicaps, (1, 0.6)):
            capsules = _in_slices(points, axis, count, roundness)
            cost = handicap * 1.2**count * (1 if roundness == 1 else 1.1)
            fits.append((_miss(capsules, points) * cost, capsules))
        miss, best = min(fits, key=lambda fit: fit[0])
        if miss < _CLOSE_ENOUGH * np.mean([capsule.radii.min() for capsule in best]):
            break
    return best
