"""Scatters as artists make them, and the instances that Blender draws."""

import bpy
import build
import numpy as np


def node_group(name="Scatter"):
    """Return an empty group, a function that adds a node and its inputs, and the input geometry."""
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def add(kind, inputs=None, **options):
        node = group.nodes.new(kind)
        for key, value in options.items():
            setattr(node, key, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                group.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    return group, add, add("NodeGroupInput")[0]


def by_nodes(source, count=12, size=10, name="Field", viewport_share=1, even=False, **values):
    """An object that puts `source`, an object or a collection's children, on each of its vertices.

    Each instance has its own rotation and scale. The mesh has no faces.
    """
    random = np.random.default_rng(count)
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(count)
    places = random.uniform(-size / 2, size / 2, (count, 3)) * (1, 1, 0)
    mesh.vertices.foreach_set("co", places.ravel())
    turns = random.uniform(-1, 1, (count, 3)) * (0.2, 0.2, 3)
    scales = random.uniform(0.7, 1.5, (count, 1 if even else 3)) * np.ones(3)
    for key, numbers in (("turn", turns), ("size", scales)):
        attribute = mesh.attributes.new(key, "FLOAT_VECTOR", "POINT")
        attribute.data.foreach_set("vector", numbers.ravel())

    group, add, points = node_group()
    inputs = {"Points": points}
    for socket, key in (("Rotation", "turn"), ("Scale", "size")):
        named = add("GeometryNodeInputNamedAttribute", {0: key}, data_type="FLOAT_VECTOR")
        inputs[socket] = named[0]
    if isinstance(source, bpy.types.Collection):
        inputs["Instance"] = add("GeometryNodeCollectionInfo", {0: source, 1: True, 2: True})[0]
        inputs["Pick Instance"] = True
    else:
        inputs["Instance"] = add("GeometryNodeObjectInfo", {0: source})["Geometry"]
    if viewport_share < 1:
        hidden = {0: add("GeometryNodeIsViewport")[0], 1: count * (1 - viewport_share)}
        first = add("ShaderNodeMath", hidden, operation="MULTIPLY")[0]
        shown = {0: add("GeometryNodeInputIndex")[0], 1: first}
        inputs["Selection"] = add("FunctionNodeCompare", shown, operation="GREATER_EQUAL")[0]
    add("NodeGroupOutput", {0: add("GeometryNodeInstanceOnPoints", inputs)[0]})
    obj = build.link(name, mesh, **values)
    obj.modifiers.new("Scatter", "NODES").node_group = group
    return obj


def by_particles(source, count=12, name="Field", **values):
    """A plane whose hair is drawn as `source`, an object or a whole collection."""
    bpy.ops.mesh.primitive_plane_add(size=6)
    obj = bpy.context.object
    for key, value in {"name": name, **values}.items():
        setattr(obj, key, value)
    settings = obj.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.hair_length = "HAIR", count, 1
    settings.particle_size, settings.size_random = 0.6, 0.4
    if isinstance(source, bpy.types.Collection):
        settings.render_type, settings.instance_collection = "COLLECTION", source
        settings.use_whole_collection = True
    else:
        settings.render_type, settings.instance_object = "OBJECT", source
    return obj


def apart(name, *objects):
    """A collection that is not in the scene, into which these objects move."""
    made = build.collection(name, *objects)
    bpy.context.scene.collection.children.unlink(made)
    return made


def instance(source, name="Instance", **values):
    return build.link(name, instance_type="COLLECTION", instance_collection=source, **values)


def by_collections(source, count=12, name="Field", **values):
    """An instance of a forest, which is three instances of a grove of instances of `source`."""
    tree = source if isinstance(source, bpy.types.Collection) else apart("Tree", source)
    trees = [
        instance(tree, location=(2 * n, n % 2, 0), rotation_euler=(0, 0, n), scale=[1 + n / 9] * 3)
        for n in range(count // 3)
    ]
    grove = apart("Grove", *trees)
    grove.instance_offset = 1, 0, 0
    groves = [instance(grove, location=(0, 4 * n, 0), rotation_euler=(0, 0, n)) for n in range(3)]
    return instance(apart("Forest", *groves), name, **values)


KINDS = {"nodes": by_nodes, "particles": by_particles, "collections": by_collections}


def hidden(obj):
    """Put an object in an excluded collection, as the source of instances usually is."""
    made = build.collection("Sources", obj)
    bpy.context.view_layer.layer_collection.children[made.name].exclude = True
    return obj


def drawn(obj, depsgraph=None):
    """The world matrices (instances, 4, 4) of the meshes that an object shows as instances."""
    return np.array(
        [
            item.matrix_world.copy()
            for item in (depsgraph or bpy.context.evaluated_depsgraph_get()).object_instances
            if item.is_instance and item.parent.original == obj and item.object.type == "MESH"
            if item.object.data.polygons
        ]
    )


def rendered(obj):
    """What `drawn` gives in a render of the current frame."""
    seen = []

    class Recorder(bpy.types.RenderEngine):
        bl_idname, bl_label = "RECORDER", "Recorder"

        def render(self, depsgraph):
            seen.append(drawn(obj, depsgraph))

    scene = bpy.context.scene
    scene.camera = scene.camera or build.link("Eye", bpy.data.cameras.new("Eye"))
    bpy.utils.register_class(Recorder)
    engine, scene.render.engine = scene.render.engine, "RECORDER"
    bpy.ops.render.render()
    scene.render.engine = engine
    bpy.utils.unregister_class(Recorder)
    return seen[0]


def go_to(frame):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
