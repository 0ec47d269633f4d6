"""Long work as a generator, so that a caller can show its progress and stop it.

Closing one unwinds its `with` blocks, and so leaves nothing half done.
"""

from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

_Result = TypeVar("_Result")

Work = Generator[float, None, _Result]
"""Yields the share that is done, from 0 to 1."""


def finish(work: Work[_Result]) -> _Result:
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value


def part(work: Work[_Result], start: float, end: float) -> Work[_Result]:
    """As a stretch of some larger work."""
    with closing(work):
        while True:
            try:
                share = next(work)
            except StopIteration as stop:
                return stop.value
            yield start + (end - start) * share
