"""This module refuses glTF that would hang Blender's importer, exhaust its memory or mislead it."""

import re
from math import hypot
from pathlib import Path

from ...motion.settings import Setting, by_key
from .. import size_limits
from ..files import Json
from ..validation import Checker, JsonPath
from .document import ELEMENT_BYTES, Document

_NODE_REFERENCES = {"mesh": "meshes", "skin": "skins", "camera": "cameras"}

_TRANSFORM = by_key(
    Setting("translation", "", (0, 0, 0), "", "vector"),
    Setting("rotation", "", (0, 0, 0, 1), "", "direction"),
    Setting("scale", "", (1, 1, 1), "", "vector"),
    Setting("matrix", "", (0,) * 16, "", "vector"),
)


def read(path: Path) -> Document:
    """Read a glTF file that may be damaged or hostile, and raise an error if it is unsafe.

    This checks only for faults that would hang Blender's importer, exhaust its memory or give a
    wrong result. The importer reports other faults itself.
    """
    document, checker = Document(path), Checker(f"{path}: cannot be opened: ")
    gltf = checker.table(document.json, ())
    _check_extensions(gltf, (), checker)
    _check_nodes(gltf, _accessor_counts(gltf, checker), checker)
    checker.raise_faults()
    return document


def _check_extensions(parent: Json, where: JsonPath, checker: Checker) -> None:
    """Check that the "extensions" of a JSON object, and each extension in it, are objects."""
    where = (*where, "extensions")
    for name, extension in checker.table(parent.get("extensions", {}), where).items():
        checker.table(extension, (*where, name))


def _accessor_counts(gltf: Json, checker: Checker) -> list[int]:
    """Return each accessor's count of elements, and refuse a count that its data cannot hold."""
    views = checker.tables(gltf, "bufferViews", ())
    lengths = [checker.index_at(view, "byteLength", at) for at, view in views]
    counts, unstored = [], 0
    for at, accessor in checker.tables(gltf, "accessors", ()):
        counts.append(count := checker.index_at(accessor, "count", at))
        size = ELEMENT_BYTES.get((str(accessor.get("type")), str(accessor.get("componentType"))), 1)
        if accessor.get("bufferView") is None:
            unstored += count
            continue
        fault_count = len(checker.faults)
        view = checker.index_at(accessor, "bufferView", at, len(views))
        if len(checker.faults) == fault_count and count > (capacity := lengths[view] // size):
            checker.refuse((*at, "count"), f"is {count:,}, and its data holds {capacity:,}")
    checker.within(size_limits.UNSTORED, unstored, ("accessors",))
    return counts


def _instance_count(node: Json, where: JsonPath, counts: list[int], checker: Checker) -> int:
    """Return how many GPU instances a node has. Blender's importer makes an object of each."""
    for key in ("extensions", "EXT_mesh_gpu_instancing", "attributes"):
        where = (*where, key)
        node = inner if isinstance(inner := node.get(key), dict) else {}
    accessors = [checker.index_at(node, key, where, len(counts)) for key in node]
    return max((counts[index] for index in accessors if counts), default=0)


def _check_nodes(gltf: Json, counts: list[int], checker: Checker) -> None:
    """Record a fault for each node with an invalid transform, name or index, and for bad nesting.

    No node may have two parents or be its own ancestor, and the number and the depth of the nodes
    must be within the size limits. `counts` gives the number of elements in each accessor.
    """
    nodes = checker.tables(gltf, "nodes", (), size_limits.NODES)
    parents: dict[int, list[int]] = {}
    object_count = len(nodes)
    sizes = {key: len(checker.tables(gltf, kind, ())) for key, kind in _NODE_REFERENCES.items()}
    for index, (at, node) in enumerate(nodes):
        # A quaternion that is far from length 1 makes the importer build bones with no axes.
        if not 0.5 < hypot(*checker.subset(node, at, _TRANSFORM)["rotation"]) < 2:
            checker.refuse((*at, "rotation"), "must be a quaternion of length 1")
        _check_extensions(node, at, checker)
        for key in filter(node.__contains__, sizes):
            checker.index_at(node, key, at, sizes[key])
        object_count += _instance_count(node, at, counts, checker)
        # Blender cannot store a null character or a lone surrogate.
        name = node.get("name", "")
        if not isinstance(name, str) or re.search("[\0\ud800-\udfff]", name):
            checker.refuse((*at, "name"), "must be text")
        for child in checker.indices(node, "children", at, len(nodes)):
            parents.setdefault(child, []).append(index)
    for at, skin in checker.tables(gltf, "skins", ()):
        checker.indices(skin, "joints", at, len(nodes))
    if checker.faults or not checker.within(size_limits.NODES, object_count, ("nodes",)):
        return
    for child, (first, *rest) in parents.items():
        if rest:
            checker.refuse(("nodes", child), f"is a child of both node {first} and node {rest[0]}")
    depths, cycle = size_limits.depths_or_cycle(parents)
    if cycle:
        checker.refuse(("nodes", min(cycle)), "is among its own children")
    checker.within(size_limits.DEPTH, max(depths.values(), default=0), ("nodes",))
