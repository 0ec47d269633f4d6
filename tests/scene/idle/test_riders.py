import bpy
import build
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, idle, link, load, plain, play, world
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swaykit.addon.properties.callbacks import can_ride_on
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.preview.controller import CONTROLLER

ROUGH = {"periodSeconds": 2, "height": 0.3, "rollRadians": 0.4, "pitchRadians": 0.3}
FRAMES = [1, 30, 7.25, 12, 44, 19]


def boat_and_sailor(**boat):
    boat = link("Boat", **{"location": (3, 1, 0), "rotation_euler": (0.1, 0, 0.7)} | boat)
    idle(boat, "float", pivot=[0.3, 0, -0.4], **ROUGH)
    sailor = link("Sailor", location=(4, 1.5, 0.4), rotation_euler=(0, 0, 2), scale=(1, 2, 3))
    load({"Sailor": {"base": "Boat"}})
    return boat, sailor


def assert_stands_on(sailor, boat):
    feet = np.linalg.inv(plain(boat, [1], world)[0]) @ plain(sailor, [1], world)[0, :, 3]
    poses = play(sailor, FRAMES, world)
    assert gap(poses[:, :, 3], play(boat, FRAMES, world) @ feet) < 1e-4
    assert np.ptp(poses[:, 2, 3]) > 0.1
    assert gap(poses[:, 2, :3], plain(sailor, [1], world)[0, 2, :3]) < 1e-5
    return poses


ANGLES = st.tuples(*[st.floats(-3, 3)] * 3)
SCALES = st.tuples(*[st.sampled_from([0.5, 1, 2, -1])] * 3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(ANGLES, SCALES, SCALES, st.booleans())
def test_its_feet_stay_on_the_deck_and_it_stays_upright(scene, turn, scale, parent_scale, sea):
    open_file.new_empty_file()
    parent = link("Parent", rotation_euler=(0, 0.2, turn[0]), scale=parent_scale)
    boat, sailor = boat_and_sailor(parent=parent, rotation_euler=turn, scale=scale)
    if sea:
        load({link("Water").name: {"sea": {"preset": "rough"}}})
    assert_stands_on(sailor, boat)


@pytest.mark.every_version
def test_it_turns_and_travels_with_a_keyed_base_and_brings_its_children(scene):
    boat, sailor = boat_and_sailor()
    boat.rotation_euler = (0, 0, 0)
    boat.swaykit_idle_roll_radians = boat.swaykit_idle_pitch_radians = 0
    build.dash(boat, by=(5, 2, 0))
    for frame, yaw in ((1, 0), (30, 1)):
        boat.rotation_euler.z = yaw
        boat.keyframe_insert("rotation_euler", frame=frame)
    hat = link("Hat", parent=sailor, location=(0, 0, 1))
    poses = assert_stands_on(sailor, boat)
    assert np.arctan2(poses[1, 1, 0], poses[1, 0, 0]) == pytest.approx(3)
    assert gap(play(hat, FRAMES, world)[:, :3, 3], poses[:, :3, 3] + (0, 0, 3)) < 1e-5
    assert_bakes_as_previewed(hat, read=world)


@pytest.mark.parametrize("parent", ["Boat", "Harbor"])
def test_a_parent_in_common_does_not_carry_it_twice(scene, parent):
    harbor = link("Harbor")
    build.dash(harbor, by=(5, 0, 0))
    boat, sailor = boat_and_sailor(parent=harbor)
    sailor.parent, sailor.scale = scene.objects[parent], (1, 1, 1)
    assert_stands_on(sailor, boat)
    assert_bakes_as_previewed(sailor, read=world)


def test_a_rider_can_float_and_be_a_base(scene):
    boat, sailor = boat_and_sailor()
    link("Barge")
    load({"Barge": {"idleMotion": {"kind": "float", "rollRadians": 0.3}}})
    boat.swaykit_base = scene.objects["Barge"]
    assert_stands_on(sailor, boat)
    assert_bakes_as_previewed(sailor, read=world)


def test_a_riders_cape_swings_with_it_and_feels_edits_to_the_base(scene):
    boat, _ = boat_and_sailor()
    rig = build.tail(moving=False)
    rig.swaykit_base = boat
    before = play(rig)
    assert np.ptp(play(rig, read=lambda rig: build.shown(rig).pose.bones[-1].tail.z)) > 0.1
    boat.swaykit_idle_height = 0.6
    assert gap(play(rig), before) > 0.2
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize("switch", ["hide_viewport", "hide_render", "eye", "swaykit_idle_enabled"])
def test_with_its_base_hidden_or_off_it_stands_where_it_was_put(scene, switch):
    boat, sailor = boat_and_sailor()
    riding = play(sailor, FRAMES, world)

    def flip():
        if switch == "eye":
            boat.hide_set(not boat.hide_get())
        else:
            setattr(boat, switch, not getattr(boat, switch))

    flip()
    assert gap(play(sailor, FRAMES, world)[:, :3, 3], (4, 1.5, 0.4)) < 1e-6
    flip()
    assert gap(play(sailor, FRAMES, world), riding) < 1e-6


@pytest.mark.every_version
def test_a_bad_base_is_an_error_that_lists_what_floats(scene, tmp_path):
    boat, sailor = boat_and_sailor()
    pier, sign = link("Pier"), link("Sign")
    idle(sign, "sway")
    assert [obj for obj in scene.objects if can_ride_on(sailor, obj)] == [boat]
    for base, why in (("Pier", "does not float"), ("Sign", "does not"), ("Gone", "is not in")):
        with pytest.raises(RuntimeError, match=f'Sailor.base: "{base}" {why}.*float: "Boat"'):
            load({"Sailor": {"base": base}})
    sailor.swaykit_base = pier
    with pytest.raises(RuntimeError, match=r'"Sailor": base: "Pier" does not float.*"Boat"'):
        bpy.ops.swaykit.export(directory=str(tmp_path))
    assert not list(tmp_path.iterdir())
    bpy.data.objects.remove(pier)
    scene.frame_set(2)
    assert '"Pier" is not in this scene' in str(CONTROLLER.problems(scene)[0])
    sailor.swaykit_base, boat.parent = boat, sailor
    scene.frame_set(3)
    assert "carried by its own rider" in str(CONTROLLER.problems(scene)[0])


def test_a_rider_that_comes_after_the_bake_stands_in_the_same_place(scene):
    boat, sailor = boat_and_sailor()
    riding = play(sailor, read=world)
    sailor.swaykit_base = None
    bpy.ops.swaykit.bake()
    sailor.swaykit_base = boat
    assert gap(play(sailor, read=world), riding) < 1e-4
