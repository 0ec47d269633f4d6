"""This benchmark measures how costs grow with size, the cache's memory, and Swaykit's overhead."""

import gc
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import bpy
import numpy as np
import props
import scatters
from rigs import first_pass, lone_armature, sphere_entries, springs_entry
from springs import plain_springs
from timing import FRAMES, play, ratio, seconds

import swaykit
from swaykit.addon.scene.demo.meshes import key_cycle


def many_frames(count: int) -> float:
    """Return the seconds of a first pass of 100 spring bones over this many frames."""
    return first_pass({"Rig": springs_entry(lone_armature(100, count))})


def many_colliders(count: int) -> float:
    """Return the seconds of a first pass of 60 spring bones among this many colliders."""
    entries = sphere_entries(count)
    return first_pass({"Rig": springs_entry(lone_armature(60), colliders=list(entries))} | entries)


def memory(work: Callable[[int], float], count: int) -> tuple[int, int]:
    """Run `work(count)`, and return the bytes that Python and numpy hold after it and at peak."""
    tracemalloc.start()
    try:
        work(count)
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def unused_overhead() -> str:
    """Describe what having Swaykit registered costs a scene that does not use it.

    The work is playing 1,000 objects, and then moving one of them again and again.
    """
    objects = props.buoys(1000)
    for obj in objects[1:101]:
        key_cycle(obj, "location", (1, 145), lambda t: (t, t, t))

    def work() -> None:
        play()
        for step in FRAMES:
            objects[0].location.x = step
            bpy.context.view_layer.update()

    def registered() -> float:
        work()
        return seconds(work)

    def unregistered() -> float:
        swaykit.unregister()
        work()
        duration = seconds(work)
        swaykit.register()
        return duration

    on, off = np.array([(registered(), unregistered()) for _ in range(15)]).T
    added = np.median(on - off) * 1000 / (2 * len(FRAMES))
    return f"{np.median(on / off):.2f}, or {added:.2f} ms more for each frame or edit"


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    yield "| Ten times the | From | Time | Peak memory |\n|---|---|---|---|"
    sizes = [
        ("bones", plain_springs, 300),
        ("frames", many_frames, 250),
        ("colliders", many_colliders, 8),
        ("props", props.floating, 500),
        ("props, exported", props.export, 500),
        ("instances, played", scatters.first_pass, scatters.COUNT),
        ("instances, exported", scatters.export, scatters.COUNT),
    ]
    for name, work, count in sizes:
        time = ratio(partial(work, count * 10), partial(work, count))
        peak = memory(work, count * 10)[1] / memory(work, count)[1]
        yield f"| {name} | {count:,} | {time:.1f} | {peak:.1f} |"
    added = memory(many_frames, 2500)[0] - memory(many_frames, 500)[0]
    yield f"Cache, bytes for each bone and frame: {added / 100 / 2000:.0f}"
    yield f"A scene without Swaykit, registered / not: {unused_overhead()}"
