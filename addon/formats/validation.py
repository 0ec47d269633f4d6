"""Settings as JSON values: checking them against their declarations, and their schema."""

import json
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from ..errors import SwaykitError, nearest
from ..motion.settings import COLLIDER, LARGEST, Setting, Values, defaults
from . import size_limits
from .size_limits import Limit

Where = tuple[str | int, ...]
"""The keys that lead to a value."""

INDEX_SCHEMA = {"type": "integer", "minimum": 0}
NAME_SCHEMA = {"type": "string", "minLength": 1}

_COLOR = "^#[0-9a-fA-F]{6}$"
_COUNTS = {2: "two", 3: "three", 4: "four", 16: "sixteen"}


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
        if isinstance(value, list | tuple) and (fault := size_limits.LISTED.fault(len(value))):
            return fault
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

    def __init__(self, start: str = "") -> None:
        """Each message has this start, which names the file."""
        self.faults: list[str] = []
        self._start = start

    def refuse(self, where: Where, text: str) -> None:
        """Raises once there are too many faults to go on."""
        if len(self.faults) < size_limits.MOST_FAULTS:
            self.faults.append(f"{show(where)}: {text}")
            return
        self.faults[size_limits.MOST_FAULTS :] = ["there are more faults, which are not listed"]
        self.raise_faults()

    def within(self, limit: Limit, count: float, where: Where) -> bool:
        if fault := limit.fault(count):
            self.refuse(where, fault)
        return not fault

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

    def named(self, value: Any, where: Where, limit: Limit) -> Values:
        """A JSON object whose keys are names."""
        entries = self.table(value, where)
        return entries if self.within(limit, len(entries), where) else {}

    def items(
        self, value: Any, where: Where, limit: Limit = size_limits.ENTRIES
    ) -> list[tuple[Where, Any]]:
        """The entries of a JSON list, each with its path."""
        if not isinstance(value, list | tuple):
            self.refuse(where, f"must be a list in square brackets, not {_brief(value)}")
            return []
        if not self.within(limit, len(value), where):
            return []
        return [((*where, number), entry) for number, entry in enumerate(value)]

    def tables(
        self, holder: Values, key: str, where: Where, limit: Limit = size_limits.ENTRIES
    ) -> list[tuple[Where, Values]]:
        """The JSON objects in a list that may be left out, each with its path."""
        items = self.items(holder.get(key, []), (*where, key), limit)
        return [(at, self.table(item, at)) for at, item in items]

    def indices(
        self, holder: Values, key: str, where: Where, count: int, limit: Limit = size_limits.ENTRIES
    ) -> list[int]:
        """Those in a list that may be left out."""
        items = self.items(holder.get(key, []), (*where, key), limit)
        return [self.index(item, at, count) for at, item in items]

    def name(self, value: Any, where: Where) -> str:
        if not (is_line(value) and value):
            self.refuse(where, f"must be a name, not {_brief(value)}")
            return ""
        return value

    def index(self, value: Any, where: Where, count: int | None = None) -> int:
        """Into a list of `count` entries. JSON does not tell 1.0 from 1."""
        if _is_number(value, 0, 2**53 if count is None else count - 1) and value == int(value):
            return int(value)
        below = "" if count is None else f" below {count}"
        self.refuse(where, f"must be an index{below}, not {_brief(value)}")
        return 0

    def has_version(self, data: Any, version: int) -> bool:
        """A file that gives none is taken to be of this one."""
        given = data.get("version", version) if isinstance(data, dict) else version
        if isinstance(given, bool) or given != version:
            self.refuse(("version",), f"this Swaykit reads version {version}, not {given!r:.40}")
            return False
        return True

    def raise_faults(self, start: str = "") -> None:
        if self.faults:
            raise SwaykitError(*((start or self._start) + fault for fault in self.faults))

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
    if setting.kind in ("names", "targets"):
        schema |= {"maxItems": size_limits.LISTED.most}
    if setting.default is None or setting.takes_null:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return {"description": setting.tooltip} | schema


def list_schema(item: dict[str, Any], limit: Limit = size_limits.ENTRIES) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": limit.most}


def named_schema(item: dict[str, Any], limit: Limit) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": item, "maxProperties": limit.most}


def closed_schema(properties: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False} | more


def settings_schema(declared: dict[str, Setting], **more: Any) -> dict[str, Any]:
    return closed_schema({key: schema_of(setting) for key, setting in declared.items()}, **more)


def with_keys(declared: dict[str, Setting], required: list[str], **more: Any) -> dict[str, Any]:
    """The schema of some settings and some other keys."""
    schema = settings_schema(declared, required=required)
    schema["properties"] |= more
    return schema
