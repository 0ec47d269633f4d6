"""Update callbacks.

This module must not import bpy. Version 4.2 never lets go of some callbacks, and the bpy module
crashes at exit if anything still refers to it.
"""

from typing import Any

from ..motion.settings import IDLE_PERIODS


def notify(_owner: Any, _context: Any) -> None:
    """Blender reports an edit to the preview's handlers only for a property with a callback."""


def on_idle_kind(obj: Any, _context: Any) -> None:
    """A period that was the other kind's default becomes this kind's."""
    usual = IDLE_PERIODS[obj.swaykit_idle_kind]
    if obj.swaykit_idle_period_seconds in set(IDLE_PERIODS.values()) - {usual}:
        obj.swaykit_idle_period_seconds = usual
