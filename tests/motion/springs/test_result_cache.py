"""The stores that spare work, and the shortcuts of the solver, change no result."""

import numpy as np
import pytest
from chains import Chain, dash
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import inverse, pick, unit
from swaykit.addon.motion.springs.cholesky import Solver
from swaykit.addon.motion.springs.result_cache import ResultCache

SEEDS = st.integers(0, 2**32 - 1).map(np.random.default_rng)
RIG = frozenset("a")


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


@given(SEEDS)
def test_transforms_are_inverted_as_lapack_does(rng):
    matrices = np.tile(np.eye(4), (6, 1, 1))
    matrices[:, :3] = rng.normal(size=(6, 3, 4))
    matrices[0, :, 1] = 0
    assert inverse(matrices)[1:] == pytest.approx(np.linalg.inv(matrices[1:]), rel=1e-6, abs=1e-9)
    assert inverse(matrices)[0].tolist() == np.eye(4).tolist()


def test_half_turns_about_any_axis_come_back_from_their_matrices():
    turns = unit(np.column_stack([np.full(4, 1e-9), [*np.eye(3), (1, -2, 3)]]))
    assert rotations.from_matrices(rotations.to_matrices(turns)) == pytest.approx(turns)


def test_a_trace_gives_the_simulations_swings_and_knows_any_other_input():
    chain, times = Chain(3, path=dash(0.4), gravity=3), np.arange(30) / 24
    track, traces = chain.track(np.arange(40) / 24), ResultCache()
    trace = traces.run_for(RIG, chain.springs, 1 / 24)
    assert trace.agrees_with(pick(track, slice(20)), 0)
    trace.swings(0, 12)
    assert trace.agrees_with(pick(track, slice(10, None)), 10)
    assert trace.swings(5, 30).rotations == pytest.approx(
        chain.swings(times[5:], 24).rotations, abs=1e-12
    )

    assert traces.run_for(RIG, chain.springs, 1 / 24) is trace
    track.heads[25, 1, 2] += 1e-12
    assert trace.agrees_with(pick(track, slice(25)), 0) and not trace.agrees_with(track, 0)
    assert traces.run_for(RIG, Chain(3, gravity=3.0001).springs, 1 / 24) is not trace


def test_many_chains_move_as_one_does():
    """Enough of them for a batch to be split."""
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
