"""What ten times as much costs, what the cache holds, and what a scene without Swaykit pays."""

import gc
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import bpy
import numpy as np
import props
from rigs import balls, first_pass, rig, springs
from springs import plain
from timing import FRAMES, play, ratio, seconds

import swaykit
from swaykit.addon.scene.demo.meshes import key_cycle


def frames(count: int) -> float:
    return first_pass({"Rig": springs(rig(100, count))})


def colliders(count: int) -> float:
    solids = balls(count)
    return first_pass({"Rig": springs(rig(60), colliders=list(solids))} | solids)


def memory(work: Callable[[int], float], count: int) -> tuple[int, int]:
    """The bytes that Python and numpy hold at the end, and at the most."""
    tracemalloc.start()
    try:
        work(count)
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def unused() -> str:
    """Playing 1,000 objects and moving one of them: with Swaykit registered, against without."""
    objects = props.buoys(1000)
    for obj in objects[1:101]:
        key_cycle(obj, "location", (1, 145), lambda share: (share, share, share))

    def work() -> None:
        play()
        for step in FRAMES:
            objects[0].location.x = step
            bpy.context.view_layer.update()

    def registered() -> float:
        work()
        return seconds(work)

    def alone() -> float:
        swaykit.unregister()
        work()
        took = seconds(work)
        swaykit.register()
        return took

    on, off = np.array([(registered(), alone()) for _ in range(15)]).T
    added = np.median(on - off) * 1000 / (2 * len(FRAMES))
    return f"{np.median(on / off):.2f}, or {added:.2f} ms more for each frame or edit"


def report() -> Iterator[str]:
    yield "| Ten times the | From | Time | Peak memory |\n|---|---|---|---|"
    sizes = [
        ("bones", plain, 300),
        ("frames", frames, 250),
        ("colliders", colliders, 8),
        ("props", props.props, 500),
        ("props, exported", props.export, 500),
    ]
    for name, work, few in sizes:
        time = ratio(partial(work, few * 10), partial(work, few))
        peak = memory(work, few * 10)[1] / memory(work, few)[1]
        yield f"| {name} | {few:,} | {time:.1f} | {peak:.1f} |"
    added = memory(frames, 2500)[0] - memory(frames, 500)[0]
    yield f"Cache, bytes for each bone and frame: {added / 100 / 2000:.0f}"
    yield f"A scene without Swaykit, registered / not: {unused()}"
