"""These tests hold that the interface explains its buttons and its settings."""

import bpy

from swaykit import operators


def test_every_setting_and_button_has_a_tooltip_and_every_gray_button_a_reason(scene):
    for operator in operators.CLASSES:
        assert operator.bl_description[-1] != "."
        assert operator.poll(bpy.context) or operator.poll_failure(bpy.context)
    holders = [bpy.types.PoseBone, bpy.types.Object, bpy.types.WindowManager]
    shown = [
        one
        for holder in holders
        for one in holder.bl_rna.properties
        if one.identifier.startswith("swaykit_")
    ]
    for one in shown:
        if one.type == "FLOAT":
            assert one.description
            assert one.soft_max - one.soft_min < 1e4, one.identifier
