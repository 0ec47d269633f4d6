"""Settings that name bones and objects, and follow them through a rename."""

from typing import Any

import bpy

from ..motion.settings import COLLIDER
from .callbacks import linked_name, notify, on_target, set_linked_name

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


def add(items: Any, kind: str, entry: Any) -> None:
    """Add an entry, as a setup file has it, to a list of links or of targets."""
    item = items.add()
    if kind == "names":
        item.bone = entry
    else:
        name = entry if isinstance(entry, str) else entry["name"]
        item.object = bpy.data.objects.get((name, None)) or bpy.data.objects[name]
        item.radius = 0 if isinstance(entry, str) else entry["radius"]
