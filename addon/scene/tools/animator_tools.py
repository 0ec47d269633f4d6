"""What the artist does to animators, tweens and attachments."""

from typing import Any

import numpy as np

from ...errors import Problem, SwaykitError
from ...formats import safe_names
from ...motion.settings import FADE, PLACEMENT
from ...properties.animators import CLOCKS, FADES
from ...properties.callbacks import items_of
from ...properties.override_lists import add_item
from ..animators import drivers
from ..animators.collect import bone_faults
from ..blender import actions, data_paths, scenes
from ..stored import animator_settings, bake_record
from ..stored import settings as stored
from ..stored.timeline import timeline_of


def _now(scene: Any) -> float:
    return timeline_of(scene).seconds(scenes.current_frame(scene))


def _target(obj: Any, path: str) -> data_paths.ResolvedProperty:
    try:
        return data_paths.resolve(obj, path)
    except SwaykitError as error:
        raise SwaykitError(str(Problem(obj.name, None, str(error)))) from error


def add_animator(obj: Any, path: str = "") -> None:
    """Of the whole object, or of one property. It starts with the action that is playing there."""
    target = _target(obj, path) if path else None
    owner = target.owner if target else obj
    take = actions.action_in(owner.animation_data)
    take = bake_record.unbaked_action(owner, take)
    used = {
        animator_settings.action_of(item)
        for item in items_of(obj, animator_settings.LIST)
        if item.property == path
    }
    keyed = {curve.data_path for curve in take.curves} if take else set()
    keyed = (
        keyed & {target.path} if target else {one for one in keyed if not stored.is_setting(one)}
    )
    item = add_item(obj.swaykit_animators)
    item.property = path
    if take and keyed and take.action not in used:
        item.action = take.action
        item.slot = actions.slot_name(take)[2:] if actions.slots_of(take.action)[1:] else ""
    obj.swaykit_animator_index = len(obj.swaykit_animators) - 1
    stored.touched(obj)


def add_tween(scene: Any, obj: Any, path: str) -> None:
    """From the current frame, to the value that the property has."""
    target = _target(obj, path)
    goal = [drivers.own_value(target.owner, target.path, index) for index in target.indices]
    values = {"property": path, "startSeconds": _now(scene), "to": goal}
    animator_settings.write_tween(add_item(obj.swaykit_tweens), values)
    stored.touched(obj)


def add_fade(
    scene: Any, item: Any, weight: float, seconds: float = FADE["durationSeconds"].default
) -> None:
    values = {"startSeconds": _now(scene), "durationSeconds": seconds, "weight": weight}
    FADES.write(add_item(item.fades), values)
    stored.touched(item.id_data)


def crossfade(scene: Any, obj: Any, start: int, end: int, seconds: float) -> None:
    """From one of an object's animators to another, at the current frame.

    One that has never faded is silent until then, and if it does not loop it starts then.
    """
    items = items_of(obj, animator_settings.LIST)
    if start == end or not 0 <= min(start, end) <= max(start, end) < len(items):
        raise SwaykitError(str(Problem(obj.name, None, "a crossfade needs two of its animators")))
    coming = items[end]
    full = max([coming.weight, *(fade.weight for fade in items_of(coming, "fades"))]) or 100
    if not items_of(coming, "fades"):
        coming.weight = 0
        if not (coming.loop or coming.shared_clock):
            coming.start_seconds = _now(scene)
    add_fade(scene, items[start], 0, seconds)
    add_fade(scene, coming, full, seconds)


def share_clock(scene: Any, item: Any) -> None:
    """Give an animator's own clock a name, which others can choose."""
    name = safe_names.Unique(animator_settings.shared_clocks(scene))(
        animator_settings.label_of(item)
    )
    animator_settings.set_shared_clock(scene, name, CLOCKS.read(item))
    item.shared_clock = name


def remove_clock(scene: Any, index: int) -> None:
    """Its animators keep its settings as their own."""
    clock = animator_settings.clocks_in(scene)[index]
    for item in (one for obj in scene.objects for one in items_of(obj, animator_settings.LIST)):
        if item.shared_clock == clock.name and not item.id_data.library:
            item.shared_clock = ""
            CLOCKS.write(item, CLOCKS.read(clock))
    animator_settings.remove_item(scene.swaykit, "clocks", index)


def attach(obj: Any, rig: Any, bone: str, depsgraph: Any) -> None:
    """Glue an object to a bone, where both are now shown."""
    if faults := bone_faults(obj, rig, {"parent": rig.name, "bone": bone}):
        raise SwaykitError(str(Problem(obj.name, None, f"attachment: {faults[0]}")))
    shown = rig.evaluated_get(depsgraph)
    holder = shown.matrix_world @ shown.pose.bones[bone].matrix
    place, turn, scale = (
        holder.inverted_safe() @ obj.evaluated_get(depsgraph).matrix_world
    ).decompose()
    is_keyed = "scale" in actions.animated_paths(obj)
    own = [1 if is_keyed else one or 1 for one in obj.scale]
    parts = (place[:], turn.to_euler()[:], tuple(np.divide(scale, own).tolist()))
    animator_settings.set_attachment(
        obj, rig, {"bone": bone} | dict(zip(PLACEMENT, parts, strict=True))
    )
    stored.touched(obj)
