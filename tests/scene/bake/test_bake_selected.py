"""These tests bake only the selected bones or objects."""

import bpy
import build
import pytest
from build import gap, play, select_bones

from swaykit.addon.scene.blender import actions

pytestmark = pytest.mark.every_version


def keyed_bones(rig):
    return {actions.bone_in(curve.data_path) for curve in build.curves(rig)} - {""}


def test_selected_bones_bake_as_previewed_and_stay_when_more_follow(scene):
    rig = build.tail()
    preview = play(rig)
    select_bones(rig, ["b0", "b1"])
    for _ in range(2):
        bpy.ops.swaykit.bake(only_selected=True)
        assert keyed_bones(rig) == {"b0", "b1"}
        assert gap(play(rig)[:, :3], preview[:, :3]) < 1e-4
    shown = play(rig)
    select_bones(rig, ["b2", "b3", "b4"])
    for options in ({"only_selected": True}, {}):
        bpy.ops.swaykit.bake(**options)
        assert gap(build.plain(rig), shown) < 1e-4
    assert bpy.data.actions.keys() == ["RigAction", "RigAction.baked"]


def test_a_selected_object_bakes_with_what_carries_it_left_live(scene):
    boat, rig, other = build.link("Boat"), build.tail(moving=False), build.tail("Other")
    build.idle(boat, "float", periodSeconds=1, height=0.2)
    rig.parent = boat
    preview = play(rig)
    for obj in scene.objects:
        obj.select_set(obj == rig)
    bpy.ops.swaykit.bake(only_selected=True)
    assert (boat.animation_data, other.animation_data.action.name) == (None, "OtherAction")
    assert keyed_bones(rig)
    assert gap(play(rig), preview) < 1e-4
