"""This module declares the properties of animators, clocks, tweens and attachments."""

from bpy import props
from bpy.types import Action, Object, PropertyGroup

from ..formats.setup_animators import MAX_TWEEN_WIDTH
from ..motion.settings import ANIMATOR, CLOCK, FADE, LARGEST, PLACEMENT, TWEEN
from . import callbacks
from .from_settings import SettingGroup
from .override_lists import OVERRIDABLE, OVERRIDABLE_LIST, editable

ANIMATORS = SettingGroup(ANIMATOR, "", keyable=("weight",))
CLOCKS = SettingGroup(CLOCK, "", keyable=("speed",))
FADES = SettingGroup(FADE, "")
TWEENS = SettingGroup(TWEEN, "")
ATTACHMENTS = SettingGroup(PLACEMENT, "swaykit_attach_", marker="swaykit_attach")


class SwaykitClock(PropertyGroup):
    """A `SwaykitClock` is a named clock of a scene, which keeps several animators in step."""

    __annotations__ = CLOCKS.properties() | {
        "name": props.StringProperty(
            name="Name", description="The name of the shared clock", update=callbacks.on_clock_name
        ),
        "last_name": props.StringProperty(),
    }


class SwaykitFade(PropertyGroup):
    """A `SwaykitFade` is one smooth change of an animator's weight."""

    __annotations__ = FADES.properties()


class SwaykitAnimator(PropertyGroup):
    """A `SwaykitAnimator` plays one action on an object, blended by priority and weight.

    It also holds the settings of a private clock, which it uses while `shared_clock` is empty.
    """

    __annotations__ = {
        **ANIMATORS.properties(),
        **CLOCKS.properties(),
        "action": props.PointerProperty(
            **editable("Action", "The clip that it plays", callbacks.on_action), type=Action
        ),
        # The name is kept so that a deleted action can still be reported.
        "last_action": props.StringProperty(**OVERRIDABLE),
        "shared_clock": props.StringProperty(
            **editable("Shared", "Use a named clock, which keeps all its animators in step")
        ),
        "fades": props.CollectionProperty(type=SwaykitFade, **OVERRIDABLE_LIST),
    }


class SwaykitTween(PropertyGroup):
    """A `SwaykitTween` eases one property of an object to a new value."""

    __annotations__ = TWEENS.properties() | {
        "to": props.FloatVectorProperty(
            **editable("To", "The value that it ends on. Angles are in radians"),
            size=MAX_TWEEN_WIDTH,
            min=-LARGEST,
            max=LARGEST,
            precision=3,
        )
    }


CLASSES = (SwaykitClock, SwaykitFade, SwaykitAnimator, SwaykitTween)


def object_properties() -> dict[str, object]:
    """Return the definitions of an object's animator, tween and attachment properties, by name."""
    return ATTACHMENTS.properties() | {
        "swaykit_animators": props.CollectionProperty(type=SwaykitAnimator, **OVERRIDABLE_LIST),
        "swaykit_animator_index": props.IntProperty(name="Animator", min=0, **OVERRIDABLE),
        "swaykit_tweens": props.CollectionProperty(type=SwaykitTween, **OVERRIDABLE_LIST),
        "swaykit_attach_parent": props.PointerProperty(
            **editable("Armature", "Whose bone it is glued to", callbacks.on_attach_parent),
            type=Object,
            poll=callbacks.may_be_attach_parent,
        ),
        "swaykit_attach_bone": props.StringProperty(
            **editable("Bone", "The bone that it is glued to"),
            get=callbacks.get_attach_bone,
            set=callbacks.set_attach_bone,
        ),
        # These three let a deleted armature be reported, and a renamed bone be found again.
        "swaykit_attach_last_parent": props.StringProperty(**OVERRIDABLE),
        "swaykit_attach_last_bone": props.StringProperty(**OVERRIDABLE),
        "swaykit_attach_number": props.IntProperty(**OVERRIDABLE),
    }
