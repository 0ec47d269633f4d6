import numpy as np
import pytest
from chains import DOWN, FREE, Chain, dash, ringing, sheet, swing_degrees

from swaykit.addon.motion.arrays import norm
from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.motion.springs.loops import looped_swings
from swaykit.addon.progress import finish


def running(speed):
    return lambda t: (speed * np.where(t < 0.5, t**2, t - 0.25))[:, None] * (0, -1, 0)


@pytest.mark.parametrize(("drag", "mass", "speed"), [(0.09, 0.4, 6), (0.05, 2, 10), (50, 1, 0.5)])
def test_air_drag_gives_the_terminal_angle(drag, mass, speed):
    path = running(speed)
    chain = Chain(1, DOWN, path=path, **FREE | {"damping": 4, "follow": 1}, airDrag=drag, mass=mass)
    tip = chain.tips(30 if drag > 1 else 8)[-1, 0] - path(np.array([30 if drag > 1 else 8]))[0]
    assert -tip[1] / tip[2] == pytest.approx(drag * speed**2 / (mass * 9.8), rel=0.01)


def pushes(seconds=60, **settings):
    """The push on a very stiff spring, from how far it gives."""
    return (
        Chain(1, DOWN, stiffness=1e5, damping=600, **settings).tips(seconds, 6, 6)[:, 0, :2] * 1e5
    )


def test_wind_wanders_and_gusts_about_its_strength():
    push = pushes(wind=3)
    assert 0.6 * 3 < np.median(norm(push)) < 1.3 * 3
    assert 1.7 * 3 < norm(push).max() < 3.5 * 3
    assert norm(push.mean(axis=0)) < 0.3 * 3
    assert norm(np.diff(push, axis=0)).max() < 0.8 * 3


def test_a_wind_direction_of_any_length_adds_a_steady_breeze():
    assert pushes(wind=3, windDirection=(0, 50, 0)).mean(axis=0) == pytest.approx((0, 3.6), abs=0.6)


def test_wind_differs_by_spring_and_is_coherent_across_a_sheet():
    roots, stiff = [(0, 0, 0), (0.1, 0, 0), (4, 1, 0)], {"stiffness": 1e5, "damping": 600}
    chain = Chain(3, DOWN, [1] * 3, parents=[-1] * 3, roots=roots, wind=1, **stiff)
    one, neighbor, far = ((chain.tips(60, 10, 10) - roots)[..., :2] * 1e5).swapaxes(0, 1)
    assert 0.01 < norm(one - neighbor).mean() < 0.2
    assert norm(one - far).mean() > 0.7


def test_flutter_grows_with_speed_through_the_air():
    def ripple(**settings):
        tips = Chain(stiffness=1e5, damping=600, follow=1, **settings).tips(4)[60:, 0]
        return np.sqrt((tips[:, [0, 2]] ** 2).sum(axis=1).mean()) * 1e5

    assert ripple(flutter=0.5) == 0
    for speed in (1, 4):
        assert ripple(flutter=0.5, path=running(speed)) == pytest.approx(2 * speed, rel=0.3)
    breeze = {"wind": 4, "windDirection": (0, 1, 0)}
    assert ripple(flutter=2, **breeze) > 5 * ripple(**breeze)


def test_wind_and_flutter_repeat_in_a_loop():
    chain, times = sheet(3, 3, fabric="silk", stiffness=20, wind=2), np.arange(49) / 24
    tips = chain.tips_of(
        finish(looped_swings(chain.springs, chain.track(times), 2, times))[0], times
    )[:, -1]
    assert norm(tips[0] - tips[-1]) < 1e-9
    assert np.ptp(tips, axis=0).max() > 0.02
    jerks = norm(np.diff(np.concatenate([tips[:-1], tips[:3]]), 3, axis=0))
    assert jerks[-3:].max() < 1.25 * jerks[:-3].max()


def test_wool_swings_slower_than_silk():
    def pitch(fabric):
        chain = Chain(1, DOWN, path=dash(0.01, 0.1), fabric=fabric, stiffness=40)
        return ringing(chain.tips(1.2)[20:, 0, 0] - 0.01)[0]

    assert pitch("silk") == pytest.approx((40 / 0.4 + 3 - 3.75**2) ** 0.5, rel=0.03)
    assert pitch("wool") == pytest.approx((40 / 1.3 + 4 + 5 - 4.5**2) ** 0.5, rel=0.03)


@pytest.mark.parametrize("fabric", FABRICS)
def test_the_angle_limit_holds_at_a_run(fabric):
    chain = sheet(4, 5, path=running(6), fabric=fabric, stiffness=10, maxAngleDegrees=25)
    swings = chain.swings(np.arange(150) / 60, fps=24)
    assert 15 < swing_degrees(swings).max() <= 25 + 1e-6


def test_a_lift_at_constant_speed_is_like_standing_still():
    settings = {
        "fabric": "leather",
        "stiffness": 30,
        "follow": 1,
        "airDrag": 0,
        "direction": (0, 1, 0),
    }
    times = np.arange(120) / 60
    still = sheet(3, 4, **settings).swings(times)
    rising = sheet(3, 4, path=lambda t: t[:, None] * (0, 0, 3), **settings).swings(times)
    assert rising.rotations == pytest.approx(still.rotations, abs=1e-6)
