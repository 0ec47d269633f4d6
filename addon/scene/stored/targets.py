"""This module names the things that Swaykit moves, so that a bake or a clip can take only some."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from bpy.types import ID, Object

from ...errors import SwaykitError
from ...properties.callbacks import items_of
from ..blender import data_paths


class Kind(Enum):
    """A `Kind` says whether a `Target` is a bone, an object's transform or its animators.

    Saved bake records use these values as dict keys, so the values must never change. A bone's key
    is its name instead.
    """

    BONE = None
    OBJECT = ""
    """This is an object's own transform, which idle motion, a spring or an attachment moves."""
    ANIMATORS = "\n"
    """This is all that animators and tweens do to a data-block.

    The value is a newline, so that it cannot be mistaken for a bone's name.
    """


class Target(NamedTuple):
    """A `Target` is one spring bone, one object's transform, or one data-block's animators."""

    owner: ID
    kind: Kind
    bone: str = ""

    @staticmethod
    def of(owner: ID, key: str = "") -> "Target":
        """Return the target of `owner` whose `Target.key` is `key`.

        `key` is a bone's name or the value of a `Kind`. The default means the object's transform.
        """
        kind = _KINDS_BY_KEY.get(key)
        return Target(owner, kind) if kind else Target(owner, Kind.BONE, key)

    @property
    def key(self) -> str:
        """Return the key under which a bake record stores this target."""
        return self.bone if self.kind.value is None else self.kind.value


_KINDS_BY_KEY = {kind.value: kind for kind in (Kind.OBJECT, Kind.ANIMATORS)}


def owners_for(objects: Iterable[Object]) -> list[ID]:
    """Return the data-blocks that the settings of these objects can move, each once.

    Those are the objects with their data, shape keys and materials, and whatever else the data path
    of an animator or a tween leads to, such as a modifier's texture.
    """
    objects = list(objects)
    owners = data_paths.blocks_of(objects)
    for obj in objects:
        for item in (*items_of(obj, "swaykit_animators"), *items_of(obj, "swaykit_tweens")):
            with suppress(SwaykitError):
                owners += [data_paths.resolve(obj, item.property).owner] if item.property else []
    return list(dict.fromkeys(owners))


Filter = Callable[[Target], bool]
"""A `Filter` tells whether to include the motion of a target."""


def everything(_target: Target) -> bool:
    return True


def no_animators(target: Target) -> bool:
    return target.kind is not Kind.ANIMATORS


def both(first: Filter, second: Filter) -> Filter:
    return lambda target: first(target) and second(target)
