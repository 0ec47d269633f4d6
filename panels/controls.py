"""This module draws the limits, jiggle and pin of a spring, and the limits of a part."""

from collections.abc import Callable

from bpy.types import Context, Object, PoseBone, UILayout, bpy_struct

from ..addon.properties import SPRINGS, references
from ..addon.scene.tools import limits, pins
from ..operators.controls import HINGES
from .base import draw_note, draw_settings

SQUASH_NOTE = "Squash needs Stretch above 0"


def draw_limits(
    layout: UILayout, data: bpy_struct, name_of: Callable[[str], str], first: Object | PoseBone
) -> None:
    """Draw the hinge buttons and the limits of a spring, or of a part whose root is `first`.

    `data` has the properties, and `name_of` gives the property's name for a setting's key.
    """
    row, present = layout.row(align=True), limits.hinge_axis(first)
    for axis, (label, _) in HINGES.items():
        button = row.operator("swaykit.set_hinge", text=label, depress=axis == present)
        button.axis, button.on_part = axis, data != first
    for axis, key in limits.LIMIT_KEYS.items():
        column = layout.column(align=True)
        least, most = getattr(data, name_of(key))
        column.alert = least > most
        column.prop(data, name_of(key), index=0, text=f"{axis} Least (°)")
        column.prop(data, name_of(key), index=1, text="Most")
    if isinstance(first, PoseBone):
        layout.prop(data, name_of("useLimitRotation"))


def draw_pin(layout: UILayout, context: Context, owner: Object | PoseBone) -> None:
    """Draw a spring's pin, in red if its target or bone is missing, and the buttons that set it."""
    target, name = references.pin_object(owner), references.pin_name(owner)
    row = layout.row(align=True)
    row.operator("swaykit.pin_here", icon="PINNED")
    row.operator("swaykit.pin_to_selected", text="To Selected")
    if name:
        row.operator("swaykit.remove_pin", text="", icon="X")
    column = layout.column()
    column.alert = bool(name) and pins.target_of(context.scene, owner) is None
    column.prop(owner, SPRINGS.name("pinTarget"))
    if target and target.pose:
        column.prop_search(owner, SPRINGS.name("pinBone"), target.pose, "bones", icon="BONE_DATA")
    elif name and not target:
        draw_note(column, context, f'"{name}" has been deleted', "ERROR")
    if name:
        draw_settings(layout, owner, SPRINGS, "pinOffset", "pinWeight")
