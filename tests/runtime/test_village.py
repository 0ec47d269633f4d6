"""A village from the kit of real props arrives whole in the runtime."""

import json
from collections import defaultdict

import bpy
import numpy as np
import player
import pytest
import scatters
import village
from command_line import swaykit
from maps import TO_GLTF, contents
from mathutils.kdtree import KDTree
from outside import chromium, node, validator_errors

from swaykit.addon.scene.load import open_file

pytestmark = pytest.mark.slow

NAME = "village.map.json"
# The last of these is long after the scene's end, where Blender still plays what repeats.
FRAMES = (1, 17, 40.37, 250, 611.5)
# This gives the size of each mesh that the renderer would draw, and the matrices of its copies.
DRAWN = """(map) => {
    const found = [];
    map.group.updateMatrixWorld(true);
    map.group.traverse((mesh) => {
        if (!mesh.isMesh || map.seas.includes(mesh)) return;
        const matrices = Array.from({ length: mesh.count }, (_, copy) => {
            const matrix = new three.Matrix4();
            if (mesh.isInstancedMesh) mesh.getMatrixAt(copy, matrix);
            return matrix.premultiply(mesh.matrixWorld).elements;
        });
        mesh.geometry.computeBoundingBox();
        found.push([mesh.geometry.boundingBox.getSize(new three.Vector3()).toArray(), matrices]);
    });
    return found;
}"""


@pytest.fixture
def exported(scene, rigs, tmp_path):
    """Export the village from the command line, open it, and return the export's folder."""
    village.build_village(rigs.parent / "kit", tmp_path)
    done = swaykit("export", tmp_path / "village.blend", "-o", tmp_path / "out", "--strict")
    assert done.returncode == 0, done.stderr
    assert "Left out" not in done.stdout
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "village.blend"))
    return tmp_path / "out"


def kind_of(size):
    """Tell the kit's meshes apart by their sizes."""
    return tuple(np.round(np.array(size, float), 2).tolist())


def drawn_by_blender():
    found, kinds = defaultdict(list), {}
    for item in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = item.object
        if obj.type == "MESH" and obj.data.polygons and not obj.original.swaykit_sea:
            if (key := obj.data.as_pointer()) not in kinds:
                size = np.ptp([vertex.co for vertex in obj.data.vertices], axis=0)
                kinds[key] = kind_of(size[[0, 2, 1]])
            found[kinds[key]].append(item.matrix_world.copy())
    return {kind: TO_GLTF @ np.array(worlds) @ TO_GLTF.T for kind, worlds in found.items()}


def by_kind(meshes):
    found = defaultdict(list)
    for size, matrices in meshes:
        found[kind_of(size)] += map(player.matrix, matrices)
    return {kind: np.array(worlds) for kind, worlds in found.items()}


def gaps(found, expected):
    """Pair each object with the nearest of its kind. Return the most meters and degrees between."""
    assert {kind: len(own) for kind, own in found.items()} == {
        kind: len(own) for kind, own in expected.items()
    }
    meters = degrees = 0
    for kind, worlds in expected.items():
        tree = KDTree(len(worlds))
        for number, matrix in enumerate(found[kind]):
            tree.insert(matrix[:3] @ (0.1, 0.1, 0.1, 1), number)
        tree.balance()
        nearest = [tree.find(place)[1] for place in worlds[:, :3] @ (0.1, 0.1, 0.1, 1)]
        assert len(set(nearest)) == len(worlds)
        paired = found[kind][nearest]
        turns = paired[:, :3, :3] @ np.linalg.inv(worlds[:, :3, :3]) - np.eye(3)
        meters = max(meters, np.linalg.norm((paired - worlds)[:, :3, 3], axis=1).max())
        degrees = max(degrees, np.degrees(np.linalg.norm(turns, 2, axis=(1, 2)).max()))
    return meters, degrees


def assert_plays_as_in_blender(folder, frames):
    played = player.over(folder, (np.array(frames) - 1) / 24, DRAWN, name=NAME)
    for frame, meshes in zip(frames, played, strict=True):
        scatters.go_to(frame)
        meters, degrees = gaps(by_kind(meshes), drawn_by_blender())
        print(f"frame {frame}: {1000 * meters:.3f} mm, {degrees:.4f} degrees")
        assert meters < 1e-3, frame
        assert degrees < 0.1, frame


@pytest.mark.every_version
def test_every_object_is_drawn_where_blender_draws_it(exported):
    first = drawn_by_blender()
    assert max(map(len, first.values())) == village.PLANTS
    assert_plays_as_in_blender(exported, FRAMES)
    last = drawn_by_blender()
    moved = [kind for kind in first if not np.allclose(first[kind], last[kind], atol=0.01)]
    assert len(moved) == 6  # These are the plants, trees, fans, signs, hulls and flags.

    props = json.loads((exported / NAME).read_bytes())["props"]
    assert {key for key, prop in props.items() if "sea" in prop} == {"boat", "boat-2", "boat-3"}
    assert props["spawn-2"]["extras"] == {"team": "blue", "lives": 3}
    script = """
        map.update(0.75);
        map.group.updateMatrixWorld(true);
        const found = [];
        map.group.traverse((one) => (one.isLight || one.isCamera) && found.push(one));
        return found.map((one) => one.matrixWorld.elements);
    """
    lights = [player.matrix(one) for one in player.run(exported, script, name=NAME)]
    scatters.go_to(19)
    shown = bpy.context.evaluated_depsgraph_get().objects
    worlds = [TO_GLTF @ obj.matrix_world for obj in shown if obj.type in ("LIGHT", "CAMERA")]
    meters, degrees = gaps({"all": np.array(lights)}, {"all": np.array(worlds)})
    assert len(lights) == 7
    assert meters < 1e-3
    assert degrees < 0.1
    assert validator_errors(exported / "village.glb") == []


def test_the_imported_village_is_the_same(exported):
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(exported / NAME))
    assert_plays_as_in_blender(exported, (1, 40.37))


def test_moving_one_prop_writes_the_map_and_the_scene_alone(exported):
    def stamps():
        return {name: (exported / name).stat().st_mtime_ns for name in contents(exported)}

    before = stamps()
    bpy.data.objects["Signpost"].location.x += 1
    bpy.data.objects["barrel"].location.y -= 1
    bpy.ops.swaykit.export(directory=str(exported))
    changed = {name for name, _ in stamps().items() ^ before.items()}
    assert changed == {NAME, "village.glb"}


def test_chromium_draws_only_the_regions_in_view(exported, tmp_path):
    seen = node("photograph.mjs", chromium(), exported, "eye", 1.5, tmp_path / "village.png")
    assert seen["errors"] == []
    plants = village.PLANTS * len(bpy.data.meshes["waterplant_A"].polygons)
    assert seen["triangles"]["whole"] - seen["triangles"]["zoomed"] > plants / 2
