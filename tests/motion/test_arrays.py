"""These tests compare the array helpers with LAPACK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.arrays import inverse

SEEDS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(SEEDS)
def test_transforms_are_inverted_as_lapack_does(rng):
    matrices = np.tile(np.eye(4), (6, 1, 1))
    matrices[:, :3] = rng.normal(size=(6, 3, 4))
    matrices[0, :, 1] = 0
    assert inverse(matrices)[1:] == pytest.approx(np.linalg.inv(matrices[1:]), rel=1e-6, abs=1e-9)
    assert inverse(matrices)[0].tolist() == np.eye(4).tolist()
