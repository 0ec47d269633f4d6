"""This module finds the world matrices that objects have without their idle motion."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...motion.arrays import Floats
from ...motion.frame_cache import FrameCache
from ...progress import finish
from ..blender import actions, helper_rig, rna
from ..sampling.sampler import Layers, sample
from ..sampling.scene_samples import SceneSamples, refuse_non_numbers
from ..stored.animator_settings import has_animators

# The cache holds this many objects times frames, at 128 bytes each.
_MAX_KEPT = 1_000_000


def static_matrix(obj: Object, known: dict[Object, Matrix | None]) -> Matrix | None:
    """Return the world matrix of an object that nothing moves, and None for any other.

    Such an object needs no sampling. `known` collects the answers, so a parent is examined once.
    """
    if obj not in known:
        parent = obj.parent
        moves = (
            obj.rigid_body
            or obj.swaykit_attach
            or has_animators(obj)
            or (obj.animation_data and any(map(rna.is_transform, actions.animated_paths(obj))))
            or (obj.constraints and helper_rig.artists_constraints(obj))
            or (parent and (obj.parent_type != "OBJECT" or parent.type == "CURVE"))
        )
        known[obj] = None if moves or parent else obj.matrix_basis.copy()
        if parent and not moves and (above := static_matrix(parent, known)):
            known[obj] = above @ obj.matrix_parent_inverse @ obj.matrix_basis
    return known[obj]


class RestTransforms:
    """This class gives the world matrices that objects have without their idle motion.

    Call `prepare` to sample frames, and then `at` to read one of them.
    """

    def __init__(
        self, scene: Scene, objects: list[Object], first_frame: float, below: Layers = ()
    ) -> None:
        """Prepare the first frame. Objects that move are sampled with the layers `below` shown."""
        self._scene, self._below = scene, below
        known: dict[Object, Matrix | None] = {}
        matrices = [static_matrix(obj, known) for obj in objects]
        self._moving = {index: obj for index, obj in enumerate(objects) if known[obj] is None}
        self._static = np.array([matrix or np.eye(4) for matrix in matrices]).reshape(-1, 4, 4)
        refuse_non_numbers(objects, self._static[None], np.array([first_frame]))
        self.drop_cache()
        self.prepare([first_frame])

    def drop_cache(self) -> None:
        self._cache: FrameCache[Floats] = FrameCache()

    def is_ready(self, frames: Iterable[float]) -> bool:
        return not self._moving or all(map(self._cache.__contains__, frames))

    def prepare(self, frames: Iterable[float]) -> None:
        """Sample and cache those of `frames` that are not cached yet.

        Many frames in one call cost far less than one call for each.
        """
        objects = list(self._moving.values())
        missing = self._cache.make_room(frames if objects else (), _MAX_KEPT // (len(objects) or 1))
        if len(missing):
            samples = finish(sample(self._scene, SceneSamples(missing, objects), self._below))
            self._cache.add(missing, samples.checked_worlds(objects))

    def at(self, frame: float) -> Floats:
        """Return the world matrices (objects, 4, 4) at a frame that has been prepared.

        If none of the objects moves, every call returns the same array, which callers test with
        `is`.
        """
        if not self._moving:
            return self._static
        worlds = self._static.copy()
        worlds[list(self._moving)] = self._cache.at(frame)
        return worlds
