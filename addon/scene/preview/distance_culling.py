"""This module finds the springs that are too far from the camera to swing in the viewport."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Depsgraph, Scene

from ...motion.arrays import Bools, Floats
from ..springs.model import Rig

_KEY = "simulationDistance"


class DistanceCulling:
    """This class applies each spring's Freeze Past setting, whose key is `simulationDistance`."""

    def __init__(self, rigs: Sequence[Rig]) -> None:
        self._rigs = rigs
        self._limits: dict[int, Floats] = {}
        for index, rig in enumerate(rigs):
            limits = np.array([spring.settings[_KEY] for spring in rig.springs], float)
            self._limits |= {index: limits} if limits.any() or _KEY in rig.keyed else {}
        self.far: list[Bools | None] = [None] * len(rigs)
        """This marks the frozen springs of each rig. A rig that has none has None."""

    def measure(self, scene: Scene, depsgraph: Depsgraph | None) -> bool:
        """Measure from the camera to each rig's object, and tell whether `far` has changed.

        With no dependency graph, the objects are taken where they were last evaluated.
        """
        has_changed = False
        for index, limits in self._limits.items():
            rig, far = self._rigs[index], None
            if _KEY in rig.keyed:
                limits = np.array([item.owner.swaykit_simulation_distance for item in rig.springs])
            if scene.camera:
                ends = [scene.camera, rig.springs[0].obj]
                ends = [obj.evaluated_get(depsgraph) for obj in ends] if depsgraph else ends
                camera, location = (obj.matrix_world.translation for obj in ends)
                far = (limits > 0) & (limits < (camera - location).length)
                for member, spring in enumerate(rig.springs):
                    far[member] = far[spring.parent] if spring.passive else far[member]
            far = far if far is not None and far.any() else None
            has_changed |= not np.array_equal(np.array(far), np.array(self.far[index]))
            self.far[index] = far
        return has_changed

    def frozen_names(self) -> list[str]:
        return [rig.name for rig, far in zip(self._rigs, self.far, strict=True) if far is not None]
