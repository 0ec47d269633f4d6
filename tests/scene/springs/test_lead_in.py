"""A shot that opens mid-stride is led in from the rest pose."""

import bpy
import build
import numpy as np
import pytest
from build import armature, assert_bakes_as_previewed, chain_bones, gap, play
from mathutils import Quaternion

BALL = {"shape": "sphere", "radius": 0.08, "parent": "Rig", "bone": "leg", "offset": [0, 0.35, 0]}


def apron(name="Rig"):
    """A sheet that hangs before a leg, which is raised so far that its knee is beyond the sheet."""
    chains = [
        chain_bones(4, (0, 0, -0.15), side, (x, -0.12, 0), "hips")
        for side, x in (("l", -0.15), ("r", 0.15))
    ]
    body = [("hips", (0, 0, 0), (0, 0, 0.1), None), ("leg", (0, 0, -0.05), (0, 0, -0.5), "hips")]
    rig = armature([*body, *chains[0], *chains[1]], name)
    cloth = {"fabric": "cotton", "stiffness": 20, "colliders": [f"{name} knee"]}
    springs = {f"l{row}": cloth | {"links": [f"r{row}"]} for row in range(4)}
    springs |= {f"r{row}": cloth for row in range(4)}
    build.load({name: {"springs": springs}, f"{name} knee": {"collider": BALL | {"parent": name}}})
    rig.pose.bones["leg"].rotation_quaternion = Quaternion((1, 0, 0), -1.1)
    return rig


def lies_over_the_knee(rig):
    """A sheet that has missed the knee hangs straight down, 12 cm before the hips."""
    (tips,) = play(rig, [1], lambda rig: [bone.tail[:] for bone in build.shown(rig).pose.bones])
    return tips[[rig.pose.bones.find(name) for name in ("l3", "r3")], 1].max() < -0.35


def test_the_cloth_starts_over_a_raised_knee_and_stays_there(scene):
    rig = apron()
    assert lies_over_the_knee(rig)
    poses = assert_bakes_as_previewed(rig)
    assert gap(poses, poses[0]) < 0.002


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (2, 2, 2)])
def test_it_does_so_wherever_the_character_stands(scene, scale):
    rig = apron()
    rig.location, rig.rotation_euler.z, rig.scale = (40, -7, 3), 2, scale
    assert lies_over_the_knee(rig)


@pytest.mark.every_version
def test_a_leg_that_a_constraint_poses_is_led_in(scene):
    rig = apron()
    leg = rig.pose.bones["leg"]
    leg.rotation_quaternion = 1, 0, 0, 0
    leg.constraints.new("IK").target = build.link("Foot", location=(0, -0.9, -0.5))
    leg.constraints[-1].chain_count = 1
    assert lies_over_the_knee(rig)


def test_a_collider_that_follows_its_bone_by_a_constraint_is_led_in(scene):
    rig, knee = apron(), bpy.data.objects["Rig knee"]
    knee.parent, knee.location = None, (0, 0, 0)
    follow = knee.constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget, follow.head_tail = rig, "leg", 0.78
    assert lies_over_the_knee(rig)


def test_a_leg_with_a_negative_scale_is_led_in(scene):
    rig = apron()
    rig.pose.bones["leg"].scale.x = -1
    assert lies_over_the_knee(rig)


def test_a_garment_that_follows_the_body_by_a_bone_constraint_is_led_in(scene):
    garment, body = apron(), apron("Body")
    build.load({"Rig knee": {"collider": BALL | {"parent": "Body"}}})
    follow = garment.pose.bones["hips"].constraints.new("COPY_TRANSFORMS")
    follow.target, follow.subtarget = body, "hips"
    body.pose.bones["hips"].location.y = 0.5
    assert lies_over_the_knee(garment)


def test_the_cloth_is_not_dragged_through_the_set_by_a_collider_on_the_armature_itself(scene):
    rig = apron()
    rig.pose.bones["hips"].location.z = 2  # That is 2 m forward, beyond the wall.
    alone = play(rig, [1])
    wall = build.link("Wall", location=(0, -1, 0))
    far = {"shape": "sphere", "parent": "Rig", "offset": [9, 0, 0], "group": "world"}
    build.load({
        wall.name: {"collider": {"shape": "box", "size": [4, 0.2, 4], "group": "world"}},
        "Far": {"collider": far},
    })  # fmt: skip
    for bone in rig.pose.bones:
        bone.swaykit_collide_world = True
    assert gap(play(rig, [1]), alone) < 0.005


def test_a_rig_at_rest_moves_the_same_beside_one_that_is_led_in(scene):
    rig = apron("Still")
    rig.pose.bones["leg"].rotation_quaternion = 1, 0, 0, 0
    build.dash(rig, by=(0.1, -0.6, 0))
    alone = play(rig)
    other = apron()
    assert lies_over_the_knee(other)
    bpy.ops.swaykit.bake()
    bpy.ops.swaykit.clear_bake()
    assert np.array_equal(play(rig), alone)
