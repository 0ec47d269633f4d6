"""Bakes objects, from where idle motion and their springs show them."""

from typing import Any

import bpy
import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats, inverse
from ...motion.local_offsets import LOCATION, ROTATION, SCALE, changed_parts
from ...progress import Work
from ..blender import rna, temp_data
from ..pipeline.motion_stack import MotionStack
from ..pipeline.scene_motion import SceneMotion
from ..springs.model import Spring
from ..springs.read_colliders import refuse_non_numbers
from ..stored import bake_record
from . import key_writer
from .key_writer import KeyWriter


def _twin_parented(obj: Any) -> Any:
    """An empty whose world matrix is the space that an object's channels are in."""
    twin = temp_data.marked(bpy.data.objects.new(".Swaykit", None))
    for name in (
        "parent",
        "parent_type",
        "parent_bone",
        "parent_vertices",
        "matrix_parent_inverse",
    ):
        setattr(twin, name, getattr(obj, name))
    return twin


def bake_objects(
    stage: MotionStack,
    found: SceneMotion,
    springs: list[Spring],
    offsets: Floats,
    frames: Floats,
    writers: dict[Any, KeyWriter],
) -> Work[None]:
    """Key objects as they are shown. `offsets` (frames, springs, 10) are the object springs'."""
    moves = {
        one.obj: one.settings["kind"] == "float" or any(one.settings["pivot"])
        for one in found.idles.idlers
    }
    moves |= {rider.obj: True for rider in found.idles.riders}
    scales = {one.obj for one in found.animated.attachments}
    moves |= {one.obj: True for one in found.animated.attachments}
    for spring, changes in zip(springs, changed_parts(offsets), strict=True):
        moves[spring.obj] = moves.get(spring.obj, False) or any(changes[LOCATION])
        scales |= {spring.obj} if any(changes[SCALE]) else set()
    objects = list(moves)
    if not objects:
        return
    stage.set_springs(springs)
    shown = stage.blank_springs()
    twins = {obj: _twin_parented(obj) for obj in objects if obj.parent}
    worlds, spaces = np.tile(np.eye(4), (2, len(frames), len(objects), 1, 1))
    names = ("location", "rotation_quaternion", "rotation_euler", "scale")
    deltas = {name: np.empty((len(frames), len(objects), rna.CHANNELS[name])) for name in names}
    starts = []
    try:
        with stage.sampling(objects, whole=list(twins.values())) as sample:
            for row, frame in enumerate(frames):
                shown[: len(springs)] = offsets[row]
                stage.show_springs(shown)
                yield row / len(frames)
                depsgraph = sample(frame)
                for column, obj in enumerate(objects):
                    evaluated = obj.evaluated_get(depsgraph)
                    worlds[row, column] = evaluated.matrix_world
                    for name, values in deltas.items():
                        values[row, column] = getattr(evaluated, "delta_" + name)
                    if obj in twins:
                        spaces[row, column] = twins[obj].evaluated_get(depsgraph).matrix_world
                    if row == 0:
                        starts.append(np.array([evaluated.rotation_euler, evaluated.scale]))
    finally:
        temp_data.remove(list(twins.values()))

    refuse_non_numbers(objects, worlds, frames)
    for column, obj in enumerate(objects):
        first_euler, scale = starts[column]
        own = {name: values[:, column] for name, values in deltas.items()}
        mode = obj.rotation_mode
        turns = rna.turns_of("QUATERNION" if mode == "AXIS_ANGLE" else mode, own)
        matrices = inverse(spaces[:, column]) @ worlds[:, column]
        local = key_writer.without_deltas(
            obj,
            np.concatenate(rotations.decompose(matrices, scale * own["scale"]), axis=-1),
            np.concatenate([own["location"], turns, own["scale"]], axis=-1),
        )
        writers[obj].transform(
            bake_record.OBJECT,
            local,
            key_writer.in_mode(mode, local[:, ROTATION], first_euler),
            moves=moves[obj],
            scales=obj in scales,
        )
