"""What is spared: counted, never timed."""

import bpy
import build
import numpy as np
import pytest
from build import gap, play, tail
from costs import calls_of, forget

from swaykit.addon.motion.arrays import join, leaves
from swaykit.addon.motion.springs.simulation import Simulation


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
    bpy.ops.swaykit.bake()
    for array, other in zip(leaves(previewed), leaves(join([t for _, t in fed])), strict=True):
        assert np.array_equal(array[:60], other[:60])
