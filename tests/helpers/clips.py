"""Actions for animators to play."""

import bpy
import build
import numpy as np
from glb import Glb

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips.clip_jobs import Options


def two_bones(name="Rig"):
    """Both at the origin, with the world's axes."""
    return build.armature([(bone, (0, 0, 0), (0, 1, 0), None) for bone in "ab"], name)


def turn_about_z(angle):
    return np.cos(angle / 2), 0, 0, np.sin(angle / 2)


def ramp(end, start=None, first=1):
    """Keys two seconds apart."""
    return {first: np.zeros_like(end) if start is None else start, first + 48: end}


def action(owner, name, paths):
    """An action that nothing plays, with linear keys: {data path: {frame: value}}."""
    slotted = actions.new_action(owner, name)
    for path, keys in paths.items():
        values = np.array(list(keys.values()), float).reshape(len(keys), -1)
        for index, column in enumerate(values.T):
            slotted.write(path, index, np.array(list(keys), float), column)
    return slotted


def bone_action(rig, name, channels):
    paths = {actions.bone_path(bone) + path: keys for (bone, path), keys in channels.items()}
    return action(rig, name, paths)


def cycle(frames=48, travel=0, first=1):
    shares = np.linspace(0, 1, 49)
    return {
        first + share * frames: (0.3 * np.sin(2 * np.pi * share), travel * share, 0)
        for share in shares
    }


def exported(folder, **options):
    report = build.export(bpy.context.scene, folder / "a.glb", Options(all_actions=True, **options))
    return Glb(folder / "a.glb"), {clip.name: clip for clip in report.clips}, report.warnings
