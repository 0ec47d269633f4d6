import json

import bpy
import build
import numpy as np
import pytest
import studio
from glb import Glb, to_blender
from outside import validator_errors
from studio import export, save, set_options, stage

from swaykit.addon.errors import SwaykitError
from swaykit.addon.scene.clips.clip_jobs import Options

DRACO = "export_draco_mesh_compression_enable"
RICH = {
    **dict.fromkeys(("export_cameras", "export_lights", "export_extras"), True),
    **dict.fromkeys(("export_tangents", "export_attributes", "export_all_influences"), True),
    "export_image_format": "WEBP",
    "export_copyright": "The Studio",
}
ONE_CLIP = {"export_animation_mode": "SCENE", "export_anim_scene_split_object": False}


def write_preset(path, **options):
    lines = ["import bpy", "op = bpy.context.active_operator", ""]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "\n".join(lines + [f"op.{name} = {value!r}" for name, value in options.items()])
    )
    return str(path)


def has_draco():
    import io_scene_gltf2

    return io_scene_gltf2.is_draco_available()


@pytest.mark.parametrize(
    "options",
    [
        pytest.param(RICH, marks=pytest.mark.every_version),
        {},
        RICH | {"export_yup": False},
        {"export_hierarchy_flatten_objs": True},
        {"export_def_bones": True, "export_materials": "NONE", "export_normals": False},
        {"export_hierarchy_full_collections": True, "export_leaf_bone": True},
        {"export_gpu_instances": True},
        {DRACO: True},
    ],
    ids=lambda options: "+".join(list(options)[-2:]),
)
def test_the_export_equals_blenders_own_with_the_same_settings(scene, tmp_path, options):
    stage()
    save(**options)
    ours, warnings = export(tmp_path)
    theirs = studio.blenders_export(tmp_path, **options, **ONE_CLIP)
    is_lacking = DRACO in options and not has_draco()
    assert warnings == [("gltf-option-overruled", DRACO)] * is_lacking
    assert studio.at_rest(ours) == pytest.approx(studio.at_rest(theirs), abs=2e-5)
    if "export_gpu_instances" in options:  # Blender's own clip then points at the wrong nodes.
        assert ours.value("Scene", "Rig", "translation", 1) == pytest.approx((1, 0.5, -2))
        assert "EXT_mesh_gpu_instancing" in ours.json["extensionsUsed"]
    else:
        assert studio.worst_motion_gap(ours, "Scene", theirs, "Scene", 1 / 24) < 1e-4
    if options == RICH or DRACO in options:
        assert validator_errors(ours.path) == []


@pytest.mark.every_version
@pytest.mark.parametrize("name", ["export_hierarchy_flatten_bones", "export_def_bones"])
def test_a_skeleton_that_the_exporter_would_break_still_moves_as_shown(scene, tmp_path, name):
    scene.frame_end = 9
    rig = build.tail()
    rig.data.bones["root"].use_deform = False
    build.cube("Hat", parent=rig, parent_type="BONE", parent_bone="root")
    save(**{name: True})
    glb, warnings = export(tmp_path)
    is_flat = glb.parents[glb.numbers["b4"]] == glb.numbers["Rig"]
    # Blender 4.2 breaks the flat skeleton, and later versions break the one of deform bones.
    is_broken = (name == "export_def_bones") == (bpy.app.version >= (4, 5))
    assert warnings == [("gltf-option-overruled", name)] * is_broken
    assert is_flat == (name == "export_hierarchy_flatten_bones" and not is_broken)
    shown = build.play(rig, [9], build.bone_matrices)[0, -1, :3, 3]
    assert to_blender(glb.world("Scene", "b4", 8 / 24)[:3, 3]) == pytest.approx(shown, abs=1e-4)
    assert "Hat" in glb.numbers


def test_a_real_robot_equals_blenders_own_export(scene, tmp_path, rigs):
    bpy.ops.wm.open_mainfile(filepath=str(rigs / "RobotExpressive.blend"))
    kept = ("Robot_Death", "Robot_Jump")  # Blender takes 3 s over all 14 clips.
    bpy.data.batch_remove([action for action in bpy.data.actions if action.name not in kept])
    options = {"export_apply": False, "use_renderable": False, "export_tangents": True}
    save(**options)
    ours, warnings = export(tmp_path)
    theirs = studio.blenders_export(tmp_path, **options)
    assert warnings == [("gltf-exporter-warning", "export_all_influences")]
    assert studio.at_rest(ours) == pytest.approx(studio.at_rest(theirs), abs=2e-5)
    assert ours.clips.keys() == theirs.clips.keys()
    for clip in theirs.clips:
        assert studio.worst_motion_gap(ours, clip, theirs, clip) < 1e-4, clip
    assert validator_errors(ours.path) == []


def test_a_preset_overrules_saved_settings_and_the_setup_file_overrules_both(scene, tmp_path):
    stage()
    save(export_cameras=1, export_lights=True, export_copyright="Saved", export_tangents=True)
    preset = write_preset(tmp_path / "p.py", export_lights=False, export_copyright="Preset")
    set_options(export_copyright="Setup")
    glb, warnings = export(tmp_path, gltf_preset=preset)
    assert (warnings, glb.json["asset"]["copyright"]) == ([], "Setup")
    assert "Camera" in glb.numbers
    assert "Lamp" not in glb.numbers


def test_a_whole_preset_at_blenders_defaults_gives_no_warning(scene, tmp_path, monkeypatch):
    stage()
    defaults = bpy.ops.export_scene.gltf.get_rna_type().properties
    options = {
        item.identifier: item.default
        for item in defaults
        if item.identifier not in ("rna_type", "export_format")
    }
    options |= {"filepath": "C:\\game\\hero.glb", "export_format": "GLB", "export_cameras": True}
    write_preset(tmp_path / "scripts/presets/operator/export_scene.gltf/Our_Game.py", **options)
    folder = bpy.context.preferences.filepaths.script_directories.new()
    folder.directory = str(tmp_path / "scripts")
    try:
        build.load(scene={"gltfPreset": "our game"})
        glb, warnings = export(tmp_path)
        with pytest.raises(SwaykitError, match='the nearest is "Our_Game"'):
            export(tmp_path, gltf_preset="Our Gmae")
    finally:
        bpy.context.preferences.filepaths.script_directories.remove(folder)
    assert (warnings, "Camera" in glb.numbers) == ([], True)


def test_a_preset_is_never_run(scene, tmp_path):
    build.cube()
    preset, witness = tmp_path / "preset.py", tmp_path / "ran"
    preset.write_text(f"op.export_copyright = 'Us'\nopen({str(witness)!r}, 'w')\nop.x = len('a')")
    glb, warnings = export(tmp_path, gltf_preset=str(preset))
    assert not witness.exists()
    assert (warnings, glb.json["asset"]["copyright"]) == (
        [("gltf-preset-code", "gltfPreset")],
        "Us",
    )
    for content in (b"op.a = (", b"\xff\0", b"op.a = " + b"[" * 9000):
        preset.write_bytes(content)
        with pytest.raises(SwaykitError, match=r"preset\.py: not a preset"):
            export(tmp_path, gltf_preset=str(preset))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("export_tangent", True, 'the nearest is "export_tangents"'),
        ("export_tangents", "yes", "true or false"),
        ("export_image_format", "WEPB", 'the nearest is "WEBP"'),
        ("export_image_quality", 500, "from 0 to 100"),
    ],
)
def test_a_bad_option_warns_if_saved_and_is_an_error_in_a_setup_file(
    scene, tmp_path, name, value, words
):
    build.cube()
    save(**{name: value})
    glb, warnings = export(tmp_path)
    assert warnings == [("gltf-option-ignored", name)]
    assert words in str(glb.warnings[0])
    set_options(**{name: value})
    with pytest.raises(SwaykitError, match=f"gltfOptions.{name}: .*{words}"):
        export(tmp_path)


def test_options_that_would_break_the_motion_are_overruled_by_name(scene, tmp_path):
    stage()
    build.idle(bpy.data.objects["Post"], "sway")
    expected = export(tmp_path)[0].path.read_bytes()
    options = {"export_skins": False, "export_armature_object_remove": True}
    options |= {"export_gpu_instances": True, "export_frame_step": 5, "export_use_gltfpack": True}
    options |= {"export_format": "GLTF_SEPARATE", "export_rest_position_armature": False}
    save(**options)
    glb, warnings = export(tmp_path)
    assert sorted(warnings) == [("gltf-option-overruled", name) for name in sorted(options)]
    assert glb.path.read_bytes() == expected


def test_clips_can_be_turned_off_but_a_saved_off_is_warned_of(scene, tmp_path):
    build.dash(build.cube())
    save(export_animations=False)
    glb, warnings = export(tmp_path)
    assert (glb.clips, warnings) == ({}, [("clips-left-out", "export_animations")])
    set_options(export_animations=False)
    assert export(tmp_path)[1] == []


def test_swaykits_defaults_are_named_where_saved_settings_would_give_another_file(scene, tmp_path):
    build.cube().modifiers.new("Array", "ARRAY")
    build.cube("Unseen", hide_render=True)
    assert export(tmp_path)[1] == []
    save(export_extras=True)
    names = ("export_apply", "use_renderable")
    assert export(tmp_path)[1] == [("gltf-default-differs", name) for name in names]


@pytest.mark.every_version
def test_extras_have_the_artists_properties_and_none_of_swaykits(scene, tmp_path):
    rig = build.tail()
    rig["team"] = rig.data.bones["b1"]["team"] = "red"
    build.idle(build.cube(), "float")
    set_options(export_extras=True)
    glb, _ = export(tmp_path)
    assert "swaykit" not in json.dumps(glb.json)
    assert glb.nodes[glb.numbers["Rig"]]["extras"] == {"team": "red"}
    assert "extras" not in glb.nodes[glb.numbers["Cube"]]


@pytest.mark.parametrize("options", [{DRACO: True}, {"export_yup": False}])
def test_a_sea_keeps_its_waves(scene, tmp_path, options):
    bpy.ops.mesh.primitive_plane_add(size=4, rotation=(0, 0, 0.5))
    build.load({"Plane": {"sea": {"waves": [{"amplitude": 0.3, "wavelength": 9}]}}})
    expected = export(tmp_path)[0].vertices("Scene", 0.7)
    set_options(**options)
    glb, warnings = export(tmp_path)
    assert warnings == [("gltf-option-overruled", DRACO)] * (DRACO in options)
    vertices = glb.vertices("Scene", 0.7)
    vertices = vertices if DRACO in options else vertices[:, [0, 2, 1]] * (1, 1, -1)
    assert np.ptp(expected[:, 1]) > 0.1
    assert np.sort(vertices, axis=0) == pytest.approx(np.sort(expected, axis=0), abs=1e-5)


def test_map_models_keep_the_studios_choices_and_name_what_they_lose(scene, tmp_path):
    _, crate, camera = stage()
    studio.key(camera.data, "lens", {1: 30, 9: 60})
    other = build.link("Other", bpy.data.objects["Post"].data)
    twin = build.link("Twin", other.data)
    twin["loot"] = "none"
    build.load({obj.name: {"prop": {}} for obj in (crate, other, twin)})
    plain, _ = export(tmp_path)
    set_options(**RICH, export_yup=False, **{DRACO: has_draco()})
    _, warnings = export(tmp_path, Options(loop=True))
    lost = [DRACO] * has_draco() + ["export_yup"]
    assert warnings == [("gltf-option-not-in-models", name) for name in lost]
    model = Glb(tmp_path / "assets/crate.glb")
    props = json.loads((tmp_path / "ours.map.json").read_bytes())["props"]
    assert props["crate"]["extras"] == {"loot": "gold"}
    assert model.json["materials"][0]["extras"] == {"surface": {"source": 7}}
    assert model.json["asset"]["copyright"] == "The Studio"
    assert "EXT_texture_webp" in model.json["extensionsRequired"]
    assert (None, "/cameras/0/perspective/yfov") in model.clips["Scene"]
    assert model.json["animations"][0]["extras"] == {"loop": True}
    crate_mesh = model.json["meshes"][model.nodes[model.numbers["Crate"]]["mesh"]]
    assert {"TANGENT", "_WIND"} <= crate_mesh["primitives"][0]["attributes"].keys()
    post = plain.world("Scene", "Post", 0.2)[:3, 3] - (2, 0, 0)
    assert model.world("Scene", "Post", 0.2)[:3, 3] == pytest.approx(post, abs=1e-5)
    assert "extras" not in props["other"]
    assert props["twin"]["extras"] == {"loot": "none"}
    assert validator_errors(tmp_path / "assets/crate.glb") == []
