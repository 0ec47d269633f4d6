"""VRMC_springBone 1.0: springs for a runtime to simulate."""

from dataclasses import dataclass
from math import sqrt
from typing import Any

from ...motion.settings import LARGEST, Setting, Values, by_key
from .. import size_limits
from ..validation import Checker, Where
from .document import Document

EXTENSION = "VRMC_springBone"
EXTENDED = "VRMC_springBone_extended_collider"

# Its numbers mean something else at every rate. These are for 60 steps a second.
STEP = 1 / 60

# Stands in for a plane where the extended colliders are not read.
_HUGE_RADIUS = 1000.0

_POSITIVE = (0.0, LARGEST)
_ORIGIN = (0.0, 0.0, 0.0)

_JOINT = by_key(
    Setting("hitRadius", "", 0.0, "", limits=_POSITIVE),
    Setting("stiffness", "", 1.0, "", limits=_POSITIVE),
    Setting("gravityPower", "", 0.0, ""),
    Setting("gravityDir", "", (0.0, -1.0, 0.0), "", "vector"),
    Setting("dragForce", "", 0.5, "", limits=(0, 1)),
)
_SHAPE = by_key(
    Setting("offset", "", _ORIGIN, "", "vector"),
    Setting("tail", "", _ORIGIN, "", "vector"),
    Setting("normal", "", (0.0, 0.0, 1.0), "", "direction"),
    Setting("radius", "", 0.0, "", limits=_POSITIVE),
    Setting("inside", "", False, "", "switch"),
)


@dataclass(frozen=True)
class Collider:
    node: int
    kind: str
    """A sphere, a capsule or a plane."""
    shape: Values
    """In the node's own coordinates, but for its radius, which is in the world."""


@dataclass(frozen=True)
class Chain:
    name: str
    joints: list[Values]
    """Each has its `node`. The last is only a tip."""
    colliders: list[int]


def joint_of(spring: Values, length: float, radius: float) -> Values:
    """From a spring's settings, and its length and radius in the world."""
    pull = spring["stiffness"] / spring["mass"] + spring["bend"]
    left = 1 / (1 + (spring["damping"] / spring["mass"] + 2 * sqrt(spring["bend"])) * STEP)
    lift = spring["buoyancy"] if spring["buoyancy"] > 0 else -spring["gravity"]
    return {
        "hitRadius": radius,
        "stiffness": pull * length * STEP * left,
        "gravityPower": abs(lift) * STEP * left,
        "gravityDir": [0, 1 if lift > 0 else -1, 0],
        "dragForce": 1 - left,
    }


def spring_of(joint: Values, length: float) -> Values:
    """The other way, less the radius. A pull that is not up or down becomes a steady wind."""
    left = max(1 - joint["dragForce"], 0.01)
    x, y, z = (joint["gravityPower"] / (STEP * left) * part for part in joint["gravityDir"])
    values = {
        "stiffness": joint["stiffness"] / (length * STEP * left),
        "damping": (1 / left - 1) / STEP,
        "gravity": max(-y, 0),
        "buoyancy": max(y, 0),
        "wind": sqrt(x * x + z * z),
    }
    values = {key: min(float(f"{one:.6g}"), LARGEST) for key, one in values.items()}
    return values | (
        {"windDirection": (x / values["wind"], -z / values["wind"], 0)} if values["wind"] else {}
    )


def _collider_json(collider: Collider) -> Values:
    kind, shape = collider.kind, collider.shape
    if kind != "plane" and not shape.get("inside"):
        return {"node": collider.node, "shape": {kind: shape}}
    # The plain shape is a ball under a plane, and one that touches nothing for an inside.
    away = [
        at - _HUGE_RADIUS * up
        for at, up in zip(shape["offset"], shape.get("normal", (0, 1, 0)), strict=True)
    ]
    plain = {"sphere": {"offset": away, "radius": _HUGE_RADIUS * (kind == "plane")}}
    extended = {EXTENDED: {"specVersion": "1.0", "shape": {kind: shape}}}
    return {"node": collider.node, "shape": plain, "extensions": extended}


def write(document: Document, colliders: list[Collider], chains: list[Chain]) -> None:
    """Only the colliders that a chain uses are written."""
    used = sorted({number for chain in chains for number in chain.colliders})
    groups = list(dict.fromkeys(tuple(chain.colliders) for chain in chains if chain.colliders))
    springs = [
        {"name": chain.name, "joints": chain.joints}
        | ({"colliderGroups": [groups.index(tuple(chain.colliders))]} if chain.colliders else {})
        for chain in chains
    ]
    lists = {
        "colliders": [_collider_json(colliders[number]) for number in used],
        "colliderGroups": [{"colliders": list(map(used.index, group))} for group in groups],
        "springs": springs,
    }
    if chains:
        whole = {"specVersion": "1.0"} | {key: one for key, one in lists.items() if one}
        document.json.setdefault("extensions", {})[EXTENSION] = whole
        document.use(EXTENSION)
    if any("extensions" in one for one in lists["colliders"]):
        document.use(EXTENDED)


class _Reader:
    """Keys that it does not know are other programs', and are passed over."""

    def __init__(self, gltf: Any, checker: Checker) -> None:
        self._checker = checker
        self._nodes = len(checker.items(gltf.get("nodes", []), ("nodes",)))

    def node(self, holder: Values, where: Where) -> int:
        return self._checker.index(holder.get("node"), (*where, "node"), self._nodes)

    def collider(self, item: Values, where: Where) -> Collider:
        table = self._checker.table
        extended = table(item.get("extensions", {}), (*where, "extensions")).get(EXTENDED, item)
        shapes = table(table(extended, where).get("shape"), (*where, "shape"))
        kind = next((one for one in ("sphere", "capsule", "plane") if one in shapes), "sphere")
        at = (*where, "shape", kind)
        return Collider(
            self.node(item, where),
            kind,
            self._checker.part(table(shapes.get(kind), at), at, _SHAPE),
        )

    def joint(self, item: Values, where: Where) -> Values:
        return {"node": self.node(item, where)} | self._checker.part(item, where, _JOINT)


def read(gltf: Any, checker: Checker) -> tuple[list[Collider], list[Chain]]:
    """With every default filled in. Do not use the result if the checker has faults."""
    where: Where = ("extensions", EXTENSION)
    gltf = checker.table(gltf, ())
    top = checker.table(
        checker.table(gltf.get("extensions", {}), where[:1]).get(EXTENSION, {}), where
    )
    reader = _Reader(gltf, checker)
    listed = checker.tables(top, "colliders", where, size_limits.OBJECTS)
    colliders = [reader.collider(item, at) for at, item in listed]
    groups = [
        checker.indices(item, "colliders", at, len(colliders), size_limits.LISTED)
        for at, item in checker.tables(top, "colliderGroups", where, size_limits.OBJECTS)
    ]
    chains, springs, references = [], 0, 0
    for at, item in checker.tables(top, "springs", where, size_limits.SPRINGS):
        joints = checker.items(item.get("joints", []), (*at, "joints"))
        used = checker.indices(item, "colliderGroups", at, len(groups), size_limits.LISTED)
        # Groups multiply what a small file asks for, so the sums are checked as they grow.
        own = [groups[group] for group in set(used) if groups]
        springs += len(joints[1:])
        references += max(len(joints[1:]), 1) * sum(map(len, own))
        if not (
            checker.within(size_limits.SPRINGS, springs, (*where, "springs"))
            and checker.within(size_limits.REFERENCES, references, (*where, "springs"))
        ):
            break
        members = sorted({number for group in own for number in group})
        checker.within(size_limits.LISTED, len(members), (*at, "colliderGroups"))
        values = [reader.joint(checker.table(one, place), place) for place, one in joints]
        chains.append(Chain(str(item.get("name", "")), values, members))
    return colliders, chains


def copy_springs(source: Document, target: Document, nodes: dict[int, int]) -> None:
    """Those of which all nodes were copied, as `nodes` tells."""
    if EXTENSION not in source.json.get("extensions", ()):
        return
    colliders, chains = read(source.json, Checker())
    keys = {
        "sphere": ("offset", "radius"),
        "capsule": ("offset", "radius", "tail"),
        "plane": ("offset", "normal"),
    }
    moved = [
        Collider(
            nodes.get(one.node, -1),
            one.kind,
            {key: one.shape[key] for key in (*keys[one.kind], *["inside"] * one.shape["inside"])},
        )
        for one in colliders
    ]
    own = [
        Chain(
            chain.name,
            [joint | {"node": nodes[joint["node"]]} for joint in chain.joints],
            [number for number in chain.colliders if moved[number].node >= 0],
        )
        for chain in chains
        if all(joint["node"] in nodes for joint in chain.joints)
    ]
    write(target, moved, own)
