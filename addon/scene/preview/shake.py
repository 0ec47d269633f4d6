"""Swings a rig's springs in real time, from a hand that moves it. Nothing of it is kept."""

from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...motion.arrays import Floats, pick
from ...motion.local_offsets import offsets_for
from ...motion.springs.model import STEP
from ...motion.springs.simulation import Simulation
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion
from ..springs.model import Rig, RigBatch
from ..springs.read_colliders import ColliderReader
from ..springs.read_poses import PoseReader
from ..stored.timeline import Timeline

# A slower machine shows slow motion, and not ever longer steps.
_MOST_STEPS = 6


@dataclass(eq=False)
class ShakeHandle:
    obj: Any
    move: Floats = field(default_factory=lambda: np.zeros(3))
    """From where the object is, in the world."""

    @property
    def is_lost(self) -> bool:
        """Its object has been deleted."""
        try:
            return not self.obj.users_collection
        except ReferenceError:
            return True


def _is_on(obj: Any, holder: Any) -> bool:
    return obj is not None and (obj == holder or _is_on(obj.parent, holder))


def _held(found: SceneMotion, grip: ShakeHandle) -> list[Rig]:
    return [rig for rig in found.rigs if any(_is_on(obj, grip.obj) for obj in rig.objects)]


class Shaking:
    @staticmethod
    def can_hold(found: SceneMotion, grip: ShakeHandle) -> bool:
        return bool(_held(found, grip))

    def __init__(
        self,
        stage: MotionStack,
        found: SceneMotion,
        grip: ShakeHandle,
        timeline: Timeline,
        frame: float,
    ) -> None:
        self._stage, self._found, self._grip = stage, found, grip
        rigs = _held(found, grip)
        self._cast = cast = RigBatch(rigs)
        scenery = ColliderReader(stage.scene, cast, timeline.start)
        stage.hold(grip.obj)
        with stage.sampling_rigs(rigs) as sampler:
            self._still = PoseReader(cast, scenery, detailed=False).read(sampler, np.array([frame]))
        self._simulation = Simulation(scenery.springs, STEP)
        self._slots = np.flatnonzero([rig in rigs for rig in found.rigs for _ in rig.springs])
        self._carried = np.array(
            [_is_on(one.obj, grip.obj) for rig in rigs for one in rig.obstacles]
        )
        self._moves, self._steps, self._clock = [grip.move.copy()], 0, perf_counter()
        self._feed(np.tile(grip.move, (self._simulation.samples_for(0) + 4, 1)))

    def is_for(self, found: SceneMotion, grip: ShakeHandle) -> bool:
        return found is self._found and grip is self._grip

    def _feed(self, moves: Floats) -> None:
        track = pick(self._cast.for_solver(self._still.track), np.zeros(len(moves), int))
        if track.colliders:
            track.colliders.places[:, self._carried] += moves[:, None]
        self._simulation.feed(replace(track, heads=track.heads + moves[:, None]))
        self._moves += list(moves)

    def show(self, others: Floats) -> None:
        """`others` is what the helper holds for all springs, of which it replaces its own."""
        due = int((perf_counter() - self._clock) / STEP)
        self._clock += due * STEP
        if steps := min(due, _MOST_STEPS):
            self._feed(np.linspace(self._moves[-1], self._grip.move, steps + 1)[1:])
            self._steps += steps
            del self._moves[:steps]
        swings = self._cast.for_members(self._simulation.swings(np.array([self._steps * STEP])))
        weights = self._cast.setting("weight", self._still.track.keyed)
        offsets = offsets_for(self._cast.bones, self._still, swings, weights)
        others[self._slots] = self._cast.shown(self._still, offsets)[0]
        self._stage.show_springs(others)
        self._stage.show_hold(self._moves[1])
