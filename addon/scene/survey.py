"""Finds what moves in a scene, and what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import properties
from ..errors import Problem, SwaykitError
from ..formats.values import fault_in
from ..motion.settings import COLLIDER, IDLE, SCENE, SPRING, Setting, Values
from ..properties import SPRINGS
from . import colliders, records, setup
from .constraints import Constraints
from .rig_builder import Key, RigBuilder, locks_of
from .rigs import Rig
from .timeline import Timeline


@dataclass(frozen=True)
class Idler:
    obj: Any
    settings: Values


@dataclass
class Survey:
    """An object with a bad value is left out, and so is a link or collider that is missing."""

    rigs: list[Rig] = field(default_factory=list)
    idlers: list[Idler] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def raise_errors(self) -> None:
        if errors := [str(problem) for problem in self.problems if problem.is_error]:
            raise SwaykitError(*errors)


Filter = Callable[[Any, str], bool]
"""Whether to take in a bone of an object, or with `records.OBJECT` its idle motion."""


def _faults(values: Values, declared: dict[str, Setting]) -> list[str]:
    faults = (
        (key, fault_in(declared[key], value)) for key, value in values.items() if key in declared
    )
    return [f"{key} {fault}" for key, fault in faults if fault]


def _springs_of(
    obj: Any, wanted: Filter, constraints: Constraints, problems: list[Problem]
) -> dict[Key, Values]:
    """The settings of what can swing: the object itself, and its bones."""
    owners = {records.OBJECT: obj} if obj.swaykit_spring else {}
    owners |= {bone.name: bone for bone in setup.spring_bones(obj)}
    owners = {
        name: one for name, one in owners.items() if one.swaykit_enabled and wanted(obj, name)
    }
    under_ik = constraints.bones_under_ik(obj) if owners and obj.pose else set()
    found = {}
    for name, owner in owners.items():
        values = SPRINGS.read(owner)
        problems += [Problem(obj.name, name or None, text) for text in _faults(values, SPRING)]
        if name in under_ik:
            text = "IK overrules this spring. Put the spring on a bone that copies this one"
            problems.append(Problem(obj.name, name, text, is_error=False))
        elif name and all(locks_of(owner)):
            text = "all three rotation axes are locked, so it cannot swing"
            problems.append(Problem(obj.name, name, text, is_error=False))
        else:
            found[obj, name] = values
    return found


def _collider_problems(obj: Any, values: Values) -> list[Problem]:
    faults = _faults(values, COLLIDER)
    if values["shape"] == "mesh" and not colliders.has_faces(obj):
        faults.append("a mesh collider needs an object with faces")
    return [Problem(obj.name, None, text) for text in faults]


def _is_skinned(obj: Any) -> bool:
    return any(one.type == "ARMATURE" and one.object for one in obj.modifiers)


def _idle_problems(obj: Any, values: Values, timeline: Timeline) -> list[Problem]:
    if faults := _faults(values, IDLE):
        return [Problem(obj.name, None, text) for text in faults]
    length = timeline.seconds(timeline.end)
    laps = length / values["periodSeconds"]
    if timeline.loops and abs(laps - round(laps)) > 1e-4:
        text = f"periodSeconds {values['periodSeconds']:g} does not divide the {length:g} s loop"
        return [Problem(obj.name, None, text, is_error=False)]
    return []


def not_baked(*, in_strips_only: bool = False) -> Filter:
    baked: dict[Any, set[str]] = {}

    def wanted(obj: Any, name: str) -> bool:
        if obj not in baked:
            baked[obj] = records.baked_names(obj, in_strips_only=in_strips_only)
        return name not in baked[obj]

    return wanted


def survey(scene: Any, timeline: Timeline, wanted: Filter | None = None) -> Survey:
    """By default, everything that is not baked."""
    wanted = wanted or not_baked()
    found = Survey()
    values = {key: one for key, one in setup.scene_settings(scene).items() if one is not None}
    found.problems += [Problem(scene.name, None, text) for text in _faults(values, SCENE)]
    swinging: dict[Key, Values] = {}
    solids: dict[Any, Values] = {}
    constraints = Constraints()
    for obj in filter(setup.has_settings, sorted(scene.objects, key=lambda obj: obj.name_full)):
        problems: list[Problem] = []
        if obj.swaykit_version > properties.VERSION:
            problems.append(Problem(obj.name, None, "its settings are from a newer Swaykit"))
        if collider := setup.collider_settings(obj):
            problems += _collider_problems(obj, collider)
        springs = _springs_of(obj, wanted, constraints, problems)
        idle = setup.idle_settings(obj) if wanted(obj, records.OBJECT) else None
        if idle:
            problems += _idle_problems(obj, idle, timeline)
        if (idle or (obj, records.OBJECT) in springs) and _is_skinned(obj):
            text = "glTF cannot move a skinned mesh by itself. Put the motion on its armature"
            problems.append(Problem(obj.name, None, text, is_error=False))
        if obj.library and (springs or idle):
            text = "is linked, so it cannot move. Make a library override of it, or bake it there"
            problems, springs, idle = [Problem(obj.name, None, text, is_error=False)], {}, None
        found.problems += problems
        if not any(problem.is_error for problem in problems):
            swinging |= springs
            found.idlers += [Idler(obj, idle)] if idle else []
            solids |= {obj: collider} if collider else {}
    if swinging:
        found.rigs = RigBuilder(scene, swinging, solids, constraints, found.problems).rigs()
    return found
