"""This module draws the panels for the active object's animators, tweens and attachment."""

from contextlib import suppress

from bpy.types import Context, Menu, Object, PropertyGroup, UILayout

from ..addon.errors import SwaykitError
from ..addon.motion.settings import CLOCK, FADE, PLACEMENT
from ..addon.properties.animators import ANIMATORS, ATTACHMENTS, CLOCKS, FADES, TWEENS
from ..addon.properties.callbacks import items_of
from ..addon.scene.blender import actions, data_paths
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.stored import animator_settings, bake_record
from ..addon.scene.stored.targets import Kind, Target
from ..operators.selection import active_animator, has_active_animator
from .base import BAKED_NOTE, Panel, UIList, draw_note, draw_settings, draw_title


def influence_text(least: float, most: float) -> str:
    """Return an animator's influence as "60%", or as "25-100%" if it differs between channels.

    `least` and `most` are the lowest and the highest influence, from 0 to 1.
    """
    percentages = dict.fromkeys(f"{100 * fraction:.0f}" for fraction in (least, most))
    return "-".join(percentages) + "%"


class SWAYKIT_UL_animators(UIList):
    def draw_row(self, context: Context, layout: UILayout, item: PropertyGroup, index: int) -> None:
        layout.use_property_split = layout.use_property_decorate = False
        layout.prop(item, "enabled", text="")
        split = layout.split(factor=0.62, align=True)
        split.active = item.enabled
        label = animator_settings.label_of(item)
        split.label(text=label, icon="RNA" if item.property else "ACTION", translate=False)
        preview = CONTROLLER.current(context.scene)
        if preview and (
            influence := preview.stack.animators.influence_ranges(item.id_data).get(index)
        ):
            split.progress(factor=influence[1], text=influence_text(*influence))


class _ObjectPanel(Panel):
    bl_parent_id = "SWAYKIT_PT_level"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.object is not None


class SWAYKIT_PT_animators(_ObjectPanel):
    bl_label = "Animators"

    def draw(self, context: Context) -> None:
        layout, obj = self.split_layout(keyable=True), context.object
        if not items_of(obj, animator_settings.LIST):
            layout.operator("swaykit.add_animator", icon="ADD")
            hint = "Or right-click a property to give it an animator or a tween"
            draw_note(layout, context, hint)
            return
        row = layout.row()
        list_name, index_name = animator_settings.LIST, "swaykit_animator_index"
        row.template_list("SWAYKIT_UL_animators", "", obj, list_name, obj, index_name, rows=3)
        column = row.column(align=True)
        column.operator("swaykit.add_animator", text="", icon="ADD")
        column.operator("swaykit.remove_animator", text="", icon="REMOVE")
        if bake_record.is_baked(Target(obj, Kind.ANIMATORS)):
            draw_note(layout, context, BAKED_NOTE)
        layout.operator("swaykit.crossfade", icon="IPO_EASE_IN_OUT")
        if has_active_animator(context):
            animator = active_animator(context)
            layout.prop(animator, "action")
            has_slots = animator.slot or (animator.action and actions.slots_of(animator.action)[1:])
            keys = ["slot", "label"] if has_slots else ["label"]
            if animator.property:
                keys.append("property")
            draw_settings(layout, animator, ANIMATORS, *keys, "priority", "weight")


class _AnimatorSubpanel(Panel):
    bl_parent_id = "SWAYKIT_PT_animators"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return has_active_animator(context)


class SWAYKIT_PT_clock(_AnimatorSubpanel):
    bl_label = "Clock"

    def draw(self, context: Context) -> None:
        layout, settings = self.split_layout(keyable=True), context.scene.swaykit
        animator = active_animator(context)
        row = layout.row(align=True)
        row.use_property_decorate = False
        row.prop_search(animator, "shared_clock", settings, "clocks", icon="TIME")
        index = settings.clocks.find(animator.shared_clock)
        if index >= 0:
            row.operator("swaykit.remove_clock", text="", icon="TRASH").index = index
            layout.prop(settings.clocks[index], "name")
        elif not animator.shared_clock:
            row.operator("swaykit.share_clock", text="", icon="DUPLICATE")
        draw_settings(layout, settings.clocks[index] if index >= 0 else animator, CLOCKS, *CLOCK)


def _item_box(
    layout: UILayout, item: PropertyGroup, title: str, remove: str, index: int
) -> UILayout:
    """Draw and return a box for a fade or a tween, whose X button calls the operator `remove`."""
    box = layout.box()
    row = box.row()
    row.use_property_split = False
    row.prop(item, "enabled", text=title)
    row.operator(remove, text="", icon="X", emboss=False).index = index
    return box


class SWAYKIT_PT_fades(_AnimatorSubpanel):
    bl_label = "Fades"

    def draw(self, context: Context) -> None:
        layout = self.split_layout()
        for index, fade in enumerate(items_of(active_animator(context), "fades")):
            box = _item_box(layout, fade, f"Fade {index + 1}", "swaykit.remove_fade", index)
            draw_settings(box, fade, FADES, *list(FADE)[1:])
        layout.operator("swaykit.add_fade", icon="ADD")


class SWAYKIT_PT_tweens(Panel):
    bl_label = "Tweens"
    bl_parent_id = "SWAYKIT_PT_level"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and items_of(context.object, "swaykit_tweens"))

    def draw(self, context: Context) -> None:
        layout, obj = self.split_layout(), context.object
        for index, tween in enumerate(obj.swaykit_tweens):
            box = _item_box(layout, tween, f"Tween {index + 1}", "swaykit.remove_tween", index)
            draw_settings(box, tween, TWEENS, "property")
            column = box.column(align=True)
            for component in range(animator_settings.width_of(obj, tween.property)):
                column.prop(tween, "to", index=component, text=" " if component else "To")
            draw_settings(box, tween, TWEENS, "startSeconds", "durationSeconds", "easing")


class SWAYKIT_PT_attachment(_ObjectPanel):
    bl_label = "Attachment"

    def draw(self, context: Context) -> None:
        layout, obj = self.split_layout(), context.object
        if not obj.swaykit_attach:
            layout.operator("swaykit.attach", icon="BONE_DATA")
            return
        draw_title(layout, obj.name, "swaykit.detach")
        layout.prop(obj, "swaykit_attach_parent")
        if (armature := obj.swaykit_attach_parent) and armature.pose:
            layout.prop_search(obj, "swaykit_attach_bone", armature.pose, "bones")
        draw_settings(layout, obj, ATTACHMENTS, *PLACEMENT)


def clicked_property(context: Context) -> tuple[Object, str] | None:
    """Return the object that has the right-clicked property, and the data path from that object.

    The result is None if the property cannot be given an animator or a tween.
    """
    if not (clicked := getattr(context, "property", None)):
        return None
    owner, owner_path, _ = clicked
    for obj in filter(None, (getattr(context, "object", None), *context.scene.objects)):
        if (path := data_paths.path_from(obj, owner, owner_path)) and not obj.library:
            with suppress(SwaykitError):
                data_paths.resolve(obj, path)
                if not path.startswith(("swaykit_animators", "swaykit_tweens")):
                    return obj, path
            break
    return None


def draw_property_menu(menu: Menu, context: Context) -> None:
    """Add entries for a new animator and a new tween to a property's right-click menu."""
    if clicked := clicked_property(context):
        obj, path = clicked
        menu.layout.separator()
        for name, text in (("add_animator", "Animator"), ("add_tween", "Tween")):
            button = menu.layout.operator(f"swaykit.{name}", text=f"Add Swaykit {text}")
            button.object_name, button.data_path = obj.name, path
