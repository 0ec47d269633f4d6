"""Idling props against keyframes, and the export of many."""

import tempfile
from collections.abc import Iterator
from typing import Any

import bpy
from timing import FRAMES, best, play, seconds

from swaykit.addon.formats import presets
from swaykit.addon.motion.settings import idle_defaults
from swaykit.addon.scene.blender import primitives
from swaykit.addon.scene.demo.meshes import key_cycle, place
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline.map_props import mark
from swaykit.addon.scene.stored import settings as stored


def buoys(count: int) -> list[Any]:
    open_file.start_empty().frame_end = FRAMES[-1]
    mesh = primitives.mesh("box", (1, 1, 1), (0, 0, 0), "#ff0000")
    return [place(f"Buoy {n}", mesh, (n % 100 * 2, n // 100 * 2, 0)) for n in range(count)]


def keyed() -> float:
    """Three Bezier keys on each channel of location and rotation."""
    for obj in buoys(1000):
        for path in ("location", "rotation_euler"):
            key_cycle(obj, path, FRAMES[::72], lambda share: (share, share, share))
    play()
    return seconds(play)


def idling(kind: str, sea: bool = False, **values: Any) -> float:
    for obj in buoys(1000):
        stored.set_idle(obj, idle_defaults(kind) | values)
    if sea:
        stored.set_sea(place("Sea"), presets.sea("choppy"))
    play()
    return seconds(play)


def props(count: int) -> float:
    for obj in buoys(count):
        stored.set_idle(obj, idle_defaults("float"))
    return seconds(play)


def export(count: int) -> float:
    objects = buoys(count)
    for obj in mark(bpy.context.scene, objects):
        stored.set_idle(obj, idle_defaults("float"))
    bpy.context.view_layer.update()
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: bpy.ops.swaykit.export(directory=folder))


def report() -> Iterator[str]:
    plain = best(keyed)
    yield f"1,000 sways / keyed: {best(idling, 'sway') / plain:.2f}"
    yield f"1,000 floats / keyed: {best(idling, 'float') / plain:.2f}"
    worst = best(lambda: idling("float", sea=True, pivot=(0, 0, 0.2)))
    yield f"1,000 floats on waves, with pivots / keyed: {worst / plain:.2f}"
