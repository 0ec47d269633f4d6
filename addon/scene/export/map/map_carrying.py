"""This module finds the node of another prop's model that a prop follows, as a lamp its lantern."""

from collections.abc import Container, Mapping

import numpy as np
from bpy.types import Object

from ....errors import Problem
from ....formats.files import Json
from ....formats.gltf import axes
from ....formats.gltf.nodes import parents_of
from ....formats.gltf.subset import matrix_of
from ....formats.map import map_file
from ....formats.map.models import ModelExtractor
from ....motion.arrays import Floats
from ....motion.key_reduction import matrices_of
from ...blender.hierarchy import ObjectOrBone, lineage, walk_up
from ..gltf.gltf_scene import GltfScene
from ..gltf.node_map import node_axes
from .map_layout import MapLayout


class Carriers:
    """A `Carriers` gives a prop its "attachment" to a joint, or to a part that moves."""

    def __init__(
        self,
        layout: MapLayout,
        gltf: GltfScene,
        extractor: ModelExtractor,
        ids: Mapping[Object, str],
        with_models: Container[str],
    ) -> None:
        """`ids` has the ID of each prop's object, and `with_models` the IDs that have a model."""
        self._layout, self._extractor, self._nodes = layout, extractor, gltf.nodes
        self._ids, self._with_models, self._gltf = ids, with_models, gltf.document.json
        self._parents = parents_of(self._gltf)
        self._roots = {gltf.nodes.objects[obj]: obj for obj in ids}

    def _attachment(self, holder: Object, node: int, matrix: Floats) -> Json:
        parts = (part[0].round(6).tolist() for part in axes.decompose(matrix[None]).values())
        place = self._extractor.nodes_of(self._nodes.objects[holder]).index(node)
        entry = {"prop": self._ids[holder], "node": place}
        entry |= zip(map_file.LOCAL_TRANSFORM, parts, strict=True)
        return {"attachment": map_file.rounded(entry)}

    def _on_joint(self, obj: Object) -> Json:
        attachment = self._layout.attachments[obj]
        holder = next((item for item in lineage(attachment.armature) if item in self._ids), None)
        joint = self._nodes.node_of(ObjectOrBone(attachment.armature, attachment.bone))
        if holder is None or joint is None or self._ids[holder] not in self._with_models:
            text = f'"{attachment.armature.name}" is in no model, so it is not attached in the map'
            self._layout.warnings.append(Problem.warning("prop-not-attached", obj.name, text))
            return {}
        return self._attachment(
            holder, joint, matrices_of(np.array(attachment.offset)) @ axes.TO_GLTF.T
        )

    def on_moving_part(self, obj: Object) -> Json:
        """Return the keys by which a prop follows a clip of the prop above it, if one moves it."""
        node = self._nodes.objects[obj]
        above = list(walk_up(node, self._parents.get))[1:]
        root = next((index for index in above if index in self._roots), None)
        if root is None or obj in self._layout.attachments or "base" in self._entry(obj):
            return {}
        holder = self._roots[root]
        inside = above[: above.index(root) + (not self._layout.is_moved_by_map(holder))]
        is_carried = bool(self.on_moving_part(holder))
        if self._ids[holder] not in self._with_models:
            return {"parent": self._ids[holder]} if is_carried else {}
        if not (is_carried or any(map(self._extractor.moves, inside))):
            return {}
        local = matrix_of(self._gltf["nodes"][node]) @ (axes.TO_GLTF @ node_axes(obj)).T
        return self._attachment(holder, above[0], local)

    def _entry(self, obj: Object) -> Json:
        return self._layout.entries[self._ids[obj]]

    def keys_of(self, obj: Object) -> Json:
        """Return the keys that make a prop follow a node of another's model, or none."""
        return self._on_joint(obj) if obj in self._layout.attachments else self.on_moving_part(obj)
