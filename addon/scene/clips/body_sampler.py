"""This module samples points all over a body through a clip, for `BodyMotion` to judge."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
from bpy.types import Object, Scene

from ...motion.arrays import Floats, apply, compose, norm
from ...motion.body_motion import BodyMotion, sample_seconds
from ...progress import finish
from ..blender import helper_rig, rna
from ..blender.hierarchy import lineage
from ..sampling.sampler import sampling
from ..sampling.scene_samples import SceneSamples
from ..stored.timeline import SAME_FRAME, Timeline
from .clip_library import Clip
from .stand_ins import StandIns

# The weights of about this many vertices of a mesh are read, to see which bones it follows.
_MOST_VERTICES = 1000

# These points of a bone count in its length: its head, its tail, and one that shows its twist.
_ON_BONE = np.array([(0, 0, 0), (0, 1, 0), (0.25, 0.5, 0)])
_ON_OBJECT = np.array([(0, 0, 0), *np.eye(3)])


def _visible_bones(scene: Scene, armature: Object) -> set[str]:
    """Return the names of the bones that move a mesh or a child, which leaves out a rig's controls.

    An imported rig marks its controls as deforming too, so the meshes' weights are read.
    """
    deforming = {bone.name for bone in rna.armature_data(armature).bones if bone.use_deform}
    names = set()
    for obj in scene.objects:
        if obj.parent == armature and obj.parent_type == "BONE":
            names.add(obj.parent_bone)
        skins = (item for item in obj.modifiers if item.type == "ARMATURE")
        if obj.type == "MESH" and any(getattr(item, "object", None) == armature for item in skins):
            vertices = rna.mesh_data(obj).vertices
            some = range(0, len(vertices), len(vertices) // _MOST_VERTICES + 1)
            used = {item.group for at in some for item in vertices[at].groups if item.weight > 0}
            names |= {group.name for group in obj.vertex_groups if group.index in used} & deforming
    # With so few, the meshes are only a part of the body, such as its cape.
    is_whole = len(names & deforming) * 3 > len(deforming)
    return names if is_whole else deforming


class BodySampler:
    """A `BodySampler` samples objects and their bones through clips, on stand-ins."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._bones: dict[Object, list[bool]] = {}

    def _bone_mask(self, armature: Object) -> list[bool]:
        if armature not in self._bones:
            names = _visible_bones(self._scene, armature)
            mask = [bone.name in names for bone in armature.pose.bones]
            self._bones[armature] = mask if any(mask) else [True] * len(mask)
        return self._bones[armature]

    def signature(self, obj: Object) -> list[object]:
        """Return what an object's samples depend on besides its actions, to compare with later."""
        owners = helper_rig.constrained_in(obj)
        constraints = (item for owner in owners for item in helper_rig.artists_constraints(owner))
        parts: list[object] = [obj, obj.parent, obj.parent_bone]
        parts += [(item.type, item.enabled, getattr(item, "subtarget", "")) for item in constraints]
        if obj.pose:
            data = rna.armature_data(obj)
            rests = rna.read_all(data.bones, "matrix_local", 16).tobytes()
            parts += [data.pose_position, rests, self._bone_mask(obj)]
        return parts

    def _points(self, obj: Object, copy: Object, samples: SceneSamples) -> Floats:
        """Return the world positions (frames, points, 3) of points on an object or on its bones."""
        matrices = samples.world(copy)[:, None]
        if obj.pose and obj.pose.bones:
            mask, rests = self._bone_mask(obj), rna.armature_data(obj).bones
            lengths = [rests[name].length for name in compress(obj.pose.bones.keys(), mask)]
            matrices = compose(matrices, samples.pose(copy)[:, mask])
            local = np.multiply.outer(lengths, _ON_BONE)
        else:
            local = _ON_OBJECT[None] * (norm(np.array(obj.bound_box)).max() or 0.1)
        matrices = matrices[:, :, None, :3]
        points = apply(matrices[..., :3], local) + matrices[..., 3]
        return points.reshape(len(points), -1, 3)

    def sample(
        self, doubles: StandIns, objects: Sequence[Object], clips: Iterable[tuple[Clip, Timeline]]
    ) -> list[BodyMotion | None]:
        """Return how `objects` move in each clip, or None for a clip whose pose is not a number."""
        copies = [doubles.copies[obj] for obj in objects]
        tops = [lineage(copy)[-1] for copy in copies]
        motions: list[BodyMotion | None] = []
        with sampling(self._scene, copies, apart=True) as sampler:
            for clip, timeline in clips:
                doubles.play(clip)
                is_pose = timeline.end - timeline.start <= SAME_FRAME
                seconds = (
                    np.zeros(1) if is_pose else sample_seconds(timeline.length, 1 / timeline.fps)
                )
                frames = timeline.start + seconds * timeline.fps
                samples = SceneSamples(frames, copies, [copy for copy in copies if copy.pose])
                finish(sampler.reading(frames, samples))
                with np.errstate(invalid="ignore"):
                    parts = [
                        self._points(*pair, samples) for pair in zip(objects, copies, strict=True)
                    ]
                numbers = np.unique(list(map(tops.index, tops)), return_inverse=True)[1]
                figures = np.repeat(numbers, [part.shape[1] for part in parts])
                posed = np.isin(figures, numbers[[obj in clip.actions for obj in objects]])
                motion = BodyMotion(seconds, np.concatenate(parts, axis=1), figures, posed)
                motions.append(motion if np.isfinite(motion.points).all() else None)
        return motions
