"""This module divides a mesh into shells, its connected pieces, and tells which are solid."""

import numpy as np

from .arrays import Bools, Floats, Floats32, Ints, cross, dot, norm
from .collider_shapes import DeformingMesh, ShellKind

# An open shell encloses something if its normals sum to less than this share of its area. That
# share is 0 for a sleeve, 0.5 for half a ball and 1 for a flat sheet.
_MOST_FLATNESS = 0.4


def welded(points: Floats32, corners: Ints) -> Ints:
    """Return `corners` (triangles, 3) with one index for all the points that are in one place.

    An imported mesh is split along its seams, so only its positions tell what is joined.
    """
    indices: Ints = np.unique((points + 0).view("V12").ravel(), return_inverse=True)[1]
    return indices[corners]


def has_open_edge(corners: Ints) -> Bools:
    """Tell for each triangle whether an odd number of triangles meet at one of its edges."""
    starts, ends = corners, np.roll(corners, 1, axis=1)
    edges = (np.minimum(starts, ends).astype(np.int64) << 32) + np.maximum(starts, ends)
    _, edge_of, counts = np.unique(edges.ravel(), return_inverse=True, return_counts=True)
    is_open: Bools = (counts[edge_of].reshape(-1, 3) % 2 == 1) & (starts != ends)
    return np.any(is_open, axis=1)


def _shell_of(corners: Ints) -> Ints:
    """Return the number of each triangle's shell. The numbers start at 0 and have no gaps."""
    leaders = np.arange(corners.max() + 1)
    while ((ends := leaders[corners]) != ends[:, :1]).any():
        np.minimum.at(leaders, ends.ravel(), ends.min(axis=1).repeat(3))
        while (leaders[leaders] != leaders).any():
            leaders = leaders[leaders]
    numbers: Ints = np.unique(leaders[corners[:, 0]], return_inverse=True)[1]
    return numbers


def _facings(triangles: Floats, shell_of: Ints) -> Ints:
    """Return 1 for each shell that faces out, -1 for one that faces in, and 0 for a flat one."""

    def sums(vectors: Floats) -> Floats:
        return np.column_stack([np.bincount(shell_of, column) for column in vectors.T])

    a, b, c = triangles.swapaxes(0, 1)
    normals, middles = cross(b - a, c - a), (a + b + c) / 3
    centers = sums(middles) / np.bincount(shell_of)[:, None]
    areas = np.bincount(shell_of, norm(normals))
    volumes = np.bincount(shell_of, dot(middles - centers[shell_of], normals))
    is_round = norm(sums(normals)) <= _MOST_FLATNESS * areas
    # A shell that has shrunk to a point may yet be inflated.
    least = 1e-6 * areas * np.sqrt(areas)
    return np.select([is_round & (volumes >= least), is_round & (volumes < -least)], [1, -1], 0)


def deforming_mesh(points: Floats32, corners: Ints) -> DeformingMesh:
    """Return the shape of some triangles, given their points (points, 3) in any one pose."""
    joined = welded(points, corners)
    shell_of = _shell_of(joined)
    facings = _facings(points[corners].astype(float), shell_of)
    is_open = np.bincount(shell_of, has_open_edge(joined)) > 0
    # A closed shell with flipped normals is turned. An open one may be a bag, and is left a sheet.
    is_flipped = (facings < 0) & ~is_open
    corners = np.where(is_flipped[shell_of, None], corners[:, ::-1], corners)
    is_solid = (facings > 0) | is_flipped
    kinds = np.where(is_open, ShellKind.OPEN, ShellKind.CLOSED)[is_solid]
    # The sheets have no inside to keep apart, and become one last shell.
    shell_of = np.where(is_solid, is_solid.cumsum() - 1, len(kinds))[shell_of]
    kinds = np.append(kinds, ShellKind.SHEET if facings.any() else ShellKind.GROUND)
    counts = np.bincount(shell_of)
    shells = np.column_stack([counts, kinds[: len(counts)]])
    return DeformingMesh(points, corners[shell_of.argsort(kind="stable")], shells)
