"""These tests compare bones that Swaykit works out from their channels with Blender's own."""

import build
import numpy as np
import pytest

from swaykit.addon.scene.blender.rna import read_all
from swaykit.addon.scene.sampling.forward_kinematics import ForwardKinematics, is_plain

pytestmark = pytest.mark.every_version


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
        a, b, c, d, e = (rig.pose.bones[int(index)] for index in rng.permutation(14)[:5])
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
