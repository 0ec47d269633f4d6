"""Cuts the props' models out of a scene's GLB, one for each that is distinct."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..motion.arrays import Floats, inverse
from .axes import compose, decompose
from .gltf import AT_REST, Animation, Channel, Document, rest_of
from .gltf_copy import Copier, matrix_of, subtree

# Blender works a child's place out from single-precision world matrices, so copies differ a little.
_SAME = 1e-4
_SAME_FAR_AWAY = 4e-7


@dataclass(frozen=True)
class Cut:
    """What to cut out for one prop."""

    node: int
    world: Floats
    """The node's matrix, in glTF's axes."""
    keeps_motion: bool
    """The node's own channels go into the model, as the map does not move it."""
    label: str = ""
    """Props with different labels never share a model."""


@dataclass(eq=False)
class Model:
    name: str
    document: Document
    clips: list[Animation]
    """Not yet in the document."""

    def to_glb(self) -> bytes:
        whole = self.document.copy()
        for clip in self.clips:
            whole.add_clip(clip)
        return whole.to_glb()


class Cutter:
    def __init__(
        self,
        scene: Document,
        clips: Sequence[Animation],
        props: Container[int],
        causes: dict[int, str],
    ) -> None:
        """`props` are the nodes of all props. `causes` tell what makes each node move.

        Copies that move for the same cause share a model, and so the clips of the first.
        """
        self._scene, self._clips, self._props, self._causes = scene, clips, props, causes
        self._channels: dict[int, list[list[Channel]]] = defaultdict(lambda: [[] for _ in clips])
        for number, clip in enumerate(clips):
            for channel in clip.channels:
                self._channels[channel.node][number].append(channel)
        self._digests: dict[int, str] = {}
        self._made: dict[Any, list[tuple[Floats, Model]]] = defaultdict(list)

    def moves(self, node: int) -> bool:
        return any(one.path in AT_REST for own in self._channels.get(node, ()) for one in own)

    def has_loose_skin(self, node: int) -> bool:
        """Whether a mesh in it follows bones that are not."""
        gltf = self._scene.json
        inside = set(subtree(gltf, node, self._props))
        skins = {gltf["nodes"][one].get("skin") for one in inside} - {None}
        return not all(inside.issuperset(gltf["skins"][skin]["joints"]) for skin in skins)

    def _digest(self, node: dict[str, Any]) -> str:
        if "mesh" not in node:
            return ""
        mesh = self._scene.json["meshes"][node["mesh"]]
        if "skin" in node:  # Its vertices are in the world, so they differ between copies.
            return repr((mesh.get("name"), [part.get("material") for part in mesh["primitives"]]))
        if node["mesh"] not in self._digests:
            digest = hashlib.sha256(repr(mesh.get("weights")).encode())
            for part in mesh["primitives"]:
                digest.update(repr((part.get("material"), list(part["attributes"]))).encode())
                groups = [part["attributes"], *part.get("targets", ())]
                indices = [one for group in groups for one in group.values()]
                for index in indices + ([part["indices"]] if "indices" in part else []):
                    digest.update(self._scene.values(index).tobytes())
            self._digests[node["mesh"]] = digest.hexdigest()
        return self._digests[node["mesh"]]

    def _own_motion(self, cut: Cut) -> list[Floats]:
        """For each clip, the node's matrices relative to its rest. Empty if it is to have none."""
        if not (cut.keeps_motion and self.moves(cut.node)):
            return []
        node = self._scene.json["nodes"][cut.node]
        keyed = (
            rest_of(node) | {one.path: one.values for one in own if one.path in AT_REST}
            for own in self._channels[cut.node]
        )
        return [inverse(matrix_of(node)) @ compose(**values).reshape(-1, 4, 4) for values in keyed]

    def model(self, cut: Cut) -> Model:
        """A new one has no name yet."""
        gltf = self._scene.json
        indices = subtree(gltf, cut.node, self._props)
        nodes, motion = [gltf["nodes"][one] for one in indices], self._own_motion(cut)
        outline = tuple(
            (
                self._digest(node),
                sum(child not in self._props for child in node.get("children", ())),
                self._inner_cause(index, cut),
            )
            for index, node in zip(indices, nodes, strict=True)
        )
        numbers = np.concatenate(
            [[0], *(one.ravel() for one in [*map(matrix_of, nodes[1:]), *motion])]
        )
        alike = self._made[cut.label, outline, len(numbers)]
        within = _SAME + _SAME_FAR_AWAY * np.abs(cut.world).max()
        for other, model in alike:
            if np.abs(other - numbers).max() <= within:
                return model
        alike.append((numbers, self._cut(cut, indices, motion)))
        return alike[-1][1]

    def _inner_cause(self, index: int, cut: Cut) -> str:
        paths = {one.path for own in self._channels.get(index, ()) for one in own}
        inner = paths - AT_REST.keys() if index == cut.node else paths
        return self._causes.get(index, "") if inner else ""

    def _cut(self, cut: Cut, indices: list[int], motion: list[Floats]) -> Model:
        copier = Copier(self._scene)
        copier.tree(indices, origin=cut.world)
        top = copier.into.json["nodes"][0]
        for path in AT_REST:
            top.pop(path, None)
        root = copier.into.add("nodes", {"name": "Prop", "children": [0]}) if motion else 0
        clips = []
        for number, clip in enumerate(self._clips):
            channels = [
                replace(one, node=copier.nodes[index])
                for index in filter(self._channels.__contains__, indices)
                for one in self._channels[index][number]
                if index != cut.node or one.path not in AT_REST
            ]
            if motion and self._channels[cut.node][number]:
                channels += [Channel(0, *one) for one in decompose(motion[number]).items()]
            clips += [replace(clip, channels=channels)] if channels else []
        return Model("", copier.finish("Model", [root]), clips)
