"""These tests bake only the selected bones or objects."""

import bpy
import build
import pytest
from build import gap, play, select_bones

from swaykit.addon.progress import finish
from swaykit.addon.scene.bake.bake import bake
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips.clip_jobs import Options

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


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("links", [{"object": "B", "bone": "b0"}]),
        ("pin", {"target": "B", "bone": "b0"}),
        ("collideCloth", True),
        ("deforms", None),
    ],
)
def test_a_bake_that_parts_springs_which_act_on_each_other_warns(scene, key, value):
    a, b = build.tail("A", count=1), build.tail("B", count=1, collideCloth=True)
    b.parent, b.location.x = a, 0.1
    if key == "deforms":
        body = build.skin(a)
        build.load({body.name: {"collider": {"shape": "mesh", "deforms": True}}})
        build.springs(b, ["b0"], colliders=[body.name])
    else:
        build.springs(a, ["b0"], **{key: value})
    (result,) = finish(bake(scene, Options(), lambda target: target.owner == a))
    (warning,) = (str(item) for item in result.warnings if "not baked with it" in str(item))
    assert warning.startswith(f'Object "A", bone "b0": {key}: it acts on "b0"')
    bpy.ops.swaykit.clear_bake()
    (result,) = finish(bake(scene, Options(), lambda target: target.owner in (a, b)))
    assert "not baked with it" not in str(result.warnings)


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
