"""This module prepares a scene for Blender's exporters, which write its meshes at rest."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack

from bpy.types import Object, Scene

from ...errors import Problem
from ...motion.arrays import Floats
from ..animators.model import AnimatorSystem
from ..blender import data_paths, restore
from ..idle import sea_modifier
from ..idle.collect import IdleSystem, Sea
from ..idle.evaluate import IdleEvaluator
from ..pipeline.motion_stack import temporary_stack
from ..pipeline.scene_motion import SceneMotion
from ..stored.timeline import Timeline


def idle_evaluator(scene: Scene, motion: SceneMotion, timeline: Timeline) -> IdleEvaluator:
    """Return the evaluator of a scene's idle motion, which knows where each sea starts."""
    with temporary_stack(scene) as stack:
        below = motion.animators if motion.idle.inputs else AnimatorSystem()
        stack.attach(below, IdleSystem(), timeline)
        return IdleEvaluator(scene, motion.idle, timeline, [stack.animators])


def flatten_seas(
    seas: Iterable[Sea], starts: Mapping[Object, Floats], timeline: Timeline, changes: ExitStack
) -> None:
    """Show each sea subdivided but flat, until `changes` exits. `starts` are world matrices."""
    for sea in seas:
        for modifier in sea_modifier.WAVES.baked(sea.obj):
            changes.enter_context(restore.changed(modifier, "show_viewport", False))
        changes.callback(sea_modifier.WAVES.remove, sea.obj)
        sea_modifier.show(sea, starts[sea.obj], timeline, flat=True)


def keep_shape_keys(objects: Iterable[Object], changes: ExitStack, warnings: list[Problem]) -> None:
    """Turn off all modifiers but Armature on meshes with shape keys, until `changes` exits."""
    meshes = (obj for obj in objects if obj.type == "MESH" and data_paths.shape_keys_of(obj))
    for obj in sorted(meshes, key=lambda obj: obj.name):
        for item in (item for item in obj.modifiers if item.type != "ARMATURE"):
            if item.show_viewport:
                text = f'the modifier "{item.name}" is left out, as it would drop the shape keys'
                field = item.path_from_id()
                warnings.append(Problem.warning("modifier-left-out", obj.name, text, field=field))
            for switch in ("show_viewport", "show_render"):
                changes.enter_context(restore.changed(item, switch, False))


def reduced_motion_warning(scene: Scene, format_name: str) -> Problem:
    """Return the warning for a scene that is exported with Reduced Motion on."""
    text = (
        f"Reduced Motion is on: the {format_name} has only baked idle motion. The map keeps it all"
    )
    return Problem.warning("reduced-motion", scene.name, text, kind="Scene")
