"""The sea's surface: a sum of traveling sine waves."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, apply, transposed, unit
from ..settings import Values


class Waves:
    """The height above the level is the sum of `amplitude sin(number . xy + phase - rate t)`."""

    def __init__(self, waves: Sequence[Values]) -> None:
        def column(key: str) -> Floats:
            return np.array([wave[key] for wave in waves], float)

        self.amplitudes = column("amplitude")
        self.phases = column("phaseRadians")
        self.rates = 2 * np.pi / column("periodSeconds")
        """Radians a second."""
        directions = unit(column("direction").reshape(-1, 2))
        self.numbers = directions * (2 * np.pi / column("wavelength"))[:, None]
        """(waves, 2): radians a meter along the world's X and Y."""

    def shapes(self, places: Floats) -> tuple[Floats, Floats]:
        """Heights (places, 2 waves) and slopes (places, 2, 2 waves), which `weights` add up.

        `places` (places, 2 or 3) are in the world.
        """
        angles = places[:, :2] @ self.numbers.T + self.phases
        sines, cosines = self.amplitudes * np.sin(angles), self.amplitudes * np.cos(angles)
        slopes = np.hstack([cosines, sines])[:, None] * np.tile(self.numbers.T, 2)
        return np.hstack([sines, -cosines]), slopes

    def weights(self, seconds: Floats | float) -> Floats:
        """(..., 2 waves)"""
        angles = np.multiply.outer(seconds, self.rates)
        return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)

    def heights(self, places: Floats, seconds: float) -> Floats:
        return self.shapes(places)[0] @ self.weights(seconds)


class Moorings:
    """What the waves do to floats that rest at these world matrices (floats, 4, 4)."""

    def __init__(self, waves: Waves, worlds: Floats) -> None:
        self._waves = waves
        self._heights, self._slopes = waves.shapes(worlds[:, :3, 3])
        axes = unit(transposed(worlds[:, :3, :3]))
        self._into_own = axes * np.sign(np.linalg.det(axes))[:, None, None]

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Heights (floats,), and the turns (floats, 4) in their own axes to the normal."""
        weights = self._waves.weights(seconds)
        slopes = apply(self._slopes, weights)
        tilts = rotations.from_up(unit(np.column_stack([-slopes, np.ones(len(slopes))])))
        tilts[:, 1:] = apply(self._into_own, tilts[:, 1:])
        return self._heights @ weights, unit(tilts)
