"""These helpers build layers of cloth and hair from plain numbers, and measure between them."""

from dataclasses import dataclass, field

import numpy as np
from chains import DOWN, Chain

from swaykit.addon.motion.arrays import norm

CLOTH = {
    "stiffness": 0,
    "gravity": 9.8,
    "damping": 4,
    "maxAngleDegrees": 180,
    "collisionRadius": 0.02,
    "friction": 0.2,
    "bounce": 0,
    "collideCloth": True,
}


@dataclass
class Layer:
    """A `Layer` is straight chains from these roots. Several are linked into a sheet."""

    roots: list
    rows: int = 6
    step: float = 0.1
    direction: tuple = DOWN
    """This is one direction, one for each row, or one (chains, rows, 3) for each bone."""
    is_ring: bool = False
    settings: dict = field(default_factory=dict)


def row_of(y=0.0, z=0.0, columns=5, step=0.1):
    """Return the roots of a sheet that is centered on X."""
    return [(x * step, y, z) for x in np.arange(columns) - (columns - 1) / 2]


class Outfit(Chain):
    """An `Outfit` is several layers in one rig. `moves` maps a layer's number to its own path."""

    def __init__(self, *layers, moves=None, colliders=(), **settings):
        self.grids, self.moves, links, start = [], moves or {}, [], 0
        for layer in layers:
            grid = start + np.arange(len(layer.roots) * layer.rows).reshape(-1, layer.rows)
            pairs = np.stack([grid, np.roll(grid, -1, 0)], -1)[: None if layer.is_ring else -1]
            links += pairs.reshape(-1, 2).tolist()
            self.grids.append(grid)
            start += grid.size
        both = list(zip(layers, self.grids, strict=True))
        own = [CLOTH | settings | layer.settings for layer in layers]
        sizes = [grid.size for grid in self.grids]
        super().__init__(
            start,
            np.vstack(
                [np.broadcast_to(a.direction, (*g.shape, 3)).reshape(-1, 3) for a, g in both]
            ),
            np.repeat([layer.step for layer in layers], sizes),
            parents=np.hstack([np.where(g > g[:, :1], g - 1, -1).ravel() for g in self.grids]),
            roots=[root for layer in layers for root in layer.roots],
            links=links,
            colliders=colliders,
        )
        for key in {key for values in own for key in values}:
            for values, grid in zip(own, self.grids, strict=True):
                if key in values:
                    self.springs.settings[key][grid] = values[key]

    def track(self, times, resets=()):
        track = super().track(times, resets)
        for layer, path in self.moves.items():
            track.heads[:, self.grids[layer].ravel()] += path(times)[:, None]
        return track

    def points_of(self, swings, times):
        """Return for each layer its roots and tips, as (times, chains, rows + 1, 3)."""
        tips, layers = self.tips_of(swings, times), []
        for layer, grid in enumerate(self.grids):
            roots = np.broadcast_to(self.heads[grid[:, :1]], (len(times), len(grid), 1, 3))
            layers.append(np.concatenate([roots, tips[:, grid]], axis=2))
            if layer in self.moves:
                layers[-1] += self.moves[layer](times)[:, None, None]
        return layers

    def points(self, seconds, fps=60, resets=()):
        times = np.arange(round(seconds * 60) + 1) / 60
        return self.points_of(self.swings(times, fps, resets), times)


def crossings(layer, sheet):
    """Return for each time how many of a layer's bones and links pass through a sheet."""
    edges = [(layer[:, :, :-1], layer[:, :, 1:]), (layer[:, :-1], layer[:, 1:])]
    start, end = (
        np.concatenate([edge[k].reshape(len(layer), -1, 1, 3) for edge in edges], 1) for k in (0, 1)
    )
    corners = sheet[:, :-1, :-1], sheet[:, 1:, :-1], sheet[:, 1:, 1:], sheet[:, :-1, 1:]
    corners = [corner.reshape(len(sheet), 1, -1, 3) for corner in corners]
    center, count = np.mean(corners, axis=0), 0

    def volume(a, b, c, d):
        return (np.cross(b - a, c - a) * (d - a)).sum(-1)

    for a, b in zip(corners, corners[1:] + corners[:1], strict=True):
        straddles = volume(center, a, b, start) * volume(center, a, b, end) < -1e-18
        turns = np.array([volume(start, end, *side) for side in ((center, a), (a, b), (b, center))])
        count += (straddles & ((turns > 1e-12).all(0) | (turns < -1e-12).all(0))).sum((1, 2))
    return count


def _samples(points, count):
    """Return points (samples, 3) all over a layer (chains, rows + 1, 3)."""
    for axis in (0, 1):
        at = np.linspace(0, points.shape[axis] - 1, (points.shape[axis] - 1) * count + 1)
        points = np.apply_along_axis(lambda v, at=at: np.interp(at, range(len(v)), v), axis, points)
    return points.reshape(-1, 3)


def least_distance(a, b, count=8):
    """Return about how near two layers (chains, rows + 1, 3) come, from samples of both."""
    a, b = _samples(a, count), _samples(b, count)
    return min(norm(b - point).min() for point in a)
