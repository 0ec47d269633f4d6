"""This module finds the parts of a skeleton that should swing, by name and by shape."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from .arrays import Floats, dot, norm, unit

# fmt: off
_PARTS = {
    "hair": ("hair", "ponytail", "pigtail", "twintail", "braid", "bang", "fringe", "ahoge", "mane",
             "beard", "dread", "髪"),
    "ear": ("ear", "耳"),
    "antenna": ("antenna", "antennae", "feeler", "whisker", "tentacle", "tassel", "plume"),
    "skirt": ("skirt", "dress", "robe", "kilt", "apron", "loincloth", "coattail", "スカート"),
    "cape": ("cape", "cloak", "mantle", "coat", "scarf", "ribbon", "sash", "veil", "マント"),
    "flag": ("flag", "banner", "pennant"),
    "rope": ("rope",),
    "tail": ("tail", "尻尾", "しっぽ"),
}
_BODY = (
    "root", "hip", "pelvis", "spine", "chest", "torso", "abdomen", "waist", "belly", "stomach",
    "body", "neck", "head", "jaw", "chin", "mouth", "lip", "tongue", "teeth", "nose", "eye", "lid",
    "brow", "cheek", "face", "shoulder", "clavicle", "arm", "upperarm", "lowerarm", "forearm",
    "elbow", "wrist", "hand", "palm", "finger", "thumb", "index", "middle", "ring", "pinky",
    "little", "leg", "upleg", "thigh", "knee", "shin", "calf", "ankle", "foot", "toe", "heel",
    "wing", "breast", "bust",
)
_CONTROL = (
    "ik", "fk", "ctrl", "ctl", "control", "target", "pole", "mch", "org", "tweak", "master", "wgt",
    "vis", "helper", "collider", "socket",
)
# fmt: on
_MARKERS = ("tip", "end", "nub", "leaf")
_SHEETS = ("cape", "skirt", "flag")

# These limits apply to chains that are found by shape. A tail needs `_MIN_BONES` bones, and so do
# the chains of a cloth that has fewer than five. In any chain, the longest bone is at most
# `_MAX_LENGTH_RATIO` times the shortest, and the cosine of each bend exceeds `_MIN_BEND_COSINE`.
_MIN_BONES, _MAX_LENGTH_RATIO, _MIN_BEND_COSINE = 4, 2.5, 0.7

Chain = tuple[str, ...]
"""A `Chain` lists the names of its bones, from the root to the tip."""


@dataclass(frozen=True)
class Bone:
    """A `Bone` holds what the search for swinging parts needs to know about one bone."""

    name: str
    parent: str | None
    head: Floats
    """This is the world position (3,) of the bone's head in the rest pose."""
    is_free: bool
    """A bone is free to swing if it deforms and IK does not move it."""


@dataclass(frozen=True)
class Part:
    """A `Part` is a piece of a skeleton that should swing, such as a tail or a skirt."""

    kind: str
    """This is the name of the spring preset that suits the part."""
    chains: tuple[Chain, ...]
    """Most parts have one chain. A cloth has all the chains that hang side by side."""


def _words(name: str) -> set[str]:
    """Return the lowercase words in a bone name such as "mixamorig:LeftEar_01".

    The result also has each two neighboring words joined, and every word without a plural s.
    """
    pieces = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])
    lower = [word.lower() for word in pieces]
    joined = [a + b for a, b in pairwise(lower)]
    return {form for word in lower + joined for form in (word, word.removesuffix("s"))}


def _kind_by_name(name: str) -> str | None:
    """Return the kind of swinging part, such as "hair", that a bone's name suggests, if any."""
    words = _words(name)
    if words.intersection(_CONTROL):
        return None
    for kind, keywords in _PARTS.items():
        if any(keyword in (words if keyword.isascii() else name) for keyword in keywords):
            return kind
    return None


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

    def is_end_marker(self, name: str) -> bool:
        """Return whether a bone, such as "Tail_end", only shows where its parent ends."""
        return not self.children[name] and bool(_words(name).intersection(_MARKERS))

    def ancestor_words(self, name: str) -> set[str]:
        """Return the words in the names of all of a bone's ancestors."""
        parent = self.bones[name].parent
        return _words(parent) | self.ancestor_words(parent) if parent else set()

    def looks_loose(self, chain: Chain) -> bool:
        """Return whether a chain is shaped like a part that swings, such as a tail, and not a limb.

        Such a chain has three or more bones of similar length that lie nearly in line. Its last
        bone has no children, and it does not hang from a hand, an arm or a wing.
        """
        if self.children[chain[-1]] or len(chain) < 3:
            return False
        if self.ancestor_words(chain[0]) & {"hand", "arm", "wing"}:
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
        if "head" in self.ancestor_words(chains[0][0]):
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


def find_parts(bones: list[Bone]) -> list[Part]:
    """Return the parts of a skeleton that should swing, found first by name and then by shape."""
    skeleton = _Skeleton(bones)
    free = [bone.name for bone in bones if bone.is_free]
    named = {name: kind for name in free if (kind := _kind_by_name(name))}
    bone_kinds = {
        name: kind
        for name, kind in named.items()
        if not (skeleton.is_end_marker(name) and skeleton.bones[name].parent in named)
    }
    chain_kinds = {chain: bone_kinds[chain[0]] for chain in skeleton.chains(bone_kinds)}

    others = [name for name in free if name not in named and not _words(name) & {*_BODY, *_CONTROL}]
    siblings = defaultdict(list)
    for chain in skeleton.chains(dict.fromkeys(others, "")):
        # A chain that has no parent hangs from its own first bone.
        loose = chain if skeleton.bones[chain[0]].parent else chain[1:]
        if loose and skeleton.looks_loose(loose):
            siblings[skeleton.bones[loose[0]].parent].append(loose)
    for chains in siblings.values():
        chain_kinds |= skeleton.kinds_by_shape(chains)

    grouped = defaultdict(list)
    for chain, kind in chain_kinds.items():
        # A skirt's chains may hang from both thighs. Scarves and ribbons are no part of a cape.
        word = min(_words(chain[0]).intersection(_PARTS[kind]), default="")
        is_sheet = kind in _SHEETS and word not in ("scarf", "ribbon", "sash")
        grouped[kind, word if is_sheet else chain].append(chain)
    return [Part(kind, tuple(chains)) for (kind, _), chains in grouped.items()]
