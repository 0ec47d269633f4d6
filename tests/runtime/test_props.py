import json

import build
import maps
import numpy as np
import player
import pytest
from outside import ROOT

from swaykit.addon.errors import SwaykitError
from swaykit.addon.formats.map import map_file as map_files
from swaykit.addon.scene.pipeline import map_props

BOX = {"shape": {}}
WAVE = {"amplitude": 0.4, "wavelength": 7, "periodSeconds": 3, "direction": [2, -1]}
SEAS = [{"waves": [WAVE | {"phaseRadians": 1}, {}], "center": [3, 1], "size": [4, 2], "level": 2}]
FLOATING = {"boat": BOX | {"idleMotion": {"kind": "float", "seed": 1, "height": 1}, "sea": 0}}
HEIGHT = "(map) => matrices(map).boat[13]"


def random_prop(random, earlier):
    def some(count, size=3):
        return random.uniform(-size, size, count).tolist()

    turn = random.normal(size=4)
    prop = BOX | {"position": some(2), "rotation": (turn / np.linalg.norm(turn)).tolist()}
    prop["scale"] = (random.uniform(0.5, 2, 3) * random.choice([1, 1, -1], 3)).tolist()
    motion = {"pivot": some(3), "seed": some(1)[0], "periodSeconds": random.uniform(1, 5)}
    peaks = some(3, random.choice([0.3, 2]))
    if (kind := random.integers(3)) == 0:
        prop["idleMotion"] = motion | {"kind": "sway", "axis": some(3), "angleRadians": peaks[0]}
    elif kind == 1:
        named = dict(zip(("height", "rollRadians", "pitchRadians"), peaks, strict=True))
        prop |= {"idleMotion": motion | named | {"kind": "float"}}
        prop |= {"sea": 0} if random.integers(2) else {}
    floats = [k for k, prop in earlier.items() if prop.get("idleMotion", {}).get("kind") == "float"]
    if floats and (link := random.choice(["", "", "base", "parent"])):
        prop[str(link)] = str(random.choice(floats))
    return prop


def test_random_props_follow_the_documented_formulas(tmp_path):
    random, entries = np.random.default_rng(8), {}
    for number in range(80):
        entries[f"p{number}"] = random_prop(random, entries)
    player.write_map(tmp_path, dict(reversed(entries.items())), seas=SEAS)
    layout = map_files.read(tmp_path / "untitled.map.json")
    times = [0, 1.234, 86400.5]
    for t, found in zip(times, player.over(tmp_path, times, "matrices"), strict=True):
        for key in entries:
            assert player.matrix(found[key]) == pytest.approx(maps.world(layout, key, t), abs=1e-4)


def test_the_drawn_sea_is_the_one_that_props_float_on(tmp_path):
    player.write_map(tmp_path, {}, seas=SEAS)
    (sea,) = map_files.read(tmp_path / "untitled.map.json")["seas"]
    read = "({seas: [sea]}) => [...sea.geometry.clone().translate(...sea.position).attributes.position.array]"  # noqa: E501
    points = np.reshape(player.over(tmp_path, [1.7], read), (-1, 3))
    assert np.ptp(points, axis=0)[[0, 2]] == pytest.approx((4, 2))
    heights = [2 + maps.surface(sea, x, z, 1.7)[0] for x, _, z in points]
    assert points[:, 1] == pytest.approx(heights, abs=1e-5)


def test_copies_are_drawn_as_blender_shows_them(scene, tmp_path):
    rig = build.tail(moving=False, wind=3)
    skin = build.skin(rig)
    first = build.lopsided("First")
    copies = [first, *(build.link(name, first.data) for name in ("Second", "Mirrored"))]
    for number, obj in enumerate(copies):
        obj.location, obj.scale.x = (3 * number, 2, 1), (-2 if number == 2 else 1)
        build.idle(obj, "sway", angleRadians=0.5)
    map_props.mark(scene, [rig, *copies])
    maps.export(tmp_path)
    frames = [1, 20, 41]
    drawn = player.over(tmp_path, (np.array(frames) - 1) / 24, "vertices")
    for frame, points in zip(frames, drawn, strict=True):
        scene.frame_set(frame)
        assert maps.cloud_gap(player.in_blender(points), maps.shown_vertices(skin, *copies)) < 1e-3


def test_the_timeline_pauses_resumes_and_seeks(tmp_path):
    player.write_map(tmp_path, FLOATING, seas=SEAS)
    script = f"""
        const height = {HEIGHT}, plain = [1, 1, 1.5, 0.25].map((t) => at(t, height));
        const found = [at(1, height)];
        map.timeline.paused = true;
        found.push(at(7, height));
        map.timeline.paused = false;
        found.push(at(7.5, height));
        map.timeline.seek(0);
        map.update(100);
        return [plain, [...found, at(100.25, height)]];
    """
    plain, found = player.run(tmp_path, script)
    assert found == plain
    assert len(set(plain)) == 3


def test_reduced_motion_holds_props_and_the_sea_at_rest(tmp_path):
    player.write_map(tmp_path, FLOATING, seas=SEAS)
    read = f"(map) => [({HEIGHT})(map), map.seas[0].geometry.attributes.position.getY(3)]"
    assert all(player.over(tmp_path, [1], read)[0])
    assert player.over(tmp_path, [1, 2], read, "map.reducedMotion = true") == [[0, 0], [0, 0]]


def test_colliders_are_data_and_stay_at_rest(tmp_path):
    collider = {"shape": "sphere", "radius": 2, "offset": [0, 1, 0]}
    boat = FLOATING["boat"] | {"collider": collider, "position": [4, 5], "scale": [3, 3, 3]}
    player.write_map(tmp_path, {"boat": boat}, seas=SEAS)
    ((found,),) = player.over(tmp_path, [1], "(map) => map.colliders")
    assert (found["prop"], found["shape"], found["radius"]) == ("boat", "sphere", 2)
    assert found["matrix"]["elements"][12:15] == [4, 3, 5]


def test_defaults_are_those_of_the_extension(tmp_path):
    entries = {kind: BOX | {"idleMotion": {"kind": kind}} for kind in ("float", "sway")}
    player.write_map(tmp_path, entries)
    found = player.run(tmp_path, "return [...map.props.values()].map((prop) => prop.entry)")
    expected = map_files.read(tmp_path / "untitled.map.json")["props"].values()
    for ours, theirs in zip(found, json.loads(json.dumps(list(expected))), strict=True):
        assert theirs["idleMotion"].pop("seed") is None
        motion = theirs.pop("idleMotion")
        assert motion == {key: ours["idleMotion"][key] for key in motion}
        assert theirs == {key: ours[key] for key in theirs}


def test_the_sample_of_version_1_plays_with_a_byte_order_mark(scene, tmp_path):
    map_props.mark(scene, [build.lopsided("Boat")])
    maps.export(tmp_path)
    sample = (ROOT / "tests/samples/map-v1.json").read_text()
    (tmp_path / "old #1.map.json").write_text(sample, "utf-8-sig", newline="\r\n")
    (found,) = player.over(tmp_path, [2], "matrices", name="old #1.map.json")
    for key in ("boat", "crate", "lamp"):
        expected = maps.world(json.loads(sample), key, 2)
        assert player.matrix(found[key]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("prop", "more", "words"),
    [
        (BOX, {"version": 3}, "version: must be 1 or 2, and is 3; this map needs a newer runtime"),
        (BOX | {"scale": [1, 2]}, {}, "props.a.scale: must be 3 numbers"),
        (BOX | {"rotation": [0, 0, 0, 0]}, {}, "props.a.rotation: must not be all 0"),
        (BOX | {"idleMotion": {"kind": "spin"}}, {}, "props.a.idleMotion.kind: must be one of"),
        (BOX | {"colour": 1}, {}, "props.a.colour: unknown key"),
        (BOX | {"parent": "a"}, {}, "props.a: is carried by itself"),
        (BOX | {"base": "constructor"}, {}, 'props.a.base: no prop has the id "constructor"'),
        (BOX | {"sea": 0}, {}, "props.a.sea: must be the index"),
        (BOX, {"seas": [{"waves": [{"wavelength": 0}]}]}, "seas[0].waves[0].wavelength: must be"),
        ({"model": "../a.glb"}, {}, "props.a.model: must be a .glb file in the map's folder"),
        ({}, {}, "props.a: needs either a model or a shape"),
    ],
)
def test_a_bad_value_is_named_and_the_extension_refuses_it_too(tmp_path, prop, more, words):
    player.write_map(tmp_path, {"a": prop}, **more)
    with pytest.raises(SwaykitError):
        map_files.read(tmp_path / "untitled.map.json")
    assert player.attempt(tmp_path)["error"].startswith(f"untitled.map.json: {words}")


def test_a_missing_or_broken_file_is_named(tmp_path):
    assert "untitled.map.json (HTTP 404)" in player.attempt(tmp_path)["error"]
    player.write_map(tmp_path, {"a": {"model": "gone.glb"}})
    error = player.attempt(tmp_path)["error"]
    assert error.startswith("untitled.map.json: props.a.model: cannot load")
    assert error.endswith("gone.glb (HTTP 404)")
    (tmp_path / "gone.glb").write_bytes(b"not a model")
    assert "props.a.model: cannot load" in player.attempt(tmp_path)["error"]


def test_the_viewer_serves_nothing_outside_its_folder(tmp_path):
    (tmp_path / "export").mkdir()
    player.write_map(tmp_path, {})
    assert "HTTP 404" in player.attempt(tmp_path / "export", name="../untitled.map.json")["error"]
