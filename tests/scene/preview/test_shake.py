"""These tests cover the Shake tool, which swings springs without any keys."""

import time

import build
import numpy as np
import pytest
from build import gap, play

from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.preview.shake import ShakeHandle

pytestmark = pytest.mark.every_version


def test_shaking_swings_the_springs_and_changes_nothing(scene):
    rig = build.tail(moving=False)
    rest, before, handle = play(rig, [5])[0], build.channels(rig), ShakeHandle(rig)
    CONTROLLER.set_shake_handle(scene, handle)
    build.shown(rig)
    handle.move[0], lags = 0.3, []
    for _ in range(30):
        time.sleep(0.02)
        scene.update_tag()
        lags.append(np.ptp(build.tips(rig)[:, 0]))
    assert build.tips(rig)[0, 0] == pytest.approx(0.3)
    assert max(lags) > 0.1
    CONTROLLER.set_shake_handle(scene, None)
    assert gap(build.tips(rig), rest) < 1e-6
    assert (build.channels(rig), rig.location.x, len(rig.constraints)) == (before, 0, 0)
