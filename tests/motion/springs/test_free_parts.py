import numpy as np
import pytest
from chains import DOWN, FREE, UP, Chain, dash, still

from swaykit.addon.motion.arrays import join, norm
from swaykit.addon.motion.springs.simulation import Simulation

TIMES = np.arange(240) / 60


@pytest.mark.parametrize(("gravity", "extent"), [(9.8, 1.1), (100, 1.2), (-4.9, 0.95), (0, 1)])
def test_one_g_takes_up_half_the_stretch(gravity, extent):
    chain = Chain(1, DOWN, stiffness=0, gravity=gravity, stretch=0.2, maxAngleDegrees=0)
    assert chain.swings(TIMES[:20]).length_scales == pytest.approx(extent, abs=1e-4)


def test_a_jerk_stretches_it_within_its_range():
    extents = Chain(3, path=dash(2, 0.2, axis=(0, 1, 0)), stretch=0.1).swings(TIMES).length_scales
    assert (extents.min(), extents.max()) == pytest.approx((0.9, 1.1))
    assert extents[-1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rope", [False, True])
def test_a_rope_goes_slack_and_its_weight_falls_freely(rope):
    def drop(t):
        return (np.minimum(t, 0.25) ** 2 * -15)[:, None] * (0, 0, 1)

    tips = Chain(1, DOWN, 2.0, drop, **FREE | {"damping": 0}, rope=rope).tips(2)[:, 0]
    lengths = norm(tips - drop(np.arange(121) / 60))
    assert lengths.max() <= 2 + 1e-9
    assert tips[15, 2] == pytest.approx(-2 - (4.9 if rope else 15) * 0.25**2, abs=0.03)
    assert lengths[-1] == pytest.approx(2, abs=0.02)


def balloon(pulls, top_pulls, path=still):
    cord = {"mass": 0.25, "gravity": 4, "damping": 3, "buoyancy": 0, "pulls": pulls}
    top = {"mass": 1, "gravity": 0, "damping": 1.8, "buoyancy": 9, "pulls": top_pulls}
    settings = {key: [cord[key]] * 4 + [top[key]] for key in cord}
    return Chain(5, (1, 0, 0), path=path, stiffness=0, rope=True, maxAngleDegrees=180, **settings)


@pytest.mark.parametrize(
    ("pulls", "top_pulls", "height"), [(True, True, 1), (True, False, 1), (False, False, -0.6)]
)
def test_a_balloon_straightens_a_string_that_pulls(pulls, top_pulls, height):
    tips = balloon(pulls, top_pulls, dash(0.5, start=0.2)).tips(10)[:, -1]
    assert tips[0] == pytest.approx((0, 0, height), abs=1e-3)
    assert tips[-1] == pytest.approx((0.5, 0, height), abs=0.01)


@pytest.mark.parametrize(("mass", "height"), [(0.5, -0.5), (2, 0.5)])
def test_a_pull_is_in_proportion_to_mass(mass, height):
    chain = Chain(2, **FREE | {"gravity": [5, -5]}, mass=[1, mass], pulls=True)
    assert chain.tips(0)[0, 0, 2] == pytest.approx(height, abs=1e-5)


def test_twist_spins_with_sideways_motion_and_dies():
    def spins(twist, axis):
        return Chain(1, UP, path=dash(1, axis=axis), twist=twist).swings(np.arange(600) / 60).twists

    sideways = spins(0.6, (1, 0, 0))
    assert sideways.max() > 0.5
    assert np.abs(sideways[-1]) < 1e-3
    assert spins(0.3, (0, 1, 0)) == pytest.approx(sideways / 2)
    assert np.abs(spins(0.6, UP)).max() < 1e-6


def test_a_settled_rig_sleeps_and_wakes_with_no_change_to_its_motion():
    def twice(t):
        return dash(0.5)(t) + dash(0.5, start=8)(t)

    def run(path):
        chain, times = Chain(4, path=path, gravity=4), np.arange(541) / 60
        simulation = Simulation(chain.springs, 1 / 60)
        simulation.feed(chain.track(np.arange(545) / 60))
        steps = [
            (simulation.swings(time), simulation.solver.awake_count) for time in times[:, None]
        ]
        swings, awake = zip(*steps, strict=True)
        return chain.tips_of(join(swings), times), np.count_nonzero(awake)

    sleeping, steps_taken = run(twice)
    assert steps_taken < 400
    # A drift of a nanometer keeps it awake.
    restless, steps_taken = run(lambda t: twice(t) + t[:, None] * 1e-10)
    assert steps_taken == 540
    assert restless == pytest.approx(sleeping, abs=1e-8)
