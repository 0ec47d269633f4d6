"""Small Blender scenes, and what they show."""

import json
import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

from swaykit.addon.progress import finish
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.export.export import export as exporting


def export(scene, path, options):
    return finish(exporting(scene, path, options))


def link(name, data=None, **values):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    for key, value in values.items():
        setattr(obj, key, value)
    return obj


def cube(name="Cube", size=0.5, **values):
    bpy.ops.mesh.primitive_cube_add(size=size)
    obj = bpy.context.object
    obj.name = name
    for key, value in values.items():
        setattr(obj, key, value)
    return obj


def painted_face(name):
    """A cube with a node material, and the shape keys Frown and Smile."""
    obj = cube(name)
    obj.data.materials.append(bpy.data.materials.new("Paint"))
    obj.active_material.use_nodes = True
    for shape in ("Basis", "Frown", "Smile"):
        obj.shape_key_add(name=shape).value = 0
    obj.data.shape_keys.key_blocks["Smile"].data[0].co.x = 3
    return obj


def lopsided(name="Thing", **values):
    """A mesh with no symmetry, away from its origin."""
    mesh = bpy.data.meshes.new(name)
    corners = [(0.1, 0.2, 0), (1.3, 0, 0.1), (0.2, 0.7, 0), (0.4, 0.3, 2)]
    mesh.from_pydata(corners, [], [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])
    return link(name, mesh, **values)


def collection(name, *objects, inside=None):
    """A new collection, into which these objects move."""
    made = bpy.data.collections.new(name)
    (inside or bpy.context.scene.collection).children.link(made)
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        made.objects.link(obj)
    return made


def instances(source, places):
    bpy.context.view_layer.layer_collection.children[source.name].exclude = True
    options = {"instance_type": "COLLECTION", "instance_collection": source}
    return [link("Instance", location=place, **options) for place in places]


def skin(rig):
    """A mesh with a triangle on each bone."""
    mesh = bpy.data.meshes.new("Skin")
    bones = rig.data.bones
    ends = [
        (bone.head_local, bone.tail_local, bone.tail_local + Vector((0.1, 0, 0))) for bone in bones
    ]
    faces = np.arange(3 * len(bones)).reshape(-1, 3).tolist()
    mesh.from_pydata([point for three in ends for point in three], [], faces)
    obj = link("Skin", mesh, parent=rig)
    for bone, face in zip(bones, faces, strict=True):
        obj.vertex_groups.new(name=bone.name).add(face, 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def armature(bones, name="Rig", scale=(1, 1, 1), connect=False):
    """`bones` are (name, head, tail, parent) in the world, whatever the object's scale."""
    rig = link(name, bpy.data.armatures.new(name), scale=scale)
    into_rig = Matrix.Diagonal(scale).inverted()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, head, tail, parent in bones:
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = into_rig @ Vector(head), into_rig @ Vector(tail)
        bone.parent = rig.data.edit_bones.get(parent or "")
        bone.use_connect = connect and parent is not None
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def chain_bones(count=5, step=(0, 0.2, 0), prefix="b", start=(0, 0, 0), parent="root"):
    points = [np.array(start) + np.array(step) * number for number in range(count + 1)]
    names = [f"{prefix}{number}" for number in range(count)]
    return list(zip(names, points, points[1:], [parent, *names], strict=False))


ROOT = ("root", (0, -0.2, 0), (0, 0, 0), None)


def tail(name="Rig", count=5, moving=True, scale=(1, 1, 1), connect=False, **spring):
    """A level 1 m chain of springs, b0 onward, under a root. The object dashes sideways."""
    rig = armature([ROOT, *chain_bones(count, (0, 1 / count, 0))], name, scale, connect)
    if moving:
        dash(rig)
    springs(rig, [f"b{number}" for number in range(count)], **spring)
    return rig


def dash(owner, frames=(5, 17), by=(0.6, 0, 0.2)):
    owner.keyframe_insert("location", frame=frames[0])
    owner.location += Vector(by)
    owner.keyframe_insert("location", frame=frames[1])
    owner.location -= Vector(by)


def load(objects=None, **top):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "setup.json")
        path.write_text(json.dumps({"version": 1, "objects": objects or {}} | top))
        bpy.ops.swaykit.load_setup(filepath=str(path))


def springs(rig, bones, **values):
    load({rig.name: {"springs": dict.fromkeys(bones, values)}})


def idle(obj, kind, **values):
    load({obj.name: {"idleMotion": {"kind": kind} | values}})


def select_bones(rig, names):
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names
    rig.data.bones.active = rig.data.bones[names[0]]


def shown(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def world(obj):
    return np.array(shown(obj).matrix_world)


def bone_matrices(rig):
    return world(rig) @ np.array([bone.matrix for bone in shown(rig).pose.bones])


def tips(rig):
    """The world positions (bones, 3) of the bones' tails."""
    tails = np.array([(*bone.tail, 1) for bone in shown(rig).pose.bones])
    return (tails @ world(rig).T)[:, :3]


def play(obj, frames=range(1, 61), read=tips):
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        poses.append(read(obj))
    return np.array(poses)


def plain(obj, frames=range(1, 61), read=tips):
    """What `play` gives with the preview off."""
    bpy.context.scene.swaykit.preview = False
    poses = play(obj, frames, read)
    bpy.context.scene.swaykit.preview = True
    return poses


def gap(a, b):
    return np.linalg.norm(np.asarray(a) - b, axis=-1).max()


def curves(obj):
    found = actions.action_in(obj.animation_data).curves
    return sorted(found, key=lambda curve: (curve.data_path, curve.array_index))


def keys(slotted):
    return {
        (curve.data_path, curve.array_index): [
            (*key.co, *key.handle_left, *key.handle_right, key.interpolation)
            for key in curve.keyframe_points
        ]
        for curve in slotted.curves
    }


def keys_of(obj):
    return keys(actions.action_in(obj.animation_data))


def channels(rig):
    names = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
    return [[tuple(getattr(bone, name)) for name in names] for bone in rig.pose.bones]


def new_action(obj, name):
    """Sets the present action aside, and starts another."""
    if obj.animation_data and obj.animation_data.action:
        obj.animation_data.action.use_fake_user = True
    slotted = actions.new_action(obj, name)
    actions.assign(obj, slotted)
    return slotted


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.scene


def assert_bakes_as_previewed(obj, frames=range(1, 61), read=bone_matrices, within=1e-4):
    """Returns the preview."""
    preview = play(obj, frames, read)
    bpy.ops.swaykit.bake()
    assert gap(play(obj, frames, read), preview) < within
    assert gap(plain(obj, frames, read), preview) < within
    return preview


def link_from(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    return wanted.objects[0]


def gap_between_24_and_60_fps(rig):
    """Play a rig at 24 fps, retime its keys and the scene to 60, and compare the same times."""
    slow = play(rig, 1 + np.arange(12) * 4)
    for curve in curves(rig):
        for key in curve.keyframe_points:
            key.co.x = 1 + (key.co.x - 1) * 2.5
        curve.update()
    bpy.context.scene.render.fps, bpy.context.scene.frame_end = 60, 150
    return gap(play(rig, 1 + np.arange(12) * 10), slow)
