import numpy as np
import pytest
from chains import DOWN, FREE, Chain, dash, floor

from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import norm
from swaykit.addon.motion.springs.model import SpringState, Swings
from swaykit.addon.motion.springs.simulation import Simulation
from swaykit.addon.motion.springs.transitions import ClipEnds, last_state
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


def test_a_chain_that_is_steered_to_the_other_side_stays_above_the_floor():
    chain = Chain(3, DOWN, colliders=[floor(-0.8)], collisionRadius=0, **FREE)
    times, turn = np.arange(70) / 60, np.array([np.cos(0.35), np.sin(0.35), 0, 0])
    track = chain.track(times)

    def leaning(quaternion):
        swings = Swings.none(1, 3)
        swings.rotations[0, 0] = quaternion
        return SpringState(np.zeros(1), swings, track.axes[0])

    start, end = leaning(turn), leaning(turn * (1, 0, 0, 0) + (0, 0, 0, turn[1]))
    ends = ClipEnds(False, start, end, is_steered=True)
    simulation = Simulation(chain.springs, 1 / 60, None, start, ends.goal(1))
    simulation.feed(track)
    swings = ends.once(simulation.swings(times[:61]), times[:61], 1)
    np.testing.assert_allclose(swings.rotations[-1], end.swings.rotations[0], atol=1e-12)
    blended = start.swings.mixed(end.swings, np.array([[0.5]]))
    assert lowest(track, blended) < -0.85 < -0.81 < lowest(track, swings)


def lowest(track, swings):
    """Return the least height of the last tip of a straight chain from the origin."""
    axes, tips = track.axes[0, 0], 0
    for bone, length in enumerate(track.lengths[0]):
        axes = axes @ rotations.to_matrices(swings.rotations[:, bone])
        tips += axes[..., 1] * length
    return tips[:, 2].min()
