"""This package draws the overlays in the 3D viewport, such as colliders and cloth links."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import SpaceView3D
from gpu_extras.batch import batch_for_shader

from ...addon.motion.arrays import Floats
from ...addon.scene.preview.controller import CONTROLLER
from ...addon.scene.preview.scene_preview import ScenePreview
from . import lines

_OVERLAYS: dict[str, tuple[Callable[[ScenePreview], Iterator[Floats]], tuple[float, ...]]] = {
    "weights": (lines.weights, (1.0, 0.75, 0.2, 0.9)),
    "colliders": (partial(lines.colliders, picked=True), (0.3, 1.0, 0.5, 0.4)),
    "part": (lines.part, (1.0, 0.9, 0.2, 1.0)),
    "links": (lines.links, (0.4, 0.8, 1.0, 0.9)),
    "limits": (lines.limits, (1.0, 0.4, 0.7, 0.7)),
    "pins": (lines.pins, (1.0, 0.3, 0.25, 1.0)),
    "pivots": (lines.pivots, (1.0, 0.45, 0.2, 1.0)),
    "wind": (lines.wind, (0.85, 0.9, 1.0, 0.9)),
    "bases": (lines.bases, (0.8, 0.55, 1.0, 1.0)),
}
"""`_OVERLAYS` maps each overlay's key to the function that yields its lines, and to its RGBA."""
# A character has dozens of colliders. Those that are not being worked on are faint, and behind it.
_FAINT_COLLIDER_COLOR = (0.3, 1.0, 0.5, 0.15)
_SEA_COLOR = (0.3, 0.7, 1.0, 0.6)

_handles: list[object] = []


def _draw_lines(figures: list[Floats], color: tuple[float, ...], *, in_front: bool) -> None:
    """Draw arrays of line segments, each (lines, 2, 3) in world space, in one color."""
    if not figures:
        return
    region = bpy.context.region
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (region.width, region.height))
    shader.uniform_float("lineWidth", 1.5)
    shader.uniform_float("color", color)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("NONE" if in_front else "LESS_EQUAL")
    points: Any = np.ascontiguousarray(np.concatenate(figures).reshape(-1, 3), np.float32)
    batch_for_shader(shader, "LINES", {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")
    gpu.state.depth_test_set("NONE")


def _draw() -> None:
    """Draw the seas that have no mesh, and each overlay that is switched on."""
    context, space = bpy.context, bpy.context.space_data
    preview = CONTROLLER.current(context.scene)
    if preview is None or not (isinstance(space, SpaceView3D) and space.overlay.show_overlays):
        return
    _draw_lines(lines.sea_lines(preview), _SEA_COLOR, in_front=False)
    if context.window_manager.swaykit_show_colliders:
        others = list(lines.colliders(preview, picked=False))
        _draw_lines(others, _FAINT_COLLIDER_COLOR, in_front=False)
    for key, (make_lines, color) in _OVERLAYS.items():
        if getattr(context.window_manager, f"swaykit_show_{key}"):
            _draw_lines(list(make_lines(preview)), color, in_front=True)


def register() -> None:
    _handles.append(SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
