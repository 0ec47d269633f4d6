"""Preset files, and the fabrics and seas. Do not change what these functions return."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..motion.settings import SPRING, Values
from . import files
from .shared_settings import parse_waves
from .validation import Checker, Where

VERSION = 1
FOLDER = Path(__file__).parents[2] / "presets"

_Parsed = TypeVar("_Parsed")


def read(path: Path, key: str, parse: Callable[[Any, Where, Checker], _Parsed]) -> _Parsed:
    data, checker = files.read_json(path), Checker(f"{path}: ")
    if not checker.has_version(data, VERSION):
        checker.raise_faults()
    parsed = parse(checker.table(data, (), ("version", "credit", key)).get(key), (key,), checker)
    checker.raise_faults()
    return parsed


def _spring_settings(data: Any, where: Where, checker: Checker) -> Values:
    return checker.settings(data, where, SPRING)


@cache
def fabric(name: str) -> Values:
    """The spring settings that a fabric sets."""
    if name == "none":
        return {}
    return read(FOLDER / "fabrics" / f"{name}.json", "settings", _spring_settings)


@cache
def sea(name: str) -> tuple[Values, ...]:
    return read(FOLDER / "seas" / f"{name}.json", "waves", parse_waves)
