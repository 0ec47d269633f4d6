"""The collider of the active object."""

from typing import Any

from ..addon.motion.settings import collider_defaults
from ..addon.properties import COLLIDERS
from .base import Panel, draw_settings, draw_title


class SWAYKIT_PT_collider(Panel):
    bl_label = "Collider"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and context.mode != "POSE"

    def draw(self, context: Any) -> None:
        layout, obj = self.body(), context.object
        if not obj.swaykit_collider:
            layout.operator("swaykit.add_collider", icon="ADD")
            return
        draw_title(layout, obj.name, "swaykit.remove_collider")
        draw_settings(layout, obj, COLLIDERS, *collider_defaults(obj.swaykit_collider_shape))
