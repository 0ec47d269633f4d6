"""The lists of presets that open from the panels' headers."""

from typing import Any

import bpy

from ..addon.formats.preset_library import IDLE, SPRINGS
from ..operators.presets import library


class _Presets(bpy.types.Panel):
    bl_label = "Presets"
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    kind = ""

    def _button(self, layout: Any, operator: str, name: str, **options: Any) -> None:
        button = layout.operator(f"swaykit.{operator}_preset", translate=False, **options)
        button.kind, button.preset = self.kind, name

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        column, own = layout.column(align=True), library(self.kind).own()
        column.emboss = "PULLDOWN_MENU"
        for name in library(self.kind).built_in():
            if name not in own:
                self._button(column, "apply", name, text=name.title())
        column.separator()
        for name in own:
            row = column.row(align=True)
            self._button(row, "apply", name, text=name)
            self._button(row, "remove", name, text="", icon="REMOVE")
        self._button(layout, "save", "", text="Save Preset", icon="ADD")


class SWAYKIT_PT_spring_presets(_Presets):
    kind = SPRINGS


class SWAYKIT_PT_idle_presets(_Presets):
    kind = IDLE
