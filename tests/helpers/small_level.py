"""A small scene that uses each thing of version 2 of the map. Its export is the sample of that."""

import json
import shutil

import bpy
import build
import maps
import scatters
from build import link, lopsided
from outside import ROOT

from swaykit.addon.scene.pipeline import map_props

SAMPLE = ROOT / "tests/samples/map-v2.json"


def build_level():
    field = scatters.by_nodes(scatters.hidden(lopsided("Plant")), 3, location=(1, 2, 3))
    post = lopsided("Post", location=(5, 0, 1))
    lopsided("Sign", parent=post, location=(1, 0, 2))
    spot = link("Spot", bpy.data.lights.new("Spot", "SPOT"), location=(0, 0, 4))
    eye = link("Eye", bpy.data.cameras.new("Eye"), location=(0, -9, 2))
    spawn = link("Spawn", location=(2, 2, 0))
    spawn["team"], spawn["loot"] = "red", {"coins": [1, 2]}
    bpy.ops.swaykit.add_sea()
    (sea,) = (obj for obj in bpy.context.scene.objects if obj.swaykit_sea)
    sea.active_material.use_nodes = True
    inputs = sea.active_material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Metallic"].default_value, inputs["Base Color"].default_value = 1, (0.8, 0.8, 0.8, 1)
    sway = {"kind": "sway", "angleRadians": 0.3, "seed": 1}
    gusts = {"gustRadians": 0.4, "gustDirection": [1, 2], "gustWavelength": 7}
    motions = {"Field": sway | gusts, "Spot": sway | gusts, "Sign": sway}
    build.load({name: {"idleMotion": motion} for name, motion in motions.items()})
    map_props.mark(bpy.context.scene, [field, post, spot, eye, spawn])


def with_models(folder):
    """Put the sample in a folder as untitled.map.json, with its models, and return its JSON."""
    build_level()
    maps.export(folder)
    shutil.copy(SAMPLE, folder / "untitled.map.json")
    return json.loads(SAMPLE.read_bytes())
