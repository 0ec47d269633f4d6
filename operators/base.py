"""What all of Swaykit's operators share."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..addon.errors import SwaykitError
from .selection import objects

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


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
