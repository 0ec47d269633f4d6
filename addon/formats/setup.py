"""The setup file: everything that the panels set, as JSON."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import SwaykitError
from ..motion.settings import IDLE, IDLE_PERIODS, SCENE, SPRING, Values, defaults, idle_defaults
from . import files
from .values import Checker, Where, closed_schema, settings_schema

VERSION = 1

# Blender's own limit on frame numbers.
LAST_FRAME = 1_048_574


@dataclass(frozen=True)
class ObjectSetup:
    """One object's settings. Each set of values is complete, defaults included."""

    springs: dict[str, Values] = field(default_factory=dict)
    idle_motion: Values | None = None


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
    entries = checker.table(data, where, ("springs", "idleMotion"))
    springs = {
        bone: defaults(SPRING) | checker.settings(entry, (*where, "springs", bone), SPRING)
        for bone, entry in checker.table(entries.get("springs", {}), (*where, "springs")).items()
    }
    idle_motion = None
    if "idleMotion" in entries:
        idle_motion = _parse_idle(entries["idleMotion"], (*where, "idleMotion"), checker)
    return ObjectSetup(springs, idle_motion)


def _parse_idle(data: Any, where: Where, checker: Checker) -> Values | None:
    faults = len(checker.faults)
    values = checker.settings(data, where, IDLE)
    if "kind" not in values:
        if len(checker.faults) == faults:
            checker.refuse((*where, "kind"), 'is missing; it is "float" or "sway"')
        return None
    complete = idle_defaults(values["kind"])
    for key in values:
        if key not in complete:
            text = f"is a setting of {IDLE[key].only_for}, and this is a {values['kind']}"
            checker.refuse((*where, key), text)
    return complete | values


def _changed(values: Values, usual: Values) -> Values:
    return {key: value for key, value in values.items() if value != usual[key]}


def to_json(setup: Setup) -> dict[str, Any]:
    """Leaves out what has its default."""
    data: dict[str, Any] = {"version": VERSION}
    if setup.scene is not None:
        data["scene"] = _changed(setup.scene, scene_defaults())
    data["objects"] = {name: _object_to_json(one) for name, one in setup.objects.items()}
    return data


def _object_to_json(setup: ObjectSetup) -> dict[str, Any]:
    data: dict[str, Any] = {}
    if setup.springs:
        usual = defaults(SPRING)
        data["springs"] = {bone: _changed(one, usual) for bone, one in setup.springs.items()}
    if motion := setup.idle_motion:
        kind = motion["kind"]
        data["idleMotion"] = {"kind": kind} | _changed(motion, idle_defaults(kind))
    return data


def write(path: Path, setup: Setup) -> None:
    text = json.dumps(to_json(setup), indent=2, ensure_ascii=False, allow_nan=False)
    with files.replacing(path) as draft:
        draft.write_bytes(f"{text}\n".encode())


def schema() -> dict[str, Any]:
    """The JSON Schema of a setup file."""
    idle_kinds = []
    for kind in IDLE_PERIODS:
        one = settings_schema({key: IDLE[key] for key in idle_defaults(kind)}, required=["kind"])
        one["properties"]["kind"] = {"const": kind}
        idle_kinds.append(one)
    scene = settings_schema(SCENE)
    scene["properties"]["resetFrames"] = {
        "description": "Frames at which every spring restarts from the animated pose",
        "type": "array",
        "items": {"type": "integer", "minimum": -LAST_FRAME, "maximum": LAST_FRAME},
    }
    one_object = closed_schema(
        {
            "springs": {"type": "object", "additionalProperties": settings_schema(SPRING)},
            "idleMotion": {"oneOf": idle_kinds},
        }
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Swaykit setup file",
    } | closed_schema(
        {
            "$schema": {"type": "string"},
            "version": {"const": VERSION},
            "scene": scene,
            "objects": {"type": "object", "additionalProperties": one_object},
        }
    )
