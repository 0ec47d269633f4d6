"""Adds Swaykit to Blender, and takes it out again."""

import atexit
from typing import Any

import bpy

from .. import operators, panels
from . import cli, properties
from .scene.preview import controller

_CLASSES = (*operators.CLASSES, *panels.CLASSES)
_command: list[Any] = []


def is_registered() -> bool:
    return bool(_command)


def register() -> None:
    if is_registered():
        return
    properties.register()
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for menu, draw in panels.MENU_ENTRIES.items():
        getattr(bpy.types, menu).append(draw)
    panels.overlays.register()
    controller.register()
    utils: Any = bpy.utils
    _command.append(utils.register_cli_command("swaykit", cli.run))
    # The bpy module hangs at exit with anything left registered. Blender itself sees to that.
    if not bpy.app.binary_path:
        atexit.register(unregister)


def unregister() -> None:
    if not is_registered():
        return
    atexit.unregister(unregister)
    bpy.utils.unregister_cli_command(_command.pop())
    controller.unregister()
    for menu, draw in panels.MENU_ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
    panels.overlays.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
    properties.unregister()
