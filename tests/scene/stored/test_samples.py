"""Files that each supported Blender has saved, made by samples/make.py."""

import json

import bpy
import build
import pytest
from build import gap, plain, play
from outside import ROOT

import swaykit
from swaykit.addon.scene.preview.controller import CONTROLLER

pytestmark = pytest.mark.every_version

SAMPLES = ROOT / "tests/samples"
SETTINGS = json.loads((SAMPLES / "every-setting-v1.json").read_bytes())
POSE = pytest.approx((0.8, 0.6, 0, 0))
READABLE = [version for version in ((4, 2), (4, 5), (5, 3)) if version <= bpy.app.version]


@pytest.fixture(params=READABLE, ids=str)
def sample(request):
    return str(SAMPLES / "every-setting-v1-blender-{}.{}.blend".format(*request.param))


def settings(folder):
    bpy.ops.swaykit.save_setup(filepath=str(folder / "saved.json"))
    return json.loads((folder / "saved.json").read_bytes())


def test_it_opens_with_all_its_settings_and_its_bake(scene, sample, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=sample)
    assert settings(tmp_path) == SETTINGS
    scene = build.reopen(tmp_path / "again.blend")
    assert (settings(tmp_path), scene.swaykit.spawnite_folder) == (SETTINGS, "game")
    assert [problem for problem in CONTROLLER.problems(scene) if problem.is_error] == []
    lamp, rig, baked = (scene.objects[name] for name in ("Lamp", "Live", "Baked"))
    assert build.shown(lamp).data.energy == pytest.approx(48 * 0.5 * (0.5 + 0.25))
    assert gap(play(rig, [13]), plain(rig, [13])) > 0.01
    keyed = plain(baked, [5, 13])
    bpy.ops.swaykit.clear_bake()
    assert bpy.data.actions.keys() == ["BakedAction", "Flicker", "LiveAction"]
    assert baked.pose.bones["b1"].rotation_quaternion[:] == POSE
    assert gap(play(baked, [5, 13]), keyed) < 1e-3


def test_without_swaykit_it_shows_the_artists_pose_and_keeps_the_settings(scene, sample, tmp_path):
    swaykit.unregister()
    bpy.ops.wm.open_mainfile(filepath=sample)
    objects = bpy.data.objects
    assert set(objects.keys()) == set(SETTINGS["objects"])
    assert not any(obj.constraints or obj.modifiers for obj in objects)
    light, bone = build.shown(objects["Lamp"]).data, build.shown(objects["Live"]).pose.bones["b1"]
    assert (light.energy, light.color[:], light.animation_data) == (7, (1, 1, 1), None)
    assert bone.matrix.to_quaternion()[:] == POSE
    assert gap(build.tips(objects["Baked"]), build.tips(objects["Live"])) > 0.01
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "passed on.blend"))
    swaykit.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "passed on.blend"))
    assert settings(tmp_path) == SETTINGS


@pytest.mark.parametrize("all_actions", [False, True])
def test_a_new_bake_record_has_the_fields_of_version_1(scene, all_actions):
    def stored_fields(action):
        return list(json.loads(bpy.data.actions[action].swaykit_record))

    build.tail()
    bpy.ops.swaykit.bake(all_actions=all_actions)
    written = stored_fields("RigAction.baked")
    bpy.ops.wm.open_mainfile(filepath=str(SAMPLES / "every-setting-v1-blender-4.2.blend"))
    assert written == stored_fields("BakedAction.baked")
