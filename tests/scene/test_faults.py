"""Faults that users report in other add-ons. `-m fault` also runs those in other files."""

import re

import bpy
import build
import numpy as np
import pytest
from build import ROOT as ROOT_BONE
from build import armature, chain_bones, gap, link, load, plain, play
from clips import bone_action
from glb import Glb, degrees_between
from outside import ROOT

from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.panels.overlays import lines

pytestmark = pytest.mark.every_version

HANGING = {"stiffness": 0, "gravity": 9.8, "damping": 3, "maxAngleDegrees": 180}


def test_every_reported_fault_has_a_test(rigs):
    """Those in this folder run on every version of Blender."""
    table = (rigs.parent / "faults.md").read_text("utf-8")
    rows = re.findall(r"^\| (?!Scene \|)(.+?) \|", table, re.MULTILINE)
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    marks = set(re.findall(r'^@pytest\.mark\.fault\("(.+)"\)$', sources, re.MULTILINE))
    assert [row for row in rows if not row.startswith(tuple(marks))] == []
    assert [mark for mark in marks if sum(row.startswith(mark) for row in rows) != 1] == []


def hanging(count, length=1, **spring):
    """A chain that hangs from the origin. Its tips are those of `play` from 1 on."""
    rig = armature([ROOT_BONE, *chain_bones(count, (0, 0, -length / count))])
    build.springs(rig, [f"b{number}" for number in range(count)], **spring)
    return rig


def ball(radius, location, name="Ball"):
    obj = link(name, location=location)
    load({name: {"collider": {"shape": "sphere", "radius": radius, "group": "world"}}})
    return obj


def move(obj, keys, path="location"):
    """At a steady speed from key to key."""
    slotted = build.new_action(obj, "Move")
    for index, values in enumerate(np.array(list(keys.values()), float).T):
        slotted.write(path, index, np.array(list(keys), float), values)


def shake(poses):
    return np.linalg.norm(np.diff(poses, 2, axis=0), axis=-1).max()


@pytest.mark.fault("Bake the chest")
def test_a_baked_chest_is_not_simulated_again_with_the_hair(scene):
    rig = build.tail()
    build.springs(rig, ["b0"])
    bpy.ops.swaykit.bake()
    keys, chest = build.keys_of(rig), play(rig)[:, 1]
    # Any new simulation of the chest would show this.
    load({"Rig": {"springs": {"b0": {"gravity": 20}, "b3": {}, "b4": {}}}})
    preview = play(rig)
    build.select_bones(rig, ["b3", "b4"])
    bpy.ops.swaykit.bake(only_selected=True)
    assert gap(preview[:, 1], chest) < 1e-6
    assert gap(plain(rig), preview) < 1e-4
    assert keys.items() < build.keys_of(rig).items()


@pytest.mark.fault("Rename, duplicate and hide")
def test_links_hold_between_hidden_bones_with_any_names(scene):
    scene.frame_end, frames = 20, range(1, 21)
    rig = armature([(name, (x, 0, 0), (x, 0, -1), None) for name, x in (("a", 0), ("b", 0.2))])
    load(
        {
            "Rig": {
                "springs": {"a": {"wind": 20, "windDirection": [-1, 0, 0]}, "b": {"links": ["a"]}}
            }
        }
    )
    before = play(rig, frames)
    assert before[-1, 1, 0] < 0.19
    for bone, name in zip(rig.pose.bones, ('"].a\\.001', "尻尾 'хвост'"), strict=True):
        bone.name = name
        (bone if hasattr(bone, "hide") else bone.bone).hide = True
    after = build.assert_bakes_as_previewed(rig, frames, build.tips)
    assert gap(after, before) < 1e-6


@pytest.mark.fault("Add a collider 15 m")
def test_a_far_collider_changes_nothing(scene):
    rig = build.tail(count=10, gravity=4, collideWorld=True)
    alone = play(rig)
    far = ball(1, (15, 0, 0))
    assert gap(play(rig), alone) < 1e-6
    far.location = (1.3, 0.8, 0)
    assert gap(play(rig, [30]), alone[29]) > 0.05


@pytest.mark.fault("A ball of 5 cm radius")
@pytest.mark.parametrize("start", [-2, -1.87])
def test_a_fast_ball_pushes_the_chain(scene, start):
    """On no frame is it touching."""
    scene.frame_end = 13
    move(ball(0.05, (0, 0, 0)), {1: (start, 0, -0.55), 13: (start + 5, 0, -0.55)})
    assert np.abs(start + np.arange(13) * 10 / 24).min() > 0.07
    assert play(hanging(10, collideWorld=True, **HANGING), range(1, 14))[:, 6, 0].max() > 0.25


@pytest.mark.fault("A 3 cm ball")
def test_a_small_ball_moves_the_middle_of_a_bone(scene):
    place = np.array((0.03, 0, -0.15))
    move(ball(0.03, (0, 0, 0)), {1: (-0.2, 0, -0.15), 20: place})
    tip = play(hanging(1, 0.3, collideWorld=True), [40])[0, 1]
    assert tip[0] > 0.12
    assert np.linalg.norm(np.cross(tip / 0.3, place)) == pytest.approx(0.03 + 0.02, abs=1e-3)


@pytest.mark.fault("Push a chain with a ball")
def test_a_chain_does_not_stick_to_a_ball_that_leaves(scene):
    away, there = (-0.6, 0, -0.7), (0.1, 0, -0.7)
    move(ball(0.1, away), {1: away, 12: there, 20: there, 26: away})
    rig = hanging(5, collideWorld=True, friction=1)
    poses = play(rig)
    assert poses[19, -1, 0] > 0.2
    assert poses[..., 0].min() > -0.1  # It swings back, and does not go along.
    assert gap(poses[-1], plain(rig, [60])[0]) < 1e-3


@pytest.mark.fault("A joint that starts inside")
@pytest.mark.parametrize("spring", [{}, HANGING])
def test_a_joint_that_starts_inside_two_balls_is_calm(scene, spring):
    scene.frame_end = 30
    ball(0.25, (0.05, 0, -0.4))
    ball(0.25, (-0.05, 0.01, -0.45), "Other")
    poses = play(hanging(5, collideWorld=True, **spring), range(1, 31))
    assert np.linalg.norm(np.diff(poses, axis=1), axis=-1) == pytest.approx(0.2, abs=1e-5)
    assert np.linalg.norm(poses[-1, 2] - (0, 0, -0.4)) > 0.1
    assert shake(poses) < 1e-3


@pytest.mark.fault("Eight linked chains")
def test_a_raised_thigh_stays_inside_a_skirt(scene):
    scene.frame_end = 30
    around = np.array([(np.cos(a), np.sin(a), 0) for a in (np.arange(8) + 0.5) * np.pi / 4])
    bones, springs = [ROOT_BONE], {}
    for side, out in enumerate(around):
        bones += chain_bones(4, 0.132 * (0.35 * out - (0, 0, 1)), f"s{side}_", 0.16 * out)
        for row in range(4):
            cloth = {"fabric": "cotton", "stiffness": 30, "colliders": ["Thigh"]}
            springs[f"s{side}_{row}"] = cloth | {"links": [f"s{(side + 1) % 8}_{row}"]}
    rig, hip = armature(bones), link("Hip", location=(0, 0, -0.1))
    move(hip, {3: (0, 0, 0), 13: (0, -np.pi / 2, 0)}, "rotation_euler")
    thigh = {"shape": "capsule", "radius": 0.08, "parent": "Hip", "offset": [0, 0, -0.2]}
    load({"Rig": {"springs": springs}, "Thigh": {"collider": thigh}})
    order = [rig.pose.bones.find(name) for name in springs]
    for tips in play(rig, [13, 20, 30])[:, order]:
        grid = np.concatenate([0.16 * around[:, None], tips.reshape(8, 4, 3)], axis=1)
        shares = np.linspace(0, 1, 12)[:, None, None, None]
        rings = grid + (np.roll(grid, 1, 0) - grid) * shares
        fabric = (rings[:, :, :-1] + np.diff(rings, axis=2) * shares[:, None]).reshape(-1, 3)
        # All along the thigh, there is cloth between it and the sky.
        for x in (0.2, 0.3, 0.4):
            over = np.linalg.norm(fabric[:, :2] - (x, 0), axis=1) < 0.02
            assert fabric[over, 2].max() > -0.1 + 0.07


@pytest.mark.fault("Run at 6 m/s")
def test_the_angle_limit_holds_in_each_fabric_at_a_run(scene):
    scene.frame_end = 25
    chains = [chain_bones(4, (0, 0, -0.2), name, (x, 0, 0)) for x, name in enumerate(FABRICS)]
    rig = armature([ROOT_BONE, *(bone for chain in chains for bone in chain)])
    cloth = {"stiffness": 10, "maxAngleDegrees": 15}
    springs = {f"{name}{n}": cloth | {"fabric": name} for name in FABRICS for n in range(4)}
    load({"Rig": {"springs": springs}})
    move(rig, {3: (0, 0, 0), 27: (0, 6, 0)})
    order = [rig.pose.bones.find(name) for name in springs]
    along = play(rig, range(1, 26), build.bone_matrices)[..., :3, 1][:, order].reshape(25, -1, 4, 3)
    along /= np.linalg.norm(along, axis=-1, keepdims=True)
    above = np.concatenate(
        [np.broadcast_to((0, 0, -1), along[:, :, :1].shape), along[:, :, :-1]], 2
    )
    degrees = np.degrees(np.arccos((along * above).sum(axis=-1).clip(-1, 1)))
    assert degrees.max() < 15.01
    assert degrees.max(axis=(0, 2)).min() > 13, "a fabric never comes near its limit"


@pytest.mark.fault("A lift at constant speed")
def test_a_steady_lift_is_the_same_as_standing_still(scene):
    scene.frame_end, frames = 30, range(1, 31)
    rig = build.tail(moving=False, gravity=4, follow=1)
    still = play(rig, frames)
    move(rig, {-23: (0, 0, -3), 49: (0, 0, 6)})
    rise = np.outer(np.arange(30) / 8, (0, 0, 1))[:, None]
    assert gap(play(rig, frames) - rise, still) < 1e-4
    build.springs(rig, ["b0"], gravity=4)
    assert gap(play(rig, frames) - rise, still) > 0.05


@pytest.mark.fault("Rig and colliders scaled")
def test_a_colliders_overlay_is_where_it_pushes_at_any_scale(scene):
    holder, rig = link("Holder", scale=(0.2,) * 3), hanging(1, collideWorld=True)
    rig.parent = ball(0.3, (0.1, 0, -0.6)).parent = holder
    center, tip = np.array((0.02, 0, -0.12)), play(rig, [5])[0, 1]
    assert np.linalg.norm(np.cross(tip / 0.2, center)) == pytest.approx(0.2 * 0.32, abs=3e-4)
    (drawn,) = lines.colliders(CONTROLLER.current(scene))
    assert np.linalg.norm(drawn - center, axis=-1) == pytest.approx(0.2 * 0.3, abs=1e-6)


@pytest.mark.fault("A 30 fps GLB")
def test_the_fox_keeps_its_other_bones_and_its_lengths_in_a_24_fps_scene(scene, rigs, tmp_path):
    path, tail = rigs / "fox-animations.glb", ["Tail_Base", "Tail_Mid", "Tail_Mid.001", "Tail_End"]
    open_file.import_gltf(path)
    build.springs(scene.objects["Armature"], tail)
    build.export(scene, tmp_path / "fox.glb", Options(all_actions=True, loop=False))
    source, result = Glb(path), Glb(tmp_path / "fox.glb")
    assert result.clips.keys() == source.clips.keys()
    for clip in source.clips:
        times = source.times(clip)
        assert result.times(clip)[-1] == pytest.approx(np.ptp(times), abs=1e-5)
        for joint in set(source.joints()) - set(tail):
            for time in times[1 :: len(times) // 3 + 1]:
                turns, moves = (
                    (
                        source.value(clip, joint, part, time),
                        result.value(clip, joint, part, time - times[0]),
                    )
                    for part in ("rotation", "translation")
                )
                assert degrees_between(*turns) < 0.05
                assert gap(*moves) < 1e-4


@pytest.mark.fault("200 bones")
def test_resting_bones_get_no_channels_and_every_clip_keeps_its_length(scene, tmp_path):
    chains = [chain_bones(10, prefix=f"c{x}_", start=(x, 0, 0)) for x in range(20)]
    rig = armature([ROOT_BONE, *(bone for chain in chains for bone in chain)])
    springs = [f"c7_{number}" for number in range(10)]
    build.springs(rig, springs)
    for name, end in (("Dash", (1, 0, 0)), ("Rest", (0, 0, 0))):
        bone_action(rig, name, {("root", "location"): {1: (0, 0, 0), 7: end, 13: end}})
    build.export(scene, tmp_path / "a.glb", Options(all_actions=True, tolerance=None))
    glb = Glb(tmp_path / "a.glb")
    assert {glb.nodes[node]["name"] for node, _ in glb.clips["Dash"]} == {"root", *springs}
    assert len(glb.clips["Rest"]) == 1
    for clip in glb.clips.values():
        assert (0, 0.5) in {(times[0], times[-1]) for times, _, _ in clip.values()}


@pytest.mark.fault("A lantern on a floating boat")
def test_a_lantern_on_a_boat_is_imported_again_as_previewed(scene, tmp_path):
    scene.frame_end = 49
    lantern = build.cube("Lantern", parent=build.cube("Boat"), location=(0.5, 1, 2))
    build.idle(lantern.parent, "float", periodSeconds=2, rollRadians=0.3, height=0.2)
    load({"Lantern": {"spring": HANGING}})
    preview = play(lantern, range(1, 50), build.world)
    bpy.ops.swaykit.export(directory=str(tmp_path), filename="harbor")
    open_file.new_empty_file()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "harbor.glb"))
    assert np.ptp(preview[:, :3, :3], axis=0).max() > 0.1
    assert gap(play(bpy.data.objects["Lantern"], range(49), build.world), preview) < 1e-3
