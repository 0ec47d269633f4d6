import bpy
import build
import numpy as np
import pytest
from build import assert_bakes_as_previewed, gap, link, play, tail

from swaykit.addon.scene.preview.controller import CONTROLLER

LIMP = {"stiffness": 0, "gravity": 9.8, "damping": 4, "maxAngleDegrees": 180}


def collider(obj, **settings):
    build.load({obj.name: {"collider": settings}})
    return obj


def ground(cells=4, **values):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=6)
    for key, value in ({"location": (0, 0, -0.3)} | values).items():
        setattr(bpy.context.object, key, value)
    return collider(bpy.context.object, shape="mesh", group="world")


GROUNDS = {
    "coarse": ground,
    "fine": lambda: ground(150),
    "mirrored": lambda: ground(scale=(-2, 1, 3)),
    "hidden": lambda: ground(hide_viewport=True),
    "closed": lambda: collider(
        build.cube(size=1, location=(0, 0, -1.3), scale=(6, 6, 2)), shape="mesh", group="world"
    ),
    "box": lambda: collider(
        link("Box", location=(0, 0, -0.8), scale=(3, 3, 0.5)),
        shape="box",
        size=[2] * 3,
        group="world",
    ),
    "plane": lambda: collider(link("Plane", location=(9, 9, -0.3)), shape="plane", group="world"),
}


@pytest.mark.parametrize("kind", GROUNDS)
def test_a_tail_rests_on_the_ground_at_its_radius_and_is_still(scene, kind):
    GROUNDS[kind]()
    rig = tail(count=8, moving=False, collideWorld=True, collisionRadius=0.04, **LIMP)
    poses = play(rig)
    assert poses[:, -4:, 2] == pytest.approx(-0.26, abs=1e-3)
    assert gap(poses, poses[0]) < 2e-4


def test_a_tail_is_dragged_over_hills_and_comes_to_rest_on_them(scene):
    def height(x, y):
        return 0.06 * np.sin(5 * x) * np.cos(4 * y) - 0.3

    for vertex in ground(120, location=(0, 0, 0)).data.vertices:
        vertex.co.z = height(*vertex.co.xy)
    scene.frame_end = 150
    rig = tail(count=8, collideWorld=True, **LIMP)
    poses = play(rig, range(1, 151))[:, 1:]
    above = poses[..., 2] - height(poses[..., 0], poses[..., 1])
    assert above.min() > 0.015
    assert above[-1, -1] == pytest.approx(0.02, abs=0.01)
    assert np.abs(np.diff(poses[-24:], 2, axis=0)).max() < 1e-4


def test_a_mesh_that_faces_away_still_stops_a_tail(scene):
    ground(rotation_euler=(np.pi, 0, 0))
    assert play(tail(collideWorld=True, **LIMP))[..., 2].min() > -0.29


@pytest.mark.every_version
def test_a_mesh_with_no_faces_is_reported(scene):
    rig = tail(collideWorld=True)
    collider(link("Bare", bpy.data.meshes.new("Bare")), shape="mesh", group="world")
    play(rig, [5])
    assert [str(problem) for problem in CONTROLLER.problems(scene)] == [
        'Object "Bare": its mesh collider has no faces'
    ]


@pytest.mark.every_version
def test_moving_or_editing_a_collider_shows_at_once(scene):
    floor = ground()
    rig = tail(moving=False, collideWorld=True, **LIMP)
    floor.location.z = -0.5
    assert build.tips(rig)[-1, 2] == pytest.approx(-0.48, abs=1e-3)
    for vertex in floor.data.vertices:
        vertex.co.z += 0.1
    floor.data.update()
    assert build.tips(rig)[-1, 2] == pytest.approx(-0.38, abs=1e-3)
    floor.swaykit_collider_group = "none"
    assert build.tips(rig)[-1, 2] == pytest.approx(-1, abs=1e-3)


def pushed(rig):
    return gap(play(rig), build.plain(rig)) > 0.05


@pytest.mark.parametrize(
    ("group", "spring", "worn", "pushes"),
    [
        ("world", {"collideWorld": True}, False, True),
        ("world", {"collideEntities": True}, False, False),
        ("entity", {"collideWorld": True}, False, False),
        ("entity", {"collideEntities": True}, False, True),
        ("entity", {"collideEntities": True}, True, False),
        ("entity", {"colliders": ["Ball"]}, True, True),
    ],
)
def test_groups_choose_what_pushes(scene, group, spring, worn, pushes):
    ball = collider(link("Ball", location=(-0.6, 0.7, 0)), shape="sphere", group=group)
    build.dash(ball, by=(0.6, 0, 0))
    rig = tail(moving=False, **spring)
    ball.parent = rig if worn else None
    assert pushed(rig) == pushes


def test_any_object_can_be_a_ball_of_a_size_in_the_world(scene):
    build.cube("Rock", location=(0, 1, -0.1), scale=(5, 5, 5))
    rig = tail(count=1, moving=False, colliders=[{"name": "Rock", "radius": 0.3}])
    tip = play(rig, [1])[0, -1]
    assert np.linalg.norm(np.cross(tip, (0, 1, -0.1))) == pytest.approx(0.32, abs=1e-3)


@pytest.mark.fault("Rig and colliders scaled")
def test_a_scene_that_is_scaled_down_touches_the_same_way(scene):
    holder = link("Holder")
    capsule = link("Capsule", parent=holder, location=(-0.5, 0.6, 0), rotation_euler=(0.3, 0, 0))
    build.dash(collider(capsule, shape="capsule", radius=0.1, length=0.5), by=(0.55, 0, 0))
    rig = tail(moving=False, colliders=["Capsule"], collisionRadius=0.08)
    rig.parent = holder
    whole = assert_bakes_as_previewed(rig, read=build.tips)[-1]
    bpy.ops.swaykit.clear_bake()
    holder.scale = (0.2,) * 3
    assert pushed(rig)
    assert gap(play(rig)[-1] / 0.2, whole) < 0.005


def test_a_collider_that_teleports_sweeps_nothing(scene):
    ball = collider(link("Ball", location=(-50, 0.5, 0)), shape="sphere")
    build.dash(ball, (10, 11), (100, 0, 0))
    assert not pushed(tail(moving=False, colliders=["Ball"]))


def test_a_collider_on_another_rigs_spring_acts_where_it_is_drawn(scene):
    club = tail("Club", count=1, moving=False, **LIMP)
    club.location = (0.1, 0.8, 1)
    on_tip = {
        "shape": "sphere",
        "radius": 0.15,
        "parent": "Club",
        "bone": "b0",
        "offset": [0, 1, 0],
    }
    build.load({"Ball": {"collider": on_tip}})
    rig = tail(moving=False, colliders=["Ball"])
    assert pushed(rig)
    assert_bakes_as_previewed(rig)
    bpy.ops.swaykit.clear_bake()
    club.pose.bones["b0"].swaykit_weight = 0
    assert not pushed(rig)


@pytest.mark.every_version
def test_make_collider_fits_the_object(scene):
    rock = build.cube()
    bpy.ops.swaykit.add_collider()
    assert rock.swaykit_collider_shape == "mesh"
    bpy.ops.object.empty_add(type="SPHERE", radius=0.25)
    bpy.ops.swaykit.add_collider()
    assert bpy.context.object.swaykit_collider_radius == 0.25
    bpy.ops.swaykit.remove_collider()
    assert (rock.swaykit_collider, bpy.context.object.swaykit_collider) == (True, False)


@pytest.mark.parametrize("shape", ["mesh", "box"])
@pytest.mark.parametrize("thickness", [0.002, 0.02])
def test_a_chain_settles_on_a_thin_floor(scene, shape, thickness):
    rig = build.tail(moving=False, stiffness=0, gravity=9.8, maxAngleDegrees=180, collideWorld=True)
    rig.location.z = 0.2
    build.cube("Floor", 1, scale=(10, 10, thickness))
    build.load({"Floor": {"collider": {"shape": shape, "group": "world"}}})
    assert build.play(rig, [1, 48])[..., 2].min() == pytest.approx(0.02 + thickness / 2, abs=2e-3)


def test_a_group_empty_is_no_wearer(scene):
    level = build.link("Level")
    lantern, ball = build.cube("Lantern", parent=level), build.link("Ball", parent=level)
    ball.location = (0.05, 0, -0.25)
    entity = {"shape": "sphere", "group": "entity"}
    build.load({"Lantern": {"spring": {"collideEntities": True}}, "Ball": {"collider": entity}})
    assert abs(build.world(lantern)[0, 2]) > 0.1


def test_a_hidden_wind_field_stops_blowing_at_once(scene):
    rig = build.tail(moving=False)
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.field.strength = 20
    assert build.play(rig, [9])[0, -1, 2] > 0.05
    bpy.context.object.hide_render = True
    assert build.play(rig, [9])[0, -1, 2] == pytest.approx(0, abs=1e-5)
