import bpy
import build
import maps
import numpy as np
import player
import pytest
from build import load
from clips import action, bone_action, ramp, turn_about_z, two_bones

from swaykit.addon.scene.pipeline import map_props

FRAMES = [30, 1, 7.25, 13, 40, 18.5, 27.5, 60]
SMILE = 'data.shape_keys.key_blocks["Smile"].value'
SHADER = 'material_slots[0].material.node_tree.nodes["Principled BSDF"]'


def assert_drawn_as_shown(folder, before="", frames=FRAMES):
    scene, seconds = bpy.context.scene, (np.array(frames) - 1) / 24
    for frame, points in zip(frames, player.over(folder, seconds, "vertices", before), strict=True):
        scene.frame_set(int(frame), subframe=frame % 1)
        assert maps.cloud_gap(player.in_blender(points), maps.shown_vertices(*scene.objects)) < 1e-3


@pytest.fixture
def rig(scene):
    rig = two_bones()
    rig.location = (1, 2, 3)
    build.skin(rig)
    bone_action(
        rig, "Walk", {("a", "location"): ramp((2, 0, 0)), ("b", "location"): ramp((0, 1, 0))}
    )
    for name, angle in (("Nod", 1), ("Shake", -2)):
        turns = ramp(turn_about_z(angle), (1, 0, 0, 0))
        bone_action(rig, name, {("b", "rotation_quaternion"): turns})
    return rig


def test_priorities_clocks_fades_and_attachments_play_as_in_blender(scene, rig, tmp_path):
    fades = [
        {"startSeconds": 0.2, "durationSeconds": 1, "weight": 10, "easing": "out"},
        {"startSeconds": 0.6, "durationSeconds": 0.8, "weight": 90},
    ]
    animators = [
        {"action": "Walk", "clock": "Main", "fades": fades},
        {"action": "Nod", "priority": 2, "weight": 50, "clock": {"speed": 2, "stopSeconds": 1.4}},
        {"action": "Shake", "weight": 60, "clock": {"startSeconds": 0.5, "loop": False}},
    ]
    sword = build.lopsided("Sword", scale=(2, 2, 2))
    held = {"parent": "Rig", "bone": "b", "offset": [0, 1, 0.5], "rotationRadians": [1, 0, 0]}
    objects = {"Rig": {"animators": animators, "idleMotion": {"kind": "sway"}}}
    load(objects | {"Sword": {"attachment": held}}, clocks={"Main": {}})
    for frame, weight, speed in ((1, 50, 1), (25, 20, -0.7)):
        rig.swaykit_animators[1].weight, scene.swaykit.clocks[0].speed = weight, speed
        rig.swaykit_animators[1].keyframe_insert("weight", frame=frame)
        scene.swaykit.clocks[0].keyframe_insert("speed", frame=frame)
    map_props.mark(scene, [rig, sword])
    maps.export(tmp_path)
    assert_drawn_as_shown(tmp_path)


def test_a_fade_asked_for_at_run_time_is_the_one_that_blender_makes(scene, rig, tmp_path):
    load({"Rig": {"animators": [{"action": "Walk"}], "prop": {}}})
    maps.export(tmp_path)
    fades = [{"startSeconds": 0.25, "weight": 0}, {"startSeconds": 0.5, "weight": 70}]
    load({"Rig": {"animators": [{"action": "Walk", "fades": fades}], "prop": {}}})
    script = """
        const [walk] = map.props.get("rig").animators;
        map.update(0.25); walk.fadeTo(0); map.update(0.5); walk.fadeTo(70)
    """
    assert_drawn_as_shown(tmp_path, script)


def test_a_new_speed_or_weight_never_makes_the_clip_jump(scene, rig, tmp_path):
    load({"Rig": {"animators": [{"action": "Walk", "clock": "M"}], "prop": {}}}, clocks={"M": {}})
    maps.export(tmp_path)
    script = """
        const x = (map) => matrices(map)["rig/a"][12] - 1, rig = map.props.get("rig");
        const found = [at(0.5, x)];
        map.clocks.get("M").setSpeed(3);
        found.push(at(0.5, x), at(0.75, x));
        rig.animators[0].setWeight(40);
        found.push(at(0.75, x));
        rig.play("Walk");
        return [...found, at(0.75, x)];
    """
    assert player.run(tmp_path, script) == pytest.approx([0.5, 0.5, 1.25, 0.5, 0.75], abs=1e-5)


@pytest.fixture
def thing(scene):
    return build.painted_face("Thing")


def test_property_animators_and_tweens_play_as_in_blender(thing, tmp_path):
    action(thing.data.shape_keys, "Grin", {'key_blocks["Smile"].value': ramp((1,))})
    fade = {"startSeconds": 1.5, "easing": "step", "weight": 0}
    tweens = [
        {"property": "location", "to": [0, 2, 0], "durationSeconds": 1, "easing": "in"},
        {"property": "location", "to": [1, 0, 3], "startSeconds": 0.6, "easing": "in-out"},
        {"property": SMILE, "to": 0.9, "startSeconds": 0.4},
    ]
    animators = [{"action": "Grin", "property": SMILE, "weight": 30, "fades": [fade]}]
    load({"Thing": {"prop": {}, "animators": animators, "tweens": tweens}})
    maps.export(tmp_path)
    assert_drawn_as_shown(tmp_path)


def test_pointers_move_materials_and_lights(scene, thing, tmp_path):
    lamp = build.link("Lamp", bpy.data.lights.new("Light", "SUN"), parent=thing)
    tree = thing.active_material.node_tree
    color = tree.nodes["Principled BSDF"].inputs[0]
    for frame, share in ((1, 0), (25, 1)):
        color.default_value, lamp.data.energy = (share, 0.5, 0, 1), share
        color.keyframe_insert("default_value", frame=frame)
        lamp.data.keyframe_insert("energy", frame=frame)
    tween = {"property": f'{SHADER}.inputs["Metallic"].default_value', "to": 0.8}
    load({"Thing": {"prop": {}, "tweens": [tween | {"durationSeconds": 1}]}})
    maps.export(tmp_path)
    read = """({group}) => {
        const {color, metalness} = group.getObjectByProperty("isMesh", true).material;
        return [color.r, color.g, metalness, group.getObjectByProperty("isLight", true).intensity];
    }"""
    assert player.over(tmp_path, [0.5], read) == [pytest.approx([0.5, 0.5, 0.4, 683 / 2], rel=1e-4)]


def test_tween_to_moves_one_copy_from_where_it_is(scene, tmp_path):
    first = build.lopsided("First")
    map_props.mark(scene, [first, build.link("Second", first.data)])
    maps.export(tmp_path)
    script = """
        const first = map.props.get("first"), read = () => Object.values(matrices(map));
        map.update(1);
        first.tweenTo("/nodes/0/translation", [0, 4, 0], {durationSeconds: 2});
        map.update(2);
        first.tweenTo("/nodes/0/translation", [0, 0, 0], {easing: "in"});
        return at(2.25, read).map((matrix) => matrix[13]);
    """
    assert "props.first: shares its pose" in player.attempt(tmp_path, script)["error"]
    assert player.run(tmp_path, script, separate=["first"]) == [0, 1.5, 0, 0]
    wrong = 'map.props.get("first").tweenTo("/nodes/7/scale", [1, 1, 1])'
    assert "has no /nodes/7/scale" in player.attempt(tmp_path, wrong, separate=["first"])["error"]


@pytest.mark.parametrize("how", ["attached", "on a keyed prop", "on an idling prop"])
@pytest.mark.parametrize(
    "motion", [{"kind": "sway", "angleRadians": 0.4}, {"kind": "float", "height": 1}]
)
def test_an_idling_prop_is_carried_as_in_blender(scene, rig, tmp_path, how, motion):
    lamp = build.lopsided("Lamp", location=(0, 1, 1), scale=(1, 2, 1))
    objects = {"Lamp": {"idleMotion": motion | {"pivot": [1, 0, 1]}}}
    if how == "attached":
        objects["Rig"] = {"animators": [{"action": "Nod"}]}
        objects["Lamp"]["attachment"] = {"parent": "Rig", "bone": "b", "offset": [0, 1, 0]}
    elif how == "on a keyed prop":
        lamp.parent = rig
        rig.keyframe_insert("location", frame=1)
        rig.location.x = 4
        rig.keyframe_insert("location", frame=60)
    else:
        lamp.parent, objects["Rig"] = rig, {"idleMotion": {"kind": "float", "height": 1}}
    load(objects)
    map_props.mark(scene, [rig, lamp])
    maps.export(tmp_path)
    assert_drawn_as_shown(tmp_path, frames=[1, 14, 33, 59])


def test_a_tween_acts_on_a_clip_that_plays_alone_and_a_mistyped_id_is_named(scene, rig, tmp_path):
    map_props.mark(scene, [rig])
    bpy.ops.swaykit.export(directory=str(tmp_path), all_actions=True)
    script = """
        const [prop] = map.props.values(), { nodes } = prop.figure;
        const node = nodes.findIndex((one) => one.name === "b");
        prop.play("Nod");
        prop.tweenTo(`/nodes/${node}/scale`, [3, 3, 3], { durationSeconds: 1 });
        return at(0.5, () => [nodes[node].scale.x, nodes[node].quaternion.w]);
    """
    scale, turn = player.run(tmp_path, script)
    assert (scale, turn < 0.999) == (pytest.approx(2), True)
    error = player.attempt(tmp_path, separate=["rgi"])["error"]
    assert error == 'separate: untitled.map.json has no prop with the id "rgi"'


@pytest.mark.parametrize("name", ["own-export-meshopt.glb", "cubic.glb"])
def test_packed_and_spline_keys_play_as_three_js_plays_them(rigs, name):
    script = """
        const { plainLoader } = await import("../../runtime/src/files.js");
        const gltf = await plainLoader().parseAsync(await (await fetch(address)).arrayBuffer(), "");
        const nodes = await gltf.parser.getDependencies("node"), [clip] = gltf.animations;
        const mixer = new three.AnimationMixer(gltf.scene), { figure } = map.props.get("model");
        const read = (all) =>
          all.flatMap((one) => [...one.position, ...one.scale, ...one.quaternion]);
        mixer.clipAction(clip).play();
        return [0.13, 0.37, 0.81].map((share) => {
          mixer.setTime(share * clip.duration);
          return [read(nodes), at(share * clip.duration, () => read(figure.nodes))];
        });
    """
    expected, found = np.swapaxes(player.run(rigs.parent / "inputs", script, name=name), 0, 1)
    assert np.ptp(expected, axis=0).max() > 0.01
    assert np.abs(found - expected).max() < 1e-3
