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


@pytest.mark.parametrize("by_constraint", [False, True])
def test_a_hinge_is_a_fan_between_its_stops_however_far_it_has_swung(scene, by_constraint):
    limits = {"limitXDegrees": [0, 0], "limitZDegrees": [-10, 40]}
    rig = build.tail(count=1, **{"useLimitRotation": True} if by_constraint else limits)
    if by_constraint:
        limit = rig.pose.bones["b0"].constraints.new("LIMIT_ROTATION")
        limit.owner_space, limit.use_limit_x, limit.use_limit_z = "LOCAL", True, True
        limit.min_z, limit.max_z = np.radians((-10, 40))
    select_bones(rig, ["b0"])
    head, tip = play(rig, [10])[0]
    assert abs(tip[0] - head[0]) > 0.05
    (fan,) = lines.limits(CONTROLLER.current(scene))
    stops = [(-0.6 * np.sin(angle), 0.6 * np.cos(angle), 0) for angle in np.radians((-10, 40))]
    assert gap([fan[0, 0] - head, fan[23, 1] - head], stops) < 1e-4


def test_the_fan_of_an_object_that_hangs_is_about_its_y_in_place_of_z(scene):
    lamp = build.link("Lamp")
    build.load(
        {"Lamp": {"spring": {"length": 1, "limitXDegrees": [0, 0], "limitZDegrees": [0, 30]}}}
    )
    lamp.select_set(True)
    scene.frame_set(1)
    (fan,) = lines.limits(CONTROLLER.current(scene))
    assert gap(fan[23, 1] / 0.6, (-0.5, 0, -np.sqrt(0.75))) < 1e-5


@pytest.mark.parametrize("on_bone", [True, False])
def test_the_ball_of_a_jiggle_is_around_the_animated_head(scene, on_bone):
    values = {"maxOffset": 0.05, "maxAngleDegrees": 180}
    if on_bone:
        obj = build.tail(count=1, scale=(2, 2, 2), **values)
        select_bones(obj, ["b0"])
    else:
        build.dash(obj := build.cube(scale=(2, 2, 2), rotation_euler=(1, 0, 1)))
        build.load({"Cube": {"spring": values}})

    def head(obj):
        return (build.bone_matrices(obj)[1] if on_bone else build.world(obj))[:3, 3]

    animated, shown = build.plain(obj, [9], head)[0], play(obj, [9], head)[0]
    assert gap(animated, shown) > 0.005
    (ball,) = lines.limits(CONTROLLER.current(scene))
    assert np.linalg.norm(ball - animated, axis=-1) == pytest.approx(0.05, abs=1e-5)


def test_a_pin_and_a_link_lead_to_another_armature(scene):
    other = build.tail("Other", count=1, moving=False)
    other.location.x, other.scale = 0.5, (2, 2, 2)
    pin = {"target": "Other", "bone": "root", "offset": [0, 0.5, 0], "weight": 0}
    rig = build.tail(count=1, pin=pin, links=[{"object": "Other", "bone": "b0"}])
    tip, preview = play(rig, [9])[0, 1], CONTROLLER.current(scene)
    place, origin = (0.5, 0.6, 0), (0.5, -0.4, 0)
    assert gap(next(lines.pins(preview))[:2], [(tip, place), (place, origin)]) < 1e-5
    assert gap(next(lines.links(preview))[0], [build.tips(other)[1], tip]) < 1e-5
    assert list(lines.colliders(preview)) == []
