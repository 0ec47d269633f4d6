"""What a scene's animators do, in Blender's terms."""

from dataclasses import dataclass, field
from typing import Any

from ...motion.clocks import Transition


@dataclass(frozen=True)
class ScalarProperty:
    """One number of a property, as the artist has it."""

    owner: Any
    path: str
    index: int
    constant: float | None
    """None if it has keys or a driver."""


@dataclass(frozen=True)
class Clock:
    start: float
    speed: ScalarProperty
    loop: bool
    stop: float | None
    name: str


@dataclass(frozen=True)
class Animator:
    obj: Any
    number: int
    """Its place in the object's list."""
    label: str
    action: Any
    first: float
    last: float
    """The frames of the action's first and last keys."""
    priority: float
    weight: ScalarProperty
    fades: tuple[Transition, ...]
    clock: Clock


@dataclass(frozen=True)
class BlendInput:
    """The curves of one slot of an animator's action."""

    animator: Animator
    slot: str
    path: str = ""
    """For a property, the data path that they have there."""
    indices: tuple[int | None, ...] = ()
    """For each of the property's numbers, its curve, or None."""


@dataclass(frozen=True)
class PoseBlend:
    obj: Any
    parts: tuple[BlendInput, ...]
    bones: tuple[str, ...]
    """Those that any part keys."""
    own: tuple[ScalarProperty, ...]
    """The channels of those bones that no part keys, where they are not at rest."""


@dataclass(frozen=True)
class Tween:
    obj: Any
    number: int
    change: Transition


@dataclass(frozen=True)
class PropertyBlend:
    """One number of a property, or a whole rotation."""

    own: tuple[ScalarProperty, ...]
    mode: str
    """The rotation mode, or "" for a number."""
    parts: tuple[BlendInput, ...]
    tweens: tuple[Tween, ...]
    label: str
    """The object and data path by which the artist knows it."""

    @property
    def owner(self) -> Any:
        return self.own[0].owner

    @property
    def path(self) -> str:
        return self.own[0].path

    @property
    def objects(self) -> list[Any]:
        return [part.animator.obj for part in self.parts] + [one.obj for one in self.tweens]


@dataclass(frozen=True)
class Attachment:
    obj: Any
    rig: Any
    bone: str
    offset: tuple[float, ...]
    """A packed transform from the bone's head."""


@dataclass
class AnimatorSetup:
    pose_blends: list[PoseBlend] = field(default_factory=list)
    property_blends: list[PropertyBlend] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def blends(self) -> list[PoseBlend | PropertyBlend]:
        return [*self.pose_blends, *self.property_blends]

    @property
    def animators(self) -> list[Animator]:
        return list(dict.fromkeys(part.animator for one in self.blends for part in one.parts))

    @property
    def owners(self) -> list[Any]:
        """The data-blocks that animators and tweens change."""
        return list(
            dict.fromkeys(
                [s.obj for s in self.pose_blends] + [t.owner for t in self.property_blends]
            )
        )

    @property
    def objects(self) -> list[Any]:
        """Those that have the settings."""
        found = [one.obj for one in self.pose_blends] + [one.obj for one in self.attachments]
        return list(
            dict.fromkeys(found + [obj for one in self.property_blends for obj in one.objects])
        )

    def paths(self) -> dict[Any, set[str]]:
        """The properties that change, by their data-blocks."""
        found: dict[Any, set[str]] = {}
        for track in self.property_blends:
            found.setdefault(track.owner, set()).add(track.path)
        return found

    def by_uid(self) -> dict[int, list[Any]]:
        """For each data-block, all but keys that its motion depends on."""
        pairs: list[tuple[Any, Any]] = [(track.owner, track) for track in self.property_blends]
        pairs += [(one.obj, one) for one in self.pose_blends]
        pairs += [(one.obj, one) for one in self.attachments]
        found: dict[int, list[Any]] = {}
        for owner, one in pairs:
            found.setdefault(owner.session_uid, []).append(one)
        return found
