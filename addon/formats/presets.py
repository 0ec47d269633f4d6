"""This module reads preset files, including the built-in fabrics and seas."""

from functools import cache
from pathlib import Path

from ..motion.settings import SPRING, Values
from . import files
from .shared_settings import parse_waves
from .validation import Checker, Parsed, Parser

VERSION = 1
FOLDER = Path(__file__).parents[2] / "presets"


def read(path: Path, key: str, parse: Parser[Parsed]) -> Parsed:
    """Parse the value under `key` in a preset file. Raise an error that lists any faults."""
    data, checker = files.read_json(path), Checker(f"{path}: ")
    if not checker.has_version(data, VERSION):
        checker.raise_faults()
    parsed = parse(checker.table(data, (), ("version", "credit", key)).get(key), (key,), checker)
    checker.raise_faults()
    return parsed


@cache
def fabric(name: str) -> Values:
    """Return the spring settings of the built-in fabric preset with this name.

    The fabric "none" has no settings. The result is cached, so do not change it.
    """
    if name == "none":
        return {}
    path = FOLDER / "fabrics" / f"{name}.json"
    return read(path, "settings", lambda data, at, checker: checker.settings(data, at, SPRING))


@cache
def sea(name: str) -> tuple[Values, ...]:
    """Return the waves of a built-in sea. The result is cached, so do not change it."""
    return read(FOLDER / "seas" / f"{name}.json", "waves", parse_waves)
