import subprocess
import sys

import pytest
from outside import ROOT


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    """The extension, as `tools/run.py zip` builds it."""
    path = tmp_path_factory.mktemp("zip") / "swaykit.zip"
    subprocess.run([sys.executable, ROOT / "tools/build_zip.py", path], check=True)
    return path
