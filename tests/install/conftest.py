import subprocess
import sys
from pathlib import Path

import pytest
from outside import ROOT


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    """The extension, built and validated by Blender's own tool."""
    import bpy

    tool = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
    path = tmp_path_factory.mktemp("zip") / "swaykit.zip"
    for command in (["build", "--output-filepath", path], ["validate", path]):
        subprocess.run([sys.executable, tool, *command], cwd=ROOT, check=True)
    return path
