"""The threads that make chains into cloth."""

import numpy as np

from ..arrays import Floats, Ints, norm, unit
from .blocks import Batch
from .forces import Forces
from .kinematics import Pose
from .walls import Rows

# The stiffness in compression, per unit of mass, of a link whose `linkStiffness` is a half.
_HALF_STIFF = 300.0


def links_in(batch: Batch, links: Ints) -> Ints:
    """Pairs of springs (links, 2) that are in a batch, as pairs of slots."""
    slots = batch.slot_of[links]
    return slots[slots[:, 0] >= 0]


class Links:
    """The links of a batch, over the steps that are prepared."""

    def __init__(self, ends: Ints, animated_tips: Floats, forces: Forces) -> None:
        self._ends = ends
        self._weights = np.tile((1.0, -1.0), (len(ends), 1))
        self._lengths = norm(animated_tips[:, ends[:, 0]] - animated_tips[:, ends[:, 1]])
        self._taut = forces.firmness[:, ends].min(axis=2)
        share = forces.settings["linkStiffness"][:, ends].mean(axis=2)
        soft = _HALF_STIFF * forces.settings["mass"][:, ends].min(axis=2) * share
        self._pressed = soft / (1 - share + soft / self._taut + 1e-30)

    def rows(self, pose: Pose, index: int) -> Rows:
        arms = pose.tips[self._ends[:, 0]] - pose.tips[self._ends[:, 1]]
        lengths = self._lengths[index]
        return Rows(
            ends=self._ends,
            weights=self._weights,
            directions=unit(arms),
            gaps=norm(arms) - lengths,
            closing=self._pressed[index],
            opening=self._taut[index],
            curvature=1 / np.maximum(lengths, 1e-3),
        )
