"""This module holds the modal operators that catch the preview up, block a window, and shake."""

from math import pi, sin
from time import perf_counter

import numpy as np
from bpy.types import Context, Event
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from ..addon import progress
from ..addon.motion.arrays import Floats
from ..addon.scene.blender.hierarchy import lineage
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.preview.scene_preview import PreviewState
from ..addon.scene.preview.shake import ShakeHandle, rigs_held_by
from .base import ModalOperator, Status

# The automatic shake swings twice in this many seconds, then pauses as long for springs to settle.
_SHAKE_SECONDS = 1.2


class SWAYKIT_OT_catch_up(ModalOperator):
    bl_idname = "swaykit.catch_up"
    bl_label = "Simulating Springs"
    bl_description = "Go on simulating up to the current frame"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> Status:
        if "SWAYKIT_OT_catch_up" in (other.bl_idname for other in context.window.modal_operators):
            return {"CANCELLED"}
        self.start_modal(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
        preview = CONTROLLER.current(context.scene)
        if preview and event.type == "ESC":
            preview.stop_catching_up()
        if not (preview and preview.state == PreviewState.CATCHING_UP):
            self.cancel(context)
            return {"FINISHED", "PASS_THROUGH"}
        if event.type == "TIMER":
            self.show_progress(context, preview.springs.progress)
            context.scene.update_tag()
        return {"PASS_THROUGH"}


class SWAYKIT_OT_wait(ModalOperator):
    bl_idname = "swaykit.wait"
    bl_label = "Wait"
    bl_description = "Hold this window still while a bake or an export runs in another"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> Status:
        self.start_modal(context, 0.1)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
        if event.type == "ESC":
            progress.stop_all()
        if progress.RUNNING:
            return {"RUNNING_MODAL"}
        self.cancel(context)
        return {"FINISHED"}


def _is_mouse_over_viewport(context: Context, event: Event) -> bool:
    """Return whether the mouse is over the 3D view itself, and not over a sidebar or a header."""
    regions = context.area.regions if context.area and context.area.type == "VIEW_3D" else ()
    under_mouse = [
        region.type
        for region in regions
        if 0 <= event.mouse_x - region.x < region.width
        and 0 <= event.mouse_y - region.y < region.height
    ]
    return under_mouse == ["WINDOW"]


class SWAYKIT_OT_shake(ModalOperator):
    bl_idname = "swaykit.shake"
    bl_label = "Shake"
    bl_description = (
        "Shake the active rig, to feel its springs while you tune them. Drag in the viewport to "
        "shake it by hand. Nothing is changed. Click again or press Esc to stop"
    )
    bl_options = set()

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        preview, obj = CONTROLLER.current(context.scene), context.object
        if CONTROLLER.shake_handle(context.scene):
            return None
        if preview and obj and rigs_held_by(lineage(obj)[-1], preview.motion):
            return None
        return "The active object has no springs that are live in the preview"

    def invoke(self, context: Context, event: Event) -> Status:
        if CONTROLLER.shake_handle(context.scene):
            CONTROLLER.set_shake_handle(context.scene, None)
            return {"FINISHED"}
        self._handle, self._start_time = ShakeHandle(lineage(context.object)[-1]), perf_counter()
        self._amplitude = max(max(context.object.dimensions) / 8, 0.01)
        # During a drag, this is the mouse's position at which the object would be back in place.
        self._drag_origin: Floats | None = None
        CONTROLLER.set_shake_handle(context.scene, self._handle)
        self.start_modal(context, 1 / 60)
        self.set_status_text(context, "Drag in the viewport to shake by hand. Esc stops")
        return {"RUNNING_MODAL"}

    def _mouse_position(self, context: Context, event: Event) -> Floats:
        """Return the mouse's position (3,) in world space, at the depth of the shaken object."""
        region = next(region for region in context.area.regions if region.type == "WINDOW")
        pixel = event.mouse_x - region.x, event.mouse_y - region.y
        depth = self._handle.obj.matrix_basis.translation
        return np.array(region_2d_to_location_3d(region, region.data, pixel, depth))

    def _automatic_move(self, context: Context) -> Floats:
        """Return how far the automatic shake displaces the object now, (3,) in world space.

        The object moves from side to side as the viewer sees it, and a little up and down.
        """
        phase = min((perf_counter() - self._start_time) % (2 * _SHAKE_SECONDS) / _SHAKE_SECONDS, 1)
        view = getattr(context.space_data, "region_3d", None)
        direction = Vector((sin(4 * pi * phase), 0.4 * sin(6 * pi * phase), 0))
        direction = view.view_rotation @ direction if view else direction.xzy
        return np.array(direction) * self._amplitude * sin(pi * phase)

    def modal(self, context: Context, event: Event) -> Status:
        is_released = (
            CONTROLLER.shake_handle(context.scene) is not self._handle or self._handle.is_lost
        )
        if event.type == "ESC" or is_released:
            self.cancel(context)
            return {"FINISHED"}
        is_click = event.type == "LEFTMOUSE" and event.value == "PRESS"
        if is_click and _is_mouse_over_viewport(context, event):
            self._drag_origin = self._mouse_position(context, event) - self._handle.move
        elif event.type == "LEFTMOUSE" and self._drag_origin is not None:
            # After a drag, the automatic shake starts with its pause.
            self._drag_origin, self._start_time = None, perf_counter() - _SHAKE_SECONDS
        elif event.type == "MOUSEMOVE" and self._drag_origin is not None:
            self._handle.move = self._mouse_position(context, event) - self._drag_origin
        else:
            if event.type == "TIMER":
                if self._drag_origin is None:
                    self._handle.move += (self._automatic_move(context) - self._handle.move) / 3
                context.scene.update_tag()
            return {"PASS_THROUGH"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if CONTROLLER.shake_handle(context.scene) is self._handle:
            CONTROLLER.set_shake_handle(context.scene, None)
        super().cancel(context)
