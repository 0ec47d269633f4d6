"""Whatever an artist does, nothing is raised or lost, and the preview equals a fresh bake.

`SWAYKIT_WALKS=1-50` takes other walks than the usual one, with more kinds of action.
"""

import os

import bpy
import build
import numpy as np
import pytest
from artist import ALL_HABITS, HABITS, LAST_FRAME, Artist

import swaykit
from swaykit.addon.scene.preview.controller import CONTROLLER

FRAMES = (2, 5, LAST_FRAME)
POINTS = np.column_stack([0.05 * np.eye(4, 3), np.ones(4)])
FIRST, LAST = map(int, os.environ.get("SWAYKIT_WALKS", "0-0").split("-"))


def shown():
    """The origin of each object or bone on each frame, and points 5 cm along its axes."""
    scene, found = bpy.context.scene, {}
    for frame in FRAMES:
        scene.frame_set(frame)
        for obj in scene.objects:
            matrices = build.bone_matrices(obj) if obj.pose else build.world(obj)
            found[obj.name, frame] = POINTS @ matrices.swapaxes(-1, -2)
    return found


def moved_since(before, by):
    gaps = {key: build.gap(now, before[key]) for key, now in shown().items()}
    return {key: gap for key, gap in gaps.items() if not gap < by}


def assert_the_cache_is_fresh():
    cached = shown()
    with CONTROLLER.suspended():
        pass
    assert not (moved := moved_since(cached, 1e-5)), moved


def assert_it_bakes_as_previewed(artist):
    artist.clear()
    artist.mend()
    bpy.context.scene.swaykit.preview = True
    preview = shown()
    artist.bake()
    assert not (moved := moved_since(preview, 1e-3)), moved
    artist.clear()


def assert_all_is_there(artist):
    artist.switch_scene()
    artist.clear()
    with CONTROLLER.suspended():
        artist.ledger.check()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_walk_of_a_thousand_actions(scene, tmp_path, seed):
    artist = Artist(seed, tmp_path, ALL_HABITS if seed else HABITS)
    for _ in range(20):
        for _ in range(5):
            for _ in range(10):
                artist.act()
            assert_the_cache_is_fresh()
            artist.remember()
        assert_it_bakes_as_previewed(artist)
        assert_all_is_there(artist)
        artist.remember()
    assert len(artist.done) == 1000
    assert set(artist.done) >= set(HABITS)
    artist.save()
    swaykit.unregister()
    bpy.ops.wm.open_mainfile(filepath=str(artist.path))
    artist.ledger.check()
