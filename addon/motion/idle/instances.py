"""This module computes the idle motion of a scatter's instances, as its Geometry Nodes show it."""

from collections.abc import Sequence

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints
from ..settings import Values
from .oscillation import GOLDEN_RATIO, SEEDS, IdleMotions
from .riders import rotated_about_pivots
from .waves import WaveResponse, Waves


def moved_instances(
    settings: Values, waves: Sequence[Values], worlds: Floats, phases: Ints, times: Floats
) -> Floats:
    """Return the world matrices (times, instances, 4, 4) of instances that rest at `worlds`.

    `phases` (instances,) say how far each is ahead of the settings' seed, in `SEEDS` to a period.
    """
    seeds = settings["seed"] + phases / SEEDS / GOLDEN_RATIO
    motions = IdleMotions([settings | {"seed": seed} for seed in seeds], worlds)
    response = WaveResponse(Waves(waves), worlds) if waves else None
    moved = np.empty((len(times), *worlds.shape))
    for row, seconds in enumerate(times.tolist()):
        rises, quaternions = motions.at(seconds)
        if response:
            heights, tilts = response.at(seconds)
            rises, quaternions = rises + heights, rotations.multiply(tilts, quaternions)
        moved[row] = rotated_about_pivots(worlds, quaternions, np.array(settings["pivot"]))
        moved[row, :, 2, 3] += rises
    return moved
