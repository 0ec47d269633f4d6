"""Modes, copying and other scenes: what an artist has going on beside Swaykit."""

import bpy
import build
import pytest
from build import gap, play, tail
from clips import bone_action, turn_about_z

from swaykit.addon.scene.preview.controller import CONTROLLER

pytestmark = pytest.mark.every_version


def select(*objects):
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_a_bake_keeps_just_the_same_objects_in_a_mode(scene, mode):
    rigs = [tail(name) for name in "ABC"]
    select(*rigs[:2])
    bpy.ops.object.mode_set(mode=mode)
    select(rigs[0], rigs[2])
    bpy.ops.swaykit.bake()
    assert [(rig.mode, rig.select_get()) for rig in rigs] == [
        (mode, True),
        (mode, False),
        ("OBJECT", True),
    ]


def test_a_bone_that_is_duplicated_in_edit_mode_keeps_its_settings(scene):
    other, rig = tail("Other"), tail()
    turns = {1: turn_about_z(0), 9: turn_about_z(1)}
    nod = bone_action(rig, "Nod", {("root", "rotation_quaternion"): turns})
    rig.swaykit_animators.add().action = nod.action
    build.link("Bell", parent=rig, parent_type="BONE", parent_bone="b4").swaykit_spring = True
    rig.swaykit_idle = True
    rig.pose.bones["b4"]["mine"] = 1
    swung = play(other, [14])
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.duplicate()
    with CONTROLLER.suspended():
        assert len(rig.pose.bones) > len(rig.data.bones)
    assert gap(play(other, [14]), swung) < 1e-5
    bpy.ops.object.mode_set(mode="OBJECT")
    scene.frame_set(14)
    assert rig.pose.bones["b4.001"]["mine"] == 1
    assert rig.pose.bones["b4.001"].constraints
    assert rig.constraints


def test_a_paste_leaves_no_helper_in_the_scene(scene, tmp_path):
    rig = tail()
    swung, path = play(rig, [14]), str(tmp_path / "copied.blend")
    bpy.data.libraries.write(path, {rig})
    with bpy.data.libraries.load(path) as (copied, pasted):
        pasted.objects = copied.objects
    assert len(pasted.objects) == 2
    for obj in pasted.objects:
        scene.collection.objects.link(obj)
    assert gap(play(bpy.data.objects["Rig.001"], [14]), swung) < 1e-5
    assert sorted(scene.objects.keys()) == ["Rig", "Rig.001"]


@pytest.mark.parametrize("way", ["strip", "node"])
def test_a_live_scene_that_another_renders_is_told_to_bake(scene, way):
    tail()
    other = bpy.data.scenes.new("Film")
    if way == "strip":
        editor = other.sequence_editor_create()
        strips = editor.strips if bpy.app.version >= (4, 4) else editor.sequences
        strips.new_scene("Shot", scene, 1, 1)
    elif bpy.app.version >= (5, 0):
        other.compositing_node_group = bpy.data.node_groups.new("Film", "CompositorNodeTree")
        other.compositing_node_group.nodes.new("CompositorNodeRLayers").scene = scene
    else:
        other.use_nodes = True
        other.node_tree.nodes["Render Layers"].scene = scene
    scene.frame_set(2)
    (problem,) = CONTROLLER.problems(scene)
    assert '"Film" renders it' in str(problem)
    bpy.ops.swaykit.bake()
    scene.frame_set(3)
    assert not CONTROLLER.problems(scene)
