"""The three.js runtime, run in Node."""

import json

import numpy as np
from maps import TO_GLTF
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


def write_map(folder, props, name="untitled", **more):
    layout = {"version": 1, "props": props, **more}
    (folder / f"{name}.map.json").write_text(json.dumps(layout))
    return layout
