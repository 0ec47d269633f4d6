"""This module measures distances to the shapes of colliders.

Points are (points, 3) in meters, in the collider's frame without its scale. Each point comes with
its collider's size (points, 4): three half extents, and for a capsule half the distance between the
centers of its ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .arrays import TINY, Floats, dot, norm, unit

_SEARCH_STEPS = np.linspace(0.5, -0.5, 9), np.array([1, 0, -1]) / 16, np.array([1, 0, -1]) / 32


class Shape(Protocol):
    """A `Shape` answers the distance queries that the solver makes of one kind of collider."""

    @property
    def stops_bones(self) -> bool:
        """Return whether the solver must test whole bones and cloth links, and not only tips.

        That is so if the middle of a segment can be in the collider while both its ends are out. It
        cannot happen with a plane, or with a shape that keeps springs inside it.
        """
        return True

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        """Return each point's signed distance from the surface, and the direction that leads out.

        The distances (points,) are negative in the collider, and the directions (points, 3) are
        unit vectors. `anchors` (points, 3) give the root of the chain that each point belongs to.
        Only an open mesh uses them, to tell which side of it the chain hangs on.
        """

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        """Return the fraction of the way along each segment at which its signed distance is least.

        By default, the search takes the best of nine points and then refines that point twice.
        """
        fractions = np.zeros(len(starts))
        segments = np.flatnonzero((starts != ends).any(axis=1))
        starts, vectors = starts[segments, None], (ends - starts)[segments, None]
        best, rows = np.full(len(segments), 0.5), np.arange(len(segments))
        for steps in _SEARCH_STEPS:
            candidates = np.clip(best[:, None] + steps, 0, 1)
            points = (starts + vectors * candidates[..., None]).reshape(-1, 3)
            repeated = segments.repeat(len(steps))
            distances, _ = self.surface(points, sizes[repeated], anchors[repeated])
            # A tie goes to the first candidate, which is the segment's end and is tested anyway.
            best = candidates[rows, distances.reshape(candidates.shape).round(7).argmin(axis=1)]
        fractions[segments] = best
        return fractions

    def reach(self, sizes: Floats) -> Floats:
        """Return the radius about the collider's origin beyond which it touches nothing."""


@dataclass(frozen=True)
class Capsule(Shape):
    """A `Capsule` is a sphere, or a capsule along Z, which its scale may squash."""

    inside: bool = False
    """If this is true, the shape keeps springs inside it instead of outside."""

    @property
    def stops_bones(self) -> bool:
        return not self.inside

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        radii, half = sizes[:, :3], sizes[:, 3]
        from_axis = points.copy("K")
        from_axis[:, 2] -= np.minimum(np.maximum(points[:, 2], -half), half)
        from_axis /= radii
        from_axis[:, 0] += 1e-12  # A point exactly on the axis leaves along X.
        lengths = norm(from_axis)
        gradients = from_axis / (radii * lengths[:, None])
        steepness = norm(gradients) * (-1 if self.inside else 1)
        return (lengths - 1) / steepness, gradients / steepness[:, None]

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        starts, vectors = starts / sizes[:, :3], (ends - starts) / sizes[:, :3]
        half, vectors_xy = sizes[:, 3] / sizes[:, 2], vectors[:, :2]
        nearest_axis = -dot(starts[:, :2], vectors_xy) / (dot(vectors_xy, vectors_xy) + TINY)
        height = starts[:, 2] + vectors[:, 2] * np.minimum(np.maximum(nearest_axis, 0), 1)
        starts[:, 2] -= np.minimum(np.maximum(height, -half), half)
        return np.minimum(np.maximum(-dot(starts, vectors) / (dot(vectors, vectors) + TINY), 0), 1)

    def reach(self, sizes: Floats) -> Floats:
        return sizes[..., :3].max(axis=-1) + sizes[..., 3] + (np.inf if self.inside else 0)


@dataclass(frozen=True)
class Box(Shape):
    """A `Box` is a collider shape that is centered on its origin and aligned with its axes."""

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        beyond = np.abs(points) - sizes[:, :3]
        outside, to_face = np.maximum(beyond, 0), beyond.max(axis=1)
        normals = np.where(to_face[:, None] > 0, unit(outside), np.eye(3)[beyond.argmax(axis=1)])
        return norm(outside) + np.minimum(to_face, 0), np.where(points < 0, -normals, normals)

    def reach(self, sizes: Floats) -> Floats:
        return norm(sizes[..., :3])


@dataclass(frozen=True)
class Plane(Shape):
    """A `Plane` is a collider shape that fills all the space below its Z = 0."""

    stops_bones = False

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        return points[:, 2].copy(), np.tile((0.0, 0, 1), (len(points), 1))

    def deepest(self, starts: Floats, ends: Floats, sizes: Floats, anchors: Floats) -> Floats:
        return (ends[:, 2] < starts[:, 2]).astype(float)

    def reach(self, sizes: Floats) -> Floats:
        return np.full(sizes.shape[:-1], np.inf)


@dataclass(frozen=True, eq=False)
class Mesh(Shape):
    """A `Mesh` is a collider shape of triangles, which are searched through a BVH tree.

    For a mesh, the first three numbers of `sizes` are not half extents. They are its scale along X,
    Y and Z, relative to the scale at which the tree was built.
    """

    nearest: Callable[[Floats], tuple[Floats, Floats]]
    """This function returns the nearest point on the mesh to each point, and its face's normal."""
    radius: float
    closed: bool

    def surface(self, points: Floats, sizes: Floats, anchors: Floats) -> tuple[Floats, Floats]:
        scales = sizes[:, :3]
        nearest, normals = self.nearest(points / scales)
        nearest, normals = nearest * scales, unit(normals / scales)
        vectors = points - nearest
        distances = norm(vectors)
        # An open mesh has an inside only for a chain that hangs in front of it.
        has_inside = self.closed | (dot(anchors - nearest, normals) > 0)
        signs = np.where(has_inside & (dot(vectors, normals) < -0.5 * distances), -1, 1)
        directions = unit(vectors) * signs[:, None]
        # Over a face, the face's normal is more exact than the tree's single-precision points.
        on_face = (dot(directions, normals) > 0.999) | (distances < 1e-6)
        return distances * signs, np.where(on_face[:, None], normals, directions)

    def reach(self, sizes: Floats) -> Floats:
        return self.radius * sizes[..., :3].max(axis=-1)
