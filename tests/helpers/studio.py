"""A scene with a studio's kinds of content, and its exports by Swaykit and by Blender alone."""

import json

import bpy
import build
import numpy as np
from glb import REST, Glb

from swaykit.addon.formats.gltf.document import Document
from swaykit.addon.progress import finish
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.export.export import export as exporting
from swaykit.addon.scene.export.output import Output


def export(folder, options=None, **output):
    """Return Swaykit's GLB, and the code and field of each warning."""
    path = folder / "ours.glb"
    result = finish(
        exporting(bpy.context.scene, path, options or Options(), output=Output(**output))
    )
    glb = Glb(path)
    glb.path, glb.warnings = path, result.warnings
    return glb, [(problem.code, problem.field) for problem in result.warnings]


def blenders_export(folder, **options):
    bpy.ops.export_scene.gltf(filepath=str(folder / "theirs.glb"), **options)
    return Glb(folder / "theirs.glb")


def save(**options):
    """Do what the exporter's "Remember Export Settings" does."""
    bpy.context.scene["glTF2ExportSettings"] = options


def set_options(**options):
    build.load(scene={"gltfOptions": options})


def key(owner, path, values, interpolation="LINEAR", index=-1):
    """Key a property with `values`, a dict by frame."""
    for frame, value in values.items():
        if index < 0:
            setattr(owner, path, value)
        else:
            getattr(owner, path)[index] = value
        owner.keyframe_insert(path, frame=frame, index=index)
    full = path if owner == owner.id_data else owner.path_from_id(path)
    for curve in build.curves(owner.id_data):
        if curve.data_path == full and index in (-1, curve.array_index):
            for point in curve.keyframe_points:
                point.interpolation = interpolation


def textured(name="Crate", **values):
    """Return a cube whose base color is an image, and the Mapping node before that image."""
    obj, material = build.cube(name, **values), bpy.data.materials.new(name)
    obj.data.materials.append(material)
    material.use_nodes = True
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    kinds = ("ShaderNodeTexCoord", "ShaderNodeMapping", "ShaderNodeTexImage")
    coordinates, mapping, image = map(nodes.new, kinds)
    image.image = bpy.data.images.new(name, 4, 4)
    image.image.pack()
    link(coordinates.outputs["UV"], mapping.inputs["Vector"])
    link(mapping.outputs[0], image.inputs["Vector"])
    link(image.outputs["Color"], nodes["Principled BSDF"].inputs["Base Color"])
    return obj, mapping


def stage():
    """Build a keyed and skinned rig, a textured crate, copies, a camera and a light."""
    rig = build.armature([build.ROOT, *build.chain_bones(3)])
    rig.data.bones["b0"].use_deform = False
    build.skin(rig).vertex_groups["b0"].name = "Unused"
    bpy.data.objects["Skin"].vertex_groups["root"].add([3, 4, 5], 1, "REPLACE")
    for name in ("b0", "b1"):
        rig.pose.bones[name].rotation_mode = "XYZ"
        key(rig.pose.bones[name], "rotation_euler", {1: (0, 0, 0), 9: (0.7, 0, 0.4)})
    key(rig, "location", {1: (0, 0, 0), 9: (1, 2, 0.5)})
    crate, _ = textured(location=(2, 0, 0))
    crate["loot"], crate.data["lod"], crate.active_material["surface"] = "gold", 2, {"source": 7}
    crate.data.attributes.new("_WIND", "FLOAT", "POINT").data[3].value = 0.5
    key(crate, "rotation_euler", {1: (0, 0, 0), 9: (0.2, 0.3, 1)})
    post = build.lopsided("Post", parent=crate, location=(0, 1, 0))
    build.link("Post 2", post.data, parent=crate, location=(0, 2, 0))
    camera = build.link("Camera", bpy.data.cameras.new("Camera"), parent=crate)
    build.link("Lamp", bpy.data.lights.new("Lamp", "SPOT"), rotation_euler=(0.4, 0, 0))
    build.collection("Crate", crate, *crate.children)
    bpy.context.scene.frame_end = 9
    bpy.context.scene["level"] = "harbor"
    return rig, crate, camera


def at_rest(glb):
    """Return every value in a GLB but its clips by JSON pointer, with data in place of indices."""

    def values(item, pointer):
        *_, above, name = pointer.split("/")
        is_attribute = above == "attributes" or "/targets/" in pointer
        if name == "bufferView":
            view = glb.json["bufferViews"][item]
            yield pointer, glb.binary[view.get("byteOffset", 0) :][: view["byteLength"]]
        elif isinstance(item, dict | list):
            for key, value in item.items() if isinstance(item, dict) else enumerate(item):
                yield from values(value, f"{pointer}/{key}")
        elif "#" not in pointer and (is_attribute or name in ("indices", "inverseBindMatrices")):
            is_draco = "KHR_draco" in pointer
            yield from values(item if is_draco else glb.json["accessors"][item], f"{pointer}/#")
        else:
            yield pointer, item

    skipped = ("animations", "accessors", "bufferViews", "buffers")
    nodes = [REST | node for node in glb.nodes]
    document = {key: value for key, value in glb.json.items() if key not in skipped}
    return dict(values(json.loads(json.dumps(document | {"nodes": nodes})), "/"))


def worst_motion_gap(ours, our_clip, theirs, their_clip, their_start=0):
    """Return the largest difference between the world matrices of two clips' nodes."""
    nodes = [index for index, node in enumerate(theirs.nodes) if "skin" not in node]
    times = theirs.times(their_clip)
    return max(
        np.abs(
            ours.world(our_clip, node, time - their_start) - theirs.world(their_clip, node, time)
        ).max()
        for time in times[:: max(len(times) // 3, 1)]
        for node in nodes
    )


def with_variants(path, names):
    """Write a GLB of a crate with a variant and a material of each name, and return its path."""
    crate = build.cube("Crate")
    bpy.ops.export_scene.gltf(filepath=str(path))
    bpy.data.objects.remove(crate)
    document, key = Document(path), "KHR_materials_variants"
    document.use(key)
    document.json["materials"] = [{"name": name} for name in names]
    document.json["extensions"] = {key: {"variants": [{"name": name} for name in names]}}
    mappings = [{"material": index, "variants": [index]} for index in range(len(names))]
    primitive = document.json["meshes"][0]["primitives"][0]
    primitive |= {"material": 0, "extensions": {key: {"mappings": mappings}}}
    path.write_bytes(document.to_glb())
    return path
