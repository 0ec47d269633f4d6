"""Springs laid out so that numpy steps them all at once.

A block is a set of springs that push on each other, and is solved as one small dense system.
Blocks of one size make a batch, which costs the same number of numpy calls as a single block.
"""

from collections import defaultdict

import numpy as np

from ..arrays import Floats, Ints
from .model import Springs

# Up to this size, a rig's blocks are padded to share a batch: calls cost more than arithmetic.
_SMALL = 12


def depths_of(parents: Ints) -> Ints:
    depths = np.zeros(len(parents), int)
    for spring, parent in enumerate(parents):
        if parent >= 0:
            depths[spring] = depths[parent] + 1
    return depths


class Batch:
    """Blocks of one size. Its slots are numbered block after block; spare ones are inert."""

    def __init__(self, blocks: list[list[int]], size: int, parents: Ints) -> None:
        self.count, self.size = len(blocks), size
        members = np.array([block + [-1] * (size - len(block)) for block in blocks]).ravel()
        self.used = members >= 0
        self.springs = members[self.used]
        self._sources = np.where(self.used, members, members[0])
        self.slot_of = np.full(len(parents) + 1, -1)
        self.slot_of[self.springs] = np.flatnonzero(self.used)
        self.parents = np.where(self.used, self.slot_of[parents[members]], -1)

        depths = depths_of(self.parents)
        self.levels = [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]
        """The slots at each depth below the roots."""

        above = np.tile(np.eye(size), (self.count, 1))
        for level in self.levels:
            above[level] += above[self.parents[level]]
        self.carries = above.reshape(self.count, size, size).swapaxes(1, 2).copy()
        """(blocks, size, size): 1 where the row's spring is the column's, or carries it."""

        self.rounds = self._scan_rounds(depths)

    def _scan_rounds(self, depths: Ints) -> list[tuple[Ints, Ints]]:
        """Pairs of slots and ancestors that multiply up whole chains in log(depth) rounds."""
        rounds = []
        reach = self.parents.copy()  # The nearest ancestor that a slot's product still lacks.
        for bit in range(int(depths.max()).bit_length()):
            slots = np.flatnonzero(depths >> bit & 1)
            rounds.append((slots, reach[slots]))
            reach[slots] = reach[reach[slots]]
        return rounds

    def gather(self, values: Floats, spare: Floats | float) -> Floats:
        """Values (times, springs, ...) by slot."""
        by_slot = values[:, self._sources]
        by_slot[:, ~self.used] = spare
        return by_slot

    def blocked(self, values: Floats) -> Floats:
        """Values (slots, ...) as (blocks, size, width)."""
        return values.reshape(self.count, self.size, -1)

    def carried(self, values: Floats) -> Floats:
        """For each slot, the sum of values (slots, ...) over itself and all that it carries."""
        return (self.carries @ self.blocked(values)).reshape(values.shape)


def make_batches(springs: Springs) -> list[Batch]:
    """A block's padding depends on its own rig alone, so its rounding errors do too."""
    roots = np.arange(len(springs.parents))
    blocks = defaultdict(list)
    for spring, parent in enumerate(springs.parents):
        if parent >= 0:
            roots[spring] = roots[parent]
        blocks[roots[spring]].append(spring)

    padding: dict[int, int] = defaultdict(int)
    for root, block in blocks.items():
        if len(block) <= _SMALL:
            padding[springs.rigs[root]] = max(padding[springs.rigs[root]], len(block))

    by_size = defaultdict(list)
    for root, block in blocks.items():
        by_size[max(len(block), padding[springs.rigs[root]])].append(block)
    return [Batch(alike, size, springs.parents) for size, alike in by_size.items()]
