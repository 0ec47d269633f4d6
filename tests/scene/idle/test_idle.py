import bpy
import build
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, idle, link, plain, play, world
from glb import Glb
from maps import TO_GLTF, shown_vertices
from mathutils import Matrix

from swaykit.addon.scene.preview.controller import CONTROLLER

pytestmark = pytest.mark.every_version

PERIOD = np.arange(1, 49)


def under_a_parent(scale):
    parent = link("Parent", location=(1, 2, 3), rotation_euler=(0.7, 0.2, 1), scale=scale)
    return link("Thing", parent=parent, location=(1, 0, 0), rotation_euler=(0.1, 0.5, 0.3))


def own_turns(obj):
    turns = np.linalg.inv(plain(obj, PERIOD, world)) @ play(obj, PERIOD, world)
    return np.array([Matrix(turn).to_euler() for turn in turns])


def test_a_float_has_its_peaks_and_period(scene):
    obj = link("Boat", rotation_euler=(0, 0, 1))
    idle(obj, "float", periodSeconds=2, height=0.3, rollRadians=0.2, pitchRadians=0.1)
    turns, poses = own_turns(obj), play(obj, PERIOD, world)
    assert np.abs(turns).max(axis=0) == pytest.approx((0.1, 0.2, 0), rel=0.005, abs=1e-6)
    assert np.abs(poses[:, :3, 3]).max(axis=0) == pytest.approx((0, 0, 0.3), rel=0.005)
    assert gap(play(obj, PERIOD + 48, world), poses) < 1e-6
    assert len({turns[:, 0].argmax(), turns[:, 1].argmax(), poses[:, 2, 3].argmax()}) == 3


def test_a_sway_turns_about_its_own_axis(scene):
    obj = under_a_parent((2, 2, 2))
    idle(obj, "sway", periodSeconds=2, angleRadians=0.5, axis=[0, 0, -7])
    assert np.abs(own_turns(obj)).max(axis=0) == pytest.approx((0, 0, 0.5), rel=0.005, abs=1e-5)


@pytest.mark.parametrize("parent_scale", [(1, 1, 1), (3, 1, 0.5), (-2, 2, 2)])
@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 3, 0.5), (1, -1, 1)])
def test_the_pivot_only_rises_and_the_bake_is_the_same(scene, parent_scale, scale):
    obj, pivot = under_a_parent(parent_scale), (0.2, -0.4, 1, 1)
    obj.scale = scale
    idle(obj, "float", periodSeconds=2, height=0.25, rollRadians=0.4, pivot=pivot[:3])
    moves = (play(obj, PERIOD, world) - plain(obj, PERIOD, world)) @ pivot
    assert np.abs(moves).max(axis=0) == pytest.approx((0, 0, 0.25, 0), rel=0.005, abs=1e-5)
    assert_bakes_as_previewed(obj, read=world)


def test_the_motion_is_the_same_at_any_frame_rate_and_between_frames(scene):
    obj = link("Boat")
    idle(obj, "float")
    slow = play(obj, [1, 13, 13.5], world)
    scene.render.fps, scene.frame_start = 48, 10
    assert gap(play(obj, [10, 34, 35], world), slow) < 1e-6


def test_seeds_set_the_phase(scene):
    def rises(seeds):
        row = [link("Buoy", location=(number, 0, 0)) for number in range(len(seeds))]
        for obj, seed in zip(row, seeds, strict=True):
            idle(obj, "float", height=1, seed=seed)
        return [play(obj, [1, 31], world)[:, 2, 3] for obj in row]

    same, again, other = rises([7, 7, 8])
    assert gap(same, again) == 0
    assert gap(same, other) > 0.3
    placed = rises([None] * 4)
    assert min(gap(a, b) for n, a in enumerate(placed) for b in placed[:n]) > 0.05
    assert gap(rises([None] * 4), np.array(placed)) == 0


def test_a_moving_object_keeps_the_seed_of_its_first_frame(scene):
    still, moving = link("Still"), link("Moving")
    build.dash(moving, by=(5, 0, 0))
    scene.frame_set(30)
    for obj in (still, moving):
        idle(obj, "float")
    assert gap(play(moving, read=world)[:, 2], play(still, read=world)[:, 2]) < 1e-6


@pytest.mark.parametrize("mode", ["XYZ", "ZYX", "QUATERNION", "AXIS_ANGLE"])
def test_keys_deltas_and_constraints_are_baked_in_and_given_back(scene, mode):
    obj = under_a_parent((2, 2, 2))
    obj.delta_location, obj.delta_rotation_euler, obj.delta_scale = (
        (0, 1, 0),
        (0.3, 0, 1),
        (2, 1, 1),
    )
    obj.delta_rotation_quaternion = (0.8, 0, 0.6, 0)
    obj.rotation_mode = mode
    build.dash(obj)
    obj.constraints.new("DAMPED_TRACK").target = link("Target", location=(5, 5, 0))
    idle(obj, "float", pivot=[0, 0, 1])
    before = plain(obj, read=world)
    assert_bakes_as_previewed(obj, read=world)
    bpy.ops.swaykit.clear_bake()
    assert gap(plain(obj, read=world), before) < 1e-6


def test_a_flag_on_a_boat_swings_with_the_boat(scene):
    boat, rig = link("Boat"), build.tail(moving=False)
    rig.parent = boat
    idle(boat, "float", periodSeconds=1, height=0.2)

    def local_tip(rig):
        return np.array(build.shown(rig).pose.bones[-1].tail)

    assert np.ptp(play(rig, read=local_tip)[:, 2]) > 0.1
    assert_bakes_as_previewed(rig)


def test_a_float_on_a_spring_bone_bakes_the_same(scene):
    obj = link("Charm", parent=build.tail(), parent_type="BONE", parent_bone="b4")
    idle(obj, "float", height=0.2)
    assert_bakes_as_previewed(obj, read=world)


def test_changing_the_kind_keeps_a_chosen_period(scene):
    obj = build.cube()
    bpy.ops.swaykit.add_idle(kind="sway")
    assert obj.swaykit_idle_period_seconds == 3
    obj.swaykit_idle_kind = "float"
    assert obj.swaykit_idle_period_seconds == 5
    obj.swaykit_idle_period_seconds = 4
    obj.swaykit_idle_kind = "sway"
    assert obj.swaykit_idle_period_seconds == 4
    bpy.ops.swaykit.remove_idle()
    assert gap(play(obj, read=world), np.eye(4)) == 0


def heights(objects):
    return np.array([play(obj, [1, 9, 31], world)[:, 2, 3] for obj in objects])


def test_one_edit_changes_all_that_share_a_motion(scene, tmp_path):
    row = [link("Buoy", location=(number, 0, 0)) for number in range(3)]
    motions = {"Bob": {"kind": "float", "height": 0.5}}
    build.load({obj.name: {"idleMotion": "Bob"} for obj in row}, motions=motions)
    before = heights(row)
    assert len(set(before[:, 0].round(3))) == 3
    motion = scene.swaykit.motions["Bob"]
    motion.swaykit_idle_height, motion.name = 1, 'Big "bob"'
    assert heights(row) == pytest.approx(2 * before, abs=1e-6)
    bpy.ops.swaykit.save_setup(filepath=str(tmp_path / "a.json"))
    bpy.ops.swaykit.remove_all()
    bpy.ops.swaykit.load_setup(filepath=str(tmp_path / "a.json"))
    assert {obj.swaykit_idle_shared for obj in row} == {'Big "bob"'}
    bpy.ops.swaykit.remove_motion(motion='Big "bob"')
    assert heights(row) == pytest.approx(2 * before, abs=1e-6)
    with pytest.raises(RuntimeError, match='no shared motion is named "Bop"; the nearest is "Bob"'):
        build.load({"Buoy": {"idleMotion": "Bop"}}, motions=motions)


def test_sharing_with_the_selection_and_making_own(scene):
    other, source = build.cube("Other"), build.cube("Source")
    idle(source, "float", height=1, seed=3)
    other.select_set(True)
    bpy.ops.swaykit.share_motion()
    source.select_set(False)
    bpy.ops.swaykit.unshare_motion()
    scene.swaykit.motions["Source"].swaykit_idle_height = 2
    own, shared = heights([other, source])
    assert np.ptp(own) > 0.1
    assert shared == pytest.approx(2 * own)


def test_instances_take_their_collections_motion_each_on_its_own_seed(scene):
    lamp = build.lopsided(location=(1, 0, 2), rotation_euler=(0, 0, 1))
    idle(lamp, "sway", periodSeconds=2, angleRadians=0.5, pivot=[0.4, 0.3, 2], seed=1)
    alone = play(lamp, PERIOD, shown_vertices)
    source = build.collection("Lamp", lamp)
    source.instance_offset = (1, 0, 0)
    row = build.instances(source, [(1, 0, 0), (5, 0, 0), (9, 0, 0)])
    assert gap(play(row[0], PERIOD, shown_vertices), alone) < 1e-5
    lamp.swaykit_idle_use_seed = False
    turns = [play(obj, PERIOD, world)[:, :3, :3] for obj in row]
    assert min(gap(a, b) for n, a in enumerate(turns) for b in turns[:n]) > 0.05
    assert_bakes_as_previewed(row[1], read=shown_vertices)


def test_a_loop_fits_the_period_and_says_so(scene):
    obj = link("Boat")
    idle(obj, "float", periodSeconds=1.1, height=1)
    scene.frame_end, scene.swaykit.loop = 49, True
    poses = play(obj, [1, 25, 49, 7], world)
    assert gap(poses[:3], poses[0]) < 1e-6 < gap(poses[3], poses[0])
    assert "1.1 plays as 1," in str(CONTROLLER.problems(scene)[0])


def exported_seconds(folder, **options):
    bpy.ops.swaykit.export(directory=str(folder), **options)
    glb = Glb(folder / "untitled.glb")
    return glb, {name: float(glb.times(name)[-1]) for name in glb.clips}


def assert_closes(glb, clip):
    for _, values, _ in glb.clips[clip].values():
        assert gap(values[0], values[-1]) < 1e-5


@pytest.mark.parametrize(
    ("periods", "seconds"), [([3], 3), ([5, 3], 15), ([2.2], 2.2), ([1, 0.7071], 12)]
)
@pytest.mark.fault("A 3 s sway")
def test_idle_motion_alone_is_a_clip_of_whole_periods(scene, tmp_path, periods, seconds):
    scene.frame_end = 250
    for period in periods:
        idle(build.cube(), "sway", periodSeconds=period)
    glb, lengths = exported_seconds(tmp_path)
    assert lengths == {"Scene": pytest.approx(seconds, abs=1e-5)}
    assert_closes(glb, "Scene")


@pytest.mark.parametrize("held_by", ["IK", "locks"])
def test_a_spring_that_cannot_swing_does_not_lengthen_the_idle_clip(scene, tmp_path, held_by):
    bone = build.tail(count=1, moving=False).pose.bones["b0"]
    if held_by == "IK":
        bone.constraints.new("IK").target = build.link("Goal", location=(0, 1, 0))
    else:
        bone.rotation_mode, bone.lock_rotation = "XYZ", (True, True, True)
    idle(build.cube("Buoy"), "float", periodSeconds=2)
    scene.frame_end = 120
    assert exported_seconds(tmp_path)[1] == {"Scene": pytest.approx(2, abs=1e-5)}


def test_a_lantern_on_a_boat_exports_as_previewed_over_whole_periods(scene, tmp_path):
    boat = link("Boat")
    lantern = build.cube("Lantern", parent=boat, location=(0, 1, 2))
    idle(boat, "float", periodSeconds=2, rollRadians=0.3)
    build.load({"Lantern": {"spring": {"stiffness": 0, "gravity": 9.8, "damping": 1.5}}})
    glb, lengths = exported_seconds(tmp_path)
    assert lengths == {"Scene": 4}
    for frame, pose in zip((1, 20, 60, 97), play(lantern, (1, 20, 60, 97), world), strict=True):
        assert (
            gap(TO_GLTF.T @ glb.world("Scene", "Lantern", (frame - 1) / 24) @ TO_GLTF, pose) < 1e-4
        )


def test_beside_action_clips_idle_motion_has_its_own(scene, tmp_path):
    rig, boat = build.tail(), build.cube("Boat")
    idle(boat, "float")
    rig.swaykit_base = boat
    glb, lengths = exported_seconds(tmp_path, all_actions=True)
    assert lengths == {"RigAction": 0.5, "Idle Motion": 5}
    assert_closes(glb, "Idle Motion")
    assert glb.numbers["Boat"] not in {node for node, _ in glb.clips["RigAction"]}
    assert {node for node, _ in glb.clips["Idle Motion"]} == {
        glb.numbers["Boat"],
        glb.numbers["Rig"],
    }
