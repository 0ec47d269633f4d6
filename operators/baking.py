"""Bake and Clear Bake."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty

from ..addon.errors import SwaykitError
from ..addon.progress import Work
from ..addon.scene.bake import bake, bake_clips
from ..addon.scene.blender.data_paths import owners_around
from ..addon.scene.clips.clip_jobs import Options, plan
from ..addon.scene.pipeline.scene_motion import Filter, everything
from ..addon.scene.preview import controller
from .base import TOLERANCE, LongOperator, Operator, counted
from .selection import objects, spring_owners


def _selection(context: Any) -> Filter:
    """In Pose Mode the selected bones. Otherwise the selected objects, with all they have."""
    if context.mode == "POSE":
        bones = {(bone.id_data, bone.name) for bone in spring_owners(context)}
        return lambda owner, name: (owner, name) in bones
    owners = {owner for obj in objects(context) for _, owner in owners_around(obj)}
    return lambda owner, _: owner in owners


class SWAYKIT_OT_bake(LongOperator):
    bl_idname = "swaykit.bake"
    bl_label = "Bake"
    bl_description = (
        "Turn springs, idle motion and animators into keyframes. They go into new actions, and "
        "yours are kept"
    )

    only_selected: BoolProperty(  # type: ignore[valid-type]
        name="Only Selected",
        description="Bake the selected bones or objects",
        options={"SKIP_SAVE"},
    )
    all_actions: BoolProperty(  # type: ignore[valid-type]
        name="All Clips",
        description="Bake each clip into its own action, in place of the scene's frame range",
        options={"SKIP_SAVE"},
    )
    tolerance: FloatProperty(**TOLERANCE, options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def work(self, context: Any) -> Work[str]:
        if self.only_selected and self.all_actions:
            raise SwaykitError("All clips are baked whole. To bake part of one, preview it first")
        scene, chosen = context.scene, _selection(context) if self.only_selected else everything
        options = Options(all_actions=self.all_actions, as_previewed=True)
        with controller.suspended():
            jobs = list(plan(scene, options, plain_library=False))
            results = yield from bake_clips.bake_all(scene, jobs, self.tolerance, chosen)
        bakes = [one for one, _ in results]
        self.warn(dict.fromkeys(warning for one in bakes for warning in one.warnings))
        self.warn_of_kept(name for one in bakes for name in one.kept)
        if not any(one.actions or one.seas for one in bakes):
            return "Nothing to bake: no spring, idle motion or animator is on"
        if jobs[0].clip:
            return f"Baked {counted(len(bakes), 'clip')} into actions whose names end in .baked"
        count = len(bakes[0].actions) + bakes[0].seas
        return f"Baked {counted(count, 'object')} and {counted(bakes[0].bones, 'bone')}"


class SWAYKIT_OT_clear_bake(Operator):
    bl_idname = "swaykit.clear_bake"
    bl_label = "Clear Bake"
    bl_description = "Go back to your own actions, and to the live motion"

    def run(self, context: Any) -> str:
        if not bake.is_baked(context.scene):
            return "Nothing is baked"
        self.warn_of_kept(bake.clear(context.scene))
        return "Cleared the bake"
