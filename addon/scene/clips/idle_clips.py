"""Fits idle motion into the clips of an export, so that it closes."""

from dataclasses import replace
from math import ceil
from typing import Any

from ...formats import safe_names
from ...motion.idle import periods
from ..blender import actions, rna
from ..blender.data_paths import owners_around
from ..idle.evaluate import IdleSetup
from ..pipeline.scene_motion import survey
from ..stored import bake_record
from ..stored import settings as stored
from ..stored.animator_settings import has_animators
from ..stored.timeline import Timeline, timeline_of
from .clip_jobs import Job, Options, plan
from .clip_library import Clip

IDLE_CLIP = "Idle Motion"


def _is_keyed(scene: Any) -> bool:
    owners = rna.animated_in(scene)
    owners += [one for obj in scene.objects for _, one in owners_around(obj) if one != obj]
    keyed = (actions.animated_paths(one) for one in set(owners))
    return any(keyed) or any(obj.rigid_body or has_animators(obj) for obj in scene.objects)


def _lasting(timeline: Timeline, seconds: float, *, loop: bool) -> Timeline:
    end = timeline.start + seconds * timeline.fps
    end = round(end) if abs(end - round(end)) < 1e-3 else end
    return replace(
        timeline, end=end, loop=loop, whole_periods=True, resets=() if loop else timeline.resets
    )


def _on_whole_periods(scene: Any, job: Job, options: Options) -> Job:
    """With no keys in the scene, the idle motion says how long the timeline's clip is."""
    preview = timeline_of(scene)
    if options.loop is False or preview.loop or _is_keyed(scene):
        return job
    found = survey(scene, preview)
    common = periods.common(found.idles.periods)
    if common is None:
        return job
    loop = bool(options.loop) or not found.rigs
    if periods.closes(common, preview.length):
        length = preview.length
    elif loop:
        length = common
    elif all(periods.closes(period, common) for period in found.idles.periods):
        length = common * max(ceil(preview.length / common), 1)  # Springs play as previewed.
    else:
        return job
    timeline = _lasting(preview, length, loop=loop)
    return replace(job, timeline=timeline, frames=timeline.frames(options.fps))


def _ambient(scene: Any, idles: IdleSetup, owners: set[Any]) -> tuple[set[Any], set[Any]]:
    """The objects whose own motion is in no action's clip, and those whose bones' is not."""
    moving = {one.obj for one in idles.idlers} - owners
    moving |= {one.obj for one in idles.riders if one.base in moving}

    def is_carried(obj: Any) -> bool:
        return obj is not None and obj not in owners and (obj in moving or is_carried(obj.parent))

    carried = set(filter(is_carried, filter(stored.has_springs, scene.objects)))
    return moving | carried, carried


def _with_idle_clip(scene: Any, jobs: list[Job], options: Options) -> list[Job]:
    """What idles beside the actions has periods of its own, and so gets a clip of its own."""
    preview = timeline_of(scene)
    idles = survey(scene, preview, lambda obj, name: name == bake_record.OBJECT).idles
    owners = {owner for job in jobs if job.clip for owner in job.clip.takes}
    objects, rigs = _ambient(scene, idles, owners)
    own = replace(idles, idlers=[one for one in idles.idlers if one.obj in objects]).periods
    if not own:
        return jobs

    def is_ambient(obj: Any, name: str) -> bool:
        return name != bake_record.ANIMATORS and obj in (
            objects if name == bake_record.OBJECT else rigs
        )

    def is_not(obj: Any, name: str) -> bool:
        return name != bake_record.ANIMATORS and not is_ambient(obj, name)

    common = None if preview.loops else periods.common(own)
    timeline = _lasting(preview, common, loop=options.loop is not False) if common else preview
    name = safe_names.Unique(job.name for job in jobs)(IDLE_CLIP)
    idle = Job(name, Clip(name, {}), timeline, timeline.frames(options.fps), is_ambient)
    return [*(replace(job, takes_in=is_not, has_sea=False) for job in jobs), idle]


def plan_export(scene: Any, options: Options) -> list[Job]:
    jobs = list(plan(scene, options))
    if jobs[0].clip is None:
        return [_on_whole_periods(scene, jobs[0], options)]
    return _with_idle_clip(scene, jobs, options)
