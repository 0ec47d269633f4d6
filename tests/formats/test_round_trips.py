"""Any valid file, saved in any usual way, reads as what it says."""

import json
import random

import bpy
import build
import jsonschema
import numpy as np
import pytest
from damage import TIMES, mutated
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from outside import ROOT

from swaykit.addon.errors import SwaykitError, nearest
from swaykit.addon.formats import setup_file
from swaykit.addon.formats.gltf import vrm_springs
from swaykit.addon.formats.gltf.document import Document
from swaykit.addon.formats.map import map_file
from swaykit.addon.formats.preset_library import RIG_SPECIFIC, SPRINGS, Library
from swaykit.addon.formats.validation import Checker
from swaykit.addon.motion.settings import COLLIDER, IDLE, SPRING, WAVE
from swaykit.addon.scene.load import open_file, scene_setup
from swaykit.addon.scene.stored import settings as stored

MAP = json.loads((ROOT / "tests/samples/map-v1.json").read_bytes())

examples = settings(max_examples=20 * TIMES, suppress_health_check=list(HealthCheck))
names = st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=12)
ways = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


def save(data, path, way):
    encoding, newline, escaped = way
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, indent="\t", ensure_ascii=escaped), encoding, newline=newline)
    return path


def value_of(setting):
    """Numbers have few enough digits for Blender to keep them."""
    number = st.floats(*np.clip(setting.limits, -1e6, 1e6).tolist()).map(
        lambda number: float(f"{number:.5g}") * (abs(number) > 1e-6)
    )
    if setting.kind in ("vector", "direction"):
        numbers = st.tuples(*[number] * len(setting.default))
        if setting.is_range:
            return numbers.map(lambda pair: tuple(sorted(pair)))
        return numbers.filter(any) if setting.kind == "direction" else numbers
    if setting.kind == "choice":
        return st.sampled_from(setting.choices)
    colors = st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}")
    return {"number": number, "switch": st.booleans(), "color": colors}[setting.kind]


def some(declared, **fixed):
    kind = next(iter(fixed.values()), None)
    optional = {
        key: value_of(setting)
        for key, setting in declared.items()
        if key not in (*RIG_SPECIFIC, *fixed) and kind in (setting.only_for or [kind])
    }
    return st.fixed_dictionaries(
        {key: st.just(value) for key, value in fixed.items()}, optional=optional
    )


idles = some(IDLE, kind="float") | some(IDLE, kind="sway")
colliders = st.one_of(
    some(COLLIDER, shape=shape) for shape in ("sphere", "capsule", "box", "plane")
)
entries = st.fixed_dictionaries(
    {"spring": some(SPRING)},
    optional={
        "idleMotion": idles,
        "collider": colliders,
        "sea": st.fixed_dictionaries({"waves": st.lists(some(WAVE), max_size=2)}),
    },
)


@examples
@given(name=names, first=entries, entry=entries, way=ways)
def test_a_setup_replaces_whatever_was_there(scene, tmp_path, name, first, entry, way):
    scene = open_file.new_empty_file()
    scene.swaykit.preview = False
    build.link(name)
    build.load({name: first})
    path = save({"objects": {name: entry}}, tmp_path / "мои файлы/a b.json", way)
    bpy.ops.swaykit.load_setup(filepath=str(path))
    expected, found = setup_file.read(path).objects[name], scene_setup.setup_of(scene).objects[name]
    assert vars(found) | {"placement": None, "meshes_are_land": None} == vars(expected)
    assert found.spring.items() >= entry["spring"].items()


@examples
@given(name=names, values=some(SPRING), way=ways)
def test_a_preset_of_any_name_gives_back_its_settings(tmp_path_factory, name, values, way):
    library = Library(SPRINGS, tmp_path_factory.mktemp("my presets"))
    values = setup_file.spring_defaults(values.get("fabric", "none")) | values
    library.save(name, values)
    (path,) = library.user_folder.rglob("*.json")
    save(json.loads(path.read_bytes()), path, way)
    read = library.spring(name).settings
    assert library.own() == [name]
    assert setup_file.spring_defaults(read.get("fabric", "none")) | read == values


@examples
@given(name=names, place=some(map_file.TRANSFORM), shape=some(map_file.SHAPE), idle=idles, way=ways)
def test_a_prop_is_imported_where_its_map_says(scene, tmp_path, name, place, shape, idle, way):
    scene = open_file.new_empty_file()
    scene.swaykit.preview = False
    layout = {"version": 2, "props": {name: place | {"shape": shape, "idleMotion": idle}}}
    bpy.ops.swaykit.import_map(filepath=str(save(layout, tmp_path / "私の 地図.map.json", way)))
    (obj,), (x, z) = scene.objects, place.get("position", (0, 0))
    assert obj.swaykit_prop_id == name
    assert obj.location[:] == pytest.approx((x, -z, place.get("elevation", 0)))
    plain = {
        key: value for key, value in idle.items() if key not in ("pivot", "axis", "gustDirection")
    }
    assert stored.idle_settings(obj).items() >= plain.items()


@examples
@given(values=some({key: SPRING[key] for key in ("stiffness", "damping", "gravity")}))
def test_a_live_spring_is_read_as_the_spring_that_it_was(values):
    spring, document = setup_file.spring_defaults("none") | values, Document()
    assume(spring["damping"] < 5000)  # Past that, a joint keeps less than 1% of its speed.
    document.json["nodes"] = [{}, {}]
    joints = [{"node": 0} | vrm_springs.joint_of(spring, 0.25, 0), {"node": 1}]
    vrm_springs.write(document, [], [vrm_springs.Chain("Tail", joints, [])])
    checker = Checker()
    _, (chain,) = vrm_springs.read(json.loads(json.dumps(document.json)), checker)
    read = vrm_springs.spring_of(chain.joints[0], 0.25)
    assert not checker.faults
    found = read["stiffness"], read["damping"], read["gravity"] - read["buoyancy"]
    assert found == pytest.approx(
        [spring[key] for key in ("stiffness", "damping", "gravity")], 1e-4, 1e-9
    )


def test_the_map_reader_takes_nothing_that_its_schema_refuses(tmp_path):
    schema, taken = jsonschema.Draft202012Validator(map_file.schema()), 0
    for seed in range(300 * TIMES):
        data = mutated(MAP, random.Random(seed))
        (tmp_path / "a.json").write_text(json.dumps(data))
        try:
            map_file.read(tmp_path / "a.json")
        except SwaykitError:
            continue
        taken += 1
        assert schema.is_valid(data), seed
    assert taken > 30


def test_an_index_may_be_written_with_a_point(tmp_path):
    """As in JSON Schema and the runtime."""
    (tmp_path / "a.json").write_text(json.dumps(MAP).replace('"sea": 0', '"sea": 0.0'))
    assert repr(map_file.read(tmp_path / "a.json")["props"]["boat"]["sea"]) == "0"


def test_the_nearest_of_many_names_is_found():
    bones = [f"{part}.{number:03}" for part in ("Tail", "Hair", "Cape") for number in range(999)]
    assert nearest("hiar.512", bones).endswith('"Hair.512"')
