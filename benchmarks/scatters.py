"""This benchmark times a swaying scatter against a still one, and measures its export."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import bpy
from bpy.types import Object
from timing import median, play, seconds

from swaykit.addon.motion.settings import idle_defaults
from swaykit.addon.scene.blender import primitives
from swaykit.addon.scene.blender.node_builder import NodeBuilder
from swaykit.addon.scene.blender.own_modifiers import add_node_modifier
from swaykit.addon.scene.demo.meshes import add_object
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline.map_props import mark
from swaykit.addon.scene.stored import settings as stored

COUNT = 10_000
SIDE = 30
FRAMES = 24


def field(count: int) -> Object:
    """Start a new file with a prop that scatters about this many swaying plants, and return it."""
    scene = open_file.new_empty_file()
    scene.frame_end = FRAMES
    plant = bpy.data.objects.new(
        "Plant", primitives.mesh("cylinder", (1, 1, 4), (0, 0, 2), "#00ff00")
    )
    nodes = NodeBuilder()
    ground = nodes.add("GeometryNodeMeshGrid", SIDE, SIDE)[0]
    points = nodes.add("GeometryNodeDistributePointsOnFaces", ground)[0]
    points.node.inputs["Density"].default_value = count / SIDE**2
    turn = nodes.add("FunctionNodeRandomValue", data_type="FLOAT_VECTOR")[0]
    size = nodes.vector("MULTIPLY_ADD", turn, (0.1, 0.1, 0.1), (0.05, 0.05, 0.05))
    shown = nodes.add("GeometryNodeObjectInfo", plant)["Geometry"]
    plants = nodes.add("GeometryNodeInstanceOnPoints", points, None, shown, None, None, turn, size)
    obj = add_object("Field", bpy.data.meshes.new("Field"))
    add_node_modifier(obj, "Scatter", nodes.finish(plants[0]))
    stored.set_idle(obj, idle_defaults("sway") | {"gustRadians": 0.4})
    obj.swaykit_each_instance = True
    mark(scene, [obj])
    return obj


def instances() -> int:
    """Read every instance's matrix, as the viewport does to draw a frame, and count them."""
    shown = bpy.context.evaluated_depsgraph_get().object_instances
    return len([item.matrix_world.copy() for item in shown if item.is_instance])


def play_and_visit() -> None:
    for frame in range(1, FRAMES + 1):
        bpy.context.scene.frame_set(frame)
        instances()


def render() -> None:
    """Render the first frames with Cycles, at one sample and a quarter of the default width."""
    scene = bpy.context.scene
    scene.camera = scene.camera or add_object("Eye", bpy.data.cameras.new("Eye"), (0, 0, 2 * SIDE))
    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 25
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    for frame in range(1, 4):
        scene.frame_set(frame)
        bpy.ops.render.render()


def swaying_and_still(obj: Object, work: Callable[[], None]) -> tuple[float, float, float]:
    """Return the seconds of some work while the scatter sways and is still, and their ratio."""
    times = []
    for sways in (True, False):
        obj.swaykit_idle_enabled = sways
        play()
        times.append(seconds(work))
    return times[0], times[1], times[0] / times[1]


def first_pass(count: int) -> float:
    field(count)
    return seconds(play_and_visit)


def export(count: int) -> float:
    field(count)
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: bpy.ops.swaykit.export(directory=folder))


def bytes_each() -> str:
    """Describe by how many bytes one more instance makes the map and the scene's GLB grow."""
    sizes = []
    for count in (COUNT, 2 * COUNT):
        field(count)
        with tempfile.TemporaryDirectory() as folder:
            bpy.ops.swaykit.export(directory=folder)
            paths = (Path(folder, f"untitled{suffix}") for suffix in (".map.json", ".glb"))
            sizes.append([instances(), *(path.stat().st_size for path in paths)])
    added, in_map, in_glb = (more - fewer for fewer, more in zip(*sizes, strict=True))
    return f"{in_map / added:.1f} in the map, {in_glb / added:.1f} in the GLB"


def written_after_a_move() -> list[str]:
    """Return the names of the files that a second export writes, after one prop has moved."""
    field(COUNT)
    (crate,) = mark(bpy.context.scene, [add_object("Crate", bpy.data.objects["Plant"].data)])
    stamps = []
    with tempfile.TemporaryDirectory() as folder:
        for crate.location.x in (0, 1):
            bpy.ops.swaykit.export(directory=folder)
            files = filter(Path.is_file, Path(folder).rglob("*"))
            stamps.append({(path.name, path.stat().st_mtime_ns) for path in files})
    return sorted(name for name, _ in stamps[1] - stamps[0])


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    obj = field(COUNT)
    for label, work, frames in (
        ("Changing the frame", play, FRAMES),
        ("That and reading each matrix", play_and_visit, FRAMES),
        ("Rendering", render, 3),
    ):
        swaying, still, times = median(swaying_and_still, obj, work)  # type: ignore[misc]
        each = f"{1000 * swaying / frames:.2f} ms against {1000 * still / frames:.2f}"
        yield f"{label}, {COUNT:,} swaying instances / still: {times:.2f}, {each}"
    yield f"Bytes for each instance: {bytes_each()}"
    yield f"Written after one prop moves: {', '.join(written_after_a_move())}"
