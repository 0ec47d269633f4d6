"""This module reads the path by which a map refers to a model."""

from pathlib import PurePosixPath

from ..files import Json
from ..validation import Checker, JsonPath


def model_path(entries: Json, where: JsonPath, checker: Checker) -> str:
    """Read a JSON object's "model", which must be a .glb file in the map's folder or below it."""
    name = checker.name_at(entries, "model", where)
    path = PurePosixPath(name)
    is_outside = path.is_absolute() or ".." in path.parts or set(name) & set(":\\")
    if name and (is_outside or path.suffix.lower() != ".glb"):
        checker.refuse((*where, "model"), "must be a .glb file in the map's folder, or below it")
    return name
