"""This module draws the Level panel, which holds the panels for what moves in a game level."""

from bpy.types import Context

from .base import Panel


class SWAYKIT_PT_level(Panel):
    bl_label = "Level"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        """Draw nothing, as all is in the subpanels."""
