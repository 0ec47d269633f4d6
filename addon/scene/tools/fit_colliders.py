"""This module fits capsule colliders to the mesh around bones."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from bpy.types import ArmatureModifier, Bone, Object, Scene

from ...motion import rotations
from ...motion.arrays import Floats, dot, norm, unit
from ...motion.settings import PLACEMENT, collider_defaults, defaults
from ...properties import SPRINGS
from ..blender.rna import armature_data, mesh_data, read_all
from ..stored import colliders
from ..stored import settings as stored

# A capsule holds this percentage of its vertices, so that a buckle or a spike does not inflate it.
_PERCENT_INSIDE = 80


def _vertices_by_bone(armature: Object, scene: Scene) -> dict[str, list[Floats]]:
    """Return the vertices that an armature deforms, by the bone with the most weight on each.

    Each vertex is a rest position (3,) in the armature's space.
    """
    by_bone, bones = defaultdict(list), armature_data(armature).bones
    for obj in (obj for obj in scene.objects if obj.type == "MESH"):
        if armature in (mod.object for mod in obj.modifiers if isinstance(mod, ArmatureModifier)):
            matrix = np.array(armature.matrix_world.inverted_safe() @ obj.matrix_world)
            points = read_all(mesh_data(obj).vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
            names = {group.index: group.name for group in obj.vertex_groups if group.name in bones}
            for vertex, point in zip(mesh_data(obj).vertices, points, strict=True):
                weights = [(vg.weight, vg.group) for vg in vertex.groups if vg.group in names]
                if weights and max(weights)[0] > 0:
                    by_bone[names[max(weights)[1]]].append(point)
    return by_bone


def _fit_capsule(bone: Bone, vertices: list[Floats]) -> tuple[Floats, Floats, float, float]:
    """Return the center, Euler rotation, radius and length of a capsule around a bone's vertices.

    The vertices are in the armature's space, and the capsule is in the bone's. The capsule points
    at the bone's only child, or else at the bone's tail.
    """
    to_bone = np.array(bone.matrix_local.inverted_safe())
    points = np.array(vertices) @ to_bone[:3, :3].T + to_bone[:3, 3]
    tip = bone.children[0].head_local if len(bone.children) == 1 else bone.tail_local
    end = to_bone[:3] @ (*tip, 1)
    axis = unit(end) if norm(end) > 1e-6 else np.array([0.0, 1, 0])
    along = dot(points, axis)
    across = points - np.outer(along, axis)
    middle = (across.min(axis=0) + across.max(axis=0)) / 2
    radius = max(float(np.percentile(norm(across - middle), _PERCENT_INSIDE)), 1e-4)
    length = max(float(np.ptp(along)) - 2 * radius, 0)
    euler = rotations.to_eulers(rotations.between(np.array([0.0, 0, 1]), axis), "XYZ", np.zeros(3))
    return middle + axis * (along.min() + along.max()) / 2, euler, radius, length


def fit(scene: Scene, armature: Object, names: Sequence[str]) -> tuple[list[Object], list[str]]:
    """Fit a capsule to each named bone of an armature, for all its springs to collide with.

    The result is the capsules, and the names of the bones that have too few vertices to get one.
    A bone that has a capsule from an earlier fit keeps that object.
    """
    vertices, capsules = _vertices_by_bone(armature, scene), []
    empties = [obj for obj in scene.objects if obj.parent == armature and obj.type == "EMPTY"]
    fitted = [obj for obj in empties if obj.swaykit_collider and obj.name.startswith("Collider ")]
    earlier = {obj.parent_bone: obj for obj in fitted}
    for name in (name for name in names if len(vertices[name]) > 3):
        center, euler, radius, length = _fit_capsule(
            armature_data(armature).bones[name], vertices[name]
        )
        obj = earlier.get(name) or colliders.create(
            armature.users_collection[0], f"Collider {name}"
        )
        values = collider_defaults("capsule") | {"radius": radius, "length": length}
        placement = {"parent": "", "bone": name, "offset": center, "rotationRadians": euler}
        colliders.apply_placement(obj, values, defaults(PLACEMENT) | placement, {"": armature})
        stored.set_collider(obj, values)
        capsules.append(obj)
    for spring in stored.spring_bones(armature):
        listed = SPRINGS.read(spring, ["colliders"])["colliders"]
        added = [obj.name for obj in capsules if obj.name not in listed]
        SPRINGS.write(spring, {"colliders": (*listed, *added)})
    stored.mark_changed(armature)
    return capsules, [name for name in names if len(vertices[name]) <= 3]
