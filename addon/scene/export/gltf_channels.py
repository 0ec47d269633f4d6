"""Plays a scene with its springs and idle motion, and records it as glTF channels."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from ...errors import BadAnimation, SwaykitError
from ...formats.gltf.axes import TO_GLTF, decompose
from ...formats.gltf.document import AT_REST, NO_NODE, Channel
from ...motion.arrays import Floats, by_component, columns, compose, dot, inverse, transposed
from ...progress import Work, part
from ..blender import actions
from ..blender.rna import read_all, worlds_of
from ..idle.layer import fixed_matrices
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion
from ..sampling.dependencies import dependencies_of
from ..springs.simulate import LOOKAHEAD
from ..stored.timeline import Timeline, merged
from .animation_pointer import Played, Pointer, read
from .node_map import Nodes, own_axes

# Less than this, relative to the size of the numbers, is the rounding of Blender's matrices.
_NOISE = 4e-6


class Recording:
    """The matrices of everything that can move, at each frame."""

    def __init__(
        self,
        stage: MotionStack,
        found: SceneMotion,
        timeline: Timeline,
        frames: Floats,
        nodes: Nodes,
        pointers: Sequence[Pointer] = (),
    ) -> None:
        self._nodes, self._frames, self.seam_degrees = nodes, frames, 0.0
        springs = [spring for rig in found.rigs for spring in rig.springs]
        moved = {*found.idles.movers, *found.animated.objects}
        moved |= {one.obj for one in springs if not one.bone}
        self.movers = [obj for obj in nodes.objects if obj in moved or _can_move(obj, nodes)]
        parents = [above[0] for obj in self.movers if (above := nodes.parents[nodes.objects[obj]])]
        objects = list(dict.fromkeys([*self.movers, *parents, *nodes.bones]))
        played = found.animated.paths()
        morphing = [obj for obj in nodes.objects if _morphs(obj, played)]

        alone = _alone(found, objects, morphing)
        objects = [obj for obj in objects if obj not in alone]
        self._columns = {obj: column for column, obj in enumerate([*objects, *alone])}
        self._all_worlds = np.empty((len(frames), len(self._columns), 4, 4), np.float32)
        self._poses = {
            obj: np.empty((len(frames), len(obj.pose.bones) * 16), np.float32)
            for obj in nodes.bones
        }
        self._weights = {obj: np.empty((len(frames), len(shapes_of(obj)))) for obj in morphing}
        self._pointed: dict[Pointer, list[list[float]]] = {pointer: [] for pointer in pointers}

        self._stage, self._found, self._timeline = stage, found, timeline
        self._sampled, self._alone, self._springs = objects, alone, springs

    def record(self) -> Work[None]:
        stage, found, timeline, frames = self._stage, self._found, self._timeline, self._frames
        objects, alone, done = self._sampled, self._alone, 0.7 if found.rigs else 0
        stage.set_all(found.animated, found.idles, [], timeline, but=alone)
        stage.prepare(merged(frames, np.arange(timeline.start, timeline.end + LOOKAHEAD)))
        if found.rigs:
            swinging = stage.swinging(found.rigs, timeline)
            with stage.sampling_rigs(found.rigs) as sampler:
                swings = yield from part(swinging.to_show(sampler, frames), 0, done)
            self.seam_degrees = swinging.seam_degrees
            stage.set_springs(self._springs)
        shown = stage.blank_springs()
        others = dict.fromkeys(owner for pointer in self._pointed for owner, _ in pointer.sources)
        with stage.sampling([*objects, *others], whole=list(self._weights)) as sample:
            for row, frame in enumerate(frames):
                if found.rigs:
                    shown[: swings.shape[1]] = swings[row]
                    stage.show_springs(shown)
                self._read(sample(frame), objects, row)
                yield done + (1 - done) * row / len(frames)
        if alone and stage.idle.idling:
            for row, worlds in enumerate(stage.idle.idling.worlds(list(alone), frames)):
                self._all_worlds[row, len(objects) :] = worlds

    def _world(self, obj: Any) -> Floats:
        return self._all_worlds[:, self._columns[obj]].astype(float)

    def _read(self, depsgraph: Any, objects: list[Any], row: int) -> None:
        self._all_worlds[row, : len(objects)] = worlds_of(objects, depsgraph)
        for obj, poses in self._poses.items():
            obj.evaluated_get(depsgraph).pose.bones.foreach_get("matrix", poses[row])
        for obj, weights in self._weights.items():
            blocks = obj.data.shape_keys.evaluated_get(depsgraph).key_blocks
            weights[row] = read_all(blocks, "value", 1)[shapes_of(obj), 0]
        for pointer, rows in self._pointed.items():
            rows.append(read(pointer, depsgraph))

    def _pose(self, obj: Any) -> Floats:
        """(frames, bones, 4, 4) in the armature's space."""
        return transposed(
            by_component(self._poses[obj].reshape(len(self._frames), -1, 4, 4))
        ).astype(float)

    def _object_locals(self, obj: Any) -> Floats:
        own = self._world(obj) @ own_axes(obj)
        above = self._nodes.parents[self._nodes.objects[obj]]
        if above is None:
            return TO_GLTF @ own
        parent, bone = above
        space = self._pose(parent)[:, parent.pose.bones.find(bone)] if bone else own_axes(parent)
        return inverse(self._world(parent) @ space @ self._nodes.between.get(obj, np.eye(4))) @ own

    def _bone_locals(self, obj: Any) -> Floats:
        numbers = {name: number for number, name in enumerate(obj.pose.bones.keys())}
        nodes = self._nodes.bones[obj]
        own = np.array([numbers[name] for name in nodes], int)
        aboves = [self._nodes.parents[node] for node in nodes.values()]
        parents = np.array([numbers.get(above[1], -1) if above else -1 for above in aboves], int)
        pose = self._pose(obj)
        spaces = inverse(columns(pose, parents))
        spaces[:, parents < 0] = TO_GLTF
        return compose(spaces, columns(pose, own))

    def channels(self, gltf: dict[str, Any], always: Container[Any] = ()) -> list[Channel]:
        """One for each value that ever leaves its rest value, or whose pointer is in `always`."""
        self._always, found = always, []
        for pointer, rows in self._pointed.items():
            values = pointer.convert(np.array(rows))
            if not np.isfinite(values).all():
                owner, path = pointer.sources[0]
                raise SwaykitError(f'"{owner.name}": "{path}" is not a number (NaN) on some frame')
            found += self._channel(NO_NODE, pointer.path, values, np.nan, 0)
        for obj in self.movers:
            matrices = self._object_locals(obj)[:, None]
            size = np.abs(self._world(obj)[:, :3, 3]).max()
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
                found += self._channel(node, "weights", weights, np.array(mesh["weights"]), _NOISE)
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
            for path, usual in AT_REST.items()
        }
        places, turns, scales = decompose(matrices, rests["scale"]).values()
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
                found += self._channel(node, path, values[:, column], rests[path][column], noise)
        return found

    def _channel(
        self, node: int, path: str, values: Floats, rest: Any, noise: float
    ) -> list[Channel]:
        channel = Channel(node, path, values)
        if np.abs(values - rest).max() <= noise and channel.pointer not in self._always:
            return []
        holds = np.abs(values - values[0]).max() <= noise
        return [Channel(node, path, values[:1]) if holds else channel]


def _alone(found: SceneMotion, objects: list[Any], morphing: list[Any]) -> dict[Any, None]:
    """The idlers among these that nothing else moves or follows, which need no sampling."""
    fixed, riders = fixed_matrices(found.idles), {rider.obj for rider in found.idles.riders}
    alone = {obj: None for obj in objects if obj in fixed and not (obj.parent or obj in riders)}
    others = [obj for obj in objects if obj not in alone or obj.pose] + morphing
    needed = dependencies_of(others + [obj for rig in found.rigs for obj in rig.inputs]).blocks
    return {obj: None for obj in alone if obj.session_uid not in needed}


def _can_move(obj: Any, nodes: Nodes) -> bool:
    """Whether an object can move relative to the node above it."""
    above = nodes.parents[nodes.objects[obj]]
    if obj.parent != (above and above[0]):
        return True  # Its parent was left out.
    on_geometry = obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE")
    return bool(obj.animation_data or obj.constraints or obj.rigid_body or on_geometry)


def _morphs(obj: Any, played: Played) -> bool:
    keys = obj.data.shape_keys if obj.type == "MESH" else None
    return bool(keys and (keys in played or actions.animated_paths(keys)) and shapes_of(obj))


def shapes_of(obj: Any) -> list[int]:
    """The shape keys that the exporter writes as morph targets."""
    blocks = enumerate(obj.data.shape_keys.key_blocks)
    return [number for number, one in blocks if number and not one.mute and one != one.relative_key]
