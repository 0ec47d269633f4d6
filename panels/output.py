"""This module draws the panels and the File menu entries for baking, exporting and importing."""

from bpy.types import Context, Menu

from ..addon.properties import SCENES
from ..addon.scene.tools.clip_choice import clips_to_export
from ..operators.base import counted
from .base import Panel, draw_settings


class SWAYKIT_PT_output(Panel):
    bl_label = "Export"

    def draw(self, context: Context) -> None:
        layout, clips = self.split_layout(), clips_to_export(context.scene)
        row = layout.row()
        row.scale_y = 1.4
        text = "Export" if clips is None else f"Export {counted(clips, 'Clip')}"
        row.operator("swaykit.export", text=text, icon="EXPORT").all_actions = clips is not None


class SWAYKIT_PT_gltf(Panel):
    bl_label = "glTF Settings"
    bl_parent_id = "SWAYKIT_PT_output"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        keys = "gltfPreset", "gltfOptions", "pointerChannels"
        draw_settings(self.split_layout(), context.scene.swaykit, SCENES, *keys)


class SWAYKIT_PT_bake(Panel):
    bl_label = "Bake and More"
    bl_parent_id = "SWAYKIT_PT_output"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, exports_clips = self.split_layout(), clips_to_export(context.scene) is not None
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator("swaykit.bake", icon="KEYFRAME_HLT")
        row.operator("swaykit.clear_bake", icon="LOOP_BACK")
        row = column.row(align=True)
        row.operator("swaykit.bake", text="Bake Selected").only_selected = True
        row.operator("swaykit.bake", text="Bake Clips").all_actions = True
        text = "Export Timeline" if exports_clips else "Export Clips"
        layout.operator("swaykit.export", text=text, icon="EXPORT").all_actions = not exports_clips
        layout.operator("swaykit.export", text="Export Map Only", icon="EXPORT").map_only = True
        layout.prop(context.scene.swaykit, "spawnite_folder", text="Spawnite")
        if context.scene.swaykit.spawnite_folder:
            layout.operator("swaykit.copy_lines", icon="COPYDOWN")


class SWAYKIT_PT_setup(Panel):
    bl_label = "Setup"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout = self.split_layout()
        row = layout.row(align=True)
        row.operator("swaykit.load_setup", icon="FILEBROWSER")
        row.operator("swaykit.save_setup", icon="FILE_TICK")
        layout.operator("swaykit.import_map", icon="IMPORT")
        layout.operator("swaykit.import_springs", icon="IMPORT")
        layout.operator("swaykit.remove_all", icon="TRASH")


def draw_export_entry(menu: Menu, context: Context) -> None:
    entry = menu.layout.operator("swaykit.export", text="Swaykit (.glb, .gltf, .vrm, .fbx)")
    entry.all_actions = clips_to_export(context.scene) is not None


def draw_import_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator("swaykit.import_map", text="Swaykit Map (.map.json)")
    menu.layout.operator("swaykit.import_springs", text="Swaykit Model with Springs (.glb, .vrm)")
