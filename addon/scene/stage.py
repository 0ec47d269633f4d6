"""Shows springs and idle motion on a scene's objects."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..motion.arrays import Floats
from . import helper
from .dependencies import dependencies_of
from .helper import Follow, Helper, turn_of
from .idle import surface
from .idle.idling import Idles
from .idle.showing import IdleShow
from .rigs import Rig, Spring
from .sampler import Sampler, sampling
from .timeline import Timeline

_OFFSET = Follow("AFTER_SPLIT", "LOCAL")
_REPLACE = Follow("REPLACE", "LOCAL")


def _spring_follow(spring: Spring) -> Follow:
    return turn_of(spring.obj) if not spring.bone else _REPLACE if spring.pinned else _OFFSET


class Stage:
    """One scene's helpers and constraints."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self._springs, self.idle = Helper("Spring", last=True), IdleShow(scene)
        self._pinned: list[Any] = []
        self._pinned_are_live = True

    def is_intact(self) -> bool:
        return self._springs.is_intact() and self.idle.helper.is_intact()

    def set_springs(self, springs: Sequence[Spring]) -> None:
        """`show_springs` takes this order."""
        self._springs.attach([(one.owner, [_spring_follow(one)]) for one in springs])
        pairs = zip(springs, self._springs.constraints, strict=True)
        self._pinned = [constraint for spring, constraint in pairs if spring.pinned]
        self._pinned_are_live = True

    def set_all(
        self, idles: Idles, springs: Sequence[Spring], timeline: Timeline, but: Container[Any] = ()
    ) -> None:
        """The idlers in `but` are worked out, and not shown."""
        self.idle.attach(idles, but)
        # A spring swings what idles, so its constraint comes later. This also drops the last
        # springs' constraints, which the artist may have deleted, before anything is sampled.
        self.set_springs(springs)
        self.idle.start(timeline, self._rest_all)

    def _rest_all(self) -> None:
        self.rest_springs()
        self.idle.rest()

    def release_others(self) -> None:
        """Take off the constraints that nothing needs: on duplicates, or on what is baked."""
        needed = {
            one.as_pointer() for one in self._springs.constraints + self.idle.helper.constraints
        }
        seas = {sea.obj for sea in self.idle.idles.seas}
        for obj in self.scene.objects:
            if obj.modifiers and obj not in seas:
                surface.release(obj)
            for owner in helper.owners_in(obj):
                if owner.constraints:
                    helper.release(owner, but=needed)

    def remove(self) -> None:
        self.set_springs([])
        self.idle.attach(Idles())
        self.release_others()

    def prepare_idle(self, frames: Iterable[float]) -> None:
        """Sample what the idle motion needs for these frames. That puts the springs at rest."""
        if self.idle.idling:
            self.idle.idling.prepare(frames)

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
        idles = any(obj.session_uid in needed for obj in self.idle.idles.movers)
        with sampling(self.scene, objects, whole) as sample:

            def with_idle(frame: float) -> Any:
                self.idle.show(frame)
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
