"""Writes a scene's spring bones into its GLB, for the runtime to simulate."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...errors import Problem
from ...formats.gltf import vrm_springs
from ...formats.gltf.axes import TO_GLTF
from ...formats.gltf.document import Document
from ...motion.arrays import Floats, inverse, norm, unit
from ...motion.matrices import uniform_scale
from ...motion.settings import SPRING
from ..blender.hierarchy import ObjectOrBone, walk_up
from ..sampling.sampler import sampling
from ..springs.model import Rig, RigCollider, Spring
from ..stored.timeline import Timeline
from .node_map import Nodes, own_axes

# With no counterpart. The angle limit is lost unless it is off, and is named whatever its value.
_LOST = (
    *("follow", "weight", "airDrag", "flutter", "wind", "stretch", "rope", "pulls", "twist"),
    *("links", "bump", "spacing"),
)

_BARE = {"name", "translation", "rotation", "scale"}


def _numbers(vector: Floats) -> list[float]:
    return (vector[:3].round(6) + 0.0).tolist()


def _lost_settings(rig: Rig, springs: list[Spring]) -> list[str]:
    lost = [
        key for key in _LOST if any(one.settings[key] != SPRING[key].default for one in springs)
    ]
    lost += ["maxAngleDegrees"] * any(one.settings["maxAngleDegrees"] < 180 for one in springs)
    lost += ["bounce", "friction"] * bool(rig.colliders) + ["wind fields"] * bool(rig.winds)
    return lost + [f"the keys of {key}" for key in sorted(rig.keyed)]


class LiveSprings:
    def __init__(self, document: Document, nodes: Nodes) -> None:
        self._document, self._nodes = document, nodes
        self._joint_nodes = {node for bones in nodes.bones.values() for node in bones.values()}
        self._colliders: list[vrm_springs.Collider] = []
        self._chains: list[vrm_springs.Chain] = []
        self.warnings: list[Problem] = []
        self.joints: dict[int, tuple[Any, str]] = {}
        """The armature and bone of each node that the runtime turns."""

    def _warn(self, obj: Any, text: str) -> None:
        self.warnings.append(Problem(obj.name, None, text, is_error=False))

    def add(self, scene: Any, rigs: list[Rig], timeline: Timeline) -> None:
        inputs = list(dict.fromkeys(obj for rig in rigs for obj in rig.inputs))
        with sampling(scene, inputs) as sampler:
            self._depsgraph = sampler.evaluate(timeline.start)
            for rig in rigs:
                self._add_rig(rig)
        vrm_springs.write(self._document, self._colliders, self._chains)

    def _world(self, obj: Any, bone: str = "") -> Floats:
        shown = obj.evaluated_get(self._depsgraph)
        return np.array(
            shown.matrix_world @ shown.pose.bones[bone].matrix if bone else shown.matrix_world
        )

    def _add_rig(self, rig: Rig) -> None:
        live = {
            number: one
            for number, one in enumerate(rig.springs)
            if one.bone in self._nodes.bones.get(one.obj, ())
            and not one.passive
            and one.settings["weight"]
        }
        users = defaultdict(list)
        for obstacle in rig.colliders:
            if (collider := self._collider(obstacle)) is not None:
                for number in obstacle.springs:
                    users[number].append(len(self._colliders))
                self._colliders.append(collider)
        by_bone = {(one.obj, one.bone): number for number, one in live.items()}
        taken: set[int] = set()
        for number in live:
            chain = [] if number in taken else [number]
            for last in map(live.__getitem__, chain):
                following = by_bone.get(last.tip_child)
                chain += (
                    [following] if following is not None and last.settings["length"] is None else []
                )
            if chain:
                taken.update(chain)
                colliders = sorted({one for member in chain for one in users[member]})
                self._add_chain([live[member] for member in chain], colliders)
        if lost := _lost_settings(rig, list(live.values())) if live else []:
            self._warn(rig.objects[0], f"live springs have no {', '.join(lost)}")

    def _tip(self, spring: Spring) -> tuple[Floats, float]:
        """In the bone's own coordinates at rest, and how far that is in the world."""
        bones = spring.obj.data.bones
        bone = bones[spring.bone]
        end = bones[spring.tip_child.bone].head_local if spring.tip_child else bone.tail_local
        tip = np.array(bone.matrix_local.inverted_safe() @ end)
        length = float(norm(np.array(spring.obj.matrix_world.to_3x3() @ (end - bone.head_local))))
        wanted = spring.settings["length"] or length
        return tip * wanted / (length or 1), wanted

    def _add_chain(self, springs: list[Spring], colliders: list[int]) -> None:
        joints = []
        for spring in springs:
            node, (tip, length) = self._nodes.bones[spring.obj][spring.bone], self._tip(spring)
            radius = spring.settings["collisionRadius"] * float(
                uniform_scale(self._world(spring.obj))
            )
            joints.append({"node": node} | vrm_springs.joint_of(spring.settings, length, radius))
            self.joints[node] = spring.obj, spring.bone
        nodes, name = self._document.json["nodes"], f"{spring.bone} Tip"
        children = nodes[node].setdefault("children", [])
        # A model that was imported with its springs has its tips as empties.
        end = next(
            (
                one
                for one in children
                if nodes[one].keys() <= _BARE and nodes[one].get("name") == name
            ),
            None,
        )
        if end is None or end in self._joint_nodes:
            children.append(end := self._document.add("nodes", {"name": name}))
        nodes[end]["translation"] = _numbers(tip)
        self._chains.append(vrm_springs.Chain(springs[0].bone, [*joints, {"node": end}], colliders))

    def _holder(self, obj: Any) -> tuple[int, Floats]:
        """The nearest node at or above an object, and its matrix in Blender's world."""
        for above, bone in walk_up(ObjectOrBone(obj), ObjectOrBone.parent):
            if bone in self._nodes.bones.get(above, ()):
                return self._nodes.bones[above][bone], self._world(above, bone)
            node = None if bone else self._nodes.objects.get(above)
            if node is not None and "skin" not in self._document.json["nodes"][node]:
                return node, self._world(above) @ own_axes(above)
        node = self._document.add("nodes", {"name": "Collider"})
        self._document.json["scenes"][0].setdefault("nodes", []).append(node)
        return node, TO_GLTF.T

    def _collider(self, obstacle: RigCollider) -> vrm_springs.Collider | None:
        obj, settings = obstacle.obj, obstacle.settings
        if settings["shape"] in ("box", "mesh"):
            self._warn(obj, f"live springs have no {settings['shape']} colliders")
            return None
        if obj not in self._nodes.objects and (obj.animation_data or obj.constraints):
            self._warn(obj, "it does not render, so live springs miss this collider's own motion")
        (node, space), world = self._holder(obj), self._world(obj)
        local = inverse(space) @ world
        if settings["shape"] == "plane":
            normal = unit(inverse(local)[2, :3])
            return vrm_springs.Collider(
                node, "plane", {"offset": _numbers(local[:, 3]), "normal": _numbers(normal)}
            )
        half = local[:, 2] * settings.get("length", 0) / 2
        radius = settings["radius"] * (float(uniform_scale(world)) if obstacle.scales else 1)
        shape = {"offset": _numbers(local[:, 3] - half), "radius": round(radius, 6)}
        shape |= {"tail": _numbers(local[:, 3] + half)} if "length" in settings else {}
        return vrm_springs.Collider(
            node, settings["shape"], shape | ({"inside": True} if settings["inside"] else {})
        )
