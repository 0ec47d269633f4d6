"""Bake and Clear Bake."""

from typing import Any

from ..addon.scene import bake
from ..addon.scene.timeline import timeline_of
from .base import Operator, counted


class SWAYKIT_OT_bake(Operator):
    bl_idname = "swaykit.bake"
    bl_label = "Bake"
    bl_description = (
        "Turn the scene's springs and idle motion into keyframes over its frame range. They go "
        "into new actions, and yours are kept"
    )

    def run(self, context: Any) -> str:
        timeline = timeline_of(context.scene)
        baked = bake.bake(context.scene, timeline, timeline.frames())
        self.warn(baked.warnings)
        self.warn_of_kept(baked.kept)
        if not (baked.actions or baked.seas):
            return "Nothing to bake: no spring or idle motion is on"
        count = len(baked.actions) + baked.seas
        return f"Baked {counted(count, 'object')} and {counted(baked.bones, 'bone')}"


class SWAYKIT_OT_clear_bake(Operator):
    bl_idname = "swaykit.clear_bake"
    bl_label = "Clear Bake"
    bl_description = "Go back to your own actions, and to the live motion"

    def run(self, context: Any) -> str:
        if not bake.is_baked(context.scene):
            return "Nothing is baked"
        self.warn_of_kept(bake.clear(context.scene))
        return "Cleared the bake"
