"""Plain meshes in plain colors."""

from collections.abc import Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Color

from .rna import read_all


def shader_of(material: Any) -> Any:
    nodes = material.node_tree.nodes if material.node_tree else ()
    return next((one for one in nodes if one.type == "BSDF_PRINCIPLED"), None)


def material(name: str, color: Sequence[float]) -> Any:
    """A new one, of a linear color."""
    made: Any = bpy.data.materials.new(name)
    made.diffuse_color = (*color, 1)
    if shader := shader_of(made):  # Blender 5 gives every material nodes.
        shader.inputs["Base Color"].default_value = made.diffuse_color
    return made


def color_of(obj: Any) -> str:
    """As sRGB, such as "#ff8800"."""
    own = next((slot.material for slot in obj.material_slots if slot.material), None)
    shader = own and shader_of(own)
    rgba = (
        shader.inputs["Base Color"].default_value
        if shader
        else own.diffuse_color
        if own
        else obj.color
    )
    shown = Color(np.clip(rgba[:3], 0, 1).tolist()).from_scene_linear_to_srgb()
    return "#" + bytes(round(min(part, 1) * 255) for part in shown[:]).hex()


def mesh(kind: str, size: Sequence[float], center: Sequence[float], color: str) -> Any:
    """A box, sphere, cylinder or plane that fills these bounds."""
    draft: Any = bmesh.new()
    ops: Any = bmesh.ops
    if kind == "sphere":
        ops.create_uvsphere(draft, u_segments=32, v_segments=16, radius=0.5)
    elif kind == "cylinder":
        ops.create_cone(draft, cap_ends=True, segments=32, radius1=0.5, radius2=0.5, depth=1)
    elif kind == "plane":
        ops.create_grid(draft, x_segments=1, y_segments=1, size=0.5)
    else:
        ops.create_cube(draft, size=1)
    for face in draft.faces:
        face.smooth = kind != "box" and len(face.verts) <= 4
    made: Any = bpy.data.meshes.new(kind.title())
    draft.to_mesh(made)
    draft.free()
    points = read_all(made.vertices, "co", 3) * np.array(size) + center
    made.vertices.foreach_set("co", points.astype(np.float32).ravel())
    linear = Color([part / 255 for part in bytes.fromhex(color[1:])]).from_srgb_to_scene_linear()
    made.materials.append(material(color, linear[:]))
    return made
