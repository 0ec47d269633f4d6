"""Which springs are too far from the camera to swing in the viewport."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...motion.arrays import Bools
from ..springs.model import Rig

_KEY = "simulationDistance"


class Distances:
    def __init__(self, rigs: Sequence[Rig]) -> None:
        self._rigs = rigs
        limits = (np.array([one.settings[_KEY] for one in rig.springs], float) for rig in rigs)
        self._limits = {
            number: one
            for number, one in enumerate(limits)
            if one.any() or _KEY in rigs[number].keyed
        }
        self.far: list[Bools | None] = [None] * len(rigs)
        """For each rig, its springs that are frozen, or None if none is."""

    def measure(self, scene: Any, depsgraph: Any) -> bool:
        """From the camera to each rig's object. Returns whether anything changed.

        With no dependency graph, it goes by where they last were.
        """
        changed = False
        for number, limits in self._limits.items():
            rig, far = self._rigs[number], None
            if _KEY in rig.keyed:
                limits = np.array([one.owner.swaykit_simulation_distance for one in rig.springs])
            if scene.camera:
                ends = [scene.camera, rig.springs[0].obj]
                ends = [one.evaluated_get(depsgraph) for one in ends] if depsgraph else ends
                camera, place = (one.matrix_world.translation for one in ends)
                far = (limits > 0) & (limits < (camera - place).length)
                for member, spring in enumerate(rig.springs):
                    far[member] = far[spring.parent] if spring.passive else far[member]
            far = far if far is not None and far.any() else None
            changed |= not np.array_equal(np.array(far), np.array(self.far[number]))
            self.far[number] = far
        return changed

    def frozen_names(self) -> list[str]:
        pairs = zip(self._rigs, self.far, strict=True)
        return [rig.name for rig, far in pairs if far is not None]
