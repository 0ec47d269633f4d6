"""Fits capsule colliders to the mesh around bones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Floats, dot, norm, unit
from ...motion.settings import PLACEMENT, collider_defaults, defaults
from ...properties import SPRINGS
from ..blender.rna import read_all
from ..stored import colliders
from ..stored import settings as stored

# A capsule holds this percentage of its vertices, so that a buckle or a spike does not inflate it.
_HELD = 80


def _vertices(rig: Any, scene: Any) -> dict[str, list[Floats]]:
    """At rest in the armature's space, by the bone that has the most of each."""
    found = defaultdict(list)
    for obj in (one for one in scene.objects if one.type == "MESH"):
        if any(one.type == "ARMATURE" and one.object == rig for one in obj.modifiers):
            into = np.array(rig.matrix_world.inverted_safe() @ obj.matrix_world)
            points = read_all(obj.data.vertices, "co", 3) @ into[:3, :3].T + into[:3, 3]
            names = {one.index: one.name for one in obj.vertex_groups if one.name in rig.data.bones}
            for vertex, point in zip(obj.data.vertices, points, strict=True):
                weights = [(one.weight, one.group) for one in vertex.groups if one.group in names]
                if weights and max(weights)[0] > 0:
                    found[names[max(weights)[1]]].append(point)
    return found


def _capsule(bone: Any, points: Floats) -> tuple[Floats, Floats, float, float]:
    """Its center and direction in the bone's space, its radius and its length."""
    back = np.array(bone.matrix_local.inverted_safe())
    points = points @ back[:3, :3].T + back[:3, 3]
    end = back[:3] @ (
        *(bone.children[0].head_local if len(bone.children) == 1 else bone.tail_local),
        1,
    )
    way = unit(end) if norm(end) > 1e-6 else np.array([0.0, 1, 0])
    along = dot(points, way)
    across = points - np.outer(along, way)
    middle = (across.min(axis=0) + across.max(axis=0)) / 2
    radius = max(float(np.percentile(norm(across - middle), _HELD)), 1e-4)
    length = max(float(np.ptp(along)) - 2 * radius, 0)
    return middle + way * (along.min() + along.max()) / 2, way, radius, length


def fit(scene: Any, rig: Any, names: Sequence[str]) -> tuple[list[Any], list[str]]:
    """Returns the colliders, which the rig's springs now meet, and the bones that have no mesh.

    A bone's earlier capsule is fitted again.
    """
    vertices, made = _vertices(rig, scene), []
    earlier = {
        obj.parent_bone: obj
        for obj in scene.objects
        if obj.parent == rig
        and obj.type == "EMPTY"
        and obj.swaykit_collider
        and obj.name.startswith("Collider ")
    }
    for name in (one for one in names if len(vertices[one]) > 3):
        center, way, radius, length = _capsule(rig.data.bones[name], np.array(vertices[name]))
        obj = earlier.get(name) or colliders.create(rig.users_collection[0], f"Collider {name}")
        values = collider_defaults("capsule") | {"radius": radius, "length": length}
        turn = rotations.to_eulers(
            rotations.between(np.array([0.0, 0, 1]), way), "XYZ", np.zeros(3)
        )
        placement = defaults(PLACEMENT) | {
            "parent": "",
            "bone": name,
            "offset": center,
            "rotationRadians": turn,
        }
        colliders.place(obj, values, placement, {"": rig})
        stored.set_collider(obj, values)
        made.append(obj)
    for bone in stored.spring_bones(rig):
        own = SPRINGS.read(bone, ["colliders"])["colliders"]
        SPRINGS.write(
            bone, {"colliders": (*own, *(obj.name for obj in made if obj.name not in own))}
        )
    stored.touched(rig)
    return made, [name for name in names if len(vertices[name]) <= 3]
