"""A mesh that bones, shape keys or modifiers deform is a collider."""

import tracemalloc

import bpy
import build
import numpy as np
import pytest
from bodies import capsule, grid_corners, joined, square
from build import assert_bakes_as_previewed, chain_bones, gap, link, play
from clips import action, bone_action, exported
from glb import to_blender
from mathutils import Matrix
from snapshot import changes, snapshot

from swaykit.addon.errors import SwaykitError
from swaykit.addon.formats import size_limits
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.pipeline.motion_settings import MotionSettings
from swaykit.addon.scene.pipeline.scene_motion import scene_motion
from swaykit.addon.scene.preview.controller import CONTROLLER
from swaykit.addon.scene.springs.mesh_sources import mesh_sources
from swaykit.addon.scene.stored.targets import everything
from swaykit.addon.scene.stored.timeline import timeline_of

LIMP = {"stiffness": 0, "gravity": 9.8, "damping": 4, "maxAngleDegrees": 180}
DEFORMS = {"shape": "mesh", "deforms": True}
COLUMNS, ROWS, LEG = 6, 3, 0.07
FRAMES = range(1, 26)
BALL = np.array([0, 0.75, -0.9])


def mesh_object(name, mesh, **values):
    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh[0].tolist(), [], mesh[1].tolist())
    return link(name, data, **values)


def skinned(rig, parts, name="Body"):
    """`parts` are pairs of a mesh and its bones: one name, or one for each point."""
    obj = mesh_object(name, joined(*(mesh for mesh, _ in parts)), parent=rig)
    bones = np.concatenate([np.broadcast_to(own, len(mesh[0])) for mesh, own in parts])
    for bone in np.unique(bones).tolist():
        obj.vertex_groups.new(name=bone).add(np.flatnonzero(bones == bone).tolist(), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return obj


def figure(with_skirt=False, unit=1.0):
    """A skirt around hips and a leg, which are two shells that overlap. Returns the armature."""
    ways = [np.array([np.sin(a), np.cos(a), 0]) for a in (np.arange(COLUMNS) + 0.5) * np.pi / 3]
    skirt = [
        bone
        for column, way in enumerate(ways)
        for bone in chain_bones(
            ROWS, (way * 0.04 - (0, 0, 0.15)) * unit, f"s{column}", way * 0.2 * unit, "hips"
        )
    ]
    body = [("hips", (0, 0, 0), (0, 0.1 * unit, 0), None)]
    body += [("leg", (0, 0, -0.1 * unit), (0, 0, -0.7 * unit), "hips")]
    rig = build.armature(body + skirt)
    parts = [(capsule(0.12 * unit, sides=12), "hips")]
    parts += [(capsule(LEG * unit, 0.6 * unit, (0, 0, -0.4 * unit), 12), "leg")]
    if with_skirt:
        ring = [*range(COLUMNS), 0]
        names = [f"s{column}{row}" for row in range(ROWS) for column in ring]
        points = np.array([rig.data.bones[name].tail_local for name in names])
        parts += [((points, grid_corners(ROWS, len(ring))), names)]
    skinned(rig, parts)
    cloth = {"fabric": "cotton", "gravity": 9.8 * unit, "collisionRadius": 0.02 * unit}
    cloth |= {"colliders": ["Body"], "maxAngleDegrees": 120, "airDrag": 0, "flutter": 0}
    springs = {
        f"s{column}{row}": cloth | {"links": [f"s{(column + 1) % COLUMNS}{row}"]}
        for column in range(COLUMNS)
        for row in range(ROWS)
    }
    build.load({"Rig": {"springs": springs}, "Body": {"collider": DEFORMS}})
    rig.pose.bones["leg"].rotation_mode = "XYZ"
    bpy.context.scene.frame_end = FRAMES[-1]
    return rig


def kick(rig, name="Kick", angle=lambda t: 0.6 * np.sin(np.pi * t) ** 2, travel=(0, 0, 0)):
    """Key the leg's angle over one second, and the hips' steady travel."""
    times = dict(zip(FRAMES, np.linspace(0, 1, len(FRAMES)), strict=True))
    keys = {
        ("leg", "rotation_euler"): {frame: (angle(t), 0, 0) for frame, t in times.items()},
        ("hips", "location"): {frame: np.multiply(travel, t) for frame, t in times.items()},
    }
    slotted = bone_action(rig, name, keys)
    slotted.action.use_fake_user = True
    actions.assign(rig, slotted)


def local_tips(rig):
    """The bones' tails, from the hips and in the armature's axes."""
    bones = build.shown(rig).pose.bones
    return np.array([bone.tail - bones["hips"].head for bone in bones])


def leg_is_inside(tips):
    """Tell whether the line of the leg leaves the skirt by its hem, and not through a panel."""
    axis = (tips[1] - (0, 0, -0.1)) / 0.6
    side = np.cross(axis, (1, 0, 0))
    hem = tips[2:].reshape(COLUMNS, ROWS, 3)[:, -1] - (0, 0, -0.1)
    angles = np.arctan2(hem @ side, hem[:, 0])
    turns = (np.diff(angles, append=angles[0]) + np.pi) % (2 * np.pi) - np.pi
    return abs(turns.sum()) > np.pi


def balloon(keyed=True):
    """A ball of radius 0.3 under a one-bone tail. Its shape key makes that 0.48."""
    obj = mesh_object("Ball", capsule(0.3, sides=64), location=BALL)
    obj.shape_key_add(name="Basis")
    key = obj.shape_key_add(name="Full")
    key.data.foreach_set("co", np.ravel([point.co * 1.6 for point in obj.data.vertices]))
    key.value = 0
    for frame, value in ((3, 0), (20, 1)) if keyed else ():
        key.value = value
        key.keyframe_insert("value", frame=frame)
    build.load({"Ball": {"collider": DEFORMS}})
    bpy.context.scene.frame_end = 30
    return obj, build.tail(
        count=1, moving=False, colliders=["Ball"], friction=0, limitZDegrees=[0, 0], **LIMP
    )


def radius_shown(rig, frame=30):
    """The ball's radius, going by the tail's tip and its radius of 2 cm."""
    return np.linalg.norm(play(rig, [frame])[0, -1] - BALL) - 0.02


def problems(scene):
    return [str(problem) for problem in CONTROLLER.problems(scene)]


@pytest.mark.every_version
@pytest.mark.parametrize("values", [{}, {"hide_viewport": True}, {"scale": (-1, 1, 1)}])
def test_a_shape_key_that_inflates_a_ball_carries_a_tip(scene, values):
    ball, rig = balloon()
    for name, value in values.items():
        setattr(ball, name, value)
    assert [radius_shown(rig, frame) for frame in (1, 30)] == pytest.approx([0.3, 0.48], abs=1e-3)
    ball.swaykit_collider_deforms = False
    assert radius_shown(rig) == pytest.approx(0.3, abs=1e-3)


def test_an_excluded_mesh_deforms_when_the_open_scene_is_sampled(scene):
    ball, rig = balloon()
    ball.driver_add("rotation_euler", 2).driver.variables.new().type = "CONTEXT_PROP"
    ball.animation_data.drivers[0].driver.expression = "0"
    bpy.context.view_layer.layer_collection.children[
        build.collection("Off", ball).name
    ].exclude = True
    assert radius_shown(rig) == pytest.approx(0.48, abs=1e-3)


def test_a_mesh_that_a_bone_moves_acts_as_one_that_is_the_bones_child(scene):
    rig = figure()
    kick(rig)
    deformed = play(rig, FRAMES)
    leg = mesh_object("Leg", capsule(LEG, 0.6, (0, 0, -0.4), 12))
    bone = rig.data.bones["leg"]
    leg.parent, leg.parent_type, leg.parent_bone = rig, "BONE", "leg"
    leg.matrix_parent_inverse = (
        bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
    ).inverted()
    build.load({"Leg": {"collider": {"shape": "mesh"}}})
    for spring in rig.pose.bones[2:]:
        spring.swaykit_colliders[0].object = leg
    assert gap(deformed[:, 2:], deformed[0, 2:]) > 0.05
    assert gap(play(rig, FRAMES), deformed) < 0.01


@pytest.mark.every_version
def test_frames_come_in_any_order_and_bake_as_previewed(scene):
    rig = figure(with_skirt=True)
    body = scene.objects["Body"]
    body.vertex_groups["s00"].add(list(range(200)), 0.1, "REPLACE")
    kick(rig, angle=lambda t: 1.2 * np.cos(2 * np.pi * t))
    backward = play(rig, FRAMES[::-1], build.bone_matrices)[::-1]
    body.update_tag()
    assert np.array_equal(assert_bakes_as_previewed(rig, FRAMES), backward)


@pytest.mark.parametrize("by_constraint", [False, True])
def test_faces_that_follow_the_springs_do_not_count(scene, by_constraint):
    rig = figure(with_skirt=True)
    body = scene.objects["Body"]
    if by_constraint:
        twin = link("Twin", rig.data)
        bpy.context.view_layer.update()
        for bone in twin.pose.bones:
            follow = bone.constraints.new("COPY_TRANSFORMS")
            follow.target, follow.subtarget = rig, bone.name
        body.modifiers[0].object = twin
    kick(rig)
    together = play(rig, FRAMES)
    bpy.data.batch_remove(list(scene.objects))
    rig = figure()
    kick(rig)
    assert gap(play(rig, FRAMES), together) < 1e-4


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 2, 2)])
def test_a_shot_that_opens_mid_stride_has_the_leg_in_the_skirt(scene, scale):
    rig = figure()
    rig.location, rig.rotation_euler.z, rig.scale = (40, -7, 3), 2, scale
    kick(rig, angle=lambda t: 1.4)
    poses = play(rig, FRAMES, local_tips)
    assert all(map(leg_is_inside, poses))
    assert gap(poses, poses[0]) < 0.003


@pytest.mark.every_version
def test_a_subdivided_body_has_its_weights_and_can_be_in_edit_mode(scene):
    rig, body = figure(with_skirt=True), scene.objects["Body"]
    kick(rig, angle=lambda t: 1.4)
    body.modifiers.new("Smooth", "SUBSURF")
    (before,) = play(rig, [1], local_tips)
    assert leg_is_inside(before)
    body.modifiers.remove(body.modifiers[-1])
    bpy.context.view_layer.objects.active = body
    bpy.ops.object.mode_set(mode="EDIT")
    play(rig, [1])
    assert "off in Edit Mode" in problems(scene)[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    play(rig, [1])
    assert not problems(scene)
    assert gap(play(rig, [1], local_tips), before) < 0.03


def test_a_rigid_mesh_that_a_spring_moves_is_read_alike_on_every_frame(scene):
    rig, body = figure(), scene.objects["Body"]
    body.swaykit_collider_deforms = False
    build.dash(rig, (3, 8), (0, 0.6, 0))
    rig.pose.bones["leg"].rotation_euler.x, rig.pose.bones["leg"].swaykit_spring = 0.5, True
    before = play(rig, FRAMES)
    scene.frame_set(9)
    body.data.update()
    assert gap(play(rig, FRAMES), before) < 1e-6
    assert_bakes_as_previewed(rig, FRAMES)


@pytest.mark.every_version
def test_a_body_that_keys_hide_still_collides(scene):
    rig, body = figure(), scene.objects["Body"]
    kick(rig)
    shown = play(rig, FRAMES)
    for frame, body.hide_viewport in ((1, False), (8, True)):
        body.keyframe_insert("hide_viewport", frame=frame)
    scene.frame_set(1)
    bpy.ops.swaykit.bake()
    assert gap(play(rig, FRAMES), shown) < 1e-4


def test_a_body_with_flipped_normals_keeps_the_skirt_outside(scene):
    rig = figure()
    kick(rig)
    before = play(rig, FRAMES)
    scene.objects["Body"].data.flip_normals()
    assert gap(play(rig, FRAMES), before) < 1e-3


def test_the_order_of_a_subdivided_bodys_triangles_does_not_depend_on_its_pose(scene):
    rig = figure()
    scene.objects["Body"].modifiers.new("Smooth", "SUBSURF")
    rigs, shapes = scene_motion(MotionSettings(scene), timeline_of(scene), everything).rigs, []
    for rig.pose.bones["leg"].rotation_euler.x in (0, 1):
        with CONTROLLER.suspended():
            before = snapshot()
            shapes.append(mesh_sources(scene, rigs, 1)[0].shape)
            assert not changes(before, snapshot())
    assert np.array_equal(shapes[0].points, shapes[1].points)


@pytest.mark.parametrize("kind", ["CLOTH", "SOFT_BODY"])
def test_a_simulated_mesh_with_no_baked_cache_is_warned_of(scene, kind):
    ball, rig = balloon(keyed=False)
    ball.modifiers.new("Wobble", kind)
    play(rig, [1])
    (problem,) = problems(scene)
    assert problem.startswith('Object "Ball": deforms: bake the cache of "Wobble"')


def test_frame_rates_agree(scene):
    rig = figure()
    kick(rig)
    slow = play(rig, FRAMES)
    scene.render.fps, scene.frame_end = 60, 61
    actions.action_in(rig.animation_data).retime(2.5, -1.5)
    assert gap(play(rig, np.arange(len(FRAMES)) * 2.5 + 1), slow) < 0.005


def test_a_tween_of_a_shape_key_deforms_the_collider(scene):
    _, rig = balloon(keyed=False)
    tween = {
        "property": 'data.shape_keys.key_blocks["Full"].value',
        "to": 1,
        "durationSeconds": 0.5,
    }
    build.load({"Ball": {"collider": DEFORMS, "tweens": [tween]}})
    assert radius_shown(rig) == pytest.approx(0.48, abs=1e-3)


def test_a_skirt_that_is_reset_mid_stride_finds_its_way_back(scene):
    rig = figure()
    kick(rig, angle=lambda t: 1.2)
    build.load(scene={"resetFrames": [5]})
    poses = play(rig, FRAMES, local_tips)
    assert [leg_is_inside(poses[frame - 1]) for frame in (4, 5, 25)] == [True, False, True]


def test_a_mesh_that_its_bone_teleports_sweeps_nothing_on_the_way(scene):
    tail = build.tail(count=1, moving=False, collideWorld=True, **LIMP)
    other = build.armature([("root", (0, 0, 0), (0, 1, 0), None)], "Other")
    skinned(other, [(capsule(0.3, center=(-20, 0, -0.7), sides=8), "root")])
    build.load({"Body": {"collider": DEFORMS | {"group": "world"}}})
    places = {5: (0, 0, 0), 6: (40, 0, 0)}
    actions.assign(other, bone_action(other, "Leap", {("root", "location"): places}))
    poses = play(tail, range(1, 12))
    assert gap(poses, poses[0]) < 1e-6


def test_a_figure_in_centimeters_moves_as_one_in_meters(scene):
    rig = figure()
    kick(rig)
    meters = play(rig, FRAMES)
    bpy.data.batch_remove(list(scene.objects))
    rig = figure(unit=100)
    kick(rig)
    assert gap(play(rig, FRAMES) / 100, meters) < 0.01


def test_a_loop_closes_and_travels_alike_by_its_root_and_by_velocity(scene):
    rig = figure()
    scene.swaykit.loop = True
    kick(rig, travel=(0, -1.5, 0))
    walked = play(rig, [*FRAMES[:-1], 24.999], local_tips)
    kick(rig, "In Place")
    still = play(rig, FRAMES[:-1], local_tips)
    scene.swaykit.velocity = 0, -1.5, 0
    assert gap(walked[0], walked[-1]) < 1e-3
    assert gap(walked[:-1], play(rig, FRAMES[:-1], local_tips)) < 0.005 < gap(walked[:-1], still)
    assert all(map(leg_is_inside, walked))


@pytest.mark.every_version
def test_edits_of_the_mesh_its_keys_and_its_modifiers_show_at_once(scene):
    ball, rig = balloon(keyed=False)
    key = ball.data.shape_keys.key_blocks["Full"]
    assert radius_shown(rig) == pytest.approx(0.3, abs=1e-3)
    key.value = 0.5
    assert radius_shown(rig) == pytest.approx(0.39, abs=1e-3)
    ball.data.transform(Matrix.Scale(1.1, 4), shape_keys=True)
    ball.data.update()
    assert radius_shown(rig) == pytest.approx(0.429, abs=1e-3)
    key.keyframe_insert("value", frame=1)
    assert radius_shown(rig) == pytest.approx(0.429, abs=1e-3)
    build.curves(key.id_data)[0].keyframe_points[0].co_ui.y = 0
    assert radius_shown(rig) == pytest.approx(0.33, abs=1e-3)
    ball.modifiers.new("Displace", "DISPLACE").strength = 0.1
    assert radius_shown(rig) == pytest.approx(0.38, abs=1e-3)


def test_an_edit_of_the_meshes_own_armature_shows_at_once(scene):
    ball, rig = balloon(keyed=False)
    other = build.armature([("root", BALL, np.add(BALL, (0, 1, 0)), None)], "Other")
    ball.vertex_groups.new(name="root").add(range(len(ball.data.vertices)), 1, "REPLACE")
    ball.modifiers.new("Armature", "ARMATURE").object = other
    assert radius_shown(rig) == pytest.approx(0.3, abs=1e-3)
    other.pose.bones[0].scale = 1.5, 1.5, 1.5
    assert radius_shown(rig) == pytest.approx(0.45, abs=1e-3)


@pytest.mark.every_version
def test_an_edit_of_what_geometry_nodes_read_shows_at_once(scene):
    ball, rig = balloon(keyed=False)
    tree, handle = bpy.data.node_groups.new("Grow", "GeometryNodeTree"), link("Handle")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeTransform", "NodeGroupOutput"
    start, info, grow, end = map(tree.nodes.new, kinds)
    info.inputs["Object"].default_value = handle
    tree.links.new(start.outputs[0], grow.inputs["Geometry"])
    tree.links.new(info.outputs["Scale"], grow.inputs["Scale"])
    tree.links.new(grow.outputs[0], end.inputs[0])
    ball.modifiers.new("Nodes", "NODES").node_group = tree
    assert radius_shown(rig) == pytest.approx(0.3, abs=1e-3)
    handle.scale = 1.5, 1.5, 1.5
    assert radius_shown(rig) == pytest.approx(0.45, abs=1e-3)


@pytest.mark.every_version
def test_a_clip_goes_on_from_where_the_shape_keys_of_another_left_the_springs(scene, tmp_path):
    ball, rig = balloon(keyed=False)
    keys, value = ball.data.shape_keys, 'key_blocks["Full"].value'
    swell = action(keys, "Swell", {value: {1: 0, 20: 1, 30: 1}})
    actions.assign(keys, swell)
    keys.animation_data.nla_tracks.new().strips.new("Swell", 1, swell.action)
    actions.assign(keys, None)
    keys.animation_data.use_nla = False
    actions.assign(
        rig, bone_action(rig, "Wait", {("root", "location"): {1: (0, 0, 0), 9: (0, 0, 0)}})
    )
    build.load(clips={"Wait": {"after": "Swell"}})
    scene.swaykit.preview = False
    bpy.context.view_layer.update()
    before = snapshot()
    glb, _, _ = exported(tmp_path)
    assert changes(before, snapshot()) == {}
    last, first = (glb.world(*at) for at in (("Swell", "b0", 29 / 24), ("Wait", "b0", 0)))
    assert np.abs(last - first).max() < 1e-3
    assert np.linalg.norm(to_blender((first @ (0, 1, 0, 1))[:3]) - BALL) == pytest.approx(
        0.5, abs=2e-3
    )


def test_clips_that_meet_are_exported_with_the_body(scene, tmp_path):
    rig = figure(with_skirt=True)
    kick(rig, "Raise", lambda t: 1.2 * t * t * (3 - 2 * t))
    kick(rig, "Lower", lambda t: 1.2 - 1.8 * t * t * (3 - 2 * t))
    glb, _, warnings = exported(tmp_path)
    assert not warnings
    (body,) = (node for node in glb.json["nodes"] if node["name"] == "Body")
    assert {"mesh", "skin"} <= body.keys()
    for name in rig.pose.bones.keys():  # noqa: SIM118
        assert np.abs(glb.world("Raise", name, 1) - glb.world("Lower", name, 0)).max() < 1e-3
    assert not scene.objects["Body"].hide_render


def test_a_floor_gives_way_to_a_deforming_body(scene):
    skinned(
        rig := build.tail(count=4, moving=False, collideWorld=True, **LIMP),
        [(capsule(0.1, center=(3, 0, -0.5)), "root")],
    )
    floor = {"shape": "plane", "group": "world", "givesWay": True, "offset": [0, 0, -0.3]}
    build.load(
        {
            "Body": {"collider": DEFORMS | {"group": "world"}},
            "Floor": {"collider": floor | {"parent": "Rig"}},
        }
    )
    assert play(rig, [1])[0, -1, 2] == pytest.approx(-0.58, abs=1e-3)


def grows_faces(ball):
    ball.modifiers.new("Build", "BUILD").frame_duration = 20
    ball.modifiers[-1].use_reverse = True


def loses_a_point(ball):
    ball.data.shape_keys.key_blocks["Full"].data[5].co.x = np.nan


def has_no_faces(ball):
    ball.data = bpy.data.meshes.new("Bare")


def follows_the_tail(ball):
    ball.vertex_groups.new(name="b0").add(range(len(ball.data.vertices)), 1, "REPLACE")
    ball.modifiers.new("Armature", "ARMATURE").object = bpy.data.objects["Rig"]


@pytest.mark.every_version
@pytest.mark.parametrize(
    ("spoil", "text"),
    [
        (grows_faces, "faces at frame 2, but began with"),
        (loses_a_point, "a point of its mesh is not a number (NaN) at frame"),
        (has_no_faces, "its mesh collider has no faces"),
        (follows_the_tail, "deforms: all its faces follow the springs that collide with it"),
    ],
)
def test_a_mesh_that_cannot_be_followed_is_refused_by_name(scene, tmp_path, spoil, text):
    ball, rig = balloon()
    spoil(ball)
    play(rig, [10])
    (problem,) = problems(scene)
    assert problem.startswith('Object "Ball": ')
    assert text in problem
    with pytest.raises(SwaykitError, match='Object "Ball"'):
        build.export(scene, tmp_path / "a.glb", Options())
    assert not list(tmp_path.iterdir())


def test_a_long_shot_holds_few_samples_and_a_loop_that_is_too_large_is_refused(scene, monkeypatch):
    ground = mesh_object("Ground", square(cells=60, height=-0.3))
    build.load({"Ground": {"collider": DEFORMS | {"group": "world"}}})
    rig, scene.frame_end = build.tail(count=1, collideWorld=True, **LIMP), 800
    points = len(ground.data.vertices)
    monkeypatch.setattr(size_limits, "MESH_POINTS", size_limits.Limit(100 * points, "points"))
    tracemalloc.start()
    height = play(rig, [800])[0, -1, 2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert height == pytest.approx(-0.28, abs=1e-3)
    assert peak < 400 * 12 * points
    scene.swaykit.loop = True
    play(rig, [2])
    assert problems(scene)[-1].startswith('Object "Ground": deforms: it has 2,976,800 points')
