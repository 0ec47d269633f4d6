import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swaykit.addon.motion.body_motion import BodyMotion, sample_seconds
from swaykit.addon.motion.clip_graph import REST, GraphClip, Moment, after_faults, roles_of

BODY = np.array([(0, 0, 0), (0, 0, 1), (0.3, 0, 0.5)])


def clip(name, first, last, effort, after=""):
    """A clip from one height to another, with a bump of `effort` meters on the way."""
    seconds = sample_seconds(1, 1 / 24)
    heights = first + (last - first) * seconds + effort * np.sin(np.pi * seconds) ** 4
    points = BODY + np.outer(heights, (0, 0, 1))[:, None]
    body = BodyMotion(seconds, points, np.zeros(3, int), np.ones(3, bool))
    loops = first == last and not after
    return GraphClip(name, body, frozenset("a"), loops, False, (0, 0, 0), after)


POSES = st.integers(0, 3)
AFTERS = st.sampled_from(["", "", "", "", REST, "0", "1", "2"])


@given(st.lists(st.tuples(POSES, POSES, st.sampled_from([0.01, 0.5]), AFTERS), min_size=3))
def test_in_any_graph_clips_that_meet_share_a_state_that_can_be_simulated(drawn):
    afters = {str(index): values[3] for index, values in enumerate(drawn)}
    afters |= dict.fromkeys(after_faults(afters, afters), "")
    ends = {str(index): values[:3] for index, values in enumerate(drawn)}
    roles = roles_of([clip(name, *ends[name], afters[name]) for name in ends])
    assert roles.keys() == ends.keys()
    for name, role in roles.items():
        followers = {other for other in ends if afters[other] == name}
        followers |= {o for o in ends if not afters[o] and ends[o][0] == ends[name][1]} - {name}
        in_pose = {other for other in ends if ends[other][0] == ends[name][1]} - {name}
        assert set(role.leads_into) == followers | in_pose
        for other in map(roles.get, followers):
            assert role.end
            assert role.end == (other.end if other.repeats else other.start)
        line, source = [name], role.start
        while source and source.moment is Moment.LAST:
            assert source.clip not in line
            line.append(source.clip)
            source = roles[source.clip].start
        assert not (
            role.repeats
            and ends[name][2] > 0.1
            and followers - {other for other in followers if afters[other]}
        )
