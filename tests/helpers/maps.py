"""A player of maps, written from docs/map.md, to judge exports by."""

import json

import bpy
import numpy as np
from glb import Glb

TO_GLTF = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def export(folder, **options):
    bpy.ops.swaykit.export(directory=str(folder), **{"tolerance": 0, **options})
    return json.loads((folder / "untitled.map.json").read_bytes())


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def about(axis, angle):
    x, y, z = np.array(axis) / np.linalg.norm(axis)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def rotation(quaternion):
    sine = np.linalg.norm(quaternion[:3])
    return about(quaternion[:3], 2 * np.arctan2(sine, quaternion[3])) if sine else np.eye(3)


def affine(linear, place):
    return np.vstack([np.column_stack([linear, place]), (0, 0, 0, 1)])


def surface(sea, x, z, t):
    height, slope = 0, np.zeros(2)
    for wave in sea["waves"]:
        k = 2 * np.pi / wave["wavelength"] * np.array(wave["direction"])
        k /= np.linalg.norm(wave["direction"])
        angle = k @ (x, z) - 2 * np.pi * t / wave["periodSeconds"] + wave["phaseRadians"]
        height += wave["amplitude"] * np.sin(angle)
        slope += wave["amplitude"] * np.cos(angle) * k
    return height, np.array([-slope[0], 1, -slope[1]])


def rest(prop):
    place = prop["position"][0], prop.get("elevation", 0), prop["position"][1]
    return affine(rotation(prop.get("rotation", (0, 0, 0, 1))) * prop.get("scale", 1), place)


def idled(layout, prop, t):
    """Its matrix with no rise, and the rise."""
    matrix, motion = rest(prop), prop.get("idleMotion")
    if not motion:
        return matrix, 0
    phase = 2 * np.pi * (t / motion["periodSeconds"] + motion["seed"] * 0.6180339887498949)
    rise, tilt = 0, np.eye(3)
    if motion["kind"] == "sway":
        turn = about(motion["axis"], motion["angleRadians"] * np.sin(phase))
    else:
        rise = motion["height"] * np.sin(phase)
        turn = about((0, 0, -1), motion["rollRadians"] * np.sin(phase + 1))
        turn = turn @ about((1, 0, 0), motion["pitchRadians"] * np.sin(phase + 2.2))
    if "sea" in prop:
        height, normal = surface(layout["seas"][prop["sea"]], *prop["position"], t)
        rise += height
        tilt = about(np.cross((0, 1, 0), normal), np.arccos(1 / np.linalg.norm(normal)))
    if motion.get("gustRadians"):
        x, z = np.array(motion["gustDirection"]) / np.linalg.norm(motion["gustDirection"])
        ahead = np.dot((x, z), prop["position"]) / motion["gustWavelength"]
        pulse = (1 + np.cos(2 * np.pi * (t / motion["gustPeriodSeconds"] - ahead))) / 2
        tilt = about(np.cross((0, 1, 0), (x, 0, z)), motion["gustRadians"] * pulse**3)
    scale = np.array(prop.get("scale", (1, 1, 1)))
    linear = tilt @ (matrix[:3, :3] / np.abs(scale)) @ turn * np.abs(scale)
    place = matrix[:3, 3] + (matrix[:3, :3] - linear) @ motion["pivot"]
    return affine(linear, place), rise


def world(layout, key, t):
    """A prop's matrix at a time, in glTF's axes."""
    prop = layout["props"][key]

    def change(other):
        return world(layout, other, t) @ np.linalg.inv(rest(layout["props"][other]))

    matrix, rise = idled(layout, prop, t)
    matrix = change(prop["parent"]) @ matrix if "parent" in prop else matrix
    matrix[1, 3] += rise
    if "base" in prop:
        carry = change(prop["base"])
        yaw = np.arctan2(carry[0, 2] - carry[2, 0], carry[0, 0] + carry[2, 2])
        return affine(about((0, 1, 0), yaw) @ matrix[:3, :3], (carry @ matrix)[:3, 3])
    return matrix


def placed(path, matrix, clip=None, t=0):
    """A model's vertices under a matrix, in Blender's axes."""
    points = Glb(path).vertices(clip, t)
    return (np.column_stack([points, np.ones(len(points))]) @ (TO_GLTF.T @ matrix).T)[:, :3]


def shown_vertices(*objects):
    """The world positions of all that Blender draws for these objects."""
    found = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        if owner.original in objects and instance.object.type == "MESH":
            found += [instance.matrix_world @ vertex.co for vertex in instance.object.data.vertices]
    return np.array(found)


def all_vertices():
    """The world positions of the vertices of all faces that Blender renders, but for the seas'."""
    found = []
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (item.parent if item.is_instance else item.object).original
        is_seen = item.is_instance or not owner.particle_systems or owner.show_instancer_for_render
        is_drawn = item.object.type == "MESH" and item.object.data.polygons
        if is_drawn and is_seen and not (owner.swaykit_sea or owner.hide_render):
            found += [item.matrix_world @ vertex.co for vertex in item.object.data.vertices]
    return np.array(found)


def cloud_gap(a, b):
    """The farthest that a point of one set is from the other set."""
    gaps = np.linalg.norm(a[:, None] - b, axis=-1)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())
