"""Springs built from plain numbers, and an independent way to find their tips."""

import numpy as np

from swaykit.addon.motion import rotations
from swaykit.addon.motion.settings import SPRING
from swaykit.addon.motion.springs.model import Springs, Track
from swaykit.addon.motion.springs.simulation import Simulation

LEVEL = (0, 1, 0)
DOWN = (0, 0, -1)
UP = (0, 0, 1)
FREE = {"stiffness": 0, "gravity": 9.8, "damping": 1.5, "maxAngleDegrees": 180}


def dash(distance, seconds=0.5, start=0.0, axis=(1, 0, 0)):
    """A root path that eases from rest to rest."""

    def path(t):
        share = np.clip((t - start) / seconds, 0, 1)
        return distance * (share**2 * (3 - 2 * share))[:, None] * np.array(axis)

    return path


def still(t):
    return np.zeros((len(t), 3))


class Chain:
    """A straight chain under a root that follows `path`. A setting is one value or one a bone."""

    def __init__(self, bones=1, direction=LEVEL, size=1.0, path=still, parents=None, **settings):
        self.path = path
        parents = np.arange(bones) - 1 if parents is None else np.array(parents)
        values = {
            key: np.broadcast_to(np.array(settings.pop(key, setting.default), float), bones).copy()
            for key, setting in SPRING.items()
            if setting.kind in ("number", "switch")
        }
        assert not settings
        self.springs = Springs(parents, np.zeros(bones, int), values)
        self.lengths = np.broadcast_to(np.array(size) / (1 if np.ndim(size) else bones), bones)
        directions = np.broadcast_to(np.array(direction, float), (bones, 3))
        self.axes = rotations.to_matrices(rotations.between(np.tile(LEVEL, (bones, 1)), directions))
        self.heads = np.zeros((bones, 3))
        for bone, parent in enumerate(parents):
            if parent >= 0:
                self.heads[bone] = (
                    self.heads[parent] + self.axes[parent, :, 1] * self.lengths[parent]
                )

    def track(self, times, resets=()):
        count = len(times)
        return Track(
            heads=self.path(times)[:, None] + self.heads,
            axes=np.tile(self.axes, (count, 1, 1, 1)),
            lengths=np.tile(self.lengths, (count, 1)),
            resets=np.tile(np.isin(np.arange(count), resets)[:, None], len(self.lengths)),
            keyed={},
        )

    def swings(self, times, fps=60, resets=()):
        simulation = Simulation(self.springs, 1 / fps)
        simulation.feed(self.track(np.arange(simulation.samples_for(times[-1])) / fps, resets))
        return simulation.swings(times)

    def tips_of(self, swings, times):
        """(times, bones, 3), bone by bone."""
        tips = np.zeros((len(times), len(self.lengths), 3))
        carries = []
        for bone, parent in enumerate(self.springs.parents):
            carry = carries[parent] if parent >= 0 else np.eye(3)
            axes = carry @ self.axes[bone] @ rotations.to_matrices(swings.turns[:, bone])
            carries.append(axes @ self.axes[bone].T)
            head = tips[:, parent] if parent >= 0 else self.path(times) + self.heads[bone]
            tips[:, bone] = head + axes[..., 1] * self.lengths[bone]
        return tips

    def tips(self, seconds, fps=60, rate=60, resets=()):
        times = np.arange(round(seconds * rate) + 1) / rate
        return self.tips_of(self.swings(times, fps, resets), times)


def swing_degrees(swings):
    return np.degrees(
        2 * np.arcsin(np.hypot(swings.turns[..., 1], swings.turns[..., 3]).clip(0, 1))
    )


def ringing(values, rate=60):
    """The angular frequency and the decay rate of a dying sine, by linear prediction."""
    (a, b), *_ = np.linalg.lstsq(np.stack([values[1:-1], values[:-2]], 1), values[2:], rcond=None)
    pole = np.log(np.roots([1, -a, -b]).astype(complex)[0]) * rate
    return abs(pole.imag), -pole.real
