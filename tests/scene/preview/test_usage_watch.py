"""These tests hold that a scene has no preview, and costs little, until it uses Swaykit."""

import bpy
import build
import numpy as np
import pytest
from build import play
from costs import calls_of

from swaykit.addon.scene.preview import scene_preview, usage_watch

pytestmark = pytest.mark.every_version


def test_a_scene_without_swaykit_is_not_surveyed_and_its_objects_are_seen_once(
    scene, monkeypatch, tmp_path
):
    things = [build.link(f"Thing {number}") for number in range(20)]
    build.instances(build.collection("Kit", things[0]), [(0, 0, 0)])
    bpy.context.view_layer.update()
    reads, looks = (
        calls_of(monkeypatch, scene_preview, "MotionSettings"),
        calls_of(monkeypatch, usage_watch, "uses_swaykit"),
    )
    things[1].location.x = 1
    scene.frame_set(2)
    build.link("Newcomer").select_set(True)
    scene.frame_set(3)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "plain.blend"))
    scene.frame_set(4)
    assert not reads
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
