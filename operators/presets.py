"""This module holds the operators for presets of springs and of idle motion."""

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ..addon.errors import SwaykitError
from ..addon.formats.preset_library import IDLE, SPRINGS
from ..addon.properties import SPRINGS as SPRING_PROPERTIES
from ..addon.properties.callbacks import idle_settings_owner
from ..addon.scene.stored import settings as stored
from ..addon.scene.stored.user_presets import library as library
from ..addon.scene.tools import chains, idle_tools, parts
from .base import MakesSprings, Operator, Status
from .parts import chosen_part
from .selection import active_spring, editable_objects, spring_owners


class _OnPreset(Operator):
    kind: EnumProperty(
        items=[(SPRINGS, "Springs", ""), (IDLE, "Idle Motion", "")], options={"HIDDEN"}
    )
    preset: StringProperty(name="Name", description="The preset's name")
    on_part: BoolProperty(
        name="On Part",
        description="Use the part that is highlighted in the list, in place of the selection",
        options={"HIDDEN", "SKIP_SAVE"},
    )


class SWAYKIT_OT_apply_preset(MakesSprings, _OnPreset):
    bl_idname = "swaykit.apply_preset"
    bl_label = "Apply Preset"
    bl_description = "Give this preset to all that is selected, fitted to the size of each chain"
    bl_options = {"UNDO"}

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        has_subject = editable_objects(context) or parts.chosen_part(context.scene)
        return None if has_subject else "Select editable bones or objects"

    def run(self, context: Context) -> None:
        if not (self.on_part or editable_objects(context)):
            raise SwaykitError("Select editable bones or objects")
        if self.kind == SPRINGS:
            owners = chosen_part(context).owners if self.on_part else spring_owners(context)
            chains.apply_preset(owners, library(SPRINGS).spring(self.preset))
            return
        preset = library(IDLE).idle(self.preset)
        # Each object keeps its pivot and its seed, whatever the preset says.
        values = {key: value for key, value in preset.items() if key not in ("pivot", "seed")}
        for obj in editable_objects(context):
            idle_tools.give_motion(context.scene, obj, values)


class SWAYKIT_OT_save_preset(_OnPreset):
    bl_idname = "swaykit.save_preset"
    bl_label = "Save Preset"
    bl_description = "Save the active settings as a preset in your user folder"
    bl_options = set()

    def invoke(self, context: Context, event: Event) -> Status:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        obj, values = context.object, None
        if self.kind == SPRINGS:
            if owner := chosen_part(context).owners[0] if self.on_part else active_spring(context):
                values = SPRING_PROPERTIES.read(owner)
        elif obj and obj.swaykit_idle and (motion := idle_settings_owner(obj, context.scene)):
            values = stored.idle_settings_on(motion)
        if not values:
            raise SwaykitError("The active bone or object has no such settings to save")
        library(self.kind).save(self.preset, values)
        return f'Saved the preset "{self.preset}"'


class SWAYKIT_OT_remove_preset(_OnPreset):
    bl_idname = "swaykit.remove_preset"
    bl_label = "Delete Preset"
    bl_description = "Delete this preset from your user folder"
    bl_options = set()

    def invoke(self, context: Context, event: Event) -> Status:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Context) -> None:
        library(self.kind).remove(self.preset)
