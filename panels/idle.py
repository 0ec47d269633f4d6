"""The idle motion of the active object."""

from typing import Any

from ..addon.motion.settings import idle_defaults
from ..addon.properties import IDLES
from ..addon.scene import records
from .base import BAKED, Panel, draw_note, draw_settings


class SWAYKIT_PT_idle(Panel):
    bl_label = "Idle Motion"

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        if obj is None:
            draw_note(layout, context, "Select an object to make it float or sway")
            return
        if not obj.swaykit_idle:
            row = layout.row(align=True)
            row.operator("swaykit.add_idle", text="Add Float", icon="MOD_OCEAN").kind = "float"
            row.operator("swaykit.add_idle", text="Add Sway", icon="FORCE_HARMONIC").kind = "sway"
            return
        row = layout.row()
        row.label(text=obj.name, icon="OBJECT_DATA", translate=False)
        row.operator("swaykit.remove_idle", text="", icon="X", emboss=False)
        if records.OBJECT in records.baked_names(obj):
            draw_note(layout, context, BAKED)
        draw_settings(layout, obj, IDLES, *idle_defaults(obj.swaykit_idle_kind))
