"""This module has context managers that put the artist's state back after a `with` block."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from bpy.types import ID, Object, Scene, bpy_struct

from . import actions, data_paths, rna, scenes


@contextmanager
def changed(owner: bpy_struct, name: str, value: object) -> Iterator[None]:
    """Set the property `name` of `owner` to `value` inside a `with` block, and then restore it."""
    before = getattr(owner, name)
    if before != value:
        setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) != before:
            setattr(owner, name, before)


def paths_kept(paths: Mapping[ID, set[str]]) -> ExitStack:
    """Save the values at these data paths of each data-block, to put back on exit."""
    saved = ExitStack()
    for owner in paths:
        for path in paths[owner]:
            saved.callback(rna.set_value, owner, path, rna.get_value(owner, path))
    return saved


def values_kept(owners: Iterable[ID]) -> ExitStack:
    """Save every value that the actions of these data-blocks could overwrite, to put back on exit.

    That protects the changes which the artist has not keyed yet.
    """
    keyed = {owner: [item.paths() for item in actions.actions_of(owner)] for owner in owners}
    return paths_kept({owner: set().union(*paths) for owner, paths in keyed.items()})


def frame_kept(scene: Scene) -> ExitStack:
    """Save the current frame and the un-keyed changes made on it, to come back to on exit.

    Once an action has been assigned, Blender's next evaluation overwrites un-keyed changes. So the
    frame is evaluated first, and the values are put back after that.
    """
    saved = values_kept(data_paths.animated_blocks())
    saved.callback(scenes.set_frame, scene, scenes.current_frame(scene))
    return saved


@contextmanager
def selection_kept(scene: Scene) -> Iterator[None]:
    view_layer = scenes.view_layer(scene)
    active, selected = view_layer.objects.active, set(view_layer.objects.selected)
    try:
        yield
    finally:
        for obj in filter(None, {*view_layer.objects.selected, *selected}):
            obj.select_set(obj in selected, view_layer=view_layer)
        view_layer.objects.active = active


def _enter_mode(
    scene: Scene, active: Object, mode: Any, objects: list[Object], dyntopo: bool
) -> None:
    """Put `objects` back in a mode such as "EDIT", and Dyntopo back on if `dyntopo` is set.

    Blender switches the mode of the selected objects, so `objects` are selected for the switch.
    They stay in the mode when the artist's selection is restored.
    """
    view_layer = scenes.view_layer(scene)
    with selection_kept(scene):
        for obj in {*view_layer.objects.selected, *objects}:
            obj.select_set(obj in objects, view_layer=view_layer)
        bpy.ops.object.mode_set(mode=mode)
    if dyntopo and not active.use_dynamic_topology_sculpting:
        bpy.ops.sculpt.dynamic_topology_toggle()


@contextmanager
def posable(scene: Scene) -> Iterator[None]:
    """Switch to Object Mode, and every armature to Pose Position, inside a `with` block.

    Blender evaluates no pose in Edit Mode or in Rest Position.
    """
    objects = scenes.view_layer(scene).objects
    with ExitStack() as stack:
        if (active := objects.active) and (mode := active.mode) != "OBJECT":
            stack.enter_context(changed(active, "hide_viewport", False))
            in_mode = [obj for obj in objects if obj.mode != "OBJECT"]
            dyntopo = active.use_dynamic_topology_sculpting
            bpy.ops.object.mode_set(mode="OBJECT")
            stack.callback(_enter_mode, scene, active, mode, in_mode, dyntopo)
        for obj in scene.objects:
            if obj.type == "ARMATURE":
                stack.enter_context(changed(rna.armature_data(obj), "pose_position", "POSE"))
        yield
