"""What goes into the solver and what comes out."""

from dataclasses import dataclass

from ..arrays import Bools, Floats, Ints

# The solver's step in seconds, whatever the frame rate.
STEP = 1 / 60


@dataclass(frozen=True)
class Springs:
    """What does not change over time. Every array is (springs,), parents before children."""

    parents: Ints
    """The spring that carries each one, or -1."""
    rigs: Ints
    """The rig that each is part of. A rig moves the same whatever is simulated beside it."""
    settings: dict[str, Floats]
    """The spring settings by key."""


@dataclass(frozen=True)
class Track:
    """The plain animation at evenly spaced times, in the world."""

    heads: Floats
    """(samples, springs, 3) in meters."""
    axes: Floats
    """(samples, springs, 3, 3): a right-handed frame whose Y points from the head to the tip."""
    lengths: Floats
    """(samples, springs) in meters."""
    resets: Bools
    """(samples, springs): the spring restarts at this sample."""
    keyed: dict[str, Floats]
    """(samples, springs) for each setting that changes over time."""

    def __len__(self) -> int:
        return len(self.heads)

    @property
    def tips(self) -> Floats:
        return self.heads + self.axes[..., 1] * self.lengths[..., None]


@dataclass(frozen=True)
class Swings:
    """The simulated motion, before `weight`."""

    turns: Floats
    """(times, springs, 4): each spring's turn in its own frame, as its parent carries that."""
