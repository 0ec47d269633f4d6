"""Gives a flag, a cape or a rope that has no bones its chains and weights."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats.preset_library import SPRINGS, Library
from ...motion.arrays import Floats, dot, unit
from ..blender.rna import read_all
from . import chains

ROOT = "Anchor"


def _way_out(points: Floats, origin: Floats, kind: str) -> Floats:
    """From the end that is held. A flag and a level rope are held nearest the object's origin."""
    centered = points - points.mean(axis=0)
    if kind == "cape":
        return np.array([0.0, 0, -1])
    way = np.linalg.svd(centered * (1, 1, kind != "flag"), full_matrices=False)[2][0]
    away = -way[2] if abs(way[2]) > 0.5 else dot(points.mean(axis=0) - origin, way)
    return way * (-1 if away < -1e-6 or (abs(away) <= 1e-6 and way.sum() < 0) else 1)


def _layout(points: Floats, way: Floats, columns: int, rows: int) -> tuple[Floats, Floats, Floats]:
    """Joints (columns, rows + 1, 3), and each vertex's place among the columns and the rows."""
    along = dot(points, way)
    down = (along - along.min()) / np.ptp(along) * rows
    flat = points - np.outer(along, way)
    across = dot(flat, np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)[2][0])
    # A cape is narrower at the neck, so each row has its own edges.
    near = [
        np.abs(down - row) <= max(0.5, np.abs(down - row).min() + 1e-6) for row in range(rows + 1)
    ]
    low, high = (
        np.interp(down, range(rows + 1), [end(across[one]) for one in near])
        for end in (np.min, np.max)
    )
    side = np.clip((across - low) / np.maximum(high - low, 1e-9), 0, 1)

    def terms(u: Floats, v: Floats) -> Floats:
        return np.stack(
            [u**a * v**b for a in range(4) for b in range(3 if columns > 1 else 1)], axis=-1
        )

    # A smooth surface through the vertices. With few of them, the simplest one.
    damping = np.diag(
        [
            1e-4 * (a + b > 1) * (a * b != 1)
            for a in range(4)
            for b in range(3 if columns > 1 else 1)
        ]
    )
    known = terms(down / rows, side)
    surface = np.linalg.lstsq(known.T @ known + damping, known.T @ points, rcond=None)[0]
    grid = np.meshgrid(np.linspace(0, 1, rows + 1), np.linspace(0, 1, columns))
    return terms(*grid) @ surface, side * (columns - 1), down


def _weights(side: Floats, down: Floats, columns: int, rows: int) -> Floats:
    """(vertices, columns, rows + 1), where row 0 is the anchor."""
    by_column = np.maximum(1 - np.abs(side[:, None] - np.arange(columns)), 0)
    centers = np.append(0, np.arange(rows) + 0.5)
    by_row = np.array([np.interp(down, centers, one) for one in np.eye(rows + 1)]).T
    return by_column[:, :, None] * by_row[:, None]


def _armature(obj: Any, joints: Floats, names: list[list[str]]) -> Any:
    """It takes the mesh's place under its parent, and the mesh stays where it is."""
    rig: Any = bpy.data.objects.new(f"{obj.name} Rig", bpy.data.armatures.new(f"{obj.name} Rig"))
    obj.users_collection[0].objects.link(rig)
    rig.data.display_type, rig.show_in_front = "STICK", True
    world, start = obj.matrix_world.copy(), joints[:, 0].mean(axis=0)
    layer: Any = bpy.context.view_layer
    layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    root = rig.data.edit_bones.new(ROOT)
    root.tail = start - joints[:, 1].mean(axis=0)
    for column, own in zip(joints - start, names, strict=True):
        above = root
        for name, head, tail in zip(own, column, column[1:], strict=False):
            bone = rig.data.edit_bones.new(name)
            bone.head, bone.tail, bone.parent, above = head, tail, above, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    if obj.parent:  # A deleted parent leaves a type that cannot be read.
        rig.parent, rig.parent_type, rig.parent_bone = obj.parent, obj.parent_type, obj.parent_bone
    rig.matrix_world = Matrix.Translation(start)
    obj.parent, obj.parent_type = rig, "OBJECT"
    obj.matrix_parent_inverse = (
        Matrix.Translation(-start) @ world @ obj.matrix_basis.inverted_safe()
    )
    return rig


def add_chains(obj: Any, kind: str, columns: int, rows: int) -> Any:
    """Returns the new armature, which has the preset of this kind."""
    world = np.array(obj.matrix_world)
    points = read_all(obj.data.vertices, "co", 3) @ world[:3, :3].T + world[:3, 3]
    way = _way_out(points, world[:3, 3], kind) if len(points) > 2 else np.zeros(3)
    if not len(points) or np.ptp(dot(points, way)) < 1e-5:
        text = "a cape must hang down" if kind == "cape" else "it has no length"
        raise SwaykitError(str(Problem(obj.name, None, text)))
    columns = 1 if kind == "rope" else columns
    joints, side, down = _layout(points, way, columns, rows)
    names = [[f"{kind.title()}_{column}_{row}" for row in range(rows)] for column in range(columns)]
    taken = {ROOT, *(name for own in names for name in own)} & set(obj.vertex_groups.keys())
    if taken:
        raise SwaykitError(
            str(Problem(obj.name, None, f'it has a vertex group "{min(taken)}" already'))
        )

    rig, weights = _armature(obj, joints, names), _weights(side, down, columns, rows)
    groups = {ROOT: weights[:, :, 0].sum(axis=1)}
    groups |= {
        name: weights[:, c, r + 1] for c, own in enumerate(names) for r, name in enumerate(own)
    }
    for name, values in groups.items():
        group = obj.vertex_groups.new(name=name)
        for index in np.flatnonzero(values > 1e-4).tolist():
            group.add([index], values[index], "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig

    made = [[rig.pose.bones[name] for name in own] for own in names]
    preset = Library(SPRINGS).spring(kind)
    if kind == "flag":
        preset = replace(
            preset, settings=preset.settings | {"windDirection": tuple(unit(way).round(4).tolist())}
        )
    chains.apply_preset([bone for own in made for bone in own], preset)
    if columns > 1:
        chains.weave(made, ring=False)
    return rig
