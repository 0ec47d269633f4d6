"""This module reads the animators, tweens and attachment of a prop in a map."""

from ...motion.settings import ANIMATOR, CLOCK, TWEEN, Setting, Values
from .. import schemas
from ..files import Json
from ..setup_animators import FADES_SCHEMA, GOAL_SCHEMA, parse_fades, parse_goal
from ..size_limits import ENTRIES, LISTED
from ..validation import Checker, JsonPath, fault_in

_ANIMATOR = {key: ANIMATOR[key] for key in ("priority", "weight")}
_CLOCK = CLOCK | {"name": Setting("name", "Name", "", "Clocks of one name are one clock", "text")}
_TWEEN = {key: setting for key, setting in TWEEN.items() if key not in ("enabled", "property")}
_POINT = Setting("point", "Point", (0.0, 0.0), "A time, and the value then", "vector")


def _parse_point(data: object, where: JsonPath, checker: Checker) -> object:
    """Check one key of an animated weight or speed, which is a pair of a time and a value."""
    if fault := fault_in(_POINT, data):
        checker.refuse(where, fault)
    return data


def _parse_animator(data: object, where: JsonPath, checker: Checker) -> Values:
    keys = (*_ANIMATOR, "clip", "weightKeys", "clock", "fades", "morphTargets")
    entries, at = checker.table(data, where, keys), (*where, "clock")
    clock = checker.table(entries.get("clock", {}), at, (*_CLOCK, "speedKeys"))
    morphs = checker.items(entries.get("morphTargets", []), (*where, "morphTargets"))
    return checker.subset(entries, where, _ANIMATOR) | {
        "weightKeys": checker.parse_list(entries, "weightKeys", where, _parse_point, ENTRIES),
        "clip": checker.name_at(entries, "clip", where),
        "clock": checker.subset(clock, at, _CLOCK)
        | {"speedKeys": checker.parse_list(clock, "speedKeys", at, _parse_point, ENTRIES)},
        "fades": parse_fades(entries.get("fades", []), (*where, "fades"), checker),
        "morphTargets": [checker.index(item, item_path) for item_path, item in morphs],
    }


def _parse_tween(data: object, where: JsonPath, checker: Checker) -> Values:
    entries = checker.table(data, where, (*_TWEEN, "pointer", "to"))
    return checker.subset(entries, where, _TWEEN) | {
        "pointer": checker.name_at(entries, "pointer", where),
        "to": parse_goal(entries.get("to"), (*where, "to"), checker),
    }


def parse(
    entries: Json, where: JsonPath, checker: Checker, transform: dict[str, Setting]
) -> Values:
    """Parse the optional keys "animators", "tweens" and "attachment" of a prop's JSON, `entries`.

    `transform` declares the settings that position an attached prop relative to the glTF node that
    it follows.
    """
    values: Values = {}
    for key, parse_entry in (("animators", _parse_animator), ("tweens", _parse_tween)):
        if key in entries:
            values[key] = checker.parse_list(entries, key, where, parse_entry)
    if "attachment" in entries:
        at = (*where, "attachment")
        attachment = checker.table(entries["attachment"], at, ("prop", "node", *transform))
        values["attachment"] = checker.subset(attachment, at, transform) | {
            "prop": checker.name_at(attachment, "prop", at),
            "node": checker.index_at(attachment, "node", at),
        }
    return values


def prop_schemas(transform: dict[str, Setting]) -> dict[str, Json]:
    """Return the schemas of the keys "animators", "tweens" and "attachment" of a prop."""
    points = schemas.array(schemas.of_setting(_POINT))
    animator = _ANIMATOR | {
        "clip": schemas.NAME,
        "weightKeys": points,
        "clock": schemas.table(_CLOCK | {"speedKeys": points}, required=[]),
        "fades": FADES_SCHEMA,
        "morphTargets": schemas.array(schemas.INDEX),
    }
    tween = _TWEEN | {"pointer": schemas.NAME, "to": GOAL_SCHEMA}
    attachment = transform | {"prop": schemas.NAME, "node": schemas.INDEX}
    return {
        "animators": schemas.array(schemas.table(animator, required=["clip"]), LISTED),
        "tweens": schemas.array(schemas.table(tween, required=["pointer", "to"]), LISTED),
        "attachment": schemas.table(attachment, required=["prop", "node"]),
    }
