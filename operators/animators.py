"""This module holds the operators for animators, tweens and attachments."""

from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Armature, Context, Event, Object

from ..addon.errors import SwaykitError
from ..addon.motion.settings import FADE
from ..addon.properties.callbacks import items_of
from ..addon.scene.stored import animator_settings
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools import animator_tools
from .base import OnObjects, Operator, Status, counted
from .selection import active_animator, editable_objects, has_active_animator, object_to_edit

_HIDDEN = {"HIDDEN", "SKIP_SAVE"}

# Blender does not copy the strings that an enum's `items` function returns, so they are kept here.
_choices: list[tuple[str, str, str]] = []


class _OnProperty(Operator):
    """This base class is for operators that animate a property of an object, or a whole object."""

    bl_options = {"UNDO"}
    object_name: StringProperty(options=_HIDDEN)
    data_path: StringProperty(options=_HIDDEN)

    def edited_object(self, context: Context) -> Object:
        """Return the object that `object_name` names, or by default the active object."""
        obj = context.scene.objects.get(self.object_name) if self.object_name else context.object
        if obj is None or obj.library:
            raise SwaykitError("Select an object that is not linked from a library")
        return obj


class SWAYKIT_OT_add_animator(_OnProperty):
    bl_idname = "swaykit.add_animator"
    bl_label = "Add Animator"
    bl_description = "Play an action on this, blended with others by priority and weight"

    def run(self, context: Context) -> None:
        animator_tools.add_animator(self.edited_object(context), self.data_path)


class SWAYKIT_OT_add_tween(_OnProperty):
    bl_idname = "swaykit.add_tween"
    bl_label = "Add Tween"
    bl_description = "Take this property to a new value, starting at the current frame"

    def run(self, context: Context) -> None:
        animator_tools.add_tween(context.scene, self.edited_object(context), self.data_path)


class _OnAnimator(Operator):
    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        is_editable = has_active_animator(context) and not context.object.library
        return None if is_editable else "Select an editable animator"


class SWAYKIT_OT_remove_animator(_OnAnimator):
    bl_idname = "swaykit.remove_animator"
    bl_label = "Remove Animator"
    bl_description = "Remove the selected animator, with the keys of its settings. Its action stays"

    def run(self, context: Context) -> None:
        obj = context.object
        animator_settings.remove_item(obj, animator_settings.LIST, obj.swaykit_animator_index)
        stored.mark_changed(obj)


class SWAYKIT_OT_add_fade(_OnAnimator):
    bl_idname = "swaykit.add_fade"
    bl_label = "Add Fade"
    bl_description = "Change this animator's weight smoothly, starting at the current frame"

    def run(self, context: Context) -> None:
        animator = active_animator(context)
        final_weight = [animator, *items_of(animator, "fades")][-1].weight
        animator_tools.add_fade(context.scene, animator, 0 if final_weight else 100)


class SWAYKIT_OT_remove_fade(_OnAnimator):
    bl_idname = "swaykit.remove_fade"
    bl_label = "Remove Fade"
    bl_description = "Remove this fade"

    index: IntProperty(min=0, options=_HIDDEN)

    def run(self, context: Context) -> None:
        if self.index < len(items_of(active_animator(context), "fades")):
            animator_settings.remove_item(active_animator(context), "fades", self.index)


def _animator_choices(_operator: object, context: Context | None) -> list[tuple[str, str, str]]:
    """Return an enum item for each animator of the active object, with its index as identifier."""
    items = items_of(context.object, animator_settings.LIST) if context and context.object else ()
    labels = map(animator_settings.label_of, items)
    _choices[:] = [(str(index), label, "") for index, label in enumerate(labels)]
    return _choices


class SWAYKIT_OT_crossfade(_OnAnimator):
    bl_idname = "swaykit.crossfade"
    bl_label = "Crossfade"
    bl_description = "Fade one animator out and another in, starting at the current frame"

    source: EnumProperty(name="From", items=_animator_choices)
    target: EnumProperty(name="To", items=_animator_choices)
    seconds: FloatProperty(
        name="Duration", default=FADE["durationSeconds"].default, min=0, unit="TIME_ABSOLUTE"
    )

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        has_two = context.object and len(items_of(context.object, animator_settings.LIST)) > 1
        return super().poll_failure(context) if has_two else "The active object needs two animators"

    def invoke(self, context: Context, event: Event) -> Status:
        index, count = context.object.swaykit_animator_index, len(context.object.swaykit_animators)
        self.source, self.target = str(index), str((index + 1) % count)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> None:
        indices = int(self.source), int(self.target)
        animator_tools.crossfade(context.scene, context.object, *indices, self.seconds)


class SWAYKIT_OT_share_clock(_OnAnimator):
    bl_idname = "swaykit.share_clock"
    bl_label = "New Shared Clock"
    bl_description = "Give this animator's clock a name, so that others can use it too"

    def run(self, context: Context) -> None:
        animator_tools.share_clock(context.scene, active_animator(context))


class SWAYKIT_OT_remove_clock(Operator):
    bl_idname = "swaykit.remove_clock"
    bl_label = "Remove Shared Clock"
    bl_description = "Remove this clock. Its animators keep its settings as their own"

    index: IntProperty(min=0, options=_HIDDEN)

    def run(self, context: Context) -> None:
        if self.index < len(animator_settings.clocks_in(context.scene)):
            animator_tools.remove_clock(context.scene, self.index)


class SWAYKIT_OT_remove_tween(OnObjects):
    bl_idname = "swaykit.remove_tween"
    bl_label = "Remove Tween"
    bl_description = "Remove this tween"

    index: IntProperty(min=0, options=_HIDDEN)

    def run(self, context: Context) -> None:
        obj = object_to_edit(context)
        if self.index < len(items_of(obj, "swaykit_tweens")):
            animator_settings.remove_item(obj, "swaykit_tweens", self.index)
            stored.mark_changed(obj)


def _active_bone(context: Context) -> tuple[Object | None, str]:
    """Return an armature and the name of its active bone, or `(None, "")` if there is none.

    The active object is tried first, and then each selected object.
    """
    for obj in (context.object, *context.selected_objects):
        if obj and obj.pose and isinstance(obj.data, Armature) and obj.data.bones.active:
            return obj, obj.data.bones.active.name
    return None, ""


class SWAYKIT_OT_attach(Operator):
    bl_idname = "swaykit.attach"
    bl_label = "Attach to Bone"
    bl_description = "Glue the selected objects, where they are, to the armature's active bone"

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        armature, _ = _active_bone(context)
        has_others = any(obj != armature for obj in editable_objects(context))
        is_ready = armature and armature.mode != "EDIT" and has_others
        return None if is_ready else "Select objects, and an armature that has an active bone"

    def run(self, context: Context) -> str:
        armature, bone_name = _active_bone(context)
        assert armature
        depsgraph = context.evaluated_depsgraph_get()
        attached = [obj for obj in editable_objects(context) if obj != armature]
        for obj in attached:
            animator_tools.attach(obj, armature, bone_name, depsgraph)
        return f'Attached {counted(len(attached), "object")} to "{bone_name}"'


class SWAYKIT_OT_detach(OnObjects):
    bl_idname = "swaykit.detach"
    bl_label = "Detach"
    bl_description = "Put the selected objects back in their own places"
    marker, missing_message = "swaykit_attach", "No selected object is attached"

    def run(self, context: Context) -> None:
        for obj in editable_objects(context):
            animator_settings.set_attachment(obj, None, None)
            stored.mark_changed(obj)
