"""Reads the plain animation of rigs into arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import Problem, SwaykitError
from ..motion import rotations
from ..motion.arrays import Floats, apply, dot, join, norm, perpendicular, pick, transposed, unit
from ..motion.offsets import LOCATION, NO_OFFSET, ROTATION, SCALE, Bones, Samples
from ..motion.settings import SPRING
from ..motion.springs.model import Springs, Track
from ..properties import SPRINGS
from .sampler import Sampler
from .state import CHANNELS
from .survey import Rig, Spring


class Cast:
    """Several rigs as one list of springs."""

    def __init__(self, rigs: Sequence[Rig]) -> None:
        self.rigs = rigs
        self.members = [spring for rig in rigs for spring in rig.springs]
        sizes = [len(rig.springs) for rig in rigs]
        ends = np.cumsum(sizes)
        self.slices = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]

        def column(name: str) -> Any:
            return np.array([getattr(spring, name) for spring in self.members])

        parents = column("parent")
        parents = np.where(parents < 0, -1, parents + np.repeat(ends - sizes, sizes))
        settings = {
            key: np.array([spring.settings[key] for spring in self.members], float)
            for key, setting in SPRING.items()
            if setting.kind in ("number", "switch")
        }
        self.springs = Springs(parents, np.repeat(np.arange(len(rigs)), sizes), settings)
        self.bones = Bones(
            parents, *map(column, ("inherits_rotation", "inherits_scale", "mode", "locks"))
        )
        self.pinned = column("pinned")


@dataclass(frozen=True)
class _Raw:
    """Every array is (frames, springs, ...)."""

    linear: Floats
    heads: Floats
    tips: Floats
    local: Floats
    eulers: Floats
    keyed: dict[str, Floats]


class _ArmatureReader:
    """Reads the springs of one armature, a frame at a time, into Blender's own number format."""

    def __init__(self, springs: list[Spring], keyed: set[str], detailed: bool) -> None:
        self._obj, self._springs = springs[0].obj, springs
        bones = self._obj.pose.bones
        numbers = {name: number for number, name in enumerate(bones.keys())}
        self._own = np.array([numbers[spring.bone] for spring in springs])
        self._tip = np.array([numbers[spring.tip_bone or spring.bone] for spring in springs])
        rests = [spring.owner.bone for spring in springs]
        self._past_tip_bone = np.array(
            [0 if one.tip_bone else rest.length for one, rest in zip(springs, rests, strict=True)]
        )
        self._constrained = [slot for slot, spring in enumerate(springs) if spring.constrained]
        self._modes = np.array([spring.mode for spring in springs])
        detailed = detailed or any(any(spring.locks) for spring in springs)
        self._widths = {"matrix": 16} | (CHANNELS if detailed else {"scale": 3})
        self._widths |= {SPRINGS.name(key): 1 for key in keyed}
        self._keyed, self._bone_count = keyed, len(bones)

    def start(self, frames: int) -> None:
        self._values = {
            name: np.empty((frames, self._bone_count * width), np.float32)
            for name, width in self._widths.items()
        }
        self._worlds = np.empty((frames, 4, 4))
        self._visuals = np.empty((frames, len(self._constrained), 4, 4))

    def read(self, depsgraph: Any, row: int) -> None:
        obj = self._obj.evaluated_get(depsgraph)
        bones = obj.pose.bones
        self._worlds[row] = obj.matrix_world
        for name, values in self._values.items():
            bones.foreach_get(name, values[row])
        for number, slot in enumerate(self._constrained):
            bone = bones[self._springs[slot].bone]
            self._visuals[row, number] = obj.convert_space(
                pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
            )

    def _of(self, name: str, bones: Any = None) -> Floats:
        values = self._values[name].reshape(len(self._worlds), self._bone_count, -1)
        return values[:, self._own if bones is None else bones].astype(float)

    def _in_world(self, bones: Any) -> Floats:
        """(frames, springs, 4, 3): the three axes and the head of these bones, as rows."""
        rows = self._of("matrix", bones).reshape(len(self._worlds), -1, 4)
        return (rows @ transposed(self._worlds[:, :3])).reshape(len(self._worlds), -1, 4, 3)

    def finish(self) -> _Raw:
        own, tip = self._in_world(self._own), self._in_world(self._tip)
        local = np.tile(NO_OFFSET, (*own.shape[:2], 1))
        local[..., SCALE] = self._of("scale")
        eulers = np.zeros((*own.shape[:2], 3))
        if "location" in self._values:
            eulers = self._of("rotation_euler")
            local[..., LOCATION] = self._of("location")
            channels = {name: self._of(name) for name in CHANNELS}
            for mode in set(self._modes):
                which = self._modes == mode
                local[:, which, ROTATION] = turns_of(mode, pick(channels, np.s_[:, which]))
        if self._constrained:
            parts = rotations.decompose(self._visuals, local[:, self._constrained, SCALE])
            local[:, self._constrained] = np.concatenate(parts, axis=-1)
        return _Raw(
            linear=transposed(own[:, :, :3]),
            heads=own[:, :, 3],
            tips=tip[:, :, 3] + tip[:, :, 1] * self._past_tip_bone[:, None],
            local=local,
            eulers=eulers,
            keyed={key: self._of(SPRINGS.name(key))[..., 0] for key in self._keyed},
        )


def turns_of(mode: str, channels: dict[str, Floats]) -> Floats:
    """Quaternions from the channel that a rotation mode uses."""
    if mode == "QUATERNION":
        turns = channels["rotation_quaternion"]
        return np.where(norm(turns)[..., None] > 0, unit(turns), rotations.IDENTITY)
    if mode == "AXIS_ANGLE":
        turns = channels["rotation_axis_angle"]
        return rotations.from_axis_angle(turns[..., 1:], turns[..., 0])
    return rotations.from_eulers(channels["rotation_euler"], mode)


def _rest_tip(spring: Spring) -> Any:
    """The direction of the tip in the bone's own axes, at rest."""
    if spring.tip_bone is None:
        return (0, 1, 0)
    bones = spring.obj.data.bones
    return bones[spring.bone].matrix_local.inverted() @ bones[spring.tip_bone].head_local


class PoseReader:
    def __init__(self, cast: Cast, detailed: bool) -> None:
        """`detailed` also reads the local transforms of bones whose offsets do not need them."""
        self._cast = cast
        keyed = {key for rig in cast.rigs for key in rig.keyed}
        by_object = defaultdict(list)
        for spring in cast.members:
            by_object[spring.obj].append(spring)
        self._readers = [_ArmatureReader(one, keyed, detailed) for one in by_object.values()]
        self._rest_tips = unit(np.array([_rest_tip(spring) for spring in cast.members], float))
        self._rest_sides = perpendicular(self._rest_tips)

    def read(self, sampler: Sampler, frames: Floats) -> Samples:
        """The samples have no resets marked."""
        for reader in self._readers:
            reader.start(len(frames))
        for row, frame in enumerate(frames.tolist()):
            depsgraph = sampler(frame)
            for reader in self._readers:
                reader.read(depsgraph, row)
        with np.errstate(invalid="ignore"):
            raw = join([reader.finish() for reader in self._readers], axis=1)
        self._refuse_non_numbers(raw, frames)

        arms = raw.tips - raw.heads
        lengths = norm(arms)
        given = self._cast.springs.settings["length"]
        keyed = dict(raw.keyed)
        lengths = np.where(np.isnan(given), lengths, keyed.pop("length", given))
        track = Track(
            raw.heads, self._axes(raw.linear, arms), lengths, np.zeros(lengths.shape, bool), keyed
        )
        return Samples(track, raw.linear, raw.local, raw.eulers)

    def _axes(self, linear: Floats, arms: Floats) -> Floats:
        # A tip that the animation has put on the head, or a scale of 0, leaves no direction.
        along = unit(arms + 1e-12 * unit(apply(linear, self._rest_tips)) + 1e-20 * self._rest_tips)
        side = unit(apply(linear, self._rest_sides))
        side -= along * dot(side, along)[..., None]
        lost = norm(side) < 1e-6
        side[lost] = perpendicular(along[lost])
        side = unit(side)
        return np.stack([side, along, np.cross(side, along)], axis=-1)

    def _refuse_non_numbers(self, raw: _Raw, frames: Floats) -> None:
        pose = raw.tips.sum(axis=-1) + raw.linear.sum(axis=(-1, -2))
        for name, values in ({"its animated pose": pose} | raw.keyed).items():
            if not np.isfinite(values).all():
                row, slot = np.argwhere(~np.isfinite(values))[0]
                spring = self._cast.members[slot]
                text = f"{name} is not a number (NaN) at frame {frames[row]:g}"
                raise BadAnimation(Problem(spring.obj.name, spring.bone, text))


class BadAnimation(SwaykitError):
    def __init__(self, problem: Problem) -> None:
        super().__init__(str(problem))
        self.problem = problem
