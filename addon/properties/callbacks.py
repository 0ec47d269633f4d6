"""Update callbacks.

This module must not import bpy. Version 4.2 never lets go of some callbacks, and the bpy module
crashes at exit if anything still refers to it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..formats import presets
from ..motion.settings import IDLE_PERIODS, SPRING


def notify(_owner: Any, _context: Any) -> None:
    """Blender reports an edit to the preview's handlers only for a property with a callback."""


_quiet: list[bool] = []


@contextmanager
def quietly() -> Iterator[None]:
    """What is written in this block is no edit by the artist."""
    _quiet.append(True)
    try:
        yield
    finally:
        _quiet.pop()


def spreading(update: Callable[[Any, Any], None], name: str) -> Callable[[Any, Any], None]:
    """A callback that also gives a value from the sidebar to all selected springs."""

    def spread(owner: Any, context: Any) -> None:
        in_sidebar = not _quiet and context.region is not None and context.region.type == "UI"
        with quietly():
            update(owner, context)
            if in_sidebar and context.window_manager.swaykit_edit_selected:
                is_object = owner == owner.id_data
                selected = (
                    context.selected_objects if is_object else context.selected_pose_bones
                ) or ()
                for other in selected if owner in selected else ():
                    if other != owner and other.swaykit_spring and not other.id_data.library:
                        setattr(other, name, getattr(owner, name))

    return spread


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


def _present_name(rig: Any, last_name: str, number: int) -> str:
    """Of a bone that may have been renamed. The name decides between a bone and its duplicate."""
    pose = rig.pose if rig else None
    named = pose.bones.get(last_name) if pose else None
    if pose and number and not (named and named.swaykit_number == number):
        named = next((bone for bone in pose.bones if bone.swaykit_number == number), None)
    return named.name if named else last_name


def _number_for(rig: Any, name: str) -> int:
    bone = rig.pose.bones.get(name) if rig and rig.pose and not rig.library else None
    if bone is None:
        return 0
    numbers = [0] * len(rig.pose.bones)
    rig.pose.bones.foreach_get("swaykit_number", numbers)
    # A duplicated bone has the number of its original, until something links to it.
    if not bone.swaykit_number or numbers.index(bone.swaykit_number) != rig.pose.bones.find(name):
        bone.swaykit_number = max(numbers) + 1
    return bone.swaykit_number


def linked_name(item: Any) -> str:
    return _present_name(item.id_data, item.last_name, item.number)


def set_linked_name(item: Any, name: str) -> None:
    item.last_name, item.number = name, _number_for(item.id_data, name)
    item.id_data.update_tag(refresh={"OBJECT"})


def attached_bone(obj: Any) -> str:
    rig = obj.swaykit_attach_parent if obj.swaykit_attach else None
    return _present_name(rig, obj.swaykit_attach_last_bone, obj.swaykit_attach_number)


def set_attached_bone(obj: Any, name: str) -> None:
    obj.swaykit_attach_last_bone = name
    obj.swaykit_attach_number = _number_for(obj.swaykit_attach_parent, name)
    obj.update_tag(refresh={"OBJECT"})


def may_hold(obj: Any, rig: Any) -> bool:
    return rig != obj and rig.type == "ARMATURE"


def on_holder(obj: Any, _context: Any) -> None:
    rig = obj.swaykit_attach_parent
    obj.swaykit_attach_last_parent = rig.name if rig else ""
    set_attached_bone(obj, obj.swaykit_attach_last_bone)


def on_action(animator: Any, _context: Any) -> None:
    animator.last_action = animator.action.name if animator.action else ""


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


def _rename(item: Any, siblings: Any, users: Iterable[Any], name: str) -> None:
    """The users of something shared, which have it in a property, follow its name."""
    old, new = item.last_name, item.name
    if new == old:
        return
    if not new or sum(one.name == new for one in siblings) > 1:
        item.name = old
        return
    item.last_name = new
    for user in users if old else ():
        if getattr(user, name) == old and not user.id_data.library:
            setattr(user, name, new)


def on_motion_name(motion: Any, _context: Any) -> None:
    scene = motion.id_data
    _rename(motion, scene.swaykit.motions, scene.objects, "swaykit_idle_shared")


def on_clock_name(clock: Any, _context: Any) -> None:
    scene = clock.id_data
    users = (one for obj in scene.objects for one in items_of(obj, "swaykit_animators"))
    _rename(clock, scene.swaykit.clocks, users, "shared_clock")


def items_of(owner: Any, name: str) -> Any:
    """Merely reading a list that is not set makes Blender store an empty one."""
    return getattr(owner, name) if owner.is_property_set(name) else ()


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
