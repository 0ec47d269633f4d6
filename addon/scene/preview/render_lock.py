"""What renders need of a preview: Render > Lock Interface, and a scene that is rendered itself.

In a window, a render has the preview written from another thread, and Blender crashes if it updates
the viewport just then. It reads the switch before it calls any handler, so it must be on already.
"""

from typing import Any

import bpy

from ...errors import Problem
from ..blender import temp_data

# Stored beside the switch, so that undo, autosave and a copy of the scene keep the two together.
_WAS_OFF = "swaykit_render_lock"


def lock() -> None:
    """In every scene, as one can render another."""
    for scene in bpy.data.scenes:
        if not (scene.render.use_lock_interface or temp_data.is_scratch(scene)):
            scene[_WAS_OFF] = scene.render.use_lock_interface = True


def unlock() -> None:
    """Put the artist's choice back."""
    scenes: Any = bpy.data.scenes
    for scene in scenes:
        if _WAS_OFF in scene:
            scene.render.use_lock_interface = False
            del scene[_WAS_OFF]


def _shown_by(scene: Any) -> list[Any]:
    """The scenes of its strips and compositor nodes."""
    editor, version = scene.sequence_editor, bpy.app.version
    strips = (editor.strips_all if version >= (4, 4) else editor.sequences_all) if editor else ()
    tree = scene.compositing_node_group if version >= (5, 0) else scene.node_tree
    return [getattr(one, "scene", None) for one in (*strips, *(tree.nodes if tree else ()))]


def problems(scene: Any) -> list[Problem]:
    """A preview is built when its scene is shown, and cannot be once a render has begun."""
    text = 'the scene "{}" renders it, and does not get its live motion. Bake it first'
    return [
        Problem(scene.name, None, text.format(other.name), False, "Scene")
        for other in bpy.data.scenes
        if other != scene and scene in _shown_by(other)
    ]
