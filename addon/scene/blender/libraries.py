"""This module finds the linked data that a scene uses, and that Blender could not load."""

from collections import defaultdict
from collections.abc import Iterable

import bpy
from bpy.types import ID, Library, Scene

from ...errors import Problem
from ...formats.name_lists import listed


def missing_data(scene: Scene, objects: Iterable[ID] | None = None) -> list[Problem]:
    """Return an error for each library that lacks something which the scene's objects use.

    Blender puts empty data-blocks in their places. With `objects`, only those objects count.
    """
    blocks = [block for library in bpy.data.libraries for block in library.users_id]
    if not (missing := {block for block in blocks if block.is_missing}):
        return []
    uses = defaultdict(list)
    for block, users in bpy.data.user_map().items():
        for user in () if isinstance(block, Scene) else users:
            uses[user].append(block)
    reached: list[ID] = list(objects or (*scene.objects, *scene.collection.children_recursive))
    for block in reached:
        reached += uses.pop(block, ())
    names: dict[Library | None, list[str]] = defaultdict(list)
    for block in sorted(missing.intersection(reached), key=lambda block: block.name_full):
        names[block.library].append(block.name)
    return [_problem(library, own) for library, own in names.items() if library]


def _problem(library: Library, names: list[str]) -> Problem:
    fault = (
        "is missing or unreadable, so the scene lacks" if library.is_missing else "no longer has"
    )
    text = f'"{library.filepath}" {fault} {listed(names)}'
    return Problem(
        library.name, None, text, kind="Library", code="missing-library", field="filepath"
    )
