"""What is simulated, described in Blender's terms and in the solver's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...motion.arrays import Floats, pick, unit
from ...motion.local_offsets import Bones, Samples, Slack, with_offsets
from ...motion.settings import SPRING, Values
from ...motion.springs.model import Springs, Swings, Track


@dataclass(frozen=True)
class Spring:
    obj: Any
    bone: str
    """Empty where the object itself swings."""
    settings: Values
    passive: bool
    """It has no spring of its own, and only keeps its place and shape when its rope goes slack."""
    parent: int
    """The spring of the same rig that carries this one, or -1."""
    tip_child: Any
    """The bone's name, or the object, at which the tip is. None for a tail or a center."""
    rest_tip: tuple[float, ...]
    """The direction of the tip in its own axes."""
    slack: Slack
    constrained: bool
    pinned: bool
    """A constraint would undo or repeat another spring's swing, so an offset is not enough."""
    inherits_rotation: bool
    inherits_scale: bool
    mode: str
    locks: tuple[bool, ...]

    @property
    def owner(self) -> Any:
        return self.obj.pose.bones[self.bone] if self.bone else self.obj


@dataclass(frozen=True)
class RigCollider:
    """A collider, as one rig meets it."""

    obj: Any
    settings: Values
    scales: bool
    """False for any object used as a ball, whose radius is in the world."""
    springs: tuple[int, ...]
    carrier: int


@dataclass(frozen=True)
class Rig:
    """Springs that are simulated together: an armature's, with those that it moves."""

    name: str = field(compare=False)
    springs: tuple[Spring, ...]
    keyed: frozenset[str]
    """The settings that have keys or drivers."""
    links: tuple[tuple[int, int], ...]
    obstacles: tuple[RigCollider, ...]
    winds: tuple[Any, ...]

    @property
    def objects(self) -> list[Any]:
        return list(dict.fromkeys(spring.obj for spring in self.springs))

    @property
    def inputs(self) -> list[Any]:
        """Every object that is sampled for it."""
        tips = [one.tip_child for one in self.springs if one.tip_child and not one.bone]
        solids = [one.obj for one in self.obstacles]
        return list(dict.fromkeys([*self.objects, *tips, *solids, *self.winds]))

    @property
    def whole_inputs(self) -> list[Any]:
        """Those of them that are read for more than a transform or a pose."""
        return [*(one.obj for one in self.springs if not one.bone), *self.winds]


class RigBatch:
    """Several rigs as one list of members. All but the passive are the solver's springs."""

    def __init__(self, rigs: Sequence[Rig]) -> None:
        self.rigs = rigs
        self.members = [spring for rig in rigs for spring in rig.springs]
        sizes = [len(rig.springs) for rig in rigs]
        self.starts = np.cumsum(sizes) - sizes
        self.slices = [slice(at, at + size) for at, size in zip(self.starts, sizes, strict=True)]
        self.rig_of = np.repeat(np.arange(len(rigs)), sizes)

        def column(name: str) -> Any:
            return np.array([getattr(spring, name) for spring in self.members])

        parents = column("parent")
        parents = np.where(parents < 0, -1, parents + self.starts[self.rig_of])
        self.pinned = column("pinned")
        self.rest_tips = unit(column("rest_tip").astype(float))
        self.bones = Bones(
            parents,
            inherits_rotation=column("inherits_rotation"),
            inherits_scale=column("inherits_scale"),
            modes=column("mode"),
            locks=column("locks"),
            slack=column("slack"),
            is_object=column("bone") == "",
            tip_axes=np.abs(self.rest_tips).argmax(axis=1),
        )
        # Rounded as Blender does, so that a value is the same whether it is sampled or not.
        self.settings = {
            key: np.array([spring.settings[key] for spring in self.members], np.float32).astype(
                float
            )
            for key, setting in SPRING.items()
            if setting.kind in ("number", "switch", "vector")
        }

        passive = column("passive")
        self._simulated = np.flatnonzero(~passive)
        self.spring_of = np.append(np.cumsum(~passive) - 1, -1)
        """For each member, and for -1, the solver's spring that is it or carries it."""
        for member in np.flatnonzero(passive):
            self.spring_of[member] = self.spring_of[parents[member]]
        links = [
            np.add(one, at) for rig, at in zip(rigs, self.starts, strict=True) for one in rig.links
        ]
        rig_of = self.rig_of[self._simulated]
        self.springs = Springs(
            parents=self.spring_of[parents[self._simulated]],
            rigs=rig_of,
            settings=pick(self.settings, self._simulated),
            keyed={
                key: np.array([key in rig.keyed for rig in rigs])[rig_of]
                for key in frozenset().union(*(rig.keyed for rig in rigs))
            },
            links=self.spring_of[np.array(links, int).reshape(-1, 2)],
        )
        """Without their colliders, whose shapes have to be sampled."""

    def for_solver(self, track: Track) -> Track:
        if len(self._simulated) == len(self.members):
            return track
        own = pick(replace(track, colliders=None), np.s_[:, self._simulated])
        return replace(own, colliders=track.colliders)

    def for_members(self, swings: Swings) -> Swings:
        if len(self._simulated) == len(self.members):
            return swings
        everyone = Swings.none(len(swings.turns), len(self.members))
        everyone.put(np.s_[:, self._simulated], swings)
        return everyone

    def shown(self, samples: Samples, offsets: Floats) -> Floats:
        """What the helper holds: the offsets, or a pinned bone's whole pose."""
        offsets[:, self.pinned] = with_offsets(
            samples.local[:, self.pinned], offsets[:, self.pinned]
        )
        return offsets.astype(np.float32, "C")

    def setting(self, key: str, keyed: dict[str, Floats]) -> Floats:
        """A setting of the members: by frame if it is among the keyed ones."""
        return keyed.get(key, self.settings[key])
