"""This module splits a bake into passes, and decides what it replaces of an earlier bake.

A pass is a group of targets that are simulated and keyed together, on top of the keyframes of
earlier passes. In the preview, a spring that is added after a bake swings on top of the baked
keyframes. It gets a later pass so that it does the same in the next bake. Baking again then repeats
the same motion, and never moves the bones that were baked earlier.
"""

from collections import defaultdict

from bpy.types import ID, Object, Scene

from ..idle.collect import instanced_root
from ..pipeline.motion_settings import swinging_springs
from ..pipeline.scene_motion import SceneMotion
from ..stored import bake_record
from ..stored import settings as stored
from ..stored.bake_record import BakeRecord
from ..stored.targets import Filter, Kind, Target

Passes = dict[ID, dict[str, int]]
"""This maps each data-block to bake, and each `Target.key` in it, to the number of its pass."""

_OBJECT, _ANIMATORS = Kind.OBJECT.value, Kind.ANIMATORS.value


def plan_passes(scene: Scene, motion: SceneMotion, chosen: Filter) -> Passes:
    """Give each target the pass that it had in the earlier bake, or else a new last one."""
    keys: dict[ID, list[str]] = defaultdict(list)
    attached = [attachment.obj for attachment in motion.animators.attachments]
    for spring in motion.springs:
        keys[spring.obj].append(spring.bone)
    for obj in motion.idle.movers + attached:
        keys[obj].append(_OBJECT)
    for owner in (*motion.animators.owners, *attached):
        keys[owner].append(_ANIMATORS)
    earlier: Passes = defaultdict(dict)
    for owner in bake_record.baked_owners(scene):
        earlier[owner] = bake_record.active_record(owner).passes
        if _may_be_off(owner, chosen) & earlier[owner].keys():
            keys.setdefault(owner, [])
    new = 1 + _last_pass(earlier)
    plan = {owner: {key: earlier[owner].get(key, new) for key in keys[owner]} for owner in keys}
    # Objects are keyed as they are shown, after all the bones.
    last = _last_pass(plan)
    for numbers in plan.values():
        if _OBJECT in numbers:
            numbers[_OBJECT] = last
    return plan


def _last_pass(plan: Passes) -> int:
    return max((number for numbers in plan.values() for number in numbers.values()), default=0)


def to_redo(owner: ID, keys: set[str], chosen: Filter) -> set[str]:
    """Return the `Target.key` of each of an owner's targets that loses its earlier baked keyframes.

    `keys` names the targets that are being baked. Springs swing on top of the animators, so if the
    animators are baked again or removed, all of the owner's earlier bake is redone.
    """
    old = bake_record.active_record(owner)
    had_animators = _ANIMATORS in old.passes and chosen(Target(owner, Kind.ANIMATORS))
    all_keys = {*old.passes, *old.values} if had_animators or _ANIMATORS in keys else set()
    return keys | _may_be_off(owner, chosen) | all_keys


def _may_be_off(owner: ID, chosen: Filter) -> set[str]:
    """Return the `Target.key` of each chosen target that may have been turned off since its bake.

    Their earlier baked keyframes are removed, so that they show the plain animation again.
    """
    keys = {_ANIMATORS}
    if isinstance(obj := owner, Object):
        keys |= {bone.name for bone in stored.spring_bones(obj)} - swinging_springs(obj).keys()
        moves = obj.swaykit_spring or obj.swaykit_idle or obj.swaykit_base_name
        keys |= {_OBJECT} if moves or obj.swaykit_attach or instanced_root(obj) else set()
    return {key for key in keys if chosen(Target.of(owner, key))}


def keyed_in(plan: Passes, number: int) -> set[Target]:
    """Return the targets that get their keyframes in one pass."""
    return {
        Target.of(owner, key) for owner in plan for key in plan[owner] if plan[owner][key] == number
    }


def in_pass(plan: Passes, records: dict[ID, BakeRecord], number: int, stays_live: Filter) -> Filter:
    """Return a filter for the targets that are simulated in the pass with this `number`.

    Those are the targets that the pass keys, and the spring bones that an earlier, partial bake
    simulated along with them but did not key. Animators count if `stays_live` accepts them.
    """
    keyed = keyed_in(plan, number)

    def include(target: Target) -> bool:
        if target.kind is Kind.ANIMATORS:
            return stays_live(target)
        record = records.get(target.owner) or BakeRecord()
        is_later = record.passes.get(target.key, number + 1) > number
        return target in keyed or (is_later and target.key in record.unkeyed_springs)

    return include
