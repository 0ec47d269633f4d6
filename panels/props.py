"""This module draws the Map Props panel and its list."""

import bpy
from bpy.types import Context, Object, Scene, UILayout

from ..addon.properties import PROPS
from ..addon.scene.preview.controller import CONTROLLER
from .base import Icon, Panel, UIList, draw_settings, draw_title

_ICONS: dict[str, Icon] = {
    "model": "OUTLINER_OB_MESH",
    "box": "MESH_CUBE",
    "sphere": "MESH_UVSPHERE",
    "cylinder": "MESH_CYLINDER",
}


def _label(obj: Object) -> str:
    return obj.swaykit_prop_id or obj.name


class SWAYKIT_UL_props(UIList):
    def draw_row(self, context: Context, layout: UILayout, obj: Object, index: int) -> None:
        layout.label(text=_label(obj), icon=_ICONS[obj.swaykit_prop_shape], translate=False)
        row = layout.row(align=True)
        if obj.swaykit_base_name:
            row.label(text="", icon="CON_CHILDOF")
        if obj.swaykit_idle:
            row.label(text="", icon="FORCE_HARMONIC")

    def filter_items(self, context: Context, scene: Scene, _: str) -> tuple[list[int], list[int]]:
        """Show only the objects that are map props and pass the search field, sorted by label."""
        objects = list(scene.objects)
        flags = [self.flag(_label(obj), is_listed=obj.swaykit_prop) for obj in objects]
        labels = list(enumerate(map(_label, objects)))
        return flags, bpy.types.UI_UL_list.sort_items_helper(labels, lambda pair: pair[1])


class SWAYKIT_PT_props(Panel):
    bl_label = "Map Props"
    bl_parent_id = "SWAYKIT_PT_level"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, obj, scene = self.split_layout(), context.object, context.scene
        manager, index_name = context.window_manager, "swaykit_prop_index"
        layout.template_list("SWAYKIT_UL_props", "", scene, "objects", manager, index_name, rows=4)
        row = layout.row(align=True)
        row.operator("swaykit.mark_props", text="Mark Selected")
        row.operator_menu_enum("swaykit.add_shape_prop", "shape")
        if any(problem.fix == "ids" for problem in CONTROLLER.problems(context.scene)):
            layout.operator("swaykit.make_ids_unique", icon="ERROR")
        if obj and obj.swaykit_prop:
            draw_title(layout, obj.name, "swaykit.unmark_props")
            draw_settings(layout, obj, PROPS, "id", "shape")
            if obj.swaykit_prop_shape == "model":
                draw_settings(layout, obj, PROPS, "model")
            layout.operator("swaykit.fit_prop_collider", icon="MESH_CUBE")
