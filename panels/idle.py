"""The idle motion of the active object, what it rides, and the sea."""

from typing import Any

from ..addon.motion.settings import WAVE, idle_defaults
from ..addon.properties import IDLES, WAVES
from ..addon.properties.callbacks import motion_holder
from ..addon.scene.idle import sea_modifier
from ..addon.scene.idle.collect import instanced_root
from ..addon.scene.preview import controller
from ..addon.scene.stored import bake_record
from ..addon.scene.stored import settings as stored
from .base import BAKED, Panel, draw_note, draw_settings, draw_title


def _holder(context: Any) -> Any:
    obj = context.object
    return motion_holder(obj, context.scene) if obj and obj.swaykit_idle else None


class SWAYKIT_PT_idle(Panel):
    bl_label = "Idle Motion"
    presets = "SWAYKIT_PT_idle_presets"

    def draw_header(self, context: Any) -> None:
        if holder := _holder(context):
            layout: Any = self.layout
            layout.prop(holder, IDLES.name("enabled"), text="")

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        if obj is None:
            draw_note(layout, context, "Select an object to make it float or sway")
            return
        if obj.swaykit_idle:
            draw_title(layout, obj.name, "swaykit.remove_idle")
        else:
            row = layout.row(align=True)
            row.operator("swaykit.add_idle", text="Add Float", icon="MOD_OCEAN").kind = "float"
            row.operator("swaykit.add_idle", text="Add Sway", icon="FORCE_HARMONIC").kind = "sway"
            if root := instanced_root(obj):
                draw_note(layout, context, f'It has the motion of "{root.name}", on its own seed')
        idling = controller.idling(context.scene)
        if bake_record.OBJECT in bake_record.baked_names(obj):
            draw_note(layout, context, BAKED)
        elif idling and (verdict := idling.verdicts.get(obj)):
            draw_note(layout, context, verdict.reason, "MOD_OCEAN" if verdict.sea else "INFO")
        elif idling and obj in idling.templates:
            draw_note(layout, context, "Its instances move, each on its own seed. It stays at rest")
        if obj.swaykit_idle:
            self._draw_motion(layout, context)
        layout.prop(obj, "swaykit_base")

    def _draw_motion(self, layout: Any, context: Any) -> None:
        obj, holder = context.object, _holder(context)
        row = layout.row(align=True)
        row.prop_search(obj, "swaykit_idle_shared", context.scene.swaykit, "motions", icon="LINKED")
        row.operator("swaykit.share_motion", text="", icon="DUPLICATE")
        if obj.swaykit_idle_shared:
            row.operator("swaykit.unshare_motion", text="", icon="UNLINKED")
        if holder:
            column = layout.column()
            column.active = holder.swaykit_idle_enabled
            keys = [key for key in idle_defaults(holder.swaykit_idle_kind) if key != "enabled"]
            draw_settings(column, holder, IDLES, *keys)


class SWAYKIT_PT_motions(Panel):
    bl_label = "Shared Motions"
    bl_parent_id = "SWAYKIT_PT_idle"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(stored.shared_motions(context.scene))

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        for motion in context.scene.swaykit.motions:
            row = layout.row(align=True)
            row.prop(motion, "name", text="", icon="LINKED")
            row.operator("swaykit.remove_motion", text="", icon="X").motion = motion.name


class SWAYKIT_PT_sea(Panel):
    bl_label = "Sea"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        if not (obj and obj.swaykit_sea):
            row = layout.row(align=True)
            row.operator("swaykit.add_sea", icon="ADD")
            row.operator("swaykit.set_sea", icon="MOD_OCEAN")
            return
        draw_title(layout, obj.name, "swaykit.remove_sea")
        if sea_modifier.baked_modifiers(obj):
            draw_note(layout, context, BAKED)
        layout.prop(obj, "location", index=2, text="Level")
        layout.operator_menu_enum("swaykit.set_sea", "preset", text="Presets", icon="PRESET")
        for index, wave in enumerate(obj.swaykit_waves):
            header, body = layout.panel(f"swaykit_wave_{index}", default_closed=index > 0)
            header.label(text=f"Wave {index + 1}")
            header.operator("swaykit.remove_wave", text="", icon="X", emboss=False).index = index
            if body:
                draw_settings(body, wave, WAVES, *WAVE)
        layout.operator("swaykit.add_wave", icon="ADD")
