"""This module chooses the unit of length in which each rig is solved.

The solver's tolerances for contacts suit a rig in meters, under about Earth's gravity. A character
in centimeters has a hundred times that gravity, which tells its unit.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..settings import SPRING
from .model import Springs

_EARTH = 9.8
# A rig whose gravity is less than this many times Earth's is solved in meters. That is all
# that the slider reaches.
_LEAST_UNIT = 2.1

_POWERS_OF_LENGTH = {"m": 1, "m/s²": 1, "/m": -1}


class Units:
    """`Units` holds the meters in one unit, for each spring and for each collider."""

    def __init__(self, springs: Springs) -> None:
        firsts, rig_of = springs.grouped_by_rig()
        ratios = np.maximum.reduceat(springs.settings["gravity"], firsts) / _EARTH
        touching = np.array([collider.springs[0] for collider in springs.colliders], int)
        touching = touching.clip(0, len(rig_of) - 1)  # The library refuses a bad index by name.
        has_contacts = np.maximum.reduceat(springs.settings["collideCloth"], firsts) != 0
        has_contacts[rig_of[touching]] = True
        is_large = (ratios >= _LEAST_UNIT) & has_contacts
        # A power of two rounds nothing.
        self.springs = np.where(is_large, np.ldexp(1.0, np.frexp(ratios)[1]), 1)[rig_of]
        self.colliders = self.springs[touching]
        self.are_meters = not is_large.any()

    def setting(self, key: str, values: Floats) -> Floats:
        """Return a setting's values (..., springs, 1 or 3) in the springs' units."""
        power = _POWERS_OF_LENGTH.get(SPRING[key].unit, 0)
        return values / self.springs[:, None] ** power

    def of_springs(self, springs: Springs) -> Springs:
        """Return springs whose settings are in their units."""
        settings = {
            key: self.setting(key, values.reshape(len(values), -1)).reshape(values.shape)
            for key, values in springs.settings.items()
        }
        return replace(springs, settings=settings)
