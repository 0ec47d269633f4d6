"""Cloth on real characters, judged from the exported files."""

import json
import re
import subprocess
import sys

import bpy
import pytest
from command_line import swaykit

from swaykit.addon.properties import SPRINGS
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.stored import settings as stored
from swaykit.addon.scene.tools import fit_colliders, mesh_chains

LEGS = [f"--limb pelvis thigh.{side} calf.{side} foot.{side}" for side in "lr"]
BODY = "hips", "spine", "chest", "head", "upperarm", "lowerarm", "upperleg", "lowerleg", "foot"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "clips"),
    [([], ["run", "fight_kick", "crouch", "dash", "air_land"]), (["--loop"], ["run"])],
)
def test_the_mannequins_legs_stay_in_the_skirt(scene, rigs, tmp_path, options, clips):
    model = rigs.parent / "characters/dressed-mannequin.glb"
    options += [word for clip in clips for word in ("--action", clip)]
    done = swaykit(
        "export", model, "--setup", model.with_suffix(".setup.json"), *options, "-o", tmp_path
    )
    assert done.returncode == 0, done.stderr
    check = [sys.executable, rigs.parent / "tools/cloth-check", tmp_path / model.name]
    check += " ".join(["--cloth Skirt --bones thigh calf", *LEGS]).split()
    printed = subprocess.run(check, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"a limb outside in +(\d+)", printed) == ["0"] * len(clips), printed


@pytest.mark.slow
def test_the_mages_cape_loops_through_his_attacks_with_no_seam_to_see(scene, rigs, tmp_path):
    open_file.open_input(rigs.parent / "characters/Mage.glb")
    scene, rig = bpy.context.scene, bpy.data.objects["Rig"]
    scene.swaykit.preview, rig.data.pose_position = False, "REST"
    bpy.context.view_layer.update()
    cape = mesh_chains.add_chains(bpy.data.objects["Mage_Cape"], "cape", 4, 5)
    bones = [bone.name for bone in rig.pose.bones if bone.name.split(".")[0] in BODY]
    capsules, _ = fit_colliders.fit(scene, rig, bones)
    for bone in stored.spring_bones(cape):
        SPRINGS.write(bone, {"colliders": tuple(capsule.name for capsule in capsules)})
    rig.data.pose_position = "POSE"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mage.blend"))

    clips = "1H_Melee_Attack_Chop", "2H_Melee_Attack_Spinning", "Dualwield_Melee_Attack_Slice"
    options = [word for clip in clips for word in ("--action", clip)]
    done = swaykit("export", tmp_path / "mage.blend", *options, "-o", tmp_path, "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert [(clip["loop"], clip["seamDegrees"] < 4) for clip in result["clips"]] == [
        (True, True)
    ] * 3
