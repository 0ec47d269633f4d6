"""This module simulates the states of the springs in which a clip starts and ends."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from ...errors import BadAnimation
from ...motion.clip_graph import Moment, Source
from ...motion.springs import transitions
from ...motion.springs.model import Springs, SpringState, Track
from ...motion.springs.transitions import ClipEnds
from ...progress import Work, part
from ..pipeline.simulate import rig_sampler
from ..springs.input_stream import InputStream
from ..springs.model import Rig, RigBatch
from ..springs.sample_colliders import ColliderSampler
from ..springs.spring_run import drift_of, samples_needed
from ..stored.timeline import Timeline
from .clip_catalog import ClipCatalog
from .close_loops import gaps_closed
from .loop_detection import Closure
from .stand_ins import stand_ins

_States = dict[Source, SpringState | None]


class SpringStates:
    """`SpringStates` simulates each state of a catalog's clips once, when a clip first needs it."""

    def __init__(self, catalog: ClipCatalog, close_loops: bool = False) -> None:
        self.catalog, self._close_loops = catalog, close_loops
        self._known: list[tuple[list[Rig], _States]] = []

    def closes_gap(self, name: str) -> bool:
        """Tell whether the gap in a clip's own keys is blended away."""
        is_near = self._close_loops and self.catalog.closure(name) is Closure.NEAR
        return is_near and self.catalog.timeline(name).loops

    def _has_gap(self, name: str) -> bool:
        return self.catalog.closure(name) is not Closure.EXACT

    def ends(self, name: str, rigs: Sequence[Rig]) -> Work[ClipEnds]:
        """Return how the springs of these rigs start and end in a clip.

        Nothing temporary is in the file at a yield, so the work can be left for later.
        """
        yield from part(self.catalog.sample_bodies(), 0, 0.5)
        if (role := self.catalog.roles.get(name)) is None:
            return ClipEnds(has_gap=self._has_gap(name))
        start = yield from part(self._state(role.start, rigs), 0.5, 0.75)
        end = yield from part(self._state(role.end, rigs), 0.75, 1)
        is_steered = role.end != Source(name)
        if end and is_steered:
            end = transitions.held(end)
        if not role.repeats:
            start = start and self._fitted(start, role.start, (name, 0), rigs)
            end = end and self._fitted(end, role.end, (name, -1), rigs)
        # The preview's Loop switch may repeat a clip that is no loop, if it meets no other.
        may_repeat = role.repeats or not (start or end)
        return ClipEnds(may_repeat, start, end, self._has_gap(name), is_steered)

    def _fitted(
        self, state: SpringState, source: Source | None, end: tuple[str, int], rigs: Sequence[Rig]
    ) -> SpringState:
        """Fit a state to a clip's first (0) or last (-1) pose, if that is not quite its own."""
        assert source
        is_first = state.repeats or source.moment is Moment.SETTLED
        if not self.catalog.is_nearly(end, (source.clip, 0 if is_first else -1)):
            return state
        timeline = self.catalog.timeline(end[0])
        timeline = replace(timeline, start=timeline.end) if end[1] else timeline
        try:
            springs, track = self._sample(end[0], rigs, timeline, 1)
        except BadAnimation:
            return state
        return transitions.fitted(state, springs, track.axes[0])

    def _states_of(self, rigs: Sequence[Rig]) -> _States:
        """Return the states that are known of these rigs, whichever clip they were found for."""
        key = [replace(rig, keyed=frozenset()) for rig in rigs]
        for known, states in self._known:
            if known == key:
                return states
        self._known.append((key, {}))
        return self._known[-1][1]

    def _state(self, source: Source | None, rigs: Sequence[Rig]) -> Work[SpringState | None]:
        """Return a state, after simulating the clips that lead to it."""
        states, roles = self._states_of(rigs), self.catalog.roles
        missing, earlier = [], source
        while earlier and earlier not in states:
            missing.append(earlier)
            earlier = roles[earlier.clip].start if earlier.moment is Moment.LAST else None
        state = states[earlier] if earlier else None
        for done, needed in enumerate(reversed(missing)):
            work = self._simulate(needed, rigs, state)
            state = yield from part(work, done / len(missing), (done + 1) / len(missing))
            states[needed] = state
        return state

    def _simulate(
        self, source: Source, rigs: Sequence[Rig], start: SpringState | None
    ) -> Work[SpringState | None]:
        """Simulate one clip from `start`. A fault in it gives None, as it is not the asker's."""
        name, timeline = source.clip, self.catalog.timeline(source.clip)
        is_settled = source.moment is Moment.SETTLED
        repeats = self.catalog.roles[name].repeats and not is_settled
        count = samples_needed(timeline, timeline.start if is_settled else timeline.end, repeats)
        try:
            springs, track = self._sample(name, rigs, timeline, count)
        except BadAnimation:
            return None
        interval, length = timeline.spacing / timeline.fps, timeline.length
        if is_settled:
            return transitions.settled_state(springs, track, interval)
        if repeats:
            drift = drift_of(timeline) if self._has_gap(name) else None
            return (yield from transitions.cycle_state(springs, track, length, start, drift))
        return (yield from transitions.last_state(springs, track, interval, length, start))

    def _sample(
        self, name: str, rigs: Sequence[Rig], timeline: Timeline, count: int
    ) -> tuple[Springs, Track]:
        """Return the solver's input for the first `count` samples of a clip on `timeline`."""
        scene, clips = self.catalog.scene, self.catalog.clips
        with ExitStack() as stack:
            inputs = (obj for rig in rigs for obj in rig.inputs)
            doubles = stack.enter_context(stand_ins(inputs, clips.values()))
            doubles.play(clips[name])
            if self.closes_gap(name):
                stack.enter_context(
                    gaps_closed(doubles.owners.values(), self.catalog.timeline(name))
                )
            batch = RigBatch([doubles.rig(rig) for rig in rigs])
            colliders = ColliderSampler(scene, batch, timeline.start)
            stream = InputStream(batch, colliders, timeline, with_channels=False)
            sampler = stack.enter_context(rig_sampler(scene, batch.rigs, apart=True))
            track = stream.read_until(sampler, count)
        assert track
        return stream.springs, track
