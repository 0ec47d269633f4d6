"""Bakes and exports that are killed, or run out of disk."""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import bpy
import build
import numpy as np
import pytest
from damage import TIMES, refusal
from maps import contents
from outside import ROOT, run_python
from stopping import limit_files, stop_at

from swaykit.addon import cli_workers
from swaykit.addon.errors import SwaykitError
from swaykit.addon.formats import files
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

MAIN = "from swaykit.addon.cli import main; main()"


def export(folder):
    bpy.ops.swaykit.export(
        directory=str(folder / "out"), spawnite=str(folder / "game"), filename="bay"
    )


def without_drafts(folder):
    return {name: data for name, data in contents(folder).items() if ".swaykit-" not in name}


def restore(folder, earlier):
    shutil.rmtree(folder)
    for name, data in earlier.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def assert_whole(folder, earlier, later):
    """Each file is the earlier or the later one, and the maps name only files that are there."""
    now = without_drafts(folder)
    assert now.keys() >= earlier.keys()
    assert all(data in (earlier.get(name), later[name]) for name, data in now.items())
    for name, base in (("out/bay.map.json", "out"), ("game/src/maps/bay.json", "game/public")):
        for prop in json.loads(now[name])["props"].values():
            model = f"{base}/{prop['model']}"
            assert now[model] == later[model] or now[name] != later[name]


@pytest.fixture
def bay(scene, tmp_path):
    """A folder with an export, and a scene changed since. Two of its props shared a model."""
    scene.frame_end = 12
    rig, boat, crate = build.tail(count=2), build.lopsided("Boat"), build.cube("Crate")
    build.skin(rig)
    twin = build.link("Twin", boat.data, location=(3, 0, 0))
    map_props.mark(scene, [boat, twin, crate])
    for obj in (boat, twin):
        obj.swaykit_prop_model = "hull"
    export(tmp_path / "bay")
    twin.data, twin.swaykit_prop_model = build.cube(size=3).data, "raft"
    boat.data.vertices[0].co.x, crate.location.x = -1, 5
    return tmp_path / "bay"


def write_until(number, how, folder, written):
    """In a process of its own. Its exit code is 1 if it refused, and 2 if it was never stopped."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    code = 3
    try:
        struck = stop_at(number, folder, how)
        files.write_all(written)
        code = 0 if struck else 2
    except SwaykitError:
        code = 1
    finally:
        os._exit(code)


@pytest.mark.parametrize("how", ["killed", "full", "refused"])
def test_an_export_that_stops_at_any_write_or_rename_leaves_whole_files(bay, monkeypatch, how):
    earlier, written = contents(bay), {}
    with monkeypatch.context() as patch:
        patch.setattr(files, "write_all", written.update)
        export(bay)
    later = earlier | {path.relative_to(bay).as_posix(): data for path, data in written.items()}
    codes, mixed = [], []
    while 2 not in codes:
        restore(bay, earlier)
        codes.append(write_until(len(codes), how, bay, written))
        assert_whole(bay, earlier, later)
        if codes[-1] == 1:
            assert contents(bay) == earlier
        elif codes[-1] >= 0:
            assert without_drafts(bay) == later
        elif (now := without_drafts(bay)) not in (earlier, later, *mixed):
            mixed.append(now)
            export(bay)
            for name in ("out/bay.glb", "out/bay.map.json", "game/src/maps/bay.json"):
                assert (bay / name).read_bytes() == later[name]
    assert set(codes) == ({-signal.SIGKILL, 2} if how == "killed" else {0, 1, 2})
    assert len(mixed) > 4 or how != "killed"


def test_drafts_that_a_kill_left_go_once_they_are_old(tmp_path, monkeypatch):
    written = {tmp_path / "a": b"1", tmp_path / "b": b"2"}
    (tmp_path / ".swaykit-notes.tmp").write_text("not a draft")
    assert write_until(3, "killed", tmp_path, written) == -signal.SIGKILL
    files.write_all(written)
    assert len(contents(tmp_path)) == 5
    later = time.time() + 2 * 60 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    files.write_all(written)
    assert list(contents(tmp_path)) == [".swaykit-notes.tmp", "a", "b"]


def command(name, bay):
    """Of an input that it saves."""
    blend = bay.with_suffix(".blend")
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True)
    if name == "bake":
        return ["bake", blend, "-o", bay / "baked.blend"]
    return ["export", blend, "-o", bay / "out", "--spawnite", bay / "game"]


def test_the_command_is_killed_at_seeded_moments(bay, tmp_path):
    call, earlier = command("export", bay), contents(bay)
    source, rng = call[1].read_bytes(), random.Random(1)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert run_python(MAIN, *call).returncode == 0
    later = contents(bay)
    for _ in range(2 * TIMES):
        restore(bay, earlier)
        start = f"import sys; sys.path += [{str(ROOT / 'tests/helpers')!r}]; import stopping; "
        start += f"stopping.stop_at({rng.randrange(40)}, {str(tmp_path)!r}, 'killed'); "
        assert run_python(start + MAIN, *call, env=environment).returncode == -signal.SIGKILL
        assert_whole(bay, earlier, later)
        assert call[1].read_bytes() == source


def test_a_bake_that_is_killed_while_blender_saves_spares_the_earlier_one(bay):
    """The signal for a file that is too large ends the process in the middle of the write."""
    call = command("bake", bay)
    (bay / "baked.blend").write_bytes(source := call[1].read_bytes())
    earlier = contents(bay)
    start = "import bpy, resource as r, signal as s; s.signal(s.SIGXFSZ, s.SIG_DFL); "
    start += "r.setrlimit(r.RLIMIT_CORE, (0, 0)); r.setrlimit(r.RLIMIT_FSIZE, (30_000, 30_000)); "
    done = run_python(start + MAIN, *call, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    if bpy.app.version < (5,):  # Later ones write on threads that block the signal.
        assert (done.returncode, len(contents(bay))) == (-signal.SIGXFSZ, len(earlier) + 1)
    assert done.returncode != 0
    assert (without_drafts(bay), call[1].read_bytes()) == (earlier, source)


def test_a_worker_writes_nothing_once_the_export_that_started_it_is_gone(bay):
    call, earlier = command("export", bay), contents(bay)
    done = run_python(MAIN, *call, "--worker=0", stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, contents(bay)) == (1, cli_workers.WRITE_REQUEST, earlier)


@contextmanager
def disk_full_at(size):
    limit_files(size)
    try:
        yield
    finally:
        limit_files(None)


def with_texture(obj):
    """Its pixels are in memory alone, so Blender's exporter saves them to a temporary file."""
    image = bpy.data.images.new("Noise", 64, 64)
    image.pixels = np.random.default_rng(0).random(64 * 64 * 4).tolist()
    material = obj.active_material
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image, shader = image, material.node_tree.nodes["Principled BSDF"]
    material.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])


def sizes_below(size):
    rng = random.Random(size)
    return [0, size - 1, size - 100, *(rng.randrange(size) for _ in range(4 * TIMES))]


@pytest.mark.every_version
def test_an_export_to_a_full_disk_leaves_the_open_file_and_earlier_output(bay, capfd):
    face = build.painted_face("Face")
    face.modifiers.new("Smooth", "SUBSURF")
    with_texture(face)
    bpy.ops.object.modifier_add(type="ARMATURE")
    face.modifiers[-1].object = bpy.data.objects["Rig"]
    bpy.context.scene.frame_set(7)
    export(bay.with_name("whole"))
    earlier, told = contents(bay), ""
    for size in sizes_below((bay.with_name("whole") / "out/bay.glb").stat().st_size):

        def attempt(size=size):
            with disk_full_at(size):
                export(bay)

        told += refusal(attempt)
        assert contents(bay) == earlier
        capfd.readouterr()  # Blender prints its own exporter's traceback to the console.
    assert "bay.glb: cannot be written: File too large" in told
    assert "exporter failed" in told
    export(bay)
    assert (bay / "out/bay.glb").read_bytes() == (
        bay.with_name("whole") / "out/bay.glb"
    ).read_bytes()


def test_saving_to_a_full_disk_leaves_no_file_and_no_folder(bay, capfd):
    path = bay / "baked.blend"
    open_file.save_copy(path)
    earlier = contents(bay)
    for size, target in zip(
        sizes_below(path.stat().st_size - 100), itertools.cycle([path, bay / "new/a.blend"])
    ):
        with pytest.raises(SwaykitError, match="blend: cannot be written"), disk_full_at(size):
            open_file.save_copy(target)
        assert (contents(bay), (bay / "new").exists()) == (earlier, False)
    with pytest.raises(RuntimeError, match="cannot be written"), disk_full_at(10):
        bpy.ops.swaykit.save_setup(filepath=str(bay / "out/bay.map.json"))
    assert contents(bay) == earlier
