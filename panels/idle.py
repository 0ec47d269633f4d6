"""This module draws the panels for the active object's idle motion, shared motions and sea."""

from bpy.types import Context, Object, UILayout

from ..addon.motion.settings import GUST, WAVE, idle_defaults
from ..addon.properties import IDLES, WAVES, SwaykitMotion
from ..addon.properties.callbacks import idle_settings_owner
from ..addon.scene.idle import scatter_display, scatter_reader, sea_modifier
from ..addon.scene.idle.collect import instanced_root
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.stored import bake_record
from ..addon.scene.stored import settings as stored
from ..addon.scene.stored.targets import Target
from .base import BAKED_NOTE, Panel, draw_note, draw_settings, draw_title


def _active_motion(context: Context) -> Object | SwaykitMotion | None:
    """Return the owner of the active object's idle settings, or None if it has no idle motion."""
    obj = context.object
    return idle_settings_owner(obj, context.scene) if obj and obj.swaykit_idle else None


class SWAYKIT_PT_idle(Panel):
    bl_label = "Idle Motion"
    bl_parent_id = "SWAYKIT_PT_level"
    presets_panel = "SWAYKIT_PT_idle_presets"

    def draw_header(self, context: Context) -> None:
        if motion := _active_motion(context):
            self.layout.prop(motion, IDLES.name("enabled"), text="")

    def draw(self, context: Context) -> None:
        layout, obj = self.split_layout(), context.object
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
        preview = CONTROLLER.current(context.scene)
        evaluator = preview and preview.stack.idle.evaluator
        if bake_record.is_baked(Target.of(obj)) or scatter_display.is_baked(obj):
            draw_note(layout, context, BAKED_NOTE)
        elif evaluator and (assignment := evaluator.assignments.get(obj)):
            draw_note(layout, context, assignment.reason, "MOD_OCEAN" if assignment.sea else "INFO")
        elif evaluator and obj in evaluator.system.templates:
            draw_note(layout, context, "Its instances move, each on its own seed. It stays at rest")
        if obj.swaykit_idle:
            self._draw_motion(layout, context)
        layout.prop(obj, "swaykit_base")

    def _draw_motion(self, layout: UILayout, context: Context) -> None:
        """Draw the choice of a shared motion, and the idle settings that the active object uses."""
        obj, motion = context.object, _active_motion(context)
        row = layout.row(align=True)
        row.prop_search(obj, "swaykit_idle_shared", context.scene.swaykit, "motions", icon="LINKED")
        row.operator("swaykit.share_motion", text="", icon="DUPLICATE")
        if obj.swaykit_idle_shared:
            row.operator("swaykit.unshare_motion", text="", icon="UNLINKED")
        if motion:
            column = layout.column()
            column.active = motion.swaykit_idle_enabled
            if obj.swaykit_each_instance or scatter_reader.may_have_instances(obj):
                column.prop(obj, "swaykit_each_instance")
            keys = idle_defaults(motion.swaykit_idle_kind)
            draw_settings(column, motion, IDLES, *(k for k in keys if k not in ("enabled", *GUST)))


class SWAYKIT_PT_gusts(Panel):
    bl_label = "Gusts"
    bl_parent_id = "SWAYKIT_PT_idle"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        motion = _active_motion(context)
        return motion is not None and motion.swaykit_idle_kind == "sway"

    def draw(self, context: Context) -> None:
        if motion := _active_motion(context):
            layout, (lean, *others) = self.split_layout(), GUST
            layout.active = motion.swaykit_idle_enabled
            draw_settings(layout, motion, IDLES, lean)
            column = layout.column()
            column.active = bool(motion.swaykit_idle_gust_radians)
            draw_settings(column, motion, IDLES, *others)


class SWAYKIT_PT_motions(Panel):
    bl_label = "Shared Motions"
    bl_parent_id = "SWAYKIT_PT_idle"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(stored.shared_motions(context.scene))

    def draw(self, context: Context) -> None:
        for motion in context.scene.swaykit.motions:
            row = self.layout.row(align=True)
            row.prop(motion, "name", text="", icon="LINKED")
            row.operator("swaykit.remove_motion", text="", icon="X").motion = motion.name


class SWAYKIT_PT_sea(Panel):
    bl_label = "Sea"
    bl_parent_id = "SWAYKIT_PT_level"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, obj = self.split_layout(), context.object
        if not (obj and obj.swaykit_sea):
            row = layout.row(align=True)
            row.operator("swaykit.add_sea", icon="ADD")
            row.operator("swaykit.set_sea", icon="MOD_OCEAN")
            return
        draw_title(layout, obj.name, "swaykit.remove_sea")
        if sea_modifier.WAVES.baked(obj):
            draw_note(layout, context, BAKED_NOTE)
        layout.prop(obj, "location", index=2, text="Level")
        layout.prop(obj, "swaykit_meshes_are_land")
        layout.operator_menu_enum("swaykit.set_sea", "preset", text="Presets", icon="PRESET")
        for index, wave in enumerate(obj.swaykit_waves):
            header, body = layout.panel(f"swaykit_wave_{index}", default_closed=index > 0)
            header.label(text=f"Wave {index + 1}")
            header.operator("swaykit.remove_wave", text="", icon="X", emboss=False).index = index
            if body:
                draw_settings(body, wave, WAVES, *WAVE)
        layout.operator("swaykit.add_wave", icon="ADD")
