"""Limits, jiggle, pins, keyed IK and links across armatures, as Blender shows them."""

import bpy
import build
import numpy as np
import pytest
from build import ROOT, armature, assert_bakes_as_previewed, chain_bones, gap, play, tail, tips
from mathutils import Euler, Matrix

from swaykit.addon.scene.preview.controller import CONTROLLER

HANGING = {"stiffness": 0, "gravity": 9.8, "damping": 1.5, "maxAngleDegrees": 180}
LOOSE = {"stiffness": 20, "damping": 2}


def shaken(obj, size=0.5, frames=range(1, 62, 6)):
    for frame in frames:
        obj.location = size * np.sin(np.array([1, 2, 3]) * (frame - 1) * np.pi / 30) ** 3
        obj.keyframe_insert("location", frame=frame)


def local_of(name):
    def read(rig):
        shown = build.shown(rig)
        bone = shown.pose.bones[name]
        return shown.convert_space(
            pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
        )

    return read


def degrees_of(rig, name):
    return np.degrees(play(rig, read=lambda rig: local_of(name)(rig).to_euler()))


def problems(scene):
    scene.frame_set(2)
    return [(problem.bone, problem.fix, problem.text) for problem in CONTROLLER.problems(scene)]


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX", "AXIS_ANGLE"])
@pytest.mark.parametrize("axis, scale", [(0, 1), (2, 1), (0, -1), (2, -1)])
def test_a_hinge_turns_about_the_bones_own_axis_between_its_stops(scene, mode, axis, scale):
    """The child is off the bone's line, and the object may be mirrored."""
    bones = [ROOT, ("plate", (0, 0, 0), (0.1, 0.2, 0.1), "root")]
    rig = armature([*bones, ("end", (0.2, 0.2, 0), (0.2, 0.3, 0), "plate")], scale=(scale, 1, 1))
    rig.pose.bones["plate"].rotation_mode = mode
    shaken(rig, 1)
    ranges = [[-10, 25], [0, 0]][:: 1 - axis]
    build.springs(rig, ["plate"], limitXDegrees=ranges[0], limitZDegrees=ranges[1], **LOOSE)
    degrees = degrees_of(rig, "plate")
    assert (degrees[:, axis].min(), degrees[:, axis].max()) == pytest.approx((-10, 25), abs=0.05)
    assert np.abs(np.delete(degrees, axis, 1)).max() < 0.01
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize(
    "center, limits, axis",
    [((0.3, 0, -0.5), ([-10, 25], [0, 0]), 0), ((0.45, 0, 1), ([0, 0], [-10, 25]), 2),
     ((0, 0, -0.5), ([0, 0], [-10, 25]), 1)],
    ids=["sign", "door", "earring"],
)  # fmt: skip
def test_an_object_is_hinged_about_its_own_axis(scene, center, limits, axis):
    thing = build.cube()
    thing.data.transform(Matrix.Translation(center))
    thing.parent = build.link("Mount")
    shaken(thing.parent, 1)
    spring = LOOSE | {"limitXDegrees": limits[0], "limitZDegrees": limits[1]}
    build.load({thing.name: {"spring": spring}})
    degrees = np.degrees(play(thing, read=lambda obj: build.shown(obj).matrix_world.to_euler()))
    assert (degrees[:, axis].min(), degrees[:, axis].max()) == pytest.approx((-10, 25), abs=0.05)
    assert np.abs(np.delete(degrees, axis, 1)).max() < 0.01


def test_limits_can_be_keyed(scene):
    rig = tail(count=1, moving=False, limitZDegrees=[0, 0], **LOOSE)
    shaken(rig, 1)
    bone = rig.pose.bones["b0"]
    for frame, most in ((20, 25), (30, 5)):
        bone.swaykit_limit_x_degrees = (-most, most)
        bone.keyframe_insert("swaykit_limit_x_degrees", frame=frame)
    degrees = np.abs(degrees_of(rig, "b0")[:, 0])
    assert (degrees[:20].max(), degrees[30:].max()) == pytest.approx((25, 5), abs=0.05)
    assert_bakes_as_previewed(rig)


def limit_rotation(bone, **degrees):
    limit = bone.constraints.new("LIMIT_ROTATION")
    limit.owner_space = "LOCAL"
    for axis, ends in degrees.items():
        setattr(limit, f"use_limit_{axis}", True)
        for name, end in zip(("min", "max"), ends, strict=True):
            setattr(limit, f"{name}_{axis}", np.radians(end))
    return limit


@pytest.mark.every_version
def test_a_limit_rotation_bounds_the_pose_and_the_swing_together(scene):
    rig = tail(count=2, moving=False, **LOOSE)
    shaken(rig, 1)
    bone = rig.pose.bones["b0"]
    bone.rotation_quaternion = Euler((0.07, 0, 0)).to_quaternion()
    limit = limit_rotation(bone, x=(-6, 6), y=(0, 0), z=(-3, 12))
    assert np.abs(degrees_of(rig, "b0")).max() > 30
    assert [problem[:2] for problem in problems(scene)] == [("b0", "limitRotation")]

    bone.swaykit_use_limit_rotation = True
    degrees = degrees_of(rig, "b0")
    assert degrees.min(axis=0) == pytest.approx((-6, 0, -3), abs=0.1)
    assert degrees.max(axis=0) == pytest.approx((6, 0, 12), abs=0.1)
    assert not problems(scene)
    limit.owner_space = "WORLD"
    assert "Local Space" in problems(scene)[0][2]
    limit.owner_space = "LOCAL"
    preview = assert_bakes_as_previewed(rig)
    bpy.ops.swaykit.bake()
    assert gap(play(rig, read=build.bone_matrices), preview) < 1e-4


def test_a_limit_rotation_narrows_both_swings_of_a_twisted_bone(scene):
    rig = tail(count=1, moving=False, **LOOSE)
    shaken(rig)
    rig.pose.bones["b0"].rotation_quaternion = Euler((0, 1.4, 0)).to_quaternion()
    limit_rotation(rig.pose.bones["b0"], x=(-6, 6))
    rig.pose.bones["b0"].swaykit_use_limit_rotation = True
    assert np.abs(degrees_of(rig, "b0")[:, 0]).max() < 6.01
    assert 0.05 < gap(play(rig), build.plain(rig)) < np.radians(7)


def heads(rig):
    return build.bone_matrices(rig)[:, :3, 3]


@pytest.mark.parametrize("scale", [1, 0.01])
@pytest.mark.parametrize("off", ["use_deform", "use_local_location", "use_inherit_rotation"])
def test_a_head_lags_by_meters_against_the_way_that_it_is_moved(scene, scale, off):
    rig = armature([ROOT, ("belly", (0, 0, 0), (0.1, 0.1, 0.1), "root")], scale=(scale,) * 3)
    setattr(rig.data.bones["belly"], off, False)
    rig.pose.bones["belly"].rotation_quaternion = Euler((0.5, 0.3, 0)).to_quaternion()
    rig.pose.bones["root"].rotation_quaternion = Euler((0, 0.4, 1)).to_quaternion()
    build.dash(rig, (5, 11), (0.6, 0, 0))
    build.springs(rig, ["belly"], maxOffset=0.03)
    lags = (play(rig, read=heads) - build.plain(rig, read=heads))[:, 1]
    assert lags[6] == pytest.approx((-0.03, 0, 0), abs=1e-5)
    assert np.abs(lags[-1]).max() < 1e-5
    assert_bakes_as_previewed(rig)


def test_an_object_jiggles_too(scene):
    thing = build.lopsided()
    thing.parent = build.link("Mount", rotation_euler=(0.3, 0, 1), scale=(2, 2, 2))
    build.dash(thing.parent, (5, 11), (0.6, 0, 0))
    build.load({thing.name: {"spring": {"maxOffset": 0.03}}})
    lags = (play(thing, read=build.world) - build.plain(thing, read=build.world))[:, :3, 3]
    assert lags[6] == pytest.approx((-0.03, 0, 0), abs=1e-5)
    assert_bakes_as_previewed(thing, read=build.world)


def test_a_connected_bone_says_that_it_cannot_jiggle(scene):
    rig = tail(count=2, connect=True)
    before = play(rig)
    rig.pose.bones["b0"].swaykit_max_offset = 0.05
    assert [problem[:2] for problem in problems(scene)] == [("b0", "connected")]
    assert gap(play(rig), before) == 0


@pytest.mark.parametrize("squash", [0, 0.5, 1])
def test_squash_keeps_a_share_of_the_volume(scene, squash):
    rig = tail(count=3, moving=False, stretch=0.4, squash=squash, stiffness=60, damping=4)
    shaken(rig)
    linear = assert_bakes_as_previewed(rig)[:, 1:, :3, :3]
    lengths, volumes = np.linalg.norm(linear[..., 1], axis=-1), np.linalg.det(linear)
    assert lengths.min() < 0.8 < 1.2 < lengths.max()
    bones = np.s_[:] if squash else np.s_[:1]
    assert volumes[:, bones] == pytest.approx(
        (lengths + (1 - lengths) * squash)[:, bones], rel=1e-3
    )


def test_a_slack_rope_is_not_squashed(scene):
    rig = tail(count=1, moving=False, rope=True, squash=1, stiffness=0, damping=1)
    build.dash(rig, by=(0, 0.6, 0))
    sizes = np.linalg.norm(play(rig, read=build.bone_matrices)[:, 1, :3, :3], axis=1)
    assert sizes[:, 1].min() < 0.6
    assert sizes[:, ::2] == pytest.approx(1, abs=1e-4)


def pinned(rig, spring, target, **pin):
    owner = rig.pose.bones[spring]
    owner.swaykit_pin_target = target
    for name, value in pin.items():
        setattr(owner, f"swaykit_pin_{name}", value)
    return owner


@pytest.mark.parametrize("is_own", [True, False])
def test_a_tip_is_held_at_an_offset_from_a_moving_bone(scene, is_own):
    arm = ("hand", (0, 0.6, 0), (0.1, 0.6, 0), None)
    rig = armature([ROOT, *chain_bones(8, (0, 0.125, 0)), *[arm] * is_own])
    holder = rig if is_own else armature([arm], "Other", scale=(2, 2, 2))
    shaken(holder.pose.bones["hand"], 0.15 / holder.scale.x)
    build.springs(rig, [f"b{number}" for number in range(8)], **HANGING)
    pinned(rig, "b7", holder, bone="hand", offset=(0.02, 0.05, 0))

    def miss(rig):
        hand = build.bone_matrices(holder)[holder.pose.bones.find("hand")]
        return tips(rig)[rig.pose.bones.find("b7")] - (hand @ (0.02, 0.05, 0, 1))[:3]

    assert gap(play(rig, read=miss), 0) < 2e-4
    assert_bakes_as_previewed(rig)


def test_a_pin_holds_through_a_reset(scene):
    rig = tail(count=6, moving=False, **HANGING)
    pinned(rig, "b5", build.link("Post", location=(0, 0.7, 0)))
    scene.swaykit.reset_frames.add().frame = 10
    assert gap(play(rig)[:, -1], (0, 0.7, 0)) < 1e-4


def test_a_pin_that_one_clip_closes_is_open_in_the_next(scene):
    rig = tail()
    rig.animation_data.action.name = "Walk"
    owner = pinned(rig, "b4", build.link("Post", location=(0, 0.7, 0)))
    build.new_action(rig, "Grab")
    build.dash(rig.pose.bones["root"])
    for frame, weight in ((5, 0), (17, 1)):
        owner.swaykit_pin_weight = weight
        owner.keyframe_insert("swaykit_pin_weight", frame=frame)
    bpy.ops.swaykit.play_clip(clip="Grab")
    scene.frame_set(17)
    bpy.ops.swaykit.play_clip(clip="Walk")
    assert owner.swaykit_pin_weight == 0


def test_a_pin_follows_a_target_that_swings(scene):
    rig = tail(count=6, moving=False, **HANGING)
    lantern = build.cube(size=0.2, location=(0, 0.7, 0.5))
    lantern.data.transform(Matrix.Translation((0, 0, -0.4)))
    lantern.parent = build.link("Hook")
    build.dash(lantern.parent, by=(0.3, 0, 0))
    build.load({lantern.name: {"spring": HANGING}})
    pinned(rig, "b5", lantern, offset=(0.1, 0, -0.5))
    ends = play(lantern, read=lambda obj: (build.world(obj) @ (0.1, 0, -0.5, 1))[:3])
    assert (
        gap(ends, build.plain(lantern, read=lambda obj: (build.world(obj) @ (0.1, 0, -0.5, 1))[:3]))
        > 0.05
    )
    assert gap(play(rig)[:, -1], ends) < 1e-3


@pytest.mark.parametrize("fault", ["deleted", "unlinked", "bone", "child", "carried", "itself"])
def test_a_pin_that_cannot_work_is_refused_by_name(scene, fault):
    rig, hook = tail(), build.link("Hook")
    before = play(rig)
    name = {"bone": "b9", "child": "b4", "itself": "b2"}.get(fault, "Hook")
    pinned(rig, "b2", *[hook] if name == "Hook" else [rig], bone=name.removeprefix("Hook"))
    if fault == "deleted":
        bpy.data.objects.remove(hook)
    elif fault == "unlinked":
        scene.collection.objects.unlink(hook)
    elif fault == "carried":
        hook.parent, hook.parent_type, hook.parent_bone = rig, "BONE", "b3"
    ((bone, fix, text),) = problems(scene)
    assert (bone, fix) == ("b2", "pin")
    assert f'"{name}"' in text
    assert gap(play(rig), before) == 0
    with pytest.raises(RuntimeError, match=f'"Rig".*"b2".*pin.*"{name}"'):
        bpy.ops.swaykit.bake()


def with_keyed_ik(rig, influences, bone="b3", count=3):
    solver = rig.pose.bones[bone].constraints.new("IK")
    solver.chain_count, solver.target = count, build.link("Goal", location=(0.3, 0.5, 0.2))
    solver.target.parent = rig
    for frame, solver.influence in influences.items():
        solver.keyframe_insert("influence", frame=frame)
    return solver


@pytest.mark.every_version
def test_a_chain_swings_while_its_ik_is_off_and_is_handed_over_smoothly(scene):
    rig = tail(moving=False, **LOOSE)
    shaken(rig, 0.3)
    rig.pose.bones["b0"].swaykit_enabled = rig.pose.bones["b4"].swaykit_enabled = False
    rig.pose.bones["b1"].rotation_quaternion = Euler((0.2, 0, 0.1)).to_quaternion()
    frames = np.arange(1, 60, 0.25)
    free = play(rig, frames)
    solver = with_keyed_ik(rig, {20: 0, 30: 1, 40: 1, 50: 0})
    assert not problems(scene)
    swung, plain = play(rig, frames), build.plain(rig, frames)
    assert gap(swung[frames < 19], free[frames < 19]) < 1e-4
    is_held = (frames >= 30) & (frames <= 40)
    assert gap(swung[is_held], plain[is_held]) < 1e-4
    assert gap(swung[frames > 50], plain[frames > 50]) > 0.05
    assert gap(np.diff(swung, axis=0), 0) < 1.5 * gap(np.diff([free, plain], axis=1), 0)
    assert_bakes_as_previewed(rig, within=1e-3)
    assert solver.enabled


@pytest.mark.parametrize("is_driven", [False, True])
def test_a_spline_ik_that_is_switched_off_lets_its_chain_swing(scene, is_driven):
    rig = tail(connect=True, **LOOSE)
    free = play(rig)
    curve = bpy.data.curves.new("Path", "CURVE")
    points = curve.splines.new("POLY").points
    points.add(1)
    points[1].co = (0.7, 0.7, 0, 1)
    solver = rig.pose.bones["b4"].constraints.new("SPLINE_IK")
    solver.target, solver.chain_count = build.link("Path", curve, parent=rig), 5
    if is_driven:  # Blender itself is sometimes a frame late where a driver leaves exactly 0.
        solver.driver_add("influence").driver.expression = "max((frame - 30) / 10, 1e-6)"
    else:
        for frame, solver.influence in ((30, 0), (40, 1)):
            solver.keyframe_insert("influence", frame=frame)
    swung = assert_bakes_as_previewed(rig, read=tips)
    assert gap(swung[:28], free[:28]) < 1e-4
    assert swung[40:, -1] - swung[40:, 0] == pytest.approx(
        np.tile((0.7, 0.7, 0), (20, 1)), abs=1e-3
    )


def test_ik_that_a_switch_without_keys_holds_on_is_reported(scene):
    rig = tail()
    rig["ik"] = 1.0
    driver = with_keyed_ik(rig, {}, count=1).driver_add("influence").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = rig, '["ik"]'
    assert [problem[:2] for problem in problems(scene)] == [("b3", "ik")]
    rig.keyframe_insert('["ik"]', frame=1)
    rig.update_tag()
    assert not problems(scene)


def test_a_limp_chain_does_not_flip_to_the_other_bend_while_ik_takes_it(scene):
    points = [(0.03 * np.sin(number * np.pi / 5), 0, -0.16 * number) for number in range(6)]
    names = ["root", *(f"b{number}" for number in range(5))]
    rig = armature([ROOT, *zip(names[1:], points, points[1:], names, strict=False)])
    build.dash(rig, (1, 9), (0.2, 0, 0))
    build.springs(rig, names[1:], **HANGING | {"stiffness": 8, "damping": 3})
    with_keyed_ik(rig, {12: 0, 22: 1, 40: 1, 50: 0}, "b4", 5).target.location = (0.55, 0, -0.2)
    swung, plain = (gap(np.diff(read(rig), axis=0), 0) for read in (play, build.plain))
    assert swung < 1.5 * plain


@pytest.mark.parametrize("has_pole", [False, True])
def test_ik_holds_exactly_with_other_constraints_and_bones_that_have_no_spring(scene, has_pole):
    rig = tail(connect=True, **LOOSE)
    bones = rig.pose.bones
    bones["b0"].swaykit_enabled = bones["b1"].swaykit_enabled = False
    bones["b2"].rotation_quaternion = Euler((0.6, 0, 0)).to_quaternion()
    bones["b1"].ik_stretch = 0.1
    limit = limit_rotation(bones["b2"], x=(-20, 20))
    solver = with_keyed_ik(rig, {20: 0, 30: 1})
    solver.pole_target = build.link("Pole", location=(1, 0, 1), parent=rig) if has_pole else None
    plain = build.plain(rig)
    swung = assert_bakes_as_previewed(rig, read=tips, within=1e-3)
    assert gap(swung[:19, :5], plain[:19, :5]) > 0.05
    assert gap(swung[29:, :5], plain[29:, :5]) < 1e-3
    bpy.ops.swaykit.clear_bake()
    assert limit.enabled
    assert gap(build.plain(rig), plain) < 1e-6


def test_a_link_joins_two_armatures(scene):
    left, right = tail("Left", 3, **LOOSE), tail("Right", 3, False, **LOOSE)
    right.location.x = -0.3

    def distances(read):
        return np.linalg.norm(read(left)[:, -1] - read(right)[:, -1], axis=-1)

    animated = distances(build.plain)
    assert (distances(play) - animated).max() > 0.1
    link = LOOSE | {"links": [{"object": "Right", "bone": "b2"}]}
    build.load({"Left": {"springs": {"b0": LOOSE, "b1": LOOSE, "b2": link}}})
    assert (distances(play) - animated).max() < 0.005
    assert_bakes_as_previewed(right)
    bpy.ops.swaykit.clear_bake()
    bpy.data.objects.remove(right)
    assert problems(scene) == [("b2", "entries", 'links: "Right" is not in this scene')]
