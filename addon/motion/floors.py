"""This module lowers a floor that gives way, wherever the body on it goes below it.

Animators let a fallen or sliding body sink into the ground. Cloth that the floor held up would then
be pressed into that body.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .arrays import Floats, Ints, apply, columns, dot, norm, transposed
from .collider_shapes import Capsule, DeformingMesh
from .springs.mesh_samples import MeshSample
from .springs.model import Collider, ColliderTrack

# A capsule is only about the shape of a foot, so it may dip in by this share of its radius.
_PLAY = 0.25


def body_above(colliders: Sequence[Collider], floor: int) -> Ints:
    """Return the indices of the capsules and deforming meshes that share a spring with a floor."""
    springs = set(colliders[floor].springs.tolist())
    shapes = enumerate(item.shape for item in colliders)
    solid = (i for i, shape in shapes if shape == Capsule() or isinstance(shape, DeformingMesh))
    return np.array([i for i in solid if not springs.isdisjoint(colliders[i].springs)], int)


def _extent(sample: MeshSample, down: Floats) -> float:
    """Return how many meters a mesh reaches along a direction in its collider's frame."""
    return float(dot(sample.points, apply(sample.stretch.T, down)).max())


def given_way(track: ColliderTrack, floors: Mapping[int, Ints]) -> ColliderTrack:
    """Return a track in which each floor is no higher than the lowest point of its body.

    `floors` maps the index of each plane that gives way to its `body_above`.
    """
    places = track.places.copy()
    for floor, body in floors.items():
        up, sizes = track.axes[:, floor, None, :, 2], columns(track.sizes, body)
        local_up = apply(transposed(columns(track.axes, body)), up)
        extents = norm(local_up * sizes[..., :3]) * (1 - _PLAY)
        extents += np.abs(local_up[..., 2]) * sizes[..., 3]
        for row, samples in enumerate([] if track.meshes is None else track.meshes[:, body]):
            for column in np.flatnonzero(samples):
                extents[row, column] = _extent(samples[column], -local_up[row, column])
        heights = dot(columns(track.places, body) - track.places[:, floor, None], up) - extents
        places[:, floor] += up[:, 0] * heights.min(axis=1, initial=0)[:, None]
    return replace(track, places=places)
