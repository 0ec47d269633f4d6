"""These tests compare the solver of small linear systems with LAPACK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.springs.cholesky import Solver

SEEDS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(SEEDS, st.integers(1, 40), st.integers(1, 5))
def test_small_systems_are_solved_as_lapack_does(rng, unknowns, count):
    matrices = rng.normal(size=(count, unknowns, unknowns))
    matrices = matrices @ matrices.swapaxes(1, 2) + np.eye(unknowns)
    sides = rng.normal(size=(count, unknowns, 1))
    found = Solver(count, unknowns).solve(np.tril(matrices), sides, is_whole=False)
    assert found == pytest.approx(np.linalg.solve(matrices, sides), abs=1e-10)


def test_a_system_with_no_factor_is_solved_all_the_same():
    found = Solver(1, 2).solve(
        np.array([[[1.0, 0], [2, 1]]]), np.full((1, 2, 1), 3.0), is_whole=False
    )
    assert found.ravel() == pytest.approx([1, 1])
