"""Reads and writes Swaykit's settings in a scene."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import bpy
import numpy as np

from ... import properties
from ...errors import Problem, SwaykitError
from ...formats import setup_file
from ...motion.settings import SPRING, Values, collider_defaults, defaults, idle_defaults
from ...properties import CLIPS, COLLIDERS, IDLES, PROPS, SCENES, SPRINGS, WAVES
from ...properties.from_settings import SettingGroup, unset
from ...properties.override_lists import add_item, resized
from ..blender import actions, data_paths, scenes
from . import animator_settings, bake_record


def spring_bones(obj: Any) -> list[Any]:
    """The pose bones that have spring settings, enabled or not."""
    if obj.pose is None:
        return []
    marks = np.empty(len(obj.pose.bones), bool)
    obj.pose.bones.foreach_get(SPRINGS.marker, marks)
    return [bone for bone, mark in zip(obj.pose.bones, marks, strict=True) if mark]


def has_springs(obj: Any) -> bool:
    return obj.swaykit_spring or bool(spring_bones(obj))


def has_settings(obj: Any) -> bool:
    marks = obj.swaykit_idle or obj.swaykit_collider or obj.swaykit_sea or obj.swaykit_prop
    marks = marks or obj.swaykit_attach or bool(obj.swaykit_base_name)
    return marks or animator_settings.has_animators(obj) or has_springs(obj)


def instanced_by(obj: Any) -> Any:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def objects_of(scene: Any) -> list[Any]:
    """A scene's objects, and those that it shows through instances, by name."""
    collections = {instanced_by(obj) for obj in scene.objects} - {None}
    found = {*scene.objects, *(obj for one in collections for obj in one.all_objects)}
    return sorted(found, key=lambda obj: obj.name_full)


def motion_in(holder: Any) -> Values:
    """The idle settings of an object or of a shared motion."""
    return IDLES.read(holder, idle_defaults(holder.swaykit_idle_kind))


def idle_settings(obj: Any) -> Values | str | None:
    """An object's own, or the name of its shared motion."""
    return obj.swaykit_idle_shared or motion_in(obj) if obj.swaykit_idle else None


def shared_motions(scene: Any) -> dict[str, Values]:
    return {} if is_untouched(scene) else {m.name: motion_in(m) for m in scene.swaykit.motions}


def waves_of(obj: Any) -> tuple[Values, ...] | None:
    return tuple(map(WAVES.read, obj.swaykit_waves)) if obj.swaykit_sea else None


def base_of(obj: Any) -> Any:
    return obj.swaykit_base if obj.swaykit_base_name else None


def base_name(obj: Any) -> str | None:
    return base.name if (base := base_of(obj)) else obj.swaykit_base_name or None


def prop_settings(obj: Any) -> Values | None:
    return PROPS.read(obj) if obj.swaykit_prop else None


def collider_settings(obj: Any) -> Values | None:
    if not obj.swaykit_collider:
        return None
    return COLLIDERS.read(obj, collider_defaults(obj.swaykit_collider_shape))


def is_untouched(scene: Any) -> bool:
    """Ask first: merely reading `scene.swaykit` makes Blender store it in the scene."""
    return not scene.is_property_set("swaykit", ghost=False)


def previews(scene: Any) -> bool:
    return is_untouched(scene) or scene.swaykit.preview


def clip_settings(scene: Any) -> dict[str, Values]:
    return {} if is_untouched(scene) else {c.name: CLIPS.read(c) for c in scene.swaykit.clips}


def set_clip(scene: Any, name: str, values: Values) -> None:
    item = scene.swaykit.clips.get(name) or scene.swaykit.clips.add()
    item.name = name
    CLIPS.write(item, values)


def played_clip(scene: Any) -> tuple[Values, float, float] | None:
    """The settings and exact range of the clip that is being previewed.

    It is so from Play Clip until the artist changes the action or the frame range.
    """
    item = None if is_untouched(scene) else scene.swaykit.clips.get(scene.swaykit.playing)
    if item is None:
        return None
    start, end = scene.swaykit.playing_range
    is_same = scenes.whole_range(start, end) == (scene.frame_start, scene.frame_end)
    takes = (actions.action_in(owner.animation_data) for owner in data_paths.clip_owners(scene))
    played = (bake_record.source_action(one.action) or one.action for one in takes if one)
    is_same = is_same and any(one.name == scene.swaykit.playing_action for one in played)
    return (CLIPS.read(item), start, end) if is_same else None


def spawnite_folder(scene: Any) -> str:
    return "" if is_untouched(scene) else scene.swaykit.spawnite_folder


def scene_settings(scene: Any) -> Values:
    if is_untouched(scene):
        return setup_file.scene_defaults()
    frames = tuple(sorted({item.frame for item in scene.swaykit.reset_frames}))
    loop = scene.swaykit.loop if scene.swaykit.is_property_set("loop") else None
    return SCENES.read(scene.swaykit) | {"resetFrames": frames, "loop": loop}


def tidy(scene: Any) -> None:
    """Take out scene settings that hold nothing, such as drawing a panel leaves."""
    if (
        not scene.library
        and previews(scene)
        and not (
            shared_motions(scene)
            or clip_settings(scene)
            or spawnite_folder(scene)
            or animator_settings.clocks_in(scene)
        )
        and scene_settings(scene) == setup_file.scene_defaults()
    ):
        unset(scene, "swaykit")


def touched(obj: Any) -> None:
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
        touched(obj)


def remove_springs(bones: Iterable[Any]) -> None:
    bones = list(bones)
    for bone in bones:
        SPRINGS.clear(bone)
    for obj in {bone.id_data for bone in bones}:
        touched(obj)


def add_entry(owner: Any, key: str) -> None:
    """To a spring's list of links or of colliders."""
    add_item(getattr(owner, SPRINGS.name(key)))


def remove_entry(owner: Any, key: str, index: int) -> None:
    items = getattr(owner, SPRINGS.name(key))
    if index < len(items):
        try:
            items.remove(index)
        except TypeError as error:
            text = f"{key}: an override cannot remove the library's entry; clear its name"
            raise SwaykitError(str(Problem(owner.id_data.name, None, text))) from error
    touched(owner.id_data)


def _set(family: SettingGroup, obj: Any, values: Values | None) -> None:
    if values is None:
        family.clear(obj)
    else:
        family.write(obj, values)
    touched(obj)


def set_idle(obj: Any, values: Values | str | None) -> None:
    """Its own settings, or the name of a shared motion."""
    if isinstance(values, str):
        obj.swaykit_idle_shared, values = values, {}
    else:
        unset(obj, "swaykit_idle_shared")
    _set(IDLES, obj, values)


def set_shared_motion(scene: Any, name: str, values: Values) -> None:
    motion = scene.swaykit.motions.get(name) or scene.swaykit.motions.add()
    motion.name = name
    IDLES.write(motion, values)


def set_sea(obj: Any, waves: Sequence[Values] | None) -> None:
    if waves is None:
        unset(obj, "swaykit_sea")
        unset(obj, "swaykit_waves")
    elif tuple(waves) != waves_of(obj):
        obj.swaykit_sea = True
        used, spare = resized(obj.swaykit_waves, len(waves))
        for item, wave in zip_longest(used + spare, waves, fillvalue={"amplitude": 0}):
            WAVES.write(item, wave)
    touched(obj)


def set_base(obj: Any, base: Any) -> None:
    if base is None:
        unset(obj, "swaykit_base")
        unset(obj, "swaykit_base_name")
    else:
        obj.swaykit_base = base
    touched(obj)


def set_prop(obj: Any, values: Values | None) -> None:
    _set(PROPS, obj, values)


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
    objects = objects_of(scene)
    others = set(bpy.data.objects) - set(objects)
    foreign = {take.action for obj in others for take in actions.actions_of(obj)}
    for action in bpy.data.actions:
        if action not in foreign and not action.library:
            bake_record.remove_from_action(action)
            for take in actions.slots_of(action):
                take.remove([curve for curve in take.curves if is_setting(curve.data_path)])
    for obj in objects:
        if obj.library:
            continue
        for curve in actions.drivers_of(obj):
            if is_setting(curve.data_path):
                obj.animation_data.drivers.remove(curve)
        for bone in obj.pose.bones if obj.pose else ():
            SPRINGS.clear(bone)
            unset(bone, "swaykit_number")
        animator_settings.set_animators(obj, ())
        animator_settings.set_tweens(obj, ())
        animator_settings.set_attachment(obj, None, None)
        for remove in (set_spring, set_idle, set_collider, set_sea, set_base, set_prop):
            remove(obj, None)
        for owner in data_paths.blocks_of([obj]):
            if not owner.library:
                bake_record.remove_from_owner(owner)
    for index in reversed(range(len(animator_settings.clocks_in(scene)))):
        animator_settings.remove_item(scene.swaykit, "clocks", index)
    unset(scene, "swaykit")
    scene.update_tag()


def is_setting(data_path: str) -> bool:
    return data_path.rpartition(".")[2] in _SPRING_NAMES or data_path.startswith(
        animator_settings.LIST
    )


_SPRING_NAMES = frozenset(SPRINGS.names())
