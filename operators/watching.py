"""Operators that go on while the artist watches: catching up, waiting, and shaking."""

from math import pi, sin
from time import perf_counter
from typing import Any

import numpy as np
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from ..addon.errors import SwaykitError
from ..addon.scene.blender import rna
from ..addon.scene.preview import controller, running
from ..addon.scene.preview.shake import ShakeHandle, Shaking
from .base import Operator, Ticker

# By itself it is shaken twice in this many seconds, and then left for as long to come to rest.
_SHAKE_SECONDS = 1.2


class SWAYKIT_OT_catch_up(Operator):
    bl_idname = "swaykit.catch_up"
    bl_label = "Simulating Springs"
    bl_description = "Go on simulating up to the current frame"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Any, event: Any) -> Any:
        if any(one.bl_idname == "SWAYKIT_OT_catch_up" for one in context.window.modal_operators):
            return {"CANCELLED"}
        self._ticker = Ticker(self, context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        preview = controller.current(context.scene)
        if preview and event.type == "ESC":
            preview.stop_catching_up(rna.current_frame(context.scene))
        if not (preview and preview.is_behind):
            self.cancel(context)
            return {"FINISHED", "PASS_THROUGH"}
        if event.type == "TIMER":
            self._ticker.show(context, self.bl_label, preview.progress)
            context.scene.update_tag()
        return {"PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        self._ticker.stop(context)


class SWAYKIT_OT_wait(Operator):
    bl_idname = "swaykit.wait"
    bl_label = "Wait"
    bl_description = "Hold this window still while a bake or an export runs in another"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Any, event: Any) -> Any:
        self._ticker = Ticker(self, context, 0.1)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == "ESC":
            running.stop_all()
        if running.WORKS:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        self._ticker.stop(context)


def _root(context: Any) -> Any:
    obj = context.object
    while obj and obj.parent:
        obj = obj.parent
    return obj


class SWAYKIT_OT_shake(Operator):
    bl_idname = "swaykit.shake"
    bl_label = "Shake"
    bl_description = (
        "Shake the active rig, to feel its springs while you tune them. Drag in the viewport to "
        "shake it by hand. Nothing is changed. Click again or press Esc to stop"
    )
    bl_options = set()

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        preview, obj = controller.current(context.scene), _root(context)
        if controller.grip_in(context.scene) or (
            preview and obj and Shaking.can_hold(preview.found, ShakeHandle(obj))
        ):
            return None
        return "The active object has no springs that are live in the preview"

    def run(self, context: Any) -> None:
        raise SwaykitError("Shake works from its button, in a window")

    def invoke(self, context: Any, event: Any) -> Any:
        if controller.grip_in(context.scene):
            controller.set_grip(context.scene, None)
            return {"FINISHED"}
        obj, springs = _root(context), context.object
        self._grip, self._start, self._drag = ShakeHandle(obj), perf_counter(), None
        self._size = max(max(springs.dimensions) / 8, 0.01)
        controller.set_grip(context.scene, self._grip)
        self._ticker = Ticker(self, context, 1 / 60)
        self._ticker.say(context, "Drag in the viewport to shake by hand. Esc stops")
        return {"RUNNING_MODAL"}

    def _pointer(self, context: Any, event: Any) -> Any:
        """Where the pointer is, at the depth of the rig."""
        region = next(one for one in context.area.regions if one.type == "WINDOW")
        at = event.mouse_x - region.x, event.mouse_y - region.y
        depth = self._grip.obj.matrix_basis.translation
        return np.array(region_2d_to_location_3d(region, region.data, at, depth))

    @staticmethod
    def _is_over_the_view(context: Any, event: Any) -> bool:
        under = [
            one.type
            for one in (
                context.area.regions if context.area and context.area.type == "VIEW_3D" else ()
            )
            if 0 <= event.mouse_x - one.x < one.width and 0 <= event.mouse_y - one.y < one.height
        ]
        return under == ["WINDOW"]

    def _by_itself(self, context: Any) -> Any:
        """From side to side as the viewer sees it, and a little up and down."""
        share = min((perf_counter() - self._start) % (2 * _SHAKE_SECONDS) / _SHAKE_SECONDS, 1)
        view = getattr(context.space_data, "region_3d", None)
        way = Vector((sin(4 * pi * share), 0.4 * sin(6 * pi * share), 0))
        way = view.view_rotation @ way if view else way.xzy
        return np.array(way) * self._size * sin(pi * share)

    def modal(self, context: Any, event: Any) -> Any:
        is_let_go = controller.grip_in(context.scene) is not self._grip or self._grip.is_lost
        if event.type == "ESC" or is_let_go:
            self.cancel(context)
            return {"FINISHED"}
        if (
            event.type == "LEFTMOUSE"
            and event.value == "PRESS"
            and self._is_over_the_view(context, event)
        ):
            self._drag = self._pointer(context, event) - self._grip.move
        elif event.type == "LEFTMOUSE" and self._drag is not None:
            self._drag, self._start = None, perf_counter() - _SHAKE_SECONDS
        elif event.type == "MOUSEMOVE" and self._drag is not None:
            self._grip.move = self._pointer(context, event) - self._drag
        else:
            if event.type == "TIMER":
                if self._drag is None:
                    self._grip.move += (self._by_itself(context) - self._grip.move) / 3
                context.scene.update_tag()
            return {"PASS_THROUGH"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if controller.grip_in(context.scene) is self._grip:
            controller.set_grip(context.scene, None)
        self._ticker.stop(context)
