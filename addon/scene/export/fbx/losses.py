"""This module words the warnings about what a scene or its source has, and an FBX file lacks."""

from collections.abc import Collection, Iterator, Mapping

from bpy.types import ID, Material, Object, Scene

from ....errors import Problem
from ....formats.fbx import meshes
from ....formats.fbx.document import FbxDocument
from ....formats.files import Json
from ...blender import data_paths, rna
from ...blender.hierarchy import ObjectOrBone
from ...clips.sampled_clip import morph_paths
from ...stored import settings as stored
from ..lost_animation import changing_paths, lost_in_blocks, lost_in_object, lost_warning
from ..lost_instances import lost_particles
from ..objects import wire_meshes
from . import custom_data
from .nodes import Layout

FORMAT_NAME = "FBX"

_AVATARS = {"VRM", "VRMC_vrm"}

# These extensions only say how data is stored, or have a counterpart in FBX.
_CARRIED = {
    *("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"),
    *("KHR_mesh_quantization", "EXT_texture_webp", "EXT_mesh_gpu_instancing"),
    *("KHR_lights_punctual", "KHR_texture_transform", "KHR_materials_emissive_strength"),
}


def _lost_extras(section: str, item: Json) -> bool:
    """Tell whether an entry of a glTF file has extras that do not become FBX's user properties."""
    if not isinstance(extras := item.get("extras", {}), dict):
        return True
    if section in ("nodes", "materials", "meshes"):
        values = (value for key, value in extras.items() if key != "targetNames")
        return not all(isinstance(value, str | int | float) for value in values)
    return bool(extras.keys() - {"loop" if section == "animations" else "targetNames"})


def of_source(gltf: Json) -> Iterator[Problem]:
    """Yield warnings about the parts of an imported glTF file that FBX has no place for."""
    used = set(gltf.get("extensionsUsed", ()))
    for name in sorted(used & _AVATARS):
        text = "FBX cannot hold the VRM avatar: its humanoid bones, expressions, gaze and license"
        yield Problem.file_warning("fbx-avatar", text, field=name)
    for name in sorted(used - _AVATARS - _CARRIED):
        text = f"FBX cannot hold the extension {name}"
        yield Problem.file_warning("fbx-extension", text, field=name)
    primitives = [item for mesh in gltf.get("meshes", ()) for item in mesh["primitives"]]
    sections = {name: items for name, items in gltf.items() if isinstance(items, list)}
    sections |= {"primitives": primitives, "asset": [gltf["asset"]], "root": [gltf]}
    for name, items in sections.items():
        if any(_lost_extras(name, item) for item in items if isinstance(item, dict)):
            text = f'FBX cannot hold all the extras of the file\'s "{name}"'
            yield Problem.file_warning("fbx-extras", text, field=name)
    for name in sorted({name for item in primitives for name in item["attributes"]}):
        if name.startswith("_"):
            text = f"FBX cannot hold the vertex attribute {name}"
            yield Problem.file_warning("fbx-attribute", text, field=name)
    if any(item.get("mode", 4) < 4 for item in primitives):
        text = "an FBX mesh has only faces, so the points and lines are left out"
        yield Problem.file_warning("fbx-lines", text, field="primitives")


def _materials(objects: Collection[Object]) -> list[Material]:
    slots = (slot for obj in objects for slot in obj.material_slots)
    return list(dict.fromkeys(slot.material for slot in slots if slot.material))


def of_scene(scene: Scene, objects: Collection[Object]) -> Iterator[Problem]:
    """Yield the warnings of `of_source`, for objects that do not come from a glTF file."""
    yield from custom_data.of_attributes(objects)
    yield from custom_data.of_properties(objects, _materials(objects))
    for obj in wire_meshes(scene, objects):
        text = "an FBX mesh has only faces, so its edges and points are left out"
        yield Problem.warning("fbx-lines", obj.name, text)


def of_keys(objects: Collection[Object]) -> Iterator[Problem]:
    """Yield warnings about what the assigned actions animate, but for transforms and shape keys."""
    for obj in (
        obj for obj in objects if obj.type != "ARMATURE" and (obj.data or obj.is_instancer)
    ):
        keys = data_paths.shape_keys_of(obj)
        yield from lost_in_object(
            FORMAT_NAME, obj, {(keys, path) for path in morph_paths(obj) if keys}
        )
    for material in _materials(objects):
        blocks = [material, *rna.with_groups(material.node_tree)]
        yield from lost_in_blocks(FORMAT_NAME, material.name, "Material", blocks, ())


def of_animators(objects: Collection[Object], blended: Mapping[ID, set[str]]) -> Iterator[Problem]:
    """Yield warnings about the materials, lights and cameras that animators and tweens change."""
    owners: dict[ID | None, tuple[str, str]] = {obj.data: ("Object", obj.name) for obj in objects}
    for material in _materials(objects):
        owners |= dict.fromkeys((material, material.node_tree), ("Material", material.name))
    for owner, paths in blended.items():
        if paths and owner in owners:
            kind, name = owners[owner]
            yield lost_warning(FORMAT_NAME, name, kind, sorted(paths))


def of_instances(scene: Scene, objects: Collection[Object]) -> Iterator[Problem]:
    """Yield warnings about particles, and about instanced collections that have bones or move."""
    yield from lost_particles(scene, objects, FORMAT_NAME)
    for obj in objects:
        if stored.is_moving_scatter(obj):
            text = "the idle motion of its instances is not written"
            yield Problem.warning("fbx-instances", obj.name, text, field="eachInstance")
        members = source.all_objects if (source := stored.instanced_by(obj)) else ()
        if any(item.pose or item.swaykit_idle or changing_paths(item) for item in members):
            text = "the collection that it instances is written still, without bones or motion"
            yield Problem.warning("fbx-instances", obj.name, text)


def of_weights(document: FbxDocument, layout: Layout) -> Iterator[Problem]:
    """Yield a warning for each skinned mesh that has vertices which no bone moves."""
    for obj in layout.skinned:
        uid = layout.by_source[ObjectOrBone(obj)].uid
        if bare := len(meshes.vertices(document, uid)) - meshes.weighted_vertices(document, uid):
            text = f"{bare} of its vertices have no weights, so an engine will choose their bone"
            yield Problem.warning("fbx-unweighted", obj.name, text)
