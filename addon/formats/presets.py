"""The presets that ship with Swaykit."""

from functools import cache
from pathlib import Path

from ..errors import SwaykitError
from ..motion.settings import SPRING, Values
from . import files
from .values import Checker

VERSION = 1
FOLDER = Path(__file__).parents[2] / "presets"


@cache
def fabric(name: str) -> Values:
    """The spring settings that a fabric sets. Do not change the result."""
    if name == "none":
        return {}
    path, checker = FOLDER / "fabrics" / f"{name}.json", Checker()
    data = files.parse_json(files.read_bytes(path), path)
    data = checker.table(data, (), ("version", "credit", "settings"))
    if data.get("version") != VERSION:
        checker.refuse(("version",), f"must be {VERSION}")
    values = checker.settings(data.get("settings"), ("settings",), SPRING)
    if checker.faults:
        raise SwaykitError(*(f"{path}: {fault}" for fault in checker.faults))
    return values
