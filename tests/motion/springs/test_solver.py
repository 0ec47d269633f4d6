"""The boundary between Python and the solver's library."""

import ctypes
import json
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from chains import Chain, ball, dash, mesh, sheet
from outside import ROOT

from swaykit.addon.errors import SwaykitError
from swaykit.addon.motion.arrays import dot, pick
from swaykit.addon.motion.springs import library
from swaykit.addon.motion.springs.animation import poses_of
from swaykit.addon.motion.springs.model import STEP, Collider
from swaykit.addon.motion.springs.sheets import next_across
from swaykit.addon.motion.springs.solver import SETTINGS, Solver

RELEASED = runpy.run_path(str(ROOT / "tests/samples/make_swings.py"))


@pytest.mark.parametrize("name", RELEASED["tuned_chains"]())
def test_a_tuned_chain_stays_within_two_degrees_of_the_first_release(name):
    released = np.array(json.loads((ROOT / "tests/samples/swings-0.1.0.json").read_bytes())[name])
    swings = RELEASED["tuned_chains"]()[name].swings(RELEASED["TIMES"], 24)
    cosines = np.abs(dot(swings.rotations[:: RELEASED["EVERY"]], released))
    cosines /= np.linalg.norm(released, axis=-1)
    assert np.degrees(2 * np.arccos(cosines.clip(max=1))).max() < 2
    assert np.ptp(released, axis=0).max() > 0.03


def windy_cape():
    """Return a started solver, and the poses of two seconds."""
    path = dash(0.6, axis=(0.5, -1, 0))
    back = ball(0.15, lambda t: path(t) + np.array([0, -0.16, -0.35]))
    chain = sheet(4, 5, path=path, fabric="silk", stiffness=20, wind=2, colliders=[back])
    track = chain.track(np.arange(120) * STEP)
    solver = Solver(chain.springs, next_across(chain.springs, track.tips[0]), STEP, None)
    poses = poses_of(chain.springs.parents, track)
    solver.start(pick(poses, np.s_[:1]))
    return solver, poses


def test_a_saved_state_goes_on_to_the_same_bits_in_the_same_solver_or_another():
    (solver, poses), (other, _) = windy_cape(), windy_cape()
    solver.step(pick(poses, np.s_[1:20]))
    state, rest = solver.save_state(), pick(poses, np.s_[20:])
    first = solver.step(rest).rotations
    assert not np.array_equal(other.step(rest).rotations, first)
    for each in (solver, other):
        each.load_state(state)
        assert np.array_equal(each.step(rest).rotations, first)
    with pytest.raises(ValueError, match="a size"):
        solver.load_state(state[:-8])


def test_solvers_on_several_threads_give_the_same_bits():
    def run(_):
        solver, poses = windy_cape()
        return solver.step(poses).rotations.tobytes()

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(run, range(8))) == {run(0)}


def test_a_refused_step_changes_nothing():
    (solver, poses), (other, _) = windy_cape(), windy_cape()
    mounts = poses.mounts.copy()
    mounts[-1, -1, -1] = np.nan
    for bad, message in (
        (replace(poses, mounts=mounts), "a number"),
        (replace(poses, placements=None), "a pointer"),
        (replace(poses, mounts=poses.mounts[:, 1:]), "reshape"),
        (replace(poses, resets=np.zeros(3, bool)), "reshape"),
    ):
        with pytest.raises(ValueError, match=message):
            solver.step(bad)
    assert np.array_equal(solver.step(poses).rotations, other.step(poses).rotations)


TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]


@pytest.mark.parametrize(
    "change",
    [
        {"parents": np.array([1, -1])},
        {"parents": np.array([-2, 0])},
        {"links": np.array([[0, 2]])},
        {"links": np.array([[1, 1]])},
        {"colliders": (Collider(ball(1, None)["shape"], np.array([2])),)},
        {"colliders": (Collider(ball(1, None)["shape"], np.array([1]), carrier=2),)},
        {"colliders": (Collider(mesh(TRIANGLE, [(0, 1, 3)], None)["shape"], np.array([0])),)},
    ],
)
def test_an_index_out_of_range_is_refused(change):
    with pytest.raises(ValueError, match="an index"):
        Solver(replace(Chain(2).springs, **change), np.full(2, -1), STEP, None)


def test_a_step_before_the_start_is_refused():
    chain = Chain(2)
    with pytest.raises(ValueError, match="before the start"):
        Solver(chain.springs, np.full(2, -1), STEP, None).step(
            poses_of(chain.springs.parents, chain.track(np.zeros(1)))
        )


def test_the_settings_are_in_the_order_of_the_header():
    header = (ROOT / "core/include/swaykit.h").read_text()
    names = (
        header.split("enum SkSetting {")[1].split("SK_SETTING_COUNT")[0].replace(",", " ").split()
    )
    words = [re.sub("_(X|Y|Z|LEAST|MOST)$", "", name[3:]) for name in names]
    assert [word.replace("_", "") for word in words] == [key.upper() for key in SETTINGS]


def test_a_missing_library_or_one_of_another_version_says_how_to_get_one(monkeypatch, tmp_path):
    assert isinstance(library.load.__wrapped__(), ctypes.CDLL)
    monkeypatch.setattr(library, "VERSION", library.VERSION + 1)
    with pytest.raises(SwaykitError, match=r"another version.*tools/run\.py zip"):
        library.load.__wrapped__()
    monkeypatch.setattr(library, "FOLDER", tmp_path)
    with pytest.raises(SwaykitError, match=r"no solver for this machine.*tools/run\.py zip"):
        library.load.__wrapped__()


@pytest.mark.parametrize(
    ("system", "machine", "program", "name"),
    [
        ("darwin", "arm64", "macosx-11.0-universal2", "swaykit-macos-aarch64.dylib"),
        ("linux", "aarch64", "linux-aarch64", "swaykit-linux-aarch64.so"),
        ("win32", "ARM64", "win-amd64", "swaykit-windows-x86_64.dll"),
        ("win32", "ARM64", "win-arm64", "swaykit-windows-aarch64.dll"),
    ],
)
def test_each_platform_looks_for_its_own_library(monkeypatch, system, machine, program, name):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", system)
        patch.setattr("platform.machine", lambda: machine)
        patch.setattr("sysconfig.get_platform", lambda: program)
        found = library.file_name()
    assert found == name
