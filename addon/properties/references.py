"""This module stores a spring's links to bones and its colliders, so that they survive renames."""

import re
from collections import Counter

import bpy
from bpy.props import FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import Object, PoseBone, PropertyGroup

from ..motion.settings import COLLIDER, Values
from .callbacks import collider_name as collider_name
from .callbacks import collider_object as collider_object
from .callbacks import (
    get_linked_bone,
    items_of,
    no_multi_edit,
    on_target,
    on_target_radius,
    set_linked_bone,
)
from .override_lists import OVERRIDABLE, add_item, editable


class SwaykitLink(PropertyGroup):
    """A `SwaykitLink` names the bone at the far end of one of a spring's cloth links.

    Blender does not update a string when a bone is renamed. So the link also stores, in `number`,
    an ID that the bone has in `swaykit_number`.
    """

    __annotations__ = {
        "last_name": StringProperty(**OVERRIDABLE),
        "number": IntProperty(**OVERRIDABLE),
        "bone": StringProperty(
            **editable("Bone", "The spring at the other end of the link"),
            get=get_linked_bone,
            set=set_linked_bone,
        ),
    }


class SwaykitTarget(PropertyGroup):
    """A `SwaykitTarget` is one entry in a spring's list of colliders."""

    __annotations__ = {
        "object": PointerProperty(
            **editable("Object", "What the spring is kept out of", on_target), type=Object
        ),
        # The name is kept so that a deleted object can still be reported.
        "last_name": StringProperty(**OVERRIDABLE),
        "radius": FloatProperty(
            **editable(
                "Ball",
                "Treat the object as a ball of this world radius. 0 uses its collider",
                on_target_radius,
            ),
            min=0,
            max=COLLIDER["radius"].limits[1],
            soft_max=2,
            unit="LENGTH",
        ),
    }


CLASSES = (SwaykitLink, SwaykitTarget)
ITEM_TYPES = {"names": SwaykitLink, "targets": SwaykitTarget}
"""`ITEM_TYPES` maps each `Setting.kind` that is a list to the class of the list's items."""


def add_collider(owner: Object | PoseBone, obj: Object) -> None:
    """Put an object in a spring's list of colliders, unless it is there."""
    if obj not in map(collider_object, items_of(owner, "swaykit_colliders")):
        with no_multi_edit():
            add_item(owner.swaykit_colliders).object = obj


def remove_collider(owner: Object | PoseBone, obj: Object | str) -> None:
    """Take an object out of a spring's list of colliders.

    A name stands for an object that has been deleted, and "" for the blank entries. An override
    cannot remove an entry that comes from the library, so that entry is made blank.
    """
    for index, item in reversed(list(enumerate(items_of(owner, "swaykit_colliders")))):
        if (collider_object(item) or item.last_name) == obj:
            try:
                owner.swaykit_colliders.remove(index)
            except TypeError:
                with no_multi_edit():
                    item.object = None


def relink_duplicates(rig: Object) -> None:
    """Repair the cloth links of bones that were duplicated or mirrored in the armature `rig`.

    Blender copies a link unchanged, so a copied bone still links to the original's neighbor. If
    that neighbor was copied too, the link is changed to lead to the neighbor's copy.

    The neighbor's copy is recognized by its name, such as "Skirt.001" or "Skirt.R", and by having
    the neighbor's `swaykit_number`. A copy keeps that ID until something links to it.
    """
    bones = rig.pose.bones
    id_counts = Counter(bone.swaykit_number for bone in bones)
    if rig.library or all(count == 1 for bone_id, count in id_counts.items() if bone_id):
        return
    for bone in bones:
        suffix = match[0] if (match := re.search(r"\.[0-9]{3}$", bone.name)) else ""
        for link in items_of(bone, "swaykit_links"):
            mirrored = bpy.utils.flip_name(link.bone)
            is_mirror = bpy.utils.flip_name(bone.name)[-1:] == link.bone[-1:] != bone.name[-1:]
            copy = bones.get(link.bone + suffix if suffix else mirrored if is_mirror else "")
            if copy and copy != bone and copy.swaykit_number == link.number:
                link.bone = copy.name


def write_item(item: SwaykitLink | SwaykitTarget, entry: str | Values) -> None:
    """Fill in a link or a collider entry from its form in a setup file. "" makes it blank."""
    name, radius = (entry, 0) if isinstance(entry, str) else (entry["name"], entry["radius"])
    if isinstance(item, SwaykitLink):
        item.bone = name
    else:
        item.object = bpy.data.objects.get((name, None)) or bpy.data.objects.get(name)
        if item.radius != radius:
            item.radius = radius
