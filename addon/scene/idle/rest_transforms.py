"""Where objects are with no idle motion."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...motion.arrays import Floats
from ..blender import actions, helper_rig, rna
from ..sampling.sampler import Sampling
from ..springs.read_colliders import refuse_non_numbers
from ..stored.animator_settings import has_animators
from ..stored.timeline import Timeline

# Object-frames that are kept, at 128 bytes each.
_MOST_KEPT = 1_000_000


def still_matrix(obj: Any, known: dict[Any, Any]) -> Any:
    """The world matrix of an object that nothing moves, which needs no sampling. Else None."""
    if obj not in known:
        parent = obj.parent
        moves = (
            obj.rigid_body
            or obj.swaykit_attach
            or has_animators(obj)
            or (obj.animation_data and any(map(rna.is_transform, actions.animated_paths(obj))))
            or (obj.constraints and helper_rig.artists_constraints(obj))
            or (parent and (obj.parent_type != "OBJECT" or parent.type == "CURVE"))
            or (parent and still_matrix(parent, known) is None)
        )
        known[obj] = None if moves else obj.matrix_basis.copy()
        if parent and not moves:
            known[obj] = known[parent] @ obj.matrix_parent_inverse @ known[obj]
    return known[obj]


class Rests:
    def __init__(self, objects: Sequence[Any], timeline: Timeline, plain: Sampling) -> None:
        """`plain` samples the scene with no idle motion or springs."""
        self._plain = plain
        known: dict[Any, Any] = {}
        matrices = [still_matrix(obj, known) for obj in objects]
        self._moving = [number for number, one in enumerate(matrices) if one is None]
        self._sampled = [objects[number] for number in self._moving]
        self._still = np.array([one or np.eye(4) for one in matrices]).reshape(-1, 4, 4)
        refuse_non_numbers(list(objects), self._still[None], np.array([timeline.start]))
        self._kept: dict[float, Floats] = {}

    def drop_cache(self) -> None:
        self._kept.clear()

    def has(self, frame: float) -> bool:
        return not self._moving or round(frame, 4) in self._kept

    def prepare(self, frames: Iterable[float]) -> None:
        """Sample many frames at once, which costs far less than each by itself."""
        missing = [frame for frame in frames if not self.has(frame)]
        if not missing:
            return
        if len(self._kept) * len(self._moving) > _MOST_KEPT:
            self.drop_cache()
        with self._plain(self._sampled) as sample:
            worlds = np.array([rna.worlds_of(self._sampled, sample(one)) for one in missing])
        refuse_non_numbers(self._sampled, worlds, np.array(missing))
        self._kept |= {round(frame, 4): one for frame, one in zip(missing, worlds, strict=True)}

    def at(self, frame: float) -> Floats:
        """World matrices (objects, 4, 4)."""
        if not self._moving:
            return self._still
        self.prepare([frame])
        worlds = self._still.copy()
        worlds[self._moving] = self._kept[round(frame, 4)]
        return worlds
