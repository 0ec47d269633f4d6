"""Sorts things into the groups that pairs of them join."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def groups(items: Iterable[Item], pairs: Iterable[tuple[Item, Item]]) -> list[list[Item]]:
    """The groups, and the items in each, keep the order of `items`."""
    leaders = {item: item for item in items}

    def leader(item: Item) -> Item:
        while leaders[item] != item:
            leaders[item] = item = leaders[leaders[item]]
        return item

    for one, other in pairs:
        leaders[leader(one)] = leader(other)
    found = defaultdict(list)
    for item in leaders:
        found[leader(item)].append(item)
    return list(found.values())
