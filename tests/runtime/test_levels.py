"""What version 2 of the map adds, in the runtime, and what a level costs there."""

import base64
import json

import bpy
import build
import jsonschema
import maps
import numpy as np
import player
import pytest
import scatters
import small_level
from outside import ROOT

from swaykit.addon.errors import SwaykitError
from swaykit.addon.formats.map import map_file
from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

BOX = {"shape": {}}
WAVE = {"amplitude": 0.4, "wavelength": 7, "periodSeconds": 3, "direction": [2, -1]}
INSTANCES = """(map) => {
    map.group.updateMatrixWorld(true);
    return map.scatters.get("field").children.flatMap((mesh) =>
        Array.from({ length: mesh.count }, (_, copy) =>
            mesh.getMatrixAt(copy, new three.Matrix4()).premultiply(mesh.matrixWorld).elements));
}"""


def packed(numbers, dtype="<f4"):
    return base64.b64encode(np.array(numbers, dtype).tobytes()).decode()


def as_props(prop):
    """Read a scatter as docs/map.md says, and return each instance as a prop of its own."""
    (group,), motion = prop["scatter"]["groups"], prop["scatter"]["idleMotion"]
    types = {"positions": "<f4", "rotations": "<i2", "scales": "<f4", "phases": "<u2"}
    arrays = (np.frombuffer(base64.b64decode(group[key]), dtype) for key, dtype in types.items())
    rows = (array.reshape(group["count"], -1).astype(float) for array in arrays)
    for position, rotation, scale, (phase,) in zip(*rows, strict=True):
        x, y, z = maps.rest(prop)[:3] @ (*position, 1)
        seed = motion["seed"] + phase / 65536 / 0.6180339887498949
        place = {"position": (x, z), "elevation": y, "rotation": rotation, "scale": scale}
        yield place | {"idleMotion": motion | {"seed": seed}}


def test_the_sample_of_version_2_plays_by_the_documented_formulas(scene, tmp_path):
    layout = small_level.with_models(tmp_path)
    jsonschema.validate(layout, json.loads((ROOT / "docs/map.schema.json").read_bytes()))
    times = [0, 1.234, 4000.5]
    for t, found in zip(times, player.over(tmp_path, times, INSTANCES), strict=True):
        expected = [maps.idled(layout, prop, t)[0] for prop in as_props(layout["props"]["field"])]
        assert list(map(player.matrix, found)) == pytest.approx(np.array(expected), abs=1e-5)
    (found,) = player.over(tmp_path, [2.5], "matrices")
    for key in layout["props"]:
        assert player.matrix(found[key]) == pytest.approx(maps.world(layout, key, 2.5), abs=1e-5)
    assert player.gap_to_blender(tmp_path) < 1e-3


@pytest.mark.every_version
def test_the_sample_of_version_2_opens(scene, tmp_path):
    layout = small_level.with_models(tmp_path)
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "untitled.map.json"))
    assert player.gap_to_blender(tmp_path) < 1e-3

    def near(value):
        """Round a map's numbers, and the packed floats of its instances."""
        if isinstance(value, dict):
            scales = {"scales": np.frombuffer(base64.b64decode(value.get("scales", "")), "<f4")}
            return {key: near(item) for key, item in (value | scales).items()}
        if isinstance(value, list | np.ndarray):
            return list(map(near, value))
        return round(float(value), 4) if isinstance(value, float | np.floating) else value

    assert near(maps.export(tmp_path / "again")) == near(layout)


def test_an_update_never_visits_what_stands_still(scene, tmp_path):
    field = scatters.by_nodes(scatters.hidden(build.lopsided("Plant")), 40)
    lamp = build.link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    map_props.mark(scene, [field, lamp, build.link("Spawn"), build.lopsided(), build.cube()])
    bpy.data.objects["Cube"].swaykit_prop_shape = "box"
    maps.export(tmp_path)
    player.write_map(tmp_path, {}, "empty")
    script = "return calls(() => map.update(1))"
    fixed_cost = player.run(tmp_path, script, name="empty.map.json")
    assert player.run(tmp_path, script) == fixed_cost
    lamp.swaykit_idle = True
    maps.export(tmp_path)
    assert player.run(tmp_path, script) > fixed_cost


@pytest.mark.parametrize("kind", ["scatter", "props"])
def test_a_region_holds_its_instances_however_they_move(scene, tmp_path, kind):
    motion = {"kind": "float", "height": 2, "rollRadians": 1, "pivot": [0, 0, 3]}
    plant = build.lopsided("Plant")
    if kind == "scatter":
        moving = [scatters.by_nodes(scatters.hidden(plant), 2100, 200, scale=(1, 2, 1))]
    else:
        places = [(10 * (n % 10), 10 * (n // 10), 0) for n in range(60)]
        moving = [build.link("Copy", plant.data, location=place) for place in places]
    build.load({obj.name: {"idleMotion": motion} for obj in moving})
    map_props.mark(scene, moving)
    maps.export(tmp_path)
    read = """(map) => {
        const found = [];
        map.group.traverse((mesh) => {
            if (!mesh.isInstancedMesh || !mesh.frustumCulled) return;
            const { position } = mesh.geometry.attributes, { center, radius } = mesh.boundingSphere;
            let reach = 0;
            for (let copy = 0; copy < mesh.count; copy++) {
                const matrix = mesh.getMatrixAt(copy, new three.Matrix4());
                for (let i = 0; i < position.count; i++) {
                    const point = new three.Vector3().fromBufferAttribute(position, i);
                    reach = Math.max(reach, point.applyMatrix4(matrix).distanceTo(center));
                }
            }
            found.push([reach, radius, mesh.count]);
        });
        return found;
    }"""
    regions = np.array(player.over(tmp_path, np.arange(0, 5, 0.7), read))
    assert regions[0, :, 2].sum() == (2100 if kind == "scatter" else 60)
    assert (regions[..., 0] <= regions[..., 1]).all()
    assert len(regions[0]) > 1
    assert regions[..., 1].max() < 70


def test_updating_a_level_makes_no_garbage(scene, tmp_path):
    small_level.with_models(tmp_path)
    before = "const own = runtime.idleMotion(new three.Group(), { kind: 'float' }, { map, sea: 0 })"
    rounds = player.garbage(tmp_path, before, "own.update()")
    assert np.median(rounds) < 20, rounds  # The caller's own argument is 16 bytes.


@pytest.mark.parametrize(
    "motion", [{"kind": "float", "height": 1}, {"kind": "sway", "gustRadians": 0.5}]
)
def test_the_games_own_object_idles_as_a_prop_in_its_place_does(tmp_path, motion):
    motion = motion | {"seed": 3, "pivot": [0, 1, 0]}
    place = {"position": [4, -2], "elevation": 1, "rotation": [0, 0.6, 0, 0.8], "scale": [1, 2, 3]}
    on_sea = {"sea": 0} if motion["kind"] == "float" else {}
    prop = BOX | place | {"idleMotion": motion} | on_sea
    player.write_map(tmp_path, {"twin": prop}, version=2, seas=[{"waves": [WAVE]}])
    script = f"""
        const parent = new three.Group(), object = new three.Group();
        parent.add(object).position.set(1, 1, 1);
        parent.quaternion.set(0, 0.6, 0, 0.8);
        const idler = runtime.idleMotion(object, {json.dumps(motion)}, {{ map, ...{on_sea} }});
        // The game moves it after it was given its motion.
        object.position.copy(parent.worldToLocal(new three.Vector3(4, 1, -2)));
        object.scale.set(1, 2, 3);
        const placed = object.position.toArray();
        const drawn = () => (parent.updateMatrixWorld(), [...object.matrixWorld.elements]);
        const pairs = [0.5, 2, 9].map((t) => {{
            map.reducedMotion = t === 9;
            map.update(t);
            idler.update();
            return [drawn(), matrices(map).twin];
        }});
        map.reducedMotion = false;
        idler.update();
        idler.stop();
        pairs.push([drawn(), map.props.get("twin").rest.elements]);
        return [pairs, [placed, object.position.toArray()], object.matrixAutoUpdate];
    """
    pairs, (placed, kept), updates_itself = player.run(tmp_path, script)
    own, twin = np.swapaxes(pairs, 0, 1)
    assert own == pytest.approx(twin, abs=1e-5)
    assert np.abs(own[0] - own[1]).max() > 0.05
    assert (kept, updates_itself) == (placed, True)


def test_bad_settings_for_the_games_own_object_are_named(tmp_path):
    player.write_map(tmp_path, {})
    for arguments, words in (
        ("{ kind: 'float', periodSeconds: 0 }", "idleMotion.periodSeconds: must be"),
        ("{ kind: 'float' }, { map, sea: 0 }", "sea: must be the index"),
    ):
        script = f"runtime.idleMotion(new three.Group(), {arguments})"
        assert player.attempt(tmp_path, script)["error"].startswith(words)


def scatter(**changes):
    arrays = {"positions": packed([0] * 3), "scales": packed([1])}
    group = {"model": "a.glb", "count": 1, "rotations": packed([0, 0, 0, 1], "<i2"), **arrays}
    return {"scatter": {"groups": [group | changes]}}


@pytest.mark.parametrize(
    ("prop", "version", "words"),
    [
        (scatter(count=2), 2, ".scatter.groups[0].positions: must be base64 with 3 numbers"),
        (scatter(count=1.5), 2, ".scatter.groups[0].count: must be a whole number"),
        (scatter(scales="?"), 2, ".scatter.groups[0].scales: must be base64"),
        (scatter(scales=packed([np.nan])), 2, ".scatter.groups[0].scales: must have only numbers"),
        (scatter(rotations=packed([0] * 4, "<i2")), 2, ".scatter.groups[0].rotations: must not"),
        (scatter(model="../a.glb"), 2, ".scatter.groups[0].model: must be a .glb file"),
        ({"scatter": scatter()["scatter"] | {"sea": 0}}, 2, ".scatter.sea: must be the index"),
        ({"light": {"type": "neon"}}, 2, ".light.type: must be"),
        ({"light": {"type": "point", "intensity": -1}}, 2, ".light.intensity: must be"),
        ({"camera": {"type": "perspective", "yfov": 0}}, 2, ".camera.yfov: must be"),
        (BOX | {"parts": [{"clip": "Fan"}]}, 2, ".parts: needs a model"),
        ({"extras": 3}, 2, ".extras: must be"),
        (BOX | {"extras": {}}, 1, '.extras: needs "version": 2'),
    ],
)
def test_a_bad_value_is_named_by_the_runtime_and_the_extension(tmp_path, prop, version, words):
    player.write_map(tmp_path, {"a": prop}, version=version)
    with pytest.raises(SwaykitError) as raised:
        map_file.read(tmp_path / "untitled.map.json")
    assert f"props.a{words}" in str(raised.value)
    assert player.attempt(tmp_path)["error"].startswith(f"untitled.map.json: props.a{words}")
