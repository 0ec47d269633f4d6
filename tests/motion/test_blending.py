import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion import blending, clocks

PLAYERS = st.lists(st.tuples(st.integers(0, 3), st.floats(0, 100)), min_size=1, max_size=6)


@given(PLAYERS)
def test_shares_are_handed_out_from_the_top(players):
    priorities, weights = np.transpose(players)
    shares = (
        100 * blending.influences_of(weights[None], priorities, np.ones((len(players), 1)))[0, :, 0]
    )
    assert shares.sum() == pytest.approx(min(weights.sum(), 100))
    for priority, weight, share in zip(priorities, weights, shares, strict=True):
        left = max(100 - weights[priorities > priority].sum(), 0)
        asked = weights[priorities == priority].sum()
        assert share == pytest.approx(weight if asked <= left else weight / asked * left, abs=1e-9)


@given(st.floats(-3, 3), st.lists(st.floats(-5, 5), min_size=1, max_size=5))
def test_elapsed_time_is_the_integral_of_the_speed(start, times):
    found = clocks.integrate_speed(np.cos, start, np.array(times), np.arange(-20, 20) / 4)
    assert found == pytest.approx(np.sin(times) - np.sin(start), abs=1e-8)


@pytest.mark.parametrize(
    ("easing", "quarters"),
    [("step", (0, 0)), ("linear", (4, 12)), ("in", (1, 9)), ("out", (7, 15)), ("in-out", (2, 14))],
)
def test_easings(easing, quarters):
    change = clocks.Transition(1, 2, easing, (16,))
    values = clocks.apply_transitions(
        lambda t: 0 * t[:, None], [change], np.array([0, 1, 1.5, 2.5, 3, 9])
    )
    assert values[:, 0] == pytest.approx((0, 0, *quarters, 16, 16))
