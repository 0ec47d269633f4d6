"""Meshes that deform: as plain numbers for the solver, and as a skinned figure in a skirt."""

from dataclasses import replace

import numpy as np
from chains import at

from swaykit.addon.motion.shells import deforming_mesh
from swaykit.addon.motion.springs.mesh_samples import MeshSample


def grid_corners(rows, columns):
    """The triangles of a grid of points, which is given row by row."""
    numbers = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def capsule(radius, length=0.0, center=(0, 0, 0), sides=24, is_open=False):
    """The points and triangles of a capsule along Z. It is split along a seam, as imports are."""
    angles = np.linspace(0, np.pi / 2, sides // 4 + 1)[sides // 8 * is_open :]
    cap = np.column_stack([np.sin(angles) * radius, np.cos(angles) * radius + length / 2])
    between = [(radius, z) for z in np.linspace(-length / 2, length / 2, 8)[1:-1] if length]
    profile = np.array([*cap * (1, -1), *between, *cap[::-1][not length :]])
    around = np.arange(sides + 1) % sides * 2 * np.pi / sides
    points = [(r * np.cos(a), r * np.sin(a), z) for r, z in profile for a in around]
    return np.add(points, center), grid_corners(len(profile), sides + 1)


def square(size=4.0, cells=1, height=0.0):
    """The points and triangles of a level sheet that faces up."""
    steps = np.linspace(-size / 2, size / 2, cells + 1)
    points = np.array([(x, y, height) for y in steps for x in steps])
    return points, grid_corners(cells + 1, cells + 1)


def joined(*meshes):
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    corners = [own + start for (_, own), start in zip(meshes, starts, strict=False)]
    return np.concatenate([points for points, _ in meshes]), np.concatenate(corners)


def deforming(mesh, pose=lambda points, time: points):
    """A collider for a `Chain`, whose points `pose` gives at each time."""
    points, corners = mesh
    shape = deforming_mesh(points.astype(np.float32), corners)

    def sample(time):
        return MeshSample(shape, pose(points, time))

    return {"shape": shape, "size": (1, 1, 1, 0), "path": at(0, 0, 0), "sample": sample}


def moved_along(path):
    return lambda points, time: points + path(np.array([time]))


def with_samples(chain):
    """Have a `Chain` sample its deforming colliders, and return it."""
    plain = chain.track

    def track(times, resets=()):
        own = plain(times, resets)
        samplers = [item.get("sample", lambda time: None) for item in chain.colliders]
        meshes = np.array([[sample(time) for sample in samplers] for time in times])
        return replace(own, colliders=replace(own.colliders, meshes=meshes))

    chain.track = track
    return chain
