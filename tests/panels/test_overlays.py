"""These tests hold that the viewport's overlays are drawn where the springs are."""

import build
import numpy as np
import pytest
from build import gap, play, select_bones

from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.panels.overlays import lines

pytestmark = pytest.mark.every_version


@pytest.mark.fault("Rig and colliders scaled")
def test_the_overlays_are_where_the_springs_are_and_scale_with_the_rig(scene):
    rig = build.tail(
        count=2, collisionRadius=0.1, wind=4, windDirection=[0, 0, 1], maxAngleDegrees=30
    )
    rig.scale = (0.2,) * 3
    rig.pose.bones["b0"].swaykit_links.add().bone = "b1"
    select_bones(rig, ["b0"])
    tips, preview = play(rig, [14])[0], CONTROLLER.current(scene)
    for ball, tip in zip(lines.weights(preview), tips[1:], strict=True):
        assert np.linalg.norm(ball - tip, axis=-1) == pytest.approx(0.02, abs=1e-6)
    assert gap(next(lines.links(preview))[0], tips[1:]) < 1e-6
    assert gap(next(lines.wind(preview))[0], [tips[2], np.add(tips[2], (0, 0, 0.2))]) < 1e-6
    rim = next(lines.limits(preview))[:24, 0] - tips[0]
    assert rim[:, 1] / np.linalg.norm(rim, axis=1) == pytest.approx(np.cos(np.pi / 6), abs=1e-5)
