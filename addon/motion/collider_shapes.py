"""The shapes of colliders. Points are (points, 3) in a collider's own rigid frame, in meters.

Each point comes with its collider's `size` (points, 4): three half extents, and for a capsule half
the distance between the centers of its ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import TINY, Floats, dot, norm, unit


class Shape(Protocol):
    @property
    def stops_bones(self) -> bool:
        """Whether a bone can be in it while both its ends are out."""

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        """Each point's distance from the surface, negative when in, and the direction out.

        `anchors` are where each point's chain hangs from.
        """

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        """The share of the way along each segment at which it is nearest, or farthest in."""

    def reach(self, sizes: Floats) -> Floats:
        """The radius about the origin beyond which nothing is touched."""


def _searched(shape: Shape, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
    """`deepest` for any shape: the best of nine places, then of those about it, twice over."""
    shares = np.zeros(len(starts))
    rods = np.flatnonzero((starts != ends).any(axis=1))
    starts, arms, rows = starts[rods, None], (ends - starts)[rods, None], np.arange(len(rods))
    best = np.full(len(rods), 0.5)
    for offsets in (
        np.linspace(0.5, -0.5, 9),
        np.array([1, 0, -1]) / 16,
        np.array([1, 0, -1]) / 32,
    ):
        tries = np.clip(best[:, None] + offsets, 0, 1)
        points = (starts + arms * tries[..., None]).reshape(-1, 3)
        each = rods.repeat(len(offsets))
        distances, _ = shape.surface(points, sizes[each], anchors[each])
        # Of places that are as near as each other, the first is the end, which is tested anyway.
        best = tries[rows, distances.reshape(tries.shape).round(7).argmin(axis=1)]
    shares[rods] = best
    return shares


@dataclass(frozen=True)
class Round:
    """A sphere or a capsule along Z, perhaps squashed by its scale."""

    inside: bool = False

    @property
    def stops_bones(self) -> bool:
        return not self.inside

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        radii, half = sizes[:, :3], sizes[:, 3]
        arms = points.copy("K")
        arms[:, 2] -= np.minimum(np.maximum(points[:, 2], -half), half)
        arms /= radii
        arms[:, 0] += 1e-12  # A point on the very axis leaves by X.
        spans = norm(arms)
        slopes = arms / (radii * spans[:, None])
        steepness = norm(slopes) * (-1 if self.inside else 1)
        return (spans - 1) / steepness, slopes / steepness[:, None]

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        starts, arms = starts / sizes[:, :3], (ends - starts) / sizes[:, :3]
        half = sizes[:, 3] / sizes[:, 2]
        level = -dot(starts[:, :2], arms[:, :2]) / (dot(arms[:, :2], arms[:, :2]) + TINY)
        height = starts[:, 2] + arms[:, 2] * np.minimum(np.maximum(level, 0), 1)
        starts[:, 2] -= np.minimum(np.maximum(height, -half), half)
        return np.minimum(np.maximum(-dot(starts, arms) / (dot(arms, arms) + TINY), 0), 1)

    def reach(self, sizes: Floats) -> Floats:
        return sizes[..., :3].max(axis=-1) + sizes[..., 3] + (np.inf if self.inside else 0)


@dataclass(frozen=True)
class Box:
    stops_bones = True

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        past = np.abs(points) - sizes[:, :3]
        outside, nearest_face = np.maximum(past, 0), past.max(axis=1)
        ways = np.where(nearest_face[:, None] > 0, unit(outside), np.eye(3)[past.argmax(axis=1)])
        return norm(outside) + np.minimum(nearest_face, 0), np.where(points < 0, -ways, ways)

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        return _searched(self, starts, ends, sizes, anchors)

    def reach(self, sizes: Floats) -> Floats:
        return norm(sizes[..., :3])


@dataclass(frozen=True)
class Plane:
    """All that lies below Z = 0."""

    stops_bones = False

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        return points[:, 2].copy(), np.tile((0.0, 0, 1), (len(points), 1))

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        return (ends[:, 2] < starts[:, 2]).astype(float)

    def reach(self, sizes: Floats) -> Floats:
        return np.full(sizes.shape[:-1], np.inf)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles behind an index. Its size is its scale, relative to the scale it was indexed at."""

    nearest: Callable[[Floats], tuple[Floats, Floats]]
    """For each point, the nearest one on the mesh and the normal of its face."""
    radius: float
    closed: bool
    stops_bones = True

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        scales = sizes[:, :3]
        found, normals = self.nearest(points / scales)
        found, normals = found * scales, unit(normals / scales)
        arms = points - found
        distances = norm(arms)
        # An open mesh has an inside only for a chain that hangs on its front.
        solid = self.closed | (dot(anchors - found, normals) > 0)
        signs = np.where(solid & (dot(arms, normals) < -0.5 * distances), -1, 1)
        ways = unit(arms) * signs[:, None]
        # Over a face, its own normal is more exact than the index's single-precision points.
        on_face = (dot(ways, normals) > 0.999) | (distances < 1e-6)
        return distances * signs, np.where(on_face[:, None], normals, ways)

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        return _searched(self, starts, ends, sizes, anchors)

    def reach(self, sizes: Floats) -> Floats:
        return self.radius * sizes[..., :3].max(axis=-1)
