"""Tools from outside the project, and the project as another process."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(present, reason):
    """Skips a test that lacks something, except in CI, where nothing is skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def node(script, *arguments):
    """What a script in this folder prints, as JSON. It skips the test where Node is missing."""
    require(
        shutil.which("node") and (ROOT / "node_modules/three").exists(),
        "needs Node, and `npm install`",
    )
    done = subprocess.run(
        ["node", ROOT / "tests/helpers" / script, *map(str, arguments)], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def chromium():
    """The browser's path. It skips the test where there is none."""
    path = os.environ.get("SWAYKIT_CHROMIUM") or shutil.which("chromium")
    require(path, "needs chromium on the path, or SWAYKIT_CHROMIUM")
    return path


def validator_errors(path):
    """Call it last in a test: it skips the rest where Node is missing."""
    messages = node("validate.cjs", path)
    return [message for message in messages if message["severity"] == 0]


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
