"""Hinges, jiggle and pins, against closed forms."""

import numpy as np
import pytest
from chains import DOWN, FREE, Chain, at, ball, dash, from_to, pin, ringing, shake, sheet
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.arrays import norm
from swaykit.addon.motion.springs.pins import with_pins_met

TIMES = np.arange(241) / 60
ANGLES = st.lists(st.integers(-170, 170), min_size=2, max_size=2).map(sorted)


def degrees_about(swings):
    """(times, bones, 2) about X and Z."""
    return 2 * np.degrees(np.arctan2(swings.rotations[..., 1::2], swings.rotations[..., :1]))


def wobble(size, hertz):
    return lambda t: size * np.sin(np.multiply.outer(t, (1, 0.7, 1.3)) * 2 * np.pi * hertz) ** 3


@pytest.mark.parametrize("tilt", [0, 60])
def test_a_hinge_has_the_period_of_a_pendulum_on_its_axis(tilt):
    """A tilted axis feels only a part of gravity, which a ball joint would not show."""
    way = np.sin(np.radians(tilt)), 0, -np.cos(np.radians(tilt))
    settings = FREE | {"damping": 0, "limitZDegrees": (0, 0)}
    chain = Chain(1, size=0.4, path=dash(0.01, 0.2, 0.1, (1, 1, 0)), **settings)
    chain.axes[0] = np.column_stack([np.cross(way, (0, -1, 0)), way, (0, -1, 0)])
    angles = degrees_about(chain.swings(TIMES))[30:, 0]
    assert ringing(angles[:, 0])[0] == pytest.approx(np.sqrt(9.8 * -way[2] / 0.4), rel=0.005)
    assert not angles[:, 1].any()


@pytest.mark.parametrize("gravity, stop", [(9.8, -25), (-9.8, 40)])
def test_a_hinge_rests_on_its_stop(gravity, stop):
    limits = {"limitXDegrees": (-25, 40), "limitZDegrees": (0, 0)}
    swings = Chain(1, **FREE | limits | {"gravity": gravity}).swings(TIMES)
    assert degrees_about(swings)[:, 0, 0] == pytest.approx(stop, abs=0.01)


def test_a_hinge_that_is_free_goes_over_the_top():
    def crank(t):
        turn = 2 * np.pi * t**2 / 2
        return 0.3 * np.column_stack([0 * t, np.sin(turn), 1 - np.cos(turn)])

    chain = Chain(1, DOWN, 0.1, crank, **FREE | {"damping": 20, "limitZDegrees": (0, 0)})
    swings = chain.swings(TIMES)
    angles = np.unwrap(degrees_about(swings)[:, 0, 0], period=360)
    assert np.ptp(angles) > 720
    assert not swings.rotations[..., 2:].any()


@given(ANGLES, ANGLES | st.just([0, 0]), st.integers(1, 4), st.sampled_from([24, 60]))
def test_no_swing_passes_its_limits(x, z, bones, fps):
    limits = {"limitXDegrees": np.clip(x, -80, 80), "limitZDegrees": np.clip(z, -80, 80)}
    chain = Chain(bones, path=wobble(0.4, 1.5), **FREE | limits)
    angles = degrees_about(chain.swings(np.arange(100) / 50, fps))
    least, most = np.transpose(list(limits.values()))
    assert (angles > least - 0.05).all()
    assert (angles < most + 0.05).all()


def test_the_cone_has_the_last_word():
    swings = Chain(1, limitXDegrees=(50, 90), maxAngleDegrees=30).swings(TIMES[:5])
    assert degrees_about(swings)[..., 0] == pytest.approx(30, abs=0.01)


def test_cloth_swings_out_and_never_in_and_rests_against_a_limb():
    limb = ball(0.15, from_to((0, 0.6, -0.5), (0, 0, -0.5), 0.5, 2))
    path = dash(0.5, 0.3, 0.2, (0, 1, 0))
    free, limited = (
        sheet(4, 4, fabric="cotton", stiffness=5, path=path, colliders=[limb], **limits)
        for limits in ({}, {"limitXDegrees": (0, 60)})
    )
    assert degrees_about(free.swings(TIMES))[..., 0].min() < -20
    angles = degrees_about(limited.swings(TIMES))[..., 0]
    assert angles.min() > -0.01
    assert angles.max() > 10


@pytest.mark.parametrize("stiffness, damping, mass", [(140, 3, 1), (900, 8, 2), (3000, 10, 1)])
def test_a_jiggle_rings_at_its_own_frequency(stiffness, damping, mass):
    settings = {"stiffness": stiffness, "damping": damping, "mass": mass, "maxOffset": 1}
    lags = Chain(1, path=dash(0.02, 0.1, 0.1), **settings).swings(TIMES).offsets[20:60, 0, 0]
    decay = damping / mass / 2
    assert ringing(lags) == pytest.approx((np.sqrt(stiffness / mass - decay**2), decay), rel=1e-6)


@pytest.mark.parametrize("damping", [20, 60])
def test_a_steady_acceleration_holds_a_head_back_by_hookes_law(damping):
    def path(t):
        return np.outer(t**2 / 2, (0, 0, 3))

    lags = Chain(1, path=path, stiffness=300, damping=damping, maxOffset=1).swings(TIMES).offsets
    assert lags[-1, 0] == pytest.approx((0, 0, -3 / 300), abs=1e-6)


@given(st.floats(0, 1e4), st.floats(0, 1e3), st.floats(0.001, 0.1), st.integers(1, 3))
def test_a_head_stays_within_its_max_offset(stiffness, damping, most, bones):
    settings = {"stiffness": stiffness, "damping": damping, "maxOffset": most}
    lags = Chain(bones, path=wobble(0.5, 2), **settings).swings(np.arange(100) / 50, 24).offsets
    assert 0 < norm(lags).max() <= most * (1 + 1e-9)


def test_a_jiggle_dies_away_and_a_reset_ends_it():
    chain = Chain(2, path=dash(0.3, 0.2, 0.2), maxOffset=0.05)
    lags = norm(chain.swings(np.arange(600) / 60).offsets)
    assert lags.max() == pytest.approx(0.05)
    assert not lags[-1].any()
    assert not chain.swings(TIMES, resets=[20]).offsets[20].any()


def catenary(span, length, along):
    """The heights of a hanging chain at distances along it."""
    parameters = np.geomspace(0.01, 10, 200_000) * length
    lengths = 2 * parameters * np.sinh(span / 2 / parameters)
    a = parameters[np.abs(lengths - length).argmin()]
    return np.hypot(a, along - length / 2) - np.hypot(a, length / 2)


@pytest.mark.parametrize("length", [1, 20])
@pytest.mark.parametrize("share", [0.4, 0.8, 0.97])
def test_a_strap_starts_at_rest_in_its_catenary(length, share):
    end = 0, share * length, 0
    tips = Chain(20, size=length, colliders=[pin(19, at(*end))], **FREE).tips(1)
    heights = catenary(end[1], length, np.arange(1, 21) * length / 20)
    assert np.abs(tips[..., 2] - heights).max() < 0.01 * -heights.min()
    assert norm(tips[:, -1] - end).max() < 1e-4


@pytest.mark.parametrize(
    "settings", [FREE, {}, {"stiffness": 30, "gravity": 5, "stretch": 0.1, "twist": 1}]
)
@pytest.mark.parametrize("bones", [8, 20])
def test_a_tip_stays_on_a_moving_pin_between_steps(settings, bones):
    def path(t):
        return wobble(0.12, 1.5)(t) + np.array((0, 0.7, 0))

    chain, times = Chain(bones, colliders=[pin(bones - 1, path)], **settings), np.arange(72) / 24
    swings = with_pins_met(
        chain.springs, chain.track(times), chain.swings(times, 24), [False] * bones
    )
    assert norm(chain.tips_of(swings, times)[:, -1] - path(times)).max() < 1e-3


def test_a_blend_of_two_shapes_of_a_strap_is_put_back_on_its_pin():
    """The fade that closes a loop makes such a blend."""
    held, times = [pin(7, at(0, 0.8, 0))], TIMES[:1]
    down = Chain(8, colliders=held, **FREE)
    aside = Chain(8, colliders=held, **FREE | {"wind": 30, "windDirection": (1, 0, 0)})
    blend = down.swings(times).mixed(aside.swings(times), np.full((1, 1), 0.5))
    met = with_pins_met(down.springs, down.track(times), blend, [False] * 8)
    before, after = (norm(down.tips_of(one, times)[0, -1] - (0, 0.8, 0)) for one in (blend, met))
    assert after < 1e-4 < 0.05 < before


@pytest.mark.parametrize("seconds", [0.001, 0.5])
@pytest.mark.parametrize("target", [(0.3, 0, -0.35), (0, 0, -0.3)])
def test_a_grab_and_a_release_do_not_pop(seconds, target):
    def weight(t):
        return np.interp(t, [0.5, 0.5 + seconds, 2, 2 + seconds], [0, 1, 1, 0])

    settings = {"stiffness": 30, "damping": 6, "gravity": 5, "keyed": {"pinWeight": weight}}
    tips = Chain(6, DOWN, 0.6, colliders=[pin(5, at(*target))], **settings).tips(6)[:, -1]
    assert norm(tips[[0, 29, -1]] - (0, 0, -0.6)).max() < 2e-3
    assert norm(tips[70:120] - target).max() < 1e-4
    way = norm(tips[0] - target)
    assert norm(np.diff(tips, axis=0)).max() < 0.15 * way


@pytest.mark.parametrize("bones", [3, 20])
@pytest.mark.parametrize("end", [(0, 3, 0), (2, -2, 1)])
def test_a_target_out_of_reach_leaves_a_chain_taut_and_calm(bones, end):
    path = from_to((0, 0.7, 0), end, 0.3, 0.3)
    tips = Chain(bones, colliders=[pin(bones - 1, path)], **FREE).tips(6)
    line = np.outer(np.arange(1, bones + 1) / bones, end / norm(np.array(end, float)))
    assert norm(tips[-1] - line).max() < 0.01
    assert shake(tips) < 1e-5


@pytest.mark.parametrize("bones", [1, 4])
def test_a_pin_that_limits_keep_from_its_target_is_calm(bones):
    chain = Chain(
        bones, colliders=[pin(bones - 1, from_to((0, 1, 0), (0.3, -0.4, 0)))], maxAngleDegrees=20
    )
    assert shake(chain.tips(4)) < 1e-6


def test_a_chain_pinned_to_another_shares_its_load():
    """Two level bones that are pinned tip to tip can only hang as a V."""
    directions = [(0, 1, 0), (0, -1, 0)]
    held = pin(0, at(0, 0.6, 0), carrier=1)
    roots = [(0, 0, 0), (0, 1.6, 0)]
    chain = Chain(2, directions, [1, 1], parents=[-1, -1], roots=roots, colliders=[held], **FREE)
    assert chain.tips(1) == pytest.approx(np.tile((0, 0.8, -0.6), (61, 2, 1)), abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_a_limp_chain_that_a_pin_holds_in_a_curve_comes_to_rest(seed):
    end = np.random.default_rng(seed).uniform(-0.4, 0.4, 3)
    chain = Chain(14, colliders=[pin(13, from_to((0, 0.8, 0), end))], **FREE)
    assert shake(chain.tips(20)) < 1e-5


@pytest.mark.parametrize("end", [(-0.1, 0.6, -0.1), (2, 1, 0), (-1, 2, 1)])
def test_a_chain_on_two_pins_keeps_the_first_and_comes_to_rest(end):
    """A second target that is out of reach does not fight the first."""
    middle = 0.1, 0.35, 0.1
    held = [pin(5, at(*middle)), pin(11, from_to((0, 0.8, 0), end))]
    tips = Chain(12, colliders=held, **FREE).tips(15)
    assert norm(tips[-1, 5] - middle) < 2e-3
    assert shake(tips) < 1e-5
