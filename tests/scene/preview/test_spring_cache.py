"""These tests cover how the preview fills, keeps and drops its simulated frames."""

import build
import pytest
from build import gap, play

from swaykit.addon.scene.preview import spring_cache
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.preview.scene_preview import PreviewState
from swaykit.addon.scene.springs.spring_run import RESULT_CACHE


@pytest.mark.parametrize("loop", [False, True])
def test_a_preview_that_catches_up_in_slices_shows_the_same(scene, loop, monkeypatch):
    monkeypatch.setattr(spring_cache, "_SLICE", 64)
    rig = build.tail()
    scene.swaykit.loop = loop
    pose, preview, slices = play(rig, [50]), CONTROLLER.current(scene), 0
    preview.drop_cache()
    RESULT_CACHE.clear()
    with CONTROLLER.ignoring_handlers():
        while not slices or preview.state == PreviewState.CATCHING_UP:
            preview.show(playing=False, deadline=0)
            slices += 1
        assert gap(build.tips(rig), pose[0]) < 1e-6
    assert slices > 2
