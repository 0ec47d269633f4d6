"""What mends the problems that have one plain remedy."""

from collections.abc import Callable
from typing import Any

from ...errors import Problem, SwaykitError
from ...formats.validation import fault_in
from ...properties import IDLES, SPRINGS, references
from ...properties.callbacks import idle_settings_owner, items_of
from ...properties.from_settings import SettingGroup
from ..pipeline import map_props
from ..stored import colliders
from ..stored import settings as stored


def _drop_entries(scene: Any, owner: Any) -> None:
    bones = owner.id_data.pose.bones if owner != owner.id_data else {}
    links = SPRINGS.read(owner, ["links"])["links"]
    good = [
        one for one in links if one in bones and one != owner.name and bones[one].swaykit_spring
    ]
    SPRINGS.write(owner, {"links": tuple(good)})
    for index, item in reversed(list(enumerate(items_of(owner, "swaykit_colliders")))):
        obj = references.collider_object(item)
        if obj is None or obj.name not in scene.objects:
            stored.remove_entry(owner, "colliders", index)


def _make_colliders(_scene: Any, owner: Any) -> None:
    for item in items_of(owner, "swaykit_colliders"):
        obj = references.collider_object(item)
        if obj and not (item.radius or obj.swaykit_collider or obj.library):
            stored.set_collider(obj, colliders.fitted(obj))


def _reset(family: SettingGroup, owner: Any) -> None:
    for key, value in family.read(owner).items():
        if fault_in(family.settings[key], value):
            family.write(owner, {key: family.settings[key].default})


def _reset_values(scene: Any, owner: Any) -> None:
    if owner.swaykit_spring:
        _reset(SPRINGS, owner)
    if owner == owner.id_data and owner.swaykit_idle:
        if idle_settings_owner(owner, scene) is None:
            owner.swaykit_idle_shared = ""
        _reset(IDLES, idle_settings_owner(owner, scene))


def _unlock(_scene: Any, bone: Any) -> None:
    bone.lock_rotation = (False, False, False)


FIXES: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "entries": ("Remove Broken Entries", _drop_entries),
    "colliders": ("Make It a Collider", _make_colliders),
    "values": ("Reset to Default", _reset_values),
    "locks": ("Unlock Rotation", _unlock),
    "base": ("Clear Base", lambda _, obj: stored.set_base(obj, None)),
    "mark base": ("Mark the Base", lambda scene, obj: map_props.mark(scene, [stored.base_of(obj)])),
    "ids": ("Make IDs Unique", lambda scene, _: map_props.make_ids_unique(scene)),
}
"""The label and the function for each `Problem.fix`."""


def fix(scene: Any, problem: Problem) -> None:
    obj = scene.objects.get(problem.object)
    owner = obj.pose.bones.get(problem.bone) if obj and obj.pose and problem.bone else obj
    if owner is None or obj.library:
        raise SwaykitError(f'"{problem.object}" is gone, or is linked from a library')
    FIXES[problem.fix][1](scene, owner)
    stored.touched(obj)
