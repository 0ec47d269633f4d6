"""Lists of settings, which library overrides can add to but not shorten."""

from contextlib import suppress
from typing import Any


def add_item(items: Any) -> Any:
    """An override finds the entries that it added by their names, so each gets its own."""
    taken = {item.name for item in items}
    item = items.add()
    item.name = next(name for name in map(str, range(len(items))) if name not in taken)
    return item


def resized(items: Any, size: int) -> tuple[list[Any], list[Any]]:
    """The entries to fill in, and those past them that are a library's and cannot be removed."""
    for index in reversed(range(size, len(items))):
        with suppress(TypeError):
            items.remove(index)
    for _ in range(size - len(items)):
        add_item(items)
    return items[:size], items[size:]
