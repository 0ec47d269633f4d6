"""Blender properties made from declared settings."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import zip_longest
from operator import attrgetter
from typing import Any

import bpy
import numpy as np

from ..motion.settings import Setting, Values
from . import references
from .callbacks import items_of, notify, quietly, spreading
from .override_lists import resized

_props: Any = bpy.props

_SLIDER = 100
_SUBTYPES = {"m/s": "VELOCITY", "rad": "EULER"}
# Blender cannot show these beside a number.
_TOLD_UNITS = {"/s²": "Per second squared", "/s": "Per second", "/m": "Per meter"}
_UNITS = {
    "m": "LENGTH",
    "m/s²": "ACCELERATION",
    "m/s": "VELOCITY",
    "rad": "ROTATION",
    "s": "TIME_ABSOLUTE",
}


def _common(label: str, tooltip: str) -> dict[str, Any]:
    return {
        "name": label,
        "description": tooltip,
        "options": set(),
        "override": {"LIBRARY_OVERRIDABLE"},
        "update": notify,
    }


EDITABLE = {"options": set[str](), "override": {"LIBRARY_OVERRIDABLE"}}
LIST = {"options": set[str](), "override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}


def switch(label: str, tooltip: str, default: bool = False) -> Any:
    return bpy.props.BoolProperty(default=default, **_common(label, tooltip))


def unset(owner: Any, name: str) -> None:
    """Opening an older file, Blender 5 also copies each add-on property to a custom one."""
    owner.property_unset(name)
    owner.pop(name, None)


def _slider_for(setting: Setting) -> tuple[float, float]:
    """Typing still reaches the whole range."""
    return max(setting.limits[0], -_SLIDER), min(setting.limits[1], _SLIDER)


@lru_cache(4096)
def _shortest(number: float) -> float:
    return float(str(np.float32(number)))


def as_typed(value: Any) -> Any:
    """Blender keeps 0.1 as 0.10000000149. This is the shortest number that it keeps the same."""
    if isinstance(value, float):
        return value if value.is_integer() else _shortest(value)
    return value if isinstance(value, bool | str) else tuple(map(as_typed, value))


def _entries(items: Any, kind: str) -> tuple[Any, ...]:
    """A list of links or of colliders, as a setup file has it."""
    if not items:
        return ()
    if kind == "names":
        return tuple(filter(None, (item.bone for item in items)))
    named = ((references.target_name(item), as_typed(item.radius)) for item in items)
    return tuple({"name": one, "radius": size} if size else one for one, size in named if one)


@dataclass(frozen=True)
class SettingGroup:
    """A set of settings, stored on one owner under one prefix."""

    settings: dict[str, Setting]
    prefix: str
    marker: str = ""
    """The switch that says whether an owner has these settings at all."""
    keyable: Collection[str] = ()
    spreads: bool = False
    """An edit in a panel reaches all selected springs."""
    updates: dict[str, Callable[[Any, Any], None]] = field(default_factory=dict)

    def name(self, key: str) -> str:
        return self.prefix + self.settings[key].name

    def switch_name(self, key: str) -> str:
        """The switch that overrules a value which Swaykit would work out."""
        return f"{self.prefix}use_{self.settings[key].name}"

    def properties(self) -> dict[str, Any]:
        made = {self.marker: switch("Swaykit", "Has these settings")} if self.marker else {}
        for key, setting in self.settings.items():
            made[self.name(key)] = self._property(setting)
            if setting.default is None:
                made[self.switch_name(key)] = _props.BoolProperty(
                    **_common(f"Set {setting.label}", setting.tooltip)
                    | {"update": self._update("", self.switch_name(key))}
                )
        return made

    def _update(self, key: str, name: str) -> Any:
        update = self.updates.get(key, notify)
        return spreading(update, name) if self.spreads else update

    def _property(self, setting: Setting) -> Any:
        tooltip = ". ".join(filter(None, (setting.tooltip, _TOLD_UNITS.get(setting.unit))))
        options = _common(setting.label + " (°)" * (setting.unit == "°"), tooltip)
        if setting.kind in references.ITEMS:
            del options["update"]
            options["override"] = {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
            return bpy.props.CollectionProperty(type=references.ITEMS[setting.kind], **options)
        options["update"] = self._update(setting.key, self.name(setting.key))
        if setting.kind == "switch":
            return bpy.props.BoolProperty(default=setting.default, **options)
        if setting.kind == "text":
            return bpy.props.StringProperty(default=setting.default, **options)
        if setting.kind == "choice":
            items = [(choice, choice.title(), "") for choice in setting.choices]
            return bpy.props.EnumProperty(items=items, default=setting.default, **options)
        options["min"], options["max"] = setting.limits
        options["soft_min"], options["soft_max"] = setting.slider or _slider_for(setting)
        options["unit"] = _UNITS.get(setting.unit, "NONE")
        if setting.kind != "number":
            options |= {"size": len(setting.default), "subtype": _SUBTYPES.get(setting.unit, "XYZ")}
            return bpy.props.FloatVectorProperty(default=setting.default, **options)
        if setting.key in self.keyable:
            options["options"] = {"ANIMATABLE"}
        subtype: Any = "PERCENTAGE" if setting.unit == "%" else "NONE"
        subtype = "FACTOR" if setting.limits == (0, 1) else subtype
        span = options["soft_max"] - options["soft_min"]
        return bpy.props.FloatProperty(
            default=1 if setting.default is None else setting.default,
            subtype=subtype,
            precision=3 if span <= 0.5 else 2,
            step=min(max(span, 1), 100),
            **options,
        )

    @cached_property
    def _readers(self) -> dict[str, Callable[[Any], Any]]:
        """A rig has thousands of these to read, so all that can be is decided beforehand."""
        return {key: self._reader(key) for key in self.settings}

    def _reader(self, key: str) -> Callable[[Any], Any]:
        setting, name = self.settings[key], self.name(key)
        get, switch = attrgetter(name), self.switch_name(key)
        if setting.kind in references.ITEMS:
            return lambda owner: _entries(items_of(owner, name), setting.kind)
        if setting.default is None:
            return lambda owner: as_typed(get(owner)) if getattr(owner, switch) else None
        if setting.kind in ("switch", "choice", "text"):
            return get
        return lambda owner: as_typed(get(owner))

    def read(self, owner: Any, keys: Iterable[str] = ()) -> Values:
        """By default, all of them."""
        readers = self._readers
        return {key: readers[key](owner) for key in keys or readers}

    @quietly()
    def write(self, owner: Any, values: Values) -> None:
        """Give an owner these settings. Those that `values` leaves out stay as they are."""
        if self.marker:
            setattr(owner, self.marker, True)
        readers = self._readers
        # Those with callbacks go first, as the callbacks set others.
        for key in sorted(values, key=self.updates.__contains__, reverse=True):
            setting, value = self.settings[key], values[key]
            if readers[key](owner) == value and not (value and setting.kind == "targets"):
                continue
            name = self.name(key)
            if setting.kind in references.ITEMS:
                used, spare = resized(getattr(owner, name), len(value))
                for item, entry in zip_longest(used + spare, value, fillvalue=""):
                    references.write(item, setting.kind, entry)
                continue
            if setting.default is None:
                setattr(owner, self.switch_name(key), value is not None)
            if value is not None:
                setattr(owner, name, value)

    def names(self) -> list[str]:
        optional = [key for key, setting in self.settings.items() if setting.default is None]
        markers = [self.marker] if self.marker else []
        return [*markers, *map(self.name, self.settings), *map(self.switch_name, optional)]

    def clear(self, owner: Any) -> None:
        """Leave no trace of these settings on an owner."""
        for name in self.names():
            unset(owner, name)
