"""The preview, the scene's settings and its problems."""

from typing import Any

from ..addon.properties import OVERLAYS, SCENES
from ..addon.scene.preview import controller
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools.fixes import FIXES
from ..operators.rigging import last_found
from .base import Panel, draw_note, draw_settings

_MOST_PROBLEMS = 5


class SWAYKIT_PT_scene(Panel):
    bl_label = "Scene"

    def draw(self, context: Any) -> None:
        layout, settings = self.body(), context.scene.swaykit
        row = layout.row()
        row.scale_y = 1.4
        row.operator("swaykit.auto_setup", icon="SHADERFX")
        told = last_found.get(context.scene.session_uid, [])
        for line in told[:_MOST_PROBLEMS]:
            draw_note(layout, context, line, "CHECKMARK")
        if told[_MOST_PROBLEMS:]:
            layout.label(text=f"And {len(told) - _MOST_PROBLEMS} more")
        column = layout.column()
        column.prop(settings, "preview")
        draw_settings(column, settings, SCENES, "loop", "reducedMotion")
        if stored.played_clip(context.scene):
            text = f'Previewing the clip "{settings.playing}"'
            draw_note(layout, context, text, "ACTION")
        if frozen := controller.frozen(context.scene):
            names = ", ".join(frozen[:3]) + (f" and {len(frozen) - 3} more" if frozen[3:] else "")
            draw_note(layout, context, f"Frozen, as the camera is far away: {names}", "FREEZE")
        problems = sorted(
            enumerate(controller.problems(context.scene)), key=lambda one: not one[1].is_error
        )
        for index, problem in problems[:_MOST_PROBLEMS]:
            box = layout.box()
            note = box.column()
            note.alert = problem.is_error
            draw_note(note, context, str(problem), "ERROR")
            if problem.fix:
                box.operator(
                    "swaykit.fix", text=FIXES[problem.fix][0], icon="MODIFIER"
                ).index = index
        if len(problems) > _MOST_PROBLEMS:
            layout.label(text=f"And {len(problems) - _MOST_PROBLEMS} more")


class SWAYKIT_PT_overlays(Panel):
    bl_label = "Overlays"
    bl_parent_id = "SWAYKIT_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        column = self.body().column()
        for key in OVERLAYS:
            column.prop(context.window_manager, f"swaykit_show_{key}")


class SWAYKIT_PT_travel(Panel):
    bl_label = "Travel"
    bl_parent_id = "SWAYKIT_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        draw_settings(self.body(), context.scene.swaykit, SCENES, "velocity")


class SWAYKIT_PT_resets(Panel):
    bl_label = "Resets"
    bl_parent_id = "SWAYKIT_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, settings = self.body(), context.scene.swaykit
        layout.operator("swaykit.add_reset", icon="ADD")
        for item in settings.reset_frames:
            row = layout.row(align=True)
            row.prop(item, "frame")
            row.operator("swaykit.remove_reset", text="", icon="X").frame = item.frame
        layout.label(text="Teleport When a Jump Passes Both")
        draw_settings(layout, settings, SCENES, "teleportDistance", "teleportSizes")
