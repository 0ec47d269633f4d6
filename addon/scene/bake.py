"""Turns springs and idle motion into keyframes."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..errors import Problem
from ..motion import rotations
from ..motion.arrays import Floats, inverse
from ..motion.offsets import LOCATION, NO_OFFSET, ROTATION, SCALE, with_offsets
from . import bake_actions, keys, live, records, scratch, state
from .bake_actions import Draft
from .keys import KeyWriter
from .poses import turns_of
from .stage import Stage, staged
from .survey import Idler, Rig, Survey, not_baked, survey
from .swinging import Swinging
from .timeline import Timeline, merged

# The solver looks this many frames past the last one.
_LOOKAHEAD = 5

Writers = dict[Any, KeyWriter]


@dataclass
class Baked:
    actions: dict[str, str] = field(default_factory=dict)
    """The new action of each object."""
    kept: list[str] = field(default_factory=list)
    """Earlier baked actions that stay in the file, because the artist has edited them."""
    bones: int = 0
    warnings: list[Problem] = field(default_factory=list)


def _rounds(found: Survey) -> dict[Any, dict[str, int]]:
    """For each bone to bake, its place in the order of baking.

    Bones that were added after a bake rode on its keys in the preview, and go on doing so. Baking
    again then repeats the same motion, and never moves the earlier bones.
    """
    names = defaultdict(list)
    for spring in (spring for rig in found.rigs for spring in rig.springs):
        names[spring.obj].append(spring.bone)
    for idler in found.idlers:
        names[idler.obj].append(records.OBJECT)
    earlier = {
        obj: records.read(obj, old.action).rounds if (old := records.active_bake(obj)) else {}
        for obj in names
    }
    latest = 1 + max((number for one in earlier.values() for number in one.values()), default=0)
    return {obj: {name: earlier[obj].get(name, latest) for name in names[obj]} for obj in names}


def bake(scene: Any, timeline: Timeline, frames: Floats) -> Baked:
    """Bake the whole scene, with keys on these frames. All of it, or nothing."""
    with live.suspended(), state.posable(scene), staged(scene) as stage:
        # A bake that the artist has pushed down into the NLA is their animation now.
        found = survey(scene, timeline, not_baked(in_strips_only=True))
        found.raise_errors()
        rounds = _rounds(found)
        for obj in rounds:
            bake_actions.check_bakeable(obj)
        sampled = merged(frames, np.arange(timeline.start, timeline.end + _LOOKAHEAD))

        with ExitStack() as undo:
            drafts = {}
            for obj, names in rounds.items():
                records.follow_action_change(obj)
                drafts[obj] = draft = Draft(obj, set(names))
                undo.callback(draft.abandon)
                draft.record.rounds |= names
                draft.flatten_nla(scene, sampled, sampled * timeline.remap)
            writers = {
                obj: KeyWriter(obj, one.take, one.record, frames * timeline.remap)
                for obj, one in drafts.items()
            }
            stage.set_idlers(found.idlers, timeline)
            for number in sorted({number for one in rounds.values() for number in one.values()}):

                def in_round(obj: Any, name: str, number: int = number) -> bool:
                    return rounds.get(obj, {}).get(name) == number

                _bake_rigs(stage, survey(scene, timeline, in_round).rigs, timeline, frames, writers)
                for obj, draft in drafts.items():
                    records.take_over(obj, draft.record)
            _bake_idlers(stage, found.idlers, frames, writers)
            undo.pop_all()

        kept = [name for draft in drafts.values() if (name := draft.finish())]
        return Baked(
            actions={obj.name: draft.take.action.name for obj, draft in drafts.items()},
            kept=kept,
            bones=sum(len(rig.springs) for rig in found.rigs),
            warnings=found.problems,
        )


def _bake_rigs(
    stage: Stage, rigs: list[Rig], timeline: Timeline, frames: Floats, writers: Writers
) -> None:
    if not rigs:
        return
    swinging = Swinging(rigs, timeline, detailed=True)
    cast = swinging.cast
    pieces, first_eulers = [], []
    changes = np.zeros((len(cast.members), len(NO_OFFSET)), bool)
    with stage.sampling([obj for rig in rigs for obj in rig.objects]) as sampler:
        for samples, offsets in swinging.run(sampler, frames):
            pieces.append(with_offsets(samples.local, offsets))
            first_eulers.append(samples.eulers[0])
            changes |= (np.abs(offsets - NO_OFFSET) > 1e-6).any(axis=0)
    local = np.concatenate(pieces)

    for mode in sorted(set(cast.bones.modes)):
        slots = np.flatnonzero(cast.bones.modes == mode)
        curves = keys.in_mode(mode, local[:, slots, ROTATION], first_eulers[0][slots])
        for column, slot in enumerate(slots):
            spring = cast.members[slot]
            writers[spring.obj].transform(
                spring.bone,
                local[:, slot],
                curves[:, column],
                moves=any(changes[slot, LOCATION]),
                scales=any(changes[slot, SCALE]),
                locks=spring.locks,
            )


def _twin_parented(obj: Any) -> Any:
    """An empty whose world matrix is the space that an object's channels are in."""
    twin = scratch.marked(bpy.data.objects.new(".Swaykit", None))
    for name in (
        "parent",
        "parent_type",
        "parent_bone",
        "parent_vertices",
        "matrix_parent_inverse",
    ):
        setattr(twin, name, getattr(obj, name))
    return twin


def _bake_idlers(stage: Stage, idlers: list[Idler], frames: Floats, writers: Writers) -> None:
    if not idlers:
        return
    objects = [idler.obj for idler in idlers]
    twins = {obj: _twin_parented(obj) for obj in objects if obj.parent}
    worlds, spaces = np.tile(np.eye(4), (2, len(frames), len(objects), 1, 1))
    names = ("location", "rotation_quaternion", "rotation_euler", "scale")
    deltas = {name: np.empty((len(frames), len(objects), state.CHANNELS[name])) for name in names}
    starts = []
    try:
        with stage.sampling(objects, whole=list(twins.values())) as sample:
            for row, frame in enumerate(frames):
                depsgraph = sample(frame)
                for column, obj in enumerate(objects):
                    evaluated = obj.evaluated_get(depsgraph)
                    worlds[row, column] = evaluated.matrix_world
                    for name, values in deltas.items():
                        values[row, column] = getattr(evaluated, "delta_" + name)
                    if obj in twins:
                        spaces[row, column] = twins[obj].evaluated_get(depsgraph).matrix_world
                    if row == 0:
                        starts.append(np.array([evaluated.rotation_euler, evaluated.scale]))
    finally:
        scratch.remove(list(twins.values()))

    for column, idler in enumerate(idlers):
        obj, (first_euler, scale) = idler.obj, starts[column]
        own = {name: values[:, column] for name, values in deltas.items()}
        mode = obj.rotation_mode
        turns = turns_of("QUATERNION" if mode == "AXIS_ANGLE" else mode, own)
        matrices = inverse(spaces[:, column]) @ worlds[:, column]
        local = keys.without_deltas(
            obj,
            np.concatenate(rotations.decompose(matrices, scale * own["scale"]), axis=-1),
            np.concatenate([own["location"], turns, own["scale"]], axis=-1),
        )
        writers[obj].transform(
            records.OBJECT,
            local,
            keys.in_mode(mode, local[:, ROTATION], first_euler),
            moves=idler.settings["kind"] == "float" or any(idler.settings["pivot"]),
            scales=False,
        )


def is_baked(scene: Any) -> bool:
    return any(map(records.active_bake, scene.objects))


def clear(scene: Any) -> list[str]:
    """Clear every bake. Returns the baked actions that stay because the artist has edited them."""
    baked = [obj for obj in scene.objects if records.active_bake(obj) and not obj.library]
    for obj in baked:
        bake_actions.check_bakeable(obj)
    return list(dict.fromkeys(name for obj in baked if (name := bake_actions.clear(obj))))
