"""The spring of the active bone."""

from typing import Any

from ..addon.properties import SPRINGS
from ..addon.scene import records
from .base import Panel, draw_note, draw_settings


def _spring(context: Any) -> Any:
    bone = context.active_pose_bone
    return bone if bone and bone.swaykit_spring else None


class SWAYKIT_PT_spring(Panel):
    bl_label = "Spring"

    def draw_header(self, context: Any) -> None:
        if bone := _spring(context):
            layout: Any = self.layout
            layout.prop(bone, SPRINGS.name("enabled"), text="")

    def draw(self, context: Any) -> None:
        layout, bone = self.body(keyable=True), _spring(context)
        if context.mode != "POSE":
            draw_note(layout, context, "Select bones in Pose Mode to give them springs")
            return
        row = layout.row(align=True)
        if not bone or not all(one.swaykit_spring for one in context.selected_pose_bones):
            row.operator("swaykit.add_springs", icon="ADD")
        if not bone:
            return
        row = layout.row()
        row.label(text=bone.name, icon="BONE_DATA", translate=False)
        row.operator("swaykit.remove_springs", text="", icon="X", emboss=False)
        if bone.name in records.baked_names(bone.id_data):
            draw_note(layout, context, "Baked. Bake again, or clear the bake, to see changes")
        column = layout.column()
        column.active = bone.swaykit_enabled
        draw_settings(column, bone, SPRINGS, "stiffness", "damping", "gravity", "follow", "weight")


class SpringSubpanel(Panel):
    bl_parent_id = "SWAYKIT_PT_spring"
    bl_options = {"DEFAULT_CLOSED"}
    shown: tuple[str, ...] = ()

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _spring(context) is not None

    def draw(self, context: Any) -> None:
        layout, bone = self.body(keyable=True), _spring(context)
        layout.active = bone.swaykit_enabled
        draw_settings(layout, bone, SPRINGS, *self.shown)


class SWAYKIT_PT_spring_body(SpringSubpanel):
    bl_label = "Body"
    shown = ("mass", "bend", "buoyancy", "maxAngleDegrees", "length")
