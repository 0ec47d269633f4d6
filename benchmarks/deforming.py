"""This benchmark times a skirt on a skinned body, with more and more triangles far from it."""

from collections.abc import Iterator
from typing import cast

import bmesh
import bpy
import numpy as np
from bpy.types import ArmatureModifier, Object
from mathutils import Matrix
from rigs import load_setup, skirted_legs
from timing import FRAMES, REPEATS, seconds

from swaykit.addon.motion.springs.simulation import Simulation
from swaykit.addon.progress import finish
from swaykit.addon.scene.demo.meshes import add_object
from swaykit.addon.scene.pipeline.motion_settings import MotionSettings
from swaykit.addon.scene.pipeline.scene_motion import scene_motion
from swaykit.addon.scene.pipeline.simulate import rig_sampler
from swaykit.addon.scene.springs.input_stream import InputStream
from swaykit.addon.scene.springs.model import RigBatch
from swaykit.addon.scene.springs.sample_colliders import ColliderSampler
from swaykit.addon.scene.stored.bake_record import not_baked
from swaykit.addon.scene.stored.timeline import timeline_of

_LEG_SUBDIVISIONS = 4
# The head has 20 triangles at 1, and four times as many with each more.
_HEAD_SUBDIVISIONS = (4, 7)


def add_body(armature: Object, head_subdivisions: int) -> int:
    """Add a skinned mesh named "Body", of two legs and a head. Return its number of triangles."""
    body, shapes = add_object("Body", bpy.data.meshes.new("Body")), bmesh.new()
    weights = shapes.verts.layers.deform.verify()
    parts = {
        "Left": (_LEG_SUBDIVISIONS, (0.09, 0, -0.4), (0.08, 0.08, 0.48)),
        "Right": (_LEG_SUBDIVISIONS, (-0.09, 0, -0.4), (0.08, 0.08, 0.48)),
        "hips": (head_subdivisions, (0, 0, 0.7), (0.12, 0.12, 0.12)),
    }
    for bone, (subdivisions, center, radii) in parts.items():
        matrix, group = Matrix.LocRotScale(center, None, radii), body.vertex_groups.new(name=bone)
        ball = bmesh.ops.create_icosphere(
            shapes, subdivisions=subdivisions, radius=1, matrix=matrix
        )
        for vertex in ball["verts"]:
            vertex[weights][group.index] = 1
    shapes.to_mesh(cast(bpy.types.Mesh, body.data))
    body.parent = cast(ArmatureModifier, body.modifiers.new("Skin", "ARMATURE")).object = armature
    return len(shapes.faces)


def costs(head_subdivisions: int | None) -> tuple[int, float, float, float]:
    """Return the body's triangles, and the seconds a frame that Blender, sampling and solving take.

    With None, the skirt collides with two capsules.
    """
    entries, triangles = skirted_legs(10, 4), 0
    scene = bpy.context.scene
    scene.swaykit.preview = False
    if head_subdivisions:
        triangles = add_body(scene.objects["Rig"], head_subdivisions)
        springs = {k: v | {"colliders": ["Body"]} for k, v in entries["Rig"]["springs"].items()}
        collider = {"shape": "mesh", "deforms": True}
        entries = {"Rig": {"springs": springs}, "Body": {"collider": collider}}
    load_setup(entries)
    timeline = timeline_of(scene)
    rigs = scene_motion(MotionSettings(scene, not_baked()), timeline, not_baked()).rigs
    batch, frames = RigBatch(rigs), timeline.sample_frames(0, len(FRAMES))
    stream = InputStream(batch, ColliderSampler(scene, batch, 1), timeline, with_channels=False)
    with rig_sampler(scene, rigs) as sampler:
        tracks = [stream.read_until(sampler, 4)]
        blender = seconds(lambda: finish(sampler.reading(frames)))
        sampling = seconds(lambda: tracks.append(stream.read_until(sampler, len(frames) + 4)))
    simulation = Simulation(stream.springs, 1 / timeline.fps)
    for track in filter(None, tracks):
        simulation.feed(track)
    solving = seconds(lambda: simulation.swings(timeline.seconds(frames)))
    return triangles, *(time / len(frames) for time in (blender, sampling - blender, solving))


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    rounds = [[costs(size) for size in (None, *_HEAD_SUBDIVISIONS)] for _ in range(REPEATS)]
    capsules, small, large = np.min(rounds, axis=0)
    cost, more = small[1:].sum() / capsules[1:].sum(), large[0] / small[0]
    yield f"A skirt on {small[0]:,.0f} deforming triangles: {cost:.1f} times on two capsules"
    yield f"Solving it with {more:.0f} times the triangles, afar: {large[3] / small[3]:.2f} times"
    for triangles, blender, reading, _ in (small, large):
        yield (
            f"At {triangles:,.0f} triangles, Blender's evaluation adds {blender / small[3]:.0%} "
            f"of that solve, and reading the samples {reading / small[3]:.0%}"
        )
