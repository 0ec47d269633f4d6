"""These hooks of setuptools compile the solver whenever pip builds or installs Swaykit."""

import subprocess
import sys
from pathlib import Path

from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py


class BuildWithSolver(build_py):
    """This command adds the library to a wheel, or for an editable install to the source."""

    def run(self) -> None:
        super().run()
        package = Path() if self.editable_mode else Path(self.build_lib, "swaykit")
        folder = package / "addon/motion/springs/lib"
        subprocess.run([sys.executable, "tools/build_solver.py", "--folder", folder], check=True)


class PlatformWheel(bdist_wheel):
    """This command tags a wheel for any Python on the platform that it was built on."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", self.plat_name.replace("-", "_").replace(".", "_")
