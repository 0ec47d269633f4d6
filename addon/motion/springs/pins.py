"""This module puts pinned tips exactly on their pins, after the swings have been interpolated.

The solver meets a pin at each of its steps. A blend of two steps, or of two laps of a loop, bends
each joint evenly, and so leaves the tip some millimeters off.
"""

from dataclasses import replace

import numpy as np

from .. import rotations
from ..arrays import Floats, Ints, apply, compose, cross, dot, inverse, norm, transposed
from ..collider_shapes import Pin
from ..swung_pose import SwungPose, setting_of
from .model import Springs, Swings, Track

# A miss is mended if it is under this share of its chain's length, and not at all from twice that.
# Such a tip is on its way to the pin, or cannot reach it.
_SMALL_MISS = 0.05

# A miss is mended more and more as the pin's weight rises from this to 1.
_FIRM_WEIGHT = 0.9

# A joint has less and less part in the mending within this many degrees of a limit.
_LIMIT_MARGIN = 5

# This damps the least squares, so that a taut chain is not bent for a tip that cannot come nearer.
_DAMPING = 1e-4
_ROUNDS = 2


def _line_of(parents: Ints, spring: int) -> list[int]:
    """Return a spring and its ancestors."""
    line = [spring]
    while parents[line[-1]] >= 0:
        line.append(int(parents[line[-1]]))
    return line


def _freedoms(springs: Springs, track: Track, swings: Swings) -> Floats:
    """Return how free (times, springs, 2) each joint is about its X and its Z, from 0 to 1."""
    w, x, _, z = np.moveaxis(swings.rotations, -1, 0)
    degrees = 2 * np.degrees(np.arcsin(np.minimum(np.hypot(x, z), 1)))
    in_cone, rooms = setting_of("maxAngleDegrees", springs, track) - degrees, []
    for key, part in (("limitXDegrees", x), ("limitZDegrees", z)):
        ends, about = setting_of(key, springs, track), 2 * np.degrees(np.arctan2(part, w))
        rooms.append(np.minimum(np.minimum(about - ends[..., 0], ends[..., 1] - about), in_cone))
    return np.clip(np.stack(rooms, axis=-1) / _LIMIT_MARGIN, 0, 1) ** 2


def with_pins_met(springs: Springs, track: Track, swings: Swings) -> Swings:
    """Return swings that are turned as little as puts each firmly pinned tip on its pin."""
    pins = [(i, item) for i, item in enumerate(springs.colliders) if isinstance(item.shape, Pin)]
    if not pins or not track.colliders:
        return swings
    weights, freedoms = setting_of("pinWeight", springs, track), _freedoms(springs, track, swings)
    shown = setting_of("weight", springs, track)
    y_axes = np.broadcast_to((0, 1, 0), track.heads.shape)
    untwisting = rotations.to_matrices(rotations.from_axis_angle(y_axes, -swings.twists * shown))
    aims: dict[int, Floats] = {}
    for _ in range(_ROUNDS):
        pose, turns = SwungPose.of(springs, track, swings), np.zeros(track.heads.shape)
        for column, pin in pins:
            tip, carrier = int(pin.springs[0]), pin.carrier
            line = _line_of(springs.parents, tip)
            goals = track.colliders.places[:, column]
            if carrier >= 0:
                arms = apply(pose.changes[:, carrier], goals - track.tips[:, carrier])
                goals = pose.tips[:, carrier] + arms
            misses, span = goals - pose.tips[:, tip], track.lengths[:, line].sum(axis=1) + 1e-9
            if column not in aims:
                firm = np.clip(
                    (weights[:, tip] * shown[:, line].min(axis=1) - _FIRM_WEIGHT)
                    / (1 - _FIRM_WEIGHT),
                    0,
                    1,
                )
                share = firm * np.clip(2 - norm(misses) / (_SMALL_MISS * span), 0, 1)
                aims[column] = misses * (1 - share)[:, None]
            # Each row of `rates` is how the tip moves for a radian about one joint's X or Z.
            axes = compose(pose.changes[:, line], track.axes[:, line], untwisting[:, line])
            axes = transposed(axes)[:, :, ::2]
            rates = cross(axes, (pose.tips[:, [tip]] - pose.heads[:, line])[:, :, None])
            free = rates * freedoms[:, line, :, None] / span[:, None, None, None] ** 2
            system = np.einsum("tjai,tjak->tik", free, rates) + _DAMPING * len(line) * np.eye(3)
            pull = apply(inverse(system), misses - aims[column])
            turns[:, line, ::2] += dot(free, pull[:, None, None])
        turned = rotations.multiply(swings.rotations, rotations.from_axis_angle(turns, norm(turns)))
        swings = replace(swings, rotations=turned)
    return swings
