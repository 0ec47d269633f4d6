"""This module samples the surface of a character's body in its rest pose, bone by bone."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np
from bpy.types import ArmatureModifier, Object, Scene
from mathutils import Matrix

from ...motion.arrays import Floats, Ints, norm
from ..blender.rna import armature_data, mesh_data, read_all

# About this many points are spread over a whole body.
_POINTS = 30_000

# These steps spread points evenly over a triangle, with no random numbers (Roberts, 2018).
_STEPS = np.array([0.7548776662466927, 0.5698402909980532])

_Triangles = tuple[Floats, list[str]]
"""These are triangles' corners (triangles, 3, 3), and the bone of each corner, or "" for none."""


def is_skinned_to(obj: Object, armature: Object) -> bool:
    modifiers = (item for item in obj.modifiers if isinstance(item, ArmatureModifier))
    return any(modifier.object == armature for modifier in modifiers)


def _strongest_bones(obj: Object, bones: Container[str], springs: Container[str]) -> list[str]:
    """Return the bone with the most weight on each vertex, or "" if none or a spring moves it."""
    names = {group.index: group.name for group in obj.vertex_groups if group.name in bones}
    strongest = []
    for vertex in mesh_data(obj).vertices:
        weights = [
            (item.weight, names[item.group]) for item in vertex.groups if item.group in names
        ]
        swings = any(weight > 0.1 and name in springs for weight, name in weights)
        weight, name = max(weights, default=(0, ""))
        strongest.append(name if weight > 0 and not swings else "")
    return strongest


def _triangles(obj: Object, to_armature: Matrix, bones: list[str]) -> _Triangles:
    """Return those of a mesh's triangles whose corners all have a bone in `bones` (vertices,)."""
    mesh, matrix = mesh_data(obj), np.array(to_armature)
    corners: Ints = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", corners.ravel())
    points = read_all(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
    is_usable = np.array([bool(name) for name in bones], bool) & np.isfinite(points).all(axis=1)
    corners = corners[is_usable[corners].all(axis=1)]
    return points[corners], [bones[index] for index in corners.ravel().tolist()]


def _body_triangles(
    scene: Scene, armature: Object, springs: Container[str]
) -> Iterator[_Triangles]:
    """Yield the triangles of each mesh of the body, in the armature's space.

    A mesh that is parented to a bone is part of the body, as on a robot, unless skin covers that
    bone or one above it. Then it is a hat or a sword.
    """
    bones = armature_data(armature).bones
    deforming = {bone.name for bone in bones if bone.use_deform}
    meshes = sorted((obj for obj in scene.objects if obj.type == "MESH"), key=lambda obj: obj.name)
    meshes = [obj for obj in meshes if not obj.hide_render]
    skinned: set[str] = set()
    for obj in meshes:
        if is_skinned_to(obj, armature):
            strongest = _strongest_bones(obj, deforming, springs)
            skinned.update(strongest)
            to_armature = armature.matrix_world.inverted_safe() @ obj.matrix_world
            yield _triangles(obj, to_armature, strongest)
    for obj in meshes:
        on_bone = obj.parent == armature and obj.parent_type == "BONE"
        if on_bone and not is_skinned_to(obj, armature) and (bone := bones.get(obj.parent_bone)):
            line = {item.name for item in (bone, *bone.parent_recursive)}
            if skinned.isdisjoint(line) and bone.name not in springs:
                tail = bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
                to_armature = tail @ obj.matrix_parent_inverse @ obj.matrix_basis
                yield _triangles(obj, to_armature, [bone.name] * len(mesh_data(obj).vertices))


def body_surface(scene: Scene, armature: Object, springs: Container[str]) -> dict[str, Floats]:
    """Return points (points, 3) on the skin that each bone moves most, in the armature's space.

    The points are spread by area, so a coarse mesh gives the same as a fine one. What the bones in
    `springs` move is cloth or hair, and no part of the body.
    """
    meshes = list(_body_triangles(scene, armature, springs))
    corners = np.concatenate([np.empty((0, 3, 3)), *(corners for corners, _ in meshes)])
    bones = [name for _, names in meshes for name in names]
    areas = norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    if not areas.any():
        return {}
    numbers = np.arange(_POINTS) + 0.5
    chosen = np.searchsorted(areas.cumsum(), numbers / _POINTS * areas.sum())
    shares = np.outer(numbers, _STEPS) % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    shares = np.column_stack([1 - shares.sum(axis=1), shares])
    points = (corners[chosen] * shares[..., None]).sum(axis=1)
    rows = defaultdict(list)
    for row, corner in enumerate((3 * chosen + shares.argmax(axis=1)).tolist()):
        rows[bones[corner]].append(row)
    return {name: points[own] for name, own in rows.items()}
