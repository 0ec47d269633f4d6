"""A village on a shore, built from the kit as an environment artist would."""

from math import radians, sqrt, tau

import bpy
import build
import numpy as np
import scatters
import studio
from build import link
from mathutils import Vector

from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

PLANTS = 10_000
SCALE = 4  # The kit is made for a board of tiles that are 2 m wide.
GROUND = 0.5
BREEZE = {"kind": "sway", "angleRadians": 0.15, "periodSeconds": 2.3, "gustRadians": 0.5}


def piece(kit, name):
    """Import one of the kit's files, and return its objects with the root first."""
    bpy.ops.import_scene.gltf(filepath=str(next(kit.glob(f"{name}.gl*"))))
    return sorted(bpy.context.selected_objects, key=lambda obj: obj.name)


def mesh_of(kit, name):
    (obj,) = piece(kit, name)
    mesh = obj.data
    bpy.data.objects.remove(obj)
    return mesh


def placed(name, data, place, turn=0, scale=SCALE, **values):
    values |= {"location": place, "rotation_euler": (0, 0, turn), "scale": [scale] * 3}
    return link(name, data, **values)


def save_library(kit, path):
    """Save a file with a windmill whose fan turns, and a grove of trees."""
    open_file.new_empty_file()
    *_, fan = mill = piece(kit, "building_windmill_blue")
    fan.rotation_mode = "XYZ"
    studio.key(fan, "rotation_euler", {1: 0, 71: tau}, index=1)
    build.curves(fan)[0].modifiers.new("CYCLES")
    build.collection("Windmill", *mill)
    tree = scatters.apart("Tree", *piece(kit, "tree_single_A"))
    places = [(0, 0, 0), (0.6, 0.2, 0), (-0.1, 0.6, 0)]
    build.collection("Grove", *(scatters.instance(tree, "Tree", location=at) for at in places))
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def add_land(kit):
    tile = mesh_of(kit, "hex_grass")
    for row, column in np.ndindex(6, 8):
        place = SCALE * (2 * column + row % 2 - 7.5), SCALE * sqrt(3) * row, GROUND
        placed("Tile", tile, place)
    bridge = placed("Bridge", mesh_of(kit, "building_bridge_A"), (-10, -7, GROUND), radians(30))
    for name in ("barrel", "crate_A_big"):
        mesh = mesh_of(kit, name)
        for number in range(6):
            place = 8 + 1.3 * number, -1 + 1.2 * (name == "barrel"), GROUND
            last = placed(name, mesh, place, number)
    last.scale.x *= -1
    bridge["walkable"] = True


def add_linked(library):
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.collections = ["Windmill", "Grove"]
    mill, grove = linked.collections
    for number, x in enumerate((-22, -4, 20)):
        for source, y in ((mill, 12 + 3 * number), (grove, 30)):
            instance = placed(source.name, None, (x, y, GROUND), 0.4 * (1 - number), 6)
            instance.instance_type, instance.instance_collection = "COLLECTION", source
        build.load({instance.name: {"idleMotion": {"kind": "sway"}}})


def add_field(kit, count=PLANTS):
    (plant,) = piece(kit, "waterplant_A")
    scatters.hidden(plant)
    field = scatters.by_nodes(plant, count, 14, location=(0, 14, GROUND), scale=[2] * 3)
    build.load({field.name: {"idleMotion": BREEZE | {"gustDirection": [1, 0.3]}}})
    return field


def add_boats(kit):
    """Add a sea, and rafts that carry a flag and a lantern. One raft is on the shore."""
    bpy.ops.mesh.primitive_plane_add(size=90, location=(0, 5, 0))
    sea = bpy.context.object
    sea.name = "Sea"
    sea.data.materials.append(plain_material("Water", (0.05, 0.25, 0.4, 1)))
    hull, flag = mesh_of(kit, "crate_A_big"), mesh_of(kit, "flag_red")
    setup = {"Sea": {"sea": {"preset": "gentle"}}}
    for number, place in enumerate(
        [(-20, -12, -0.3), (0, -11, -0.3), (14, -13, -0.3), (0, 0, 0.5)]
    ):
        boat = placed("Boat", None, place, number, 1)
        link("Hull", hull, parent=boat, scale=(9, 18, 4))
        link("Flag", flag, parent=boat, location=(0, -1.2, 0.8), scale=[6] * 3)
        link("Lantern", lamp("POINT", 60), parent=boat, location=(0, 1, 1.6))
        setup[boat.name] = {"idleMotion": {"kind": "float", "rollRadians": 0.1}}
    build.load(setup)


def plain_material(name, color):
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = color
    return material


def add_signs(kit):
    post, banner = bpy.data.objects["crate_A_big"].data, mesh_of(kit, "banner_red")
    sway = {"kind": "sway", "angleRadians": 0.3, "periodSeconds": 3.1, "pivot": [0, 0, 3.7]}
    for number in range(4):
        root = placed("Signpost", None, (-26 + 5 * number, -0.5, GROUND), 0.2 * number, 1)
        link("Post", post, parent=root, scale=(1, 1, 20))
        sign = link("Sign", banner, parent=root, location=(0, 0, 0.3))
        build.load({sign.name: {"idleMotion": sway | {"axis": [1, 0, 0]}}})


def lamp(kind, energy):
    light = bpy.data.lights.new(kind.title(), kind)
    light.energy, light.color = energy, (1, 0.9, 0.7)
    return light


def add_lights_and_markers():
    link("Sun", lamp("SUN", 3), rotation_euler=(0.8, 0.3, 0))
    link("Spot", lamp("SPOT", 3000), location=(11, 0, 7))
    eye = link("Eye", bpy.data.cameras.new("Eye"), location=(8, -42, 17))
    eye.rotation_euler = Vector((-8, 48, -17)).to_track_quat("-Z", "Y").to_euler()
    eye.data.lens, eye.data.clip_end = 30, 300
    bpy.context.scene.camera = eye
    for number, team in enumerate(("red", "blue")):
        spawn = link("Spawn", location=(20 * number - 10, 2, GROUND), rotation_euler=(0, 0, number))
        spawn["team"], spawn["lives"] = team, 3


def build_village(kit, folder, plants=PLANTS):
    """Save village.blend and the library that it links, and leave the village open."""
    save_library(kit, folder / "library.blend")
    scene = open_file.new_empty_file()
    add_land(kit)
    add_linked(folder / "library.blend")
    add_field(kit, plants)
    add_boats(kit)
    add_signs(kit)
    add_lights_and_markers()
    bpy.context.view_layer.update()
    roots = [obj for obj in bpy.context.view_layer.objects if not (obj.parent or obj.swaykit_sea)]
    map_props.mark(scene, roots)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "village.blend"))
    return scene
