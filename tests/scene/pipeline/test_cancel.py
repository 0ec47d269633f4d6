"""A bake or an export that is stopped leaves the open file and earlier output as they were."""

from itertools import count, islice

import bpy
import build
import pytest
from build import gap, link, load, play
from clips import action, bone_action, turn_about_z
from maps import contents
from snapshot import changes, snapshot

from swaykit.addon.progress import finish
from swaykit.addon.scene.bake.bake import bake as baking
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips import clip_jobs
from swaykit.addon.scene.export import export


def harbor(scene):
    """Something of all that a bake takes over, or that a clip sets aside."""
    scene.frame_end = 4
    rig = build.tail(count=3, moving=False, damping=40, gravity=4)
    build.dash(rig, (1, 4))
    rig.parent = build.cube("Boat")
    nod = bone_action(rig, "Nod", {("root", "location"): {1: (0, 0, 0), 3: (0, 0, 0.2)}})
    rig.animation_data.nla_tracks.new().strips.new("Nod", 1, nod.action)
    rig.pose.bones["b1"].constraints.new("LIMIT_ROTATION")
    rig.pose.bones["b2"].rotation_mode = "XYZ"
    rig.pose.bones["b2"].driver_add("rotation_euler", 0).driver.expression = "frame / 9"
    lamp = build.link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    action(lamp.data, "Flicker", {"energy": {1: 5, 4: 50}})
    flag = build.armature([("pole", (0, 0, 0), (0, 0, 1), None)], "Flag")
    turns = {1: turn_about_z(0), 2: turn_about_z(1)}
    bone_action(flag, "Wave", {("pole", "rotation_quaternion"): turns})
    bpy.ops.mesh.primitive_plane_add()
    build.link("Hat")
    build.link("Sign")
    build.load(
        {
            "Boat": {"idleMotion": {"kind": "float", "periodSeconds": 0.125}, "prop": {}},
            "Plane": {"sea": {"waves": [{"periodSeconds": 0.125}]}},
            "Lamp": {"animators": [{"action": "Flicker", "property": "data.energy"}]},
            "Flag": {"animators": [{"action": "Wave"}]},
            "Hat": {"attachment": {"parent": "Rig", "bone": "b2"}},
            "Sign": {"tweens": [{"property": "scale[0]", "to": 2}]},
        },
        clips={"Wave": {"enabled": False}},
    )
    return rig


def bake(scene, folder, **options):
    """As the button does it."""
    return baking(scene, clip_jobs.Options(as_previewed=True, **options))


def write(scene, folder, **options):
    return export.export(scene, folder / "harbor.glb", clip_jobs.Options(**options))


def nothing(scene, rig):
    pass


def a_bake(scene, rig):
    bpy.ops.swaykit.bake()


def an_edited_bake(scene, rig):
    bpy.ops.swaykit.bake()
    build.curves(rig)[0].keyframe_points[1].co.y = 2


def a_driver_that_reads_the_scene(scene, rig):
    """The work then changes the frame of the open scene."""
    target = rig.driver_add("scale", 2).driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, "frame_current"


def baked_clips(scene, rig):
    bpy.ops.swaykit.bake(all_actions=True)
    actions.assign(rig, actions.slots_of(bpy.data.actions["Nod.baked"])[0])


def state_of(folder):
    bpy.context.view_layer.update()
    return snapshot() | contents(folder)


@pytest.mark.parametrize(
    ("start", "options", "earlier"),
    [
        (bake, {}, a_driver_that_reads_the_scene),
        (bake, {"tolerance": 0.001}, an_edited_bake),
        (bake, {"all_actions": True}, nothing),
        (bake, {"all_actions": True}, baked_clips),
        (write, {}, a_driver_that_reads_the_scene),
        (write, {"all_actions": True}, a_bake),
        (write, {"live_springs": True}, an_edited_bake),
    ],
)
def test_work_that_is_stopped_at_any_point_changes_nothing(
    scene, tmp_path, start, options, earlier
):
    rig = harbor(scene)
    if start is write:
        finish(write(scene, tmp_path))
    earlier(scene, rig)
    scene.frame_set(2)
    rig.pose.bones["b0"].swaykit_stiffness = 30
    # Neither is keyed, and a frame change would take the second back.
    rig.pose.bones["b0"].scale.x, rig.location.y = 1.5, 0.25
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    before = state_of(tmp_path)
    for steps in count(1):
        work = start(scene, tmp_path, **options)
        if len(list(islice(work, steps))) < steps:
            break
        work.close()
        assert changes(before, state_of(tmp_path)) == {}, f"stopped at step {steps}"
    assert steps > 3
    finished = changes(before, state_of(tmp_path))
    assert finished
    if start is write:
        assert finished.keys() <= contents(tmp_path).keys()
    elif options.get("all_actions"):
        assert rig.location.y == 0.25


@pytest.mark.parametrize("loop", [False, True])
def test_a_bake_or_export_that_is_stopped_at_any_point_leaves_nothing(scene, tmp_path, loop):
    rig = build.tail(damping=40)
    rig.parent, scene.frame_end, scene.swaykit.loop = link("Boat"), 30, loop
    load({"Boat": {"idleMotion": {"kind": "float"}, "tweens": [{"property": "scale[0]", "to": 2}]}})
    poses, options = play(rig, [9]), clip_jobs.Options(as_previewed=True)
    starts = (
        lambda: baking(scene, options),
        lambda: export.export(scene, tmp_path / "a.glb", options),
    )
    for start in starts:
        for share in (0, 0.3, 0.85, 0.95):
            work = start()
            next(done for done in work if done >= share)
            work.close()
            assert (bpy.data.actions.keys(), len(bpy.data.scenes)) == (["RigAction"], 1)
            assert gap(play(rig, [9]), poses) < 1e-6
    assert not list(tmp_path.iterdir())
