"""This module turns declared settings into Blender properties, and reads and writes them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, cast

import numpy as np
from bpy import props
from bpy.types import Object, PoseBone, bpy_struct

from ..motion.settings import NO_PIN, Setting, Values
from . import references
from .callbacks import Update, get_pin_bone, items_of, no_multi_edit, notify, with_multi_edit
from .override_lists import OVERRIDABLE, OVERRIDABLE_LIST, Arguments, editable, resized

_SLIDER_LIMIT = 100
_VECTOR_SUBTYPES = {"m/s": "VELOCITY", "rad": "EULER"}
# Blender cannot show these units beside a number, so the tooltip names them.
_TOOLTIP_UNITS = {"/s²": "Per second squared", "/s": "Per second", "/m": "Per meter"}
_UNITS = {
    "m": "LENGTH",
    "m/s²": "ACCELERATION",
    "m/s": "VELOCITY",
    "rad": "ROTATION",
    "s": "TIME_ABSOLUTE",
}


def enum_items(names: Iterable[str]) -> list[tuple[str, str, str]]:
    """Return the items of an `EnumProperty` that shows each name in Title Case, with no tooltip."""
    return [(name, name.title(), "") for name in names]


def texts(setting: Setting) -> Arguments:
    """Return the `bpy.props` arguments for a setting's label and tooltip."""
    tooltip = ". ".join(filter(None, (setting.tooltip, _TOOLTIP_UNITS.get(setting.unit))))
    return {"name": setting.label + " (°)" * (setting.unit == "°"), "description": tooltip}


def number_arguments(setting: Setting) -> Arguments:
    """Return the `bpy.props` arguments for the range and unit of a number or vector setting."""
    low, high = setting.limits
    # The soft limits bound only the slider. Typing reaches the whole range.
    soft_min, soft_max = setting.slider or (max(low, -_SLIDER_LIMIT), min(high, _SLIDER_LIMIT))
    arguments: Arguments = {"min": low, "max": high, "soft_min": soft_min, "soft_max": soft_max}
    arguments["unit"] = _UNITS.get(setting.unit, "NONE")
    if setting.is_range:
        return arguments | {"precision": 1, "step": 100}
    if setting.kind != "number":
        return arguments | {"subtype": _VECTOR_SUBTYPES.get(setting.unit, "XYZ")}
    subtype = "PERCENTAGE" if setting.unit == "%" else "NONE"
    arguments["subtype"] = "FACTOR" if setting.limits == (0, 1) else subtype
    span = soft_max - soft_min
    return arguments | {"precision": 3 if span <= 0.5 else 2, "step": min(max(span, 1), 100)}


def unset(owner: bpy_struct, name: str) -> None:
    """Remove a property's stored value from its owner, and any custom property of the same name.

    When Blender 5 opens an older file, it copies each add-on property to a custom property.
    """
    owner.property_unset(name)
    owner.pop(name, None)


@lru_cache(4096)
def _shortest_decimal(number: float) -> float:
    # The cache takes -0.0 for 0.0, so both give 0.0.
    return number + 0.0 if number.is_integer() else float(str(np.float32(number)))


@lru_cache(4096)
def _shortest_decimals(numbers: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(map(_shortest_decimal, numbers))


def shortest_value(value: Any) -> Any:
    """Return a property's value as the artist typed it: 0.1 where Blender stores 0.10000000149.

    A float becomes the shortest decimal with the same float32 value. An array becomes a tuple.
    """
    if isinstance(value, float):
        return _shortest_decimal(value)
    return value if isinstance(value, bool | str) else tuple(map(shortest_value, value))


def _read_links(owner: Object | PoseBone) -> tuple[str | Values, ...]:
    """Return a spring's links as a setup file would write them, without the blank ones."""
    ends = references.linked_bones(owner)
    return references.link_entries(owner, ends) if ends else ()


def _read_colliders(owner: Object | PoseBone) -> tuple[str | Values, ...]:
    """Return a spring's colliders as a setup file would write them, without the blank ones."""
    if not (items := items_of(owner, "swaykit_colliders")):
        return ()
    pairs = ((references.collider_name(item), shortest_value(item.radius)) for item in items)
    return tuple({"name": name, "radius": size} if size else name for name, size in pairs if name)


_REFERENCE_READERS: dict[str, Callable[..., object]] = {
    "links": _read_links,
    "colliders": _read_colliders,
    "pinTarget": references.pin_name,
    "pinBone": get_pin_bone,
}
"""These read the spring settings that refer to objects and bones, by key."""


@dataclass(frozen=True)
class SettingGroup:
    """A `SettingGroup` stores related settings as flat properties whose names share a prefix.

    A key is a setting's name in the setup file, such as "airDrag". A name is the name of its
    Blender property, such as "swaykit_air_drag".
    """

    settings: dict[str, Setting]
    prefix: str
    marker: str = ""
    """This names the boolean property that says whether an owner has these settings at all."""
    keyable: Collection[str] = ()
    """These are the keys of the number and vector settings that can be animated."""
    multi_edit: bool = False
    """This says whether an edit in the sidebar is copied to all selected springs."""
    updates: dict[str, Update] = field(default_factory=dict)
    """`updates` maps the key of each setting that changes other settings to its callback."""
    searches: dict[str, Callable[..., list[str]]] = field(default_factory=dict)
    """`searches` maps the key of a text setting to the callback that suggests values for it."""

    def name(self, key: str) -> str:
        """Return the name of the Blender property that stores the setting with this key."""
        return self.prefix + self.settings[key].name

    def switch_name(self, key: str) -> str:
        """Return the name of the checkbox that replaces an automatic value with the artist's.

        Only a setting whose default is None has such a checkbox.
        """
        return f"{self.prefix}use_{self.settings[key].name}"

    def properties(self) -> dict[str, object]:
        """Return the `bpy.props` definitions of all the group's properties, by name."""
        marker_definition = props.BoolProperty(**editable("Swaykit", "Has these settings"))
        definitions = {self.marker: marker_definition} if self.marker else {}
        for key, setting in self.settings.items():
            if setting.kind == "name":
                definitions |= references.pin_properties()
                continue
            definitions[self.name(key)] = self._definition(setting)
            if setting.default is None:
                name, label = self.switch_name(key), f"Set {setting.label}"
                update = self._callback(notify, name)
                definitions[name] = props.BoolProperty(**editable(label, setting.tooltip, update))
        return definitions

    def _callback(self, update: Update, name: str) -> Update:
        """Return the update callback to register for the property `name`.

        That is `update`, which is wrapped by `with_multi_edit` if the group has `multi_edit` set.
        """
        return with_multi_edit(update, name) if self.multi_edit else update

    def _definition(self, setting: Setting) -> object:
        """Return the `bpy.props` definition of the property that stores one setting."""
        if item_type := references.ITEM_TYPES.get(setting.kind):
            return props.CollectionProperty(type=item_type, **texts(setting), **OVERRIDABLE_LIST)
        update = self.updates.get(setting.key, notify)
        if setting.key not in NO_PIN:  # A pin holds one tip, so it is edited by itself.
            update = self._callback(update, self.name(setting.key))
        arguments: Arguments = texts(setting) | OVERRIDABLE | {"update": update}
        arguments["default"] = 1 if setting.default is None else setting.default
        if setting.kind == "switch":
            return props.BoolProperty(**arguments)
        if setting.kind == "text":
            if search := self.searches.get(setting.key):
                arguments |= {"search": search, "search_options": {"SUGGESTION"}}
            return props.StringProperty(**arguments)
        if setting.kind == "choice":
            return props.EnumProperty(items=enum_items(setting.choices), **arguments)
        arguments |= number_arguments(setting)
        if setting.key in self.keyable:
            arguments["options"] = {"ANIMATABLE"}
        if setting.kind != "number":
            return props.FloatVectorProperty(size=len(setting.default), **arguments)
        return props.FloatProperty(**arguments)

    @cached_property
    def _readers(self) -> dict[str, Callable[[bpy_struct], object]]:
        """Map each key to a function that reads that setting from an owner.

        A rig has thousands of values to read, so the way to read each setting is chosen once.
        """
        return {key: self._make_reader(key) for key in self.settings}

    @cached_property
    def _lists(self) -> set[str]:
        return {key for key, item in self.settings.items() if item.kind in references.ITEM_TYPES}

    def _make_reader(self, key: str) -> Callable[[bpy_struct], object]:
        setting, name = self.settings[key], self.name(key)
        get, switch_name = attrgetter(name), self.switch_name(key)
        if key in _REFERENCE_READERS:
            return _REFERENCE_READERS[key]
        if setting.default is None:
            return lambda owner: shortest_value(get(owner)) if getattr(owner, switch_name) else None
        if setting.kind in ("switch", "choice", "text"):
            return get
        if setting.kind == "number":
            return lambda owner: _shortest_decimal(get(owner))
        return lambda owner: _shortest_decimals(get(owner)[:])

    def read(self, owner: bpy_struct, keys: Iterable[str] = ()) -> Values:
        """Return an owner's values for the settings with these keys, or by default for all."""
        readers = self._readers
        return {key: readers[key](owner) for key in keys or readers}

    @no_multi_edit()
    def write(self, owner: bpy_struct, values: Values) -> None:
        """Give an owner these settings. The settings that `values` leaves out stay as they are."""
        if self.marker:
            setattr(owner, self.marker, True)
        # Settings with callbacks are written first, because the callbacks change other settings.
        if "pinTarget" in values:
            references.write_pin_target(cast(Object | PoseBone, owner), values["pinTarget"])
        readers = self._readers
        for key in sorted(values, key=self.updates.__contains__, reverse=True):
            # Unchanged values are skipped, except a list: the same names may refer to different
            # objects than the list points to.
            value = values[key]
            if readers[key](owner) == value and not (value and key in self._lists):
                continue
            setting, name = self.settings[key], self.name(key)
            if key in self._lists:
                used, left_over = resized(getattr(owner, name), len(value))
                for item, entry in zip(used, value, strict=True):
                    references.write_item(item, entry)
                for item in left_over:
                    references.write_item(item, "")
                continue
            if setting.default is None:
                setattr(owner, self.switch_name(key), value is not None)
            if value is not None:
                setattr(owner, name, value)

    def names(self) -> list[str]:
        """Return the names of all the Blender properties that the group registers.

        Those are its `marker`, one for each setting, the checkboxes of `switch_name`, and a pin's
        hidden records.
        """
        optional = [key for key, setting in self.settings.items() if setting.default is None]
        markers = [self.marker] if self.marker else []
        records = references.PIN_RECORDS if "pinTarget" in self.settings else ()
        return [
            *markers,
            *map(self.name, self.settings),
            *map(self.switch_name, optional),
            *records,
        ]

    def clear(self, owner: bpy_struct) -> None:
        """Remove all the group's stored values from an owner."""
        for name in self.names():
            unset(owner, name)
