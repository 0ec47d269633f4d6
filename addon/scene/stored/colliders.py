"""Colliders as Blender objects: making them, and their shapes for the solver."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from ...motion.arrays import Bools, Floats, Ints, norm
from ...motion.collider_shapes import Box, Capsule, Mesh, Plane, Shape
from ...motion.settings import PLACEMENT, Values, collider_defaults, defaults
from ..blender.rna import read_all
from . import settings as stored

_WITH_FACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")


def has_faces(obj: Any) -> bool:
    return obj is not None and obj.type in _WITH_FACES


def not_one(name: str) -> str:
    return f'"{name}" is not a collider; make it one, or give it a radius here'


def is_taken(name: str) -> bool:
    return any(obj.name == name and not obj.library for obj in bpy.data.objects)


def create(collection: Any, name: str) -> Any:
    """An empty, which renders and exports leave out."""
    obj = bpy.data.objects.new(name, None)
    obj.hide_render = True
    collection.objects.link(obj)
    return obj


def add_child(parent: Any, collider: Values, **placement: Any) -> Any:
    """A new collider on an object, in that object's collection."""
    obj = create(parent.users_collection[0], f"{parent.name} Collider")
    placement = {"parent": "", "bone": None} | defaults(PLACEMENT) | placement
    place(obj, collider, placement, {"": parent})
    stored.set_collider(obj, collider)
    return obj


def _bone_head(obj: Any) -> Matrix:
    """Blender parents to a bone's tail. This goes back to its head."""
    bone = obj.parent.data.bones.get(obj.parent_bone) if obj.parent_type == "BONE" else None
    return Matrix.Translation((0, -bone.length if bone else 0, 0))


def place(obj: Any, collider: Values, placement: Values, objects: dict[str, Any]) -> None:
    obj.parent = objects.get(placement["parent"])
    if placement["bone"] is not None:
        obj.parent_type, obj.parent_bone = "BONE", placement["bone"]
        obj.matrix_parent_inverse = _bone_head(obj)
    obj.location, obj.rotation_euler = placement["offset"], placement["rotationRadians"]
    obj.scale = placement["scale"]
    obj.empty_display_type = {"box": "CUBE", "plane": "SINGLE_ARROW"}.get(
        collider["shape"], "SPHERE"
    )
    obj.empty_display_size = collider.get("radius", min(collider.get("size", [1])) / 2)


def placement_of(obj: Any) -> Values | None:
    """What `place` needs to make a collider again, if it is an empty."""
    if not obj.swaykit_collider or obj.type != "EMPTY":
        return None
    on_bone = obj.parent and obj.parent.pose and obj.parent_type == "BONE" and obj.parent_bone
    matrix = obj.matrix_parent_inverse @ obj.matrix_basis if obj.parent else obj.matrix_basis
    offset, turn, scale = (
        _bone_head(obj).inverted_safe() @ matrix if on_bone else matrix
    ).decompose()
    numbers = {"offset": offset, "rotationRadians": turn.to_euler(), "scale": scale}
    return {"parent": obj.parent.name if obj.parent else None, "bone": on_bone or None} | {
        key: tuple(round(number, 5) + 0.0 for number in values) for key, values in numbers.items()
    }


def fitted(obj: Any) -> Values:
    """Collider settings that suit an object as it is drawn."""
    if has_faces(obj):
        return collider_defaults("mesh")
    if obj.type == "EMPTY" and obj.empty_display_type == "CUBE":
        return collider_defaults("box") | {"size": (2 * obj.empty_display_size,) * 3}
    if obj.type == "EMPTY" and obj.empty_display_type == "SPHERE":
        return collider_defaults("sphere") | {"radius": obj.empty_display_size}
    return collider_defaults("sphere")


def simple_shape(settings: Values) -> tuple[Shape, tuple[float, ...]]:
    """A shape other than a mesh, and its size at a scale of 1."""
    if settings["shape"] == "box":
        return Box(), (*(side / 2 for side in settings["size"]), 0)
    if settings["shape"] == "plane":
        return Plane(), (1, 1, 1, 0)
    return Capsule(settings["inside"]), (*[settings["radius"]] * 3, settings.get("length", 0) / 2)


@dataclass(frozen=True)
class _Triangles:
    """As bytes, by which an index that was built before is found again."""

    points: bytes
    corners: bytes

    def arrays(self) -> tuple[Floats, Ints]:
        points = np.frombuffer(self.points, np.float32).reshape(-1, 3)
        return points, np.frombuffer(self.corners, np.int32).reshape(-1, 3)


@lru_cache(maxsize=16)
def _tree(triangles: _Triangles) -> Any:
    points, corners = triangles.arrays()
    return BVHTree.FromPolygons(points.tolist(), corners.tolist(), all_triangles=True)


@lru_cache(maxsize=16)
def _indexed(triangles: _Triangles) -> Mesh:
    (points, corners), tree = triangles.arrays(), _tree(triangles)

    def nearest(places: Floats) -> tuple[Floats, Floats]:
        hits = map(tree.find_nearest, places.tolist())
        found = np.array([hit[0][:] + hit[1][:] for hit in hits]).reshape(-1, 6)
        return found[:, :3], found[:, 3:]

    # An imported mesh is split along its seams, so edges are matched by place.
    _, welded = np.unique(points.view("V12").ravel(), return_inverse=True)
    starts, ends = welded[corners], welded[np.roll(corners, 1, axis=1)]
    edges = np.minimum(starts, ends).astype(np.int64) * len(points) + np.maximum(starts, ends)
    closed = bool((np.unique(edges[starts != ends], return_counts=True)[1] % 2 == 0).all())
    return Mesh(nearest, float(norm(points).max()), closed)


def _triangles(evaluated: Any) -> tuple[Floats, Ints]:
    """An evaluated object's points (points, 3) and their triangles (triangles, 3)."""
    mesh = evaluated.to_mesh()
    try:
        if mesh is None:
            return np.empty((0, 3)), np.empty((0, 3), np.int32)
        corners = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.loop_triangles.foreach_get("vertices", corners.ravel())
        return read_all(mesh.vertices, "co", 3), corners
    finally:
        evaluated.to_mesh_clear()


def mesh_shape(evaluated: Any, linear: Floats) -> Mesh | None:
    """An evaluated object's faces under a 3 x 3 matrix, or None if it has none."""
    points, corners = _triangles(evaluated)
    points = points @ linear.T
    if not len(corners) or not np.isfinite(points).all():
        return None
    if np.linalg.det(linear) < 0:
        corners = corners[:, ::-1]
    return _indexed(_Triangles((points + 0.0).astype(np.float32).tobytes(), corners.tobytes()))


def rays_hit(evaluated: Any, starts: Floats, direction: Floats) -> Bools:
    """Whether rays from points (points, 3) meet an object's faces. All is in its own space."""
    points, corners = _triangles(evaluated)
    tree = _tree(_Triangles(points.astype(np.float32).tobytes(), corners.tobytes()))
    return np.array([tree.ray_cast(start, direction)[0] is not None for start in starts.tolist()])
