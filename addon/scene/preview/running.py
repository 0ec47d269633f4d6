"""The long work that a button has started, and that goes on between a window's events.

Meanwhile the scene is not the artist's, so a save, an undo or a load stops the work first.
"""

from typing import Any

from ...progress import Work

WORKS: list[Work[Any]] = []


def stop(work: Work[Any]) -> None:
    if work in WORKS:
        WORKS.remove(work)
        work.close()


def stop_all() -> None:
    for work in WORKS.copy():
        stop(work)
