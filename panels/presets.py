"""This module draws the popovers of presets that open from the panels' headers."""

import bpy
from bpy.types import Context, UILayout

from ..addon.formats.preset_library import IDLE, SPRINGS
from ..operators.presets import library
from .base import Icon


class _Presets(bpy.types.Panel):
    bl_label = "Presets"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    kind = ""
    on_part = False

    def _draw_button(self, layout: UILayout, verb: str, name: str, text: str, icon: Icon) -> None:
        """Draw a button for the preset `name`. `verb` is "apply", "remove" or "save"."""
        button = layout.operator(f"swaykit.{verb}_preset", text=text, icon=icon, translate=False)
        button.kind, button.preset, button.on_part = self.kind, name, self.on_part

    def draw(self, context: Context) -> None:
        column, user_presets = self.layout.column(align=True), library(self.kind).own()
        column.emboss = "PULLDOWN_MENU"
        for name in library(self.kind).built_in():
            if name not in user_presets:
                self._draw_button(column, "apply", name, name.title(), "NONE")
        column.separator()
        for name in user_presets:
            row = column.row(align=True)
            self._draw_button(row, "apply", name, name, "NONE")
            self._draw_button(row, "remove", name, "", "REMOVE")
        self._draw_button(self.layout, "save", "", "Save Preset", "ADD")


class SWAYKIT_PT_spring_presets(_Presets):
    kind = SPRINGS


class SWAYKIT_PT_part_presets(_Presets):
    kind, on_part = SPRINGS, True


class SWAYKIT_PT_idle_presets(_Presets):
    kind = IDLE
