"""These tests choose and tune whole parts, through the fields and buttons that the panel draws."""

import bpy
import build
import numpy as np
import pytest
from build import chain_bones, gap, plain, play
from glb import Glb

from swaykit.addon.properties import SPRINGS
from swaykit.addon.properties.part_fields import CURVES, SHARED, field_name
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load.scene_setup import setup_of
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.tools import parts
from swaykit.panels.overlays import lines

pytestmark = pytest.mark.every_version

HAIR, TAIL = 0, 1
LONG, SHORT = [f"HairL{n}" for n in range(5)], [f"HairR{n}" for n in range(3)]
TAILS = [f"Tail{n}" for n in range(2)]


@pytest.fixture
def rig(scene):
    """A moving rig with two strands of hair and a tail. Nothing is active."""
    bones = [build.ROOT, *chain_bones(5, prefix="HairL"), *chain_bones(2, (0, 0, 0.3), "Tail")]
    rig = build.armature([*bones, *chain_bones(3, prefix="HairR", start=(1, 0, 0))])
    build.dash(rig)
    build.springs(rig, [*LONG, *SHORT, *TAILS], stiffness=100)
    bpy.context.view_layer.objects.active = None
    return rig


def values(rig, names, key="stiffness"):
    return [SPRINGS.read(rig.pose.bones[name], [key])[key] for name in names]


def listed(scene):
    bpy.context.view_layer.update()
    return [(part.name, len(part.springs)) for part in parts.parts_of(scene)]


def selected(rig):
    return {b.name for b in rig.pose.bones if (b if hasattr(b, "select") else b.bone).select}


def test_the_list_follows_edits_and_the_choice_outlasts_them(scene, rig):
    assert listed(scene) == [("Hair", 8), ("Tail", 2)]
    scene.swaykit_part_index = TAIL
    rope = build.link("Rope", swaykit_spring=True)
    build.link("Lamp", swaykit_spring=True, parent=rope)
    rig.name = "Renamed"
    for name in SHORT:
        rig.data.bones[name].name = name.replace("Hair", "Antenna")
    assert listed(scene) == [("Antenna", 3), ("Hair", 5), ("Tail", 2), ("Rope", 2)]
    assert scene.swaykit_part_index == 2
    bpy.ops.swaykit.remove_part()
    bpy.data.objects.remove(rope)
    assert listed(scene) == [("Antenna", 3), ("Hair", 5), ("Lamp", 1)]
    assert scene.swaykit_part_index == -1
    assert not bpy.ops.swaykit.remove_part.poll()


def test_choosing_a_part_selects_it_and_changes_no_setting(scene, rig):
    rig.pose.bones["HairL1"].swaykit_damping = 3.3
    before = setup_of(scene)
    for index, names in ((HAIR, LONG + SHORT), (TAIL, TAILS)):
        scene.swaykit_part_index = index
        assert selected(rig) == set(names)
        for key in CURVES:  # A click into a field, and out of it, writes what it shows.
            setattr(scene, field_name(key), getattr(scene, field_name(key))[:])
        assert setup_of(scene) == before
    assert set(scene.keys()).isdisjoint(map(field_name, (*CURVES, *SHARED)))


def test_the_choice_follows_the_active_bone_until_a_row_is_clicked(scene, rig):
    parts.follow(scene, rig.pose.bones["Tail1"])
    assert scene.swaykit_part_index == TAIL
    scene.swaykit_part_index = HAIR
    for active in (rig.pose.bones["Tail1"], None):
        parts.follow(scene, active)
        assert scene.swaykit_part_index == HAIR


@pytest.mark.parametrize("hidden", ["bones", "collection", "armature", "disabled"])
def test_a_curve_runs_from_root_to_tip_where_the_bones_are_hidden(scene, rig, hidden):
    group = rig.data.collections.new("Springs")
    group.is_visible = hidden != "collection"
    for bone in rig.pose.bones:
        group.assign(bone.bone)
        (bone if hasattr(bone, "select") else bone.bone).hide = hidden == "bones"
    rig.hide_set(hidden == "armature")
    rig.hide_viewport = hidden == "disabled"
    scene.swaykit_part_index = HAIR
    scene.swaykit_part_stiffness = (200, 80, 40)
    assert values(rig, LONG) == [200, 140, 80, 60, 40]
    assert values(rig, SHORT) == [200, 80, 40]
    assert values(rig, TAILS) == [100, 100]
    assert scene.swaykit_part_stiffness[:] == (200, 80, 40)
    assert bool(selected(rig)) == (hidden in ("armature", "disabled"))
    bpy.ops.swaykit.apply_preset(kind="springs", preset="cape", on_part=True)
    assert "none" not in values(rig, LONG + SHORT, "fabric")
    assert values(rig, TAILS, "fabric") == ["none"] * 2


def test_a_short_part_has_a_root_and_a_tip_and_the_preview_shows_an_edit(scene, rig):
    before = play(rig, [14])
    scene.swaykit_part_index = TAIL
    scene.swaykit_part_stiffness[2] = 10
    assert values(rig, TAILS) == [100, 10]
    assert gap(play(rig, [14]), before) > 0.01
    scene.swaykit_part_fabric, scene.swaykit_part_collide_world = "silk", True
    assert (scene.swaykit_part_fabric, values(rig, TAILS, "collideWorld")) == ("silk", [True] * 2)
    assert values(rig, TAILS, "mass") != [1, 1]
    drawn = np.array([figure[0] for figure in lines.part(current(scene))])
    assert gap(drawn[:, 1], build.tips(rig)[[rig.pose.bones.find(n) for n in TAILS]]) < 1e-6


def current(scene):
    bpy.context.view_layer.update()
    return CONTROLLER.current(scene)


def test_a_bone_that_was_tuned_alone_keeps_its_ratio_until_even_out(scene, rig):
    rig.pose.bones["HairR1"].swaykit_stiffness = 50
    rig.pose.bones["HairR1"].swaykit_gravity = 2
    scene.swaykit_part_index = HAIR
    for level in (30, 0, 200):
        scene.swaykit_part_stiffness = (level,) * 3
        assert values(rig, SHORT) == [level, level / 2, level]
    scene.swaykit_part_gravity = (1, 1, 1)
    assert values(rig, SHORT, "gravity") == [1, 3, 1]
    bpy.ops.swaykit.even_out_part()
    assert (values(rig, SHORT), values(rig, SHORT, "gravity")) == ([200] * 3, [1] * 3)


def test_a_canceled_drag_restores_every_bone_exactly(scene, rig):
    random = np.random.default_rng(1)
    for key in ("follow", "gravity", "stiffness"):
        for name in LONG + SHORT:
            setattr(rig.pose.bones[name], SPRINGS.name(key), random.uniform(-0.3, 1))
    before, scene.swaykit_part_index = setup_of(scene), HAIR
    for key in ("follow", "gravity", "stiffness"):
        field = getattr(scene, field_name(key))
        for point, start in enumerate(field[:]):
            for value in (1, 0, 0.25, start):
                field[point] = value
                assert field[point] == value
    assert setup_of(scene) == before


def test_a_part_gains_and_loses_colliders_as_a_whole(scene, rig):
    near, far = (build.link(name, swaykit_collider=True, location=(0, 0, 9)) for name in "AB")
    rig.pose.bones["HairL2"].swaykit_colliders.add().object = far
    scene.swaykit_part_index = HAIR
    assert parts.chosen_part(scene).colliders == {far: 1}
    with pytest.raises(RuntimeError, match="No selected object is a collider"):
        bpy.ops.swaykit.add_part_colliders()
    with pytest.raises(RuntimeError, match='"Rig" is not a collider'):
        bpy.ops.swaykit.add_part_colliders(collider="Rig")
    for obj in (near, far, rig):
        obj.select_set(True)
    for _ in range(2):
        bpy.ops.swaykit.add_part_colliders()
    assert [sorted(names) for names in values(rig, LONG + SHORT, "colliders")] == [["A", "B"]] * 8
    bpy.ops.swaykit.remove_part_collider(collider="B")
    assert values(rig, LONG + SHORT + TAILS, "colliders") == [("A",)] * 8 + [()] * 2
    for obj in (near, far, rig):
        obj.select_set(False)
    counts = [len(list(lines.colliders(current(scene), picked=way))) for way in (True, False)]
    assert counts == [1, 0]


def test_a_linked_part_is_listed_and_refuses_edits(scene, rig, tmp_path):
    build.link_from(tmp_path / "library.blend")
    scene = bpy.context.scene
    scene.swaykit_part_index = HAIR
    scene.swaykit_part_stiffness = (1, 1, 1)
    assert scene.swaykit_part_stiffness[:] == (100,) * 3
    with pytest.raises(RuntimeError, match='"Rig" is linked'):
        bpy.ops.swaykit.toggle_part(index=HAIR, setting="mute")


@pytest.mark.parametrize(("setting", "index"), [("mute", HAIR), ("solo", TAIL)])
def test_a_silenced_part_is_still_in_the_preview_a_second_bake_and_the_export(
    scene, rig, tmp_path, setting, index
):
    scene.frame_end, frames = 20, range(1, 21)
    rig.pose.bones["HairR2"].swaykit_enabled = False
    is_hair = np.array([bone.name.startswith("Hair") for bone in rig.pose.bones])
    before, swinging, still = setup_of(scene), play(rig, frames), plain(rig, frames)
    expected = np.where(is_hair[:, None], still, swinging)
    assert min(gap(expected, still), gap(expected, swinging)) > 0.05

    bpy.ops.swaykit.toggle_part(index=index, setting=setting)
    assert gap(play(rig, frames), expected) < 1e-5
    result = build.export(scene, tmp_path / "a.glb", Options())
    warnings = ['Object "Rig": solo is on, so 7 of its springs will not swing']
    assert list(map(str, result.warnings)) == warnings * (setting == "solo")
    glb = Glb(tmp_path / "a.glb")
    for name, moves in (("HairL1", False), ("Tail0", True)):
        turns = [glb.value("Scene", name, "rotation", time) for time in (0, 0.5)]
        assert (gap(*turns) > 1e-3) == moves

    bpy.ops.swaykit.toggle_part(index=index, setting=setting)
    assert setup_of(scene).objects == before.objects
    bpy.ops.swaykit.bake()
    assert gap(plain(rig, frames), swinging) < 1e-4
    bpy.ops.swaykit.toggle_part(index=index, setting=setting)
    bpy.ops.swaykit.bake()
    assert gap(plain(rig, frames), expected) < 1e-4
    assert gap(play(rig, frames), expected) < 1e-4


def test_a_solo_leaves_other_objects_alone_and_a_bake_warns_of_it(scene, rig, capfd):
    other = build.tail("Other")
    swinging = play(other, [14])
    rig.pose.bones["Tail0"].swaykit_solo = True
    assert gap(play(other, [14]), swinging) == 0
    scene.frame_end = 3
    bpy.ops.swaykit.bake()
    assert "solo is on, so 9 of its springs" in "".join(capfd.readouterr())


def test_an_override_keeps_the_edits_to_a_part(scene, rig, tmp_path):
    wall = build.link("Wall", swaykit_collider=True, location=(0, 0, 9), parent=rig)
    rig.pose.bones["Tail0"].swaykit_colliders.add().object = wall
    linked = build.link_from(tmp_path / "library.blend")
    scene = bpy.context.scene
    scene.collection.objects.link(bpy.data.objects["Wall"])
    scene.collection.objects.unlink(linked)
    scene.collection.objects.link(linked.override_create())
    build.link("Ball", swaykit_collider=True, location=(0, 0, 9))
    scene.swaykit_part_index = TAIL
    scene.swaykit_part_stiffness = (50, 50, 20)
    bpy.ops.swaykit.remove_part_collider(collider=bpy.data.objects["Wall"].name_full)
    bpy.ops.swaykit.add_part_colliders(collider="Ball")
    bpy.ops.swaykit.toggle_part(index=TAIL, setting="mute")
    rig = build.reopen(tmp_path / "shot.blend").objects["Rig"]
    assert values(rig, TAILS) == [50, 20]
    assert values(rig, TAILS, "colliders") == [("Ball",)] * 2
    assert values(rig, TAILS, "mute") == [True] * 2
