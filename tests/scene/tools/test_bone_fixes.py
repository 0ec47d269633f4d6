"""The fixes that edit a skeleton: moving springs off an IK chain, and disconnecting a bone."""

import bpy
import build
import numpy as np
import pytest
from build import gap, plain, play

from swaykit.addon.errors import Problem, SwaykitError
from swaykit.addon.properties import SPRINGS
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.stored import settings as stored
from swaykit.addon.scene.tools import fixes

FRAMES = range(1, 25, 3)


def fix(kind, bone, name="Rig"):
    fixes.fix(bpy.context.scene, Problem(name, bone, "", fix=kind))


def springs(rig):
    return [bone.name for bone in stored.spring_bones(rig)]


def points(_=None):
    """Return the world positions of the vertices of all meshes."""
    meshes = [build.shown(obj) for obj in bpy.context.scene.objects if obj.type == "MESH"]
    return np.array([obj.matrix_world @ v.co for obj in meshes for v in obj.data.vertices])


def reach_for_a_goal(bone, count, curve=None):
    goal = curve or build.link("Goal", location=(0.3, 0.5, 0.3))
    build.dash(goal, by=(-0.6, 0.1, -0.4))
    constraint = bone.constraints.new("SPLINE_IK" if curve else "IK")
    constraint.target, constraint.chain_count = goal, count


def artists_rig(rig, names):
    def stack(bone):
        return [(c.type, c.name, c.influence) for c in bone.constraints if "Swaykit" not in c.name]

    bones = [rig.pose.bones[name] for name in names]
    return [
        (bone.parent and bone.parent.name, bone.bone.use_connect, stack(bone)) for bone in bones
    ]


@pytest.mark.parametrize("variant", ["plain", "stretch", "bendy", "spline"])
@pytest.mark.every_version
def test_new_bones_swing_on_an_ik_chain_and_the_plain_pose_is_the_same(scene, variant):
    rig = build.tail(connect=True, stiffness=60, damping=5)
    pose, names = rig.pose.bones, rig.pose.bones.keys()
    build.skin(rig)
    bell = build.cube(size=0.1, parent=rig, parent_type="BONE", parent_bone="b4")
    bell.matrix_parent_inverse.translation = (0, 0.1, 0.1)
    if variant == "spline":
        bpy.ops.curve.primitive_bezier_curve_add()
    reach_for_a_goal(pose["b3"], 4, bpy.context.object if variant == "spline" else None)
    for bone in pose:
        bone.ik_stretch = 0.3 * (variant == "stretch")
        bone.bone.bbone_segments = 4 if variant == "bendy" else 1
    for frame in (1, 20):
        pose["b1"].bbone_curveinx = frame / 100
        pose["b1"].keyframe_insert("bbone_curveinx", frame=frame)
    before = plain(rig, FRAMES, points), artists_rig(rig, names), build.keys_of(rig)
    scene.frame_set(1)
    assert {problem.fix for problem in CONTROLLER.problems(scene)} == {"ik"}
    bpy.ops.swaykit.fix()
    assert springs(rig) == [f"DEF-b{number}" for number in range(5)]
    assert rig.pose.bones["DEF-b2"].swaykit_stiffness == 60
    assert gap(plain(rig, FRAMES, points), before[0]) < 2e-5
    assert (artists_rig(rig, names), build.keys_of(rig)) == before[1:]
    swung = play(rig, FRAMES, points)
    assert CONTROLLER.problems(scene) == []
    assert np.linalg.norm(swung - before[0], axis=-1).max(axis=0)[[7, 10, 13, 16, -1]].min() > 0.01
    build.assert_bakes_as_previewed(rig, FRAMES, points, within=1e-3)


@pytest.mark.every_version
def test_the_fix_is_one_undo_step_and_the_new_bones_are_exported_with_their_swing(scene, tmp_path):
    rig = build.tail(connect=True)
    build.skin(rig)
    reach_for_a_goal(rig.pose.bones["b4"], 5)
    build.select_bones(rig, ["b1"])
    scene.frame_set(1)
    bpy.ops.ed.undo_push()
    bpy.ops.swaykit.fix("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    rig = bpy.data.objects["Rig"]
    assert (
        springs(rig)
        == bpy.data.objects["Skin"].vertex_groups.keys()[1:]
        == rig.data.bones.keys()[1:]
    )
    bpy.ops.ed.redo()
    bpy.ops.object.mode_set(mode="OBJECT")
    shown = play(None, FRAMES, points)
    assert gap(plain(None, FRAMES, points), shown) > 0.05
    bpy.ops.swaykit.export(directory=str(tmp_path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(next(tmp_path.glob("*.glb"))), disable_bone_shape=True)
    imported = play(None, [frame - 1 for frame in FRAMES], points)
    assert np.linalg.norm(imported[:, :, None] - shown[:, None], axis=-1).min(axis=1).max() < 2e-3


@pytest.mark.every_version
def test_what_refers_to_a_moved_spring_follows_it(scene):
    bones = [
        build.ROOT,
        *build.chain_bones(2),
        *build.chain_bones(1, prefix="c", start=(0.2, 0, 0)),
    ]
    rig = build.armature(bones)
    own = {"b0": {}, "b1": {"links": ["c0"]}, "c0": {"links": ["b1"]}}
    build.link("Bell"), build.link("Hat")
    build.load(
        {
            "Rig": {"springs": own},
            "Bell": {"spring": {"pin": {"target": "Rig", "bone": "b1"}}},
            "Hat": {"attachment": {"parent": "Rig", "bone": "b1"}},
        }
    )
    rig.pose.bones["b0"].swaykit_weight = 0.25
    rig.pose.bones["b0"].keyframe_insert("swaykit_weight", frame=3)
    rig.pose.bones["b1"].driver_add("swaykit_damping").driver.expression = "7"
    reach_for_a_goal(rig.pose.bones["b1"], 2)
    keys = build.keys_of(rig)
    fix("ik", "b0")
    pose = rig.pose.bones
    assert [SPRINGS.read(pose[name])["links"] for name in ("c0", "DEF-b1")] == [
        ("DEF-b1",),
        ("c0",),
    ]
    assert scene.objects["Bell"].swaykit_pin_bone == "DEF-b1"
    assert scene.objects["Hat"].swaykit_attach_bone == "DEF-b1"
    path = actions.bone_path("DEF-b0") + "swaykit_weight"
    assert build.keys_of(rig) == keys | {(path, 0): next(iter(keys.values()))}
    assert actions.bone_path("DEF-b1") + "swaykit_damping" in actions.animated_paths(rig)


@pytest.mark.parametrize("sides", [("ear.L", "ear.R"), ("L_ear", "R_ear")])
@pytest.mark.every_version
def test_a_mirrored_and_masked_skin_is_the_same_afterward(scene, sides):
    ears = [(name, (x, 0, 0), (x, 0.5, 0), "root") for name, x in zip(sides, (1, -1), strict=True)]
    rig = build.armature([build.ROOT, *ears])
    skin = build.skin(rig)
    skin.vertex_groups[sides[1]].remove([6, 7, 8])
    skin.modifiers.new("Mirror", "MIRROR")
    skin.modifiers.new("Mask", "MASK").vertex_group = sides[0]
    skin.modifiers.move(0, 1)
    skin.modifiers.new("Mirror", "DISPLACE").vertex_group = sides[1]
    skin.modifiers["Mask"].invert_vertex_group = True
    build.dash(rig.pose.bones[sides[1]])
    reach_for_a_goal(rig.pose.bones[sides[0]], 1)
    build.springs(rig, sides[:1])
    before = plain(rig, FRAMES, points)
    fix("ik", sides[0])
    assert gap(plain(rig, FRAMES, points), before) < 1e-5


def test_deform_bones_that_copy_the_chain_get_its_springs(scene):
    rig = build.armature([build.ROOT, *build.chain_bones(3), *build.chain_bones(3, prefix="d")])
    pose = rig.pose.bones
    for number in range(3):
        rig.data.bones[f"b{number}"].use_deform = False
        copy = pose[f"d{number}"].constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = rig, f"b{number}"
    reach_for_a_goal(pose["b2"], 3)
    build.load({"Rig": {"springs": {"b0": {"damping": 3}, "b1": {}, "b2": {}, "d2": {"mass": 2}}}})
    build.select_bones(rig, ["b2"])
    bpy.ops.swaykit.free_from_ik()
    assert len(pose) == 7
    assert sorted(springs(rig)) == ["b2", "d0", "d1", "d2"]
    assert (pose["d0"].swaykit_damping, pose["d2"].swaykit_mass) == (3, 2)
    assert gap(play(rig, FRAMES), plain(rig, FRAMES)) > 0.02
    assert CONTROLLER.problems(scene) == []


def test_the_springs_of_a_rigify_limb_go_to_its_deform_bones(scene):
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_add(enter_editmode=True)
    bpy.context.object.data.edit_bones[0].name = "base"
    bpy.ops.armature.metarig_sample_add(metarig_type="limbs.arm")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.object.data.collections.new("All").rigify_ui_row = 1
    for bone in bpy.context.object.data.bones:
        bpy.context.object.data.collections["All"].assign(bone)
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.preferences.addon_disable(module="rigify")
    rig = bpy.context.object
    build.dash(rig)
    build.springs(rig, ["upper_arm_ik.L", "MCH-forearm_ik.L"])
    count = len(rig.pose.bones)
    fix("ik", "upper_arm_ik.L", rig.name)
    expected = [f"DEF-{bone}.L{end}" for bone in ("upper_arm", "forearm") for end in ("", ".001")]
    assert (springs(rig), len(rig.pose.bones)) == (expected, count)
    assert gap(play(rig, FRAMES), plain(rig, FRAMES)) > 0.02


def test_a_skin_that_another_rig_shares_is_refused_and_nothing_changes(scene):
    rig, other = build.tail(), build.tail("Other")
    reach_for_a_goal(rig.pose.bones["b4"], 5)
    skin = build.skin(rig)
    build.link("Twin", skin.data).modifiers.new("Armature", "ARMATURE").object = other
    with pytest.raises(SwaykitError, match='"Skin": "Other" deforms it by the same vertex groups'):
        fix("ik", "b0")
    assert rig.pose.bones.keys() == skin.vertex_groups.keys() == other.pose.bones.keys()
    assert springs(rig) == springs(other)


@pytest.mark.parametrize("kind", ["ik", "connected"])
def test_an_override_is_refused(scene, tmp_path, kind):
    reach_for_a_goal(build.tail(connect=True).pose.bones["b4"], 5)
    linked = build.link_from(tmp_path / "library.blend")
    linked.override_create(remap_local_usages=True)
    with pytest.raises(SwaykitError, match=r'"Rig": it is linked from a library; .* in that file'):
        fix(kind, "b1")


@pytest.mark.parametrize("segments", [1, 4])
@pytest.mark.every_version
def test_disconnecting_keeps_the_pose_the_mode_and_an_unkeyed_change(scene, segments):
    rig = build.tail(connect=True, maxOffset=0.05)
    build.skin(rig).data.transform(np.diag([1, 0.9, 1, 1]).tolist())
    for bone in rig.pose.bones:
        bone.bone.bbone_segments, bone.rotation_quaternion = segments, (1, 0.2, 0.1, 0)
        bone.keyframe_insert("location")
    before = plain(rig, FRAMES, points)
    build.select_bones(rig, ["b2"])
    rig.location.x = 7
    fix("connected", "b2")
    assert [bone.name for bone in rig.data.bones if not bone.use_connect] == ["root", "b2"]
    assert (rig.mode, rig.data.bones.active.name, rig.location.x) == ("POSE", "b2", 7)
    assert gap(plain(rig, FRAMES, points), before) < 1e-5


def test_a_bone_whose_ignored_location_would_start_to_act_is_not_disconnected(scene):
    rig = build.tail(connect=True)
    build.dash(rig.pose.bones["b2"])
    with pytest.raises(SwaykitError, match='bone "b2": its location is not 0'):
        fix("connected", "b2")
    assert rig.data.bones["b2"].use_connect


def test_a_bone_that_a_constraint_would_start_to_move_is_not_disconnected(scene):
    rig = build.tail(connect=True)
    rig.pose.bones["b2"].constraints.new("COPY_LOCATION").target = build.link("Far")
    with pytest.raises(SwaykitError, match='bone "b2": its constraint "Copy Location"'):
        fix("connected", "b2")
    assert rig.data.bones["b2"].use_connect


def test_limits_and_what_follows_a_vertex_group_move_off_the_ik_too(scene):
    rig = build.tail(connect=True, useLimitRotation=True)
    follower, bone = build.link("Follower"), rig.pose.bones["b1"]
    follows = follower.constraints.new("COPY_LOCATION")
    follows.target, follows.subtarget = build.skin(rig), "b2"
    reach_for_a_goal(rig.pose.bones["b3"], 4)
    limit = bone.constraints.new("LIMIT_ROTATION")
    limit.use_limit_z, limit.min_z, limit.max_z = True, *np.radians((-6, 9))
    bone.rotation_mode, bone.lock_rotation = "XYZ", (True, False, False)
    before = plain(follower, FRAMES, build.world)
    fix("ik", "b1")
    assert gap(plain(follower, FRAMES, build.world), before) < 1e-5
    moved = rig.pose.bones["DEF-b1"]
    limits = *moved.swaykit_limit_x_degrees, *moved.swaykit_limit_z_degrees
    assert limits == pytest.approx((0, 0, -6, 9))
