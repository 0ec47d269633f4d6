"""These tests edit the list of colliders of several selected springs at once."""

import bpy
import build
import pytest

from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.operators.settings import alike_problems

pytestmark = pytest.mark.every_version


@pytest.fixture
def rig(scene):
    rig = build.tail(count=3)
    for name in "AB":
        build.link(name, swaykit_collider=True, location=(0, 0, 9))
    rig.pose.bones["b1"].swaykit_colliders.add().object = bpy.data.objects["B"]
    build.select_bones(rig, ["b0", "b1"])
    return rig


def lists(rig):
    return [[item.last_name for item in bone.swaykit_colliders] for bone in rig.pose.bones[1:]]


def in_sidebar():
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "UI")
    return bpy.context.temp_override(window=window, area=area, region=region)


def test_every_selected_spring_gets_a_new_collider_and_loses_it_again(rig):
    bpy.ops.swaykit.add_entry(key="colliders")
    assert lists(rig) == [[""], ["B", ""], []]
    rig.pose.bones["b0"].swaykit_colliders[0].object = bpy.data.objects["A"]
    assert lists(rig) == [["A"], ["B", "A"], []]
    bpy.ops.swaykit.remove_entry(key="colliders", index=0)
    assert lists(rig) == [[], ["B"], []]


def test_another_object_or_radius_reaches_the_selection_only_from_the_sidebar(rig):
    bpy.ops.swaykit.add_entry(key="colliders")
    entry = rig.pose.bones["b0"].swaykit_colliders[0]
    entry.object = bpy.data.objects["A"]
    with in_sidebar():
        entry.object, entry.radius = build.link("C"), 0.5
    assert lists(rig) == [["C"], ["B", "C"], []]
    assert [item.radius for item in rig.pose.bones["b1"].swaykit_colliders] == [0, 0.5]
    entry.object = bpy.data.objects["A"]
    assert lists(rig) == [["A"], ["B", "C"], []]


def test_a_spring_that_has_the_collider_does_not_list_it_twice(rig):
    bpy.ops.swaykit.add_entry(key="colliders")
    rig.pose.bones["b0"].swaykit_colliders[0].object = bpy.data.objects["B"]
    assert [names.count("B") for names in lists(rig)] == [1, 1, 0]


def test_only_the_active_spring_changes_with_edit_all_selected_off(rig):
    manager = bpy.context.window_manager
    manager.swaykit_edit_selected = False
    try:
        bpy.ops.swaykit.add_entry(key="colliders")
        with in_sidebar():
            rig.pose.bones["b0"].swaykit_colliders[0].object = bpy.data.objects["B"]
        bpy.ops.swaykit.remove_entry(key="colliders", index=0)
    finally:
        manager.swaykit_edit_selected = True
    assert lists(rig) == [[], ["B"], []]


def test_one_fix_takes_a_deleted_collider_off_every_bone(scene, rig):
    for bone in rig.pose.bones[1:]:
        bone.swaykit_colliders.add().object = bpy.data.objects["A"]
    bpy.data.objects.remove(bpy.data.objects["A"])
    bpy.context.view_layer.update()
    assert alike_problems(CONTROLLER.problems(scene)) == [[0, 1, 2]]
    bpy.ops.swaykit.fix(index=0)
    assert lists(rig) == [[], ["B"], []]
