"""The live preview of one scene: a cache of offsets, and when it is stale."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ...errors import BadAnimation, Problem
from ...formats import size_limits
from ...motion import local_offsets
from ...motion.arrays import Floats
from ...motion.frame_cache import frames_kept
from ..animators.model import AnimatorSetup
from ..blender import rna, temp_data
from ..blender.change_tracking import EditWatcher, Name, uids_of
from ..blender.data_paths import owners_around
from ..idle.collect import is_hidden
from ..idle.evaluate import IdleSetup
from ..pipeline import map_props
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion, both, not_baked, survey
from ..sampling.dependencies import dependencies_of
from ..springs.collect import is_wind, winds_in
from ..springs.model import Rig, Spring
from ..stored import animator_settings, bake_record
from ..stored import settings as stored
from ..stored.timeline import SAME_FRAME, Timeline, timeline_of
from . import render_lock
from .distance_culling import Distances
from .shake import ShakeHandle, Shaking
from .spring_cache import Cached, Filler
from .usage_watch import uses_swaykit

# Starting to sample has a fixed cost, so playback fills this many frames beyond the one it needs.
_AHEAD = 250

# This many frames past the scene's end, the swing holds.
_PAST_END = 1000


class Preview:
    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.stage = MotionStack(scene)
        self.problems: list[Problem] = []
        self.objects: set[int] = set()
        """The session_uid of each object that it moves."""
        self._watcher = EditWatcher()
        self.found = SceneMotion()
        self._cached: list[Cached] = []
        self._idle_inputs: frozenset[int] = frozenset()
        self._watched: dict[Name, set[int]] = {}
        self._edited: set[int] = set()
        self._outline: tuple[Any, ...] | None = None
        self._bases: set[Any] = set()
        self._filler = Filler(self.stage)
        self.is_behind = False
        """The springs rest, because the frame has not been simulated yet."""
        self.shaking: Shaking | None = None
        self.colliders: list[Any] = []
        self._shown: float | None = None
        self._distances = Distances([])
        self.is_stale = True

    def _read_outline(self) -> tuple[Any, ...]:
        """All that matters of the scene itself and of its collections. The timeline comes first."""
        scene, settings = self.scene, stored.scene_settings(self.scene)
        collections = scene.collection.children_recursive
        return (
            timeline_of(scene),
            stored.previews(scene),
            settings["reducedMotion"],
            stored.shared_motions(scene),
            animator_settings.shared_clocks(scene),
            uids_of(scene.objects).tobytes(),
            [(uids_of(one.objects).tobytes(), one.children.keys()) for one in collections],
            [is_hidden(base, scene) for base in _alive(self._bases)],
            [sorted(obj.session_uid for obj in one(scene)) for one in (winds_in, rna.excluded)],
            [one.instance_offset[:] for one in bpy.data.collections],
            render_lock.problems(scene),
        )

    def notice(self, depsgraph: Any) -> None:
        """Take note of the edits that a dependency graph has not evaluated yet."""
        edits = self._watcher.pending(depsgraph, self._watched)
        self._edited |= edits.blocks
        if edits.unknown:
            self.forget_motion()
        self.is_stale = bool(
            self.is_stale
            or self._edited
            or any(map(_concerns_us, edits.objects))
            or (edits.objects and any(one.object in edits.objects for one in self.problems))
            or (edits.structure and self._outline != self._read_outline())
            or not self.stage.is_intact()
        )

    def forget_motion(self) -> None:
        self._edited.update(*self._watched.values())
        self.is_stale = True

    def refresh(self) -> None:
        """Bring the constraints up to date, and drop what the edits have made stale."""
        # A paste brings copies of the helpers, and links them to the scene.
        pasted = list(filter(temp_data.is_scratch, self.scene.objects))
        temp_data.remove([*pasted, *(obj.data for obj in pasted if obj.data)])
        self._bases = {stored.base_of(obj) for obj in self.scene.objects} - {None}
        outline, last_outline = self._read_outline(), self._outline
        timeline, is_on = outline[:2]
        retimed = last_outline is None or timeline != last_outline[0]
        edited, self._edited = self._edited, set()
        self._outline, self.is_stale, self._shown = outline, False, None
        players = filter(animator_settings.has_animators, self.scene.objects)
        owners = [owner for obj in players for _, owner in owners_around(obj)]
        for owner in dict.fromkeys([*self.scene.objects, *owners]):
            bake_record.follow_action_change(owner)
        found = survey(self.scene, timeline, both(_is_not_being_rigged, not_baked()))
        self.problems = found.problems + map_props.find(self.scene)[1]
        self._filler.problems, self.is_behind = self.problems, False
        if not is_on:
            found = SceneMotion()
        found.rigs = [rig for rig in found.rigs if all(obj.mode != "EDIT" for obj in rig.objects)]

        self._watched = {}
        self.colliders = [obj for obj in self.scene.objects if obj.swaykit_collider]
        self._watcher.note_drivers(self.scene.objects)
        idle_inputs = self._watch(found.idles.inputs + found.animated.objects + owners)
        self._filler.most = frames_kept(sum(len(rig.springs) for rig in found.rigs))
        if found.rigs and timeline.loops and (fault := _loop_fault(timeline, self._filler.most)):
            self.problems.append(Problem(self.scene.name, None, fault, False, "Scene"))
            found.rigs = []
        springs = [spring for rig in found.rigs for spring in rig.springs]
        if (
            outline != last_outline
            or idle_inputs & edited
            or idle_inputs != self._idle_inputs
            or (found.idles, found.animated) != (self.found.idles, self.found.animated)
            or not self.stage.is_intact()
        ):
            self._set_all(found, springs, timeline)
        else:
            self.stage.set_springs(springs)
            self.stage.release_others()
        self.found, self._idle_inputs = found, idle_inputs
        moved = found.idles.movers + found.animated.objects
        moved += [obj for rig in found.rigs for obj in rig.objects]
        self.objects = {obj.session_uid for obj in moved}
        self.problems += render_lock.problems(self.scene) if moved else []

        before, self._cached = self._cached, []
        motions = (
            self.stage.idle.idling.motions_by_uid() if self.stage.idle.idling and found.rigs else {}
        )
        played = found.animated.by_uid()
        for rig in found.rigs:
            inputs = self._watch(rig.inputs)
            fresh = Cached(
                rig, inputs, {uid: (motions.get(uid), played.get(uid)) for uid in inputs}
            )
            same = (one for one in before if one.has_sources_of(fresh))
            self._cached.append(fresh if retimed or inputs & edited else next(same, fresh))
        self._buffer = self.stage.blank_springs()
        self._distances = Distances(found.rigs)
        self._distances.measure(self.scene, None)

    def _set_all(self, found: SceneMotion, springs: list[Spring], timeline: Timeline) -> None:
        try:
            self.stage.set_all(found.animated, found.idles, springs, timeline)
            self.stage.prepare([timeline.start])
        except BadAnimation as error:
            self.problems.append(error.problem)
            self.stage.set_all(AnimatorSetup(), IdleSetup(), springs, timeline)

    def _watch(self, objects: list[Any]) -> frozenset[int]:
        """Look out for edits to all that these objects depend on, and return that."""
        blocks = dependencies_of(objects).blocks
        for uid, name in blocks.items():
            self._watched.setdefault(name, set()).add(uid)
        return frozenset(blocks)

    def drop_cache(self) -> None:
        """Sample everything again, and leave the constraints as they are."""
        self._cached = [Cached(one.rig, one.inputs, one.idle) for one in self._cached]
        self.stage.drop_cache()
        self._shown = None

    @property
    def frozen(self) -> list[str]:
        """The objects with springs that are too far from the camera to swing."""
        return self._distances.frozen_names()

    def look_from_camera(self, depsgraph: Any) -> bool:
        """After an evaluation: whether some spring has crossed its `simulationDistance`."""
        crossed = self._distances.measure(self.scene, depsgraph)
        if crossed:
            self._shown = None
        return crossed

    @property
    def progress(self) -> float:
        return self._filler.progress

    def stop_catching_up(self, frame: float) -> None:
        """The springs rest until the frame changes, or something is edited."""
        self.is_behind, self._shown = False, frame

    def swing_of(self, rig: Rig) -> Floats | None:
        """What the helper now holds for a rig's springs."""
        return next((one.shown for one in self._cached if one.rig is rig or one.rig == rig), None)

    def shake(self, grip: ShakeHandle | None) -> None:
        """Show the rigs that a grip holds as they swing from it, or with None let go."""
        if self.shaking and (grip is None or not self.shaking.is_for(self.found, grip)):
            self.shaking = self._shown = None
            self.stage.hold(None)
            self.stage.release_others()
        if grip and self._outline and (self.shaking or Shaking.can_hold(self.found, grip)):
            frame = rna.current_frame(self.scene)
            self.shaking = self.shaking or Shaking(
                self.stage, self.found, grip, self._outline[0], frame
            )
            self.shaking.show(self._buffer.copy())

    def show(
        self, frame: float, *, playing: bool, rendering: bool = False, deadline: float = np.inf
    ) -> None:
        """`playing` expects later frames to follow, and writes even a frame that is showing.

        Past a `deadline`, which is a time of `perf_counter`, it leaves the rest for the next call.
        """
        if not self.objects or self._outline is None or (frame == self._shown and not playing):
            return
        self._prepare(frame, self._outline[0], playing)
        if self._cached:
            self._show_springs(frame, self._outline[0], playing, rendering, deadline)
        self.stage.show(frame)
        self._shown = None if self.is_behind else frame

    def _prepare(self, frame: float, timeline: Timeline, playing: bool) -> None:
        if self.stage.is_ready(frame):
            return
        ahead = range(floor(frame) + 1, min(floor(frame) + _AHEAD, ceil(timeline.end)) + 1)
        try:
            self.stage.prepare([frame, *(ahead if playing else ())])
        except BadAnimation as error:
            self.problems.append(error.problem)
            self.stage.hold_still()

    def _show_springs(
        self, frame: float, timeline: Timeline, playing: bool, rendering: bool, deadline: float
    ) -> None:
        last = ceil((timeline.end - timeline.start) / timeline.spacing - SAME_FRAME)
        position = (frame - timeline.start) / timeline.spacing
        if timeline.loops:
            position %= last
        position = min(max(position, 0), last + _PAST_END)
        needed = range(floor(position), ceil(position) + 1)
        far = [None] * len(self._cached) if rendering else self._distances.far
        frozen = [one is not None and one.all() for one in far]
        live = [one for one, is_frozen in zip(self._cached, frozen, strict=True) if not is_frozen]
        if unseen := [
            one for one in self._cached if not (one.frames.stop or one.is_broken or one in live)
        ]:
            self._filler.fill(unseen, timeline, range(last + 1 if timeline.loops else 1), np.inf)
        if short := [one for one in live if not one.has(needed)]:
            end = last + 1 if needed[-1] <= last + 1 else last + _PAST_END
            ahead = min(needed[-1] + min(_AHEAD, self._filler.most // 4), end)
            goal = last if timeline.loops else ahead if playing else needed[-1]
            self._filler.fill(short, timeline, range(needed.start, goal + 1), deadline)
        self.is_behind = not all(one.has(needed) for one in live)
        if self.is_behind:
            self.stage.rest_springs()
            return
        start = 0
        for cached, held, is_frozen in zip(self._cached, far, frozen, strict=True):
            values = cached.at(cached.frames.first if is_frozen else needed[0])
            if len(needed) > 1 and not is_frozen:
                values = local_offsets.mix(values, cached.at(needed[1]), position - needed[0])
            if held is not None and cached.shown is not None:
                values = np.where(held[:, None], cached.shown, values)
            self._buffer[start : start + len(values)] = cached.shown = values
            start += len(values)
        self.stage.show_springs(self._buffer, all(one.only_turns for one in self._cached))


def _loop_fault(timeline: Timeline, kept: int) -> str | None:
    """A loop is simulated and kept whole."""
    frames = size_limits.Limit(min(kept - 2, size_limits.FRAMES.most), "frames")
    fault = frames.fault(timeline.end - timeline.start) or size_limits.SECONDS.fault(
        timeline.length
    )
    return fault and f"its springs are not previewed, as its loop {fault}"


def _is_not_being_rigged(owner: Any, _name: str) -> bool:
    """A bone that is duplicated in Edit Mode has only its pose channel until the mode ends.

    To aim a constraint of its armature has Blender drop that, with all the artist's settings on it.
    """
    return not (getattr(owner, "pose", None) and owner.mode == "EDIT")


def _alive(objects: set[Any]) -> Iterator[Any]:
    for obj in objects:
        with suppress(ReferenceError):
            if obj.users_collection:
                yield obj


def _concerns_us(name: str) -> bool:
    """Whether an edited object may have come to need the preview."""
    obj: Any = bpy.data.objects.get(name)
    if obj is None:
        return True
    if temp_data.is_scratch(obj):
        return False
    return uses_swaykit(obj) or is_wind(obj) or stored.instanced_by(obj) is not None
