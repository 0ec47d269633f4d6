"""Reads and writes Swaykit's settings in a scene."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import properties
from ..errors import SwaykitError, nearest
from ..formats import setup as setup_file
from ..formats.setup import ObjectSetup, Setup
from ..formats.values import Checker
from ..motion.settings import SPRING, Values, defaults, idle_defaults
from ..properties import IDLES, SCENES, SPRINGS
from ..properties.family import unset
from . import actions, records


def spring_bones(obj: Any) -> list[Any]:
    """The pose bones that have spring settings, enabled or not."""
    if obj.pose is None:
        return []
    marks = np.empty(len(obj.pose.bones), bool)
    obj.pose.bones.foreach_get(SPRINGS.marker, marks)
    return [bone for bone, mark in zip(obj.pose.bones, marks, strict=True) if mark]


def has_settings(obj: Any) -> bool:
    return obj.swaykit_idle or bool(spring_bones(obj))


def idle_settings(obj: Any) -> Values | None:
    if not obj.swaykit_idle:
        return None
    values = IDLES.read(obj)
    return {key: values[key] for key in idle_defaults(values["kind"])}


def _is_untouched(scene: Any) -> bool:
    """Ask first: merely reading `scene.swaykit` makes Blender store it in the scene."""
    return not scene.is_property_set("swaykit", ghost=False)


def previews(scene: Any) -> bool:
    return _is_untouched(scene) or scene.swaykit.preview


def scene_settings(scene: Any) -> Values:
    if _is_untouched(scene):
        return setup_file.scene_defaults()
    frames = tuple(sorted({item.frame for item in scene.swaykit.reset_frames}))
    loop = scene.swaykit.loop if scene.swaykit.is_property_set("loop") else None
    return SCENES.read(scene.swaykit) | {"resetFrames": frames, "loop": loop}


def tidy(scene: Any) -> None:
    """Take out scene settings that hold nothing, such as drawing a panel leaves."""
    if (
        not scene.library
        and previews(scene)
        and scene_settings(scene) == setup_file.scene_defaults()
    ):
        unset(scene, "swaykit")


def _touched(obj: Any) -> None:
    """Record the settings' version, and let the preview know."""
    if has_settings(obj):
        obj.swaykit_version = properties.VERSION
    else:
        unset(obj, "swaykit_version")
    obj.update_tag(refresh={"OBJECT"})


def add_springs(bones: Iterable[Any]) -> None:
    """A bone that has a spring keeps its settings."""
    bones = [bone for bone in bones if not bone.swaykit_spring]
    for bone in bones:
        SPRINGS.write(bone, defaults(SPRING))
    for obj in {bone.id_data for bone in bones}:
        _touched(obj)


def remove_springs(bones: Iterable[Any]) -> None:
    bones = list(bones)
    for bone in bones:
        SPRINGS.clear(bone)
    for obj in {bone.id_data for bone in bones}:
        _touched(obj)


def set_idle(obj: Any, values: Values | None) -> None:
    if values is None:
        IDLES.clear(obj)
    else:
        IDLES.write(obj, values)
    _touched(obj)


def set_reset_frames(scene: Any, frames: Iterable[int]) -> None:
    frames = sorted(set(frames))
    scene.swaykit.reset_frames.clear()
    for frame in frames:
        scene.swaykit.reset_frames.add().frame = frame
    scene.update_tag()


def remove_all(scene: Any) -> None:
    """Take out every setting, with the keys and drivers on them."""
    others = set(bpy.data.objects) - set(scene.objects)
    foreign = {take.action for obj in others for take in actions.takes_of(obj)}
    for action in bpy.data.actions:
        if action not in foreign and not action.library:
            records.forget(action)
            for take in actions.takes_in(action):
                take.remove([curve for curve in take.curves if is_setting(curve.data_path)])
    for obj in scene.objects:
        if obj.library:
            continue
        for curve in actions.drivers_of(obj):
            if is_setting(curve.data_path):
                obj.animation_data.drivers.remove(curve)
        remove_springs(obj.pose.bones if obj.pose else ())
        set_idle(obj, None)
        unset(obj, "swaykit_bake")
    unset(scene, "swaykit")
    scene.update_tag()


def is_setting(data_path: str) -> bool:
    return data_path.rpartition(".")[2] in _SPRING_NAMES


_SPRING_NAMES = frozenset(SPRINGS.names())


def collect(scene: Any) -> Setup:
    objects = {
        obj.name: ObjectSetup(
            springs={bone.name: SPRINGS.read(bone) for bone in spring_bones(obj)},
            idle_motion=idle_settings(obj),
        )
        for obj in sorted(scene.objects, key=lambda obj: (obj.name, obj.library is None))
        if has_settings(obj)
    }
    return Setup(objects, scene_settings(scene))


def save(scene: Any, path: Path) -> Setup:
    """Refuses settings that could not be loaded again."""
    setup, checker = collect(scene), Checker()
    setup_file.parse(setup_file.to_json(setup), checker)
    if checker.faults:
        raise SwaykitError(*(f"{path}: not saved: {fault}" for fault in checker.faults))
    setup_file.write(path, setup)
    return setup


def load(scene: Any, path: Path) -> Setup:
    """Applies all of a setup file, or none of it."""
    setup = setup_file.read(path)
    # Of a linked object and its override, which share a name, the override is meant.
    objects = {obj.name: obj for obj in sorted(scene.objects, key=lambda obj: not obj.library)}
    checker = Checker()
    for name, entry in setup.objects.items():
        _check_names(name, entry, objects, checker)
    if checker.faults:
        raise SwaykitError(*(f"{path}: {fault}" for fault in checker.faults))

    for name, entry in setup.objects.items():
        obj = objects[name]
        remove_springs(bone for bone in spring_bones(obj) if bone.name not in entry.springs)
        for bone, values in entry.springs.items():
            SPRINGS.write(obj.pose.bones[bone], values)
        set_idle(obj, entry.idle_motion)
    if setup.scene is not None:
        SCENES.write(scene.swaykit, {key: setup.scene[key] for key in SCENES.settings})
        scene.swaykit.property_unset("loop")
        if setup.scene["loop"] is not None:
            scene.swaykit.loop = setup.scene["loop"]
        set_reset_frames(scene, setup.scene["resetFrames"])
    return setup


def _check_names(name: str, entry: ObjectSetup, objects: dict[str, Any], checker: Checker) -> None:
    where = ("objects", name)
    obj = objects.get(name)
    if obj is None:
        checker.refuse(where, "no such object" + nearest(name, objects))
    elif obj.library:
        checker.refuse(where, "is linked from a library; make a library override of it first")
    elif entry.springs and obj.type != "ARMATURE":
        rigs = [other for other in objects if objects[other].type == "ARMATURE"]
        checker.refuse((*where, "springs"), "needs an armature" + nearest(name, rigs))
    elif entry.springs:
        bones = set(obj.pose.bones.keys())
        for bone in entry.springs:
            if bone not in bones:
                text = "no such bone" + nearest(bone, sorted(bones))
                checker.refuse((*where, "springs", bone), text)
