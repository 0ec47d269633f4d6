"""This module rigs a flag, cape or rope mesh: it adds an armature, skin weights and springs.

The bones form a grid. Each column is one chain, and the rows run from the held end to the free end.
"""

from dataclasses import replace
from typing import cast

import bpy
import numpy as np
from bpy.types import ArmatureModifier, Object
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats.preset_library import SPRINGS, Library
from ...motion.arrays import Floats, dot, unit
from ..blender.rna import mesh_data, read_all
from . import chains

_ROOT_BONE = "Anchor"


def _chain_direction(points: Floats, origin: Floats, kind: str) -> Floats:
    """Return the world direction (3,) from the held end of a mesh to its free end.

    A cape and a steep rope hang from the top. A flag and a level rope are held at the end that is
    nearest to the object's `origin`.
    """
    if kind == "cape":
        return np.array([0.0, 0, -1])
    center = points.mean(axis=0)
    axis = np.linalg.svd((points - center) * (1, 1, kind != "flag"), full_matrices=False)[2][0]
    away = -axis[2] if abs(axis[2]) > 0.5 else dot(center - origin, axis)
    return axis * (-1 if away < -1e-6 or (abs(away) <= 1e-6 and axis.sum() < 0) else 1)


def _fit_grid(points: Floats, axis: Floats, columns: int, rows: int) -> tuple[Floats, ...]:
    """Lay a grid of bones over a mesh's world points (vertices, 3), with its chains along `axis`.

    Return the world positions (columns, rows + 1, 3) of the bones' ends, and two arrays (vertices,)
    that place each vertex in the grid: its column, from 0 to `columns` - 1, and its row, from 0 to
    `rows`. Neither is rounded to whole numbers.
    """
    along = dot(points, axis)
    down = (along - along.min()) / np.ptp(along) * rows
    flat = points - np.outer(along, axis)
    across = dot(flat, np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)[2][0])
    # A cape is narrower at the neck, so each row has its own edges.
    distances = [np.abs(down - row) for row in range(rows + 1)]
    by_row = [across[distance <= max(0.5, distance.min() + 1e-6)] for distance in distances]
    low = np.interp(down, range(rows + 1), [row.min() for row in by_row])
    high = np.interp(down, range(rows + 1), [row.max() for row in by_row])
    side = np.clip((across - low) / np.maximum(high - low, 1e-9), 0, 1)
    powers = [(a, b) for a in range(4) for b in range(3 if columns > 1 else 1)]

    def terms(u: Floats, v: Floats) -> Floats:
        return np.stack([u**a * v**b for a, b in powers], axis=-1)

    # Fit a polynomial surface. With few vertices, damping its curved terms picks the simplest one.
    damping = np.diag([1e-4 * (a + b > 1) * (a * b != 1) for a, b in powers])
    known = terms(down / rows, side)
    surface = np.linalg.lstsq(known.T @ known + damping, known.T @ points, rcond=None)[0]
    grid = np.meshgrid(np.linspace(0, 1, rows + 1), np.linspace(0, 1, columns))
    return terms(*grid) @ surface, side * (columns - 1), down


def _skin_weights(side: Floats, down: Floats, columns: int, rows: int) -> Floats:
    """Return the weights (vertices, columns, rows + 1) of the bones. Row 0 is the root bone.

    `side` and `down` are each vertex's unrounded column and row (vertices,), from `_fit_grid`.
    """
    by_column = np.maximum(1 - np.abs(side[:, None] - np.arange(columns)), 0)
    centers = np.append(0, np.arange(rows) + 0.5)
    by_row = np.array([np.interp(down, centers, peak) for peak in np.eye(rows + 1)]).T
    return by_column[:, :, None] * by_row[:, None]


def _add_armature(obj: Object, grid: Floats, names: list[list[str]]) -> Object:
    """Add an armature between a mesh and its parent, without moving the mesh, and return it.

    `grid` has the world positions (columns, rows + 1, 3) of the ends of the bones in `names`.
    """
    data = bpy.data.armatures.new(f"{obj.name} Rig")
    armature = bpy.data.objects.new(f"{obj.name} Rig", data)
    obj.users_collection[0].objects.link(armature)
    data.display_type, armature.show_in_front = "STICK", True
    world, start = obj.matrix_world.copy(), grid[:, 0].mean(axis=0)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    root = data.edit_bones.new(_ROOT_BONE)
    root.tail = start - grid[:, 1].mean(axis=0)
    for ends, chain in zip(grid - start, names, strict=True):
        parent = root
        for name, head, tail in zip(chain, ends, ends[1:], strict=False):
            bone = data.edit_bones.new(name)
            bone.head, bone.tail, bone.parent, parent = head, tail, parent, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    if obj.parent:  # A deleted parent leaves a type that cannot be read.
        armature.parent, armature.parent_type = obj.parent, obj.parent_type
        armature.parent_bone = obj.parent_bone
    armature.matrix_world = Matrix.Translation(start)
    obj.parent, obj.parent_type = armature, "OBJECT"
    local = Matrix.Translation(-start) @ world
    obj.matrix_parent_inverse = local @ obj.matrix_basis.inverted_safe()
    return armature


def add_chains(obj: Object, kind: str, columns: int, rows: int) -> Object:
    """Rig a mesh with `columns` chains of `rows` springs each, and return the new armature.

    `kind` is "flag", "cape" or "rope", and names the springs' preset. A rope has only one chain.
    """
    world = np.array(obj.matrix_world)
    points = read_all(mesh_data(obj).vertices, "co", 3) @ world[:3, :3].T + world[:3, 3]
    direction = _chain_direction(points, world[:3, 3], kind) if len(points) > 2 else np.zeros(3)
    if not len(points) or np.ptp(dot(points, direction)) < 1e-5:
        text = "a cape must hang down" if kind == "cape" else "it has no length"
        raise SwaykitError(str(Problem(obj.name, None, text)))
    columns = 1 if kind == "rope" else columns
    grid, side, down = _fit_grid(points, direction, columns, rows)
    names = [[f"{kind.title()}_{column}_{row}" for row in range(rows)] for column in range(columns)]
    weights = _skin_weights(side, down, columns, rows)
    groups = {_ROOT_BONE: weights[:, :, 0].sum(axis=1)} | {
        names[column][row]: weights[:, column, row + 1] for column, row in np.ndindex(columns, rows)
    }
    if taken := groups.keys() & obj.vertex_groups.keys():
        raise SwaykitError(
            str(Problem(obj.name, None, f'it has a vertex group "{min(taken)}" already'))
        )

    armature = _add_armature(obj, grid, names)
    for name, values in groups.items():
        group = obj.vertex_groups.new(name=name)
        for index in np.flatnonzero(values > 1e-4).tolist():
            group.add([index], values[index], "REPLACE")
    cast(ArmatureModifier, obj.modifiers.new("Armature", "ARMATURE")).object = armature

    bone_chains = [[armature.pose.bones[name] for name in chain] for chain in names]
    preset = Library(SPRINGS).spring(kind)
    wind = {"windDirection": tuple(unit(direction).round(4).tolist())} if kind == "flag" else {}
    preset = replace(preset, settings=preset.settings | wind)
    chains.apply_preset([bone for chain in bone_chains for bone in chain], preset)
    if columns > 1:
        chains.weave(bone_chains, ring=False)
    return armature
