"""What goes into the solver and what comes out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import rotations
from ..arrays import Bools, Floats, Ints, filled
from ..collider_shapes import Shape

# The solver's step in seconds, whatever the frame rate.
STEP = 1 / 60


@dataclass(frozen=True)
class Collider:
    shape: Shape
    springs: Ints
    """The springs that it stops, which are all of one rig."""
    carrier: int = -1
    """The spring whose swing moves it, or -1."""


@dataclass(frozen=True)
class Springs:
    """What does not change over time. Arrays are (springs, ...), parents before children."""

    parents: Ints
    """The spring that carries each one, or -1."""
    rigs: Ints
    """The rig that each is part of. A rig moves the same whatever is simulated beside it."""
    settings: dict[str, Floats]
    """The spring settings that are numbers, switches or vectors, by key."""
    keyed: dict[str, Bools] = field(default_factory=dict)
    """For each setting that changes over time, the springs on which it may."""
    links: Ints = field(default_factory=lambda: np.empty((0, 2), int))
    """(links, 2): each pair once."""
    colliders: tuple[Collider, ...] = ()

    def use(self, key: str) -> Bools:
        """The springs on which a setting is, or may come to be, other than 0."""
        return (self.settings[key] != 0) | self.keyed.get(key, False)


@dataclass(frozen=True)
class ColliderTrack:
    """Every array is (times, colliders, ...)."""

    places: Floats
    axes: Floats
    """3 x 3 rotations."""
    sizes: Floats
    """Four numbers, as `shapes` describes."""
    jumps: Bools
    """It got here without passing through the space between."""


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
    breeze: Floats | None = None
    """(samples, springs, 3): the push of the scene's wind fields."""
    colliders: ColliderTrack | None = None

    def __len__(self) -> int:
        return len(self.heads)

    @property
    def tips(self) -> Floats:
        return self.heads + self.axes[..., 1] * self.lengths[..., None]


@dataclass(frozen=True)
class Swings:
    """The simulated motion, before `weight`. Every array is (times, springs, ...)."""

    turns: Floats
    """Each spring's turn in its own frame, as its parent carries that."""
    extents: Floats
    """Its length, as a share of the animated one."""
    spins: Floats
    """Radians about its own length, after the turn."""

    @staticmethod
    def none(times: int, springs: int) -> "Swings":
        turns = filled(times, springs, rotations.IDENTITY)
        return Swings(turns, np.ones((times, springs)), np.zeros((times, springs)))

    def mixed(self, other: "Swings", shares: Floats) -> "Swings":
        """From these at 0 to the others at 1. `shares` broadcasts to (times, springs)."""
        return Swings(
            rotations.mix(self.turns, other.turns, shares[..., None]),
            self.extents + (other.extents - self.extents) * shares,
            self.spins + (other.spins - self.spins) * shares,
        )

    def put(self, index: Any, other: "Swings") -> None:
        """Overwrite some of these."""
        for name in ("turns", "extents", "spins"):
            getattr(self, name)[index] = getattr(other, name)
