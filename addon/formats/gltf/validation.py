"""Refuses a glTF file that would hang Blender's importer, exhaust its memory or mislead it."""

from math import hypot
from pathlib import Path
from typing import Any

from ...motion.settings import Setting, Values, by_key
from .. import size_limits
from ..validation import Checker, Where
from .document import ELEMENT_BYTES, Document

_INSTANCING = "EXT_mesh_gpu_instancing"

_PARTS = {"mesh": "meshes", "skin": "skins", "camera": "cameras"}

_PLACE = by_key(
    Setting("translation", "", (0, 0, 0), "", "vector"),
    Setting("rotation", "", (0, 0, 0, 1), "", "direction"),
    Setting("scale", "", (1, 1, 1), "", "vector"),
    Setting("matrix", "", (0,) * 16, "", "vector"),
)


def read(path: Path) -> Document:
    """A file from elsewhere. What is not checked here, the importer refuses by itself."""
    document, checker = Document(path), Checker(f"{path}: cannot be opened: ")
    gltf = checker.table(document.json, ())
    _check_extensions(gltf, (), checker)
    counts = _accessor_counts(gltf, checker)
    _check_nodes(gltf, counts, checker)
    checker.raise_faults()
    return document


def _check_extensions(holder: Values, where: Where, checker: Checker) -> None:
    where = (*where, "extensions")
    for name, one in checker.table(holder.get("extensions", {}), where).items():
        checker.table(one, (*where, name))


def _accessor_counts(gltf: Values, checker: Checker) -> list[int]:
    views = [
        checker.index(view.get("byteLength"), (*at, "byteLength"))
        for at, view in checker.tables(gltf, "bufferViews", ())
    ]
    counts, unstored = [], 0
    for at, accessor in checker.tables(gltf, "accessors", ()):
        counts.append(count := checker.index(accessor.get("count"), (*at, "count")))
        size = ELEMENT_BYTES.get((str(accessor.get("type")), str(accessor.get("componentType"))), 1)
        if accessor.get("bufferView") is None:
            unstored += count
            continue
        faults = len(checker.faults)
        view = checker.index(accessor["bufferView"], (*at, "bufferView"), len(views))
        if len(checker.faults) == faults and count * size > views[view]:
            checker.refuse(
                (*at, "count"), f"is {count:,}, and its data holds {views[view] // size:,}"
            )
    checker.within(size_limits.UNSTORED, unstored, ("accessors",))
    return counts


def _instances(node: Values, where: Where, counts: list[int], checker: Checker) -> int:
    """The importer makes an object of each."""
    for key in ("extensions", _INSTANCING, "attributes"):
        where = (*where, key)
        node = inner if isinstance(inner := node.get(key), dict) else {}
    used = [checker.index(one, (*where, key), len(counts)) for key, one in node.items()]
    return max((counts[one] for one in used if counts), default=0)


def _check_nodes(gltf: Values, counts: list[int], checker: Checker) -> None:
    nodes = checker.tables(gltf, "nodes", (), size_limits.NODES)
    parents: dict[int, list[int]] = {}
    total = len(nodes)
    sizes = {key: len(checker.tables(gltf, kind, ())) for key, kind in _PARTS.items()}
    for number, (at, node) in enumerate(nodes):
        # The importer makes bones with no axes of one that is far off.
        if not 0.5 < hypot(*checker.part(node, at, _PLACE)["rotation"]) < 2:
            checker.refuse((*at, "rotation"), "must be a quaternion of length 1")
        _check_extensions(node, at, checker)
        for key in filter(node.__contains__, sizes):
            checker.index(node[key], (*at, key), sizes[key])
        total += _instances(node, at, counts, checker)
        if not _is_text(node.get("name", "")):
            checker.refuse((*at, "name"), "must be text")
        for child in checker.indices(node, "children", at, len(nodes)):
            parents.setdefault(child, []).append(number)
    for at, skin in checker.tables(gltf, "skins", ()):
        checker.indices(skin, "joints", at, len(nodes))
    if checker.faults or not checker.within(size_limits.NODES, total, ("nodes",)):
        return
    for child, above in parents.items():
        if above[1:]:
            checker.refuse(
                ("nodes", child), f"is a child of both node {above[0]} and node {above[1]}"
            )
    depths, ring = size_limits.depths(parents)
    if ring:
        checker.refuse(("nodes", min(ring)), "is among its own children")
    checker.within(size_limits.DEPTH, max(depths.values(), default=0), ("nodes",))


def _is_text(name: Any) -> bool:
    return (
        isinstance(name, str)
        and "\0" not in name
        and name == name.encode(errors="replace").decode()
    )
