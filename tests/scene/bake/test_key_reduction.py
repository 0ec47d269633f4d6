"""These tests hold that a bake which drops keys stays inside its tolerance."""

import bpy
import build
import numpy as np
import pytest
from build import gap, play

pytestmark = pytest.mark.every_version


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


def test_a_bakes_tolerance_holds_for_what_follows_through_a_constraint(scene):
    rig = build.armature([build.ROOT, *build.chain_bones(2), ("long", (1, 0, 0), (1, 5, 0), None)])
    build.dash(rig)
    build.springs(rig, ["b0", "b1"])
    copy = rig.pose.bones["long"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget = rig, "b0"
    preview = play(rig)
    bpy.ops.swaykit.bake(tolerance=0.005)
    assert gap(play(rig), preview) < 0.005
