"""Lights, cameras, markers, custom properties and materials arrive in the map, and come back."""

import json
from math import pi

import bpy
import build
import jsonschema
import numpy as np
import player
import pytest
import studio
from build import link, load, lopsided
from glb import Glb
from maps import TO_GLTF, contents, export
from outside import ROOT, validator_errors

from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

pytestmark = pytest.mark.every_version

SWAY = {"kind": "sway", "angleRadians": 0.5, "pivot": [0, 0, 1]}
ASKEW = {"location": (4, -2, 1), "rotation_euler": (0.3, -0.5, 1.1)}
# This gives what three.js would render with: each light and camera, by the order of their types.
SEEN = """(map) => {
    const found = [];
    map.group.updateMatrixWorld(true);
    map.group.traverse((one) => (one.isLight || one.isCamera) && found.push(one));
    const aim = (one) => one.target?.getWorldPosition(new three.Vector3()).toArray();
    return found.map((one) => (
        { ...one.toJSON().object, matrix: [...one.matrixWorld.elements], aim: aim(one) }
    ));
}"""


def lamp(kind="POINT", name="Lamp", **values):
    light = bpy.data.lights.new(name, kind)
    light.energy, light.color = 50, (1, 0.5, 0.25)
    return link(name, light, **values)


def imported(folder):
    scene = open_file.new_empty_file()
    scene.frame_end = 60
    bpy.ops.swaykit.import_map(filepath=str(folder / "untitled.map.json"))
    return scene


def assert_placed_as_in_blender(folder, obj, frames=(1, 20, 33.5)):
    """A light or camera of three.js looks along its own -Z, as Blender's do."""
    played = player.over(folder, (np.array(frames) - 1) / 24, SEEN)
    for (seen,), world in zip(played, build.play(obj, frames, build.world), strict=True):
        assert player.matrix(seen["matrix"]) == pytest.approx(TO_GLTF @ world, abs=1e-3)
        if "aim" in seen:
            assert player.in_blender(seen["aim"]) == pytest.approx(
                world[:3, 3] - world[:3, 2], abs=1e-3
            )
    return seen


@pytest.mark.parametrize(
    ("kind", "made", "per_watt"),
    [
        ("POINT", "PointLight", 683 / 4 / pi),
        ("SPOT", "SpotLight", 683 / 4 / pi),
        ("SUN", "DirectionalLight", 683),
        ("AREA", "RectAreaLight", 683 / pi / 0.25**2),
    ],
)
def test_a_marked_light_is_a_prop_and_comes_back(scene, tmp_path, kind, made, per_watt):
    obj = lamp(kind, **ASKEW)
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    bpy.ops.swaykit.mark_props()
    build.idle(obj, **SWAY), map_props.mark(scene, [obj])
    layout = export(tmp_path)
    jsonschema.validate(layout, json.loads((ROOT / "docs/map.schema.json").read_bytes()))
    assert (layout["version"], list(contents(tmp_path))) == (
        2,
        ["untitled.glb", "untitled.map.json"],
    )
    seen = assert_placed_as_in_blender(tmp_path, obj)
    assert (seen["type"], seen["intensity"]) == (made, pytest.approx(50 * per_watt))
    light = imported(tmp_path).objects["lamp"].data
    assert (light.type, light.energy, light.color[:]) == (kind, pytest.approx(50), (1, 0.5, 0.25))
    first, again = (item["props"]["lamp"]["light"] for item in (layout, export(tmp_path / "again")))
    assert again == {key: pytest.approx(value) for key, value in first.items()}


@pytest.mark.parametrize("mode", ["SPEC", "COMPAT"])
@pytest.mark.parametrize("where", ["alone", "in a model", "keyed", "keyed in a model"])
def test_a_lamp_of_50_watts_comes_back_with_50(scene, tmp_path, where, mode):
    post = lopsided("Post") if "model" in where else None
    obj = lamp(parent=post)
    if "keyed" in where:
        studio.key(obj.data, "energy", {1: 50, 25: 80})
    studio.set_options(export_import_convert_lighting_mode=mode)
    map_props.mark(scene, [post or obj])
    export(tmp_path)
    (again,) = [obj for obj in imported(tmp_path).objects if obj.type == "LIGHT"]
    watts = build.play(again, [1, 25], lambda obj: build.shown(obj).data.energy)
    assert watts == pytest.approx([50, 80 if "keyed" in where else 50], rel=1e-4)


@pytest.mark.parametrize("how", ["part", "marked", "on a part", "rider", "keyed", "with a bulb"])
def test_a_lanterns_light_goes_where_blender_has_it(scene, tmp_path, how):
    post = lopsided("Post", location=(1, 2, 0), rotation_euler=(0, 0, 1))
    lantern = lopsided("Lantern", parent=post, location=(1, 0, 2))
    obj = lamp("SPOT", parent=lantern if how in ("part", "marked", "on a part") else None, **ASKEW)
    setup = {"Post": {"prop": {}}, "Lantern": {"idleMotion": SWAY}, "Lamp": {"prop": {}}}
    if how == "part":
        del setup["Lamp"]
    elif how == "marked":
        setup["Lantern"]["prop"] = {}
    elif how == "rider":
        setup["Post"]["idleMotion"], setup["Lamp"]["base"] = {"kind": "float", "height": 1}, "Post"
    elif how == "keyed":
        studio.key(obj, "location", {1: (0, 0, 0), 50: (1, 2, 3)})
    elif how == "with a bulb":
        lopsided("Bulb", parent=obj, location=(0, 1, 0))
    load(setup)
    assert studio.export(tmp_path)[1] == []
    export(tmp_path)
    assert_placed_as_in_blender(tmp_path, obj)
    assert player.gap_to_blender(tmp_path) < 1e-3
    assert (
        len(Glb(tmp_path / "untitled.glb").json["extensions"]["KHR_lights_punctual"]["lights"]) == 1
    )
    (again,) = [obj for obj in imported(tmp_path).objects if obj.type == "LIGHT"]
    assert_placed_as_in_blender(tmp_path, again)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_a_marked_camera_sees_what_blenders_does(scene, tmp_path, kind):
    def projection(obj):
        graph = bpy.context.evaluated_depsgraph_get()
        return np.array(obj.calc_matrix_camera(graph, x=1920, y=1080))

    obj = link("View", bpy.data.cameras.new("View"), **ASKEW)
    obj.data.type, obj.data.lens = kind, 31
    expected = projection(obj)
    map_props.mark(scene, [obj])
    export(tmp_path)
    assert_placed_as_in_blender(tmp_path, obj)
    found = player.run(tmp_path, "return map.props.get('view').camera.projectionMatrix.elements")
    assert player.matrix(found) == pytest.approx(expected, abs=1e-5)
    assert projection(imported(tmp_path).objects["view"]) == pytest.approx(expected, abs=1e-5)


def test_empties_are_markers_and_custom_properties_are_extras(scene, tmp_path):
    extras = {"team": "red", "wave": 3, "odds": 0.1, "boss": True, "loot": {"gold": [1, 2]}}
    spawn, goal, crate = link("Spawn", **ASKEW), link("Goal"), lopsided("Crate")
    twin = link("Twin", crate.data)
    for key, value in extras.items():
        spawn[key] = value
    crate["loot"], crate["owner"], goal["odds"] = "gold", spawn, float("nan")
    map_props.mark(scene, [spawn, goal, crate, twin])
    assert studio.export(tmp_path)[1] == [("extras-left-out", "odds")]
    del goal["odds"]
    layout = export(tmp_path)
    props = layout["props"]
    assert props["goal"].keys() == {"position", "elevation", "rotation", "scale"}
    assert props["spawn"]["extras"] == extras and "model" not in props["spawn"]
    assert props["crate"]["extras"] == {
        "loot": "gold",
        "owner": {"name": "Spawn", "type": "Object"},
    }
    assert props["crate"]["model"] == props["twin"]["model"]
    glb = Glb(tmp_path / "untitled.glb")
    assert glb.nodes[glb.numbers["Spawn"]]["extras"] == extras
    assert player.run(tmp_path, "return map.props.get('spawn').extras") == extras
    assert imported(tmp_path).objects["spawn"].type == "EMPTY"
    assert export(tmp_path / "again") == layout


def test_an_extra_that_blender_cannot_hold_is_kept_as_text(scene, tmp_path):
    player.write_map(tmp_path, {"a": {"extras": {"mixed": [1, "b"], "big": 2**40}}}, version=2)
    obj = imported(tmp_path).objects["a"]
    assert (json.loads(obj["mixed"]), json.loads(str(obj["big"]))) == ([1, "b"], 2**40)


def test_a_sea_keeps_its_material_and_its_shape(scene, tmp_path):
    water, _ = studio.textured("Water", size=6, location=(2, 3, 0.5), rotation_euler=(0, 0, 1))
    water.scale.z = 0.1
    load({"Water": {"sea": {"preset": "rough"}}, lopsided().name: {"prop": {}}})
    layout = export(tmp_path)
    assert (layout["version"], layout["seas"][0]["model"]) == (2, "assets/water.glb")
    read = """({ seas: [sea] }) => [Boolean(sea.material.map),
        [...sea.geometry.clone().translate(...sea.position).attributes.position.array]]"""
    ((has_texture, points),) = player.over(tmp_path, [1], read)
    scene.frame_set(25)
    shown = build.shown(water)
    expected = np.array([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])
    assert has_texture
    assert player.cloud_gap(player.in_blender(np.reshape(points, (-1, 3))), expected) < 1e-3
    (sea,) = [obj for obj in imported(tmp_path).objects if obj.swaykit_sea]
    assert any(node.type == "TEX_IMAGE" for node in sea.active_material.node_tree.nodes)
    assert export(tmp_path / "again") == layout
    assert validator_errors(tmp_path / "assets/water.glb") == []


def test_material_variants_are_in_the_model(scene, tmp_path):
    bpy.context.preferences.addons["io_scene_gltf2"].preferences.KHR_materials_variants_ui = True
    try:
        source = studio.with_variants(tmp_path / "source.glb", ["Summer", "Winter"])
        bpy.ops.import_scene.gltf(filepath=str(source))
        map_props.mark(scene, scene.objects)
        assert studio.export(tmp_path)[1] == []
    finally:
        bpy.context.preferences.addons[
            "io_scene_gltf2"
        ].preferences.KHR_materials_variants_ui = False
    model = Glb(tmp_path / "assets/crate.glb").json
    names = [item["name"] for item in model["extensions"]["KHR_materials_variants"]["variants"]]
    mappings = model["meshes"][0]["primitives"][0]["extensions"]["KHR_materials_variants"][
        "mappings"
    ]
    found = {
        names[item["variants"][0]]: model["materials"][item["material"]]["name"]
        for item in mappings
    }
    assert found == {"Summer": "Summer", "Winter": "Winter"}
    assert validator_errors(tmp_path / "assets/crate.glb") == []


def test_tweens_come_back(scene, tmp_path):
    def state():
        face, light, rig = (
            next(obj for obj in bpy.context.scene.objects if test(obj)) for test in tests
        )
        shader = build.shown(face).active_material.node_tree.nodes["Principled BSDF"]
        values = [*shader.inputs["Base Color"].default_value[:3], build.shown(light).data.energy]
        return np.array(
            [
                *values,
                *maps_vertices(face).mean(axis=0),
                *build.world(light).ravel(),
                *build.bone_matrices(rig)[:, :3, 3].ravel(),
            ]
        )

    def maps_vertices(obj):
        shown = build.shown(obj)
        return np.unique(
            [(shown.matrix_world @ item.co)[:] for item in shown.data.vertices], axis=0
        )

    tests = (
        lambda o: o.type == "MESH" and o.data.shape_keys,
        lambda o: o.type == "LIGHT",
        lambda o: o.pose,
    )
    face, rig = build.painted_face("Face"), build.armature(build.chain_bones(3, parent=None))
    face.location, face.rotation_euler.z = (1, 2, 3), 1
    build.skin(rig), lamp(parent=face, location=(0, 0, 2))
    color = 'active_material.node_tree.nodes["Principled BSDF"].inputs[0].default_value'
    goals = {
        "Face": {
            "location": [4, 2, 0],
            color: [1, 0, 0.5, 1],
            'data.shape_keys.key_blocks["Smile"].value': [0.8],
        },
        "Lamp": {"data.energy": [9], "rotation_euler": [0, 0, 1]},
        "Rig": {'pose.bones["b1"].rotation_quaternion': [0.8, 0.6, 0, 0]},
    }
    timing = {"startSeconds": 0.25, "durationSeconds": 1, "easing": "in"}
    setup = {
        name: {"tweens": [timing | {"property": path, "to": to} for path, to in own.items()]}
        for name, own in goals.items()
    }
    setup["Face"]["prop"] = setup["Rig"]["prop"] = {}
    load(setup)
    shown = build.play(None, [1, 20, 50], lambda _: state())
    layout = export(tmp_path)
    scene = imported(tmp_path)
    assert sum(len(obj.swaykit_tweens) for obj in scene.objects) == 6
    assert not bpy.data.actions
    assert build.play(None, [1, 20, 50], lambda _: state()) == pytest.approx(shown, abs=1e-4)
    again = export(tmp_path / "again")["props"]
    assert [len(prop["tweens"]) for prop in again.values()] == [
        len(prop["tweens"]) for prop in layout["props"].values()
    ]


def test_what_the_map_lacks_of_a_light_or_a_camera_is_warned_of(scene, tmp_path):
    lights = {kind: lamp(kind, kind).data for kind in ("POINT", "SPOT", "AREA", "SUN")}
    eye = link("Eye", bpy.data.cameras.new("Eye")).data
    lights["POINT"].energy, eye.shift_y = -10, 0.2
    for data, path in ((eye.dof, "focus_distance"), (lights["SPOT"], "diffuse_factor")):
        studio.key(data, path, {1: 1, 30: 2})
    for kind in ("AREA", "SUN"):
        studio.key(lights[kind], "energy", {1: 1, 30: 2})
    map_props.mark(scene, scene.objects)
    result = build.export(scene, tmp_path / "untitled.glb", Options())
    assert {(item.object, item.field) for item in result.warnings} == {
        *(("POINT", "data.energy"), ("SPOT", "diffuse_factor"), ("AREA", "data.energy")),
        *(("Eye", "dof.focus_distance"), ("Eye", "data.shift_y")),
    }
    assert player.run(tmp_path, "return map.props.get('point').light.intensity") == 0
    assert validator_errors(tmp_path / "untitled.glb") == []


@pytest.mark.parametrize("key", ["light", "camera"])
def test_a_keyed_light_or_camera_comes_back_as_one(scene, tmp_path, key):
    obj = lamp(**ASKEW) if key == "light" else link("Lamp", bpy.data.cameras.new("Eye"), **ASKEW)
    obj["shot"] = 3
    build.dash(obj)
    map_props.mark(scene, [obj])
    before = export(tmp_path)["props"]["lamp"]
    scene = imported(tmp_path)
    after = export(tmp_path / "again")["props"]["lamp"]
    assert (list(after), after["extras"]) == (list(before), {"shot": 3})
    assert after[key]["type"] == before[key]["type"]
    assert_placed_as_in_blender(tmp_path, scene.objects["lamp"])
