"""The cone that `maxAngleDegrees` keeps a spring in."""

import numpy as np

from ..arrays import TINY, Floats, dot, norm, unit
from . import kinematics
from .constraints import System

# How much stiffer a limit is than all else in its joint.
_FIRMNESS = 1e5

# Radians by which the solver's own state may pass a limit. What it shows never does.
GIVE = 1e-3


def _sideways(turns: Floats) -> Floats:
    """The sine of half the swing."""
    return np.hypot(turns[..., 1], turns[..., 3])


def leeway_for(limits: Floats) -> Floats:
    """A hair less than the square of `_sideways` at limits in radians."""
    return np.sin(np.minimum(limits, np.pi) / 2) ** 2 - 1e-12


def reached(turns: Floats, leeway: Floats) -> bool:
    """A quick test of whether any of these turns (slots, 4) is at its limit."""
    squares = turns.T[1::2] ** 2
    return bool(np.count_nonzero(squares[0] + squares[1] > leeway))


def clamped(turns: Floats, limits: Floats) -> Floats:
    """Turns (..., 4) with each swing cut down to its limit in radians."""
    half = np.minimum(limits, np.pi) / 2
    outside = _sideways(turns) > np.sin(half)
    if not outside.any():
        return turns
    inside = np.empty_like(turns)
    inside[..., 0::2] = unit(turns[..., 0::2]) * np.cos(half)[..., None]
    inside[..., 1::2] = unit(turns[..., 1::2]) * np.sin(half)[..., None]
    return np.where(outside[..., None], unit(inside), turns)


class Cones:
    """The angle limits during one step."""

    def __init__(self, turns: Floats, limits: Floats, leeway: Floats, free: System) -> None:
        self._turns, self._leeway, self._free = turns, leeway, free
        self._sine, self._cosine = np.sin(limits / 2), np.cos(limits / 2)

    def add_to(self, system: System, change: Floats) -> bool:
        freedoms = change.size // len(self._turns)
        own = change.reshape(-1, freedoms)[:, :2]
        turns = kinematics.turned(self._turns, own)
        # A change only lengthens a turn, so what passes this test is within its limit.
        if not reached(turns, self._leeway):
            return False
        sideways, along = _sideways(turns), np.hypot(turns[:, 0], turns[:, 2])
        beyond = 2 * (self._cosine * sideways - self._sine * along)
        slots = np.flatnonzero(beyond > 1e-14)
        if not len(slots):
            return False

        turns, rates, beyond = turns[slots], kinematics.rates(self._turns[slots]), beyond[slots]
        outward, around = np.zeros((2, len(slots), 4))
        outward[:, 0::2] = unit(turns[:, 0::2]) * (-2 * self._sine[slots, None])
        outward[:, 1::2] = unit(turns[:, 1::2]) * (2 * self._cosine[slots, None])
        around[:, 1], around[:, 3] = -turns[:, 3], turns[:, 1]
        # A spring that leans on its cone slides sideways only by climbing the cone's curve.
        curve = 2 * beyond * self._cosine[slots] / (sideways[slots] + TINY)
        out = dot(rates, outward[:, None])
        side = dot(rates, around[:, None]) * (np.sqrt(curve) / (norm(around) + TINY))[:, None]

        unknowns = change.shape[1]
        block, first = np.divmod(slots * freedoms, unknowns)
        block, columns = block[:, None], first[:, None] + np.arange(2)
        firmness = _FIRMNESS * self._free.matrix[block, columns, columns].max(axis=1)[:, None]
        stiffness = out[:, :, None] * out[:, None] + side[:, :, None] * side[:, None]
        system.matrix[block[..., None], columns[..., None], columns[:, None]] += (
            firmness[..., None] * stiffness
        )
        system.torques[block, columns, 0] += firmness * (
            dot(stiffness, own[slots, None]) - beyond[:, None] * out
        )
        return True
