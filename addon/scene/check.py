"""Finds every problem that a bake or an export would meet."""

from contextlib import nullcontext
from typing import Any

from ..errors import Problem
from . import clips, live, state
from .jobs import Options, plan
from .poses import BadAnimation, Cast, PoseReader
from .sampler import sampling
from .survey import survey


def check(scene: Any, options: Options) -> list[Problem]:
    problems = []
    with live.suspended(), state.posable(scene):
        for job in plan(scene, options):
            with clips.playing(scene, job.clip) if job.clip else nullcontext():
                found = survey(scene, job.timeline)
                problems += found.problems
                for rig in found.rigs:
                    try:
                        with sampling(scene, rig.objects) as sampler:
                            PoseReader(Cast([rig]), detailed=False).read(sampler, job.frames)
                    except BadAnimation as error:
                        problems.append(error.problem)
    return list(dict.fromkeys(problems))
