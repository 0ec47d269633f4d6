"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

FRAMES = range(1, 146)
REPEATS = 3
ROUNDS = 9


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def play() -> None:
    scene: Any = bpy.context.scene
    for frame in range(1, scene.frame_end + 1):
        scene.frame_set(frame)


def best(measure: Callable[..., Any], *arguments: Any) -> Any:
    return np.min([measure(*arguments) for _ in range(REPEATS)], axis=0)


def typical(measure: Callable[..., Any], *arguments: Any) -> Any:
    """The median over rounds. Divide within each round, because a machine's pace drifts."""
    return np.median([measure(*arguments) for _ in range(ROUNDS)], axis=0)


def ratio(measure: Callable[[], float], against: Callable[[], float]) -> float:
    return float(typical(lambda: measure() / against()))
