"""This module exports a scene as a GLB, and its props as a map.

Blender's exporter writes the meshes, skins and materials, at rest. The clips are added from
Swaykit's own samples, which is faster, exact at every frame rate, and leaves the pose alone.
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from bpy.types import Scene

from ...errors import Problem, SwaykitError, raise_errors
from ...formats import files
from ...formats.gltf.document import Animation
from ...formats.gltf.key_reduction import kept_fraction
from ...formats.map import map_file, spawnite
from ...progress import Work, part
from ..blender import data_paths, restore, scenes
from ..clips import playback
from ..clips.clip_jobs import ClipJob, ClipSummary, Options
from ..clips.close_loops import gaps_closed
from ..clips.idle_clips import plan_export
from ..clips.quality_report import ClipQuality, judge
from ..clips.sampled_clip import SampledClip, sample_clip
from ..pipeline.motion_settings import MotionSettings
from ..preview.controller import CONTROLLER
from ..stored.targets import both
from .gltf_channels import subjects_of
from .gltf_scene import GltfScene
from .map_export import MapExport


@dataclass
class ExportResult:
    """An `ExportResult` lists the clips and files that an export wrote, and its warnings."""

    clips: list[ClipSummary] = field(default_factory=list)
    quality: dict[str, ClipQuality] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)
    props: int = 0
    game: spawnite.GameExport | None = None


def export(
    scene: Scene,
    path: Path,
    options: Options,
    inputs: tuple[Path, ...] = (),
    wait: Callable[[], None] | None = None,
) -> Work[ExportResult]:
    """Export a scene as a GLB at `path`, with its map and models if it has props.

    Either all the files are written or none, and no file in `inputs` is overwritten. Parallel
    exports may share map files, so `wait` is called before those are read. It should block until
    the earlier exports have finished.
    """
    result = ExportResult()
    game = spawnite.Game(options.spawnite, path.stem) if options.spawnite else None
    with CONTROLLER.suspended(), restore.posable(scene), restore.frame_kept(scene) as stack:
        if options.live_springs:
            stack.enter_context(playback.unbaked(scene))
        # A clip that has no keys for an animated setting uses the value on the scene's first frame.
        scenes.set_frame(scene, scene.frame_start)
        settings = MotionSettings(scene)
        jobs = plan_export(settings, options)
        gltf = GltfScene(settings, options, result.warnings)

        animations, measured = [], []
        for index, job in enumerate(jobs):
            work = _sample(settings, job, gltf, result.warnings)
            clip = yield from part(work, index / len(jobs), (index + 1) / len(jobs))
            if animation := gltf.animation(clip, job):
                animations.append(animation)
                result.clips.append(job.summary(kept_fraction(animation), clip.meter.seam_degrees))
                result.warnings += job.seam_warnings(clip.meter.seam_degrees)
                measured.append((job, clip.meter))
        result.quality = judge(measured)
        result.warnings += [item for clip in result.quality.values() for item in clip.warnings()]

        if gltf.layout and wait:
            wait()
        contents = _map_files(scene, path, gltf, animations, game, result)
    for animation in animations:
        gltf.document.add_clip(animation)
    contents = {path: gltf.document.to_glb()} | contents
    files.refuse_overwriting(inputs, contents)
    files.write_all(contents)
    result.outputs, result.warnings = list(contents), list(dict.fromkeys(result.warnings))
    return result


def _sample(
    settings: MotionSettings, job: ClipJob, gltf: GltfScene, warnings: list[Problem]
) -> Work[SampledClip]:
    """Assign a job's clip and sample it. Springs that are exported live are left out."""
    live = set(gltf.live_springs.values())
    include = both(job.include, lambda target: (target.owner, target.bone) not in live)
    with playback.playing(settings.scene, job.clip), ExitStack() as stack:
        if job.closes_gap:
            stack.enter_context(gaps_closed(data_paths.clip_owners(settings.scene), job.timeline))
        motion = replace(job, include=include).motion_to_export(settings)
        raise_errors(motion.problems + job.problems)
        other_clips = () if job.has_sea else {sea.obj.name for sea in motion.idle.seas}
        warnings += [problem for problem in motion.problems if problem.object not in other_clips]
        subjects = subjects_of(gltf.nodes, gltf.pointers_for(job))
        return (yield from sample_clip(settings.scene, job, motion, subjects))


def _map_files(
    scene: Scene,
    path: Path,
    gltf: GltfScene,
    animations: list[Animation],
    game: spawnite.Game | None,
    result: ExportResult,
) -> dict[Path, bytes]:
    """Return the contents of the map, of its models and of any files for a Spawnite game."""
    contents: dict[Path, bytes] = {}
    if gltf.layout:
        with playback.unbaked(scene):
            map_export = MapExport(gltf.layout, gltf, animations)
            layout, contents = map_export.to_files(path.with_name(path.stem + map_file.SUFFIX))
            result.warnings += gltf.layout.warnings
            result.props = len(layout["props"])
            if game and result.props:
                result.game = game.merge(layout, map_export.models_with_shapes())
                contents |= result.game.files
    if game and not result.props:
        raise SwaykitError("there are no map props to write into Spawnite; mark some first")
    return contents
