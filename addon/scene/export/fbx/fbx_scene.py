"""This module writes a scene and its sampled clips as FBX.

Blender's exporter writes the meshes, skins and materials. The hierarchy and the takes are
Swaykit's, so the exporter never plays a clip, and no action has to be made for it.
"""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from bpy.types import Object

from ....errors import Problem, raise_errors
from ....formats.fbx import curves, meshes
from ....formats.fbx.curves import Track
from ....formats.fbx.takes import TRANSLATION, Take, Target
from ....motion.arrays import Floats
from ...blender import data_paths
from ...blender.hierarchy import ObjectOrBone
from ...clips import playback
from ...clips.clip_jobs import ClipJob, Options
from ...clips.sampled_clip import SampledClip, Subjects
from ...idle import sea_modifier
from ...idle.collect import Sea
from ...load.gltf_import import ImportedGltf
from ...pipeline.motion_settings import MotionSettings
from ...pipeline.scene_motion import SceneMotion, scene_motion
from ...stored.targets import everything
from ...stored.timeline import timeline_of
from ..constant_keys import jump_frames
from ..output import Output
from ..part import ScenePart
from ..relative_motion import RelativeMotion
from ..rest_state import flatten_seas, idle_evaluator, reduced_motion_warning
from . import losses
from .blend_shapes import BlendShapes
from .channels import NodeChannels
from .engines import PRESETS
from .fbx_files import completed, fbx_files
from .nodes import Layout
from .rest_scene import RestScene, export_at_rest, objects_to_export
from .skeletons import Skeletons
from .textures import embed_textures


class FbxScene:
    """An `FbxScene` is the `FileWriter` of FBX files."""

    left_live: tuple[ObjectOrBone, ...] = ()

    def __init__(
        self, settings: MotionSettings, options: Options, output: Output, warnings: list[Problem]
    ) -> None:
        self._scene = scene = settings.scene
        self._options, self._output, self._warnings = options, output, warnings
        self._engine, self._timeline = PRESETS[output.engine], timeline_of(scene)
        chosen = output.chosen_objects(scene)
        self._objects = objects_to_export(scene, chosen, warnings)
        self.part = None if chosen is None else ScenePart(scene, self._objects)
        self._takes: list[Take] = []
        with playback.unbaked(scene):
            motion = scene_motion(settings, self._timeline, everything, full_motion=True)
            raise_errors(motion.problems)
            self._warn_of_settings(settings, motion)
            self._skeletons = Skeletons(
                self._objects, motion.animators.attachments, output.deform_only
            )
            self._objects = [obj for obj in self._objects if obj not in self._skeletons.unused]
            seas = [sea for sea in motion.idle.seas if sea.waves and sea.obj in self._objects]
            starts = idle_evaluator(scene, motion, self._timeline).starts if seas else {}
            rest = self._export_at_rest(motion, seas, starts)

        self._document = document = rest.document
        scale = self._engine.scale(scene)
        self._layout = layout = Layout(rest, self._engine, self._skeletons.hierarchies)
        matrices = {uid: scale * axes for uid, axes in layout.geometry_axes().items()}
        meshes.convert_geometry(document, matrices)
        self._channels = NodeChannels(document, layout, scale, warnings)
        self._shapes = BlendShapes(document, layout, self._objects)
        for sea in seas:
            can_show = sea_modifier.can_show(sea.obj)
            if not (can_show and self._shapes.add_waves(sea, starts[sea.obj], scale)):
                text = "its waves are left out, as they need a local mesh with no shape keys"
                warnings.append(Problem.warning("fbx-sea", sea.obj.name, text))
        self._at_rest = self._channels.write_rest() | self._shapes.at_rest
        embed_textures(document, {node.uid: node.source.obj for node in layout.nodes}, warnings)
        warnings += losses.of_weights(document, layout)
        self._relative_motion = RelativeMotion(
            self._objects, layout.skinned, losses.FORMAT_NAME, warnings, code="fbx-skinned-motion"
        )
        self._full_names: dict[str, str] = {}
        if output.source:
            self._take_from_source(output.source)
        else:
            warnings += losses.of_scene(scene, self._objects)

    def _take_from_source(self, source: ImportedGltf) -> None:
        """Keep an imported file's copyright and whole clip names, and warn of what is lost."""
        gltf = source.document.json
        self._warnings += losses.of_source(gltf)
        about = self._document.root["FBXHeaderExtension"]["SceneInfo"]["MetaData"]
        about.put("Comment", str(gltf["asset"].get("copyright", "")))
        names = [item.get("name") for item in gltf.get("animations", ())]
        pairs = zip(source.clip_names, names, strict=True)
        self._full_names = {short: name for short, name in pairs if name and names.count(name) == 1}

    def _warn_of_settings(self, settings: MotionSettings, motion: SceneMotion) -> None:
        sprung = (obj for rig in motion.rigs for obj in rig.objects)
        if self._options.live_springs and not set(self._objects).isdisjoint(sprung):
            text = "FBX cannot hold live springs, so they are baked into the takes"
            self._warnings.append(Problem.file_warning("fbx-live-springs", text, field="--springs"))
        if settings.reduced_motion:
            self._warnings.append(reduced_motion_warning(self._scene, losses.FORMAT_NAME))
        self._warnings += losses.of_animators(self._objects, motion.animators.paths())
        self._warnings += losses.of_instances(self._scene, self._objects)

    def _export_at_rest(
        self, motion: SceneMotion, seas: list[Sea], starts: dict[Object, Floats]
    ) -> RestScene:
        """Run Blender's exporter, with each sea subdivided but flat."""
        source = self._output.source
        parts = source.document.json.get("meshes", ()) if source else ()
        tangents = any("TANGENT" in item["attributes"] for m in parts for item in m["primitives"])
        with ExitStack() as changes:
            flat = [sea for sea in seas if not data_paths.shape_keys_of(sea.obj)]
            flatten_seas(flat, starts, self._timeline, changes)
            attachments = motion.animators.attachments
            return export_at_rest(
                self._scene, self._objects, attachments, self._engine, tangents, self._warnings
            )

    def subjects(self, job: ClipJob, motion: SceneMotion) -> Subjects:
        self._warnings += losses.of_keys(self._objects)
        jumps = jump_frames(self._scene, job, motion.animators)
        parents: dict[Object, Object | None] = {}
        for (obj, bone), node in self._layout.by_source.items():
            if not bone:
                above = node.parent.source.obj if node.parent else None
                # A skinned mesh gets no keys, so it need not be sampled for leaving its parent.
                parents[obj] = obj.parent if node.is_fixed else above
        subjects = Subjects(parents, self._layout.armatures, jumps=jumps)
        return self._relative_motion.watching(subjects, motion)

    def add(self, clip: SampledClip, job: ClipJob) -> float | None:
        if self.part and not self.part.keeps(job, moves=True):
            return None
        clip = self._relative_motion.check(clip)
        for skin in self._skeletons.skins:
            skin.fit(clip)
        tracks = self._channels.tracks(clip, self._options)
        tracks |= self._shapes.tracks(clip, self._options.tolerance)
        moves = any(len(track.values) > 1 for track in tracks.values())
        if self.part and not self.part.keeps(job, moves):
            return None
        if not tracks:
            # Engines skip a take that has no curves, so an action that moves nothing holds a node.
            nodes = [node for node in self._layout.nodes if node.is_joint] or self._layout.nodes
            if not (job.clip and job.clip.actions and nodes):
                return None
            target = Target(nodes[0].uid, TRANSLATION)
            tracks = {target: Track(self._at_rest[target][None])}
        masks = {target: kept for target, (_, kept) in tracks.items() if kept is not None}
        if self._options.shared_keys and masks:
            masks = dict.fromkeys(masks, np.any(list(masks.values()), axis=0))
            tracks |= {target: Track(tracks[target].values, kept) for target, kept in masks.items()}
        keys = curves.keys_of(clip.seconds, tracks)
        name = self._full_names.get(clip.name, clip.name)
        self._takes.append(Take(name, float(clip.seconds[-1]), job.timeline.loops, keys))
        return float(np.mean(list(masks.values()))) if masks else 1.0

    def files(self, path: Path) -> dict[Path, bytes]:
        self._warnings += [item for skin in self._skeletons.skins for item in skin.warnings()]
        takes = completed(self._takes, self._at_rest, self._options.shared_keys)
        fps = self._options.fps or self._timeline.fps
        return fbx_files(self._document, takes, fps, path, self._output.split_clips)
