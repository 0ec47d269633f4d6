"""Finds where tips, bones and links touch colliders."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, apply, dot, inverse, join, norm, pick, transposed, unit
from ..collider_shapes import Mesh, Shape
from .blocks import Batch
from .drive import Drive
from .forces import Forces
from .kinematics import Pose
from .marks import Frames, Marks, with_older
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

    @cached_property
    def distinct(self) -> tuple[Ints, Ints]:
        """Each collider once, and for each pair its place among those."""
        return np.unique(self.colliders, return_inverse=True)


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
class Memory:
    frames: Frames
    marks: dict[Shape, Marks]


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
        self._marks: dict[Shape, Marks] = {}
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
        numbers = pairs.distinct[0]
        roots = drive.mounts.places[:, batch.parents < 0]
        spans = 1.5 * drive.lengths + norm(drive.mounts.places) * (batch.parents >= 0)
        chains = transposed(batch.blocked((spans + self._radii).max(axis=0))) @ batch.carries
        places = track.places[:, numbers]
        apart = np.maximum(places.min(0) - roots.max((0, 1)), roots.min((0, 1)) - places.max(0))
        # The last term allows for how far a collider came from the step before these.
        reach = shape.reach(track.sizes[:, numbers]).max(axis=0) + chains.max() + 2
        near = (norm(np.maximum(apart, 0)) < reach) | (carriers[numbers] >= 0)
        return pick(pairs, np.isin(pairs.colliders, numbers[near]))

    def _frames(self, pose: Pose, index: int) -> Frames:
        """A collider that a spring carries is where that spring is drawn."""
        places, axes = self._track.places[index], self._track.axes[index]
        if len(self._carried):
            places, axes, carried = places.copy(), axes.copy(), self._carried
            swings = pose.axes[self._carriers] @ self._unswing[index, :, :3]
            swings[..., 3] += pose.tips[self._carriers]
            weights = self._weights[index, self._carriers, None]
            swung = apply(swings[:, :3, :3], places[carried]) + swings[:, :3, 3]
            places[carried] += (swung - places[carried]) * weights
            drawn = weights[:, 0] >= 0.5
            axes[carried[drawn]] = swings[drawn, :3, :3] @ axes[carried[drawn]]
        return Frames(places, axes)

    def touches(
        self, pose: Pose, index: int, points_before: Floats, last: Memory | None
    ) -> list[Touches]:
        self._marks = {}
        if not self._pairs:
            return []
        frames = self._frames(pose, index)
        before = last.frames if last else frames
        if (jumps := self._track.jumps[index]).any():
            before = Frames(
                np.where(jumps[:, None], frames.places, before.places),
                np.where(jumps[:, None, None], frames.axes, before.axes),
            )
        found = []
        for shape, pairs in self._pairs.items():
            marks = self._find(shape, pairs, index, pose, (points_before, before), frames)
            if last and (older := last.marks.get(shape)):
                marks = with_older(marks, older) if marks else older
            if marks:
                self._marks[shape] = marks
                found.append(self._in_world(marks, pose, index, frames, before))
        return found

    def memory(self, pose: Pose, index: int) -> Memory:
        """What the next step needs of this one, which ends in this pose."""
        frames = self._frames(pose, index)
        meshes = {shape: one for shape, one in self._marks.items() if isinstance(shape, Mesh)}
        kept = {shape: one.still_touching(pose.points, frames) for shape, one in meshes.items()}
        return Memory(frames, {shape: one for shape, one in kept.items() if len(one.gaps)})

    def _in_world(
        self, marks: Marks, pose: Pose, index: int, frames: Frames, before: Frames
    ) -> Touches:
        colliders, owners = marks.colliders, marks.owners
        gaps = marks.gaps + dot(marks.moves(pose.points, frames), marks.normals)
        spots = marks.points - marks.normals * (marks.gaps + self._radii[index, owners])[:, None]
        normals = apply(frames.axes[colliders], marks.normals)
        # A bone that meets a surface end on has to fall one way or another.
        end_on = np.abs(dot(normals, pose.axes[owners, :, 1])) > 0.999999
        if end_on.any():
            normals = unit(normals + 0.01 * end_on[:, None] * pose.axes[owners, :, 0])
        moves = frames.out_of(colliders, spots) - before.out_of(colliders, spots)
        return Touches(marks.ends, marks.weights, normals, gaps, moves, owners, marks.parts)

    def _find(
        self,
        shape: Shape,
        pairs: Pairs,
        index: int,
        pose: Pose,
        before: tuple[Floats, Frames],
        frames: Frames,
    ) -> Marks | None:
        batch = self._batch
        ends, colliders, owners = pairs.ends, pairs.colliders, pairs.owners
        numbers, ranks = pairs.distinct
        firsts = ranks * 2 * batch.slots
        points, rows = frames.into(numbers, pose.points), firsts[:, None] + ends
        now, then = _taken(points, rows), _taken(before[1].into(numbers, before[0]), rows)
        anchors = _taken(points, firsts + batch.slots + batch.roots.take(owners))
        sizes, radii = _taken(self._track.sizes[index], colliders), self._radii[index].take(owners)
        travel = np.maximum(*norm(now - then).T)
        # A touch is kept from this far out, as the step may yet move the spring into it.
        margins = 0.25 * self._lengths[index, owners] + 0.5 * travel

        middles = shape.surface((now[:, 0] + now[:, 1]) / 2, sizes, anchors)[0]
        slack = norm(now[:, 1] - now[:, 0]) / 2 + radii + margins + travel
        near = np.flatnonzero(middles < slack)
        if not len(near):
            return None
        ends, colliders, owners, now, then, sizes, radii, anchors, travel, margins = (
            _taken(one, near)
            for one in (ends, colliders, owners, now, then, sizes, radii, anchors, travel, margins)
        )
        shares, gaps, normals = _measure(shape, now, sizes, anchors, radii)
        fast = np.flatnonzero((travel > radii / 2) & (gaps < travel))
        if len(fast):
            met, *swept = _sweep(
                shape, *(_taken(one, fast) for one in (then, now, sizes, anchors, radii))
            )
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
        weights = np.stack([1 - shares, shares], axis=1)
        points = np.einsum("te,tei->ti", weights, now)
        return pick(Marks(ends, weights, colliders, owners, parts, points, normals, gaps), kept)


def _taken(values: np.ndarray, index: Ints) -> np.ndarray:
    """As `values[index]`, stored with the pairs side by side, which numpy is faster along."""
    return values.T.take(index.T, -1).T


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
