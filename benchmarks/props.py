"""This benchmark times idle motion against keyframes, and the export of many props."""

import tempfile
from collections.abc import Iterator

import bpy
from bpy.types import Object
from timing import FRAMES, best, play, seconds

from swaykit.addon.formats import presets
from swaykit.addon.motion.settings import idle_defaults
from swaykit.addon.scene.blender import primitives
from swaykit.addon.scene.demo.meshes import add_object, key_cycle
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline.map_props import mark
from swaykit.addon.scene.stored import settings as stored


def buoys(count: int) -> list[Object]:
    """Start a new file with this many boxes that share one mesh, and return the boxes."""
    open_file.new_empty_file().frame_end = FRAMES[-1]
    mesh = primitives.mesh("box", (1, 1, 1), (0, 0, 0), "#ff0000")
    return [add_object(f"Buoy {i}", mesh, (i % 100 * 2, i // 100 * 2, 0)) for i in range(count)]


def keyed() -> float:
    """Return the seconds to replay 1,000 boxes with three Bezier keys on location and rotation."""
    for obj in buoys(1000):
        for path in ("location", "rotation_euler"):
            key_cycle(obj, path, FRAMES[::72], lambda t: (t, t, t))
    play()
    return seconds(play)


def idling(kind: str, sea: bool = False, **settings: object) -> float:
    """Return the seconds to replay 1,000 boxes with one kind of idle motion, and maybe a sea."""
    for obj in buoys(1000):
        stored.set_idle(obj, idle_defaults(kind) | settings)
    if sea:
        stored.set_sea(add_object("Sea"), presets.sea("choppy"))
    play()
    return seconds(play)


def floating(count: int) -> float:
    """Return the seconds of the first playback of this many floating boxes."""
    for obj in buoys(count):
        stored.set_idle(obj, idle_defaults("float"))
    return seconds(play)


def export(count: int) -> float:
    """Return the seconds to export this many floating map props."""
    objects = buoys(count)
    for obj in mark(bpy.context.scene, objects):
        stored.set_idle(obj, idle_defaults("float"))
    bpy.context.view_layer.update()
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: bpy.ops.swaykit.export(directory=folder))


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    plain = best(keyed)
    yield f"1,000 sways / keyed: {best(idling, 'sway') / plain:.2f}"
    yield f"1,000 floats / keyed: {best(idling, 'float') / plain:.2f}"
    worst = best(lambda: idling("float", sea=True, pivot=(0, 0, 0.2)))
    yield f"1,000 floats on waves, with pivots / keyed: {worst / plain:.2f}"
