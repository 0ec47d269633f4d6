"""Data-blocks that exist only while Swaykit works, and are never saved."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy

_MARK = "swaykit_scratch"
_leftovers: list[Any] = []


def on_main_thread() -> bool:
    """In a window, a render calls its handlers on another thread."""
    return threading.current_thread() is threading.main_thread()


def marked(block: Any) -> Any:
    block[_MARK] = True
    return block


def is_scratch(block: Any) -> bool:
    return _MARK in block


def remove(blocks: list[Any]) -> None:
    """Removing a scene on the render thread crashes Blender, so there it waits for `sweep`."""
    _leftovers.extend(blocks)
    if on_main_thread():
        sweep()


def sweep() -> None:
    alive = []
    while _leftovers:
        with suppress(ReferenceError):
            block = _leftovers.pop()
            if is_scratch(block):
                alive.append(block)
    if alive:
        bpy.data.batch_remove(alive)


def forget() -> None:
    """For when Blender replaces all its data."""
    _leftovers.clear()


def all_blocks() -> list[Any]:
    """Every scratch data-block, such as those that an autosave or an undo brought back."""
    kinds = (
        bpy.data.scenes,
        bpy.data.objects,
        bpy.data.armatures,
        bpy.data.meshes,
        bpy.data.node_groups,
    )
    return [block for kind in kinds for block in kind if is_scratch(block)]


@contextmanager
def scene() -> Iterator[Any]:
    made = marked(bpy.data.scenes.new(".Swaykit"))
    try:
        yield made
    finally:
        remove([made])


@contextmanager
def editing_drivers() -> Iterator[Any]:
    """Wrap every edit of a driver in this, on the main thread. It gives a scratch scene.

    Such an edit asks the windows that show the context's scene for a change of frame, which would
    play all keys over the artist's un-keyed poses.
    """
    with scene() as unseen, bpy.context.temp_override(scene=unseen):
        yield unseen
