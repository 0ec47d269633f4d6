"""Auto Setup's colliders and floor, and the fit of its presets, on a figure that is built here."""

import json

import bpy
import build
import numpy as np
import pytest
from build import gap, play
from command_line import swaykit
from mathutils import Matrix

from swaykit.addon.scene.load import scene_setup
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.tools import auto_setup

pytestmark = pytest.mark.every_version

# Each bone has its head, tail, parent, and the radii of its skin at both ends.
BODY = {
    "hips": ((0, 0, 0.9), (0, 0, 1.1), None, 0.13, 0.12),
    "chest": ((0, 0, 1.1), (0, 0, 1.45), "hips", 0.12, 0.14),
    "head": ((0, 0, 1.5), (0, 0, 1.7), "chest", 0.09, 0.09),
}
for side, x in (("L", 1), ("R", -1)):
    BODY |= {
        f"thigh.{side}": ((0.09 * x, 0, 0.9), (0.1 * x, 0, 0.5), "hips", 0.09, 0.04),
        f"shin.{side}": ((0.1 * x, 0, 0.5), (0.1 * x, 0, 0.02), f"thigh.{side}", 0.04, 0.04),
        f"arm.{side}": ((0.18 * x, 0, 1.4), (0.26 * x, 0, 1.1), "chest", 0.04, 0.04),
        f"hand.{side}": ((0.26 * x, 0, 1.1), (0.32 * x, 0, 0.8), f"arm.{side}", 0.04, 0.04),
    }


def hair(length=0.5, count=4, direction=(0, 0, -1)):
    step = np.multiply(direction, length / count)
    return build.chain_bones(count, step, "Hair_", (0, 0.17, 1.65), "head")


def skirt():
    ways = [np.array([np.cos(a), np.sin(a), 0]) for a in np.arange(6) * np.pi / 3]
    return [
        bone
        for n, way in enumerate(ways)
        for bone in build.chain_bones(
            3, 0.03 * way - (0, 0, 0.12), f"Skirt{n}_", 0.2 * way + (0, 0, 1), "hips"
        )
    ]


def tube(name):
    head, tail, _, *radii = BODY[name]
    ring = np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(12) * np.pi / 6])
    points = [*(head + ring * radii[0]), *(tail + ring * radii[1])]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], [(n, (n + 1) % 12, 12 + (n + 1) % 12, 12 + n) for n in range(12)])
    return build.link(name, mesh)


def figure(parts, skinned=True):
    rig = build.armature([(name, *values[:3]) for name, values in BODY.items()] + parts)
    for name in BODY:
        obj = tube(name)
        obj.parent = rig
        if skinned:
            obj.vertex_groups.new(name=name).add(range(24), 1, "REPLACE")
            obj.modifiers.new("Armature", "ARMATURE").object = rig
        else:
            obj.parent_type, obj.parent_bone = "BONE", name
            bpy.context.view_layer.update()
            obj.matrix_world = np.eye(4)
    return rig


def colliders_of(rig, bone):
    return {item.object.parent_bone or "floor" for item in rig.pose.bones[bone].swaykit_colliders}


def floors(scene):
    return [obj for obj in scene.objects if obj.swaykit_collider_shape == "plane"]


@pytest.mark.parametrize("skinned", [True, False])
def test_each_part_gets_the_colliders_that_it_can_reach(scene, skinned):
    rig = figure(hair(0.3) + skirt(), skinned)
    bpy.ops.swaykit.auto_setup()
    legs = {"thigh.L", "thigh.R", "shin.L", "shin.R"}
    assert colliders_of(rig, "Skirt2_1") == {"hips", "floor", *legs}
    assert colliders_of(rig, "Hair_3") == {"head", "chest", "arm.L", "arm.R", "floor"}
    assert sum(obj.parent_bone == "thigh.L" and obj.swaykit_collider for obj in scene.objects) > 1


def test_half_a_body_with_a_mirror_modifier_gets_colliders_on_both_sides(scene):
    rig = figure(skirt())
    bpy.data.batch_remove([scene.objects["thigh.R"]])
    scene.objects["thigh.L"].modifiers.new("Mirror", "MIRROR")
    bpy.ops.swaykit.auto_setup()
    assert {"thigh.L", "thigh.R"} <= colliders_of(rig, "Skirt2_1")


def test_a_hat_is_no_part_of_the_head(scene):
    rig = figure(hair())
    build.cube("Hat", 1, parent=rig, parent_type="BONE", parent_bone="head")
    bpy.ops.swaykit.auto_setup(add_bones=False)
    assert scene.objects["Collider head"].empty_display_size < 0.1


def test_a_second_click_changes_nothing_and_a_new_part_shares_the_colliders(scene):
    rig = figure(hair() + skirt())
    bpy.ops.swaykit.auto_setup()
    scene.objects["Collider chest"].swaykit_collider_radius = 0.15
    before = scene_setup.setup_of(scene)
    bpy.ops.swaykit.auto_setup()
    assert scene_setup.setup_of(scene) == before
    build.select_bones(rig, [name for name, *_ in hair()])
    bpy.ops.swaykit.remove_springs()
    bpy.ops.swaykit.auto_setup()
    assert scene_setup.setup_of(scene) == before


def test_the_colliders_do_not_depend_on_the_pose(scene):
    setups = []
    for angle in (0, 0.5):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        rig = figure(skirt())
        rig.pose.bones["thigh.L"].rotation_quaternion.x = angle
        bpy.ops.swaykit.auto_setup()
        setups.append(scene_setup.setup_of(bpy.context.scene).objects)
    assert setups[0] == setups[1]


def test_a_character_in_the_air_gets_no_floor(scene):
    rig = figure(hair())
    for obj in (rig, *rig.children):
        obj.data.transform(Matrix.Translation((0, 0, 1)))
    bpy.ops.swaykit.auto_setup()
    assert not floors(scene)


@pytest.mark.parametrize(("hips_drop", "lowest"), [(0.78, 0), (1.2, -0.42)])
def test_the_floor_holds_a_skirt_up_but_sinks_with_the_body(scene, hips_drop, lowest):
    rig = figure(skirt())
    for side in "LR":  # It sits with its legs straight out, on the round end of its hips.
        rig.pose.bones[f"thigh.{side}"].rotation_quaternion = 1, -1, 0, 0
    build.dash(rig.pose.bones["hips"], by=(0, -hips_drop, 0))
    bpy.ops.swaykit.auto_setup()
    is_skirt = [bone.name.startswith("Skirt") for bone in rig.pose.bones]
    held = play(rig, [60])[0, is_skirt, 2].min()
    floors(scene)[0].location.z = -9
    assert play(rig, [60])[0, is_skirt, 2].min() < held - 0.05
    assert held == pytest.approx(lowest + 0.025, abs=0.03)


def degrees_from_down(rig):
    bones = build.shown(rig).pose.bones
    way = (bones["Hair_3"].tail - bones["Hair_0"].head).normalized()
    return np.degrees(np.arccos(-way.z))


@pytest.mark.parametrize(("length", "least", "most"), [(0.7, 0, 15), (0.4, 0, 25), (0.08, 55, 80)])
def test_long_hair_hangs_from_a_leaning_head_and_short_hair_keeps_its_shape(
    scene, length, least, most
):
    rig = build.armature([(name, *values[:3]) for name, values in BODY.items()] + hair(length))
    rig.pose.bones["head"].rotation_mode = "XYZ"
    rig.pose.bones["head"].rotation_euler.x = np.radians(80)
    bpy.ops.swaykit.auto_setup()
    assert least <= play(rig, [30], degrees_from_down)[0] <= most


def test_hair_that_stands_up_stays_up(scene):
    rig = figure(hair(direction=(0, 0.3, 1)))
    bpy.ops.swaykit.auto_setup()
    assert play(rig, [30], degrees_from_down)[0] > 150


def tail_swing(size, slower, count):
    """Return how far a walking creature's tail swings, as a share of its length."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bones = [(name, *values[:3]) for name, values in BODY.items()]
    bones += build.chain_bones(count, (0, 0.8 / count, 0), "Tail", (0, 0.1, 0.9), "hips")
    rig = build.armature(
        [(n, np.multiply(h, size), np.multiply(t, size), p) for n, h, t, p in bones]
    )
    hips, frames = rig.pose.bones["hips"], range(1, 56 * slower)
    bpy.context.scene.frame_end = frames[-1]
    for frame in frames:
        hips.rotation_quaternion.y = 0.1 * np.sin(2 * np.pi * frame / 14 / slower)
        hips.keyframe_insert("rotation_quaternion", frame=frame)
    bpy.ops.swaykit.auto_setup()
    return gap(play(rig, frames), build.plain(rig, frames)) / (0.8 * size)


def test_a_dragons_tail_is_as_lively_as_a_foxs(scene):
    fox = tail_swing(1, 1, 4)
    others = [
        tail_swing(*creature) for creature in ((10, 4, 4), (10, 4, 16), (1, 3, 4), (100, 1, 4))
    ]
    assert fox > 0.1
    assert others == pytest.approx([fox] * 4, rel=0.3)


FLESH = [
    ("Belly", (0, 0, 1.1), (0, -0.2, 1.1), "hips"),
    ("Bust1.L", (0.07, -0.05, 1.3), (0.07, -0.12, 1.3), "chest"),
    ("Bust2.L", (0.07, -0.12, 1.3), (0.07, -0.17, 1.3), "Bust1.L"),
    ("Butt.L", (0.07, 0, 0.9), (0.07, 0.12, 0.9), "hips"),
    ("Cheek.L", (0.04, -0.06, 1.6), (0.06, -0.09, 1.6), "head"),
    ("Backpack", (0, 0.15, 1.4), (0, 0.2, 1.05), "chest"),
]


def hopping(size=1, scale=1, connected=()):
    """Return a figure with all that jiggles, which hops by 8 cm, and is `size` times as large."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bones = [(name, *values[:3]) for name, values in BODY.items()] + FLESH
    bones = [(n, np.multiply(h, size), np.multiply(t, size), p) for n, h, t, p in bones]
    rig = build.armature(bones, scale=(scale,) * 3)
    bpy.ops.object.mode_set(mode="EDIT")
    for name in connected:
        rig.data.edit_bones[name].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame in range(1, 26):
        rig.location.z = 0.08 * size * np.sin(np.pi * (frame - 1) / 12) ** 2
        rig.keyframe_insert("location", frame=frame)
    return rig


def head_lags(rig):
    """Return how far the head of each bone of `FLESH` gets from its animated place."""
    rows = [rig.pose.bones.find(name) for name, *_ in FLESH]
    heads = lambda rig: build.bone_matrices(rig)[rows, :3, 3]  # noqa: E731
    moved = play(rig, range(1, 26), heads) - build.plain(rig, range(1, 26), heads)
    return np.linalg.norm(moved, axis=-1).max(axis=0)


def test_flesh_and_a_backpack_jiggle_alike_at_any_size_and_in_any_units(scene):
    rig = hopping()
    auto_setup.set_up(bpy.context.scene, [rig])
    lags = head_lags(rig)
    limits = np.array([rig.pose.bones[name].swaykit_max_offset for name, *_ in FLESH])
    assert list(limits > 0) == [name != "Bust2.L" for name, *_ in FLESH]
    assert ((lags > limits / 5) & (lags < limits))[limits > 0].all()
    for size, scale in ((0.5, 1), (4, 1), (100, 1), (1, 0.01)):
        rig = hopping(size, scale)
        auto_setup.set_up(bpy.context.scene, [rig])
        assert head_lags(rig) / size == pytest.approx(lags, rel=0.05), (size, scale)


def test_a_stub_of_a_bone_swings_no_farther_than_one_that_fills_the_belly(scene):
    swings = []
    for length in (0.13, 0.01):
        rig = hopping()
        bpy.ops.object.mode_set(mode="EDIT")
        rig.data.edit_bones["Belly"].length = length
        bpy.ops.object.mode_set(mode="OBJECT")
        auto_setup.set_up(bpy.context.scene, [rig])
        ways = play(rig, range(1, 26), lambda rig: build.shown(rig).pose.bones["Belly"].y_axis[:])
        swings.append(np.ptp(ways[:, 2]))
    assert swings[0] > 0.05
    assert swings[1] == pytest.approx(swings[0], rel=0.02)


def test_a_connected_belly_swings_with_no_warning_and_stays_connected(scene):
    rig = hopping(connected=["Belly", "Bust2.L"])
    lines = auto_setup.set_up(scene := bpy.context.scene, [rig])
    assert [line for line in lines if "connected" in line] == [
        'Rig: belly, 1 bone from "Belly", which is connected and so only swings'
    ]
    tip = lambda rig: build.tips(rig)[rig.pose.bones.find("Belly")]  # noqa: E731
    assert gap(build.plain(rig, range(1, 26), tip), play(rig, range(1, 26), tip)) > 0.01
    assert not CONTROLLER.problems(scene)
    assert rig.data.bones["Belly"].use_connect


def test_hair_lies_on_a_backpack(scene):
    rig = figure(hair() + FLESH[-1:])
    pack = build.cube("Pack", 0.25, location=(0, 0.2, 1.2), parent=rig)
    pack.vertex_groups.new(name="Backpack").add(range(8), 1, "REPLACE")
    pack.modifiers.new("Armature", "ARMATURE").object = rig
    auto_setup.set_up(scene, [rig])
    assert "Backpack" in colliders_of(rig, "Hair_3")


def test_a_bones_limit_rotation_is_used(scene):
    rig = figure(hair())
    rig.pose.bones["Hair_1"].constraints.new("LIMIT_ROTATION")
    auto_setup.set_up(scene, [rig])
    assert [bone.name for bone in rig.pose.bones if bone.swaykit_use_limit_rotation] == ["Hair_1"]


def fitted_colliders(scene):
    objects = scene_setup.setup_of(scene).objects
    return {name: (entry.collider, entry.placement) for name, entry in objects.items()}


def wear_skirt(rig):
    """Give the figure a skirt that is a mesh on its hips, with no bones."""
    bpy.ops.mesh.primitive_cone_add(
        radius1=0.36, radius2=0.19, depth=0.45, end_fill_type="NOTHING", location=(0, 0, 0.8)
    )
    obj = bpy.context.object
    obj.name, obj.parent = "Skirt", rig
    obj.vertex_groups.new(name="hips").add(range(64), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig


def test_a_skirt_that_has_no_bones_yet_is_no_part_of_the_body(scene):
    wear_skirt(figure(hair(0.7)))
    bpy.ops.swaykit.auto_setup()
    assert scene.objects["Collider hips"].swaykit_collider_radius < 0.14


def test_a_setup_with_added_bones_is_applied_to_the_bare_model(scene, tmp_path):
    wear_skirt(rig := figure([]))
    bpy.ops.wm.save_as_mainfile(filepath=str(bare := tmp_path / "bare.blend"))
    bpy.ops.swaykit.auto_setup(add_bones=True)
    rig.pose.bones["Skirt_0_0"].swaykit_damping = 3
    scene.objects["Collider hips"].location.x = 0.125
    bpy.ops.swaykit.save_setup(filepath=str(setup := tmp_path / "setup.json"))
    assert "--add-bones" in swaykit("check", bare, "--setup", setup).stderr
    assert swaykit("check", bare, "--setup", setup, "--auto", "--add-bones").returncode == 0
    assert bpy.data.objects["Rig"].pose.bones["Skirt_0_0"].swaykit_damping == 3
    assert bpy.data.objects["Collider hips"].location.x == 0.125


@pytest.mark.parametrize(("radius", "is_enough"), [(0.015, False), (0.07, True)])
def test_a_bones_own_collider_is_used_and_a_holster_gets_capsules_too(scene, radius, is_enough):
    rig = figure(skirt())
    ball = {"radius": radius, "shape": "sphere", "parent": "Rig", "bone": "thigh.L"}
    build.load({"Mine": {"collider": ball}})
    bpy.ops.swaykit.auto_setup()
    listed = [item.object.name for item in rig.pose.bones["Skirt0_1"].swaykit_colliders]
    assert ("Mine" in listed, "Collider thigh.L" in listed) == (True, not is_enough)


def test_a_setup_after_remove_all_uses_the_same_empties(scene):
    figure(skirt())
    bpy.ops.swaykit.auto_setup()
    before, count = fitted_colliders(scene), len(scene.objects)
    bpy.ops.swaykit.remove_all()
    bpy.ops.swaykit.auto_setup()
    assert (fitted_colliders(scene), len(scene.objects)) == (before, count)


def test_a_figure_that_falls_by_its_objects_keys_is_set_up_standing_on_a_level_floor(scene):
    rig = figure(hair())
    for frame, angle in ((1, 0), (20, 1.5)):
        rig.rotation_euler.x = angle
        rig.keyframe_insert("rotation_euler", frame=frame)
    scene.frame_set(20)
    bpy.ops.swaykit.auto_setup()
    assert scene.frame_current == 20
    assert rig.pose.bones["Hair_0"].swaykit_gravity > 5
    assert build.world(floors(scene)[0]) == pytest.approx(np.eye(4))


def test_an_override_gets_its_colliders_in_the_scenes_own_collection(scene, tmp_path):
    rig = figure(skirt())
    build.collection("Hero", rig, *rig.children)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "hero.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "hero.blend"), link=True) as (_, wanted):
        wanted.collections = ["Hero"]
    scene = bpy.context.scene
    scene.collection.children.link(wanted.collections[0])
    wanted.collections[0].override_hierarchy_create(
        scene, scene.view_layers[0], do_fully_editable=True
    )
    bpy.ops.swaykit.auto_setup()
    assert {"thigh.L", "floor"} <= colliders_of(bpy.data.objects["Rig", None], "Skirt0_1")


def test_the_floor_is_not_the_collider_of_a_prop(scene, tmp_path):
    figure(skirt())
    bpy.ops.swaykit.auto_setup()
    scene.objects["Rig"].swaykit_prop = True
    bpy.ops.swaykit.export(directory=str(tmp_path), filename="level")
    (prop,) = json.loads((tmp_path / "level.map.json").read_text())["props"].values()
    assert "collider" not in prop


def test_a_material_that_all_meshes_share_names_no_cloth(scene):
    rig = figure([])
    bpy.ops.mesh.primitive_plane_add(size=0.4)
    book = bpy.context.object
    book.name, book.parent, book.parent_type, book.parent_bone = "Tome", rig, "BONE", "hand.L"
    book.data.materials.append(atlas := bpy.data.materials.new("Cloak"))
    assert auto_setup.boneless(scene, [rig]) == ["Tome"]
    scene.objects["chest"].data.materials.append(atlas)
    assert not auto_setup.boneless(scene, [rig])
