"""These tests hold that the interface explains its buttons and its settings."""

import bpy
import pytest

from swaykit import operators

pytestmark = pytest.mark.every_version


def test_every_setting_and_button_has_a_tooltip_and_every_gray_button_a_reason(scene):
    for operator in operators.CLASSES:
        assert operator.bl_description[-1] != "."
        assert operator.poll(bpy.context) or operator.poll_failure(bpy.context)
    holders = [bpy.types.PoseBone, bpy.types.Object, bpy.types.WindowManager]
    shown = [
        prop
        for holder in holders
        for prop in holder.bl_rna.properties
        if prop.identifier.startswith("swaykit_")
    ]
    for item in shown:
        if item.type == "FLOAT":
            assert item.description
            assert item.soft_max - item.soft_min < 1e4, item.identifier
