"""A program that was written against a release goes on working."""

import json
import runpy

import build
import maps
import player
import pytest
from clips import bone_action, ramp, two_bones
from outside import ROOT

pytestmark = pytest.mark.every_version

SAMPLES = ROOT / "tests/samples"


@pytest.fixture(params=sorted(SAMPLES.glob("interface-*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_bytes())


def still_holds(fact, before, now):
    """Lists of choices may grow, and ranges may widen. All else stays."""
    if fact == "items":
        return all(item in now for item in before)
    if fact == "range":
        return now[0] <= before[0] and now[1] >= before[1]
    return now == before or (fact == "animatable" and now)


def test_every_operator_argument_property_enum_item_and_flag_is_still_there(scene, released):
    present = runpy.run_path(SAMPLES / "list_interface.py")["list_interface"]()
    released = {name: facts for name, facts in released.items() if not name.startswith("runtime ")}
    assert released.keys() - present.keys() == set()
    changed = [
        (name, fact, before, present[name].get(fact))
        for name, facts in released.items()
        for fact, before in facts.items()
        if fact not in present[name] or not still_holds(fact, before, present[name][fact])
    ]
    assert changed == []


def test_every_documented_member_of_the_runtime_is_still_there(scene, released, tmp_path):
    rig = two_bones()
    build.skin(rig)
    bone_action(rig, "Walk", {("a", "location"): ramp((2, 0, 0))})
    settings = {"animators": [{"action": "Walk"}], "prop": {}, "collider": {"shape": "sphere"}}
    build.load({"Rig": settings})
    maps.export(tmp_path)
    types = {
        name.removeprefix("runtime "): facts["type"]
        for name, facts in released.items()
        if name.startswith("runtime ")
    }
    script = f"""
        const [prop] = map.props.values(), [animator] = prop.animators;
        return [{", ".join(types)}].map((member) => (member === null ? "null" : typeof member));
    """
    assert dict(zip(types, player.run(tmp_path, script), strict=True)) == types


def test_the_runtime_loads_models_with_the_loader_that_it_is_given(scene, tmp_path):
    build.load({build.cube().name: {"prop": {}}})
    maps.export(tmp_path)
    script = """
        const loader = { parseAsync: () => Promise.reject(new Error("the game's loader")) };
        return runtime.loadMap(address, { loader });
    """
    assert "the game's loader" in player.attempt(tmp_path, script)["error"]
