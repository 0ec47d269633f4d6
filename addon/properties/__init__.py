"""What Swaykit stores in a .blend.

Settings are flat properties on PoseBone and Object. Nested groups lose a library override's edits
in Blender 5, cannot be read in bulk, and on Bone would be shared by linked duplicates.
"""

from typing import Any

import bpy

from ..motion.settings import CLIP, COLLIDER, IDLE, PROP, SCENE, SPRING, WAVE
from . import animators
from .callbacks import (
    activate_index,
    active_index,
    may_be_base,
    notify,
    on_base,
    on_fabric,
    on_idle_kind,
    on_motion_name,
)
from .from_settings import EDITABLE, LIST, SettingGroup, switch
from .references import SwaykitLink, SwaykitTarget

# The layout of these properties. Each object with settings records the one it was written with.
VERSION = 1

# Blender's type stubs say that these functions return nothing.
_props: Any = bpy.props


SPRINGS = SettingGroup(
    SPRING,
    "swaykit_",
    marker="swaykit_spring",
    keyable=SPRING,
    spreads=True,
    updates={"fabric": on_fabric},
)
COLLIDERS = SettingGroup(COLLIDER, "swaykit_collider_", marker="swaykit_collider")
IDLES = SettingGroup(IDLE, "swaykit_idle_", marker="swaykit_idle", updates={"kind": on_idle_kind})
PROPS = SettingGroup(PROP, "swaykit_prop_", marker="swaykit_prop")
CLIPS = SettingGroup(CLIP, "")
WAVES = SettingGroup(WAVE, "")
SCENES = SettingGroup(SCENE, "")


OVERLAYS = {
    "weights": ("Weights", "Show each spring's weight, at its collision radius"),
    "colliders": ("Colliders", "Show the shapes that springs are kept out of"),
    "links": ("Links", "Show the threads between springs"),
    "limits": ("Angle Limits", "Show how far each selected spring may swing"),
    "pivots": ("Pivots and Axes", "Show what the selected objects' idle motion turns about"),
    "wind": ("Wind", "Show the steady wind on each chain"),
    "bases": ("Bases", "Show what each rider stands on"),
}


class SwaykitClip(bpy.types.PropertyGroup):
    """It goes by the name of its clip."""

    __annotations__ = CLIPS.properties()


class SwaykitWave(bpy.types.PropertyGroup):
    __annotations__ = WAVES.properties()


class SwaykitMotion(bpy.types.PropertyGroup):
    """A shared motion. Its settings have the names that they have on an object."""

    __annotations__ = IDLES.properties() | {
        "name": _props.StringProperty(
            name="Name", description="The name of the shared motion", update=on_motion_name
        ),
        "last_name": _props.StringProperty(),
    }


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
        "spawnite_folder": _props.StringProperty(
            name="Spawnite Game",
            description="Export also writes the map props into the game in this folder",
            subtype="DIR_PATH",
            options={"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set(),
        ),
        "clips": _props.CollectionProperty(type=SwaykitClip),
        "clip_index": _props.IntProperty(name="Clip", min=0, options=set()),
        # The clip that Play Clip last set the scene up for, its action and its exact range.
        "playing": _props.StringProperty(),
        "playing_action": _props.StringProperty(),
        "playing_range": _props.FloatVectorProperty(size=2),
        "clocks": _props.CollectionProperty(type=animators.SwaykitClock),
        "motions": _props.CollectionProperty(type=SwaykitMotion),
    }


_CLASSES = (
    *animators.CLASSES,
    SwaykitLink,
    SwaykitTarget,
    SwaykitResetFrame,
    SwaykitClip,
    SwaykitWave,
    SwaykitMotion,
    SwaykitScene,
)


def _properties() -> dict[Any, dict[str, Any]]:
    hidden: Any = {"HIDDEN"}
    kept = {"options": hidden, "override": {"LIBRARY_OVERRIDABLE"}}
    # On a baked action. What plays it has a copy, which outlives the action's deletion.
    bake_record = {
        "swaykit_record": _props.StringProperty(**kept),
        "swaykit_source": _props.PointerProperty(type=bpy.types.Action, **kept),
        # The bake that last played, so that leaving it can be noticed.
        "swaykit_bake": _props.PointerProperty(type=bpy.types.Action, **kept),
    }
    return {
        bpy.types.Scene: {"swaykit": _props.PointerProperty(type=SwaykitScene)},
        bpy.types.PoseBone: SPRINGS.properties()
        | {"swaykit_number": _props.IntProperty(options=hidden, override={"LIBRARY_OVERRIDABLE"})},
        bpy.types.Object: IDLES.properties()
        | SPRINGS.properties()
        | COLLIDERS.properties()
        | PROPS.properties()
        | animators.of_objects()
        | {
            "swaykit_idle_shared": _props.StringProperty(
                name="Shared",
                description="Use a named motion, which one edit changes for all its objects",
                update=notify,
                **EDITABLE,
            ),
            "swaykit_sea": switch("Sea", "It is a sea, whose level is its height"),
            "swaykit_waves": _props.CollectionProperty(type=SwaykitWave, **LIST),
            "swaykit_base": _props.PointerProperty(
                type=bpy.types.Object,
                name="Rides On",
                description="The floating object that carries this one, which stays upright",
                poll=may_be_base,
                update=on_base,
                **EDITABLE,
            ),
            # By this a deleted base can still be reported.
            "swaykit_base_name": _props.StringProperty(**kept),
            "swaykit_version": _props.IntProperty(default=VERSION, options=hidden),
        },
        bpy.types.ID: bake_record,
        bpy.types.WindowManager: {
            f"swaykit_show_{key}": _props.BoolProperty(
                name=label, description=tooltip, default=key == "colliders"
            )
            for key, (label, tooltip) in OVERLAYS.items()
        }
        | {
            "swaykit_edit_selected": _props.BoolProperty(
                name="Edit All Selected",
                description="A change to one spring in this panel reaches all that are selected",
                default=True,
            ),
            "swaykit_prop_index": _props.IntProperty(
                name="Map Prop",
                description="Click a prop to select it",
                get=active_index,
                set=activate_index,
            ),
        },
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
