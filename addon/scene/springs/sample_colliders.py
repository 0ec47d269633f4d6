"""This module samples the colliders and wind fields that rigs meet."""

from dataclasses import replace

import numpy as np
from bpy.types import Object, Scene

from ...errors import BadAnimation, Problem
from ...motion.arrays import Floats, compose, norm, transposed
from ...motion.collider_shapes import Pin, Shape
from ...motion.floors import body_above, given_way
from ...motion.matrices import rigid_axes
from ...motion.settings import LARGEST
from ...motion.springs.model import Collider, ColliderTrack
from ...motion.wind_fields import field_acceleration
from ..sampling import collider_geometry
from ..sampling.sampler import sampling
from ..sampling.scene_samples import SceneSamples, refuse_non_numbers
from .model import RigBatch

_SizedShape = tuple[Shape, tuple[float, ...]]
_FIELD = ("strength", "falloff_power", "distance_min", "distance_max")
_FIELD_PATHS = [f"field.{name}" for name in (*_FIELD, "use_min_distance", "use_max_distance")]


class ColliderSampler:
    """A `ColliderSampler` gives the solver the shapes and motion of colliders, and the winds."""

    def __init__(self, scene: Scene, batch: RigBatch, first_frame: float) -> None:
        """Sample the mesh colliders, which keep the shape that they have on the first frame."""
        pairs = zip(batch.rigs, batch.starts, strict=True)
        placed = [(collider, start) for rig, start in pairs for collider in rig.colliders]
        self._objects = [collider.obj for collider, _ in placed]
        self._scales = np.array([collider.scales for collider, _ in placed], bool)
        self._winds = list(batch.rigs[0].winds)

        meshes = {collider.obj for collider, _ in placed if collider.settings["shape"] == "mesh"}
        mesh_shapes = _mesh_shapes(scene, list(meshes), first_frame) if meshes else {}
        for_solver, sizes = [], []
        for collider, start in placed:
            if collider.settings["shape"] == "mesh":
                shape, size = mesh_shapes[collider.obj]
            elif collider.is_pin:
                shape, size = Pin(), (1, 1, 1, 0)
            else:
                shape, size = collider_geometry.simple_shape(collider.settings)
            parent = batch.solver_index[collider.parent + start] if collider.parent >= 0 else -1
            stopped = batch.solver_index[np.add(collider.springs, start)]
            for_solver.append(Collider(shape, stopped, parent))
            sizes.append(size)
        self._sizes = np.array(sizes, float)
        self._floors = {
            index: body_above(for_solver, index)
            for index, (collider, _) in enumerate(placed)
            if collider.settings.get("givesWay")
        }
        self.springs = replace(batch.springs, colliders=tuple(for_solver))
        """This is the solver's input for the batch, with its colliders."""

    def empty_samples(self, frames: Floats) -> SceneSamples:
        """Return the arrays that a sampler must fill for `breeze` and `track`."""
        fields = [(obj, path) for obj in self._winds for path in _FIELD_PATHS]
        return SceneSamples(frames, self._objects + self._winds, properties=fields)

    def breeze(self, samples: SceneSamples, tips: Floats) -> Floats | None:
        """Return the wind fields' acceleration (frames, springs, 3) at the springs' tips.

        `tips` (frames, springs, 3) are world positions. The result is None if there is no wind
        field.
        """
        pushes = []
        for obj in self._winds:
            strength, power, least, most, use_least, use_most = samples.values(obj, *_FIELD_PATHS).T
            reach = least * use_least, np.where(use_most, most, LARGEST)
            field = np.column_stack([strength, power, *reach])
            refuse_non_numbers([obj], field[:, None], samples.frames)
            worlds = samples.checked_worlds([obj])[:, 0]
            pushes.append(field_acceleration(tips, worlds, field, obj.field.shape == "PLANE"))
        return np.sum(pushes, axis=0) if pushes else None

    def track(self, samples: SceneSamples) -> ColliderTrack | None:
        """Return the colliders' positions, axes and sizes at each frame, or None if there are none.

        The track's `jumps` are all false here. `InputStream` marks the teleports in them afterward.
        """
        if not self._objects:
            return None
        matrices = samples.checked_worlds(self._objects)
        linear = matrices[..., :3, :3]
        scales = np.where(self._scales[:, None], norm(transposed(linear)), 1)
        sizes = self._sizes * scales[..., [0, 1, 2, 2]]
        jumps = np.zeros(sizes.shape[:2], bool)
        track = ColliderTrack(matrices[..., :3, 3], rigid_axes(linear), sizes, jumps)
        return given_way(track, self._floors) if self._floors else track


def _mesh_shapes(scene: Scene, objects: list[Object], frame: float) -> dict[Object, _SizedShape]:
    """Return the solver's shape and base size for each mesh collider, as it is on `frame`.

    The shape has the object's scale on that frame built in. `ColliderSampler.track` multiplies the
    size by the scale on each frame, so the size is 1 / scale, to avoid scaling twice.
    """
    shapes: dict[Object, _SizedShape] = {}
    with sampling(scene, objects, with_geometry=objects) as sampler:
        depsgraph = sampler.evaluate(frame)
        for obj in objects:
            evaluated = obj.evaluated_get(depsgraph)
            linear = np.array(evaluated.matrix_world)[:3, :3]
            refuse_non_numbers([obj], linear[None, None], np.array([frame]))
            scales = norm(linear.T)
            stretch = compose(rigid_axes(linear).T, linear) if scales.all() else np.eye(3)
            shape = collider_geometry.mesh_shape(evaluated, stretch.round(6))
            if shape is None:
                raise BadAnimation(Problem(obj.name, None, "its mesh collider has no faces"))
            shapes[obj] = shape, (*(1 / scales if scales.all() else (1, 1, 1)), 0)
    return shapes
