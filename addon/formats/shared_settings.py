"""Groups of settings that the setup file and the map both hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..motion.settings import (
    COLLIDER,
    IDLE,
    WAVE,
    Setting,
    Values,
    collider_defaults,
    defaults,
    idle_defaults,
)
from . import size_limits
from .validation import Checker, Where, list_schema, settings_schema, wanted

MOST_WAVES = size_limits.WAVES.most


def changed(values: Values, usual: Values) -> Values:
    return {key: value for key, value in values.items() if value != usual[key]}


@dataclass(frozen=True)
class Kinds:
    """Settings of which one says which of the others there are."""

    settings: dict[str, Setting]
    key: str
    defaults: Callable[[str], Values]

    def parse(self, data: Any, where: Where, checker: Checker) -> Values | None:
        faults = len(checker.faults)
        values = checker.settings(data, where, self.settings)
        if self.key not in values:
            if len(checker.faults) == faults:
                text = f"is missing; it is {wanted(self.settings[self.key])}"
                checker.refuse((*where, self.key), text)
            return None
        complete = self.defaults(values[self.key])
        for key in values:
            if key not in complete:
                owners = " and ".join(self.settings[key].only_for)
                text = f"is a setting of {owners}, and this is a {values[self.key]}"
                checker.refuse((*where, key), text)
        return complete | values

    def to_json(self, values: Values) -> Values:
        """Leaves out what has its default."""
        return {self.key: values[self.key]} | changed(values, self.defaults(values[self.key]))

    def schema(self, **more: Any) -> dict[str, Any]:
        choices = []
        for kind in self.settings[self.key].choices:
            own = {key: self.settings[key] for key in self.defaults(kind)}
            choices.append(settings_schema(own, required=[self.key]))
            choices[-1]["properties"] |= {self.key: {"const": kind}} | more
        return {"oneOf": choices}


IDLES = Kinds(IDLE, "kind", idle_defaults)
COLLIDERS = Kinds(COLLIDER, "shape", collider_defaults)


def parse_waves(data: Any, where: Where, checker: Checker) -> tuple[Values, ...]:
    entries = checker.items(data, where, size_limits.WAVES)
    return tuple(defaults(WAVE) | checker.settings(entry, at, WAVE) for at, entry in entries)


def waves_schema() -> dict[str, Any]:
    return list_schema(settings_schema(WAVE), size_limits.WAVES)
