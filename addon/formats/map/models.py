"""Cuts the props' models out of a scene's GLB, one for each that is distinct."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...motion.arrays import Floats, inverse
from ..gltf import vrm_springs
from ..gltf.axes import compose, decompose
from ..gltf.document import AT_REST, NO_NODE, Animation, Channel, Document, rest_of
from ..gltf.key_reduction import Thinning, thinned
from ..gltf.subset import Copier, matrix_of, subtree

# Blender works a child's place out from single-precision world matrices, so copies differ a little.
_SAME = 1e-4
_SAME_FAR_AWAY = 4e-7


Sources = dict[Any, Animation]
"""What a prop's animators and tweens play, under keys that are the same for its copies."""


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
    sources: Callable[[], Sources] = dict
    """Called only for the first of its copies."""


@dataclass(eq=False)
class Model:
    name: str
    document: Document
    clips: list[Animation]
    """Not yet in the document."""
    sources: Sources
    thinning: Thinning

    def to_glb(self) -> bytes:
        """Sources with no name are not clips."""
        whole = self.document.copy()
        for clip in self.named_clips:
            whole.add_clip(thinned(whole.json, clip, self.thinning))
        return whole.to_glb()

    @property
    def named_clips(self) -> list[Animation]:
        return self.clips + [one for one in self.sources.values() if one.name and one.channels]


class Cutter:
    def __init__(
        self,
        scene: Document,
        clips: Sequence[Animation],
        props: Container[int],
        causes: dict[int, str],
        thinning: Thinning,
    ) -> None:
        """`props` are the nodes of all props. `causes` tell what makes each node move.

        Copies that move for the same cause share a model, and so the clips of the first.
        """
        self._scene, self._clips, self._props, self._causes = scene, clips, props, causes
        self._channels: dict[int, list[list[Channel]]] = defaultdict(lambda: [[] for _ in clips])
        for number, clip in enumerate(clips):
            for channel in clip.channels:
                self._channels[channel.node][number].append(channel)
        self._thinning = thinning
        self._digests: dict[int, str] = {}
        self._made: dict[Any, list[tuple[Floats, Model]]] = defaultdict(list)

    def nodes_of(self, node: int) -> list[int]:
        """Those of a prop, in the order that its model has them."""
        return subtree(self._scene.json, node, self._props)

    def moves(self, node: int) -> bool:
        return any(one.path in AT_REST for own in self._channels.get(node, ()) for one in own)

    def has_loose_skin(self, node: int) -> bool:
        """Whether a mesh in it follows bones that are not."""
        gltf = self._scene.json
        inside = set(self.nodes_of(node))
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

    def _own_motion(self, cut: Cut, channels: list[Channel]) -> Floats | None:
        """The node's matrices (keys, 4, 4) relative to its rest, if it is to have any."""
        node = self._scene.json["nodes"][cut.node]
        own = {one.path: one.values for one in channels if _moves(one, cut.node)}
        if not (cut.keeps_motion and own):
            return None
        return inverse(matrix_of(node)) @ compose(**rest_of(node) | own).reshape(-1, 4, 4)

    def model(self, cut: Cut) -> Model:
        """A new one has no name yet."""
        gltf = self._scene.json
        indices = self.nodes_of(cut.node)
        nodes = [gltf["nodes"][one] for one in indices]
        motions = (self._own_motion(cut, own) for own in self._channels.get(cut.node, ()))
        motion = [one for one in motions if one is not None]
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
        alike.append((numbers, self._cut(cut, indices)))
        return alike[-1][1]

    def _inner_cause(self, index: int, cut: Cut) -> str:
        paths = {one.path for own in self._channels.get(index, ()) for one in own}
        inner = paths - AT_REST.keys() if index == cut.node else paths
        return self._causes.get(index, "") if inner else ""

    def _for_model(self, cut: Cut, copier: Copier, clip: Animation) -> Animation:
        copies = (copier.channel(one) for one in clip.channels if not _moves(one, cut.node))
        channels = list(filter(None, copies))
        if (motion := self._own_motion(cut, clip.channels)) is not None:
            own = {one.path for one in clip.channels if _moves(one, cut.node)}
            channels += [Channel(0, *one) for one in decompose(motion).items() if one[0] in own]
        return replace(clip, channels=channels)

    def _cut(self, cut: Cut, indices: list[int]) -> Model:
        copier, sources = Copier(self._scene), cut.sources()
        copier.tree(indices, origin=cut.world)
        for path in AT_REST:
            copier.into.json["nodes"][0].pop(path, None)
        played = {one.pointer for source in sources.values() for one in source.channels}
        found = [self._channels[index] for index in (*indices, NO_NODE) if index in self._channels]
        clips = [
            replace(clip, channels=[c for own in found for c in own[n] if c.pointer not in played])
            for n, clip in enumerate(self._clips)
        ]
        clips = [own for clip in clips if (own := self._for_model(cut, copier, clip)).channels]
        sources = {key: self._for_model(cut, copier, one) for key, one in sources.items()}
        moves = any(_moves(c, 0) for clip in (*clips, *sources.values()) for c in clip.channels)
        root = copier.into.add("nodes", {"name": "Prop", "children": [0]}) if moves else 0
        reaches = {new: self._thinning.reaches.get(old, 0) for old, new in copier.nodes.items()}
        document = copier.finish("Model", [root])
        vrm_springs.copy_springs(self._scene, document, copier.nodes)
        return Model("", document, clips, sources, replace(self._thinning, reaches=reaches))


def _moves(channel: Channel, node: int) -> bool:
    return channel.node == node and channel.path in AT_REST
