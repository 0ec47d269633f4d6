import bpy
import build
import pytest
from build import ROOT, armature, assert_bakes_as_previewed, chain_bones, gap, link, play
from glb import Glb, to_blender
from outside import validator_errors

from swaykit.addon.formats import presets
from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.properties import SPRINGS
from swaykit.addon.scene.load import scene_setup
from swaykit.addon.scene.preview.controller import CONTROLLER


def cape(name="Rig", **more):
    """Three linked chains, l, m and r, that hang behind a ball on a dashing root."""
    chains = [
        chain_bones(4, (0, 0, -0.2), prefix, (x, 0, 0))
        for prefix, x in (("l", -0.2), ("m", 0), ("r", 0.2))
    ]
    rig = armature([ROOT, *(bone for chain in chains for bone in chain)], name)
    build.dash(rig, by=(0.2, 0.8, 0))
    cloth = {"fabric": "wool", "stiffness": 40, "wind": 1, "colliders": [f"{name} back"]} | more
    springs = {f"{side}{row}": dict(cloth) for side in "lmr" for row in range(4)}
    for row in range(4):
        springs[f"m{row}"]["links"] = [f"l{row}", f"r{row}"]
    back = {
        "shape": "sphere",
        "radius": 0.15,
        "parent": name,
        "bone": "root",
        "offset": [0, 0, -0.4],
    }
    build.load({name: {"springs": springs}, f"{name} back": {"collider": back}})
    return rig


def told(scene):
    scene.frame_set(scene.frame_current)
    return [str(problem) for problem in CONTROLLER.problems(scene)]


def test_a_cape_has_one_pose_scrubbed_baked_and_exported(scene, tmp_path):
    rig = cape()
    jumped = play(rig, [50])
    with CONTROLLER.suspended():
        pass
    preview = play(rig)
    assert gap(jumped[0], preview[49]) < 1e-6
    bpy.ops.swaykit.export(directory=str(tmp_path))
    assert_bakes_as_previewed(rig)
    glb, hem = Glb(tmp_path / "untitled.glb"), rig.pose.bones.find("m3")
    exported = [(glb.world("Scene", "m3", frame / 24) @ (0, 0.2, 0, 1))[:3] for frame in range(60)]
    assert gap(to_blender(exported), preview[:, hem]) < 1e-3
    assert "Rig back" not in glb.numbers
    assert validator_errors(tmp_path / "untitled.glb") == []


def test_a_cape_is_the_same_at_24_and_60_fps(scene):
    assert build.gap_between_24_and_60_fps(cape()) < 0.01


def test_a_cape_on_a_looping_timeline_closes(scene):
    rig = cape(fabric="silk")
    rig.keyframe_insert("location", frame=60)
    scene.swaykit.loop = True
    poses = assert_bakes_as_previewed(rig, read=build.tips)
    assert gap(poses[0], poses[-1]) < 1e-5


def test_links_and_colliders_follow_renames(scene, tmp_path):
    rig = cape()
    before = play(rig)
    rig.pose.bones["l2"].name, rig.pose.bones["r2"].name = 'left "two"', "l2"
    bpy.data.objects["Rig back"].name = "背中"
    assert gap(play(rig), before) == 0
    build.reopen(tmp_path / "renamed.blend")
    rig = bpy.data.objects["Rig"]
    settings = SPRINGS.read(rig.pose.bones["m2"])
    assert (settings["links"], settings["colliders"]) == (('left "two"', "l2"), ("背中",))
    assert gap(play(rig), before) == 0


def test_naming_a_link_on_both_sides_is_the_same(scene):
    rig = cape()
    before = play(rig)
    rig.pose.bones["l3"].swaykit_links.add().bone = "m3"
    assert gap(play(rig), before) == 0
    rig.pose.bones["l3"].swaykit_links.add().bone = "r0"
    assert gap(play(rig), before) > 0.001


def test_what_is_missing_is_reported_by_name_and_the_rest_plays_on(scene):
    rig = cape()
    bpy.data.objects.remove(bpy.data.objects["Rig back"])
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["l3"])
    bpy.ops.object.mode_set(mode="OBJECT")
    assert 'Object "Rig", bone "l0": colliders: "Rig back" is not in this scene' in told(scene)
    assert any('"m3": links: no bone is named "l3"' in text for text in told(scene))
    assert gap(play(rig), build.plain(rig)) > 0.05
    with pytest.raises(RuntimeError, match="Rig back"):
        bpy.ops.swaykit.bake()


@pytest.mark.parametrize(
    ("spring", "message"),
    [
        ({"links": ["b9"]}, '"b9" is no other spring bone of this object; the nearest is "b1"'),
        ({"colliders": ["Rok"]}, 'no object is named "Rok"; the nearest is "Rock"'),
        ({"colliders": ["Rock"]}, '"Rock" is not a collider'),
        ({"colliders": [{"name": "Rock"}]}, "colliders: must be a list of object names"),
        ({"fabric": "wol"}, 'the nearest is "wool"'),
    ],
)
@pytest.mark.every_version
def test_a_setup_that_names_something_missing_is_refused_whole(scene, spring, message):
    build.tail()
    link("Rock")
    before = scene_setup.setup_of(scene)
    new = {"collider": {"shape": "sphere", "parent": "Rig"}}
    with pytest.raises(RuntimeError, match=message):
        build.load({"New": new, "Rig": {"springs": {"b0": spring, "b1": {}}}})
    assert scene_setup.setup_of(scene) == before
    assert "New" not in bpy.data.objects


def test_a_saved_setup_makes_its_colliders_again_on_a_bare_rig(scene, tmp_path):
    rig = cape()
    back = bpy.data.objects["Rig back"]
    back.swaykit_collider_shape, back.rotation_euler, back.scale = (
        "capsule",
        (0, 1.2, 0),
        (1, 1.2, 1),
    )
    before = play(rig)
    bpy.ops.swaykit.save_setup(filepath=str(tmp_path / "cape.json"))
    bpy.ops.swaykit.remove_all()
    bpy.data.objects.remove(back)
    bpy.ops.swaykit.load_setup(filepath=str(tmp_path / "cape.json"))
    assert gap(play(rig), before) < 1e-4


@pytest.mark.parametrize("fabric", FABRICS)
def test_a_fabric_sets_nine_settings_and_those_beside_it_win(scene, fabric):
    rig, preset = build.tail(fabric=fabric, mass=5), presets.fabric(fabric)
    bone = rig.pose.bones["b0"]
    assert len(preset) == 9
    assert {key: SPRINGS.read(bone)[key] for key in preset} == preset | {"mass": 5}
    bone.swaykit_fabric = fabric
    assert SPRINGS.read(bone)["mass"] == preset["mass"]
    assert bone.swaykit_stiffness == 140


@pytest.mark.every_version
def test_the_buttons_edit_the_lists(scene):
    rig = cape()
    before = play(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    rig.data.bones.active = rig.data.bones["m2"]
    for key in ("links", "colliders"):
        bpy.ops.swaykit.add_entry(key=key)
    assert (told(scene), gap(play(rig), before)) == ([], 0)
    bpy.ops.swaykit.remove_entry(key="links", index=0)
    assert SPRINGS.read(rig.pose.bones["m2"])["links"] == ("r2",)
    assert gap(play(rig), before) > 1e-4


def test_an_override_keeps_its_links_and_colliders(scene, tmp_path):
    cape(colliders=[])
    rig = build.link_from(tmp_path / "library.blend").override_hierarchy_create(
        bpy.context.scene, bpy.context.view_layer, do_fully_editable=True
    )
    item = rig.pose.bones["l3"].swaykit_colliders.add()
    item.object, item.radius = link("Rock", location=(0, 0.8, -0.7)), 0.2
    rig.pose.bones["l3"].swaykit_links.add().bone = "r0"
    before = play(rig)
    build.reopen(tmp_path / "shot.blend")
    assert gap(play(bpy.data.objects["Rig", None]), before) < 1e-6


@pytest.mark.parametrize(("copy", "side"), [("duplicate", ".L.001"), ("symmetrize", ".R")])
@pytest.mark.fault("Rename, duplicate and hide")
@pytest.mark.every_version
def test_bones_that_are_copied_together_link_to_each_other(scene, copy, side):
    rig = build.armature([(f"{n}.L", (x, 0, 0), (x, 0, -1), None) for n, x in (("a", 1), ("b", 2))])
    build.load({"Rig": {"springs": {"a.L": {"links": ["b.L"]}, "b.L": {}}}})
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    getattr(bpy.ops.armature, copy)(**({"direction": "POSITIVE_X"} if side == ".R" else {}))
    bpy.ops.object.mode_set(mode="OBJECT")
    scene.frame_set(2)
    links = [rig.pose.bones[name].swaykit_links[0].bone for name in ("a.L", "a" + side)]
    assert links == ["b.L", "b" + side]
