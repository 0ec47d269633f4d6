"""Hair on a cape, and a cape on a skirt, in a scene."""

import bpy
import build
import numpy as np
import pytest
import wardrobe
from build import ROOT, armature, assert_bakes_as_previewed, chain_bones, gap, play
from outfits import crossings

from swaykit.addon.scene.pipeline.motion_settings import MotionSettings
from swaykit.addon.scene.pipeline.scene_motion import scene_motion
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.stored.targets import everything
from swaykit.addon.scene.stored.timeline import timeline_of

NECK = ("neck", (0, 0.1, 0), (0, 0.1, 0.1), "root")
CAPE = [[f"{side}{row}" for row in range(4)] for side in "lmr"]
HAIR = [[f"hair{row}" for row in range(4)]]


def hair_on_a_cape(is_on=True, size=1):
    """A stiff cape slopes back under a strand, whose weight would take it through."""
    chains = [
        chain_bones(4, (0, 0.1, -0.17), side, (x, 0, 0))
        for side, x in zip("lmr", (-0.25, 0, 0.25), strict=True)
    ]
    chains.append(chain_bones(4, (0, 0.08, -0.1), "hair", (0.04, 0.1, 0.05), "neck"))
    bones = [ROOT, NECK, *(bone for chain in chains for bone in chain)]
    rig = armature([(n, np.multiply(a, size), np.multiply(b, size), p) for n, a, b, p in bones])
    build.dash(rig, by=np.multiply((0.2, 0.4, 0), size))
    both = {"collideCloth": is_on, "gravity": 9.8 * size, "collisionRadius": 0.02 * size}
    both |= {"damping": 8, "bounce": 0, "airDrag": 0, "maxAngleDegrees": 120}
    springs = {name: both | {"stiffness": 150} for chain in CAPE for name in chain}
    for row in range(4):
        springs[f"m{row}"]["links"] = [f"l{row}", f"r{row}"]
    build.load({"Rig": {"springs": springs | {name: both | {"stiffness": 2} for name in HAIR[0]}}})
    return rig


def hair_crossings(rig, frames=range(1, 61)):
    def points(rig):
        bones = build.shown(rig).pose.bones
        return np.array([[bones[c[0]].head, *(bones[n].tail for n in c)] for c in CAPE + HAIR])

    layers = play(rig, frames, points)
    return crossings(layers[:, 3:], layers[:, :3])


@pytest.mark.parametrize("is_on", [False, True])
def test_the_switch_keeps_hair_out_of_a_cape(scene, is_on):
    assert hair_crossings(hair_on_a_cape(is_on)).any() != is_on


def test_layers_have_one_pose_scrubbed_and_baked(scene):
    rig = hair_on_a_cape()
    jumped = play(rig, [50, 12, 30])
    with CONTROLLER.suspended():
        pass
    assert gap(jumped, play(rig)[[49, 11, 29]]) < 1e-6
    assert_bakes_as_previewed(rig)


def test_layers_are_the_same_at_24_and_60_fps(scene):
    assert build.gap_between_24_and_60_fps(hair_on_a_cape()) < 0.01


def test_layers_on_a_looping_timeline_close_and_stay_apart(scene):
    rig = hair_on_a_cape()
    rig.keyframe_insert("location", frame=60)
    scene.swaykit.loop = True
    assert not hair_crossings(rig).any()
    poses = assert_bakes_as_previewed(rig, read=build.tips)
    assert gap(poses[0], poses[-1]) < 1e-5


def test_a_shot_that_opens_with_the_hair_turned_through_the_cape_has_it_outside(scene):
    """The rig has no collider, and is still led in from its rest pose."""
    rig = hair_on_a_cape()
    neck = rig.pose.bones["neck"]
    neck.rotation_mode, neck.rotation_euler = "XYZ", (-1.2, 0, 0)
    assert not hair_crossings(rig).any()
    tips = play(rig, [1])[0]
    hair, cape = (tips[rig.pose.bones.find(name)] for name in ("hair3", "m3"))
    assert np.cross(cape, hair)[0] > 0


@pytest.mark.parametrize("how", ["parent", "object", "bone", "looks", "apart"])
def test_a_second_armature_shares_the_layers_of_the_one_that_wears_it(scene, how):
    body, hair = (build.tail(name, collideCloth=True) for name in ("Body", "Hair"))
    if how == "parent":
        hair.parent = body
    elif how != "apart":
        owner = hair if how == "object" else hair.pose.bones["b0"]
        constraint = owner.constraints.new("DAMPED_TRACK" if how == "looks" else "COPY_TRANSFORMS")
        constraint.target, constraint.subtarget = body, "" if how == "object" else "root"
    rigs = scene_motion(MotionSettings(scene), timeline_of(scene), everything).rigs
    assert len(rigs) == (2 if how in ("looks", "apart") else 1)


def test_layers_in_centimeters_move_as_in_meters(scene):
    meters = play(hair_on_a_cape())
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert gap(play(hair_on_a_cape(size=127)) / 127, meters) < 2e-3


@pytest.mark.slow
def test_the_mannequins_hair_cape_and_skirt_stay_in_order(scene, rigs, tmp_path):
    """Without the switch, each pair crosses in about half of these frames."""
    rig = wardrobe.layered_mannequin(rigs.parent)
    bpy.ops.swaykit.auto_setup()
    wardrobe.switch_layers(rig, True)
    for clip in bpy.context.scene.swaykit.clips:
        clip.enabled = clip.name in ("air_land", "fight_kick", "dash")
    bpy.ops.swaykit.export(directory=str(tmp_path), filename="figure", all_actions=True)
    assert wardrobe.crossed_layers(rigs.parent, tmp_path / "figure.glb").mean(0).max() < 0.12
