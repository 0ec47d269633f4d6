"""Wind and flutter: smooth functions of time, seeded by where each spring starts."""

import numpy as np

from .arrays import Floats, dot, norm, unit

# Rows are waves and columns are world axes. No two rates, in turns a second, share a short period.
_WANDER_RATES = np.array([[0.083, 0.097, 0.113], [0.211, 0.187, 0.239], [0.467, 0.523, 0.431]])
_WANDER_SIZES = np.array([[0.72], [0.48], [0.3]]) * (1, 1, 0.3)
_RIPPLE_RATES = np.array([[1.9, 2.3, 2.1], [3.3, 2.9, 3.7]])
_RIPPLE_SIZES = np.array([[0.7], [0.45]])
_GUST_RATE = 1 / 20

# Radians a meter by which each wave's phase changes across the world. Neighbors in a sheet then
# move nearly together, and flags a few meters apart do not.
_SPREAD = np.sin(np.arange(1.0, 28) ** 2).reshape(3, 3, 3)
_PHASES = np.arange(9.0).reshape(3, 3) ** 2

# Radians a meter by which a ripple runs down a chain.
_RIPPLE_TRAVEL = 9.0


class Air:
    def __init__(self, places: Floats, distances: Floats, period: float | None) -> None:
        """`places` (springs, 3) are the tips on the first frame, and `distances` (springs,) how
        far down its chain each is. With a `period` in seconds, everything repeats after it."""
        self._period = period
        across = np.einsum("wai,si->swa", _SPREAD, places)
        self._wander_phases = _PHASES + 1.2 * across
        self._ripple_phases = (_PHASES + 3 * across - _RIPPLE_TRAVEL * distances[:, None, None])[
            :, :2
        ]
        self._gust_phases = 2.5 + 0.1 * across[:, 0, 0]

    def _angles(self, rates: Floats, seconds: Floats) -> Floats:
        if self._period:
            # A wave much slower than the loop stands still, and the fastest always moves.
            turns = np.round(rates * self._period)
            rates = np.maximum(turns, rates > 0.4) / self._period
        return 2 * np.pi * np.multiply.outer(seconds, rates)

    def _waves(self, rates: Floats, sizes: Floats, phases: Floats, seconds: Floats) -> Floats:
        angles = self._angles(rates, seconds)[:, None]
        return (sizes * (np.sin(angles) * np.cos(phases) + np.cos(angles) * np.sin(phases))).sum(2)

    def wind(self, seconds: Floats, directions: Floats) -> Floats:
        """The push (times, springs, 3) of a wind of strength 1. A direction of 0 is none."""
        wander = self._waves(_WANDER_RATES, _WANDER_SIZES, self._wander_phases, seconds)
        steady = unit(directions)
        angles = self._angles(np.array([_GUST_RATE]), seconds) + self._gust_phases
        gusts = 1 + ((1 + np.cos(angles)) / 2) ** 6
        return (steady + wander * (1 - 0.55 * norm(steady))[..., None]) * gusts[..., None]

    def flutter(self, seconds: Floats, airflow: Floats) -> Floats:
        """The push (times, springs, 3) of a flutter of 1, across each spring's flow of air."""
        ripple = self._waves(_RIPPLE_RATES, _RIPPLE_SIZES, self._ripple_phases, seconds)
        along = unit(airflow)
        across = ripple - along * dot(ripple, along)[..., None]
        return across * (4 * norm(airflow))[..., None]


def field_push(places: Floats, matrices: Floats, values: Floats, is_flat: bool) -> Floats:
    """The push (frames, springs, 3) of one of Blender's wind fields on points (frames, springs, 3).

    `values` (frames, 4) are its strength, falloff power, and least and greatest distances.
    A flat field measures distance from its plane, and any other from its origin.
    """
    direction = unit(matrices[:, None, :3, 2])
    arms = places - matrices[:, None, :3, 3]
    distances = np.abs(dot(arms, direction)) if is_flat else norm(arms)
    strength, power, least, greatest = values.T[..., None]
    falloff = (1 + np.maximum(distances - least, 0)) ** -power * (distances <= greatest)
    return direction * (strength * falloff)[..., None]
