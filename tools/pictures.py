"""This script renders the pictures in the docs: all of them, or those named as arguments."""

import os
import sys
import tempfile
from math import radians
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Scene
from mathutils import Vector
from PIL import Image

import swaykit
from swaykit.addon.motion.arrays import Floats
from swaykit.addon.motion.settings import FABRICS
from swaykit.addon.scene import demo
from swaykit.addon.scene.demo.meshes import ArmatureBuilder, Point, add_object
from swaykit.addon.scene.load import open_file

IMAGES = Path(__file__).resolve().parent.parent / "docs/images"


def render(scene: Scene, frame: int, width: int, height: int) -> Floats:
    """Render one frame with Workbench, and return its pixels (height, width, 4), bottom first."""
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 100
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.dither_intensity, scene.view_settings.view_transform = 0, "Standard"
    scene.display.render_aa = "5"
    scene.view_settings.exposure = 0.8
    scene.world = scene.world or bpy.data.worlds.new("World")
    scene.world.color = (0.4, 0.47, 0.54)
    scene.frame_set(frame)
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = f"{folder}/frame.png"
        bpy.ops.render.render(write_still=True)
        return np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (height, width, 4))


def _image(pixels: Floats) -> Image.Image:
    return Image.fromarray((pixels[::-1, :, :3] * 255).round().astype(np.uint8))


def save(pixels: Floats, name: str) -> None:
    """Save pixels from `render` as a file of this name in the docs' folder of images."""
    _image(pixels).save(IMAGES / name, optimize=True)


def fabrics() -> None:
    """Render a sheet of each fabric, under the same rod in the same breeze, on two frames."""
    scene = open_file.new_empty_file()
    for index, fabric in enumerate(FABRICS):
        model = ArmatureBuilder()
        rod = model.bone("Rod", (0, -0.3, 0), (0, 0.3, 0))
        model.tube([(0, -0.3, 0), (0, 0.3, 0)], 0.015, "dark", rod)
        rows = [[(0, y, z) for y in np.linspace(-0.25, 0.25, 5)] for z in np.linspace(0, -0.9, 9)]
        spring = {"fabric": fabric, "stiffness": 25, "wind": 2.5, "windDirection": (1, 0, 0)}
        model.cloth("Sheet", np.array(rows), rod, "red", spring)
        sheet = model.finish(fabric)
        label = bpy.data.curves.new(fabric, "FONT")
        label.body, label.size, label.align_x = fabric, 0.2, "CENTER"
        label.materials.append(bpy.data.materials["dark"])
        add_object("Label", label, (0, 0, 0.2), sheet).rotation_euler = (
            radians(90),
            0,
            radians(-35),
        )
        # The first location seeds the wind. So all start at the origin, and then teleport apart.
        sheet.keyframe_insert("location", frame=1)
        sheet.location = np.array((0.82, -0.574, 0)) * (index - 4) * 0.95 + (0, 0, 50)
        sheet.keyframe_insert("location", frame=2)
    scene.camera = add_object("Camera", bpy.data.cameras.new("Camera"), (-5.64, -8.26, 50.55))
    scene.camera.rotation_euler = (radians(85), 0, radians(-35))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 9
    save(np.vstack([render(scene, frame, 1400, 230) for frame in (200, 90)]), "fabrics.png")


def _aim_camera(scene: Scene, at: Point, size: float) -> None:
    """Aim the demo's camera at a point without rotating it, in an orthographic view `size` wide."""
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", size
    backward = scene.camera.rotation_euler.to_matrix() @ Vector((0, 0, 20))
    scene.camera.location = Vector(at) + backward


def harbor() -> None:
    """Render the demo's whole loop as a GIF, and strips of frames of its tail, cape and boat."""
    scene = open_file.new_empty_file()
    demo.build(scene)
    bpy.ops.swaykit.bake()  # Each render would simulate afresh.
    images = [_image(render(scene, frame, 720, 400)) for frame in range(1, scene.frame_end, 2)]
    palette = images[20].quantize(200, Image.Quantize.MAXCOVERAGE)
    first, *others = (item.quantize(palette=palette, dither=Image.Dither.NONE) for item in images)
    first.save(IMAGES / "harbor.gif", save_all=True, append_images=others, duration=83, loop=0)
    for name, at, size, frames in (
        ("tail", (-2.05, -0.9, 1), 1.5, (4, 9, 14, 19, 24)),
        ("cape", (0.5, 0, 1.4), 3.2, (5, 35, 65, 95, 125)),
        ("boat", (1.2, -2.9, 0.9), 3.4, (1, 19, 55, 73, 109)),
    ):
        _aim_camera(scene, at, size)
        save(np.hstack([render(scene, frame, 260, 220) for frame in frames]), f"{name}.png")


if __name__ == "__main__":
    swaykit.register()
    IMAGES.mkdir(exist_ok=True)
    for picture in (fabrics, harbor):
        if picture.__name__ in (sys.argv[1:] or [picture.__name__]):
            picture()
    os._exit(0)
