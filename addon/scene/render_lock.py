"""Holds Render > Lock Interface on while a preview shows.

In a window, a render has the preview written from another thread, and Blender crashes if it updates
the viewport just then. It reads the switch before it calls any handler, so it must be on already.
"""

import bpy

from . import scratch

# Stored beside the switch, so that undo, autosave and a copy of the scene keep the two together.
_WAS_OFF = "swaykit_render_lock"


def hold() -> None:
    """In every scene, as one can render another through a strip or the compositor."""
    for scene in bpy.data.scenes:
        if not (scene.render.use_lock_interface or scratch.is_scratch(scene)):
            scene[_WAS_OFF] = scene.render.use_lock_interface = True


def release() -> None:
    """Put the artist's choice back."""
    for scene in bpy.data.scenes:
        if _WAS_OFF in scene:
            scene.render.use_lock_interface = False
            del scene[_WAS_OFF]
