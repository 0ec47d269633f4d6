import numpy as np
import pytest
from chains import DOWN, FREE, LEVEL, UP, Chain, dash, ringing, swing_degrees
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.arrays import join, norm, pick
from swaykit.addon.motion.springs.loops import looped_swings
from swaykit.addon.motion.springs.model import Springs
from swaykit.addon.motion.springs.simulation import Simulation
from swaykit.addon.progress import finish

FLICK = dash(0.01, seconds=0.1)


@pytest.mark.parametrize(
    ("stiffness", "damping", "mass", "bend"),
    [(140, 12, 1, 0), (140, 2, 1, 0), (20, 1, 1, 0), (400, 1, 1, 0), (1500, 8, 1, 0),
     (140, 6, 3, 0), (60, 1, 0.2, 0), (140, 1, 1, 4)],
)  # fmt: skip
def test_one_spring_rings_as_its_equation_says(stiffness, damping, mass, bend):
    chain = Chain(path=FLICK, stiffness=stiffness, damping=damping, mass=mass, bend=bend)
    pitch, decay = ringing(chain.tips(1.2)[20:, 0, 0] - 0.01)
    expected_decay = (damping / mass + 2 * bend**0.5) / 2
    assert decay == pytest.approx(expected_decay, rel=0.02)
    assert pitch == pytest.approx((stiffness / mass + bend - expected_decay**2) ** 0.5, rel=0.01)


@pytest.mark.parametrize(("gravity", "mass", "size"), [(4, 1, 1), (9.8, 3, 0.5), (9.8, 1, 0.05)])
def test_one_spring_starts_at_its_sag(gravity, mass, size):
    tips = Chain(gravity=gravity, mass=mass, size=size).tips(0.5)[:, 0]
    assert -tips[:, 2] / tips[:, 1] == pytest.approx(gravity * mass / (140 * size), rel=1e-5)


def test_buoyancy_takes_the_place_of_gravity():
    tip = Chain(gravity=9.8, buoyancy=2).tips(0)[0, 0]
    assert tip[2] / tip[1] == pytest.approx(2 / 140, rel=1e-5)


@pytest.mark.parametrize("size", [0.1, 0.5, 2])
def test_a_pendulum_has_its_period(size):
    chain = Chain(1, DOWN, size, dash(0.001, 0.1), **FREE | {"damping": 0})
    pitch, _ = ringing(chain.tips(4)[20:, 0, 0] - 0.001)
    assert pitch == pytest.approx((9.8 / size) ** 0.5, rel=0.015)


@pytest.mark.parametrize("follow", [0, 0.5, 1])
def test_follow_sets_how_far_a_spring_trails(follow):
    chain = Chain(path=lambda t: t[:, None] * (2, 0, 0), follow=follow)
    tip = chain.tips(3)[-1, 0] - (6, 0, 0)
    assert -tip[0] / tip[1] == pytest.approx(12 * 2 * (1 - follow) / 140, rel=0.02, abs=1e-9)


def test_a_large_swing_follows_the_equation():
    path = dash(1.0)
    tips = Chain(path=path, size=0.5, damping=4, gravity=5, maxAngleDegrees=180).tips(1.5)[:, 0]
    x, v, step = tips[0].copy(), np.zeros(3), 1 / 12000
    heads = path(np.arange(18001) * step)
    for number, head in enumerate(heads[1:], 1):
        v += step * (140 * (head + np.array([0, 0.5, 0]) - x) - 4 * v - (0, 0, 5))
        arm = x + v * step - head
        new = head + arm * 0.5 / np.linalg.norm(arm)
        x, v = new, (new - x) / step
        if number % 200 == 0:
            assert np.linalg.norm(x - tips[number // 200]) < 0.01


@pytest.mark.parametrize(("direction", "settings"), [(LEVEL, {}), (DOWN, FREE)])
def test_long_chains_are_calm(direction, settings):
    tips = Chain(20, direction, path=dash(0.3), **settings).tips(6.5, fps=24)[:, -1]
    nudged = Chain(20, direction, path=dash(0.301), **settings).tips(6.5, fps=24)[:, -1]
    assert norm(np.diff(tips[354:], axis=0)).max() * 60 < 0.05
    assert norm(tips - nudged).max() < 0.01
    assert np.abs(tips[:, 0] - dash(0.3)(np.arange(391) / 60)[:, 0]).max() > 0.05


@pytest.mark.parametrize("bones", [2, 5, 20, 50])
def test_a_chain_holds_its_shape_however_finely_it_is_divided(bones):
    sag = -Chain(bones, gravity=4).tips(0)[0, -1, 2]
    assert 4 / 140 < sag < 2 * 4 / 140


def test_a_stiff_bone_stays_in_line_with_a_free_one_and_lets_it_swing():
    chain = Chain(2, DOWN, [0.5, 0.15], dash(0.3), stiffness=[0, 400], gravity=[9.8, 0],
                  damping=[1.5, 12], maxAngleDegrees=180)  # fmt: skip
    angles = swing_degrees(chain.swings(np.arange(120) / 60))
    assert angles[60:, 0].max() > 10
    assert angles[:, 1].max() < 3


def test_a_stiff_bone_is_carried_when_its_free_parent_drops():
    chain = Chain(2, stiffness=[0, 140], gravity=[9.8, 0], maxAngleDegrees=180)
    assert chain.tips(0)[0] == pytest.approx(np.array([[0, 0, -0.5], [0, 0, -1]]), abs=1e-5)


@pytest.mark.parametrize("direction", [LEVEL, UP, DOWN])
def test_a_free_chain_starts_hanging(direction):
    tips = Chain(8, direction, **FREE).tips(0.5)[:, -1]
    assert np.abs(tips - (0, 0, -1)).max() < 1e-5


@pytest.mark.parametrize("limit", [0, 0.5, 10, 70])
def test_the_angle_limit_holds_and_is_restful(limit):
    chain = Chain(6, path=dash(2), **FREE | {"maxAngleDegrees": limit, "damping": 4})
    times = np.arange(480) / 60
    swings = chain.swings(times)
    assert swing_degrees(swings).max() == pytest.approx(limit, abs=1e-6)
    tips = chain.tips_of(swings, times)[:, -1]
    assert norm(np.diff(tips[-30:], axis=0)).max() < 1e-5
    assert norm(tips[-1] - (2, 0, 0) - tips[0]) < 1e-3


@pytest.mark.parametrize(("direction", "settings"), [(LEVEL, {"gravity": 4}), (DOWN, FREE)])
@pytest.mark.parametrize("start", [0, 0.25])
@pytest.mark.parametrize("fps", [24, 30000 / 1001])
def test_frame_rates_agree(direction, settings, start, fps):
    chain = Chain(10, direction, path=dash(0.5, start=start), **settings)
    assert norm(chain.tips(3, fps) - chain.tips(3, 60)).max() < 0.01


def test_nothing_stirs_before_the_move():
    tips = Chain(5, path=dash(1, start=0.5), gravity=4).tips(0.5, fps=24)
    assert np.abs(tips - tips[0]).max() < 1e-7


@pytest.mark.parametrize("fps", [24, 25, 30000 / 1001, 50, 120, 240])
@pytest.mark.parametrize("follow", [0, 1])
@pytest.mark.parametrize("frame", [23, 24, 26])
def test_nothing_stirs_before_a_constant_key(fps, follow, frame):
    def path(t):
        return (t * fps > frame + 0.5)[:, None] * (0.3, 0, 0)

    times = np.arange(frame + 3) / fps
    angles = swing_degrees(Chain(5, path=path, follow=follow).swings(times, fps))
    assert angles[: frame + 1].max() < 1e-6
    assert angles[-1].max() > 1


def test_a_swing_goes_on_undisturbed_up_to_a_constant_key():
    def swings(jump):
        def path(t):
            return dash(0.3, 0.25)(t) + (t * 24 > 13.5)[:, None] * (0, 0, jump)

        return swing_degrees(Chain(2, path=path, damping=2).swings(np.arange(14) / 24, 24))

    assert np.abs(np.diff(swings(0)[-2:], axis=0)).max() > 1.5
    assert swings(0.3) == pytest.approx(swings(0), abs=0.2)


@pytest.mark.parametrize("fps", [24, 25, 120])
def test_a_reset_restarts_from_the_animated_pose(fps):
    def path(t):
        return dash(1, 0.3)(t) + (np.round(t * fps) >= 11)[:, None] * (100, 0, 0)

    times = np.arange(60) / fps
    angles = swing_degrees(Chain(4, path=path, follow=1).swings(times, fps, resets=[11]))
    unbroken = swing_degrees(Chain(4, path=dash(1, 0.3), follow=1).swings(times, fps))
    assert angles[:9] == pytest.approx(unbroken[:9], abs=0.05)
    assert angles[10].max() > 0.5
    assert angles[11].max() == 0
    assert angles[12:].max() <= unbroken.max() * 1.5


@given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.sampled_from([7, 24, 60, 144]))
def test_the_result_does_not_depend_on_how_it_is_asked_for(pieces, fps):
    chain = Chain(3, DOWN, path=dash(1), **FREE)
    times = np.arange(sum(pieces)) / fps
    track = chain.track(np.arange(400) / fps, resets=[17])
    simulation, fed, done, parts = Simulation(chain.springs, 1 / fps), 0, 0, []
    for piece in pieces:
        needed = simulation.samples_for(times[done + piece - 1])
        if needed > fed:
            simulation.feed(pick(track, slice(fed, needed)))
        parts.append(simulation.swings(times[done : done + piece]))
        fed, done = needed, done + piece
    assert np.array_equal(join(parts).rotations, chain.swings(times, fps, resets=[17]).rotations)


def test_a_rig_moves_the_same_beside_another():
    one = Chain(5, path=dash(2), gravity=4, maxAngleDegrees=10)
    other = Chain(5, DOWN, path=dash(-1), **FREE)
    springs = Springs(
        np.array([-1, 0, 1, 2, 3, -1, 5, 6, 7, 8]),
        np.repeat([0, 1], 5),
        join([one.springs.settings, other.springs.settings]),
    )
    times = np.arange(100) / 60
    simulation = Simulation(springs, 1 / 60)
    simulation.feed(join([one.track(times), other.track(times)], axis=1))
    alone = join([one.swings(times[:90]), other.swings(times[:90])], axis=1)
    assert simulation.swings(times[:90]).rotations == pytest.approx(alone.rotations, abs=1e-12)


def wide(low, high):
    return st.floats(np.log10(low), np.log10(high)).map(lambda power: 10**power)


@st.composite
def any_tree(draw):
    bones = draw(st.sampled_from([1, 2, 5, 20]))

    def each(values):
        return draw(values | st.lists(values, min_size=bones, max_size=bones))

    forked = draw(st.booleans())
    return Chain(
        bones,
        direction=each(st.sampled_from([LEVEL, DOWN, UP, (1, 1, 0), (1, 0, -1)])),
        size=each(wide(0.01, 10)),
        path=dash(draw(wide(0.01, 5))),
        parents=[draw(st.integers(-1, bone - 1)) for bone in range(bones)] if forked else None,
        stiffness=each(st.just(0) | wide(0.01, 1e9)),
        damping=each(st.just(0) | wide(0.01, 1e9)),
        gravity=each(st.just(0) | wide(0.01, 1e9) | st.just(-9.8)),
        mass=each(wide(0.05, 1e4)),
        bend=each(st.just(0) | wide(0.01, 1e9)),
        follow=each(st.floats(0, 1)),
        maxAngleDegrees=each(st.floats(0, 180)),
    )


@given(any_tree())
def test_every_value_in_range_stays_finite_and_inside_its_limit(chain):
    swings = chain.swings(np.arange(90) / 60)
    assert norm(swings.rotations) == pytest.approx(1)
    assert (swing_degrees(swings) <= chain.springs.settings["maxAngleDegrees"] + 1e-3).all()


@given(
    bones=st.sampled_from([1, 3, 20]),
    stiffness=st.just(0) | wide(1, 1e9),
    damping=wide(4, 1e3),
    gravity=st.just(0) | wide(5, 1e6),
    mass=st.sampled_from([0.05, 1]),
    limit=st.sampled_from([5, 70, 180]),
    direction=st.sampled_from([LEVEL, DOWN]),
)
def test_every_damped_chain_comes_to_rest(
    bones, stiffness, damping, gravity, mass, limit, direction
):
    chain = Chain(bones, direction, path=dash(1), stiffness=stiffness, damping=damping,
                  gravity=gravity, mass=mass, maxAngleDegrees=limit)  # fmt: skip
    # An overdamped chain may still creep home, but nothing shakes.
    assert norm(np.diff(chain.tips(5)[-20:], 2, axis=0)).max() < 1e-4


def test_an_undamped_chain_gains_no_energy():
    tips = Chain(20, DOWN, path=dash(0.5), **FREE | {"damping": 0}).tips(20)
    speeds = np.diff(tips, axis=0) * 60
    energy = (norm(speeds) ** 2 / 2 + 9.8 * ((tips[1:] + tips[:-1]) / 2 - tips[0])[..., 2]).sum(1)
    assert energy[60:].max() < energy[35:45].max() * 1.02


@pytest.mark.parametrize("travel", [0, 3])
@pytest.mark.parametrize("damping", [0, 2])
def test_a_loop_closes_smoothly(travel, damping):
    def path(t):
        return np.stack([0.1 * np.sin(np.pi * t), travel * t, 0.05 * np.sin(2 * np.pi * t)], 1)

    chain, times = Chain(5, path=path, damping=damping, gravity=4), np.arange(49) / 24
    swings, _ = finish(looped_swings(chain.springs, chain.track(times), 2, times))
    tips = chain.tips_of(swings, times)[:, -1] - path(times)
    assert norm(tips[0] - tips[-1]) < 1e-9
    jerks = norm(np.diff(np.concatenate([tips[:-1], tips[:3]]), 3, axis=0))
    assert jerks[-3:].max() < 1.25 * jerks[:-3].max()
    if damping:
        assert tips == pytest.approx(chain.tips(20, 24, 24)[-49:, -1] - path(times + 18), abs=1e-4)


def test_many_chains_move_as_one_does():
    count, times = 1602, np.arange(8) / 24
    parents = np.where(np.arange(count) % 3, np.arange(count) - 1, -1)
    many = Chain(
        count,
        size=[0.2] * count,
        parents=parents,
        path=dash(0.3),
        gravity=np.arange(count) // 3 % 2,
    )
    turns = many.swings(times).rotations.reshape(len(times), -1, 2, 3, 4)
    for gravity in (0, 1):
        one = Chain(3, size=0.6, path=dash(0.3), gravity=gravity).swings(times).rotations
        assert np.abs(turns[:, :, gravity] - one[:, None]).max() < 1e-9
