"""This module builds the armatures and setups that the benchmarks time."""

import json
import tempfile
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object
from timing import FRAMES, play, seconds

from swaykit.addon.formats.files import Json
from swaykit.addon.scene.demo.meshes import ArmatureBuilder, Point, key_cycle, line
from swaykit.addon.scene.load import open_file


def add_armature(bones: int, name: str) -> Object:
    """Add an armature of hanging chains of 10 bones, which moves about for the whole scene."""
    builder, end = ArmatureBuilder(), bpy.context.scene.frame_end
    root = builder.bone("root", (0, 0, 0), (0, 0, 0.1))
    for chain in range(bones // 10):
        path, parent = line((chain / 10, 0, 0), (chain / 10, 0.3, -0.95), 10), root
        for index in range(10):
            parent = builder.bone(f"{chain}_{index}", path[index], path[index + 1], parent)
    armature = builder.finish(name)

    def wander(fraction: float) -> Point:
        laps = fraction * (end - 1) / (len(FRAMES) - 1)
        return 0.4 * np.sin(25 * laps), 0.4 * np.cos(19 * laps), 0

    key_cycle(armature, "location", range(1, end + 1, 6), wander)
    return armature


def lone_armature(bones: int, frames: int = len(FRAMES)) -> Object:
    """Start a new file of this many frames, with only an armature named "Rig", and return that."""
    open_file.new_empty_file().frame_end = frames
    return add_armature(bones, "Rig")


def keyed_armature(bones: int, frames: int = len(FRAMES)) -> Object:
    """Return a lone armature with two Bezier keys on every bone's rotation, after one playback."""
    armature = lone_armature(bones, frames)
    for bone in armature.pose.bones:
        key_cycle(bone, "rotation_quaternion", (1, frames), lambda t: (1, t / 5, 0, 0))
    play()
    return armature


def skirted_legs(chains: int, rows: int) -> Json:
    """Start a new file with a skirt over two striding legs, and return the entries of its setup.

    The skirt has the same size for any number of bones. Each of its rows is linked into a ring.
    """
    open_file.new_empty_file().frame_end = FRAMES[-1]
    builder, springs = ArmatureBuilder(), {}
    hips, legs = builder.bone("hips", (0, 0, 0), (0, 0, 0.1)), {"Left": 1, "Right": -1}
    for name, side in legs.items():
        builder.bone(name, (0.09 * side, 0, 0), (0.09 * side, 0, -0.8), hips)
    cloth = {"fabric": "wool", "stiffness": 40, "gravity": 4, "colliders": list(legs)}
    for chain in range(chains):
        x, y = np.cos(2 * np.pi * chain / chains), np.sin(2 * np.pi * chain / chains)
        path, parent = line((0.22 * x, 0.22 * y, 0), (0.32 * x, 0.32 * y, -0.6), rows), hips
        for row in range(rows):
            parent = builder.bone(f"{chain}_{row}", path[row], path[row + 1], parent)
            springs[f"{chain}_{row}"] = cloth | {"links": [f"{(chain + 1) % chains}_{row}"]}
    armature = builder.finish("Rig")

    def stride(side: int, fraction: float) -> tuple[float, ...]:
        angle = side * 0.6 * np.sin(12 * np.pi * fraction)
        return np.cos(angle / 2), np.sin(angle / 2), 0, 0

    key_cycle(armature, "location", FRAMES[::24], lambda fraction: (0, -6 * fraction, 0))
    for name, side in legs.items():
        bone = armature.pose.bones[name]
        key_cycle(bone, "rotation_quaternion", FRAMES[::6], partial(stride, side))
    capsule = {"shape": "capsule", "radius": 0.08, "length": 0.8, "parent": "Rig"}
    capsule |= {"offset": (0, 0.4, 0), "rotationRadians": (np.pi / 2, 0, 0)}
    colliders = {name: {"collider": capsule | {"bone": name}} for name in legs}
    return {"Rig": {"springs": springs}} | colliders


def springs_entry(armature: Object, **settings: object) -> Json:
    """Return an armature's entry in a setup file, with a spring on every bone but the root."""
    return {"springs": {bone.name: {"gravity": 4} | settings for bone in armature.pose.bones[1:]}}


def load_setup(entries: Json) -> float:
    """Load a setup file that has these entries by object name, and return the seconds it took."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "setup.json")
        path.write_text(json.dumps({"objects": entries}))
        return seconds(lambda: bpy.ops.swaykit.load_setup(filepath=str(path)))


def first_pass(entries: Json) -> float:
    """Return the seconds that it takes to load a setup of these entries and play the scene once."""
    return load_setup(entries) + seconds(play)


def sphere_entries(count: int) -> Json:
    """Return setup entries for colliders in two columns, just behind the first six chains."""
    sphere = {"shape": "sphere", "radius": 0.12, "parent": "Rig"}
    heights = np.linspace(-0.2, -0.8, count // 2).tolist()
    locations = [(x, -0.14 - 0.3 * z, z) for x in (0.12, 0.38) for z in heights]
    return {f"Ball {i}": {"collider": sphere | {"offset": at}} for i, at in enumerate(locations)}
