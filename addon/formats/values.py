"""Settings as JSON values: checking them against their declarations, and their schema."""

import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from ..errors import SwaykitError, nearest
from ..motion.settings import COLLIDER, LARGEST, Setting, Values, defaults

Where = tuple[str | int, ...]
"""The keys that lead to a value."""

INDEX_SCHEMA = {"type": "integer", "minimum": 0}
NAME_SCHEMA = {"type": "string", "minLength": 1}

_COLOR = "^#[0-9a-fA-F]{6}$"
_COUNTS = {2: "two", 3: "three", 4: "four"}


def show(where: Where) -> str:
    """A path such as `objects.Fox.springs["Tail.001"].mass`."""
    steps = (
        f".{key}" if str(key).isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
        for key in where
    )
    return "".join(steps).removeprefix(".") or "the file"


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else text[:37] + "..."


def _is_number(value: Any, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def is_line(value: Any) -> bool:
    """Whether it is text with no control characters, which Blender can store."""
    return isinstance(value, str) and not re.search("[\x00-\x1f\ud800-\udfff]", value)


def _is_ball(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"name", "radius"}
        and isinstance(value["name"], str)
        and _is_number(value["radius"], *COLLIDER["radius"].limits)
    )


def wanted(setting: Setting) -> str:
    """What a setting accepts, in words."""
    low, high = setting.limits
    if setting.kind == "number":
        if low == -LARGEST:
            return "a number"
        return f"a number, {low:g} or more" if high == LARGEST else f"a number, {low:g} to {high:g}"
    if setting.kind in ("vector", "direction"):
        rule = ", not all 0" if setting.kind == "direction" else ", 0 or more" * (low == 0)
        return f"{_COUNTS[len(setting.default)]} numbers{rule}"
    return {
        "switch": "true or false",
        "text": "one line of text",
        "color": 'a color such as "#ff8800"',
        "names": "a list of bone names",
        "targets": 'a list of object names, or of {"name": ..., "radius": ...}',
        "choice": " or ".join(map(json.dumps, setting.choices)),
    }[setting.kind]


def fault_in(setting: Setting, value: Any) -> str | None:
    """Why a setting cannot have this value, if it cannot."""
    if value is None and (setting.default is None or setting.takes_null):
        return None
    if setting.kind == "number":
        valid = _is_number(value, *setting.limits)
    elif setting.kind == "switch":
        valid = isinstance(value, bool)
    elif setting.kind == "choice":
        valid = value in setting.choices
    elif setting.kind == "text":
        valid = is_line(value)
    elif setting.kind == "color":
        valid = isinstance(value, str) and bool(re.fullmatch(_COLOR, value))
    elif setting.kind in ("names", "targets"):
        valid = isinstance(value, list | tuple) and all(
            isinstance(one, str) or (setting.kind == "targets" and _is_ball(one)) for one in value
        )
    else:
        valid = (
            isinstance(value, list | tuple)
            and len(value) == len(setting.default)
            and all(_is_number(part, *setting.limits) for part in value)
            and (setting.kind == "vector" or bool(np.array(value, np.float32).any()))
        )
    if valid:
        return None
    fault = f"must be {wanted(setting)}, not {_brief(value)}"
    if _is_number(value, -np.inf, np.inf) and abs(value) > LARGEST:
        return f"{fault}; no number may pass {LARGEST:g}"
    if setting.kind == "choice" and isinstance(value, str):
        return fault + nearest(value, setting.choices)
    return fault


def faults_in(values: Values, declared: dict[str, Setting]) -> list[str]:
    faults = ((key, fault_in(declared[key], values[key])) for key in values if key in declared)
    return [f"{key} {fault}" for key, fault in faults if fault]


class Checker:
    """Reads parsed JSON, and collects every fault with its path."""

    def __init__(self) -> None:
        self.faults: list[str] = []

    def refuse(self, where: Where, text: str) -> None:
        self.faults.append(f"{show(where)}: {text}")

    def table(self, value: Any, where: Where, keys: Collection[str] | None = None) -> Values:
        """A JSON object, less any keys that are not among `keys`."""
        if not isinstance(value, dict):
            self.refuse(where, f"must be an object in braces, not {_brief(value)}")
            return {}
        if keys is None:
            return value
        for key in value:
            if key not in keys:
                self.refuse((*where, key), "unknown key" + nearest(key, keys))
        return {key: entry for key, entry in value.items() if key in keys}

    def items(self, value: Any, where: Where) -> list[tuple[Where, Any]]:
        """The entries of a JSON list, each with its path."""
        if not isinstance(value, list | tuple):
            self.refuse(where, f"must be a list in square brackets, not {_brief(value)}")
            return []
        return [((*where, number), entry) for number, entry in enumerate(value)]

    def name(self, value: Any, where: Where) -> str:
        if not (is_line(value) and value):
            self.refuse(where, f"must be a name, not {_brief(value)}")
            return ""
        return value

    def index(self, value: Any, where: Where) -> int:
        if type(value) is not int or value < 0:
            self.refuse(where, f"must be an index, not {_brief(value)}")
        return value

    def has_version(self, data: Any, version: int) -> bool:
        """A file that gives none is taken to be of this one."""
        given = data.get("version", version) if isinstance(data, dict) else version
        if isinstance(given, bool) or given != version:
            self.refuse(("version",), f"this Swaykit reads version {version}, not {given!r:.40}")
            return False
        return True

    def raise_faults(self, start: str) -> None:
        if self.faults:
            raise SwaykitError(*(start + fault for fault in self.faults))

    def settings(self, value: Any, where: Where, declared: dict[str, Setting]) -> Values:
        """The valid settings in a JSON object."""
        values = {}
        for key, entry in self.table(value, where, declared).items():
            if fault := fault_in(declared[key], entry):
                self.refuse((*where, key), fault)
            elif entry is None:
                values[key] = declared[key].default
            else:
                values[key] = tuple(entry) if isinstance(entry, list) else entry
        return values

    def part(self, entries: Values, where: Where, declared: dict[str, Setting]) -> Values:
        """Those of an object's entries that are these settings, with their defaults."""
        own = {key: value for key, value in entries.items() if key in declared}
        return defaults(declared) | self.settings(own, where, declared)


def schema_of(setting: Setting) -> dict[str, Any]:
    number = {"type": "number", "minimum": setting.limits[0], "maximum": setting.limits[1]}
    size = len(setting.default) if isinstance(setting.default, tuple) else 0
    vector = {"type": "array", "items": number, "minItems": size, "maxItems": size}
    shapes: dict[str, dict[str, Any]] = {
        "number": number,
        "switch": {"type": "boolean"},
        "vector": vector,
        "direction": vector | {"not": {"const": [0] * size}},
        "text": {"type": "string"},
        "color": {"type": "string", "pattern": _COLOR},
        "choice": {"enum": list(setting.choices)},
        "names": {"type": "array", "items": {"type": "string"}},
    }
    if setting.kind == "targets":
        parts = {"name": {"type": "string"}, "radius": schema_of(COLLIDER["radius"])}
        ball = closed_schema(parts, required=list(parts))
        shapes["targets"] = {"type": "array", "items": {"anyOf": [{"type": "string"}, ball]}}
    schema = shapes[setting.kind]
    if setting.default is None or setting.takes_null:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return {"description": setting.tooltip} | schema


def closed_schema(properties: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False} | more


def settings_schema(declared: dict[str, Setting], **more: Any) -> dict[str, Any]:
    return closed_schema({key: schema_of(setting) for key, setting in declared.items()}, **more)


def with_keys(declared: dict[str, Setting], required: list[str], **more: Any) -> dict[str, Any]:
    """The schema of some settings and some other keys."""
    schema = settings_schema(declared, required=required)
    schema["properties"] |= more
    return schema
