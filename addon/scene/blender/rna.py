"""Context managers that put the artist's state back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from math import floor
from typing import Any

import bpy
import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats, norm, unit
from . import actions

AT_REST = {
    "location": [0, 0, 0],
    "rotation_quaternion": [1, 0, 0, 0],
    "rotation_euler": [0, 0, 0],
    "rotation_axis_angle": [0, 0, 1, 0],
    "scale": [1, 1, 1],
}
CHANNELS = {name: len(rest) for name, rest in AT_REST.items()}


def channel_for(mode: str) -> str:
    """The channel that a rotation mode uses."""
    return "rotation_euler" if len(mode) == 3 else f"rotation_{mode.lower()}"


def turns_of(mode: str, channels: dict[str, Floats]) -> Floats:
    """Quaternions from the channel that a rotation mode uses."""
    turns = channels[channel_for(mode)]
    if mode == "QUATERNION":
        return np.where(norm(turns)[..., None] == 0, rotations.IDENTITY, unit(turns))
    if mode == "AXIS_ANGLE":
        return rotations.from_axis_angle(turns[..., 1:], turns[..., 0])
    return rotations.from_eulers(turns, mode)


def is_transform(data_path: str) -> bool:
    """Whether it is one of an object's own channels."""
    return data_path.removeprefix("delta_") in CHANNELS


def read_all(items: Any, name: str, width: int) -> Floats:
    """One property (items, width) of a whole collection."""
    values = np.empty(len(items) * width, np.float32)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def worlds_of(objects: Iterable[Any], depsgraph: Any) -> Floats:
    """Evaluated world matrices (objects, 4, 4). numpy reads slices far faster than a Matrix."""
    rows = [row[:] for obj in objects for row in obj.evaluated_get(depsgraph).matrix_world]
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, 4, 4)


def view_layer(scene: Any) -> Any:
    return bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]


def excluded(scene: Any) -> set[Any]:
    """The objects that are only in collections which the view layer excludes."""
    own = view_layer(scene)
    # Blender 5 builds the tree of a new or changed layer only when its active collection is read.
    _ = own.active_layer_collection
    layers = [own.layer_collection]
    for layer in layers:
        layers.extend(layer.children)
    found = {obj for layer in layers if layer.exclude for obj in layer.collection.objects}
    shown = (layer.collection for layer in layers if not layer.exclude)
    return found and found - {obj for one in shown for obj in one.objects}


def current_frame(scene: Any) -> float:
    return scene.frame_current + scene.frame_subframe


def set_frame(scene: Any, frame: float) -> None:
    whole = floor(frame + 1e-6)
    scene.frame_set(whole, subframe=max(frame - whole, 0))


def get_value(owner: Any, path: str) -> Any:
    """A property as plain Python data, or None where the path leads nowhere."""
    try:
        value = owner.path_resolve(path)
    except ValueError:
        return None
    return value if isinstance(value, bool | int | float | str) else list(value)


def filled(value: Any, other: Any) -> Any:
    """A value, with another standing in where it, or one of its numbers, is None."""
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return list(map(filled, value, other))
    return other if value is None else value


def set_value(owner: Any, path: str, value: Any) -> None:
    """Set a property, if it is still there and differs. None leaves it, or one of its numbers."""
    now = get_value(owner, path)
    value = filled(value, now)
    if now in (None, value):
        return
    if path.endswith('"]'):
        start = path.rindex('["')
        holder = owner.path_resolve(path[:start]) if start else owner
        holder[bpy.utils.unescape_identifier(path[start + 2 : -2])] = value
        owner.update_tag()
    else:
        holder, _, name = path.rpartition(".")
        setattr(owner.path_resolve(holder) if holder else owner, name, value)


@contextmanager
def changed(owner: Any, name: str, value: Any) -> Iterator[None]:
    """One property set for a while."""
    before = getattr(owner, name)
    if before != value:
        setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) != before:
            setattr(owner, name, before)


def _note_values(owners: Iterable[Any], also: dict[Any, set[str]]) -> Callable[[], None]:
    """Returns what puts them back."""
    takes = [(owner, take) for owner in owners for take in actions.actions_of(owner)]
    paths = {(owner, curve.data_path) for owner, take in takes for curve in take.curves}
    paths |= {(owner, path) for owner, own in also.items() for path in own}
    kept = [(owner, path, get_value(owner, path)) for owner, path in paths]

    def put_back() -> None:
        for owner, path, value in kept:
            set_value(owner, path, value)

    return put_back


@contextmanager
def values_kept(owners: Iterable[Any], also: dict[Any, set[str]] | None = None) -> Iterator[None]:
    """Keeps all that the actions of these data-blocks could overwrite, un-keyed tweaks included.

    `also` has further data paths.
    """
    put_back = _note_values(owners, also or {})
    try:
        yield
    finally:
        put_back()


def animated_in(scene: Any) -> list[Any]:
    """The objects and shape keys of a scene that have animation data."""
    keys: set[Any] = {getattr(obj.data, "shape_keys", None) for obj in scene.objects} - {None}
    owners = [*scene.objects, *sorted(keys, key=lambda key: key.name)]
    return [owner for owner in owners if owner.animation_data]


def way_back(scene: Any) -> Callable[[], None]:
    """What comes back to the current frame, and to the pose that it has now.

    Once an action has been assigned, Blender's next evaluation overwrites un-keyed tweaks. So the
    frame is evaluated first.
    """
    frame = current_frame(scene)
    others: list[Any] = [
        scene,
        *bpy.data.materials,
        *bpy.data.worlds,
        *bpy.data.lights,
        *bpy.data.cameras,
    ]
    others += [tree for one in others[1:] if (tree := getattr(one, "node_tree", None))]
    put_back = _note_values(animated_in(scene) + others, {})

    def come_back() -> None:
        set_frame(scene, frame)
        put_back()

    return come_back


@contextmanager
def frame_kept(scene: Any) -> Iterator[None]:
    """Comes back to the current frame, and to the pose that it had."""
    come_back = way_back(scene)
    try:
        yield
    finally:
        come_back()


@contextmanager
def selection_kept(scene: Any) -> Iterator[None]:
    objects = view_layer(scene).objects
    active, selected = objects.active, set(objects.selected)
    try:
        yield
    finally:
        for obj in {*objects.selected, *selected} - {None}:
            obj.select_set(obj in selected, view_layer=view_layer(scene))
        objects.active = active


def _enter_mode(scene: Any, mode: Any, objects: list[Any], has_dyntopo: bool) -> None:
    """Blender takes the selected objects into a mode, and they stay there when deselected."""
    layer = view_layer(scene)
    with selection_kept(scene):
        for obj in {*layer.objects.selected, *objects}:
            obj.select_set(obj in objects, view_layer=layer)
        bpy.ops.object.mode_set(mode=mode)
    if has_dyntopo and not layer.objects.active.use_dynamic_topology_sculpting:
        bpy.ops.sculpt.dynamic_topology_toggle()


@contextmanager
def posable(scene: Any) -> Iterator[None]:
    """Object Mode, with every armature showing its pose: Blender evaluates no pose otherwise."""
    active = view_layer(scene).objects.active
    mode: Any = active.mode if active else "OBJECT"
    with ExitStack() as stack:
        if mode != "OBJECT":
            stack.enter_context(changed(active, "hide_viewport", False))
            busy = [obj for obj in view_layer(scene).objects if obj.mode != "OBJECT"]
            has_dyntopo = active.use_dynamic_topology_sculpting
            bpy.ops.object.mode_set(mode="OBJECT")
            stack.callback(_enter_mode, scene, mode, busy, has_dyntopo)
        for obj in scene.objects:
            if obj.type == "ARMATURE":
                stack.enter_context(changed(obj.data, "pose_position", "POSE"))
        yield
