import bpy
import build
import pytest
import studio
from outside import validator_errors
from studio import export, key


@pytest.mark.every_version
def test_a_missing_texture_is_named(scene, tmp_path):
    crate, _ = studio.textured()
    image = bpy.data.images.new("Wood", 4, 4)
    image.source, image.filepath = "FILE", str(tmp_path / "gone/wood.png")
    crate.active_material.node_tree.nodes["Image Texture"].image = image
    glb, warnings = export(tmp_path)
    assert warnings == [("missing-image", "Wood")]
    assert "wood.png" in str(glb.warnings[0])
    assert validator_errors(glb.path) == []


def test_each_keyed_thing_that_gltf_lacks_is_named(scene, tmp_path):
    scene.frame_end = 9
    crate, _ = studio.textured()
    key(
        crate.active_material.node_tree.nodes["Principled BSDF"].inputs["IOR"],
        "default_value",
        {1: 1, 9: 2},
    )
    key(build.cube("Blinks"), "hide_render", {1: False, 5: True}, "CONSTANT")
    key(build.cube("Appears"), "hide_render", {1: True, 5: False}, "CONSTANT")
    key(build.cube("Grows").modifiers.new("Array", "ARRAY"), "count", {1: 1, 9: 4})
    build.cube("Ripples").modifiers.new("Wave", "WAVE")
    key(build.link("Camera", bpy.data.cameras.new("Camera")).data, "lens", {1: 20, 9: 50})
    build.link("Smoke", bpy.data.volumes.new("Smoke"))
    glb, _ = export(tmp_path)
    assert {problem.object: problem.field for problem in glb.warnings if problem.object} == {
        "Crate": 'nodes["Principled BSDF"].inputs[3].default_value',
        "Blinks": "hide_render",
        "Appears": "hide_render",
        "Grows": 'modifiers["Array"].count',
        "Ripples": 'modifiers["Wave"]',
        "Camera": "export_cameras",
        "Smoke": "type",
    }


def test_a_switch_is_warned_of_only_once_it_is_animated(scene, tmp_path):
    rig, cube = build.link("Controls"), build.cube()
    rig["copies"] = 2
    build.dash(rig)
    driver = cube.modifiers.new("Array", "ARRAY").driver_add("count").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = rig, '["copies"]'
    key(cube, "hide_render", {1: False, 9: False})
    assert export(tmp_path)[1] == []
    for frame in (1, 9):
        rig["copies"] = frame
        rig.keyframe_insert('["copies"]', frame=frame)
    assert export(tmp_path)[1] == [("animation-not-carried", 'modifiers["Array"].count')]


@pytest.mark.every_version
def test_the_exporters_own_warnings_reach_the_user(scene, tmp_path):
    skin = build.skin(build.tail())
    for group in skin.vertex_groups:
        group.add([0], 0.2, "REPLACE")
    glb, warnings = export(tmp_path)
    assert warnings == [("gltf-exporter-warning", "export_all_influences")]
    assert "more than 4 joint" in str(glb.warnings[0])
    studio.set_options(export_all_influences=True)
    assert export(tmp_path)[1] == []
