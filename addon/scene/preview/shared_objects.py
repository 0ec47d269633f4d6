"""Keeps the previews of scenes that share objects out of each other's way."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import bpy

from ..blender import helper_rig
from ..sampling.dependencies import dependencies_of
from .scene_preview import Preview


def _borrowed(owner: Preview, user: Preview) -> list[Any]:
    """What one preview moves, and another's scene lacks but needs: a parent, say."""
    with suppress(ReferenceError):  # The scene has been deleted.
        if owner is not user and owner.objects:
            own = {obj.session_uid for obj in user.scene.objects}
            uids = (owner.objects - own) & dependencies_of(user.scene.objects).blocks.keys()
            return [obj for obj in bpy.data.objects if obj.session_uid in uids]
    return []


def refresh_among(preview: Preview, previews: Collection[Preview]) -> None:
    for other in previews:
        for obj in _borrowed(other, preview):
            other.forget_motion()
            for owner in helper_rig.owners_in(obj):
                helper_rig.release(owner)
    preview.refresh()
    # An object in two scenes has one set of constraints, which now follow this scene.
    for other in previews:
        if other is not preview and (
            other.objects & preview.objects
            or other.stage.animators.driven
            or _borrowed(preview, other)
        ):
            other.forget_motion()
