"""Data flows one way: the settings are read once, then come sampling, solving and writing."""

import bpy
import build
import numpy as np
import pytest
from clips import bone_action, ramp
from glb import Glb
from maps import contents

from swaykit.addon.progress import finish
from swaykit.addon.properties.from_settings import SettingGroup
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips import playback
from swaykit.addon.scene.clips.clip_jobs import Options, plan
from swaykit.addon.scene.clips.sampled_clip import Subjects, sample_clip
from swaykit.addon.scene.pipeline.motion_settings import MotionSettings
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.sampling.sampler import Sampler


@pytest.fixture
def rig(scene):
    """A tail with three clips, on a boat whose keys make its idle motion need sampling."""
    rig = build.tail(count=3, gravity=4)
    for name, end in (("Nod", (0, 0, 1)), ("Step", (1, 0, 0))):
        bone_action(rig, name, {("root", "location"): ramp(end)})
    rig.parent = build.cube("Boat")
    rig.parent.constraints.new("LIMIT_SCALE")
    build.load(
        {"Boat": {"idleMotion": {"kind": "float"}}, build.link("Cat").name: {"base": "Boat"}}
    )
    return rig


@pytest.mark.parametrize("work", ["export", "bake"])
def test_the_settings_are_read_once_for_all_clips(scene, rig, monkeypatch, tmp_path, work):
    read, owners = SettingGroup.read, []
    monkeypatch.setattr(
        SettingGroup, "read", lambda *given: owners.append(given[1]) or read(*given)
    )
    options = {"directory": str(tmp_path)} if work == "export" else {}
    with CONTROLLER.suspended():
        getattr(bpy.ops.swaykit, work)(all_actions=True, **options)
    assert [owners.count(owner) for owner in (*rig.pose.bones[1:], rig.parent)] == [1] * 4


def test_sampling_a_frame_never_starts_other_sampling(scene, rig, monkeypatch, tmp_path):
    evaluate, open_calls, depths = Sampler.evaluate, [], set()

    def counting(sampler, frame):
        open_calls.append(frame)
        depths.add(len(open_calls))
        depsgraph = evaluate(sampler, frame)
        open_calls.pop()
        return depsgraph

    monkeypatch.setattr(Sampler, "evaluate", counting)
    scene.render.fps, scene.swaykit.loop = 240, True
    build.play(rig, [7.5])
    bpy.ops.swaykit.export(directory=str(tmp_path), fps=100)
    scene.swaykit.loop = False
    build.play(rig, [7.5])
    bpy.ops.swaykit.bake()
    assert depths == {1}


def test_sampled_clips_hold_their_motion_after_the_scene_has_moved_on(scene, rig):
    with CONTROLLER.suspended():
        settings, clips = MotionSettings(scene), {}
        for job in plan(settings, Options(actions=("RigAction", "Nod"), loop=False)):
            with playback.playing(scene, job.clip):
                subjects = Subjects({rig: None}, [rig])
                clips[job.name] = finish(
                    sample_clip(scene, job, job.motion_to_export(settings), subjects)
                )
    clip = clips["RigAction"]
    bpy.ops.swaykit.play_clip(clip="RigAction")
    shown = build.play(rig, clip.samples.frames, build.bone_matrices)
    sampled = clip.samples.world(rig)[:, None] @ clip.samples.pose(rig)
    assert np.abs(sampled - shown).max() < 1e-5
    assert np.ptp(clips["Nod"].samples.pose(rig)[:, 0, :3, 3], axis=0).max() == pytest.approx(1)


@pytest.mark.parametrize("baked", [False, True])
def test_exported_clips_do_not_depend_on_the_current_frame(scene, rig, tmp_path, baked):
    bone = rig.pose.bones["b1"]
    for frame, stiffness in ((1, 140), (30, 10)):
        bone.swaykit_stiffness = stiffness
        bone.keyframe_insert("swaykit_stiffness", frame=frame)
    if baked:
        bpy.ops.swaykit.bake()
    for frame in (1, 30):
        scene.frame_set(frame)
        bpy.ops.swaykit.export(directory=str(tmp_path / str(frame)), all_actions=True)
    assert contents(tmp_path / "1") == contents(tmp_path / "30")


def test_baked_clips_do_not_depend_on_the_current_frame(scene, rig):
    bone, baked = rig.pose.bones["b1"], []
    for frame, stiffness in ((1, 140), (30, 10)):
        bone.swaykit_stiffness = stiffness
        bone.keyframe_insert("swaykit_stiffness", frame=frame)
    for frame in (1, 30):
        scene.frame_set(frame)
        bpy.ops.swaykit.bake(all_actions=True)
        assert scene.frame_current == frame
        baked.append(build.keys(*actions.slots_of(bpy.data.actions["Nod.baked"])))
    assert baked[0] == baked[1]


def test_a_clip_has_the_artists_value_of_a_setting_whose_tween_is_baked(scene, rig, tmp_path):
    bpy.ops.swaykit.export(directory=str(tmp_path / "plain"), all_actions=True)
    tween = rig.swaykit_tweens.add()
    tween.property, tween.to[0], tween.duration_seconds = 'pose.bones["b1"].swaykit_gravity', 50, 0
    bpy.ops.swaykit.bake()
    bpy.ops.swaykit.export(directory=str(tmp_path / "baked"), all_actions=True)
    plain, baked = (Glb(tmp_path / name / "untitled.glb") for name in ("plain", "baked"))
    assert repr(baked.clips["Nod"]) == repr(plain.clips["Nod"])
