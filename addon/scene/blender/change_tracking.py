"""Learns from Blender what has been edited."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...motion.arrays import Ints
from . import actions

Name = tuple[str, str]
"""A data-block's type and name, which is all that a graph's copy shares with it."""


def name_of(block: Any) -> Name:
    return block.id_type, block.name


@dataclass
class Edits:
    blocks: set[int] = field(default_factory=set)
    """The session_uid of each watched data-block that was edited or renamed."""
    objects: list[str] = field(default_factory=list)
    """The names that the edited objects had when last evaluated."""
    structure: bool = False
    """A scene or a collection changed."""
    unknown: bool = False
    """Anything may have changed."""


def uids_of(blocks: Any) -> Ints:
    uids = np.empty(len(blocks), np.int32)
    blocks.foreach_get("session_uid", uids)
    return uids


def _drivers(obj: Any) -> list[Any]:
    return [
        (curve.data_path, curve.array_index, curve.mute, curve.driver.expression)
        for curve in actions.drivers_of(obj)
    ]


class EditWatcher:
    """Before a dependency graph evaluates, its updates are just the edits, a script's included.

    At that time the graph can still list data-blocks that have been deleted, and to touch one
    corrupts memory. So this reads only the graph's own copies, never `original`.
    """

    def __init__(self) -> None:
        self._uncopied: set[int] = set()
        self._drivers: dict[int, list[Any]] = {}

    def note_drivers(self, objects: Iterable[Any]) -> None:
        self._drivers = {obj.session_uid: one for obj in objects if (one := _drivers(obj))}

    def _drivers_differ(self, obj: Any) -> bool:
        """An edit to a driver looks just like a selection."""
        return obj is not None and _drivers(obj) != self._drivers.get(obj.session_uid, [])

    def pending(self, depsgraph: Any, watched: dict[Name, set[int]]) -> Edits:
        # The graph has no copies of images and fonts: once one is deleted, it cannot be read.
        before = self._uncopied
        self._uncopied = {block.session_uid for block in (*bpy.data.images, *bpy.data.fonts)}
        if not before <= self._uncopied:
            return Edits(unknown=True)
        edits = Edits()
        for update in depsgraph.updates:
            block = update.id
            if type(block) is bpy.types.ID:
                continue  # A copy that has not been made yet.
            uids = watched.get(name_of(block), set())
            moved = update.is_updated_transform or update.is_updated_geometry
            if isinstance(block, bpy.types.Object) and uids and not moved:
                moved = self._drivers_differ(bpy.data.objects.get(block.name))
            if isinstance(block, bpy.types.Object | bpy.types.Armature) and not moved:
                # Either a selection or a change of mode, which is no edit, or a new name.
                kind: Any = bpy.data.objects if block.id_type == "OBJECT" else bpy.data.armatures
                if uids and getattr(kind.get(block.name), "session_uid", None) not in uids:
                    edits.blocks |= uids
                continue
            edits.blocks |= uids
            edits.structure |= isinstance(block, bpy.types.Scene | bpy.types.Collection)
            if isinstance(block, bpy.types.Object):
                edits.objects.append(block.name)
        return edits
