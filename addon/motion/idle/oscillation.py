"""This module computes floating and swaying as closed-form functions of time."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, unit
from ..settings import IDLE, Values, defaults

# Roll and pitch run ahead of the rise by these phases, in radians.
ROLL_LEAD = 1.0
PITCH_LEAD = 2.2

# Multiples of the golden ratio spread evenly, so seeds 1, 2, 3... are all well out of step.
_GOLDEN_RATIO = 0.6180339887498949


def _seeds_from_positions(positions: Floats) -> Floats:
    """Hash each world position (objects, 3), to the millimeter, to a whole number below 65536."""
    millimeters = np.round(np.nan_to_num(positions) * 1000).astype(np.int64).view(np.uint64)
    mixed = np.zeros(len(positions), np.uint64)
    for coordinate in millimeters.T:
        mixed = (mixed + coordinate + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(48)).astype(float)


class IdleMotions:
    """An `IdleMotions` evaluates the floating or swaying of many objects at once."""

    def __init__(self, motions: Sequence[Values], positions: Floats) -> None:
        """Take each object's idle settings and its world position (objects, 3).

        A motion's seed sets its phase. If the settings give no seed, one is made from the object's
        position, so that copies of an object do not move in step.
        """
        complete = [defaults(IDLE) | motion for motion in motions]

        def column(key: str) -> Floats:
            return np.array([motion[key] for motion in complete], dtype=float)

        is_float = np.array([motion["kind"] == "float" for motion in complete], bool)
        seeds = column("seed")
        self.seeds = np.where(np.isnan(seeds), _seeds_from_positions(positions), seeds)
        self._phases = self.seeds * _GOLDEN_RATIO % 1
        self._periods = column("periodSeconds")
        self._heights = column("height") * is_float
        self._pitches = column("pitchRadians") * is_float
        # A sway is a roll about its own axis, with no pitch.
        self._axes = np.where(is_float[:, None], (0, 1, 0), unit(column("axis").reshape(-1, 3)))
        self._angles = np.where(is_float, column("rollRadians"), column("angleRadians"))
        self._leads = ROLL_LEAD * is_float

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Return each object's rise (objects,) along world Z and local rotation (objects, 4)."""
        phases = 2 * np.pi * (seconds / self._periods + self._phases)
        roll = rotations.from_axis_angle(self._axes, self._angles * np.sin(phases + self._leads))
        half_pitch = self._pitches * np.sin(phases + PITCH_LEAD) / 2
        pitch = np.zeros_like(roll)
        pitch[:, 0], pitch[:, 1] = np.cos(half_pitch), np.sin(half_pitch)
        return self._heights * np.sin(phases), rotations.multiply(roll, pitch)
