"""Renders the pictures in the docs: all of them, or those that are named."""

import os
import sys
import tempfile
from math import radians
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import swaykit
from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.scene import demo, documents
from swaykit.addon.scene.demo.shapes import Model, Skeleton, place

IMAGES = Path(__file__).resolve().parent.parent / "docs/images"


def render(scene: Any, frame: int, width: int, height: int) -> Any:
    """Pixels (height, width, 4), bottom row first."""
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 100
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.dither_intensity, scene.view_settings.view_transform = 0, "Standard"
    scene.view_settings.exposure = 0.8
    scene.world = scene.world or bpy.data.worlds.new("World")
    scene.world.color = (0.4, 0.47, 0.54)
    scene.frame_set(frame)
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = f"{folder}/frame.png"
        bpy.ops.render.render(write_still=True)
        return np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (height, width, 4))


def save(pixels: Any, name: str) -> None:
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0])
    image.pixels = pixels.ravel().tolist()
    image.save(filepath=str(IMAGES / name))


def fabrics() -> None:
    """One sheet in each fabric, under the same rod in the same breeze, at two moments."""
    scene = documents.start_empty()
    for number, fabric in enumerate(FABRICS):
        skeleton, model = Skeleton(), Model()
        rod = skeleton.bone("Rod", (0, -0.3, 0), (0, 0.3, 0))
        model.tube([(0, -0.3, 0), (0, 0.3, 0)], 0.015, "dark", [rod])
        points = np.array(
            [[(0, y, z) for y in np.linspace(-0.25, 0.25, 5)] for z in np.linspace(0, -0.9, 9)]
        )
        wind = {"wind": 2.5, "windDirection": (1, 0, 0)}
        skeleton.cloth(model, "Sheet", points, rod, "red", fabric=fabric, stiffness=25, **wind)
        rig = skeleton.finish(fabric)
        model.finish("Sheet", parent=rig)
        label: Any = bpy.data.curves.new(fabric, "FONT")
        label.body, label.size, label.align_x = fabric, 0.2, "CENTER"
        label.materials.append(bpy.data.materials["dark"])
        place("Label", label, (0, 0, 0.2), rig).rotation_euler = (radians(90), 0, radians(-35))
        # All start in one place, which seeds the wind, and teleport to their own.
        rig.keyframe_insert("location", frame=1)
        rig.location = np.array((0.82, -0.574, 0)) * (number - 4) * 0.95 + (0, 0, 50)
        rig.keyframe_insert("location", frame=2)
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (-5.64, -8.26, 50.55))
    scene.camera.rotation_euler = (radians(85), 0, radians(-35))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 9
    save(np.vstack([render(scene, frame, 1400, 230) for frame in (200, 90)]), "fabrics.png")


def harbor() -> None:
    scene = documents.start_empty()
    demo.build(scene)
    save(render(scene, 8, 1100, 620), "harbor.png")


if __name__ == "__main__":
    swaykit.register()
    IMAGES.mkdir(exist_ok=True)
    for picture in (fabrics, harbor):
        if picture.__name__ in (sys.argv[1:] or [picture.__name__]):
            picture()
    os._exit(0)
