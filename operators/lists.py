"""Operators for a spring's lists of links and colliders."""

from typing import Any

import bpy

from ..addon.motion.settings import SPRING
from ..addon.scene.stored import settings as stored
from .base import Operator
from .selection import active_spring

_LISTS = [(key, SPRING[key].label, SPRING[key].tooltip) for key in ("links", "colliders")]


class _OnActiveSpring(Operator):
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        owner = active_spring(context)
        return None if owner and not owner.id_data.library else "Select an editable spring"


class SWAYKIT_OT_add_entry(_OnActiveSpring):
    bl_idname = "swaykit.add_entry"
    bl_label = "Add"
    bl_description = "Add an empty entry to the list"

    key: bpy.props.EnumProperty(items=_LISTS)  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        stored.add_entry(active_spring(context), self.key)


class SWAYKIT_OT_remove_entry(_OnActiveSpring):
    bl_idname = "swaykit.remove_entry"
    bl_label = "Remove"
    bl_description = "Remove this entry from the list"

    key: bpy.props.EnumProperty(items=_LISTS)  # type: ignore[valid-type]
    index: bpy.props.IntProperty(min=0)  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        stored.remove_entry(active_spring(context), self.key, self.index)
