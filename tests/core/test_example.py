"""The example in core/example is built as docs/c-library.md says, and its tail swings."""

import re
import shutil
import subprocess

import numpy as np
from outside import ROOT, require


def test_the_example_builds_by_the_manuals_command_and_swings(tmp_path):
    require(shutil.which("cc"), "needs a C compiler")
    (command,) = re.findall(
        r"^    (cc .*)$", (ROOT / "docs/c-library.md").read_text(), re.MULTILINE
    )
    (tmp_path / "core").symlink_to(ROOT / "core")
    subprocess.run(f"{command} -O0 -Wall -Wextra -Werror", shell=True, cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "tail"], text=True)
    seconds, *tip = np.loadtxt(printed.splitlines()).T
    # The tail trails while the body runs, swings past it as it stops, and comes to rest.
    assert tip[0][(seconds > 0.3) & (seconds < 1)].max() < -0.05
    assert tip[0][seconds > 1].max() > 0.02
    assert np.allclose(np.array(tip)[:, -1], (0, -0.9, 0), atol=1e-3)
    assert np.linalg.norm(tip, axis=0).max() < 0.9 + 1e-4
