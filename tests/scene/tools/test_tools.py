import json
import time

import bpy
import build
import numpy as np
import pytest
from build import gap, link, load, play
from maps import shown_vertices
from outside import swaykit

from swaykit import operators
from swaykit.addon.formats.preset_library import IDLE, SPRINGS, Library
from swaykit.addon.scene.bake.bake import bake
from swaykit.addon.scene.clips import clip_jobs
from swaykit.addon.scene.export import export
from swaykit.addon.scene.load import open_file, scene_setup
from swaykit.addon.scene.preview import spring_cache
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.preview.scene_preview import PreviewState
from swaykit.addon.scene.preview.shake import ShakeHandle
from swaykit.addon.scene.springs.spring_run import RESULT_CACHE
from swaykit.addon.scene.stored import settings as stored
from swaykit.operators import presets
from swaykit.panels.overlays import lines


def select(rig, names):
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names
    rig.data.bones.active = rig.data.bones[names[0]]


def springs_of(rig):
    return scene_setup.setup_of(bpy.context.scene).objects[rig.name].springs


@pytest.mark.parametrize(
    ("name", "clip", "count", "ends"),
    [
        ("fox-animations.glb", "Run", 6, [("Tail_Base", "Tail_Tip"), ("Ear_L", "Ear_Tip_L")]),
        ("khronos-fox.glb", "Run", 3, [("b_Tail01_012", "b_Tail03_014")]),
        ("snake-animations.glb", "Side winding", 20, [("tail01", "tail_tip")]),
        ("bird-animations.glb", "Flap", 3, [("tail_1", "tail_tip")]),
        ("godot-player.glb", "run", 0, []),
        ("RobotExpressive.blend", None, 0, []),
    ],
)
def test_auto_setup_gives_real_rigs_calm_and_visible_motion(scene, rigs, name, clip, count, ends):
    scene = open_file.open_input(rigs / name)
    rig = max((obj for obj in scene.objects if obj.pose), key=lambda obj: len(obj.pose.bones))
    bpy.ops.swaykit.auto_setup()
    assert len(stored.spring_bones(rig)) == count
    for first, last in ends:
        bpy.ops.swaykit.play_clip(clip=clip)

        def span(rig, first=first, last=last):
            bones = build.shown(rig).pose.bones
            return bones[last].head - bones[first].head

        frames = range(scene.frame_start, scene.frame_end + 1)
        own = build.plain(rig, frames, span)
        reach = np.linalg.norm(own, axis=1).max()
        swung = play(rig, frames, span)
        assert 0.03 < gap(swung, own) / reach < 0.7
        jerk, own_jerk = (gap(np.diff(one, 2, axis=0), 0) / reach for one in (swung, own))
        assert jerk < max(own_jerk, 0.35)


def test_auto_on_the_command_line_says_what_it_did_and_keeps_a_setup(rigs, tmp_path):
    (tmp_path / "a.json").write_text(
        json.dumps({"objects": {"Armature": {"springs": {"Ear_L": {}}}}})
    )
    done = swaykit(
        "check", rigs / "fox-animations.glb", "--auto", "--setup", tmp_path / "a.json", "--json"
    )
    assert sorted(json.loads(done.stdout)["results"][0]["auto"]) == [
        'Armature: ear, 1 bone from "Ear_R"',
        'Armature: tail, 4 bones from "Tail_Base"',
    ]


def hanging(name, places, count=3):
    bones = [
        one
        for n, at in enumerate(places)
        for one in build.chain_bones(count, (0, 0, -0.2), f"{name}{n}_", at)
    ]
    return build.armature([build.ROOT, *bones])


def test_auto_setup_weaves_a_skirt(scene):
    rig = hanging(
        "Skirt",
        [(np.cos(a) / 4, np.sin(a) / 4, 0) for a in np.pi / 3 * np.array([0, 3, 1, 5, 2, 4])],
    )
    bpy.ops.swaykit.auto_setup()
    pairs = {tuple(sorted(b[5] + one["links"][0][5])) for b, one in springs_of(rig).items()}
    assert {"".join(pair) for pair in pairs} == {"02", "24", "14", "15", "35", "03"}


def test_weaving_again_replaces_the_links(scene):
    rig = hanging("c", [(x, 0, 0) for x in (0.2, 0, 0.4)])
    select(rig, ["c0_0", "c1_0", "c2_0"])
    for shape, count in (("ring", 9), ("auto", 6)):
        bpy.ops.swaykit.weave_cloth(shape=shape)
        links = [(bone, to) for bone, one in springs_of(rig).items() for to in one["links"]]
        assert len(links) == count
    assert all("c0" in a + b and a[-1] == b[-1] for a, b in links)
    assert rig.pose.bones["c1_2"].swaykit_fabric != "none"


def test_a_preset_swings_alike_in_any_units(scene):
    poses = []
    for size in (5, 100):
        rig = build.armature([build.ROOT, *build.chain_bones(4, (0, size / 4, 0))], str(size))
        build.dash(rig, by=(size / 2, 0, 0))
        select(rig, ["b0"])
        bpy.ops.swaykit.make_chain(preset="hair")
        bpy.ops.object.mode_set(mode="OBJECT")
        poses.append(play(rig)[:, 1:] / size)
    assert gap(*poses) < 1e-3 < 0.05 < -poses[0][0, -1, 2]


def test_fall_off_copy_paste_and_mirror(scene):
    left, right = (
        [(f"{n}.{s}", h, t, p and f"{p}.{s}") for n, h, t, p in build.chain_bones(3, parent=None)]
        for s in "LR"
    )
    rig = build.armature(left + right)
    balls = {link(name).name: {"collider": {"shape": "sphere"}} for name in ("Ball.L", "Ball.R")}
    load(
        balls
        | {
            "Rig": {
                "springs": {
                    "b0.L": {"mass": 3, "colliders": ["Ball.L"], "links": ["b2.L"]},
                    "b2.L": {},
                }
            }
        }
    )
    select(rig, ["b0.L"])
    bpy.ops.swaykit.copy_spring()
    select(rig, ["b1.L"])
    bpy.ops.swaykit.paste_spring()
    bpy.ops.swaykit.select_chain()
    bpy.ops.swaykit.fall_off(setting="damping", root=10, tip=2)
    bpy.ops.swaykit.mirror_springs()
    found = [springs_of(rig)[f"b{number}.R"] for number in range(3)]
    assert [(one["damping"], one["mass"]) for one in found] == [(10, 3), (6, 3), (2, 1)]
    assert [(one["links"], one["colliders"]) for one in found[:2]] == [
        (("b2.R",), ("Ball.R",)),
        ((), ("Ball.R",)),
    ]


def test_a_script_changes_only_the_bone_that_it_names(scene):
    rig = build.tail()
    select(rig, ["b0", "b1"])
    rig.pose.bones["b0"].swaykit_mass = 3
    assert rig.pose.bones["b1"].swaykit_mass == 1


def test_a_capsule_is_fitted_to_the_skin(scene):
    rig = build.armature(
        [("leg", (1, 0, 1), (1, 0, 0), None), build.ROOT, *build.chain_bones(1)], scale=(0.01,) * 3
    )
    build.springs(rig, ["b0"])
    bpy.ops.mesh.primitive_cylinder_add(radius=0.1, depth=0.8, location=(1.05, 0, 0.5))
    bpy.context.object.vertex_groups.new(name="leg").add(range(64), 1, "REPLACE")
    bpy.context.object.modifiers.new("Armature", "ARMATURE").object = rig
    select(rig, ["leg", "root"])
    for _ in range(2):
        bpy.ops.swaykit.fit_colliders()
    (name,) = springs_of(rig)["b0"]["colliders"]
    build.shown(rig)
    points = np.concatenate(list(lines.colliders(CONTROLLER.current(scene)))).reshape(-1, 3)
    assert name == "Collider leg"
    assert (*points.min(0), *points.max(0)) == pytest.approx(
        (0.95, -0.1, 0.1, 1.15, 0.1, 0.9), abs=1e-3
    )


@pytest.mark.parametrize(("kind", "held"), [("flag", (0, 2)), ("cape", (2, 1.4)), ("rope", (0, 2))])
def test_a_mesh_gets_chains_that_hold_one_end(scene, kind, held):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=12, y_subdivisions=8, size=1)
    obj = bpy.context.object
    for vertex in obj.data.vertices:
        vertex.co = (vertex.co.x + 0.5, 0, vertex.co.y * (0.02 if kind == "rope" else 0.8))
    obj.parent, obj.location = link("Pole", location=(1, 0, 1)), (1, 0, 0)
    build.dash(obj.parent, by=(0, 1, 0))
    rest = play(obj, [1, 12], shown_vertices)
    bpy.ops.swaykit.add_chain_to_mesh(kind=kind)
    assert gap(build.plain(obj, [1, 12], shown_vertices), rest) < 1e-5
    moves = np.linalg.norm(play(obj, [12], shown_vertices)[0] - rest[1], axis=1)
    away = np.abs(rest[0][:, held[0]] - held[1])
    assert moves[away < 1e-4].max() < 1e-5
    assert moves[away > 0.7].min() > 0.02
    assert not CONTROLLER.problems(scene)


def test_every_preset_applies_and_the_artists_own_are_kept(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(presets, "library", lambda kind: Library(kind, tmp_path))
    obj = build.cube()
    names = {kind: Library(kind).built_in() for kind in (SPRINGS, IDLE)}
    assert {"tail", "ear", "hair", "antenna", "cape", "skirt", "lantern", "balloon", "flag"} < {
        *names[SPRINGS]
    }
    assert names[IDLE] == ["boat", "buoy", "sign"]
    seen = set()
    for kind, own in names.items():
        for name in own:
            bpy.ops.swaykit.apply_preset(kind=kind, preset=name)
            seen.add(repr(scene_setup.setup_of(scene)))
        before = scene_setup.setup_of(scene)
        bpy.ops.swaykit.save_preset(kind=kind, preset="../猫: a.b")
        bpy.ops.swaykit.apply_preset(kind=kind, preset=own[0])
        bpy.ops.swaykit.apply_preset(kind=kind, preset="../猫: a.b")
        assert scene_setup.setup_of(scene) == before
    assert len(seen) == len(names[SPRINGS]) + len(names[IDLE])
    assert obj.swaykit_idle_kind == "sway"
    (path,) = (tmp_path / IDLE).iterdir()
    path.write_text('{"idleMotion": {"kind": "sway", "axis": 3}}')
    with pytest.raises(RuntimeError, match=r"idleMotion\.axis: must be"):
        bpy.ops.swaykit.apply_preset(kind=IDLE, preset="../猫: a.b")
    bpy.ops.swaykit.remove_preset(kind=IDLE, preset="../猫: a.b")
    assert not path.exists()


def test_each_fix_mends_its_problem(scene):
    rig, gone, plain, boat = build.tail(), link("Gone"), link("Plain"), link("Boat")
    ball = {"collider": {"shape": "sphere"}}
    springs = {
        "b0": {"colliders": ["Gone"], "links": ["b2"]},
        "b1": {"colliders": ["Plain"]},
        "b2": {},
        "b3": {},
    }
    floats = {"idleMotion": {"kind": "float"}}
    others = {link(name).name: {"prop": {"id": "x"}, "base": "Boat"} for name in "AB"}
    load({"Rig": {"springs": springs}, "Gone": ball, "Plain": ball, "Boat": floats} | others)
    bpy.data.objects.remove(gone)
    stored.set_collider(plain, None)
    stored.remove_springs([rig.pose.bones["b2"]])
    rig.pose.bones["b3"].rotation_mode, rig.pose.bones["b3"].lock_rotation = "XYZ", (True,) * 3
    build.idle(link("Sign"), "sway")
    scene.objects["Sign"].swaykit_idle_axis, scene.objects["Sign"].swaykit_base = (0, 0, 0), plain
    used = set()
    for _ in range(9):
        build.shown(boat)
        used |= {problem.fix for problem in CONTROLLER.problems(scene)[:1]}
        bpy.ops.swaykit.fix(index=0)
    assert (CONTROLLER.problems(scene), len(used)) == ([], 7)


@pytest.mark.parametrize("loop", [False, True])
def test_a_bake_or_export_that_is_stopped_at_any_point_leaves_nothing(scene, tmp_path, loop):
    rig = build.tail(damping=40)
    rig.parent, scene.frame_end, scene.swaykit.loop = link("Boat"), 30, loop
    load({"Boat": {"idleMotion": {"kind": "float"}, "tweens": [{"property": "scale[0]", "to": 2}]}})
    poses, options = play(rig, [9]), clip_jobs.Options(as_previewed=True)
    starts = (
        lambda: bake(scene, options),
        lambda: export.export(scene, tmp_path / "a.glb", options),
    )
    for start in starts:
        for share in (0, 0.3, 0.85, 0.95):
            work = start()
            next(done for done in work if done >= share)
            work.close()
            assert (bpy.data.actions.keys(), len(bpy.data.scenes)) == (["RigAction"], 1)
            assert gap(play(rig, [9]), poses) < 1e-6
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("loop", [False, True])
def test_a_preview_that_catches_up_in_slices_shows_the_same(scene, loop, monkeypatch):
    monkeypatch.setattr(spring_cache, "_SLICE", 64)
    rig = build.tail()
    scene.swaykit.loop = loop
    pose, preview, slices = play(rig, [50]), CONTROLLER.current(scene), 0
    preview.drop_cache()
    RESULT_CACHE.clear()
    with CONTROLLER.ignoring_handlers():
        while not slices or preview.state == PreviewState.CATCHING_UP:
            preview.show(playing=False, deadline=0)
            slices += 1
        assert gap(build.tips(rig), pose[0]) < 1e-6
    assert slices > 2


def test_shaking_swings_the_springs_and_changes_nothing(scene):
    rig = build.tail(moving=False)
    rest, before, grip = play(rig, [5])[0], build.channels(rig), ShakeHandle(rig)
    CONTROLLER.set_shake_handle(scene, grip)
    build.shown(rig)
    grip.move[0], lags = 0.3, []
    for _ in range(30):
        time.sleep(0.02)
        scene.update_tag()
        lags.append(np.ptp(build.tips(rig)[:, 0]))
    assert build.tips(rig)[0, 0] == pytest.approx(0.3)
    assert max(lags) > 0.1
    CONTROLLER.set_shake_handle(scene, None)
    assert gap(build.tips(rig), rest) < 1e-6
    assert (build.channels(rig), rig.location.x, len(rig.constraints)) == (before, 0, 0)


@pytest.mark.fault("Rig and colliders scaled")
def test_the_overlays_are_where_the_springs_are_and_scale_with_the_rig(scene):
    rig = build.tail(
        count=2, collisionRadius=0.1, wind=4, windDirection=[0, 0, 1], maxAngleDegrees=30
    )
    rig.scale = (0.2,) * 3
    rig.pose.bones["b0"].swaykit_links.add().bone = "b1"
    select(rig, ["b0"])
    tips, preview = play(rig, [14])[0], CONTROLLER.current(scene)
    for ball, tip in zip(lines.weights(preview), tips[1:], strict=True):
        assert np.linalg.norm(ball - tip, axis=-1) == pytest.approx(0.02, abs=1e-6)
    assert gap(next(lines.links(preview))[0], tips[1:]) < 1e-6
    assert gap(next(lines.wind(preview))[0], [tips[2], np.add(tips[2], (0, 0, 0.2))]) < 1e-6
    rim = next(lines.limits(preview))[:24, 0] - tips[0]
    assert rim[:, 1] / np.linalg.norm(rim, axis=1) == pytest.approx(np.cos(np.pi / 6), abs=1e-5)


def test_every_setting_and_button_has_a_tooltip_and_every_gray_button_a_reason(scene):
    for operator in operators.CLASSES:
        assert operator.bl_description[-1] != "."
        assert operator.poll(bpy.context) or operator.poll_failure(bpy.context)
    holders = [bpy.types.PoseBone, bpy.types.Object, bpy.types.WindowManager]
    shown = [
        one
        for holder in holders
        for one in holder.bl_rna.properties
        if one.identifier.startswith("swaykit_")
    ]
    for one in shown:
        if one.type == "FLOAT":
            assert one.description
            assert one.soft_max - one.soft_min < 1e4, one.identifier


def test_a_mesh_whose_bone_parent_was_deleted_is_like_one_with_no_parent(scene, tmp_path, capfd):
    """Blender keeps its parent type, which is then none of those that it may have."""
    rig, obj = build.tail(), build.cube()
    obj.parent, obj.parent_type, obj.parent_bone = rig, "BONE", "root"
    bpy.data.objects.remove(rig)
    build.idle(obj, "sway")
    bpy.ops.swaykit.export(directory=str(tmp_path))
    bpy.ops.swaykit.bake(tolerance=0.001)
    bpy.ops.swaykit.remove_all()
    bpy.ops.swaykit.add_chain_to_mesh(kind="flag")
    assert (obj.parent.type, obj.parent.parent) == ("ARMATURE", None)
    assert "parent_type" not in "".join(capfd.readouterr())
