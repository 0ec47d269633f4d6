"""What a bake takes in, what of an earlier one it replaces, and in which order."""

from collections import defaultdict
from typing import Any

from ..clips.clip_library import baked_owners
from ..idle.collect import instanced_root
from ..pipeline.scene_motion import Filter, SceneMotion
from ..stored import bake_record
from ..stored import settings as stored
from ..stored.bake_record import Record

Rounds = dict[Any, dict[str, int]]


def rounds_of(scene: Any, found: SceneMotion, chosen: Filter) -> Rounds:
    """For each bone to bake, its place in the order of baking.

    Bones that were added after a bake rode on its keys in the preview, and go on doing so. Baking
    again then repeats the same motion, and never moves the earlier bones.
    """
    names = defaultdict(list)
    for spring in (spring for rig in found.rigs for spring in rig.springs):
        names[spring.obj].append(spring.bone)
    for obj in found.idles.movers + [one.obj for one in found.animated.attachments]:
        names[obj].append(bake_record.OBJECT)
    for owner in found.animated.owners + [one.obj for one in found.animated.attachments]:
        names[owner].append(bake_record.ANIMATORS)
    earlier: dict[Any, dict[str, int]] = defaultdict(dict)
    for owner in baked_owners(scene):
        earlier[owner] = _record_of(owner).rounds
        if _switched_off(owner, chosen) & earlier[owner].keys():
            names.setdefault(owner, [])
    new = 1 + max((number for one in earlier.values() for number in one.values()), default=0)
    rounds = {obj: {name: earlier[obj].get(name, new) for name in names[obj]} for obj in names}
    # Objects are keyed as they are shown, after all the bones.
    last = max((number for one in rounds.values() for number in one.values()), default=0)
    return {
        obj: one | dict.fromkeys(one.keys() & {bake_record.OBJECT}, last)
        for obj, one in rounds.items()
    }


def _record_of(owner: Any) -> Record:
    take = bake_record.active_bake(owner)
    return bake_record.read(owner, take.action) if take else Record()


def to_redo(owner: Any, names: set[str], chosen: Filter) -> set[str]:
    """The springs ride on the animators, so with those all of an earlier bake is redone."""
    old = _record_of(owner)
    had_animators = bake_record.ANIMATORS in old.rounds and chosen(owner, bake_record.ANIMATORS)
    with_animators = had_animators or bake_record.ANIMATORS in names
    return (
        names
        | _switched_off(owner, chosen)
        | ({*old.rounds, *old.values} if with_animators else set())
    )


def _switched_off(obj: Any, chosen: Filter) -> set[str]:
    """What may be to show the plain animation, and so loses the keys of an earlier bake."""
    if obj.id_type != "OBJECT":
        return {bake_record.ANIMATORS} if chosen(obj, bake_record.ANIMATORS) else set()
    off = {bone.name for bone in stored.spring_bones(obj) if not bone.swaykit_enabled}
    off |= {bake_record.ANIMATORS}
    has_own = obj.swaykit_spring or obj.swaykit_idle or obj.swaykit_base_name or obj.swaykit_attach
    off |= {bake_record.OBJECT} if has_own or instanced_root(obj) else set()
    return {name for name in off if chosen(obj, name)}


def in_round(rounds: Rounds, drafted: dict[Any, Record], number: int, is_live: Filter) -> Filter:
    """What is simulated in a round: its bones, and those that were still live when they joined."""

    def wanted(obj: Any, name: str) -> bool:
        if name == bake_record.ANIMATORS:
            return is_live(obj, name)
        record = drafted.get(obj) or Record()
        own = record.rounds.get(name)
        is_company = name in record.company and (own is None or own > number)
        return rounds.get(obj, {}).get(name) == number or is_company

    return wanted
