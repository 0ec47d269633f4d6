"""These tests apply, save and remove presets through their operators."""

import bpy
import build
import pytest

from swaykit.addon.formats.preset_library import IDLE, SPRINGS, Library
from swaykit.addon.scene.load import scene_setup
from swaykit.operators import presets

pytestmark = pytest.mark.every_version


def test_every_preset_applies_and_the_artists_own_are_kept(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(presets, "library", lambda kind: Library(kind, tmp_path))
    obj = build.cube()
    names = {kind: Library(kind).built_in() for kind in (SPRINGS, IDLE)}
    assert {"tail", "ear", "hair", "antenna", "cape", "skirt", "lantern", "balloon", "flag"} < {
        *names[SPRINGS]
    }
    assert names[IDLE] == ["boat", "buoy", "sign"]
    seen = set()
    for kind, own in names.items():
        for name in own:
            bpy.ops.swaykit.apply_preset(kind=kind, preset=name)
            seen.add(repr(scene_setup.setup_of(scene)))
        before = scene_setup.setup_of(scene)
        bpy.ops.swaykit.save_preset(kind=kind, preset="../猫: a.b")
        bpy.ops.swaykit.apply_preset(kind=kind, preset=own[0])
        bpy.ops.swaykit.apply_preset(kind=kind, preset="../猫: a.b")
        assert scene_setup.setup_of(scene) == before
    assert len(seen) == len(names[SPRINGS]) + len(names[IDLE])
    assert obj.swaykit_idle_kind == "sway"
    (path,) = (tmp_path / IDLE).iterdir()
    path.write_text('{"idleMotion": {"kind": "sway", "axis": 3}}')
    with pytest.raises(RuntimeError, match=r"idleMotion\.axis: must be"):
        bpy.ops.swaykit.apply_preset(kind=IDLE, preset="../猫: a.b")
    bpy.ops.swaykit.remove_preset(kind=IDLE, preset="../猫: a.b")
    assert not path.exists()
