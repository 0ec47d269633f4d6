"""This module finds loop lengths after which periodic motions repeat. All times are in seconds."""

from collections.abc import Iterable

import numpy as np

LONGEST_SECONDS = 120

# A count of cycles that is this near a whole number counts as whole.
_CYCLE_TOLERANCE = 1e-4

# Where no length suits all periods, the first that changes none by more than this fraction will do.
_ACCEPTABLE_CHANGE = 0.01


def closes(period: float, length: float) -> bool:
    """Return whether a period goes into a loop's length a whole number of times."""
    cycles = length / period
    return round(cycles) > 0 and abs(cycles - round(cycles)) < _CYCLE_TOLERANCE


def fitted(period: float, length: float) -> float:
    """Return the nearest period that goes into a loop's length a whole number of times."""
    return period if closes(period, length) else length / max(round(length / period), 1)


def common(periods: Iterable[float]) -> float | None:
    """Return the shortest length that is a multiple of all the periods, or else nearly is.

    The result is None if there are no periods, or if one of them exceeds `LONGEST_SECONDS`.
    """
    distinct = np.unique(list(periods))
    if not len(distinct) or distinct[-1] > LONGEST_SECONDS:
        return None
    lengths = distinct[-1] * np.arange(1, min(LONGEST_SECONDS // distinct[-1], 200) + 1)
    cycles = lengths[:, None] / distinct
    errors = np.abs(cycles - cycles.round())
    if (exact := (errors < _CYCLE_TOLERANCE).all(axis=1)).any():
        return float(lengths[exact.argmax()])
    return float(lengths[np.maximum((errors / cycles).max(axis=1), _ACCEPTABLE_CHANGE).argmin()])
