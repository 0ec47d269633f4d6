"""This module keeps the previews of scenes that share objects out of each other's way."""

from collections.abc import Collection
from contextlib import suppress

import bpy
from bpy.types import Object

from ..blender import helper_rig
from ..sampling.dependencies import dependencies_of
from .scene_preview import ScenePreview


def _borrowed(mover: ScenePreview, user: ScenePreview) -> list[Object]:
    """Return the objects that `mover` moves, and that `user`'s scene depends on but does not hold.

    An example is the parent, in another scene, of one of the objects in `user`'s scene.
    """
    with suppress(ReferenceError):  # The scene has been deleted.
        if mover is not user and mover.moved:
            in_scene = {obj.session_uid for obj in user.scene.objects}
            uids = (mover.moved - in_scene) & dependencies_of(user.scene.objects).blocks.keys()
            return [obj for obj in bpy.data.objects if obj.session_uid in uids]
    return []


def refresh_among(preview: ScenePreview, previews: Collection[ScenePreview]) -> None:
    """Refresh one preview, and mark as stale the others whose objects it takes over."""
    others = [other for other in previews if other is not preview]
    for other in others:
        for obj in _borrowed(other, preview):
            other.invalidate()
            for owner in helper_rig.constrained_in(obj):
                helper_rig.remove_constraints(owner)
    preview.refresh()
    # An object in two scenes has one set of constraints, which now follow this scene.
    for other in others:
        if other.moved & preview.moved or other.stack.animators.driven or _borrowed(preview, other):
            other.invalidate()
