"""Operators that read and write files."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ..addon.errors import SwaykitError
from ..addon.progress import Work
from ..addon.scene.clips.clip_jobs import Options
from ..addon.scene.export import export
from ..addon.scene.load import map_import, setup_files
from ..addon.scene.load.live_springs import import_with_springs
from ..addon.scene.preview import controller
from ..addon.scene.stored import settings as stored
from .base import TOLERANCE, LongOperator, Operator, counted

_last_lines: list[str] = []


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


class SWAYKIT_OT_export(LongOperator):
    bl_idname = "swaykit.export"
    bl_label = "Export"
    bl_description = "Write the scene as glTF with its motion as keyframes, and its props as a map"
    bl_options = set()

    directory: StringProperty(name="Folder", subtype="DIR_PATH")  # type: ignore[valid-type]
    filename: StringProperty(  # type: ignore[valid-type]
        name="File Name", description="By default the .blend's name", options={"SKIP_SAVE"}
    )
    all_actions: BoolProperty(  # type: ignore[valid-type]
        name="All Clips",
        description="Export each action as its own clip, in place of the scene's timeline",
    )
    springs: EnumProperty(  # type: ignore[valid-type]
        name="Springs",
        items=[
            ("baked", "Baked", "As keyframes, exactly as previewed"),
            ("live", "Live", "As VRMC_springBone data, for the game to simulate"),
        ],
    )
    fps: FloatProperty(  # type: ignore[valid-type]
        name="Keys a Second",
        description="0 is the scene's frame rate",
        min=0,
        max=1000,
        precision=0,
        step=100,
    )
    use_tolerance: BoolProperty(  # type: ignore[valid-type]
        name="Set Tolerance",
        description="By default, keys are dropped only where it cannot be seen",
    )
    tolerance: FloatProperty(**TOLERANCE)  # type: ignore[valid-type]
    shared_keys: BoolProperty(  # type: ignore[valid-type]
        name="Shared Key Times",
        description="Key all channels of a clip at the same times, as Kube needs",
    )
    spawnite: StringProperty(  # type: ignore[valid-type]
        name="Spawnite Game",
        description="Also write the props into this game's folder. By default the panel's",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    filter_glob: StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        self.filename = f"{_blend_name()}.glb"
        return _browse(self, context)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("all_actions", "springs", "fps", "shared_keys", "use_tolerance"):
            layout.prop(self, name)
        if self.use_tolerance:
            layout.prop(self, "tolerance")

    def work(self, context: Any) -> Work[str]:
        name = Path(self.filename).name.removesuffix(".glb") or _blend_name()
        path = _path(self.directory, "directory") / f"{name}.glb"
        game = self.spawnite or stored.spawnite_folder(context.scene)
        # A script need only give the tolerance itself.
        is_given = self.properties.is_property_set("tolerance") and not self.options.is_invoke
        options = Options(
            all_actions=self.all_actions,
            as_previewed=True,
            fps=max(self.fps, 1) if self.fps else None,
            tolerance=self.tolerance if self.use_tolerance or is_given else None,
            shared_keys=self.shared_keys,
            live_springs=self.springs == "live",
            spawnite=_path(game, "The Spawnite game's folder") if game else None,
        )
        exported = yield from export.exporting(context.scene, path, options)
        self.warn(exported.warnings)
        if exported.game:
            self.warn(f"Spawnite: {note}" for note in exported.game.notes)
            for line in exported.game.lines:
                self.report({"INFO"}, line)
            _last_lines[:] = exported.game.lines
        props = f" and {counted(exported.props, 'prop')}" if exported.props else ""
        return f"Exported {counted(len(exported.clips), 'clip')}{props} to {path}"


class SWAYKIT_OT_copy_lines(Operator):
    bl_idname = "swaykit.copy_lines"
    bl_label = "Copy Code for Spawnite"
    bl_description = "Copy the lines that place the last export's riders and animated models"
    bl_options = set()

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if _last_lines else "No export has left lines to paste"

    def run(self, context: Any) -> str:
        context.window_manager.clipboard = "\n".join(_last_lines)
        return f"Copied {counted(len(_last_lines), 'line')}"


class _Import(Operator):
    bl_options = {"UNDO"}

    filepath: StringProperty(name="File", subtype="FILE_PATH")  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        return _browse(self, context)

    def read(self, context: Any, reader: Any, noun: str) -> str:
        with controller.suspended():
            count, warnings = reader(context.scene, _path(self.filepath, "filepath"))
        self.warn(warnings)
        return f"Imported {counted(count, noun)}"


class SWAYKIT_OT_import_map(_Import):
    bl_idname = "swaykit.import_map"
    bl_label = "Import Map"
    bl_description = "Add the props and seas of an exported map to this scene, with their models"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})  # type: ignore[valid-type]

    def run(self, context: Any) -> str:
        return self.read(context, map_import.import_map, "prop")


class SWAYKIT_OT_import_springs(_Import):
    bl_idname = "swaykit.import_springs"
    bl_label = "Import with Springs"
    bl_description = "Add a GLB or VRM model, with its VRMC_springBone data as Swaykit's settings"

    filter_glob: StringProperty(default="*.glb;*.gltf;*.vrm", options={"HIDDEN"})  # type: ignore[valid-type]

    def run(self, context: Any) -> str:
        return self.read(context, import_with_springs, "spring")
