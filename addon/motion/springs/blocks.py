"""Springs laid out so that numpy steps them all at once.

A block is a set of springs that push on each other, and is solved as one small dense system.
Blocks of one size make a batch, which costs the same number of numpy calls as a single block.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ..arrays import Bools, Floats, Ints, columns
from ..components import connected_components
from .model import Springs

# Up to this size, a rig's blocks are padded to share a batch: calls cost more than arithmetic.
_SMALL = 12

# A batch of more slots than this is split, to stay in the processor's cache.
_LARGE = 1500


def depths_of(parents: Ints) -> Ints:
    depths = np.zeros(len(parents), int)
    for spring, parent in enumerate(parents):
        if parent >= 0:
            depths[spring] = depths[parent] + 1
    return depths


class Batch:
    """Blocks of one size. Its slots are numbered block after block; spare ones are inert."""

    def __init__(self, blocks: list[list[int]], size: int, freedoms: int, parents: Ints) -> None:
        """`freedoms` is 2 for springs that only turn, and 3 where they change length too."""
        self.count, self.size, self.freedoms = len(blocks), size, freedoms
        self.slots = self.count * size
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

        self.roots = np.arange(self.slots)
        for level in self.levels:
            self.roots[level] = self.roots[self.parents[level]]

        above = np.tile(np.eye(size), (self.count, 1))
        for level in self.levels:
            above[level] += above[self.parents[level]]
        self._carried_by = above.reshape(self.count, size, size)
        self.carries = self._carried_by.swapaxes(1, 2).copy()
        """(blocks, size, size): 1 where the row's spring is the column's, or carries it."""

        reach, self.rounds = np.append(self.parents, -1), []
        """Ancestors (slots + 1,) that multiply up whole chains in log(depth) rounds, or -1."""
        for _ in range(int(depths.max()).bit_length()):
            self.rounds.append(reach)
            reach = reach[reach]

    def gather(self, values: np.ndarray, spare: Floats | float) -> np.ndarray:
        """Values (times, springs, ...) by slot."""
        by_slot = columns(values, self._sources)
        by_slot[:, ~self.used] = spare
        return by_slot

    def below(self, rows: Floats) -> Floats:
        """For rows (width, slots), each slot's sum over itself and all that it carries."""
        return self._summed(rows, self._carried_by)

    def above(self, rows: Floats) -> Floats:
        """The same over itself and all that carry it."""
        return self._summed(rows, self.carries)

    def _summed(self, rows: Floats, members: Floats) -> Floats:
        shape = len(rows), self.count, self.size
        sums = np.empty(shape)
        np.matmul(rows.reshape(shape).swapaxes(0, 1), members, sums.swapaxes(0, 1))
        return sums.reshape(rows.shape)

    def blocked(self, values: np.ndarray) -> np.ndarray:
        """Values (slots, ...) as (blocks, size, width)."""
        return values.reshape(self.count, self.size, -1)

    def any_in_block(self, flags: Bools) -> Bools:
        """For each block, whether any of its slots' flags (slots, ...) is set."""
        return flags.reshape(self.count, -1).any(axis=1)

    def carried(self, values: Floats) -> Floats:
        """For each slot, the sum of values (slots, ...) over itself and all that it carries."""
        return (self.carries @ self.blocked(values)).reshape(values.shape)


def blocks_of(springs: Springs) -> list[list[int]]:
    pairs = [(one, parent) for one, parent in enumerate(springs.parents.tolist()) if parent >= 0]
    pairs += springs.links.tolist()
    bumping = np.flatnonzero(springs.use("bump"))
    pairs += [(a, b) for a, b in pairwise(bumping) if springs.rigs[a] == springs.rigs[b]]
    for collider in springs.colliders:
        if collider.carrier >= 0:
            pairs += [(collider.carrier, spring) for spring in collider.springs]
    return connected_components(range(len(springs.parents)), pairs)


def make_batches(springs: Springs) -> list[Batch]:
    """A block's padding depends on its own rig alone, so its rounding errors do too."""
    elastic = springs.use("stretch") | springs.use("rope")
    blocks = blocks_of(springs)
    kinds = [(springs.rigs[block[0]], 3 if elastic[block].any() else 2) for block in blocks]
    padding: dict[tuple[int, int], int] = defaultdict(int)
    for block, kind in zip(blocks, kinds, strict=True):
        if len(block) <= _SMALL:
            padding[kind] = max(padding[kind], len(block))

    alike, linked = defaultdict(list), set(springs.links.ravel().tolist())
    for block, kind in zip(blocks, kinds, strict=True):
        # Cloth is chaotic, so it must not share even the shapes of its arrays with another rig.
        owner = kind[0] if linked.intersection(block) else None
        alike[max(len(block), padding[kind]), kind[1], owner].append(block)
    batches = []
    for (size, freedoms, _), some in alike.items():
        parts = -(-len(some) * size // _LARGE)
        batches += [
            Batch(own, size, freedoms, springs.parents)
            for n in range(parts)
            if (own := some[n::parts])
        ]
    return batches
