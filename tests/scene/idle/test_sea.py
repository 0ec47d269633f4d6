import shutil

import bpy
import build
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, idle, link, load, plain, play, world
from glb import Glb, to_blender
from maps import shown_vertices
from outside import validator_errors

from swaykit.addon.formats import presets
from swaykit.addon.motion.settings import SEAS
from swaykit.addon.scene.load import scene_setup
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.panels.overlays import lines as overlays

WAVE = {"amplitude": 0.3, "wavelength": 12, "periodSeconds": 2, "direction": [3, 4]}
STILL = {"height": 0, "rollRadians": 0, "pitchRadians": 0}
FRAMES = np.arange(1, 50)


def height(x, y, frame):
    return 0.3 * np.sin(2 * np.pi * ((0.6 * x + 0.8 * y) / 12 - (frame - 1) / 48))


def sea(name="Water", mesh=False, wave=WAVE, **values):
    if mesh:
        bpy.ops.mesh.primitive_plane_add(size=12)
    obj = bpy.context.object if mesh else link(name)
    for key, value in (values | {"name": name}).items():
        setattr(obj, key, value)
    load({obj.name: {"sea": {"waves": [wave]}}})
    return obj


def raft(location=(2, 1, 0), **settings):
    obj = link("Raft", location=location)
    idle(obj, "float", **STILL | settings)
    return obj


def swell(obj):
    return np.ptp(play(obj, FRAMES, world)[:, 2, 3]) / 2


def reason(obj):
    build.shown(obj)
    return CONTROLLER.current(bpy.context.scene).stack.idle.evaluator.assignments[obj].reason


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 3, 2), (-1, 1, 1)])
def test_a_float_takes_the_height_and_the_normal_of_the_surface(scene, scale):
    sea(location=(5, 5, 1))
    obj = raft((2, 1, 1.5))
    obj.rotation_euler.z, obj.scale = 1, scale
    poses = play(obj, FRAMES, world)
    assert poses[:, 2, 3] == pytest.approx(1.5 + height(2, 1, FRAMES), abs=1e-5)
    level = height(2, 1, FRAMES)
    normals = np.stack([level - height(2.0001, 1, FRAMES), level - height(2, 1.0001, FRAMES)], 1)
    assert poses[:, :2, 2] / poses[:, 2:3, 2] == pytest.approx(normals / 0.0001, abs=1e-4)
    assert_bakes_as_previewed(obj, read=world)


def test_waves_add_to_a_floats_own_rise_and_follow_it_as_it_sails(scene):
    obj = raft(height=0.1)
    build.dash(obj, by=(9, 0, 0))
    frames = np.array([40, 7.5, 12, 3])
    own = play(obj, frames, world)
    sea()
    lifts = play(obj, frames, world)[:, 2, 3] - own[:, 2, 3]
    assert lifts == pytest.approx(height(own[:, 0, 3], 1, frames), abs=1e-5)
    assert_bakes_as_previewed(obj, read=world)


@pytest.mark.parametrize(("z", "rides"), [(3, True), (-1, True), (3.01, False), (-1.01, False)])
@pytest.mark.every_version
def test_it_is_afloat_within_two_meters_of_the_level(scene, z, rides):
    sea(location=(0, 0, 1))
    obj = raft((2, 1, z))
    assert swell(obj) == pytest.approx(0.3 * rides, abs=2e-3)
    assert ("Rides the waves" if rides else "2.01 m") in reason(obj)


@pytest.mark.every_version
def test_the_waves_switch_and_a_sway_keep_off_the_sea(scene):
    sea()
    obj, sign = raft(waves=False), link("Sign")
    idle(sign, "sway")
    assert swell(obj) == swell(sign) == 0
    assert "Ride Waves is off" in reason(obj)


@pytest.mark.parametrize("shape", ["sphere", "capsule", "box", "plane", "mesh"])
@pytest.mark.every_version
def test_ground_above_the_water_keeps_a_float_off_the_waves(scene, shape):
    sea()
    island = build.cube("Island", 1, location=(2, 1, -0.05), scale=(3, 3, 3))
    if shape == "plane":
        island.location.z, island.rotation_euler.y = 0.1, 0.2
    load({"Island": {"collider": {"shape": shape, "group": "world"}}})
    dry, wet = raft((2.1, 1, 0.5)), raft((7, 1, 0.5))
    assert (swell(dry), swell(wet)) == pytest.approx((0, 0.3), abs=2e-3)
    assert '"Island" is above the water' in reason(dry)
    island.location.z -= 2
    assert swell(dry) == pytest.approx(0.3, abs=2e-3)
    island.location.z += 2
    island.swaykit_collider_group = "none"
    scene.objects["Water"].swaykit_meshes_are_land = False
    assert swell(dry) == pytest.approx(0.3, abs=2e-3)


def test_a_floats_own_deck_is_no_ground(scene):
    sea()
    build.cube("Boat", 2)
    deck = {"shape": "mesh", "group": "world"}
    load({"Boat": {"collider": deck, "idleMotion": {"kind": "float"} | STILL}})
    assert swell(scene.objects["Boat"]) == pytest.approx(0.3, abs=2e-3)


def test_a_float_rides_the_sea_of_its_collection(scene):
    bay, lake = sea("Bay"), sea("Lake", wave=WAVE | {"amplitude": 0.1})
    a, b, stray = raft(), raft(), raft()
    harbor = build.collection("Harbor", bay)
    build.collection("Boats", a, inside=harbor)
    build.collection("Hills", lake, b)
    assert [swell(obj) for obj in (a, b, stray)] == pytest.approx([0.3, 0.1, 0], abs=2e-3)
    assert "2 seas" in reason(stray)
    harbor.objects.link(stray)
    assert swell(stray) == pytest.approx(0.3, abs=2e-3)
    bpy.data.objects.remove(bay)
    assert swell(a) == pytest.approx(0.1, abs=2e-3)


def assert_drawn(points, frame, level, within=2e-5):
    assert len(points) > 50
    assert points[:, 2] == pytest.approx(level + height(*points.T[:2], frame), abs=within)


@pytest.mark.every_version
def test_the_mesh_shows_the_function_live_and_baked_and_is_saved_untouched(scene, tmp_path):
    scene.frame_start = 1
    sea(mesh=True, location=(1, 2, 3), rotation_euler=(0, 0, 1), scale=(2, 1, 5))
    for frame in (17, 4.5):
        assert_drawn(play(scene.objects["Water"], [frame], shown_vertices)[0], frame, 3)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    shutil.copy(tmp_path / "a.blend", tmp_path / "b.blend")
    with bpy.data.libraries.load(str(tmp_path / "b.blend")) as (saved, _):
        assert not saved.node_groups
    bpy.ops.swaykit.bake()
    bpy.ops.swaykit.bake()
    scene = build.reopen(tmp_path / "a.blend")
    water = scene.objects["Water"]
    assert_drawn(plain(water, [9], shown_vertices)[0], 9, 3)
    assert_drawn(play(water, [9], shown_vertices)[0], 9, 3)
    bpy.ops.swaykit.clear_bake()
    assert len(plain(water, [9], shown_vertices)[0]) == 4
    bpy.ops.swaykit.remove_all()
    build.shown(water)
    assert (len(water.modifiers), len(bpy.data.node_groups), len(water.keys())) == (0, 0, 0)


@pytest.mark.every_version
def test_a_sea_with_no_mesh_is_drawn_in_lines(scene):
    sea(location=(1, 2, 3))
    scene.frame_set(11)
    (lines,) = overlays.sea_lines(CONTROLLER.current(scene))
    assert_drawn(lines.reshape(-1, 3), 11, 3)


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.every_version
def test_the_exported_surface_moves_with_the_floats(scene, tmp_path, baked):
    sea(mesh=True, location=(1, 2, 3), rotation_euler=(0, 0, 1), scale=(2, 1, 5))
    if baked:
        bpy.ops.swaykit.bake()
    bpy.ops.swaykit.export(directory=str(tmp_path))
    glb = Glb(tmp_path / "untitled.glb")
    assert glb.times("Scene")[-1] == 2
    assert_drawn(to_blender(glb.vertices("Scene", 0.5)), 13, 3)
    (part,) = glb.json["meshes"][0]["primitives"]
    changes = [glb.floats(target["NORMAL"]) for target in part["targets"]]
    normals = (
        glb.floats(part["attributes"]["NORMAL"]) + glb.value("Scene", 0, "weights", 0.5) @ changes
    )
    normals = to_blender(normals.reshape(-1, 3) @ np.linalg.inv(glb.world(None, 0, 0)[:3, :3]))
    x, y, _ = to_blender(glb.vertices()).T
    slopes = (height(x, y, 13) - height(x + 1e-4, y, 13)) / 1e-4
    assert normals[:, 0] / normals[:, 2] == pytest.approx(slopes, abs=1e-3)
    assert validator_errors(tmp_path / "untitled.glb") == []


def test_the_presets_go_from_calm_to_rough(scene):
    bpy.ops.swaykit.add_sea()
    obj, swells = raft(), []
    for name in SEAS:
        bpy.ops.swaykit.set_sea(preset=name)
        swells.append(np.ptp(play(obj, range(1, 241, 3), world)[:, 2, 3]))
    assert (np.diff(np.log2(swells)) > 1).all()
    bpy.ops.swaykit.add_wave()
    bpy.ops.swaykit.remove_wave(index=0)
    assert len(bpy.context.object.swaykit_waves) == len(presets.sea("rough"))


@pytest.mark.parametrize("name", ["add_wave", "remove_wave"])
def test_the_wave_buttons_do_not_make_a_sea_of_another_active_object(scene, name):
    water, other = sea(), link("Crate")
    water.select_set(True)
    bpy.context.view_layer.objects.active = other
    with pytest.raises(RuntimeError, match="poll"):
        getattr(bpy.ops.swaykit, name)()
    assert (len(water.swaykit_waves), len(other.swaykit_waves)) == (1, 0)


def test_reduced_motion_holds_floats_and_the_sea_but_not_springs(scene):
    water, obj, rig = sea(mesh=True), raft(height=1), build.tail()
    swinging = play(rig)
    bpy.ops.swaykit.bake()
    scene.swaykit.reduced_motion = True
    for step in (bpy.ops.swaykit.bake, bpy.ops.swaykit.clear_bake):
        step()
        assert swell(obj) == 0
        assert not shown_vertices(water)[:, 2].any()
        assert gap(play(rig), swinging) < 1e-5
    scene.swaykit.reduced_motion = False
    assert swell(obj) > 0.4


def test_springs_on_a_boat_feel_an_edit_to_the_sea(scene):
    water, rig = sea(), build.tail(moving=False)
    rig.parent = raft()
    before = play(rig)
    water.swaykit_waves[0].amplitude = 0.6
    assert gap(play(rig), before) > 0.2
    assert_bakes_as_previewed(rig)


@pytest.mark.every_version
def test_an_excluded_sea_does_not_count(scene):
    sea()
    build.collection("Old", sea("Old"))
    obj = raft()
    assert swell(obj) == 0
    bpy.context.view_layer.layer_collection.children["Old"].exclude = True
    assert swell(obj) == pytest.approx(0.3, abs=2e-3)


@pytest.mark.every_version
def test_an_overrides_lists_are_replaced_and_survive_reopening(scene, tmp_path):
    build.tail()
    load({"Rig": {"sea": {"waves": [WAVE]}, "springs": {"b0": {"links": ["b2"]}, "b2": {}}}})
    build.link_from(tmp_path / "library.blend").override_create(remap_local_usages=True)
    tweens = [{"property": "scale[0]", "to": to} for to in (2, 3, 4)]
    load({"Rig": {"sea": {"preset": "rough"}, "springs": {"b0": {}, "b2": {}}, "tweens": tweens}})
    entry = scene_setup.setup_of(build.reopen(tmp_path / "user.blend")).objects["Rig"]
    assert (entry.waves, entry.springs["b0"]["links"]) == (presets.sea("rough"), ())
    assert [tween["to"] for tween in entry.tweens] == [(2,), (3,), (4,)]
