import json
from types import SimpleNamespace

import bpy
import build
import jsonschema
import maps
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, link, load, play, world
from clips import action, bone_action, ramp, turn_about_z, two_bones
from glb import Glb
from outside import ROOT, validator_errors

from swaykit.addon.scene.blender import data_paths, rna
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.panels.animators import clicked_property

pytestmark = pytest.mark.every_version

FRAMES = np.array([30, 1, 7.25, 13, 40, 18.5, 60])
SECONDS = (FRAMES - 1) / 24
SHADER = 'material_slots[0].material.node_tree.nodes["Principled BSDF"]'
COLOR, SMILE = f"{SHADER}.inputs[0].default_value", 'data.shape_keys.key_blocks["Smile"].value'
PATHS = ["location", "scale[1]", '["a \\"b\\""]', COLOR, SMILE, "data.energy"]


def thing(path=""):
    if path == "data.energy":
        return link("Thing", bpy.data.lights.new("Light", "POINT"), rotation_euler=(1, 0, 0))
    obj = build.painted_face("Thing")
    obj['a "b"'] = 0.25
    return obj


def reader(path):
    def read(obj):
        target = data_paths.resolve(obj, path)
        shown = target.owner.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return np.take(rna.numbers_at(shown, target.path), target.indices)

    return read


def ramped(obj, path, **more):
    """An animator that takes every number of a property from 0 to 1 in two seconds."""
    target = data_paths.resolve(obj, path)
    action(target.owner, "Ramp", {target.path: ramp(np.ones(max(target.indices) + 1))})
    return {"action": "Ramp", "property": path} | more


@pytest.mark.parametrize("path", PATHS)
def test_a_lone_animator_is_scaled_to_the_whole_and_leaves_the_value_alone(scene, tmp_path, path):
    obj, read = thing(path), reader(path)
    own = read(obj)
    load({"Thing": {"animators": [ramped(obj, path, weight=10)]}})
    assert gap(play(obj, FRAMES, read), (SECONDS % 2 / 2)[:, None]) < 1e-5
    assert_bakes_as_previewed(obj, read=read)
    bpy.ops.swaykit.bake()
    bpy.ops.swaykit.clear_bake()
    assert play(obj, [13], read)[0] == pytest.approx(0.25)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    assert play(obj, [13], read)[0] == pytest.approx(0.25)
    scene.swaykit.preview = False
    assert gap(read(obj), own) == 0
    assert data_paths.resolve(obj, path).owner.animation_data is None
    with bpy.data.libraries.load(str(tmp_path / "a.blend")) as (_, wanted):
        wanted.objects = ["Thing"]
    saved = data_paths.resolve(wanted.objects[0], path)
    assert gap(np.take(rna.numbers_at(saved.owner, saved.path), saved.indices), own) == 0
    assert saved.owner.animation_data is None


def test_weights_are_shared_out_and_with_none_the_artists_keys_show(scene):
    obj = thing()
    build.dash(obj)
    own = play(obj, FRAMES, reader("location"))
    for name, axis in zip("AB", np.eye(3), strict=False):
        action(obj, name, {"location": {1: axis}})
    entries = [{"action": "A", "weight": 30}, {"action": "B", "weight": 10, "property": "location"}]
    load({"Thing": {"animators": entries}})
    assert gap(play(obj, FRAMES, reader("location")), (0.75, 0.25, 0)) < 1e-6
    for item in obj.swaykit_animators:
        item.weight = 0
    assert gap(play(obj, FRAMES, reader("location")), own) < 1e-6


def test_an_objects_rotations_blend_the_short_way(scene):
    obj = thing()
    action(obj, "A", {"rotation_euler": {1: (0, 0, 3)}})
    action(obj, "B", {"rotation_euler": ramp((0, 0, -2), (0, 0, -3))})
    load({"Thing": {"animators": [{"action": "A"}, {"action": "B"}]}})
    assert play(obj, [1], world)[0, 0, 0] == pytest.approx(-1)
    assert_bakes_as_previewed(obj, read=world)


def test_a_tween_outranks_an_animator_while_it_runs(scene):
    obj, path = thing("data.energy"), "data.energy"
    tween = {"property": path, "to": 9, "startSeconds": 0.4, "durationSeconds": 1, "easing": "in"}
    load({"Thing": {"animators": [ramped(obj, path)], "tweens": [tween]}})
    running = (SECONDS > 0.4) & (SECONDS < 1.4)
    expected = np.where(running, 0.2 + 8.8 * (SECONDS - 0.4) ** 2, SECONDS % 2 / 2)
    assert play(obj, FRAMES, reader(path))[:, 0] == pytest.approx(expected, abs=1e-5)
    second = tween | {"startSeconds": 0.9, "to": 1, "easing": "linear"}
    load({"Thing": {"tweens": [tween, second]}})
    expected = np.interp(SECONDS, (0.9, 1.9), (9.75, 1))
    expected = np.where(SECONDS < 0.9, 10 - np.maximum(SECONDS - 0.4, 0) ** 2, expected)
    assert play(obj, FRAMES, reader(path))[:, 0] == pytest.approx(expected, abs=1e-5)
    assert_bakes_as_previewed(obj, read=reader(path))


def test_a_value_set_while_it_is_animated_is_kept_and_duplicates_keep_theirs(scene):
    obj = thing()
    load({"Thing": {"tweens": [{"property": "location[0]", "to": 4, "durationSeconds": 1}]}})
    scene.frame_set(13)
    obj.location.x = 1
    assert play(obj, [13], world)[0, 0, 3] == pytest.approx(2.5)
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    bpy.ops.swaykit.remove_tween()
    assert play(copy, [20], world)[0, 0, 3] == 1
    scene.swaykit.preview = False
    assert world(obj)[0, 3] == 1


@pytest.mark.parametrize("act", ["tween", "save", "switch", "export"])
def test_a_tween_leaves_the_unkeyed_values_of_its_object(scene, tmp_path, act):
    obj = link("Thing")
    obj.keyframe_insert("location")
    load({"Thing": {"tweens": [{"property": "scale[0]", "to": 2}]}})
    scene.frame_set(5)
    obj.location.x = 5
    if act == "tween":
        bpy.ops.swaykit.add_tween(object_name="Thing", data_path="color")
    elif act == "save":
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    elif act == "export":
        bpy.ops.swaykit.export(directory=str(tmp_path))
    else:
        scene.swaykit.preview = False
        build.shown(obj)
        scene.swaykit.preview = True
    shown = build.shown(obj)
    assert (obj.location.x, shown.location.x) == (5, 5)
    assert shown.scale.x > 1


def test_a_tweened_setting_and_a_tweened_parent_reach_the_springs(scene):
    rig = build.tail(moving=False)
    rig.parent = link("Cart")
    load({"Cart": {"tweens": [{"property": "location", "to": [1, 0, 0]}]}})
    assert np.ptp(play(rig, read=lambda rig: build.shown(rig).pose.bones[-1].tail.x)) > 0.2
    bpy.ops.swaykit.add_tween(object_name="Rig", data_path='pose.bones["b0"].swaykit_gravity')
    rig.swaykit_tweens[0].to[0], rig.swaykit_tweens[0].start_seconds = 20, 1
    heights = assert_bakes_as_previewed(rig)[:, -1, 2, 3]
    assert heights[20] == pytest.approx(0, abs=1e-3)
    assert heights[-1] < -0.01


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("name", "is not a continuous number"),
        ("hide_render", "is not a continuous number"),
        ("pass_index", "is not a continuous number"),
        ("data", "is not a continuous number"),
        ("matrix_world", "is not a continuous number"),
        ("dimensions", "cannot be animated"),
        ("location[3]", "there is no property"),
        ("data.power", "there is no property"),
    ],
)
def test_what_is_not_a_number_is_refused_by_name(scene, path, message):
    thing()
    with pytest.raises(RuntimeError, match=rf"Thing.tweens\[0\].property: .*{message}") as caught:
        load({"Thing": {"tweens": [{"property": path, "to": 1}]}})
    assert f'"{path}"' in str(caught.value)


def test_the_artists_driver_is_never_replaced(scene):
    obj = thing()
    obj.driver_add("location", 0).driver.expression = "frame"
    load({"Thing": {"tweens": [{"property": "location", "to": [0, 0, 0]}]}})
    assert play(obj, [20], world)[0, 0, 3] == 20
    with pytest.raises(RuntimeError, match='"location" has a driver already'):
        bpy.ops.swaykit.bake()


@pytest.mark.parametrize("path", [path for path in PATHS if path != "scale[1]"])
def test_the_right_click_menu_finds_the_path_and_the_action(scene, path):
    obj = thing(path)
    target = data_paths.resolve(obj, path)
    target.owner.keyframe_insert(target.path)
    context = SimpleNamespace(property=(target.owner, target.path, -1), scene=scene)
    assert clicked_property(context) == (obj, path)
    bpy.ops.swaykit.add_animator(object_name="Thing", data_path=path)
    assert obj.swaykit_animators[0].action == target.owner.animation_data.action
    context.property = (obj, "hide_render", -1)
    assert clicked_property(context) is None


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize(
    ("path", "channel", "end"),
    [
        ("location", (0, "translation"), (1, 1, -1)),
        (SMILE, (0, "weights"), (0, 1)),
        (COLOR, (None, "/materials/0/pbrMetallicRoughness/baseColorFactor"), (1, 1, 1, 1)),
        ("data.energy", (None, "/extensions/KHR_lights_punctual/lights/0/intensity"), (54.35,)),
    ],
)
def test_properties_go_out_as_channels_weights_and_pointers(
    scene, tmp_path, path, channel, end, baked
):
    load({"Thing": {"animators": [ramped(thing(path), path, clock={"loop": False})]}})
    if baked:
        bpy.ops.swaykit.bake()
    assert build.export(scene, tmp_path / "a.glb", Options()).warnings == []
    glb = Glb(tmp_path / "a.glb")
    assert list(glb.clips["Scene"]) == [channel]
    assert glb.value("Scene", *channel, 2) == pytest.approx(end, rel=1e-3)
    assert glb.value("Scene", *channel, 0.5)[:3] == pytest.approx(np.divide(end[:3], 4), rel=1e-3)
    if path == "data.energy":
        rest = glb.json["extensions"]["KHR_lights_punctual"]["lights"][0]["intensity"]
        assert rest == pytest.approx(10 * end[0], rel=1e-3)
    assert validator_errors(tmp_path / "a.glb") == []


def test_a_property_that_gltf_cannot_carry_is_named(scene, tmp_path):
    load({thing().name: {"tweens": [{"property": PATHS[2], "to": 1}]}})
    (warning,) = build.export(scene, tmp_path / "a.glb", Options()).warnings
    assert str(warning) == f'Object "Thing": glTF cannot carry "{PATHS[2]}"'


def blended_prop(scene):
    rig = two_bones()
    rig.location = (1, 2, 3)
    build.skin(rig)
    bone_action(
        rig, "Walk", {("a", "location"): ramp((2, 0, 0), first=5), ("b", "scale"): {5: (1, 1, 1)}}
    )
    bone_action(rig, "Nod", {("b", "rotation_quaternion"): ramp(turn_about_z(1), (1, 0, 0, 0))})
    fade = {"startSeconds": 1, "durationSeconds": 0.5, "weight": 20, "easing": "in-out"}
    animators = [
        {"action": "Walk", "clock": "Main", "fades": [fade]},
        {"action": "Nod", "priority": 2, "weight": 50, "clock": {"speed": 2, "stopSeconds": 2}},
    ]
    sword = build.lopsided("Sword", scale=(2, 2, 2))
    held = {"parent": "Rig", "bone": "b", "offset": [0, 1, 0.5], "rotationRadians": [1, 0, 0]}
    load({"Rig": {"animators": animators}, "Sword": {"attachment": held}}, clocks={"Main": {}})
    map_props.mark(scene, [rig, sword])
    return rig, sword


@pytest.mark.parametrize("baked", [False, True])
def test_the_map_has_the_animators_and_the_model_their_clips(scene, tmp_path, baked):
    rig, sword = blended_prop(scene)
    for frame, rig.swaykit_animators[1].weight in ((1, 50), (25, 0)):
        rig.swaykit_animators[1].keyframe_insert("weight", frame=frame)
    (curve,) = build.curves(rig)
    if baked:
        bpy.ops.swaykit.bake()
    layout = maps.export(tmp_path)
    jsonschema.validate(layout, json.loads((ROOT / "docs/map.schema.json").read_bytes()))
    walk, nod = layout["props"]["rig"]["animators"]
    assert (walk["clip"], walk["clock"]["name"], walk["fades"][0]["weight"]) == ("Walk", "Main", 20)
    assert nod["clock"] == {"startSeconds": 0, "speed": 2, "loop": True, "stopSeconds": 2}
    weights = np.interp(np.arange(60) / 24, *np.transpose(nod["weightKeys"]))
    assert weights == pytest.approx([curve.evaluate(frame) for frame in range(1, 61)], abs=1e-3)
    model = Glb(tmp_path / "assets/rig.glb")
    keyed = {clip: {model.nodes[n]["name"] for n, _ in own} for clip, own in model.clips.items()}
    assert keyed == {"Walk": {"a", "b"}, "Nod": {"b"}}
    assert model.times("Walk")[-1] == 2
    assert model.world("Walk", "a", 0.5)[:3, 3] == pytest.approx((0.5, 0, 0))

    scene.frame_set(13)
    held, whole = layout["props"]["sword"]["attachment"], Glb(tmp_path / "untitled.glb")
    joint = whole.world("Scene", model.nodes[held["node"]]["name"], 0.5)
    matrix = joint @ maps.affine(maps.rotation(held["rotation"]) * held["scale"], held["offset"])
    points = maps.placed(tmp_path / "assets/sword.glb", matrix)
    assert maps.cloud_gap(points, maps.shown_vertices(sword)) < 1e-4
    assert gap(whole.world("Scene", "Sword", 0.5), matrix) < 1e-4
    assert validator_errors(tmp_path / "assets/rig.glb") == []


def test_the_map_has_tweens_in_the_models_own_terms(scene, tmp_path):
    obj = thing()
    obj.location, obj.rotation_euler.z = (5, 0, 0), np.pi / 2
    goals = {"location": [5, 2, 0], SMILE: 0.5, COLOR: [1, 0, 0, 1]}
    load({"Thing": {"prop": {}, "tweens": [{"property": k, "to": v} for k, v in goals.items()]}})
    tweens = maps.export(tmp_path)["props"]["thing"]["tweens"]
    assert {tween["pointer"]: tween["to"] for tween in tweens} == {
        "/nodes/0/translation": [2, 0, 0],
        "/nodes/0/weights/1": [0.5],
        "/materials/0/pbrMetallicRoughness/baseColorFactor": [1, 0, 0, 1],
    }
    assert not Glb(tmp_path / "assets/thing.glb").clips


def test_an_imported_map_blends_as_the_original_did(scene, tmp_path):
    _, sword = blended_prop(scene)
    shown = play(sword, FRAMES, maps.shown_vertices)
    layout = maps.export(tmp_path / "first")
    open_file.new_empty_file().frame_end = 60
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "first/untitled.map.json"))
    again = play(bpy.data.objects["sword"], FRAMES, maps.shown_vertices)
    assert max(map(maps.cloud_gap, again, shown)) < 1e-3
    assert maps.export(tmp_path / "second") == layout


def test_baking_again_drops_what_was_removed(scene):
    rig, sword = blended_prop(scene)
    bpy.ops.swaykit.bake()
    load({"Rig": {}, "Sword": {}})
    bpy.ops.swaykit.bake()
    assert np.ptp(play(rig), axis=0).max() == 0
    assert play(sword, [9], world)[0, :3, 3] == pytest.approx((0, 0, 0))
    assert bpy.data.actions["Walk"].use_fake_user


def test_an_attachment_in_a_prop_is_a_child_of_its_joint(scene, tmp_path):
    _, sword = blended_prop(scene)
    sword.swaykit_prop = False
    maps.export(tmp_path)
    model = Glb(tmp_path / "assets/rig.glb")
    assert model.parents[model.numbers["Sword"]] == model.numbers["b"]
    assert list(model.clips) == ["Walk", "Nod"]


def test_a_weight_may_not_be_driven_by_a_tween(scene):
    rig, sword = blended_prop(scene)
    bpy.ops.swaykit.add_tween(object_name="Sword", data_path="color")
    target = rig.swaykit_animators[0].driver_add("weight").driver.variables.new().targets[0]
    target.id, target.data_path = sword, "color[0]"
    with pytest.raises(RuntimeError, match=r'animator "Walk": the driver of its weight'):
        bpy.ops.swaykit.bake()


def test_a_driver_added_over_the_previews_becomes_the_artists(scene):
    load({thing().name: {"tweens": [{"property": "location[0]", "to": 4}]}})
    scene.frame_set(5)
    scene.objects["Thing"].driver_add("location", 0).driver.expression = "frame / 10"
    scene.swaykit.preview = False
    assert play(scene.objects["Thing"], [30], world)[0, 0, 3] == pytest.approx(3)


def test_a_keyed_property_shows_its_keys_when_the_preview_stops(scene):
    obj = thing()
    build.dash(obj)
    load({"Thing": {"tweens": [{"property": "location", "to": [9, 9, 9]}]}})
    scene.frame_set(30)
    scene.swaykit.preview = False
    assert world(obj)[:3, 3] == pytest.approx((0.6, 0, 0.2))


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX"])
def test_an_object_blends_rotation_keys_of_both_kinds(scene, mode):
    obj = link("Thing", rotation_mode=mode)
    action(obj, "E", {"rotation_euler": {1: (0, 0, 1)}})
    action(obj, "Q", {"rotation_quaternion": {1: turn_about_z(2)}})
    load({"Thing": {"animators": [{"action": "E"}, {"action": "Q"}]}})
    assert assert_bakes_as_previewed(obj, read=world)[0, 0, 0] == pytest.approx(
        np.cos(1.5), abs=1e-6
    )


def test_what_another_scene_shows_is_not_taken_for_the_artists_value(scene):
    obj, other = link("Thing", location=(0, 0.25, 0)), bpy.data.scenes.new("Other")
    load({"Thing": {"tweens": [{"property": "location[1]", "to": 2}]}})
    other.collection.objects.link(obj)
    for shown, frame in ((other, 5), (scene, 9), (other, 5)):
        bpy.context.window.scene = shown
        shown.frame_set(frame)
        bpy.context.view_layer.update()
    with CONTROLLER.suspended():
        assert obj.location.y == 0.25


def test_an_action_that_fits_a_light_and_its_object_turns_the_object(scene):
    obj = thing("data.energy")
    action(obj, "Both", {"color": {1: (1, 0, 0, 1)}, "rotation_euler": {1: (0, 0, 1)}})
    load({"Thing": {"animators": [{"action": "Both"}]}})
    assert play(obj, [5], world)[0, 0, 0] == pytest.approx(np.cos(1), abs=1e-6)
