"""Operators for animators, tweens and attachments."""

from typing import Any

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from ..addon.errors import SwaykitError
from ..addon.motion.settings import FADE
from ..addon.properties.callbacks import items_of
from ..addon.scene.stored import animator_settings
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools import animator_tools
from .base import OnObjects, Operator, counted
from .selection import active, active_animator, objects

_HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}

# Blender does not keep the strings of a dropdown that is filled by a function.
_choices: list[tuple[str, str, str]] = []


class _OnProperty(Operator):
    """Its object is the active one, unless one is named."""

    bl_options = {"UNDO"}
    object_name: StringProperty(options=_HIDDEN)  # type: ignore[valid-type]
    data_path: StringProperty(options=_HIDDEN)  # type: ignore[valid-type]

    def target(self, context: Any) -> Any:
        obj = context.scene.objects.get(self.object_name) if self.object_name else context.object
        if obj is None or obj.library:
            raise SwaykitError("Select an object that is not linked from a library")
        return obj


class SWAYKIT_OT_add_animator(_OnProperty):
    bl_idname = "swaykit.add_animator"
    bl_label = "Add Animator"
    bl_description = "Play an action on this, blended with others by priority and weight"

    def run(self, context: Any) -> None:
        animator_tools.add_animator(self.target(context), self.data_path)


class SWAYKIT_OT_add_tween(_OnProperty):
    bl_idname = "swaykit.add_tween"
    bl_label = "Add Tween"
    bl_description = "Take this property to a new value, starting at the current frame"

    def run(self, context: Any) -> None:
        animator_tools.add_tween(context.scene, self.target(context), self.data_path)


class _OnAnimator(Operator):
    @classmethod
    def refusal(cls, context: Any) -> str | None:
        item = active_animator(context)
        return None if item and not item.id_data.library else "Select an editable animator"


class SWAYKIT_OT_remove_animator(_OnAnimator):
    bl_idname = "swaykit.remove_animator"
    bl_label = "Remove Animator"
    bl_description = "Remove the selected animator, with the keys of its settings. Its action stays"

    def run(self, context: Any) -> None:
        obj = context.object
        animator_settings.remove_item(obj, animator_settings.LIST, obj.swaykit_animator_index)
        stored.touched(obj)


class SWAYKIT_OT_add_fade(_OnAnimator):
    bl_idname = "swaykit.add_fade"
    bl_label = "Add Fade"
    bl_description = "Change this animator's weight smoothly, starting at the current frame"

    def run(self, context: Any) -> None:
        item = active_animator(context)
        last = [item, *items_of(item, "fades")][-1].weight
        animator_tools.add_fade(context.scene, item, 0 if last else 100)


class SWAYKIT_OT_remove_fade(_OnAnimator):
    bl_idname = "swaykit.remove_fade"
    bl_label = "Remove Fade"
    bl_description = "Remove this fade"

    index: IntProperty(min=0, options=_HIDDEN)  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        if self.index < len(items_of(active_animator(context), "fades")):
            animator_settings.remove_item(active_animator(context), "fades", self.index)


def _animator_choices(_operator: Any, context: Any) -> list[tuple[str, str, str]]:
    items = items_of(context.object, animator_settings.LIST) if context and context.object else ()
    _choices[:] = [
        (str(number), animator_settings.label_of(item), "") for number, item in enumerate(items)
    ]
    return _choices


class SWAYKIT_OT_crossfade(_OnAnimator):
    bl_idname = "swaykit.crossfade"
    bl_label = "Crossfade"
    bl_description = "Fade one animator out and another in, starting at the current frame"

    source: EnumProperty(name="From", items=_animator_choices)  # type: ignore[valid-type]
    target: EnumProperty(name="To", items=_animator_choices)  # type: ignore[valid-type]
    seconds: FloatProperty(  # type: ignore[valid-type]
        name="Duration", default=FADE["durationSeconds"].default, min=0, unit="TIME_ABSOLUTE"
    )

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        has_two = context.object and len(items_of(context.object, animator_settings.LIST)) > 1
        return super().refusal(context) if has_two else "The active object needs two animators"

    def invoke(self, context: Any, event: Any) -> Any:
        index, count = context.object.swaykit_animator_index, len(context.object.swaykit_animators)
        self.source, self.target = str(index), str((index + 1) % count)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Any) -> None:
        ends = int(self.source), int(self.target)
        animator_tools.crossfade(context.scene, context.object, *ends, self.seconds)


class SWAYKIT_OT_share_clock(_OnAnimator):
    bl_idname = "swaykit.share_clock"
    bl_label = "New Shared Clock"
    bl_description = "Give this animator's clock a name, so that others can use it too"

    def run(self, context: Any) -> None:
        animator_tools.share_clock(context.scene, active_animator(context))


class SWAYKIT_OT_remove_clock(Operator):
    bl_idname = "swaykit.remove_clock"
    bl_label = "Remove Shared Clock"
    bl_description = "Remove this clock. Its animators keep its settings as their own"

    index: IntProperty(min=0, options=_HIDDEN)  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        if self.index < len(animator_settings.clocks_in(context.scene)):
            animator_tools.remove_clock(context.scene, self.index)


class SWAYKIT_OT_remove_tween(OnObjects):
    bl_idname = "swaykit.remove_tween"
    bl_label = "Remove Tween"
    bl_description = "Remove this tween"

    index: IntProperty(min=0, options=_HIDDEN)  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        if self.index < len(items_of(active(context), "swaykit_tweens")):
            animator_settings.remove_item(active(context), "swaykit_tweens", self.index)
            stored.touched(active(context))


class SWAYKIT_OT_attach(Operator):
    bl_idname = "swaykit.attach"
    bl_label = "Attach to Bone"
    bl_description = "Glue the selected objects, where they are, to the armature's active bone"

    @staticmethod
    def _rig(context: Any) -> Any:
        """The active object, or else the selected one, that is an armature with an active bone."""
        found = (context.object, *context.selected_objects)
        return next((obj for obj in found if obj and obj.pose and obj.data.bones.active), None)

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        rig = cls._rig(context)
        is_ready = rig and rig.mode != "EDIT" and set(objects(context)) - {rig}
        return None if is_ready else "Select objects, and an armature that has an active bone"

    def run(self, context: Any) -> str:
        rig, depsgraph = self._rig(context), context.evaluated_depsgraph_get()
        held = [obj for obj in objects(context) if obj != rig]
        for obj in held:
            animator_tools.attach(obj, rig, rig.data.bones.active.name, depsgraph)
        return f'Attached {counted(len(held), "object")} to "{rig.data.bones.active.name}"'


class SWAYKIT_OT_detach(OnObjects):
    bl_idname = "swaykit.detach"
    bl_label = "Detach"
    bl_description = "Put the selected objects back in their own places"
    mark, lack = "swaykit_attach", "No selected object is attached"

    def run(self, context: Any) -> None:
        for obj in objects(context):
            animator_settings.set_attachment(obj, None, None)
            stored.touched(obj)
