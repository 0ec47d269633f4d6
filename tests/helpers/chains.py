"""Springs built from plain numbers, and an independent way to find their tips."""

import numpy as np

from swaykit.addon.formats import presets
from swaykit.addon.motion import rotations
from swaykit.addon.motion.arrays import apply, norm
from swaykit.addon.motion.collider_shapes import Box, Capsule, Mesh, Pin, Plane
from swaykit.addon.motion.settings import SPRING
from swaykit.addon.motion.springs.model import Collider, ColliderTrack, Springs, Track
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


def ball(radius, path, inside=False, length=0, **more):
    return {
        "shape": Capsule(inside),
        "size": (radius, radius, radius, length / 2),
        "path": path,
    } | more


def floor(height):
    return {"shape": Plane(), "size": (1, 1, 1, 0), "path": at(0, 0, height)}


def pin(spring, path, **more):
    return {"shape": Pin(), "size": (1, 1, 1, 0), "path": path, "springs": [spring]} | more


def from_to(start, end, seconds=1.0, begin=0.0):
    move = dash(1, seconds, begin, np.subtract(end, start))
    return lambda t: move(t) + start


def box(size, path):
    return {"shape": Box(), "size": (*np.divide(size, 2), 0), "path": path}


def mesh(points, corners, path, closed=False):
    shape = Mesh(np.array(points, np.float32), np.array(corners), closed)
    return {"shape": shape, "size": (1, 1, 1, 0), "path": path}


def at(*place):
    return lambda t: np.tile(np.array(place, float), (len(t), 1))


class Chain:
    """Chains under roots that follow `path`. A setting is one value or one a bone."""

    def __init__(self, bones=1, direction=LEVEL, size=1.0, path=still, parents=None, roots=(),
                 links=(), colliders=(), keyed=None, **settings):  # fmt: skip
        """`keyed` maps the key of a number setting to a function of time."""
        self.path, self.colliders, self.keyed = path, colliders, keyed or {}
        parents = np.arange(bones) - 1 if parents is None else np.array(parents)
        if fabric := settings.pop("fabric", None):
            settings = presets.fabric(fabric) | settings
        values = {
            key: np.broadcast_to(
                np.array(settings.pop(key, setting.default), float),
                (bones, *np.shape(setting.default)),
            ).copy()
            for key, setting in SPRING.items()
            if setting.kind in ("number", "switch", "vector")
        }
        assert not settings
        solids = [
            Collider(
                collider["shape"],
                np.array(collider.get("springs", range(bones))),
                collider.get("carrier", -1),
            )
            for collider in colliders
        ]
        links = np.array(links, int).reshape(-1, 2)
        self.springs = Springs(parents, np.zeros(bones, int), values, links, tuple(solids))
        self.lengths = np.broadcast_to(np.array(size) / (1 if np.ndim(size) else bones), bones)
        directions = np.broadcast_to(np.array(direction, float), (bones, 3))
        self.axes = rotations.to_matrices(rotations.between(np.tile(LEVEL, (bones, 1)), directions))
        self.heads = np.zeros((bones, 3))
        if len(roots):
            self.heads[parents < 0] = roots
        for bone, parent in enumerate(parents):
            if parent >= 0:
                self.heads[bone] = (
                    self.heads[parent] + self.axes[parent, :, 1] * self.lengths[parent]
                )

    def track(self, times, resets=()):
        count, colliders = len(times), None
        if self.colliders:
            level = np.tile(np.eye(3), (count, 1, 1))
            colliders = ColliderTrack(
                places=np.stack([collider["path"](times) for collider in self.colliders], axis=1),
                axes=np.stack(
                    [collider.get("axes", lambda t: level)(times) for collider in self.colliders], 1
                ),
                sizes=np.tile(
                    [collider["size"] for collider in self.colliders], (count, 1, 1)
                ).astype(float),
                jumps=np.zeros((count, len(self.colliders)), bool),
            )
        return Track(
            heads=self.path(times)[:, None] + self.heads,
            axes=np.tile(self.axes, (count, 1, 1, 1)),
            lengths=np.tile(self.lengths, (count, 1)),
            resets=np.tile(np.isin(np.arange(count), resets)[:, None], len(self.lengths)),
            keyed={
                key: np.tile(curve(times)[:, None], len(self.lengths))
                for key, curve in self.keyed.items()
            },
            colliders=colliders,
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
            twist_axes = np.tile(LEVEL, (len(times), 1))
            spin = rotations.from_axis_angle(twist_axes, swings.twists[:, bone])
            turn = rotations.multiply(swings.rotations[:, bone], spin)
            axes = carry @ self.axes[bone] @ rotations.to_matrices(turn)
            carries.append(axes @ self.axes[bone].T)
            head = tips[:, parent] if parent >= 0 else self.path(times) + self.heads[bone]
            head = head + apply(carry @ self.axes[bone], swings.offsets[:, bone])
            length_scales = swings.length_scales[:, bone, None]
            tips[:, bone] = head + axes[..., 1] * self.lengths[bone] * length_scales
        return tips

    def tips(self, seconds, fps=60, rate=60, resets=()):
        times = np.arange(round(seconds * rate) + 1) / rate
        return self.tips_of(self.swings(times, fps, resets), times)


def cloth(roots, rows, step, ring=False, direction=DOWN, **more):
    """Chains from these roots, linked to their neighbors. `direction` may be one for each."""
    numbers = np.arange(len(roots) * rows).reshape(-1, rows)
    neighbors = zip(numbers, np.roll(numbers, -1, axis=0)[: None if ring else -1], strict=False)
    return Chain(
        numbers.size,
        np.broadcast_to(direction, (len(roots), 3)).repeat(rows, axis=0),
        [step] * numbers.size,
        parents=np.where(numbers % rows, numbers - 1, -1).ravel(),
        roots=roots,
        links=[pair for chain, other in neighbors for pair in zip(chain, other, strict=True)],
        **more,
    )


def sheet(columns=6, rows=6, step=0.12, **more):
    """A hanging sheet in the XZ plane, centered on X."""
    return cloth(
        [(x * step, 0, 0) for x in np.arange(columns) - (columns - 1) / 2], rows, step, **more
    )


def shake(tips):
    return norm(np.diff(tips[-30:], 2, axis=0)).max()


def swing_degrees(swings):
    return np.degrees(
        2 * np.arcsin(np.hypot(swings.rotations[..., 1], swings.rotations[..., 3]).clip(0, 1))
    )


def ringing(values, rate=60):
    """The angular frequency and the decay rate of a dying sine, by linear prediction."""
    (a, b), *_ = np.linalg.lstsq(np.stack([values[1:-1], values[:-2]], 1), values[2:], rcond=None)
    pole = np.log(np.roots([1, -a, -b]).astype(complex)[0]) * rate
    return abs(pole.imag), -pole.real
