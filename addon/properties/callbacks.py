"""Update callbacks.

This module must not import bpy. Version 4.2 never lets go of some callbacks, and the bpy module
crashes at exit if anything still refers to it.
"""

from typing import Any

from ..formats import presets
from ..motion.settings import IDLE_PERIODS, SPRING


def notify(_owner: Any, _context: Any) -> None:
    """Blender reports an edit to the preview's handlers only for a property with a callback."""


def on_idle_kind(obj: Any, _context: Any) -> None:
    """A period that was the other kind's default becomes this kind's."""
    usual = IDLE_PERIODS[obj.swaykit_idle_kind]
    if obj.swaykit_idle_period_seconds in set(IDLE_PERIODS.values()) - {usual}:
        obj.swaykit_idle_period_seconds = usual


def on_fabric(owner: Any, _context: Any) -> None:
    for key, value in presets.fabric(owner.swaykit_fabric).items():
        setattr(owner, f"swaykit_{SPRING[key].name}", value)


def on_target(item: Any, _context: Any) -> None:
    item.last_name = item.object.name if item.object else ""


def linked_name(item: Any) -> str:
    """The present name of a link's bone. The name decides between a bone and its duplicate."""
    pose = item.id_data.pose
    named = pose.bones.get(item.last_name) if pose else None
    if pose and item.number and not (named and named.swaykit_number == item.number):
        named = next((bone for bone in pose.bones if bone.swaykit_number == item.number), None)
    return named.name if named else item.last_name


def set_linked_name(item: Any, name: str) -> None:
    pose = item.id_data.pose
    bone = pose.bones.get(name) if pose else None
    if bone:
        numbers = [0] * len(pose.bones)
        pose.bones.foreach_get("swaykit_number", numbers)
        # A duplicated bone has the number of its original, until something links to it.
        if not bone.swaykit_number or numbers.index(bone.swaykit_number) != pose.bones.find(name):
            bone.swaykit_number = max(numbers) + 1
    item.last_name, item.number = name, bone.swaykit_number if bone else 0
    item.id_data.update_tag(refresh={"OBJECT"})


def motion_holder(obj: Any, scene: Any) -> Any:
    """What has an object's idle settings: itself, or a shared motion. None if that is missing."""
    if not obj.swaykit_idle_shared:
        return obj
    has_any = scene is not None and scene.is_property_set("swaykit", ghost=False)
    return scene.swaykit.motions.get(obj.swaykit_idle_shared) if has_any else None


def may_be_base(rider: Any, obj: Any) -> bool:
    if obj == rider or not obj.swaykit_idle or not obj.users_scene:
        return False
    holder = motion_holder(obj, obj.users_scene[0])
    return holder is not None and holder.swaykit_idle_kind == "float"


def on_base(obj: Any, _context: Any) -> None:
    obj.swaykit_base_name = obj.swaykit_base.name if obj.swaykit_base else ""


def on_motion_name(motion: Any, _context: Any) -> None:
    """The objects that use a shared motion follow its name, which stays its own."""
    old, new, scene = motion.last_name, motion.name, motion.id_data
    if new == old:
        return
    if not new or sum(one.name == new for one in scene.swaykit.motions) > 1:
        motion.name = old
        return
    motion.last_name = new
    for obj in scene.objects if old else ():
        if obj.swaykit_idle_shared == old and not obj.library:
            obj.swaykit_idle_shared = new


def active_index(manager: Any) -> int:
    """The list of props follows the active object, and so stores nothing of its own."""
    window = manager.windows[0] if manager.windows else None
    active = window and window.view_layer.objects.active
    return window.scene.objects.find(active.name) if window and active else -1


def activate_index(manager: Any, index: int) -> None:
    window = manager.windows[0]
    objects, obj = window.view_layer.objects, window.scene.objects[index]
    if obj.name in objects and (objects.active is None or objects.active.mode == "OBJECT"):
        for other in [*objects.selected, obj]:
            other.select_set(other == obj, view_layer=window.view_layer)
        objects.active = obj
