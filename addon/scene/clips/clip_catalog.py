"""This module knows all of a scene's clips: how each is timed, whether it loops, and which meet."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from bpy.types import Object, Scene

from ...errors import Problem, SwaykitError
from ...formats import size_limits
from ...motion import clip_graph
from ...motion.arrays import Floats, norm
from ...motion.body_motion import BodyMotion
from ...motion.clip_graph import GraphClip, Role
from ...motion.settings import CLIP, defaults
from ..stored import settings as stored
from ..stored.timeline import Timeline, timeline_of
from . import clip_library, loop_detection
from .body_sampler import BodySampler
from .clip_library import Clip
from .loop_detection import Closure
from .stand_ins import objects_moving, stand_ins

# Poses that differ by less than this many body sizes are one pose.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class _Timing:
    """A `_Timing` is what a clip's own keys say of it, whatever its settings."""

    keys: Floats
    timeline: Timeline
    closure: Closure


class ClipCatalog:
    """A `ClipCatalog` reads what it is asked about a scene's clips, and keeps it.

    It has every clip, whichever are exported, so that a clip is the same alone as among all.
    """

    def __init__(self, scene: Scene, loop: bool | None = None) -> None:
        """`loop` forces looping on or off. With False, no clips meet but by their `after`."""
        self.scene, self._loop = scene, loop
        self._timings: dict[str, _Timing] = {}
        self._bodies: dict[str, BodyMotion | None] = {}
        self._sampler = BodySampler(scene)
        self.clips = clip_library.all_clips(scene)
        self.settings = defaultdict(lambda: defaults(CLIP), stored.clip_settings(scene))
        afters = {name: self.settings[name]["after"] for name in self.clips}
        self._faults = clip_graph.after_faults(afters, self.clips)
        self.problems = [
            Problem(name, None, f"after: {text}", kind="Clip")
            for name, text in self._faults.items()
        ]

    def keep_from(self, earlier: "ClipCatalog", edited: Container[int]) -> None:
        """Take over what an earlier catalog has sampled of the clips that are still the same.

        `edited` has the session_uid of each action that has been edited since.
        """
        if earlier.body != self.body:
            return
        same = {
            name
            for name, clip in self.clips.items()
            if clip == earlier.clips.get(name)
            and not any(slotted.action.session_uid in edited for slotted in clip.actions.values())
        }
        self._sampler = earlier._sampler
        self._timings = {name: item for name, item in earlier._timings.items() if name in same}
        self._bodies = {name: item for name, item in earlier._bodies.items() if name in same}

    def name_of(self, clip: Clip) -> str:
        """Return the name under which a clip is listed. It may go by its action's name."""
        same = (name for name, listed in self.clips.items() if listed.actions == clip.actions)
        return clip.name if clip.name in self.clips else next(same)

    def closure_of(self, clip: Clip, timeline: Timeline) -> Closure:
        """Tell how nearly a clip ends as it starts, over the range of `timeline`."""
        if loop_detection.ends_as_it_starts(clip.actions.items(), timeline):
            return Closure.EXACT
        objects = [owner for owner in clip.actions if isinstance(owner, Object)]
        if not (objects and loop_detection.other_values_return(clip.actions.items(), timeline)):
            return Closure.OPEN
        with stand_ins(objects, self.clips.values()) as doubles:
            (body,) = self._sampler.sample(doubles, objects, [(clip, timeline)])
        return Closure.NEAR if body and body.nearly_closes else Closure.OPEN

    def _timing(self, name: str) -> _Timing:
        if name not in self._timings:
            clip, what = self.clips[name], f'Clip "{name}"'
            if not np.isfinite(keys := clip.key_frames()).all():
                raise SwaykitError(f"{what}: the time of a key is not a number")
            timeline = clip_library.timeline_for(keys, timeline_of(self.scene))
            size_limits.FRAMES.check(timeline.end - timeline.start, what, "shorten it")
            size_limits.SECONDS.check(timeline.length, what, "shorten it")
            self._timings[name] = _Timing(keys, timeline, self.closure_of(clip, timeline))
        return self._timings[name]

    def key_frames(self, name: str) -> Floats:
        return self._timing(name).keys

    def closure(self, name: str) -> Closure:
        return self._timing(name).closure

    def timeline(self, name: str) -> Timeline:
        """Return a clip's range, with its travel and whether it loops."""
        timing, settings = self._timing(name), self.settings[name]
        # A clip that is set to follow another does not follow itself.
        closes = timing.closure is not Closure.OPEN and not settings["after"]
        loop = loop_detection.clip_loops(self._loop, settings["loop"], closes)
        return replace(timing.timeline, loop=loop, velocity=settings["velocity"])

    @cached_property
    def body(self) -> list[Object]:
        """Return the objects whose poses decide which clips meet: those that move any spring."""
        animated = {owner for clip in self.clips.values() for owner in clip.actions}
        moving = objects_moving(filter(stored.has_springs, self.scene.objects))
        return [obj for obj in moving if obj in animated]

    def _is_playable(self, name: str) -> bool:
        """Tell whether a clip can be timed. One that cannot is refused only if it is chosen."""
        try:
            self._timing(name)
        except SwaykitError:
            return False
        return True

    def _sample_bodies(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self._bodies]:
            clips = [(self.clips[name], self.timeline(name)) for name in missing]
            with stand_ins(self.body, self.clips.values()) as doubles:
                bodies = self._sampler.sample(doubles, self.body, clips)
            self._bodies |= zip(missing, bodies, strict=True)

    def is_nearly(self, end: tuple[str, int], other: tuple[str, int]) -> bool:
        """Tell whether two poses count as the same, but are not quite.

        Each is the name of a clip that has a role, with 0 for its first pose or -1 for its last.
        """
        a, b = self._bodies[end[0]], self._bodies[other[0]]
        assert a
        assert b
        distance = (norm(a.pose(end[1]) - b.pose(other[1])) / a.sizes).max()
        return bool(_ROUNDING < distance <= 2 * clip_graph.SAME_POSE)

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Return how each clip that moves any spring starts and ends, by its name."""
        body = set(self.body) if len(self.clips) > 1 else set()
        afters = {name: self.settings[name]["after"] for name in self.clips.keys() - self._faults}
        named = {name for pair in afters.items() if pair[1] for name in pair}
        names = [
            name
            for name, clip in self.clips.items()
            if body and (name in named or body & clip.actions.keys()) and self._is_playable(name)
        ]
        self._sample_bodies(names)
        clips = []
        for name in names:
            if motion := self._bodies[name]:
                timeline, settings = self.timeline(name), self.settings[name]
                animated = body & self.clips[name].actions.keys()
                owners = frozenset(() if self._loop is False else animated)
                must_loop = bool(self._loop) or settings["loop"] == "on"
                loop = timeline.loops, must_loop
                after = afters.get(name, "")
                clips.append(GraphClip(name, motion, owners, *loop, timeline.velocity, after))
        return clip_graph.roles_of(clips)
