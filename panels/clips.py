"""The list of clips."""

from typing import Any

import bpy

from ..addon.properties import CLIPS
from .base import Panel, draw_settings

_LOOP_ICONS = {"auto": "BLANK1", "on": "FILE_REFRESH", "off": "FORWARD"}


class SWAYKIT_UL_clips(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, clip: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layout.use_property_split = False
        layout.prop(clip, "enabled", text="")
        layout.label(text=clip.name, translate=False)
        layout.label(text="", icon=_LOOP_ICONS[clip.loop])
        layout.operator("swaykit.play_clip", text="", icon="PLAY", emboss=False).clip = clip.name


class SWAYKIT_PT_clips(Panel):
    bl_label = "Clips"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, settings = self.body(), context.scene.swaykit
        if not settings.clips:
            layout.operator("swaykit.find_clips", icon="VIEWZOOM")
            return
        clip = settings.clips[min(settings.clip_index, len(settings.clips) - 1)]
        row = layout.row()
        row.template_list("SWAYKIT_UL_clips", "", settings, "clips", settings, "clip_index", rows=4)
        column = row.column(align=True)
        column.operator("swaykit.find_clips", text="", icon="FILE_REFRESH")
        column.operator("swaykit.forget_clip", text="", icon="REMOVE").clip = clip.name
        draw_settings(layout, clip, CLIPS, "loop", "velocity")
        row = layout.row(align=True)
        row.operator("swaykit.bake", text="Bake Clips", icon="KEYFRAME_HLT").all_actions = True
        row.operator("swaykit.export", text="Export Clips", icon="EXPORT").all_actions = True
