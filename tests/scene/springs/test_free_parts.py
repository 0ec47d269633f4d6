import bpy
import build
import numpy as np
import pytest
from build import (
    ROOT,
    armature,
    assert_bakes_as_previewed,
    chain_bones,
    gap,
    link,
    plain,
    play,
    tail,
    world,
)
from costs import calls_of, forget
from glb import Glb, to_blender
from mathutils import Matrix

from swaykit.addon.motion.springs.solver import Solver
from swaykit.addon.scene.preview.controller import CONTROLLER

FREE = {"stiffness": 0, "gravity": 9.8, "damping": 1.5, "maxAngleDegrees": 180}


def frozen(scene):
    return CONTROLLER.preview_of(scene).springs.culling.frozen_names()


def lengths(rig):
    return np.array([(bone.tail - bone.head).length for bone in build.shown(rig).pose.bones])


def scales(rig):
    return np.linalg.norm(build.bone_matrices(rig)[:, :3, :3], axis=1)


@pytest.mark.parametrize("connect", [False, True])
def test_stretch_shows_on_each_bone_and_does_not_pile_up(scene, connect):
    rig = tail(count=3, moving=False, connect=connect, stretch=0.4, **FREE)
    assert play(rig, [1], scales)[0, 1:] == pytest.approx(np.tile((1, 1.2, 1), (3, 1)), abs=1e-3)
    assert_bakes_as_previewed(rig)


def dropped(rig):
    """A hanging rig that is yanked down faster than things fall."""
    build.dash(rig, (5, 9), (0, 0, -0.5))
    return rig


def test_slack_brings_the_children_along_and_squashes_nothing(scene):
    rig = dropped(armature([ROOT, *chain_bones(2, (0, 0, -1))]))
    rig.pose.bones["b1"].rotation_quaternion = (0.8, 0.6, 0, 0)
    build.springs(rig, ["b0"], rope=True, **FREE)
    heads = assert_bakes_as_previewed(rig)[:, :, :3, 3]
    spans = np.linalg.norm(heads[:, 2] - heads[:, 1], axis=1)
    assert spans.min() < 0.7
    assert spans.max() == pytest.approx(1, abs=1e-5)
    assert heads[:, 2, :2] == pytest.approx(0, abs=1e-5)
    assert play(rig, read=scales) == pytest.approx(1, abs=1e-5)
    bpy.ops.swaykit.clear_bake()
    assert rig.pose.bones["b1"].location[:] == (0, 0, 0)


@pytest.mark.every_version
def test_every_way_of_showing_slack_puts_the_tip_in_one_place(scene):
    loose = dropped(armature([ROOT, *chain_bones(2, (0, 0, -1))], "Loose"))
    joined = dropped(armature([ROOT, *chain_bones(2, (0, 0, -1))], "Joined", connect=True))
    leaf = dropped(armature([ROOT, *chain_bones(1, (0, 0, -1))], "Leaf"))
    load = link("Load", parent=leaf, parent_type="BONE", parent_bone="b0")
    alone = link("Alone", parent=dropped(link("Hand")), scale=(2, 2, 2), rotation_euler=(0, 0, 1))
    end = link("End", parent=alone, location=(0, 0, -0.5))
    for rig in (loose, joined, leaf):
        build.springs(rig, ["b0"], rope=True, **FREE)
    build.load({"Alone": {"spring": {"rope": True} | FREE}})
    expected = play(loose, read=build.bone_matrices)[:, 2]
    assert play(joined, read=lengths)[:, 1].min() < 0.7
    assert gap(play(joined, read=build.bone_matrices)[:, 2], expected) < 1e-4
    assert gap(play(load, read=world), expected) < 1e-4
    assert gap(assert_bakes_as_previewed(end, read=world)[:, :3, 3], expected[:, :3, 3]) < 1e-4


def test_twist_shows_on_the_bone_and_leaves_its_tip(scene):
    straight, rig = tail("Straight", 1), tail(count=1, twist=0.6)
    assert gap(play(rig), play(straight)) < 1e-5
    sides = [play(obj, read=build.bone_matrices)[:, 1, :3, 0] for obj in (rig, straight)]
    assert gap(*sides) > 0.3
    assert_bakes_as_previewed(rig)


def lantern(parent, **values):
    """A box that hangs half a meter below its origin."""
    obj = build.cube("Lantern", 0.2, parent=parent, **values)
    obj.data.transform(Matrix.Translation((0, 0, -0.5)))
    build.load({obj.name: {"spring": FREE}})
    return obj


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 0.5, 1), (-1, 1, 1)])
def test_a_lantern_with_no_armature_swings_as_a_bone_does(scene, tmp_path, scale):
    rig = armature([ROOT, *chain_bones(1, (0, 0, -0.5))])
    build.dash(rig)
    build.springs(rig, ["b0"], **FREE)
    obj = lantern(rig, scale=scale, rotation_euler=(0, 0, 0.7))
    expected = play(rig)[:, -1]
    bpy.ops.swaykit.export(directory=str(tmp_path))
    assert (
        gap((assert_bakes_as_previewed(obj, read=world) @ (0, 0, -0.5, 1))[:, :3], expected) < 1e-4
    )
    glb = Glb(tmp_path / "untitled.glb")
    exported = [
        (glb.world("Scene", "Lantern", frame / 24) @ (0, -0.5, 0, 1))[:3] for frame in range(60)
    ]
    assert gap(to_blender(exported), expected) < 1e-4


def test_a_lantern_on_a_swinging_tail_with_a_sway_bakes_twice_the_same(scene):
    rig = tail()
    obj = lantern(rig, parent_type="BONE", parent_bone="b4")
    tassel = link("Tassel", parent=obj, location=(0, 0, -0.6))
    build.load(
        {
            "Lantern": {"spring": FREE, "idleMotion": {"kind": "sway"}},
            "Tassel": {"spring": {"length": 0.1}},
        }
    )
    for _ in range(2):
        poses = assert_bakes_as_previewed(tassel, read=world)
    bpy.ops.swaykit.clear_bake()
    assert gap(play(tassel, read=world), poses) < 1e-4
    assert gap(poses, plain(tassel, read=world)) > 0.1
    assert obj.rotation_euler[:] == (0, 0, 0)


@pytest.mark.fault("Wind only")
def test_wind_alone_moves_and_bakes_a_rig_with_no_animation(scene):
    rig = tail(moving=False, wind=8)
    assert np.ptp(assert_bakes_as_previewed(rig, read=build.tips)[:, -1], axis=0).max() > 0.02


def blown(rig, frames):
    tip = play(rig, frames)[:, -1]
    return 140 * tip[:, 0] / tip[:, 1]


@pytest.mark.every_version
def test_blenders_wind_fields_blow_on_springs(scene):
    rig = tail(count=1, moving=False)
    bpy.ops.object.effector_add(type="WIND", location=(-3, 0, 0), rotation=(0, np.pi / 2, 0))
    field = bpy.context.object.field
    field.strength = 8
    assert blown(rig, [1]) == pytest.approx(8, rel=1e-4)
    field.falloff_power = 1
    assert blown(rig, [1]) == pytest.approx(2, rel=1e-4)
    for frame, strength in ((5, 8), (6, -16)):
        field.strength = strength
        field.keyframe_insert("strength", frame=frame)
    assert blown(rig, [1, 60]) == pytest.approx([2, -4], rel=1e-3)
    field.use_max_distance, field.distance_max = True, 2
    assert blown(rig, [60]) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("on_object", [False, True])
def test_a_driven_wind_starts_when_it_is_told(scene, on_object):
    rig = tail(count=1, moving=False)
    owner = lantern(None) if on_object else rig.pose.bones["b0"]
    owner.driver_add("swaykit_wind").driver.expression = "10 * (frame > 20)"
    poses = play(owner.id_data, read=world if on_object else build.bone_matrices)
    assert gap(poses[:19], poses[0]) < 1e-6
    assert gap(poses[30:], poses[0]) > 0.01


@pytest.mark.parametrize("on_object", [False, True])
@pytest.mark.every_version
def test_a_keyed_wind_direction_turns_the_wind(scene, on_object):
    rig = tail(count=1, moving=False)
    owner = lantern(None) if on_object else rig.pose.bones["b0"]
    owner.swaykit_wind = 5

    def poses(*directions):
        for frame, x in zip((10, 11), directions, strict=True):
            owner.swaykit_wind_direction = x, 0, 0
            owner.keyframe_insert("swaykit_wind_direction", frame=frame)
        owner.swaykit_stiffness, owner.swaykit_damping = 140, 12
        return play(owner.id_data, [9, 60], world if on_object else build.bone_matrices)

    east, west, turning = poses(1, 1), poses(-1, -1), poses(1, -1)
    assert gap(east, west) > 0.05
    assert gap(turning, np.array([east[0], west[1]])) < 1e-3


def test_a_keyed_limit_gives_one_pose_whichever_frame_the_preview_starts_on(scene):
    rig = tail(moving=False, damping=2)
    build.dash(rig, (1, 4))
    build.dash(rig, (6, 7), (0, 0, 0.5))
    for bone in rig.pose.bones[1:]:
        for frame, limit in ((50, 90), (60, 1)):
            bone.swaykit_max_angle_degrees = limit
            bone.keyframe_insert("swaykit_max_angle_degrees", frame=frame)
    poses = []
    for frame in (1, 60):
        scene.frame_set(frame)
        forget()
        poses.append(play(rig, [frame, *range(1, 60)])[1:])
    assert gap(*poses) < 1e-6


def test_nothing_stirs_before_a_constant_key(scene):
    rig = tail(moving=False)
    build.dash(rig, (1, 25), (0.3, 0, 0))
    for curve in build.curves(rig):
        curve.keyframe_points[0].interpolation = "CONSTANT"
    poses = play(rig)
    assert gap(poses[:24], poses[0]) < 1e-6


@pytest.mark.every_version
def test_a_far_rig_freezes_in_the_viewport_alone(scene, monkeypatch):
    rig = tail(simulationDistance=10)
    swinging = play(rig)
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"), location=(0, 50, 0))
    scene.frame_set(1)
    rig.pose.bones["b0"].swaykit_damping = 12.0001
    advanced = calls_of(monkeypatch, Solver, "step")
    assert gap(play(rig), plain(rig)) < 1e-6
    assert gap(play(rig, [12]), swinging[11]) > 0.1
    assert frozen(scene) == ["Rig"]
    assert advanced == []
    scene.camera.location.y = 5
    assert gap(play(rig, [12]), swinging[11]) < 1e-5
    assert frozen(scene) == []
    scene.camera.location.y = 50
    bpy.ops.swaykit.bake()
    assert gap(play(rig), swinging) < 1e-5


@pytest.mark.every_version
def test_a_keyed_simulation_distance_is_followed(scene):
    bone = tail(count=1).pose.bones["b0"]
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"), location=(0, 50, 0))
    for frame, distance in ((10, 0), (11, 5)):
        bone.swaykit_simulation_distance = distance
        bone.keyframe_insert("swaykit_simulation_distance", frame=frame)
    assert play(scene, [5, 15, 6], lambda scene: len(frozen(scene))).tolist() == [
        0,
        1,
        0,
    ]
