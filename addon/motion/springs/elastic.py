"""Springs that change length: `stretch` and `rope`."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .constraints import System
from .model import STEP

# A slack rope keeps this share of its length, so that it still has a direction.
_SLACKEST = 0.05

# The acceleration, of all that a spring carries, that takes up the whole of its stretch.
_FULL_STRETCH = 2 * 9.8

_FIRMNESS = 1e4


@dataclass(frozen=True)
class Elastic:
    """Every array is (steps, slots) or (slots,). Lengths are shares of the animated length."""

    shortest: Floats
    longest: Floats
    pull: Floats
    """The stiffness toward the length that comes nearest to the animated tip."""
    damping: Floats
    stretching: Floats
    """The stiffness past the animated length."""
    shrinking: Floats
    firmness: Floats

    def at(self, step: int) -> "Elastic":
        return Elastic(*(values[step] for values in vars(self).values()))


def elastic_for(
    settings: dict[str, Floats], loads: Floats, lengths: Floats, stiffness: Floats, damping: Floats
) -> Elastic:
    """`loads` are the carried masses. The stiffness and damping are per unit of mass."""
    stretch, rope = settings["stretch"], settings["rope"] > 0
    inertia = loads * lengths**2
    firmness = _FIRMNESS * inertia * (stiffness + (1.5 / STEP) ** 2)
    stretching = np.minimum(_FULL_STRETCH * loads * lengths / (stretch + 1e-30), firmness)
    return Elastic(
        shortest=np.broadcast_to(np.where(rope, _SLACKEST, 1 - stretch), lengths.shape),
        longest=np.broadcast_to(1 + stretch, lengths.shape),
        pull=inertia * stiffness,
        damping=inertia * damping,
        stretching=stretching,
        shrinking=np.where(rope, 0, stretching),
        firmness=firmness,
    )


class Extents:
    """The give in the springs' lengths during one step."""

    def __init__(self, extents: Floats, elastic: Elastic) -> None:
        self._extents, self._elastic = extents, elastic
        self._firmness = elastic.firmness * (elastic.shortest < elastic.longest)

    def add_to(self, system: System, change: Floats) -> bool:
        elastic, start = self._elastic, self._extents
        extents = start + change.reshape(-1, 3)[:, 2]
        give = np.where(extents >= 1, elastic.stretching, elastic.shrinking)
        ends = np.minimum(np.maximum(extents, elastic.shortest), elastic.longest)
        wall = self._firmness * (ends != extents)
        system.diagonal[:, 2::3] += (give + wall).reshape(len(change), -1)
        pulls = give * (1 - start) + wall * (ends - start)
        system.torques[:, 2::3, 0] += pulls.reshape(len(change), -1)
        return True
