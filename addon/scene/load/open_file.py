"""This module opens and imports model files through Blender, and saves a copy of the open file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Action, Scene

from ...errors import SwaykitError
from ...formats import blend_file, files, size_limits
from ...formats.gltf import validation
from ..blender import actions, data_paths, restore, scenes

SUFFIXES = (".blend", ".glb", ".gltf", ".vrm", ".fbx")


def new_empty_file() -> Scene:
    """Start a new file and return its empty scene. The preferences and add-ons stay as they are."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


@contextmanager
def reporting_operator_errors(prefix: str) -> Iterator[None]:
    """Turn the failure of one of Blender's operators into a user's error that starts with `prefix`.

    The message ends in Blender's own words, without the traceback that an importer puts first.
    """
    try:
        yield
    except RuntimeError as error:
        lines = [row for row in str(error).splitlines() if row and not row.startswith("Location:")]
        reason = lines[-1].removeprefix("Error: ").strip() if lines else type(error).__name__
        raise SwaykitError(f"{prefix}: {reason}") from error


def _all_blocks() -> set[ID]:
    kinds = (item.identifier for item in bpy.data.bl_rna.properties if item.type == "COLLECTION")
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


@contextmanager
def undone_on_error(scene: Scene) -> Iterator[None]:
    """Run an import in Object Mode. If it fails, delete what it added and restore the selection."""
    objects, before = scenes.view_layer(scene).objects, _all_blocks()
    active, selected = objects.active, set(objects.selected)
    with restore.posable(scene):
        try:
            yield
        except BaseException:
            if bpy.context.mode != "OBJECT":  # The importer stopped while it was making bones.
                bpy.ops.object.mode_set(mode="OBJECT")
            # Shape keys are deleted with their meshes.
            bpy.data.batch_remove([new for new in _all_blocks() - before if new.id_type != "KEY"])
            scenes.view_layer(scene).update()
            for obj in selected:
                obj.select_set(True)
            objects.active = active
            raise


def _refuse_far_keys(path: Path, imported: Iterable[Action]) -> None:
    """Raise an error if an action imported from a file has a key beyond Blender's last frame.

    What a file says of its own key times may be untrue, so they are checked after the import.
    """
    for action in imported:
        frames = [slotted.key_frames() for slotted in actions.slots_of(action)]
        farthest, last = np.abs(np.concatenate([[0], *frames])).max(), size_limits.LAST_FRAME
        if not farthest <= last:
            text = f"has a key at frame {farthest:,.0f}, and Blender's last is {last:,}"
            raise SwaykitError(f'{path}: the clip "{action.name}" {text}')


def import_gltf(path: Path) -> None:
    """Import a glTF file, which `validation.read` has accepted, into the current scene.

    Blender's importer gets frame rates such as 29.97 wrong. So it is given a whole rate, and the
    keys are retimed afterward.
    """
    render = bpy.context.scene.render
    before, fps_base = set(bpy.data.actions), render.fps_base
    prefix = f"{path}: cannot be opened"
    with reporting_operator_errors(prefix), restore.changed(render, "fps_base", 1):
        bpy.ops.import_scene.gltf(filepath=str(path.absolute()), disable_bone_shape=True)
    imported = [action for action in bpy.data.actions if action not in before]
    _refuse_far_keys(path, imported)
    for action in imported if fps_base != 1 else ():
        for slotted in actions.slots_of(action):
            slotted.retime(1 / fps_base, 0)


def open_input(path: Path, *, allow_scripts: bool = False) -> Scene:
    """Open a .blend file, or import a model into a new file, and return the scene.

    An imported model's scene gets the frame range of the actions that are active in it.
    """
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise SwaykitError(f"{path}: not a {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]} file")
    if not path.is_file():
        raise SwaykitError(f"{path}: no such file")
    filepath = str(path.absolute())
    with reporting_operator_errors(f"{path}: cannot be opened"):
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=filepath, load_ui=False, use_scripts=allow_scripts)
            return bpy.context.scene
        scene = new_empty_file()
        if suffix == ".fbx":
            size_limits.MODEL_BYTES.check(path.stat().st_size, path)
            bpy.ops.import_scene.fbx(filepath=filepath)
            _refuse_far_keys(path, bpy.data.actions)
        else:
            # The importer lays keys out at the scene's rate, so match it to put them on frames.
            if rate := validation.read(path).key_rate():
                scene.render.fps, scene.render.fps_base = round(rate), round(rate) / rate
            import_gltf(path)
    scene = bpy.context.scene
    active = [actions.action_in(owner.animation_data) for owner in data_paths.clip_owners(scene)]
    if frames := [frame for slotted in active if slotted for frame in slotted.key_frames()]:
        scenes.set_range(scene, min(frames), max(frames))
    return scene


def save_copy(path: Path) -> None:
    """Save a copy of the open .blend file, either whole or not at all."""
    with saving_copy(path):
        pass


@contextmanager
def saving_copy(path: Path) -> Iterator[None]:
    """Save a copy of the open file to a temporary file, and move it to `path` after the block.

    If the `with` block raises an error, `path` is left as it was.
    """
    with files.replacing(path, ".blend") as draft:
        with reporting_operator_errors(f"{path}: cannot be written"):
            bpy.ops.wm.save_as_mainfile(filepath=str(draft.absolute()), copy=True, compress=True)
        if not blend_file.is_whole(draft):
            raise SwaykitError(f"{path}: cannot be written: it was cut off; is the disk full?")
        yield
