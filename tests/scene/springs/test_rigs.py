import bpy
import build
import numpy as np
import pytest
from build import ROOT, armature, assert_bakes_as_previewed, chain_bones, gap, plain, play, tail
from build import bone_matrices as matrices
from mathutils import Euler

from swaykit.addon.scene.preview.controller import CONTROLLER

SCALES = [(0.01,) * 3, (20,) * 3, (1, 1, 2), (-1, 1, 1), (2, -1, 0.5)]
BONES = [f"b{number}" for number in range(5)]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("connect", [False, True])
@pytest.mark.fault("The same rig in the world")
def test_object_scale_does_not_change_the_motion(scene, scale, connect):
    expected = play(tail("Plain", gravity=4))
    rig = tail(scale=scale, connect=connect, gravity=4)
    assert gap(play(rig), expected) < 1e-4
    assert_bakes_as_previewed(rig, read=build.tips)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.fault("The same rig in the world")
def test_with_no_forces_nothing_moves(scene, scale):
    rig = tail(scale=scale, moving=False)
    rig.pose.bones["b1"].rotation_quaternion = (0.8, 0.6, 0, 0)
    assert gap(play(rig), plain(rig)) < 1e-6


@pytest.mark.parametrize("scale", [(-1, 1, 1), (-1, 1, -1), (1.5, 0.7, 1)])
def test_a_bones_own_scale_bakes_the_same(scene, scale):
    rig = tail(count=2, gravity=4)
    for bone in rig.pose.bones[1:]:
        bone.scale = scale
    assert play(rig, [1])[0, -1, 2] < -0.01
    assert_bakes_as_previewed(rig)


def local_swings(rig, frame=12):
    """How far each bone has turned against its parent, in radians."""
    swung, unswung = play(rig, [frame], matrices)[0], plain(rig, [frame], matrices)[0]
    turns = swung[:, :3, :3] @ np.linalg.inv(unswung[:, :3, :3])
    angles = {}
    for bone, turn in zip(rig.pose.bones, turns, strict=True):
        above = turns[rig.pose.bones.find(bone.parent.name)] if bone.parent else np.eye(3)
        angles[bone.name] = np.linalg.norm(turn - above) / 2**0.5
    return angles


@pytest.mark.parametrize("bones", [["b4"], ["b0", "b1", "b3", "b4"], [*BONES, "f0", "f1"]])
@pytest.mark.fault("A lone leaf bone")
def test_leaves_gaps_and_forks_all_swing(scene, bones):
    fork = chain_bones(2, (0, 0.1, 0.2), "f", start=(0, 0.3, 0.1), parent="b1")
    rig = armature([ROOT, *chain_bones(), *fork])
    build.dash(rig)
    build.springs(rig, bones)
    for bone, angle in local_swings(rig).items():
        assert angle > 0.01 if bone in bones else angle < 1e-5
    assert_bakes_as_previewed(rig)


def test_the_tip_is_at_the_first_child_that_is_elsewhere(scene):
    rig = armature(
        [
            ("spring", (0, 0, 0), (0, 0, 0.1), None),
            ("a twist", (0, 0, 0), (0.1, 0, 0), "spring"),
            ("child", (0, 0.5, 0), (0, 0.5, 0.1), "spring"),
        ]
    )
    build.springs(rig, ["spring"], gravity=7)
    head = play(rig, [1], matrices)[0, rig.pose.bones.find("child"), :3, 3]
    assert -head[2] / head[1] == pytest.approx(7 / (140 * 0.5), rel=1e-4)


def test_length_moves_the_weight(scene):
    tip = play(tail(count=1, moving=False, gravity=7, length=0.25), [1])[0, -1]
    assert -tip[2] / tip[1] == pytest.approx(7 / (140 * 0.25), rel=1e-4)


def test_weight_takes_a_share_of_the_angle(scene):
    full, part = local_swings(tail("Full", 1)), local_swings(tail("Part", 1, weight=0.25))
    assert np.arcsin(part["b0"] / 2) == pytest.approx(np.arcsin(full["b0"] / 2) / 4, rel=1e-3)


def test_a_bone_that_does_not_inherit_rotation_is_carried_all_the_same(scene):
    expected = play(tail("Plain", gravity=4))
    rig = tail(gravity=4)
    rig.data.bones["b2"].use_inherit_rotation = False
    assert gap(play(rig), expected) < 1e-4
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
@pytest.mark.fault("A Limit Rotation")
def test_it_springs_about_a_limited_pose(scene, space):
    posed, rig = tail("Posed"), tail()
    posed.pose.bones["b2"].rotation_quaternion = Euler((0.3, 0, 0)).to_quaternion()
    rig.pose.bones["b2"].rotation_quaternion = Euler((1, 0, 0)).to_quaternion()
    limit = rig.pose.bones["b2"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.max_x, limit.owner_space = True, 0.3, space
    assert gap(play(rig), play(posed)) < 1e-4
    before = build.channels(rig)
    assert_bakes_as_previewed(rig)
    bpy.ops.swaykit.clear_bake()
    assert limit.enabled
    assert build.channels(rig) == before


@pytest.mark.parametrize("connect", [False, True])
@pytest.mark.fault("A Limit Rotation")
def test_deform_bones_that_copy_controls_spring_about_them(scene, connect):
    direct = tail("Direct", gravity=4)
    rig = armature([ROOT, *chain_bones(), *chain_bones(prefix="c")], connect=connect)
    build.dash(rig)
    for number in range(5):
        copy = rig.pose.bones[f"b{number}"].constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = rig, f"c{number}"
    for bone in (direct.pose.bones["b1"], rig.pose.bones["c1"]):
        bone.keyframe_insert("rotation_quaternion", frame=20)
        bone.rotation_quaternion = (0.9, 0, 0, 0.4)
        bone.keyframe_insert("rotation_quaternion", frame=30)
    build.springs(rig, BONES, gravity=4)
    deform = [rig.pose.bones.find(name) for name in BONES]
    assert gap(play(rig)[:, deform], play(direct)[:, 1:]) < 1e-4
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "YZX", "AXIS_ANGLE"])
def test_every_rotation_mode_moves_and_bakes_alike(scene, mode):
    quaternion, rig = tail("Quaternion"), tail()
    for obj in (quaternion, rig):
        obj.pose.bones["b1"].rotation_quaternion = Euler((0.5, 3, -0.4)).to_quaternion()
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    assert gap(play(rig), play(quaternion)) < 1e-5
    assert_bakes_as_previewed(rig)


@pytest.mark.fault("An Euler bone")
def test_locked_euler_angles_keep_their_values(scene):
    rig = tail(count=2)
    bone = rig.pose.bones["b0"]
    bone.rotation_mode, bone.rotation_euler = "XYZ", (0.25, 0.5, 0)
    bone.lock_rotation = (True, True, False)
    assert_bakes_as_previewed(rig)
    angles = play(bone, read=lambda bone: tuple(bone.rotation_euler))
    assert (angles[:, :2] == (0.25, 0.5)).all()
    assert np.ptp(angles[:, 2]) > 0.05


@pytest.mark.every_version
def test_a_spring_that_cannot_show_is_reported(scene):
    rig = tail()
    rig.pose.bones["b1"].constraints.new("IK").chain_count = 1
    rig.pose.bones["b3"].rotation_mode = "XYZ"
    rig.pose.bones["b3"].lock_rotation = (True,) * 3
    scene.frame_set(2)
    assert [(problem.bone, problem.is_error) for problem in CONTROLLER.problems(scene)] == [
        ("b1", False),
        ("b3", False),
    ]


@pytest.mark.fault("Two rigs")
def test_linked_duplicates_each_move_as_they_do_alone(scene):
    rig = tail(gravity=4)
    alone, soft = play(rig), play(tail("Soft", gravity=4, stiffness=30))
    twin = rig.copy()
    scene.collection.objects.link(twin)
    for name in BONES:
        twin.pose.bones[name].swaykit_stiffness = 30
    assert gap(play(rig), alone) < 1e-6
    assert gap(play(twin), soft) < 1e-6
    assert_bakes_as_previewed(twin)
    assert gap(plain(rig), alone) < 1e-4


def test_a_rig_that_hangs_from_a_spring_bone_is_carried_by_it(scene):
    expected = play(tail("Whole", gravity=4))
    body = armature([ROOT, *chain_bones(3)], "Body")
    build.dash(body)
    hair = armature(chain_bones(2, prefix="h", parent=None), "A hair")
    hair.parent, hair.parent_type, hair.parent_bone = body, "BONE", "b2"
    build.springs(body, BONES[:3], gravity=4)
    build.springs(hair, ["h0", "h1"], gravity=4)
    assert gap(play(hair), expected[:, -2:]) < 1e-4
    assert_bakes_as_previewed(hair)


@pytest.mark.parametrize("name", ['say "hi"', "a.b\\c", "尻尾 хвост", '"].location', "'];x"])
@pytest.mark.fault("Rename, duplicate and hide")
def test_any_bone_name_works(scene, name):
    rig = tail()
    before = play(rig)
    rig.pose.bones["b2"].name = name
    rig.name = name
    assert gap(play(rig), before) < 1e-6
    assert_bakes_as_previewed(rig)
    assert_bakes_as_previewed(rig)
    bpy.ops.swaykit.clear_bake()
    assert gap(play(rig), before) < 1e-6


@pytest.mark.fault("Rename, duplicate and hide")
def test_hidden_bones_and_rigs_still_swing(scene):
    rig = tail()
    before = play(rig)
    rig.data.bones["b2"].hide = True
    rig.hide_viewport = True
    bpy.ops.swaykit.bake()
    rig.hide_viewport = False
    assert gap(plain(rig), before) < 1e-4


@pytest.mark.fault("Rename, duplicate and hide")
def test_a_duplicated_bone_swings_on_its_own(scene):
    rig = tail(count=1)
    before = play(rig)[:, -1]
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = bone.name == "b0"
    bpy.ops.armature.duplicate()
    bpy.ops.object.mode_set(mode="OBJECT")
    build.load({"Rig": {"springs": {"b0": {}, "b0.001": {"stiffness": 30}}}})
    poses = play(rig)
    assert gap(poses[:, rig.pose.bones.find("b0")], before) < 1e-6
    assert gap(poses[:, rig.pose.bones.find("b0.001")], before) > 0.05


@pytest.mark.parametrize("in_library", [[], BONES[:2]])
@pytest.mark.fault("Link a rig")
def test_a_tuned_override_equals_a_local_rig(scene, tmp_path, in_library):
    expected = play(tail("Local", stiffness=40, gravity=4))
    build.springs(tail(), in_library)
    linked = build.link_from(tmp_path / "library.blend")
    rig = linked.override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    build.springs(rig, BONES, stiffness=40, gravity=4)
    assert gap(play(rig), expected) < 1e-6
    build.reopen(tmp_path / "shot.blend")
    assert gap(play(bpy.data.objects["Rig", None]), expected) < 1e-6
    bpy.ops.swaykit.bake()
    build.reopen(tmp_path / "baked.blend")
    assert gap(plain(bpy.data.objects["Rig", None]), expected) < 1e-4
    bpy.ops.swaykit.clear_bake()
    assert gap(play(bpy.data.objects["Rig", None]), expected) < 1e-6


@pytest.mark.every_version
def test_a_linked_rig_is_told_to_be_overridden(scene, tmp_path):
    tail()
    rig = build.link_from(tmp_path / "library.blend")
    bpy.ops.swaykit.bake()
    assert "library override" in str(CONTROLLER.problems(bpy.context.scene)[0])
    assert not any(bone.constraints for bone in rig.pose.bones)


@pytest.mark.fault("Start 10 km")
def test_far_from_the_origin_nothing_jitters(scene):
    def local_tips(rig):
        return np.array([bone.tail for bone in build.shown(rig).pose.bones])

    near, far = tail("Near", gravity=4), tail("Far", gravity=4)
    far.parent = build.link("Far away", location=(10_000, -10_000, 0))
    poses = play(far, read=local_tips)
    assert gap(poses, play(near, read=local_tips)) < 0.002
    assert gap(poses[-10:], poses[-1]) < 1e-4


@pytest.mark.parametrize(
    ("distance", "settings", "whips"),
    [(100, {}, False), (7, {}, True), (7, {"teleportDistance": 1}, False),
     (100, {"teleportSizes": 100}, True)],
)  # fmt: skip
@pytest.mark.fault("Start 10 km")
def test_a_teleport_does_not_whip(scene, distance, settings, whips):
    rig = tail(moving=False)
    build.dash(rig, (20, 21), (distance, 0, 0))
    build.load(scene=settings)
    swing = gap(play(rig), plain(rig))
    assert swing > 0.3 if whips else swing < 1e-5


def test_a_rig_that_is_scaled_to_nothing_comes_back(scene):
    rig = tail(gravity=4)
    expected = play(rig, [60])
    for frame, size in ((1, 0), (3, 0), (8, 1)):
        rig.scale = (size,) * 3
        rig.keyframe_insert("scale", frame=frame)
    assert gap(play(rig, [60]), expected) < 0.01
    assert_bakes_as_previewed(rig, range(4, 61))
