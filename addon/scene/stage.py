"""Shows springs and idle motion on a scene's objects."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..motion.arrays import Floats
from ..motion.idle import IdleMotions
from ..motion.offsets import LOCATION, ROTATION
from . import helper
from .dependencies import dependencies_of
from .helper import Follow, Helper
from .sampler import Sampler, sampling
from .survey import Idler, Rig
from .timeline import Timeline

_OFFSET = Follow("AFTER_SPLIT", "LOCAL")
_REPLACE = Follow("REPLACE", "LOCAL")
_RISE = Follow("OFFSET", "WORLD")


def _idle_follows(idler: Idler) -> list[Follow]:
    """Go to the pivot and turn, come back from the pivot, and rise."""
    # In its parent's space the turn can always be baked. With no parent, Blender's "local" space
    # for objects is not the world's.
    turn = Follow("AFTER", "LOCAL" if idler.obj.parent else "WORLD")
    back = [turn] if any(idler.settings["pivot"]) else []
    return [turn, *back, *([_RISE] if idler.settings["kind"] == "float" else [])]


class Stage:
    """One scene's helpers and constraints."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self._springs, self._idles = Helper(), Helper()
        self._idlers: Sequence[Idler] = []
        self._motions: IdleMotions | None = None
        self._pinned: list[Any] = []
        self._pinned_are_live = True
        self.slots: list[slice] = []
        """Where each rig's springs are in what `show_springs` takes."""

    def is_intact(self) -> bool:
        return self._springs.is_intact() and self._idles.is_intact()

    def set_rigs(self, rigs: Sequence[Rig]) -> None:
        springs = [spring for rig in rigs for spring in rig.springs]
        self._springs.attach(
            [(one.owner, [_REPLACE if one.pinned else _OFFSET]) for one in springs]
        )
        pairs = zip(springs, self._springs.constraints, strict=True)
        self._pinned = [constraint for spring, constraint in pairs if spring.pinned]
        self._pinned_are_live = True
        ends = np.cumsum([0, *(len(rig.springs) for rig in rigs)]).tolist()
        self.slots = list(map(slice, ends, ends[1:]))

    def set_idlers(self, idlers: Sequence[Idler], timeline: Timeline) -> None:
        follows = [_idle_follows(idler) for idler in idlers]
        self._idles.attach([(one.obj, own) for one, own in zip(idlers, follows, strict=True)])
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
                if owner.constraints and owner.constraints[-1].as_pointer() not in needed:
                    helper.release(owner)

    def remove(self) -> None:
        self.set_rigs([])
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
