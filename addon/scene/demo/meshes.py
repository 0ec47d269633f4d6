"""Small meshes and rigs for the sample scene."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np

from ...formats.setup_file import spring_defaults
from ...motion.arrays import Floats, perpendicular, unit
from ...motion.settings import Values
from ...properties import SPRINGS
from ..blender import primitives

Point = Sequence[float]

_COLORS = {
    "wood": (0.36, 0.2, 0.09),
    "dark": (0.06, 0.04, 0.03),
    "red": (0.7, 0.06, 0.04),
    "white": (0.85, 0.83, 0.76),
    "yellow": (0.9, 0.6, 0.06),
    "teal": (0.03, 0.4, 0.35),
    "skin": (0.7, 0.42, 0.28),
    "orange": (0.8, 0.25, 0.04),
}


def _material(color: str) -> Any:
    return bpy.data.materials.get(color) or primitives.material(color, _COLORS[color])


def place(name: str, data: Any = None, at: Point = (0, 0, 0), parent: Any = None) -> Any:
    obj: Any = bpy.data.objects.new(name, data)
    obj.location, obj.parent = at, parent
    scene: Any = bpy.context.scene
    scene.collection.objects.link(obj)
    return obj


class MeshBuilder:
    """A mesh put together from parts. Each vertex may follow bones by name."""

    def __init__(self) -> None:
        self._points: list[Any] = []
        self._weights: list[dict[str, float]] = []
        self._faces: list[tuple[list[int], str, bool]] = []

    def grid(
        self,
        rows: Floats,
        color: str,
        weights: Callable[[int, int], dict[str, float]] = lambda row, column: {},
        *,
        closed: bool = False,
        capped: bool = False,
        smooth: bool = True,
    ) -> None:
        """A surface through points (rows, columns, 3). `closed` joins each row into a ring."""
        height, width = rows.shape[:2]
        numbers = len(self._points) + np.arange(height * width).reshape(height, width)
        self._points += rows.reshape(-1, 3).tolist()
        self._weights += [weights(row, column) for row in range(height) for column in range(width)]
        for low, high in zip(numbers[:-1].tolist(), numbers[1:].tolist(), strict=True):
            for left in range(width if closed else width - 1):
                right = (left + 1) % width
                self._faces.append(
                    ([low[left], low[right], high[right], high[left]], color, smooth)
                )
        if capped:
            self._faces.append((numbers[0, ::-1].tolist(), color, False))
            self._faces.append((numbers[-1].tolist(), color, False))

    def box(self, center: Point, size: Point, color: str, bone: str = "") -> None:
        corners = [[(x, y, z) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))] for z in (-1, 1)]
        rows = np.array(corners) * size / 2 + center
        weights = {bone: 1.0} if bone else {}
        self.grid(rows, color, lambda *_: weights, closed=True, capped=True, smooth=False)

    def tube(
        self, path: Sequence[Point], radii: Any, color: str, bones: Sequence[str] = ()
    ) -> None:
        """A round limb. With one bone for each stretch of the path, it bends at the joints."""
        points = np.array(path, float)
        along = unit(np.gradient(points, axis=0))
        side = unit(np.cross(along, perpendicular(points[-1] - points[0])))
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
        rings = side[:, None] * np.cos(angles) + np.cross(along, side)[:, None] * np.sin(angles)
        rows = points[:, None] + rings * np.broadcast_to(radii, len(points))[:, None, None]
        self.grid(rows, color, lambda row, _: at_joint(bones, row), closed=True, capped=True)

    def ball(
        self, center: Point, radius: float, color: str, bone: str = "", tall: float = 1
    ) -> None:
        angles = np.linspace(0.15, np.pi - 0.15, 9)
        path = np.array(center) + np.outer(-np.cos(angles), (0, 0, radius * tall))
        self.tube(path.tolist(), np.sin(angles) * radius, color, [bone] if bone else ())

    def finish(self, name: str, at: Point = (0, 0, 0), parent: Any = None) -> Any:
        """The mesh as an object. If it has weights, its parent is the rig that deforms it."""
        mesh: Any = bpy.data.meshes.new(name)
        mesh.from_pydata(self._points, [], [corners for corners, _, _ in self._faces])
        colors = list(dict.fromkeys(color for _, color, _ in self._faces))
        for color in colors:
            mesh.materials.append(_material(color))
        for polygon, (_, color, smooth) in zip(mesh.polygons, self._faces, strict=True):
            polygon.material_index, polygon.use_smooth = colors.index(color), smooth
        obj = place(name, mesh, at, parent)
        for number, weights in enumerate(self._weights):
            for bone, weight in weights.items():
                group = obj.vertex_groups.get(bone) or obj.vertex_groups.new(name=bone)
                group.add([number], weight, "REPLACE")
        if obj.vertex_groups:
            obj.modifiers.new("Armature", "ARMATURE").object = parent
        return obj


def at_joint(bones: Sequence[str], joint: int) -> dict[str, float]:
    """Weights at one joint of a chain: shared by the bones that meet there."""
    meeting = bones[max(joint - 1, 0) : joint + 1] or bones[-1:]
    return {bone: 1 / len(meeting) for bone in meeting}


class ArmatureBuilder:
    """An armature put together from chains."""

    def __init__(self) -> None:
        self._bones: list[tuple[str, Any, Any, str]] = []
        self._springs: dict[str, Values] = {}

    def bone(self, name: str, head: Point, tail: Point, parent: str = "") -> str:
        self._bones.append((name, head, tail, parent))
        return name

    def chain(self, name: str, path: Sequence[Point], parent: str, **spring: Any) -> list[str]:
        """Springs along a path, named `name_0` onward."""
        names = [f"{name}_{number}" for number in range(len(path) - 1)]
        for bone, above, head, tail in zip(names, [parent, *names], path, path[1:], strict=False):
            self.bone(bone, head, tail, above)
            self.tune(bone, **spring)
        return names

    def cloth(
        self,
        model: MeshBuilder,
        name: str,
        points: Floats,
        parent: str,
        color: str,
        *,
        ring: bool = False,
        **spring: Any,
    ) -> None:
        """Linked chains and their surface. `points` (joints, chains, 3) begin at the roots."""
        paths = points.swapaxes(0, 1).tolist()
        chains = [self.chain(f"{name}_{n}", path, parent, **spring) for n, path in enumerate(paths)]
        for chain, neighbor in zip(chains, chains[1:] + chains[:1] * ring, strict=False):
            for bone, other in zip(chain, neighbor, strict=True):
                self.tune(bone, links=(other,))
        model.grid(points, color, lambda row, column: at_joint(chains[column], row), closed=ring)

    def tune(self, bone: str, **spring: Any) -> None:
        self._springs[bone] = (
            self._springs.get(bone, spring_defaults(spring.get("fabric", "none"))) | spring
        )

    def finish(self, name: str, at: Point = (0, 0, 0), parent: Any = None) -> Any:
        rig = place(name, bpy.data.armatures.new(name), at, parent)
        rig.data.display_type = "STICK"
        layer: Any = bpy.context.view_layer
        layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        for bone_name, head, tail, above in self._bones:
            bone = rig.data.edit_bones.new(bone_name)
            bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(above)
        bpy.ops.object.mode_set(mode="OBJECT")
        for bone_name, values in self._springs.items():
            SPRINGS.write(rig.pose.bones[bone_name], values)
        return rig


def line(start: Point, end: Point, stretches: int) -> list[Point]:
    return np.linspace(start, end, stretches + 1).tolist()


def key_cycle(owner: Any, path: str, frames: Sequence[int], value: Callable[[float], Any]) -> None:
    """Key a property on these frames, by a function of the share of the loop that has passed."""
    for frame in frames:
        setattr(owner, path, value((frame - frames[0]) / (frames[-1] - frames[0])))
        owner.keyframe_insert(path, frame=frame)
