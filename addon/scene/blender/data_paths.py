"""The properties that animators and tweens work on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...errors import SwaykitError
from ...formats.setup_animators import WIDEST


@dataclass(frozen=True)
class ResolvedProperty:
    owner: Any
    """The data-block whose animation data can reach it."""
    path: str
    indices: tuple[int, ...]
    is_whole: bool
    """It was not asked for by an index."""


def owners_around(obj: Any) -> Iterator[tuple[str, Any]]:
    """The data-blocks that belong to an object, each with the start of a data path to it."""
    yield "", obj
    found = [("data.", obj.data), ("data.shape_keys.", getattr(obj.data, "shape_keys", None))]
    slots = enumerate(obj.material_slots)
    found += [(f"material_slots[{number}].material.", slot.material) for number, slot in slots]
    for start, owner in found:
        if hasattr(owner, "animation_data"):
            yield start, owner
            if tree := getattr(owner, "node_tree", None):
                yield f"{start}node_tree.", tree


def path_from(obj: Any, owner: Any, path: str) -> str | None:
    """An owner's data path as one from an object, if that has the owner."""
    start = next((start for start, one in owners_around(obj) if one == owner), None)
    return None if start is None else (start[:-1] if path.startswith("[") else start) + path


def resolve(start: Any, path: str) -> ResolvedProperty:
    """Refuses what is not a continuous number that can be animated."""
    whole, index = re.fullmatch(r"(.*?)(?:\[([0-9]{1,6})\])?", path, re.DOTALL).groups()  # type: ignore[union-attr]
    try:
        prop, value = start.path_resolve(whole, False), start.path_resolve(whole)
    except (ValueError, RuntimeError) as error:
        raise SwaykitError(f'there is no property "{path}"') from error
    is_array = not isinstance(value, float | str) and hasattr(value, "__len__")
    numbers = list(value) if is_array and len(value) <= WIDEST else [value]
    if not numbers or not all(type(number) is float for number in numbers):
        raise SwaykitError(f'"{path}" is not a continuous number, or a vector or color')
    if index is not None and not (is_array and int(index) < len(numbers)):
        raise SwaykitError(f'there is no property "{path}"')
    owner, own_path = prop.id_data, prop.path_from_id()
    about = prop.data.bl_rna.properties.get(own_path.rpartition(".")[2])
    if (about and (about.is_readonly or not about.is_animatable)) or not hasattr(
        owner, "animation_data"
    ):
        raise SwaykitError(f'"{path}" cannot be animated')
    indices = tuple(range(len(numbers))) if index is None else (int(index),)
    return ResolvedProperty(owner, own_path, indices, index is None)


def numbers_at(owner: Any, path: str) -> list[float]:
    value = owner.path_resolve(path)
    return [value] if isinstance(value, float) else list(value)
