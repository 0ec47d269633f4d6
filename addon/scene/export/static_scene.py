"""Has Blender's exporter write a scene's meshes, skins and materials, with nothing moving."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...errors import Problem, SwaykitError
from ...formats import files
from ...formats.gltf import axes
from ...formats.gltf.document import Document
from ...formats.gltf.subset import Copier, subtree
from ...motion.arrays import Floats, inverse
from ...motion.key_reduction import matrices_of
from ..animators.model import Attachment
from ..blender import restore, scenes
from ..load.open_file import reason_for
from ..stored import settings as stored
from .node_map import Nodes, match_nodes, own_axes


def _show_what_is_needed(scene: Any, stack: ExitStack, warnings: list[Problem]) -> bool:
    """Set the scene up for the exporter. Returns whether it is to skip what does not render."""
    skins = _skins_of(obj for obj in scene.objects if not obj.hide_render)
    for rig in skins:  # Leaving out a hidden armature would cost its meshes their skins.
        stack.enter_context(restore.changed(rig, "hide_render", False))
    for obj in scene.objects:
        if obj.type == "MESH" and obj.data.shape_keys and not obj.hide_render:
            shaping = [one for one in obj.modifiers if one.type != "ARMATURE" and one.show_viewport]
            for modifier in shaping:
                stack.enter_context(restore.changed(modifier, "show_viewport", False))
                text = (
                    f'the modifier "{modifier.name}" is left out, as it would drop the shape keys'
                )
                warnings.append(Problem(obj.name, None, text, is_error=False))
    may_skip = not any(all(one.hide_render for one in rig.users_collection) for rig in skins)
    return may_skip and not _everything_renders()


def _everything_renders() -> bool:
    """The exporter's own test of that takes time with the square of the number of objects."""
    collections = [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]
    shown = {obj for one in collections if not one.hide_render for obj in one.objects}
    return all(obj in shown and not obj.hide_render for obj in bpy.data.objects)


def _skins_of(objects: Iterable[Any]) -> set[Any]:
    return {one.object for obj in objects for one in obj.modifiers if one.type == "ARMATURE"} - {
        None
    }


def _exported(only_rendered: bool, lights: bool) -> Document:
    with (
        files.reporting_os_errors("The temporary folder", "written"),
        TemporaryDirectory() as folder,
    ):
        path = Path(folder, "scene.glb")
        try:
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                export_animations=False,
                export_current_frame=True,
                export_rest_position_armature=True,
                export_apply=True,
                export_lights=lights,
                use_active_scene=True,
                use_renderable=only_rendered,
            )
        except RuntimeError as error:
            text = f"Blender's glTF exporter failed, writing in {path.parent.parent}"
            raise SwaykitError(f"{text}: {reason_for(error)}") from error
        return Document(path)


def _shift_instances(gltf: Any, nodes: Nodes, offsets: dict[Any, Any]) -> None:
    """The exporter would apply a collection's offset to an instance, not to its contents."""
    own = set(nodes.objects.values())
    for obj, index in nodes.objects.items():
        offset = offsets.get(stored.instanced_by(obj))
        for child in set(gltf["nodes"][index].get("children", ())) - own if offset else ():
            place = gltf["nodes"][child].get("translation", (0, 0, 0))
            gltf["nodes"][child]["translation"] = (place - axes.TO_GLTF[:3, :3] @ offset).tolist()


def _without_excluded(scene: Any, document: Document, nodes: Nodes) -> Document:
    """The exporter also writes excluded collections, where instances keep their sources."""
    shown = set(scenes.view_layer(scene).objects)
    needed = {nodes.objects[obj] for obj in shown | _skins_of(shown) if obj in nodes.objects}
    roots = document.json["scenes"][0].get("nodes", [])
    trees = [subtree(document.json, root) for root in roots]
    kept = [tree for tree in trees if not needed.isdisjoint(tree)]
    if len(kept) == len(trees):
        return document
    copier = Copier(document)
    copier.tree([index for tree in kept for index in tree])
    return copier.finish(scene.name, [copier.nodes[tree[0]] for tree in kept])


def _trs(matrix: Floats) -> dict[str, Any]:
    return {path: values[0].tolist() for path, values in axes.decompose(matrix[None]).items()}


def _keep_parent_inverse(document: Document, nodes: Nodes, obj: Any) -> None:
    """Give an uneven parent inverse two nodes of its own. In the child's, it would be shear."""
    between = own_axes(obj.parent).T @ np.array(obj.matrix_parent_inverse) @ axes.TO_GLTF.T
    node = document.json["nodes"][nodes.objects[obj]]
    if not np.isfinite(between).all() or "skin" in node:
        return
    left, scales, right = np.linalg.svd(between[:3, :3])
    if np.ptp(scales) <= 1e-5 * scales[0] or not scales.all():
        return
    outer, inner = between.copy(), np.eye(4)
    outer[:3, :3], inner[:3, :3] = left * scales, right
    own = np.array(obj.parent.matrix_world.inverted_safe() @ obj.matrix_world)
    node |= _trs(inverse(between) @ own_axes(obj.parent).T @ own @ own_axes(obj))
    below = document.add("nodes", _trs(inner) | {"children": [nodes.objects[obj]]})
    siblings = document.json["nodes"][nodes.objects[obj.parent]]["children"]
    siblings[siblings.index(nodes.objects[obj])] = document.add(
        "nodes", _trs(outer) | {"children": [below]}
    )
    nodes.between[obj] = between


def put_on_joints(document: Document, nodes: Nodes, attachments: list[Attachment]) -> None:
    """Make each attached object's node a child of its joint, so that it follows any pose."""
    gltf = document.json
    for held in attachments:
        index, joint = nodes.objects.get(held.obj), nodes.bones.get(held.rig, {}).get(held.bone)
        if index is None or joint is None:
            continue
        holders = [(gltf["scenes"][0], "nodes"), *((node, "children") for node in gltf["nodes"])]
        holder, key = next(one for one in holders if index in one[0].get(one[1], ()))
        holder[key].remove(index)
        if not holder[key]:
            del holder[key]
        gltf["nodes"][joint].setdefault("children", []).append(index)
        gltf["nodes"][index] |= _trs(matrices_of(np.array(held.offset)) @ own_axes(held.obj))
        nodes.parents[index] = held.rig, held.bone
        nodes.between.pop(held.obj, None)


def at_rest(scene: Any, warnings: list[Problem], *, lights: bool) -> tuple[Document, Nodes]:
    """The scene on its first frame, with bones at rest and no animation."""
    if "gltf" not in dir(bpy.ops.export_scene):
        raise SwaykitError('Enable Blender\'s "glTF 2.0 format" add-on to export')
    instanced = {stored.instanced_by(obj) for obj in scene.objects} - {None}
    offsets = {one: one.instance_offset[:] for one in instanced if any(one.instance_offset)}
    with ExitStack() as stack:
        for collection, offset in offsets.items():
            stack.callback(setattr, collection, "instance_offset", offset)
            collection.instance_offset = (0, 0, 0)
        only_rendered = _show_what_is_needed(scene, stack, warnings)
        scenes.set_frame(scene, scene.frame_start)
        document = _exported(only_rendered, lights)
    nodes = match_nodes(scene, document.json)
    _shift_instances(document.json, nodes, offsets)
    trimmed = _without_excluded(scene, document, nodes)
    nodes = nodes if trimmed is document else match_nodes(scene, trimmed.json)
    for obj, index in nodes.objects.items():
        if nodes.parents[index] == (obj.parent, "") and obj.parent_type == "OBJECT":
            _keep_parent_inverse(trimmed, nodes, obj)
    return trimmed, nodes
