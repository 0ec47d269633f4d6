"""This module computes floating and swaying as closed-form functions of time."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, apply, dot, unit
from ..settings import IDLE, Values, defaults
from .waves import to_own_axes

# Roll and pitch run ahead of the rise by these phases, in radians.
ROLL_LEAD = 1.0
PITCH_LEAD = 2.2

# Multiples of the golden ratio spread evenly, so seeds 1, 2, 3... are all well out of step.
GOLDEN_RATIO = 0.6180339887498949

# A gust is a raised cosine to this power, which leaves a calm between two gusts.
GUST_POWER = 3

SEEDS = 65536
"""A seed that is made from a place is a whole number below this."""


def seeds_from_positions(positions: Floats) -> Floats:
    """Hash each world position (objects, 3), to the millimeter, to a whole number below `SEEDS`."""
    millimeters = np.round(np.nan_to_num(positions) * 1000).astype(np.int64).view(np.uint64)
    mixed = np.zeros(len(positions), np.uint64)
    for coordinate in millimeters.T:
        mixed = (mixed + coordinate + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(48)).astype(float)


def periods_of(motion: Values) -> list[float]:
    """Return the period of an idle motion in seconds, and that of its gusts if it has any."""
    gusts = [motion["gustPeriodSeconds"]] if motion.get("gustRadians") else []
    return [motion["periodSeconds"], *gusts]


class IdleMotions:
    """An `IdleMotions` evaluates the floating or swaying of many objects at once."""

    def __init__(self, motions: Sequence[Values], worlds: Floats) -> None:
        """Take each object's idle settings and its world matrix (objects, 4, 4) at rest.

        A motion's seed sets its phase. If the settings give no seed, one is made from the object's
        position, so that copies of an object do not move in step.
        """
        complete = [defaults(IDLE) | motion for motion in motions]

        def column(key: str) -> Floats:
            return np.array([motion[key] for motion in complete], dtype=float)

        is_float = np.array([motion["kind"] == "float" for motion in complete], bool)
        seeds = column("seed")
        self.seeds = np.where(np.isnan(seeds), seeds_from_positions(worlds[:, :3, 3]), seeds)
        self._phases = self.seeds * GOLDEN_RATIO % 1
        self._periods = column("periodSeconds")
        self._heights = column("height") * is_float
        self._pitches = column("pitchRadians") * is_float
        # A sway is a roll about its own axis, with no pitch.
        self._axes = np.where(is_float[:, None], (0, 1, 0), unit(column("axis").reshape(-1, 3)))
        self._angles = np.where(is_float, column("rollRadians"), column("angleRadians"))
        self._leads = ROLL_LEAD * is_float

        self._gusty = np.flatnonzero(column("gustRadians") * ~is_float)
        self._gust_angles = column("gustRadians")[self._gusty]
        self._gust_periods = column("gustPeriodSeconds")[self._gusty]
        winds, blown = (
            unit(column("gustDirection").reshape(-1, 2))[self._gusty],
            worlds[self._gusty],
        )
        self._gust_phases = -dot(winds, blown[:, :2, 3]) / column("gustWavelength")[self._gusty]
        across = np.column_stack([-winds[:, 1], winds[:, 0], np.zeros(len(winds))])
        self._gust_axes = apply(to_own_axes(blown), across)

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Return each object's rise (objects,) along world Z and local rotation (objects, 4)."""
        phases = 2 * np.pi * (seconds / self._periods + self._phases)
        roll = rotations.from_axis_angle(self._axes, self._angles * np.sin(phases + self._leads))
        half_pitch = self._pitches * np.sin(phases + PITCH_LEAD) / 2
        pitch = np.zeros_like(roll)
        pitch[:, 0], pitch[:, 1] = np.cos(half_pitch), np.sin(half_pitch)
        quaternions = rotations.multiply(roll, pitch)
        if len(self._gusty):
            gusts = np.cos(2 * np.pi * (seconds / self._gust_periods + self._gust_phases))
            leans = self._gust_angles * ((1 + gusts) / 2) ** GUST_POWER
            tilts = rotations.from_axis_angle(self._gust_axes, leans)
            quaternions[self._gusty] = rotations.multiply(tilts, quaternions[self._gusty])
        return self._heights * np.sin(phases), quaternions
