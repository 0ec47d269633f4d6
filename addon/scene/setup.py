"""Reads and writes Swaykit's settings in a scene."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from .. import properties
from ..errors import Problem, SwaykitError
from ..formats import setup as setup_file
from ..motion.settings import SPRING, Values, collider_defaults, defaults, idle_defaults
from ..properties import COLLIDERS, IDLES, SCENES, SPRINGS
from ..properties.family import Family, unset
from . import actions, records


def spring_bones(obj: Any) -> list[Any]:
    """The pose bones that have spring settings, enabled or not."""
    if obj.pose is None:
        return []
    marks = np.empty(len(obj.pose.bones), bool)
    obj.pose.bones.foreach_get(SPRINGS.marker, marks)
    return [bone for bone, mark in zip(obj.pose.bones, marks, strict=True) if mark]


def has_settings(obj: Any) -> bool:
    return obj.swaykit_idle or obj.swaykit_spring or obj.swaykit_collider or bool(spring_bones(obj))


def idle_settings(obj: Any) -> Values | None:
    if not obj.swaykit_idle:
        return None
    values = IDLES.read(obj)
    return {key: values[key] for key in idle_defaults(values["kind"])}


def collider_settings(obj: Any) -> Values | None:
    if not obj.swaykit_collider:
        return None
    values = COLLIDERS.read(obj)
    return {key: values[key] for key in collider_defaults(values["shape"])}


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
    """To pose bones or objects. One that has a spring keeps its settings."""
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


def add_entry(owner: Any, key: str) -> None:
    """To a spring's list of links or of colliders."""
    getattr(owner, SPRINGS.name(key)).add()


def remove_entry(owner: Any, key: str, index: int) -> None:
    items = getattr(owner, SPRINGS.name(key))
    if index < len(items):
        try:
            items.remove(index)
        except TypeError as error:
            text = f"{key}: an override cannot remove the library's entry; clear its name"
            raise SwaykitError(str(Problem(owner.id_data.name, None, text))) from error
    _touched(owner.id_data)


def _set(family: Family, obj: Any, values: Values | None) -> None:
    if values is None:
        family.clear(obj)
    else:
        family.write(obj, values)
    _touched(obj)


def set_idle(obj: Any, values: Values | None) -> None:
    _set(IDLES, obj, values)


def set_spring(obj: Any, values: Values | None) -> None:
    _set(SPRINGS, obj, values)


def set_collider(obj: Any, values: Values | None) -> None:
    _set(COLLIDERS, obj, values)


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
        for bone in obj.pose.bones if obj.pose else ():
            SPRINGS.clear(bone)
            unset(bone, "swaykit_number")
        for family in (SPRINGS, IDLES, COLLIDERS):
            _set(family, obj, None)
        records.release(obj)
    unset(scene, "swaykit")
    scene.update_tag()


def is_setting(data_path: str) -> bool:
    return data_path.rpartition(".")[2] in _SPRING_NAMES


_SPRING_NAMES = frozenset(SPRINGS.names())
