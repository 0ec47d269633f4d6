"""This module swings a rig's springs in real time, while the Shake tool moves the rig."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
from bpy.types import Object

from ...errors import BadAnimation
from ...motion.arrays import Floats, pick
from ...motion.local_offsets import LOCATION
from ...motion.springs.model import STEP
from ...motion.springs.simulation import Simulation
from ..blender.helper_rig import ConstraintSpec, HelperRig, Purpose
from ..blender.hierarchy import lineage
from ..pipeline import motion_stack
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion
from ..pipeline.simulate import rest_for_meshes, spring_sampler
from ..springs.lead_in import lead_in
from ..springs.model import Rig, RigBatch
from ..springs.sample_colliders import ColliderSampler
from ..springs.sample_poses import PoseSampler
from .spring_cache import SpringCache

# One update takes at most this many steps. A slower machine shows slow motion, and does not stall.
_MAX_STEPS = 6


@dataclass(eq=False)
class ShakeHandle:
    """A `ShakeHandle` holds the object that the Shake tool drags, and how far it has moved."""

    obj: Object
    move: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def is_lost(self) -> bool:
        """Tell whether the object has been deleted."""
        with suppress(ReferenceError):
            return not self.obj.users_collection
        return True


def rigs_held_by(obj: Object, motion: SceneMotion) -> list[Rig]:
    """Return the rigs that have springs on an object or on its descendants."""
    return [rig for rig in motion.rigs if any(obj in lineage(member) for member in rig.objects)]


class _ShakenRigs:
    """This class simulates springs while the Shake tool drags them, with the animation paused."""

    def __init__(
        self, stack: MotionStack, motion: SceneMotion, handle: ShakeHandle, frame: float
    ) -> None:
        self.handle, rigs = handle, rigs_held_by(handle.obj, motion)
        self._batch = RigBatch(rigs)
        rest_for_meshes(stack, rigs)
        colliders = ColliderSampler(stack.scene, self._batch, stack.timeline.start)
        with spring_sampler(stack, rigs) as sampler:
            self._pose = PoseSampler(self._batch, colliders, False).sample(
                sampler, np.array([frame])
            )
            start = lead_in(self._batch, colliders.sources, sampler.evaluate(frame))
        self._simulation = Simulation(replace(colliders.springs, lead_in=start), STEP)
        self.columns = np.flatnonzero([rig in rigs for rig in motion.rigs for _ in rig.springs])
        self._carried = [handle.obj in lineage(item.obj) for rig in rigs for item in rig.colliders]
        self._moves, self._steps, self._clock = [handle.move.copy()], 0, perf_counter()
        self._feed(np.tile(handle.move, (self._simulation.samples_for(0) + 4, 1)))

    def _feed(self, moves: Floats) -> None:
        track = pick(self._batch.for_solver(self._pose.track), np.zeros(len(moves), int))
        if track.colliders:
            track.colliders.places[:, self._carried] += moves[:, None]
        self._simulation.feed(replace(track, heads=track.heads + moves[:, None]))
        self._moves += list(moves)

    def advance(self) -> tuple[Floats, Floats]:
        """Advance the simulation to the present wall-clock time, and return what to show.

        The result is the packed transforms (springs, 10) for the springs' helper rig, and the world
        translation (3,) of the dragged object at the simulated time.
        """
        due = int((perf_counter() - self._clock) / STEP)
        self._clock += due * STEP
        if steps := min(due, _MAX_STEPS):
            self._feed(np.linspace(self._moves[-1], self.handle.move, steps + 1)[1:])
            self._steps += steps
            del self._moves[:steps]
        swings = self._simulation.swings(np.array([self._steps * STEP]))
        values = self._batch.helper_values(self._pose, self._batch.offsets(self._pose, swings))
        return values[0], self._moves[1]


class Shake:
    """A `Shake` shows the effect of the Shake tool over a preview, while `handle` is set."""

    def __init__(self, stack: MotionStack) -> None:
        self._stack, self._helper = stack, HelperRig(Purpose.SHAKE)
        self._rigs: _ShakenRigs | None = None
        self.handle: ShakeHandle | None = None
        """The tool sets this. A change of frame, a save, a render or an undo lets go of it."""

    def stop(self) -> None:
        """Drop the simulation and the helper rig. With `handle` still set, `show` starts anew."""
        self._rigs = None
        self._helper.remove()

    def stop_if_released(self) -> bool:
        """Stop if the tool has let go of what is being shaken, and tell whether it has."""
        if is_released := bool(self._rigs and self._rigs.handle is not self.handle):
            self.stop()
            motion_stack.remove_from(self._stack.scene.objects, keep=self._stack)
        return is_released

    def rest(self) -> None:
        """Put the shaken object back where it was, by zeroing its offset in the helper rig.

        This removes no data, so unlike `stop` it is safe to call from a render's thread.
        """
        self._helper.write(self._helper.identity_offsets())

    def show(self, motion: SceneMotion, frame: float, springs: SpringCache) -> None:
        if self.handle is None or not (self._rigs or rigs_held_by(self.handle.obj, motion)):
            return
        if self._rigs is None:
            try:
                self._rigs = _ShakenRigs(self._stack, motion, self.handle, frame)
            except BadAnimation:
                return
            self._helper.attach([(self.handle.obj, [ConstraintSpec("OFFSET", "WORLD")])])
        values, offsets = springs.values, self._helper.identity_offsets()
        values[self._rigs.columns], offsets[:, LOCATION] = self._rigs.advance()
        self._stack.springs.write(values)
        self._helper.write(offsets)
