"""Finds where tips, bones and links touch colliders."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, apply, dot, inverse, join, norm, pick, transposed, unit
from ..shapes import Shape
from .blocks import Batch
from .drive import Drive
from .forces import Forces
from .kinematics import Pose
from .model import Collider
from .touches import Touches

# A fast pair is looked at this many times in a step, at most, to find where it first meets.
_SWEEPS = 8

# Within this share of its ends, a bone or a link hands a touch over to the tip that is there.
_END = 0.1

# Meters by which a chain leaves a collider that its root is in, for each meter of its length.
_CLIMB = 0.6


@dataclass(frozen=True)
class Pairs:
    """Segments between two of `Pose.points`, each with a collider. A tip is both its own ends."""

    ends: Ints
    colliders: Ints
    owners: Ints


def pairs_in(batch: Batch, colliders: tuple[Collider, ...], links: Ints) -> dict[Shape, Pairs]:
    """A batch's pairs, by their shape. `links` are pairs of slots."""
    found = defaultdict(list)
    for number, collider in enumerate(colliders):
        slots = batch.slot_of[collider.springs]
        slots = slots[slots >= 0]
        if not len(slots):
            continue
        ends = [np.stack([slots, slots], axis=1)]
        if collider.shape.stops_bones:
            ends += [np.stack([slots + batch.slots, slots], axis=1)]
            ends += [links[np.isin(links, slots).all(axis=1)]]
        both = np.concatenate(ends)
        found[collider.shape].append(Pairs(both, np.full(len(both), number), both[:, 1]))
    return {shape: join(parts) for shape, parts in found.items()}


@dataclass(frozen=True)
class Frames:
    """Where the colliders are. Arrays are (colliders, ...)."""

    places: Floats
    axes: Floats

    def into(self, colliders: Ints, points: Floats) -> Floats:
        """World points (pairs, n, 3) in the frames of their colliders."""
        return (points - self.places[colliders, None]) @ self.axes[colliders]

    def out_of(self, colliders: Ints, points: Floats) -> Floats:
        return apply(self.axes[colliders], points) + self.places[colliders]


class Collisions:
    """A batch's colliders over the steps that are prepared."""

    def __init__(
        self,
        batch: Batch,
        pairs: dict[Shape, Pairs],
        carriers: Ints,
        drive: Drive,
        animated: Floats,
        forces: Forces,
    ) -> None:
        """`carriers` (colliders,) are slots or -1, and `animated` the tips' unswung frames."""
        assert drive.colliders
        self._batch, self._track, self._lengths = batch, drive.colliders, drive.lengths
        self._radii, self._weights = forces.settings["collisionRadius"], forces.settings["weight"]
        to_tips = (drive.lengths.reshape(-1, batch.count, 1, batch.size) @ batch.carries).reshape(
            drive.lengths.shape
        )
        self._from_root = np.concatenate([to_tips, to_tips - drive.lengths], axis=1)
        """(steps, 2 slots): the length of chain above each of `Pose.points`."""
        self._carried = np.flatnonzero(carriers >= 0)
        self._carriers = carriers[self._carried]
        self._unswing = inverse(animated[:, self._carriers])
        self._pairs = {
            shape: near
            for shape, all_pairs in pairs.items()
            if len((near := self._ever_near(shape, all_pairs, carriers, drive)).owners)
        }

    def _ever_near(self, shape: Shape, pairs: Pairs, carriers: Ints, drive: Drive) -> Pairs:
        """The pairs whose collider comes within any reach of the chains in these steps."""
        batch, track = self._batch, self._track
        numbers = np.unique(pairs.colliders)
        roots = drive.mounts[:, batch.parents < 0, :3, 3]
        spans = 1.5 * drive.lengths + norm(drive.mounts[..., :3, 3]) * (batch.parents >= 0)
        chains = transposed(batch.blocked((spans + self._radii).max(axis=0))) @ batch.carries
        places = track.places[:, numbers]
        apart = np.maximum(places.min(0) - roots.max((0, 1)), roots.min((0, 1)) - places.max(0))
        # The last term allows for how far a collider came from the step before these.
        reach = shape.reach(track.sizes[:, numbers]).max(axis=0) + chains.max() + 2
        near = (norm(np.maximum(apart, 0)) < reach) | (carriers[numbers] >= 0)
        return pick(pairs, np.isin(pairs.colliders, numbers[near]))

    def frames(self, pose: Pose, index: int) -> Frames:
        """A collider that a spring carries is where that spring is drawn."""
        places, axes = self._track.places[index], self._track.axes[index]
        if len(self._carried):
            places, axes, carried = places.copy(), axes.copy(), self._carried
            swings = pose.world[self._carriers] @ self._unswing[index]
            weights = self._weights[index, self._carriers, None]
            swung = apply(swings[:, :3, :3], places[carried]) + swings[:, :3, 3]
            places[carried] += (swung - places[carried]) * weights
            drawn = weights[:, 0] >= 0.5
            axes[carried[drawn]] = swings[drawn, :3, :3] @ axes[carried[drawn]]
        return Frames(places, axes)

    def touches(
        self, pose: Pose, index: int, points_before: Floats, frames_before: Frames | None
    ) -> list[Touches]:
        if not self._pairs:
            return []
        frames = self.frames(pose, index)
        before = frames_before or frames
        if (jumps := self._track.jumps[index]).any():
            before = Frames(
                np.where(jumps[:, None], frames.places, before.places),
                np.where(jumps[:, None, None], frames.axes, before.axes),
            )
        found = (
            self._touches(shape, pairs, index, pose, (points_before, before), frames)
            for shape, pairs in self._pairs.items()
        )
        return [one for one in found if one is not None]

    def _touches(
        self,
        shape: Shape,
        pairs: Pairs,
        index: int,
        pose: Pose,
        before: tuple[Floats, Frames],
        frames: Frames,
    ) -> Touches | None:
        batch = self._batch
        ends, colliders, owners = pairs.ends, pairs.colliders, pairs.owners
        now = frames.into(colliders, pose.points[ends])
        then = before[1].into(colliders, before[0][ends])
        sizes, radii = self._track.sizes[index, colliders], self._radii[index, owners]
        anchors = pose.heads[batch.roots[owners], None]
        anchors = frames.into(colliders, anchors)[:, 0]
        travel = norm(now - then).max(axis=1)
        # A touch is kept from this far out, as the step may yet move the spring into it.
        margins = 0.25 * self._lengths[index, owners] + 0.5 * travel

        middles = shape.surface((now[:, 0] + now[:, 1]) / 2, sizes, anchors)[0]
        slack = norm(now[:, 1] - now[:, 0]) / 2 + radii + margins + travel
        near = np.flatnonzero(middles < slack)
        if not len(near):
            return None
        ends, colliders, owners, now, then, sizes, radii, anchors, travel, margins = (
            one[near]
            for one in (ends, colliders, owners, now, then, sizes, radii, anchors, travel, margins)
        )
        shares, gaps, normals = _measure(shape, now, sizes, anchors, radii)
        fast = np.flatnonzero((travel > radii / 2) & (gaps < travel))
        if len(fast):
            met, *swept = _sweep(shape, *(one[fast] for one in (then, now, sizes, anchors, radii)))
            shares[fast[met]], gaps[fast[met]], normals[fast[met]] = (one[met] for one in swept)

        # A chain cannot move its own root. If that is in the collider, the chain climbs out of it.
        depths = radii - shape.surface(anchors, sizes, anchors)[0]
        if (depths > 0).any():
            out = self._from_root[index][ends].min(axis=1)
            gaps += np.maximum(depths - _CLIMB * out, 0)

        parts = np.minimum(np.minimum(shares, 1 - shares) / _END, 1)
        parts[ends[:, 0] == ends[:, 1]] = 1
        kept = np.flatnonzero((gaps < margins) & (parts > 0))
        if not len(kept):
            return None
        colliders, owners = colliders[kept], owners[kept]
        weights = np.stack([1 - shares[kept], shares[kept]], axis=1)
        spots = np.einsum("te,tei->ti", weights, now[kept])
        spots -= normals[kept] * (gaps + radii)[kept, None]
        normals = apply(frames.axes[colliders], normals[kept])
        # A bone that meets a surface end on has to fall one way or another.
        end_on = np.abs(dot(normals, pose.world[owners, :3, 1])) > 0.999999
        if end_on.any():
            normals = unit(normals + 0.01 * end_on[:, None] * pose.world[owners, :3, 0])
        moves = frames.out_of(colliders, spots) - before[1].out_of(colliders, spots)
        return Touches(ends[kept], weights, normals, gaps[kept], moves, owners, parts[kept])


def _measure(
    shape: Shape, segments: Floats, sizes: Floats, anchors: Floats, radii: Floats
) -> tuple[Floats, Floats, Floats]:
    """The share along each segment (pairs, 2, 3) of its deepest point, its gap and its normal."""
    starts, ends = segments[:, 0], segments[:, 1]
    shares = shape.deepest(starts, ends, sizes, anchors)
    distances, normals = shape.surface(starts + (ends - starts) * shares[:, None], sizes, anchors)
    return shares, distances - radii, normals


def _sweep(
    shape: Shape, then: Floats, now: Floats, sizes: Floats, anchors: Floats, radii: Floats
) -> tuple[Bools, Floats, Floats, Floats]:
    """Which segments run into the shape on their way, and `_measure` for those.

    The gap is to the plane on which they first met, so what has gone right through is sent back.
    """
    count, moves = len(now), now - then
    travel = norm(moves).max(axis=1)
    met, times = np.zeros(count, bool), np.zeros(count)
    shares, gaps, normals = np.zeros(count), np.zeros(count), np.zeros((count, 3))
    going = np.arange(count)
    for _ in range(_SWEEPS):
        segments = then[going] + moves[going] * times[going, None, None]
        share, gap, normal = _measure(shape, segments, sizes[going], anchors[going], radii[going])
        move = moves[going, 0] + (moves[going, 1] - moves[going, 0]) * share[:, None]
        ending = gap + dot(move, normal) * (1 - times[going])
        # It is about to meet, and by more than a slide along a curved surface would explain.
        meets = (gap < travel[going] / _SWEEPS) & (ending < np.minimum(gap, 0) - travel[going] / 50)
        met[going], shares[going], gaps[going], normals[going] = meets, share, ending, normal
        times[going] += np.maximum(gap / travel[going], 1 / _SWEEPS)
        going = going[~meets & (times[going] < 1)]
        if not len(going):
            break
    return met, shares, gaps, normals
