"""This module shows a sea's waves on its mesh, through a Geometry Nodes modifier.

The preview's modifier is never saved. A baked one stays in the file, and plays without Swaykit.
"""

from collections.abc import Mapping, Sequence
from math import ceil, log, log2
from typing import cast

import bpy
import numpy as np
from bpy.types import NodeOutputs, NodesModifier, NodeSocket, NodeTree, Object

from ...motion.arrays import Floats, norm
from ...motion.idle.waves import Waves
from ..blender import temp_data
from ..blender.rna import mesh_data, read_all
from ..stored.timeline import Timeline
from .collect import Sea

_NAME = "Swaykit Waves"
_BAKED = "swaykit_baked_waves"
"""This custom property marks the node group of a baked modifier."""

# The mesh is divided until the shortest wave has this many edges, or it would pass this many faces.
_EDGES_PER_WAVE, _MAX_FACES = 8, 20_000


def _node_modifiers(obj: Object) -> list[NodesModifier]:
    return [modifier for modifier in obj.modifiers if isinstance(modifier, NodesModifier)]


def _is_preview(modifier: NodesModifier) -> bool:
    """Tell whether a modifier is the preview's, by the mark on its node group.

    One that has lost its group is known by its name. Unlike a modifier that the artist has just
    added and named so, it is also hidden in Edit Mode.
    """
    if group := modifier.node_group:
        return temp_data.is_temporary(group)
    return modifier.name.startswith(_NAME) and not modifier.show_in_editmode


def baked_modifiers(obj: Object) -> list[NodesModifier]:
    """Return the wave modifiers that a bake has left on an object."""
    return [item for item in _node_modifiers(obj) if item.node_group and _BAKED in item.node_group]


def remove(obj: Object, *, baked: bool = False) -> None:
    """Remove the preview's wave modifier from an object, or with `baked` the baked one."""
    for modifier in baked_modifiers(obj) if baked else filter(_is_preview, _node_modifiers(obj)):
        group = modifier.node_group
        obj.modifiers.remove(modifier)
        if group and not group.users:
            bpy.data.node_groups.remove(group)


def can_show(obj: Object) -> bool:
    """Tell whether a modifier can show waves on an object, which takes a local mesh with faces."""
    return obj.type == "MESH" and not obj.library and bool(mesh_data(obj).polygons)


def _subdivision_levels(sea: Sea, world: Floats) -> int:
    """Return how many times to subdivide a sea's mesh, whose world matrix (4, 4) is `world`."""
    mesh = mesh_data(sea.obj)
    edges = np.empty((len(mesh.edges), 2), np.int32)
    mesh.edges.foreach_get("vertices", edges.ravel())
    points = read_all(mesh.vertices, "co", 3) @ world[:2, :3].T
    longest = norm(points[edges[:, 0]] - points[edges[:, 1]]).max()
    needed = longest * _EDGES_PER_WAVE / min(wave["wavelength"] for wave in sea.waves)
    allowed = int(log(max(_MAX_FACES / len(mesh.polygons), 1), 4))
    return min(ceil(log2(needed)), allowed) if needed > 1 else 0


def _node_group(waves: Waves, levels: int, timeline: Timeline) -> NodeTree:
    """Build a node group that subdivides a mesh `levels` times, and lifts it by the waves."""
    group = bpy.data.node_groups.new(".Swaykit", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def node(kind: str, *inputs: object, **options: str) -> NodeOutputs:
        """Add a node and return its outputs. An input is a socket to link, a value, or None."""
        new_node = group.nodes.new(kind)
        new_node.location = 200 * len(group.nodes), 0
        for name, option in options.items():
            setattr(new_node, name, option)
        for socket, value in zip(new_node.inputs, inputs, strict=False):
            if isinstance(value, NodeSocket):
                group.links.new(value, socket)
            elif value is not None:
                socket.default_value = value
        return new_node.outputs

    def math(operation: str, *inputs: NodeSocket | float) -> NodeSocket:
        return node("ShaderNodeMath", *inputs, operation=operation)[0]

    world = node("GeometryNodeObjectInfo", node("GeometryNodeSelfObject")[0])["Transform"]
    position = node("FunctionNodeTransformPoint", node("GeometryNodeInputPosition")[0], world)[0]
    frame = node("GeometryNodeInputSceneTime")["Frame"]
    seconds = math("MULTIPLY_ADD", frame, 1 / (timeline.remap * timeline.fps), timeline.seconds(0))
    height: NodeSocket | float = 0.0
    for index, wave_number in enumerate(waves.numbers):
        along = node("ShaderNodeVectorMath", position, (*wave_number, 0), operation="DOT_PRODUCT")
        phase = math("MULTIPLY_ADD", seconds, -waves.rates[index], waves.phases[index])
        sine = math("SINE", math("ADD", along["Value"], phase))
        height = math("MULTIPLY_ADD", sine, waves.amplitudes[index], height)
    rise = node("ShaderNodeCombineXYZ", 0, 0, height)[0]
    lift = node("FunctionNodeTransformDirection", rise, node("FunctionNodeInvertMatrix", world)[0])
    mesh = node("NodeGroupInput")[0]
    for level in (min(levels, 6), levels - 6):  # One node subdivides six times at most.
        mesh = node("GeometryNodeSubdivideMesh", mesh, level)[0] if level > 0 else mesh
    node("NodeGroupOutput", node("GeometryNodeSetPosition", mesh, None, None, lift[0])[0])
    return group


def _add_modifier(sea: Sea, waves: Waves, world: Floats, timeline: Timeline) -> NodeTree:
    """Add a modifier that shows `waves` to a sea's object, and return the modifier's node group."""
    modifier = cast(NodesModifier, sea.obj.modifiers.new(_NAME, "NODES"))
    modifier.node_group = _node_group(waves, _subdivision_levels(sea, world), timeline)
    modifier.show_expanded = modifier.show_in_editmode = False
    return modifier.node_group


def show(sea: Sea, world: Floats, timeline: Timeline, *, flat: bool = False) -> None:
    """Give a sea a temporary modifier that shows its waves, unless a baked one shows them.

    `world` is the sea's world matrix (4, 4). With `flat` the modifier only subdivides the mesh, and
    is added to a baked sea too.
    """
    remove(sea.obj)
    if sea.waves and can_show(sea.obj) and (flat or not baked_modifiers(sea.obj)):
        temp_data.marked(_add_modifier(sea, Waves(() if flat else sea.waves), world, timeline))


def bake(seas: Sequence[Sea], worlds: Mapping[Object, Floats], timeline: Timeline) -> None:
    """Replace the wave modifiers of seas by ones that are saved with the file.

    `worlds` has the world matrix (4, 4) of each sea's object.
    """
    for sea in filter(lambda sea: can_show(sea.obj), seas):
        remove(sea.obj)
        remove(sea.obj, baked=True)
        if sea.waves:
            group = _add_modifier(sea, Waves(sea.waves), worlds[sea.obj], timeline)
            group.name, group[_BAKED] = f"{sea.obj.name}.baked", True
