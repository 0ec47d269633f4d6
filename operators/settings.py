"""Operators that add and remove settings."""

from typing import Any

import bpy

from ..addon.scene.bake import bake
from ..addon.scene.preview import controller
from ..addon.scene.stored import colliders
from ..addon.scene.stored import settings as stored
from ..addon.scene.tools import fixes
from .base import OnObjects, Operator, counted
from .rigging import last_found
from .selection import objects, spring_owners


class SWAYKIT_OT_add_springs(Operator):
    bl_idname = "swaykit.add_springs"
    bl_label = "Add Springs"
    bl_description = "Make the selected bones, or objects, lag, overshoot and return"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if spring_owners(context) else "Select editable bones or objects"

    def run(self, context: Any) -> None:
        stored.add_springs(spring_owners(context))


class SWAYKIT_OT_remove_springs(Operator):
    bl_idname = "swaykit.remove_springs"
    bl_label = "Remove Springs"
    bl_description = "Remove the springs of the selected bones or objects, with their settings"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        has_one = any(bone.swaykit_spring for bone in spring_owners(context))
        return None if has_one else "Nothing selected has a spring"

    def run(self, context: Any) -> None:
        stored.remove_springs(spring_owners(context))


class SWAYKIT_OT_add_collider(OnObjects):
    bl_idname = "swaykit.add_collider"
    bl_label = "Make Collider"
    bl_description = "Let springs collide with the selected objects"

    def run(self, context: Any) -> None:
        for obj in objects(context):
            if not obj.swaykit_collider:
                stored.set_collider(obj, colliders.fitted(obj))


class SWAYKIT_OT_remove_collider(OnObjects):
    bl_idname = "swaykit.remove_collider"
    bl_label = "Remove Collider"
    bl_description = "Remove the collider settings of the selected objects. The objects stay"
    mark, lack = "swaykit_collider", "No selected object is a collider"

    def run(self, context: Any) -> None:
        for obj in objects(context):
            stored.set_collider(obj, None)


class SWAYKIT_OT_add_reset(Operator):
    bl_idname = "swaykit.add_reset"
    bl_label = "Reset at Current Frame"
    bl_description = "Restart every spring from the animated pose at this frame, as after a cut"

    def run(self, context: Any) -> None:
        frames = stored.scene_settings(context.scene)["resetFrames"]
        stored.set_reset_frames(context.scene, [*frames, context.scene.frame_current])


class SWAYKIT_OT_remove_reset(Operator):
    bl_idname = "swaykit.remove_reset"
    bl_label = "Remove Reset"
    bl_description = "Let the springs swing through this frame again"

    frame: bpy.props.IntProperty(name="Frame", options={"HIDDEN"})  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        frames = stored.scene_settings(context.scene)["resetFrames"]
        stored.set_reset_frames(context.scene, set(frames) - {self.frame})


class SWAYKIT_OT_fix(Operator):
    bl_idname = "swaykit.fix"
    bl_label = "Fix"
    bl_description = "Mend this problem"
    bl_options = {"UNDO", "INTERNAL"}

    index: bpy.props.IntProperty(min=0, options={"HIDDEN"})  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        for problem in controller.problems(context.scene)[self.index : self.index + 1]:
            if problem.fix:
                fixes.fix(context.scene, problem)


class SWAYKIT_OT_remove_all(Operator):
    bl_idname = "swaykit.remove_all"
    bl_label = "Remove All"
    bl_description = "Clear the bake and remove every Swaykit setting from this scene"

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> str:
        count = sum(map(stored.has_settings, context.scene.objects))
        with controller.suspended():
            self.warn_of_kept(bake.clear(context.scene))
            stored.remove_all(context.scene)
        last_found.pop(context.scene.session_uid, None)
        return f"Removed the settings of {counted(count, 'object')}"
