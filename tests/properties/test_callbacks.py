"""These tests cover what happens when a setting is changed."""

import build
import pytest
from build import select_bones

pytestmark = pytest.mark.every_version


def test_a_script_changes_only_the_bone_that_it_names(scene):
    rig = build.tail()
    select_bones(rig, ["b0", "b1"])
    rig.pose.bones["b0"].swaykit_mass = 3
    assert rig.pose.bones["b1"].swaykit_mass == 1
