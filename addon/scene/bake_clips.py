"""Bakes clips, each into its own actions, for a copy of the file."""

from typing import Any

from . import actions, bake, clips, documents, records
from .actions import Take
from .bake import Baked
from .jobs import Job


def bake_all(scene: Any, jobs: list[Job]) -> list[Baked]:
    """The first clip is left playing. All other animation stays in the file."""
    results = []
    first: dict[Any, Take] = {}
    for job in jobs:
        if job.clip is None:
            results.append(bake.bake(scene, job.timeline, job.frames))
            continue
        with clips.playing(scene, job.clip):
            results.append(bake.bake(scene, job.timeline, job.frames, job.takes_in))
            baked = {obj: take for obj in scene.objects if (take := records.active_bake(obj))}
            first = first or job.clip.takes | baked
    for owner, take in first.items():
        _play_instead(owner, take)
    scene.swaykit.loop = jobs[0].timeline.loop
    if jobs[0].clip:
        documents.set_range(scene, jobs[0].timeline.start, jobs[0].timeline.end)
    return results


def _play_instead(owner: Any, take: Take) -> None:
    before = actions.take_of(owner.animation_data)
    actions.assign(owner, take)
    if before and not before.action.users:
        before.action.use_fake_user = True
    if take.action.swaykit_record:
        record = records.read(owner, take.action)
        record.rounds[records.ANIMATORS] = 0  # The clip plays alone.
        record.stopped_nla = bool(actions.strips_of(owner, playing=True))
        records.follow_action_change(owner)
        records.write(owner, take, record)
        records.take_over(owner, record)
