"""What becomes of a file's own VRM springs when it is exported as itself."""

from copy import deepcopy

import bpy
import build
import numpy as np
import pytest
import vrm
from command_line import swaykit
from glb import Glb
from vrm import LIMIT, SPRINGS, chain, model, opened, rewritten, springs

from swaykit.addon.formats.gltf import spring_extension
from swaykit.addon.formats.gltf.document import Document
from swaykit.addon.properties import SPRINGS as SETTINGS

EXTRA = {"extras": {"mine": 1}, "extensions": {"OTHER_thing": {}}}
NODES = [
    *(("Root", None, (0, 1, 0)), ("A", 0, (0.1, 0, 0)), ("B", 1, (0, -0.2, 0))),
    *(("A End", 2, (0, -0.2, 0.1)), ("C", 0, (-0.1, 0, 0)), ("C End", 4, (-0.2, 0, 0))),
    ("Bare", 0, (0, 0, 0.2)),
]


@pytest.fixture
def source(scene, tmp_path):
    """Two chains, which each have a collider. The armature has no node."""
    cone = {LIMIT: {"specVersion": "1.0", "limit": {"cone": {"angle": 0.5}}}}
    first = chain([1, 2, 3], 0, [0], gravityPower=0.3, **EXTRA) | {"name": "Hair"} | EXTRA
    second = chain([4, 5], groups=[1], extensions=cone) | {"name": "Ear"}
    balls = [{"node": 0, "shape": {"sphere": {"radius": size}}} | EXTRA for size in (0.01, 0.02)]
    groups = [{"colliders": [index], "name": "Body"} for index in range(2)]
    gltf = model(NODES, (3,), **springs(first, second, colliders=balls, colliderGroups=groups))
    gltf["nodes"][0] |= {"matrix": np.diag([2.0, 2, 2, 1]).ravel().tolist()}
    del gltf["nodes"][0]["translation"]
    return opened(vrm.write(tmp_path / "a.glb", gltf))[0]


@pytest.fixture
def godette(scene, rigs):
    return opened(rigs.parent / "characters/godette.vrm")[0]


def codes(warnings):
    return sorted({warning.code for warning in warnings})


def test_live_springs_change_only_where_their_settings_did(source):
    before = source.document.json
    bpy.data.objects["Root Collider"].name = "Renamed"
    assert rewritten(source, live=True) == (before, {1, 2, 4}, [])
    source.nodes[2].owner.swaykit_collision_radius *= 2
    bpy.data.objects["Root Collider-2"].swaykit_collider_radius *= 3
    SETTINGS.write(source.nodes[6].owner, {"length": 0.5})
    gltf, joints, _ = rewritten(source, live=True)
    old, new = before["extensions"][SPRINGS], gltf["extensions"][SPRINGS]
    hair, ear, added = new["springs"]
    assert (ear, joints, new["colliderGroups"]) == (
        old["springs"][1],
        {1, 2, 4, 6},
        old["colliderGroups"],
    )
    assert hair | {"joints": None} == old["springs"][0] | {"joints": None}
    expected = deepcopy(old["springs"][0]["joints"])
    expected[1]["hitRadius"] = 0.04
    for joint, wanted in zip(hair["joints"], expected, strict=True):
        for key, value in wanted.items():
            assert joint[key] == (value if key in EXTRA else pytest.approx(value, rel=1e-4))
    ball = {"shape": {"sphere": {"offset": [0, 0, 0], "radius": 0.06}}}
    assert new["colliders"] == [old["colliders"][0], old["colliders"][1] | ball]
    assert [joint["node"] for joint in added["joints"]] == [6, 7]
    assert gltf["nodes"][7:] == [{"name": "Bare Tip", "translation": [0, 0.25, 0]}]


def test_removed_springs_and_colliders_leave_a_valid_extension(source):
    source.nodes[4].owner.swaykit_spring = False
    bpy.data.objects["Root Collider"].swaykit_collider = False
    for index in (1, 2):
        SETTINGS.write(source.nodes[index].owner, {"colliders": ("Root Collider-2",)})
    gltf, joints, warnings = rewritten(source, live=True)
    new = gltf["extensions"][SPRINGS]
    assert [(spring["name"], spring["colliderGroups"]) for spring in new["springs"]] == [
        ("Hair", [0])
    ]
    assert new["colliderGroups"] == [{"colliders": [0], "name": "Body"}]
    assert new["colliders"] == source.document.json["extensions"][SPRINGS]["colliders"][1:]
    assert (joints, gltf["extensionsUsed"]) == ({1, 2}, [SPRINGS])
    assert '"Ear" are no longer springs' in str(warnings)


def test_a_baked_chain_is_taken_out_and_named(source):
    before = source.document.json
    assert rewritten(source, live=False) == (before, set(), [])
    gltf, _, (warning,) = rewritten(source, live=False, baked={2})
    assert gltf["extensions"][SPRINGS]["springs"] == before["extensions"][SPRINGS]["springs"][1:]
    assert '"Hair" were baked' in warning.text and "--springs live" in warning.text
    gltf, *_ = rewritten(source, live=False, baked={2, 4})
    assert gltf == {key: before[key] for key in before if not key.startswith("extensions")}


@pytest.mark.every_version
def test_an_avatar_comes_through_the_command_line_equal(scene, rigs, tmp_path):
    path = rigs.parent / "characters/godette.vrm"
    done = swaykit("export", path, "-o", tmp_path, "--format", "vrm", "--strict")
    assert done.returncode == 0, done.stderr
    assert Glb(tmp_path / "godette.vrm").json == Glb(path).json


def test_an_avatar_comes_through_the_operators_equal(scene, rigs, tmp_path):
    path = rigs.parent / "characters/godette.vrm"
    bpy.ops.swaykit.import_springs(filepath=str(path))
    bpy.ops.swaykit.export(directory=str(tmp_path), format="vrm", springs="live")
    written = Document(tmp_path / "untitled.vrm")
    assert len(spring_extension.spring_nodes(written.json)) == 16
    spring_extension.remove(written)
    assert written.json == Glb(path).json


def test_a_vrm0_avatar_gets_its_changes_as_secondary_animation(godette, tmp_path):
    before, numbers = godette.document.json, Glb(godette.path).numbers
    assert rewritten(godette, live=True)[::2] == (before, [])
    bones = godette.nodes[22].obj.pose.bones
    for name in ("FrontHair_R", "FrontHair_R_End"):
        bones[name].swaykit_stiffness /= 2
    gltf, joints, warnings = rewritten(godette, live=False)
    assert (gltf, len(joints), codes(warnings)) == (before, 14, ["own-springs-unchanged"])

    bones["Ribbon"].swaykit_spring = bones["Ribbon_end"].swaykit_spring = False
    bar = {"shape": "capsule", "radius": 0.05, "length": 0.1, "offset": [0, 0, 1]}
    bar |= {"parent": bones.id_data.name, "bone": godette.nodes[5].bone}
    build.load({"Bar": {"collider": bar}})
    hand = next(bone for bone in bones if not bone.children and not bone.swaykit_spring)
    SETTINGS.write(hand, {"colliders": ("Bar",), "stiffness": 0, "push": (0, 9, 0)})
    gltf, _, warnings = rewritten(godette, live=True)
    assert SPRINGS not in gltf["extensions"]
    old, new = (data["extensions"]["VRM"]["secondaryAnimation"] for data in (before, gltf))
    front, changed, balls, added = new["boneGroups"]
    assert (front, balls) == (old["boneGroups"][0] | {"bones": [22, 16, 18]}, old["boneGroups"][2])
    assert (changed["bones"], changed["colliderGroups"]) == ([20], [1])
    assert changed["stiffiness"] == pytest.approx(1.25, rel=1e-4)
    assert (added["bones"], added["colliderGroups"]) == ([numbers[hand.name]], [2])
    assert new["colliderGroups"][:2] == old["colliderGroups"]
    depths = [sphere["offset"]["z"] for sphere in new["colliderGroups"][2]["colliders"]]
    assert depths == pytest.approx([-0.95, -1, -1.05], abs=1e-5)
    assert codes(warnings) == ["live-collider-lost", "live-setting-lost", "own-springs-removed"]
    assert "VRM 0.x has no angle limits" in str(warnings)
    # The new spring has no stiffness, so three-vrm lets it point along its push.
    ends = [numbers[hand.name], len(gltf["nodes"]) - 1]
    path = vrm.write(tmp_path / "a.vrm", gltf, Glb(godette.path).binary)
    assert vrm.degrees(np.diff(vrm.in_three_vrm(path, ends, 1)[0], axis=0), (0, 1, 0)) < 1
