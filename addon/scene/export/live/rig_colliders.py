"""This module describes a rig's colliders and wind fields for the extension SWAYKIT_springs."""

import numpy as np
from bpy.types import Object

from ....formats.files import Json
from ....formats.gltf.spring_extension import matrix_json, numbers, without_empty
from ....motion.arrays import Floats, compose, inverse
from ....motion.collider_shapes import Capsule, Mesh, Shape, ShellKind
from ....motion.settings import LARGEST
from ...blender.hierarchy import ObjectOrBone
from ...sampling.deforming_meshes import MeshSource
from ...springs.model import Rig, RigCollider
from .node_places import NodePlaces

_INFLUENCES = 4


def collider_json(
    rig: Rig, collider: RigCollider, shape: Shape, size: Floats, places: NodePlaces
) -> Json:
    """Return a collider's shape and place. `size` (4,) is as `collider_shapes` defines it."""
    node, matrix = places.place(ObjectOrBone(collider.obj, collider.bone))
    if collider.is_pin:
        matrix[:, 3] = matrix @ (*rig.springs[collider.springs[0]].settings["pinOffset"], 1)
    entry = {
        "name": collider.bone or collider.obj.name,
        "shape": "capsule" if isinstance(shape, Capsule) else collider.settings["shape"],
        "node": node,
        "matrix": matrix_json(matrix),
        "size": numbers(size[:3]),
        "halfLength": numbers(size)[3] or None,
        "fixedSize": not collider.scales or None,
        "inside": shape == Capsule(inside=True) or None,
        "givesWay": collider.settings.get("givesWay") or None,
    }
    if isinstance(shape, Mesh):
        faces = {"points": numbers(shape.points), "corners": shape.corners.ravel().tolist()}
        entry["mesh"] = faces | {"closed": bool(shape.closed)}
    return without_empty(entry)


def _strongest_weights(source: MeshSource) -> tuple[list[int], list[float]]:
    """Return the four joints of each point, and their weights. The last joint is the object."""
    weights = np.zeros((len(source.kept), max(len(source.bones) + 1, _INFLUENCES)), np.float32)
    for bone, points in enumerate(source.skin.points):
        weights[points, bone] = source.skin.weights[bone]
    weights[~weights.any(axis=1), len(source.bones)] = 1
    joints = np.argsort(-weights, axis=1, kind="stable")[:, :_INFLUENCES]
    kept = np.take_along_axis(weights, joints, axis=1)
    return (joints * (kept > 0)).ravel().tolist(), numbers(kept / kept.sum(axis=1, keepdims=True))


def skin_json(source: MeshSource, places: NodePlaces) -> Json:
    """Return the mesh and the joints of a collider that deforms."""
    joints, world = [], places.world(source.obj)
    for item in (*source.bones, ObjectOrBone(source.obj)):
        node, node_world = places.carrier(item)
        moved = world
        if item.bone:
            rest = compose(places.world(item.obj), np.array(item.rest_bone.matrix_local))
            moved = compose(places.world(*item), inverse(rest), world)
        matrix = matrix_json(compose(inverse(node_world), moved))
        joints.append(without_empty({"node": node, "matrix": matrix}))
    influences, weights = _strongest_weights(source)
    mesh = {
        "points": numbers(source.shape.points),
        "corners": source.shape.corners.ravel().tolist(),
        "shells": [
            {"triangles": count, "kind": ShellKind(kind).name.lower()}
            for count, kind in source.shape.shells.tolist()
        ],
        "influences": influences,
        "weights": weights,
    }
    return {"mesh": mesh, "joints": joints}


def wind_json(obj: Object, places: NodePlaces) -> Json:
    (node, matrix), field = places.place(ObjectOrBone(obj)), obj.field
    assert field
    least = field.distance_min if field.use_min_distance else 0
    most = field.distance_max if field.use_max_distance else LARGEST
    values = numbers(np.clip([field.strength, field.falloff_power, least, most], -LARGEST, LARGEST))
    entry: Json = {"name": obj.name, "node": node, "matrix": matrix_json(matrix)}
    entry |= zip(("strength", "falloffPower", "minDistance", "maxDistance"), values, strict=True)
    return without_empty(entry | {"flat": field.shape == "PLANE"})
