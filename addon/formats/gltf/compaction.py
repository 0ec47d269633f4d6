"""This module deletes the data of the animation keys that a glTF document no longer uses.

An unknown extension may refer to any accessor or buffer view by its index. So only those that
belong to animations are deleted or renumbered, and all others keep their indices.
"""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from ..files import Json
from .document import ELEMENT_BYTES, FLOAT, INSTANCING, Document, meshopt_of

Reference = tuple[Json, str]
"""This is a JSON object, and the key under which it holds an index."""

# glTF has no way to leave a gap in a list, so these fill one.
_UNUSED_ACCESSOR = {"componentType": FLOAT, "count": 1, "type": "SCALAR"}
_UNUSED_VIEW = {"buffer": 0, "byteLength": 4}


def key_accessors(gltf: Json) -> set[int]:
    """Return the accessors that hold the keys of a document's animations."""
    return {holder[key] for holder, key in _key_references(gltf)}


def _key_references(gltf: Json) -> list[Reference]:
    samplers = (item for animation in gltf.get("animations", ()) for item in animation["samplers"])
    return [(sampler, key) for sampler in samplers for key in ("input", "output")]


def mesh_references(gltf: Json) -> list[Reference]:
    """Return each place where a mesh, a skin or some GPU instances use an accessor."""
    primitives = [item for mesh in gltf.get("meshes", ()) for item in mesh.get("primitives", ())]
    instanced = (node.get("extensions", {}).get(INSTANCING, {}) for node in gltf.get("nodes", ()))
    tables = [item.get("attributes", {}) for item in (*primitives, *instanced)]
    tables += [target for item in primitives for target in item.get("targets", ())]
    places = [(table, name) for table in tables for name in table]
    places += [(item, "indices") for item in primitives]
    places += [(skin, "inverseBindMatrices") for skin in gltf.get("skins", ())]
    return [(holder, key) for holder, key in places if key in holder]


def _view_references(accessors: Iterable[Json]) -> list[Reference]:
    holders = [
        holder
        for item in accessors
        for holder in (
            item,
            *(item["sparse"][key] for key in ("indices", "values") if "sparse" in item),
        )
    ]
    return [(holder, "bufferView") for holder in holders if "bufferView" in holder]


def _close_gaps(
    items: list[Json], gaps: set[int], movable: list[Reference], fixed: set[int], filler: Json
) -> None:
    """Delete the entries `gaps` from a list, by moving the last entries into their places.

    Only an entry that `movable` refers to, and that is not `fixed`, is moved.
    """
    may_move = sorted({holder[key] for holder, key in movable} - fixed)
    moves = {}
    for gap in sorted(gaps):
        if not may_move or may_move[-1] < gap:
            break
        moves[last := may_move.pop()] = gap
        items[gap] = items[last]
    for holder, key in movable:
        holder[key] = moves.get(holder[key], holder[key])
    gaps = (gaps | moves.keys()) - set(moves.values())
    while len(items) - 1 in gaps:
        items.pop()
    for gap in gaps & set(range(len(items))):
        items[gap] = dict(filler)


def _leave_wasteful_views(document: Document, live: list[Json], views: set[int]) -> None:
    """Copy the `live` accessors out of those of these views that they fill less than half of."""
    gltf, sizes = document.json, dict.fromkeys(views, 0)
    users = [item for item in live if item.get("bufferView") in views]
    lengths = [
        item["count"] * ELEMENT_BYTES[item["type"], str(item["componentType"])] for item in users
    ]
    for accessor, length in zip(users, lengths, strict=True):
        sizes[accessor["bufferView"]] += length
    data = {
        index: document.view(index)
        for index, size in sizes.items()
        if 0 < size < (view := gltf["bufferViews"][index])["byteLength"] / 2
        and not (meshopt_of(view) or "byteStride" in view)
    }
    for accessor, length in zip(users, lengths, strict=True):
        if accessor["bufferView"] in data:
            start = accessor.pop("byteOffset", 0)
            accessor["bufferView"] = document.add_view(
                data[accessor["bufferView"]][start : start + length]
            )


def pack_binary(document: Document) -> None:
    """Delete the bytes that are in no view. Views that overlap go on sharing their bytes."""
    # A meshopt view has compressed bytes, and may also have plain ones for older readers.
    both = (
        item for view in document.json.get("bufferViews", ()) for item in (view, meshopt_of(view))
    )
    views = [item for item in both if item and item["buffer"] == 0]
    spans: list[list[int]] = []
    for start, length in sorted((view.get("byteOffset", 0), view["byteLength"]) for view in views):
        start, end = start // 4 * 4, -(-(start + length) // 4) * 4
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    starts = [start for start, _ in spans]
    new_starts = list(accumulate((end - start for start, end in spans), initial=0))
    offsets = [view.get("byteOffset", 0) for view in views]
    for view, span in zip(views, np.searchsorted(starts, offsets, "right") - 1, strict=True):
        if shift := starts[span] - new_starts[span]:
            view["byteOffset"] -= shift
    document.binary = bytearray().join(document.binary[start:end] for start, end in spans)


def drop_unused(document: Document, accessors: set[int]) -> None:
    """Delete those of these accessors that nothing uses any more, with their data."""
    gltf = document.json
    fixed, keys = {holder[key] for holder, key in mesh_references(gltf)}, key_accessors(gltf)
    if not (dead := accessors - keys - fixed):
        return
    items = gltf["accessors"]

    def views_of(indices: Iterable[int]) -> set[int]:
        return {holder[key] for holder, key in _view_references(items[i] for i in indices)}

    live = [items[index] for index in sorted(keys - fixed)]
    fixed_views = views_of(set(range(len(items))) - dead - (keys - fixed))
    emptied = views_of(dead) - fixed_views
    _leave_wasteful_views(document, live, emptied)
    emptied -= views_of(keys)
    _close_gaps(items, dead, _key_references(gltf), fixed, _UNUSED_ACCESSOR)
    _close_gaps(
        gltf.get("bufferViews", []), emptied, _view_references(live), fixed_views, _UNUSED_VIEW
    )
    pack_binary(document)
    for kind in ("accessors", "bufferViews"):
        if not gltf.get(kind):
            gltf.pop(kind, None)
    if not document.binary:
        gltf.pop("buffers", None)
