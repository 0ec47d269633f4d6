"""The setup file: everything that the panels set, as JSON."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import SwaykitError
from ..motion.settings import (
    COLLIDER,
    IDLE,
    PLACEMENT,
    SCENE,
    SPRING,
    Setting,
    Values,
    collider_defaults,
    defaults,
    idle_defaults,
)
from . import files, presets
from .values import Checker, Where, closed_schema, settings_schema, wanted

VERSION = 1

# Blender's own limit on frame numbers.
LAST_FRAME = 1_048_574


# The names of what a created collider is parented to.
_HOLDERS = ("parent", "bone")


@dataclass(frozen=True)
class _Kinds:
    """Settings of which one says which of the others there are."""

    settings: dict[str, Setting]
    key: str
    defaults: Callable[[str], Values]


_IDLES = _Kinds(IDLE, "kind", idle_defaults)
_COLLIDERS = _Kinds(COLLIDER, "shape", collider_defaults)


@dataclass(frozen=True)
class ObjectSetup:
    """One object's settings. Each set of values is complete, defaults included."""

    springs: dict[str, Values] = field(default_factory=dict)
    idle_motion: Values | None = None
    spring: Values | None = None
    """The spring of the object itself."""
    collider: Values | None = None
    placement: Values | None = None
    """Where to create the collider, if no object has its name."""


@dataclass(frozen=True)
class Setup:
    objects: dict[str, ObjectSetup] = field(default_factory=dict)
    scene: Values | None = None
    """The scene's settings and its `resetFrames`, or None to leave the scene alone."""


def scene_defaults() -> Values:
    """Until `loop` is given, the command line may find out for itself that the scene loops."""
    return defaults(SCENE) | {"resetFrames": (), "loop": None}


def read(path: Path) -> Setup:
    """Refuses a file with any fault, and lists them all."""
    checker = Checker()
    setup = parse(files.parse_json(files.read_bytes(path), path), checker)
    if checker.faults:
        raise SwaykitError(*(f"{path}: {fault}" for fault in checker.faults))
    return setup


def parse(data: Any, checker: Checker) -> Setup:
    version = data.get("version", VERSION) if isinstance(data, dict) else VERSION
    if isinstance(version, bool) or version != VERSION:
        checker.refuse(("version",), f"this Swaykit reads version {VERSION}, not {version!r:.40}")
        return Setup()
    top = checker.table(data, (), ("$schema", "version", "scene", "objects"))
    objects = {
        name: _parse_object(entry, ("objects", name), checker)
        for name, entry in checker.table(top.get("objects", {}), ("objects",)).items()
    }
    return Setup(objects, _parse_scene(top["scene"], checker) if "scene" in top else None)


def _parse_scene(data: Any, checker: Checker) -> Values:
    entries = checker.table(data, ("scene",), scene_defaults())
    frames = entries.pop("resetFrames", [])
    if not isinstance(frames, list | tuple) or not all(
        type(frame) in (int, float) and abs(frame) <= LAST_FRAME and frame == int(frame)
        for frame in frames
    ):
        checker.refuse(("scene", "resetFrames"), "must be a list of whole frame numbers")
        frames = []
    values = checker.settings(entries, ("scene",), SCENE)
    return scene_defaults() | values | {"resetFrames": tuple(sorted(set(map(int, frames))))}


def _parse_object(data: Any, where: Where, checker: Checker) -> ObjectSetup:
    entries = checker.table(data, where, ("springs", "spring", "idleMotion", "collider"))
    springs = {
        bone: _parse_spring(entry, (*where, "springs", bone), checker)
        for bone, entry in checker.table(entries.get("springs", {}), (*where, "springs")).items()
    }
    spring = idle_motion = collider = placement = None
    if "spring" in entries:
        spring = _parse_spring(entries["spring"], (*where, "spring"), checker)
    if "idleMotion" in entries:
        idle_motion = _parse_kind(entries["idleMotion"], (*where, "idleMotion"), checker, _IDLES)
    if "collider" in entries:
        where = (*where, "collider")
        values = checker.table(entries["collider"], where, [*COLLIDER, *PLACEMENT, *_HOLDERS])
        placement = _parse_placement(values, where, checker)
        if isinstance(entries["collider"], dict):
            own = {key: value for key, value in values.items() if key in COLLIDER}
            collider = _parse_kind(own, where, checker, _COLLIDERS)
    return ObjectSetup(springs, idle_motion, spring, collider, placement)


def spring_defaults(fabric: str) -> Values:
    return defaults(SPRING) | presets.fabric(fabric)


def _parse_spring(data: Any, where: Where, checker: Checker) -> Values:
    values = checker.settings(data, where, SPRING)
    return spring_defaults(values.get("fabric", "none")) | values


def _parse_kind(data: Any, where: Where, checker: Checker, kinds: _Kinds) -> Values | None:
    faults = len(checker.faults)
    values = checker.settings(data, where, kinds.settings)
    if kinds.key not in values:
        if len(checker.faults) == faults:
            checker.refuse(
                (*where, kinds.key), f"is missing; it is {wanted(kinds.settings[kinds.key])}"
            )
        return None
    complete = kinds.defaults(values[kinds.key])
    for key in values:
        if key not in complete:
            owners = " and ".join(kinds.settings[key].only_for)
            checker.refuse(
                (*where, key), f"is a setting of {owners}, and this is a {values[kinds.key]}"
            )
    return complete | values


def _parse_placement(values: Values, where: Where, checker: Checker) -> Values | None:
    given = {key: value for key, value in values.items() if key not in COLLIDER}
    if not given:
        return None
    holders = {key: given.pop(key, None) for key in _HOLDERS}
    for key, name in holders.items():
        if not isinstance(name, str | None):
            checker.refuse((*where, key), "must be a name")
    return holders | defaults(PLACEMENT) | checker.settings(given, where, PLACEMENT)


def _changed(values: Values, usual: Values) -> Values:
    return {key: value for key, value in values.items() if value != usual[key]}


def to_json(setup: Setup) -> dict[str, Any]:
    """Leaves out what has its default."""
    data: dict[str, Any] = {"version": VERSION}
    if setup.scene is not None:
        data["scene"] = _changed(setup.scene, scene_defaults())
    data["objects"] = {name: _object_to_json(one) for name, one in setup.objects.items()}
    return data


def _spring_to_json(values: Values) -> Values:
    return _changed(values, spring_defaults(values["fabric"]))


def _kind_to_json(values: Values, kinds: _Kinds) -> Values:
    kind = values[kinds.key]
    return {kinds.key: kind} | _changed(values, kinds.defaults(kind))


def _object_to_json(setup: ObjectSetup) -> dict[str, Any]:
    data: dict[str, Any] = {}
    if setup.springs:
        data["springs"] = {bone: _spring_to_json(one) for bone, one in setup.springs.items()}
    if setup.spring:
        data["spring"] = _spring_to_json(setup.spring)
    if setup.idle_motion:
        data["idleMotion"] = _kind_to_json(setup.idle_motion, _IDLES)
    if setup.collider:
        data["collider"] = _kind_to_json(setup.collider, _COLLIDERS)
        if setup.placement:
            usual = dict.fromkeys(_HOLDERS) | defaults(PLACEMENT) | {"offset": None}
            data["collider"] |= _changed(setup.placement, usual)
    return data


def write(path: Path, setup: Setup) -> None:
    text = json.dumps(to_json(setup), indent=2, ensure_ascii=False, allow_nan=False)
    with files.replacing(path) as draft:
        draft.write_bytes(f"{text}\n".encode())


def _kinds_schema(kinds: _Kinds, **more: Any) -> dict[str, Any]:
    choices = []
    for kind in kinds.settings[kinds.key].choices:
        own = {key: kinds.settings[key] for key in kinds.defaults(kind)}
        choices.append(settings_schema(own, required=[kinds.key]))
        choices[-1]["properties"] |= {kinds.key: {"const": kind}} | more
    return {"oneOf": choices}


def schema() -> dict[str, Any]:
    """The JSON Schema of a setup file."""
    placement = settings_schema(PLACEMENT)["properties"]
    placement |= {key: {"type": ["string", "null"]} for key in _HOLDERS}
    spring = {"$ref": "#/$defs/spring"}
    scene = settings_schema(SCENE)
    scene["properties"]["resetFrames"] = {
        "description": "Frames at which every spring restarts from the animated pose",
        "type": "array",
        "items": {"type": "integer", "minimum": -LAST_FRAME, "maximum": LAST_FRAME},
    }
    one_object = closed_schema(
        {
            "springs": {"type": "object", "additionalProperties": spring},
            "spring": spring,
            "idleMotion": _kinds_schema(_IDLES),
            "collider": _kinds_schema(_COLLIDERS, **placement),
        }
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Swaykit setup file",
        "$defs": {"spring": settings_schema(SPRING)},
    } | closed_schema(
        {
            "$schema": {"type": "string"},
            "version": {"const": VERSION},
            "scene": scene,
            "objects": {"type": "object", "additionalProperties": one_object},
        }
    )
