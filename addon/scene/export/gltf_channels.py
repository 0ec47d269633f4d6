"""This module converts a sampled clip into the channels of a glTF animation."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...errors import BadAnimation, SwaykitError
from ...formats.gltf.axes import TO_GLTF, decompose
from ...formats.gltf.document import DEFAULT_TRANSFORM, NO_NODE, Channel
from ...motion.arrays import Floats, columns, compose, dot, inverse
from ..clips.sampled_clip import SampledClip, Subjects
from .animation_pointer import Pointer
from .node_map import Nodes, own_axes

# A change of less than this, relative to the size of the numbers, is Blender's rounding.
_NOISE = 4e-6


def subjects_of(nodes: Nodes, pointers: Sequence[Pointer]) -> Subjects:
    """Return what must be sampled to animate these nodes and animation pointers."""
    parents = {
        obj: above[0] if (above := nodes.parents[n]) else None for obj, n in nodes.objects.items()
    }
    return Subjects(parents, nodes.bones, [source for item in pointers for source in item.sources])


@dataclass(frozen=True)
class ChannelWriter:
    """This class makes a channel for each value of a clip that ever leaves its rest value."""

    clip: SampledClip
    gltf: dict[str, Any]
    nodes: Nodes
    always: Container[str | None] = ()
    """The values at these JSON pointers get a channel even if they stay at rest."""

    def channels(self, pointers: Sequence[Pointer]) -> Iterator[Channel]:
        samples, gltf = self.clip.samples, self.gltf
        for pointer in pointers:
            values = pointer.convert(
                np.hstack([samples.values(*source) for source in pointer.sources])
            )
            if not np.isfinite(values).all():
                owner, path = pointer.sources[0]
                raise SwaykitError(f'"{owner.name}": "{path}" is not a number (NaN) on some frame')
            yield from self._channel(Channel(NO_NODE, pointer.path, values), np.nan, 0)
        for obj in self.clip.movers:
            size = np.abs(samples.world(obj)[:, :3, 3]).max()
            yield from self._transforms(
                obj, {"": self.nodes.objects[obj]}, self._object_locals(obj), size
            )
        for obj, joints in self.nodes.bones.items():
            pose = samples.pose(obj)
            yield from self._transforms(
                obj, joints, self._bone_locals(obj, pose), np.abs(pose[..., :3, 3]).max()
            )
        for obj, weights in self.clip.shape_keys.items():
            node = gltf["nodes"][index := self.nodes.objects[obj]]
            at_rest = gltf["meshes"][node["mesh"]].get("weights", ()) if "mesh" in node else ()
            if len(at_rest) == weights.shape[1]:
                yield from self._channel(
                    Channel(index, "weights", weights), np.array(at_rest), _NOISE
                )

    def _object_locals(self, obj: Object) -> Floats:
        """Return an object's matrices (frames, 1, 4, 4) relative to the node above it."""
        samples, world = self.clip.samples, self.clip.samples.world(obj) @ own_axes(obj)
        if (above := self.nodes.parents[self.nodes.objects[obj]]) is None:
            return (TO_GLTF @ world)[:, None]
        parent, bone = above
        space = samples.pose(parent)[:, parent.pose.bones.find(bone)] if bone else own_axes(parent)
        between = self.nodes.between.get(obj, np.eye(4))
        return (inverse(samples.world(parent) @ space @ between) @ world)[:, None]

    def _bone_locals(self, armature: Object, pose: Floats) -> Floats:
        """Return the matrices (frames, joints, 4, 4) of an armature's joints in their parents."""
        indices = {name: index for index, name in enumerate(armature.pose.bones.keys())}
        joints = self.nodes.bones[armature]
        aboves = [self.nodes.parents[node] for node in joints.values()]
        parents = np.array([indices.get(above[1], -1) if above else -1 for above in aboves], int)
        spaces = inverse(columns(pose, parents))
        spaces[:, parents < 0] = TO_GLTF
        return compose(spaces, columns(pose, np.array([indices[name] for name in joints], int)))

    def _transforms(
        self, obj: Object, nodes: dict[str, int], matrices: Floats, size: float
    ) -> Iterator[Channel]:
        """Yield the channels of nodes, which are given by bone name. `size` scales the rounding."""
        if not np.isfinite(matrices).all():
            row, column = np.argwhere(~np.isfinite(matrices))[0, :2]
            bone, frame = list(nodes)[column] or None, self.clip.samples.frames[row]
            raise BadAnimation.not_a_number(obj.name, bone, "its animated pose", frame)
        entries = [self.gltf["nodes"][node] for node in nodes.values()]
        rests = {
            path: np.array([e.get(path, usual) for e in entries], float)
            for path, usual in DEFAULT_TRANSFORM.items()
        }
        values = decompose(matrices, rests["scale"])
        values["rotation"] *= np.where(dot(values["rotation"][0], rests["rotation"]) < 0, -1, 1)[
            :, None
        ]
        for column, node in enumerate(nodes.values()):
            noises = _NOISE * size / 4, _NOISE, 4 * _NOISE * np.abs(rests["scale"][column]).max()
            # glTF ignores the transform of a skinned mesh.
            for path, noise in (
                () if "skin" in entries[column] else zip(values, noises, strict=True)
            ):
                channel = Channel(node, path, values[path][:, column])
                yield from self._channel(channel, rests[path][column], noise)

    def _channel(self, channel: Channel, rest: Floats | float, noise: float) -> Iterator[Channel]:
        """Yield a channel unless it stays at rest. One that holds another value gets one row."""
        values = channel.values
        if not np.abs(values - rest).max() <= noise or channel.pointer in self.always:
            holds = np.abs(values - values[0]).max() <= noise
            yield replace(channel, values=values[:1]) if holds else channel
