import numpy as np
import pytest
from chains import DOWN, Chain, dash

from swaykit.addon.motion.arrays import norm
from swaykit.addon.motion.springs.simulation import Simulation
from swaykit.addon.motion.springs.transitions import last_state
from swaykit.addon.progress import finish

SHEET = {
    "bones": 6,
    "parents": [-1, 0, 1, -1, 3, 4],
    "roots": [(0, 0, 0), (0.2, 0, 0)],
    "links": [(0, 3), (1, 4), (2, 5)],
    "size": [0.2] * 6,
}


@pytest.mark.parametrize("shape", [{"bones": 4}, SHEET])
def test_a_simulation_that_is_resumed_in_mid_swing_goes_on_as_it_would_have(shape):
    path = dash(1, seconds=1, axis=(0.6, 0.8, 0))
    chain = Chain(direction=DOWN, path=path, stiffness=10, damping=2, gravity=9.8, **shape)
    times, interval = np.arange(100) / 60, 1 / 60
    whole = Simulation(chain.springs, interval)
    whole.feed(chain.track(times))
    expected = whole.swings(times[30:90]).rotations
    state = finish(last_state(chain.springs, chain.track(times), interval, 0.5, None))
    resumed = Simulation(chain.springs, interval, start=state)
    resumed.feed(chain.track(times[30:]))
    error = norm(resumed.swings(times[:60]).rotations - expected).max()
    assert error < 0.05 * norm(expected[..., 1:]).max()
