"""This module defines the shapes of colliders.

A collider's size is four numbers in meters: three half extents or radii, and for a capsule half the
distance between the centers of its ends.
"""

from dataclasses import dataclass

from .arrays import Floats32, Ints


@dataclass(frozen=True)
class Capsule:
    """A `Capsule` is a sphere, or a capsule along Z, which its scale may squash."""

    inside: bool = False
    """If this is true, the shape keeps springs inside it instead of outside."""


@dataclass(frozen=True)
class Box:
    """A `Box` is a collider shape that is centered on its origin and aligned with its axes."""


@dataclass(frozen=True)
class Plane:
    """A `Plane` is a collider shape that fills all the space below its Z = 0."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """A `Mesh` is a collider shape of triangles.

    The first three numbers of its size are not half extents, but scale its points along X, Y and Z.
    """

    points: Floats32
    """These are positions (points, 3) in meters."""
    corners: Ints
    """These are the indices (triangles, 3) of each triangle's points."""
    closed: bool


@dataclass(frozen=True)
class Pin:
    """A `Pin` is a point that holds a spring's tip. It is sampled and moved as a collider is."""


Shape = Capsule | Box | Plane | Mesh | Pin
