"""Matches the nodes that Blender's glTF exporter wrote with their objects and bones."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...formats.gltf.axes import TO_GLTF
from ...motion.arrays import Floats


def own_axes(obj: Any) -> Floats:
    """Objects change their own axes to glTF's too. Lights, like bones, do not."""
    return np.eye(4) if obj.type == "LIGHT" else TO_GLTF.T


@dataclass
class Nodes:
    objects: dict[Any, int] = field(default_factory=dict)
    bones: dict[Any, dict[str, int]] = field(default_factory=dict)
    """For each armature, the node of each bone."""
    parents: dict[int, tuple[Any, str] | None] = field(default_factory=dict)
    """The object and bone ("" for none) above each node."""
    between: dict[Any, Floats] = field(default_factory=dict)
    """For some objects, the matrix of further nodes between them and their parents."""


def match_nodes(scene: Any, gltf: dict[str, Any]) -> Nodes:
    nodes = Nodes()
    joints = {joint for skin in gltf.get("skins", []) for joint in skin["joints"]}
    by_name = {obj.name: obj for obj in scene.objects}
    roots = [root for one in gltf.get("scenes", []) for root in one.get("nodes", [])]
    waiting: list[tuple[int, tuple[Any, str] | None]] = [(root, None) for root in roots]
    for index, above in waiting:
        node = gltf["nodes"][index]
        name = node.get("name")
        if index in joints:
            if not (above and above[0].pose and name in above[0].pose.bones):
                continue
            here = (above[0], name)
            nodes.bones.setdefault(above[0], {})[name] = index
        else:
            obj = by_name.get(name)
            # What a collection instance shows may have the name of an object in the scene.
            instanced = obj and above and above[0].is_instancer and obj.parent != above[0]
            if obj is None or obj in nodes.objects or instanced:
                continue
            here = (obj, "")
            nodes.objects[obj] = index
        nodes.parents[index] = above
        waiting.extend((child, here) for child in node.get("children", []))
    return nodes
