"""This module builds JSON Schemas from the declarations of settings."""

from collections.abc import Mapping

from ..motion.settings import COLLIDER, Setting
from .files import Json
from .size_limits import ENTRIES, LISTED, Limit
from .validation import COLOR_PATTERN

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
INDEX = {"type": "integer", "minimum": 0}
NAME = {"type": "string", "minLength": 1}
STRING = {"type": "string"}


def number(setting: Setting) -> Json:
    """Return the schema of one number within a setting's limits."""
    return {"type": "number", "minimum": setting.limits[0], "maximum": setting.limits[1]}


def of_setting(setting: Setting) -> Json:
    """Return the schema of a setting's value, with the setting's tooltip as its description."""
    size = len(setting.default) if isinstance(setting.default, tuple) else 0
    vector = {"type": "array", "items": number(setting), "minItems": size, "maxItems": size}
    by_kind: dict[str, Json] = {
        "number": number(setting),
        "switch": {"type": "boolean"},
        "vector": vector,
        "direction": vector | {"not": {"const": [0] * size}},
        "text": STRING,
        "color": STRING | {"pattern": COLOR_PATTERN},
        "choice": {"enum": list(setting.choices)},
        "name": STRING,
    }
    if setting.kind == "names":
        elsewhere = table({"object": NAME, "bone": NAME}, required=["object", "bone"])
        by_kind["names"] = array({"anyOf": [STRING, elsewhere]}, LISTED)
    if setting.kind == "targets":
        ball = table({"name": STRING, "radius": COLLIDER["radius"]}, required=["name", "radius"])
        by_kind["targets"] = array({"anyOf": [STRING, ball]}, LISTED)
    schema = by_kind[setting.kind]
    if setting.default is None or setting.takes_null:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return {"description": setting.tooltip} | schema


def array(item: Json, limit: Limit = ENTRIES) -> Json:
    """Return the schema of a JSON list whose entries all match the schema `item`."""
    return {"type": "array", "items": item, "maxItems": limit.most}


def named(item: Json, limit: Limit) -> Json:
    """Return the schema of a JSON object that maps any names to values that match `item`."""
    return {"type": "object", "additionalProperties": item, "maxProperties": limit.most}


def table(entries: Mapping[str, Setting | Json], **keywords: object) -> Json:
    """Return the schema of a JSON object that may have only the keys of `entries`.

    Each entry is a setting or a schema. `keywords`, such as `required`, are added to the result.
    """
    properties = {
        key: of_setting(entry) if isinstance(entry, Setting) else entry
        for key, entry in entries.items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False, **keywords}
