"""Solves many small symmetric systems at once."""

import numpy as np

from ..arrays import Floats, transposed

# With more unknowns than this, the loop below costs more than it saves.
_SMALL = 36


def mirrored(matrices: Floats) -> Floats:
    """Symmetric matrices from triangular ones."""
    whole: Floats = matrices + transposed(matrices)
    whole.reshape(len(whole), -1)[:, :: whole.shape[1] + 1] /= 2
    return whole


class Solver:
    """For matrices of one shape, of which only the lower triangles are read.

    numpy factors a small matrix five times as fast as it solves one, but cannot use the factor.
    With the right side as a last row, factoring does the forward substitution as well. The back
    substitution is a loop over the unknowns, for all the systems together.
    """

    def __init__(self, count: int, unknowns: int) -> None:
        self._is_small = unknowns <= _SMALL
        if self._is_small:
            self._bordered = np.full((count, unknowns + 1, unknowns + 1), 1e300)
            self._rows = rows = np.empty((unknowns + 1, unknowns, count))
            found = rows[-1]
            self._sweeps = [(rows[n, :n], found[n], found[:n]) for n in range(unknowns - 1, 0, -1)]

    def solve(self, matrices: Floats, sides: Floats, *, is_whole: bool) -> Floats:
        """(count, unknowns, 1), as `sides` is. `is_whole` says that both triangles are there."""
        if self._is_small:
            try:
                return self._by_factor(matrices, sides)
            except np.linalg.LinAlgError:
                pass  # Bones that are scaled to nothing can leave a pivot below 0, by rounding.
        return np.linalg.solve(matrices if is_whole else mirrored(matrices), sides)

    def _by_factor(self, matrices: Floats, sides: Floats) -> Floats:
        self._bordered[:, :-1, :-1] = matrices
        self._bordered[:, -1, :-1] = sides[..., 0]
        factor = np.linalg.cholesky(self._bordered)[..., :-1]
        np.divide(factor.transpose(1, 2, 0), factor.diagonal(0, 1, 2).T.copy(), out=self._rows)
        for row, known, rest in self._sweeps:
            row *= known
            rest -= row
        return self._rows[-1].T.copy()[..., None]
