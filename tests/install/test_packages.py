import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from glb import Glb
from outside import ROOT, require, run_python, validator_errors

INSTALL_AND_EXPORT = """
import importlib, os, sys, bpy
bpy.ops.extensions.package_install_files(
    filepath=sys.argv[1], repo="user_default", enable_on_install=True
)
bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
bpy.context.scene.swaykit.preview = False
importlib.import_module("bl_ext.user_default.swaykit.addon.scene.demo").build(bpy.context.scene)
bpy.ops.swaykit.export(directory=sys.argv[2])
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.swaykit")
assert "swaykit" not in sys.modules
assert not hasattr(bpy.context.scene, "swaykit")
assert len(bpy.data.objects) == len(bpy.context.scene.objects)
os._exit(0)
"""


def test_the_zip_holds_only_the_extension(extension_zip):
    tops = {name.split("/")[0] for name in zipfile.ZipFile(extension_zip).namelist()}
    assert tops - {"presets"} == {
        "__init__.py", "blender_manifest.toml", "LICENSE", "README.md",
        "addon", "operators", "panels",
    }  # fmt: skip


def test_the_zip_installs_in_a_scratch_profile_and_exports(extension_zip, tmp_path):
    profile = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")}
    (tmp_path / "profile").mkdir()
    done = run_python(INSTALL_AND_EXPORT, extension_zip, tmp_path, env=profile, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert list(Glb(tmp_path / "untitled.glb").clips) == ["Harbor"]
    assert validator_errors(tmp_path / "untitled.glb") == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, source):
    require(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    package = f"git+{ROOT.absolute().as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, package], check=True)
        (package,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", site, package], check=True)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run_python("import swaykit; print(swaykit.__file__)", **options).stdout.startswith(
        str(site)
    )
    subprocess.run([site / "bin/swaykit", "demo", "-o", "demo"], check=True, timeout=240, **options)
    assert list(Glb(tmp_path / "demo/harbor.glb").clips) == ["Harbor"]
