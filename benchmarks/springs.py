"""Springs against keyframes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import bpy
import numpy as np
import peer
from rigs import add_rig, balls, first_pass, keyed_rig, load, rig, springs
from timing import FRAMES, best, play, ratio, seconds, typical

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.demo.meshes import place
from swaykit.addon.scene.load import open_file

SIZES = (60, 300, 1000)
ROWS = (
    "Keyed, ms a frame",
    "First pass / keyed",
    "Replay / keyed",
    "Bake / Bake Action",
    "The same, never previewed",
)


def bake_action(obj: Any) -> float:
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    options: Any = {"only_selected": False, "channel_types": {"ROTATION"}}
    took = seconds(lambda: bpy.ops.nla.bake(frame_end=FRAMES[-1], **options))
    keys = actions.action_in(obj.animation_data).curves[-1].keyframe_points
    assert len(keys) == len(FRAMES), "Bake Action did not bake"
    return took


def column(bones: int) -> list[float]:
    """One round of the figures that ROWS names."""
    obj = keyed_rig(bones)
    keyed, blenders = seconds(play), bake_action(obj)
    first, replay, bake = plain(bones), seconds(play), seconds(bpy.ops.swaykit.bake)
    load({"Rig": springs(rig(bones))})
    unseen = seconds(bpy.ops.swaykit.bake)
    pace = keyed * 1000 / len(FRAMES)
    return [pace, first / keyed, replay / keyed, bake / blenders, unseen / blenders]


def peer_against_keyed(bones: int) -> float:
    keyed_rig(bones)
    keyed = seconds(play)
    return peer.playback(bones) / keyed


def plain(bones: int) -> float:
    return first_pass({"Rig": springs(rig(bones))})


def cape() -> float:
    colliders = balls(8)
    cloth = springs(rig(60), fabric="wool", stiffness=40, wind=1, colliders=list(colliders))
    for name, values in cloth["springs"].items():
        if not name.startswith("5_"):
            values["links"] = [f"{int(name[0]) + 1}{name[1:]}"]
    return first_pass({"Rig": cloth} | colliders)


def ten_rigs() -> float:
    open_file.start_empty().frame_end = FRAMES[-1]
    return first_pass({name: springs(add_rig(100, name)) for name in "ABCDEFGHIJ"})


def slider() -> float:
    """The wait for the pose after an edit on frame 200, against a keyed pass to there."""
    keyed_rig(100, 200)
    keyed = seconds(play)
    obj = rig(100, 200)
    first_pass({"Rig": springs(obj)})
    obj.pose.bones[1].swaykit_stiffness = 90
    return seconds(bpy.context.view_layer.update) / keyed


def exports() -> list[float]:
    """Of one bake of 1,000 bones and 250 frames: Swaykit's export, and Blender's default one."""
    load({"Rig": springs(rig(1000, 250))})
    bpy.ops.swaykit.bake()
    with tempfile.TemporaryDirectory() as folder:
        ours = seconds(lambda: bpy.ops.swaykit.export(directory=folder))
        return [ours, seconds(lambda: bpy.ops.export_scene.gltf(filepath=f"{folder}/own.glb"))]


def on_ground(triangles: int) -> float:
    """One chain that drags over a mesh. Its index is built in the first repeat, and kept."""
    chain = springs(rig(10), stiffness=0, collideWorld=True)
    cells = round((triangles / 2) ** 0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=20)
    bpy.context.object.location.z = -0.6
    ground = {"collider": {"shape": "mesh", "group": "world"}}
    return first_pass({"Rig": chain, "Grid": ground})


def far_collider() -> float:
    chains = springs(rig(60), colliders=["Far"])
    place("Far", at=(15, 0, 0))
    return first_pass({"Rig": chains, "Far": {"collider": {"shape": "sphere"}}})


def report() -> Iterator[str]:
    rows = dict(zip(ROWS, np.array([typical(column, n) for n in SIZES]).T, strict=True))
    rows["The VRM add-on, any pass / keyed"] = list(map(peer_against_keyed, SIZES))
    yield "| | 60 bones | 300 | 1,000 |\n|---|---|---|---|"
    for name, row in rows.items():
        yield f"| {name} | {' | '.join(f'{one:.2f}' for one in row)} |"
    small, large = partial(plain, SIZES[0]), partial(plain, SIZES[-1])
    yield f"Cape / plain first pass: {ratio(cape, small):.2f}"
    yield f"Far collider / none: {ratio(far_collider, small):.2f}"
    yield f"100,000 / 1,000 triangles: {best(on_ground, 100_000) / best(on_ground, 1000):.2f}"
    yield f"Ten rigs of 100 / one of 1,000: {ratio(ten_rigs, large):.2f}"
    yield f"Slider at frame 200 / keyed pass: {typical(slider):.2f}"
    ours, own = exports()
    yield f"Export / Blender's: {ours / own:.2f}"
