"""The map: props and seas, in glTF's axes."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...errors import SwaykitError, nearest
from ...motion.settings import LARGEST, Setting, Values, by_key, defaults
from .. import files, size_limits
from ..shared_settings import COLLIDERS, IDLES, parse_waves, waves_schema
from ..validation import (
    INDEX_SCHEMA,
    Checker,
    Where,
    closed_schema,
    list_schema,
    named_schema,
    settings_schema,
)
from . import animators

VERSION = 1
SUFFIX = ".map.json"
ASSETS = "assets"

_SIZES = (0.0, LARGEST)

# fmt: off
_TURN_AND_SCALE = (
    Setting("rotation", "Rotation", (0.0, 0.0, 0.0, 1.0), "A quaternion, with w last", "direction"),
    Setting("scale", "Scale", (1.0, 1.0, 1.0), "Along its own axes", "vector"),
)
_OFFSET = Setting("offset", "Offset", (0.0, 0.0, 0.0),
                  "Of its center, in the coordinates of what it is on", "vector")
_COLOR = Setting("color", "Color", "#cccccc", "In sRGB", "color")

PLACE = by_key(
    Setting("position", "Position", (0.0, 0.0), "x and z in the world", "vector"),
    Setting("elevation", "Elevation", 0.0, "y in the world"),
    *_TURN_AND_SCALE,
)
LOCAL_PLACE = by_key(_OFFSET, *_TURN_AND_SCALE)
SHAPE = by_key(
    Setting("kind", "Kind", "box", "A cylinder stands along its own Y", "choice",
            choices=("box", "sphere", "cylinder")),
    Setting("size", "Size", (1.0, 1.0, 1.0), "Of the box around it", "vector", limits=_SIZES),
    _OFFSET,
    _COLOR,
)
SEA = by_key(
    Setting("level", "Level", 0.0, "y of the still water"),
    Setting("center", "Center", (0.0, 0.0), "x and z of the middle of what is drawn", "vector"),
    Setting("size", "Size", (50.0, 50.0), "Of what is drawn, along x and z. The waves have no end",
            "vector", limits=_SIZES),
    _COLOR,
)
# fmt: on

PLAYERS = ("animators", "tweens", "attachment")
_LINKS = {
    "model": "A GLB, relative to the map",
    "base": "The id of the floating prop that it rides",
    "parent": "The id of the prop whose motion carries it whole",
}


def rounded(value: Any) -> Any:
    """Numbers as Blender can keep them, so that a map which is imported is written the same."""
    if isinstance(value, dict):
        return {key: rounded(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    if not isinstance(value, float):
        return value
    number = float(str(np.float32(value)))
    return int(number) if number.is_integer() else number


def to_bytes(layout: Values) -> bytes:
    return files.json_text(layout, 2)


def read(path: Path) -> Values:
    """A map with every default filled in. Refuses one with any fault, and lists them all."""
    data, checker = files.read_json(path), Checker(f"{path}: ")
    top = {}
    if checker.has_version(data, VERSION):
        top = checker.table(data, (), ("$schema", "version", "seas", "props"))
    listed = checker.items(top.get("seas", []), ("seas",), size_limits.SEAS)
    seas = [_sea(one, at, checker) for at, one in listed]
    props = {
        checker.name(name, ("props", name)): _prop(entry, ("props", name), checker)
        for name, entry in checker.named(
            top.get("props", {}), ("props",), size_limits.PROPS
        ).items()
    }
    if not checker.faults:
        _check_links(props, len(seas), checker)
    checker.raise_faults()
    return {"version": VERSION, "seas": seas, "props": props}


def _sea(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(data, where, (*SEA, "waves"))
    waves = parse_waves(entries.get("waves", []), (*where, "waves"), checker)
    return checker.part(entries, where, SEA) | {"waves": waves}


def _collider(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(data, where, (*COLLIDERS.settings, *LOCAL_PLACE, "node"))
    node = (
        {"node": checker.index(entries.pop("node"), (*where, "node"))} if "node" in entries else {}
    )
    own = {key: value for key, value in entries.items() if key not in LOCAL_PLACE}
    shape = COLLIDERS.parse(own, where, checker) or {}
    return shape | node | checker.part(entries, where, LOCAL_PLACE)


def _prop(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(
        data, where, (*PLACE, *_LINKS, "shape", "idleMotion", "sea", "collider", *PLAYERS)
    )
    prop = entries | checker.part(entries, where, PLACE)
    prop |= {key: checker.name(entries[key], (*where, key)) for key in _LINKS if key in entries}
    if isinstance(data, dict) and ("model" in entries) == ("shape" in entries):
        checker.refuse(where, "needs either a model or a shape")
    if "sea" in entries:
        prop["sea"] = checker.index(entries["sea"], (*where, "sea"))
    if "shape" in entries:
        shape = checker.settings(entries["shape"], (*where, "shape"), SHAPE)
        prop["shape"] = defaults(SHAPE) | shape
    if "idleMotion" in entries:
        prop["idleMotion"] = IDLES.parse(entries["idleMotion"], (*where, "idleMotion"), checker)
    if "collider" in entries:
        prop["collider"] = _collider(entries["collider"], (*where, "collider"), checker)
    return prop | animators.parse(entries, where, checker, LOCAL_PLACE)


def _check_links(props: dict[str, Values], seas: int, checker: Checker) -> None:
    floats = {
        n: one for n, one in props.items() if one.get("idleMotion", {}).get("kind") == "float"
    }
    for name, prop in props.items():
        where, model = ("props", name), PurePosixPath(prop.get("model", "a.glb"))
        leaves = model.is_absolute() or ".." in model.parts or set(str(model)) & set(":\\")
        if leaves or model.suffix.lower() != ".glb":
            checker.refuse(
                (*where, "model"), "must be a .glb file in the map's folder, or below it"
            )
        if "sea" in prop and prop["sea"] >= seas:
            checker.refuse((*where, "sea"), f"must be the index of one of the {seas} seas")
        for key, known, what in (("base", floats, "floating prop"), ("parent", props, "prop")):
            if key in prop and prop[key] not in known:
                text = f'no {what} has the id "{prop[key]}"' + nearest(prop[key], known)
                checker.refuse((*where, key), text)
        holder = prop.get("attachment", {}).get("prop")
        if holder and "model" not in props.get(holder, ()):
            checker.refuse((*where, "attachment", "prop"), f'no model prop has the id "{holder}"')
    depths, ring = size_limits.depths({name: _carriers(prop) for name, prop in props.items()})
    for name in sorted(ring):
        checker.refuse(("props", name), "is carried by itself, through bases or parents")
    if deepest := max(depths, key=depths.__getitem__, default=None):
        checker.within(size_limits.CARRIERS, depths[deepest], ("props", deepest))


def _carriers(prop: Values) -> list[str]:
    holders = [prop["attachment"]["prop"]] if "attachment" in prop else []
    return [prop[key] for key in ("base", "parent") if key in prop] + holders


def schema() -> dict[str, Any]:
    """The JSON Schema of a map."""
    prop = settings_schema(PLACE, oneOf=[{"required": ["model"]}, {"required": ["shape"]}])
    prop["properties"] |= {
        key: {"description": text, "type": "string", "minLength": 1} for key, text in _LINKS.items()
    }
    prop["properties"] |= {
        "shape": settings_schema(SHAPE),
        "idleMotion": IDLES.schema(),
        "sea": {"description": "The index of the sea it is on", "type": "integer", "minimum": 0},
        "collider": COLLIDERS.schema(
            **settings_schema(LOCAL_PLACE)["properties"], node=INDEX_SCHEMA
        ),
    }
    prop["properties"] |= animators.schemas(LOCAL_PLACE)
    sea = settings_schema(SEA)
    sea["properties"]["waves"] = waves_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Swaykit map",
        "description": "In glTF's axes: where a description says Z for up, a map has Y",
    } | closed_schema(
        {
            "$schema": {"type": "string"},
            "version": {"const": VERSION},
            "seas": list_schema(sea, size_limits.SEAS),
            "props": named_schema(prop, size_limits.PROPS),
        }
    )


def models_of_others(path: Path) -> set[str]:
    """The model files that the other maps in a map's folder use."""
    found: set[str] = set()
    for other in path.parent.glob(f"*{SUFFIX}"):
        with suppress(SwaykitError):
            props = read(other)["props"].values() if other.name != path.name else ()
            found.update(prop["model"] for prop in props if "model" in prop)
    return found
