"""This benchmark times live springs in the runtime against three-vrm's, on the same files.

The fox and the mannequin are in the folder that SWAYKIT_SHARED names.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import bpy
from rigs import load_setup, lone_armature, springs_entry

_HERE = Path(__file__).parent
_MODELS = {
    "rigs/fox-animations.glb": "rigs/fox.setup.json",
    "characters/dressed-mannequin.glb": "characters/dressed-mannequin.setup.json",
}


def export_models(folder: Path) -> None:
    for name, bones in (("tail", 10), ("tails", 1000)):
        load_setup({"Rig": springs_entry(lone_armature(bones))})
        bpy.ops.swaykit.export(directory=str(folder), filename=name, springs="live")
    shared, command = Path(os.environ["SWAYKIT_SHARED"]), Path(sys.executable).with_name("swaykit")
    for model, setup in _MODELS.items():
        options = "--setup", shared / setup, "--all-actions", "--springs", "live", "-o", folder
        subprocess.run([command, "export", shared / model, *options], check=True)


def report() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        export_models(Path(folder))
        command = ["node", str(_HERE / "live-springs.mjs"), folder]
        yield from subprocess.check_output(command, text=True).splitlines()
