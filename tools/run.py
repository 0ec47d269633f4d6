"""Sets up a private Python environment beside the source, and runs something in it."""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each bpy runs on one Python. These are the ones used unless another is asked for.
DEFAULT_BPY = {(3, 11): "4.5", (3, 13): "5.3"}

_LOADS = """
import os, sys
from swaykit.addon.cli import BPY_HELP
try:
    import bpy
except ImportError as error:
    sys.exit(BPY_HELP.format(error=error))
os._exit(0)
"""

_ZIP = """
import os, subprocess, sys
import bpy
tool = bpy.utils.system_resource("SCRIPTS", path="addons_core/bl_pkg/cli") + "/blender_ext.py"
zip_file = os.path.join("dist", "swaykit.zip")
os.makedirs("dist", exist_ok=True)
for command in (["build", "--output-filepath", zip_file], ["validate", zip_file]):
    if code := subprocess.call([sys.executable, tool, *command]):
        os._exit(code)
os._exit(0)
"""


def call(*command: object) -> None:
    if code := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(code)


def environment(bpy: str, extras: str) -> Path:
    """The Python of an environment that has this bpy, and Swaykit with these extras."""
    folder = ROOT / f".venv-{bpy}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        print(f"Installing bpy {bpy} in {folder.name}. It is a large download.", flush=True)
        venv.create(folder, with_pip=True, clear=True)
    stamp, wanted = folder / f"installed{extras}", (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        call(python, "-m", "pip", "install", "--quiet", f"bpy=={bpy}.*", "--editable", f".{extras}")
        stamp.write_bytes(wanted)
    call(python, "-c", _LOADS)
    return python


def node_tools() -> str | None:
    """npm, with all that package.json lists installed. None where there is no Node."""
    npm, stamp = shutil.which("npm"), ROOT / "node_modules/installed"
    wanted = (ROOT / "package.json").read_bytes()
    if npm and not (stamp.exists() and stamp.read_bytes() == wanted):
        call(npm, "install", "--silent")
        stamp.write_bytes(wanted)
    return npm


def view(folder: str = "out/demo", *more: str) -> None:
    if not node_tools():
        sys.exit("The viewer needs Node, and npm is not on the path")
    with suppress(KeyboardInterrupt):
        call("node", "runtime/viewer/serve.js", Path(folder).resolve(), *more)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bpy", default=DEFAULT_BPY.get(sys.version_info[:2]), help="such as 4.2")
    tasks = ["demo", "view", "test", "lint", "zip", "pictures", "benchmarks", "python"]
    parser.add_argument("task", choices=tasks)
    parser.add_argument("more", nargs=argparse.REMAINDER, help="passed on to the task")
    arguments = parser.parse_args()
    if arguments.task == "view":
        view(*arguments.more)
        return
    if arguments.bpy is None:
        parser.error("Blender's bpy module needs Python 3.11 or 3.13; run this with one of them")
    extras = (
        f"[{arguments.task}]"
        if arguments.task in ("test", "lint", "pictures", "benchmarks")
        else ""
    )
    python = environment(arguments.bpy, extras)

    if arguments.task == "demo":
        call(python.with_name("swaykit"), "demo", "-o", "out/demo", *arguments.more)
    elif arguments.task == "test":
        if not node_tools():
            print("There is no Node, so the runtime's tests and the glTF validator are skipped.")
        call(python, "-m", "pytest", "-n", "auto", "--maxprocesses", "4", *arguments.more)
    elif arguments.task == "lint":
        call(python, "-m", "ruff", "check")
        call(python, "-m", "ruff", "format", "--check")
        check_types(python)
        call(node_tools() or sys.exit("The runtime's lint needs Node"), "run", "--silent", "lint")
    elif arguments.task == "zip":
        call(python, "-c", _ZIP)
    elif arguments.task == "pictures":
        call(python, "tools/pictures.py", *arguments.more)
    elif arguments.task == "benchmarks":
        call(python, "benchmarks/run.py", *arguments.more)
    else:
        call(python, *arguments.more)


def check_types(python: Path) -> None:
    """Run mypy on the source, with bpy's stubs extended by Swaykit's properties.

    mypy finds a package by its folder's name, so it is given a link of the right name.
    """
    link = python.parent.parent / "source/swaykit"
    link.parent.mkdir(exist_ok=True)
    if not link.exists():
        link.symlink_to(ROOT, target_is_directory=True)
    call(python, "tools/stubs.py", link.parent)
    os.environ["MYPYPATH"] = str(link.parent)
    packages = (f"--package=swaykit.{name}" for name in ("addon", "operators", "panels"))
    call(python, "-m", "mypy", *packages)


if __name__ == "__main__":
    main()
