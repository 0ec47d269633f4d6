"""Cloth and hair against each other, and cloth against itself."""

import numpy as np
import pytest
from chains import at, ball, dash, floor, from_to, shake
from hypothesis import given, settings
from hypothesis import strategies as st
from outfits import Layer, Outfit, crossings, least_distance, row_of

from swaykit.addon.motion.arrays import join, norm, pick
from swaykit.addon.motion.springs.animation import poses_of
from swaykit.addon.motion.springs.sheets import next_across
from swaykit.addon.motion.springs.solver import Solver

RIGID = {"maxAngleDegrees": 0}
X, Y, Z = np.eye(3)
SLOPE, OFF_SLOPE = (0, 0.6, -0.8), (0, 0.8, 0.6)


def ramp(**settings):
    return Layer(row_of(columns=6), 8, direction=SLOPE, settings=RIGID | settings)


def wall(**settings):
    return Layer(row_of(columns=9), 12, settings=settings)


def all_crossings(a, b):
    return crossings(a, b) + crossings(b, a)


@pytest.mark.parametrize("roots", [[(0.03, 0.15, 0)], row_of(0.15, columns=3)])
@pytest.mark.parametrize(("under", "over"), [(0.02, 0.02), (0.01, 0.05), (0.005, 0.003)])
def test_a_strand_or_a_sheet_rests_on_a_sheet_at_the_sum_of_their_radii(roots, under, over):
    upper = Layer(roots, settings={"collisionRadius": over})
    lying = Outfit(ramp(collisionRadius=under), upper).points(1)[1]
    assert lying[:, :, -3:] @ OFF_SLOPE == pytest.approx(under + over, abs=1e-3)
    assert norm(lying[-1] - lying[0]).max() < 3e-4


@pytest.mark.parametrize("why", ["the sheet is off", "the strand is off", "they are two rigs"])
def test_only_the_springs_of_one_rig_that_have_it_on_collide(why):
    strand = Layer([(0.03, 0.15, 0)], settings={"collideCloth": why != "the strand is off"})
    outfit = Outfit(ramp(collideCloth=why != "the sheet is off"), strand)
    outfit.springs.rigs[outfit.grids[1]] = why == "they are two rigs"
    assert outfit.points(0.1)[1][-1, 0, -1] == pytest.approx((0.03, 0.15, -0.6), abs=1e-3)


def test_a_strand_hangs_over_another_at_the_sum_of_their_radii():
    rail = Layer([(0, 0, 0)], 1, 1, direction=X, settings=RIGID | {"collisionRadius": 0.03})
    rail, strand = Outfit(rail, Layer([(0.5, -0.15, 0.1)], direction=Y, rows=8)).points(1)
    assert least_distance(rail[-1], strand[-1], 100) == pytest.approx(0.05, abs=1e-3)
    assert strand[-1, 0, -1, 1] > 0


@pytest.mark.parametrize("bounce", [0, 0.6])
def test_two_equal_weights_that_meet_share_their_momentum(bounce):
    free = {"gravity": 0, "damping": 0, "friction": 0, "bounce": bounce}
    pair = Layer([(0, 0, 0)], 1, 1), Layer([(-0.2, 0, 0)], 1, 1)
    outfit = Outfit(*pair, moves={1: lambda t: np.outer(0.4 * t, X)}, **free)
    hit, hitting = (np.diff(layer[:, 0, 1, 0]) * 60 for layer in outfit.points(0.6))
    assert (hit[15], hitting[15]) == pytest.approx((0, 0.4), abs=1e-3)
    assert (hit[28], hitting[28]) == pytest.approx(0.2 + 0.2 * bounce * np.array([1, -1]), abs=0.02)


@pytest.mark.parametrize("seconds", [0.1, 0.02])
@pytest.mark.parametrize("roots", [[(0.03, 0.6, -0.6)], row_of(0.6, -0.6, 4)])
@pytest.mark.parametrize("sheet", [RIGID, {}], ids=["rigid", "limp"])
def test_a_layer_that_is_thrown_at_up_to_30_meters_a_second_does_not_pass(sheet, roots, seconds):
    outfit = Outfit(wall(**sheet), Layer(roots, 4), moves={1: dash(-0.55, seconds, 0.1, Y)})
    under, thrown = outfit.points(0.8)
    assert not crossings(thrown, under).any()
    outfit.springs.settings["collideCloth"][:] = 0
    assert crossings(*outfit.points(0.8)[::-1]).any()


def test_a_sheet_that_is_lowered_to_the_floor_folds_without_passing_through_itself():
    sheet = Layer(row_of(columns=4), 12, direction=(0.02, 0.1, -1))
    scene = {"colliders": [floor(-1.25)], "moves": {0: dash(-1.1, 3.5, 0.1, Z)}}
    on, off = (Outfit(sheet, collideCloth=is_on, **scene).points(4)[0] for is_on in (True, False))
    assert crossings(on[::8], on[::8]).max() < 0.1 * crossings(off[::8], off[::8]).max()


def test_a_sheet_that_is_folded_back_lies_on_itself_at_twice_its_radius():
    there_and_back = [Y] * 6 + [Z] + [-Y] * 5
    sheet = Layer(row_of(columns=3), 12, direction=there_and_back)
    outfit = Outfit(sheet, colliders=[floor(-0.02)])
    outfit.springs.settings["maxAngleDegrees"][outfit.grids[0][:, :7]] = 0
    assert outfit.points(0.5)[0][-1, :, -3:, 2] == pytest.approx(0.04, abs=1e-3)


@pytest.mark.parametrize("apart", [0, 0.002, 0.015, 0.03])
def test_layers_that_start_closer_than_their_radii_stay_about_so(apart):
    """They part only as far as a quarter of their radii."""
    a, b = Outfit(Layer(row_of()), Layer(row_of(apart))).points(1)
    assert abs(b - a)[..., 1].max() < max(apart, 0.01) + 1e-4
    assert shake(a) < 1e-6


def test_a_sheet_that_is_finer_than_its_radius_hangs_as_it_does_without():
    fine = Layer(row_of(step=0.02), 8, 0.02, settings={"collisionRadius": 0.03})
    on, off = (Outfit(fine, collideCloth=is_on).points(0.5)[0] for is_on in (True, False))
    assert norm(on - off).max() < 1e-4


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("columns", [1, 4])
def test_a_layer_that_crosses_another_at_rest_goes_to_the_side_of_its_roots(columns, side):
    slanted = Layer(row_of(0.05 * side, columns=columns), direction=(0, -0.3 * side, -1))
    sheet, layer = Outfit(Layer(row_of(columns=6)), slanted, stiffness=40).points(1)
    assert not crossings(layer, sheet).any()
    assert 0.005 < least_distance(sheet[-1], layer[-1]) < 0.03
    assert shake(layer) < 1e-6


def test_two_sheets_that_cut_across_each_other_are_left_so():
    across = Layer([(0.03, x + 0.04, 0.02) for x, _, _ in row_of()])
    for layer in Outfit(Layer(row_of()), across, stiffness=10).points(0.5):
        assert norm(layer[..., :2] - layer[0, :, :1, :2]).max() < 0.01


@pytest.mark.parametrize("columns", [1, 3])
def test_a_layer_that_a_reset_leaves_through_a_sheet_comes_back(columns):
    """The ramp's own slope would otherwise keep what hangs through it there."""
    upper = Layer(row_of(0.16, columns=columns))
    sheet, layer = Outfit(ramp(), upper).points(1.5, resets=[10])
    assert crossings(layer, sheet)[10]
    assert not crossings(layer, sheet)[50:].any()
    assert layer[-1, :, -3:] @ OFF_SLOPE == pytest.approx(0.04, abs=2e-3)


def test_a_strand_that_has_gone_around_a_sheets_edge_comes_back():
    """Its root is lifted over a fence and lowered, and goes back with the strand left behind."""
    keys = [0, 0.4, 1, 1.5, 1.8], [0, 0, -0.3, -0.3, 0], [0, 0.8, 0.8, 0, 0]

    def over(t):
        return np.stack([0 * t, np.interp(t, keys[0], keys[1]), np.interp(t, keys[0], keys[2])], 1)

    fence = Layer(row_of(0, -0.1), settings=RIGID)
    strand = Outfit(fence, Layer([(0.03, 0.06, 0.1)], 5), moves={1: over}, damping=6).points(4)[1]
    assert strand[108, 0, -1, 1] < -0.03
    assert strand[-1, 0, :, 1].min() > 0.035


def test_layers_that_are_squeezed_stay_calm_and_out_of_the_body():
    """The balls leave room for the cloth's radius on each, and none between the layers."""
    center, last = (0, -0.12, -0.33), (0, 0.125, -0.33)
    balls = [ball(0.1, at(*center)), ball(0.1, from_to((0, 0.4, -0.33), last, 0.5))]
    for layer in Outfit(Layer(row_of()), Layer(row_of(0.05, columns=4)), colliders=balls).points(4):
        assert min(least_distance(layer[-1], np.array([[at]])) for at in (center, last)) > 0.117
        assert shake(layer) < 2e-4


@pytest.mark.parametrize(("friction", "is_held"), [(0, False), (0.9, True)])
def test_friction_holds_a_strand_where_a_sheet_has_carried_it(friction, is_held):
    tray = Layer(row_of(columns=8), 8, direction=Y, settings=RIGID)
    strand = Layer([(0, 0.1, 0.06)], 1, 0.5, direction=Y, settings={"stiffness": 1})
    outfit = Outfit(tray, strand, moves={0: dash(0.1, 1, 0.1)}, friction=friction)
    assert outfit.points(3)[1][-1, 0, -1, 0] == pytest.approx(0.1 * is_held, abs=0.01)


def test_layers_that_lie_on_each_other_fall_as_freely_as_one():
    """Friction between them does not brake what they do together."""
    pair = (Layer(row_of(y, columns=3), 4) for y in (0, 0.0401))
    move = dash(0.3, 0.4, 0.1, X)
    outfit = Outfit(*pair, moves={0: move, 1: move}, friction=0.9)
    on = outfit.points(1.5)[1]
    outfit.springs.settings["collideCloth"][:] = 0
    assert norm(on - outfit.points(1.5)[1]).max() < 0.01


def test_hair_that_touches_nothing_swings_as_it_does_without():
    hair = Layer([(0, 2, 0)], 4, 0.14, settings={"stiffness": 9, "damping": 9, "follow": 0.8})
    on, off = (
        Outfit(Layer(row_of()), hair, moves={1: dash(0.3, 0.5, 0.2)}, collideCloth=is_on).points(2)
        for is_on in (True, False)
    )
    assert norm(on[1] - off[1]).max() < 0.006


def swaying():
    moves = {1: lambda t: np.outer(np.sin(5 * t), (0.1, 0.03, 0))}
    return Outfit(
        ramp(maxAngleDegrees=60, stiffness=60), Layer(row_of(0.15, columns=3)), moves=moves
    )


def test_a_saved_state_goes_on_in_a_new_solver_with_the_same_bits():
    outfit = swaying()
    track = outfit.track(np.arange(60) / 60)
    poses = poses_of(outfit.springs.parents, track)
    beside = next_across(outfit.springs, track.tips[0])
    first, second = (Solver(outfit.springs, beside, 1 / 60, None) for _ in range(2))
    first.start(pick(poses, np.s_[:1]))
    first.step(pick(poses, np.s_[1:30]))
    second.load_state(first.save_state())
    a, b = (solver.step(pick(poses, np.s_[30:])) for solver in (first, second))
    assert np.array_equal(a.rotations, b.rotations)


def test_resuming_and_steering_keep_the_layers_apart():
    outfit, times = swaying(), np.arange(60) / 60
    track, known = outfit.track(times), outfit.swings(times)
    poses = poses_of(outfit.springs.parents, track)
    solver = Solver(outfit.springs, next_across(outfit.springs, track.tips[0]), 1 / 60, None)
    solver.resume(pick(poses, [0, 18, 19]), pick(known, [18, 19]))
    resumed = outfit.points_of(solver.step(pick(poses, np.s_[20:40])), times[20:40])
    assert norm(resumed[1] - outfit.points_of(known, times)[1][20:40]).max() < 0.01

    # The animated pose has one layer through the other.
    animated, steered = type(known).none(1, len(outfit.lengths)), []
    for step in range(40, 60):
        solver.steer(animated, 0.2, braking=0.2)
        steered.append(solver.step(pick(poses, [step])))
    assert not all_crossings(*outfit.points_of(join(steered), times[40:])).any()


def test_the_rest_pose_tells_the_side_though_the_first_pose_has_the_other():
    outfit = Outfit(ramp(), Layer([(0.03, 0.15, 0)]))
    track = outfit.track(np.zeros(31))
    track.heads[:, outfit.grids[1][0], 1] += np.linspace(0.5, 0, 31)[:, None]
    solver = Solver(outfit.springs, next_across(outfit.springs, track.tips[0]), 1 / 60, None)
    strand = outfit.points_of(solver.start(poses_of(outfit.springs.parents, track)), np.zeros(1))[1]
    assert strand[0, 0, -3:] @ OFF_SLOPE == pytest.approx(0.04, abs=1e-3)


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_any_layers_come_to_rest_in_their_order_after_a_shake(seed):
    random = np.random.default_rng(seed)
    layers = [
        Layer(
            row_of(y, z, columns, random.uniform(0.07, 0.12)),
            int(random.integers(3, 7)),
            random.uniform(0.07, 0.13),
            direction=(0, lean, -1),
            settings={
                "collisionRadius": random.uniform(0.008, 0.03),
                "stiffness": random.uniform(5, 60),
                "mass": random.uniform(0.5, 2),
                "friction": random.uniform(0, 0.5),
            },
        )
        for y, z, columns, lean in ((0, 0, 6, 0.4), (0.08, 0, 4, 0.1), (0.16, 0, 1, -0.2))
    ]
    move = dash(random.uniform(0.2, 0.8), random.uniform(0.2, 0.5), 0.1, random.normal(size=3) / 2)
    points = Outfit(*layers, moves=dict.fromkeys(range(3), move), damping=8).points(4)
    inner, middle, outer = (layer[-1:] for layer in points)
    assert not all_crossings(inner, middle) + crossings(outer, middle) + crossings(outer, inner)
    assert max(shake(layer) for layer in points) < 2e-4
