"""Bones for the clothes of a character that has none."""

import json
import re

import bpy
import build
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Euler, Matrix
from mathutils.bvhtree import BVHTree

from swaykit.addon.errors import SwaykitError
from swaykit.addon.motion import cloth_grid
from swaykit.addon.properties import SPRINGS
from swaykit.addon.scene.stored import settings as stored
from swaykit.addon.scene.tools import skeleton
from swaykit.addon.scene.tools.mesh_chains import add_chains, boneless_cloth

FRAMES = (1, 6, 12)
BONES = [
    ("hips", (0, 0, 1), (0, 0, 1.2), None),
    ("chest", (0, 0, 1.2), (0, 0, 1.5), "hips"),
    ("head", (0, 0, 1.55), (0, 0, 1.8), "chest"),
    *(
        bone
        for x, s in ((1, ".L"), (-1, ".R"))
        for bone in [
            ("arm" + s, (0.2 * x, 0, 1.45), (0.7 * x, 0, 1.45), "chest"),
            ("thigh" + s, (0.1 * x, 0, 0.95), (0.1 * x, 0, 0.5), "hips"),
            ("shin" + s, (0.1 * x, 0, 0.5), (0.1 * x, 0, 0.08), "thigh" + s),
            ("foot" + s, (0.1 * x, 0, 0.08), (0.1 * x, -0.15, 0), "shin" + s),
        ]
    ),
]


def lathe(profile, degrees=(0, 360), x=0.0, around=24):
    """Return the points and quads of a profile of (radius, height) turned about a vertical axis."""
    heights = np.linspace(profile[0][1], profile[-1][1], 13)
    radii = np.interp(-heights, [-z for _, z in profile], [r for r, _ in profile])
    angles = np.radians(np.linspace(*degrees, around + 1))
    rings = zip(radii, heights, strict=True)
    points = [(x + r * np.sin(a), r * np.cos(a), z) for r, z in rings for a in angles]
    corners = np.arange(len(points)).reshape(13, -1)[:-1, :-1].ravel()
    return np.array(points), corners[:, None] + (0, 1, around + 2, around + 1)


def joined(*shapes):
    starts = np.cumsum([0, *(len(points) for points, _ in shapes)])
    faces = [faces + start for (_, faces), start in zip(shapes, starts, strict=False)]
    return np.concatenate([points for points, _ in shapes]), np.concatenate(faces)


CAPE_PROFILE = [(0.08, 1.52), (0.24, 1.43), (0.36, 0.4)]
CAPE = lathe(CAPE_PROFILE, (-80, 80))
SKIRT = lathe([(0.15, 1.08), (0.21, 1), (0.35, 0.45)])
LEGS = joined(*(lathe([(0.09, 1), (0.06, 0.05)], x=x) for x in (-0.1, 0.1)))
TORSO = lathe([(0.05, 1.55), (0.17, 1.45), (0.14, 1)])


def figure(scale=1):
    """Return an armature that walks and bends, in the middle of its action."""
    rig = build.armature(BONES, scale=(scale,) * 3)
    for frame, angle in ((1, 0), (12, 0.6)):
        for name in ("hips", "chest", "thigh.L"):
            rig.pose.bones[name].rotation_quaternion = Euler((angle, angle / 2, 0)).to_quaternion()
            rig.pose.bones[name].keyframe_insert("rotation_quaternion", frame=frame)
    bpy.context.scene.frame_set(6)
    return rig


def wear(rig, name, shape, bone="chest", skinned=False):
    """Add a mesh whose own space is turned and scaled, at `shape` when the rig is at rest."""
    basis = Matrix.LocRotScale((0, 0.2, 0.3), Euler((0.5, 0, 0)), (2, 2, 3))
    to_local = np.array(basis.inverted())
    mesh = bpy.data.meshes.new("Mesh")
    mesh.from_pydata(shape[0] @ to_local[:3, :3].T + to_local[:3, 3], [], shape[1].tolist())
    obj = build.link(name, mesh, parent=rig, matrix_basis=basis)
    space = Matrix.Diagonal((*rig.scale, 1))
    if skinned:
        obj.modifiers.new("Skin", "ARMATURE").object = rig
        obj.vertex_groups.new(name=bone).add(range(len(shape[0])), 1, "REPLACE")
    else:
        obj.parent_type, obj.parent_bone, rest = "BONE", bone, rig.data.bones[bone]
        space @= rest.matrix_local @ Matrix.Translation((0, rest.length, 0))
    obj.matrix_parent_inverse = space.inverted()
    return obj


def vertices(obj):
    shown = build.shown(obj)
    return np.array([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])


def weights(obj):
    names = obj.vertex_groups.keys()
    bones = obj.find_armature().pose.bones
    return [
        {names[e.group]: e.weight for e in vertex.groups if names[e.group] in bones}
        for vertex in obj.data.vertices
    ]


def joints(rig):
    bones = [bone.bone for bone in stored.spring_bones(rig)]
    return np.array([[rig.matrix_world @ p for p in (b.head_local, b.tail_local)] for b in bones])


@pytest.mark.every_version
@pytest.mark.parametrize(
    "case", ["plain", "skinned", "centimeters", "no deform", "bendy", "relative", "shape key"]
)
def test_a_cape_joins_the_skeleton_and_looks_the_same_until_it_swings(scene, case):
    rig = figure(0.01 if case == "centimeters" else 1)
    cape = wear(rig, "Cape", CAPE, skinned=case == "skinned")
    brooch = build.cube("Brooch", parent=cape)
    chest = rig.data.bones["chest"]
    chest.use_deform, chest.use_relative_parent = case != "no deform", case == "relative"
    if case == "relative":
        cape.matrix_parent_inverse = Matrix()
    if case == "bendy":
        chest.bbone_segments, rig.pose.bones["chest"].bbone_curveinx = 4, 0.2
    if case == "shape key":
        cape.shape_key_add()
        key = cape.shape_key_add()
        key.value, key.data[99].co.x = 1, 0.3
    before = [build.plain(obj, FRAMES, vertices) for obj in (cape, brooch)]
    keys = build.keys_of(rig)

    assert boneless_cloth(scene, rig) == [(cape, "cape")]
    assert add_chains(cape, "cape") == rig
    assert ([obj for obj in scene.objects if obj.pose], build.keys_of(rig)) == ([rig], keys)
    for obj, poses in zip((cape, brooch), before, strict=True):
        assert build.gap(build.plain(obj, FRAMES, vertices), poses) < 1e-5
    moves = np.linalg.norm(build.play(cape, [12], vertices)[0] - before[0][-1], axis=1)
    assert moves[CAPE[0][:, 2] > 1.45].max() < 1e-5
    assert moves[CAPE[0][:, 2] < 0.5].min() > 0.02
    assert boneless_cloth(scene, rig) == []
    with pytest.raises(SwaykitError, match='"Cape": it has bones of its own'):
        add_chains(cape, "cape")


@pytest.mark.parametrize(("kind", "shape"), [("cape", CAPE), ("skirt", SKIRT)])
def test_the_joints_lie_on_the_cloth_and_the_bones_face_outward(scene, kind, shape):
    rig = figure()
    obj = wear(rig, "Cloth", shape, "hips")
    add_chains(obj, kind, None, None)
    tree = BVHTree.FromPolygons(shape[0].tolist(), shape[1].tolist())
    ends = joints(rig).reshape(-1, 3)
    assert max(tree.find_nearest(point)[3] for point in ends) < 1e-3
    assert ends[:, 2].min() == pytest.approx(shape[0][:, 2].min(), abs=1e-4)
    assert np.abs(ends[:, 0]).max() == pytest.approx(shape[0][:, 0].max(), abs=1e-3)
    for bone in stored.spring_bones(rig):
        assert bone.bone.matrix_local.col[2].xy.dot(bone.bone.head_local.xy.normalized()) > 0.8
    assert all(len(w) <= 4 and sum(w.values()) == pytest.approx(1) for w in weights(obj))
    (part,) = skeleton.parts_of(rig)
    links = sum(len(SPRINGS.read(rig.pose.bones[chain[0]])["links"]) for chain in part.chains)
    assert (part.kind, links) == (kind, len(part.chains) - (kind == "cape"))


def test_a_skirt_on_the_thighs_keeps_its_waistband_and_a_copy_of_its_weights(scene):
    rig = figure()
    skirt = wear(rig, "Thing", SKIRT, "hips", skinned=True)
    thighs = [skirt.vertex_groups.new(name=f"thigh.{side}") for side in "RL"]
    for index, (x, _, z) in enumerate(SKIRT[0]):
        thighs[int(x > 0)].add([index], 1.3 - z, "REPLACE")
    before = weights(skirt)
    assert boneless_cloth(scene, rig) == [(skirt, "skirt")]
    bpy.context.view_layer.objects.active = skirt
    bpy.ops.swaykit.add_chain_to_mesh()
    assert rig.data.bones["Skirt_11_0"].parent.name == "hips"
    after = weights(skirt)
    assert after[:25] == before[:25]
    assert all(len(w) <= 4 for w in after)
    assert all(name.startswith("Skirt_") for w in after[-25:] for name in w)
    assert skirt.vertex_groups["thigh.L (before chains)"].weight(305) == before[305]["thigh.L"]


def test_the_button_gives_the_cloth_colliders_on_the_body(scene):
    rig = figure()
    wear(rig, "Body", TORSO, skinned=True)
    bpy.context.view_layer.objects.active = wear(rig, "Cape", CAPE)
    bpy.ops.swaykit.add_chain_to_mesh(kind="cape", columns=3, rows=2)
    assert [bool(bone.swaykit_colliders) for bone in stored.spring_bones(rig)] == [True] * 6


@pytest.mark.every_version
@pytest.mark.parametrize("state", ["POSE", "EDIT", "mesh", "hidden", "excluded"])
def test_the_artists_pose_selection_and_mode_stay(scene, state):
    rig = figure()
    cape, view_layer = wear(rig, "Cape", CAPE), bpy.context.view_layer
    rig.data.use_mirror_x = True
    build.select_bones(rig, ["arm.L"])
    bpy.ops.object.mode_set(mode=state if state.isupper() else "OBJECT")
    if state.islower():
        view_layer.objects.active = cape
        bpy.ops.object.mode_set(mode="EDIT" if state == "mesh" else "OBJECT")
    if state == "hidden":
        rig.hide_set(True)
        rig.hide_viewport = True
    if state == "excluded":
        build.collection("Rigs", rig)
        view_layer.layer_collection.children["Rigs"].exclude = True
    view_layer.update()
    rig.pose.bones["chest"].rotation_quaternion = (0.8, 0, 0.6, 0)

    def seen():
        view_layer.update()
        old = [rig.pose.bones[bone[0]] for bone in BONES]
        return (
            (bpy.context.mode, view_layer.objects.active, list(view_layer.objects.selected)),
            (rig.hide_viewport, rig.data.use_mirror_x, rig.data.bones.active.name),
            [
                (b.rotation_quaternion[:], (b if hasattr(b, "select") else b.bone).select)
                for b in old
            ],
        )

    before = seen()
    add_chains(cape, "cape", 3, 2)
    assert seen() == before
    assert len(rig.data.bones) == len(BONES) + 6


def test_a_second_cape_gets_its_own_names_and_is_a_part_of_its_own(scene):
    rig = figure()
    for name in ("Cape", "Cloak"):
        add_chains(wear(rig, name, CAPE), "cape", 3, 2)
    assert sorted((p.chains[0][0][:5], len(p.chains)) for p in skeleton.parts_of(rig)) == [
        ("Cape2", 3),
        ("Cape_", 3),
    ]


@pytest.mark.parametrize("fault", ["mesh", "armature", "linked", "override", "mirror"])
def test_what_cannot_be_changed_safely_is_refused(scene, tmp_path, fault):
    rig = figure()
    cape = wear(rig, "Cape", CAPE)
    if fault in ("mesh", "armature"):
        build.link("Twin", (cape if fault == "mesh" else rig).data)
    elif fault == "mirror":
        cape.modifiers.new("Mirror", "MIRROR").use_axis[1] = True
    else:
        bpy.data.libraries.write(str(tmp_path / "rig.blend"), {rig})
        with bpy.data.libraries.load(str(tmp_path / "rig.blend"), link=True) as (_, wanted):
            wanted.objects = ["Rig"]
        rig = wanted.objects[0]
        scene.collection.objects.link(rig)
        if fault == "override":
            rig = rig.override_create(remap_local_usages=True)
        cape.parent, cape.parent_type, cape.parent_bone = rig, "BONE", "chest"
    with pytest.raises(SwaykitError, match=r"single-user|linked from a library|apply its modifier"):
        add_chains(cape, "cape")
    assert (len(rig.data.bones), cape.parent_bone, len(cape.vertex_groups)) == (
        len(BONES),
        "chest",
        0,
    )


@pytest.mark.parametrize(
    ("kind", "half"),
    [("cape", lathe(CAPE_PROFILE, (0, 80))), ("skirt", lathe([(0.2, 1), (0.3, 0.5)], (0, 180)))],
)
def test_both_halves_of_a_mirrored_cloth_follow_their_own_bones(scene, kind, half):
    rig = figure()
    obj = wear(rig, kind, half, "hips")
    obj.modifiers.new("Mirror", "MIRROR")
    add_chains(obj, kind)
    rig.data.pose_position = "REST"
    rest = vertices(obj)
    rig.animation_data_clear()
    rig.data.pose_position, scene.swaykit.preview = "POSE", False
    for bone in rig.pose.bones:
        bone.rotation_quaternion = (1, 0.2 * bone.name.endswith("_0.R"), 0, 0)
    moves = np.linalg.norm(vertices(obj) - rest, axis=1)
    assert moves[rest[:, 0] > 1e-4].max() < 1e-5
    assert moves[(rest[:, 0] < -0.2) & (rest[:, 2] < 0.6)].min() > 0.05


def test_clothes_that_are_joined_to_the_body_get_bones_and_the_body_does_not(scene):
    rig = figure()
    body = wear(rig, "Body", joined(CAPE, SKIRT, TORSO, LEGS), skinned=True)
    found = boneless_cloth(scene, rig)
    assert found == [(body, "cape"), (body, "skirt")]
    for obj, kind in found:
        add_chains(obj, kind)
    users = [{name.split("_")[0] for name in w} for w in weights(body)]
    count = len(CAPE[0])
    assert set().union(*users[:count]) == {"chest", "Cape"}
    assert set().union(*users[count : 2 * count]) == {"chest", "Skirt"}
    assert set().union(*users[2 * count :]) == {"chest"}
    assert boneless_cloth(scene, rig) == []


def test_a_flag_that_has_its_own_animation_keeps_it_on_an_armature_of_its_own(scene):
    rig = figure()
    still, moving = (wear(rig, name, CAPE) for name in ("Flag", "Banner"))
    build.dash(still, by=(0, 0, 0))
    build.dash(moving)
    assert (add_chains(still, "flag") == rig, add_chains(moving, "flag") == rig) == (True, False)


def test_cloth_is_told_from_all_else_by_its_name_and_shape(scene):
    rig = figure()
    flag = lathe([(0.9, 2.2), (0.9, 1.8)], (0, 30))
    shield = joined(*(lathe([(r, 1.5), (r, 0.8)], (-40, 40)) for r in (0.3, 0.32)))
    cases = [
        ("SK_Hero_CLOAK_01", CAPE, "chest", "cape"),
        ("マント", CAPE, "chest", "cape"),
        ("Plane.004", CAPE, "chest", "cape"),
        ("miniSkirt", SKIRT, "hips", "skirt"),
        ("Dress", SKIRT, "hips", "skirt"),
        ("Cylinder", SKIRT, "hips", "skirt"),
        ("war_banner", flag, "arm.L", "flag"),
        ("Robe", joined(TORSO, SKIRT, LEGS), "hips", None),
        ("KnightWithCape", joined(TORSO, CAPE, LEGS), "hips", None),
        ("Cube.001", LEGS, "hips", None),
        ("Cube.002", TORSO, "chest", None),
        ("Cube.003", shield, "chest", None),
        ("Plane.005", CAPE, "head", None),
        ("LongHair", CAPE, "chest", None),
        ("Cape_Clasp", CAPE, "chest", None),
        ("Landscape", flag, "arm.L", None),
    ]
    for name, shape, bone, _ in cases:
        wear(rig, name, shape, bone)
    wear(rig, "Painted", flag, "arm.R").data.materials.append(bpy.data.materials.new("M_Flag"))
    found = {obj.name: kind for obj, kind in boneless_cloth(scene, rig)}
    assert found == {name: kind for name, _, _, kind in cases if kind} | {"Painted": "flag"}


@given(
    st.sampled_from([20, 90, 180, 300, 360]),
    st.floats(0, 360),
    st.floats(0.05, 20),
    st.floats(0, 0.4),
)
def test_any_cone_of_cloth_is_close_to_its_grid(arc, turn, size, slant):
    points, quads = lathe([(0.2, 1), (0.4, 0)], (turn, turn + arc))
    points[:, 2] += slant * points[:, 0] * (1 - points[:, 2])
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    edges = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    surface = cloth_grid.Surface(points * size + 5, edges, triangles)
    grid = cloth_grid.fit_cloth(surface, cloth_grid.DOWN, np.array([1.0, 0, 0]), 0, 0, 0)
    assert grid.is_ring == (arc == 360)
    assert build.gap(grid.nearest_points(), surface.points) < 0.05 * size
    held, swinging = grid.weights()
    assert held + swinging.sum(axis=(1, 2)) == pytest.approx(1)
    assert ((held > 0) + (swinging > 0).sum(axis=(1, 2))).max() <= 4


@pytest.mark.every_version
def test_the_export_has_one_skin(scene, tmp_path):
    rig = figure()
    wear(rig, "Body", TORSO, skinned=True)
    add_chains(wear(rig, "Cape", CAPE), "cape", 3, 2)
    bpy.ops.swaykit.export(directory=str(tmp_path))
    data = next(tmp_path.glob("*.glb")).read_bytes()
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    assert [len(skin["joints"]) for skin in document["skins"]] == [len(BONES) + 6]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["cape", "skirt", "flag", "rope"])
def test_any_mesh_keeps_its_shape_or_is_refused(scene, kind):
    random, scene.swaykit.preview = np.random.default_rng(1), False
    for number in range(12):
        rig = figure()
        count = random.choice([0, 2, 3, 8, 30])
        points = random.integers(0, 4, (count, 3)) * random.choice([0, 0.3, 0.3, 0.3], 3)
        faces = [random.choice(count, 3, replace=False) for _ in range(count // 3 * (number % 3))]
        obj = wear(rig, kind, (points, np.array(faces)))
        before = vertices(obj)
        assert boneless_cloth(scene, rig) in ([], [(obj, kind)])
        try:
            add_chains(obj, kind, int(random.integers(4)), int(random.integers(3)))
        except SwaykitError as error:
            assert re.search("must hang down|has no length", str(error))
        assert vertices(obj) == pytest.approx(before, abs=1e-5)
