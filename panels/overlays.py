"""What is drawn over the viewport."""

from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..addon.motion.arrays import Floats
from ..addon.motion.sea import Waves
from ..addon.scene import live, state
from ..addon.scene.idle import surface
from ..addon.scene.maps.layout import sea_bounds

_WATER = (0.3, 0.7, 1.0, 0.6)
_LINES, _POINTS = 41, 161

_handles: list[Any] = []


def sea_lines(scene: Any) -> list[Floats]:
    """Pairs of points (lines, 2, 3) on each sea that has no mesh to show its waves on."""
    idling = live.idling(scene)
    found = []
    for sea in idling.seas if idling else ():
        if idling and not surface.can_show(sea.obj) and sea.obj.visible_get():
            world = idling.starts[sea.obj]
            center, size = sea_bounds(sea.obj, world)
            grid = np.stack(
                np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in (_POINTS, _LINES))), -1
            )
            places = np.concatenate([grid, grid[..., ::-1]]).reshape(-1, 2) * size + center
            seconds = idling.seconds(state.current_frame(scene))
            heights = Waves(sea.waves).heights(places, seconds) + world[2, 3]
            rows = np.column_stack([places, heights]).reshape(-1, _POINTS, 3)
            found.append(np.stack([rows[:, :-1], rows[:, 1:]], axis=2).reshape(-1, 2, 3))
    return found


def _draw() -> None:
    context: Any = bpy.context
    if not context.space_data.overlay.show_overlays:
        return
    for lines in sea_lines(context.scene):
        shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
        shader.uniform_float("color", _WATER)
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_test_set("LESS_EQUAL")
        points: Any = lines.reshape(-1, 3).astype(np.float32)
        batch_for_shader(shader, "LINES", {"pos": points}).draw(shader)
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
