"""This module reads and writes the map, a JSON file that lists props and seas in glTF's axes."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...errors import SwaykitError, nearest
from ...motion.settings import LARGEST, Setting, Values, by_key
from .. import files, schemas, size_limits
from ..files import Json
from ..shared_settings import IDLE_MOTIONS, MAP_COLLIDERS, WAVES_SCHEMA, parse_waves
from ..validation import Checker, JsonPath
from . import animators

VERSION = 1
SUFFIX = ".map.json"
ASSETS = "assets"

_POSITIVE = (0.0, LARGEST)

# fmt: off
_ROTATION_AND_SCALE = (
    Setting("rotation", "Rotation", (0.0, 0.0, 0.0, 1.0), "A quaternion, with w last", "direction"),
    Setting("scale", "Scale", (1.0, 1.0, 1.0), "Along its own axes", "vector"),
)
_OFFSET = Setting("offset", "Offset", (0.0, 0.0, 0.0),
                  "Of its center, in the coordinates of what it is on", "vector")
_COLOR = Setting("color", "Color", "#cccccc", "In sRGB", "color")

TRANSFORM = by_key(
    Setting("position", "Position", (0.0, 0.0), "x and z in the world", "vector"),
    Setting("elevation", "Elevation", 0.0, "y in the world"),
    *_ROTATION_AND_SCALE,
)
LOCAL_TRANSFORM = by_key(_OFFSET, *_ROTATION_AND_SCALE)
SHAPE = by_key(
    Setting("kind", "Kind", "box", "A cylinder stands along its own Y", "choice",
            choices=("box", "sphere", "cylinder")),
    Setting("size", "Size", (1.0, 1.0, 1.0), "Of the box around it", "vector", limits=_POSITIVE),
    _OFFSET,
    _COLOR,
)
SEA = by_key(
    Setting("level", "Level", 0.0, "y of the still water"),
    Setting("center", "Center", (0.0, 0.0), "x and z of the middle of what is drawn", "vector"),
    Setting("size", "Size", (50.0, 50.0), "Of what is drawn, along x and z. The waves have no end",
            "vector", limits=_POSITIVE),
    _COLOR,
)
# fmt: on

_PARTS = ("shape", "idleMotion", "sea", "collider", "animators", "tweens", "attachment")
_REFERENCES = {
    "model": "A GLB, relative to the map",
    "base": "The id of the floating prop that it rides",
    "parent": "The id of the prop whose motion carries it whole",
}


def rounded(value: Any) -> Any:
    """Round every float in a JSON value to the single precision that Blender stores.

    A map that is imported and exported again then has the same numbers.
    """
    if isinstance(value, dict):
        return {key: rounded(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    if not isinstance(value, float):
        return value
    number = float(str(np.float32(value)))
    return int(number) if number.is_integer() else number


def to_bytes(layout: Json) -> bytes:
    """Encode a map's JSON as the contents of its file."""
    return files.json_text(layout, 2)


def read(path: Path) -> Json:
    """Read a map and fill in every default. If it has faults, raise an error that lists them."""
    data, checker, top = files.read_json(path), Checker(f"{path}: "), {}
    if checker.has_version(data, VERSION):
        top = checker.table(data, (), ("$schema", "version", "seas", "props"))
    seas = checker.parse_list(top, "seas", (), _parse_sea, size_limits.SEAS)
    props = {
        checker.name(name, ("props", name)): _parse_prop(entry, ("props", name), checker)
        for name, entry in checker.named(top, "props", size_limits.PROPS).items()
    }
    if not checker.faults:
        _check_references(props, len(seas), checker)
    checker.raise_faults()
    return {"version": VERSION, "seas": seas, "props": props}


def _parse_sea(data: object, where: JsonPath, checker: Checker) -> Values:
    entries = checker.table(data, where, (*SEA, "waves"))
    waves = parse_waves(entries.get("waves", []), (*where, "waves"), checker)
    return checker.subset(entries, where, SEA) | {"waves": waves}


def _parse_collider(data: object, where: JsonPath, checker: Checker) -> Values:
    entries = checker.table(data, where, (*MAP_COLLIDERS.settings, *LOCAL_TRANSFORM, "node"))
    node = {"node": checker.index_at(entries, "node", where)} if "node" in entries else {}
    given = {key: value for key, value in entries.items() if key in MAP_COLLIDERS.settings}
    shape = MAP_COLLIDERS.parse(given, where, checker) or {}
    return shape | node | checker.subset(entries, where, LOCAL_TRANSFORM)


def _parse_prop(data: object, where: JsonPath, checker: Checker) -> Values:
    entries = checker.table(data, where, (*TRANSFORM, *_REFERENCES, *_PARTS))
    prop = entries | checker.subset(entries, where, TRANSFORM)
    prop |= {key: checker.name_at(entries, key, where) for key in _REFERENCES if key in entries}
    if isinstance(data, dict) and ("model" in entries) == ("shape" in entries):
        checker.refuse(where, "needs either a model or a shape")
    if "sea" in entries:
        prop["sea"] = checker.index_at(entries, "sea", where)
    if "shape" in entries:
        prop["shape"] = checker.complete(entries["shape"], (*where, "shape"), SHAPE)
    for key, parse in (("idleMotion", IDLE_MOTIONS.parse), ("collider", _parse_collider)):
        if key in entries:
            prop[key] = parse(entries[key], (*where, key), checker)
    return prop | animators.parse(entries, where, checker, LOCAL_TRANSFORM)


def is_floating(prop: Values) -> bool:
    """Return whether a prop's idle motion is of the kind "float"."""
    return prop.get("idleMotion", {}).get("kind") == "float"


def _check_references(props: dict[str, Values], sea_count: int, checker: Checker) -> None:
    """Record a fault for each prop that refers to a missing sea or prop, or to a bad model path.

    A model must be a .glb file in the map's folder or below it. A prop is carried by its base, its
    parent and the prop that it is attached to. Those references must not form a cycle, or a chain
    that is longer than the size limit.
    """
    floats = {name: prop for name, prop in props.items() if is_floating(prop)}
    carriers = {}
    for name, prop in props.items():
        where, model = ("props", name), PurePosixPath(prop.get("model", "a.glb"))
        is_outside = model.is_absolute() or ".." in model.parts or set(str(model)) & set(":\\")
        if is_outside or model.suffix.lower() != ".glb":
            fault = "must be a .glb file in the map's folder, or below it"
            checker.refuse((*where, "model"), fault)
        if "sea" in prop and prop["sea"] >= sea_count:
            checker.refuse((*where, "sea"), f"must be the index of one of the {sea_count} seas")
        for key, known, what in (("base", floats, "floating prop"), ("parent", props, "prop")):
            if key in prop and prop[key] not in known:
                fault = f'no {what} has the id "{prop[key]}"' + nearest(prop[key], known)
                checker.refuse((*where, key), fault)
        holder = prop.get("attachment", {}).get("prop")
        if holder and "model" not in props.get(holder, ()):
            checker.refuse((*where, "attachment", "prop"), f'no model prop has the id "{holder}"')
        # A prop is carried by its base, by its parent and by the prop that it is attached to.
        carriers[name] = list(filter(None, (prop.get("base"), prop.get("parent"), holder)))
    depths, cycle = size_limits.depths_or_cycle(carriers)
    for name in sorted(cycle):
        checker.refuse(("props", name), "is carried by itself, through bases or parents")
    if deepest := max(depths, key=depths.__getitem__, default=None):
        checker.within(size_limits.PROP_DEPTH, depths[deepest], ("props", deepest))


def schema() -> Json:
    """Return the JSON Schema of a map."""
    prop_keys = TRANSFORM | {
        **{key: {"description": text, **schemas.NAME} for key, text in _REFERENCES.items()},
        "shape": schemas.table(SHAPE),
        "idleMotion": IDLE_MOTIONS.schema(),
        "sea": {"description": "The index of the sea it is on", **schemas.INDEX},
        "collider": MAP_COLLIDERS.schema(**LOCAL_TRANSFORM, node=schemas.INDEX),
        **animators.prop_schemas(LOCAL_TRANSFORM),
    }
    prop = schemas.table(prop_keys, oneOf=[{"required": ["model"]}, {"required": ["shape"]}])
    top_keys: Json = {
        "$schema": schemas.STRING,
        "version": {"const": VERSION},
        "seas": schemas.array(schemas.table(SEA | {"waves": WAVES_SCHEMA}), size_limits.SEAS),
        "props": schemas.named(prop, size_limits.PROPS),
    }
    description = "In glTF's axes: where a description says Z for up, a map has Y"
    header = {**schemas.DIALECT, "title": "Swaykit map", "description": description}
    return header | schemas.table(top_keys)


def models_of_others(path: Path) -> set[str]:
    """Return the model files that are used by the other valid maps in the same folder as `path`."""
    models: set[str] = set()
    for other in path.parent.glob(f"*{SUFFIX}"):
        with suppress(SwaykitError):
            props = read(other)["props"].values() if other.name != path.name else ()
            models.update(prop["model"] for prop in props if "model" in prop)
    return models
