"""Finds what moves in a scene, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ... import properties
from ...errors import Problem
from ...formats.validation import faults_in
from ...motion.settings import COLLIDER, SCENE, SPRING, Values, defaults
from ...properties import SPRINGS
from ...properties.references import relink_duplicates
from ..animators.collect import AnimatorFinder
from ..animators.model import AnimatorSetup
from ..blender import rna
from ..blender.user_constraints import Constraints
from ..idle.collect import IdleFinder
from ..idle.evaluate import IdleSetup
from ..springs.collect import Key, RigBuilder, locks_of
from ..springs.model import Rig
from ..stored import animator_settings, bake_record, colliders
from ..stored import settings as stored
from ..stored.timeline import Timeline

_LINKED = "is linked, so it cannot move. Make a library override of it, or bake it there"


@dataclass
class SceneMotion:
    """An object with a bad value is left out, and so is a link or collider that is missing."""

    rigs: list[Rig] = field(default_factory=list)
    idles: IdleSetup = field(default_factory=IdleSetup)
    animated: AnimatorSetup = field(default_factory=AnimatorSetup)
    problems: list[Problem] = field(default_factory=list)


Filter = Callable[[Any, str], bool]
"""Whether to take in a bone of an object, or `records.OBJECT`, or `records.ANIMATORS`."""


def _springs_of(
    obj: Any, wanted: Filter, constraints: Constraints, problems: list[Problem]
) -> dict[Key, Values]:
    """The settings of what can swing: the object itself, and its bones."""
    owners = {bake_record.OBJECT: obj} if obj.swaykit_spring else {}
    owners |= {bone.name: bone for bone in stored.spring_bones(obj)}
    owners = {
        name: one for name, one in owners.items() if one.swaykit_enabled and wanted(obj, name)
    }
    if owners and obj.pose:
        relink_duplicates(obj)
    under_ik = constraints.bones_under_ik(obj) if owners and obj.pose else set()
    found, usual = {}, defaults(SPRING)
    for name, owner in owners.items():
        values = SPRINGS.read(owner)
        unusual = {key: value for key, value in values.items() if value != usual[key]}
        problems += [
            Problem(obj.name, name or None, text, fix="values")
            for text in faults_in(unusual, SPRING)
        ]
        if name in under_ik:
            text = "IK overrules this spring. Put the spring on a bone that copies this one"
            problems.append(Problem(obj.name, name, text, is_error=False))
        elif name and all(locks_of(owner)):
            text = "all three rotation axes are locked, so it cannot swing"
            problems.append(Problem(obj.name, name, text, is_error=False, fix="locks"))
        else:
            found[obj, name] = values
    return found


def _collider_problems(obj: Any, values: Values) -> list[Problem]:
    faults = faults_in(values, COLLIDER)
    if values["shape"] == "mesh" and not colliders.has_faces(obj):
        faults.append("a mesh collider needs an object with faces")
    return [Problem(obj.name, None, text) for text in faults]


def may_move(obj: Any) -> bool:
    return stored.has_settings(obj) or stored.instanced_by(obj) is not None


def is_skinned(obj: Any) -> bool:
    return any(one.type == "ARMATURE" and one.object for one in obj.modifiers)


def everything(_owner: Any, _name: str) -> bool:
    return True


def no_animators(_owner: Any, name: str) -> bool:
    return name != bake_record.ANIMATORS


def both(one: Filter, other: Filter) -> Filter:
    return lambda owner, name: one(owner, name) and other(owner, name)


def not_baked(*, in_strips_only: bool = False) -> Filter:
    baked: dict[Any, set[str]] = {}

    def wanted(obj: Any, name: str) -> bool:
        if obj not in baked:
            baked[obj] = bake_record.baked_names(obj, in_strips_only=in_strips_only)
        return name not in baked[obj]

    return wanted


def _animated(
    scene: Any, objects: list[Any], wanted: Filter, problems: list[Problem]
) -> AnimatorSetup:
    finder = AnimatorFinder(scene, lambda owner: wanted(owner, bake_record.ANIMATORS), problems)
    for obj in objects:
        if obj.library and (obj.swaykit_attach or animator_settings.has_animators(obj)):
            problems.append(Problem(obj.name, None, _LINKED, is_error=False))
        elif not obj.library:
            if animator_settings.has_animators(obj):
                finder.add(obj)
            if obj.swaykit_attach and wanted(obj, bake_record.OBJECT):
                finder.attach(obj)
    return finder.finish()


def survey(scene: Any, timeline: Timeline, wanted: Filter | None = None) -> SceneMotion:
    """By default, everything that is not baked."""
    wanted = wanted or not_baked()
    found = SceneMotion()
    values = {key: one for key, one in stored.scene_settings(scene).items() if one is not None}
    found.problems += [Problem(scene.name, None, text) for text in faults_in(values, SCENE)]
    swinging: dict[Key, Values] = {}
    solids: dict[Any, Values] = {}
    objects = sorted(filter(may_move, scene.objects), key=lambda obj: obj.name_full)
    found.animated = _animated(scene, objects, wanted, found.problems)
    constraints, idles = Constraints(found.animated.paths()), found.idles
    finder, excluded = IdleFinder(scene, objects, timeline), rna.excluded(scene)
    for obj in objects:
        problems: list[Problem] = []
        if obj.swaykit_version > properties.VERSION:
            problems.append(Problem(obj.name, None, "its settings are from a newer Swaykit"))
        if collider := stored.collider_settings(obj):
            problems += _collider_problems(obj, collider)
        springs = _springs_of(obj, wanted, constraints, problems)
        sea, idler, rider = finder.sea(obj, problems), None, None
        if wanted(obj, bake_record.OBJECT):
            idler, rider = finder.idler(obj, problems), finder.rider(obj, problems)
        if (idler or rider or (obj, bake_record.OBJECT) in springs) and is_skinned(obj):
            text = "glTF cannot move a skinned mesh by itself. Put the motion on its armature"
            problems.append(Problem(obj.name, None, text, is_error=False))
        if obj.library and (springs or idler or rider):
            problems, springs = [Problem(obj.name, None, _LINKED, is_error=False)], {}
            idler = rider = None
        found.problems += problems
        if not any(problem.is_error for problem in problems):
            swinging |= springs
            idles.idlers += [idler] if idler else []
            idles.riders += [rider] if rider else []
            idles.seas += [sea] if sea and obj not in excluded else []
            solids |= {obj: collider} if collider else {}
            if collider and obj in excluded and obj in finder.instanced:
                solids[obj] = collider | {"group": "none"}
    idles.templates = finder.templates
    if idles.seas:
        idles.grounds = {obj: one for obj, one in solids.items() if one["group"] == "world"}
    for obj, collection in sorted(finder.shown_in_step.items(), key=lambda one: one[0].name):
        text = (
            f'the instances of "{collection.name}" take only the idle motion of its one top object.'
            " Make them real to export this motion"
        )
        found.problems.append(Problem(obj.name, None, text, is_error=False))
    for obj in sorted(finder.instanced, key=lambda obj: obj.name):
        if (
            obj.swaykit_collider
            and obj.swaykit_collider_group != "none"
            and (swinging or idles.seas)
        ):
            text = "springs and floats do not meet this collider in instances. Make them real"
            found.problems.append(Problem(obj.name, None, text, is_error=False))
    if swinging:
        played = {(one.obj, bone) for one in found.animated.pose_blends for bone in one.bones}
        found.rigs = RigBuilder(scene, swinging, solids, constraints, found.problems, played).rigs()
    return found
