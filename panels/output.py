"""This module draws the panels and the File menu entries for baking, exporting and importing."""

from bpy.types import Context, Menu

from .base import Panel


class SWAYKIT_PT_output(Panel):
    bl_label = "Bake and Export"

    def draw(self, context: Context) -> None:
        layout = self.split_layout()
        row = layout.row(align=True)
        row.operator("swaykit.bake", icon="KEYFRAME_HLT")
        row.operator("swaykit.clear_bake", icon="LOOP_BACK")
        button = layout.operator("swaykit.bake", text="Bake Selected", icon="RESTRICT_SELECT_OFF")
        button.only_selected = True
        layout.operator("swaykit.export", icon="EXPORT").all_actions = False
        layout.prop(context.scene.swaykit, "spawnite_folder", text="Spawnite")
        if context.scene.swaykit.spawnite_folder:
            layout.operator("swaykit.copy_lines", icon="COPYDOWN")


class SWAYKIT_PT_setup(Panel):
    bl_label = "Setup"

    def draw(self, context: Context) -> None:
        layout = self.split_layout()
        row = layout.row(align=True)
        row.operator("swaykit.load_setup", icon="FILEBROWSER")
        row.operator("swaykit.save_setup", icon="FILE_TICK")
        layout.operator("swaykit.import_map", icon="IMPORT")
        layout.operator("swaykit.import_springs", icon="IMPORT")
        layout.operator("swaykit.remove_all", icon="TRASH")


def draw_export_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator("swaykit.export", text="Swaykit glTF and Map (.glb)")


def draw_import_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator("swaykit.import_map", text="Swaykit Map (.map.json)")
    menu.layout.operator("swaykit.import_springs", text="Swaykit Model with Springs (.glb, .vrm)")
