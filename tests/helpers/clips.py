"""Actions for animators to play."""

import build
import numpy as np

from swaykit.addon.scene.blender import actions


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
    take = actions.new_action(owner, name)
    for path, keys in paths.items():
        values = np.array(list(keys.values()), float).reshape(len(keys), -1)
        for index, column in enumerate(values.T):
            take.write(path, index, np.array(list(keys), float), column)
    return take


def bone_action(rig, name, channels):
    paths = {actions.bone_path(bone) + path: keys for (bone, path), keys in channels.items()}
    return action(rig, name, paths)
