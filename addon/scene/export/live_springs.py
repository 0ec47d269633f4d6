"""This module writes spring bones into a GLB as VRMC_springBone, for a runtime to simulate."""

from collections import defaultdict

import numpy as np
from bpy.types import Object, Scene

from ...errors import Problem
from ...formats.gltf import vrm_springs
from ...formats.gltf.axes import TO_GLTF
from ...formats.gltf.document import Document
from ...motion.arrays import Floats, inverse, norm, unit
from ...motion.matrices import uniform_scale
from ...motion.settings import SPRING, Values
from ..blender import rna
from ..blender.hierarchy import ObjectOrBone, walk_up
from ..sampling.sampler import sampling
from ..springs.model import Rig, RigCollider, Spring
from ..stored.timeline import Timeline
from .node_map import NodeMap, node_axes

# VRM has nothing like these settings, so a warning names each one that is not at its default.
_UNSUPPORTED = (
    *("follow", "weight", "airDrag", "flutter", "wind", "stretch", "rope", "pulls", "twist"),
    *("links", "bump", "spacing", "limitXDegrees", "limitZDegrees", "useLimitRotation"),
    *("maxOffset", "squash", "collideCloth"),
)

_KEYS_OF_AN_EMPTY = {"name", "translation", "rotation", "scale"}


def _json_vector(vector: Floats) -> list[float]:
    """Return a vector's first three numbers, rounded and without negative zeros."""
    return (vector[:3].round(6) + 0.0).tolist()


def _unsupported(rig: Rig, springs: list[Values]) -> list[str]:
    """Return the names of the features that a rig uses and VRM lacks, for a warning.

    `springs` has the settings of the rig's exported springs. Most settings count only if they
    differ from their defaults, but any angle limit below 180 degrees counts, even the default one.
    """
    names = [
        key for key in _UNSUPPORTED if any(spring[key] != SPRING[key].default for spring in springs)
    ]
    names += ["pin"] * any(spring["pinTarget"] for spring in springs)
    names += ["maxAngleDegrees"] * any(spring["maxAngleDegrees"] < 180 for spring in springs)
    collides = not all(collider.is_pin for collider in rig.colliders)
    names += ["bounce", "friction"] * collides + ["wind fields"] * bool(rig.winds)
    return names + [f"the keys of {key}" for key in sorted(rig.keyed)]


def _tip(spring: Spring) -> tuple[Floats, float]:
    """Return a spring's tip (3,) in its bone's coordinates at rest, and its length in the world."""
    bones = rna.armature_data(spring.obj).bones
    bone = bones[spring.bone]
    end = bones[spring.tip_child.bone].head_local if spring.tip_child else bone.tail_local
    tip = np.array(bone.matrix_local.inverted_safe() @ end)
    distance = float(norm(np.array(spring.obj.matrix_world.to_3x3() @ (end - bone.head_local))))
    length = spring.settings["length"] or distance
    return tip * length / (distance or 1), length


class LiveSprings:
    """This class converts rigs to VRM's spring chains and colliders, in a glTF document.

    Whatever VRM cannot express is added to the `warnings` that it is given.
    """

    def __init__(self, document: Document, nodes: NodeMap, warnings: list[Problem]) -> None:
        self._document, self._nodes, self._warnings = document, nodes, warnings
        self._colliders: list[vrm_springs.Collider] = []
        self._chains: list[vrm_springs.Chain] = []
        self.joints: dict[int, ObjectOrBone] = {}
        """`joints` maps each node that the runtime simulates to its armature and bone."""

    def _warn(self, obj: Object, text: str) -> None:
        self._warnings.append(Problem(obj.name, None, text, is_error=False))

    def add(self, scene: Scene, rigs: list[Rig], timeline: Timeline) -> None:
        """Write the rigs into the document, with their colliders placed as on the first frame."""
        inputs = list(dict.fromkeys(obj for rig in rigs for obj in rig.inputs))
        with sampling(scene, inputs) as sampler:
            self._depsgraph = sampler.evaluate(timeline.start)
            for rig in rigs:
                self._add_rig(rig)
        vrm_springs.write(self._document, self._colliders, self._chains)

    def _world(self, obj: Object, bone: str = "") -> Floats:
        """Return the world matrix (4, 4) of an object or of its bone, on the first frame."""
        evaluated = obj.evaluated_get(self._depsgraph)
        world = evaluated.matrix_world
        return np.array(world @ evaluated.pose.bones[bone].matrix if bone else world)

    def _add_rig(self, rig: Rig) -> None:
        """Add a rig's colliders, and split its exported spring bones into unbranched chains."""
        live = {
            index: spring
            for index, spring in enumerate(rig.springs)
            if spring.bone in self._nodes.bones.get(spring.obj, ())
            if spring.settings["weight"] and not spring.passive
        }
        colliders_of = defaultdict(list)
        for rig_collider in (item for item in rig.colliders if not item.is_pin):
            if collider := self._collider(rig_collider):
                for index in rig_collider.springs:
                    colliders_of[index].append(len(self._colliders))
                self._colliders.append(collider)
        indices = {ObjectOrBone(spring.obj, spring.bone): index for index, spring in live.items()}
        chained: set[int] = set()
        for index, last in live.items():
            if index not in chained:
                chain = [index]
                # A chain goes on to the spring at its tip, unless a set length moves that tip.
                while last.tip_child in indices and last.settings["length"] is None:
                    chain.append(indices[last.tip_child])
                    last = live[chain[-1]]
                chained.update(chain)
                colliders = sorted({item for member in chain for item in colliders_of[member]})
                self._add_chain([live[member] for member in chain], colliders)
        if live and (names := _unsupported(rig, [spring.settings for spring in live.values()])):
            self._warn(rig.objects[0], f"live springs have no {', '.join(names)}")

    def _add_chain(self, springs: list[Spring], colliders: list[int]) -> None:
        """Add a VRM chain of these springs, which ends in an empty node at the last one's tip."""
        joints = []
        for spring in springs:
            node, (tip, length) = self._nodes.bones[spring.obj][spring.bone], _tip(spring)
            scale = float(uniform_scale(self._world(spring.obj)))
            radius = spring.settings["collisionRadius"] * scale
            joints.append({"node": node} | vrm_springs.joint_of(spring.settings, length, radius))
            self.joints[node] = ObjectOrBone(spring.obj, spring.bone)
        nodes, name = self._document.json["nodes"], f"{spring.bone} Tip"
        children = nodes[node].setdefault("children", [])
        # A model that was imported with its springs already has its tips, as empties.
        empties = (child for child in children if nodes[child].keys() <= _KEYS_OF_AN_EMPTY)
        end = next((child for child in empties if nodes[child].get("name") == name), None)
        if end is None or end in self._nodes.bones[spring.obj].values():
            children.append(end := self._document.add("nodes", {"name": name}))
        nodes[end]["translation"] = _json_vector(tip)
        self._chains.append(vrm_springs.Chain(springs[0].bone, [*joints, {"node": end}], colliders))

    def _collider_node(self, obj: Object) -> tuple[int, Floats]:
        """Return the nearest node at or above a collider, and its matrix (4, 4) in Blender's world.

        A skinned mesh is passed over. If no node is left, a new one is added at the origin.
        """
        for ancestor, bone in walk_up(ObjectOrBone(obj), ObjectOrBone.parent):
            if bone in self._nodes.bones.get(ancestor, ()):
                return self._nodes.bones[ancestor][bone], self._world(ancestor, bone)
            node = None if bone else self._nodes.objects.get(ancestor)
            if node is not None and "skin" not in self._document.json["nodes"][node]:
                return node, self._world(ancestor) @ node_axes(ancestor)
        node = self._document.add("nodes", {"name": "Collider"})
        self._document.json["scenes"][0].setdefault("nodes", []).append(node)
        return node, TO_GLTF.T

    def _collider(self, collider: RigCollider) -> vrm_springs.Collider | None:
        """Return a collider as VRM describes it, or warn and return None for a box or a mesh."""
        obj, settings, kind = collider.obj, collider.settings, collider.settings["shape"]
        if kind in ("box", "mesh"):
            self._warn(obj, f"live springs have no {kind} colliders")
            return None
        if obj not in self._nodes.objects and (obj.animation_data or obj.constraints):
            self._warn(obj, "it does not render, so live springs miss this collider's own motion")
        (node, node_world), world = self._collider_node(obj), self._world(obj)
        local = inverse(node_world) @ world
        if kind == "plane":
            offset, normal = _json_vector(local[:, 3]), _json_vector(unit(inverse(local)[2, :3]))
            return vrm_springs.Collider(node, kind, {"offset": offset, "normal": normal})
        half = local[:, 2] * settings.get("length", 0) / 2
        radius = settings["radius"] * (float(uniform_scale(world)) if collider.scales else 1)
        shape = {"offset": _json_vector(local[:, 3] - half), "radius": round(radius, 6)}
        shape |= {"tail": _json_vector(local[:, 3] + half)} if "length" in settings else {}
        shape |= {"inside": True} if settings["inside"] else {}
        return vrm_springs.Collider(node, kind, shape)
