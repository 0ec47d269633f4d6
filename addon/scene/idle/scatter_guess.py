"""This module guesses whether new idle motion is meant for an object's instances."""

from contextlib import ExitStack

import numpy as np
from bpy.types import Object, Scene

from ...motion.arrays import norm
from ...properties.callbacks import idle_settings_owner
from ..blender import rna
from . import scatter_sources
from .scatter_reader import copy_at_rest, may_have_instances, read

# Floating instances are apart, and no raft of logs, if they spread over this many of their sizes.
_APART = 3
# A surface is flat if its height is under this fraction of its width.
_FLAT = 0.05


def _is_flat_or_unseen(obj: Object, scene: Scene) -> bool:
    """Tell whether an object's own geometry is only a surface to scatter on."""
    if obj.type != "MESH" or (obj.particle_systems and not obj.show_instancer_for_render):
        return True
    with ExitStack() as changes:
        copy = copy_at_rest(obj, changes)
        depsgraph = changes.enter_context(scatter_sources.evaluated(scene, [copy]))
        points = rna.read_all(rna.mesh_data(copy.evaluated_get(depsgraph)).vertices, "co", 3)
    return not len(points) or np.ptp(points[:, 2]) <= _FLAT * np.ptp(points, axis=0).max()


def looks_like_a_scatter(scene: Scene, obj: Object) -> bool:
    """Guess whether the idle motion that an object has is meant for each of its instances.

    A sway is, if there are several. A float is more often a boat with fittings, or a raft of logs.
    """
    motion = idle_settings_owner(obj, scene)
    if motion is None or not may_have_instances(obj):
        return False
    with ExitStack() as kept:
        scatter = read(scene, obj, kept)
        if scatter is None or len(scatter.choices) < 2:
            return False
        if motion.swaykit_idle_kind == "sway":
            return True
        meshes = (mesh for model in scatter.models for mesh, _ in model.parts)
        size = max(np.ptp(rna.read_all(mesh.vertices, "co", 3), axis=0).max() for mesh in meshes)
    size *= np.median(norm(scatter.matrices[:, :3, :3].swapaxes(1, 2)).max(axis=1))
    spread = np.ptp(scatter.matrices[:, :3, 3], axis=0).max()
    return bool(spread > _APART * size and _is_flat_or_unseen(obj, scene))
