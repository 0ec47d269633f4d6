"""This module checks JSON values against the declarations of settings, and words their faults."""

import json
import re
from collections.abc import Callable, Collection
from typing import TypeGuard, TypeVar

import numpy as np

from ..errors import Problem, SwaykitError, nearest
from ..motion.settings import COLLIDER, LARGEST, Setting, Values, defaults
from .files import Json
from .size_limits import ENTRIES, LISTED, MAX_FAULTS, Limit

JsonPath = tuple[str | int, ...]
"""A `JsonPath` has the keys and indices that lead from the top of a JSON file to a value."""

Item = tuple[JsonPath, object]
"""An `Item` is an entry of a JSON list, preceded by its path."""

Parsed = TypeVar("Parsed")
Parser = Callable[[object, JsonPath, "Checker"], Parsed]
"""A `Parser` is a function that converts the JSON value at a path, and reports its faults."""

COLOR_PATTERN = "^#[0-9a-fA-F]{6}$"
_COUNTS = {2: "two", 3: "three", 4: "four", 16: "sixteen"}


def _path_text(where: JsonPath) -> str:
    """Spell a JSON path for a message, such as `objects.Fox.springs["Tail.001"].mass`."""
    steps = (
        f".{key}" if str(key).isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
        for key in where
    )
    return "".join(steps).removeprefix(".") or "the file"


def _brief(value: object) -> str:
    """Return a value as JSON text for a message, cut to 40 characters."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else text[:37] + "..."


def _is_number(value: object, low: float, high: float) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def is_whole_number(value: object, low: float, high: float) -> TypeGuard[float]:
    """Return whether a value is a whole number within limits. JSON does not tell 1.0 from 1."""
    return _is_number(value, low, high) and value == int(value)


def is_line(value: object) -> TypeGuard[str]:
    """Return whether a value is text that Blender can store, with no control characters."""
    return isinstance(value, str) and not re.search("[\x00-\x1f\ud800-\udfff]", value)


def _is_ball(value: object) -> bool:
    """Return whether an entry in a spring's colliders is a valid `{"name": ..., "radius": ...}`.

    Such an entry makes the spring collide with the named object as if it were a ball.
    """
    if not isinstance(value, dict) or value.keys() != {"name", "radius"}:
        return False
    limits = COLLIDER["radius"].limits
    return isinstance(value["name"], str) and _is_number(value["radius"], *limits)


def _is_link_to_other_armature(value: object) -> bool:
    """Return whether an entry in a spring's links is a valid `{"object": ..., "bone": ...}`."""
    if not isinstance(value, dict) or value.keys() != {"object", "bone"}:
        return False
    return all(isinstance(name, str) and name for name in value.values())


def wanted(setting: Setting) -> str:
    """Describe the values that a setting accepts, such as "a number, 0 to 1"."""
    low, high = setting.limits
    if setting.kind == "number":
        if low == -LARGEST:
            return "a number"
        return f"a number, {low:g} or more" if high == LARGEST else f"a number, {low:g} to {high:g}"
    if setting.is_range:
        return f"two numbers, {low:g} to {high:g}, the least first"
    if setting.kind in ("vector", "direction"):
        rule = ", not all 0" if setting.kind == "direction" else ", 0 or more" * (low == 0)
        return f"{_COUNTS[len(setting.default)]} numbers{rule}"
    return {
        "switch": "true or false",
        "text": "one line of text",
        "color": 'a color such as "#ff8800"',
        "names": 'a list of bone names, or of {"object": ..., "bone": ...}',
        "name": "a name",
        "targets": 'a list of object names, or of {"name": ..., "radius": ...}',
        "choice": " or ".join(map(json.dumps, setting.choices)),
    }[setting.kind]


def fault_in(setting: Setting, value: object) -> str | None:
    """Return a text that says why a setting cannot have a value, or None if the value is valid."""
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
    elif setting.kind == "name":
        valid = isinstance(value, str)
    elif setting.kind == "color":
        valid = isinstance(value, str) and bool(re.fullmatch(COLOR_PATTERN, value))
    elif not isinstance(value, list | tuple):
        valid = False
    elif setting.kind in ("names", "targets"):
        if fault := LISTED.fault(len(value)):
            return fault
        is_entry = _is_ball if setting.kind == "targets" else _is_link_to_other_armature
        valid = all(isinstance(item, str) or is_entry(item) for item in value)
    else:
        valid = (
            len(value) == len(setting.default)
            and all(_is_number(item, *setting.limits) for item in value)
            and (setting.kind == "vector" or bool(np.array(value, np.float32).any()))
            and not (setting.is_range and value[0] > value[1])
        )
    if valid:
        return None
    fault = f"must be {wanted(setting)}, not {_brief(value)}"
    if _is_number(value, -np.inf, np.inf) and abs(value) > LARGEST:
        return f"{fault}; no number may pass {LARGEST:g}"
    if setting.kind == "choice" and isinstance(value, str):
        return fault + nearest(value, setting.choices)
    return fault


def faults_in(values: Values, declared: dict[str, Setting]) -> dict[str, str]:
    """Map the key of each declared setting that has an invalid value to a text that says why."""
    faults = ((key, fault_in(declared[key], values[key])) for key in values if key in declared)
    return {key: f"{key} {fault}" for key, fault in faults if fault}


def invalid_values(
    name: str, faults: dict[str, str], group: str, *, bone: str = "", fix: str = ""
) -> list[Problem]:
    """Return an error about an object for each of the `faults` that `faults_in` gave.

    `group` is what a setup file has before those keys, such as "collider.".
    """
    return [
        Problem.error("invalid-value", name, text, bone=bone, field=group + key, fix=fix)
        for key, text in faults.items()
    ]


def _fault_at(where: JsonPath, code: str, message: str) -> Problem:
    """Return the error at a JSON path. In a setup file, the path names an object, bone or clip."""
    group, name = (where[0], str(where[1])) if len(where) > 1 else ("", "")
    obj, clip = name if group == "objects" else "", name if group == "clips" else ""
    is_bone = obj and len(where) > 3 and where[2] == "springs"
    bone, field = str(where[3]) if is_bone else None, where
    if is_bone:
        field = where[4:] or ("springs",)
    elif obj or clip:
        field = where[2:] or where[:1]
    text = _path_text(field) if field else ""
    return Problem(obj, bone, message, kind="File", code=code, field=text, clip=clip)


class Checker:
    """A `Checker` reads values out of parsed JSON, and collects every fault with its path.

    A method that meets a fault records it and returns a harmless value, so that reading goes on.
    Call `raise_faults` before using what was read.
    """

    def __init__(self, prefix: str = "") -> None:
        """Start with no faults. Each message will begin with `prefix`, which names the file."""
        self.faults: list[str] = []
        self._problems: list[Problem] = []
        self._prefix = prefix

    def refuse(self, where: JsonPath, text: str, code: str = "invalid-value") -> None:
        """Record a fault at a path. Raise all the faults once there are too many to go on."""
        if len(self.faults) >= MAX_FAULTS:
            rest = f"{self._prefix}there are more faults, which are not listed"
            raise SwaykitError(*self._problems, rest, code="more-faults")
        self.faults.append(f"{_path_text(where)}: {text}")
        self._problems.append(_fault_at(where, code, self._prefix + self.faults[-1]))

    def raise_faults(self) -> None:
        """Raise a `SwaykitError` that lists the recorded faults, if there are any."""
        if self._problems:
            raise SwaykitError(*self._problems)

    def within(self, limit: Limit, count: float, where: JsonPath) -> bool:
        """Return whether a count is within a size limit, and record a fault if it is not."""
        if fault := limit.fault(count):
            self.refuse(where, fault, "size-limit")
        return not fault

    def table(self, value: object, where: JsonPath, keys: Collection[str] | None = None) -> Json:
        """Read a JSON object. If `keys` is given, refuse and leave out every other key."""
        if not isinstance(value, dict):
            self.refuse(where, f"must be an object in braces, not {_brief(value)}")
            return {}
        if keys is None:
            return value
        for key in value:
            if key not in keys:
                self.refuse((*where, key), "unknown key" + nearest(key, keys), "unknown-key")
        return {key: entry for key, entry in value.items() if key in keys}

    def named(self, top: Json, key: str, limit: Limit) -> Json:
        """Read the optional JSON object `top[key]`, which maps names that the user chose to values.

        `top` is the whole file's JSON. An object with more entries than `limit` is a fault.
        """
        entries = self.table(top.get(key, {}), (key,))
        return entries if self.within(limit, len(entries), (key,)) else {}

    def items(self, value: object, where: JsonPath, limit: Limit = ENTRIES) -> list[Item]:
        """Return a JSON list's entries, each with its path, or record a fault and return none."""
        if not isinstance(value, list | tuple):
            self.refuse(where, f"must be a list in square brackets, not {_brief(value)}")
            return []
        if not self.within(limit, len(value), where):
            return []
        return [((*where, index), entry) for index, entry in enumerate(value)]

    def parse_list(
        self, parent: Json, key: str, where: JsonPath, parse: Parser[Parsed], limit: Limit = LISTED
    ) -> list[Parsed]:
        """Read the optional list `parent[key]`, and convert each of its entries with `parse`."""
        items = self.items(parent.get(key, []), (*where, key), limit)
        return [parse(item, at, self) for at, item in items]

    def tables(
        self, parent: Json, key: str, where: JsonPath, limit: Limit = ENTRIES
    ) -> list[tuple[JsonPath, Json]]:
        """Read the optional list of JSON objects `parent[key]`, and return each with its path."""
        items = self.items(parent.get(key, []), (*where, key), limit)
        return [(at, self.table(item, at)) for at, item in items]

    def indices(
        self, parent: Json, key: str, where: JsonPath, count: int, limit: Limit = ENTRIES
    ) -> list[int]:
        """Read the optional list `parent[key]` of indices, each of which must be below `count`."""
        items = self.items(parent.get(key, []), (*where, key), limit)
        return [self.index(item, at, count) for at, item in items]

    def name(self, value: object, where: JsonPath) -> str:
        """Read a name, which is one line of text that is not empty."""
        if is_line(value) and value:
            return value
        self.refuse(where, f"must be a name, not {_brief(value)}")
        return ""

    def name_at(self, parent: Json, key: str, where: JsonPath) -> str:
        """Read the required name `parent[key]`, where `where` is the path of `parent`."""
        return self.name(parent.get(key), (*where, key))

    def index(self, value: object, where: JsonPath, count: int | None = None) -> int:
        """Read an index into a list of `count` entries, or into any list if `count` is None."""
        if is_whole_number(value, 0, 2**53 if count is None else count - 1):
            return int(value)
        below = "" if count is None else f" below {count}"
        self.refuse(where, f"must be an index{below}, not {_brief(value)}")
        return 0

    def index_at(self, parent: Json, key: str, where: JsonPath, count: int | None = None) -> int:
        """Read the required index `parent[key]`, where `where` is the path of `parent`."""
        return self.index(parent.get(key), (*where, key), count)

    def has_version(self, data: object, *versions: int) -> bool:
        """Return whether a file's JSON has one of these versions, and record a fault if not.

        A file that has no "version" key is accepted.
        """
        given = data.get("version", versions[0]) if isinstance(data, dict) else versions[0]
        if isinstance(given, bool) or given not in versions:
            text = (
                f"this Swaykit reads version {' or '.join(map(str, versions))}, not {given!r:.40}"
            )
            self.refuse(("version",), text, "unsupported-version")
            return False
        return True

    def settings(self, value: object, where: JsonPath, declared: dict[str, Setting]) -> Values:
        """Read a JSON object of declared settings, and return the valid settings that it gives."""
        values = {}
        for key, entry in self.table(value, where, declared).items():
            if fault := fault_in(declared[key], entry):
                self.refuse((*where, key), fault)
            elif entry is None:
                values[key] = declared[key].default
            else:
                values[key] = tuple(entry) if isinstance(entry, list) else entry
        return values

    def complete(self, value: object, where: JsonPath, declared: dict[str, Setting]) -> Values:
        """Read a JSON object of declared settings, and fill in the defaults of any left out."""
        return defaults(declared) | self.settings(value, where, declared)

    def subset(self, entries: Json, where: JsonPath, declared: dict[str, Setting]) -> Values:
        """Read the declared settings, with defaults, from a JSON object that has other keys too."""
        given = {key: value for key, value in entries.items() if key in declared}
        return self.complete(given, where, declared)
