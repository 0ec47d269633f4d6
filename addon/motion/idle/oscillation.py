"""Idle motion: floating and swaying, as a closed function of time."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, unit
from ..settings import IDLE, Values, defaults

# Radians by which roll and pitch run ahead of the rise.
ROLL_LEAD = 1.0
PITCH_LEAD = 2.2

# Multiples of the golden ratio spread evenly, so seeds 1, 2, 3... are all well out of step.
_GOLDEN = 0.6180339887498949


def seeds_from_places(places: Floats) -> Floats:
    """A whole number below 65536 for each world position (objects, 3), taken to the millimeter."""
    millimeters = np.round(np.nan_to_num(places) * 1000).astype(np.int64).view(np.uint64)
    mixed = np.zeros(len(places), np.uint64)
    for coordinate in millimeters.T:
        mixed = (mixed + coordinate + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(48)).astype(float)


class IdleMotions:
    """The idle motion of many objects, worked out together."""

    def __init__(self, motions: Sequence[Values], places: Floats) -> None:
        """`places` (objects, 3) are the world positions that seed the motions without a seed."""
        filled = [defaults(IDLE) | motion for motion in motions]

        def column(key: str) -> Floats:
            return np.array([motion[key] for motion in filled], dtype=float)

        floats = np.array([motion["kind"] == "float" for motion in filled], bool)
        seeds = column("seed")
        self.seeds = np.where(np.isnan(seeds), seeds_from_places(places), seeds)
        self._phases = self.seeds * _GOLDEN % 1
        self._periods = column("periodSeconds")
        self._heights = column("height") * floats
        self._pitches = column("pitchRadians") * floats
        # A sway is a roll about its own axis, with no pitch.
        self._axes = np.where(floats[:, None], (0, 1, 0), unit(column("axis").reshape(-1, 3)))
        self._angles = np.where(floats, column("rollRadians"), column("angleRadians"))
        self._leads = ROLL_LEAD * floats

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Each object's rise (objects,) along world Z, and turn (objects, 4) in its own axes."""
        phases = 2 * np.pi * (seconds / self._periods + self._phases)
        roll = rotations.from_axis_angle(self._axes, self._angles * np.sin(phases + self._leads))
        half_pitch = self._pitches * np.sin(phases + PITCH_LEAD) / 2
        pitch = np.zeros_like(roll)
        pitch[:, 0], pitch[:, 1] = np.cos(half_pitch), np.sin(half_pitch)
        return self._heights * np.sin(phases), rotations.multiply(roll, pitch)
