"""What the artist has selected, of what Swaykit can edit."""

from typing import Any

from ..addon.properties.callbacks import items_of


def objects(context: Any) -> list[Any]:
    """The selected objects, or else the active one."""
    found = context.selected_objects or [context.object]
    return [obj for obj in found if obj and not obj.library]


def spring_owners(context: Any) -> list[Any]:
    """In Pose Mode the selected bones, or else the active one. In other modes, `objects`."""
    if context.mode != "POSE":
        return objects(context)
    bones = context.selected_pose_bones or [context.active_pose_bone]
    return [bone for bone in bones if bone and not bone.id_data.library]


def active_spring(context: Any) -> Any:
    owner = context.active_pose_bone if context.mode == "POSE" else context.object
    return owner if owner and owner.swaykit_spring else None


def active(context: Any) -> Any:
    """The active object, or if that cannot be edited the first of `objects`."""
    return context.object if context.object and not context.object.library else objects(context)[0]


def select_only(context: Any, obj: Any) -> None:
    for other in context.selected_objects:
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj


def active_animator(context: Any) -> Any:
    obj = context.object
    items = items_of(obj, "swaykit_animators") if obj else ()
    return (
        items[obj.swaykit_animator_index]
        if items and obj.swaykit_animator_index < len(items)
        else None
    )
