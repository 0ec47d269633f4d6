"""Input past the limits, in a process with a cap on its memory and its processor time."""

import json
import re
import struct
import sys

import bpy
import build
from damage import glb_bytes
from outside import ROOT, require, run_python

from swaykit.addon.formats import setup_file, size_limits
from swaykit.addon.formats.map import map_file
from swaykit.addon.scene.clips import clip_jobs
from swaykit.addon.scene.clips.idle_clips import plan_export
from swaykit.addon.scene.pipeline.motion_settings import MotionSettings

CAPPED = """
import json, os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import bpy, swaykit
from swaykit.addon import cli
swaykit.register()
told, report = {}, sys.argv[2]
for name, (command, *more) in json.loads(sys.argv[1]).items():
    if command.startswith("import_"):
        try:
            getattr(bpy.ops.swaykit, command)(filepath=more[0])
        except RuntimeError as error:
            told[name] = str(error)
    else:
        with open(report, "w") as file:
            os.dup2(file.fileno(), 2)
            cli.run([command, *more])
        told[name] = open(report).read()
with open(report, "w") as file:
    json.dump(told, file)
os._exit(0)
"""

DEEP = b'{"extras":' + b"[" * 200_000 + b"]" * 200_000 + b"}"
BOX = {"shape": {}}


def names(count, value, start="n"):
    return {f"{start}{number}": value for number in range(count)}


def spring(**values):
    return {"objects": {"Rig": {"springs": {"b0": values}}}}


def model(nodes=({},), **more):
    return {"asset": {"version": "2.0"}, "nodes": nodes} | more


def keyed_at(seconds):
    """Its accessor says that the clip lasts a second."""
    times = {"bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR", "max": [1]}
    clip = {
        "name": "Far",
        "samplers": [{"input": 0, "output": 1}],
        "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
    }
    gltf = model(
        accessors=[times, times | {"type": "VEC3", "byteOffset": 8}],
        bufferViews=[{"buffer": 0, "byteLength": 32}],
        buffers=[{"byteLength": 32}],
        animations=[clip],
    )
    return glb_bytes(gltf, struct.pack("<8f", 0, seconds, 0, 0, 0, 1, 1, 1))


def setups():
    many = names(1001, {"colliders": ["a"] * 1000})
    return {
        "huge": (3_000_000_000, "has 3,000,000,000 bytes, and the most is 100,000,000"),
        "values": (b"[" + b"[]," * 6_000_000 + b"0]", "values, and the most is 10,000,000"),
        "deep": (DEEP, "more than 64 levels of nesting"),
        "nested": (b"[" * 65 + b"]" * 65, "more than 64 levels of nesting"),
        "digits": (b"1" * 1_000_000, "not valid JSON"),
        "unknown keys": (spring(**names(100_000, 1)), "there are more faults"),
        "long name": ({"objects": {"ab" * 500_000: {}}}, "no such object"),
        "objects": ({"objects": names(100_001, {})}, "objects: has 100,001 objects"),
        "springs": ({"objects": {"Rig": {"springs": names(100_001, {})}}}, "100,001 springs"),
        "links": (spring(links=["b1"] * 100_000), "b0.links: has 100,000 entries"),
        "references": ({"objects": {"Rig": {"springs": many}}}, "1,001,000 links and colliders"),
        "tweens": ({"objects": {"Rig": {"tweens": [{}] * 1001}}}, "tweens: has 1,001 entries"),
        "clocks": ({"clocks": names(10_001, {})}, "clocks: has 10,001 entries"),
    }


def layouts():
    tower = {f"n{number}": BOX | {"parent": f"n{number + 1}"} for number in range(5000)}
    return {
        "props": ({"props": names(100_001, BOX)}, "props: has 100,001 props"),
        "seas": ({"seas": [{}] * 1001}, "seas: has 1,001 seas"),
        "tower": ({"props": tower | {"n5000": BOX}}, "props.n0: has 5,000 levels"),
        "ring": ({"props": tower | {"n5000": BOX | {"parent": "n0"}}}, "is carried by itself"),
        "unknown ids": ({"props": names(3000, BOX | {"parent": "n-1"})}, "there are more faults"),
        "copies": ({"props": names(600, {"model": "parts.glb"})}, "props: has 600,000 nodes"),
    }


def models():
    points = {"componentType": 5126, "count": 4_000_000_000, "type": "VEC3"}
    lying = {"accessors": [points | {"bufferView": 0}], "bufferViews": [{"byteLength": 24}]}
    copied = {"extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}}
    springs = {
        "colliders": [{"node": 0, "shape": {"sphere": {}}}] * 1000,
        "colliderGroups": [{"colliders": list(range(1000))}],
        "springs": [{"joints": [{"node": 0}] * 2, "colliderGroups": [0]}] * 10_000,
    }
    return {
        "huge model": (3_000_000_000, "bytes, and the most is 2,000,000,000"),
        "deep model": (glb_bytes(DEEP), "more than 64 levels of nesting"),
        "count": (model(**lying), "accessors[0].count: is 4,000,000,000, and its data holds 2"),
        "sparse": (model(accessors=[points]), "accessors: has 4,000,000,000 elements"),
        "instances": (model([copied], accessors=[points | {"count": 10**6}]), "1,000,001 nodes"),
        "nodes": (model([{}] * 500_001), "nodes: has 500,001 nodes"),
        "cycle": (model([{"children": [1]}, {"children": [0]}]), "nodes[0]: is among its own"),
        "shared": (model([{"children": [2]}] * 2 + [{}]), "nodes[2]: is a child of both"),
        "chain": (model([{"children": [n + 1]} for n in range(2000)] + [{}]), "2,000 levels"),
        "groups": (model(extensions={"VRMC_springBone": springs}), "links and colliders in all"),
        "far key": (keyed_at(1e9), "has a key at frame 24,000,000,000"),
        "endless key": (keyed_at(float("inf")), "has a key at frame inf"),
    }


def write(path, content):
    """A number stands for a file of that size, which takes no room."""
    if isinstance(content, dict):
        content = glb_bytes(content) if path.suffix == ".glb" else json.dumps(content).encode()
    with path.open("wb") as file:
        file.truncate(content) if isinstance(content, int) else file.write(content)
    return path


def scenes(scene, folder):
    def saved(name, *options, command="export"):
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"), copy=True)
        return [command, folder / f"{name}.blend", "-o", folder / "out/out.blend", *options]

    scene.swaykit.preview, found = False, {}
    rig = build.tail(count=60)
    saved("rig")
    scene.frame_end = 1_000_000
    found["rate"] = saved("rate", "--fps", 1000), 'Clip "Scene" at 1000 fps: has 41,666,625 frames'
    found["poses"] = saved("poses", command="bake"), "has 60,000,000 poses"
    scene.frame_end = 1_048_574
    found["frames"] = saved("frames"), "has 1,048,573 frames, and the most is 1,000,000"
    scene.frame_end, scene.render.fps_base = 61, 24_000
    found["seconds"] = saved("seconds"), "has 60,000 seconds, and the most is 43,200"
    scene.frame_end, scene.render.fps_base = 3, 1
    build.curves(rig)[0].keyframe_points[1].co.x = 2.4e10
    found["action"] = (
        saved("action", "--all-actions"),
        'Clip "RigAction": has 23,999,999,995 frames',
    )
    rig.animation_data.action = None
    build.load({"Rig": {"animators": [{"action": "RigAction"}], "prop": {}}})
    found["animator"] = saved("animator"), "frames, and the most is 1,000,000"
    build.load({"Rig": {}})
    for _ in range(7):
        scene.collection.objects.link(rig.copy())
    build.idle(rig, "sway", periodSeconds=120)
    bpy.data.actions.remove(bpy.data.actions["RigAction"])
    found["period"] = saved("period", "--fps", 1000), 'Clip "Scene": has 58,560,488 poses'
    return found


def test_input_past_the_limits_is_refused_in_little_memory_and_time(scene, tmp_path):
    require(sys.platform == "linux", "needs Linux's caps on a process")
    cases, rig = scenes(scene, tmp_path), tmp_path / "rig.blend"
    write(tmp_path / "parts.glb", model([{}] * 1000))
    for start, suffix, contents in (
        (["check", rig, "--setup"], ".json", setups()),
        (["import_map"], ".map.json", layouts()),
        (["import_springs"], ".glb", models()),
    ):
        for name, (content, message) in contents.items():
            cases[name] = [*start, write(tmp_path / f"{name}{suffix}", content)], message
    for name in ("cycle", "far key"):
        cases[f"{name} as input"] = ["check", cases[name][0][1]], cases[name][1]
    cases["fbx"] = ["check", write(tmp_path / "huge.fbx", 3_000_000_000)], "3,000,000,000 bytes"
    calls = {name: list(map(str, call)) for name, (call, _) in cases.items()}
    done = run_python(CAPPED, json.dumps(calls), tmp_path / "report")
    assert done.returncode == 0, done.stderr
    told = json.loads((tmp_path / "report").read_text())
    for name, (_, message) in cases.items():
        assert message in told[name], name
        assert str(tmp_path) in told[name], name
        assert len(told[name]) < 30_000, name
    assert not (tmp_path / "out").exists()


def test_real_sizes_are_within_the_limits(scene, tmp_path):
    springs = names(10_000, {"links": ["n1", "n2"], "colliders": list(names(20, 0))})
    found = setup_file.read(write(tmp_path / "a.json", {"objects": {"Rig": {"springs": springs}}}))
    assert len(found.objects["Rig"].springs) == 10_000
    layout = {"props": names(10_000, BOX | {"idleMotion": {"kind": "float"}})}
    assert len(map_file.read(write(tmp_path / "b.json", layout))["props"]) == 10_000
    scene.swaykit.preview, scene.frame_end = False, 4 * 60 * 60 * 24
    build.tail(count=100)
    settings = MotionSettings(scene)
    (job,) = plan_export(settings, clip_jobs.Options())
    assert (len(job.frames), len(job.motion_to_export(settings).rigs)) == (scene.frame_end, 1)


def test_the_manual_gives_every_limit():
    table = (ROOT / "docs/limits.md").read_text("utf-8").partition("## Sizes")[2]
    given = re.findall(r"^\|.*\| ([\d,]+) \|$", table, re.MULTILINE)
    declared = [
        limit.most for limit in vars(size_limits).values() if isinstance(limit, size_limits.Limit)
    ]
    assert [int(figure.replace(",", "")) for figure in given] == declared
