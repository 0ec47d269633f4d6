"""Touches in their colliders' own frames, and the memory of them from step to step.

A shape gives only the deepest place on each bone. On a mesh a bone can rest on several, and would
rock from one to the other if the earlier ones were forgotten.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, apply, dot, join, norm, pick, transposed

# Meters by which a spring may lift off, or slide away from, a touch that is remembered.
_LIFT = 2e-3
_SLIDE = 1e-2


@dataclass(frozen=True)
class Frames:
    """Where the colliders are. Arrays are (colliders, ...)."""

    places: Floats
    axes: Floats

    def into(self, colliders: Ints, points: Floats) -> Floats:
        """World points (points, 3) in the frame of each of some colliders, one after another."""
        own = transposed(self.axes[colliders]) @ (points.T - self.places[colliders, :, None])
        return own.swapaxes(0, 1).reshape(3, -1).T

    def out_of(self, colliders: Ints, points: Floats) -> Floats:
        return apply(self.axes[colliders], points) + self.places[colliders]


@dataclass(frozen=True)
class Marks:
    """Every array is (marks, ...). The fields that `Touches` also has mean the same."""

    ends: Ints
    weights: Floats
    colliders: Ints
    owners: Ints
    parts: Floats
    points: Floats
    """Where on the spring the touch was found."""
    normals: Floats
    gaps: Floats
    """As they were there."""

    def moves(self, points: Floats, frames: Frames) -> Floats:
        """How far `Pose.points` have taken each mark since it was found."""
        world = np.einsum("me,mei->mi", self.weights, points[self.ends])
        arms = world - frames.places[self.colliders]
        return apply(transposed(frames.axes[self.colliders]), arms) - self.points

    def still_touching(self, points: Floats, frames: Frames) -> "Marks":
        moves = self.moves(points, frames)
        near = (self.gaps + dot(moves, self.normals) < _LIFT) & (norm(moves) < _SLIDE)
        return pick(self, near)


def with_older(fresh: Marks, older: Marks) -> Marks:
    """The fresh marks, and those of the older ones that say something else."""
    both = join([fresh, older])
    place, slant = np.round(both.weights[:, 1] * 16), np.round(both.normals * 100)
    keys = np.column_stack([both.ends, both.colliders, place, slant]).astype(np.int32)
    _, firsts = np.unique(keys.view("V28"), return_index=True)
    return pick(both, np.sort(firsts))
