"""Shows idle motion and rides, through constraints on a helper."""

from collections.abc import Container
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import apply, inverse, norm, transposed
from ...motion.local_offsets import LOCATION, ROTATION
from ..blender.helper_rig import Follow, Helper, Place, turn_of
from ..sampling.sampler import Sampling
from ..stored.timeline import Timeline
from . import sea_modifier
from .collect import Idler
from .evaluate import IdleEvaluator, IdleSetup
from .rest_transforms import still_matrix

_RISE = Follow("OFFSET", "WORLD")
_RIDE = Follow("BEFORE_SPLIT", "WORLD")


def fixed_matrices(idles: IdleSetup) -> dict[Any, Any]:
    """The world matrix of each idler that nothing else moves."""
    movers, known = set(idles.movers), dict[Any, Any]()

    def is_carried(obj: Any) -> bool:
        parent = obj.parent
        return bool(parent) and (parent in movers or parent.swaykit_spring or is_carried(parent))

    matrices = ((one.obj, still_matrix(one.obj, known)) for one in idles.idlers)
    return {obj: one for obj, one in matrices if one and one.determinant() and not is_carried(obj)}


def _follows(idler: Idler) -> list[Follow]:
    """Go to the pivot and turn, come back from the pivot, and rise."""
    turn = turn_of(idler.obj)
    back = [turn] if any(idler.settings["pivot"]) else []
    return [turn, *back, *([_RISE] if idler.settings["kind"] == "float" else [])]


class IdleShow:
    """A helper's bone costs as much as a keyed object, so a fixed idler gets just one."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self.helper = Helper("Idle", Place.MIDDLE)
        self.idles = IdleSetup()
        self.idling: IdleEvaluator | None = None

    def attach(self, idles: IdleSetup, but: Container[Any] = ()) -> None:
        """The idlers in `but` are worked out, and not shown."""
        self._shown = np.flatnonzero([one.obj not in but for one in idles.idlers])
        idlers = [idles.idlers[number] for number in self._shown]
        fixed = {obj: one for obj, one in fixed_matrices(idles).items() if obj not in but}
        follows = {one.obj: _follows(one)[: 1 if one.obj in fixed else None] for one in idlers}
        for rider in idles.riders:
            follows.setdefault(rider.obj, []).append(_RIDE)
        self.helper.attach(list(follows.items()))
        self.idles, self.idling = idles, None

        ends = dict(zip(follows, np.cumsum([len(own) for own in follows.values()]), strict=True))
        objects = [one.obj for one in idlers]
        self._turn_slots = np.array([ends[obj] - len(follows[obj]) for obj in objects], int)
        self._ride_slots = np.array([ends[rider.obj] - 1 for rider in idles.riders], int)
        slots = [follow for own in follows.values() for follow in own]
        self._rise_slots = np.flatnonzero([follow == _RISE for follow in slots])
        self._rising = np.flatnonzero([_RISE in follows[obj] for obj in objects])
        self._fixed = np.array([obj in fixed for obj in objects], bool)

        pivots = np.array([one.settings["pivot"] for one in idlers]).reshape(-1, 3)
        away = pivots.any(axis=1) & ~self._fixed
        self._offsets = self.helper.blank()
        self._offsets[self._turn_slots, LOCATION] = pivots
        self._offsets[self._turn_slots[away] + 1, LOCATION] = -pivots[away]
        self._pivots = pivots[self._fixed]
        self._ups = inverse(np.array(list(fixed.values())).reshape(-1, 4, 4))[:, :3, 2]
        own = np.array([obj.matrix_basis for obj in fixed]).reshape(-1, 4, 4)
        self._scales = norm(transposed(own[:, :3, :3]))

    def start(self, timeline: Timeline, plain: Sampling) -> None:
        """After `attach`. `plain` samples the scene with no idle motion or springs."""
        if self.idles.inputs:
            self.idling = IdleEvaluator(self._scene, self.idles, timeline, plain)
            for sea in self.idles.seas:
                sea_modifier.show(sea, self.idling.starts[sea.obj], timeline)

    def show(self, frame: float) -> None:
        if self.idling is None or not self.helper.constraints:
            return
        pose, offsets = self.idling.at(frame), self._offsets
        rises, turns = pose.rises[self._shown], pose.turns[self._shown]
        offsets[self._turn_slots, ROTATION] = turns
        offsets[self._rise_slots, 2] = rises[self._rising]
        moves = self._ups * rises[self._fixed, None]
        if self._pivots.any():
            turned = apply(rotations.to_matrices(turns[self._fixed]), self._pivots * self._scales)
            moves += self._pivots - turned / self._scales
        offsets[self._turn_slots[self._fixed], LOCATION] = moves
        offsets[self._ride_slots, LOCATION] = pose.moves
        offsets[self._ride_slots, ROTATION] = pose.swings
        self.helper.write(offsets)

    def rest(self) -> None:
        self.helper.write(self.helper.blank())
