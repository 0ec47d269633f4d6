"""This module loads and saves presets of springs and idle motion, built in or the artist's own."""

from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from ..errors import SwaykitError, nearest
from ..motion.settings import LARGEST, SPRING, Setting, Values, by_key
from . import files, presets
from .setup_file import spring_defaults
from .shared_settings import IDLE_MOTIONS, without_defaults
from .validation import Checker, JsonPath, is_line

SPRINGS, IDLE = "springs", "idle"
_JSON_KEYS = {SPRINGS: "spring", IDLE: "idleMotion"}

# These settings belong to one rig, so no preset holds them.
RIG_SPECIFIC = ("links", "colliders", "mute", "solo")
_PORTABLE = {key: setting for key, setting in SPRING.items() if key not in RIG_SPECIFIC}
_NUMBERS = {key: SPRING[key] for key in SPRING if SPRING[key].kind == "number" and key != "length"}

_TUNED_ON = by_key(
    Setting("length", "", None, "", limits=(1e-5, LARGEST)),
    Setting("bones", "", None, "", limits=(1, 1e4)),
)

_LONGEST_NAME = 200

# A chain this many times longer or shorter than a preset's is taken to be in other units.
_MAX_SIZE_RATIO = 3


@dataclass(frozen=True)
class SpringPreset:
    """A `SpringPreset` holds spring settings that can be fitted to a chain of any size."""

    settings: Values
    tip: Values = field(default_factory=dict)
    """These settings apply at a chain's tip. Each bone blends from `settings` toward them."""
    length: float | None = None
    """This is the length in meters of the chain that the preset was tuned on."""
    bones: float | None = None
    """This is the number of bones in the chain that the preset was tuned on."""

    def fitted(self, fraction: float, length: float, bones: int, scale: float) -> Values:
        """Return the preset's settings for the bone that is `fraction` of the way down a chain.

        The chain is `length` meters long and has `bones` bones, and its armature has this `scale`.
        """
        values = spring_defaults(self.settings.get("fabric", "none")) | self.settings
        for key, end in self.tip.items():
            values[key] += (end - values[key]) * fraction
        if self.length and length > 0:
            ratio = length / self.length
            unit = ratio / float(np.clip(ratio, 1 / _MAX_SIZE_RATIO, _MAX_SIZE_RATIO))
            values |= {key: values[key] * unit for key in ("gravity", "buoyancy", "wind")}
            values["airDrag"] /= unit
            values["collisionRadius"] *= unit / (scale or 1)
        if self.bones and bones > self.bones:
            # With more bones than the preset was tuned on, each must bend and trail less.
            values["maxAngleDegrees"] *= sqrt(self.bones / bones)
            values["follow"] = 1 - (1 - values["follow"]) * self.bones / bones
        for key, setting in _NUMBERS.items():
            values[key] = float(f"{np.clip(values[key], *setting.limits):.4g}")
        return {key: values[key] for key in _PORTABLE}


def _parse_spring(data: object, where: JsonPath, checker: Checker) -> SpringPreset:
    entries = checker.table(data, where, ("settings", "tip", *_TUNED_ON))
    settings = checker.settings(entries.get("settings"), (*where, "settings"), _PORTABLE)
    tip = checker.settings(entries.get("tip", {}), (*where, "tip"), _NUMBERS)
    return SpringPreset(settings, tip, **checker.subset(entries, where, _TUNED_ON))


@dataclass(frozen=True)
class Library:
    """A `Library` lists, loads and saves the presets of one kind, `SPRINGS` or `IDLE`."""

    kind: str
    user_folder: Path | None = None

    def _paths_in(self, folder: Path | None) -> dict[str, Path]:
        """Return the files of this kind of preset under a folder, by the presets' names."""
        paths = sorted((folder / self.kind).glob("*.json")) if folder else []
        return {unquote(path.stem): path for path in paths}

    def built_in(self) -> list[str]:
        """Return the names of the presets that ship with Swaykit."""
        return list(self._paths_in(presets.FOLDER))

    def own(self) -> list[str]:
        """Return the names of the presets that the artist has saved."""
        return list(self._paths_in(self.user_folder))

    def _path(self, name: str) -> Path:
        """Return a preset's file. The artist's preset hides a built-in preset of the same name."""
        paths = self._paths_in(presets.FOLDER) | self._paths_in(self.user_folder)
        if name not in paths:
            raise SwaykitError(f'no preset is named "{name}"' + nearest(name, paths))
        return paths[name]

    def spring(self, name: str) -> SpringPreset:
        """Load the spring preset of this name."""
        return presets.read(self._path(name), _JSON_KEYS[SPRINGS], _parse_spring)

    def idle(self, name: str) -> Values:
        """Load the settings of the idle motion preset of this name."""
        return presets.read(self._path(name), _JSON_KEYS[IDLE], IDLE_MOTIONS.parse) or {}

    def save(self, name: str, values: Values) -> None:
        """Save settings as a preset in the artist's folder.

        The file's name is percent-encoded, so any short name is safe.
        """
        assert self.user_folder
        if not (is_line(name) and name.strip()) or len(quote(name)) > _LONGEST_NAME:
            raise SwaykitError("A preset needs a short name")
        if self.kind == SPRINGS:
            defaults = spring_defaults(values["fabric"]) | {"fabric": "none"}
            data = {"settings": without_defaults({key: values[key] for key in _PORTABLE}, defaults)}
        else:
            motion = IDLE_MOTIONS.to_json(values)
            data = {key: value for key, value in motion.items() if key not in ("pivot", "seed")}
        path = self.user_folder / self.kind / f"{quote(name, safe=' ').replace('.', '%2E')}.json"
        text = files.json_text({"version": presets.VERSION, _JSON_KEYS[self.kind]: data}, 2)
        files.write_all({path: text})

    def remove(self, name: str) -> None:
        """Delete the artist's preset of this name, if there is one."""
        if path := self._paths_in(self.user_folder).get(name):
            with files.reporting_os_errors(path, "deleted"):
                path.unlink()
