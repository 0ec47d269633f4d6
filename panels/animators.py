"""The animators, tweens and attachment of the active object."""

from contextlib import suppress
from typing import Any

import bpy

from ..addon.errors import SwaykitError
from ..addon.motion.settings import CLOCK, FADE, PLACEMENT
from ..addon.properties.animators import ANIMATORS, ATTACHMENTS, CLOCKS, FADES, TWEENS
from ..addon.properties.callbacks import items_of
from ..addon.scene.blender import actions, data_paths
from ..addon.scene.preview import controller
from ..addon.scene.stored import animator_settings, bake_record
from ..operators.selection import active_animator
from .base import BAKED, Panel, draw_note, draw_settings, draw_title


def share_text(least: float, most: float) -> str:
    """A range where it has more of some bones than of others."""
    ends = dict.fromkeys(f"{100 * share:.0f}" for share in (least, most))
    return "-".join(ends) + "%"


class SWAYKIT_UL_animators(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self,
        context: Any,
        layout: Any,
        obj: Any,
        item: Any,
        icon: Any,
        active: Any,
        name: Any,
        index: int,
    ) -> None:
        layout.use_property_split = layout.use_property_decorate = False
        layout.prop(item, "enabled", text="")
        split = layout.split(factor=0.62, align=True)
        split.active = item.enabled
        split.label(
            text=animator_settings.label_of(item),
            icon="RNA" if item.property else "ACTION",
            translate=False,
        )
        if share := controller.shares(context.scene, obj).get(index):
            split.progress(factor=share[1], text=share_text(*share))


class SWAYKIT_PT_animators(Panel):
    bl_label = "Animators"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None

    def draw(self, context: Any) -> None:
        layout, obj, item = self.body(keyable=True), context.object, active_animator(context)
        if not items_of(obj, animator_settings.LIST):
            layout.operator("swaykit.add_animator", icon="ADD")
            draw_note(
                layout, context, "Or right-click a property to give it an animator or a tween"
            )
            return
        row = layout.row()
        row.template_list(
            "SWAYKIT_UL_animators",
            "",
            obj,
            animator_settings.LIST,
            obj,
            "swaykit_animator_index",
            rows=3,
        )
        column = row.column(align=True)
        column.operator("swaykit.add_animator", text="", icon="ADD")
        column.operator("swaykit.remove_animator", text="", icon="REMOVE")
        if bake_record.ANIMATORS in bake_record.baked_names(obj):
            draw_note(layout, context, BAKED)
        layout.operator("swaykit.crossfade", icon="IPO_EASE_IN_OUT")
        if item:
            layout.prop(item, "action")
            has_slots = item.slot or (item.action and actions.slots_of(item.action)[1:])
            keys = (
                *(["slot"] if has_slots else []),
                "label",
                *(["property"] if item.property else []),
                "priority",
                "weight",
            )
            draw_settings(layout, item, ANIMATORS, *keys)


class _OfAnimator(Panel):
    bl_parent_id = "SWAYKIT_PT_animators"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_animator(context) is not None


class SWAYKIT_PT_clock(_OfAnimator):
    bl_label = "Clock"

    def draw(self, context: Any) -> None:
        layout, item, settings = (
            self.body(keyable=True),
            active_animator(context),
            context.scene.swaykit,
        )
        row = layout.row(align=True)
        row.use_property_decorate = False
        row.prop_search(item, "shared_clock", settings, "clocks", icon="TIME")
        index = settings.clocks.find(item.shared_clock)
        if index >= 0:
            row.operator("swaykit.remove_clock", text="", icon="TRASH").index = index
            layout.prop(settings.clocks[index], "name")
        elif not item.shared_clock:
            row.operator("swaykit.share_clock", text="", icon="DUPLICATE")
        draw_settings(layout, settings.clocks[index] if index >= 0 else item, CLOCKS, *CLOCK)


def _entry(layout: Any, item: Any, title: str, remove: str, index: int) -> Any:
    box = layout.box()
    row = box.row()
    row.use_property_split = False
    row.prop(item, "enabled", text=title)
    row.operator(remove, text="", icon="X", emboss=False).index = index
    return box


class SWAYKIT_PT_fades(_OfAnimator):
    bl_label = "Fades"

    def draw(self, context: Any) -> None:
        layout = self.body()
        for index, fade in enumerate(items_of(active_animator(context), "fades")):
            box = _entry(layout, fade, f"Fade {index + 1}", "swaykit.remove_fade", index)
            draw_settings(box, fade, FADES, *list(FADE)[1:])
        layout.operator("swaykit.add_fade", icon="ADD")


class SWAYKIT_PT_tweens(Panel):
    bl_label = "Tweens"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.object and items_of(context.object, "swaykit_tweens"))

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        for index, tween in enumerate(obj.swaykit_tweens):
            box = _entry(layout, tween, f"Tween {index + 1}", "swaykit.remove_tween", index)
            draw_settings(box, tween, TWEENS, "property")
            column = box.column(align=True)
            for number in range(animator_settings.width_of(obj, tween.property)):
                column.prop(tween, "to", index=number, text=" " if number else "To")
            draw_settings(box, tween, TWEENS, "startSeconds", "durationSeconds", "easing")


class SWAYKIT_PT_attachment(Panel):
    bl_label = "Attachment"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        if not obj.swaykit_attach:
            layout.operator("swaykit.attach", icon="BONE_DATA")
            return
        draw_title(layout, obj.name, "swaykit.detach")
        layout.prop(obj, "swaykit_attach_parent")
        if (rig := obj.swaykit_attach_parent) and rig.pose:
            layout.prop_search(obj, "swaykit_attach_bone", rig.pose, "bones")
        draw_settings(layout, obj, ATTACHMENTS, *PLACEMENT)


def clicked_property(context: Any) -> tuple[Any, str] | None:
    """The object that has the property under the pointer, and the data path from it."""
    if not getattr(context, "property", None):
        return None
    owner, path, _ = context.property
    for obj in filter(None, (getattr(context, "object", None), *context.scene.objects)):
        if (found := data_paths.path_from(obj, owner, path)) and not obj.library:
            with suppress(SwaykitError):
                data_paths.resolve(obj, found)
                return (
                    None
                    if found.startswith(("swaykit_animators", "swaykit_tweens"))
                    else (obj, found)
                )
            break
    return None


def draw_property_menu(menu: Any, context: Any) -> None:
    if found := clicked_property(context):
        menu.layout.separator()
        for name, text in (("add_animator", "Animator"), ("add_tween", "Tween")):
            button = menu.layout.operator(f"swaykit.{name}", text=f"Add Swaykit {text}")
            button.object_name, button.data_path = found[0].name, found[1]
