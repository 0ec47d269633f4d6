"""This module finds the indices at a path in glTF's JSON, however malformed that is."""

from collections.abc import Iterator
from typing import cast

from ..files import Json

Reference = tuple[Json | list[int], str | int]
"""This is a JSON object or array, and the key under which it holds an index."""


def references_at(holder: object, path: str) -> Iterator[Reference]:
    """Yield the whole numbers at a path such as "skins/*/joints/*". A star stands for every key."""
    if not isinstance(holder, dict | list):
        return
    first, _, rest = path.partition("/")
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if first in ("*", key):
            if rest:
                yield from references_at(value, rest)
            elif type(value) is int:
                yield holder, key


def index_at(reference: Reference) -> int:
    holder, key = reference
    return cast(dict[str | int, int], holder)[key]
