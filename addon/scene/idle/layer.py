"""This module shows idle motion and rides on their objects, through a helper rig."""

from collections.abc import Container

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...motion import rotations
from ...motion.arrays import apply, inverse, norm, transposed
from ...motion.local_offsets import LOCATION, ROTATION
from ..blender.helper_rig import ConstraintSpec, HelperRig, Purpose, rotation_constraint
from ..blender.hierarchy import lineage
from ..sampling.sampler import Layer, Layers
from ..stored.timeline import Timeline
from . import sea_modifier
from .collect import Idler, IdleSystem
from .evaluate import IdleEvaluator
from .rest_transforms import static_matrix
from .scatter_nodes import ScatterMotion

_RISE = ConstraintSpec("OFFSET", "WORLD")
_RIDE = ConstraintSpec("BEFORE_SPLIT", "WORLD")


def static_idlers(system: IdleSystem) -> dict[Object, Matrix]:
    """Return the idlers that nothing but their idle motion moves, with their world matrices."""
    movers, known = set(system.movers), dict[Object, Matrix | None]()
    return {
        idler.obj: matrix
        for idler in system.idlers
        if (matrix := static_matrix(idler.obj, known)) and matrix.determinant()
        if not any(above in movers or above.swaykit_spring for above in lineage(idler.obj)[1:])
    }


def _constraints_for(idler: Idler, is_static: bool) -> list[ConstraintSpec]:
    """Return the constraints that show an idler's motion, in the order in which they act.

    The first moves to the pivot and rotates. A second moves back, if the pivot is not the origin. A
    float gets one more, which lifts it. An idler that nothing else moves (`is_static`) needs only
    the first.
    """
    rotation = rotation_constraint(idler.obj)
    if is_static:
        return [rotation]
    back = [rotation] if any(idler.settings["pivot"]) else []
    return [rotation, *back, *([_RISE] if idler.settings["kind"] == "float" else [])]


class IdleLayer(Layer):
    """The `IdleLayer` shows idle motion and rides, after the animators and before the springs.

    Each constraint needs a bone of the helper rig, which is as slow to evaluate as a keyed object.
    So an idler that nothing else moves gets just one bone and constraint. That bone's location
    includes the rise and the shift for the pivot, which otherwise have their own constraints.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.helper = HelperRig(Purpose.IDLE)
        self.system = IdleSystem()
        self.evaluator: IdleEvaluator | None = None

    @property
    def scatters(self) -> list[ScatterMotion]:
        """Return the motion of each scatter's instances, which is known after `start`."""
        return self.evaluator.scatters if self.evaluator else []

    def attach(self, system: IdleSystem, unshown: Container[Object] = ()) -> None:
        """Constrain the system's idlers and riders to the helper rig.

        The idlers in `unshown` get no constraints, but `evaluator` still computes their motion.
        """
        self._shown = np.flatnonzero([idler.obj not in unshown for idler in system.idlers])
        idlers = [system.idlers[index] for index in self._shown]
        static = {
            obj: matrix for obj, matrix in static_idlers(system).items() if obj not in unshown
        }
        specs = {idler.obj: _constraints_for(idler, idler.obj in static) for idler in idlers}
        for rider in system.riders:
            specs.setdefault(rider.obj, []).append(_RIDE)
        self.helper.attach(list(specs.items()))
        self.system, self.evaluator = system, None

        ends = dict(zip(specs, np.cumsum(list(map(len, specs.values()))), strict=True))
        objects = [idler.obj for idler in idlers]
        self._rotation_bones = np.array([ends[obj] - len(specs[obj]) for obj in objects], int)
        self._ride_bones = np.array([ends[rider.obj] - 1 for rider in system.riders], int)
        by_bone = [spec for stack in specs.values() for spec in stack]
        self._rise_bones = np.flatnonzero([spec == _RISE for spec in by_bone])
        self._rising = np.flatnonzero([_RISE in specs[obj] for obj in objects])
        self._is_static = np.array([obj in static for obj in objects], bool)

        pivots = np.array([idler.settings["pivot"] for idler in idlers]).reshape(-1, 3)
        comes_back = pivots.any(axis=1) & ~self._is_static
        self._offsets = self.helper.identity_offsets()
        self._offsets[self._rotation_bones, LOCATION] = pivots
        self._offsets[self._rotation_bones[comes_back] + 1, LOCATION] = -pivots[comes_back]
        self._pivots = pivots[self._is_static]
        self._ups = inverse(np.array(list(static.values())).reshape(-1, 4, 4))[:, :3, 2]
        bases = np.array([obj.matrix_basis for obj in static]).reshape(-1, 4, 4)
        self._scales = norm(transposed(bases[:, :3, :3]))

    def start(self, timeline: Timeline, below: Layers) -> None:
        """Create `evaluator` from the first frame, and give the seas their wave modifiers.

        Call this after `attach`, while the springs are at rest. `below` has the layers to show
        while objects are sampled.
        """
        self.rest()
        self.evaluator = IdleEvaluator(self._scene, self.system, timeline, below)
        for sea in self.system.seas:
            sea_modifier.show(sea, self.evaluator.starts[sea.obj], timeline)

    def show(self, frame: float) -> None:
        if self.evaluator is None or not self.helper.constraints:
            return
        pose, offsets, is_static = self.evaluator.at(frame), self._offsets, self._is_static
        rises, quaternions = pose.rises[self._shown], pose.rotations[self._shown]
        offsets[self._rotation_bones, ROTATION] = quaternions
        offsets[self._rise_bones, 2] = rises[self._rising]
        moves = self._ups * rises[is_static, None]
        if self._pivots.any():
            matrices = rotations.to_matrices(quaternions[is_static])
            moves += self._pivots - apply(matrices, self._pivots * self._scales) / self._scales
        offsets[self._rotation_bones[is_static], LOCATION] = moves
        offsets[self._ride_bones, LOCATION] = pose.rider_moves
        offsets[self._ride_bones, ROTATION] = pose.rider_rotations
        self.helper.write(offsets)

    def rest(self) -> None:
        """Take the idle motion off the objects, so that their own animation can be sampled."""
        self.helper.write(self.helper.identity_offsets())
