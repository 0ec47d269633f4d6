"""The map's props."""

from fnmatch import fnmatch
from typing import Any

import bpy

from ..addon.properties import PROPS
from ..addon.scene.preview import controller
from .base import Panel, draw_settings, draw_title

_ICONS = {
    "model": "OUTLINER_OB_MESH",
    "box": "MESH_CUBE",
    "sphere": "MESH_UVSPHERE",
    "cylinder": "MESH_CYLINDER",
}


def _label(obj: Any) -> str:
    return obj.swaykit_prop_id or obj.name


class SWAYKIT_UL_props(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, obj: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layout.label(text=_label(obj), icon=_ICONS[obj.swaykit_prop_shape], translate=False)
        row = layout.row(align=True)
        if obj.swaykit_base_name:
            row.label(text="", icon="CON_CHILDOF")
        if obj.swaykit_idle:
            row.label(text="", icon="FORCE_HARMONIC")

    def filter_items(self, _context: Any, data: Any, name: Any) -> Any:
        objects, pattern = list(getattr(data, name)), f"*{self.filter_name}*".lower()
        shown = [
            obj.swaykit_prop and fnmatch(_label(obj).lower(), pattern) != self.use_filter_invert
            for obj in objects
        ]
        flags = [self.bitflag_filter_item * (one != self.use_filter_invert) for one in shown]
        labels = [(number, _label(obj)) for number, obj in enumerate(objects)]
        helpers: Any = bpy.types.UI_UL_list
        return flags, helpers.sort_items_helper(labels, lambda pair: pair[1])


class SWAYKIT_PT_props(Panel):
    bl_label = "Map Props"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, obj, manager = self.body(), context.object, context.window_manager
        layout.template_list(
            "SWAYKIT_UL_props", "", context.scene, "objects", manager, "swaykit_prop_index", rows=4
        )
        row = layout.row(align=True)
        row.operator("swaykit.mark_props", text="Mark Selected")
        row.operator_menu_enum("swaykit.add_shape_prop", "shape")
        if any(problem.fix == "ids" for problem in controller.problems(context.scene)):
            layout.operator("swaykit.make_ids_unique", icon="ERROR")
        if obj and obj.swaykit_prop:
            draw_title(layout, obj.name, "swaykit.unmark_props")
            draw_settings(layout, obj, PROPS, "id", "shape")
            if obj.swaykit_prop_shape == "model":
                draw_settings(layout, obj, PROPS, "model")
            layout.operator("swaykit.fit_prop_collider", icon="MESH_CUBE")
