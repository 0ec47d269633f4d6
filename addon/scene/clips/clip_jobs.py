"""Which clips to bake or export, and how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Problem, SwaykitError
from ...formats import size_limits
from ...motion.arrays import Floats
from ...motion.idle import periods
from ...motion.settings import CLIP, Values, defaults
from ..blender import actions, rna
from ..pipeline.scene_motion import (
    Filter,
    SceneMotion,
    both,
    everything,
    no_animators,
    not_baked,
    survey,
)
from ..stored import settings as stored
from ..stored.animator_settings import has_animators
from ..stored.timeline import Timeline, merged, timeline_of
from . import clip_library
from .clip_library import Clip
from .loop_detection import ends_as_it_starts

# A loop that is corrected by less than this gets no warning. Cloth in wind never quite repeats, and
# a few degrees that are spread over a whole lap do not show.
_SEEN_DEGREES = 5


@dataclass(frozen=True)
class Options:
    actions: tuple[str, ...] = ()
    all_actions: bool = False
    loop: bool | None = None
    """None loops the clips whose sources end as they start."""
    fps: float | None = None
    imported: bool = False
    """It is a game's file, in which every action is a clip."""
    as_previewed: bool = False
    """The timeline loops only if the scene's Loop switch is on."""
    spawnite: Path | None = None
    tolerance: float | None = 0
    """Meters by which dropping keys may move a tip. None is as much as cannot be seen."""
    shared_keys: bool = False
    """All channels of a clip have their keys at the same times."""
    live_springs: bool = False


@dataclass(frozen=True)
class Summary:
    name: str
    seconds: float
    loop: bool
    keys: int
    """The times that were sampled."""
    kept: float = 1
    """The share of the keys of changing channels that the tolerance left."""
    seam_degrees: float = 0

    def to_json(self) -> dict[str, Any]:
        exact = {"name": self.name, "seconds": self.seconds, "loop": self.loop, "keys": self.keys}
        return exact | {"kept": round(self.kept, 4), "seamDegrees": round(self.seam_degrees, 4)}


@dataclass(frozen=True)
class Job:
    name: str
    clip: Clip | None
    """None for the scene's timeline."""
    timeline: Timeline
    frames: Floats
    takes_in: Filter = everything
    """Which of the motion that is not baked it has."""
    has_sea: bool = True
    is_open: bool = False
    """Its source does not end as it starts."""

    def summary(self, kept: float, seam_degrees: float) -> Summary:
        timeline = self.timeline
        return Summary(
            self.name, timeline.length, timeline.loops, len(self.frames), kept, seam_degrees
        )

    def seam_notes(self, seam_degrees: float) -> list[Problem]:
        texts = []
        if self.timeline.loops and self.is_open:
            texts.append("it is made to loop, but its own keys do not end as they start")
        if seam_degrees > _SEEN_DEGREES:
            texts.append(
                f"its swing never repeats, so the loop is closed by up to {seam_degrees:.1f}°"
            )
        return [Problem(self.name, None, text, is_error=False, kind="Clip") for text in texts]

    def refuse_too_large(self, moving: int) -> None:
        """For this many bones and objects. A loop is held whole, whatever the rate of its keys."""
        frames = max(len(self.frames), self.timeline.end - self.timeline.start)
        size_limits.POSES.check(
            moving * frames, f'Clip "{self.name}"', "shorten it, or split the scene"
        )

    def survey(self, scene: Any) -> SceneMotion:
        """For an export, which records every bone, and all that has keys."""
        movers = [obj for obj in scene.objects if obj.pose or obj.animation_data or _moves(obj)]
        self.refuse_too_large(sum(len(obj.pose.bones) if obj.pose else 1 for obj in movers))
        return survey(scene, self.timeline, both(self.takes_in, not_baked()))


def _moves(obj: Any) -> bool:
    """Whether Swaykit moves the object itself."""
    if source := stored.instanced_by(obj):
        return obj.swaykit_idle or any(one.swaykit_idle for one in source.objects)
    marks = obj.swaykit_spring or obj.swaykit_idle or obj.swaykit_attach or obj.swaykit_base_name
    return bool(marks) or has_animators(obj)


def _moving_count(scene: Any) -> int:
    """Of the bones and objects that a bake gives keys."""
    rigs = [obj for obj in scene.objects if obj.pose]
    springs = {rig: len(stored.spring_bones(rig)) for rig in rigs}
    size_limits.SPRINGS.check(sum(springs.values()), f'Scene "{scene.name}"')
    bones = (len(rig.pose.bones) if has_animators(rig) else springs[rig] for rig in rigs)
    return sum(bones) + sum(map(_moves, scene.objects))


def _is_plain_library(scene: Any, options: Options) -> bool:
    if any(map(stored.has_settings, scene.objects)):
        return False
    owners = [owner for clip in clip_library.library(scene).values() for owner in clip.takes]
    return bool(owners) and (options.imported or len(owners) > len(set(owners)))


def _timeline_loops(scene: Any, timeline: Timeline, options: Options) -> bool:
    if options.loop is not None:
        return options.loop
    if options.as_previewed or stored.scene_settings(scene)["loop"] is not None:
        return timeline.loop
    owners = rna.animated_in(scene)
    if any(map(has_animators, scene.objects)):
        return False
    if any(actions.strips_of(one, playing=True) or actions.drivers_of(one) for one in owners):
        return False
    takes = [(owner, take) for owner in owners for take in actions.actions_of(owner, playing=True)]
    # Idle motion is part of the source, and closes only on whole periods.
    return ends_as_it_starts(takes, timeline) and all(
        periods.closes(period, timeline.length) for period in survey(scene, timeline).idles.periods
    )


def plan(scene: Any, options: Options, *, plain_library: bool = True) -> Iterator[Job]:
    """With `plain_library`, a file of clips with no Swaykit settings gives all its clips."""
    timeline, settings = timeline_of(scene), stored.clip_settings(scene)
    chosen = clip_library.find(scene, options.actions) if options.actions else []
    if options.all_actions or (plain_library and not chosen and _is_plain_library(scene, options)):
        everyone = clip_library.library(scene).values()
        chosen = [one for one in everyone if settings.get(one.name, defaults(CLIP))["enabled"]]
        if everyone and not chosen:
            raise SwaykitError("every clip is switched off in the clip list")
    jobs = [
        clip_job(one, settings.get(one.name, defaults(CLIP)), timeline, options) for one in chosen
    ]
    moving = _moving_count(scene)
    for job in jobs or [_timeline_job(scene, timeline, options)]:
        job.refuse_too_large(moving)
        yield job


def _timeline_job(scene: Any, timeline: Timeline, options: Options) -> Job:
    frames = timeline.frames(options.fps, f'Clip "{scene.name}"')
    loop = _timeline_loops(scene, timeline, options)
    return Job(scene.name, None, replace(timeline, loop=loop), frames)


def clip_job(clip: Clip, settings: Values, timeline: Timeline, options: Options) -> Job:
    """The options overrule the clip's switch, and that overrules what its keys say."""
    keys = clip.key_frames()
    if not np.isfinite(keys).all():
        raise SwaykitError(f'Clip "{clip.name}": the time of a key is not a number')
    own = clip_library.timeline_for(clip, timeline)
    frames = own.frames(options.fps, f'Clip "{clip.name}"')
    closes = ends_as_it_starts(list(clip.takes.items()), own)
    loop = {"on": True, "off": False}.get(settings["loop"], closes)
    own = replace(
        own, loop=loop if options.loop is None else options.loop, velocity=settings["velocity"]
    )
    if not options.fps:  # Keys between frames, as an import at another rate leaves, stay exact.
        frames = merged(frames, keys / own.remap)
    return Job(clip.name, clip, own, frames, no_animators, is_open=not closes)
