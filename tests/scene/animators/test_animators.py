import json

import bpy
import build
import jsonschema
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, link, load, plain, play, world
from clips import action, bone_action, ramp, turn_about_z, two_bones
from outside import ROOT

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.panels.animators import influence_text

pytestmark = pytest.mark.every_version

FRAMES = np.array([30, 1, 7.25, 13, 49, 18.5, 60])
SECONDS = (FRAMES - 1) / 24


def weights(scene, rig):
    return CONTROLLER.current(scene).stack.animators.influence_ranges(rig)


def head(bone):
    return lambda rig: np.array(build.shown(rig).pose.bones[bone].head)


def yaw(bone):
    return lambda rig: build.shown(rig).pose.bones[bone].matrix.to_euler().z


def animate(rig, *animators, **top):
    load({rig.name: {"animators": list(animators)}}, **top)


def three_holds(rig):
    for name, axis in zip("ABC", np.eye(3), strict=True):
        bone_action(rig, name, {("a", "location"): {1: axis}})
    entries = (("A", 5, 60), ("B", 2, 60), ("C", 2, 20))
    animate(rig, *({"action": a, "priority": p, "weight": w} for a, p, w in entries))


def test_sixty_thirty_ten(scene):
    rig = two_bones()
    three_holds(rig)
    assert gap(play(rig, FRAMES, head("a")), (0.6, 0.3, 0.1)) < 1e-6
    assert [influence_text(*weight) for weight in weights(scene, rig).values()] == [
        "60%",
        "30%",
        "10%",
    ]
    rig.swaykit_animators[0].enabled = False
    assert gap(head("a")(rig), (0, 0.6, 0.2)) < 1e-6


def test_what_is_left_goes_to_the_rest_pose_not_to_the_artists(scene):
    rig = two_bones()
    rig.pose.bones["a"].location.z = 5
    keys = {"location": (2, 0, 0), "rotation_quaternion": turn_about_z(2), "scale": (3, 3, 3)}
    bone_action(rig, "A", {("a", name): {1: value} for name, value in keys.items()})
    animate(rig, {"action": "A", "weight": 25})
    place, turn, scale = build.shown(rig).pose.bones["a"].matrix.decompose()
    assert (*place, turn.to_euler().z, scale.x) == pytest.approx((0.5, 0, 0, 0.5, 1.5), abs=1e-5)


def test_clips_layer_bone_by_bone_over_the_artists_animation(scene):
    rig = build.armature([(name, (0, 0, 0), (0, 1, 0), None) for name in "abc"])
    build.dash(rig.pose.bones["c"])
    rig.pose.bones["b"].scale = (2, 2, 2)
    bone_action(rig, "Walk", {(name, "location"): ramp((2, 0, 0)) for name in "ab"})
    bone_action(rig, "Wave", {("b", "location"): {1: (0, 0, 1)}})
    own = play(rig, FRAMES, head("c"))
    animate(rig, {"action": "Walk"}, {"action": "Wave", "priority": 1, "weight": 75})
    assert play(rig, FRAMES, head("a"))[:, 0] == pytest.approx(SECONDS % 2, abs=1e-5)
    assert gap(play(rig, FRAMES, head("b")), [(t % 2 / 4, 0, 0.75) for t in SECONDS]) < 1e-5
    assert gap(play(rig, FRAMES, head("c")), own) == 0
    assert build.shown(rig).pose.bones["b"].matrix.to_scale().x == pytest.approx(2)
    assert influence_text(*weights(scene, rig)[0]) == "25-100%"
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_euler_and_quaternion_clips_blend_the_short_way(scene, mode):
    rig = two_bones()
    rig.pose.bones["a"].rotation_mode = mode
    bone_action(rig, "E", {("a", "rotation_euler"): {1: (0, 0, 2.9)}})
    bone_action(rig, "Q", {("a", "rotation_quaternion"): {1: turn_about_z(-2.9)}})
    animate(rig, {"action": "E", "weight": 75}, {"action": "Q", "weight": 25})
    assert yaw("a")(rig) == pytest.approx(2.9 + (2 * np.pi - 5.8) / 4, abs=1e-5)
    assert_bakes_as_previewed(rig)


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        ({"startSeconds": 0.5, "speed": 3}, (SECONDS - 0.5) * 3 % 2),
        ({"speed": -1}, -SECONDS % 2),
        ({"speed": 0, "startSeconds": 1}, 0 * SECONDS),
        ({"loop": False, "startSeconds": 0.3, "speed": 2}, np.clip((SECONDS - 0.3) * 2, 0, 2)),
        ({"stopSeconds": 0.6}, np.minimum(SECONDS, 0.6)),
    ],
)
def test_clocks(scene, clock, expected):
    rig = two_bones()
    bone_action(rig, "A", {("a", "location"): ramp((2, 0, 0), first=11)})
    animate(rig, {"action": "A", "clock": clock})
    assert play(rig, FRAMES, head("a"))[:, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("how", ["own", "shared", "driver"])
def test_a_keyed_speed_does_not_make_the_clip_jump(scene, how):
    rig = two_bones()
    for bone in "ab":
        bone_action(rig, bone, {(bone, "location"): ramp((2, 0, 0))})
    clock = "Main" if how == "shared" else {}
    animate(rig, *({"action": name, "clock": clock} for name in "ab"), clocks={"Main": {}})
    holder = scene.swaykit.clocks[0] if how == "shared" else rig.swaykit_animators[0]
    if how == "driver":
        holder.driver_add("speed").driver.expression = "1 if frame < 13 else 0.25"
    else:
        for frame, holder.speed in ((1, 1), (13, 0.25)):
            holder.keyframe_insert("speed", frame=frame)
        build.curves(holder.id_data)[0].keyframe_points[0].interpolation = "CONSTANT"
    expected = np.minimum(SECONDS, 0.5 + (SECONDS - 0.5) / 4)
    assert play(rig, FRAMES, head("a"))[:, 0] == pytest.approx(expected, abs=1e-5)
    other = expected if how == "shared" else SECONDS % 2
    assert play(rig, FRAMES, head("b"))[:, 0] == pytest.approx(other, abs=1e-5)
    assert_bakes_as_previewed(rig)


def test_a_fade_that_interrupts_another_starts_from_the_weight_showing(scene):
    rig = two_bones()
    bone_action(rig, "A", {("a", "location"): {1: (1, 0, 0)}})
    fades = [
        {"startSeconds": start, "durationSeconds": 1, "weight": weight, "easing": "linear"}
        for start, weight in ((1, 100), (0.25, 0))
    ]
    animate(rig, {"action": "A", "fades": fades})
    expected = np.interp(SECONDS, (0.25, 1, 2), (1, 0.25, 1))
    assert play(rig, FRAMES, head("a"))[:, 0] == pytest.approx(expected, abs=1e-5)


def test_crossfade_keeps_the_whole_and_starts_a_one_shot(scene):
    rig = two_bones()
    bpy.context.view_layer.objects.active = rig
    bone_action(rig, "Walk", {("a", "location"): {1: (1, 0, 0)}})
    bone_action(rig, "Jump", {("a", "location"): {1: (0, 1, 0), 49: (0, 1, 2)}})
    animate(rig, {"action": "Walk"}, {"action": "Jump", "clock": {"loop": False}})
    scene.frame_set(13)
    bpy.ops.swaykit.crossfade(source="0", target="1", seconds=1)
    expected = [(1, 0, 0), (0.875, 0.125, 0.03125), (0.5, 0.5, 0.25), (0, 1, 1.5)]
    assert gap(play(rig, [5, 19, 25, 49], head("a")), expected) < 1e-5


def test_keyed_weights_follow_their_animator_when_another_is_removed(scene):
    rig = two_bones()
    three_holds(rig)
    for number in (0, 2):
        for frame, rig.swaykit_animators[number].weight in ((1, 0), (49, 40)):
            rig.swaykit_animators[number].keyframe_insert("weight", frame=frame)
    bpy.ops.swaykit.remove_animator()
    (curve,) = build.curves(rig)
    expected = [(0, 0.6, curve.evaluate(frame) / 100) for frame in FRAMES]
    assert gap(play(rig, FRAMES, head("a")), expected) < 1e-5
    assert bpy.data.actions["A"].use_fake_user


def test_springs_and_constraints_act_on_the_blend_and_edits_show_at_once(scene):
    rig = build.tail(moving=False)
    slotted = bone_action(
        rig,
        "A",
        {
            (bone, "rotation_quaternion"): ramp(turn_about_z(2), (1, 0, 0, 0))
            for bone in ("root", "b2")
        },
    )
    limit = rig.pose.bones["root"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_z, limit.max_z, limit.owner_space = True, 1, "LOCAL"
    actions.assign(rig, slotted)
    keyed = play(rig, range(1, 44))
    actions.assign(rig, None)
    rig.swaykit_animators.add().action = slotted.action
    assert gap(play(rig, range(43, 0, -1))[::-1], keyed) < 1e-4
    slotted.curves[3].keyframe_points[1].co.y = 0.2
    assert gap(play(rig, range(1, 44)), keyed) > 0.1
    before = assert_bakes_as_previewed(rig)
    bpy.ops.swaykit.bake()
    assert gap(play(rig, read=build.bone_matrices), before) < 1e-4
    rig.swaykit_animators[0].enabled = False
    bpy.ops.swaykit.bake()
    assert np.ptp(play(rig), axis=0).max() < 1e-5


def test_the_artists_data_is_as_it_was_when_off_saved_or_cleared(scene, tmp_path):
    rig = two_bones()
    build.dash(rig.pose.bones["b"])
    rig.pose.bones["a"].location.y = 7
    three_holds(rig)
    rig.animation_data.nla_tracks.new().strips.new("A", 1, bpy.data.actions["A"])
    rig.animation_data.nla_tracks[0].mute = True

    def state():
        bpy.context.scene.frame_set(9)
        rig = bpy.data.objects["Rig"]
        keys = {action.name: build.keys(actions.slots_of(action)[0]) for action in bpy.data.actions}
        return build.channels(rig), keys, rig.animation_data.action.name, rig.animation_data.use_nla

    before, poses = state(), play(rig)
    bpy.ops.swaykit.bake()
    build.reopen(tmp_path / "a.blend")
    bpy.ops.swaykit.clear_bake()
    assert gap(play(bpy.data.objects["Rig"]), poses) < 1e-6
    assert state() == before
    bpy.ops.swaykit.remove_all()
    assert state() == before
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "clean.blend"), compress=False)
    assert b"swaykit" not in (tmp_path / "clean.blend").read_bytes().lower()


@pytest.mark.skipif(not actions.HAS_SLOTS, reason="Blender has slots from 4.4")
def test_each_rig_takes_its_own_slot(scene):
    rigs = two_bones("One"), two_bones("Two")
    shared = bone_action(rigs[0], "Both", {("a", "location"): {1: (1, 0, 0)}}).action
    other = actions.SlottedAction(shared, shared.slots.new("OBJECT", "Two"))
    other.write('pose.bones["a"].location', 1, np.array([1.0]), np.array([2.0]))
    for rig, expected in zip(rigs, [(1, 0, 0), (0, 2, 0)], strict=True):
        animate(rig, {"action": "Both"})
        assert gap(head("a")(rig), expected) < 1e-6
    animate(rigs[0], {"action": "Both", "slot": "Two"})
    assert gap(head("a")(rigs[0]), (0, 2, 0)) < 1e-6


def test_a_clips_root_motion_plays_too(scene):
    rig = two_bones()
    action(rig, "Go", {"location": ramp((2, 0, 0))})
    animate(rig, {"action": "Go", "weight": 10})
    assert play(rig, FRAMES, world)[:, 0, 3] == pytest.approx(SECONDS % 2, abs=1e-5)


def test_an_attachment_follows_the_blended_and_sprung_bone(scene):
    rig = build.tail(moving=False)
    bone_action(rig, "A", {("root", "location"): {1: (0, 0, 0), 9: (1, 0, 0), 30: (0, 0, 0)}})
    rig.swaykit_animators.add().action = bpy.data.actions["A"]
    sword = link("Sword", parent=link("Shelf", location=(3, 0, 0)), scale=(2, 2, 2))
    held = {
        "parent": "Rig",
        "bone": "b3",
        "offset": [0, 0.1, 0.2],
        "rotationRadians": [0, 0, np.pi / 2],
    }
    load({"Sword": {"attachment": held}})
    rig.data.bones["b3"].name = 'new "name"'
    offset = [(0, -2, 0, 0), (2, 0, 0, 0.1), (0, 0, 2, 0.2), (0, 0, 0, 1)]
    bones = play(rig, FRAMES, build.bone_matrices)[:, 4]
    assert np.ptp(bones[:, 0, 1]) > 0.2
    assert gap(play(sword, FRAMES, world), bones @ offset) < 1e-5
    bpy.context.view_layer.objects.active = sword
    bpy.ops.swaykit.add_springs()
    assert gap(assert_bakes_as_previewed(sword, read=world)[12], bones[3] @ offset) > 0.05
    bpy.ops.swaykit.clear_bake()
    assert plain(sword, [9], world)[0, :3, 3] == pytest.approx((3, 0, 0))


def test_attach_keeps_an_object_where_it_is(scene):
    rig = build.tail(scale=(0.01,) * 3)
    sword = build.cube("Sword", location=(1, 2, 3), rotation_euler=(1, 2, 3), scale=(1, 2, 3))
    rig.data.bones.active = rig.data.bones["b2"]
    rig.select_set(True)
    scene.frame_set(12)
    before = world(sword)
    bpy.ops.swaykit.attach()
    assert gap(world(sword), before) < 1e-4 < 0.3 < gap(play(sword, [40], world), before)


def test_a_missing_name_is_refused(scene, tmp_path):
    rig = two_bones()
    three_holds(rig)
    link("Sword")
    for entry, message in (
        ({"animators": [{"action": "Aa"}]}, 'action: no action is named "Aa"; the nearest is "A"'),
        ({"animators": [{"action": "A"}]}, '"A" keys nothing of this object'),
        ({"animators": [{"action": "A", "clock": "Main"}]}, 'no shared clock is named "Main"'),
        ({"attachment": {"parent": "Rig", "bone": "aa"}}, 'no bone "aa"; the nearest is "a"'),
    ):
        with pytest.raises(RuntimeError, match=message):
            load({"Sword": entry})
    bpy.data.actions.remove(bpy.data.actions["B"])
    assert gap(play(rig, [2], head("a")), (0.6, 0, 0.2)) < 1e-6
    for refused in (bpy.ops.swaykit.bake, lambda: bpy.ops.swaykit.export(directory=str(tmp_path))):
        with pytest.raises(RuntimeError, match=r'"Rig": animator "B": the action "B" is gone'):
            refused()


def test_saving_and_loading_changes_nothing(scene, tmp_path):
    rig = two_bones()
    three_holds(rig)
    link("Sword")
    fade = {"startSeconds": 1, "durationSeconds": 0.1, "weight": 30, "easing": "in"}
    clock = {"startSeconds": 0.1, "speed": -2, "loop": False, "stopSeconds": 3}
    objects = {
        "Rig": {
            "animators": [
                {"action": "A", "label": "Top", "priority": 3, "weight": 20, "clock": "Main"},
                {"action": "B", "enabled": False, "clock": clock, "fades": [fade]},
            ],
            "tweens": [
                {"property": "scale", "to": [1, 2, 0.1]},
                {"property": "location[1]", "to": 2},
            ],
        },
        "Sword": {"attachment": {"parent": "Rig", "bone": "b", "offset": [0, 1, 0.1]}},
    }
    load(objects, clocks={"Main": clock})
    scene.frame_set(9)
    bpy.ops.swaykit.save_setup(filepath=str(tmp_path / "a.json"))
    saved = json.loads((tmp_path / "a.json").read_bytes())
    assert (saved["objects"], saved["clocks"]) == (objects, {"Main": clock})
    jsonschema.validate(saved, json.loads((ROOT / "docs/setup.schema.json").read_bytes()))
