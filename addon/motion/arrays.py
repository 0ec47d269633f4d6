"""Array types, and the few vector operations that numpy lacks."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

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
    """As `np.cross`, at a third of its cost for small arrays."""
    ahead, behind = (1, 2, 0), (2, 0, 1)
    return a.take(ahead, -1) * b.take(behind, -1) - a.take(behind, -1) * b.take(ahead, -1)


def transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def inverse(matrices: Floats) -> Floats:
    """Inverses of square matrices, with the identity for one that a zero scale has flattened."""
    flat = np.abs(np.linalg.det(matrices)) < TINY
    return np.linalg.inv(np.where(flat[..., None, None], np.eye(matrices.shape[-1]), matrices))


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


def join(records: Sequence[Record], axis: int = 0) -> Record:
    """Records end to end along an axis."""
    if len(records) == 1:
        return records[0]
    return combine(records, lambda arrays: np.concatenate(arrays, axis))


def pick(record: Record, index: Any) -> Record:
    """A record with the same index applied to each of its arrays."""
    return combine([record], lambda arrays: arrays[0][index])
