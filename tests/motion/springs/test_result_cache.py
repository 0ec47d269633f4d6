"""The stores that spare work, and the shortcuts of the solver, change no result."""

import numpy as np
import pytest
from chains import Chain, dash

from swaykit.addon.motion.arrays import pick
from swaykit.addon.motion.springs.result_cache import ResultCache

RIG = frozenset("a")


def test_a_cached_run_gives_the_simulations_swings_and_knows_any_other_input():
    chain, times = Chain(3, path=dash(0.4), gravity=3), np.arange(30) / 24
    track, cache = chain.track(np.arange(40) / 24), ResultCache()
    run = cache.run_for(RIG, chain.springs, 1 / 24)
    assert run.agrees_with(pick(track, slice(20)), 0)
    run.swings(0, 12)
    assert run.agrees_with(pick(track, slice(10, None)), 10)
    assert run.swings(5, 30).rotations == pytest.approx(
        chain.swings(times[5:], 24).rotations, abs=1e-12
    )

    assert cache.run_for(RIG, chain.springs, 1 / 24) is run
    track.heads[25, 1, 2] += 1e-12
    assert run.agrees_with(pick(track, slice(25)), 0) and not run.agrees_with(track, 0)
    assert cache.run_for(RIG, Chain(3, gravity=3.0001).springs, 1 / 24) is not run
