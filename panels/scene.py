"""This module draws the Scene panel: the preview's switch, the scene's settings and problems."""

from bpy.types import Context, UILayout

from ..addon.properties import OVERLAYS, SCENES
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools.fixes import FIXES
from ..operators.auto_setup import auto_setup_reports
from .base import Panel, draw_note, draw_settings

# A longer list of problems, or of Auto Setup's results, ends with a count of the rest.
_MOST_LISTED = 5


def _draw_overflow(layout: UILayout, count: int) -> None:
    """Draw a label such as "And 3 more" if a list of `count` entries is too long to show whole."""
    if count > _MOST_LISTED:
        layout.label(text=f"And {count - _MOST_LISTED} more")


class SWAYKIT_PT_scene(Panel):
    bl_label = "Scene"

    def draw(self, context: Context) -> None:
        layout, settings = self.split_layout(), context.scene.swaykit
        row = layout.row()
        row.scale_y = 1.4
        row.operator("swaykit.auto_setup", icon="SHADERFX")
        lines = auto_setup_reports.get(context.scene.session_uid, [])
        for line in lines[:_MOST_LISTED]:
            draw_note(layout, context, line, "CHECKMARK")
        _draw_overflow(layout, len(lines))
        column = layout.column()
        column.prop(settings, "preview")
        draw_settings(column, settings, SCENES, "loop", "reducedMotion")
        if stored.previewed_clip(context.scene):
            draw_note(layout, context, f'Previewing the clip "{settings.playing}"', "ACTION")
        preview = CONTROLLER.preview_of(context.scene)
        if preview and (frozen := preview.springs.culling.frozen_names()):
            names = ", ".join(frozen[:3]) + (f" and {len(frozen) - 3} more" if frozen[3:] else "")
            draw_note(layout, context, f"Frozen, as the camera is far away: {names}", "FREEZE")
        problems = list(enumerate(CONTROLLER.problems(context.scene)))
        problems.sort(key=lambda pair: not pair[1].is_error)
        for index, problem in problems[:_MOST_LISTED]:
            box = layout.box()
            note = box.column()
            note.alert = problem.is_error
            draw_note(note, context, str(problem), "ERROR")
            if problem.fix:
                label = FIXES[problem.fix][0]
                box.operator("swaykit.fix", text=label, icon="MODIFIER").index = index
        _draw_overflow(layout, len(problems))


class _SceneSubpanel(Panel):
    bl_parent_id = "SWAYKIT_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}


class SWAYKIT_PT_overlays(_SceneSubpanel):
    bl_label = "Overlays"

    def draw(self, context: Context) -> None:
        column = self.split_layout().column()
        for key in OVERLAYS:
            column.prop(context.window_manager, f"swaykit_show_{key}")


class SWAYKIT_PT_travel(_SceneSubpanel):
    bl_label = "Travel"

    def draw(self, context: Context) -> None:
        draw_settings(self.split_layout(), context.scene.swaykit, SCENES, "velocity")


class SWAYKIT_PT_resets(_SceneSubpanel):
    bl_label = "Resets"

    def draw(self, context: Context) -> None:
        layout, settings = self.split_layout(), context.scene.swaykit
        layout.operator("swaykit.add_reset", icon="ADD")
        for item in settings.reset_frames:
            row = layout.row(align=True)
            row.prop(item, "frame")
            row.operator("swaykit.remove_reset", text="", icon="X").frame = item.frame
        layout.label(text="Teleport When a Jump Passes Both")
        draw_settings(layout, settings, SCENES, "teleportDistance", "teleportSizes")
