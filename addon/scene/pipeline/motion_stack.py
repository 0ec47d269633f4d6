"""Shows all of Swaykit's motion on a scene's objects: animators, then idle motion, then springs."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from ...motion.arrays import Floats
from ...motion.local_offsets import LOCATION
from ..animators import drivers
from ..animators.layer import AnimatorShow
from ..animators.model import AnimatorSetup
from ..blender import helper_rig
from ..blender.helper_rig import Follow, Helper, Place, turn_of
from ..idle import sea_modifier
from ..idle.evaluate import IdleSetup
from ..idle.layer import IdleShow
from ..sampling.dependencies import dependencies_of
from ..sampling.forward_kinematics import is_plain
from ..sampling.sampler import Sampler, sampling
from ..springs.model import Rig, Spring
from ..springs.simulate import SpringRun
from ..stored.timeline import Timeline

_OFFSET = Follow("AFTER_SPLIT", "LOCAL")
_REPLACE = Follow("REPLACE", "LOCAL")


def _spring_follow(spring: Spring) -> Follow:
    return turn_of(spring.obj) if not spring.bone else _REPLACE if spring.pinned else _OFFSET


class MotionStack:
    """One scene's helpers, constraints and drivers."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.animators, self.idle = AnimatorShow(scene), IdleShow(scene)
        self._springs = Helper(helper_rig.SPRING, Place.LAST)
        self._hand = Helper("Shake", Place.MIDDLE)
        self._switched: list[Spring] = []
        """Those whose pose Blender evaluates, where even an offset of nothing would round it."""
        self._are_live = True

    @property
    def _helpers(self) -> list[Helper]:
        return [*self.animators.helpers, self.idle.helper, self._hand, self._springs]

    def is_intact(self) -> bool:
        return all(one.is_intact() for one in self._helpers)

    def set_springs(self, springs: Sequence[Spring]) -> None:
        """`show_springs` takes this order."""
        self._springs.attach([(one.owner, [_spring_follow(one)]) for one in springs])
        self._switched = [one for one in springs if one.constrained or not one.bone]
        self._are_live = True

    def set_all(
        self,
        animated: AnimatorSetup,
        idles: IdleSetup,
        springs: Sequence[Spring],
        timeline: Timeline,
        but: Container[Any] = (),
    ) -> None:
        """The idlers in `but` are worked out, and not shown."""
        self.animators.attach(animated, timeline)
        self.idle.attach(idles, but)
        # This also drops the last springs' constraints, which the artist may have deleted.
        self.set_springs(springs)
        self.release_others()
        self.idle.start(timeline, self.sampling_plain)

    def release_others(self) -> None:
        """Take off what nothing needs: on duplicates, or on what is baked."""
        needed = {one.as_pointer() for own in self._helpers for one in own.constraints}
        seas = {sea.obj for sea in self.idle.idles.seas}
        for obj in self.scene.objects:
            if obj.modifiers and obj not in seas:
                sea_modifier.release(obj)
            for owner in helper_rig.owners_in(obj):
                if owner.constraints:
                    helper_rig.release(owner, but=needed)
        drivers.release_all(but=self.animators.driven)

    def remove(self) -> None:
        self.set_springs([])
        self.idle.attach(IdleSetup())
        self.animators.remove()
        self.release_others()

    def is_ready(self, frame: float) -> bool:
        idling = self.idle.idling
        return self.animators.is_ready(frame) and (idling is None or idling.is_ready(frame))

    def prepare(self, frames: Iterable[float]) -> None:
        """Work out what `show` needs for these frames. That may put the springs at rest."""
        frames = list(frames)
        self.animators.prepare(frames)
        if self.idle.idling:
            self.idle.idling.prepare(frames)

    def hold_still(self) -> None:
        """Stop all but the springs, after a fault in the animation, until they are set again."""
        self.idle.idling = None
        self.animators.hold_still()

    def drop_cache(self) -> None:
        self.animators.drop_cache()
        if self.idle.idling:
            self.idle.idling.drop_cache()

    def show(self, frame: float) -> None:
        """All but the springs."""
        self.idle.show(frame)
        self.animators.show(frame)

    def hold(self, obj: Any) -> None:
        """The one object that `show_hold` moves, or None."""
        self._hand.attach([(obj, [Follow("OFFSET", "WORLD")])] if obj else [])
        self.show_hold(np.zeros(3))

    def show_hold(self, move: Floats) -> None:
        offsets = self._hand.blank()
        offsets[:, LOCATION] = move
        self._hand.write(offsets)

    def blank_springs(self) -> Floats:
        return self._springs.blank()

    def show_springs(self, values: Floats, only_turns: bool = False) -> None:
        self._switch(True)
        self._springs.write(values, only_turns)

    def rest_springs(self) -> None:
        self._switch(False)
        self._springs.write(self._springs.blank(), only_turns=True)

    def _switch(self, live: bool) -> None:
        if live != self._are_live:
            self._are_live = live
            for spring in self._switched:
                # A render goes on while the artist deletes bones.
                if not spring.bone or spring.bone in spring.obj.pose.bones:
                    self._springs.set_influence(spring.owner, live)
            for obj in {spring.obj for spring in self._switched}:
                obj.update_tag(refresh={"OBJECT", "DATA"} if obj.pose else {"OBJECT"})

    def swinging(
        self, rigs: Sequence[Rig], timeline: Timeline, detailed: bool = False
    ) -> SpringRun:
        self.show(timeline.start)  # Mesh colliders take their shape now.
        return SpringRun(self.scene, rigs, timeline, detailed)

    def sampling_rigs(self, rigs: Sequence[Rig]) -> AbstractContextManager[Sampler]:
        objects = dict.fromkeys(obj for rig in rigs for obj in rig.inputs)
        whole = [obj for rig in rigs for obj in rig.whole_inputs]
        posed = {one.obj for rig in rigs for one in rig.springs if one.constrained}
        unposed = {obj for obj in objects if obj.pose and obj not in posed and is_plain(obj)}
        return self.sampling(list(objects), whole, unposed=unposed)

    @contextmanager
    def sampling_plain(
        self, objects: Sequence[Any], whole: Sequence[Any] = ()
    ) -> Iterator[Sampler]:
        """A sampler that has only the animators in it."""
        self.idle.rest()
        with self.sampling(objects, whole, idle=False) as sample:
            yield sample

    @contextmanager
    def sampling(
        self,
        objects: Sequence[Any],
        whole: Sequence[Any] = (),
        *,
        idle: bool = True,
        unposed: Container[Any] = (),
    ) -> Iterator[Sampler]:
        """A sampler that has all motion in it, but the springs at rest until they are shown."""
        self.rest_springs()
        movers = {obj.session_uid for obj in self.idle.idles.movers} if idle else set()
        idle = bool(movers and movers & dependencies_of([*objects, *whole]).blocks.keys())
        # Beside Swaykit's, about one driver in a hundred keeps its last value: a race in Blender.
        twice = self.animators.shares_drivers
        with sampling(self.scene, objects, whole, unposed) as sample:

            def with_motion(frame: float) -> Any:
                if idle:
                    self.idle.show(frame)
                self.animators.show(frame)
                if twice:
                    sample(frame)
                return sample(frame)

            yield with_motion


@contextmanager
def temporary_stack(scene: Any) -> Iterator[MotionStack]:
    """A stage that leaves nothing behind."""
    stage = MotionStack(scene)
    try:
        yield stage
    finally:
        stage.remove()
