"""This module computes wind and flutter as smooth functions of time and of position."""

import numpy as np

from .arrays import Floats, dot, norm, unit

# Rows are waves and columns are world axes. No two rates, in hertz, share a short period.
_WANDER_RATES = np.array([[0.083, 0.097, 0.113], [0.211, 0.187, 0.239], [0.467, 0.523, 0.431]])
_WANDER_SIZES = np.array([[0.72], [0.48], [0.3]]) * (1, 1, 0.3)
_RIPPLE_RATES = np.array([[1.9, 2.3, 2.1], [3.3, 2.9, 3.7]])
_RIPPLE_SIZES = np.array([[0.7], [0.45]])
_GUST_RATE = 1 / 20

# Each wave's phase changes across the world by these radians per meter. Neighbors in a sheet then
# move nearly together, and flags a few meters apart do not.
_PHASE_GRADIENTS = np.sin(np.arange(1.0, 28) ** 2).reshape(3, 3, 3)
_PHASES = np.arange(9.0).reshape(3, 3) ** 2

# A ripple's phase lags by this many radians per meter down a chain.
_RIPPLE_LAG = 9.0


class Air:
    """An `Air` gives the wind and the flutter that act on each of a set of springs over time."""

    def __init__(self, positions: Floats, distances: Floats, period: float | None) -> None:
        """Seed each spring's phases from its world position (springs, 3) on the first frame.

        `distances` (springs,) say how many meters down its chain each spring is. With a `period`
        in seconds, the wind and the flutter repeat after that period.
        """
        self._period = period
        shifts = np.einsum("wai,si->swa", _PHASE_GRADIENTS, positions)
        self._wander_phases = _PHASES + 1.2 * shifts
        self._ripple_phases = (_PHASES + 3 * shifts - _RIPPLE_LAG * distances[:, None, None])[:, :2]
        self._gust_phases = 2.5 + 0.1 * shifts[:, 0, 0]

    def _angles(self, rates: Floats, seconds: Floats) -> Floats:
        """Return the phase angles (times, ...) in radians of sine waves with `rates` in hertz.

        If the animation loops, each rate is first rounded to a whole number of cycles per loop.
        """
        if self._period:
            # A wave much slower than the loop rounds to 0 cycles, and so stands still. A wave above
            # 0.4 Hz gets at least one cycle, so that the wind moves even in a short loop.
            rates = np.maximum(np.round(rates * self._period), rates > 0.4) / self._period
        return 2 * np.pi * np.multiply.outer(seconds, rates)

    def _waves(self, rates: Floats, sizes: Floats, phases: Floats, seconds: Floats) -> Floats:
        """Return the sum (times, springs, 3) of sine waves with these amplitudes and phases."""
        angles = self._angles(rates, seconds)[:, None]
        return (sizes * (np.sin(angles) * np.cos(phases) + np.cos(angles) * np.sin(phases))).sum(2)

    def wind(self, seconds: Floats, directions: Floats) -> Floats:
        """Return the world acceleration (times, springs, 3) of a gusting wind of strength 1.

        `directions` holds each spring's wind direction in world space. The wind wanders around that
        direction. Where the direction is the zero vector, the wind only wanders.
        """
        wander = self._waves(_WANDER_RATES, _WANDER_SIZES, self._wander_phases, seconds)
        steady = unit(directions)
        angles = self._angles(np.array([_GUST_RATE]), seconds) + self._gust_phases
        gusts = 1 + ((1 + np.cos(angles)) / 2) ** 6
        return (steady + wander * (1 - 0.55 * norm(steady))[..., None]) * gusts[..., None]

    def flutter(self, seconds: Floats, airflow: Floats) -> Floats:
        """Return the world acceleration (times, springs, 3) of flutter, for a flutter setting of 1.

        Flutter is the fast rippling of a flag. It acts at right angles to `airflow`, the velocity
        of the air past each spring, and is proportional to that velocity.
        """
        ripple = self._waves(_RIPPLE_RATES, _RIPPLE_SIZES, self._ripple_phases, seconds)
        along = unit(airflow)
        across = ripple - along * dot(ripple, along)[..., None]
        return across * (4 * norm(airflow))[..., None]


def field_acceleration(
    positions: Floats, matrices: Floats, values: Floats, is_flat: bool
) -> Floats:
    """Return the push of a Blender wind field at world positions, both (frames, springs, 3).

    `matrices` (frames, 4, 4) are the field's world matrices. `values` (frames, 4) are its strength,
    falloff power, and minimum and maximum distances. A flat field measures distance from its plane,
    and any other field from its origin.
    """
    direction = unit(matrices[:, None, :3, 2])
    relative = positions - matrices[:, None, :3, 3]
    distances = np.abs(dot(relative, direction)) if is_flat else norm(relative)
    strength, power, minimum, maximum = values.T[..., None]
    falloff = (1 + np.maximum(distances - minimum, 0)) ** -power * (distances <= maximum)
    return direction * (strength * falloff)[..., None]
