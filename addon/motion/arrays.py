"""Array types, and the few vector operations that numpy lacks."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Strings = NDArray[np.str_]
Floats32 = NDArray[np.float32]
"""Single precision is what Blender stores, and so what `foreach_get` copies fastest."""

TINY = 1e-30

Record = TypeVar("Record")


def dot(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Vectors of length 1. A zero vector stays zero."""
    return vectors / (norm(vectors) + TINY)[..., None]


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Matrices (..., m, n) times vectors (..., n)."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def cross(a: Floats, b: Floats) -> Floats:
    """As `np.cross`, at a third of its cost."""
    crossed = np.empty_like(a, float, shape=np.broadcast(a, b).shape)
    x, y, z, u, v, w = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    crossed[..., 0], crossed[..., 1], crossed[..., 2] = y * w - z * v, z * u - x * w, x * v - y * u
    return crossed


def transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def compose(a: Floats, b: Floats) -> Floats:
    """As `a @ b`, which is slower for small matrices that are stored `by_component`."""
    return np.einsum("...ij,...jk->...ik", a, b)


def by_component(values: Floats) -> Floats:
    """The same values (times, items, ...), stored so that the items lie side by side.

    numpy is several times faster along a long axis than along one of three, and its results keep
    the order in which their operands are stored. The order changes no result.
    """
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(values, 1, -1)), -1, 1)


def columns(values: np.ndarray, items: Ints) -> np.ndarray:
    """As `values[:, items]`, stored `by_component`."""
    return np.moveaxis(np.moveaxis(values, 1, -1).take(items, -1), -1, 1)


def filled(times: int, items: int, value: Floats) -> Floats:
    """One value for each time and item, stored `by_component`."""
    return np.moveaxis(np.tile(value[..., None], (times, *[1] * value.ndim, items)), -1, 1)


def stacked(parts: Sequence[Floats]) -> Floats:
    """As `np.stack(parts, -1)`, stored with each part in one piece."""
    return np.moveaxis(np.stack(parts), 0, -1)


def inverse(matrices: Floats) -> Floats:
    """Inverses of 3 x 3 matrices or 4 x 4 transforms. One that is flat gets the identity."""
    matrices = np.asarray(matrices, float)
    x, y, z = np.moveaxis(matrices[..., :3, :3], -1, 0)
    found = np.zeros_like(matrices)
    found[..., 0, :3], found[..., 1, :3], found[..., 2, :3] = cross(y, z), cross(z, x), cross(x, y)
    volumes = dot(found[..., 0, :3], x)
    flat = np.abs(volumes) < TINY
    found /= np.where(flat, 1, volumes)[..., None, None]
    if matrices.shape[-1] == 4:
        found[..., :3, 3], found[..., 3, 3] = -apply(found[..., :3, :3], matrices[..., :3, 3]), 1
    found[flat] = np.eye(matrices.shape[-1])
    return found


def perpendicular(directions: Floats) -> Floats:
    """Some unit vector at right angles to each direction (..., 3)."""
    return unit(cross(directions, np.eye(3)[np.abs(directions).argmin(axis=-1)]))


def combine(records: Sequence[Record], how: Callable[[list[Any]], Any]) -> Record:
    """One record from several alike, by `how` on each set of matching arrays.

    A record is an array, None, or a dataclass or dictionary of records.
    """
    first: Any = records[0]
    alike: Sequence[Any] = records
    if isinstance(first, np.ndarray):
        return how(list(records))
    if is_dataclass(first) and not isinstance(first, type):
        names = [field.name for field in fields(first)]
        parts = {name: combine([getattr(one, name) for one in alike], how) for name in names}
        first = replace(first, **parts)
    elif isinstance(first, dict):
        first = {key: combine([one[key] for one in alike], how) for key in first}
    return first


def leaves(record: Any) -> list[Floats]:
    """A record's arrays, in an order that does not depend on how it was built."""
    if is_dataclass(record):
        record = {field.name: getattr(record, field.name) for field in fields(record)}
    if isinstance(record, dict):
        return [leaf for key in sorted(record) for leaf in leaves(record[key])]
    return [record] if isinstance(record, np.ndarray) else []


def join(records: Sequence[Record], axis: int = 0) -> Record:
    """Records end to end along an axis."""
    if len(records) == 1:
        return records[0]
    return combine(records, lambda arrays: np.concatenate(arrays, axis))


def pick(record: Record, index: Any) -> Record:
    """A record with the same index applied to each of its arrays."""
    return combine([record], lambda arrays: arrays[0][index])
