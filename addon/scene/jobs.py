"""Which clips to bake or export, and how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..motion import periods
from ..motion.arrays import Floats
from . import actions, clips, setup, state
from .animators.storing import has_players
from .clips import Clip
from .survey import Filter, Survey, both, everything, no_animators, not_baked, survey
from .timeline import Timeline, merged, timeline_of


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


@dataclass(frozen=True)
class Summary:
    name: str
    seconds: float
    loop: bool
    keys: int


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

    def summary(self) -> Summary:
        return Summary(self.name, self.timeline.length, self.timeline.loops, len(self.frames))

    def survey(self, scene: Any) -> Survey:
        return survey(scene, self.timeline, both(self.takes_in, not_baked()))


def _is_plain_library(scene: Any, options: Options) -> bool:
    if any(map(setup.has_settings, scene.objects)):
        return False
    owners = [owner for clip in clips.library(scene).values() for owner in clip.takes]
    return bool(owners) and (options.imported or len(owners) > len(set(owners)))


def _timeline_loops(scene: Any, timeline: Timeline, options: Options) -> bool:
    if options.loop is not None:
        return options.loop
    if options.as_previewed or setup.scene_settings(scene)["loop"] is not None:
        return timeline.loop
    owners = state.animated_in(scene)
    if any(map(has_players, scene.objects)):
        return False
    if any(actions.strips_of(one, playing=True) or actions.drivers_of(one) for one in owners):
        return False
    takes = [take for owner in owners for take in actions.takes_of(owner, playing=True)]
    # Idle motion is part of the source, and closes only on whole periods.
    return clips.ends_as_it_starts(takes, timeline) and all(
        periods.closes(period, timeline.length) for period in survey(scene, timeline).idles.periods
    )


def plan(scene: Any, options: Options, *, plain_library: bool = True) -> Iterator[Job]:
    """With `plain_library`, a file of clips with no Swaykit settings gives all its clips."""
    timeline = timeline_of(scene)
    chosen = clips.find(scene, options.actions) if options.actions else []
    if options.all_actions or (plain_library and not chosen and _is_plain_library(scene, options)):
        chosen = list(clips.library(scene).values())
    loop: bool | None
    if not chosen:
        loop = _timeline_loops(scene, timeline, options)
        yield Job(scene.name, None, replace(timeline, loop=loop), timeline.frames(options.fps))
    for clip in chosen:
        own = clips.timeline_for(clip, timeline)
        loop = options.loop
        if loop is None:
            takes = list(clip.takes.values())
            loop = clips.ends_as_it_starts(takes, own)
        frames = own.frames(options.fps)
        if not options.fps:  # Keys between frames, as an import at another rate leaves, stay exact.
            frames = merged(frames, clip.key_frames() / own.remap)
        yield Job(clip.name, clip, replace(own, loop=loop), frames, no_animators)
