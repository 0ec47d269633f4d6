import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import unit
from swaykit.addon.motion.capsule_fit import fit_capsules

Z = np.array([0.0, 0, 1])


def tube(top, bottom, squash=1, seed=0):
    """Points on an open cone that is 0.4 m long, with these radii."""
    turns, shares = np.random.default_rng(seed).random((2, 3000))
    radii, angles = bottom + (top - bottom) * shares, 2 * np.pi * turns
    return np.column_stack([radii * np.cos(angles), squash * radii * np.sin(angles), 0.4 * shares])


def misses(capsules, points):
    return np.abs(np.min([capsule.distances(points) for capsule in capsules], axis=0))


def test_an_even_limb_gets_one_capsule_of_its_radius():
    (capsule,) = fit_capsules(tube(0.06, 0.06), Z)
    assert capsule.radii[:2] == pytest.approx((0.06, 0.06), abs=1e-3)


def test_a_tapered_limb_gets_several_that_follow_it():
    points = tube(0.1, 0.04)
    capsules = fit_capsules(points, Z)
    assert len(capsules) > 1
    assert np.percentile(misses(capsules, points), 90) < 0.02  # One capsule misses by 0.04.


def test_a_flat_chest_gets_a_flat_capsule():
    (capsule,) = fit_capsules(tube(0.18, 0.18, squash=0.6), Z)
    assert capsule.radii[:2] == pytest.approx((0.18, 0.108), rel=0.03)


def test_a_ball_gets_a_ball():
    (capsule,) = fit_capsules(0.1 * unit(np.random.default_rng(0).normal(size=(3000, 3))), Z)
    assert (*capsule.radii, capsule.length) == pytest.approx((0.1, 0.1, 0.1, 0), abs=0.006)


@given(st.integers(0, 999), st.sampled_from([0.01, 1, 100]))
def test_a_limb_is_fitted_in_any_place_and_size_even_if_its_bone_points_elsewhere(seed, size):
    random = np.random.default_rng(seed)
    turn = rotations.to_matrices(unit(random.normal(size=4)))
    points = size * (tube(0.07, 0.05, seed=seed) @ turn.T + random.normal(size=3))
    capsules = fit_capsules(points, random.normal(size=3))
    assert np.percentile(misses(capsules, points), 90) < 0.02 * size


@pytest.mark.parametrize("mask", [(0, 0, 0), (0, 0, 1), (1, 0, 1)])
def test_a_point_a_line_or_a_sheet_gives_only_finite_capsules(mask):
    capsules = fit_capsules(tube(0.1, 0.1) * mask, Z)
    assert bool(capsules) == any(mask)
    assert all(np.isfinite(item.center).all() and item.radii.min() > 0 for item in capsules)
