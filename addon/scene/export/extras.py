"""This module converts an object's custom properties to JSON, as glTF's `extras` hold them."""

from math import isfinite

from bpy.types import ID, Object

from ...errors import Problem
from ...formats.files import Json
from .own_settings import is_own_setting

# Blender and its own add-ons keep their state under these names, even while those are disabled.
_BLENDERS_OWN = ("_RNA_UI", "cycles", "cycles_visibility")


def _plain(value: object) -> object:
    """Return a custom property's value as JSON, or raise `ValueError` if it has no such form."""
    if isinstance(value, ID):
        return {"name": value.name, "type": type(value).__name__}
    if hasattr(value, "items"):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list) or hasattr(value, "to_list"):
        return list(map(_plain, value))  # type: ignore[call-overload]
    if isinstance(value, bytes) or (isinstance(value, float) and not isfinite(value)):
        raise ValueError
    return value


def extras_of(obj: Object, warnings: list[Problem]) -> Json:
    """Return the custom properties that the artist gave an object, without those of any add-on."""
    extras = {}
    for name, value in obj.items():
        declared = obj.bl_rna.properties.get(name)
        if is_own_setting(name) or name in _BLENDERS_OWN or (declared and declared.is_runtime):
            continue
        try:
            extras[name] = _plain(value)
        except ValueError:
            text = f'its custom property "{name}" is left out: JSON has no bytes, NaN or infinity'
            warnings.append(Problem.warning("extras-left-out", obj.name, text, field=name))
    return extras
