"""This module holds the operators Auto Setup and Fit Colliders."""

from bpy.props import BoolProperty
from bpy.types import Context, Object

from ..addon.errors import SwaykitError
from ..addon.scene.clips import clip_library, clip_list
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.tools import auto_setup, fit_colliders
from .base import OnBones, Operator, counted
from .selection import editable_bones, editable_objects

# The status bar has room for this many lines of the report.
_MOST_TOLD = 3

auto_setup_reports: dict[int, list[str]] = {}
"""This maps each scene's `session_uid` to Auto Setup's last report, which the panel shows."""
offers: dict[int, list[str]] = {}
"""This maps each scene's `session_uid` to the meshes that Auto Setup last found without bones."""


def _armatures(context: Context) -> list[Object]:
    """Return the selected armatures and those of selected meshes, or else all in the scene."""
    related = (other for obj in editable_objects(context) for other in (obj, obj.find_armature()))
    selected = {obj for obj in related if obj and obj.pose}
    return [obj for obj in selected or context.scene.objects if obj.pose and not obj.library]


class SWAYKIT_OT_auto_setup(Operator):
    bl_idname = "swaykit.auto_setup"
    bl_label = "Auto Setup"
    bl_description = (
        "Find tails, ears, hair, capes and the like on the selected rigs, or on all, and give them "
        "springs and colliders. Parts that have springs are left alone"
    )

    add_bones: BoolProperty(
        name="Add Bones",
        description="Give a cape, skirt or flag that has no bones its own, in the same skeleton",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        if context.mode == "EDIT_ARMATURE":
            return "Leave Edit Mode first"
        return None if _armatures(context) else "The scene has no armature that can be edited"

    def run(self, context: Context) -> str:
        scene, armatures = context.scene, _armatures(context)
        with CONTROLLER.suspended():
            context.view_layer.update()
            lines = auto_setup.set_up(scene, armatures, add_bones=self.add_bones)
            offers[scene.session_uid] = names = auto_setup.boneless(scene, armatures)
            if not scene.library and len(clip_library.all_clips(scene)) > 1:
                clip_list.refresh(scene)
        if not (lines or names):
            lines = ["Found no new tail, ear, hair or cloth"]
        auto_setup_reports[scene.session_uid] = lines
        told = lines if len(lines) <= _MOST_TOLD else [*lines[:_MOST_TOLD], "and more"]
        return "; ".join([f'"{name}" has no bones yet' for name in names] + told)


class SWAYKIT_OT_fit_colliders(OnBones):
    bl_idname = "swaykit.fit_colliders"
    bl_label = "Fit Colliders"
    bl_description = (
        "Put capsules around the mesh of each selected bone, for the rig's springs to meet"
    )

    def run(self, context: Context) -> str:
        bones, count, unskinned = editable_bones(context), 0, []
        for armature in dict.fromkeys(bone.id_data for bone in bones):
            names = [bone.name for bone in bones if bone.id_data == armature]
            colliders, skipped = fit_colliders.fit(context.scene, armature, names)
            count += len(colliders)
            unskinned += skipped
        if not count:
            raise SwaykitError("No mesh is skinned to the selected bones")
        self.warn(f'No mesh is skinned to "{name}"' for name in unskinned)
        return f"Fitted {counted(count, 'capsule')}"
