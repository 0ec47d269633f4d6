"""Operators that read and write files."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..addon.errors import SwaykitError
from ..addon.scene import export, setup_files
from ..addon.scene.jobs import Options
from ..addon.scene.timeline import timeline_of
from .base import Operator, counted


def _path(text: str, field: str) -> Path:
    if not text:
        raise SwaykitError(f"{field} is empty")
    if text.startswith("//") and not bpy.data.filepath:
        raise SwaykitError(f'{field} "{text}" is relative to the .blend; save that first')
    return Path(bpy.path.abspath(text))


def _blend_name() -> str:
    return Path(bpy.data.filepath).stem or "untitled"


def _browse(operator: Any, context: Any) -> Any:
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


class SWAYKIT_OT_load_setup(Operator):
    bl_idname = "swaykit.load_setup"
    bl_label = "Load Setup"
    bl_description = "Replace the settings of the objects that a setup file names"
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", subtype="FILE_PATH")  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        return _browse(self, context)

    def run(self, context: Any) -> str:
        loaded = setup_files.load(context.scene, _path(self.filepath, "filepath"))
        return f"Loaded the settings of {counted(len(loaded.objects), 'object')}"


class SWAYKIT_OT_save_setup(Operator):
    bl_idname = "swaykit.save_setup"
    bl_label = "Save Setup"
    bl_description = "Write all of this scene's Swaykit settings to a JSON file"
    bl_options = set()

    filepath: StringProperty(name="File", subtype="FILE_PATH")  # type: ignore[valid-type]
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or f"{_blend_name()}.setup.json"
        return _browse(self, context)

    def run(self, context: Any) -> str:
        saved = setup_files.save(context.scene, _path(self.filepath, "filepath"))
        return f"Saved the settings of {counted(len(saved.objects), 'object')}"


class SWAYKIT_OT_export(Operator):
    bl_idname = "swaykit.export"
    bl_label = "Export GLB"
    bl_description = "Write the scene as glTF, with its springs and idle motion as keyframes"
    bl_options = set()

    directory: StringProperty(name="Folder", subtype="DIR_PATH")  # type: ignore[valid-type]
    filename: StringProperty(  # type: ignore[valid-type]
        name="File Name", description="By default the .blend's name", options={"SKIP_SAVE"}
    )
    all_actions: BoolProperty(  # type: ignore[valid-type]
        name="One Clip per Action",
        description="Export each action as its own clip, in place of the scene's timeline",
    )
    filter_glob: StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        self.filename = f"{_blend_name()}.glb"
        return _browse(self, context)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(self, "all_actions")

    def run(self, context: Any) -> str:
        name = Path(self.filename).name.removesuffix(".glb") or _blend_name()
        path = _path(self.directory, "directory") / f"{name}.glb"
        # The timeline is exported as the preview shows it.
        loop = None if self.all_actions else timeline_of(context.scene).loop
        exported = export.export(
            context.scene, path, Options(all_actions=self.all_actions, loop=loop)
        )
        self.warn(exported.warnings)
        return f"Exported {counted(len(exported.clips), 'clip')} to {path}"
