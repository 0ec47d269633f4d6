"""Watches a scene that does not use Swaykit, at next to no cost, until it does."""

from itertools import compress
from typing import Any

import bpy
import numpy as np

from ..blender.change_tracking import Edits, EditWatcher, uids_of
from ..stored import bake_record
from ..stored import settings as stored


def uses_swaykit(obj: Any) -> bool:
    return bool(stored.has_settings(obj) or obj.swaykit_record or bake_record.active_bake(obj))


class UsageWatch:
    """It looks at each object once, and again only when that is edited."""

    def __init__(self) -> None:
        self._watcher = EditWatcher()
        self._seen = np.empty(0, np.int32)
        self._instanced: set[int] = set()
        """The session_uid of each collection that the scene shows through instances."""
        self._has_looked = False

    def sees_use(self, scene: Any, depsgraph: Any) -> bool:
        """Call it before each evaluation. `depsgraph` is None before the first."""
        if not stored.is_untouched(scene):
            return True
        edits = self._watcher.pending(depsgraph, {}) if depsgraph else Edits(unknown=True)
        edited = [bpy.data.objects.get(name) for name in edits.objects]
        if edits.unknown or None in edited or not self._has_looked:
            self._seen, self._has_looked = self._seen[:0], True
            return self._finds_among_new(scene)
        instanced = len(self._instanced)
        if any(map(self._look_at, edited)):
            return True
        return (edits.structure or len(self._instanced) > instanced) and self._finds_among_new(
            scene
        )

    def _look_at(self, obj: Any) -> bool:
        if collection := stored.instanced_by(obj):
            self._instanced.add(collection.session_uid)
        return uses_swaykit(obj)

    def _finds_among_new(self, scene: Any) -> bool:
        seen = [uids_of(scene.objects)]
        if self._finds_in(scene.objects, seen[0]):
            return True
        for collection in bpy.data.collections if self._instanced else ():
            if collection.session_uid in self._instanced:
                seen.append(uids_of(collection.all_objects))
                if self._finds_in(collection.all_objects, seen[-1]):
                    return True
        self._seen = np.concatenate(seen)
        return False

    def _finds_in(self, objects: Any, uids: Any) -> bool:
        is_new = ~np.isin(uids, self._seen)
        return bool(is_new.any()) and any(map(self._look_at, compress(objects, is_new.tolist())))
