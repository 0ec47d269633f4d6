"""This module extracts the props' models from a scene's GLB, one model for each distinct prop."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ...motion.arrays import Floats, inverse
from ..files import Json
from ..gltf import vrm_springs
from ..gltf.axes import compose, decompose
from ..gltf.document import DEFAULT_TRANSFORM, NO_NODE, Animation, Channel, Document, transform_of
from ..gltf.key_reduction import KeyReduction, reduce_clip
from ..gltf.subset import Copier, matrix_of, subtree

# Blender derives a child's transform from single-precision world matrices, so copies differ a bit.
_TOLERANCE, _TOLERANCE_PER_METER = 1e-4, 4e-7

AnimatorClips = dict[Hashable, Animation]
"""This maps keys that a prop's copies share to what its animators and tweens play."""


@dataclass(frozen=True)
class PropSource:
    """A `PropSource` describes one prop whose model is to be extracted from the scene's GLB."""

    node: int
    world: Floats
    """This is the world matrix (4, 4) of the prop's node, in glTF's axes."""
    keeps_motion: bool
    """If this is true, the map does not move the prop, so its node's channels go in the model."""
    label: str = ""
    """Props with different labels never share a model."""
    sources: Callable[[], AnimatorClips] = dict
    """This function samples the prop's animators and tweens, and runs only for a new model."""


@dataclass(eq=False)
class Model:
    """A `Model` holds the glTF document and the clips that one or more identical props share."""

    name: str
    document: Document
    clips: list[Animation]
    """These are the scene's clips that move the model. They are not yet in the document."""
    sources: AnimatorClips
    reduction: KeyReduction

    def to_glb(self) -> bytes:
        """Return the model's GLB file, with its named clips added and their keys reduced."""
        document = self.document.copy()
        for clip in self.named_clips:
            document.add_clip(reduce_clip(document.json, clip, self.reduction))
        return document.to_glb()

    @property
    def named_clips(self) -> list[Animation]:
        """Return the scene's clips and then the animators'. A tween has no name, and is no clip."""
        return self.clips + [clip for clip in self.sources.values() if clip.name and clip.channels]


class ModelExtractor:
    """A `ModelExtractor` extracts props from a scene's GLB, and gives equal props one model."""

    def __init__(
        self,
        scene: Document,
        clips: Sequence[Animation],
        props: Container[int],
        causes: dict[int, str],
        reduction: KeyReduction,
    ) -> None:
        """Prepare to extract the props whose root nodes are `props`.

        `causes` maps each node to a text that describes the actions and settings that move it.
        Copies that move for the same cause share a model, and so get the clips of the first copy.
        """
        self._scene, self._clips, self._props, self._causes = scene, clips, props, causes
        self._channels: dict[int, list[list[Channel]]] = defaultdict(lambda: [[] for _ in clips])
        """`_channels` maps each animated node to a list of its channels for each clip."""
        for index, clip in enumerate(clips):
            for channel in clip.channels:
                self._channels[channel.node][index].append(channel)
        self._reduction = reduction
        self._digests: dict[int, str] = {}
        self._models: dict[Hashable, list[tuple[Floats, Model]]] = defaultdict(list)

    def nodes_of(self, node: int) -> list[int]:
        """Return the nodes of the prop whose root is `node`, in the order that its model has."""
        return subtree(self._scene.json, node, self._props)

    def _animated_paths(self, node: int) -> set[str]:
        """Return the paths, such as "rotation" or "weights", that any clip animates on a node."""
        return {channel.path for channels in self._channels.get(node, ()) for channel in channels}

    def moves(self, node: int) -> bool:
        """Return whether any clip animates a node's translation, rotation or scale."""
        return not self._animated_paths(node).isdisjoint(DEFAULT_TRANSFORM)

    def has_loose_skin(self, node: int) -> bool:
        """Return whether a prop has a mesh that is skinned to joints outside the prop."""
        gltf, inside = self._scene.json, set(self.nodes_of(node))
        skins = {gltf["nodes"][index].get("skin") for index in inside} - {None}
        return not all(inside.issuperset(gltf["skins"][skin]["joints"]) for skin in skins)

    def _mesh_digest(self, node: Json) -> str:
        """Return a text that is equal for nodes whose meshes are the same."""
        if "mesh" not in node:
            return ""
        mesh = self._scene.json["meshes"][node["mesh"]]
        if "skin" in node:  # Skinned vertices are in the world, so they differ between copies.
            return repr((mesh.get("name"), [part.get("material") for part in mesh["primitives"]]))
        if node["mesh"] not in self._digests:
            digest = hashlib.sha256(repr(mesh.get("weights")).encode())
            for part in mesh["primitives"]:
                digest.update(repr((part.get("material"), list(part["attributes"]))).encode())
                groups = [part["attributes"], *part.get("targets", ())]
                accessors = [index for group in groups for index in group.values()]
                for index in accessors + ([part["indices"]] if "indices" in part else []):
                    digest.update(self._scene.values(index).tobytes())
            self._digests[node["mesh"]] = digest.hexdigest()
        return self._digests[node["mesh"]]

    def _signature(self, index: int, cut: PropSource) -> Hashable:
        """Return what must be equal between matching nodes of two props that share a model."""
        node, paths = self._scene.json["nodes"][index], self._animated_paths(index)
        child_count = sum(child not in self._props for child in node.get("children", ()))
        # The motion of the root is compared by its values, and all other motion by its cause.
        is_animated = paths - DEFAULT_TRANSFORM.keys() if index == cut.node else paths
        cause = self._causes.get(index, "") if is_animated else ""
        return self._mesh_digest(node), child_count, cause

    def _root_motion(self, cut: PropSource, channels: list[Channel]) -> Floats | None:
        """Return a prop's matrices (keys, 4, 4) relative to its rest, if its model is to move."""
        node = self._scene.json["nodes"][cut.node]
        values = {channel.path: channel.values for channel in channels if _moves(channel, cut.node)}
        if not (cut.keeps_motion and values):
            return None
        return inverse(matrix_of(node)) @ compose(**transform_of(node) | values).reshape(-1, 4, 4)

    def model(self, cut: PropSource) -> Model:
        """Return the model of an identical earlier prop, or else a new model with no name yet."""
        indices = self.nodes_of(cut.node)
        matrices = [matrix_of(self._scene.json["nodes"][index]) for index in indices[1:]]
        motions = (self._root_motion(cut, clip) for clip in self._channels.get(cut.node, ()))
        matrices += [motion for motion in motions if motion is not None]
        numbers = np.concatenate([[0], *map(np.ravel, matrices)])
        signatures = tuple(self._signature(index, cut) for index in indices)
        candidates = self._models[cut.label, signatures, len(numbers)]
        tolerance = _TOLERANCE + _TOLERANCE_PER_METER * np.abs(cut.world).max()
        for other_numbers, model in candidates:
            if np.abs(other_numbers - numbers).max() <= tolerance:
                return model
        candidates.append((numbers, self._extract(cut, indices)))
        return candidates[-1][1]

    def _retarget(self, cut: PropSource, copier: Copier, clip: Animation) -> Animation:
        """Return the part of a scene's clip that animates a prop, aimed at the model's nodes."""
        inner = (channel for channel in clip.channels if not _moves(channel, cut.node))
        channels = list(filter(None, map(copier.retarget, inner)))
        if (motion := self._root_motion(cut, clip.channels)) is not None:
            paths = {channel.path for channel in clip.channels if _moves(channel, cut.node)}
            parts = decompose(motion)
            channels += [Channel(0, path, parts[path]) for path in parts if path in paths]
        return replace(clip, channels=channels)

    def _extract(self, cut: PropSource, indices: list[int]) -> Model:
        """Copy a prop's nodes, clips and live springs into a new model that rests at the origin."""
        copier, sources = Copier(self._scene), cut.sources()
        copier.tree(indices, origin=cut.world)
        for path in DEFAULT_TRANSFORM:
            copier.into.json["nodes"][0].pop(path, None)
        played = {channel.pointer for source in sources.values() for channel in source.channels}
        by_node = [self._channels[node] for node in (*indices, NO_NODE) if node in self._channels]
        clips = []
        for clip, *groups in zip(self._clips, *by_node, strict=True):
            channels = [channel for channel in chain(*groups) if channel.pointer not in played]
            clips.append(self._retarget(cut, copier, replace(clip, channels=channels)))
        clips = [clip for clip in clips if clip.channels]
        sources = {key: self._retarget(cut, copier, source) for key, source in sources.items()}
        moves = any(
            _moves(channel, 0) for clip in (*clips, *sources.values()) for channel in clip.channels
        )
        root = copier.into.add("nodes", {"name": "Prop", "children": [0]}) if moves else 0
        reaches = {new: self._reduction.reaches.get(old, 0) for old, new in copier.nodes.items()}
        document = copier.finish("Model", [root])
        vrm_springs.copy_springs(self._scene, document, copier.nodes)
        return Model("", document, clips, sources, replace(self._reduction, reaches=reaches))


def _moves(channel: Channel, node: int) -> bool:
    """Return whether a channel animates the translation, rotation or scale of a node."""
    return channel.node == node and channel.path in DEFAULT_TRANSFORM
