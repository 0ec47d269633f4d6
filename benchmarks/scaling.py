"""What ten times as much costs, what the cache holds, and what a scene without Swaykit pays."""

import gc
import tracemalloc
from collections.abc import Callable, Iterator

import bpy
import props
from rigs import balls, first_pass, rig, springs
from timing import best, play, seconds

import swaykit
from swaykit.addon.scene.demo.shapes import key_cycle


def bones(count: int) -> float:
    return first_pass({"Rig": springs(rig(count))})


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


def unused() -> list[float]:
    """Playing 1,000 objects and moving one of them, with Swaykit registered and then without."""
    objects = props.buoys(1000)
    for obj in objects[1:101]:
        key_cycle(obj, "location", (1, 145), lambda share: (share, share, share))

    def work() -> None:
        play()
        for step in range(145):
            objects[0].location.x = step
            bpy.context.view_layer.update()

    work()
    registered = best(seconds, work)
    swaykit.unregister()
    work()
    alone = best(seconds, work)
    swaykit.register()
    return [registered, alone]


def report() -> Iterator[str]:
    yield "| Ten times the | From | Time | Peak memory |\n|---|---|---|---|"
    sizes = {bones: 300, frames: 250, colliders: 8, props.props: 500, props.export: 500}
    for work, few in sizes.items():
        time = work(few * 10) / best(work, few)
        peak = memory(work, few * 10)[1] / memory(work, few)[1]
        yield f"| {work.__name__} | {few:,} | {time:.1f} | {peak:.1f} |"
    added = memory(frames, 2500)[0] - memory(frames, 500)[0]
    yield f"Cache, bytes for each bone and frame: {added / 100 / 2000:.0f}"
    registered, alone = best(unused)
    yield f"A scene without Swaykit, registered / not: {registered / alone:.2f}"
