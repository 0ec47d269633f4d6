"""Fuzzes the readers through their operators."""

import json
import random

import bpy
import build
import maps
import pytest
import small_level
from damage import TIMES, corrupted, damaged, glb_bytes, mutated, refusal
from glb import Glb
from outside import ROOT

from swaykit.addon.formats.preset_library import IDLE, SPRINGS, Library
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props
from swaykit.operators import presets

SETUP = json.loads((ROOT / "tests/samples/setup-v1.json").read_bytes())
SETUP["scene"]["loop"] = False  # A loop takes many laps to play.


def fuzz(tries, path, make, read, capfd):
    """Each try starts from the open scene. What is read must play, and save as a valid setup."""
    start, saved, taken = str(path.with_name("start.blend")), path.with_name("saved.txt"), 0
    bpy.context.scene.frame_end = 3
    bpy.ops.wm.save_as_mainfile(filepath=start)
    for seed in range(tries * TIMES):
        path.write_bytes(make(random.Random(seed)))
        try:
            if told := read():
                assert str(path.parent) in told
            else:
                taken += 1
                bpy.context.scene.frame_set(2)
                bpy.ops.swaykit.save_setup(filepath=str(saved))
                bpy.ops.swaykit.load_setup(filepath=str(saved))
                bpy.ops.wm.open_mainfile(filepath=start)
            printed = "".join(capfd.readouterr())
            assert "Traceback" not in printed, printed
        except Exception as error:
            error.add_note(f"With the seed {seed}")
            raise
    assert 0 < taken < tries * TIMES


def test_a_damaged_setup_is_applied_whole_or_not_at_all(scene, tmp_path, capfd):
    build.tail()
    for name in ("Bøje 浮標", "Sign", "Hat"):
        build.link(name)
    path = tmp_path / "my setup.json"

    def read():
        return refusal(bpy.ops.swaykit.load_setup, filepath=str(path))

    fuzz(60, path, lambda rng: damaged(SETUP, rng), read, capfd)


@pytest.mark.parametrize(("kind", "name"), [(SPRINGS, "hair"), (IDLE, "boat")])
def test_a_damaged_preset_is_applied_whole_or_not_at_all(
    scene, tmp_path, capfd, monkeypatch, kind, name
):
    monkeypatch.setattr(presets, "library", lambda kind: Library(kind, tmp_path))
    rig = build.tail(count=3)
    rig.select_set(True)
    if kind == SPRINGS:
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
    data = json.loads((ROOT / f"presets/{kind}/{name}.json").read_bytes())
    (tmp_path / kind).mkdir()

    def read():
        return refusal(bpy.ops.swaykit.apply_preset, kind=kind, preset="mine")

    fuzz(30, tmp_path / kind / "mine.json", lambda rng: damaged(data, rng), read, capfd)


def rich_map(folder):
    """One with every key, and its models. The scene is then the artist's, with a clock."""
    rig, boat, sword = build.tail(count=2), build.lopsided("Boat"), build.lopsided("Sword")
    build.skin(rig)
    build.new_action(rig, "Nod")
    for frame, rig.pose.bones["root"].location.x in ((1, 0), (9, 1)):
        rig.pose.bones["root"].keyframe_insert("location", frame=frame)
    rig.animation_data.action = None
    animator = {"action": "Nod", "clock": "Main", "fades": [{"weight": 20}]}
    objects = {
        "Rig": {"animators": [animator], "collider": {"shape": "sphere"}},
        "Boat": {"collider": {"shape": "mesh"}, "tweens": [{"property": "scale", "to": [1, 2, 3]}]},
        "Sword": {"attachment": {"parent": "Rig", "bone": "b1"}},
    }
    build.load(objects, clocks={"Main": {}})
    map_props.mark(bpy.context.scene, [rig, boat, sword])
    made, layout = (
        maps.export(folder),
        json.loads((ROOT / "tests/samples/map-v1.json").read_bytes()),
    )
    layout["props"] |= made["props"] | {
        "hull": made["props"]["boat"],
        "boat": layout["props"]["boat"],
    }
    (animator,) = layout["props"]["rig"]["animators"]
    animator["weightKeys"], animator["clock"]["speedKeys"] = [[0, 50], [1, 9]], [[0, 1], [1, 2]]
    open_file.new_empty_file()
    build.cube("Mine")
    build.load(clocks={"Main": {"speed": 3}})
    return layout


def test_a_damaged_map_is_imported_whole_or_not_at_all(scene, tmp_path, capfd):
    layout, path = rich_map(tmp_path), tmp_path / "my.map.json"

    def read():
        return refusal(bpy.ops.swaykit.import_map, filepath=str(path))

    fuzz(50, path, lambda rng: damaged(layout, rng), read, capfd)


@pytest.mark.every_version
def test_a_damaged_level_is_imported_whole_or_not_at_all(scene, tmp_path, capfd):
    layout, path = small_level.with_models(tmp_path), tmp_path / "my.map.json"
    open_file.new_empty_file()

    def read():
        return refusal(bpy.ops.swaykit.import_map, filepath=str(path))

    fuzz(50, path, lambda rng: damaged(layout, rng), read, capfd)


@pytest.mark.every_version
def test_a_map_leaves_the_scenes_clocks_alone(scene, tmp_path):
    layout, path = rich_map(tmp_path), tmp_path / "my.map.json"
    held = layout["props"]["sword"]["attachment"]
    path.write_text(json.dumps(layout).replace(json.dumps(held), json.dumps(held | {"node": 99})))
    assert "there is no node 99" in refusal(bpy.ops.swaykit.import_map, filepath=str(path))
    path.write_text(json.dumps(layout))
    bpy.ops.swaykit.import_map(filepath=str(path))
    clocks = bpy.context.scene.swaykit.clocks
    assert (clocks.keys(), clocks["Main"].speed) == (["Main", "Main-2"], 3)
    assert bpy.data.objects["rig"].swaykit_animators[0].shared_clock == "Main-2"


def live_model(folder):
    """A GLB with springs and each kind of collider. The scene is then the artist's."""
    build.skin(build.tail(count=3))
    shapes = {"Ball": {"shape": "sphere", "inside": True, "radius": 3}, "Floor": {"shape": "plane"}}
    shapes["Leg"] = {"shape": "capsule", "bone": "root"}
    objects = {name: {"collider": shape | {"parent": "Rig"}} for name, shape in shapes.items()}
    spring = {"gravity": 4, "colliders": list(shapes)}
    build.load(objects | {"Rig": {"springs": dict.fromkeys(("b0", "b1", "b2"), spring)}})
    bpy.context.scene.frame_end = 8
    bpy.ops.swaykit.export(directory=str(folder), springs="live")
    open_file.new_empty_file()
    build.cube("Mine")
    return Glb(folder / "untitled.glb")


@pytest.mark.parametrize("part", ["extensions", "nodes", "bytes"])
def test_damaged_springs_are_imported_whole_or_not_at_all(scene, tmp_path, capfd, part):
    glb, path = live_model(tmp_path), tmp_path / "my model.vrm"

    def make(rng):
        if part == "bytes":
            return corrupted(glb_bytes(glb.json, glb.binary), rng)
        return glb_bytes(mutated(glb.json, rng, lambda gltf: gltf[part]), glb.binary)

    def read():
        told = refusal(bpy.ops.swaykit.import_springs, filepath=str(path))
        if told and "cannot be opened" in told and part == "bytes":
            capfd.readouterr()  # Blender prints its own importer's traceback to the console.
        return told

    fuzz(25, path, make, read, capfd)


@pytest.mark.parametrize(
    ("key", "value"), [("rotation", [1, 0, -1e9, 1]), ("skin", 6), ("mesh", "0"), ("name", "\0")]
)
def test_a_broken_node_is_refused_by_its_path(scene, tmp_path, key, value):
    path = tmp_path / "a.glb"
    path.write_bytes(glb_bytes({"asset": {"version": "2.0"}, "nodes": [{key: value}]}))
    assert f"nodes[0].{key}: must be" in refusal(bpy.ops.swaykit.import_springs, filepath=str(path))


@pytest.mark.every_version
def test_a_model_that_fails_late_leaves_no_light_camera_or_scene(scene, tmp_path, capfd):
    glb, path = live_model(tmp_path), tmp_path / "late.glb"
    gltf, count = glb.json, len(glb.nodes)
    gltf["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 1}}]
    gltf["extensions"]["KHR_lights_punctual"] = {"lights": [{"type": "point"}]}
    gltf["nodes"] += [{"camera": 0}, {"extensions": {"KHR_lights_punctual": {"light": 0}}}]
    gltf["scenes"].append({"nodes": [count, count + 1]})
    gltf["animations"][0]["samplers"][0]["output"] = 999
    path.write_bytes(glb_bytes(gltf, glb.binary))
    bpy.ops.object.mode_set(mode="EDIT")
    assert "cannot be opened" in refusal(bpy.ops.swaykit.import_springs, filepath=str(path))
    capfd.readouterr()
