"""This module finds the glTF node that carries an object or a bone, and its place on that node."""

import numpy as np
from bpy.types import Depsgraph, Object

from ....errors import Problem
from ....formats.files import Json
from ....formats.gltf.axes import TO_GLTF
from ....motion.arrays import Floats, compose, inverse
from ...blender.hierarchy import ObjectOrBone, walk_up
from ...springs.carriers import parent_of
from ..gltf.node_map import NodeMap, node_axes


class NodePlaces:
    """A `NodePlaces` places things on the nodes of a document, as `depsgraph` has them."""

    def __init__(
        self, gltf: Json, nodes: NodeMap, depsgraph: Depsgraph, warnings: list[Problem]
    ) -> None:
        self._gltf, self._nodes, self._depsgraph, self._warnings = gltf, nodes, depsgraph, warnings

    def world(self, obj: Object, bone: str = "") -> Floats:
        """Return the world matrix (4, 4) of an object or of its bone."""
        evaluated = obj.evaluated_get(self._depsgraph)
        world = evaluated.matrix_world
        return np.array(world @ evaluated.pose.bones[bone].matrix if bone else world)

    def carrier(self, item: ObjectOrBone) -> tuple[int | None, Floats]:
        """Return the nearest node at or above an item, and its matrix (4, 4) in Blender's world.

        A skinned mesh is passed over. None stands for the document's scene.
        """
        for above in walk_up(item, parent_of):
            node = self._nodes.node_of(above)
            if node is not None and above.bone:
                return node, self.world(*above)
            if node is not None and "skin" not in self._gltf["nodes"][node]:
                return node, self.world(above.obj) @ node_axes(above.obj)
        return None, TO_GLTF.T

    def place(self, item: ObjectOrBone) -> tuple[int | None, Floats]:
        """Return an item's carrier, and its matrix (4, 4) on that. Warn if it moves by itself."""
        obj = item.obj
        is_moved = obj.animation_data or obj.constraints or obj.swaykit_idle
        if is_moved and obj not in self._nodes.objects and self._nodes.node_of(item) is None:
            text = "it does not render, so live springs miss this collider's own motion"
            self._warnings.append(Problem.warning("live-collider-lost", obj.name, text))
        node, node_world = self.carrier(item)
        return node, compose(inverse(node_world), self.world(*item))
