"""This module copies nodes out of a GLB that Blender wrote, with all that they use and no more."""

import json
import re
from collections.abc import Callable, Container
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ...motion.arrays import Floats, inverse, transposed, unit
from ..files import Json
from .axes import compose
from .document import (
    DEFAULT_TRANSFORM,
    ELEMENT_ARRAY_BUFFER,
    INSTANCING,
    VARIANTS,
    Channel,
    Document,
    transform_of,
)

TRIANGLES = 4
PLACED_ATTRIBUTES = ("POSITION", "NORMAL", "TANGENT")
"""These vertex attributes change when a mesh is moved."""
_POINTER_OWNER = "(materials|lights|cameras)/([0-9]+)"
LIGHTS = "KHR_lights_punctual"


def matrix_of(node: Json) -> Floats:
    """Return a glTF node's local matrix (4, 4), in whichever form the node gives it."""
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    return compose(**transform_of(node))


def subtree(gltf: Json, root: int, excluded: Container[int] = ()) -> list[int]:
    """Return a node and its descendants, parents first, without the `excluded` branches."""
    indices = [root]
    for index in indices:
        indices += [
            child for child in gltf["nodes"][index].get("children", ()) if child not in excluded
        ]
    return indices


def remove_trees(gltf: Json, roots: list[int]) -> None:
    """Delete nodes with their descendants and their skins, from a document that has no clips."""
    removed = {index for root in roots for index in subtree(gltf, root)}
    kept = (index for index in range(len(gltf["nodes"])) if index not in removed)
    nodes = {old: new for new, old in enumerate(kept)}
    gltf["nodes"] = [gltf["nodes"][index] for index in nodes]
    old_skins = gltf.pop("skins", [])
    whole = (index for index, skin in enumerate(old_skins) if removed.isdisjoint(skin["joints"]))
    skins = {old: new for new, old in enumerate(whole)}
    gltf |= {"skins": [old_skins[index] for index in skins]} if skins else {}
    for kind, key in (("scenes", "nodes"), ("nodes", "children"), ("skins", "joints")):
        for item in gltf.get(kind, ()):
            if indices := [nodes[index] for index in item.pop(key, ()) if index in nodes]:
                item[key] = indices
            for name, numbers in (("skin", skins), ("skeleton", nodes)):
                if (index := item.pop(name, None)) in numbers:
                    item[name] = numbers[index]


def transformed(name: str, values: Floats, matrix: Floats, *, is_morph: bool) -> Floats:
    """Apply a matrix to a POSITION, NORMAL or TANGENT attribute, or to a morph target's deltas."""
    linear = matrix[:3, :3]
    if name == "POSITION":
        return values @ linear.T + (0.0 if is_morph else matrix[:3, 3])
    transform = inverse(linear).T if name == "NORMAL" else linear
    vectors = values[:, :3] @ transform.T / np.cbrt(abs(np.linalg.det(transform)) or 1)
    if is_morph:
        return vectors
    vectors = np.where(vectors.any(axis=1)[:, None], unit(vectors), values[:, :3])
    return np.hstack([vectors, values[:, 3:] * (-1 if np.linalg.det(linear) < 0 else 1)])


class Copier:
    """A `Copier` builds a new glTF document, `into`, from some of the nodes of another document."""

    def __init__(self, source: Document) -> None:
        self._source, self.into = source, Document()
        self._copied: dict[tuple[str, int, bytes], int] = {}
        self.nodes: dict[int, int] = {}
        """`nodes` maps the index of each node that `tree` has copied to the index of its copy."""

    def _copy(
        self, kind: str, index: int, edit: Callable[[Json], None], matrix: Floats | None = None
    ) -> int:
        """Copy an entry of the top-level list `kind`, such as "meshes", and return its new index.

        `edit` changes the copy in place before it is added. `matrix` is the transform that `edit`
        applies, if any. A second call with the same entry and matrix returns the first copy's
        index.
        """
        key = kind, index, b"" if matrix is None else matrix.tobytes()
        if key not in self._copied:
            item = deepcopy(self._source.json[kind][index])
            edit(item)
            self._copied[key] = self.into.add(kind, item)
        return self._copied[key]

    def _copy_references(self, item: object) -> None:
        """Copy the resources that `item` refers to, and change its indices to those of the copies.

        `item` is the JSON of a copied material, texture, image or accessor, or a value inside it.
        """
        if not isinstance(item, dict):
            return
        for key, value in item.items():
            if key == "bufferView":
                view = self._source.json["bufferViews"][value]
                item[key] = self.into.add_view(self._source.view(value), **view)
            elif key in ("source", "sampler"):
                item[key] = self._resource("images" if key == "source" else "samplers", value)
            elif key.endswith("Texture"):
                value["index"] = self._resource("textures", value["index"])
            elif key != "extras":
                self._copy_references(value)

    def _resource(self, kind: str, index: int) -> int:
        """Copy a material, texture, image, sampler, camera or accessor. Return its new index."""
        return self._copy(kind, index, self._copy_references)

    def _attributes(self, attributes: Json, matrix: Floats | None, *, is_morph: bool) -> None:
        """Copy the accessors of vertex attributes, and point `attributes` at the copies."""
        for name, index in attributes.items():
            if matrix is None or name not in PLACED_ATTRIBUTES:
                attributes[name] = self._resource("accessors", index)
            else:
                values = transformed(name, self._source.values(index), matrix, is_morph=is_morph)
                attributes[name] = self.into.add_attribute(name, values)

    def _indices(self, index: int, *, flipped: bool) -> int:
        """Copy an accessor of vertex indices. `flipped` reverses the winding of its triangles."""
        if not flipped:
            return self._resource("accessors", index)
        component = self._source.json["accessors"][index]["componentType"]
        corners = self._source.values(index).reshape(-1, 3)[:, ::-1]
        return self.into.add_accessor(corners, "SCALAR", component, target=ELEMENT_ARRAY_BUFFER)

    def _of_extension(self, extension: str, kind: str, index: int) -> int:
        """Copy an entry of an extension's list, such as its "lights", and return its new index."""
        items = self.into.json.setdefault("extensions", {}).setdefault(extension, {kind: []})[kind]
        if self._copied.setdefault((kind, index, b""), len(items)) == len(items):
            items.append(self._source.json["extensions"][extension][kind][index])
        return self._copied[kind, index, b""]

    def _variants(self, primitive: Json) -> None:
        """Copy a primitive's material variants, and drop any other extension that it has."""
        if variants := primitive.pop("extensions", {}).get(VARIANTS):
            primitive["extensions"] = {VARIANTS: variants}
            for mapping in variants["mappings"]:
                mapping["material"] = self._resource("materials", mapping["material"])
                names = mapping["variants"]
                mapping["variants"] = [self._of_extension(VARIANTS, "variants", i) for i in names]

    def mesh(
        self, index: int, matrix: Floats | None, *, rewind: bool = False, morphs: bool = True
    ) -> int:
        """Copy a mesh, transform its vertices by `matrix` if given, and return its new index.

        If `rewind` is true and the matrix mirrors the mesh, the winding of the triangles is
        reversed, so that they still face outward. Without `morphs` it loses its morph targets.
        """
        mirrors = rewind and matrix is not None and bool(np.linalg.det(matrix) < 0)

        def edit(mesh: Json) -> None:
            for holder in () if morphs else (mesh, *mesh["primitives"]):
                holder.pop("weights", None)
                holder.pop("targets", None)
            for primitive in mesh["primitives"]:
                self._attributes(primitive["attributes"], matrix, is_morph=False)
                for target in primitive.get("targets", ()):
                    self._attributes(target, matrix, is_morph=True)
                if "indices" in primitive:
                    flipped = mirrors and primitive.get("mode", TRIANGLES) == TRIANGLES
                    primitive["indices"] = self._indices(primitive["indices"], flipped=flipped)
                if "material" in primitive:
                    primitive["material"] = self._resource("materials", primitive["material"])
                self._variants(primitive)

        return self._copy("meshes", index, edit, matrix)

    def _skin(self, index: int, origin: Floats | None) -> int:
        """Copy a skin whose joints have already been copied, and return its new index.

        If `origin` is given, the skinned vertices are being moved from world space into the space
        of that matrix (4, 4). The inverse bind matrices are changed to match.
        """

        def edit(skin: Json) -> None:
            skin["joints"] = [self.nodes[joint] for joint in skin["joints"]]
            skin.pop("skeleton", None)
            binds = transposed(self._source.values(skin["inverseBindMatrices"]).reshape(-1, 4, 4))
            binds = binds if origin is None else binds @ origin
            skin["inverseBindMatrices"] = self.into.add_accessor(transposed(binds), "MAT4")

        return self._copy("skins", index, edit)

    def _node_extensions(self, extensions: Json) -> Json:
        """Copy a node's light and its GPU instances, and return the "extensions" of its copy."""
        copy = deepcopy(extensions)
        if LIGHTS in copy:
            copy[LIGHTS]["light"] = self._of_extension(LIGHTS, "lights", copy[LIGHTS]["light"])
        if INSTANCING in copy:
            self._attributes(copy[INSTANCING]["attributes"], None, is_morph=False)
        return copy

    def retarget(self, channel: Channel) -> Channel | None:
        """Return a pointer's channel for the copy of its target, or None if there is no copy."""
        start, kind, index, rest = re.split(_POINTER_OWNER, channel.path, maxsplit=1)
        copy = self._copied.get((kind, int(index), b""))
        return None if copy is None else replace(channel, path=f"{start}{kind}/{copy}{rest}")

    def tree(self, indices: list[int], origin: Floats | None = None) -> None:
        """Copy nodes with their meshes, skins, lights and cameras, in the order given.

        Skinned vertices, which are in world space, become relative to the world matrix `origin`.
        """
        first = len(self.into.json.get("nodes", ()))
        self.nodes |= {index: copy for copy, index in enumerate(indices, start=first)}
        for index in indices:
            node = dict(self._source.json["nodes"][index])
            if "extensions" in node:
                node["extensions"] = self._node_extensions(node["extensions"])
            children = [self.nodes[old] for old in node.pop("children", ()) if old in self.nodes]
            if "mesh" in node:
                to_origin = inverse(origin) if "skin" in node and origin is not None else None
                node["mesh"] = self.mesh(node["mesh"], to_origin)
            if "camera" in node:
                node["camera"] = self._resource("cameras", node["camera"])
            if "skin" in node:
                node["skin"] = self._skin(node["skin"], origin)
            self.into.add("nodes", node | ({"children": children} if children else {}))

    def flat_tree(self, index: int, parent_matrix: Floats) -> int:
        """Copy a node and its descendants with every transform applied to the vertices.

        The tree must have no skin. Lights and cameras are left out. Return its root's new index.
        """
        source = self._source.json["nodes"][index]
        node = {
            key: value
            for key, value in source.items()
            if key not in (*DEFAULT_TRANSFORM, "extensions", "camera")
        }
        matrix = parent_matrix @ matrix_of(source)
        if "mesh" in node:
            node["mesh"] = self.mesh(node["mesh"], matrix, rewind=True)
        if "children" in node:
            node["children"] = [self.flat_tree(child, matrix) for child in node["children"]]
        return self.into.add("nodes", node)

    def finish(self, name: str, roots: list[int]) -> Document:
        """Return the new document, with one scene of these root nodes and the extensions in use."""
        gltf, scene = self.into.json, {"name": name, "nodes": roots} if roots else {"name": name}
        gltf["scene"] = self.into.add("scenes", scene)
        if notice := self._source.json["asset"].get("copyright"):
            gltf["asset"]["copyright"] = notice
        text = json.dumps(
            [gltf.get(key) for key in ("materials", "textures", "extensions", "nodes")]
        )
        for key in ("extensionsUsed", "extensionsRequired"):
            if used := [item for item in self._source.json.get(key, ()) if f'"{item}"' in text]:
                gltf[key] = used
        return self.into
