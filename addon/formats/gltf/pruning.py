"""This module deletes the meshes and the data that nothing refers to, from a GLB without clips.

It renumbers what is left, so it is only for documents whose extensions Swaykit knows.
"""

from collections.abc import Iterator

from ..files import Json
from .compaction import Reference, mesh_references, pack_binary
from .document import Document


def _keep_used(gltf: Json, kind: str, references: list[Reference]) -> None:
    """Delete the entries of a top-level list that none of these references leads to."""
    used = sorted({holder[key] for holder, key in references})
    numbers = {old: new for new, old in enumerate(used)}
    for holder, key in references:
        holder[key] = numbers[holder[key]]
    items = gltf.pop(kind, [])
    gltf |= {kind: [items[index] for index in used]} if used else {}


def _references(item: object, key: str) -> Iterator[Reference]:
    """Yield each place in some JSON that has this key, outside of `extras`."""
    if isinstance(item, dict):
        yield from [(item, key)] if key in item else ()
        item = [value for name, value in item.items() if name != "extras"]
    for value in item if isinstance(item, list) else ():
        yield from _references(value, key)


def prune(document: Document) -> None:
    gltf = document.json
    nodes = gltf.get("nodes", [])
    _keep_used(gltf, "meshes", [(node, "mesh") for node in nodes if "mesh" in node])
    _keep_used(gltf, "accessors", mesh_references(gltf))
    primitives = [item for mesh in gltf.get("meshes", ()) for item in mesh["primitives"]]
    holders = [gltf.get("accessors"), gltf.get("images"), primitives]
    _keep_used(gltf, "bufferViews", list(_references(holders, "bufferView")))
    pack_binary(document)
    if not document.binary:
        gltf.pop("buffers", None)
