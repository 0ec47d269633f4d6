"""This module finds the sheets of cloth that links make of chains.

The surface between two springs that lie side by side in a sheet is a panel, which collides.
"""

from collections import defaultdict

import numpy as np

from ..arrays import Floats, Ints, norm
from ..components import depths_of
from .model import Springs


def _side_by_side(springs: Springs, tips: Floats) -> dict[int, list[int]]:
    """Map each spring of a sheet to its one or two neighbors across that sheet.

    A link joins its two springs, and the springs above them. The shortest links come first, so that
    one which runs aslant or skips a chain to stiffen the cloth makes no panel.
    """
    parents, depths, links = springs.parents.tolist(), depths_of(springs.parents), springs.links

    def are_in_one_line(a: int, b: int) -> bool:
        upper, lower = sorted((a, b), key=depths.__getitem__)
        for _ in range(depths[lower] - depths[upper]):
            lower = parents[lower]
        return upper == lower

    lengths = norm(tips[links[:, 0]] - tips[links[:, 1]])
    neighbors: dict[int, list[int]] = defaultdict(list)
    for a, b in links[lengths.argsort(kind="stable")].tolist():
        while min(a, b) >= 0 and b not in neighbors[a] and not are_in_one_line(a, b):
            if 2 in (len(neighbors[a]), len(neighbors[b])):
                break
            neighbors[a].append(b)
            neighbors[b].append(a)
            a, b = parents[a], parents[b]
    return neighbors


def next_across(springs: Springs, tips: Floats) -> Ints:
    """Return for each spring the next spring across its sheet, or -1.

    `tips` (springs, 3) are the springs' world positions. Each row of a sheet runs one way.
    """
    beside = np.full(len(springs.parents), -1)
    if not len(springs.links):
        return beside
    neighbors = _side_by_side(springs, tips)
    # Open rows are walked from an end. What is left after them are rings.
    for spring in sorted(neighbors, key=lambda spring: (len(neighbors[spring]), spring)):
        while neighbors[spring]:
            beside[spring] = following = neighbors[spring].pop(0)
            neighbors[following].remove(spring)
            spring = following
    return beside
