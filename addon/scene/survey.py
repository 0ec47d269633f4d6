"""Finds what moves in a scene, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import properties
from ..errors import Problem, SwaykitError
from ..formats.values import fault_in
from ..motion.settings import IDLE, SCENE, SPRING, Setting, Values
from ..properties import SPRINGS
from . import actions, helper, records, setup
from .timeline import Timeline

# Constraints that act on a bone's own channels when they are in local space.
_LOCAL_CONSTRAINTS = {
    *(f"{verb}_{part}" for verb in ("COPY", "LIMIT") for part in ("LOCATION", "ROTATION", "SCALE")),
    "COPY_TRANSFORMS",
    "TRANSFORM",
}


@dataclass(frozen=True)
class Spring:
    obj: Any
    bone: str
    settings: Values
    parent: int
    """The spring of the same rig that carries this one, or -1."""
    tip_bone: str | None
    """The child whose head is the tip, or None for the bone's own tail."""
    constrained: bool
    pinned: bool
    """A constraint holds it in place against its parent's swing, so an offset is not enough."""
    inherits_rotation: bool
    inherits_scale: bool
    mode: str
    locks: tuple[bool, ...]

    @property
    def owner(self) -> Any:
        return self.obj.pose.bones[self.bone]


@dataclass(frozen=True)
class Rig:
    """Springs that are simulated together: an armature's, with those of what hangs from it."""

    springs: tuple[Spring, ...]
    keyed: frozenset[str]
    """The settings that have keys or drivers."""

    @property
    def objects(self) -> list[Any]:
        return list(dict.fromkeys(spring.obj for spring in self.springs))


@dataclass(frozen=True)
class Idler:
    obj: Any
    settings: Values


@dataclass
class Survey:
    """An object with an error is left out of the rigs and idlers."""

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


def _active_constraints(owner: Any) -> list[Any]:
    return [one for one in helper.artists_constraints(owner) if one.enabled]


def _is_pinned(bone: Any) -> bool:
    return any(
        one.type not in _LOCAL_CONSTRAINTS or one.owner_space != "LOCAL"
        for one in _active_constraints(bone)
    )


def _bones_under_ik(obj: Any) -> set[str]:
    names: set[str] = set()
    for bone in obj.pose.bones:
        for one in bone.constraints:
            if one.type in ("IK", "SPLINE_IK") and one.enabled and one.influence > 0:
                chain = [bone, *bone.parent_recursive][not getattr(one, "use_tail", True) :]
                names.update(link.name for link in chain[: one.chain_count or None])
    return names


def _locks(bone: Any) -> tuple[bool, ...]:
    is_euler = len(bone.rotation_mode) == 3
    return tuple(bone.lock_rotation) if is_euler else (False, False, False)


def _tip_bone(bone: Any) -> str | None:
    head, near = bone.head_local, 1e-4 * bone.length
    return next((one.name for one in bone.children if (one.head_local - head).length > near), None)


def _springs_of(obj: Any, wanted: Filter, problems: list[Problem]) -> dict[str, Values]:
    """The settings of the bones that can swing."""
    bones = [
        one for one in setup.spring_bones(obj) if one.swaykit_enabled and wanted(obj, one.name)
    ]
    under_ik = _bones_under_ik(obj) if bones else set()
    found = {}
    for bone in bones:
        values = SPRINGS.read(bone)
        problems += [Problem(obj.name, bone.name, text) for text in _faults(values, SPRING)]
        if bone.name in under_ik:
            text = "IK overrules this spring. Put the spring on a bone that copies this one"
            problems.append(Problem(obj.name, bone.name, text, is_error=False))
        elif all(_locks(bone)):
            text = "all three rotation axes are locked, so it cannot swing"
            problems.append(Problem(obj.name, bone.name, text, is_error=False))
        else:
            found[bone.name] = values
    return found


def _above(obj: Any, bone: Any) -> tuple[Any, Any]:
    """The object and pose bone that a pose bone, or with None an object, is parented to."""
    if bone is not None:
        return obj, bone.parent
    parent = obj.parent
    if parent and parent.pose and obj.parent_type == "BONE":
        return parent, parent.pose.bones.get(obj.parent_bone)
    return parent, None


Key = tuple[Any, str]


def _carrier(key: Key, swinging: dict[Key, Values]) -> tuple[Key | None, bool]:
    """The nearest spring above one, and whether its rotation comes all the way down."""
    obj, bone = key[0], key[0].pose.bones[key[1]]
    inherits = True
    while True:
        inherits = inherits and (bone is None or bone.bone.use_inherit_rotation)
        obj, bone = _above(obj, bone)
        if obj is None:
            return None, True
        if bone is not None and (obj, bone.name) in swinging:
            return (obj, bone.name), inherits
        if bone is not None and _is_pinned(bone):
            return None, True


def _rigs(swinging: dict[Key, Values]) -> list[Rig]:
    carriers = {key: _carrier(key, swinging) for key in swinging}
    leaders = {obj: obj for obj, _ in swinging}
    for (obj, _), (carrier, _) in carriers.items():
        if carrier and carrier[0] != obj:
            leaders[obj] = carrier[0]

    # Pose bones come parents first, so only the objects need sorting.
    lines = {}
    for obj in leaders:
        lines[obj] = [obj]
        while leaders[lines[obj][-1]] != lines[obj][-1]:
            lines[obj].append(leaders[lines[obj][-1]])
    groups = defaultdict(list)
    for key in sorted(swinging, key=lambda key: len(lines[key[0]])):
        groups[lines[key[0]][-1]].append(key)

    rigs = []
    for keys in groups.values():
        numbers = {key: number for number, key in enumerate(keys)}
        springs = [
            _spring(key, swinging[key], numbers.get(carriers[key][0], -1), carriers[key][1])  # type: ignore[arg-type]
            for key in keys
        ]
        paths = {path for obj in {key[0] for key in keys} for path in actions.animated_paths(obj)}
        names = {path.rpartition(".")[2] for path in paths}
        keyed = frozenset(key for key in SPRING if SPRINGS.name(key) in names)
        rigs.append(Rig(tuple(springs), keyed))
    return rigs


def _spring(key: Key, settings: Values, parent: int, inherits_rotation: bool) -> Spring:
    bone = key[0].pose.bones[key[1]]
    constrained = bool(_active_constraints(bone))
    return Spring(
        obj=key[0],
        bone=key[1],
        settings=settings,
        parent=parent,
        tip_bone=_tip_bone(bone.bone),
        constrained=constrained,
        pinned=parent >= 0 and constrained and _is_pinned(bone),
        inherits_rotation=inherits_rotation,
        inherits_scale=bone.bone.inherit_scale == "FULL",
        mode=bone.rotation_mode,
        locks=_locks(bone),
    )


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
    for obj in filter(setup.has_settings, sorted(scene.objects, key=lambda obj: obj.name_full)):
        if obj.library and not records.active_bake(obj):
            text = "is linked, so it cannot move. Make a library override of it, or bake it there"
            found.problems.append(Problem(obj.name, None, text, is_error=False))
        if obj.library:
            continue
        problems: list[Problem] = []
        if obj.swaykit_version > properties.VERSION:
            problems.append(Problem(obj.name, None, "its settings are from a newer Swaykit"))
        springs = _springs_of(obj, wanted, problems)
        idle = setup.idle_settings(obj) if wanted(obj, records.OBJECT) else None
        if idle:
            problems += _idle_problems(obj, idle, timeline)
        found.problems += problems
        if not any(problem.is_error for problem in problems):
            swinging |= {(obj, bone): one for bone, one in springs.items()}
            found.idlers += [Idler(obj, idle)] if idle else []
    found.rigs = _rigs(swinging)
    return found
