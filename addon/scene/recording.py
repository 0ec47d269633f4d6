"""Plays a scene with its springs and idle motion, and records it as glTF channels."""

from typing import Any

import numpy as np

from ..errors import BadAnimation
from ..formats.gltf import Channel
from ..motion import rotations
from ..motion.arrays import Floats, dot, inverse, transposed
from . import actions
from .gltf_nodes import Nodes
from .stage import Stage
from .state import read_all
from .survey import Survey
from .swinging import Swinging
from .timeline import Timeline

# Blender's (x, y, z) is glTF's (x, z, -y). Objects change their own axes too, and bones do not.
_TO_GLTF = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])

# Less than this, relative to the size of the numbers, is the rounding of Blender's matrices.
_NOISE = 4e-6

_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


class Recording:
    """The matrices of everything that can move, at each frame."""

    def __init__(
        self, stage: Stage, found: Survey, timeline: Timeline, frames: Floats, nodes: Nodes
    ) -> None:
        self._nodes, self._frames = nodes, frames
        springs = [spring for rig in found.rigs for spring in rig.springs]
        moved = {one.obj for one in found.idlers} | {one.obj for one in springs if not one.bone}
        self.movers = [obj for obj in nodes.objects if obj in moved or _can_move(obj, nodes)]
        parents = [above[0] for obj in self.movers if (above := nodes.parents[nodes.objects[obj]])]
        objects = list(dict.fromkeys([*self.movers, *parents, *nodes.bones]))
        morphing = [obj for obj in nodes.objects if _morphs(obj)]

        self._worlds = {obj: np.empty((len(frames), 4, 4)) for obj in objects}
        self._poses = {
            obj: np.empty((len(frames), len(obj.pose.bones) * 16), np.float32)
            for obj in nodes.bones
        }
        self._weights = {obj: np.empty((len(frames), len(_shapes(obj)))) for obj in morphing}

        stage.set_all(found.idlers, [], timeline)
        if found.rigs:
            with stage.sampling_rigs(found.rigs) as sampler:
                swings = Swinging(stage.scene, found.rigs, timeline).to_show(sampler, frames)
            stage.set_springs(springs)
        stage.release_others()
        shown = stage.blank_springs()
        with stage.sampling(objects, whole=morphing) as sample:
            for row, frame in enumerate(frames):
                if found.rigs:
                    shown[: swings.shape[1]] = swings[row]
                    stage.show_springs(shown)
                self._read(sample(frame), row)

    def _read(self, depsgraph: Any, row: int) -> None:
        for obj, worlds in self._worlds.items():
            evaluated = obj.evaluated_get(depsgraph)
            worlds[row] = evaluated.matrix_world
            if obj in self._poses:
                evaluated.pose.bones.foreach_get("matrix", self._poses[obj][row])
        for obj, weights in self._weights.items():
            blocks = obj.data.shape_keys.evaluated_get(depsgraph).key_blocks
            weights[row] = read_all(blocks, "value", 1)[_shapes(obj), 0]

    def _pose(self, obj: Any) -> Floats:
        """(frames, bones, 4, 4) in the armature's space."""
        return transposed(self._poses[obj].reshape(len(self._frames), -1, 4, 4)).astype(float)

    def _object_locals(self, obj: Any) -> Floats:
        own = self._worlds[obj] @ _TO_GLTF.T
        above = self._nodes.parents[self._nodes.objects[obj]]
        if above is None:
            return _TO_GLTF @ own
        parent, bone = above
        space = self._pose(parent)[:, parent.pose.bones.find(bone)] if bone else _TO_GLTF.T
        return inverse(self._worlds[parent] @ space) @ own

    def _bone_locals(self, obj: Any) -> Floats:
        numbers = {name: number for number, name in enumerate(obj.pose.bones.keys())}
        nodes = self._nodes.bones[obj]
        own = [numbers[name] for name in nodes]
        aboves = [self._nodes.parents[node] for node in nodes.values()]
        parents = np.array([numbers.get(above[1], -1) if above else -1 for above in aboves])
        pose = self._pose(obj)
        spaces = np.where((parents < 0)[:, None, None], _TO_GLTF, inverse(pose)[:, parents])
        return spaces @ pose[:, own]

    def channels(self, gltf: dict[str, Any]) -> list[Channel]:
        """A channel for each value that ever leaves its node's rest value."""
        found = []
        for obj in self.movers:
            matrices = self._object_locals(obj)[:, None]
            size = np.abs(self._worlds[obj][:, :3, 3]).max()
            found += self._transforms(obj, {"": self._nodes.objects[obj]}, matrices, size, gltf)
        for obj, nodes in self._nodes.bones.items():
            size = np.abs(self._pose(obj)[..., :3, 3]).max()
            found += self._transforms(obj, nodes, self._bone_locals(obj), size, gltf)
        for obj, weights in self._weights.items():
            node = self._nodes.objects[obj]
            mesh = (
                gltf["meshes"][gltf["nodes"][node]["mesh"]] if "mesh" in gltf["nodes"][node] else {}
            )
            if len(mesh.get("weights", ())) == weights.shape[1]:
                found += _channel(node, "weights", weights, np.array(mesh["weights"]), _NOISE)
        return found

    def _transforms(
        self, obj: Any, nodes: dict[str, int], matrices: Floats, size: float, gltf: dict[str, Any]
    ) -> list[Channel]:
        if not np.isfinite(matrices).all():
            row, column = np.argwhere(~np.isfinite(matrices))[0, :2]
            bone = list(nodes)[column] or None
            raise BadAnimation.not_a_number(obj.name, bone, "its animated pose", self._frames[row])
        rests = {
            path: np.array([gltf["nodes"][node].get(path, usual) for node in nodes.values()], float)
            for path, usual in _DEFAULTS.items()
        }
        places, turns, scales = rotations.decompose(matrices, rests["scale"])
        turns = rotations.without_flips(turns)[..., [1, 2, 3, 0]]
        turns *= np.where(dot(turns[0], rests["rotation"]) < 0, -1, 1)[:, None]
        found = []
        for column, node in enumerate(nodes.values()):
            if "skin" in gltf["nodes"][node]:
                continue  # glTF ignores the transform of a skinned mesh.
            for path, values, noise in (
                ("translation", places, _NOISE * size / 4),
                ("rotation", turns, _NOISE),
                ("scale", scales, 4 * _NOISE * np.abs(rests["scale"][column]).max()),
            ):
                found += _channel(node, path, values[:, column], rests[path][column], noise)
        return found


def _channel(node: int, path: str, values: Floats, rest: Floats, noise: float) -> list[Channel]:
    if np.abs(values - rest).max() <= noise:
        return []
    holds = np.abs(values - values[0]).max() <= noise
    return [Channel(node, path, values[:1] if holds else values)]


def _can_move(obj: Any, nodes: Nodes) -> bool:
    """Whether an object can move relative to the node above it."""
    above = nodes.parents[nodes.objects[obj]]
    if obj.parent != (above and above[0]):
        return True  # Its parent was left out.
    on_geometry = obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE")
    return bool(obj.animation_data or obj.constraints or obj.rigid_body or on_geometry)


def _morphs(obj: Any) -> bool:
    keys = obj.data.shape_keys if obj.type == "MESH" else None
    return bool(keys and actions.animated_paths(keys) and _shapes(obj))


def _shapes(obj: Any) -> list[int]:
    """The shape keys that the exporter writes as morph targets."""
    blocks = enumerate(obj.data.shape_keys.key_blocks)
    return [number for number, one in blocks if number and not one.mute and one != one.relative_key]
