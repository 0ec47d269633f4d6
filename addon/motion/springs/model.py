"""This module defines what goes into the spring solver and what comes out of it."""

from dataclasses import dataclass, field, replace

import numpy as np

from .. import axis_limits, rotations
from ..arrays import Bools, Floats, Ints, apply, compose, filled, pick
from ..collider_shapes import Shape
from .mesh_samples import MARKERS, MeshSamples, Skin, deforming_columns

# The solver steps by this many seconds, whatever the frame rate.
STEP = 1 / 60


@dataclass(frozen=True)
class Collider:
    """A `Collider` holds a collider's shape and the springs of one rig that it stops."""

    shape: Shape
    springs: Ints
    """These are the indices of the springs that the collider stops, which are all of one rig."""
    carrier: int = -1
    """This is the index of the spring whose swing moves the collider, or -1 if none does."""


@dataclass(frozen=True)
class Springs:
    """A `Springs` holds all that the solver knows of its springs that is constant over time.

    Arrays are (springs, ...), with parents before their children.
    """

    parents: Ints
    """This is the index of the spring that each spring hangs from, or -1 for a root."""
    rigs: Ints
    """This is the index of each spring's rig, in rising order. No rig affects another."""
    settings: dict[str, Floats]
    """`settings` maps the key of each number, switch or vector setting to the springs' values."""
    links: Ints = field(default_factory=lambda: np.empty((0, 2), int))
    """These are the pairs (links, 2) of springs that a link joins. Each pair is listed once."""
    colliders: tuple[Collider, ...] = ()
    lead_in: "LeadIn | None" = None

    def grouped_by_rig(self) -> tuple[Ints, Ints]:
        """Return each rig's first spring, and each spring's rig, numbered from 0 with no gaps."""
        _, firsts, rig_of = np.unique(self.rigs, return_index=True, return_inverse=True)
        return firsts, rig_of


@dataclass(frozen=True)
class ColliderTrack:
    """A `ColliderTrack` holds the colliders' animation, as arrays (times, colliders, ...)."""

    places: Floats
    """These are the colliders' world positions (times, colliders, 3), in meters."""
    axes: Floats
    """These are the colliders' world rotation matrices (times, colliders, 3, 3)."""
    sizes: Floats
    """These are the colliders' sizes (times, colliders, 4), as `collider_shapes` defines them."""
    jumps: Bools
    """This mask marks where a collider has teleported, without sweeping the space between."""
    meshes: MeshSamples | None = None
    """These are the samples (times, colliders) of deforming meshes, if there are any."""

    def markers(self) -> Floats:
        """Return world points (times, colliders, points, 3) that move as the colliders do.

        They are a collider's position, or some of the points of a mesh that deforms.
        """
        if self.meshes is None:
            return self.places[:, :, None]
        markers = self.places[:, :, None].repeat(MARKERS, axis=2)
        for column in deforming_columns(self.meshes):
            local = np.array([sample.markers for sample in self.meshes[:, column]])
            markers[:, column] += apply(self.axes[:, column, None], local)
        return markers


@dataclass(frozen=True)
class Track:
    """A `Track` holds the animation without springs, at evenly spaced times, in world space."""

    heads: Floats
    """These are the world positions (samples, springs, 3) of the springs' heads, in meters."""
    axes: Floats
    """These are right-handed frames (samples, springs, 3, 3) whose Y points from head to tip."""
    lengths: Floats
    """These are the distances (samples, springs) from head to tip, in meters."""
    resets: Bools
    """This mask (samples, springs) marks where a spring restarts from the animated pose."""
    keyed: dict[str, Floats]
    """`keyed` maps the key of each animated setting to its values (samples, springs, ...)."""
    breeze: Floats | None = None
    """This is the world acceleration (samples, springs, 3) from the scene's wind fields."""
    colliders: ColliderTrack | None = None

    def __len__(self) -> int:
        return len(self.heads)

    @property
    def tips(self) -> Floats:
        """Return the animated world positions (samples, springs, 3) of the springs' tips."""
        return self.heads + self.axes[..., 1] * self.lengths[..., None]


@dataclass(frozen=True)
class LeadIn:
    """A `LeadIn` takes springs and colliders from their rig's rest pose to a track's first pose.

    Its arrays (poses, items, 3, 4) are rigid motions in the world, away from that first pose. The
    last of them is the identity.
    """

    springs: Floats
    colliders: Floats
    skins: dict[int, tuple[Skin, Floats]] = field(default_factory=dict)
    """This maps each skinned collider to its skin, and their motions (poses, bones, 4, 4)."""

    def to(self, first: Track) -> Track:
        """Return the poses of the lead-in, given a track of one sample."""
        track = pick(first, np.zeros(len(self.springs), int))

        def moved(motions: Floats, points: Floats, axes: Floats) -> tuple[Floats, Floats]:
            turns = motions[..., :3]
            return apply(turns, points) + motions[..., 3], compose(turns, axes)

        heads, axes = moved(self.springs, track.heads, track.axes)
        if track.colliders is None:
            return replace(track, heads=heads, axes=axes)
        places, collider_axes = moved(self.colliders, track.colliders.places, track.colliders.axes)
        colliders = replace(track.colliders, places=places, axes=collider_axes)
        for column, (skin, motions) in self.skins.items():
            assert colliders.meshes is not None
            frame = np.column_stack([collider_axes[-1, column], places[-1, column]])
            samples = colliders.meshes[:, column]
            samples[:-1] = skin.posed(samples[-1], frame, motions[:-1])
        return replace(track, heads=heads, axes=axes, colliders=colliders)


@dataclass(frozen=True)
class Swings:
    """A `Swings` holds the simulated motion of springs, before the `weight` setting applies."""

    rotations: Floats
    """These quaternions (times, springs, 4) rotate each spring from its animated direction.

    Each quaternion is in the spring's `Track.axes` frame, after the parent's swing has moved that.
    """
    length_scales: Floats
    """These are the springs' lengths (times, springs) divided by their animated lengths."""
    twists: Floats
    """These are the radians (times, springs) by which each spring then twists about its length."""
    offsets: Floats
    """These are the meters (times, springs, 3) by which each head lags, in the same frame."""

    @staticmethod
    def none(times: int, springs: int) -> "Swings":
        """Return swings that leave every spring in its animated pose."""
        identity = filled(times, springs, rotations.IDENTITY)
        ones, zeros = np.ones((times, springs)), np.zeros((times, springs))
        return Swings(identity, ones, zeros, filled(times, springs, np.zeros(3)))

    def mixed(self, other: "Swings", factors: Floats) -> "Swings":
        """Interpolate from these swings at 0 to `other` at 1, by factors (times, springs or 1)."""
        return Swings(
            rotations.nlerp(self.rotations, other.rotations, factors[..., None]),
            self.length_scales + (other.length_scales - self.length_scales) * factors,
            self.twists + (other.twists - self.twists) * factors,
            self.offsets + (other.offsets - self.offsets) * factors[..., None],
        )

    def weighted_rotations(self, weights: Floats) -> Floats:
        """Return the quaternions that are shown at `weights` (times, springs), with the twists."""
        turns = self.rotations
        if (weights != 1).any():
            turns = rotations.scaled(turns, np.broadcast_to(weights, self.twists.shape))
        if self.twists.any():
            y_axes = np.broadcast_to((0, 1, 0), (*self.twists.shape, 3))
            twists = rotations.from_axis_angle(y_axes, self.twists * weights)
            turns = rotations.multiply(turns, twists)
        return turns

    def cone_degrees(self) -> Floats:
        """Return the angles (times, springs) that Max Angle limits."""
        sines = np.hypot(self.rotations[..., 1], self.rotations[..., 3])
        return 2 * np.degrees(np.arcsin(np.minimum(sines, 1)))

    def axis_degrees(self) -> dict[str, Floats]:
        """Map the key of each axis limit to the angles (times, springs) that it limits."""
        w, x, _, z = np.moveaxis(self.rotations, -1, 0)
        angles = (2 * np.degrees(np.arctan2(part, w)) for part in (x, z))
        return dict(zip(axis_limits.KEYS, angles, strict=True))

    def put(self, index: object, other: "Swings") -> None:
        """Overwrite the swings at a numpy index with the swings in `other`."""
        for name, values in vars(other).items():
            getattr(self, name)[index] = values


@dataclass(frozen=True)
class SpringState:
    """A `SpringState` is how springs are placed and how they move, where one clip meets another."""

    seconds: Floats
    """These are the rising times of `swings`, with the state itself at 0."""
    swings: Swings
    axes: Floats
    """These are the `Track.axes` (springs, 3, 3) of the pose that the state is in."""
    mount_moves: Floats | None = None
    """The animation's last step changed each spring's mount by this much (springs, 8).

    With None, the springs start out moving with the animation of whichever clip follows.
    """
    repeats: bool = False
    """This is the state of a cycle, and `swings` has its motion on both sides."""

    def at(self, seconds: Floats) -> Swings:
        """Return the swings at these times. Beyond the times that are known, they stand still."""
        positions = np.interp(seconds, self.seconds, np.arange(len(self.seconds)))
        before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
        shares = (positions - before)[:, None]
        return pick(self.swings, before).mixed(pick(self.swings, after), shares)


@dataclass(frozen=True)
class Goal:
    """A `Goal` is a state that springs must be in at some time, and how long they take to it."""

    state: SpringState
    seconds: float
    span: float
    """The springs begin to go there this many seconds before."""

    def shares(self, seconds: Floats) -> Floats:
        """Return how far the springs have gone at these times, rising smoothly from 0 to 1."""
        x: Floats = np.clip(1 + (seconds - self.seconds) / self.span, 0, 1)
        return x * x * (3 - 2 * x)

    def at(self, seconds: Floats) -> Swings:
        """Return the swings that lead into the state at these times, and after it the state's."""
        return self.state.at(np.minimum(seconds - self.seconds, 0))
