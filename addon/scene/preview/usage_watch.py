"""This module watches a scene that does not use Swaykit, at next to no cost, until it does."""

from collections.abc import Iterator
from itertools import compress

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene, bpy_prop_collection

from ...motion.arrays import Ints
from ..blender.change_tracking import Edits, EditWatcher
from ..blender.rna import session_uids
from ..stored import bake_record
from ..stored import settings as stored


def uses_swaykit(obj: Object) -> bool:
    return bool(stored.has_settings(obj) or obj.swaykit_record or bake_record.active_bake(obj))


class UsageWatch:
    """A `UsageWatch` looks at each object of a scene once, and again only when that is edited."""

    def __init__(self) -> None:
        self._watcher = EditWatcher()
        self._seen: Ints | None = None
        self._instanced: set[int] = set()
        """This has the session_uid of each collection that the scene shows through instances."""

    def sees_use(self, scene: Scene, depsgraph: Depsgraph | None) -> bool:
        """Tell whether the scene has come to use Swaykit. Call it before each evaluation."""
        if not stored.lacks_settings(scene):
            return True
        edits = self._watcher.pending(depsgraph, {}) if depsgraph else Edits(unknown=True)
        edited = [obj for name in edits.objects if (obj := bpy.data.objects.get(name))]
        if edits.unknown or len(edited) < len(edits.objects) or self._seen is None:
            return self._finds_use_among_new(scene, np.empty(0, np.int32))
        instanced = len(self._instanced)
        if any(self._look_at(obj) for obj in edited):
            return True
        may_have_new = edits.structure or len(self._instanced) > instanced
        return may_have_new and self._finds_use_among_new(scene, self._seen)

    def _look_at(self, obj: Object) -> bool:
        if collection := stored.instanced_by(obj):
            self._instanced.add(collection.session_uid)
        return uses_swaykit(obj)

    def _object_lists(self, scene: Scene) -> "Iterator[bpy_prop_collection[Object]]":
        yield scene.objects
        for collection in bpy.data.collections if self._instanced else ():
            if collection.session_uid in self._instanced:
                yield collection.all_objects

    def _finds_use_among_new(self, scene: Scene, seen: Ints) -> bool:
        uids = []
        for objects in self._object_lists(scene):
            uids.append(session_uids(objects))
            is_new = ~np.isin(uids[-1], seen)
            if is_new.any() and any(map(self._look_at, compress(objects, is_new.tolist()))):
                return True
        self._seen = np.concatenate(uids)
        return False
