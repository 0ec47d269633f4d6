import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion import rotations
from swaykit.addon.motion.key_reduction import CurveGroup, Hierarchy, keys_within, reduce_keys
from swaykit.addon.motion.local_offsets import LOCATION, NO_OFFSET, ROTATION

TIMES = np.linspace(0, 2, 90)


def tips(moves, angles):
    """Of a flat chain of 0.2 m bones, for root moves (frames,) and angles (frames, bones)."""
    return moves[:, None] + np.cumsum(0.2j * np.exp(1j * np.cumsum(angles, axis=1)), axis=1)


@given(st.integers(0, 999), st.integers(1, 20), st.floats(1e-4, 0.05))
def test_no_tip_of_a_chain_strays_past_the_tolerance(seed, bones, tolerance):
    random = np.random.default_rng(seed)
    angles = random.random(bones) * np.sin(np.outer(TIMES, 6 * random.random(bones)))
    moves = np.sin(3 * TIMES)
    local = np.tile(NO_OFFSET, (len(TIMES), bones, 1))
    local[:, 1:, 1], local[:, 0, 0] = 0.2, moves
    local[..., ROTATION] = rotations.from_axis_angle(np.tile((0, 0, 1), (*angles.shape, 1)), angles)
    curves = [
        CurveGroup(np.arange(1), LOCATION, local[:, :1, LOCATION]),
        CurveGroup(np.arange(bones), ROTATION, local[..., ROTATION], rotations.slerp),
    ]
    tree = Hierarchy(np.arange(bones) - 1, np.full(bones, 0.2), local)
    keys = np.hstack(reduce_keys(TIMES, tree, curves, tolerance)).T
    played = [
        np.interp(TIMES, TIMES[k], channel[k])
        for k, channel in zip(keys, [moves, *angles.T], strict=True)
    ]
    assert (
        np.abs(tips(played[0], np.transpose(played[1:])) - tips(moves, angles)).max() <= tolerance
    )
    assert keys.mean() < 0.5 or tolerance < 0.01


def test_a_steady_spin_keeps_keys_under_a_half_turn_apart():
    turns = rotations.from_axis_angle(np.tile((0, 0, 1), (len(TIMES), 1, 1)), 10 * TIMES[:, None])
    kept = keys_within(
        TIMES, CurveGroup(np.arange(1), ROTATION, turns, rotations.slerp), np.array(0.01)
    )
    assert 10 * np.diff(TIMES[kept[:, 0]]).max() < np.pi
    assert kept.sum() < 20
