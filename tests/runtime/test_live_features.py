"""Each feature of the springs moves in the runtime as it does in the bake of the same scene."""

import json

import bpy
import build
import live
import numpy as np
import player
import pytest
from build import armature, chain_bones, link, load
from command_line import swaykit
from glb import Glb
from outside import validator_errors

from swaykit.addon.scene.export.output import Output
from swaykit.addon.scene.pipeline import map_props

HANGING = {"stiffness": 20, "gravity": 9.8, "damping": 5}
ON_RIG = {"parent": "Rig", "bone": "root"}


def turning_tail(count=3, scale=(1, 1, 1), **spring):
    rig = build.tail(count=count, scale=scale, **spring)
    root = rig.pose.bones["root"]
    for frame, turn in ((10, (1, 0, 0, 0)), (22, (0.9, 0.2, 0.2, 0.3))):
        root.rotation_quaternion = turn
        root.keyframe_insert("rotation_quaternion", frame=frame)
    root.rotation_quaternion = (1, 0, 0, 0)
    build.skin(rig)
    return rig


def gap_to_bake(folder, fps=24, part=""):
    assert live.schema_errors(folder / "live.glb") == []
    return max(live.gaps(folder / "baked.glb", folder / "live.glb", fps, part, arm=0.2).values())


def swing_in(folder):
    """The farthest that the bake takes a node from where the live file's plain keys have it."""
    baked, plain = Glb(folder / "baked.glb"), Glb(folder / "live.glb")
    times, names = np.arange(0, 2, 0.25), list(baked.numbers)
    apart = live.keyed(baked, "Scene", times, names) - live.keyed(plain, "Scene", times, names)
    return np.abs(apart).max()


SETTINGS = {
    "weight and twist": {"weight": 0.6, "twist": 0.5, "gravity": 3},
    "wind": {"wind": 6, "windDirection": [1, 0.5, 0], "flutter": 0.5, "airDrag": 0.1},
    "push and lift": {"push": [2, -9, 1], "buoyancy": 5, "mass": 2, "bend": 10, "follow": 0.4},
    "tip and length": {"tipOffset": [0.1, 0.3, 0.05], "length": 0.5, "gravity": 5},
    "limits": HANGING | {"limitXDegrees": [-20, 5], "limitZDegrees": [-3, 12]},
    "hinge": HANGING | {"limitXDegrees": [0, 0], "limitZDegrees": [-2, 30], "limitAxis": [1, 1, 1]},
    "jiggle": {"maxOffset": 0.05, "damping": 4},
    "stretch": HANGING | {"stretch": 0.3, "squash": 1},
    "rope": {"stiffness": 0, "gravity": 9.8, "rope": True, "maxAngleDegrees": 180},
    "center": HANGING | {"center": "parent", "wind": 3, "windDirection": [1, 0, 0]},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_moves_as_in_the_bake(scene, tmp_path, name):
    turning_tail(count=1 if name == "stretch" else 3, **SETTINGS[name])
    live.export_both(tmp_path)
    assert swing_in(tmp_path) > 0.02
    assert gap_to_bake(tmp_path) < 2e-3


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 1, 1), (1, 2, 0.5)])
def test_a_scaled_rig_moves_as_in_the_bake(scene, tmp_path, scale):
    load({"Ball": {"collider": {"shape": "sphere", "radius": 0.2, "offset": [0.2, 0.6, -0.4]}}})
    turning_tail(
        scale=scale, colliders=["Ball"], **HANGING if scale[1] == 2 else SETTINGS["limits"]
    )
    live.export_both(tmp_path)
    assert max(live.gaps(tmp_path / "baked.glb", tmp_path / "live.glb", 24).values()) < 2e-3


COLLIDERS = {
    "capsule": {"shape": "capsule", "radius": 0.1, "length": 2, "offset": [0, 0.5, -0.15]}
    | {"rotationRadians": [0, 1.5, 0]},
    "inside": {"shape": "sphere", "radius": 1.05, "inside": True, "offset": [0, 0.3, 0.5]} | ON_RIG,
    "box": {"shape": "box", "size": [3, 2, 0.5], "offset": [0, 0.5, -0.6], "scale": [1, 1, 1.2]},
    "plane": {"shape": "plane", "offset": [0, 0, -0.3], "rotationRadians": [0.2, 0, 0]},
}


@pytest.mark.parametrize("name", [*COLLIDERS, "mesh", "pin", "floor that gives way"])
def test_a_collider_stops_springs_as_in_the_bake(scene, tmp_path, name):
    springs = dict.fromkeys(("b0", "b1", "b2"), HANGING)
    rig = turning_tail(**HANGING)
    free = build.play(rig)
    if name == "pin":
        link("Post", location=(0.4, 0.7, 0))
        springs["b2"] = HANGING | {"pin": {"target": "Post", "offset": [0, 0, 0.1]}}
    else:
        if name == "mesh":
            build.cube("Solid", 1, location=(0.3, 0.6, -0.8), scale=(-3, 2, 1))
        solids = {"Solid": COLLIDERS.get(name, {"shape": "mesh"})}
        if name == "floor that gives way":
            foot = {"shape": "sphere", "radius": 0.1, "offset": [0.5, 0, -0.3]} | ON_RIG
            solids = {
                "Solid": {"shape": "plane", "givesWay": True, "offset": [0, 0, 0]},
                "Foot": foot,
            }
        load({key: {"collider": solid} for key, solid in solids.items()})
        springs = dict.fromkeys(springs, HANGING | {"colliders": list(solids)})
    load({"Rig": {"springs": springs}})
    assert build.gap(build.play(rig), free) > 0.05
    live.export_both(tmp_path)
    assert gap_to_bake(tmp_path) < 5e-3
    assert validator_errors(tmp_path / "live.glb") == []


@pytest.mark.every_version
def test_a_skinned_mesh_pushes_springs_as_in_the_bake(scene, tmp_path):
    leg = ("leg", (0, 0, 1), (0, 0, 0), "root")
    hanging = chain_bones(3, (0, 0, -0.25), start=(0, 0.3, 1))
    rig = armature([("root", (0, 0, 1), (0, 0, 1.2), None), leg, *hanging])
    build.skin(rig)
    body = build.cube("Body", 1, location=(0, 0, 0.5), scale=(0.6, 0.2, 0.9))
    body.parent = rig
    body.vertex_groups.new(name="leg").add(range(8), 1, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for frame, turn in ((1, 0.25), (15, -0.2), (30, 0.4)):
        rig.pose.bones["leg"].rotation_quaternion = (1, turn, 0, 0)
        rig.pose.bones["leg"].keyframe_insert("rotation_quaternion", frame=frame)
    load({"Body": {"collider": {"shape": "mesh", "deforms": True}}})
    build.springs(rig, ["b0", "b1", "b2"], colliders=["Body"], **HANGING)
    live.export_both(tmp_path)
    assert swing_in(tmp_path) > 0.2
    assert gap_to_bake(tmp_path, part="b") < 5e-3


def blow(location=(0, 0, -1)):
    bpy.ops.object.effector_add(type="WIND", location=location, rotation=(0, 0.8, 0))
    field = bpy.context.object.field
    field.strength, field.falloff_power, field.shape = 60, 1.3, "POINT"
    return bpy.context.object


@pytest.mark.parametrize("fps", [12, 25, 120])
def test_a_wind_field_and_a_teleport_act_as_in_the_bake_at_any_rate(scene, tmp_path, fps):
    scene.render.fps = fps
    rig = turning_tail(damping=5)
    for frame, x in ((30, 0.6), (31, 20)):
        rig.location = x, 0, 0.2
        rig.keyframe_insert("location", frame=frame)
    blow()
    live.export_both(tmp_path)
    assert gap_to_bake(tmp_path, fps) < 5e-3


@pytest.mark.every_version
def test_an_object_swings_live_in_place_of_its_bake_unless_its_turn_is_keyed(scene, tmp_path):
    for name in ("Sign", "Keyed"):
        obj = build.lopsided(name)
        build.dash(obj)
        load({name: {"spring": HANGING}})
    obj.keyframe_insert("rotation_euler", frame=1)
    live.export_both(tmp_path)
    glb = Glb(tmp_path / "live.glb")
    (rig,) = glb.json["extensions"][live.EXTENSION]["rigs"]
    assert [spring["node"] for spring in rig["springs"]] == [glb.numbers["Sign"]]
    assert (glb.numbers["Sign"], "rotation") in glb.clips["Scene"]
    assert gap_to_bake(tmp_path) < 1e-3
    script = """
        const sign = () => matrices(map)["model/Sign"], calm = at(2, sign);
        map.wind.set(90, 0, 0);
        return [calm, at(2.2, sign)];
    """
    assert np.ptp(player.run(tmp_path, script, name="live.glb"), axis=0).max() > 0.2


def test_a_game_skeleton_keeps_its_springs(scene, tmp_path):
    spare = ("spare", (1, 0, 0), (1, 0, 1), None)
    rig = armature([spare, build.ROOT, *chain_bones(3)])
    rig.data.bones["spare"].use_deform = False
    build.dash(rig)
    build.skin(rig)
    build.springs(rig, ["b0", "b1", "b2"], **HANGING)
    live.export_both(tmp_path, Output(deform_only=True))
    assert "spare" not in Glb(tmp_path / "live.glb").numbers
    assert gap_to_bake(tmp_path) < 1e-3


def test_what_only_blender_can_work_out_is_named(scene, tmp_path):
    bone = turning_tail().pose.bones["b0"]
    bone.keyframe_insert("swaykit_stiffness", frame=1)
    bone.rotation_mode, bone.lock_rotation = "XYZ", (True, False, False)
    blow().field.keyframe_insert("strength", frame=1)
    text = 'live springs miss the keys of stiffness, rotation locks, the keys of the wind "Wind"'
    assert text in live.export_both(tmp_path)


def test_a_maps_props_swing_on_idle_motion_and_in_the_levels_wind_as_in_blender(scene, tmp_path):
    rigs, mesh = [build.tail(f"Rig{n}", 3, moving=False) for n in range(3)], None
    for number, rig in enumerate(rigs):
        build.skin(rig)
        rig.children[0].data = mesh = mesh or rig.children[0].data
        rig.location, rig.rotation_euler = (2 * number, 0, 1), (0, 0, number)
        springs = {bone: {"stiffness": 90 if number == 2 else 30} for bone in ("b0", "b1", "b2")}
        sway = {"kind": "sway", "angleRadians": 0.5, "periodSeconds": 1.3}
        load({rig.name: {"springs": springs, "idleMotion": sway}})
    blow()
    map_props.mark(scene, rigs)
    scene.frame_end = 40
    bpy.ops.swaykit.export(directory=str(tmp_path), springs="live")
    props = json.loads((tmp_path / "untitled.map.json").read_bytes())["props"]
    models = [prop["model"] for prop in props.values()]
    assert models[0] == models[1] != models[2]
    assert live.schema_errors(tmp_path / models[0]) == []
    assert player.gap_to_blender(tmp_path, (1, 30, 14)) < 2e-3


def test_a_live_file_keeps_its_springs_until_they_are_changed_or_baked(scene, tmp_path):
    turning_tail(wind=3)
    live.export_both(tmp_path)
    setup = tmp_path / "setup.json"
    setup.write_text(json.dumps({"objects": {"Rig": {"springs": {"b0": {"stiffness": 7}}}}}))

    def again(*options):
        done = swaykit("export", tmp_path / "live.glb", "-o", tmp_path / "again", *options)
        assert done.returncode == 0, done.stderr
        extensions = Glb(tmp_path / "again/live.glb").json.get("extensions", {})
        return extensions.get(live.EXTENSION), done.stderr

    kept, _ = again("--springs", "live")
    assert kept == Glb(tmp_path / "live.glb").json["extensions"][live.EXTENSION]
    changed, warnings = again("--springs", "live", "--setup", setup)
    assert [spring["settings"]["stiffness"] for spring in changed["rigs"][0]["springs"]] == [7]
    assert "is replaced by the scene's springs" in warnings
    assert again()[0] is None


def test_springs_in_a_collection_instance_stay_baked_and_say_so(scene, tmp_path):
    rig = turning_tail()
    source = build.collection("Tails", rig, *rig.children)
    link("Copy", instance_type="COLLECTION", instance_collection=source, location=(3, 0, 0))
    (warning,) = live.export_both(tmp_path)
    assert "stay baked" in warning
    assert (tmp_path / "live.glb").read_bytes() == (tmp_path / "baked.glb").read_bytes()


def test_what_a_game_or_a_map_cannot_follow_is_named(scene, tmp_path):
    rig, boat, bell = turning_tail(), build.cube("Boat", location=(0, 0.8, 0)), build.cube("Bell")
    follows = bell.constraints.new("COPY_LOCATION")
    follows.target, follows.subtarget = rig, "b2"
    build.cube("Rock", location=(0, 0, -2))
    build.idle(boat, "float")
    spring = {"pin": {"target": "Boat"}, "colliders": ["Rock"]}
    load({"Rig": {"springs": {"b2": spring}}, "Rock": {"collider": {"shape": "sphere"}}})
    map_props.mark(scene, [rig, boat])
    follower, outside = (text for text in live.export_both(tmp_path) if "VRM" not in text)
    assert follower.startswith("it follows a live spring by a constraint")
    assert 'do not follow "Boat", outside this prop' in outside
