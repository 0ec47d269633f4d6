"""Reads VRMC_springBone into the settings of the objects that its file was imported as."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...formats import names, vrm
from ...formats.axes import TO_GLTF
from ...formats.gltf import Document
from ...formats.gltf_copy import matrix_of
from ...formats.setup import ObjectSetup, Setup, spring_defaults
from ...formats.values import Checker
from ...motion import rotations
from ...motion.arrays import Floats, norm
from ...motion.settings import COLLIDER, LARGEST, SPRING, Values, collider_defaults
from .. import documents, setup_files, state
from ..scenery import size_of

Place = tuple[Any, str]
"""An object, and one of its bones or ""."""


class SpringFile:
    def __init__(self, path: Path) -> None:
        """Refuses a file whose springs have any fault."""
        self._path, self._document, checker = path, Document(path), Checker()
        self._colliders, self.chains = vrm.read(self._document.json, checker)
        checker.raise_faults(f"{path}: ")
        self.warnings: list[str] = []
        if "VRM" in self._document.json.get("extensions", ()):
            self.warnings.append(f"{path}: the springs of VRM 0.x are not read, only those of 1.0")

    def _world(self, index: int) -> Floats:
        node = self._document.json["nodes"][index]
        own = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else matrix_of(node)
        return self._world(self._parents[index]) @ own if index in self._parents else own

    def _find(self, index: int) -> Place | None:
        """By name. The importer numbers an object whose name is taken."""
        name = self._document.node_name(index) or f"Node_{index}"
        bones = [(obj, name) for obj in self._objects if obj.pose and name in obj.pose.bones]
        found = bones or [
            (o, "") for o in self._objects if name in (o.name, o.name.rpartition(".")[0])
        ]
        if len(found) > 1 and index in self._parents:  # Rigs with the same bone names.
            above = self._find(self._parents[index])
            found = [one for one in found if above and above[0] in (one[0], one[0].parent)] or found
        return found[0] if found else None

    def _collider(self, collider: vrm.Collider, place: Place) -> ObjectSetup:
        shape, scale = collider.shape, float(size_of(self._world(collider.node))) or 1
        axes = np.eye(3) if place[1] else TO_GLTF[:3, :3].T
        start = axes @ shape["offset"]
        along = axes @ shape["tail"] - start if collider.kind == "capsule" else np.zeros(3)
        direction = axes @ shape["normal"] if collider.kind == "plane" else along
        turn = rotations.between(
            np.array([0.0, 0, 1]), direction if direction.any() else np.array([0.0, 0, 1])
        )
        sizes = {
            "radius": _within(shape["radius"] / scale, COLLIDER["radius"].limits),
            "length": float(norm(along)),
        }
        values = collider_defaults(collider.kind)
        values |= {
            key: one for key, one in (sizes | {"inside": shape["inside"]}).items() if key in values
        }
        placement = {
            "parent": place[0].name,
            "bone": place[1] or None,
            "offset": tuple((start + along / 2).tolist()),
            "rotationRadians": tuple(rotations.to_eulers(turn, "XYZ", np.zeros(3)).tolist()),
            "scale": (1, 1, 1),
        }
        return ObjectSetup(collider=values, placement=placement)

    def _spring(self, joint: Values, tip: int, place: Place) -> Values:
        world = self._world(joint["node"])
        length = _within(norm((self._world(tip) - world)[:3, 3]), SPRING["length"].limits)
        obj, name = place
        bone = obj.data.bones[name] if name else None
        ends_there = (
            bone and bone.children and bone.children[0].name == self._document.node_name(tip)
        )
        return (
            spring_defaults("none")
            | vrm.spring_of(joint, length)
            | {
                "maxAngleDegrees": 180,
                "length": None if ends_there else length,
                "collisionRadius": _within(
                    joint["hitRadius"] / (float(size_of(world)) or 1), (0, LARGEST)
                ),
            }
        )

    def apply(self, scene: Any, objects: list[Any]) -> int:
        """Returns the number of springs."""
        self._objects, nodes = objects, self._document.json.get("nodes", [])
        self._parents = {
            child: n for n, node in enumerate(nodes) for child in node.get("children", ())
        }
        entries, unique = dict[str, ObjectSetup](), names.Unique(bpy.data.objects.keys())
        made, count = {}, 0
        for number, collider in enumerate(self._colliders):
            if place := self._find(collider.node):
                made[number] = unique(
                    f"{(place[1] or place[0].name).encode()[:40].decode(errors='ignore')} Collider"
                )
                entries[made[number]] = self._collider(collider, place)
        for chain in self.chains:
            colliders = {"colliders": tuple(made[one] for one in chain.colliders if one in made)}
            for joint, tip in zip(chain.joints, chain.joints[1:], strict=False):
                if (place := self._find(joint["node"])) is None:
                    self.warnings.append(f"{self._path}: no bone was made for node {joint['node']}")
                    continue
                values, count = self._spring(joint, tip["node"], place) | colliders, count + 1
                entry = entries.setdefault(place[0].name, ObjectSetup())
                entry.springs.update({place[1]: values} if place[1] else {})
                entries[place[0].name] = entry if place[1] else replace(entry, spring=values)
        setup_files.apply(scene, Setup(entries), self._path)
        return count


def _within(value: Any, limits: tuple[float, float]) -> float:
    return float(np.clip(np.nan_to_num(value), *limits))


def import_with_springs(scene: Any, path: Path) -> tuple[int, list[str]]:
    """Adds a model to a scene, or nothing. Returns the number of its springs, and warnings."""
    springs, before = SpringFile(path), set(bpy.data.objects)
    with state.posable(scene), state.all_or_nothing():
        documents.import_gltf(path)
        objects = sorted(set(bpy.data.objects) - before, key=lambda obj: obj.name)
        return springs.apply(scene, objects), springs.warnings
