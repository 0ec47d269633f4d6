"""Reads VRMC_springBone into the settings of the objects that its file was imported as."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...formats import safe_names
from ...formats.gltf import validation, vrm_springs
from ...formats.gltf.axes import TO_GLTF
from ...formats.gltf.subset import matrix_of
from ...formats.setup_file import ObjectSetup, Setup, checked, spring_defaults
from ...formats.validation import Checker
from ...motion import rotations
from ...motion.arrays import Floats, norm
from ...motion.matrices import uniform_scale
from ...motion.settings import COLLIDER, LARGEST, SPRING, Values, collider_defaults
from . import open_file, setup_files

Place = tuple[Any, str]
"""An object, and one of its bones or ""."""


class SpringFile:
    def __init__(self, path: Path) -> None:
        """Refuses a file whose springs have any fault."""
        self._path, self._document, checker = path, validation.read(path), Checker(f"{path}: ")
        self._colliders, self.chains = vrm_springs.read(self._document.json, checker)
        checker.raise_faults()
        self.warnings: list[str] = []
        nodes = self._document.json.get("nodes", [])
        self._parents = {
            child: n for n, node in enumerate(nodes) for child in node.get("children", ())
        }
        self._worlds: dict[int | None, Floats] = {None: np.eye(4)}
        if "VRM" in self._document.json.get("extensions", ()):
            self.warnings.append(f"{path}: the springs of VRM 0.x are not read, only those of 1.0")

    def _world(self, index: int) -> Floats:
        for one in reversed([*takewhile(lambda it: it not in self._worlds, self._lineage(index))]):
            node = self._document.json["nodes"][one]
            own = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else matrix_of(node)
            self._worlds[one] = self._worlds[self._parents.get(one)] @ own
        return self._worlds[index]

    def _lineage(self, index: int) -> Iterator[int]:
        """A node, and those above it."""
        yield index
        while index in self._parents:
            yield (index := self._parents[index])

    def _named(self, index: int) -> list[Place]:
        name = self._document.node_name(index) or f"Node_{index}"
        return self._bones.get(name) or self._objects.get(name, [])

    def _find(self, index: int) -> Place | None:
        """By name. Where rigs have the same bone names, the nodes above decide."""
        choices = []
        for one in self._lineage(index):
            choices.append(self._named(one))
            if len(choices[-1]) < 2:
                break
        above = None
        for found in reversed(choices):
            below = (one for one in found if above and above[0] in (one[0], one[0].parent))
            above = next(below, found[0] if found else None)
        return above

    def _index(self, objects: list[Any]) -> None:
        """The importer numbers an object whose name is taken."""
        self._bones: dict[str, list[Place]] = {}
        self._objects: dict[str, list[Place]] = {}
        for obj in objects:
            for name in {obj.name, obj.name.rpartition(".")[0]}:
                self._objects.setdefault(name, []).append((obj, ""))
            for bone in obj.pose.bones if obj.pose else ():
                self._bones.setdefault(bone.name, []).append((obj, bone.name))

    def _collider(self, collider: vrm_springs.Collider, place: Place) -> ObjectSetup:
        shape, scale = collider.shape, float(uniform_scale(self._world(collider.node))) or 1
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
            | vrm_springs.spring_of(joint, length)
            | {
                "maxAngleDegrees": 180,
                "length": None if ends_there else length,
                "collisionRadius": _within(
                    joint["hitRadius"] / (float(uniform_scale(world)) or 1), (0, LARGEST)
                ),
            }
        )

    def apply(self, scene: Any, objects: list[Any]) -> int:
        """Returns the number of springs."""
        self._index(objects)
        entries, unique = dict[str, ObjectSetup](), safe_names.Unique(bpy.data.objects.keys())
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
        setup_files.apply(scene, checked(Setup(entries), f"{self._path}: "), self._path)
        return count


def _within(value: Any, limits: tuple[float, float]) -> float:
    return float(np.clip(np.nan_to_num(value), *limits))


def import_with_springs(scene: Any, path: Path) -> tuple[int, list[str]]:
    """Adds a model to a scene, or nothing. Returns the number of its springs, and warnings."""
    springs, before = SpringFile(path), set(bpy.data.objects)
    with open_file.adding(scene):
        open_file.import_gltf(path)
        objects = sorted(set(bpy.data.objects) - before, key=lambda obj: obj.name)
        return springs.apply(scene, objects), springs.warnings
