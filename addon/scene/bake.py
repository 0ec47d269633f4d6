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
from .animators import storing
from .animators.baking import bake_animators
from .animators.model import Animated
from .bake_actions import Draft
from .bake_objects import bake_objects
from .clips import baked_owners
from .idle import surface
from .idle.finding import instanced_root
from .keys import KeyWriter
from .records import Record
from .rigs import Rig, Spring
from .stage import Stage, staged
from .survey import Filter, Survey, both, everything, not_baked, survey
from .swinging import LOOKAHEAD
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
    for obj in found.idles.movers + [one.obj for one in found.animated.attachments]:
        names[obj].append(records.OBJECT)
    for owner in found.animated.owners:
        names[owner].append(records.ANIMATORS)
    earlier: dict[Any, dict[str, int]] = defaultdict(dict)
    for owner in baked_owners(scene):
        earlier[owner] = _record_of(owner).rounds
        if _switched_off(owner) & earlier[owner].keys():
            names.setdefault(owner, [])
    new = 1 + max((number for one in earlier.values() for number in one.values()), default=0)
    rounds = {obj: {name: earlier[obj].get(name, new) for name in names[obj]} for obj in names}
    # Objects are keyed as they are shown, after all the bones.
    last = max((number for one in rounds.values() for number in one.values()), default=0)
    return {
        obj: one | dict.fromkeys(one.keys() & {records.OBJECT}, last) for obj, one in rounds.items()
    }


def _record_of(owner: Any) -> Record:
    take = records.active_bake(owner)
    return records.read(owner, take.action) if take else Record()


def _to_redo(owner: Any, names: set[str]) -> set[str]:
    """The springs ride on the animators, so with those all of an earlier bake is redone."""
    old = _record_of(owner)
    with_animators = records.ANIMATORS in names | old.rounds.keys()
    return names | _switched_off(owner) | ({*old.rounds, *old.values} if with_animators else set())


def _switched_off(obj: Any) -> set[str]:
    """What may be to show the plain animation, and so loses the keys of an earlier bake."""
    if obj.id_type != "OBJECT":
        return {records.ANIMATORS}
    off = {bone.name for bone in setup.spring_bones(obj) if not bone.swaykit_enabled}
    off |= {records.ANIMATORS} if storing.has_players(obj) else set()
    has_own = obj.swaykit_spring or obj.swaykit_idle or obj.swaykit_base_name or obj.swaykit_attach
    return off | ({records.OBJECT} if has_own or instanced_root(obj) else set())


def _is_in_round(rounds: dict[Any, dict[str, int]], number: int, obj: Any, name: str) -> bool:
    return name != records.ANIMATORS and rounds.get(obj, {}).get(name) == number


def _writers(drafts: dict[Any, Draft], frames: Floats, timeline: Timeline) -> Writers:
    return {
        owner: KeyWriter(owner, one.take, one.record, frames * timeline.remap)
        for owner, one in drafts.items()
    }


def bake(scene: Any, timeline: Timeline, frames: Floats, takes_in: Filter = everything) -> Baked:
    """Bake the scene, with keys on these frames. All of it, or nothing."""
    with live.suspended(), state.posable(scene), staged(scene) as stage:
        # A bake that the artist has pushed down into the NLA is their animation now.
        is_wanted = both(takes_in, not_baked(in_strips_only=True))
        found = survey(scene, timeline, is_wanted)
        raise_errors(found.problems)
        rounds = _rounds(scene, found)
        for obj in rounds:
            bake_actions.check_bakeable(obj)
        sampled = merged(frames, np.arange(timeline.start, timeline.end + LOOKAHEAD))

        with ExitStack() as undo:
            drafts = {}
            for obj, names in rounds.items():
                records.follow_action_change(obj)
                drafts[obj] = draft = Draft(obj, _to_redo(obj, set(names)))
                undo.callback(draft.abandon)
                draft.record.rounds |= names
                draft.flatten_nla(scene, sampled, timeline.remap)
            # With the earlier bake's keys gone, the artist's own values can be read.
            animated = (
                survey(scene, timeline, is_wanted).animated
                if found.animated.objects
                else Animated()
            )
            if animated.players:
                # Springs look past the end, and at every frame.
                moments = sampled if found.rigs else frames
                bake_animators(
                    scene, animated, timeline, moments, _writers(drafts, moments, timeline)
                )
                for obj, draft in drafts.items():
                    records.take_over(obj, draft.record)
            writers = _writers(drafts, frames, timeline)
            stage.set_all(Animated(attachments=animated.attachments), found.idles, [], timeline)
            stage.prepare(sampled)
            if idling := stage.idle.idling:
                for obj in found.idles.movers:
                    drafts[obj].record.start = idling.starts[obj].tolist()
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
    swinging = stage.swinging(rigs, timeline, detailed=True)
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
    return bool(baked_owners(scene)) or any(map(surface.baked_modifiers, scene.objects))


def clear(scene: Any) -> list[str]:
    """Clear every bake. Returns the baked actions that stay because the artist has edited them."""
    baked = baked_owners(scene)
    for obj in baked:
        bake_actions.check_bakeable(obj)
    for obj in scene.objects:
        if not obj.library:
            surface.release(obj, baked=True)
    return list(dict.fromkeys(name for obj in baked if (name := bake_actions.clear(obj))))
