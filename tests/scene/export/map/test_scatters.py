"""Scatters arrive in the map, in the scene's GLB and in the runtime."""

import json

import bpy
import build
import jsonschema
import numpy as np
import player
import pytest
import scatters
import studio
from build import load, lopsided
from glb import Glb
from maps import all_vertices, cloud_gap, contents, export
from outside import ROOT, validator_errors
from scatters import KINDS, apart, by_nodes, by_particles, drawn, hidden
from snapshot import snapshot

from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

SWAY = {"kind": "sway", "angleRadians": 0.3, "axis": [1, 2, 0.5], "pivot": [0.1, 0.2, 0.3]}
GUSTS = {"gustRadians": 0.4, "gustDirection": [3, 1], "gustWavelength": 9}
FLOAT = {"kind": "float", "height": 0.2, "rollRadians": 0.3, "pivot": [0, 0.5, 0]}
PLACE = {"location": (3, -2, 0.5), "rotation_euler": (0.1, 0, 0.7), "scale": (1.5, 1.5, 1.5)}
INSTANCING = "EXT_mesh_gpu_instancing"


def clump():
    """A collection of two meshes with two materials, one of them mirrored, about an offset."""
    stem = lopsided("Stem", location=(1, 0, 0), rotation_euler=(0, 0.3, 0))
    leaf = lopsided("Leaf", parent=stem, location=(0, 0, 1), scale=(-0.5, 0.5, 0.5))
    leaf.data.materials.append(bpy.data.materials.new("Green"))
    made = apart("Clump", stem, leaf)
    made.instance_offset = 1, 0.5, 0
    return made


def gpu_counts(glb):
    instanced = (node["extensions"][INSTANCING] for node in glb.nodes if "extensions" in node)
    return [glb.json["accessors"][item["attributes"]["SCALE"]]["count"] for item in instanced]


def warnings_of(folder):
    return {(problem.code, problem.object) for problem in studio.export(folder)[0].warnings}


@pytest.mark.every_version
def test_513_plants_are_513_instances_of_one_model(scene, tmp_path):
    by_nodes(hidden(lopsided("Plant")), 513)
    load({"Field": {"prop": {}}})
    before = snapshot()
    layout = export(tmp_path)
    assert snapshot() == before
    jsonschema.validate(layout, json.loads((ROOT / "docs/map.schema.json").read_bytes()))
    field = layout["props"]["field"]
    assert (layout["version"], "model" in field) == (2, False)
    assert [(item["model"], item["count"]) for item in field["scatter"]["groups"]] == [
        ("assets/plant.glb", 513)
    ]
    assert list(contents(tmp_path)) == ["assets/plant.glb", "untitled.glb", "untitled.map.json"]
    assert len(contents(tmp_path)["untitled.map.json"]) < 50 * 513
    assert gpu_counts(Glb(tmp_path / "untitled.glb")) == [513]
    assert validator_errors(tmp_path / "untitled.glb") == []


@pytest.mark.every_version
@pytest.mark.parametrize("kind", KINDS)
def test_the_runtime_and_the_scenes_clip_show_what_blender_does(scene, tmp_path, kind):
    source = hidden(lopsided()) if kind == "nodes" else clump()
    field = KINDS[kind](source, **PLACE)
    lopsided("Fence", parent=field, location=(1, 1, 0))
    load({"Field": {"prop": {}, "idleMotion": SWAY | GUSTS}})
    assert studio.export(tmp_path)[1] == []
    assert player.gap_to_blender(tmp_path, name="ours.map.json") < 1e-3
    glb = Glb(tmp_path / "ours.glb")
    scene.frame_set(20)
    assert cloud_gap(player.in_blender(glb.vertices("Scene", 19 / 24)), all_vertices()) < 1e-3
    assert glb.times("Scene")[-1] == pytest.approx(6)
    assert validator_errors(tmp_path / "ours.glb") == []


def test_a_large_scatter_has_its_motion_in_the_scenes_glb_for_the_runtime(scene, tmp_path):
    by_nodes(hidden(lopsided()), 251, **PLACE)
    load({"Field": {"idleMotion": SWAY | GUSTS}})
    assert warnings_of(tmp_path) == {("scatter-not-keyed", "Field")}
    assert gpu_counts(Glb(tmp_path / "ours.glb")) == [251]
    assert player.gap_to_blender(tmp_path, [33.5], "ours.glb") < 1e-3
    studio.set_options(export_gpu_instances=False)
    assert warnings_of(tmp_path) == set()
    assert len(Glb(tmp_path / "ours.glb").clips["Scene"]) == 2 * 251


@pytest.mark.parametrize(("kind", "scale"), [("particles", (3, 5, 1)), ("nodes", (-2, 1, 3))])
def test_an_unevenly_scaled_or_mirrored_scatter_is_exact(scene, tmp_path, kind, scale):
    field = KINDS[kind](hidden(lopsided()), **PLACE | {"scale": scale})
    field.show_instancer_for_render = False
    load({"Field": {"prop": {}, "idleMotion": SWAY | GUSTS}})
    assert "model" not in export(tmp_path)["props"]["field"]
    assert player.gap_to_blender(tmp_path) < 1e-3


def test_instances_float_on_the_sea_and_go_along_with_a_boat_or_with_keys(scene, tmp_path):
    plant = hidden(lopsided())
    by_nodes(plant, name="Pads", **PLACE)
    by_particles(plant, name="Moss", parent=lopsided("Boat", location=(9, 0, 0)))
    by_nodes(plant, 7, name="Rivets", location=(0, 9, 0))
    build.dash(by_nodes(plant, 8, name="Cart", location=(0, -9, 0)))
    build.link("Water")
    load(
        {
            "Water": {"sea": {"preset": "rough"}},
            "Pads": {"prop": {}, "idleMotion": FLOAT, "eachInstance": True},
            "Boat": {"prop": {}, "idleMotion": FLOAT},
            "Moss": {"idleMotion": SWAY | GUSTS},
            "Rivets": {"prop": {}, "idleMotion": FLOAT, "eachInstance": False},
            "Cart": {"prop": {}, "idleMotion": SWAY},
        }
    )
    props = export(tmp_path)["props"]
    assert (props["pads"]["scatter"]["sea"], props["moss"]["parent"]) == (0, "boat")
    assert player.gap_to_blender(tmp_path, [1, 14, 33]) < 1e-3


@pytest.mark.every_version
def test_an_export_has_all_that_renders_where_the_viewport_shows_less(scene, tmp_path):
    plants = apart("Plants", lopsided("Fern"), build.cube("Rock"))
    field = by_nodes(plants, 40, viewport_share=0.25)
    lawn = by_particles(hidden(build.cube("Blade", 2)), 30, "Lawn")
    lawn.particle_systems[0].settings.display_percentage = 10
    assert (len(drawn(field)), len(drawn(lawn)) < 10) == (10, True)
    load({"Field": {"prop": {}}, "Lawn": {"prop": {}}})
    groups = (
        item for prop in export(tmp_path)["props"].values() for item in prop["scatter"]["groups"]
    )
    assert {item["model"]: item["count"] for item in groups} == {
        "assets/fern.glb": 20,
        "assets/rock.glb": 20,
        "assets/blade.glb": 30,
    }


def test_copies_of_a_tree_share_their_leaves_in_one_model_of_version_1(scene, tmp_path):
    tree = by_nodes(hidden(lopsided("Leaf")), name="Tree")
    scene.collection.objects.link(copy := tree.copy())
    copy.location.x = 20
    scatters.instance(
        apart("Kit", by_nodes(bpy.data.objects["Leaf"], 5, name="Bush")), location=(0, 20, 0)
    )
    load({name: {"prop": {}} for name in ("Tree", copy.name, "Instance")})
    layout = export(tmp_path)
    assert layout["version"] == 1
    assert sorted(prop["model"] for prop in layout["props"].values()) == [
        "assets/instance.glb",
        *["assets/tree.glb"] * 2,
    ]
    assert player.gap_to_blender(tmp_path, [1]) < 1e-3
    assert validator_errors(tmp_path / "assets/tree.glb") == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_baked_scatter_exports_as_the_live_one(scene, tmp_path, kind):
    KINDS[kind](hidden(lopsided()), **PLACE)
    load({"Field": {"prop": {}, "idleMotion": SWAY}})
    export(tmp_path / "live")
    bpy.ops.swaykit.bake()
    export(tmp_path / "baked")
    assert contents(tmp_path / "baked") == contents(tmp_path / "live")


@pytest.mark.every_version
@pytest.mark.parametrize("kind", KINDS)
def test_import_brings_a_scatter_back_in_motion(scene, tmp_path, kind):
    KINDS[kind](hidden(lopsided()) if kind == "nodes" else clump(), **PLACE)
    load({"Field": {"prop": {}, "idleMotion": SWAY | GUSTS}})
    first = export(tmp_path / "first")
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "first/untitled.map.json"))
    assert player.gap_to_blender(tmp_path / "first") < 1e-3
    second = export(tmp_path / "second")
    for layout in (first, second):
        for group in layout["props"]["field"]["scatter"]["groups"]:
            del group["positions"], group["rotations"], group["scales"]
    assert second == first
    assert player.gap_to_blender(tmp_path / "second", [14]) < 1e-3


def test_what_instances_lose_is_warned_of(scene, tmp_path):
    build.dash(fan := lopsided("Fan", parent=lopsided("Mill")))
    by_nodes(apart("Kit", fan.parent, fan), name="Mills")
    by_nodes(apart("Lamps", build.link("Bulb", bpy.data.lights.new("Bulb", "POINT"))), name="Lamps")
    group, add, geometry = scatters.node_group()
    drift = add(
        "GeometryNodeTranslateInstances", {0: geometry, 2: add("GeometryNodeInputSceneTime")[0]}
    )
    add("NodeGroupOutput", {0: drift[0]})
    by_nodes(lopsided(), name="Drift").modifiers.new("Drift", "NODES").node_group = group
    rain = by_particles(bpy.data.objects["Thing"], name="Rain")
    rain.particle_systems[0].settings.type = "EMITTER"
    load({lopsided("Bare").name: {"idleMotion": SWAY, "eachInstance": True}})
    assert warnings_of(tmp_path) == {
        *(("instances-changed", name) for name in ("Mills", "Lamps", "Drift")),
        ("particles-left-out", "Rain"),
        ("no-instances", "Bare"),
    }
    assert np.isfinite(Glb(tmp_path / "ours.glb").vertices()).all()


@pytest.mark.parametrize("kind", scatters.KINDS)
def test_instances_show_the_members_and_materials_that_render(scene, tmp_path, kind):
    trunk, leaves, proxy = build.lopsided("Trunk"), build.cube("Leaves"), build.cube("Proxy", 9)
    leaves.data.materials.append(bpy.data.materials.new("Green"))
    slot = leaves.material_slots[0]
    slot.link, slot.material = "OBJECT", bpy.data.materials.new("Autumn")
    leaves.hide_viewport = proxy.hide_render = True
    tree = scatters.apart("Tree", trunk, leaves, proxy)
    source = scatters.apart("Trees", scatters.instance(tree)) if kind == "nodes" else tree
    map_props.mark(scene, [scatters.KINDS[kind](source)])
    (group,) = export(tmp_path)["props"]["field"]["scatter"]["groups"]
    model = Glb(tmp_path / group["model"])
    assert [material["name"] for material in model.json["materials"]] == ["Autumn"]
    assert np.ptp(model.vertices(), axis=0).max() < 3
    assert (leaves.hide_viewport, proxy.hide_viewport) == (True, False)
    trunk.hide_render = leaves.hide_render = True
    assert "scatter" not in export(tmp_path)["props"]["field"]
    assert len(Glb(tmp_path / "untitled.glb").json.get("meshes", ())) == (kind == "particles")


@pytest.mark.parametrize("loss", ["bends", "sways", "realized", "collider"])
def test_what_is_lost_inside_instances_is_told(scene, tmp_path, loss):
    plant = build.lopsided("Plant")
    group, add, points = scatters.node_group()
    shown = add("GeometryNodeCollectionInfo", {0: build.collection("Plants", plant)})[0]
    inputs = {"Points": points, "Instance": shown}
    if loss == "bends":
        bent = {0: add("GeometryNodeRealizeInstances", {0: shown})[0]}
        bent["Offset"] = add("GeometryNodeInputSceneTime")[0]
        inputs["Instance"] = add("GeometryNodeSetPosition", bent)[0]
    elif loss == "sways":
        build.idle(plant, "sway")
    elif loss == "realized":
        inputs["Selection"] = add("GeometryNodeIsViewport")[0]
    else:
        plant.swaykit_collider = True
    made = add("GeometryNodeInstanceOnPoints", inputs)[0]
    made = add("GeometryNodeRealizeInstances", {0: made})[0] if loss == "realized" else made
    add("NodeGroupOutput", {0: made})
    field = build.cube("Field", 6)
    field.modifiers.new("Scatter", "NODES").node_group = group
    map_props.mark(scene, [field])
    result = build.export(scene, tmp_path / "a.glb", Options())
    if loss == "collider":
        assert "a collider or a marker in a scatter" in result.left_out[-1].reason
    else:
        assert [(item.code, item.object) for item in result.warnings] == [
            ("instances-changed", "Field")
        ]
