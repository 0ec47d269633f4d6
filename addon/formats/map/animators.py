"""The animators, tweens and attachment of a prop in a map."""

from typing import Any

from ...motion.settings import ANIMATOR, CLOCK, FADE, TWEEN, Setting, Values
from ..setup_animators import goal_schema, parse_fades, parse_goal
from ..size_limits import LISTED
from ..validation import (
    INDEX_SCHEMA,
    NAME_SCHEMA,
    Checker,
    Where,
    fault_in,
    list_schema,
    schema_of,
    settings_schema,
    with_keys,
)

_ANIMATOR = {key: ANIMATOR[key] for key in ("priority", "weight")}
_CLOCK = CLOCK | {"name": Setting("name", "Name", "", "Clocks of one name are one clock", "text")}
_TWEEN = {key: one for key, one in TWEEN.items() if key not in ("enabled", "property")}
_POINT = Setting("point", "Point", (0.0, 0.0), "A time, and the value then", "vector")


def _points(entries: Values, key: str, where: Where, checker: Checker) -> Values:
    points = checker.items(entries.get(key, []), (*where, key))
    for at, point in points:
        if fault := fault_in(_POINT, point):
            checker.refuse(at, fault)
    return {key: [point for _, point in points]}


def _animator(data: Any, where: Where, checker: Checker) -> Values:
    keys = (*_ANIMATOR, "clip", "weightKeys", "clock", "fades", "morphTargets")
    entries, at = checker.table(data, where, keys), (*where, "clock")
    clock = checker.table(entries.get("clock", {}), at, (*_CLOCK, "speedKeys"))
    morphs = checker.items(entries.get("morphTargets", []), (*where, "morphTargets"))
    return (
        checker.part(entries, where, _ANIMATOR)
        | _points(entries, "weightKeys", where, checker)
        | {
            "clip": checker.name(entries.get("clip"), (*where, "clip")),
            "clock": checker.part(clock, at, _CLOCK) | _points(clock, "speedKeys", at, checker),
            "fades": parse_fades(entries.get("fades", []), (*where, "fades"), checker),
            "morphTargets": [checker.index(one, place) for place, one in morphs],
        }
    )


def _tween(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(data, where, (*_TWEEN, "pointer", "to"))
    return checker.part(entries, where, _TWEEN) | {
        "pointer": checker.name(entries.get("pointer"), (*where, "pointer")),
        "to": parse_goal(entries.get("to"), (*where, "to"), checker),
    }


def parse(entries: Values, where: Where, checker: Checker, place: dict[str, Setting]) -> Values:
    """From a prop's entries. `place` are the settings that place an attachment."""
    found: Values = {
        key: [
            one(item, at, checker)
            for at, item in checker.items(entries[key], (*where, key), LISTED)
        ]
        for key, one in (("animators", _animator), ("tweens", _tween))
        if key in entries
    }
    if "attachment" in entries:
        at = (*where, "attachment")
        held = checker.table(entries["attachment"], at, ("prop", "node", *place))
        found["attachment"] = checker.part(held, at, place) | {
            "prop": checker.name(held.get("prop"), (*at, "prop")),
            "node": checker.index(held.get("node"), (*at, "node")),
        }
    return found


def schemas(place: dict[str, Setting]) -> dict[str, Any]:
    points = list_schema(schema_of(_POINT))
    animator = with_keys(
        _ANIMATOR,
        ["clip"],
        clip=NAME_SCHEMA,
        weightKeys=points,
        clock=with_keys(_CLOCK, [], speedKeys=points),
        fades=list_schema(settings_schema(FADE), LISTED),
        morphTargets=list_schema(INDEX_SCHEMA),
    )
    tween = with_keys(_TWEEN, ["pointer", "to"], pointer=NAME_SCHEMA, to=goal_schema()["anyOf"][1])
    return {
        "animators": list_schema(animator, LISTED),
        "tweens": list_schema(tween, LISTED),
        "attachment": with_keys(place, ["prop", "node"], prop=NAME_SCHEMA, node=INDEX_SCHEMA),
    }
