"""Opens the files that the command line takes, and saves a copy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...errors import SwaykitError
from ...formats import blend_file, files, size_limits
from ...formats.gltf import validation
from ..blender import actions, data_paths, restore, scenes

SUFFIXES = (".blend", ".glb", ".gltf", ".vrm", ".fbx")


def start_empty() -> Any:
    """A new file with an empty scene. The preferences, and so the add-ons, stay as they are."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def is_imported(path: Path) -> bool:
    return path.suffix.lower() != ".blend"


def reason_for(error: Exception) -> str:
    """Blender's own words for a failure, without the traceback that an importer puts first."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    return lines[-1].removeprefix("Error: ").strip() if lines else type(error).__name__


def _blocks() -> set[Any]:
    kinds = (one.identifier for one in bpy.data.bl_rna.properties if one.type == "COLLECTION")
    return {block for kind in kinds for block in getattr(bpy.data, kind)}


@contextmanager
def adding(scene: Any) -> Iterator[None]:
    """For a block that imports. After an error, nothing is left of what it added or selected."""
    objects, before = scenes.view_layer(scene).objects, _blocks()
    active, selected = objects.active, set(objects.selected)
    with restore.posable(scene):
        try:
            yield
        except BaseException:
            if bpy.context.mode != "OBJECT":  # The importer stopped while it was making bones.
                bpy.ops.object.mode_set(mode="OBJECT")
            # Shape keys go with their meshes.
            bpy.data.batch_remove([one for one in _blocks() - before if one.id_type != "KEY"])
            scenes.view_layer(scene).update()
            for obj in selected:
                obj.select_set(True)
            objects.active = active
            raise


def _refuse_far_keys(path: Path, new: Iterable[Any]) -> None:
    """What a file says of its own key times may be untrue, so they are checked once imported."""
    for action in new:
        frames = np.concatenate([[0], *(take.key_frames() for take in actions.slots_of(action))])
        if not (far := np.abs(frames).max()) <= size_limits.LAST_FRAME:
            text = (
                f"has a key at frame {far:,.0f}, and Blender's last is {size_limits.LAST_FRAME:,}"
            )
            raise SwaykitError(f'{path}: the clip "{action.name}" {text}')


def import_gltf(path: Path) -> None:
    """Of a file that `gltf_checks` has passed.

    Blender's importer gets rates such as 29.97 wrong, so it is given a whole one.
    """
    scene: Any = bpy.context.scene
    before, base = set(bpy.data.actions), scene.render.fps_base
    try:
        with restore.changed(scene.render, "fps_base", 1):
            bpy.ops.import_scene.gltf(filepath=str(path.absolute()), disable_bone_shape=True)
    except RuntimeError as error:
        raise SwaykitError(f"{path}: cannot be opened: {reason_for(error)}") from error
    new = [action for action in bpy.data.actions if action not in before]
    _refuse_far_keys(path, new)
    for action in new if base != 1 else ():
        for take in actions.slots_of(action):
            take.retime(1 / base, 0)


def open_input(path: Path, *, allow_scripts: bool = False) -> Any:
    """Make a file the open one, and return its scene."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise SwaykitError(f"{path}: not a {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]} file")
    if not path.is_file():
        raise SwaykitError(f"{path}: no such file")
    location = str(path.absolute())
    try:
        if suffix == ".blend":
            bpy.ops.wm.open_mainfile(filepath=location, load_ui=False, use_scripts=allow_scripts)
            return bpy.context.scene
        scene = start_empty()
        if suffix == ".fbx":
            size_limits.MODEL_BYTES.check(path.stat().st_size, path)
            bpy.ops.import_scene.fbx(filepath=location)
            _refuse_far_keys(path, bpy.data.actions)
        else:
            # The importer lays keys out at the scene's rate, so match it to put them on frames.
            if rate := validation.read(path).key_rate():
                scene.render.fps, scene.render.fps_base = round(rate), round(rate) / rate
            import_gltf(path)
    except RuntimeError as error:
        raise SwaykitError(f"{path}: cannot be opened: {reason_for(error)}") from error
    scene = bpy.context.scene
    takes = [actions.action_in(owner.animation_data) for owner in data_paths.clip_owners(scene)]
    if frames := [frame for take in takes if take for frame in take.key_frames()]:
        scenes.set_range(scene, min(frames), max(frames))
    return scene


def save_copy(path: Path) -> None:
    with saving_copy(path):
        pass


@contextmanager
def saving_copy(path: Path) -> Iterator[None]:
    """Of the file as it is now. The copy appears if the block ends without an error."""
    with files.replacing(path, ".blend") as draft:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(draft.absolute()), copy=True, compress=True)
        except RuntimeError as error:
            raise SwaykitError(f"{path}: cannot be written: {reason_for(error)}") from error
        if not blend_file.is_whole(draft):
            raise SwaykitError(f"{path}: cannot be written: it was cut off; is the disk full?")
        yield
