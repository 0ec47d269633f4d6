"""The three.js runtime, run in Node."""

import json

import bpy
import numpy as np
from maps import TO_GLTF, all_vertices, cloud_gap
from outside import node


def attempt(folder, script="", name="untitled.map.json", **options):
    return node("play.mjs", folder, name, script, json.dumps(options))


def run(folder, script, **options):
    """What a script returns. See play.mjs for the names that it can use."""
    done = attempt(folder, script, **options)
    assert "error" not in done, done["error"]
    return done["result"]


def over(folder, seconds, read, before="", **options):
    times = [float(second) for second in seconds]
    return run(folder, f"{before}; return {times}.map((t) => at(t, {read}))", **options)


def matrix(elements):
    return np.reshape(elements, (4, 4)).T


def in_blender(points):
    return np.array(points) @ TO_GLTF[:3, :3]


def gap_to_blender(folder, frames=(1, 14, 33.5), name="untitled.map.json"):
    """The farthest that a vertex in the runtime is from one in Blender, or the other way round."""
    scene = bpy.context.scene
    seconds = (np.array(frames) - scene.frame_start) / scene.render.fps
    gaps = []
    for frame, points in zip(frames, over(folder, seconds, "vertices", name=name), strict=True):
        scene.frame_set(int(frame), subframe=frame % 1)
        gaps.append(cloud_gap(in_blender(points), all_vertices()))
    return max(gaps)


def garbage(folder, before="", each="", step=None, **options):
    """The bytes that an update, and the code `each`, leave on the heap in each of five rounds.

    Garbage shows in every round. A collection, or the compiler's own work, shows in one. With a
    `step`, the time never goes back.
    """
    time = "lap / 300" if step is None else f"(round * laps + lap) * {step}"
    script = f"""
        {before};
        const laps = 2000, made = [];
        for (let round = 0; round < 12; round++) {{
          const before = process.memoryUsage().heapUsed;
          for (let lap = 0; lap < laps; lap++) {{ map.update({time}); {each}; }}
          made.push((process.memoryUsage().heapUsed - before) / laps);
        }}
        return made.slice(-5);
    """
    return np.abs(run(folder, script, **options))


def write_map(folder, props, name="untitled", **more):
    layout = {"version": 1, "props": props, **more}
    (folder / f"{name}.map.json").write_text(json.dumps(layout))
    return layout
