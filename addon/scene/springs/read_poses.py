"""Reads the plain animation of rigs into arrays."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ...errors import BadAnimation
from ...motion import rotations
from ...motion.arrays import (
    Floats,
    apply,
    by_component,
    columns,
    cross,
    dot,
    filled,
    join,
    norm,
    perpendicular,
    unit,
)
from ...motion.local_offsets import LOCATION, NO_OFFSET, ROTATION, SCALE, Samples, Slack
from ...motion.springs.model import Track
from ...properties import SPRINGS
from ..blender.rna import CHANNELS, channel_for, turns_of
from ..sampling.forward_kinematics import ForwardKinematics
from ..sampling.sampler import Sampler
from .model import RigBatch, Spring
from .read_colliders import ColliderReader, size_of


@dataclass(frozen=True)
class _Raw:
    """Every array is (frames, springs, ...)."""

    linear: Floats
    heads: Floats
    tips: Floats
    sizes: Floats
    """The scale of each spring's object."""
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
        tips = [spring.tip_child or spring.bone for spring in springs]
        read = list(dict.fromkeys([*(spring.bone for spring in springs), *tips]))
        places = {name: place for place, name in enumerate(read)}
        self._skeleton = ForwardKinematics(self._obj, read)
        self._tip = np.array([places[name] for name in tips])
        rests = self._obj.data.bones
        self._past_tip_bone = np.array(
            [0 if one.tip_child else rests[one.bone].length for one in springs]
        )
        self._constrained = [slot for slot, spring in enumerate(springs) if spring.constrained]
        self._modes = np.array([spring.mode for spring in springs])
        detailed = detailed or any(any(one.locks) or one.slack != Slack.SHORTENS for one in springs)
        names = ["location", *map(channel_for, set(self._modes))] if detailed else []
        self._widths = (
            self._skeleton.widths | {"scale": 3} | {name: CHANNELS[name] for name in names}
        )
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
        return by_component(values.take(self._own if bones is None else bones, 1)).astype(float)

    def finish(self) -> _Raw:
        read = self._skeleton.in_world(self._values, self._worlds)
        own = read[:, : len(self._own)]
        local = filled(len(own), len(self._own), NO_OFFSET)
        local[..., SCALE] = self._of("scale")
        eulers = filled(len(own), len(self._own), np.zeros(3))
        if "location" in self._values:
            local[..., LOCATION] = self._of("location")
            for mode in set(self._modes):
                which, name = np.flatnonzero(self._modes == mode), channel_for(mode)
                turns = turns_of(mode, {name: self._of(name, self._own[which])})
                local[:, which, ROTATION] = turns
        if "rotation_euler" in self._values:
            eulers = self._of("rotation_euler")
        if self._constrained:
            parts = rotations.decompose(self._visuals, local[:, self._constrained, SCALE])
            local[:, self._constrained] = np.concatenate(parts, axis=-1)
        return _Raw(
            linear=own[..., :3],
            heads=own[..., 3],
            tips=columns(read[..., 3], self._tip)
            + columns(read[..., 1], self._tip) * self._past_tip_bone[:, None],
            sizes=size_of(self._worlds)[:, None].repeat(len(self._springs), axis=1),
            local=local,
            eulers=eulers,
            keyed={key: self._of(SPRINGS.name(key))[..., 0] for key in self._keyed},
        )


def hanging_point(obj: Any) -> Floats:
    """The center of an object's bounds. With nothing to go by, it hangs down."""
    corners = np.array(obj.bound_box)
    center, size = corners.mean(axis=0), np.ptp(corners, axis=0)
    return center if norm(center) > 1e-4 * norm(size) else np.array([0, 0, -size.max() / 2 or -1])


class _ObjectReader:
    """Reads an object that is a spring itself."""

    def __init__(self, spring: Spring, keyed: set[str]) -> None:
        self._spring, self._keyed = spring, sorted(keyed)

    def start(self, frames: int) -> None:
        self._worlds = np.empty((frames, 1, 4, 4))
        self._tips, self._scales = np.empty((2, frames, 1, 3))
        self._values = np.empty((frames, 1, len(self._keyed)))

    def read(self, depsgraph: Any, row: int) -> None:
        obj, child = self._spring.obj.evaluated_get(depsgraph), self._spring.tip_child
        world = self._worlds[row, 0] = np.array(obj.matrix_world)
        self._scales[row] = np.multiply(obj.scale, obj.delta_scale)
        self._values[row] = [getattr(obj, SPRINGS.name(key)) for key in self._keyed]
        if child:
            self._tips[row] = child.evaluated_get(depsgraph).matrix_world.translation
            return
        self._tips[row] = world[:3, :3] @ hanging_point(obj) + world[:3, 3]

    def finish(self) -> _Raw:
        local = np.tile(NO_OFFSET, (len(self._worlds), 1, 1))
        local[..., SCALE] = self._scales
        return _Raw(
            linear=self._worlds[..., :3, :3],
            heads=self._worlds[..., :3, 3],
            tips=self._tips,
            sizes=size_of(self._worlds),
            local=local,
            eulers=np.zeros_like(self._tips),
            keyed={key: self._values[..., number] for number, key in enumerate(self._keyed)},
        )


class PoseReader:
    def __init__(self, cast: RigBatch, scenery: ColliderReader, detailed: bool) -> None:
        """`detailed` also reads the local transforms of bones whose offsets do not need them."""
        self._cast, self._scenery = cast, scenery
        keyed = set(cast.springs.keyed)
        self._readers: list[_ArmatureReader | _ObjectReader] = []
        for (_, are_bones), alike in groupby(cast.members, lambda one: (one.obj, bool(one.bone))):
            springs = list(alike)
            self._readers.append(
                _ArmatureReader(springs, keyed, detailed)
                if are_bones
                else _ObjectReader(springs[0], keyed)
            )
        self._rest_tips = by_component(cast.rest_tips[None])
        self._rest_sides = by_component(perpendicular(self._rest_tips))
        self._touches = any(rig.obstacles for rig in cast.rigs) or cast.settings["bump"].any()

    def read(self, sampler: Sampler, frames: Floats) -> Samples:
        """The samples have no resets or jumps marked."""
        readers: list[Any] = [*self._readers, self._scenery]
        for reader in readers:
            reader.start(len(frames))
        for row, frame in enumerate(frames.tolist()):
            depsgraph = sampler(frame)
            for reader in readers:
                reader.read(depsgraph, row)
        with np.errstate(invalid="ignore"):
            raw = join([reader.finish() for reader in self._readers], axis=1)
        self._refuse_non_numbers(raw, frames)

        arms, keyed = raw.tips - raw.heads, dict(raw.keyed)
        automatic = np.isnan(self._cast.settings["length"])
        lengths = np.where(automatic, norm(arms), self._cast.setting("length", keyed))
        keyed.pop("length", None)
        if self._touches:
            keyed["collisionRadius"] = self._cast.setting("collisionRadius", keyed) * raw.sizes
        breeze, colliders = self._scenery.finish(raw.tips, frames)
        axes, resets = self._axes(raw.linear, arms), np.zeros(lengths.shape, bool)
        track = Track(raw.heads, axes, lengths, resets, keyed, breeze, colliders)
        return Samples(track, raw.linear, raw.local, raw.eulers)

    def _axes(self, linear: Floats, arms: Floats) -> Floats:
        # A tip that the animation has put on the head, or a scale of 0, leaves no direction.
        along = unit(arms + 1e-12 * unit(apply(linear, self._rest_tips)) + 1e-20 * self._rest_tips)
        side = unit(apply(linear, self._rest_sides))
        side -= along * dot(side, along)[..., None]
        lost = norm(side) < 1e-6
        side[lost] = perpendicular(along[lost])
        side = unit(side)
        axes = np.empty_like(linear)
        axes[..., 0], axes[..., 1], axes[..., 2] = side, along, cross(side, along)
        return axes

    def _refuse_non_numbers(self, raw: _Raw, frames: Floats) -> None:
        pose = raw.tips.sum(axis=-1) + raw.linear.sum(axis=(-1, -2))
        for name, values in ({"its animated pose": pose} | raw.keyed).items():
            if not np.isfinite(values).all():
                row, slot = np.argwhere(~np.isfinite(values))[0]
                spring = self._cast.members[slot]
                raise BadAnimation.not_a_number(
                    spring.obj.name, spring.bone or None, name, frames[row]
                )
