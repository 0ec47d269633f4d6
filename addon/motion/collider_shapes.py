"""This module defines the shapes of colliders.

A collider's size is four numbers in meters: three half extents or radii, and for a capsule half the
distance between the centers of its ends.
"""

from dataclasses import dataclass
from enum import IntEnum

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


class ShellKind(IntEnum):
    """These are the values of `SkShellKind`, which say where a piece of a mesh is solid."""

    CLOSED = 0
    OPEN = 1
    SHEET = 2
    GROUND = 3


@dataclass(frozen=True, eq=False)
class DeformingMesh:
    """A `DeformingMesh` is a collider shape of triangles whose points are sampled on each frame.

    Its size is not used.
    """

    points: Floats32
    """These are the positions (points, 3) in any one pose, which tell what lies near what."""
    corners: Ints
    """These are the indices (triangles, 3) of each triangle's points, shell by shell."""
    shells: Ints
    """Each row (shells, 2) has a shell's number of triangles, and its `ShellKind`."""


@dataclass(frozen=True)
class Pin:
    """A `Pin` is a point that holds a spring's tip. It is sampled and moved as a collider is."""


Shape = Capsule | Box | Plane | Mesh | DeformingMesh | Pin
