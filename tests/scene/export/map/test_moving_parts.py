"""Parts that move inside a prop close on their own periods, and keep each copy's phase."""

from math import tau

import bpy
import build
import player
import pytest
import scatters
import studio
from build import link, load, lopsided
from glb import Glb, degrees_between
from maps import export
from outside import validator_errors

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

SWAY = {"kind": "sway", "angleRadians": 0.5, "periodSeconds": 1.3, "pivot": [0, 0, 1]}
# The last of these is long after the scene's end, where Blender still plays what repeats.
FRAMES = (1, 14.3, 250, 251.5, 700.7)


def spin(fan, how="cycles"):
    """Have an object turn about its Y, once in 48 frames."""
    if how == "driver":
        fan.driver_add("rotation_euler", 1).driver.expression = f"frame * {tau / 48}"
        return
    angle, last = (tau, 49) if how in ("cycles", "strip") else (tau / 4, 13)
    studio.key(fan, "rotation_euler", {1: 0, last: angle}, index=1)
    (curve,) = build.curves(fan)
    if how == "extrapolated":
        curve.extrapolation = "LINEAR"
    elif how == "strip":
        slotted = actions.action_in(fan.animation_data)
        actions.stash(fan, slotted, "Spin")
        actions.assign(fan, None)
        track = fan.animation_data.nla_tracks[0]
        track.mute, track.strips[0].repeat = False, 100
    else:
        curve.modifiers.new("CYCLES").mode_after = "REPEAT" if how == "cycles" else "REPEAT_OFFSET"


def windmill(how="cycles", **values):
    mill = lopsided("Mill", **values)
    spin(lopsided("Fan", parent=mill, location=(0, -1, 2)), how)
    return mill


def posts(count=4):
    post, sign = lopsided("Post").data, lopsided("Sign").data
    for name in ("Post", "Sign"):
        bpy.data.objects.remove(bpy.data.objects[name])
    made = [
        link("Post", post, location=(4 * n, n, 0), rotation_euler=(0, 0, n)) for n in range(count)
    ]
    signs = [link("Sign", sign, parent=item, location=(1, 0, 2)) for item in made]
    load({item.name: {"idleMotion": SWAY} for item in signs})
    map_props.mark(bpy.context.scene, made)
    return made, signs


def lengths_of_closed_clips(path):
    glb = Glb(path)
    for channels in glb.clips.values():
        for (_, kind), (_, values, _) in channels.items():
            gap = (
                degrees_between(values[0], values[-1])
                if kind == "rotation"
                else build.gap(values[0], values[-1])
            )
            assert gap < 1e-2
    return sorted(round(glb.times(clip)[-1], 3) for clip in glb.clips)


@pytest.mark.every_version
@pytest.mark.parametrize("how", ["cycles", "offset", "extrapolated", "driver", "strip"])
def test_a_fan_closes_on_its_own_period_in_a_map_of_version_1(scene, tmp_path, how):
    scene.frame_end = 250
    map_props.mark(scene, [windmill(how)])
    assert export(tmp_path)["version"] == 1
    assert lengths_of_closed_clips(tmp_path / "assets/mill.glb") == [2]
    assert player.gap_to_blender(tmp_path, FRAMES) < 1e-3


def test_a_fan_and_a_sign_each_close_beside_a_door_that_opens_once(scene, tmp_path):
    scene.frame_end = 250
    mill = windmill()
    load({lopsided("Sign", parent=mill).name: {"idleMotion": SWAY}, "Mill": {"prop": {}}})
    export(tmp_path)
    assert lengths_of_closed_clips(tmp_path / "assets/mill.glb") == [1.3, 2]
    assert player.gap_to_blender(tmp_path, FRAMES) < 1e-3
    studio.key(lopsided("Door", parent=mill), "rotation_euler", {1: 0, 250: 1.5}, index=2)
    parts = export(tmp_path)["props"]["mill"]["parts"]
    assert [part["clip"] for part in parts] == ["Scene", "Fan", "Sign"]
    assert player.gap_to_blender(tmp_path, (1, 14.3, 249)) < 1e-3
    assert validator_errors(tmp_path / "assets/mill.glb") == []


def test_a_cycle_that_blender_stops_is_not_made_endless(scene, tmp_path):
    scene.frame_end = 250
    map_props.mark(scene, [windmill()])
    build.curves(bpy.data.objects["Fan"])[0].modifiers[0].cycles_after = 2
    export(tmp_path)
    assert player.gap_to_blender(tmp_path, (30, 140, 200)) < 1e-3


@pytest.mark.every_version
def test_four_posts_share_a_model_and_a_draw_call_and_are_out_of_step(scene, tmp_path):
    _, signs = posts()
    signs[3].swaykit_idle_use_seed = True
    layout = export(tmp_path)
    assert {prop["model"] for prop in layout["props"].values()} == {"assets/post.glb"}
    assert lengths_of_closed_clips(tmp_path / "assets/post.glb") == [1.3]
    assert len({prop["parts"][0]["offsetSeconds"] for prop in layout["props"].values()}) == 4
    assert player.gap_to_blender(tmp_path, FRAMES) < 1e-3
    assert player.run(tmp_path, "return map.group.children.length") == 2

    open_file.new_empty_file().frame_end = 60
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "untitled.map.json"))
    assert player.gap_to_blender(tmp_path, FRAMES) < 1e-3
    assert sum(obj.swaykit_idle for obj in bpy.context.scene.objects) == 4
    again = export(tmp_path / "again")
    for key, prop in layout["props"].items():
        assert again["props"][key].pop("parts")[0] == pytest.approx(prop.pop("parts")[0], abs=1e-5)
    assert again == layout


@pytest.mark.parametrize("motion", ["gust", "float", "spring"])
def test_copies_whose_parts_differ_by_more_than_a_phase_get_a_clip_each(scene, tmp_path, motion):
    _, signs = posts(3)
    settings = {
        "gust": {"idleMotion": SWAY | {"periodSeconds": 3, "gustRadians": 0.4}},
        "float": {"idleMotion": {"kind": "float", "height": 0.3}},
        "spring": {"spring": {"stiffness": 5, "wind": 9}},
    }
    load({sign.name: settings[motion] for sign in signs})
    export(tmp_path)
    assert len(Glb(tmp_path / "assets/post.glb").clips) == 3
    assert player.gap_to_blender(tmp_path, (1, 14, 50) if motion == "spring" else FRAMES) < 1e-3


@pytest.mark.every_version
@pytest.mark.parametrize("is_nested", [False, True])
def test_an_instanced_windmill_has_its_clip(scene, tmp_path, is_nested):
    mill = windmill(location=(5, 0, 0))
    kit = scatters.apart("Kit", mill, *mill.children)
    kit.instance_offset = 5, 1, 0
    if is_nested:
        kit = scatters.apart("Farm", *(scatters.instance(kit, location=(0, y, 0)) for y in (0, 6)))
        kit.instance_offset = 0, 0, 1
    copies = [
        scatters.instance(kit, "Copy", location=(x, 2, 0), rotation_euler=(0, 0, x)) for x in (3, 9)
    ]
    lopsided("Flag", parent=copies[0], location=(0, 0, 4))
    map_props.mark(scene, copies)
    assert studio.export(tmp_path)[1] == []
    assert player.gap_to_blender(tmp_path, FRAMES, "ours.map.json") < 1e-3
    assert player.gap_to_blender(tmp_path, (1, 20), "ours.glb") < 1e-3


def test_an_instanced_rig_and_its_springs_play(scene, tmp_path):
    rig = build.tail()
    copies = build.instances(build.collection("Kit", rig, build.skin(rig)), [(3, 0, 0), (0, 5, 1)])
    map_props.mark(scene, copies)
    assert studio.export(tmp_path)[1] == []
    for name in ("ours.map.json", "ours.glb"):
        assert player.gap_to_blender(tmp_path, (1, 12, 20), name) < 1e-3


def test_a_prop_on_a_moving_part_goes_along_with_its_own_copy(scene, tmp_path):
    _, signs = posts(2)
    bell = lopsided("Bell", parent=signs[1], location=(0, 1, -1), rotation_euler=(1, 0, 0))
    load(
        {
            "Bell": {"prop": {}},
            lopsided("Clapper", parent=bell).name: {"prop": {}, "idleMotion": SWAY},
        }
    )
    assert studio.export(tmp_path)[1] == []
    assert player.gap_to_blender(tmp_path, FRAMES, "ours.map.json") < 1e-3
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "ours.map.json"))
    assert player.gap_to_blender(tmp_path, FRAMES, "ours.map.json") < 1e-3


def test_with_all_actions_the_signs_keep_their_phases(scene, tmp_path):
    posts(2)
    map_props.mark(scene, [windmill(location=(0, 9, 0))])
    export(tmp_path, all_actions=True)
    assert player.gap_to_blender(tmp_path, (1, 14, 100)) < 1e-3


def test_a_gear_that_a_fan_drives_closes_with_the_fan(scene, tmp_path):
    mill = windmill()
    fan = bpy.data.objects["Fan"]
    build.curves(fan)[0].keyframe_points[1].co.x = 38
    driver = lopsided("Gear", parent=mill).driver_add("rotation_euler", 1).driver
    target = driver.variables.new().targets[0]
    target.id, target.data_path, driver.expression = fan, "rotation_euler[1]", "-var"
    map_props.mark(scene, [mill])
    export(tmp_path)
    assert player.gap_to_blender(tmp_path, FRAMES) < 1e-3
