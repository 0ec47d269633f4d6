"""Cycles that only nearly end as they start, as most real ones do."""

import json

import bpy
import build
import numpy as np
import pytest
from build import gap, play
from clips import bone_action, exported
from command_line import swaykit
from glb import Glb, degrees_between, to_blender

from swaykit.addon.scene.blender import actions

SPRINGS = [f"b{number}" for number in range(5)]


def stride(rig, name="Walk", frames=24, missing=1, travel=0, unit=1):
    """Sway and turn the root through a cycle that lacks its last frames."""
    rig.pose.bones["root"].rotation_mode = "XYZ"
    shares = np.arange(frames + 1 - missing) / frames
    waves = np.sin(2 * np.pi * shares)
    moves = np.column_stack([0.2 * waves, travel * shares, 0 * waves]) / unit
    turns = np.outer(waves, (0.1, 0, 0.4))
    channels = {"location": moves, "rotation_euler": turns}
    keys = {("root", path): dict(enumerate(values, 1)) for path, values in channels.items()}
    return bone_action(rig, name, keys)


def rotations(glb, clip, time, bones=SPRINGS):
    return [glb.value(clip, bone, "rotation", time) for bone in bones]


def seam(glb, clip, bones=SPRINGS):
    first, last = (rotations(glb, clip, time, bones) for time in glb.times(clip)[[0, -1]])
    return max(map(degrees_between, first, last))


@pytest.mark.parametrize(("fps", "unit", "travel"), [(24, 1, 0), (60, 0.01, 0), (30, 1, -3)])
def test_a_cycle_that_lacks_its_last_frame_loops(scene, tmp_path, fps, unit, travel):
    scene.render.fps = fps
    rig = build.tail(moving=False, scale=(unit,) * 3)
    stride(rig, frames=fps, travel=travel, unit=unit)
    glb, clips, warnings = exported(tmp_path)
    assert (clips["Walk"].loop, warnings) == (True, [])
    assert clips["Walk"].seconds == pytest.approx(1 - 1 / fps)
    assert seam(glb, "Walk") < 1e-3 < 1 < seam(glb, "Walk", ["root"])
    assert seam(exported(tmp_path, loop=False)[0], "Walk") > 2


@pytest.mark.parametrize("missing", [5, 18])
def test_a_part_of_a_cycle_is_no_loop(scene, tmp_path, missing):
    stride(build.tail(moving=False), missing=missing)
    assert not exported(tmp_path)[1]["Walk"].loop


def test_a_small_move_to_another_pose_is_no_loop(scene, tmp_path):
    bone_action(build.tail(moving=False), "Nod", {("root", "location"): {1: (0,), 30: (0.002,)}})
    assert not exported(tmp_path)[1]["Nod"].loop


def test_a_cycle_that_fades_a_value_is_no_loop(scene, tmp_path):
    rig = build.tail(moving=False)
    rig["glow"] = 0.0
    stride(rig).write('["glow"]', 0, np.array([1.0, 24]), np.array([0.0, 1]))
    assert not exported(tmp_path)[1]["Walk"].loop


def test_the_gap_of_a_cycle_is_not_taken_for_root_motion(scene, tmp_path):
    """A tail that followed its root round a circle would not stay in a steady wind."""
    stride(build.tail(moving=False, wind=20, windDirection=[1, 0, 0], stiffness=20))
    assert exported(tmp_path)[1]["Walk"].seam_degrees < 0.1


@pytest.mark.every_version
@pytest.mark.parametrize("travel", [0, -3])
def test_close_loops_closes_the_output_and_keeps_the_action_and_its_travel(scene, tmp_path, travel):
    rig = build.tail(moving=False)
    walk = stride(rig, travel=travel)
    before, end = build.keys(walk), 23 / 24
    plain = exported(tmp_path)[0]
    glb, clips, _ = exported(tmp_path, close_loops=True)
    assert bpy.data.actions.keys() == ["Walk"]
    assert clips["Walk"].seconds == pytest.approx(end)
    assert seam(glb, "Walk", ["root", *SPRINGS]) < 1e-3
    times = np.arange(24) / 24
    path = to_blender([glb.world("Walk", "b4", time) @ (0, 0.2, 0, 1) for time in times])
    assert gap(path[-1] - path[0], (0, travel * end, 0)) < 1e-4
    assert gap(glb.world("Walk", "root", 0.25), plain.world("Walk", "root", 0.25)) < 1e-6

    bpy.ops.swaykit.play_clip(clip="Walk")
    bpy.ops.swaykit.bake(close_loops=True)
    assert gap(play(rig, range(1, 25))[:, -1], path) < 1e-4
    bpy.ops.swaykit.clear_bake()
    assert actions.action_in(rig.animation_data) == walk
    assert build.keys(walk) == before


def test_close_loops_bakes_a_rig_that_has_no_springs(scene, tmp_path):
    rig = build.armature([build.ROOT, *build.chain_bones()])
    actions.assign(rig, stride(rig))
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "walk.blend"))
    done = swaykit("bake", source, "--all-actions", "--close-loops", "-o", tmp_path / "out.blend")
    assert done.returncode == 0, done.stderr
    assert gap(*play(bpy.data.objects["Rig"], [1, 24])) < 1e-5


def test_the_foxs_cycles_loop_and_its_death_does_not(scene, rigs, tmp_path):
    cycles = ["Walk", "Run", "Sneak", "Sit", "Idle Alert"]
    options = [word for clip in (*cycles, "Death") for word in ("--action", clip)]
    options += ["--setup", rigs / "fox.setup.json", "--json", "-o", tmp_path]
    (result,) = json.loads(swaykit("export", rigs / "fox-animations.glb", *options).stdout)[
        "results"
    ]
    assert [clip["name"] for clip in result["clips"] if clip["loop"]] == cycles
    assert not [text for text in result["warnings"] if "own keys" in text]
    assert Glb(tmp_path / "fox-animations.glb").times("Run")[-1] == pytest.approx(13 / 30, abs=0.02)
