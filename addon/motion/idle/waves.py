"""This module computes the sea's surface as a sum of traveling sine waves."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, apply, determinant, dot, transposed, unit
from ..settings import Values


class Waves:
    """A `Waves` gives the height of a sea above its still level, in meters.

    At the world position `xy` and the time `t`, each wave adds
    `amplitude * sin(dot(number, xy) + phase - rate * t)` to the height. `number` is the wave's
    vector in `numbers`, and `rate` is its angular frequency.
    """

    def __init__(self, waves: Sequence[Values]) -> None:
        def column(key: str) -> Floats:
            return np.array([wave[key] for wave in waves], float)

        self.amplitudes = column("amplitude")
        self.phases = column("phaseRadians")
        self.rates = 2 * np.pi / column("periodSeconds")
        """These are the waves' angular frequencies (waves,), in radians per second."""
        directions = unit(column("direction").reshape(-1, 2))
        self.numbers = directions * (2 * np.pi / column("wavelength"))[:, None]
        """These are the wave numbers (waves, 2), in radians per meter along world X and Y."""

    def standing_shapes(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the heights and slopes of the two fixed shapes that each wave is a blend of.

        A traveling wave is a sine shape and a cosine shape, blended by `weights` that change with
        time. So `heights @ self.weights(seconds)` is the sea's height, and likewise for its slope.

        `positions` (points, 2 or 3) are in world space. The heights are (points, 2 x waves). The
        slopes, along world X and Y, are (points, 2, 2 x waves).
        """
        angles = apply(self.numbers, positions[:, :2]) + self.phases
        sines, cosines = self.amplitudes * np.sin(angles), self.amplitudes * np.cos(angles)
        slopes = np.hstack([cosines, sines])[:, None] * np.tile(self.numbers.T, 2)
        return np.hstack([sines, -cosines]), slopes

    def weights(self, seconds: Floats | float) -> Floats:
        """Return the weights (..., 2 x waves) of the `standing_shapes` at the given times."""
        angles = np.multiply.outer(seconds, self.rates)
        return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)

    def heights(self, positions: Floats, seconds: float) -> Floats:
        """Return the sea's height (points,) above its level at world positions at one time."""
        return dot(self.standing_shapes(positions)[0], self.weights(seconds))


def to_own_axes(worlds: Floats) -> Floats:
    """Return matrices (objects, 3, 3) that take an axis of rotation from the world to each object.

    `worlds` is (objects, 4, 4). A mirrored object turns the other way about the same axis.
    """
    axes = unit(transposed(worlds[:, :3, :3]))
    return axes * np.sign(determinant(axes))[:, None, None]


class WaveResponse:
    """A `WaveResponse` computes how waves lift and tilt floating objects that stay in place."""

    def __init__(self, waves: Waves, worlds: Floats) -> None:
        """Sample the waves under objects that rest at the world matrices (objects, 4, 4)."""
        self._waves = waves
        self._heights, self._slopes = waves.standing_shapes(worlds[:, :3, 3])
        self._to_local = to_own_axes(worlds)

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Return each object's rise (objects,) and its local tilt (objects, 4) to the surface."""
        weights = self._waves.weights(seconds)
        slopes = apply(self._slopes, weights)
        tilts = rotations.from_up(unit(np.column_stack([-slopes, np.ones(len(slopes))])))
        tilts[:, 1:] = apply(self._to_local, tilts[:, 1:])
        return dot(self._heights, weights), unit(tilts)
