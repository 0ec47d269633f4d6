import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.frame_cache import FrameCache


@given(st.lists(st.integers(1, 150), min_size=1, max_size=12), st.integers(220, 600))
def test_it_holds_the_latest_frames_and_no_more_than_it_may(counts, most):
    cache = FrameCache()
    for count in counts:
        frames = np.arange(cache.stop, cache.stop + count)
        cache.add(frames, frames)
        cache.trim(most)
        assert count <= cache.stop - cache.first <= most
    kept = list(range(cache.first, sum(counts)))
    assert [cache.at(frame) for frame in kept] == kept
    assert cache.gather(np.array(kept)).tolist() == kept
    assert cache.gather(np.array(kept[::3])).tolist() == kept[::3]
    assert cache.first - 1 not in cache and cache.stop not in cache


@given(st.lists(st.sets(st.integers(-400, 400), min_size=1, max_size=90), min_size=1, max_size=9))
def test_the_frames_just_asked_for_are_held_in_any_order_and_past_the_capacity(requests):
    cache = FrameCache()
    for quarters in requests:
        frames = [quarter / 4 for quarter in quarters]
        missing = cache.make_room(frames, capacity=40)
        if len(missing):
            cache.add(missing, {"square": missing**2})
            assert len(cache) <= 40 + len(frames)
        assert [cache.at(frame + 1e-6)["square"] for frame in frames] == [f**2 for f in frames]


def test_a_frame_that_is_not_held_is_an_error_and_never_a_neighbor():
    cache = FrameCache()
    cache.add(np.array([1.0, 2.0]), np.array([10, 20]))
    with pytest.raises(KeyError):
        cache.at(1.5)
    with pytest.raises(KeyError):
        cache.gather(np.array([2.0, 3.0]))
