"""What all of Swaykit's operators share."""

from collections.abc import Iterable
from time import perf_counter
from typing import Any

import bpy

from ..addon.errors import SwaykitError
from ..addon.progress import Work, finish
from ..addon.scene.preview import running
from .selection import objects, spring_owners

# How long work goes on between two looks at the keyboard.
_SLICE_SECONDS = 0.1

TOLERANCE: dict[str, Any] = {
    "name": "Tolerance",
    "description": "Drop keys while every bone's tip stays this near its place. 0 keeps all",
    "min": 0,
    "soft_max": 0.02,
    "step": 0.01,
    "precision": 4,
    "unit": "LENGTH",
}


class Operator(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        """Why the button is grayed out, if it is."""
        return None

    def run(self, context: Any) -> str | None:
        """Do the work, and return what to tell the artist."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.refusal(context):
            cls.poll_message_set(reason)
        return reason is None

    def execute(self, context: Any) -> Any:
        try:
            message = self.run(context)
        except SwaykitError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if message:
            self.report({"INFO"}, message)
        return {"FINISHED"}

    def warn(self, warnings: Iterable[object]) -> None:
        for warning in warnings:
            self.report({"WARNING"}, str(warning))

    def warn_of_kept(self, actions: Iterable[str]) -> None:
        self.warn(f'Kept the action "{name}", because it has your edits' for name in actions)


class LongOperator(Operator):
    """From a button it shows its progress and stops on Esc. From a script it runs to its end."""

    def work(self, context: Any) -> Work[str]:
        raise NotImplementedError

    def run(self, context: Any) -> str:
        return finish(self.work(context))

    def invoke(self, context: Any, event: Any) -> Any:
        return self.execute(context)

    def execute(self, context: Any) -> Any:
        if bpy.app.background or not self.options.is_invoke or self.options.is_repeat:
            return super().execute(context)
        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._work = self.work(bpy.context)
        running.WORKS.append(self._work)
        self._ticker = Ticker(self, context)
        operators: Any = bpy.ops
        for window in set(context.window_manager.windows) - {context.window}:
            with context.temp_override(window=window):
                operators.swaykit.wait("INVOKE_DEFAULT")
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        """It keeps all other events from the window, since the scene is not the artist's now."""
        if event.type == "ESC" or self._work not in running.WORKS:
            self.cancel(context)
            self.report({"WARNING"}, f"{self.bl_label} was stopped")
            return {"CANCELLED"}
        deadline = perf_counter() + _SLICE_SECONDS
        try:
            while event.type == "TIMER" and perf_counter() < deadline:
                self._ticker.show(context, self.bl_label, next(self._work))
        except StopIteration as end:
            self.cancel(context)
            self.report({"INFO"}, end.value)
            return {"FINISHED"}
        except Exception as error:
            self.cancel(context)
            if not isinstance(error, SwaykitError):
                raise
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if hasattr(self, "_work"):  # Blender also calls this for a file browser that is closed.
            running.stop(self._work)
            self._ticker.stop(context)


class Ticker:
    """Gives a modal operator its timer, and its line in the status bar."""

    def __init__(self, operator: Any, context: Any, seconds: float = 0.01) -> None:
        self._timer = context.window_manager.event_timer_add(seconds, window=context.window)
        context.window_manager.modal_handler_add(operator)

    def say(self, context: Any, text: str | None) -> None:
        if context.workspace:
            context.workspace.status_text_set(text)

    def show(self, context: Any, what: str, share: float) -> None:
        self.say(context, f"{what}: {share:.0%}. Esc stops")

    def stop(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)
        self.say(context, None)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()


class OnObjects(Operator):
    """Works on the selected objects."""

    mark = ""
    """If given, a property that one of them must have on."""
    lack = ""
    """What to say if none has."""

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        if not objects(context):
            return "Select an object that is not linked from a library"
        has_one = not cls.mark or any(getattr(obj, cls.mark) for obj in objects(context))
        return None if has_one else cls.lack


class OnBones(Operator):
    @classmethod
    def refusal(cls, context: Any) -> str | None:
        has_some = context.mode == "POSE" and spring_owners(context)
        return None if has_some else "Select editable bones in Pose Mode"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
