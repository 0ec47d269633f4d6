import json

import bpy
import build
import numpy as np
import pytest
from build import gap, load, play, select_bones
from clips import bone_action
from glb import Glb, to_blender
from maps import contents
from outside import swaykit

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load import open_file


def cycle(frames=48, travel=0, first=1):
    shares = np.linspace(0, 1, 49)
    return {
        first + share * frames: (0.3 * np.sin(2 * np.pi * share), travel * share, 0)
        for share in shares
    }


def exported(folder, **options):
    report = build.export(bpy.context.scene, folder / "a.glb", Options(all_actions=True, **options))
    return Glb(folder / "a.glb"), {clip.name: clip for clip in report.clips}, report.warnings


def tip_path(glb, clip, times=None):
    times = glb.times(clip) if times is None else times
    return to_blender([glb.world(clip, "b4", time) @ (0, 0.2, 0, 1) for time in times])


@pytest.mark.parametrize("tolerance", [0, None])
@pytest.mark.parametrize("travel", [0, -3])
@pytest.mark.fault("A 48-frame cycle")
def test_a_lightly_damped_cycle_in_wind_has_no_seam(scene, tmp_path, travel, tolerance):
    rig = build.tail(moving=False, damping=2, wind=3, flutter=0.3)
    bone_action(rig, "Run", {("root", "location"): cycle(travel=travel)})
    glb, clips, warnings = exported(tmp_path, tolerance=tolerance)
    assert (clips["Run"].loop, warnings) == (True, [])
    path = tip_path(glb, "Run", np.arange(49) / 24)
    assert gap(path[-1] - (0, travel, 0), path[0]) < 1e-4
    thirds = np.linalg.norm(np.diff([*path, *np.add(path[1:3], (0, travel, 0))], 3, axis=0), axis=1)
    assert thirds[-2:].max() <= 1.25 * thirds[:-2].max()


def test_a_dash_is_no_cycle_and_switches_overrule_what_is_found(scene, tmp_path):
    rig = build.tail()
    bone_action(rig, "Run", {("root", "location"): cycle()})

    def loops(**options):
        _, clips, warnings = exported(tmp_path, **options)
        return [clips[name].loop for name in ("RigAction", "Run")], str(warnings)

    assert loops() == ([False, True], "[]")
    load(clips={"Run": {"loop": False}, "RigAction": {"loop": "on"}})
    assert loops()[0] == [True, False]
    assert "do not end as they start" in loops()[1]
    assert loops(loop=False)[0] == [False, False]
    load(clips={"RigAction": {"enabled": False}})
    assert list(exported(tmp_path)[1]) == ["Run"]
    with pytest.raises(RuntimeError, match=r'clips.Rum: no such clip; the nearest is "Run"'):
        load(clips={"Rum": {}})


def test_a_swing_that_never_repeats_is_closed_and_reported(scene, tmp_path):
    rig = build.tail(moving=False, stiffness=0, damping=0, gravity=9.8, maxAngleDegrees=180)
    bone_action(rig, "Run", {("root", "location"): cycle()})
    glb, clips, (warning,) = exported(tmp_path)
    assert gap(*tip_path(glb, "Run", [0, 2])) < 1e-4
    assert f"closed by up to {clips['Run'].seam_degrees:.1f}°" in str(warning)


def test_travel_swings_as_real_root_motion_does(scene, tmp_path):
    rig = build.tail(moving=False, airDrag=0.1)
    for name, travel in (("Real", 8), ("Spot", 0), ("Still", 0)):
        keys = {frame: (y, 0, x) for frame, (x, y, _) in cycle(travel=travel).items()}
        bone_action(rig, name, {("root", "location"): keys})
    load(clips={"Spot": {"velocity": [4, 0, 0]}})
    glb, _, _ = exported(tmp_path)
    moved = tip_path(glb, "Real") - np.outer(glb.times("Real"), (4, 0, 0))
    assert gap(tip_path(glb, "Spot"), moved) < 1e-4 < 0.2 < gap(tip_path(glb, "Still"), moved)


def test_the_preview_of_a_clip_shows_its_exported_loop(scene, tmp_path):
    rig = build.tail(damping=2, wind=3)
    bone_action(rig, "Run", {("root", "location"): cycle(frames=30.4, first=0.8)})
    bpy.ops.swaykit.find_clips()
    assert scene.swaykit.clips.keys() == ["RigAction", "Run"]
    scene.swaykit.clips["Run"].velocity = (2, 0, 0)
    glb, clips, _ = exported(tmp_path)
    assert clips["Run"].seconds == pytest.approx(30.4 / 24)
    bpy.ops.swaykit.play_clip(clip="Run")
    frames = 0.8 + 30.4 / 30 * np.array([0, 7, 19, 29])
    assert gap(play(rig, frames)[:, -1], tip_path(glb, "Run", (frames - 0.8) / 24)) < 1e-3
    assert bpy.data.actions["RigAction"].use_fake_user


def test_a_clip_of_one_key_is_a_pose(scene, tmp_path):
    bone_action(build.tail(moving=False, gravity=5), "Pose", {("root", "location"): {7: (1, 0, 0)}})
    glb, clips, _ = exported(tmp_path, tolerance=None, loop=True)
    assert (clips["Pose"].seconds, list(glb.times("Pose"))) == (0, [0])
    x, _, z = tip_path(glb, "Pose")[0]
    assert x == pytest.approx(1)
    assert z < -0.01


def test_shared_keys_give_every_channel_the_same_times(scene, tmp_path):
    rig = build.tail()
    rig.pose.bones["root"].scale.x = 2
    glb, clips, _ = exported(tmp_path, tolerance=0.02, shared_keys=True, fps=120)
    (times,) = {tuple(keys[0]) for keys in glb.clips["RigAction"].values()}
    assert 2 < len(times) < clips["RigAction"].keys


def test_baking_all_clips_again_replaces_their_actions(scene):
    rig = build.tail()
    bone_action(rig, "Run", {("root", "location"): cycle()})
    build.tail("Flag", moving=False, wind=3).pose.bones["root"].name = "pole"
    bpy.ops.swaykit.bake(all_actions=True)
    names = bpy.data.actions.keys()
    assert {"Run.baked", "RigAction.baked", "Flag Run.baked"} < set(names)
    assert rig.animation_data.action.name == "RigAction"
    actions.assign(rig, actions.slots_of(bpy.data.actions["Run.baked"])[0])
    first = play(rig)
    rig.pose.bones["b0"].swaykit_stiffness = 20
    bpy.ops.swaykit.bake(all_actions=True)
    assert (bpy.data.actions.keys(), rig.animation_data.action.name) == (names, "Run.baked")
    assert gap(play(rig), first) > 0.01


def keyed_bones(rig):
    return {actions.bone_in(curve.data_path) for curve in build.curves(rig)} - {""}


def test_selected_bones_bake_as_previewed_and_stay_when_more_follow(scene):
    rig = build.tail()
    preview = play(rig)
    select_bones(rig, ["b0", "b1"])
    for _ in range(2):
        bpy.ops.swaykit.bake(only_selected=True)
        assert keyed_bones(rig) == {"b0", "b1"}
        assert gap(play(rig)[:, :3], preview[:, :3]) < 1e-4
    shown = play(rig)
    select_bones(rig, ["b2", "b3", "b4"])
    for options in ({"only_selected": True}, {}):
        bpy.ops.swaykit.bake(**options)
        assert gap(build.plain(rig), shown) < 1e-4
    assert bpy.data.actions.keys() == ["RigAction", "RigAction.baked"]


def test_a_selected_object_bakes_with_what_carries_it_left_live(scene):
    boat, rig, other = build.link("Boat"), build.tail(moving=False), build.tail("Other")
    build.idle(boat, "float", periodSeconds=1, height=0.2)
    rig.parent = boat
    preview = play(rig)
    for obj in scene.objects:
        obj.select_set(obj == rig)
    bpy.ops.swaykit.bake(only_selected=True)
    assert (boat.animation_data, other.animation_data.action.name) == (None, "OtherAction")
    assert keyed_bones(rig)
    assert gap(play(rig), preview) < 1e-4


@pytest.mark.parametrize("mode", ["QUATERNION", "YZX", "AXIS_ANGLE"])
def test_a_bake_with_a_tolerance_stays_inside_it_and_never_flips(scene, mode):
    rig = build.tail(count=10, scale=(0.01,) * 3, stiffness=0, gravity=9.8, maxAngleDegrees=180)
    rig.parent = build.link("Boat")
    build.idle(rig.parent, "float", rollRadians=0.5, periodSeconds=3)
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    preview = play(rig)
    bpy.ops.swaykit.bake(tolerance=0.005)
    assert 0.001 < gap(play(rig), preview) < 0.005
    curves = [curve for curve in build.curves(rig) if "rotation" in curve.data_path]
    assert np.mean([len(curve.keyframe_points) for curve in curves]) < 40
    for curve in curves if mode != "AXIS_ANGLE" else ():
        assert np.abs(np.diff([key.co.y for key in curve.keyframe_points])).max() < 1


def test_workers_give_what_one_process_does_and_a_bad_file_stops_nothing(scene, tmp_path):
    boat = build.lopsided("Boat")
    load({"Boat": {"prop": {}, "idleMotion": {"kind": "float"}}})
    for number, name in enumerate("acd"):
        boat.data.vertices[0].co.x = -number
        open_file.save_copy(tmp_path / f"{name}.blend")
    (tmp_path / "b.blend").write_text("broken")
    inputs = [tmp_path / f"{name}.blend" for name in "abcd"]
    alone = swaykit("export", *inputs, "-o", tmp_path / "one")
    together = swaykit("export", *inputs, "-o", tmp_path / "many", "--jobs", 3, "--json")
    assert (alone.returncode, together.returncode) == (1, 1)
    assert [line[:5] for line in alone.stdout.splitlines() if line[0] == "["] == [
        f"[{n}/4]" for n in (1, 2, 3, 4)
    ]
    assert f"[2/4] {inputs[1]}: failed" in together.stderr
    results = json.loads(together.stdout)["results"]
    assert [len(result["errors"]) for result in results] == [0, 1, 0, 0]
    assert contents(tmp_path / "many") == contents(tmp_path / "one")
    assert len(list((tmp_path / "many/assets").iterdir())) == 3


def test_baking_clips_leaves_what_had_no_animation_live(scene):
    rig = build.tail()
    lantern = build.cube("Lantern", parent=rig)
    load({"Lantern": {"spring": {}}})
    bpy.ops.swaykit.bake(all_actions=True)
    rig.name = "Renamed"
    bpy.ops.swaykit.bake(all_actions=True)
    assert lantern.animation_data is None
    assert bpy.data.actions.keys() == ["Lantern RigAction.baked", "RigAction", "RigAction.baked"]


def test_a_previewed_clip_plays_alone_and_leaves_nothing_in_the_next(scene, tmp_path):
    rig = build.tail(moving=False)
    up = bone_action(rig, "Up", {("root", "rotation_quaternion"): {1: (1, 1, 0, 0)}})
    bone_action(rig, "Run", {("root", "location"): cycle()})
    load(clips={"Run": {"velocity": [3, 0, 0]}})
    path = tip_path(exported(tmp_path)[0], "Run")
    rig.animation_data_create().nla_tracks.new().strips.new("Up", 1, up.action)
    for name in ("Up", "Run"):
        bpy.ops.swaykit.play_clip(clip=name)
        shown = play(rig, range(1, 50))[:, -1]
    assert gap(shown, path) < 1e-4
    bpy.ops.swaykit.bake()
    assert gap(play(rig, range(1, 50))[:, -1], path) < 1e-4
    actions.assign(rig, up)
    assert play(rig, [9])[0, -1, 0] == pytest.approx(0, abs=1e-4)
    rig.animation_data.nla_tracks.remove(rig.animation_data.nla_tracks[0])
    actions.assign(rig, None)
    assert gap(tip_path(exported(tmp_path)[0], "Run"), path) < 1e-4


def test_a_bakes_tolerance_holds_for_what_follows_through_a_constraint(scene):
    rig = build.armature([build.ROOT, *build.chain_bones(2), ("long", (1, 0, 0), (1, 5, 0), None)])
    build.dash(rig)
    build.springs(rig, ["b0", "b1"])
    copy = rig.pose.bones["long"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget = rig, "b0"
    preview = play(rig)
    bpy.ops.swaykit.bake(tolerance=0.005)
    assert gap(play(rig), preview) < 0.005


@pytest.mark.parametrize("keyed_in_a_clip", [False, True])
def test_baking_clips_over_a_bake_keeps_the_unkeyed_pose(scene, tmp_path, keyed_in_a_clip):
    rig = build.tail(count=2)
    if keyed_in_a_clip:
        bone_action(rig, "Curl", {("b1", "rotation_quaternion"): {1: (1, 1, 0, 0)}})
    rig.pose.bones["b1"].rotation_quaternion = (0.8, 0, 0, 0.6)
    pose, clips = build.channels(rig), exported(tmp_path)[0].clips
    bpy.ops.swaykit.bake()
    np.testing.assert_equal(exported(tmp_path)[0].clips, clips)
    bpy.ops.swaykit.bake(all_actions=True)
    bpy.ops.swaykit.clear_bake()
    assert build.channels(rig) == pose
