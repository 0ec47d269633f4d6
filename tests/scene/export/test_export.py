import bpy
import build
import numpy as np
import pytest
from build import gap, play, tail
from glb import Glb, to_blender
from outside import validator_errors

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips.clip_jobs import Options

pytestmark = pytest.mark.every_version


@pytest.fixture
def exported(tmp_path):
    def run(**options):
        build.export(bpy.context.scene, tmp_path / "out.glb", Options(**options))
        return Glb(tmp_path / "out.glb")

    return run


def bone_tips(glb, rig, times, clip="Scene"):
    return to_blender(
        [
            [
                (glb.world(clip, bone.name, time) @ (0, bone.length, 0, 1))[:3]
                for bone in rig.data.bones
            ]
            for time in times
        ]
    )


def corners(glb, name, times):
    points = np.array([(1, 0, 0, 1), (0, 0, -1, 1), (0, 1, 0, 1)]).T
    return to_blender([(glb.world("Scene", name, time) @ points)[:3].T for time in times])


def shown_corners(obj):
    return (build.world(obj) @ np.array([(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1)]).T)[:3].T


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize("scale", [(1, 1, 1), (0.01,) * 3, (-1, 1, 2)])
def test_the_export_equals_the_preview(scene, tmp_path, baked, scale):
    boat = build.cube("Boat", location=(1, 2, 0), rotation_euler=(0, 0, 1), scale=(2, 2, 2))
    build.idle(boat, "float", height=0.2, rollRadians=0.3, pivot=[0, 0.3, 0])
    rig = tail(scale=scale, gravity=4)
    rig.parent = boat
    lantern = build.cube("Lantern", parent=rig, parent_type="BONE", parent_bone="b4")
    build.idle(lantern, "sway", angleRadians=0.4)
    charm = build.cube("Charm", parent=rig, parent_type="BONE", parent_bone="b2")
    expected = [play(obj, read=shown_corners) for obj in (boat, lantern, charm)]
    tips = play(rig)
    if baked:
        bpy.ops.swaykit.bake()
    bpy.ops.swaykit.export(directory=str(tmp_path / "new folder"), tolerance=0)
    glb = Glb(tmp_path / "new folder/untitled.glb")
    times = np.arange(60) / 24
    assert glb.times("Scene") == pytest.approx(times)
    assert gap(bone_tips(glb, rig, times), tips) < 1e-4
    assert gap(corners(glb, "Boat", times), expected[0]) < 1e-4
    if scale[0] > 0:  # Under uneven scale an object on a bone is sheared, which glTF cannot hold.
        assert gap(corners(glb, "Lantern", times), expected[1]) < 1e-4
        assert gap(corners(glb, "Charm", times), expected[2]) < 1e-4
    assert validator_errors(tmp_path / "new folder/untitled.glb") == []


@pytest.mark.parametrize("fps", [10, 60])
def test_another_rate_samples_the_same_motion(scene, exported, fps):
    scene.frame_end = 49
    rig = tail(damping=3)
    glb = exported(fps=fps)
    assert glb.times("Scene") == pytest.approx(np.arange(2 * fps + 1) / fps)
    assert gap(bone_tips(glb, rig, [0.5, 1, 1.5]), play(rig, [13, 25, 37])) < 1e-5


@pytest.mark.fault("Frames 5 to 25")
def test_a_clip_starts_at_zero_and_has_its_exact_length(scene, exported):
    scene.frame_start, scene.frame_end = 5, 25
    scene.render.fps, scene.render.fps_base = 30, 1.001
    tail()
    assert exported().times("Scene")[[0, -1]] == pytest.approx([0, 20 * 1.001 / 30])


def test_bones_that_stay_at_rest_get_no_channels(scene, exported):
    rig = build.armature([build.ROOT, *build.chain_bones(50, (0.01, 0.2, 0.03))])
    build.dash(rig)
    build.springs(rig, ["b10", "b11"])
    glb = exported()
    moved = {(glb.nodes[node]["name"], path) for node, path in glb.clips["Scene"]}
    assert moved == {("Rig", "translation"), ("b10", "rotation"), ("b11", "rotation")}


def two_clips():
    rig = tail(moving=False)
    for name, bone in (("Lift", "root"), ("Curl", "b1")):
        build.new_action(rig, name)
        bone = rig.pose.bones[bone]
        for frame, turn in ((3, (1, 0, 0, 0)), (9, (0.8, 0.6, 0, 0)), (15.5, (1, 0, 0, 0))):
            bone.rotation_quaternion = turn
            bone.keyframe_insert("rotation_quaternion", frame=frame)
    return rig


@pytest.mark.fault("Two clips")
def test_no_pose_leaks_between_clips(scene, exported):
    two_clips()
    scene.frame_set(9)
    one, other = exported(actions=("Lift", "Curl")), exported(actions=("Curl", "Lift"))
    for name in ("Lift", "Curl"):
        assert one.times(name)[-1] == pytest.approx(12.5 / 24)
        np.testing.assert_equal(one.clips[name], other.clips[name])
    assert one.value("Lift", "b1", "rotation", 0.25)[0] < 0.3
    assert list(exported(all_actions=True).clips) == ["Curl", "Lift"]


@pytest.mark.parametrize("loop", [None, True, False])
def test_a_clip_that_ends_as_it_starts_loops_unless_told_not_to(scene, exported, loop):
    rig = two_clips()
    ends = bone_tips(exported(actions=("Lift",), loop=loop), rig, [0, 12.5 / 24], "Lift")
    assert gap(*ends) > 0.02 if loop is False else gap(*ends) < 1e-6


@pytest.mark.parametrize("mode", ["OBJECT", "POSE", "EDIT"])
def test_exporting_leaves_the_scene_as_it_was(scene, exported, mode):
    rig = two_clips()
    scene.frame_set(7)
    rig.pose.bones["b1"].rotation_quaternion = (0.6, 0, 0, 0.8)
    rig.pose.bones["root"].rotation_quaternion = (0.6, 0, 0.8, 0)
    bpy.ops.object.mode_set(mode=mode)

    def state():
        data = rig.animation_data
        return build.channels(rig), data.action, data.use_nla, rig.mode, scene.frame_current

    before = state()
    for options in ({}, {"all_actions": True}):
        exported(**options)
        bpy.context.view_layer.update()
        assert state() == before


def test_a_baked_scene_exports_its_source_clips_with_the_springs_once(scene, exported):
    two_clips()
    live = exported(all_actions=True)
    bpy.ops.swaykit.bake()
    scene.frame_set(9)
    assert repr(exported(all_actions=True).clips) == repr(live.clips)
    assert actions.action_in(bpy.data.objects["Rig"].animation_data).action.name == "Curl.baked"


def test_shape_keys_and_modifiers_are_exported(scene, exported, tmp_path):
    rig, face = tail(), build.cube("Face")
    face.parent = rig
    face.vertex_groups.new(name="b0").add(range(8), 1, "REPLACE")
    face.modifiers.new("Armature", "ARMATURE").object = rig
    face.shape_key_add()
    smile = face.shape_key_add(name="Smile")
    smile.data[0].co.x += 1
    for frame, value in ((1, 0), (25, 1)):
        smile.value = value
        smile.keyframe_insert("value", frame=frame)
    build.cube("Row").modifiers.new("Array", "ARRAY").count = 3
    build.cube("Unseen", hide_render=True)
    glb = exported()
    assert glb.value("Scene", "Face", "weights", 0.5) == pytest.approx(0.5)
    row = glb.json["meshes"][glb.nodes[glb.numbers["Row"]]["mesh"]]["primitives"][0]
    assert glb.json["accessors"][row["indices"]]["count"] == 3 * 36
    assert "Unseen" not in glb.numbers
    assert validator_errors(tmp_path / "out.glb") == []


def test_the_same_scene_gives_the_same_bytes_from_any_frame(scene, exported, tmp_path):
    build.idle(build.cube(parent=tail()), "float")
    exported()
    first = (tmp_path / "out.glb").read_bytes()
    scene.frame_set(14)
    exported()
    assert (tmp_path / "out.glb").read_bytes() == first


def test_the_export_is_in_the_file_menu(scene):
    draws = bpy.types.TOPBAR_MT_file_export._dyn_ui_initialize()
    assert any(draw.__module__.startswith("swaykit") for draw in draws)


def test_a_child_keeps_the_motion_of_a_parent_that_does_not_render(scene, exported):
    holder = build.link("Holder", hide_render=True)
    build.idle(holder, "float", height=0.5)
    child = build.cube(parent=holder, location=(1, 0, 0))
    assert (
        gap(corners(exported(), "Cube", np.arange(60) / 24), play(child, read=shown_corners)) < 1e-5
    )


def test_a_hidden_rig_keeps_its_skin_and_a_modifier_gives_way_to_shape_keys(scene, tmp_path):
    rig = tail()
    rig.hide_render = True
    face = build.cube("Face", parent=rig)
    face.vertex_groups.new(name="b0").add(range(8), 1, "REPLACE")
    face.modifiers.new("Armature", "ARMATURE").object = rig
    smooth = face.modifiers.new("Smooth", "SUBSURF")
    face.shape_key_add()
    face.shape_key_add(name="Smile").data[0].co.x += 1
    build.cube("Unseen", hide_render=True)
    report = build.export(scene, tmp_path / "out.glb", Options())
    glb = Glb(tmp_path / "out.glb")
    node = glb.nodes[glb.numbers["Face"]]
    assert "skin" in node
    assert len(glb.json["meshes"][node["mesh"]]["primitives"][0]["targets"]) == 1
    assert "Unseen" not in glb.numbers
    assert '"Smooth" is left out' in str(report.warnings[0])
    assert rig.hide_render
    assert smooth.show_viewport


def test_keys_between_frames_are_exported_exactly(scene, exported):
    obj = build.cube()
    for frame, x in ((0.8, 0), (1.6, 1), (2.4, 0)):
        obj.location.x = x
        obj.keyframe_insert("location", frame=frame)
    peak = exported(all_actions=True).value("CubeAction", "Cube", "translation", 0.8 / 24)
    assert peak == pytest.approx((1, 0, 0), abs=1e-4)
