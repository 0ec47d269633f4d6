"""Works out a scene's idle motion and rides, at any frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats, Ints
from ...motion.idle import riders as riding
from ...motion.idle.oscillation import IdleMotions
from ...motion.idle.waves import Moorings, Waves
from ...motion.settings import Values
from ..sampling.sampler import Sampling
from ..stored import bake_record
from ..stored.timeline import Timeline
from . import sea_assignment
from .collect import Idler, Rider, Sea, carriers_of
from .rest_transforms import Rests


@dataclass
class IdleSetup:
    idlers: list[Idler] = field(default_factory=list)
    riders: list[Rider] = field(default_factory=list)
    seas: list[Sea] = field(default_factory=list)
    grounds: dict[Any, Values] = field(default_factory=dict)
    """The colliders of the world group, in a scene that has a sea."""
    templates: set[Any] = field(default_factory=set)
    """The objects whose motion their instances have in their place."""

    @property
    def movers(self) -> list[Any]:
        return list(dict.fromkeys([one.obj for one in self.idlers] + [r.obj for r in self.riders]))

    @property
    def inputs(self) -> list[Any]:
        bases, seas = [one.base for one in self.riders], [one.obj for one in self.seas]
        return [*self.movers, *bases, *seas, *self.grounds]

    @property
    def periods(self) -> list[float]:
        waves = [wave for sea in self.seas for wave in sea.waves if wave["amplitude"]]
        return [one["periodSeconds"] for one in (*(one.settings for one in self.idlers), *waves)]


@dataclass(frozen=True)
class Pose:
    rises: Floats
    """(idlers,) along the world's Z."""
    turns: Floats
    """(idlers, 4) in their own axes."""
    moves: Floats
    """(riders, 3) in the world."""
    swings: Floats
    """(riders, 4) in the world."""


def _baked_start(obj: Any) -> Any:
    bake = bake_record.active_bake(obj)
    record = bake_record.read(obj, bake.action) if bake else bake_record.Record()
    return bake_record.OBJECT in record.rounds and record.start


def lineage(obj: Any) -> list[Any]:
    return [obj, *(lineage(obj.parent) if obj.parent else ())]


class IdleEvaluator:
    def __init__(self, scene: Any, idles: IdleSetup, timeline: Timeline, plain: Sampling) -> None:
        """`plain` samples the scene with no idle motion or springs."""
        self._timeline, self._idles = timeline, idles
        self.seas, self.templates = idles.seas, idles.templates
        idlers = [one.obj for one in idles.idlers]
        fleet = list(dict.fromkeys(it for one in idles.riders for it in carriers_of(one.obj)))
        placed = list(dict.fromkeys([*idlers, *(one.obj for one in idles.seas), *fleet]))
        starts = Rests(placed, timeline, plain).at(timeline.start)
        self.starts = dict(zip(placed, starts, strict=True))
        """Plain world matrices on the first frame."""
        places = {obj: matrix[:3, 3] for obj, matrix in self.starts.items()}
        self.verdicts = sea_assignment.verdicts(
            scene, idles.idlers, idles.seas, idles.grounds, places, plain, timeline.start
        )
        self.motions = IdleMotions(
            [one.settings for one in idles.idlers], starts[: len(idlers), :3, 3]
        )

        waves = {sea.obj: Waves(sea.waves) for sea in idles.seas if sea.waves}
        seas = {obj: one.sea.obj for obj, one in self.verdicts.items() if one.sea and one.sea.waves}
        followed = list(dict.fromkeys([*fleet, *seas]))
        self._rests = Rests(followed, timeline, plain)
        number_of, row_of = _numbers(idlers), _numbers(followed)
        self._afloat = [
            (own, _indices(number_of, riding_it), _indices(row_of, riding_it))
            for sea, own in waves.items()
            if (riding_it := [obj for obj in seas if seas[obj] == sea])
        ]
        self._moorings: tuple[Floats | None, list[Moorings]] = None, []
        self._fleet = self._make_fleet(fleet, idles) if fleet else None
        self._fleet_idlers = _indices(number_of, fleet)
        self._riders = _indices(row_of, [one.obj for one in idles.riders])

    def _make_fleet(self, objects: list[Any], idles: IdleSetup) -> riding.Fleet:
        bases = {one.obj: one.base for one in idles.riders}
        pivots = {one.obj: one.settings["pivot"] for one in idles.idlers}
        levels: dict[Any, int] = {None: -1}

        def level(obj: Any) -> int:
            if obj not in levels:
                levels[obj] = 1 + max(level(obj.parent), level(bases.get(obj)))
            return levels[obj]

        def shared(obj: Any) -> Any:
            above_base = lineage(bases[obj]) if obj in bases else []
            return next((one for one in lineage(obj)[1:] if one in above_base), None)

        numbers = _numbers(objects)
        return riding.Fleet(
            parents=_indices(numbers, [obj.parent for obj in objects]),
            bases=_indices(numbers, map(bases.get, objects)),
            shared=_indices(numbers, map(shared, objects)),
            levels=np.array(list(map(level, objects))),
            pivots=np.array([pivots.get(obj, (0, 0, 0)) for obj in objects], float),
            starts=np.array([_baked_start(obj) or self.starts[obj] for obj in objects]),
            parent_inverses=np.array(
                [obj.matrix_parent_inverse if obj.parent else np.eye(4) for obj in objects]
            ),
        )

    def motions_by_uid(self) -> dict[int, Any]:
        """For each mover, all but keys that its motion depends on, to tell when that changes."""
        own: dict[Any, Any] = {one.obj: [one.base.session_uid] for one in self._idles.riders}
        for idler, seed in zip(self._idles.idlers, self.motions.seeds, strict=True):
            sea = self.verdicts[idler.obj].sea if idler.obj in self.verdicts else None
            own.setdefault(idler.obj, []).extend([idler.settings, seed, sea and sea.waves])
        return {obj.session_uid: motion for obj, motion in own.items()}

    def drop_cache(self) -> None:
        self._rests.drop_cache()

    def is_ready(self, frame: float) -> bool:
        """Whether `at` needs no sampling, which takes the motion off the scene."""
        return self._rests.has(frame)

    def prepare(self, frames: Iterable[float]) -> None:
        self._rests.prepare(frames)

    def seconds(self, frame: float) -> float:
        return self._timeline.seconds(frame)

    def worlds(self, objects: list[Any], frames: Iterable[float]) -> Iterator[Floats]:
        """For each frame, the matrices (objects, 4, 4) of idlers that nothing else moves."""
        own = _indices(_numbers([one.obj for one in self._idles.idlers]), objects)
        pivots = np.array([self._idles.idlers[number].settings["pivot"] for number in own])
        starts = np.array([self.starts[obj] for obj in objects])
        for pose in map(self.at, frames):
            worlds = riding.turned(starts, pose.turns[own], pivots)
            worlds[:, 2, 3] += pose.rises[own]
            yield worlds

    def at(self, frame: float) -> Pose:
        seconds, worlds = self.seconds(frame), self._rests.at(frame)
        rises, turns = self.motions.at(seconds)
        if self._moorings[0] is not worlds:  # They are the same array while nothing is keyed.
            self._moorings = worlds, [Moorings(one, worlds[rows]) for one, _, rows in self._afloat]
        for moorings, (_, numbers, _) in zip(self._moorings[1], self._afloat, strict=True):
            heights, tilts = moorings.at(seconds)
            rises[numbers] += heights
            turns[numbers] = rotations.multiply(tilts, turns[numbers])
        if self._fleet is None:
            return Pose(rises, turns, np.empty((0, 3)), np.empty((0, 4)))
        own = self._fleet_idlers  # The spare last entries are what -1 finds.
        moves, swings = riding.rides(
            self._fleet,
            worlds[: len(own)],
            np.append(rises, 0)[own],
            np.vstack([turns, rotations.IDENTITY])[own],
        )
        return Pose(rises, turns, moves[self._riders], swings[self._riders])


def _numbers(objects: list[Any]) -> dict[Any, int]:
    return {obj: number for number, obj in enumerate(objects)}


def _indices(numbers: dict[Any, int], objects: Iterable[Any]) -> Ints:
    return np.array([numbers.get(obj, -1) for obj in objects], int)
