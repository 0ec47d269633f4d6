"""Springs against keyframes."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from timing import FRAMES, best, play, seconds

from swaykit.addon.scene import documents
from swaykit.addon.scene.demo.shapes import Skeleton, key_cycle, line, place


def rig(bones: int) -> Any:
    """Hanging chains of 10 bones under a root that moves about."""
    scene = documents.start_empty()
    scene.frame_end = FRAMES[-1]
    skeleton = Skeleton()
    root = skeleton.bone("root", (0, 0, 0), (0, 0, 0.1))
    for chain in range(bones // 10):
        path, above = line((chain / 10, 0, 0), (chain / 10, 0.3, -0.95), 10), root
        for number in range(10):
            above = skeleton.bone(f"{chain}_{number}", path[number], path[number + 1], above)
    obj = skeleton.finish("Rig")

    def wander(share: float) -> tuple[float, ...]:
        return 0.4 * np.sin(25 * share), 0.4 * np.cos(19 * share), 0

    key_cycle(obj, "location", FRAMES[::6], wander)
    return obj


def first_pass(objects: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "setup.json")
        path.write_text(json.dumps({"objects": objects}))
        return seconds(lambda: bpy.ops.swaykit.load_setup(filepath=str(path))) + seconds(play)


def springs(obj: Any, **values: Any) -> dict[str, Any]:
    return {bone.name: {"gravity": 4} | values for bone in obj.pose.bones[1:]}


def plain_costs(bones: int) -> list[float]:
    """Keyed playback, Bake Action, the first pass, a replay and the bake."""
    obj = rig(bones)
    for bone in obj.pose.bones:
        key_cycle(bone, "rotation_quaternion", FRAMES[::144], lambda share: (1, share / 5, 0, 0))
    play()
    keyed = seconds(play)
    options: Any = {"only_selected": False, "visual_keying": True, "channel_types": {"ROTATION"}}
    blenders = seconds(lambda: bpy.ops.nla.bake(frame_end=FRAMES[-1], **options))
    first = first_pass({"Rig": {"springs": springs(rig(bones))}})
    return [keyed, blenders, first, seconds(play), seconds(bpy.ops.swaykit.bake)]


def cape() -> float:
    names = [f"Ball {number}" for number in range(8)]
    cloth = springs(rig(60), fabric="wool", stiffness=40, wind=1, colliders=names)
    for name, values in cloth.items():
        if not name.startswith("5_"):
            values["links"] = [f"{int(name[0]) + 1}{name[1:]}"]
    ball = {"shape": "sphere", "radius": 0.12, "parent": "Rig"}
    places = [(x, -0.14 - 0.3 * z, z) for x in (0.12, 0.38) for z in (-0.2, -0.4, -0.6, -0.8)]
    balls = {
        name: {"collider": ball | {"offset": at}} for name, at in zip(names, places, strict=True)
    }
    return first_pass({"Rig": {"springs": cloth}} | balls)


def on_ground(triangles: int) -> float:
    """One chain that drags over a mesh. Its index is built in the first repeat, and kept."""
    chain = springs(rig(10), stiffness=0, collideWorld=True)
    cells = round((triangles / 2) ** 0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=20)
    bpy.context.object.location.z = -0.6
    ground = {"collider": {"shape": "mesh", "group": "world"}}
    return first_pass({"Rig": {"springs": chain}, "Grid": ground})


def far_collider() -> float:
    chains = springs(rig(60), colliders=["Far"])
    place("Far", at=(15, 0, 0))
    return first_pass({"Rig": {"springs": chains}, "Far": {"collider": {"shape": "sphere"}}})


def report() -> Iterator[str]:
    keyed, blenders, first, replay, bake = np.array(
        [best(plain_costs, n) for n in (60, 300, 1000)]
    ).T
    rows = {
        "Keyed, ms a frame": keyed * 1000 / len(FRAMES),
        "First pass / keyed": first / keyed,
        "Replay / keyed": replay / keyed,
        "Bake / Bake Action": bake / blenders,
    }
    yield "| | 60 bones | 300 | 1,000 |\n|---|---|---|---|"
    for name, row in rows.items():
        yield f"| {name} | {' | '.join(f'{one:.2f}' for one in row)} |"
    yield f"Cape / plain first pass: {best(cape) / first[0]:.2f}"
    yield f"Far collider / none: {best(far_collider) / first[0]:.2f}"
    yield f"100,000 / 1,000 triangles: {best(on_ground, 100_000) / best(on_ground, 1000):.2f}"
