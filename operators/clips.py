"""This module holds the operators for the list of clips."""

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ..addon.scene.clips import clip_list
from ..addon.scene.tools.clip_choice import matches
from .base import Operator, counted


class SWAYKIT_OT_find_clips(Operator):
    bl_idname = "swaykit.find_clips"
    bl_label = "Find Clips"
    bl_description = "List every action that this scene can play"

    def run(self, context: Context) -> str:
        return f"Found {counted(clip_list.refresh(context.scene), 'clip')}"


class SWAYKIT_OT_enable_clips(Operator):
    bl_idname = "swaykit.enable_clips"
    bl_label = "Check Clips"
    bl_description = "Check or uncheck every clip that the search shows. Checked clips are exported"
    bl_options = {"UNDO"}

    enable: BoolProperty(default=True, options={"HIDDEN"})

    def run(self, context: Context) -> None:
        for clip in context.scene.swaykit.clips:
            if matches(clip.name, context.window_manager.swaykit_clip_search):
                clip.enabled = self.enable


class SWAYKIT_OT_play_clip(Operator):
    bl_idname = "swaykit.play_clip"
    bl_label = "Preview Clip"
    bl_description = "Assign this clip, and set the frame range and loop to its own"

    clip: StringProperty(options={"HIDDEN"})

    def run(self, context: Context) -> None:
        clip_list.play(context.scene, self.clip)


class SWAYKIT_OT_forget_clip(Operator):
    bl_idname = "swaykit.forget_clip"
    bl_label = "Forget Clip"
    bl_description = "Take this entry out of the list, with its settings. Its action stays"

    clip: StringProperty(options={"HIDDEN"})

    def run(self, context: Context) -> None:
        clips = context.scene.swaykit.clips
        if self.clip in clips:
            clips.remove(clips.find(self.clip))
