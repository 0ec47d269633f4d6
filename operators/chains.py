"""Operators that edit many springs at once."""

from typing import Any

from bpy.props import EnumProperty, FloatProperty

from ..addon.motion.settings import SPRING, Values
from ..addon.properties import SPRINGS
from ..addon.scene.tools import chains
from .base import Operator, counted
from .selection import active_spring, spring_owners

_NUMBERS = [
    (key, one.label, one.tooltip)
    for key, one in SPRING.items()
    if one.kind == "number" and one.default is not None
]

_copied: Values = {}


def _springs(context: Any) -> list[Any]:
    return [owner for owner in spring_owners(context) if owner.swaykit_spring]


class _OnSprings(Operator):
    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if _springs(context) else "Nothing selected has a spring"


class _OnSpringBones(_OnSprings):
    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return super().refusal(context) if context.mode == "POSE" else "Select bones in Pose Mode"


class SWAYKIT_OT_select_chain(_OnSpringBones):
    bl_idname = "swaykit.select_chain"
    bl_label = "Select Chain"
    bl_description = "Select all springs above and below the selected ones"

    def run(self, context: Any) -> None:
        found = _springs(context)
        for bone in found:
            near = (one for one in (bone.parent, *bone.children) if one and one.swaykit_spring)
            found += [one for one in near if one not in found]
            # Blender 5 keeps the selection on the pose bone.
            (bone if hasattr(bone, "select") else bone.bone).select = True


class SWAYKIT_OT_fall_off(_OnSprings):
    bl_idname = "swaykit.fall_off"
    bl_label = "Fall Off"
    bl_description = "Blend one setting from the root of the selected chains to their tips"

    setting: EnumProperty(  # type: ignore[valid-type]
        name="Setting", description="What falls off", items=_NUMBERS, default="stiffness"
    )
    root: FloatProperty(name="Root", description="On the first bone", default=140)  # type: ignore[valid-type]
    tip: FloatProperty(name="Tip", description="On the last bone", default=70)  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> Any:
        longest = max(chains.chains_of(_springs(context)), key=len)
        self.root = getattr(longest[0], SPRINGS.name(self.setting))
        self.tip = self.root / 2
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Any) -> None:
        chains.fall_off(_springs(context), self.setting, self.root, self.tip)


class SWAYKIT_OT_copy_spring(Operator):
    bl_idname = "swaykit.copy_spring"
    bl_label = "Copy"
    bl_description = "Copy the active spring's settings, but for its links"
    bl_options = set()

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if active_spring(context) else "The active bone or object has no spring"

    def run(self, context: Any) -> str:
        _copied.update(chains.copied(active_spring(context)))
        return "Copied the spring"


class SWAYKIT_OT_paste_spring(Operator):
    bl_idname = "swaykit.paste_spring"
    bl_label = "Paste"
    bl_description = "Give the selected bones or objects the spring that was copied"

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        if not _copied:
            return "Copy a spring first"
        return None if spring_owners(context) else "Select editable bones or objects"

    def run(self, context: Any) -> None:
        chains.paste(spring_owners(context), _copied)


class SWAYKIT_OT_mirror_springs(_OnSpringBones):
    bl_idname = "swaykit.mirror_springs"
    bl_label = "Mirror"
    bl_description = "Copy the selected springs to the bones of the other side, left or right"

    def run(self, context: Any) -> str:
        bones = sorted(_springs(context), key=lambda bone: bone != context.active_pose_bone)
        return f"Mirrored {counted(chains.mirror(bones), 'spring')}"
