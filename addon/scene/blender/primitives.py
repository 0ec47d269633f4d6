"""This module makes simple meshes and materials of one color, and reads an object's color."""

from collections.abc import Sequence

import bmesh
import bpy
import numpy as np
from bpy.types import Material, Mesh, Node, Object
from mathutils import Color

from .rna import read_all


def shader_of(material: Material) -> Node | None:
    """Return a material's first Principled BSDF node, if it has one."""
    nodes = material.node_tree.nodes if material.node_tree else ()
    return next((node for node in nodes if node.type == "BSDF_PRINCIPLED"), None)


def material(name: str, color: Sequence[float]) -> Material:
    """Return a new material whose base color is `color`, in linear RGB."""
    new_material = bpy.data.materials.new(name)
    new_material.diffuse_color = (*color, 1)
    if shader := shader_of(new_material):  # Blender 5 gives every material nodes.
        shader.inputs["Base Color"].default_value = new_material.diffuse_color
    return new_material


def color_of(obj: Object) -> str:
    """Return the color of an object's first material, or else of the object, as sRGB "#rrggbb"."""
    first = next((slot.material for slot in obj.material_slots if slot.material), None)
    rgba = first.diffuse_color if first else obj.color
    if first and (shader := shader_of(first)):
        rgba = shader.inputs["Base Color"].default_value
    srgb = Color(np.clip(rgba[:3], 0, 1).tolist()).from_scene_linear_to_srgb()
    return "#" + bytes(round(min(channel, 1) * 255) for channel in srgb[:]).hex()


def mesh(kind: str, size: Sequence[float], center: Sequence[float], color: str) -> Mesh:
    """Return a new "box", "sphere", "cylinder" or "plane" mesh of this size around `center`.

    The mesh gets a new material, whose `color` is given as sRGB "#rrggbb".
    """
    draft = bmesh.new()
    if kind == "sphere":
        bmesh.ops.create_uvsphere(draft, u_segments=32, v_segments=16, radius=0.5)
    elif kind == "cylinder":
        bmesh.ops.create_cone(draft, cap_ends=True, segments=32, radius1=0.5, radius2=0.5, depth=1)
    elif kind == "plane":
        bmesh.ops.create_grid(draft, x_segments=1, y_segments=1, size=0.5)
    else:
        bmesh.ops.create_cube(draft, size=1)
    for face in draft.faces:
        face.smooth = kind != "box" and len(face.verts) <= 4
    new_mesh = bpy.data.meshes.new(kind.title())
    draft.to_mesh(new_mesh)
    draft.free()
    points = read_all(new_mesh.vertices, "co", 3) * np.array(size) + center
    new_mesh.vertices.foreach_set("co", points.astype(np.float32).ravel())
    linear = Color([byte / 255 for byte in bytes.fromhex(color[1:])]).from_srgb_to_scene_linear()
    new_mesh.materials.append(material(color, linear[:]))
    return new_mesh
