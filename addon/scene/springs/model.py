"""This module describes what is simulated, in Blender's terms and in the solver's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from bpy.types import Object, PoseBone

from ...motion import local_offsets
from ...motion.arrays import Floats, Floats32, pick, unit
from ...motion.local_offsets import BoneProperties, BoneSamples, SlackMode, with_offsets
from ...motion.settings import SPRING, Values
from ...motion.springs.model import Springs, Swings, Track
from ..blender.hierarchy import ObjectOrBone


@dataclass(frozen=True)
class Spring:
    """A `Spring` is one bone or object that swings, with all that the solver must know of it."""

    obj: Object
    bone: str
    """This is empty where the object itself swings."""
    settings: Values
    passive: bool
    """A passive bone has no spring. It keeps its place and shape when its parent rope is slack."""
    parent: int
    """This is the index in the rig of the nearest spring above this one, or -1."""
    tip_child: ObjectOrBone | None
    """The tip is at this child's head, or else at the bone's tail or the object's center."""
    rest_tip: tuple[float, ...]
    """This is the direction of the tip at rest, in the spring's own axes."""
    slack: SlackMode
    constrained: bool
    """The artist's constraints or an animator pose this bone, and not its channels alone."""
    replaces_pose: bool
    """An offset is not enough, as a constraint would undo or repeat another spring's swing."""
    inherits_rotation: bool
    inherits_scale: bool
    rotation_mode: str
    locks: tuple[bool, ...]

    @property
    def owner(self) -> Object | PoseBone:
        return ObjectOrBone(self.obj, self.bone).owner


@dataclass(frozen=True)
class RigCollider:
    """A `RigCollider` is a collider object, with the springs of one rig that collide with it."""

    obj: Object
    settings: Values
    scales: bool
    """The shape scales with the object. An object used as a ball has its radius in the world."""
    springs: tuple[int, ...]
    parent: int
    """This is the index in the rig of the spring that moves the collider, or -1."""


@dataclass(frozen=True)
class Rig:
    """A `Rig` is springs that are simulated together: an armature's, and any that hang on it."""

    name: str = field(compare=False)
    springs: tuple[Spring, ...]
    keyed: frozenset[str]
    """These are the spring settings that have keys or drivers."""
    links: tuple[tuple[int, int], ...]
    colliders: tuple[RigCollider, ...]
    winds: tuple[Object, ...]

    @property
    def objects(self) -> list[Object]:
        return list(dict.fromkeys(spring.obj for spring in self.springs))

    @property
    def inputs(self) -> list[Object]:
        """Return every object that is sampled to simulate the rig."""
        tips = [spring.tip_child.obj for spring in self.springs if spring.tip_child]
        colliders = [collider.obj for collider in self.colliders]
        return list(dict.fromkeys([*self.objects, *tips, *colliders, *self.winds]))

    @property
    def whole_inputs(self) -> list[Object]:
        """Return the inputs of which more is read than a transform or a pose."""
        return [*(spring.obj for spring in self.springs if not spring.bone), *self.winds]


class RigBatch:
    """A `RigBatch` lists the springs of several rigs as one array of members, to solve at once.

    The solver sees only the members that are not passive, and numbers them its own way.
    """

    def __init__(self, rigs: Sequence[Rig]) -> None:
        self.rigs = rigs
        self.members = members = [spring for rig in rigs for spring in rig.springs]
        sizes = [len(rig.springs) for rig in rigs]
        self.starts = np.cumsum(sizes) - sizes
        self.slices = [slice(at, at + size) for at, size in zip(self.starts, sizes, strict=True)]
        self.rig_of = np.repeat(np.arange(len(rigs)), sizes)

        parents = np.array([spring.parent for spring in members])
        parents = np.where(parents < 0, -1, parents + self.starts[self.rig_of])
        self._replaces_pose = np.array([spring.replaces_pose for spring in members])
        self.rest_tips = unit(np.array([spring.rest_tip for spring in members], float))
        self.bones = BoneProperties(
            parents,
            inherits_rotation=np.array([spring.inherits_rotation for spring in members]),
            inherits_scale=np.array([spring.inherits_scale for spring in members]),
            modes=np.array([spring.rotation_mode for spring in members]),
            locks=np.array([spring.locks for spring in members]),
            slack=np.array([spring.slack for spring in members]),
            is_object=np.array([not spring.bone for spring in members]),
            tip_axes=np.abs(self.rest_tips).argmax(axis=1),
        )
        # They are rounded as Blender does, so a value is the same whether it is sampled or not.
        self.settings: dict[str, Floats] = {
            key: np.array([spring.settings[key] for spring in members], np.float32).astype(float)
            for key, setting in SPRING.items()
            if setting.kind in ("number", "switch", "vector")
        }

        passive = np.array([spring.passive for spring in members])
        self._simulated = np.flatnonzero(~passive)
        self.solver_index = np.append(np.cumsum(~passive) - 1, -1)
        """This maps a member to its spring in the solver, or to its parent's, and -1 to -1."""
        for member in np.flatnonzero(passive):
            self.solver_index[member] = self.solver_index[parents[member]]
        pairs = zip(rigs, self.starts, strict=True)
        links = [np.add(link, start) for rig, start in pairs for link in rig.links]
        rig_of = self.rig_of[self._simulated]
        keyed = frozenset().union(*(rig.keyed for rig in rigs))
        self.springs = Springs(
            parents=self.solver_index[parents[self._simulated]],
            rigs=rig_of,
            settings=pick(self.settings, self._simulated),
            keyed={key: np.array([key in rig.keyed for rig in rigs])[rig_of] for key in keyed},
            links=self.solver_index[np.array(links, int).reshape(-1, 2)],
        )
        """This is the solver's input, without the colliders, whose shapes have to be sampled."""

    def for_solver(self, track: Track) -> Track:
        """Return the sampled animation of all members without that of the passive ones."""
        if len(self._simulated) == len(self.members):
            return track
        simulated = pick(replace(track, colliders=None), np.s_[:, self._simulated])
        return replace(simulated, colliders=track.colliders)

    def offsets(self, samples: BoneSamples, swings: Swings) -> Floats:
        """Turn the solver's swings into the local offsets (frames, members, 10) of all members."""
        if len(self._simulated) < len(self.members):
            simulated, swings = swings, Swings.none(len(samples.track), len(self.members))
            swings.put(np.s_[:, self._simulated], simulated)
        weights = self.setting("weight", samples.track.keyed)
        return local_offsets.offsets_for(self.bones, samples, swings, weights)

    def helper_values(self, samples: BoneSamples, offsets: Floats) -> Floats32:
        """Return what the helper rig holds: the offsets, or with `replaces_pose` the whole pose."""
        values, whole = offsets.astype(np.float32, "C"), self._replaces_pose
        values[:, whole] = with_offsets(samples.local[:, whole], offsets[:, whole])
        return values

    def setting(self, key: str, keyed: dict[str, Floats]) -> Floats:
        """Return a setting of the members: (frames, members) if it is `keyed`, else (members,)."""
        return keyed.get(key, self.settings[key])
