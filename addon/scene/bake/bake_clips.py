"""Bakes clips, each into its own actions."""

import json
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from typing import Any

import bpy

from ...progress import Work, part
from ..blender import actions, rna
from ..blender.actions import SlottedAction
from ..clips import clip_library
from ..clips.clip_jobs import Job
from ..load import open_file
from ..pipeline.scene_motion import Filter, both, everything
from ..preview import controller
from ..stored import bake_record
from ..stored import settings as stored
from . import bake
from .bake import Baked
from .baked_action import BakedAction


def bake_all(
    scene: Any, jobs: list[Job], tolerance: float | None, chosen: Filter = everything
) -> Work[list[tuple[Baked, dict[Any, SlottedAction]]]]:
    """All of them, or none. For each, also what plays the result. A clip's is not left playing."""
    results = []
    with controller.suspended(), ExitStack() as undo:
        come_back = undo.callback(rna.way_back(scene))
        for number, job in enumerate(jobs):
            with clip_library.playing(scene, job.clip) if job.clip else nullcontext():
                name, wanted = job.name if job.clip else "", both(job.takes_in, chosen)
                work = bake.baking(scene, job.timeline, job.frames, wanted, tolerance, name)
                baked = yield from part(work, number / len(jobs), (number + 1) / len(jobs))
                undo.callback(bpy.data.batch_remove, [one.take.action for one in baked.drafts])
                baked.warnings += job.seam_notes(baked.seam_degrees)
                takes = {
                    obj: take for obj in scene.objects if (take := bake_record.active_bake(obj))
                }
                results.append((baked, job.clip.takes | takes if job.clip else {}))
        undo.pop_all()
        if of_clips := [baked for job, (baked, _) in zip(jobs, results, strict=True) if job.clip]:
            come_back()
            for draft in (draft for one in of_clips for draft in one.drafts):
                _record_own_pose(draft)
            bake.replace_earlier(of_clips)
    return results


def _record_own_pose(draft: BakedAction) -> None:
    """A clip is baked from the rest pose, but clearing its bake must give the artist's."""
    obj, playing = draft.obj, bake_record.active_bake(draft.obj)
    set_aside = bake_record.read(obj, playing.action).values if playing else {}
    for bone, values in draft.record.values.items():
        for path, rested in values.items():
            now = rna.get_value(obj, actions.bone_path(bone) + path)
            own = rna.filled(set_aside.get(bone, {}).get(path), now)
            if isinstance(rested, list):
                own = [None if a is None else b for a, b in zip(rested, own, strict=True)]
            values[path] = own
    draft.take.action.swaykit_record = json.dumps(asdict(draft.record))


def leave_playing(scene: Any, job: Job, takes: dict[Any, SlottedAction]) -> None:
    """Alone, as it was baked or is exported. All other animation stays in the file."""
    for owner, take in takes.items():
        before = actions.action_in(owner.animation_data)
        actions.assign(owner, take)
        if before and not before.action.users:
            before.action.use_fake_user = True
        bake_record.follow_action_change(owner)
        clip_library.rest_pose(owner, job.clip.posed.get(owner, set()) if job.clip else set())
        if take.action.swaykit_record:
            record = bake_record.read(owner, take.action)
            record.rounds[bake_record.ANIMATORS] = 0  # The clip plays alone.
            record.stopped_nla = bool(actions.strips_of(owner, playing=True))
            bake_record.write(owner, take, record)
            bake_record.take_over(owner, record)
        elif actions.strips_of(owner, playing=True):
            owner.animation_data.use_nla = False
    scene.swaykit.loop = job.timeline.loop
    if job.clip:
        open_file.set_range(scene, job.timeline.start, job.timeline.end)
        take = next(iter(job.clip.takes.values()))
        stored.set_clip(scene, job.name, {})
        scene.swaykit.playing, scene.swaykit.playing_action = job.name, take.action.name
        scene.swaykit.playing_range = job.timeline.start, job.timeline.end
