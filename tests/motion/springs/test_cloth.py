"""Cloth: its surface, its roll, coming to rest, and staying on the right side of a limb."""

import numpy as np
import pytest
from chains import DOWN, Chain, at, ball, box, cloth, dash, floor, from_to, mesh, shake, sheet
from hypothesis import given, settings
from hypothesis import strategies as st

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import dot, norm, unit
from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.motion.springs import loops
from swaykit.addon.motion.springs.loops import looped_swings
from swaykit.addon.motion.springs.sheets import next_across
from swaykit.addon.progress import finish

AROUND = np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(8) * np.pi / 4 + 0.2])


def skirt(legs, fabric="cotton", stiffness=30, **more):
    flare = AROUND * 0.35 + DOWN
    return cloth(AROUND * 0.2, 4, 0.14, True, flare, fabric=fabric, stiffness=stiffness,
                 colliders=legs, **more)  # fmt: skip


def thigh(forward, side=0, length=0.4):
    """A capsule from the hip. `forward` gives the radians by which it is raised toward +X."""

    def axes(t):
        ways = np.stack([np.sin(forward(t)), 0 * t + side * 0.3, -np.cos(forward(t))], axis=1)
        return rotations.to_matrices(rotations.between(np.tile(DOWN, (len(t), 1)), ways))

    hip = np.array([0, side * 0.09, -0.12])
    return ball(0.08, lambda t: axes(t) @ (0, 0, -length / 2) + hip, length=length, axes=axes)


def is_pierced(tips, leg, time):
    """Tell whether a leg's axis passes through the surface of a skirt with these tips."""
    times = np.array([time], float)
    way = leg["axes"](times)[0, :, 2] * leg["size"][3]
    start = leg["path"](times)[0] - way
    grid = np.concatenate([AROUND[:, None] * 0.2, tips.reshape(8, 4, 3)], axis=1)
    a, b, c, d = grid[:, :-1], grid[:, 1:], np.roll(grid, 1, 0)[:, 1:], np.roll(grid, 1, 0)[:, :-1]
    first, second, third = np.stack([a, a]), np.stack([b, c]), np.stack([c, d])
    sides = np.stack([second - first, third - first, np.broadcast_to(-2 * way, first.shape)], -1)
    u, v, along = np.moveaxis(np.linalg.solve(sides, (start - first)[..., None])[..., 0], -1, 0)
    return bool(((u >= 0) & (v >= 0) & (u + v <= 1) & (along >= 0) & (along <= 1)).any())


SPIKE = [(0, 0.03, 0), (0.02, -0.2, 0.02), (-0.02, -0.2, 0.02), (0, -0.2, -0.03)]


@pytest.mark.parametrize("seconds", [1, 0.06])
@pytest.mark.parametrize(
    "thing",
    [
        ball(0.03, None),
        box((0.04, 0.06, 0.04), None),
        mesh(SPIKE, [(0, 2, 1), (0, 3, 2), (0, 1, 3), (1, 2, 3)], None, closed=True),
    ],
)
def test_a_small_thing_cannot_slip_between_the_threads(thing, seconds):
    """The panel is 30 cm wide and long, so the thing touches no bone and no link."""
    path = from_to((0, -0.3, -0.13), (0, 0.08, -0.13), seconds)
    tips = sheet(2, 1, 0.3, fabric="wool", stiffness=30, colliders=[thing | {"path": path}]).tips(3)
    assert tips[-1, :, 1].min() > 0.15


def test_chains_that_are_linked_only_at_the_hem_have_a_surface_all_the_way_up():
    poke = ball(0.03, from_to((0, -0.3, -0.15), (0, 0.08, -0.15)))
    roots = [(-0.15, 0, 0), (0.15, 0, 0)]
    chain = Chain(4, DOWN, [0.3] * 4, parents=[-1, 0, -1, 2], roots=roots, links=[(1, 3)],
                  colliders=[poke], stiffness=30)  # fmt: skip
    assert chain.tips(3)[-1, [0, 2], 1].min() > 0.15


@given(st.permutations(range(5)), st.booleans())
def test_a_sheet_is_found_in_any_order_and_a_link_that_skips_a_chain_makes_no_panel(order, ring):
    angles = np.argsort(order) * 2 * np.pi / (5 if ring else 12)
    roots = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    neighbors = [(order[i], order[(i + 1) % 5]) for i in range(5 if ring else 4)]
    links = [(order[0], order[2]), *neighbors]
    chain = Chain(5, DOWN, [1] * 5, parents=[-1] * 5, roots=roots, links=links)
    beside = next_across(chain.springs, chain.track(np.zeros(1)).tips[0])
    panels = [{a, b} for a, b in enumerate(beside.tolist()) if b >= 0]
    assert sorted(map(sorted, panels)) == sorted(map(sorted, neighbors))


def test_the_bones_of_a_twisted_sheet_roll_to_lie_along_it():
    push = ball(0.1, from_to((0.12, -0.4, -0.4), (0.12, 0.05, -0.4)))
    chain, times = sheet(3, 4, fabric="cotton", stiffness=30, colliders=[push]), np.array([3.0])
    swings = chain.swings(times)
    tips = chain.tips_of(swings, times)[0].reshape(3, 4, 3)
    points = np.concatenate([chain.heads[::4, None], tips], axis=1)
    middles = (points[:, 1:] + points[:, :-1]) / 2
    # The middle chain's X runs across the sheet at rest.
    axes, sides = chain.axes[4], []
    for rotation in swings.rotations[0, 4:8]:
        axes = axes @ rotations.to_matrices(rotation)
        sides.append(axes[:, 0])
    along, across = unit(np.diff(points[1], axis=0)), middles[2] - middles[0]
    across = unit(across - along * dot(across, along)[:, None])
    assert np.degrees(np.arccos(across[-1, 0])) > 20
    assert dot(np.array(sides), across) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("fabric", ["silk", "cotton", "leather"])
@pytest.mark.parametrize("stiffness", [10, 30])
@pytest.mark.parametrize("raised", [0, 0.3, 0.5])
def test_a_skirt_stays_where_it_lies_on_two_still_legs(fabric, stiffness, raised):
    legs = [thigh(lambda t: 0 * t + raised, side) for side in (-1, 1)]
    tips = skirt(legs, fabric, stiffness).tips(5)
    assert norm(tips[0] - skirt([], fabric, stiffness).tips(0)[0]).max() > 0.01 or not raised
    assert norm(tips - tips[0]).max() < 0.002


@pytest.mark.parametrize("fabric", ["silk", "wool"])
@pytest.mark.parametrize("radius", [0.08, 0.2])
@pytest.mark.parametrize("overlap", [-0.01, 0.01, 0.04])
@pytest.mark.parametrize("aside", [0, 0.03])
def test_cloth_that_is_squeezed_between_two_balls_rests(fabric, radius, overlap, aside):
    balls = [
        ball(radius, from_to((x, y * 0.6, -0.36), (x, y * (radius - overlap), -0.36), 0.5))
        for x, y in ((aside, -1), (2 * aside, 1))
    ]
    # Between the large balls at their tightest, the cloth has not quite stopped after 4 s.
    bound = 2e-4 if (radius, overlap) == (0.2, 0.04) else 5e-5
    assert shake(sheet(4, 5, fabric=fabric, stiffness=30, colliders=balls).tips(4)) < bound


def cloth_on_a_ball(fabric, stiffness, radius, place, share, rope):
    path = from_to((0, -1, -0.3), np.add(place, (0, 0, -0.3)), 0.4)
    return sheet(3, 4, fabric=fabric, stiffness=stiffness, linkStiffness=share, bounce=share,
                 rope=rope, colliders=[ball(radius, path), floor(-0.45)])  # fmt: skip


@pytest.mark.parametrize("stiffness", [0, 30, 1e4])
@pytest.mark.parametrize("fabric", FABRICS)
def test_cloth_on_a_ball_rests_within_four_seconds(fabric, stiffness):
    rng = np.random.default_rng([list(FABRICS).index(fabric), int(stiffness)])
    for rope in (False, True, False, True):
        radius, place, share = rng.uniform(0.02, 0.5), rng.uniform(-0.3, 0.3, 3), rng.random()
        chain = cloth_on_a_ball(fabric, stiffness, radius, place, share, rope)
        assert shake(chain.tips(4)) < 1e-3


@settings(max_examples=60)
@given(
    fabric=st.sampled_from(FABRICS),
    stiffness=st.sampled_from([0, 30, 1e4]),
    radius=st.floats(0.02, 0.5),
    place=st.tuples(*[st.floats(-0.3, 0.3)] * 3),
    share=st.floats(0, 1),
    rope=st.booleans(),
)
def test_any_cloth_on_any_ball_comes_to_rest(fabric, stiffness, radius, place, share, rope):
    chain = cloth_on_a_ball(fabric, stiffness, radius, place, share, rope)
    # Limp cloth that is thrown over the ball can take seven seconds to slide off it.
    assert shake(chain.tips(12)) < 1e-3


@pytest.mark.parametrize(("fabric", "stiffness", "step"), [("silk", 0, 0.2), ("cotton", 10, 0.6)])
def test_soft_cloth_falls_all_the_way_back_after_a_dash(fabric, stiffness, step):
    path = dash(4, 1, axis=(0, -1, 0))
    back = ball(0.75 * step, lambda t: path(t) + np.array([0, -0.7 * step, -1.5 * step]))
    more = {"fabric": fabric, "stiffness": stiffness, "colliders": [back]}
    tips = sheet(4, 5, step, path=path, **more).tips(20)
    assert norm(tips[-1] - (0, -4, 0) - tips[0]).max() < 0.1 * step


def test_a_chain_with_an_extra_bone_at_its_top_still_makes_a_surface():
    poke = ball(0.03, from_to((0, -0.3, -0.15), (0, 0.08, -0.15)))
    chain = Chain(3, DOWN, [0.3, 0.05, 0.3], parents=[-1, -1, 1], links=[(0, 2)], stiffness=30,
                  roots=[(-0.15, 0, 0), (0.15, 0, 0.05)], colliders=[poke])  # fmt: skip
    assert chain.tips(3)[-1, [0, 2], 1].min() > 0.1


def test_a_link_along_one_chain_makes_no_panel():
    chain = Chain(4, links=[(0, 3)])
    assert (next_across(chain.springs, chain.track(np.zeros(1)).tips[0]) == -1).all()


def test_cloth_that_has_stuck_moves_freely_as_soon_as_its_rig_does():
    def after(wait):
        path = dash(0.5, start=wait, axis=(0, 1, 0))
        back = ball(0.15, lambda t: path(t) + np.array([0, -0.13, -0.35]))
        chain = sheet(4, 5, path=path, fabric="wool", stiffness=30, colliders=[back])
        return chain.tips(wait + 1)[-60:]

    assert norm(after(6) - after(0.05)).max() < 0.005


@pytest.mark.parametrize("raised", [0.9, 1.2, 1.5])
@pytest.mark.parametrize("fabric", ["silk", "leather"])
def test_a_skirt_that_is_reset_with_a_leg_through_it_finds_its_way_back(raised, fabric):
    leg = thigh(lambda t: raised * dash(1)(t)[:, 0], length=0.6)
    tips = skirt([leg], fabric).tips(4, resets=[60])
    assert [is_pierced(tips[at], leg, at / 60) for at in (59, 60)] == [False, True]
    assert not any(is_pierced(tips[at], leg, at / 60) for at in range(90, 240, 10))
    assert shake(tips) < 2e-4


def test_a_skirt_whose_limit_bars_the_way_back_gives_up_and_rests():
    leg = thigh(lambda t: 1.5 * dash(1)(t)[:, 0], length=0.6)
    tips = skirt([leg], maxAngleDegrees=5).tips(5)
    assert is_pierced(tips[-1], leg, 5)
    assert shake(tips) < 2e-4


def test_a_carried_limb_in_a_skirt_gives_the_same_bits_beside_another_chain():
    def tips(others):
        plain = skirt([])
        leg = thigh(lambda t: 1.3 * dash(1)(t)[:, 0], length=0.6) | {
            "springs": range(32),
            "carrier": 32,
        }
        parents = [*plain.springs.parents, -1, *[-1] * others]
        roots = [*AROUND * 0.2, (0, 0, -0.1), *[(5, 0, 0)] * others]
        ways = [*plain.axes[..., 1], *[DOWN] * (1 + others)]
        chain = Chain(len(parents), ways, [0.14] * len(parents), parents=parents, roots=roots,
                      links=plain.springs.links, colliders=[leg], fabric="cotton",
                      maxAngleDegrees=8)  # fmt: skip
        return chain.tips(3, resets=[60])[:, :32]

    assert np.array_equal(tips(0), tips(1))


def test_cloth_comes_to_rest_on_a_finely_divided_floor():
    cells = np.arange(151**2).reshape(151, 151)
    a, b, c, d = cells[:-1, :-1], cells[1:, :-1], cells[1:, 1:], cells[:-1, 1:]
    corners = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    points = [(x, y, 0) for x in np.linspace(-1.5, 1.5, 151) for y in np.linspace(-1.5, 1.5, 151)]
    chain = sheet(4, 6, direction=(0, 0.5, -1), path=dash(0.8, 0.4, 0.2, (0.3, 1, -0.2)),
                  stiffness=0, fabric="cotton",
                  colliders=[mesh(points, corners, at(0, 0, -0.45))])  # fmt: skip
    assert shake(chain.tips(2.5)) < 1e-4


def test_heavier_fabrics_fly_out_less_at_a_run():
    def lift(fabric):
        chain = sheet(4, 5, path=lambda t: t[:, None] * (0, -4, 0), fabric=fabric, stiffness=10)
        return chain.tips(4)[120:, 4::5, 2].mean()

    lifts = list(map(lift, ["silk", "linen", "cotton", "wool", "canvas", "leather"]))
    assert (np.diff(lifts) < -0.005).all()


def test_a_skirt_on_running_legs_loops_with_no_seam_to_see():
    legs = [thigh(lambda t, s=side: s * np.sin(t * 2 * np.pi / 0.75), side) for side in (-1, 1)]
    chain, times = skirt(legs, "silk"), np.arange(19) / 24
    swings, corrections = finish(looped_swings(chain.springs, chain.track(times), 0.75, times))
    tips = chain.tips_of(swings, times)
    assert norm(tips[0] - tips[-1]).max() < 1e-9
    assert np.degrees(corrections.max()) < 4
    assert not any(is_pierced(tips[i], leg, time) for leg in legs for i, time in enumerate(times))


def test_a_loop_that_never_repeats_by_itself_is_drawn_to_a_lap_that_does(monkeypatch):
    legs = [thigh(lambda t, s=side: 1.3 * s * np.sin(t * 4 * np.pi), side) for side in (-1, 1)]
    chain, times = skirt(legs, "silk", stiffness=10, maxAngleDegrees=110), np.arange(13) / 24

    def degrees():
        _, corrections = finish(looped_swings(chain.springs, chain.track(times), 0.5, times))
        return np.degrees(corrections.max())

    tamed = degrees()
    monkeypatch.setattr(loops, "_MOST_REPETITION", 0)
    assert tamed < degrees() / 3


@pytest.mark.parametrize("radians", [0.6, 1])
def test_a_narrow_skirt_stretches_over_a_stride_and_does_not_cut_into_the_legs(radians):
    legs = [thigh(lambda t, s=s: s * np.minimum(t, 1) * radians, s, length=0.6) for s in (-1, 1)]
    chain = cloth(AROUND * 0.2, 3, 0.18, True, AROUND * 0.2 + DOWN, colliders=legs,
                  fabric="cotton", stiffness=200, friction=1, maxAngleDegrees=100)  # fmt: skip
    tips, end = chain.tips(2)[-1].reshape(8, 3, 3), np.array([2.0])
    points = np.concatenate([tips, (tips + np.roll(tips, 1, axis=0)) / 2])
    for leg in legs:
        local = (points - leg["path"](end)[0]) @ leg["axes"](end)[0]
        local[..., 2] -= local[..., 2].clip(-0.3, 0.3)
        assert norm(local).min() > 0.08 - 0.005


def test_cloth_in_large_units_moves_just_as_in_meters():
    def tips(size):
        sheet_of = {"stiffness": 20, "gravity": 9 * size, "collisionRadius": 0.02 * size}
        path = from_to(np.multiply((0, -1, -0.4), size), np.multiply((0, 0.3, -0.4), size))
        chain = sheet(step=0.12 * size, colliders=[ball(0.2 * size, path)], **sheet_of)
        return chain.tips(1.5) / size

    assert norm(tips(128) - tips(1)).max() < 1e-6


def test_cloth_far_from_the_origin_moves_as_it_does_there():
    def tips(offset):
        path = from_to(np.add(offset, (0, -0.4, -0.4)), np.add(offset, (0, 0.1, -0.4)))
        chain = sheet(path=at(*offset), fabric="wool", stiffness=30, colliders=[ball(0.1, path)])
        return chain.tips(2) - offset

    assert norm(tips((5000, -3000, 100)) - tips((0, 0, 0))).max() < 0.002
