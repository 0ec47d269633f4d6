"""The viewer, as an animator uses it to review clips."""

import shutil
import socket
import subprocess

import player
import pytest
from build import gap
from command_line import swaykit
from live import FOX, MANNEQUIN
from outside import ROOT, chromium, node, require


@pytest.mark.slow
def test_an_animator_reviews_the_foxs_clips_in_chromium(scene, characters, rigs, tmp_path):
    browser, folder = chromium(), tmp_path / "out"
    folder.mkdir()
    copies = {"live.glb": f"live/{FOX}", "mannequin.glb": f"live/{MANNEQUIN}"}
    for name, path in (
        copies | dict.fromkeys(["FOX.GLB", "fox 12:30.glb"], f"baked/{FOX}")
    ).items():
        shutil.copy(characters / path, folder / name)
    (folder / "cut.glb").write_bytes((folder / "live.glb").read_bytes()[:100_000])
    player.write_map(folder, {"fox": {"model": "assets/лиса.glb"}}, "лиса")
    split = "--action", "Run", "--action", "Walk", "--split-clips", "--fps", "15", "-o", folder
    assert swaykit("export", characters / "live" / FOX, *split).returncode == 0
    names = sorted(path.name for path in folder.iterdir())
    seen = node("review.mjs", browser, folder, rigs / FOX, tmp_path)

    assert (sorted(seen["files"]), seen["firstClip"], seen["errors"]) == (names, "Bark", [])
    assert seen["death"] == ["0.00 of 1.13 s · frame 0 of 34 · 30 fps · not a loop", False]
    assert seen["end"] == ["1.13 of 1.13 s · frame 34 of 34 · 30 fps · not a loop", "Play", False]
    played, early, scrubbed = seen["heldTail"]
    assert gap(played, scrubbed) < 1e-3 < gap(played, early)
    assert [text.split(" · ")[1] for text in seen["steps"]] == [
        f"frame {n} of 34" for n in (2, 3, 33, 32)
    ]
    assert seen["idle"] == ["0.00 of 1.30 s · frame 0 of 39 · 30 fps · a loop", True]
    assert seen["pace"] == pytest.approx(0.1)
    first, later, back, earlier, forward = seen["scrubbed"]
    assert first == back == forward not in (later, earlier)
    assert all(0.6 < reach < 1 for reach in seen["reach"])
    assert seen["narrow"] == [380, 380]
    *in_turn, text = seen["inTurn"]
    assert gap(in_turn, seen["alone"]) < 1e-5 < gap(*in_turn)
    assert text == "0.60 of 2.17 s · frame 18 of 65 · 30 fps · Jump"

    assert gap(*seen["wind"]) > 0.05
    *tails, moved = seen["drag"]
    assert min(gap(*tails), moved, seen["walked"]) > 0.01
    assert seen["place"] == ["Run", True, True, True]
    assert seen["reloaded"] == ["Run", True, False, True]
    assert seen["showsBones"] and seen["showsSource"] and seen["showsColliders"]

    assert seen["split"] == [["As exported", "Run", "Walk"], "Walk", "15 fps", True]
    assert seen["keepsFile"]
    assert seen["colon"] == ""
    assert seen["cut"] == "cannot load cut.glb (it is cut off after 100000 bytes; export it again)"
    assert "assets/лиса.glb (HTTP 404)" in seen["missing"]
    assert seen["empty"].startswith("This folder has no exports. Export")


def test_the_server_answers_a_bad_start_with_one_line(tmp_path):
    require(shutil.which("node"), "needs Node")
    player.write_map(tmp_path, {})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, code, line in (
            ([tmp_path, port], 2, f"Port {port} is taken. Give another"),
            ([tmp_path, "80a"], 2, "80a: is not a port"),
            ([tmp_path, 70000], 2, "70000: is not a port"),
            ([tmp_path / "none"], 2, "Export into it first"),
            ([tmp_path, "--source", "fox.blend"], 2, "fox.blend: is not a .glb"),
            (["--sauce"], 2, "usage: "),
            (["--help"], 0, "usage: "),
        ):
            command = ["node", ROOT / "runtime/viewer/serve.js", *map(str, arguments)]
            done = subprocess.run(command, capture_output=True, text=True, timeout=60)
            (printed,) = (done.stdout + done.stderr).splitlines()
            assert (done.returncode, line in printed) == (code, True), printed
