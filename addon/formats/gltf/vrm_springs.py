"""This module reads and writes VRMC_springBone 1.0, whose springs a runtime simulates."""

from dataclasses import dataclass
from math import sqrt

from ...motion.settings import LARGEST, Setting, Values, by_key
from .. import size_limits
from ..files import Json
from ..validation import Checker, JsonPath
from .document import Document

EXTENSION = "VRMC_springBone"
EXTENDED = "VRMC_springBone_extended_collider"

# VRM's settings act per simulation step, so their effect depends on the runtime's frame rate.
# Swaykit converts them for 60 steps a second.
STEP = 1 / 60

# A sphere of this radius stands in for a plane in runtimes that lack the extended colliders.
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
_SHAPE_KEYS = {
    "sphere": ("offset", "radius"),
    "capsule": ("offset", "radius", "tail"),
    "plane": ("offset", "normal"),
}


@dataclass(frozen=True)
class Collider:
    """A `Collider` is a VRM spring bone collider, which is a shape that follows a glTF node."""

    node: int
    kind: str
    """This is "sphere", "capsule" or "plane"."""
    shape: Values
    """These are the shape's values in the node's coordinates. The radius is in world units."""


@dataclass(frozen=True)
class Chain:
    """A `Chain` is what VRM calls a spring: a line of joints and the colliders that stop them."""

    name: str
    joints: list[Values]
    """These are each joint's `node` and settings. The last joint only marks the tip."""
    colliders: list[int]


def joint_of(spring: Values, length: float, radius: float) -> Values:
    """Convert a Swaykit spring's settings to the settings of a VRM joint.

    `length` is the spring's length and `radius` its collision radius, both in world space.
    """
    pull = spring["stiffness"] / spring["mass"] + spring["bend"]
    retained = 1 / (1 + (spring["damping"] / spring["mass"] + 2 * sqrt(spring["bend"])) * STEP)
    lift = spring["buoyancy"] if spring["buoyancy"] > 0 else -spring["gravity"]
    return {
        "hitRadius": radius,
        "stiffness": pull * length * STEP * retained,
        "gravityPower": abs(lift) * STEP * retained,
        "gravityDir": [0, 1 if lift > 0 else -1, 0],
        "dragForce": 1 - retained,
    }


def spring_of(joint: Values, length: float) -> Values:
    """Convert a VRM joint's settings, apart from its radius, to those of a spring of this length.

    The horizontal part of the joint's gravity becomes a steady wind.
    """
    retained = max(1 - joint["dragForce"], 0.01)
    x, y, z = (joint["gravityPower"] / (STEP * retained) * part for part in joint["gravityDir"])
    values = {
        "stiffness": joint["stiffness"] / (length * STEP * retained),
        "damping": (1 / retained - 1) / STEP,
        "gravity": max(-y, 0),
        "buoyancy": max(y, 0),
        "wind": sqrt(x * x + z * z),
    }
    values = {key: min(float(f"{value:.6g}"), LARGEST) for key, value in values.items()}
    wind = values["wind"]
    return values | ({"windDirection": (x / wind, -z / wind, 0)} if wind else {})


def _collider_json(collider: Collider) -> Json:
    """Return the JSON of a collider, for the "colliders" list of VRMC_springBone.

    That extension has no planes, and no shapes that keep joints inside. Those are written with
    VRMC_springBone_extended_collider, beside a fallback sphere for runtimes that lack it.
    """
    kind, shape = collider.kind, collider.shape
    if kind != "plane" and not shape.get("inside"):
        return {"node": collider.node, "shape": {kind: shape}}
    # The fallback is a huge sphere under a plane, or for an inside shape a point that is far away.
    normal = shape.get("normal", (0, 1, 0))
    center = [at - _HUGE_RADIUS * up for at, up in zip(shape["offset"], normal, strict=True)]
    fallback = {"sphere": {"offset": center, "radius": _HUGE_RADIUS * (kind == "plane")}}
    extended = {EXTENDED: {"specVersion": "1.0", "shape": {kind: shape}}}
    return {"node": collider.node, "shape": fallback, "extensions": extended}


def write(document: Document, colliders: list[Collider], chains: list[Chain]) -> None:
    """Add spring chains to a document, with only those colliders that some chain uses."""
    used = sorted({index for chain in chains for index in chain.colliders})
    groups = list(dict.fromkeys(tuple(chain.colliders) for chain in chains if chain.colliders))
    springs = [
        {"name": chain.name, "joints": chain.joints}
        | ({"colliderGroups": [groups.index(tuple(chain.colliders))]} if chain.colliders else {})
        for chain in chains
    ]
    lists = {
        "colliders": [_collider_json(colliders[index]) for index in used],
        "colliderGroups": [{"colliders": list(map(used.index, group))} for group in groups],
        "springs": springs,
    }
    if chains:
        extension = {"specVersion": "1.0"} | {key: items for key, items in lists.items() if items}
        document.json.setdefault("extensions", {})[EXTENSION] = extension
        document.use(EXTENSION)
    if any("extensions" in collider for collider in lists["colliders"]):
        document.use(EXTENDED)


def _parse_collider(item: Json, where: JsonPath, checker: Checker, node_count: int) -> Collider:
    """Parse one collider of VRMC_springBone, in a file that has `node_count` nodes.

    If the collider also has a shape in VRMC_springBone_extended_collider, that shape is used.
    """
    extended = checker.table(item.get("extensions", {}), (*where, "extensions")).get(EXTENDED, item)
    shapes = checker.table(checker.table(extended, where).get("shape"), (*where, "shape"))
    kind = next((kind for kind in _SHAPE_KEYS if kind in shapes), "sphere")
    node, at = checker.index_at(item, "node", where, node_count), (*where, "shape", kind)
    return Collider(node, kind, checker.subset(checker.table(shapes.get(kind), at), at, _SHAPE))


def _parse_joint(data: object, where: JsonPath, checker: Checker, node_count: int) -> Values:
    item = checker.table(data, where)
    node = checker.index_at(item, "node", where, node_count)
    return {"node": node} | checker.subset(item, where, _JOINT)


def read(data: object, checker: Checker) -> tuple[list[Collider], list[Chain]]:
    """Return the colliders and spring chains in a glTF file's JSON, with every default filled in.

    Unknown keys belong to other programs and are ignored. Do not use the result if the checker has
    faults.
    """
    gltf, where = checker.table(data, ()), ("extensions", EXTENSION)
    extensions = checker.table(gltf.get("extensions", {}), ("extensions",))
    top = checker.table(extensions.get(EXTENSION, {}), where)
    node_count = len(checker.items(gltf.get("nodes", []), ("nodes",)))
    listed = checker.tables(top, "colliders", where, size_limits.OBJECTS)
    colliders = [_parse_collider(item, at, checker, node_count) for at, item in listed]
    groups = [
        checker.indices(item, "colliders", at, len(colliders), size_limits.LISTED)
        for at, item in checker.tables(top, "colliderGroups", where, size_limits.OBJECTS)
    ]
    chains, springs, references = [], 0, 0
    for at, item in checker.tables(top, "springs", where, size_limits.SPRINGS):
        joints = checker.items(item.get("joints", []), (*at, "joints"))
        indices = checker.indices(item, "colliderGroups", at, len(groups), size_limits.LISTED)
        # Through collider groups, a small file can ask for a huge number of pairs of a joint and
        # a collider. So the totals are checked after each chain.
        used_groups = [groups[index] for index in set(indices) if groups]
        springs += len(joints[1:])
        references += max(len(joints[1:]), 1) * sum(map(len, used_groups))
        if not (
            checker.within(size_limits.SPRINGS, springs, (*where, "springs"))
            and checker.within(size_limits.REFERENCES, references, (*where, "springs"))
        ):
            break
        members = sorted({index for group in used_groups for index in group})
        checker.within(size_limits.LISTED, len(members), (*at, "colliderGroups"))
        values = [_parse_joint(joint, path, checker, node_count) for path, joint in joints]
        chains.append(Chain(str(item.get("name", "")), values, members))
    return colliders, chains


def copy_springs(source: Document, target: Document, nodes: dict[int, int]) -> None:
    """Copy the spring chains whose joints have all been copied from one document to another.

    `nodes` maps each copied node's index in `source` to its index in `target`.
    """
    if EXTENSION not in source.json.get("extensions", ()):
        return
    colliders, chains = read(source.json, Checker())
    new_colliders, new_chains = [], []
    for collider in colliders:
        keys = _SHAPE_KEYS[collider.kind] + (("inside",) if collider.shape["inside"] else ())
        shape = {key: collider.shape[key] for key in keys}
        new_colliders.append(Collider(nodes.get(collider.node, -1), collider.kind, shape))
    for chain in chains:
        if all(joint["node"] in nodes for joint in chain.joints):
            joints = [joint | {"node": nodes[joint["node"]]} for joint in chain.joints]
            copied = [index for index in chain.colliders if colliders[index].node in nodes]
            new_chains.append(Chain(chain.name, joints, copied))
    write(target, new_colliders, new_chains)
