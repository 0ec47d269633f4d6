"""Turns springs and idle motion into keyframes."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..errors import Problem, raise_errors
from ..motion.arrays import Floats
from ..motion.offsets import LOCATION, NO_OFFSET, ROTATION, SCALE, changed_parts, with_offsets
from . import bake_actions, keys, live, records, setup, state
from .bake_actions import Draft
from .bake_objects import bake_objects
from .idle import surface
from .idle.finding import instanced_root
from .keys import KeyWriter
from .rigs import Rig, Spring
from .stage import Stage, staged
from .survey import Survey, not_baked, survey
from .swinging import LOOKAHEAD, Swinging
from .timeline import Timeline, merged

Writers = dict[Any, KeyWriter]


@dataclass
class Baked:
    actions: dict[str, str] = field(default_factory=dict)
    """The new action of each object."""
    kept: list[str] = field(default_factory=list)
    """Earlier baked actions that stay in the file, because the artist has edited them."""
    bones: int = 0
    seas: int = 0
    warnings: list[Problem] = field(default_factory=list)


def _rounds(scene: Any, found: Survey) -> dict[Any, dict[str, int]]:
    """For each bone to bake, its place in the order of baking.

    Bones that were added after a bake rode on its keys in the preview, and go on doing so. Baking
    again then repeats the same motion, and never moves the earlier bones.
    """
    names = defaultdict(list)
    for spring in (spring for rig in found.rigs for spring in rig.springs):
        names[spring.obj].append(spring.bone)
    for obj in found.idles.movers:
        names[obj].append(records.OBJECT)
    earlier: dict[Any, dict[str, int]] = defaultdict(dict)
    for obj in scene.objects:
        if not obj.library and (old := records.active_bake(obj)):
            earlier[obj] = records.read(obj, old.action).rounds
            if _switched_off(obj) & earlier[obj].keys():
                names.setdefault(obj, [])
    new = 1 + max((number for one in earlier.values() for number in one.values()), default=0)
    rounds = {obj: {name: earlier[obj].get(name, new) for name in names[obj]} for obj in names}
    # Objects are keyed as they are shown, after all the bones.
    last = max((number for one in rounds.values() for number in one.values()), default=0)
    return {
        obj: one | dict.fromkeys(one.keys() & {records.OBJECT}, last) for obj, one in rounds.items()
    }


def _switched_off(obj: Any) -> set[str]:
    """What may be to show the plain animation, and so loses the keys of an earlier bake."""
    off = {bone.name for bone in setup.spring_bones(obj) if not bone.swaykit_enabled}
    has_own = obj.swaykit_spring or obj.swaykit_idle or obj.swaykit_base_name
    return off | ({records.OBJECT} if has_own or instanced_root(obj) else set())


def _is_in_round(rounds: dict[Any, dict[str, int]], number: int, obj: Any, name: str) -> bool:
    return rounds.get(obj, {}).get(name) == number


def bake(scene: Any, timeline: Timeline, frames: Floats) -> Baked:
    """Bake the whole scene, with keys on these frames. All of it, or nothing."""
    with live.suspended(), state.posable(scene), staged(scene) as stage:
        # A bake that the artist has pushed down into the NLA is their animation now.
        found = survey(scene, timeline, not_baked(in_strips_only=True))
        raise_errors(found.problems)
        rounds = _rounds(scene, found)
        for obj in rounds:
            bake_actions.check_bakeable(obj)
        sampled = merged(frames, np.arange(timeline.start, timeline.end + LOOKAHEAD))

        with ExitStack() as undo:
            drafts = {}
            for obj, names in rounds.items():
                records.follow_action_change(obj)
                drafts[obj] = draft = Draft(obj, names.keys() | _switched_off(obj))
                undo.callback(draft.abandon)
                draft.record.rounds |= names
                draft.flatten_nla(scene, sampled, timeline.remap)
            writers = {
                obj: KeyWriter(obj, one.take, one.record, frames * timeline.remap)
                for obj, one in drafts.items()
            }
            stage.set_all(found.idles, [], timeline)
            stage.prepare_idle(sampled)
            objects = _bake_rigs(stage, [], timeline, frames, writers)
            for number in sorted({number for one in rounds.values() for number in one.values()}):
                rigs = survey(scene, timeline, partial(_is_in_round, rounds, number)).rigs
                objects = _bake_rigs(stage, rigs, timeline, frames, writers)
                for obj, draft in drafts.items():
                    records.take_over(obj, draft.record)
            bake_objects(stage, *objects, frames, writers)
            undo.pop_all()

        if stage.idle.idling:
            surface.bake(found.idles.seas, stage.idle.idling.starts, timeline)
        kept = [name for draft in drafts.values() if (name := draft.finish())]
        return Baked(
            actions={obj.name: draft.take.action.name for obj, draft in drafts.items()},
            kept=kept,
            bones=sum(len(rig.springs) for rig in found.rigs),
            seas=sum(bool(surface.baked_modifiers(sea.obj)) for sea in found.idles.seas),
            warnings=found.problems,
        )


def _bake_rigs(
    stage: Stage, rigs: list[Rig], timeline: Timeline, frames: Floats, writers: Writers
) -> tuple[list[Spring], Floats]:
    """Keys the bones. Returns the object springs and their offsets, which are keyed last."""
    if not rigs:
        return [], np.empty((len(frames), 0, len(NO_OFFSET)))
    swinging = Swinging(stage.scene, rigs, timeline, detailed=True)
    cast, is_object = swinging.cast, swinging.cast.bones.is_object
    pieces, first_eulers, of_objects = [], [], []
    changes = np.zeros((len(cast.members), len(NO_OFFSET)), bool)
    with stage.sampling_rigs(rigs) as sampler:
        for samples, offsets in swinging.run(sampler, frames):
            pieces.append(with_offsets(samples.local, offsets))
            first_eulers.append(samples.eulers[0])
            of_objects.append(offsets[:, is_object])
            changes |= changed_parts(offsets)
    local = np.concatenate(pieces)

    for mode in sorted(set(cast.bones.modes[~is_object])):
        slots = np.flatnonzero((cast.bones.modes == mode) & ~is_object)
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
    return [one for one in cast.members if not one.bone], np.concatenate(of_objects)


def is_baked(scene: Any) -> bool:
    return any(records.active_bake(obj) or surface.baked_modifiers(obj) for obj in scene.objects)


def clear(scene: Any) -> list[str]:
    """Clear every bake. Returns the baked actions that stay because the artist has edited them."""
    baked = [obj for obj in scene.objects if records.active_bake(obj) and not obj.library]
    for obj in baked:
        bake_actions.check_bakeable(obj)
    for obj in scene.objects:
        if not obj.library:
            surface.release(obj, baked=True)
    return list(dict.fromkeys(name for obj in baked if (name := bake_actions.clear(obj))))
