import json

import bpy
import build
import pytest
from build import load
from command_line import swaykit
from snapshot import snapshot

from swaykit.operators.quality import quality_reports

pytestmark = pytest.mark.every_version


def checked(scene):
    bpy.ops.swaykit.check_quality()
    return quality_reports[scene.session_uid]


def rising(rig, name, by):
    """Give a rig a clip in which it rises and falls back, with its top at frame 13."""
    build.new_action(rig, name)
    for frame, height in ((1, 0), (13, by), (25, 0)):
        rig.location.z = height
        rig.keyframe_insert("location", frame=frame)


@pytest.mark.parametrize(
    ("collider", "depth"),
    [
        ({"shape": "sphere", "radius": 0.3, "offset": [0, 1, 0.7]}, 0.2),
        ({"shape": "capsule", "radius": 0.3, "length": 1, "offset": [0, 1, 1.2]}, 0.2),
        ({"shape": "box", "size": [1, 1, 1], "offset": [0, 1, 0.95]}, 0.15),
    ],
)
def test_a_tail_that_cannot_dodge_is_as_deep_as_geometry_says(scene, collider, depth):
    rig = build.tail(moving=False)
    rising(rig, "Rise", 0.6)
    springs = {f"b{n}": {"maxAngleDegrees": 0, "colliders": ["Roof"]} for n in range(5)}
    load({"Rig": {"springs": springs}, "Roof": {"collider": collider}})
    (quality,) = checked(scene).values()
    found = quality.penetration.finding
    assert (found.amount, found.frame) == (pytest.approx(depth, abs=1e-3), 13)
    assert [remark.is_bad for remark in quality.remarks()] == [True, False]


def test_a_tail_that_dodges_is_not_in_the_collider(scene):
    rig = build.tail(moving=False)
    rising(rig, "Rise", 0.6)
    ball = {"shape": "sphere", "radius": 0.3, "offset": [0, 1, 0.7]}
    springs = {f"b{n}": {"colliders": ["Roof"]} for n in range(5)}
    load({"Rig": {"springs": springs}, "Roof": {"collider": ball}})
    assert not checked(scene)["Scene"].is_bad


@pytest.mark.parametrize(("degrees", "seconds"), [(10, 59 / 24), (89, 0)])
def test_the_time_at_a_limit_is_reported(scene, degrees, seconds):
    build.tail(count=1, moving=False, gravity=9.8, stiffness=10, maxAngleDegrees=degrees)
    quality = checked(scene)["Scene"]
    assert quality.penetration is None
    assert (quality.limit.finding.amount, quality.is_bad) == (pytest.approx(seconds), bool(seconds))


def two_clips():
    rig = build.tail(moving=False, stiffness=30, damping=1)
    build.new_action(rig, "Dash")
    build.dash(rig, (1, 9), by=(0, 0, 0.6))
    build.new_action(rig, "Stay")
    rig.location.z = 0.6
    build.dash(rig, (1, 20), by=(0, 0, -2))
    return rig


def test_a_jump_is_what_the_two_clips_show(scene):
    rig = two_clips()
    assert checked(scene)["Dash"].jumps["Stay"].finding.amount < 1e-5
    load(clips={"Stay": {"after": "rest"}})
    before = snapshot()
    jump = checked(scene)["Dash"].jumps["Stay"]
    assert snapshot() == before
    assert jump.is_bad

    bpy.ops.swaykit.show_frame(clip="Dash", frame=jump.finding.frame)
    assert (rig.animation_data.action.name, scene.frame_current) == ("Dash", 9)
    last = build.tips(rig)
    bpy.ops.swaykit.show_frame(clip="Stay", frame=1)
    assert jump.finding.amount == pytest.approx(build.gap(last, build.tips(rig)), abs=1e-4)


@pytest.mark.parametrize(("command", "output"), [("export", "out"), ("bake", "out.blend")])
def test_the_command_line_reports_and_warns(scene, tmp_path, command, output):
    two_clips()
    load(clips={"Stay": {"after": "rest"}})
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    done = swaykit(
        command, tmp_path / "in.blend", "--all-actions", "-o", tmp_path / output, "--json"
    )
    (result,) = json.loads(done.stdout)["results"]
    (jump,) = result["clips"][0]["quality"]["jumps"]
    assert jump | {"meters": 0} == {
        "to": "Stay",
        "meters": 0,
        "frame": 9,
        "object": "Rig",
        "bone": "b4",
        "bad": True,
    }
    assert f'Clip "Dash": {jump["meters"] * 100:.1f} cm jump to "Stay"' in result["warnings"][0]
