import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import unit

angles = st.tuples(*[st.floats(-9, 9) | st.sampled_from([0, np.pi / 2, np.pi])] * 3).map(np.array)
orders = st.sampled_from(["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])


@given(angles, orders)
def test_eulers_agree_with_blender_and_come_back_unwrapped(eulers, order):
    import bpy  # noqa: F401 - mathutils comes with it
    from mathutils import Euler

    turn = rotations.from_eulers(eulers, order)
    matrix = rotations.to_matrices(turn)
    assert matrix == pytest.approx(np.array(Euler(eulers, order).to_matrix()), abs=1e-5)
    assert abs(rotations.from_matrices(matrix) @ turn) == pytest.approx(1)
    assert rotations.to_eulers(turn, order, near=eulers) == pytest.approx(eulers, abs=1e-6)


@given(angles, st.tuples(*[st.sampled_from([-2, -1, 0.5, 1])] * 3))
def test_decomposing_keeps_the_mirrored_axes(eulers, scale):
    turn, matrix = rotations.from_eulers(eulers, "XYZ"), np.eye(4)[None]
    matrix[0, :3, :3] = rotations.to_matrices(turn) * scale
    _, found_turn, found_scale = rotations.decompose(matrix, np.array(scale))
    assert found_scale[0] == pytest.approx(scale)
    assert abs(found_turn[0] @ turn) == pytest.approx(1)


def test_half_turns_about_any_axis_come_back_from_their_matrices():
    turns = unit(np.column_stack([np.full(4, 1e-9), [*np.eye(3), (1, -2, 3)]]))
    assert rotations.from_matrices(rotations.to_matrices(turns)) == pytest.approx(turns)
