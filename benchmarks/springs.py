"""Springs against keyframes."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import bpy
import numpy as np
import peer
from rigs import add_rig, balls, first_pass, keyed_rig, load, rig, springs
from timing import FRAMES, best, play, ratio, seconds

from swaykit.addon.scene import actions, documents
from swaykit.addon.scene.demo.shapes import place

SIZES = (60, 300, 1000)


def bake_action(obj: Any) -> float:
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    options: Any = {"only_selected": False, "channel_types": {"ROTATION"}}
    took = seconds(lambda: bpy.ops.nla.bake(frame_end=FRAMES[-1], **options))
    keys = actions.take_of(obj.animation_data).curves[-1].keyframe_points
    assert len(keys) == len(FRAMES), "Bake Action did not bake"
    return took


def plain_costs(bones: int) -> list[float]:
    """Keyed playback, Bake Action, the first pass, a replay, the bake, and one never previewed."""
    obj = keyed_rig(bones)
    costs = [seconds(play), bake_action(obj)]
    costs += [plain(bones), seconds(play), seconds(bpy.ops.swaykit.bake)]
    load({"Rig": springs(rig(bones))})
    return [*costs, seconds(bpy.ops.swaykit.bake)]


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
    documents.start_empty().frame_end = FRAMES[-1]
    return first_pass({name: springs(add_rig(100, name)) for name in "ABCDEFGHIJ"})


def slider() -> list[float]:
    """A keyed pass over 200 frames, and the wait for the pose after an edit on the last of them."""
    keyed_rig(100, 200)
    keyed = seconds(play)
    obj = rig(100, 200)
    first_pass({"Rig": springs(obj)})
    obj.pose.bones[1].swaykit_stiffness = 90
    return [keyed, seconds(bpy.context.view_layer.update)]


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
    keyed, blenders, first, replay, bake, unseen = np.array([best(plain_costs, n) for n in SIZES]).T
    rows = {
        "Keyed, ms a frame": keyed * 1000 / len(FRAMES),
        "First pass / keyed": first / keyed,
        "Replay / keyed": replay / keyed,
        "Bake / Bake Action": bake / blenders,
        "The same, never previewed": unseen / blenders,
        "The VRM add-on, any pass / keyed": np.array(list(map(peer.playback, SIZES))) / keyed,
    }
    yield "| | 60 bones | 300 | 1,000 |\n|---|---|---|---|"
    for name, row in rows.items():
        yield f"| {name} | {' | '.join(f'{one:.2f}' for one in row)} |"
    small, large = partial(plain, SIZES[0]), partial(plain, SIZES[-1])
    yield f"Cape / plain first pass: {ratio(cape, small):.2f}"
    yield f"Far collider / none: {ratio(far_collider, small):.2f}"
    yield f"100,000 / 1,000 triangles: {best(on_ground, 100_000) / best(on_ground, 1000):.2f}"
    yield f"Ten rigs of 100 / one of 1,000: {ratio(ten_rigs, large):.2f}"
    passed, waited = best(slider)
    yield f"Slider at frame 200 / keyed pass: {waited / passed:.2f}"
    ours, own = exports()
    yield f"Export / Blender's: {ours / own:.2f}"
