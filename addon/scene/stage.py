"""Shows springs and idle motion on a scene's objects."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from ..motion.arrays import Floats
from ..motion.idle import IdleMotions
from ..motion.offsets import LOCATION, ROTATION
from . import helper
from .dependencies import dependencies_of
from .helper import Follow, Helper
from .rigs import Rig, Spring
from .sampler import Sampler, sampling
from .survey import Idler
from .timeline import Timeline

_OFFSET = Follow("AFTER_SPLIT", "LOCAL")
_REPLACE = Follow("REPLACE", "LOCAL")
_RISE = Follow("OFFSET", "WORLD")


def _turn(obj: Any) -> Follow:
    # In its parent's space the turn can always be baked. With no parent, Blender's "local" space
    # for objects is not the world's.
    return Follow("AFTER", "LOCAL" if obj.parent else "WORLD")


def _spring_follow(spring: Spring) -> Follow:
    return _turn(spring.obj) if not spring.bone else _REPLACE if spring.pinned else _OFFSET


def _idle_follows(idler: Idler) -> list[Follow]:
    """Go to the pivot and turn, come back from the pivot, and rise."""
    turn = _turn(idler.obj)
    back = [turn] if any(idler.settings["pivot"]) else []
    return [turn, *back, *([_RISE] if idler.settings["kind"] == "float" else [])]


class Stage:
    """One scene's helpers and constraints."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self._springs, self._idles = Helper("Spring", last=True), Helper("Idle", last=False)
        self._idlers: Sequence[Idler] = []
        self._motions: IdleMotions | None = None
        self._pinned: list[Any] = []
        self._pinned_are_live = True

    def is_intact(self) -> bool:
        return self._springs.is_intact() and self._idles.is_intact()

    def set_springs(self, springs: Sequence[Spring]) -> None:
        """`show_springs` takes this order."""
        self._springs.attach([(one.owner, [_spring_follow(one)]) for one in springs])
        pairs = zip(springs, self._springs.constraints, strict=True)
        self._pinned = [constraint for spring, constraint in pairs if spring.pinned]
        self._pinned_are_live = True

    def set_all(
        self, idlers: Sequence[Idler], springs: Sequence[Spring], timeline: Timeline
    ) -> None:
        follows = [_idle_follows(idler) for idler in idlers]
        self._idles.attach([(one.obj, own) for one, own in zip(idlers, follows, strict=True)])
        # A spring swings what idles, so its constraint comes later. This also drops the last
        # springs' constraints, which the artist may have deleted, before anything is sampled.
        self.set_springs(springs)
        self._idlers, self._timeline, self._motions = idlers, timeline, None
        if not idlers:
            return
        self._idle_offsets = self._idles.blank()
        self._idles.write(self._idle_offsets)
        self._motions = IdleMotions([one.settings for one in idlers], self._places())

        ends = np.cumsum([len(own) for own in follows])
        self._turn_slots = np.append(0, ends[:-1])
        self._floats = np.array([own[-1] == _RISE for own in follows])
        self._rise_slots = ends[self._floats] - 1
        pivots = np.array([one.settings["pivot"] for one in idlers])
        away = pivots.any(axis=1)
        self._idle_offsets[self._turn_slots, LOCATION] = pivots
        self._idle_offsets[self._turn_slots[away] + 1, LOCATION] = -pivots[away]

    def _places(self) -> Floats:
        """Where the idlers without a seed rest on the first frame."""
        places = np.zeros((len(self._idlers), 3))
        objects = {n: one.obj for n, one in enumerate(self._idlers) if one.settings["seed"] is None}
        if objects:
            self.rest_springs()
            with sampling(self.scene, list(objects.values())) as sample:
                depsgraph = sample(self._timeline.start)
                for number, obj in objects.items():
                    places[number] = obj.evaluated_get(depsgraph).matrix_world.translation
        return places

    def release_others(self) -> None:
        """Take off the constraints that nothing needs: on duplicates, or on what is baked."""
        needed = {one.as_pointer() for one in self._springs.constraints + self._idles.constraints}
        for obj in self.scene.objects:
            for owner in helper.owners_in(obj):
                if owner.constraints:
                    helper.release(owner, but=needed)

    def remove(self) -> None:
        self.set_springs([])
        self._idles.remove()
        self._idlers, self._motions = [], None
        self.release_others()

    def show_idle(self, frame: float) -> None:
        if self._motions is not None:
            rises, turns = self._motions.at(self._timeline.seconds(frame))
            self._idle_offsets[self._turn_slots, ROTATION] = turns
            self._idle_offsets[self._rise_slots, 2] = rises[self._floats]
            self._idles.write(self._idle_offsets)

    def blank_springs(self) -> Floats:
        return self._springs.blank()

    def show_springs(self, values: Floats, only_turns: bool = False) -> None:
        self._set_pinned(True)
        self._springs.write(values, only_turns)

    def rest_springs(self) -> None:
        self._set_pinned(False)
        self._springs.write(self._springs.blank(), only_turns=True)

    def _set_pinned(self, live: bool) -> None:
        if live != self._pinned_are_live:
            for constraint in self._pinned:
                constraint.influence = live
            self._pinned_are_live = live

    def sampling_rigs(self, rigs: Sequence[Rig]) -> AbstractContextManager[Sampler]:
        objects = dict.fromkeys(obj for rig in rigs for obj in rig.inputs)
        return self.sampling(list(objects), [obj for rig in rigs for obj in rig.whole_inputs])

    @contextmanager
    def sampling(self, objects: Sequence[Any], whole: Sequence[Any] = ()) -> Iterator[Sampler]:
        """A sampler that has the idle motion in it, and the springs at rest until shown."""
        self.rest_springs()
        needed = dependencies_of([*objects, *whole]).blocks
        idles = any(idler.obj.session_uid in needed for idler in self._idlers)
        with sampling(self.scene, objects, whole) as sample:

            def with_idle(frame: float) -> Any:
                self.show_idle(frame)
                return sample(frame)

            yield with_idle if idles else sample


@contextmanager
def staged(scene: Any) -> Iterator[Stage]:
    """A stage that leaves nothing behind."""
    stage = Stage(scene)
    try:
        yield stage
    finally:
        stage.remove()
