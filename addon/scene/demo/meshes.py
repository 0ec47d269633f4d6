"""This module builds the small meshes and armatures of the demo scene, and keys their loops."""

from collections.abc import Callable, Sequence
from typing import cast

import bpy
import numpy as np
from bpy.types import ID, ArmatureModifier, Object, PoseBone
from numpy.typing import ArrayLike

from ...formats.setup_file import spring_defaults
from ...motion.arrays import Floats, perpendicular, unit
from ...motion.settings import Values
from ...properties import SPRINGS
from ..blender import primitives

Point = Sequence[float]
Cycle = Callable[[float], Point]
"""A `Cycle` gives a property's value from the fraction of a loop that has passed, 0 to 1."""

PENDULUM: Values = {"stiffness": 0, "gravity": 9.8, "damping": 1.5, "maxAngleDegrees": 150}
"""These spring settings make a bone or an object hang freely."""

_ORIGIN = (0, 0, 0)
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


def add_object(
    name: str, data: ID | None = None, at: Point = _ORIGIN, parent: Object | None = None
) -> Object:
    """Add an object to the current scene at a location. With no data, the object is an empty."""
    obj = bpy.data.objects.new(name, data)
    obj.location, obj.parent = at, parent
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _joint_weights(bones: Sequence[str], joint: int) -> dict[str, float]:
    """Return the skin weights at a chain's joint, split evenly among the bones that meet there."""
    meeting = bones[max(joint - 1, 0) : joint + 1] or bones[-1:]
    return {bone: 1 / len(meeting) for bone in meeting}


class MeshBuilder:
    """A `MeshBuilder` collects colored boxes, tubes, balls and grids, and joins them in one mesh.

    A color is a name in `_COLORS`. A part that names bones is weighted to those bones.
    """

    def __init__(self) -> None:
        self._points: list[Point] = []
        self._weights: list[dict[str, float]] = []
        self._faces: list[tuple[list[int], str, bool]] = []
        """These are the vertex indices, the color and the smooth shading of each face."""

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
        """Add a surface of quads through the points `rows` (rows, columns, 3).

        `weights` gives a point's skin weights by bone name. `closed` joins each row into a ring,
        and `capped` fills the first and the last ring with a face.
        """
        height, width = rows.shape[:2]
        indices = len(self._points) + np.arange(height * width).reshape(height, width)
        self._points += rows.reshape(-1, 3).tolist()
        self._weights += [weights(row, column) for row in range(height) for column in range(width)]
        for low, high in zip(indices[:-1].tolist(), indices[1:].tolist(), strict=True):
            for left in range(width if closed else width - 1):
                right = (left + 1) % width
                quad = [low[left], low[right], high[right], high[left]]
                self._faces.append((quad, color, smooth))
        if capped:
            self._faces += [(cap.tolist(), color, False) for cap in (indices[0, ::-1], indices[-1])]

    def box(self, center: Point, size: Point, color: str, bone: str = "") -> None:
        corners = [[(x, y, z) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))] for z in (-1, 1)]
        rows = np.array(corners) * size / 2 + center
        weights = {bone: 1.0} if bone else {}
        self.grid(rows, color, lambda *_: weights, closed=True, capped=True, smooth=False)

    def tube(self, path: ArrayLike, radii: ArrayLike, color: str, *bones: str) -> None:
        """Add a round tube along the points of a path, with one radius or a radius for each point.

        With one bone the tube is rigid. With a bone for each segment it bends at the joints.
        """
        points = np.array(path, float)
        along = unit(np.gradient(points, axis=0))
        side = unit(np.cross(along, perpendicular(points[-1] - points[0])))
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
        rings = side[:, None] * np.cos(angles) + np.cross(along, side)[:, None] * np.sin(angles)
        rows = points[:, None] + rings * np.broadcast_to(radii, len(points))[:, None, None]
        self.grid(rows, color, lambda row, _: _joint_weights(bones, row), closed=True, capped=True)

    def ball(self, center: Point, radius: float, color: str, *bones: str, tall: float = 1) -> None:
        """Add a sphere, whose height is multiplied by `tall`."""
        angles = np.linspace(0.15, np.pi - 0.15, 9)
        path = np.array(center) + np.outer(-np.cos(angles), (0, 0, radius * tall))
        self.tube(path, np.sin(angles) * radius, color, *bones)

    def finish(self, name: str, at: Point = _ORIGIN, parent: Object | None = None) -> Object:
        """Add the mesh to the scene as an object. If it has weights, `parent` is its armature."""
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(self._points, [], [corners for corners, _, _ in self._faces])
        colors = list(dict.fromkeys(color for _, color, _ in self._faces))
        for color in colors:
            material = bpy.data.materials.get(color) or primitives.material(color, _COLORS[color])
            mesh.materials.append(material)
        for polygon, (_, color, smooth) in zip(mesh.polygons, self._faces, strict=True):
            polygon.material_index, polygon.use_smooth = colors.index(color), smooth
        obj = add_object(name, mesh, at, parent)
        for index, weights in enumerate(self._weights):
            for bone, weight in weights.items():
                group = obj.vertex_groups.get(bone) or obj.vertex_groups.new(name=bone)
                group.add([index], weight, "REPLACE")
        if obj.vertex_groups:
            cast(ArmatureModifier, obj.modifiers.new("Armature", "ARMATURE")).object = parent
        return obj


class ArmatureBuilder(MeshBuilder):
    """An `ArmatureBuilder` collects bones and springs, with the parts of the mesh they deform."""

    def __init__(self) -> None:
        super().__init__()
        self._bones: list[tuple[str, Point, Point, str]] = []
        self.springs: dict[str, Values] = {}
        """`springs` maps the name of each spring bone to all its settings."""

    def bone(self, name: str, head: Point, tail: Point, parent: str = "") -> str:
        """Add a bone without a spring, and return its name."""
        self._bones.append((name, head, tail, parent))
        return name

    def chain(self, name: str, path: Sequence[Point], parent: str, spring: Values) -> list[str]:
        """Add a spring bone on each segment of a path, and return their names, `name_0` onward.

        `spring` has the settings that differ from the defaults of its fabric.
        """
        names = [f"{name}_{index}" for index in range(len(path) - 1)]
        for bone, above, head, tail in zip(names, [parent, *names], path, path[1:], strict=False):
            self.bone(bone, head, tail, above)
            self.springs[bone] = spring_defaults(spring.get("fabric", "none")) | spring
        return names

    def cloth(
        self, name: str, rows: Floats, parent: str, color: str, spring: Values, ring: bool = False
    ) -> None:
        """Add a surface through `rows` (joints, chains, 3), on linked chains of spring bones.

        The first row has the roots. `ring` joins the last chain to the first, as in a skirt.
        """
        paths = rows.swapaxes(0, 1).tolist()
        chains = [self.chain(f"{name}_{i}", path, parent, spring) for i, path in enumerate(paths)]
        for chain, neighbor in zip(chains, chains[1:] + chains[:1] * ring, strict=False):
            for bone, other in zip(chain, neighbor, strict=True):
                self.springs[bone]["links"] = (other,)
        self.grid(rows, color, lambda row, column: _joint_weights(chains[column], row), closed=ring)

    def finish(self, name: str, at: Point = _ORIGIN, parent: Object | None = None) -> Object:
        """Add the armature to the scene, with any mesh as its child, and return the armature."""
        data = bpy.data.armatures.new(name)
        data.display_type = "STICK"
        armature = bpy.context.view_layer.objects.active = add_object(name, data, at, parent)
        bpy.ops.object.mode_set(mode="EDIT")
        for bone_name, head, tail, above in self._bones:
            bone = data.edit_bones.new(bone_name)
            bone.head, bone.tail, bone.parent = head, tail, data.edit_bones.get(above)
        bpy.ops.object.mode_set(mode="OBJECT")
        for bone_name, values in self.springs.items():
            SPRINGS.write(armature.pose.bones[bone_name], values)
        if self._faces:
            super().finish(f"{name} Mesh", parent=armature)
        return armature


def line(start: Point, end: Point, segments: int) -> list[Point]:
    """Return the points that divide a straight line into equal segments, with both its ends."""
    return np.linspace(start, end, segments + 1).tolist()


def key_cycle(owner: Object | PoseBone, path: str, frames: Sequence[int], cycle: Cycle) -> None:
    """Key a property on each of these frames, which span one loop, with the value of `cycle`."""
    for frame in frames:
        setattr(owner, path, cycle((frame - frames[0]) / (frames[-1] - frames[0])))
        owner.keyframe_insert(path, frame=frame)
