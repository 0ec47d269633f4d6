"""What is spared: counted, never timed."""

import gc
import tracemalloc

import bpy
import build
import numpy as np
import pytest
from build import gap, play, tail

from swaykit.addon.formats import size_limits
from swaykit.addon.motion import frame_cache
from swaykit.addon.motion.arrays import join, leaves
from swaykit.addon.motion.springs.simulation import Simulation
from swaykit.addon.motion.springs.stepper import Stepper
from swaykit.addon.scene.blender.rna import read_all
from swaykit.addon.scene.preview import scene_preview, spring_cache, usage_watch
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.sampling.forward_kinematics import ForwardKinematics, is_plain
from swaykit.addon.scene.springs.spring_run import RESULT_CACHE


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def forget():
    with CONTROLLER.suspended():
        RESULT_CACHE.clear()


@pytest.mark.parametrize("loop", [False, True])
def test_a_save_an_export_and_a_bake_solve_nothing_again(scene, monkeypatch, tmp_path, loop):
    rig = tail(gravity=4)
    scene.swaykit.loop = loop
    shown = play(rig)
    steps = calls_of(monkeypatch, Stepper, "advance")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert gap(play(rig), shown) == 0
    bpy.ops.swaykit.export(directory=str(tmp_path))
    bpy.ops.swaykit.bake()
    assert gap(play(rig), shown) < 1e-5
    assert not steps


@pytest.mark.parametrize("loop", [False, True])
def test_a_bake_sees_a_late_edit_that_blender_did_not_report(scene, loop):
    scene.frame_end, scene.swaykit.loop = 150, loop
    rig, frames = tail(moving=False), range(1, 151, 3)
    build.dash(rig, (120, 130))
    before = play(rig, frames)
    keys = build.curves(rig)[0].keyframe_points
    keys.foreach_set("co", [120, 0, 130, -0.5])
    bpy.ops.swaykit.bake()
    baked = play(rig, frames)
    bpy.ops.swaykit.clear_bake()
    rig.animation_data.action.update_tag()  # Blender 4.2 would itself still play the old keys.
    forget()
    assert gap(play(rig, frames), baked) < 1e-5 < 0.5 < gap(baked, before)


def test_the_preview_goes_on_where_it_was_when_a_kept_simulation_parts_from_it(scene):
    scene.frame_end = 400
    rig = tail(count=2, moving=False, damping=0.2, stiffness=30)
    build.dash(rig)
    build.dash(rig, (350, 360))
    play(rig, [1, 400])
    build.curves(rig)[0].keyframe_points[-1].co.y = -1
    shown = play(rig, [2, 340, 365, 400])
    forget()
    assert gap(play(rig, [2, 340, 365, 400]), shown) == 0


def _constrained(rig):
    for name in ("b0", "b1"):
        rig.pose.bones[name].constraints.new("LIMIT_ROTATION")


def _with_lantern(rig):
    lantern = build.link("Lantern", parent=rig, location=(1, 0, 0), rotation_euler=(0.3, 0.2, 0.1))
    build.load({lantern.name: {"spring": {"gravity": 9}}})


@pytest.mark.parametrize("change", [lambda rig: None, _constrained, _with_lantern])
def test_the_solver_gets_the_very_same_numbers_in_a_preview_and_a_bake(scene, monkeypatch, change):
    """Cloth is chaotic, and would make centimeters of the last bit."""
    rig = tail(gravity=4)
    rig.rotation_euler, rig.pose.bones["b2"].rotation_quaternion = (0.3, 0.5, 0.7), (1, 0.1, 0.2, 0)
    change(rig)
    forget()
    fed = calls_of(monkeypatch, Simulation, "feed")
    play(rig)
    previewed, fed[:] = join([track for _, track in fed]), []
    RESULT_CACHE.clear()
    bpy.ops.swaykit.bake()
    for one, other in zip(leaves(previewed), leaves(join([t for _, t in fed])), strict=True):
        assert np.array_equal(one[:60], other[:60])


@pytest.mark.parametrize("seed", range(6))
def test_bones_are_worked_out_where_blender_puts_them(scene, seed):
    rng = np.random.default_rng(seed)
    bones = [
        (f"b{n}", *rng.normal(size=(2, 3)), f"b{rng.integers(n)}" if n > 1 else None)
        for n in range(14)
    ]
    rig = build.armature(bones, connect=seed % 2)
    rig.rotation_euler, rig.scale, rig.location = rng.normal(size=(3, 3))
    for bone in rig.pose.bones:
        bone.rotation_mode = rng.choice(["QUATERNION", "AXIS_ANGLE", "XYZ", "ZXY"])
        bone.location, bone.rotation_euler = rng.normal(size=(2, 3))
        bone.rotation_quaternion, bone.rotation_axis_angle = rng.normal(size=(2, 4))
        bone.scale = rng.uniform(0.6, 1.4, 3) * rng.choice([1, 1, -1], 3)
    assert is_plain(rig)
    if seed > 1:
        a, b, c, d, e = (rig.pose.bones[int(one)] for one in rng.permutation(14)[:5])
        a.bone.use_inherit_rotation, b.bone.use_local_location, c.bone.inherit_scale = 0, 0, "NONE"
        d.constraints.new("DAMPED_TRACK").target = build.link("Aim")
        solver = e.constraints.new("IK")
        solver.target, solver.chain_count = build.link("Goal"), 2
        assert not is_plain(rig)
    wanted = rng.permutation(14)[:9]
    skeleton, posed = (
        ForwardKinematics(rig, [rig.pose.bones[int(n)].name for n in wanted]),
        build.shown(rig),
    )
    values = {name: read_all(posed.pose.bones, name, 16)[None] for name in skeleton.widths}
    found = skeleton.in_world(values, build.world(rig)[None])[0]
    assert found == pytest.approx(build.bone_matrices(rig)[wanted, :3], abs=1e-4)


def test_a_frame_has_its_pose_after_it_has_left_a_full_cache(scene, monkeypatch):
    scene.frame_end = 300
    rig, frames = tail(count=2, wind=2), [3, 299.5, 10, 300, 190, 191, 3]
    shown = play(rig, frames)
    monkeypatch.setattr(frame_cache, "MAX_KEPT", 300)
    forget()
    assert gap(play(rig, frames), shown) == 0
    scene.frame_set(300)
    kept = CONTROLLER.current(scene).springs.caches[0].frames
    assert 0 < kept.stop - kept.first <= 150


def test_a_loop_that_the_cache_cannot_hold_says_so_and_still_bakes(scene, monkeypatch):
    monkeypatch.setattr(frame_cache, "MAX_KEPT", 300)
    scene.frame_end, scene.swaykit.loop = 200, True
    rig = tail(count=2, gravity=5)
    assert abs(play(rig, [1])[0, -1, 2]) < 1e-6
    assert "its loop has 199 frames, and the most is 148" in str(CONTROLLER.problems(scene)[0])
    bpy.ops.swaykit.bake()
    assert play(rig, [1])[0, -1, 2] < -0.01


def test_the_cache_grows_by_under_100_bytes_a_bone_and_frame(scene):
    def held_at(frame):
        scene.frame_set(frame)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    scene.frame_end = 5000
    tail(count=20)
    tracemalloc.start()
    try:
        early, late = held_at(6), held_at(6 + 64 * 6)
    finally:
        tracemalloc.stop()
    assert 40 < (late - early) / (20 * 64 * 6) <= 100


def test_too_many_springs_in_one_piece_are_refused_by_name(scene, monkeypatch):
    monkeypatch.setattr(size_limits, "ISLAND_SPRINGS", size_limits.Limit(4, "springs joined"))
    small, large = tail("Small", count=4, gravity=5), tail("Large", count=5)
    assert play(small, [1])[0, -1, 2] < -0.01
    assert [str(one) for one in CONTROLLER.problems(scene)] == [
        'Object "Large": has 5 springs joined, and the most is 4'
    ]
    with pytest.raises(RuntimeError, match=large.name):
        bpy.ops.swaykit.bake()


def test_a_scene_without_swaykit_is_not_surveyed_and_its_objects_are_seen_once(
    scene, monkeypatch, tmp_path
):
    things = [build.link(f"Thing {number}") for number in range(20)]
    build.instances(build.collection("Kit", things[0]), [(0, 0, 0)])
    bpy.context.view_layer.update()
    surveys, looks = (
        calls_of(monkeypatch, scene_preview, "MotionSettings"),
        calls_of(monkeypatch, usage_watch, "uses_swaykit"),
    )
    things[1].location.x = 1
    scene.frame_set(2)
    build.link("Newcomer").select_set(True)
    scene.frame_set(3)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "plain.blend"))
    scene.frame_set(4)
    assert not surveys
    assert {obj.name for (obj,) in looks} == {"Thing 1", "Newcomer"}


@pytest.mark.parametrize("way", ["switch", "link", "instance", "member", "member's switch"])
def test_the_first_setting_starts_the_preview_however_it_comes(scene, way):
    kit, buoy = bpy.data.collections.new("Kit"), bpy.data.objects.new("Buoy", None)
    moved = buoy if way in ("switch", "link") else build.link("Copy", instance_type="COLLECTION")
    steps = {
        "switch": lambda: setattr(buoy, "swaykit_idle", True),
        "link": lambda: scene.collection.objects.link(buoy),
        "instance": lambda: setattr(moved, "instance_collection", kit),
        "member": lambda: kit.objects.link(buoy),
    }
    order = ["switch", "link"] if moved == buoy else ["switch", "instance", "member"]
    last = way.split()[-1]
    for name in (name for name in order if name != last):
        steps[name]()
    assert np.ptp(play(moved, [1, 20, 40], build.world), axis=0).max() == 0
    steps[last]()
    assert np.ptp(play(moved, [1, 20, 40], build.world), axis=0).max() > 0.005


def test_rigs_that_an_edit_has_parted_each_go_on_from_where_they_were(scene, monkeypatch):
    monkeypatch.setattr(spring_cache, "AHEAD", 10)
    scene.frame_end = 120
    edited, other = tail(name="Edited"), tail(name="Other")
    play(other, range(1, 5))
    edited.pose.bones[1].swaykit_stiffness = 70
    play(other, range(5, 30))
    started = calls_of(monkeypatch, spring_cache, "start_run")
    for stiffness in (50, 60, 80, 90):
        edited.pose.bones[1].swaykit_stiffness = stiffness
        build.shown(edited)
    shown = [play(rig, range(30, 121)) for rig in (other, edited)]
    assert [[rig.objects for rig in call[1]] for call in started] == [[[edited]]] * 4
    forget()
    for rig, poses in zip((other, edited), shown, strict=True):
        assert gap(play(rig, range(30, 121)), poses) < 1e-6
