"""The spring of the active bone or object."""

from typing import Any

from ..addon.properties import SPRINGS, references
from ..addon.scene.preview import controller
from ..addon.scene.stored import bake_record
from ..operators.selection import active_spring, spring_owners
from .base import BAKED, Panel, draw_note, draw_settings, draw_title


class SWAYKIT_PT_spring(Panel):
    bl_label = "Spring"
    presets = "SWAYKIT_PT_spring_presets"

    def draw_header(self, context: Any) -> None:
        if owner := active_spring(context):
            layout: Any = self.layout
            layout.prop(owner, SPRINGS.name("enabled"), text="")

    def draw(self, context: Any) -> None:
        layout, owner = self.body(keyable=True), active_spring(context)
        on_bones = context.mode == "POSE"
        if not (owner or on_bones) and (context.object is None or context.object.pose):
            draw_note(layout, context, "Select bones in Pose Mode, or an object, to add springs")
            return
        if not owner or not all(one.swaykit_spring for one in spring_owners(context)):
            layout.operator("swaykit.add_springs", icon="ADD")
        if not owner:
            return
        icon = "BONE_DATA" if on_bones else "OBJECT_DATA"
        draw_title(layout, owner.name, "swaykit.remove_springs", icon)
        if (owner.name if on_bones else bake_record.OBJECT) in bake_record.baked_names(
            owner.id_data
        ):
            draw_note(layout, context, BAKED)
        column = layout.column()
        column.active = owner.swaykit_enabled
        draw_settings(column, owner, SPRINGS, "stiffness", "damping", "gravity", "follow", "weight")
        draw_settings(column, owner, SPRINGS, "fabric")
        is_shaking = controller.grip_in(context.scene) is not None
        layout.operator("swaykit.shake", icon="FORCE_HARMONIC", depress=is_shaking)


class SWAYKIT_PT_tools(Panel):
    bl_label = "Chain Tools"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        column = layout.column(align=True)
        column.operator_menu_enum("swaykit.make_chain", "preset", icon="LINK_BLEND")
        column.operator("swaykit.weave_cloth", icon="MOD_CLOTH")
        column.operator("swaykit.fit_colliders", icon="MESH_CAPSULE")
        column.operator_menu_enum("swaykit.add_chain_to_mesh", "kind", icon="MOD_ARMATURE")
        layout.prop(context.window_manager, "swaykit_edit_selected")
        for names in (
            ("select_chain", "fall_off"),
            ("copy_spring", "paste_spring", "mirror_springs"),
        ):
            row = layout.row(align=True)
            for name in names:
                row.operator(f"swaykit.{name}")


class SpringSubpanel(Panel):
    bl_parent_id = "SWAYKIT_PT_spring"
    bl_options = {"DEFAULT_CLOSED"}
    shown: tuple[str, ...] = ()

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_spring(context) is not None

    def draw_list(self, layout: Any, owner: Any) -> None:
        """What comes before the settings."""

    def draw(self, context: Any) -> None:
        layout, owner = self.body(keyable=True), active_spring(context)
        layout.active = owner.swaykit_enabled
        self.draw_list(layout, owner)
        draw_settings(layout, owner, SPRINGS, *self.shown)


def _entry_row(layout: Any, is_broken: bool) -> Any:
    row = layout.row(align=True)
    row.use_property_split = row.use_property_decorate = False
    row.alert = is_broken
    return row


def _remove_button(row: Any, key: str, index: int) -> None:
    button = row.operator("swaykit.remove_entry", text="", icon="X")
    button.key, button.index = key, index


class SWAYKIT_PT_spring_body(SpringSubpanel):
    bl_label = "Body"
    shown = ("mass", "bend", "maxAngleDegrees", "length", "simulationDistance")


class SWAYKIT_PT_spring_free(SpringSubpanel):
    bl_label = "Ropes and Balloons"
    shown = ("buoyancy", "stretch", "twist", "rope", "pulls")


class SWAYKIT_PT_spring_air(SpringSubpanel):
    bl_label = "Air"
    shown = ("airDrag", "flutter", "wind", "windDirection")


class SWAYKIT_PT_spring_links(SpringSubpanel):
    bl_label = "Cloth Links"
    shown = ("linkStiffness",)

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.mode == "POSE" and super().poll(context)

    def draw_list(self, layout: Any, owner: Any) -> None:
        pose = owner.id_data.pose
        for index, item in enumerate(owner.swaykit_links):
            row = _entry_row(layout, bool(item.bone) and item.bone not in pose.bones)
            row.prop_search(item, "bone", pose, "bones", text="", icon="BONE_DATA")
            _remove_button(row, "links", index)
        layout.operator("swaykit.add_entry", text="Add Link", icon="ADD").key = "links"


class SWAYKIT_PT_spring_collision(SpringSubpanel):
    bl_label = "Collision"
    shown = (
        "collideWorld",
        "collideEntities",
        "collisionRadius",
        "bounce",
        "friction",
        "bump",
        "spacing",
    )

    def draw_list(self, layout: Any, owner: Any) -> None:
        for index, item in enumerate(owner.swaykit_colliders):
            obj = references.target_object(item)
            row = _entry_row(layout, bool(item.last_name) and obj is None)
            row.prop(item, "object", text="")
            if obj and (item.radius or not obj.swaykit_collider):
                row.prop(item, "radius")
            _remove_button(row, "colliders", index)
        layout.operator("swaykit.add_entry", text="Add Collider", icon="ADD").key = "colliders"
