"""This module creates collider objects, and turns colliders into shapes for the solver."""

from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from ...motion.arrays import Bools, Floats, Ints, norm
from ...motion.collider_shapes import Box, Capsule, Mesh, Plane, Shape
from ...motion.settings import PLACEMENT, Values, collider_defaults, defaults
from ..blender.rna import armature_data, read_all
from . import settings as stored

_DISPLAY_TYPES: dict[str, Any] = {"box": "CUBE", "plane": "SINGLE_ARROW"}


def has_faces(obj: Object | None) -> bool:
    """Tell whether an object is of a type that can have faces, such as a mesh or a text."""
    return obj is not None and obj.type in ("MESH", "CURVE", "SURFACE", "FONT", "META")


def not_a_collider(name: str) -> str:
    """Return the fault of a spring whose list of colliders names an object that is no collider."""
    return f'"{name}" is not a collider; make it one, or give it a radius here'


def is_name_taken(name: str) -> bool:
    """Tell whether a local object has this name, so that a new collider cannot have it."""
    return any(obj.name == name and not obj.library for obj in bpy.data.objects)


def create(collection: Collection, name: str) -> Object:
    """Add an empty that is to become a collider, and that renders and exports leave out."""
    obj = bpy.data.objects.new(name, None)
    obj.hide_render = True
    collection.objects.link(obj)
    return obj


def add_child(parent: Object, collider: Values, **placement: object) -> Object:
    """Add a collider with the settings `collider` as a child of an object, and return it.

    `placement` may give the collider's "offset", "rotationRadians" and "scale".
    """
    obj = create(parent.users_collection[0], f"{parent.name} Collider")
    placement = {"parent": "", "bone": None} | defaults(PLACEMENT) | placement
    apply_placement(obj, collider, placement, {"": parent})
    stored.set_collider(obj, collider)
    return obj


def _tail_to_head(armature: Object, name: str) -> Matrix:
    """Return the translation from a bone's tail, where Blender puts its children, to its head."""
    bone = armature_data(armature).bones.get(name)
    return Matrix.Translation((0, -bone.length if bone else 0, 0))


def apply_placement(
    obj: Object, collider: Values, placement: Values, objects: dict[str, Object]
) -> None:
    """Parent and position a collider's empty, and make it look like the collider's shape.

    `placement` names the "parent", which is looked up in `objects`, and its "bone" or None. It also
    has the transform from the parent's origin or from the bone's head.
    """
    obj.parent = objects.get(placement["parent"])
    if placement["bone"] is not None:
        obj.parent_type, obj.parent_bone = "BONE", placement["bone"]
        obj.matrix_parent_inverse = _tail_to_head(objects[placement["parent"]], obj.parent_bone)
    obj.location, obj.rotation_euler = placement["offset"], placement["rotationRadians"]
    obj.scale = placement["scale"]
    obj.empty_display_type = _DISPLAY_TYPES.get(collider["shape"], "SPHERE")
    obj.empty_display_size = collider.get("radius", min(collider.get("size", [1])) / 2)


def placement_of(obj: Object) -> Values | None:
    """Return the placement that `apply_placement` takes, for a collider that is an empty."""
    if not obj.swaykit_collider or obj.type != "EMPTY":
        return None
    parent, bone = obj.parent, None
    matrix = obj.matrix_parent_inverse @ obj.matrix_basis if parent else obj.matrix_basis
    if parent and parent.pose and obj.parent_type == "BONE" and obj.parent_bone:
        bone = obj.parent_bone
        matrix = _tail_to_head(parent, bone).inverted_safe() @ matrix
    location, rotation, scale = matrix.decompose()
    vectors = {"offset": location[:], "rotationRadians": rotation.to_euler()[:], "scale": scale[:]}
    return {"parent": parent.name if parent else None, "bone": bone} | {
        key: tuple(round(number, 5) + 0.0 for number in vector) for key, vector in vectors.items()
    }


def settings_to_match(obj: Object) -> Values:
    """Return the collider settings that best match how an object is drawn in the viewport."""
    if has_faces(obj):
        return collider_defaults("mesh")
    if obj.type == "EMPTY" and obj.empty_display_type == "CUBE":
        return collider_defaults("box") | {"size": (2 * obj.empty_display_size,) * 3}
    if obj.type == "EMPTY" and obj.empty_display_type == "SPHERE":
        return collider_defaults("sphere") | {"radius": obj.empty_display_size}
    return collider_defaults("sphere")


def simple_shape(settings: Values) -> tuple[Shape, tuple[float, ...]]:
    """Return the solver's shape for a collider that is not a mesh, and its size at a scale of 1.

    The size is three half extents or radii and then half of a capsule's length, in meters.
    """
    if settings["shape"] == "box":
        return Box(), (*(side / 2 for side in settings["size"]), 0)
    if settings["shape"] == "plane":
        return Plane(), (1, 1, 1, 0)
    return Capsule(settings["inside"]), (*[settings["radius"]] * 3, settings.get("length", 0) / 2)


@lru_cache(maxsize=16)
def _bvh_tree(point_bytes: bytes, corner_bytes: bytes) -> tuple[Any, Floats, Ints]:
    """Return a triangle mesh's `BVHTree`, its points (points, 3) and its corners (triangles, 3).

    The float32 points and the int32 corners are passed as bytes, so that they can key the cache.
    """
    points = np.frombuffer(point_bytes, np.float32).reshape(-1, 3)
    corners = np.frombuffer(corner_bytes, np.int32).reshape(-1, 3)
    return (
        BVHTree.FromPolygons(points.tolist(), corners.tolist(), all_triangles=True),
        points,
        corners,
    )


@lru_cache(maxsize=16)
def _cached_mesh_shape(point_bytes: bytes, corner_bytes: bytes) -> Mesh:
    """Return the solver's shape for a triangle mesh that is given as for `_bvh_tree`."""
    tree, points, corners = _bvh_tree(point_bytes, corner_bytes)

    def nearest(positions: Floats) -> tuple[Floats, Floats]:
        hits = map(tree.find_nearest, positions.tolist())
        points_and_normals = np.array([hit[0][:] + hit[1][:] for hit in hits]).reshape(-1, 6)
        return points_and_normals[:, :3], points_and_normals[:, 3:]

    # An imported mesh is split along its seams, so edges are matched by their ends' positions.
    _, welded = np.unique(points.view("V12").ravel(), return_inverse=True)
    starts, ends = welded[corners], welded[np.roll(corners, 1, axis=1)]
    edges = np.minimum(starts, ends).astype(np.int64) * len(points) + np.maximum(starts, ends)
    closed = bool((np.unique(edges[starts != ends], return_counts=True)[1] % 2 == 0).all())
    return Mesh(nearest, float(norm(points).max()), closed)


def _triangles(evaluated: Object) -> tuple[Floats, Ints]:
    """Return an evaluated object's local points (points, 3) and their indices (triangles, 3)."""
    mesh = evaluated.to_mesh()
    try:
        if mesh is None:
            return np.empty((0, 3)), np.empty((0, 3), np.int32)
        corners = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.loop_triangles.foreach_get("vertices", corners.ravel())
        return read_all(mesh.vertices, "co", 3), corners
    finally:
        evaluated.to_mesh_clear()


def mesh_shape(evaluated: Object, linear: Floats) -> Mesh | None:
    """Return the solver's shape for an evaluated object's faces, after the 3 x 3 matrix `linear`.

    The result is None if the object has no faces, or has a point that is not finite.
    """
    points, corners = _triangles(evaluated)
    points = points @ linear.T
    if not len(corners) or not np.isfinite(points).all():
        return None
    if np.linalg.det(linear) < 0:
        corners = corners[:, ::-1]
    return _cached_mesh_shape((points + 0.0).astype(np.float32).tobytes(), corners.tobytes())


def rays_hit(evaluated: Object, starts: Floats, direction: Floats) -> Bools:
    """Tell for each of some parallel rays whether it hits the faces of an evaluated object.

    The rays' `starts` (rays, 3) and `direction` (3,) are in the object's local space.
    """
    points, corners = _triangles(evaluated)
    tree = _bvh_tree(points.astype(np.float32).tobytes(), corners.tobytes())[0]
    return np.array([tree.ray_cast(start, direction)[0] is not None for start in starts.tolist()])
