"""What all of Swaykit's panels share."""

import textwrap
from typing import Any

import bpy

from ..addon.properties.from_settings import SettingGroup

BAKED = "Baked. Bake again, or clear the bake, to see changes"

# About how many pixels a character takes, and how many an icon and the margins do.
_CHARACTER, _MARGINS = 6.2, 75


class Panel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Swaykit"

    presets = ""
    """The panel of presets that its header opens."""

    def draw_header_preset(self, context: Any) -> None:
        if self.presets:
            layout: Any = self.layout
            layout.emboss = "NONE"
            layout.popover(self.presets, text="", icon="PRESET")

    def body(self, *, keyable: bool = False) -> Any:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.use_property_decorate = keyable
        return layout


def draw_title(layout: Any, name: str, remove: str, icon: str = "OBJECT_DATA") -> None:
    """Whose settings follow, and the operator that removes them."""
    row = layout.row()
    row.label(text=name, icon=icon, translate=False)
    row.operator(remove, text="", icon="X", emboss=False)


def draw_settings(layout: Any, owner: Any, family: SettingGroup, *keys: str) -> None:
    column = layout.column()
    for key in keys:
        setting = family.settings[key]
        if setting.default is not None:
            column.prop(owner, family.name(key))
            continue
        row = column.row(heading=setting.label)
        row.prop(owner, family.switch_name(key), text=setting.unset, invert_checkbox=True)
        if getattr(owner, family.switch_name(key)):
            column.prop(owner, family.name(key), text=" ")


def draw_note(layout: Any, context: Any, text: str, icon: str = "INFO") -> None:
    """Text that wraps to the sidebar's width."""
    width = context.region.width / context.preferences.system.ui_scale
    column = layout.column(align=True)
    for number, line in enumerate(
        textwrap.wrap(text, max(int((width - _MARGINS) / _CHARACTER), 12))
    ):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
