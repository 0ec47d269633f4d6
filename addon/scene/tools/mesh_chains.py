"""This module gives a cape, skirt, flag or rope mesh its bones, skin weights and springs.

The bones go into the skeleton of the character that wears the mesh. A mesh that belongs to no
character gets an armature of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, pairwise
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, ArmatureEditBones, ArmatureModifier, EditBone, Object, Scene
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats.preset_library import SPRINGS, Library
from ...motion import cloth_grid
from ...motion.arrays import Floats, apply, dot, unit
from ...motion.cloth_grid import Grid, Surface
from ...motion.garment_detection import Figure, garment_kind, held_fraction
from ..blender import restore, temp_data
from ..blender.rna import armature_data, mesh_data
from . import chains, skeleton
from .worn_meshes import WornMesh, bone_parent_matrix, surface_of, worn_mesh

_ROOT_BONE = "Anchor"
_MOST_WEIGHTS = 4
_KINDS = ("cape", "skirt", "flag", "rope")

_Names = list[list[str]]
"""These are the names of the new bones, by column and row."""


def _error(obj: Object, text: str) -> SwaykitError:
    return SwaykitError(str(Problem(obj.name, None, text)))


def _cloth_bones(armature: Object) -> set[str]:
    """Return the names of the bones that swing already, or that Auto Setup would make swing."""
    parts = [part for part in skeleton.parts_of(armature) if part.kind not in ("bust", "belly")]
    names = {name for part in parts for chain in part.chains for name in chain}
    names |= {bone.name for bone in armature.pose.bones if bone.swaykit_spring}
    return skeleton.with_deform_bones(armature, names)


def _has_bones(weights: dict[str, Floats], cloth_bones: set[str]) -> bool:
    """Tell whether bones that swing have more than a stray share of a mesh's weights."""
    own = sum(values.sum() for name, values in weights.items() if name in cloth_bones)
    return bool(own > 0.1 * sum(values.sum() for values in weights.values()))


def boneless_cloth(scene: Scene, armature: Object) -> list[tuple[Object, str]]:
    """Return a character's meshes that are cloth with no bones of its own, sorted by name.

    Each comes with its kind: "cape", "skirt" or "flag".
    """
    meshes = [worn_mesh(obj) for obj in scene.objects if obj.type == "MESH"]
    figure, cloth_bones = Figure(skeleton.describe_bones(armature)), _cloth_bones(armature)
    found = []
    for worn in filter(None, meshes):
        obj = worn.obj
        if worn.armature != armature or any(item.type == "CLOTH" for item in obj.modifiers):
            continue
        surface, weights = worn.surface(), worn.weights()
        if not len(surface.points) or _has_bones(weights, cloth_bones):
            continue
        heights = surface.points[:, 2]
        carrier = worn.carrier(weights, np.flatnonzero(heights >= np.quantile(heights, 0.8)))
        materials = [slot.material.name for slot in obj.material_slots if slot.material]
        if kind := garment_kind(
            [obj.name, mesh_data(obj).name], materials, surface, figure, carrier
        ):
            found.append((obj, kind))
    return sorted(found, key=lambda pair: pair[0].name)


def _check_editable(obj: Object) -> None:
    """Raise an error unless the data of a mesh or an armature can change with no harm to others."""
    data = cast(ID, obj.data)
    if obj.library or obj.override_library or data.library or data.override_library:
        raise _error(obj, "it is linked from a library; add the bones in that file")
    if data.users - data.use_fake_user > 1:
        raise _error(obj, f'another object shares its data "{data.name}"; make it single-user')


def _fit(
    obj: Object, surface: Surface, kind: str, size: tuple[int, int], worn: WornMesh | None
) -> tuple[Grid, Floats]:
    """Return the grid of `size` (columns, rows) for a mesh, and the direction of its chains."""
    points, world = surface.points, obj.matrix_world
    if worn:
        world = worn.armature.matrix_world @ worn.rest_matrix
    if not np.isfinite(points).all():
        raise _error(obj, "a vertex's position is not a number")
    origin, direction = np.array(world.translation), np.zeros(3)
    if len(points) > 2:
        direction = cloth_grid.chain_direction(points, origin, kind)
    if not len(points) or np.ptp(dot(points, direction)) < 1e-5:
        hangs = kind in ("cape", "skirt")
        raise _error(obj, f"a {kind} must hang down" if hangs else "it has no length")
    if kind == "rope":
        return cloth_grid.fit_rope(surface, direction, size[1]), direction
    start = 0.0
    if worn:
        start = held_fraction(surface, kind, Figure(skeleton.describe_bones(worn.armature)))
    side = unit(np.array((worn.armature if worn else obj).matrix_world)[:3, 0])
    return cloth_grid.fit_cloth(surface, direction, side, start, *size), direction


def _names(prefix: str, grid: Grid) -> _Names:
    columns, joints = grid.joints.shape[:2]
    return [[f"{prefix}_{column}_{row}" for row in range(joints - 1)] for column in range(columns)]


@contextmanager
def _edit_bones(armature: Object) -> Iterator[ArmatureEditBones]:
    """Put an armature in Edit Mode inside a `with` block, even if it is hidden or excluded."""
    data = armature_data(armature)
    with (
        restore.changed(armature, "hide_viewport", False),
        restore.changed(data, "use_mirror_x", False),
        temp_data.scene() as scene,
    ):
        scene.collection.objects.link(armature)
        view_layer = scene.view_layers[0]
        view_layer.objects.active = armature
        context: Any = {"scene": scene, "view_layer": view_layer, "object": armature}
        context["active_object"] = armature
        with bpy.context.temp_override(**context, edit_object=None):
            bpy.ops.object.mode_set(mode="EDIT")
        try:
            yield data.edit_bones
        finally:
            with bpy.context.temp_override(**context, edit_object=armature):
                bpy.ops.object.mode_set(mode="OBJECT")


def _add_bones(
    armature: Object, world: Matrix, grid: Grid, names: _Names, parent: str, anchor: str
) -> None:
    """Add the chains under the bone `parent`, with a bone `anchor` between unless that is empty.

    `world` is the armature's matrix. Each bone's Z axis is the cloth's outward normal.
    """
    to_local = np.array(world.inverted_safe())
    joints = apply(to_local[:3, :3], grid.joints) + to_local[:3, 3]
    with _edit_bones(armature) as bones:

        def add(name: str, head: Floats, tail: Floats, above: EditBone | None) -> EditBone:
            bone = bones.new(name)
            bone.head, bone.tail, bone.parent = head.tolist(), tail.tolist(), above
            bone.select = bone.select_head = bone.select_tail = False
            return bone

        root = bones.get(parent)
        start, second = joints[:, :2].mean(axis=0)
        inside = np.array(root.head) if root and not grid.is_ring else start
        normals = replace(grid, joints=joints).normals(inside)
        if anchor:
            root = add(anchor, start, 2 * start - second, root)
        for ends, chain, chain_normals in zip(joints, names, normals, strict=True):
            above = root
            for name, head, tail, normal in zip(chain, ends, ends[1:], chain_normals, strict=False):
                above = add(name, head, tail, above)
                above.align_roll(normal)


def _set_weights(obj: Object, name: str, weights: Floats) -> None:
    """Give the vertices their weights (vertices,) in a group, which is added if it is missing."""
    group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
    group.remove(np.flatnonzero(weights == 0).tolist())
    for index in np.flatnonzero(weights).tolist():
        group.add([index], weights[index], "REPLACE")


def _skin(obj: Object, grid: Grid, names: _Names, holders: dict[str, Floats]) -> None:
    """Weight a mesh to its chains. The held part keeps the weights (vertices,) in `holders`."""
    held, swinging = grid.weights()
    before = np.array(list(holders.values())).T
    shares = before / np.maximum(before.sum(axis=1, keepdims=True), 1e-12)
    weights = np.hstack([shares * held[:, None], swinging.reshape(len(held), -1)])
    np.put_along_axis(weights, np.argsort(-weights, axis=1)[:, _MOST_WEIGHTS:], 0, axis=1)
    weights[weights < 1e-4] = 0
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    weights[held == 1, : len(holders)] = before[held == 1]
    active = obj.vertex_groups.active_index
    bones = [*holders, *(name for chain in names for name in chain)]
    for name, values in zip(bones, weights.T, strict=True):
        _set_weights(obj, name, values)
    obj.vertex_groups.active_index = max(active or 0, 0)


def _add_modifier(obj: Object, armature: Object) -> None:
    cast(ArmatureModifier, obj.modifiers.new("Armature", "ARMATURE")).object = armature


def _rig_alone(obj: Object, kind: str, grid: Grid) -> tuple[Object, _Names]:
    """Add an armature between a mesh and its parent, without moving the mesh, and skin the mesh."""
    names = _names(kind.title(), grid)
    if taken := {_ROOT_BONE}.union(*names).intersection(obj.vertex_groups.keys()):
        raise _error(obj, f'it has a vertex group "{min(taken)}" already')
    data = bpy.data.armatures.new(f"{obj.name} Rig")
    armature = bpy.data.objects.new(f"{obj.name} Rig", data)
    obj.users_collection[0].objects.link(armature)
    data.display_type, armature.show_in_front = "STICK", True
    world, place = obj.matrix_world.copy(), Matrix.Translation(grid.joints[:, 0].mean(axis=0))
    _add_bones(armature, place, grid, names, "", _ROOT_BONE)
    if obj.parent:  # A deleted parent leaves a type that cannot be read.
        armature.parent, armature.parent_type = obj.parent, obj.parent_type
        armature.parent_bone = obj.parent_bone
    armature.matrix_world = place
    obj.parent, obj.parent_type = armature, "OBJECT"
    obj.matrix_parent_inverse = place.inverted() @ world @ obj.matrix_basis.inverted_safe()
    _skin(obj, grid, names, {_ROOT_BONE: np.ones(len(grid.row))})
    _add_modifier(obj, armature)
    return armature, names


def _parent_to_skin(worn: WornMesh) -> None:
    """Move a mesh from its parent bone to the armature. Its children stay with the bone."""
    obj, armature = worn.obj, worn.armature
    if worn.parent_bone:
        to_bone = bone_parent_matrix(armature_data(armature).bones[worn.parent_bone]).inverted()
        for child in obj.children:
            if child.parent_type == "OBJECT":
                inverse = to_bone @ worn.rest_matrix @ child.matrix_parent_inverse
                child.parent, child.parent_type = armature, "BONE"
                child.parent_bone, child.matrix_parent_inverse = worn.parent_bone, inverse
    obj.parent, obj.parent_type, obj.parent_bone = armature, "OBJECT", ""
    obj.matrix_parent_inverse = worn.rest_matrix @ obj.matrix_basis.inverted_safe()
    _add_modifier(obj, armature)


def _rig_in_skeleton(worn: WornMesh, kind: str, grid: Grid) -> tuple[Object, _Names]:
    """Add a mesh's chains to the skeleton of its character, and skin the mesh to them."""
    obj, armature, holders = worn.obj, worn.armature, worn.weights()
    bones = armature_data(armature).bones
    if _has_bones(holders, _cloth_bones(armature)):
        raise _error(obj, "it has bones of its own already")
    if worn.modifier and not worn.modifier.use_vertex_groups:
        raise _error(obj, f'its modifier "{worn.modifier.name}" must bind to vertex groups')
    # A vertex group of any mesh would start to deform it, once a bone had the group's name.
    meshes = [obj, *(item for item in bpy.data.objects if item.find_armature() == armature)]
    taken = set(bones.keys()).union(*(item.vertex_groups.keys() for item in meshes))
    prefixes = (f"{kind.title()}{number if number > 1 else ''}" for number in count(1))
    prefix = next(
        p for p in prefixes if taken.isdisjoint({f"{_ROOT_BONE}_{p}"}.union(*_names(p, grid)))
    )
    names = _names(prefix, grid)

    carrier = worn.carrier(holders, np.flatnonzero(grid.row <= grid.row.min() + 0.25))
    # A bone that does not deform, or that bends, would not move the skin as it moves a child.
    is_rigid = carrier and bones[carrier].use_deform and bones[carrier].bbone_segments == 1
    anchor = "" if holders or is_rigid else f"{_ROOT_BONE}_{prefix}"
    if not worn.modifier:
        for group in obj.vertex_groups:
            if group.name in bones:
                group.name = f"{group.name} (before chains)"
        _parent_to_skin(worn)
    elif len(holders) > 1:
        for name, values in holders.items():
            _set_weights(obj, obj.vertex_groups.new(name=f"{name} (before chains)").name, values)
    _add_bones(armature, armature.matrix_world, grid, names, carrier, anchor)
    _skin(obj, grid, names, holders or {anchor or carrier: np.ones(len(grid.row))})
    return armature, names


def add_chains(obj: Object, kind: str, columns: int | None = 0, rows: int | None = 0) -> Object:
    """Rig a mesh with `columns` chains of `rows` springs each, and return their armature.

    `kind` is "cape", "skirt", "flag" or "rope", and names the springs' preset. A rope has only one
    chain. With 0 or None, a number that suits the mesh is chosen. An error changes nothing.
    """
    if kind not in _KINDS:
        raise _error(obj, f'kind: "{kind}" is not one of {", ".join(_KINDS)}')
    preset = Library(SPRINGS).spring(kind)
    worn = worn_mesh(obj)
    for item in (obj, worn.armature) if worn else (obj,):
        _check_editable(item)
    with restore.posable(bpy.context.scene):
        surface = worn.surface() if worn else surface_of(obj, obj.matrix_world)
        grid, direction = _fit(obj, surface, kind, (columns or 0, rows or 0), worn)
        armature, names = (
            _rig_in_skeleton(worn, kind, grid) if worn else _rig_alone(obj, kind, grid)
        )

        bone_chains = [[armature.pose.bones[name] for name in chain] for chain in names]
        wind = {"windDirection": tuple(direction.round(4).tolist())} if kind == "flag" else {}
        preset = replace(preset, settings=preset.settings | wind)
        chains.apply_preset([bone for chain in bone_chains for bone in chain], preset)
        for neighbors in pairwise(bone_chains + bone_chains[:1] * grid.is_ring):
            chains.weave(neighbors, ring=False)
    return armature
