"""Finds the parts of a skeleton that should swing, by their names and by their shapes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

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

# A chain with no telling name has at least this many bones, this even and this straight.
_FEWEST, _UNEVEN, _KINK_COSINE = 4, 2.5, 0.7


@dataclass(frozen=True)
class Bone:
    name: str
    parent: str | None
    head: Floats
    """In the world, at rest."""
    is_free: bool
    """It deforms, and IK does not move it."""


@dataclass(frozen=True)
class Part:
    kind: str
    chains: tuple[tuple[str, ...], ...]
    """One, or for cloth all of those that hang side by side."""


def words(name: str) -> set[str]:
    """Of a name such as "mixamorig:LeftEar_01" or "J_Sec_SkirtBack0", with no plural s."""
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.rpartition(":")[2])
    lower = [word.lower() for word in found]
    joined = [a + b for a, b in pairwise(lower)]
    return {form for word in lower + joined for form in (word, word.removesuffix("s"))}


def _named_kind(name: str) -> str | None:
    own = words(name)
    if own.intersection(_CONTROL):
        return None
    named = (
        kind
        for kind, keys in _PARTS.items()
        for key in keys
        if key in (own if key.isascii() else name)
    )
    return next(named, None)


class _Skeleton:
    def __init__(self, bones: list[Bone]) -> None:
        self.bones = {bone.name: bone for bone in bones}
        self.children: dict[str | None, list[str]] = defaultdict(list)
        for bone in bones:
            self.children[bone.parent].append(bone.name)

    def chains(self, members: dict[str, str]) -> list[tuple[str, ...]]:
        """Runs of bones of one kind. At a fork, each branch is a chain of its own."""
        below = {
            name: [c for c in self.children[name] if members.get(c) == kind]
            for name, kind in members.items()
        }
        found = []
        for name in members:
            if below.get(self.bones[name].parent or "") != [name]:
                chain = [name]
                while len(below[chain[-1]]) == 1:
                    chain += below[chain[-1]]
                found.append(tuple(chain))
        return found

    def joints(self, chain: tuple[str, ...]) -> Floats:
        return np.array([self.bones[name].head for name in chain])

    def is_marker(self, name: str) -> bool:
        """It only shows where the bone above it ends."""
        return not self.children[name] and bool(words(name).intersection(_MARKERS))

    def above(self, name: str) -> set[str]:
        """The words in the names of its ancestors."""
        parent = self.bones[name].parent
        return words(parent) | self.above(parent) if parent else set()

    def looks_loose(self, chain: tuple[str, ...]) -> bool:
        """Whether it runs to an end of the skeleton, as evenly and straight as no limb does."""
        links = np.diff(self.joints(chain), axis=0)
        if (
            self.children[chain[-1]]
            or len(chain) < 3
            or self.above(chain[0]) & {"hand", "arm", "wing"}
        ):
            return False
        lengths, ways = norm(links), unit(links)
        return bool(
            lengths.max() <= _UNEVEN * lengths.min()
            and dot(ways[1:], ways[:-1]).min() > _KINK_COSINE
        )

    def by_shape(self, chains: list[tuple[str, ...]]) -> list[tuple[str, tuple[str, ...]]]:
        """For loose chains under one bone."""
        ways = unit(np.array([self.joints(one)[-1] - self.joints(one)[0] for one in chains]))
        shortest = min(map(len, chains))
        if "head" in self.above(chains[0][0]):
            return [
                ("antenna" if way[2] > 0.5 else "hair", one)
                for one, way in zip(chains, ways, strict=True)
                if len(one) >= 3
            ]
        if (ways[:, 2] < -0.5).all() and len(chains) >= (3 if shortest >= _FEWEST else 5):
            return [
                (
                    "skirt"
                    if order_of(np.array([self.joints(c)[-1] for c in chains]))[1]
                    else "cape",
                    one,
                )
                for one in chains
            ]
        # Pairs are limbs, and what rises is a neck.
        spans = np.array([norm(np.ptp(self.joints(one), axis=0)) for one in chains])
        alone = np.isclose(spans[:, None], spans, rtol=0.02).sum(axis=1) == 1
        return [
            ("tail", one)
            for one, way, is_alone in zip(chains, ways, alone, strict=True)
            if is_alone and len(one) >= _FEWEST and way[2] < 0.5
        ]


def order_of(points: Floats) -> tuple[list[int], bool]:
    """The order of points (points, 3) across a cloth, and whether it closes into a ring."""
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
    skeleton = _Skeleton(bones)
    free = [bone.name for bone in bones if bone.is_free]
    named = {name: kind for name in free if (kind := _named_kind(name))}
    kinds = {
        name: kind
        for name, kind in named.items()
        if not (skeleton.is_marker(name) and skeleton.bones[name].parent in named)
    }
    found = [(kinds[chain[0]], chain) for chain in skeleton.chains(kinds)]

    unnamed = {
        name: "" for name in free if name not in named and not words(name) & {*_BODY, *_CONTROL}
    }
    siblings = defaultdict(list)
    for chain in skeleton.chains(unnamed):
        # With nothing above it, its first bone is what it hangs from.
        loose = chain if skeleton.bones[chain[0]].parent else chain[1:]
        if loose and skeleton.looks_loose(loose):
            siblings[skeleton.bones[loose[0]].parent].append(loose)
    found += [one for chains in siblings.values() for one in skeleton.by_shape(chains)]

    grouped = defaultdict(list)
    for kind, chain in found:
        # A skirt's chains may hang from both thighs. Scarves and ribbons are no part of a cape.
        word = min(words(chain[0]).intersection(_PARTS[kind]), default="")
        is_sheet = kind in _SHEETS and word not in ("scarf", "ribbon", "sash")
        grouped[kind, word if is_sheet else chain].append(chain)
    return [Part(kind, tuple(chains)) for (kind, _), chains in grouped.items()]
