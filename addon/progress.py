"""This module runs long work as a generator, so that a caller can show progress and stop it.

Closing the generator unwinds its `with` blocks, and so leaves nothing half done.
"""

from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

_Result = TypeVar("_Result")

Work = Generator[float, None, _Result]
"""`Work` yields the fraction that is done, from 0 to 1, and returns its result."""


def finish(work: Work[_Result]) -> _Result:
    """Run work to its end, and return its result."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value


def part(work: Work[_Result], start: float, end: float) -> Work[_Result]:
    """Run `work` as one stage of a longer task, and return its result.

    The stage's progress from 0 to 1 is yielded as the task's progress from `start` to `end`.
    """
    with closing(work):
        while True:
            try:
                fraction = next(work)
            except StopIteration as finished:
                return finished.value
            yield start + (end - start) * fraction


RUNNING: list[Work[object]] = []
"""This is the work that a button has started, and that goes on between a window's events.

Meanwhile the scene is not as the artist left it, so a save, an undo or a load stops the work first.
"""


def stop(work: Work[object]) -> None:
    if work in RUNNING:
        RUNNING.remove(work)
        work.close()


def stop_all() -> None:
    for work in RUNNING.copy():
        stop(work)
