"""This module times work for the benchmarks, and combines repeated measurements."""

import time
from collections.abc import Callable

import bpy
import numpy as np
from numpy.typing import ArrayLike

from swaykit.addon.motion.arrays import Floats

FRAMES = range(1, 146)
REPEATS = 3
ROUNDS = 9


def seconds(work: Callable[[], object]) -> float:
    """Call a function once, and return the seconds that it took."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def play() -> None:
    """Step the current scene through every frame from 1 to its last."""
    scene = bpy.context.scene
    for frame in range(1, scene.frame_end + 1):
        scene.frame_set(frame)


def best(measure: Callable[..., ArrayLike], *arguments: object) -> float | Floats:
    """Return the lowest of `REPEATS` measurements, or of each figure if there are several."""
    return np.min([measure(*arguments) for _ in range(REPEATS)], axis=0)


def median(measure: Callable[..., ArrayLike], *arguments: object) -> float | Floats:
    """Return the median of `ROUNDS` measurements, or of each figure if there are several.

    Take any ratio inside `measure`, because a machine's speed drifts between rounds.
    """
    return np.median([measure(*arguments) for _ in range(ROUNDS)], axis=0)


def ratio(measure: Callable[[], float], baseline: Callable[[], float]) -> float:
    """Return the median ratio of a measurement to a baseline that is taken right after it."""
    return float(median(lambda: measure() / baseline()))
