"""Exports a scene as a GLB.

Blender's exporter writes the meshes, skins and materials, at rest. The clips are added from
Swaykit's own samples, which is faster, exact at every frame rate, and leaves the pose alone.
"""

from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ..errors import Problem, SwaykitError
from ..formats import files
from ..formats.gltf import Channel, Document
from . import clips, live, state
from .gltf_nodes import Nodes, match_nodes
from .jobs import Job, Options, Summary, plan
from .recording import Recording
from .stage import staged
from .survey import survey


@dataclass
class Exported:
    clips: list[Summary] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def export(scene: Any, path: Path, options: Options) -> Exported:
    report = Exported()
    with live.suspended(), state.posable(scene), state.frame_kept(scene):
        jobs = list(plan(scene, options))
        survey(scene, jobs[0].timeline).raise_errors()
        document = _at_rest(scene, report)
        nodes = match_nodes(scene, document.json)
        for job in jobs:
            with clips.playing(scene, job.clip) if job.clip else nullcontext():
                _add_clip(scene, job, document, nodes, report)
    with files.replacing(path) as draft:
        draft.write_bytes(document.to_glb())
    return report


def _show_what_is_needed(scene: Any, stack: ExitStack, report: Exported) -> bool:
    """Set the scene up for Blender's exporter. Returns whether it may skip what does not render."""
    skins = {
        one.object
        for obj in scene.objects
        if not obj.hide_render
        for one in obj.modifiers
        if one.type == "ARMATURE"
    } - {None}
    for rig in skins:  # Leaving out a hidden armature would cost its meshes their skins.
        stack.enter_context(state.changed(rig, "hide_render", False))
    for obj in scene.objects:
        if obj.type == "MESH" and obj.data.shape_keys and not obj.hide_render:
            shaping = [one for one in obj.modifiers if one.type != "ARMATURE" and one.show_viewport]
            for modifier in shaping:
                stack.enter_context(state.changed(modifier, "show_viewport", False))
                text = (
                    f'the modifier "{modifier.name}" is left out, as it would drop the shape keys'
                )
                report.warnings.append(Problem(obj.name, None, text, is_error=False))
    return not any(all(one.hide_render for one in rig.users_collection) for rig in skins)


def _at_rest(scene: Any, report: Exported) -> Document:
    """The scene on its first frame, with bones at rest and no animation."""
    if "gltf" not in dir(bpy.ops.export_scene):
        raise SwaykitError('Enable Blender\'s "glTF 2.0 format" add-on to export')
    with TemporaryDirectory() as folder, ExitStack() as stack:
        only_rendered = _show_what_is_needed(scene, stack, report)
        path = Path(folder, "scene.glb")
        state.set_frame(scene, scene.frame_start)
        try:
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                export_animations=False,
                export_current_frame=True,
                export_rest_position_armature=True,
                export_apply=True,
                use_active_scene=True,
                use_renderable=only_rendered,
            )
        except RuntimeError as error:
            reason = str(error).strip().splitlines()[-1]
            raise SwaykitError(f"Blender's glTF exporter failed: {reason}") from error
        return Document(path)


def _add_clip(scene: Any, job: Job, document: Document, nodes: Nodes, report: Exported) -> None:
    found = survey(scene, job.timeline)
    found.raise_errors()
    report.warnings += [one for one in found.problems if one not in report.warnings]
    with staged(scene) as stage:
        channels = Recording(stage, found, job.timeline, job.frames, nodes).channels(document.json)
    if not channels:
        # glTF has no empty clips. A timeline in which nothing moves is just a model.
        joints = [node for bones in nodes.bones.values() for node in bones.values()]
        stand_ins = joints or list(nodes.objects.values())
        if job.clip is None or not stand_ins:
            return
        place = document.json["nodes"][stand_ins[0]].get("translation", (0, 0, 0))
        channels = [Channel(stand_ins[0], "translation", np.array([place]))]
    document.add_clip(job.name, job.timeline.seconds(job.frames), channels)
    report.clips.append(job.summary())
