import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from outside import require

# Shrinking a failure would run a simulation hundreds of times.
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    phases=[Phase.generate],
)
settings.load_profile("seeded")

# The workers keep every core busy, and numpy's own threads would then mostly wait for each other.
# This must be set before numpy is imported. Each process that a test starts inherits it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# tests/core/test_sanitizers.py runs some tests again, on a library that it has built.
if folder := os.environ.get("SWAYKIT_TEST_LIBRARY"):
    from swaykit.addon.motion.springs import library

    library.FOLDER = Path(folder)

# After a failed import, Blender's glTF add-on goes on logging to that test's closed output.
logging.raiseExceptions = False


def pytest_configure(config):
    """Let each worker's Blender use one thread, as the workers keep every core busy.

    Idle threads spin while they wait for work, which costs a tenth of the tests' time. Blender
    counts the cores that it may use as it starts. A run without workers has all the threads, and so
    has each process that a test starts.
    """
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        import bpy  # noqa: F401

        os.sched_setaffinity(0, cores)


@pytest.fixture
def scene(capfd):
    """An empty scene with Swaykit registered. An exception in a handler fails the test."""
    import bpy

    import swaykit

    swaykit.register()
    # Rigify leaves a handler behind when it is disabled, which fails at the next load.
    handlers = bpy.app.handlers.load_post
    for handler in [item for item in handlers if item.__module__.startswith("rigify")]:
        handlers.remove(handler)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 60
    yield bpy.context.scene
    printed = capfd.readouterr()
    assert "Traceback" not in printed.out + printed.err, printed.out + printed.err


@pytest.fixture
def rigs():
    shared = os.environ.get("SWAYKIT_SHARED")
    require(shared, "SWAYKIT_SHARED does not name the folder of real rigs")
    return Path(shared, "rigs").absolute()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Run `swaykit demo --json` once for all tests. Return its folder and the finished process."""
    from command_line import swaykit_process

    folder = tmp_path_factory.mktemp("demo") / "demo"
    done = swaykit_process("demo", "-o", folder, "--json")
    assert done.returncode == 0, done.stderr
    return folder, done


@pytest.fixture(scope="session")
def characters(tmp_path_factory):
    """Export the fox and the mannequin once. Return the folder that has a folder for each kind.

    In `once`, each clip is baked from rest and alone, as a game plays it after a reset. `auto`
    has the live springs of one click.
    """
    from command_line import swaykit_process
    from live import CHARACTERS

    require(shared := os.environ.get("SWAYKIT_SHARED"), "SWAYKIT_SHARED does not name the rigs")
    folder = tmp_path_factory.mktemp("characters")
    fox, mannequin = ([Path(shared, m), "--setup", Path(shared, s)] for m, s in CHARACTERS.items())
    for kind, *arguments in (
        *(("baked", *model) for model in (fox, mannequin)),
        *(("live", *model, "--springs", "live") for model in (fox, mannequin)),
        ("once", *fox, "--no-loop"),
        ("auto", mannequin[0], "--auto", "--springs", "live"),
    ):
        done = swaykit_process("export", *arguments, "--all-actions", "-o", folder / kind)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give all tests of a shared export to one worker, and start the slow tests first."""
    for item in items:
        for name in {"demo", "characters"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(name))
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """bpy can crash or hang in its own clean-up, which would hide the result of the tests."""
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.exit_status)
