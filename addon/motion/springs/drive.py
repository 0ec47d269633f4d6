"""The animation at the solver's steps, prepared for many steps at once."""

from dataclasses import dataclass

import numpy as np

from .. import rotations
from ..arrays import Bools, Floats, Ints, apply, combine, join, pick, transposed, unit
from ..interpolation import SLACK, Curve, sample_before
from .model import Track

# A bone that is scaled to nothing still needs a direction to swing about.
_SHORTEST = 1e-6


@dataclass(frozen=True)
class Drive:
    """Every array is (steps, springs, ...)."""

    mounts: Floats
    """4 x 4 frames of the heads, in the frame of the parent's tip or else the world."""
    lengths: Floats
    velocities: Floats
    """Of the animated tips, in the world."""
    resets: Bools
    keyed: dict[str, Floats]


@dataclass(frozen=True)
class _Samples:
    """Every array is (samples, springs, width)."""

    turns: Floats
    places: Floats
    lengths: Floats
    tips: Floats
    keyed: dict[str, Floats]


class Animation:
    """A moving window on a track, which is fed in pieces."""

    def __init__(self, parents: Ints, interval: float, step: float) -> None:
        self._parents = parents
        self._interval = interval
        self._stride = step / interval
        self._samples: _Samples | None = None
        self._epochs = np.zeros((2, len(parents)), int)
        """(samples, springs): how many times each spring has been reset."""
        self._first = -2

    def samples_for(self, step: int) -> int:
        """How many samples must have been fed before this step is taken."""
        return max(int((step + 0.5) * self._stride + SLACK) + 3, 4)

    def feed(self, track: Track) -> None:
        samples = self._relative(track)
        resets = track.resets.copy()
        if self._samples is None:
            resets[0] = False
            self._samples = self._lead_in(samples, smooth=~resets[:4].any(axis=0))
        samples.turns[:] = rotations.without_flips(
            np.concatenate([self._samples.turns[-1:], samples.turns])
        )[1:]
        self._samples = join([self._samples, samples])
        self._epochs = np.concatenate([self._epochs, self._epochs[-1] + resets.cumsum(axis=0)])

    @staticmethod
    def _lead_in(samples: _Samples, smooth: Bools) -> _Samples:
        """Two samples before the first, which tell how fast the motion starts."""
        samples.turns[:] = rotations.without_flips(samples.turns)

        def before(values: list[Floats]) -> Floats:
            return np.where(smooth[:, None], sample_before(values[0]), values[0][:1]).repeat(2, 0)

        return combine([samples], before)

    def _relative(self, track: Track) -> _Samples:
        """Springs relative to their parents, so that a chain keeps its shape between samples."""
        carried = self._parents >= 0
        parents = self._parents[carried]
        tips = track.tips
        axes, places = track.axes.copy(), track.heads.copy()
        into_parent = transposed(track.axes[:, parents])
        axes[:, carried] = into_parent @ axes[:, carried]
        places[:, carried] = apply(into_parent, places[:, carried] - tips[:, parents])
        keyed = {key: values[..., None] for key, values in track.keyed.items()}
        lengths = track.lengths[..., None]
        return _Samples(rotations.from_matrices(axes), places, lengths, tips, keyed)

    def epochs(self, steps: Floats) -> Ints:
        """How often each spring has been reset by these times, which count in steps."""
        return self._epochs[np.floor(steps * self._stride + SLACK).astype(int) - self._first]

    def forget_before(self, step: int) -> None:
        unused = max(int(step * self._stride) - 4 - self._first, 0)
        self._samples = pick(self._samples, slice(unused, None))
        self._epochs = self._epochs[unused:]
        self._first += unused

    def drive(self, steps: Ints) -> Drive:
        """The animation at consecutive steps."""
        assert self._samples is not None
        low = max(int((steps[0] - 1) * self._stride) - 3, self._first)
        window = slice(low - self._first, self.samples_for(steps[-1]) - self._first)
        samples = pick(self._samples, window)
        cuts = np.diff(self._epochs[window], axis=0, prepend=self._epochs[window][:1]) > 0
        at = steps * self._stride

        mounts = np.zeros((len(steps), len(self._parents), 4, 4))
        mounts[..., :3, :3] = rotations.to_matrices(unit(Curve(samples.turns, cuts, low).at(at)))
        mounts[..., :3, 3] = Curve(samples.places, cuts, low).at(at)
        mounts[..., 3, 3] = 1
        lengths = np.maximum(Curve(samples.lengths, cuts, low).at(at)[..., 0], _SHORTEST)
        resets = self.epochs(steps) != self.epochs(np.maximum(steps - 1, 0))

        # The mean velocity over a step adds up to the distance, wherever a key falls in the step.
        tips = Curve(samples.tips, cuts, low)
        edges = np.maximum(np.append(steps, steps[-1] + 1) - 0.5, 0)
        slopes = np.diff(tips.at(edges * self._stride), axis=0) / self._stride
        broken = (np.diff(self.epochs(edges), axis=0) > 0) | (steps == 0)[:, None]
        if broken.any():
            slopes = np.where(broken[..., None], tips.slope(at), slopes)

        span = (at + SLACK).astype(int)
        share = np.maximum(at - span, 0)[:, None]
        keyed = {
            key: values[span - low, :, 0] * (1 - share) + values[span - low + 1, :, 0] * share
            for key, values in samples.keyed.items()
        }
        return Drive(mounts, lengths, slopes / self._interval, resets, keyed)
