"""What is stored for animators, clocks, tweens and attachments."""

from typing import Any

import bpy

from ..formats.setup_animators import WIDEST
from ..motion.settings import ANIMATOR, CLOCK, FADE, LARGEST, PLACEMENT, TWEEN
from . import callbacks
from .callbacks import notify
from .from_settings import EDITABLE, LIST, SettingGroup

_props: Any = bpy.props

ANIMATORS = SettingGroup(ANIMATOR, "", keyable=("weight",))
CLOCKS = SettingGroup(CLOCK, "", keyable=("speed",))
FADES = SettingGroup(FADE, "")
TWEENS = SettingGroup(TWEEN, "")
ATTACHMENTS = SettingGroup(PLACEMENT, "swaykit_attach_", marker="swaykit_attach")


class SwaykitClock(bpy.types.PropertyGroup):
    __annotations__ = CLOCKS.properties() | {
        "name": _props.StringProperty(
            name="Name", description="The name of the shared clock", update=callbacks.on_clock_name
        ),
        "last_name": _props.StringProperty(),
    }


class SwaykitFade(bpy.types.PropertyGroup):
    __annotations__ = FADES.properties()


class SwaykitAnimator(bpy.types.PropertyGroup):
    """It has the settings of its own clock too."""

    __annotations__ = (
        ANIMATORS.properties()
        | CLOCKS.properties()
        | {
            "action": _props.PointerProperty(
                type=bpy.types.Action,
                name="Action",
                description="The clip that it plays",
                update=callbacks.on_action,
                **EDITABLE,
            ),
            # By this a deleted action can still be reported.
            "last_action": _props.StringProperty(**EDITABLE),
            "shared_clock": _props.StringProperty(
                name="Shared",
                description="Use a named clock, which keeps all its animators in step",
                update=notify,
                **EDITABLE,
            ),
            "fades": _props.CollectionProperty(type=SwaykitFade, **LIST),
        }
    )


class SwaykitTween(bpy.types.PropertyGroup):
    __annotations__ = TWEENS.properties() | {
        "to": _props.FloatVectorProperty(
            name="To",
            description="The value that it ends on. Angles are in radians",
            size=WIDEST,
            min=-LARGEST,
            max=LARGEST,
            precision=3,
            update=notify,
            **EDITABLE,
        )
    }


CLASSES = (SwaykitClock, SwaykitFade, SwaykitAnimator, SwaykitTween)


def of_objects() -> dict[str, Any]:
    return ATTACHMENTS.properties() | {
        "swaykit_animators": _props.CollectionProperty(type=SwaykitAnimator, **LIST),
        "swaykit_animator_index": _props.IntProperty(name="Animator", min=0, **EDITABLE),
        "swaykit_tweens": _props.CollectionProperty(type=SwaykitTween, **LIST),
        "swaykit_attach_parent": _props.PointerProperty(
            type=bpy.types.Object,
            name="Armature",
            description="Whose bone it is glued to",
            poll=callbacks.may_hold,
            update=callbacks.on_holder,
            **EDITABLE,
        ),
        "swaykit_attach_bone": _props.StringProperty(
            name="Bone",
            description="The bone that it is glued to",
            get=callbacks.attached_bone,
            set=callbacks.set_attached_bone,
            update=notify,
            **EDITABLE,
        ),
        # By these a renamed bone is found again, and a deleted armature reported.
        "swaykit_attach_last_parent": _props.StringProperty(**EDITABLE),
        "swaykit_attach_last_bone": _props.StringProperty(**EDITABLE),
        "swaykit_attach_number": _props.IntProperty(**EDITABLE),
    }
