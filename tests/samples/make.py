"""Saves the sample for the running Blender. A sample that has been released is never made again.

    python3 tools/run.py --bpy 4.5 python tests/samples/make.py

Blender's file browser stores the home folder in the file, so give `HOME` a neutral one.
"""

import os
import sys
from pathlib import Path

import bpy

import swaykit

FOLDER = Path(__file__).absolute().parent
sys.path.insert(0, str(FOLDER.parent / "helpers"))

import build  # noqa: E402
from clips import action  # noqa: E402


def make_scene():
    scene = bpy.context.scene
    scene.frame_end = 24
    for name in ("Baked", "Live"):
        rig = build.armature([build.ROOT, *build.chain_bones(3)], name)
        build.dash(rig)
        rig.pose.bones["b1"].rotation_quaternion = (0.8, 0.6, 0, 0)
    for number, name in enumerate(("Crate", "Bøje 浮標", "Water", "Sign", "Hat")):
        build.lopsided(name, location=(3 * number + 5, 0, 0))
    lamp = build.link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    lamp.data.energy = 7
    if slot := action(lamp.data, "Flicker", {"energy": {1: 0, 25: 48}}).slot:
        slot.name_display = "Legacy Slot"  # As later versions call the one of an action from 4.2.
    bpy.ops.swaykit.load_setup(filepath=str(FOLDER / "every-setting-v1.json"))
    scene.swaykit.spawnite_folder = "game"
    for obj in scene.objects:
        obj.select_set(obj.name == "Baked")
    bpy.ops.swaykit.bake(only_selected=True)
    scene.frame_set(13)
    assert lamp.data.animation_data.drivers, "it is to be saved while the preview shows"


if __name__ == "__main__":
    swaykit.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    make_scene()
    path = FOLDER / "every-setting-v1-blender-{}.{}.blend".format(*bpy.app.version)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, copy=True)
    sys.stdout.flush()
    os._exit(0)
