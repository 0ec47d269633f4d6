"""Animators, clocks, tweens and attachments, as a setup file has them."""

from typing import Any

from ..motion.settings import ANIMATOR, CLOCK, FADE, PLACEMENT, TWEEN, Setting, Values, defaults
from .shared_settings import changed
from .size_limits import LISTED
from .validation import (
    NAME_SCHEMA,
    Checker,
    Where,
    fault_in,
    list_schema,
    settings_schema,
    with_keys,
)

# A color has the most numbers of any property that can be tweened.
WIDEST = 4

_NUMBER = Setting("to", "To", 0.0, "")


def parse_clock(data: Any, where: Where, checker: Checker) -> Values:
    return defaults(CLOCK) | checker.settings(data, where, CLOCK)


def parse_fades(data: Any, where: Where, checker: Checker) -> tuple[Values, ...]:
    entries = checker.items(data, where, LISTED)
    return tuple(defaults(FADE) | checker.settings(one, at, FADE) for at, one in entries)


def _animator(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(data, where, (*ANIMATOR, "action", "clock", "fades"))
    clock, at = entries.get("clock", {}), (*where, "clock")
    return checker.part(entries, where, ANIMATOR) | {
        "action": checker.name(entries.get("action"), (*where, "action")),
        "clock": checker.name(clock, at)
        if isinstance(clock, str)
        else parse_clock(clock, at, checker),
        "fades": parse_fades(entries.get("fades", []), (*where, "fades"), checker),
    }


def parse_animators(data: Any, where: Where, checker: Checker) -> tuple[Values, ...]:
    return tuple(_animator(entry, at, checker) for at, entry in checker.items(data, where, LISTED))


def parse_goal(data: Any, where: Where, checker: Checker) -> tuple[float, ...]:
    """The value that a tween goes to."""
    numbers = tuple(data) if isinstance(data, list | tuple) else (data,)
    if not 0 < len(numbers) <= WIDEST or any(fault_in(_NUMBER, one) for one in numbers):
        checker.refuse(where, f"must be a number, or a list of up to {WIDEST}")
    return numbers


def parse_tweens(data: Any, where: Where, checker: Checker) -> tuple[Values, ...]:
    tweens = []
    for at, entry in checker.items(data, where, LISTED):
        entries = checker.table(entry, at, (*TWEEN, "to"))
        goal = parse_goal(entries.get("to"), (*at, "to"), checker)
        tweens.append(checker.part(entries, at, TWEEN) | {"to": goal})
    return tuple(tweens)


def parse_attachment(data: Any, where: Where, checker: Checker) -> Values:
    entries = checker.table(data, where, ("parent", "bone", *PLACEMENT))
    names = {key: checker.name(entries.get(key), (*where, key)) for key in ("parent", "bone")}
    return names | checker.part(entries, where, PLACEMENT)


def _changed(values: Values, declared: dict[str, Setting]) -> Values:
    return changed({key: values[key] for key in declared}, defaults(declared))


def clock_to_json(clock: Values) -> Values:
    return _changed(clock, CLOCK)


def animator_to_json(values: Values) -> Values:
    clock = values["clock"] if isinstance(values["clock"], str) else clock_to_json(values["clock"])
    parts = {"clock": clock, "fades": [_changed(fade, FADE) for fade in values["fades"]]}
    own = {"action": values["action"]} | _changed(values, ANIMATOR)
    return own | {key: part for key, part in parts.items() if part}


def tween_to_json(values: Values) -> Values:
    goal = values["to"]
    return _changed(values, TWEEN) | {"to": goal if goal[1:] else goal[0]}


def attachment_to_json(values: Values) -> Values:
    return {key: values[key] for key in ("parent", "bone")} | _changed(values, PLACEMENT)


def goal_schema() -> dict[str, Any]:
    number = {"type": "number", "minimum": _NUMBER.limits[0], "maximum": _NUMBER.limits[1]}
    return {
        "anyOf": [number, {"type": "array", "items": number, "minItems": 1, "maxItems": WIDEST}]
    }


def schemas() -> dict[str, Any]:
    """For an object's keys."""
    clock = {"anyOf": [settings_schema(CLOCK), NAME_SCHEMA]}
    fades = list_schema(settings_schema(FADE), LISTED)
    animator = with_keys(ANIMATOR, ["action"], action=NAME_SCHEMA, clock=clock, fades=fades)
    tween = with_keys(TWEEN, ["property", "to"], to=goal_schema())
    return {
        "animators": list_schema(animator, LISTED),
        "tweens": list_schema(tween, LISTED),
        "attachment": with_keys(
            PLACEMENT, ["parent", "bone"], parent=NAME_SCHEMA, bone=NAME_SCHEMA
        ),
    }
