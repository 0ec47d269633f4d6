import bpy
import build
import numpy as np
import pytest
import studio
from glb import Glb
from outside import validator_errors
from studio import export, key

from swaykit.addon.scene.clips.clip_jobs import Options

DEFAULTS = {"offset": (0, 0), "rotation": 0, "scale": (1, 1), "innerConeAngle": 0}


def assert_plays_what_blender_exports_of_a_frame(tmp_path, count, **options):
    """Compare each pointer channel with Blender's own still export of two frames."""
    studio.save(**options)
    glb, warnings = export(tmp_path)
    pointers = [path for node, path in glb.clips["Scene"] if node is None]
    assert (len(pointers), warnings) == (count, [])
    for frame in (1, 7):
        bpy.context.scene.frame_set(frame)
        still = {"export_animations": False, "export_current_frame": True}
        theirs = studio.blenders_export(tmp_path, **options | still).json
        for light in theirs.get("extensions", {}).get("KHR_lights_punctual", {}).get("lights", ()):
            peak = max(1, *light["color"])  # glTF allows no more than 1, but Blender writes it.
            light |= {
                "color": np.divide(light["color"], peak),
                "intensity": light["intensity"] * peak,
            }
        for pointer in pointers:
            value = theirs
            for part in pointer.split("/")[1:]:
                value = (
                    value[int(part)] if part.isdigit() else value.get(part, DEFAULTS.get(part, {}))
                )
            played = glb.value("Scene", None, pointer, (frame - 1) / 24)
            assert played == pytest.approx(np.ravel(value), rel=1e-4, abs=1e-5), (pointer, frame)
    return glb


@pytest.mark.every_version
@pytest.mark.parametrize(("mode", "first"), [("SPEC", 0), ("COMPAT", 20), ("RAW", 20)])
def test_a_light_plays_with_its_exposure_temperature_and_cone(scene, tmp_path, mode, first):
    scene.frame_end = 9
    light = build.link("Lamp", bpy.data.lights.new("Lamp", "SPOT")).data
    key(light, "energy", {1: first, 9: 100})
    key(light, "color", {1: (1, 0.9, 0.8), 9: (0.5, 1, 1)})
    key(light, "spot_size", {1: 0.5, 9: 1.5})
    if hasattr(light, "exposure"):
        light.use_temperature = True
        key(light, "exposure", {1: 3, 9: 1})
        key(light, "temperature", {1: 2500, 9: 5000})
    options = {"export_lights": True, "export_import_convert_lighting_mode": mode}
    glb = assert_plays_what_blender_exports_of_a_frame(tmp_path, 4, **options)
    assert first or validator_errors(glb.path) == []


@pytest.mark.parametrize("kind", ["POINT", "TEXTURE", "VECTOR"])
def test_a_keyed_mapping_node_becomes_a_texture_transform(scene, tmp_path, kind):
    scene.frame_end = 9
    _, mapping = studio.textured()
    mapping.vector_type = kind
    if kind != "VECTOR":
        key(mapping.inputs["Location"], "default_value", {1: (0, 0, 0), 9: (1, 0.4, 0)})
    key(mapping.inputs["Rotation"], "default_value", {1: (0, 0, 0), 9: (0, 0, 0.6)})
    key(mapping.inputs["Scale"], "default_value", {1: (1, 1, 1), 9: (3, 3, 1)})
    glb = assert_plays_what_blender_exports_of_a_frame(tmp_path, 3)
    assert kind != "POINT" or validator_errors(glb.path) == []


@pytest.mark.parametrize(("fit", "width"), [("AUTO", 1920), ("AUTO", 500), ("VERTICAL", 1920)])
def test_a_cameras_lens_is_animated(scene, tmp_path, fit, width):
    scene.frame_end, scene.render.resolution_x = 9, width
    near, flat = (build.link(name, bpy.data.cameras.new(name)).data for name in ("Near", "Flat"))
    near.sensor_fit, flat.type = fit, "ORTHO"
    key(near, "lens", {1: 20, 9: 80})
    key(flat, "ortho_scale", {1: 2, 9: 8})
    assert_plays_what_blender_exports_of_a_frame(tmp_path, 3, export_cameras=True)


def test_pointers_can_be_left_out_of_the_scene_and_its_models_with_no_warning(scene, tmp_path):
    crate, mapping = studio.textured()
    key(mapping.inputs["Location"], "default_value", {1: 0, 9: 1}, index=0)
    build.dash(crate)
    build.load({"Crate": {"prop": {}}}, scene={"pointerChannels": False})
    for pointers in (None, True):
        glb, warnings = export(tmp_path, pointers=pointers)
        for file in (glb, Glb(tmp_path / "assets/crate.glb")):
            used = file.json.get("extensionsUsed", ())
            assert ("KHR_animation_pointer" in used, warnings) == (bool(pointers), [])
            assert len(file.clips["Scene"]) == 1 + bool(pointers)


def test_a_clip_has_the_materials_that_it_drives_and_warns_of_other_keys(scene, tmp_path):
    face = build.painted_face("Face")
    inputs = face.active_material.node_tree.nodes["Principled BSDF"].inputs
    key(face, "location", {1: 0, 9: 0.8}, index=0)
    key(inputs["Metallic"], "default_value", {1: 0, 9: 1})
    driver = inputs["Roughness"].driver_add("default_value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = face, "location[0]"
    glb, warnings = export(tmp_path, Options(actions=("FaceAction",)))
    pointer = "/materials/0/pbrMetallicRoughness/roughnessFactor"
    assert glb.value("FaceAction", None, pointer, 4 / 24) == pytest.approx(0.4)
    assert warnings == [("animation-not-carried", "")]
