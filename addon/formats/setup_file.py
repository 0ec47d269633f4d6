"""The setup file: everything that the panels set, as JSON."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..motion.settings import (
    CLIP,
    CLOCK,
    COLLIDER,
    PLACEMENT,
    PROP,
    SCENE,
    SEAS,
    SPRING,
    Setting,
    Values,
    defaults,
)
from . import files, presets, size_limits
from . import setup_animators as animators
from .shared_settings import COLLIDERS, IDLES, changed, parse_waves, waves_schema
from .size_limits import LAST_FRAME
from .validation import (
    NAME_SCHEMA,
    Checker,
    Where,
    closed_schema,
    named_schema,
    schema_of,
    settings_schema,
)

VERSION = 1

# The names of what a created collider is parented to.
_HOLDERS = ("parent", "bone")


_SEA = {
    "preset": Setting(
        "preset", "Preset", "gentle", "Its waves, unless they are given", "choice", choices=SEAS
    )
}

_OBJECT_KEYS = (
    *("springs", "spring", "idleMotion", "collider", "sea", "base", "prop"),
    *("animators", "tweens", "attachment"),
)


@dataclass(frozen=True)
class ObjectSetup:
    """One object's settings. Each set of values is complete, defaults included."""

    springs: dict[str, Values] = field(default_factory=dict)
    idle_motion: Values | str | None = None
    """Its own settings, or the name of a shared motion."""
    spring: Values | None = None
    """The spring of the object itself."""
    collider: Values | None = None
    placement: Values | None = None
    """Where to create the collider, if no object has its name."""
    waves: tuple[Values, ...] | None = None
    """Those of the sea that it is."""
    base: str | None = None
    prop: Values | None = None
    animators: tuple[Values, ...] = ()
    tweens: tuple[Values, ...] = ()
    attachment: Values | None = None


@dataclass(frozen=True)
class Setup:
    objects: dict[str, ObjectSetup] = field(default_factory=dict)
    scene: Values | None = None
    """The scene's settings and its `resetFrames`, or None to leave the scene alone."""
    motions: dict[str, Values] = field(default_factory=dict)
    clocks: dict[str, Values] = field(default_factory=dict)
    clips: dict[str, Values] = field(default_factory=dict)


def scene_defaults() -> Values:
    """Until `loop` is given, the command line may find out for itself that the scene loops."""
    return defaults(SCENE) | {"resetFrames": (), "loop": None}


def read(path: Path) -> Setup:
    """Refuses a file with any fault, and lists them all."""
    checker = Checker(f"{path}: ")
    setup = parse(files.read_json(path), checker)
    checker.raise_faults()
    return setup


def checked(setup: Setup, start: str) -> Setup:
    """Refuses one that could not be read from a file. Each message has this start."""
    checker = Checker(start)
    parse(to_json(setup), checker)
    checker.raise_faults()
    return setup


def parse(data: Any, checker: Checker) -> Setup:
    if not checker.has_version(data, VERSION):
        return Setup()
    top = checker.table(
        data, (), ("$schema", "version", "scene", "motions", "clocks", "clips", "objects")
    )
    parsers = {"motions": IDLES.parse, "clocks": animators.parse_clock, "clips": _parse_clip}
    motions, clocks, clips = (
        {
            checker.name(name, (key, name)): parse_one(entry, (key, name), checker) or {}
            for name, entry in checker.named(top.get(key, {}), (key,), size_limits.SHARED).items()
        }
        for key, parse_one in parsers.items()
    )
    entries = checker.named(top.get("objects", {}), ("objects",), size_limits.OBJECTS)
    if not checker.within(
        size_limits.SPRINGS, sum(map(_spring_count, entries.values())), ("objects",)
    ):
        entries = {}
    objects = {
        name: _parse_object(one, ("objects", name), checker) for name, one in entries.items()
    }
    scene = _parse_scene(top["scene"], checker) if "scene" in top else None
    return Setup(objects, scene, motions, clocks, clips)


def _spring_count(data: Any) -> int:
    springs = data.get("springs") if isinstance(data, dict) else None
    return len(springs) if isinstance(springs, dict) else 0


def _parse_clip(data: Any, where: Where, checker: Checker) -> Values:
    """Its loop may be true or false, as the scene's is."""
    if isinstance(data, dict) and isinstance(data.get("loop"), bool):
        data = data | {"loop": "on" if data["loop"] else "off"}
    return defaults(CLIP) | checker.settings(data, where, CLIP)


def _parse_scene(data: Any, checker: Checker) -> Values:
    entries = checker.table(data, ("scene",), scene_defaults())
    where = "scene", "resetFrames"
    frames = [
        one for _, one in checker.items(entries.pop("resetFrames", []), where, size_limits.SHARED)
    ]
    if not all(
        type(frame) in (int, float) and abs(frame) <= LAST_FRAME and frame == int(frame)
        for frame in frames
    ):
        checker.refuse(where, "must be a list of whole frame numbers")
        frames = []
    values = checker.settings(entries, ("scene",), SCENE)
    return scene_defaults() | values | {"resetFrames": tuple(sorted(set(map(int, frames))))}


def _parse_object(data: Any, where: Where, checker: Checker) -> ObjectSetup:
    entries = checker.table(data, where, _OBJECT_KEYS)

    def optional(key: str, parse: Any) -> Any:
        return parse(entries[key], (*where, key), checker) if key in entries else None

    springs = {
        bone: _parse_spring(entry, (*where, "springs", bone), checker)
        for bone, entry in checker.table(entries.get("springs", {}), (*where, "springs")).items()
    }
    collider, placement = optional("collider", _parse_collider) or (None, None)
    return ObjectSetup(
        springs=springs,
        idle_motion=optional("idleMotion", _parse_idle),
        spring=optional("spring", _parse_spring),
        collider=collider,
        placement=placement,
        waves=optional("sea", _parse_sea),
        base=checker.name(entries["base"], (*where, "base")) if "base" in entries else None,
        prop=optional("prop", _parse_prop),
        animators=optional("animators", animators.parse_animators) or (),
        tweens=optional("tweens", animators.parse_tweens) or (),
        attachment=optional("attachment", animators.parse_attachment),
    )


def _parse_collider(
    data: Any, where: Where, checker: Checker
) -> tuple[Values | None, Values | None]:
    values = checker.table(data, where, [*COLLIDER, *PLACEMENT, *_HOLDERS])
    placement = _parse_placement(values, where, checker)
    own = {key: value for key, value in values.items() if key in COLLIDER}
    return COLLIDERS.parse(own, where, checker) if isinstance(data, dict) else None, placement


@cache
def spring_defaults(fabric: str) -> Values:
    """Do not change what it returns."""
    return defaults(SPRING) | presets.fabric(fabric)


def _parse_spring(data: Any, where: Where, checker: Checker) -> Values:
    values = checker.settings(data, where, SPRING)
    return spring_defaults(values.get("fabric", "none")) | values


def _parse_idle(data: Any, where: Where, checker: Checker) -> Values | str | None:
    return checker.name(data, where) if isinstance(data, str) else IDLES.parse(data, where, checker)


def _parse_sea(data: Any, where: Where, checker: Checker) -> tuple[Values, ...]:
    entries = checker.table(data, where, ("waves", *_SEA))
    waves = entries.pop("waves", None)
    preset = (defaults(_SEA) | checker.settings(entries, where, _SEA))["preset"]
    return presets.sea(preset) if waves is None else parse_waves(waves, (*where, "waves"), checker)


def _parse_prop(data: Any, where: Where, checker: Checker) -> Values:
    return defaults(PROP) | checker.settings(data, where, PROP)


def _parse_placement(values: Values, where: Where, checker: Checker) -> Values | None:
    given = {key: value for key, value in values.items() if key not in COLLIDER}
    if not given:
        return None
    holders = {key: given.pop(key, None) for key in _HOLDERS}
    for key, name in holders.items():
        if not isinstance(name, str | None):
            checker.refuse((*where, key), "must be a name")
    return holders | defaults(PLACEMENT) | checker.settings(given, where, PLACEMENT)


def to_json(setup: Setup) -> dict[str, Any]:
    """Leaves out what has its default."""
    data: dict[str, Any] = {"version": VERSION}
    if setup.scene is not None:
        data["scene"] = changed(setup.scene, scene_defaults())
    if setup.motions:
        data["motions"] = {name: IDLES.to_json(one) for name, one in setup.motions.items()}
    if setup.clocks:
        data["clocks"] = {name: animators.clock_to_json(one) for name, one in setup.clocks.items()}
    if clips := {name: changed(one, defaults(CLIP)) for name, one in setup.clips.items()}:
        data["clips"] = clips
    data["objects"] = {name: _object_to_json(one) for name, one in setup.objects.items()}
    return data


def _spring_to_json(values: Values) -> Values:
    return changed(values, spring_defaults(values["fabric"]))


def _object_to_json(setup: ObjectSetup) -> dict[str, Any]:
    data: dict[str, Any] = {}
    if setup.springs:
        data["springs"] = {bone: _spring_to_json(one) for bone, one in setup.springs.items()}
    if setup.spring:
        data["spring"] = _spring_to_json(setup.spring)
    if motion := setup.idle_motion:
        data["idleMotion"] = motion if isinstance(motion, str) else IDLES.to_json(motion)
    if setup.collider:
        data["collider"] = COLLIDERS.to_json(setup.collider)
        if setup.placement:
            usual = dict.fromkeys(_HOLDERS) | defaults(PLACEMENT) | {"offset": None}
            data["collider"] |= changed(setup.placement, usual)
    if setup.waves is not None:
        data["sea"] = {"waves": setup.waves}
    if setup.base:
        data["base"] = setup.base
    if setup.prop:
        data["prop"] = changed(setup.prop, defaults(PROP))
    if setup.animators:
        data["animators"] = list(map(animators.animator_to_json, setup.animators))
    if setup.tweens:
        data["tweens"] = list(map(animators.tween_to_json, setup.tweens))
    if setup.attachment:
        data["attachment"] = animators.attachment_to_json(setup.attachment)
    return data


def write(path: Path, setup: Setup) -> None:
    files.write_all({path: files.json_text(to_json(setup), 2)})


def schema() -> dict[str, Any]:
    """The JSON Schema of a setup file."""
    placement = settings_schema(PLACEMENT)["properties"]
    placement |= {key: {"type": ["string", "null"]} for key in _HOLDERS}
    spring, idle = {"$ref": "#/$defs/spring"}, {"$ref": "#/$defs/idleMotion"}
    scene, clip = settings_schema(SCENE), settings_schema(CLIP)
    clip["properties"]["loop"]["enum"] += [True, False]
    scene["properties"]["resetFrames"] = {
        "description": "Frames at which every spring restarts from the animated pose",
        "type": "array",
        "items": {"type": "integer", "minimum": -LAST_FRAME, "maximum": LAST_FRAME},
        "maxItems": size_limits.SHARED.most,
    }
    one_object = closed_schema(
        {
            "springs": named_schema(spring, size_limits.SPRINGS),
            "spring": spring,
            "idleMotion": {"anyOf": [idle, NAME_SCHEMA]},
            "collider": COLLIDERS.schema(**placement),
            "sea": closed_schema({"waves": waves_schema(), "preset": schema_of(_SEA["preset"])}),
            "base": NAME_SCHEMA,
            "prop": settings_schema(PROP),
        }
        | animators.schemas()
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Swaykit setup file",
        "$defs": {"spring": settings_schema(SPRING), "idleMotion": IDLES.schema()},
    } | closed_schema(
        {
            "$schema": {"type": "string"},
            "version": {"const": VERSION},
            "scene": scene,
            "motions": named_schema(idle, size_limits.SHARED),
            "clocks": named_schema(settings_schema(CLOCK), size_limits.SHARED),
            "clips": named_schema(clip, size_limits.SHARED),
            "objects": named_schema(one_object, size_limits.OBJECTS),
        }
    )
