"""Presets of springs and of idle motion: those that ship with Swaykit, and the artist's own."""

from dataclasses import dataclass, field
from math import sqrt
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ..errors import SwaykitError, nearest
from ..motion.settings import LARGEST, SPRING, Setting, Values, by_key
from . import files, presets
from .setup_file import spring_defaults
from .shared_settings import IDLES, changed
from .validation import Checker, Where, is_line

SPRINGS, IDLE = "springs", "idle"
_KEYS = {SPRINGS: "spring", IDLE: "idleMotion"}

# They name bones and objects, and so belong to one rig.
NAMING = ("links", "colliders")
_PORTABLE = {key: one for key, one in SPRING.items() if key not in NAMING}
_NUMBERS = {
    key: one for key, one in SPRING.items() if one.kind == "number" and one.default is not None
}

_FIT = by_key(
    Setting("length", "", None, "Of the chain that it was tuned on", limits=(1e-5, LARGEST)),
    Setting(
        "bones", "", None, "In that chain. More bones each get less of its angle", limits=(1, 1e4)
    ),
)

_LONGEST_NAME = 200

# A chain this many times longer or shorter than a preset's is taken to be in other units.
_SAME_UNITS = 3


@dataclass(frozen=True)
class SpringPreset:
    settings: Values
    tip: Values = field(default_factory=dict)
    """Numbers at the end of a chain, which those at its root blend into."""
    length: float | None = None
    bones: float | None = None

    def fitted(self, share: float, length: float, bones: int, scale: float) -> Values:
        """For the bone a share of the way down a chain, in an object of this scale."""
        values = spring_defaults(self.settings.get("fabric", "none")) | self.settings
        values |= {key: values[key] + (end - values[key]) * share for key, end in self.tip.items()}
        if self.length and length > 0:
            ratio = length / self.length
            unit = ratio / float(np.clip(ratio, 1 / _SAME_UNITS, _SAME_UNITS))
            values |= {key: values[key] * unit for key in ("gravity", "buoyancy", "wind")}
            values["airDrag"] /= unit
            values["collisionRadius"] *= unit / (scale or 1)
        if self.bones and bones > self.bones:
            # Each bone then adds less to the bend of the whole, and to how far its end trails.
            values["maxAngleDegrees"] *= sqrt(self.bones / bones)
            values["follow"] = 1 - (1 - values["follow"]) * self.bones / bones
        return {
            key: float(f"{np.clip(one, *SPRING[key].limits):.4g}") if key in _NUMBERS else one
            for key, one in values.items()
            if key not in NAMING
        }


def _parse_spring(data: Any, where: Where, checker: Checker) -> SpringPreset:
    entries = checker.table(data, where, ("settings", "tip", *_FIT))
    return SpringPreset(
        checker.settings(entries.get("settings"), (*where, "settings"), _PORTABLE),
        checker.settings(entries.get("tip", {}), (*where, "tip"), _NUMBERS),
        **checker.part(entries, where, _FIT),
    )


@dataclass(frozen=True)
class Library:
    kind: str
    user_folder: Path | None = None

    def _in(self, folder: Path | None) -> dict[str, Path]:
        paths = sorted((folder / self.kind).glob("*.json")) if folder else []
        return {unquote(path.stem): path for path in paths}

    def built_in(self) -> list[str]:
        return list(self._in(presets.FOLDER))

    def own(self) -> list[str]:
        return list(self._in(self.user_folder))

    def _path(self, name: str) -> Path:
        """The artist's own goes before one of the same name."""
        paths = self._in(presets.FOLDER) | self._in(self.user_folder)
        if name not in paths:
            raise SwaykitError(f'no preset is named "{name}"' + nearest(name, paths))
        return paths[name]

    def spring(self, name: str) -> SpringPreset:
        return presets.read(self._path(name), _KEYS[SPRINGS], _parse_spring)

    def idle(self, name: str) -> Values:
        return presets.read(self._path(name), _KEYS[IDLE], IDLES.parse) or {}

    def save(self, name: str, values: Values) -> None:
        """Any name can be a file's, as all but letters and digits is written in percent codes."""
        assert self.user_folder
        if not (is_line(name) and name.strip()) or len(quote(name)) > _LONGEST_NAME:
            raise SwaykitError("A preset needs a short name")
        if self.kind == SPRINGS:
            portable = {key: values[key] for key in _PORTABLE}
            data = {
                "settings": changed(
                    portable, spring_defaults(values["fabric"]) | {"fabric": "none"}
                )
            }
        else:
            data = {k: v for k, v in IDLES.to_json(values).items() if k not in ("pivot", "seed")}
        path = self.user_folder / self.kind / f"{quote(name, safe=' ').replace('.', '%2E')}.json"
        files.write_all(
            {path: files.json_text({"version": presets.VERSION, _KEYS[self.kind]: data}, 2)}
        )

    def remove(self, name: str) -> None:
        if path := self._in(self.user_folder).get(name):
            with files.refusing(path, "deleted"):
                path.unlink()
