"""Operators for presets of springs and of idle motion."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty

from ..addon.errors import SwaykitError
from ..addon.formats.preset_library import IDLE, SPRINGS, Library
from ..addon.properties import SPRINGS as SPRING_PROPERTIES
from ..addon.properties.callbacks import motion_holder
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools import chains
from .base import Operator
from .selection import active_spring, objects, spring_owners


def library(kind: str) -> Library:
    """An extension has a folder that outlives its updates."""
    package = (__package__ or "").rpartition(".")[0]
    if package.startswith("bl_ext."):
        return Library(kind, Path(bpy.utils.extension_path_user(package)))
    return Library(kind, Path(bpy.utils.user_resource("CONFIG"), "swaykit"))


class _OnPreset(Operator):
    kind: EnumProperty(  # type: ignore[valid-type]
        items=[(SPRINGS, "Springs", ""), (IDLE, "Idle Motion", "")], options={"HIDDEN"}
    )
    preset: StringProperty(name="Name", description="The preset's name")  # type: ignore[valid-type]


class SWAYKIT_OT_apply_preset(_OnPreset):
    bl_idname = "swaykit.apply_preset"
    bl_label = "Apply Preset"
    bl_description = "Give this preset to all that is selected, fitted to the size of each chain"
    bl_options = {"UNDO"}

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if objects(context) else "Select editable bones or objects"

    def run(self, context: Any) -> None:
        if self.kind == SPRINGS:
            chains.apply_preset(spring_owners(context), library(SPRINGS).spring(self.preset))
            return
        values = library(IDLE).idle(self.preset)
        for obj in objects(context):
            # The pivot and the seed are the object's own, whatever it is.
            stored.set_idle(obj, {k: v for k, v in values.items() if k not in ("pivot", "seed")})


class SWAYKIT_OT_save_preset(_OnPreset):
    bl_idname = "swaykit.save_preset"
    bl_label = "Save Preset"
    bl_description = "Save the active settings as a preset in your user folder"
    bl_options = set()

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Any) -> str:
        obj = context.object
        if self.kind == SPRINGS:
            values = (owner := active_spring(context)) and SPRING_PROPERTIES.read(owner)
        else:
            holder = obj and obj.swaykit_idle and motion_holder(obj, context.scene)
            values = holder and stored.motion_in(holder)
        if not values:
            raise SwaykitError("The active bone or object has no such settings to save")
        library(self.kind).save(self.preset, values)
        return f'Saved the preset "{self.preset}"'


class SWAYKIT_OT_remove_preset(_OnPreset):
    bl_idname = "swaykit.remove_preset"
    bl_label = "Delete Preset"
    bl_description = "Delete this preset from your user folder"
    bl_options = set()

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> None:
        library(self.kind).remove(self.preset)
