"""This module holds the operators for idle motion, shared motions and seas."""

from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..addon.errors import SwaykitError
from ..addon.formats import presets
from ..addon.formats.shared_settings import MAX_WAVES
from ..addon.motion.settings import IDLE, IDLE_PERIODS, SEAS, WAVE, defaults, idle_defaults
from ..addon.properties.from_settings import enum_items
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools import idle_tools
from .base import InObjectMode, OnObjects, Operator, counted
from .selection import editable_objects, object_to_edit, select_only

_KIND = IDLE["kind"]
_SEAS = [(name, name.title(), f"Replace the waves by those of a {name} sea") for name in SEAS]


class SWAYKIT_OT_add_idle(OnObjects):
    bl_idname = "swaykit.add_idle"
    bl_label = "Add Idle Motion"
    bl_description = "Make the selected objects float or sway by themselves"

    kind: EnumProperty(name=_KIND.label, description=_KIND.tooltip, items=enum_items(IDLE_PERIODS))

    def run(self, context: Context) -> None:
        for obj in editable_objects(context):
            if not obj.swaykit_idle:
                idle_tools.give_motion(context.scene, obj, idle_defaults(self.kind))


class SWAYKIT_OT_remove_idle(OnObjects):
    bl_idname = "swaykit.remove_idle"
    bl_label = "Remove Idle Motion"
    bl_description = "Remove the idle motion of the selected objects, with its settings"
    marker, missing_message = "swaykit_idle", "No selected object has idle motion"

    def run(self, context: Context) -> None:
        for obj in editable_objects(context):
            stored.set_idle(obj, None)


class SWAYKIT_OT_share_motion(Operator):
    bl_idname = "swaykit.share_motion"
    bl_label = "Share with Selected"
    bl_description = (
        "Give the active object's motion a name, and have all selected objects use it. One edit "
        "then changes them all"
    )

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        obj = context.object
        has_motion = obj and obj.swaykit_idle and not obj.library
        return None if has_motion else "The active object has no idle motion of its own"

    def run(self, context: Context) -> str:
        users = {context.object, *editable_objects(context)}
        name = idle_tools.share_motion(context.scene, context.object, users)
        return f'Shared "{name}" with {counted(len(users), "object")}'


class SWAYKIT_OT_unshare_motion(OnObjects):
    bl_idname = "swaykit.unshare_motion"
    bl_label = "Make Own"
    bl_description = "Give the selected objects their own copies of their shared motion"
    marker, missing_message = "swaykit_idle_shared", "No selected object uses a shared motion"

    def run(self, context: Context) -> None:
        idle_tools.unshare(context.scene, editable_objects(context))


class SWAYKIT_OT_remove_motion(Operator):
    bl_idname = "swaykit.remove_motion"
    bl_label = "Remove Shared Motion"
    bl_description = "Remove this shared motion. Its objects keep its settings as their own"

    motion: StringProperty(options={"HIDDEN"})

    def run(self, context: Context) -> None:
        idle_tools.remove_motion(context.scene, self.motion)


class SWAYKIT_OT_add_sea(InObjectMode):
    bl_idname = "swaykit.add_sea"
    bl_label = "Add Sea"
    bl_description = (
        "Add a sheet of water with waves at the 3D cursor. Floats near its level ride it"
    )

    def run(self, context: Context) -> None:
        cursor = context.scene.cursor.location
        select_only(context, idle_tools.add_sea(context.collection, cursor, presets.sea("gentle")))


class SWAYKIT_OT_set_sea(OnObjects):
    bl_idname = "swaykit.set_sea"
    bl_label = "Make Sea"
    bl_description = "Make the active object a sea with these waves. Its height is the level"

    preset: EnumProperty(name="Waves", items=_SEAS, default="gentle")

    def run(self, context: Context) -> None:
        stored.set_sea(object_to_edit(context), presets.sea(self.preset))


class _OnSea(Operator):
    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        is_sea = editable_objects(context) and object_to_edit(context).swaykit_sea
        return None if is_sea else "The active object is not a sea that can be edited"


class SWAYKIT_OT_remove_sea(_OnSea):
    bl_idname = "swaykit.remove_sea"
    bl_label = "Remove Sea"
    bl_description = "Remove the waves of the active object. The object stays"

    def run(self, context: Context) -> None:
        stored.set_sea(object_to_edit(context), None)


class SWAYKIT_OT_add_wave(_OnSea):
    bl_idname = "swaykit.add_wave"
    bl_label = "Add Wave"
    bl_description = "Add a wave to the sea's sum of waves"

    def run(self, context: Context) -> None:
        waves = stored.waves_of(object_to_edit(context)) or ()
        if len(waves) >= MAX_WAVES:
            raise SwaykitError(f"A sea has at most {MAX_WAVES} waves")
        stored.set_sea(object_to_edit(context), [*waves, defaults(WAVE)])


class SWAYKIT_OT_remove_wave(_OnSea):
    bl_idname = "swaykit.remove_wave"
    bl_label = "Remove Wave"
    bl_description = "Remove this wave"

    index: IntProperty(min=0, options={"HIDDEN"})

    def run(self, context: Context) -> None:
        waves = stored.waves_of(object_to_edit(context)) or ()
        stored.set_sea(object_to_edit(context), waves[: self.index] + waves[self.index + 1 :])
