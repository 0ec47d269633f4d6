"""Operators that add and remove settings."""

from typing import Any

import bpy

from ..addon.motion.settings import IDLE, IDLE_PERIODS, idle_defaults
from ..addon.scene import bake, live, setup
from .base import Operator, counted


def _bones(context: Any) -> list[Any]:
    """The selected bones, or else the active one."""
    bones = context.selected_pose_bones or [context.active_pose_bone]
    return [bone for bone in bones if bone and not bone.id_data.library]


def _objects(context: Any) -> list[Any]:
    objects = context.selected_objects or [context.object]
    return [obj for obj in objects if obj and not obj.library]


class SWAYKIT_OT_add_springs(Operator):
    bl_idname = "swaykit.add_springs"
    bl_label = "Add Springs"
    bl_description = "Make the selected bones lag, overshoot and return"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if _bones(context) else "Select bones of an editable rig in Pose Mode"

    def run(self, context: Any) -> None:
        setup.add_springs(_bones(context))


class SWAYKIT_OT_remove_springs(Operator):
    bl_idname = "swaykit.remove_springs"
    bl_label = "Remove Springs"
    bl_description = "Remove the springs of the selected bones, with their settings"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        has_one = any(bone.swaykit_spring for bone in _bones(context))
        return None if has_one else "No selected bone has a spring"

    def run(self, context: Any) -> None:
        setup.remove_springs(_bones(context))


class SWAYKIT_OT_add_idle(Operator):
    bl_idname = "swaykit.add_idle"
    bl_label = "Add Idle Motion"
    bl_description = "Make the selected objects float or sway by themselves"

    kind: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name=IDLE["kind"].label,
        description=IDLE["kind"].tooltip,
        items=[(kind, kind.title(), "") for kind in IDLE_PERIODS],
    )

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if _objects(context) else "Select an object that is not linked from a library"

    def run(self, context: Any) -> None:
        for obj in _objects(context):
            if not obj.swaykit_idle:
                setup.set_idle(obj, idle_defaults(self.kind))


class SWAYKIT_OT_remove_idle(Operator):
    bl_idname = "swaykit.remove_idle"
    bl_label = "Remove Idle Motion"
    bl_description = "Remove the idle motion of the selected objects, with its settings"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        has_one = any(obj.swaykit_idle for obj in _objects(context))
        return None if has_one else "No selected object has idle motion"

    def run(self, context: Any) -> None:
        for obj in _objects(context):
            setup.set_idle(obj, None)


class SWAYKIT_OT_add_reset(Operator):
    bl_idname = "swaykit.add_reset"
    bl_label = "Reset at Current Frame"
    bl_description = "Restart every spring from the animated pose at this frame, as after a cut"

    def run(self, context: Any) -> None:
        frames = setup.scene_settings(context.scene)["resetFrames"]
        setup.set_reset_frames(context.scene, [*frames, context.scene.frame_current])


class SWAYKIT_OT_remove_reset(Operator):
    bl_idname = "swaykit.remove_reset"
    bl_label = "Remove Reset"
    bl_description = "Let the springs swing through this frame again"

    frame: bpy.props.IntProperty(name="Frame", options={"HIDDEN"})  # type: ignore[valid-type]

    def run(self, context: Any) -> None:
        frames = setup.scene_settings(context.scene)["resetFrames"]
        setup.set_reset_frames(context.scene, set(frames) - {self.frame})


class SWAYKIT_OT_remove_all(Operator):
    bl_idname = "swaykit.remove_all"
    bl_label = "Remove All"
    bl_description = "Clear the bake and remove every Swaykit setting from this scene"

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> str:
        count = sum(map(setup.has_settings, context.scene.objects))
        with live.suspended():
            self.warn_of_kept(bake.clear(context.scene))
            setup.remove_all(context.scene)
        return f"Removed the settings of {counted(count, 'object')}"
