"""What is drawn over the viewport."""

from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ...addon.motion.arrays import Floats
from ...addon.scene.preview import controller
from . import lines

_COLORS = {
    "weights": (1.0, 0.75, 0.2, 0.9),
    "colliders": (0.3, 1.0, 0.5, 0.8),
    "links": (0.4, 0.8, 1.0, 0.9),
    "limits": (1.0, 0.4, 0.7, 0.7),
    "pivots": (1.0, 0.45, 0.2, 1.0),
    "wind": (0.85, 0.9, 1.0, 0.9),
    "bases": (0.8, 0.55, 1.0, 1.0),
}
_WATER = (0.3, 0.7, 1.0, 0.6)

_handles: list[Any] = []


def _draw_lines(pieces: list[Floats], color: tuple[float, ...], depth_test: Any) -> None:
    if not pieces:
        return
    region: Any = bpy.context.region
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", (region.width, region.height))
    shader.uniform_float("lineWidth", 1.5)
    shader.uniform_float("color", color)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set(depth_test)
    points: Any = np.ascontiguousarray(np.concatenate(pieces).reshape(-1, 3), np.float32)
    batch_for_shader(shader, "LINES", {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")
    gpu.state.depth_test_set("NONE")


def _draw() -> None:
    context: Any = bpy.context
    preview = controller.current(context.scene)
    if preview is None or not context.space_data.overlay.show_overlays:
        return
    _draw_lines(lines.sea_lines(context.scene), _WATER, "LESS_EQUAL")
    for key, color in _COLORS.items():
        if getattr(context.window_manager, f"swaykit_show_{key}"):
            _draw_lines(list(lines.OVERLAYS[key](preview)), color, "NONE")


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
