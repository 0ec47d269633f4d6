"""Copies nodes out of a GLB that Blender wrote, with all that they use and no more."""

import json
import re
from collections.abc import Callable, Container
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from ...motion.arrays import Floats, inverse, transposed, unit
from .axes import compose
from .document import AT_REST, NO_NODE, Channel, Document, rest_of

VERTICES, _INDICES = 34962, 34963
_TRIANGLES = 4
LIGHTS = "KHR_lights_punctual"

Item = dict[str, Any]


def matrix_of(node: Item) -> Floats:
    return compose(**rest_of(node))


def subtree(gltf: Item, root: int, but: Container[int] = ()) -> list[int]:
    """A node and those below it, parents first. The nodes in `but` are cut off."""
    found = [root]
    for index in found:
        found += [child for child in gltf["nodes"][index].get("children", ()) if child not in but]
    return found


def _moved(name: str, values: Floats, matrix: Floats, *, is_change: bool) -> Floats:
    """A vertex attribute under a matrix, or with `is_change` a morph target's."""
    linear = matrix[:3, :3]
    if name == "POSITION":
        return values @ linear.T + (0.0 if is_change else matrix[:3, 3])
    across = inverse(linear).T if name == "NORMAL" else linear
    turned = values[:, :3] @ across.T / np.cbrt(abs(np.linalg.det(across)) or 1)
    if is_change:
        return turned
    turned = np.where(turned.any(axis=1)[:, None], unit(turned), values[:, :3])
    return np.hstack([turned, values[:, 3:] * (-1 if np.linalg.det(linear) < 0 else 1)])


class Copier:
    def __init__(self, source: Document) -> None:
        self._source, self.into = source, Document()
        self._copied: dict[tuple[str, int, bytes], int] = {}
        self.nodes: dict[int, int] = {}
        """The number of each node's copy."""

    def _copy(
        self, kind: str, index: int, edit: Callable[[Item], None], matrix: Floats | None = None
    ) -> int:
        key = kind, index, b"" if matrix is None else matrix.tobytes()
        if key not in self._copied:
            item = deepcopy(self._source.json[kind][index])
            edit(item)
            self._copied[key] = self.into.add(kind, item)
        return self._copied[key]

    def _follow(self, item: Any) -> None:
        """Copy all that a material, texture, image or accessor refers to, at any depth."""
        for key, value in item.items() if isinstance(item, dict) else ():
            if key == "bufferView":
                view = self._source.json["bufferViews"][value]
                item[key] = self.into.add_view(self._source.view(value), **view)
            elif key in ("source", "sampler"):
                item[key] = self._part("images" if key == "source" else "samplers", value)
            elif key.endswith("Texture"):
                value["index"] = self._part("textures", value["index"])
            else:
                self._follow(value)

    def _part(self, kind: str, index: int) -> int:
        return self._copy(kind, index, self._follow)

    def _attributes(self, indices: Item, matrix: Floats | None, *, is_change: bool) -> None:
        for name, index in indices.items():
            if matrix is None or name not in ("POSITION", "NORMAL", "TANGENT"):
                indices[name] = self._part("accessors", index)
                continue
            values = _moved(name, self._source.values(index), matrix, is_change=is_change)
            indices[name] = self.into.add_accessor(
                values, f"VEC{values.shape[1]}", bounded=name == "POSITION", target=VERTICES
            )

    def _indices(self, index: int, *, flipped: bool) -> int:
        if not flipped:
            return self._part("accessors", index)
        number = self._source.json["accessors"][index]["componentType"]
        corners = self._source.values(index).reshape(-1, 3)[:, ::-1]
        return self.into.add_accessor(corners, "SCALAR", number=number, target=_INDICES)

    def mesh(self, index: int, matrix: Floats | None = None, *, rewind: bool = False) -> int:
        """With a matrix applied to its vertices. `rewind` keeps mirrored faces facing out."""
        mirrors = rewind and matrix is not None and bool(np.linalg.det(matrix) < 0)

        def edit(mesh: Item) -> None:
            for part in mesh["primitives"]:
                part.pop("extensions", None)
                self._attributes(part["attributes"], matrix, is_change=False)
                for target in part.get("targets", ()):
                    self._attributes(target, matrix, is_change=True)
                if "indices" in part:
                    flipped = mirrors and part.get("mode", _TRIANGLES) == _TRIANGLES
                    part["indices"] = self._indices(part["indices"], flipped=flipped)
                if "material" in part:
                    part["material"] = self._part("materials", part["material"])

        return self._copy("meshes", index, edit, matrix)

    def _skin(self, index: int, origin: Floats | None) -> int:
        def edit(skin: Item) -> None:
            skin["joints"] = [self.nodes[joint] for joint in skin["joints"]]
            skin.pop("skeleton", None)
            binds = transposed(self._source.values(skin["inverseBindMatrices"]).reshape(-1, 4, 4))
            binds = binds if origin is None else binds @ origin
            skin["inverseBindMatrices"] = self.into.add_accessor(transposed(binds), "MAT4")

        return self._copy("skins", index, edit)

    def _light(self, node: Item) -> Item:
        """The extensions of a node's copy."""
        if LIGHTS not in node.get("extensions", ()):
            return {}
        index = node["extensions"][LIGHTS]["light"]
        lights = self.into.json.setdefault("extensions", {LIGHTS: {"lights": []}})[LIGHTS]["lights"]
        if self._copied.setdefault(("lights", index, b""), len(lights)) == len(lights):
            lights.append(self._source.json["extensions"][LIGHTS]["lights"][index])
        return {"extensions": {LIGHTS: {"light": self._copied["lights", index, b""]}}}

    def channel(self, channel: Channel) -> Channel | None:
        """For the copy of its target, if that was copied."""
        if channel.node != NO_NODE:
            node = self.nodes.get(channel.node)
            return None if node is None else replace(channel, node=node)
        start, kind, index, rest = re.split("(materials|lights)/([0-9]+)", channel.path, maxsplit=1)
        number = self._copied.get((kind, int(index), b""))
        return None if number is None else replace(channel, path=f"{start}{kind}/{number}{rest}")

    def tree(self, indices: list[int], origin: Floats | None = None) -> None:
        """Copy nodes. `origin` is the world matrix that their skinned meshes are to be about."""
        first = len(self.into.json.get("nodes", ()))
        self.nodes |= {index: first + number for number, index in enumerate(indices)}
        for index in indices:
            node = self._source.json["nodes"][index]
            node = node | self._light(node)
            children = [self.nodes[one] for one in node.pop("children", ()) if one in self.nodes]
            if "mesh" in node:
                back = inverse(origin) if "skin" in node and origin is not None else None
                node["mesh"] = self.mesh(node["mesh"], back)
            if "skin" in node:
                node["skin"] = self._skin(node["skin"], origin)
            self.into.add("nodes", node | ({"children": children} if children else {}))

    def flat_tree(self, index: int, above: Floats) -> int:
        """Copy a node that has no skin below it, less its lights, with every transform applied."""
        source = self._source.json["nodes"][index]
        node = {key: one for key, one in source.items() if key not in (*AT_REST, "extensions")}
        matrix = above @ matrix_of(source)
        if "mesh" in node:
            node["mesh"] = self.mesh(node["mesh"], matrix, rewind=True)
        if "children" in node:
            node["children"] = [self.flat_tree(child, matrix) for child in node["children"]]
        return self.into.add("nodes", node)

    def finish(self, name: str, roots: list[int]) -> Document:
        gltf = self.into.json
        gltf["scene"] = self.into.add(
            "scenes", {"name": name} | ({"nodes": roots} if roots else {})
        )
        text = json.dumps([gltf.get("materials"), gltf.get("textures"), gltf.get("extensions")])
        for key in ("extensionsUsed", "extensionsRequired"):
            if used := [one for one in self._source.json.get(key, ()) if f'"{one}"' in text]:
                gltf[key] = used
        return self.into
