"""The rigs that are timed."""

import json
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from timing import FRAMES, play, seconds

from swaykit.addon.scene.demo.meshes import ArmatureBuilder, key_cycle, line
from swaykit.addon.scene.load import open_file


def add_rig(bones: int, name: str) -> Any:
    """Hanging chains of 10 bones under a root that moves about for as long as the scene."""
    skeleton, end = ArmatureBuilder(), bpy.context.scene.frame_end
    root = skeleton.bone("root", (0, 0, 0), (0, 0, 0.1))
    for chain in range(bones // 10):
        path, above = line((chain / 10, 0, 0), (chain / 10, 0.3, -0.95), 10), root
        for number in range(10):
            above = skeleton.bone(f"{chain}_{number}", path[number], path[number + 1], above)
    obj = skeleton.finish(name)

    def wander(share: float) -> tuple[float, ...]:
        turns = share * (end - 1) / (len(FRAMES) - 1)
        return 0.4 * np.sin(25 * turns), 0.4 * np.cos(19 * turns), 0

    key_cycle(obj, "location", range(1, end + 1, 6), wander)
    return obj


def rig(bones: int, frames: int = len(FRAMES)) -> Any:
    """Alone in a new file."""
    open_file.start_empty().frame_end = frames
    return add_rig(bones, "Rig")


def keyed_rig(bones: int, frames: int = len(FRAMES)) -> Any:
    """With two Bezier keys on every bone's rotation."""
    obj = rig(bones, frames)
    for bone in obj.pose.bones:
        key_cycle(bone, "rotation_quaternion", (1, frames), lambda share: (1, share / 5, 0, 0))
    play()
    return obj


def springs(obj: Any, **values: Any) -> dict[str, Any]:
    """Its entry in a setup file."""
    return {"springs": {bone.name: {"gravity": 4} | values for bone in obj.pose.bones[1:]}}


def load(objects: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "setup.json")
        path.write_text(json.dumps({"objects": objects}))
        return seconds(lambda: bpy.ops.swaykit.load_setup(filepath=str(path)))


def first_pass(objects: dict[str, Any]) -> float:
    return load(objects) + seconds(play)


def balls(count: int) -> dict[str, Any]:
    """Setup entries for colliders in two columns, just behind the first six chains."""
    ball = {"shape": "sphere", "radius": 0.12, "parent": "Rig"}
    heights = np.linspace(-0.2, -0.8, count // 2).tolist()
    places = [(x, -0.14 - 0.3 * z, z) for x in (0.12, 0.38) for z in heights]
    return {f"Ball {n}": {"collider": ball | {"offset": at}} for n, at in enumerate(places)}
