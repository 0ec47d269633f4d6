"""Settings that name bones and objects, and follow them through a rename."""

import re
from collections import Counter
from typing import Any

import bpy

from ..motion.settings import COLLIDER
from .callbacks import items_of, linked_name, notify, on_target, set_linked_name

_props: Any = bpy.props
_OVERRIDABLE = {"options": set(), "override": {"LIBRARY_OVERRIDABLE"}}


class SwaykitLink(bpy.types.PropertyGroup):
    """Blender does not rename bones in strings, so a linked bone is also given a number."""

    __annotations__ = {
        "last_name": _props.StringProperty(**_OVERRIDABLE),
        "number": _props.IntProperty(**_OVERRIDABLE),
        "bone": _props.StringProperty(
            name="Bone",
            description="The spring at the other end of the link",
            get=linked_name,
            set=set_linked_name,
            update=notify,
            **_OVERRIDABLE,
        ),
    }


class SwaykitTarget(bpy.types.PropertyGroup):
    __annotations__ = {
        "object": _props.PointerProperty(
            type=bpy.types.Object,
            name="Object",
            description="What the spring is kept out of",
            update=on_target,
            **_OVERRIDABLE,
        ),
        # By this a deleted object can still be reported.
        "last_name": _props.StringProperty(**_OVERRIDABLE),
        "radius": _props.FloatProperty(
            name="Ball",
            description="Treat the object as a ball of this world radius. 0 uses its collider",
            min=0,
            max=COLLIDER["radius"].limits[1],
            soft_max=2,
            unit="LENGTH",
            update=notify,
            **_OVERRIDABLE,
        ),
    }


ITEMS = {"names": SwaykitLink, "targets": SwaykitTarget}


def target_object(item: Any) -> Any:
    return item.object if item.is_property_set("object") else None


def target_name(item: Any) -> str:
    return obj.name if (obj := target_object(item)) else item.last_name


def relink_duplicates(rig: Any) -> None:
    """Bones that were duplicated or mirrored together link to each other, as their originals do.

    The copy of a linked bone has its original's number, until something links to it.
    """
    bones = rig.pose.bones
    numbers = Counter(bone.swaykit_number for bone in bones)
    if rig.library or all(count == 1 for number, count in numbers.items() if number):
        return
    for bone in bones:
        suffix = re.search(r"\.[0-9]{3}$|$", bone.name)[0]  # type: ignore[index]
        for item in items_of(bone, "swaykit_links"):
            mirrored = bpy.utils.flip_name(item.bone)
            is_mirror = bpy.utils.flip_name(bone.name)[-1:] == item.bone[-1:] != bone.name[-1:]
            twin = bones.get(item.bone + suffix if suffix else mirrored if is_mirror else "")
            if twin and twin != bone and twin.swaykit_number == item.number:
                item.bone = twin.name


def write(item: Any, kind: str, entry: Any) -> None:
    """Fill a link or a target in, from an entry as a setup file has it. "" leaves it blank."""
    if kind == "names":
        item.bone = entry
    else:
        name = entry if isinstance(entry, str) else entry["name"]
        item.object = bpy.data.objects.get((name, None)) or bpy.data.objects.get(name)
        item.radius = 0 if isinstance(entry, str) else entry["radius"]
