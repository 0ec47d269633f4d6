"""What Swaykit stores in a .blend.

Settings are flat properties on PoseBone and Object. Nested groups lose a library override's edits
in Blender 5, cannot be read in bulk, and on Bone would be shared by linked duplicates.
"""

from typing import Any

import bpy

from ..motion.settings import COLLIDER, IDLE, SCENE, SPRING
from .callbacks import notify, on_fabric, on_idle_kind
from .family import Family, switch
from .references import SwaykitLink, SwaykitTarget

# The layout of these properties. Each object with settings records the one it was written with.
VERSION = 1

# Blender's type stubs say that these functions return nothing.
_props: Any = bpy.props


SPRINGS = Family(
    SPRING, "swaykit_", marker="swaykit_spring", keyable=True, updates={"fabric": on_fabric}
)
COLLIDERS = Family(COLLIDER, "swaykit_collider_", marker="swaykit_collider")
IDLES = Family(IDLE, "swaykit_idle_", marker="swaykit_idle", updates={"kind": on_idle_kind})
SCENES = Family(SCENE, "")


class SwaykitResetFrame(bpy.types.PropertyGroup):
    __annotations__ = {
        "frame": _props.IntProperty(
            name="Frame",
            description="Every spring restarts here, from the animated pose",
            options=set(),
            update=notify,
        )
    }


class SwaykitScene(bpy.types.PropertyGroup):
    __annotations__ = SCENES.properties() | {
        "preview": switch(
            "Live Preview",
            "Show springs and idle motion in the viewport and in renders. Turn it off for visual "
            "keying and for Apply Pose as Rest Pose",
            default=True,
        ),
        "reset_frames": _props.CollectionProperty(type=SwaykitResetFrame),
    }


_CLASSES = (SwaykitLink, SwaykitTarget, SwaykitResetFrame, SwaykitScene)


def _properties() -> dict[Any, dict[str, Any]]:
    hidden: Any = {"HIDDEN"}
    kept = {"options": hidden, "override": {"LIBRARY_OVERRIDABLE"}}
    # The object has a copy, which outlives a baked action that the artist deletes.
    bake_record = {
        "swaykit_record": _props.StringProperty(**kept),
        "swaykit_source": _props.PointerProperty(type=bpy.types.Action, **kept),
    }
    return {
        bpy.types.Scene: {"swaykit": _props.PointerProperty(type=SwaykitScene)},
        bpy.types.PoseBone: SPRINGS.properties()
        | {"swaykit_number": _props.IntProperty(options=hidden, override={"LIBRARY_OVERRIDABLE"})},
        bpy.types.Object: IDLES.properties()
        | SPRINGS.properties()
        | COLLIDERS.properties()
        | bake_record
        | {
            "swaykit_version": _props.IntProperty(default=VERSION, options=hidden),
            # The bake that last played on this object, so that leaving it can be noticed.
            "swaykit_bake": _props.PointerProperty(
                type=bpy.types.Action, options=hidden, override={"LIBRARY_OVERRIDABLE"}
            ),
        },
        bpy.types.Action: bake_record,
    }


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for owner, properties in _properties().items():
        for name, one in properties.items():
            setattr(owner, name, one)


def unregister() -> None:
    for owner, properties in _properties().items():
        for name in properties:
            delattr(owner, name)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
