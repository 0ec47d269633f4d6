"""Reads the colliders and wind fields that rigs meet."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import BadAnimation, Problem
from ...formats import size_limits
from ...motion import rotations
from ...motion.arrays import Floats, cross, dot, norm, transposed, unit
from ...motion.collider_shapes import Shape
from ...motion.settings import LARGEST
from ...motion.springs.blocks import blocks_of
from ...motion.springs.model import Collider, ColliderTrack, Springs
from ...motion.wind import field_push
from ..sampling.sampler import sampling
from ..stored import colliders
from .model import RigBatch


def refuse_non_numbers(objects: list[Any], values: Floats, frames: Floats) -> None:
    """For values (frames, objects, ...)."""
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0, :2]
        raise BadAnimation.not_a_number(objects[column].name, None, "its animation", frames[row])


def size_of(worlds: Floats) -> Floats:
    """The even scale that gives the same volume."""
    return np.cbrt(np.abs(np.linalg.det(worlds[..., :3, :3])))


def rigid(linear: Floats) -> Floats:
    """The rotations (..., 3, 3) that keep the Z axes, which say how planes and capsules lie."""
    up = unit(linear[..., 2])
    side = unit(linear[..., 0] - up * dot(linear[..., 0], up)[..., None])
    axes = np.stack([side, cross(up, side), up], axis=-1)
    # Through quaternions, what is scaled to nothing gets some rotation too.
    return rotations.to_matrices(rotations.from_matrices(axes))


class ColliderReader:
    def __init__(self, scene: Any, cast: RigBatch, first_frame: float) -> None:
        """Mesh colliders keep the shape that they have on the first frame."""
        placed = [
            (one, at)
            for rig, at in zip(cast.rigs, cast.starts, strict=True)
            for one in rig.obstacles
        ]
        self._objects = list(dict.fromkeys(one.obj for one, _ in placed))
        self._columns = [self._objects.index(one.obj) for one, _ in placed]
        self._scales = np.array([one.scales for one, _ in placed], bool)
        self._winds = list(cast.rigs[0].winds)

        meshes = {one.obj for one, _ in placed if one.settings["shape"] == "mesh"}
        indexed = _index(scene, list(meshes), first_frame) if meshes else {}
        shapes = [
            indexed[one.obj]
            if one.settings["shape"] == "mesh"
            else colliders.simple_shape(one.settings)
            for one, _ in placed
        ]
        self._sizes = np.array([size for _, size in shapes], float)
        solids = tuple(
            Collider(
                shape,
                cast.spring_of[np.add(one.springs, at)],
                cast.spring_of[one.carrier + at] if one.carrier >= 0 else -1,
            )
            for (one, at), (shape, _) in zip(placed, shapes, strict=True)
        )
        self.springs = replace(cast.springs, colliders=solids)
        """The cast's, with their colliders."""
        _refuse_large_pieces(cast, self.springs)

    def start(self, frames: int) -> None:
        self._matrices = np.empty((frames, len(self._objects) + len(self._winds), 4, 4))
        self._fields = np.empty((frames, len(self._winds), 4))

    def read(self, depsgraph: Any, row: int) -> None:
        for column, obj in enumerate(self._objects + self._winds):
            self._matrices[row, column] = obj.evaluated_get(depsgraph).matrix_world
        for column, obj in enumerate(self._winds):
            field = obj.evaluated_get(depsgraph).field
            least = field.distance_min * field.use_min_distance
            greatest = field.distance_max if field.use_max_distance else LARGEST
            self._fields[row, column] = field.strength, field.falloff_power, least, greatest

    def finish(self, tips: Floats, frames: Floats) -> tuple[Floats | None, ColliderTrack | None]:
        """The push of the wind fields on tips (frames, springs, 3), and the colliders' track."""
        refuse_non_numbers(self._objects + self._winds, self._matrices, frames)
        refuse_non_numbers(self._winds, self._fields, frames)
        blowers = self._matrices[:, len(self._objects) :]
        pushes = [
            field_push(tips, blowers[:, n], self._fields[:, n], obj.field.shape == "PLANE")
            for n, obj in enumerate(self._winds)
        ]
        return np.sum(pushes, axis=0) if pushes else None, self._track() if self._objects else None

    def _track(self) -> ColliderTrack:
        matrices = self._matrices[:, self._columns]
        linear = matrices[..., :3, :3]
        scales = np.where(self._scales[:, None], norm(transposed(linear)), 1)
        sizes = self._sizes * scales[..., [0, 1, 2, 2]]
        jumps = np.zeros(sizes.shape[:2], bool)
        return ColliderTrack(matrices[..., :3, 3], rigid(linear), sizes, jumps)


def _refuse_large_pieces(cast: RigBatch, springs: Springs) -> None:
    for block in blocks_of(springs) if len(springs.parents) > size_limits.JOINED.most else ():
        if fault := size_limits.JOINED.fault(len(block)):
            name = cast.rigs[springs.rigs[block[0]]].name
            raise BadAnimation(Problem(name, None, fault))


def _index(scene: Any, objects: list[Any], frame: float) -> dict[Any, tuple[Shape, Any]]:
    """Each mesh at its scale on a frame, and the size that undoes that scale."""
    found: dict[Any, tuple[Shape, Any]] = {}
    with sampling(scene, objects, whole=objects) as sample:
        depsgraph = sample(frame)
        for obj in objects:
            evaluated = obj.evaluated_get(depsgraph)
            linear = np.array(evaluated.matrix_world)[:3, :3]
            refuse_non_numbers([obj], linear[None, None], np.array([frame]))
            scales = norm(linear.T)
            own = rigid(linear).T @ linear if scales.all() else np.eye(3)
            shape = colliders.mesh_shape(evaluated, own.round(6))
            if shape is None:
                raise BadAnimation(Problem(obj.name, None, "its mesh collider has no faces"))
            found[obj] = shape, (*(1 / scales if scales.all() else (1, 1, 1)), 0)
    return found
