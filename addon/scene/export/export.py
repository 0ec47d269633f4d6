"""Exports a scene as a GLB, and its props as a map.

Blender's exporter writes the meshes, skins and materials, at rest. The clips are added from
Swaykit's own samples, which is faster, exact at every frame rate, and leaves the pose alone.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Problem, SwaykitError, raise_errors
from ...formats import files
from ...formats.gltf import wave_morphs
from ...formats.gltf.document import Animation, Channel, Document
from ...formats.gltf.key_reduction import Thinning, kept_share, thinned
from ...formats.map import map_file, spawnite
from ...motion.idle.waves import Waves
from ...progress import Work, finish, part
from ..animators.model import AnimatorSetup
from ..blender import rna
from ..clips import clip_library
from ..clips.clip_jobs import Job, Options, Summary
from ..clips.idle_clips import plan_export
from ..idle import sea_modifier
from ..idle.evaluate import IdleEvaluator, IdleSetup
from ..pipeline import map_props
from ..pipeline.motion_stack import temporary_stack
from ..pipeline.scene_motion import both, survey
from ..preview import controller
from ..stored import bake_record
from ..stored import settings as stored
from ..stored.timeline import timeline_of
from .animation_pointer import Pointer, add_pointers, has_moving_light
from .gltf_channels import Recording
from .live_springs import LiveSprings
from .map_animators import AnimatorExport
from .map_entries import Layout
from .map_export import MapExport
from .node_map import Nodes
from .static_scene import at_rest, put_on_joints


@dataclass
class Exported:
    clips: list[Summary] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)
    props: int = 0
    game: spawnite.Written | None = None


@dataclass(frozen=True)
class _Still:
    document: Document
    nodes: Nodes
    seas: dict[Any, int]
    """The node of each sea that has its waves as morph targets."""
    pointers: list[Pointer]
    animators: AnimatorExport
    layout: Layout | None
    thinning: Thinning
    live: dict[int, tuple[Any, str]]
    """The armature and bone of each node that the runtime turns."""


def export(
    scene: Any,
    path: Path,
    options: Options,
    inputs: tuple[Path, ...] = (),
    wait: Callable[[], Any] = lambda: None,
) -> Exported:
    return finish(exporting(scene, path, options, inputs, wait))


def exporting(
    scene: Any,
    path: Path,
    options: Options,
    inputs: tuple[Path, ...] = (),
    wait: Callable[[], Any] = lambda: None,
) -> Work[Exported]:
    """Writes all of its files or none, and never one of the `inputs`.

    It calls `wait` before it looks at the files that other exports may share with it.
    """
    report = Exported()
    game = spawnite.Game(options.spawnite, path.stem) if options.spawnite else None
    with controller.suspended(), rna.posable(scene), rna.frame_kept(scene), ExitStack() as stack:
        if options.live_springs:
            stack.enter_context(clip_library.unbaked(scene))
        jobs = plan_export(scene, options)
        found, problems = map_props.find(scene)
        raise_errors(survey(scene, jobs[0].timeline).problems + problems)
        if stored.scene_settings(scene)["reducedMotion"]:
            text = "Reduced Motion is on: the GLB has only baked idle motion. The map keeps it all"
            report.warnings.append(Problem(scene.name, None, text, False, "Scene"))
        with clip_library.unbaked(scene), _full_motion(scene):
            still = _still(scene, found, options, report)
        animations = []
        for number, job in enumerate(jobs):
            with clip_library.playing(scene, job.clip) if job.clip else nullcontext():
                shares = number / len(jobs), (number + 1) / len(jobs)
                animations += yield from part(_record(scene, job, still, report), *shares)
        if found:
            wait()
            stack.enter_context(clip_library.unbaked(scene))
        contents = _map_files(path, still, animations, game, report)
    for animation in animations:
        still.document.add_clip(animation)
    contents = {path: still.document.to_glb()} | contents
    files.refuse_overwriting(inputs, contents)
    files.write_all(contents)
    report.outputs, report.warnings = list(contents), list(dict.fromkeys(report.warnings))
    return report


def _full_motion(scene: Any) -> AbstractContextManager[None]:
    is_reduced = stored.scene_settings(scene)["reducedMotion"]
    return rna.changed(scene.swaykit, "reduced_motion", False) if is_reduced else nullcontext()


def _still(scene: Any, found: list[map_props.Prop], options: Options, report: Exported) -> _Still:
    """The scene as the artist laid it out, with the sea divided but flat."""
    timeline = timeline_of(scene)
    surveyed = survey(
        scene, timeline, lambda _, name: name in (bake_record.OBJECT, bake_record.ANIMATORS)
    )
    raise_errors(surveyed.problems)
    idles, animated = surveyed.idles, surveyed.animated
    with temporary_stack(scene) as stage:
        stage.set_all(animated if idles.inputs else AnimatorSetup(), IdleSetup(), [], timeline)
        idling = IdleEvaluator(scene, idles, timeline, stage.sampling_plain)
    seas = [sea for sea in idles.seas if sea.waves and sea_modifier.can_show(sea.obj)]
    with ExitStack() as stack:
        for sea in seas:
            for modifier in sea_modifier.baked_modifiers(sea.obj):
                stack.enter_context(rna.changed(modifier, "show_viewport", False))
            stack.callback(sea_modifier.release, sea.obj)
            sea_modifier.show(sea, idling.starts[sea.obj], timeline, flat=True)
        lights = has_moving_light(scene, animated.paths())
        document, nodes = at_rest(scene, report.warnings, lights=lights)
    put_on_joints(document, nodes, animated.attachments)
    morphing = {
        sea.obj: node
        for sea in seas
        if (node := nodes.objects.get(sea.obj)) is not None
        and wave_morphs.add_targets(document, node, idling.starts[sea.obj], Waves(sea.waves))
    }
    pointers = add_pointers(scene, document, nodes, animated.paths())
    animators = AnimatorExport(scene, animated, timeline, nodes, pointers)
    report.warnings += animators.lost()
    layout = Layout(scene, found, surveyed, idling, timeline) if found else None
    reaches = {
        node: rig.data.bones[bone].length
        for rig, own in nodes.bones.items()
        for bone, node in own.items()
    }
    springs = LiveSprings(document, nodes)
    if options.live_springs:
        springs.add(scene, survey(scene, timeline).rigs, timeline)
        report.warnings += springs.warnings
    thinning = Thinning(options.tolerance, options.shared_keys, reaches)
    return _Still(document, nodes, morphing, pointers, animators, layout, thinning, springs.joints)


def _record(scene: Any, job: Job, still: _Still, report: Exported) -> Work[list[Animation]]:
    simulated = set(still.live.values())
    job = replace(job, takes_in=both(job.takes_in, lambda *what: what not in simulated))
    found, nodes, gltf = job.survey(scene), still.nodes, still.document.json
    raise_errors(found.problems)
    seas = {sea.obj for sea in found.idles.seas}
    report.warnings += [
        one
        for one in found.problems
        if job.has_sea or not any(one.object == obj.name for obj in seas)
    ]
    with temporary_stack(scene) as stage:
        pointers = () if job.clip else still.pointers
        recording = Recording(stage, found, job.timeline, job.frames, nodes, pointers)
        yield from recording.record()
    channels = _without_live(recording.channels(gltf), still, report)
    seconds = job.timeline.seconds(job.frames)
    channels += [
        Channel(still.seas[sea.obj], "weights", Waves(sea.waves).weights(seconds))
        for sea in found.idles.seas
        if job.has_sea and sea.waves and sea.obj in still.seas
    ]
    if not channels:
        # glTF has no empty clips. A timeline in which nothing moves is just a model.
        joints = [node for bones in nodes.bones.values() for node in bones.values()]
        stand_ins = joints or list(nodes.objects.values())
        if not (job.clip and job.clip.takes and stand_ins):
            return []
        place = gltf["nodes"][stand_ins[0]].get("translation", (0, 0, 0))
        channels = [Channel(stand_ins[0], "translation", np.array([place]))]
    clip = thinned(gltf, Animation(job.name, seconds, channels), still.thinning)
    report.clips.append(job.summary(kept_share(clip), recording.seam_degrees))
    report.warnings += job.seam_notes(recording.seam_degrees)
    return [clip]


def _without_live(channels: list[Channel], still: _Still, report: Exported) -> list[Channel]:
    """A runtime overwrites the keyed rotation of the bones that it simulates."""
    text = "live springs replace the keyed rotation of their bones"
    lost = [one for one in channels if one.path == "rotation" and one.node in still.live]
    report.warnings += [Problem(still.live[one.node][0].name, None, text, False) for one in lost]
    return [one for one in channels if one.path != "rotation" or one.node not in still.live]


def _map_files(
    path: Path,
    still: _Still,
    animations: list[Animation],
    game: spawnite.Game | None,
    report: Exported,
) -> dict[Path, bytes]:
    contents: dict[Path, bytes] = {}
    if still.layout:
        made = MapExport(
            still.layout, still.document, still.nodes, animations, still.animators, still.thinning
        )
        layout, contents = made.files(path.with_name(path.stem + map_file.SUFFIX))
        report.warnings += made.warnings
        report.props = len(layout["props"])
    if game:
        if not report.props:
            raise SwaykitError("there are no map props to write into Spawnite; mark some first")
        report.game = game.merge(layout, made.with_shapes())
        contents |= report.game.files
    return contents
