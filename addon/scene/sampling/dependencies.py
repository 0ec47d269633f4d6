"""What an object's motion depends on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy

from ...properties.callbacks import items_of
from ..blender import actions, temp_data
from ..blender.change_tracking import Name, name_of
from ..stored import animator_settings
from ..stored import settings as stored


@dataclass(frozen=True)
class Dependencies:
    blocks: dict[int, Name]
    """Every data-block that can change the motion, by its session_uid."""
    need_scene: bool
    """Only the real scene gives the right motion: physics, or a driver that reads the scene."""


@cache
def _pointer_names(kind: Any) -> list[str]:
    return [one.identifier for one in kind.bl_rna.properties if one.type == "POINTER"]


def _targets(holder: Any) -> Iterator[Any]:
    """The data-blocks that a constraint or a modifier points to."""
    kind: Any = type(holder)
    for name in _pointer_names(kind):
        yield getattr(holder, name)
    for target in getattr(holder, "targets", ()):
        yield target.target


def _follows_helper(holder: Any) -> bool:
    return (
        holder.type == "COPY_TRANSFORMS"
        and bool(holder.target)
        and temp_data.is_scratch(holder.target)
    )


def _inputs(block: Any) -> Iterator[Any]:
    if isinstance(block, bpy.types.Object):
        yield from (
            block.parent,
            block.data,
            stored.base_of(block),
            animator_settings.holder_of(block),
        )
        for item in items_of(block, animator_settings.LIST):
            yield animator_settings.action_of(item)
            for scene in block.users_scene if item.shared_clock else ():
                yield from (take.action for take in actions.actions_of(scene))
        holders = [*block.constraints, *block.modifiers]
        for bone in block.pose.bones if block.pose else ():
            holders.extend(bone.constraints)
        # Thousands of Swaykit's own constraints may follow one helper.
        for holder in (one for one in holders if not _follows_helper(one)):
            yield from _targets(holder)
    yield getattr(block, "shape_keys", None)
    if getattr(block, "animation_data", None):
        yield from (take.action for take in actions.actions_of(block))
        for curve in actions.drivers_of(block):
            for variable in curve.driver.variables:
                yield from (target.id for target in variable.targets)


def _needs_scene(block: Any) -> bool:
    if isinstance(block, bpy.types.Scene) or getattr(block, "rigid_body", None):
        return True
    drivers = actions.drivers_of(block) if hasattr(block, "animation_data") else []
    return any(
        (curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression)
        or any(variable.type == "CONTEXT_PROP" for variable in curve.driver.variables)
        for curve in drivers
    )


def dependencies_of(objects: Iterable[Any]) -> Dependencies:
    found = {obj.session_uid: obj for obj in objects}
    waiting = list(found.values())
    while waiting:
        for other in _inputs(waiting.pop()):
            is_new = isinstance(other, bpy.types.ID) and other.session_uid not in found
            if is_new and not temp_data.is_scratch(other):
                found[other.session_uid] = other
                waiting.append(other)
    blocks = {uid: name_of(block) for uid, block in found.items()}
    return Dependencies(blocks, any(map(_needs_scene, found.values())))
