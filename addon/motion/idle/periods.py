"""This module finds loop lengths after which periodic motions repeat. All times are in seconds."""

from collections.abc import Iterable

import numpy as np

LONGEST_SECONDS = 120

# A count of cycles that is this near a whole number counts as whole.
_CYCLE_TOLERANCE = 1e-4

# If no loop length fits all periods exactly, a period may be changed by this fraction to fit.
_ACCEPTABLE_CHANGE = 0.01


def closes(period: float, length: float) -> bool:
    """Return whether a period goes into a loop's length a whole number of times."""
    cycles = length / period
    return round(cycles) > 0 and abs(cycles - round(cycles)) < _CYCLE_TOLERANCE


def fitted(period: float, length: float) -> float:
    """Return the nearest period that goes into a loop's length a whole number of times."""
    return period if closes(period, length) else length / max(round(length / period), 1)


def common(periods: Iterable[float]) -> float | None:
    """Return the shortest loop length into which every period fits a whole number of times.

    Only multiples of the longest period are tried, up to `LONGEST_SECONDS`. If none fits exactly,
    the result is the first that would change no period by more than 1%, or failing that the one
    that would change the periods least.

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
