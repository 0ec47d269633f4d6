"""This module finds the parts of a skeleton that should swing, by name and by shape."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from . import bone_names
from .arrays import Floats, dot, norm, unit
from .bone_names import ARM, BODY, CONTROL, HEAD, HIPS, SIDES, TRUNK, keyword_in
from .components import connected_components

_SHEETS = ("cape", "skirt", "flag")
_PAIRED = ("bust", "butt", "cheek")
JIGGLING = (*_PAIRED, "belly", "backpack")
"""These kinds of part jiggle in place. They are part of the body that cloth and hair lie on."""
# These words also name bones of the body, as "Belly" does in a spine.
_FLESH = (*JIGGLING, "fin", "feather")

# Without skin to go by, a gap of this many times the usual one between chains parts two cloths.
_WIDEST_GAP = 2.5

# These limits apply to chains that are found by shape. A tail needs `_MIN_BONES` bones, and so do
# the chains of a cloth that has fewer than five. In any chain, the longest bone is at most
# `_MAX_LENGTH_RATIO` times the shortest, and the cosine of each bend exceeds `_MIN_BEND_COSINE`.
_MIN_BONES, _MAX_LENGTH_RATIO, _MIN_BEND_COSINE = 4, 2.5, 0.7

Chain = tuple[str, ...]
"""A `Chain` lists the names of its bones, from the root to the tip."""

SkinNeighbors = Callable[[set[str]], Mapping[str, set[str]]]
"""This maps each of some bones that has skin to those among them whose skin touches its own."""


@dataclass(frozen=True)
class Bone:
    """A `Bone` holds what the search for swinging parts needs to know about one bone."""

    name: str
    parent: str | None
    head: Floats
    """This is the world position (3,) of the bone's head in the rest pose."""
    is_free: bool
    """A bone is free to swing if it deforms and IK does not move it."""
    label: str = ""
    """If this is not empty, it is read in place of the name to tell what the bone is."""


@dataclass(frozen=True)
class Part:
    """A `Part` is a piece of a skeleton that should swing, such as a tail or a skirt."""

    kind: str
    """This is the name of the spring preset that suits the part."""
    chains: tuple[Chain, ...]
    """Most parts have one chain. A cloth has all the chains that hang side by side."""


class _Skeleton:
    """A `_Skeleton` looks up bones and their children by name, and judges chains by their shape."""

    def __init__(self, bones: list[Bone]) -> None:
        self.bones = {bone.name: bone for bone in bones}
        self.children: dict[str | None, list[str]] = defaultdict(list)
        for bone in bones:
            self.children[bone.parent].append(bone.name)

    def chains(self, kinds: dict[str, str]) -> list[Chain]:
        """Group bones into chains, each running from parent to child through bones of one kind.

        `kinds` maps the name of each bone to include to its kind of part, such as "hair". At a
        fork, each branch starts a chain of its own.
        """
        below = {
            name: [child for child in self.children[name] if kinds.get(child) == kind]
            for name, kind in kinds.items()
        }
        chains = [[name] for name in kinds if below.get(self.bones[name].parent or "") != [name]]
        for chain in chains:
            while len(below[chain[-1]]) == 1:
                chain += below[chain[-1]]
        return list(map(tuple, chains))

    def heads(self, chain: Chain) -> Floats:
        return np.array([self.bones[name].head for name in chain])

    def label(self, name: str) -> str:
        return self.bones[name].label or name

    def says(self, name: str, keywords: tuple[str, ...]) -> bool:
        return keyword_in(self.label(name), keywords) is not None

    def is_end_marker(self, name: str) -> bool:
        """Return whether a bone, such as "Tail_end", only shows where its parent ends."""
        return not self.children[name] and self.says(name, bone_names.END_MARKERS)

    def ancestors(self, name: str) -> Iterator[str]:
        """Yield a bone's ancestors, nearest first."""
        while parent := self.bones[name].parent:
            yield (name := parent)

    def descendants(self, name: str) -> list[str]:
        names = list(self.children[name])
        for below in names:
            names += self.children[below]
        return names

    def hangs_from(self, name: str, keywords: tuple[str, ...]) -> bool:
        return any(self.says(above, keywords) for above in self.ancestors(name))

    def kind_by_name(self, name: str) -> str | None:
        """Return the kind of part that a bone's name suggests, unless its place says otherwise."""
        kind, word = bone_names.part_in(self.label(name))
        if word == "bow":  # It may be a weapon.
            is_worn = self.hangs_from(name, (*HEAD, *HIPS)) and not self.hangs_from(name, ARM)
            is_strung = any(self.says(other, ("string", "bowstring")) for other in self.bones)
            return kind if is_worn and not is_strung else None
        if kind in _FLESH and (not self.bones[name].parent or self._carries_body(name, kind)):
            return None
        if kind in _PAIRED and self._holds_both_sides(name):
            return None
        if kind in ("butt", "backpack") and not self._is_on_trunk(name, word):
            return None
        if word == "pectoral" and not any(self.says(other, ARM) for other in self.bones):
            return "fin"
        return kind

    def _holds_both_sides(self, name: str) -> bool:
        """Tell whether a bone, such as "Breast_Root", is only the parent of a left and a right."""
        sided = [child for child in self.children[name] if self.says(child, SIDES)]
        return len(sided) > 1 and not self.says(name, SIDES)

    def _is_on_trunk(self, name: str, word: str | None) -> bool:
        """Tell whether a bone is on the trunk, unlike a bag in the hand or the butt of a rifle."""
        if self.hangs_from(name, (*ARM, *HEAD)):
            return False
        return word in ("backpack", "rucksack") or self.hangs_from(name, TRUNK)

    def _carries_body(self, name: str, kind: str | None) -> bool:
        """Tell whether other parts of the body hang from a bone. Gear may hang from a pack.

        Two deforming bones whose names tell nothing are taken for trinkets, such as a buckle.
        """
        others = [
            below
            for below in self.descendants(name)
            if bone_names.part_in(self.label(below))[0] != kind and not self.is_end_marker(below)
        ]
        if kind == "backpack":
            return any(self.says(below, (*HEAD, *ARM, *TRUNK)) for below in others)
        has_many = sum(self.bones[below].is_free for below in others) > 2
        return has_many or any(self.says(below, BODY) for below in others)

    def kind_in_place(self, chain: Chain, kind: str) -> str:
        """Correct the kind that a chain's name suggests by what the chain hangs from."""
        above = [n for n in self.ancestors(chain[0]) if not bone_names.part_in(self.label(n))[0]]
        if not above:
            return kind
        if (
            kind == "tail"
            and self.says(above[0], HEAD)
            and self.hangs_from(above[0], ("neck", "首"))
        ):
            return "hair"
        is_coat = kind == "cape" and self.says(chain[0], ("coat",))
        return "skirt" if is_coat and self.says(above[0], HIPS) else kind

    def is_head(self, name: str) -> bool:
        """Tell whether a bone is the head or is on it, by its name or else by its place.

        A head is near the top, beyond the forks of the legs and the arms, and is not one of a pair.
        """
        if self.says(name, HEAD) or self.hangs_from(name, HEAD):
            return True
        forks = [above for above in self.ancestors(name) if len(self.children[above]) > 2]
        if len(forks) < 2 or self.says(name, BODY):
            return False
        heights = self.heads(tuple(self.bones))[:, 2]
        offset, size = self.bones[name].head - self.bones[forks[0]].head, np.ptp(heights)
        return bool(unit(offset)[2] > 0.8 and self.bones[name].head[2] > heights.max() - size / 5)

    def is_tail_of_spine(self, chain: Chain) -> bool:
        """Tell whether a chain of spine bones leads backward from the first bone of the spine."""
        hips = self.bones[chain[0]].parent
        if not hips or not self.says(hips, ("spine",)) or self.hangs_from(hips, ("spine",)):
            return False
        forward = [n for n in self.children[hips] if n != chain[0] and self.says(n, ("spine",))]
        if not forward or not self.looks_loose(chain):
            return False
        points = self.heads((hips, forward[0], chain[-1]))
        ahead, behind = unit(points[1:] - points[0])
        carries_more = len(self.descendants(forward[0])) > len(chain)
        return bool(carries_more and dot(ahead, behind) < -0.3 and behind[2] < 0.5)

    def looks_loose(self, chain: Chain) -> bool:
        """Return whether a chain is shaped like a part that swings, such as a tail, and not a limb.

        Such a chain has three or more bones of similar length that lie nearly in line. Its last
        bone has no children, and it does not hang from a hand, an arm or a wing.
        """
        if self.children[chain[-1]] or len(chain) < 3:
            return False
        if self.hangs_from(chain[0], ARM):
            return False
        segments = np.diff(self.heads(chain), axis=0)
        lengths, directions = norm(segments), unit(segments)
        is_even = lengths.max() <= _MAX_LENGTH_RATIO * lengths.min()
        return bool(is_even and dot(directions[1:], directions[:-1]).min() > _MIN_BEND_COSINE)

    def kinds_by_shape(self, chains: list[Chain]) -> dict[Chain, str]:
        """Guess from each chain's shape what kind of part it is, such as "tail" or "skirt".

        The chains have the same parent bone, and have passed `looks_loose`. A chain that fits no
        kind is left out of the result.
        """
        heads = {chain: self.heads(chain) for chain in chains}
        rises = {chain: unit(points[-1] - points[0])[2] for chain, points in heads.items()}
        if self.is_head(self.bones[chains[0][0]].parent or chains[0][0]):
            return {chain: "antenna" if rises[chain] > 0.5 else "hair" for chain in chains}
        min_chains = 3 if min(map(len, chains)) >= _MIN_BONES else 5
        if len(chains) >= min_chains and all(rise < -0.5 for rise in rises.values()):
            _, is_ring = order_across_cloth(np.array([points[-1] for points in heads.values()]))
            return dict.fromkeys(chains, "skirt" if is_ring else "cape")
        # Chains of equal size are pairs of limbs, and a chain that rises is a neck.
        sizes = np.array([norm(np.ptp(points, axis=0)) for points in heads.values()])
        unpaired = compress(chains, np.isclose(sizes[:, None], sizes, rtol=0.02).sum(axis=1) == 1)
        tails = [chain for chain in unpaired if len(chain) >= _MIN_BONES and rises[chain] < 0.5]
        return dict.fromkeys(tails, "tail")

    def skirt_on_thighs(self, siblings: Mapping[str | None, list[Chain]]) -> list[Chain]:
        """Return the chains that form a ring between them, though they hang from both thighs.

        `siblings` has the chains that passed `looks_loose`, by their parent.
        """
        for hips in self.bones:
            thighs = [name for name in self.children[hips] if name in siblings]
            if len(thighs) < 2:
                continue
            chains = [chain for name in (hips, *thighs) for chain in siblings.get(name, ())]
            ends = {chain: self.heads(chain)[[0, -1]] for chain in chains}
            top = self.bones[hips].head[2] - norm(np.ptp(self.heads(tuple(thighs)), axis=0))
            chains = [c for c, (a, b) in ends.items() if unit(b - a)[2] < -0.5 and a[2] > top]
            if len(chains) >= 6 and order_across_cloth(np.array([ends[c][1] for c in chains]))[1]:
                return chains
        return []

    def cloth_key(self, chain: Chain) -> tuple[str | None, ...]:
        """Return what the chains of one cloth have in common: their word, layer and limb."""
        label = self.label(chain[0])
        limb = [above for above in self.ancestors(chain[0]) if self.says(above, (*ARM, *HEAD))]
        return (bone_names.part_in(label)[1], bone_names.layer_in(label), *limb[-1:])

    def _near_pairs(self, chains: list[Chain], kind: str) -> list[tuple[Chain, Chain]]:
        """Return the pairs of chains that are close enough to be in one cloth."""
        lines = [self.heads(chain) for chain in chains]
        middles = np.array([line.mean(axis=0) for line in lines])
        gaps = norm(middles[:, None] - middles) + np.diag(np.full(len(chains), np.inf))
        if len(chains) == 2:  # Two chains at the waist are flaps, which a leg passes between.
            length = max(norm(line[-1] - line[0]) for line in lines)
            return [(chains[0], chains[1])] * bool(kind != "skirt" and gaps.min() < 2 * length)
        widest = _WIDEST_GAP * np.median(gaps.min(axis=1))
        return [(chains[a], chains[b]) for a, b in np.argwhere(gaps <= widest)]

    def cloths(self, chains: list[Chain], kind: str, skin: SkinNeighbors) -> list[list[Chain]]:
        """Split chains of one name into separate cloths, by their skin or else by their gaps."""
        by_tip = {chain[-1]: chain for chain in chains}
        forks = [(by_tip[tip], c) for c in chains if (tip := self.bones[c[0]].parent) in by_tip]
        columns = [chain for chain in chains if all(chain != above for above, _ in forks)]
        if len(columns) < 2:
            return [chains]
        # Flaps are sewn together at the top, so the first bone of a chain does not count.
        lower = {chain: set(chain[1:] or chain) for chain in columns}
        neighbors = skin(set().union(*lower.values()))
        touched = {c: set().union(*(neighbors.get(n, ()) for n in lower[c])) for c in columns}
        pairs = [(a, b) for a, b in combinations(columns, 2) if touched[a] & lower[b]]
        # A skirt of many separate strips is still woven, or the legs would slip between them.
        if not all(touched.values()) or (not pairs and len(columns) > 2):
            pairs = self._near_pairs(columns, kind)
        return connected_components(chains, pairs + forks)


def order_across_cloth(points: Floats) -> tuple[list[int], bool]:
    """Sort the chains of a cloth so that neighbors are adjacent, and tell if they form a ring.

    `points` (chains, 3) has one position on each chain. The result is the chains' indices in order,
    and True for a closed ring such as a skirt or False for an open sheet such as a cape.
    """
    centered = points - points.mean(axis=0)
    _, spread, axes = np.linalg.svd(centered)
    flat = centered @ axes[:2].T
    if len(points) < 3 or spread[1] < 0.1 * spread[0]:
        return np.argsort(flat[:, 0]).tolist(), False
    order = np.argsort(np.arctan2(flat[:, 1], flat[:, 0]))
    gaps = norm(points[order] - np.roll(points[order], 1, axis=0))
    is_ring = len(points) > 3 and gaps.max() < 1.6 * np.median(gaps)
    return np.roll(order, -gaps.argmax()).tolist(), bool(is_ring)


def _chains_by_name(skeleton: _Skeleton, named: dict[str, str]) -> dict[Chain, str]:
    kinds = {
        name: kind
        for name, kind in named.items()
        if not (skeleton.is_end_marker(name) and skeleton.bones[name].parent in named)
    }
    # More than a pair of cheeks are the controls of a face, which must stay with its lips and lids.
    cheeks = {name: kind for name, kind in kinds.items() if kind == "cheek"}
    if len(skeleton.chains(cheeks)) > 2:
        kinds = {name: kind for name, kind in kinds.items() if name not in cheeks}
    chains = skeleton.chains(kinds)
    return {chain: skeleton.kind_in_place(chain, kinds[chain[0]]) for chain in chains}


def _chains_by_shape(skeleton: _Skeleton, names: list[str]) -> dict[Chain, str]:
    spine = [name for name in names if skeleton.says(name, ("spine",))]
    tails = filter(skeleton.is_tail_of_spine, skeleton.chains(dict.fromkeys(spine, "")))
    kinds = dict.fromkeys(tails, "tail")

    others = [name for name in names if not skeleton.says(name, (*BODY, *CONTROL))]
    siblings = defaultdict(list)
    for chain in skeleton.chains(dict.fromkeys(others, "")):
        # A chain that has no parent hangs from its own first bone.
        loose = chain if skeleton.bones[chain[0]].parent else chain[1:]
        if loose and skeleton.looks_loose(loose):
            siblings[skeleton.bones[loose[0]].parent].append(loose)
    skirt = skeleton.skirt_on_thighs(siblings)
    for chains in siblings.values():
        if rest := [chain for chain in chains if chain not in skirt]:
            kinds |= skeleton.kinds_by_shape(rest)
    return kinds | dict.fromkeys(skirt, "skirt")


def find_parts(bones: list[Bone], skin: SkinNeighbors = lambda _: {}) -> list[Part]:
    """Return the parts of a skeleton that should swing, found first by name and then by shape."""
    skeleton = _Skeleton(bones)
    free = [bone.name for bone in bones if bone.is_free]
    named = {name: kind for name in free if (kind := skeleton.kind_by_name(name))}
    kinds = _chains_by_name(skeleton, named)
    kinds |= _chains_by_shape(skeleton, [name for name in free if name not in named])

    grouped = defaultdict(list)
    for chain, kind in kinds.items():
        grouped[kind, skeleton.cloth_key(chain) if kind in _SHEETS else chain].append(chain)
    return [
        Part(kind, tuple(cloth))
        for (kind, _), chains in grouped.items()
        for cloth in skeleton.cloths(chains, kind, skin)
    ]
