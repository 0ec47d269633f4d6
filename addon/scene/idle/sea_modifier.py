"""Shows a sea's waves on its mesh, through a Geometry Nodes modifier.

The preview's modifier is never saved. A baked one stays in the file, and plays without Swaykit.
"""

from collections.abc import Sequence
from math import ceil, log, log2
from typing import Any

import bpy
import numpy as np

from ...motion.arrays import norm
from ...motion.idle.waves import Waves
from ..blender import temp_data
from ..blender.rna import read_all
from ..stored.timeline import Timeline
from .collect import Sea

_NAME = "Swaykit Waves"
_BAKED = "swaykit_baked_waves"

# The mesh is divided until the shortest wave has this many edges, or it would pass this many faces.
_EDGES_A_WAVE = 8
_MOST_FACES = 20_000


def _ours(obj: Any, *, baked: bool) -> list[Any]:
    named = [one for one in obj.modifiers if one.type == "NODES" and one.name.startswith(_NAME)]
    if baked:
        return [one for one in named if one.node_group and _BAKED in one.node_group]
    # The preview's may have lost its node group. Unlike a new one, it is hidden in Edit Mode.
    return [
        one
        for one in named
        if (temp_data.is_temporary(one.node_group) if one.node_group else not one.show_in_editmode)
    ]


def baked_modifiers(obj: Any) -> list[Any]:
    return _ours(obj, baked=True)


def release(obj: Any, *, baked: bool = False) -> None:
    for modifier in _ours(obj, baked=baked):
        group = modifier.node_group
        obj.modifiers.remove(modifier)
        if group and not group.users:
            bpy.data.node_groups.remove(group)


def can_show(obj: Any) -> bool:
    return obj.type == "MESH" and not obj.library and bool(obj.data.polygons)


def _divisions(sea: Sea, linear: Any) -> int:
    mesh = sea.obj.data
    edges = np.empty((len(mesh.edges), 2), np.int32)
    mesh.edges.foreach_get("vertices", edges.ravel())
    points = read_all(mesh.vertices, "co", 3) @ linear[:2].T
    longest = norm(points[edges[:, 0]] - points[edges[:, 1]]).max()
    needed = longest * _EDGES_A_WAVE / min(wave["wavelength"] for wave in sea.waves)
    allowed = int(log(max(_MOST_FACES / len(mesh.polygons), 1), 4))
    return min(ceil(log2(needed)), allowed) if needed > 1 else 0


def _node_group(waves: Waves, divisions: int, timeline: Timeline) -> Any:
    group: Any = bpy.data.node_groups.new(".Swaykit", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def node(kind: str, *inputs: Any, **options: Any) -> Any:
        made = group.nodes.new(kind)
        made.location = 200 * len(group.nodes), 0
        for name, value in options.items():
            setattr(made, name, value)
        for socket, value in zip(made.inputs, inputs, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                group.links.new(value, socket)
            elif value is not None:
                socket.default_value = value
        return made.outputs

    def math(operation: str, *inputs: Any) -> Any:
        return node("ShaderNodeMath", *inputs, operation=operation)[0]

    world = node("GeometryNodeObjectInfo", node("GeometryNodeSelfObject")[0])["Transform"]
    place = node("FunctionNodeTransformPoint", node("GeometryNodeInputPosition")[0], world)[0]
    frame = node("GeometryNodeInputSceneTime")["Frame"]
    per_frame = 1 / (timeline.remap * timeline.fps)
    seconds, height = math("MULTIPLY_ADD", frame, per_frame, timeline.seconds(0)), 0.0
    for amplitude, number, phase, rate in zip(
        waves.amplitudes, waves.numbers, waves.phases, waves.rates, strict=True
    ):
        along = node("ShaderNodeVectorMath", place, (*number, 0), operation="DOT_PRODUCT")["Value"]
        angle = math("ADD", along, math("MULTIPLY_ADD", seconds, -rate, phase))
        height = math("MULTIPLY_ADD", math("SINE", angle), amplitude, height)
    rise = node("ShaderNodeCombineXYZ", 0, 0, height)[0]
    rise = node("FunctionNodeTransformDirection", rise, node("FunctionNodeInvertMatrix", world)[0])[
        0
    ]
    mesh = node("NodeGroupInput")[0]
    for level in (min(divisions, 6), divisions - 6):  # One node divides six times at most.
        mesh = node("GeometryNodeSubdivideMesh", mesh, level)[0] if level > 0 else mesh
    node("NodeGroupOutput", node("GeometryNodeSetPosition", mesh, None, None, rise)[0])
    return group


def _add(sea: Sea, waves: Waves, world: Any, timeline: Timeline) -> Any:
    modifier = sea.obj.modifiers.new(_NAME, "NODES")
    modifier.node_group = _node_group(waves, _divisions(sea, world[:3, :3]), timeline)
    modifier.show_expanded = modifier.show_in_editmode = False
    return modifier.node_group


def show(sea: Sea, world: Any, timeline: Timeline, *, flat: bool = False) -> None:
    """`flat` only divides the mesh."""
    release(sea.obj)
    if sea.waves and can_show(sea.obj) and (flat or not baked_modifiers(sea.obj)):
        temp_data.marked(_add(sea, Waves(() if flat else sea.waves), world, timeline))


def bake(seas: Sequence[Sea], worlds: dict[Any, Any], timeline: Timeline) -> None:
    for sea in filter(lambda one: can_show(one.obj), seas):
        release(sea.obj)
        release(sea.obj, baked=True)
        if sea.waves:
            group = _add(sea, Waves(sea.waves), worlds[sea.obj], timeline)
            group.name, group[_BAKED] = f"{sea.obj.name}.baked", True
