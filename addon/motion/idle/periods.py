"""Stretches of time in which periodic motions close."""

from collections.abc import Iterable

import numpy as np

LONGEST_SECONDS = 120

# This share of a period is rounding.
_WHOLE = 1e-4

# Where no length suits all periods, the first that changes none by more than this will do.
_SLIGHT = 0.01


def closes(period: float, length: float) -> bool:
    laps = length / period
    return round(laps) > 0 and abs(laps - round(laps)) < _WHOLE


def fitted(period: float, length: float) -> float:
    """The nearest period that goes into a length a whole number of times."""
    return period if closes(period, length) else length / max(round(length / period), 1)


def common(periods: Iterable[float]) -> float | None:
    """The shortest length that all periods go into, or else nearly do. None if it is too long."""
    distinct = np.unique(list(periods))
    if not len(distinct) or distinct[-1] > LONGEST_SECONDS:
        return None
    lengths = distinct[-1] * np.arange(1, min(LONGEST_SECONDS // distinct[-1], 200) + 1)
    laps = lengths[:, None] / distinct
    misses = np.abs(laps - laps.round())
    if (exact := (misses < _WHOLE).all(axis=1)).any():
        return float(lengths[exact.argmax()])
    return float(lengths[np.maximum((misses / laps).max(axis=1), _SLIGHT).argmin()])
