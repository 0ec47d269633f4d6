"""This module bakes the transforms of objects, by sampling them with all the motion applied."""

from collections import defaultdict

import bpy
import numpy as np
from bpy.types import Object

from ...motion import rotations
from ...motion.arrays import Bools, Floats, compose, inverse
from ...motion.local_offsets import LOCATION, NO_OFFSET, changed_components
from ...progress import Work
from ..blender import rna, temp_data
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion
from ..sampling.sampler import sample
from ..sampling.scene_samples import SceneSamples
from .bones import ObjectSwings
from .key_writer import Writers, rotation_curves

_PARENTING = ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
_DELTAS = ("delta_location", "delta_rotation_quaternion", "delta_rotation_euler", "delta_scale")
_PATHS = (*_DELTAS, "rotation_euler", "scale")


def _parent_space(obj: Object) -> Object:
    """Return a temporary empty whose world matrix is the space that an object's channels are in."""
    empty = temp_data.marked(bpy.data.objects.new(temp_data.NAME, None))
    for name in _PARENTING:
        setattr(empty, name, getattr(obj, name))
    return empty


def bake_objects(
    stack: MotionStack, motion: SceneMotion, swings: ObjectSwings, frames: Floats, writers: Writers
) -> Work[None]:
    """Key the objects that idle, ride, are attached or swing."""
    changes: dict[Object, Bools] = defaultdict(lambda: np.zeros(len(NO_OFFSET), bool))
    for idler in motion.idle.idlers:
        moves = idler.settings["kind"] == "float" or any(idler.settings["pivot"])
        changes[idler.obj][LOCATION] = moves
    for rider in motion.idle.riders:
        changes[rider.obj][LOCATION] = True
    for attachment in motion.animators.attachments:
        changes[attachment.obj][:] = True
    for spring, changed in zip(swings.springs, changed_components(swings.offsets), strict=True):
        changes[spring.obj] |= changed
    if not (objects := list(changes)):
        return

    stack.prepare(frames)
    stack.springs.load(swings.springs, frames, swings.offsets)
    spaces = {obj: _parent_space(obj) for obj in objects if obj.parent}
    try:
        properties = [(obj, path) for obj in objects for path in _PATHS]
        empties = list(spaces.values())
        samples = SceneSamples(
            frames, objects + empties, properties=properties, with_geometry=empties
        )
        yield from sample(stack.scene, samples, [*stack.layers_for(objects), stack.springs])
        parent_worlds = {obj: samples.world(space) for obj, space in spaces.items()}
    finally:
        temp_data.remove(spaces.values())

    for obj, worlds in zip(objects, samples.checked_worlds(objects).swapaxes(0, 1), strict=True):
        matrices = compose(inverse(parent_worlds.get(obj, np.eye(4))), worlds)
        location, quaternions, scale = _without_deltas(obj, matrices, samples)
        local = np.concatenate([location, quaternions, scale], axis=-1)
        first_euler = samples.values(obj, "rotation_euler")[0]
        curves = rotation_curves(obj.rotation_mode, quaternions, first_euler)
        writers[obj].transform("", frames, local, curves, changes[obj])


def _without_deltas(
    obj: Object, matrices: Floats, samples: SceneSamples
) -> tuple[Floats, Floats, Floats]:
    """Return the location, quaternion and scale that give an object these local matrices.

    `matrices` is (frames, 4, 4). The object's delta transforms are taken out of the results,
    because Blender applies them on top of the keys.
    """
    delta_scale = samples.values(obj, "delta_scale")
    signs = samples.values(obj, "scale")[0] * delta_scale
    location, quaternions, scale = rotations.decompose(matrices, signs)
    if (mode := obj.rotation_mode) != "AXIS_ANGLE":
        delta = rna.to_quaternions(mode, samples.values(obj, f"delta_{rna.rotation_channel(mode)}"))
        quaternions = rotations.multiply(rotations.conjugate(delta), quaternions)
    location = location - samples.values(obj, "delta_location")
    return location, quaternions, scale / np.where(delta_scale == 0, 1, delta_scale)
