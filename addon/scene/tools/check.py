"""Finds every problem that a bake or an export would meet."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from ...errors import BadAnimation, Problem
from ..animators.mixer import Mixer
from ..animators.model import PropertyBlend
from ..blender import rna
from ..clips import clip_library
from ..clips.clip_jobs import Job, Options
from ..clips.idle_clips import plan_export
from ..pipeline import map_props
from ..pipeline.scene_motion import SceneMotion
from ..preview import controller
from ..sampling.sampler import sampling
from ..springs.model import RigBatch
from ..springs.read_colliders import ColliderReader, refuse_non_numbers
from ..springs.read_poses import PoseReader


def check(scene: Any, options: Options) -> list[Problem]:
    problems = map_props.find(scene)[1]
    with controller.suspended(), rna.posable(scene):
        for job in plan_export(scene, options):
            with clip_library.playing(scene, job.clip) if job.clip else nullcontext():
                found = job.survey(scene)
                problems += found.problems
                problems += _sampled_problems(scene, found, job)
    return list(dict.fromkeys(problems))


def _sampled_problems(scene: Any, found: SceneMotion, job: Job) -> list[Problem]:
    problems = []
    mixer, seconds = Mixer(scene, job.timeline), job.timeline.seconds(job.frames)
    for one in found.animated.blends:
        try:
            mixer.values(one, seconds) if isinstance(one, PropertyBlend) else mixer.poses(
                one, seconds
            )
        except BadAnimation as error:
            problems.append(error.problem)
    for rig in found.rigs:
        try:
            cast = RigBatch([rig])
            reader = PoseReader(
                cast, ColliderReader(scene, cast, job.timeline.start), detailed=False
            )
            with sampling(scene, rig.inputs, rig.whole_inputs) as sampler:
                reader.read(sampler, job.frames)
        except BadAnimation as error:
            problems.append(error.problem)
    if objects := found.idles.movers:
        with sampling(scene, objects) as sampler:
            worlds = np.array([rna.worlds_of(objects, sampler(one)) for one in job.frames])
        for column, obj in enumerate(objects):
            try:
                refuse_non_numbers([obj], worlds[:, [column]], job.frames)
            except BadAnimation as error:
                problems.append(error.problem)
    return problems
