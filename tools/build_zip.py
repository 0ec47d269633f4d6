"""This script builds and validates the extension's zip, with the solver for every platform."""

import os
import subprocess
import sys
from pathlib import Path

import bpy

ROOT = Path(__file__).resolve().parent.parent

if __name__ == "__main__":
    zip_file = Path(sys.argv[1]).resolve()
    zip_file.parent.mkdir(exist_ok=True)
    tool = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
    commands = (
        ["tools/build_solver.py", "--all"],
        [tool, "build", "--output-filepath", zip_file],
        [tool, "validate", zip_file],
    )
    failures = (subprocess.call([sys.executable, *command], cwd=ROOT) for command in commands)
    os._exit(next(filter(None, failures), 0))
