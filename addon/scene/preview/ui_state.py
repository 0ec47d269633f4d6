"""Tells the moments at which the preview must wait: a drag, and a switch of scenes."""

from typing import Any, Literal

import bpy

from ..blender import rna, temp_data

_in_windows: list[int] = []
_before_drag: int | None = None
"""The operator that was the last to finish when the present drag began."""


def _windows() -> Any:
    return bpy.context.window_manager.windows if bpy.context.window_manager else ()


def is_dragging() -> bool:
    return any(
        operator.bl_idname.startswith("TRANSFORM_OT")
        for window in _windows()
        for operator in window.modal_operators
    )


def drag() -> Literal["going", "canceled"] | None:
    """A drag that has just ended was canceled if it is not in the list of finished operators."""
    global _before_drag
    before, dragging = _before_drag, is_dragging()
    if before is None and not dragging:
        return None
    finished = bpy.context.window_manager.operators
    last = finished[-1].as_pointer() if finished else 0
    _before_drag = last if dragging else None
    return "going" if dragging else "canceled" if last == before else None


def is_half_built(scene: Any) -> bool:
    """A copied scene's graph is built before it is evaluated. An edit then crashes Blender 4.2."""
    depsgraph = rna.view_layer(scene).depsgraph
    return depsgraph is not None and type(depsgraph.scene_eval) is bpy.types.ID


def is_new_in_a_window(scene: Any) -> bool:
    """A switch of scenes also builds a graph, and changes the frame before it evaluates that."""
    if bpy.app.version >= (4, 5):  # Edits at that time crash only earlier versions.
        return False
    before = _in_windows.copy()
    _in_windows[:] = [window.scene.session_uid for window in _windows()]
    return bool(before) and scene.session_uid in _in_windows and scene.session_uid not in before


def renew_copies(scene: Any) -> None:
    """If an undo brings a data-block back, a hidden scene's copy still points to the freed one."""
    for block in (*scene.objects, *temp_data.all_blocks()):
        block.update_tag(refresh={"OBJECT"} if block.id_type == "OBJECT" else set())
