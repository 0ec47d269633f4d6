"""This module draws the Clips panel and its list."""

from bpy.types import Context, UILayout

from ..addon.properties import CLIPS, SwaykitClip
from .base import Icon, Panel, UIList, draw_settings

_LOOP_ICONS: dict[str, Icon] = {"auto": "BLANK1", "on": "FILE_REFRESH", "off": "FORWARD"}


class SWAYKIT_UL_clips(UIList):
    def draw_row(self, context: Context, layout: UILayout, clip: SwaykitClip, index: int) -> None:
        layout.use_property_split = False
        layout.prop(clip, "enabled", text="")
        layout.label(text=clip.name, translate=False)
        layout.label(text="", icon=_LOOP_ICONS[str(clip.loop)])
        layout.operator("swaykit.play_clip", text="", icon="PLAY", emboss=False).clip = clip.name


class SWAYKIT_PT_clips(Panel):
    bl_label = "Clips"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.split_layout(), context.scene.swaykit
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
