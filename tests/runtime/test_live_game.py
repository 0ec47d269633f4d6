"""What a game can do with live springs, on a model that it moves by itself."""

import json
import random

import build
import live
import numpy as np
import player
import pytest
from build import gap
from glb import Glb
from outside import ROOT

from swaykit.addon.formats.gltf.document import Document

# `tip` is in the model's own coordinates. The tail points along -Z, and is 1 m long.
GAME = """
    async function tail(options) {
      const own = await game(null, options);
      const last = own.model.getObjectByName("b2_Tip");
      own.tip = () => own.model.worldToLocal(last.getWorldPosition(new three.Vector3())).toArray();
      own.run = (frames, each = () => {}) => {
        for (let frame = 0; frame < frames; frame++) {
          each(frame);
          own.update(1 / 60);
        }
        return own.tip();
      };
      own.update(0);
      return own;
    }
"""


def export(folder, count=3, **spring):
    build.skin(build.tail(count=count, moving=False, **spring))
    live.export_both(folder)


def run(folder, script):
    return player.run(folder, GAME + script, name="live.glb", springs=False)


def test_the_games_wind_is_blenders_push(scene, tmp_path):
    export(tmp_path, stiffness=60)
    build.springs(rig := scene.objects["Rig"], ["b0", "b1", "b2"], stiffness=60, push=[9, 0, 4])
    x, y, z = build.play(rig, [1])[0, -1]
    script = "const own = await tail(); own.springs.wind.set(9, 4, 0); return own.run(300)"
    assert gap(run(tmp_path, script), (x, z, -y)) < 1e-3
    assert x > 0.05


@pytest.mark.parametrize(
    ("shape", "place"),
    [
        ({"shape": "plane"}, [0, -0.3, 0]),
        ({"shape": "box", "size": [4, 1, 4]}, [0, -0.8, 0]),
        ({"shape": "sphere", "radius": 200}, [0, -200.3, -0.9]),
        ({"shape": "capsule", "radius": 200, "length": 2}, [0, -201.3, -0.9]),
    ],
)
def test_a_collider_is_added_moved_and_removed_without_a_jump(scene, tmp_path, shape, place):
    export(tmp_path, stiffness=0, gravity=9.8, bounce=0, damping=6, maxAngleDegrees=180)
    script = f"""
        const [own, twin] = [await tail(), await tail()], floor = new three.Object3D();
        floor.position.fromArray({place}).y -= 1;
        const shake = (one) => one.run(10, (frame) => one.model.position.setZ(frame / 20));
        [own, twin].forEach(shake);
        const remove = own.springs.addCollider(floor, {json.dumps(shape)});
        const after = [own.run(5), twin.run(5)];
        own.run(120, () => own.springs.wind.set(0, 0, -8));
        const raised = own.run(400, (frame) => frame < 200 && floor.translateY(1 / 200));
        remove();
        own.springs.wind.set(0, 0, 0);
        return [...after, raised, own.run(400)];
    """
    with_one, without, raised, fallen = run(tmp_path, script)
    assert gap(with_one, without) < 5e-3
    assert raised[1] == pytest.approx(-0.3 + 0.02, abs=5e-3)
    assert fallen[1] == pytest.approx(-1, abs=1e-3)


def test_a_teleport_keeps_the_swing_and_a_reset_ends_it(scene, tmp_path):
    export(tmp_path, stiffness=30, damping=3, gravity=2)
    script = """
        const all = [await tail(), await tail(), await tail(), await tail()], rest = all[0].tip();
        const walk = (own) => (frame) => own.model.translateX(0.03);
        for (const own of all) own.run(12, walk(own));
        all[1].model.translateY(2).rotateY(2);
        all[1].springs.teleport();
        all[2].model.translateY(50);
        all[3].model.translateY(2);
        const tips = all.map((own) => own.run(8, walk(own)));
        all[0].springs.reset();
        return [rest, all[0].run(1), ...tips];
    """
    rest, reset, walked, teleported, leaped, whipped = run(tmp_path, script)
    assert gap(walked, rest) > 0.1
    assert gap([teleported, leaped], walked) < 1e-3
    assert gap(whipped, walked) > 0.1
    assert gap(reset, rest) < 1e-4


def test_a_loop_with_root_motion_starts_over_with_no_whip(scene, tmp_path):
    rig = build.tail(count=3, moving=False)
    build.skin(rig)
    build.dash(rig, (1, 25), (3, 0, 0))
    for key in (key for curve in build.curves(rig) for key in curve.keyframe_points):
        key.interpolation = "LINEAR"
    scene.frame_end = 25
    live.export_both(tmp_path, loop=True)
    script = """
        const own = await game("Scene", { loop: true }), trails = [[], []];
        const roots = [own.model, map.group].map((one) => one.getObjectByName("Rig"));
        for (let frame = 1; frame < 200; frame++) {
          own.update(1 / 50);
          map.update(frame / 50);
          for (const [i, root] of roots.entries()) {
            const tip = root.getObjectByName("b2_Tip").getWorldPosition(new three.Vector3());
            trails[i].push(tip.x - root.position.x);
          }
        }
        return trails;
    """
    trails = np.array(player.run(tmp_path, script, name="live.glb"))[:, 80:]
    assert trails.max() < -0.1
    assert np.ptp(trails) < 2e-3


def test_a_seek_keeps_the_gusts_and_a_slip_of_the_clock_holds_the_pose(scene, tmp_path):
    build.skin(build.tail(count=3, wind=20, flutter=0.5))
    live.export_both(tmp_path)
    script = """
        const tip = () => matrices(map)["model/b2 Tip"].slice(12, 15);
        map.props.get("model").play("Scene", { loop: false });
        for (let frame = 0; frame <= 230; frame++) map.update(frame / 10);
        const [played, slipped] = [tip(), at(22.995, tip)];
        map.timeline.seek(23);
        return [played, slipped, at(23, tip), at(24, tip)];
    """
    played, slipped, sought, later = player.run(tmp_path, script, name="live.glb")
    assert slipped == played
    assert gap(sought, played) < 1e-4
    assert gap(later, played) > 0.01


def test_springs_sleep_far_from_the_camera_while_the_mixer_goes_on(scene, tmp_path):
    export(tmp_path, gravity=9)
    script = """
        const own = await tail(), camera = new three.Object3D(), rest = own.tip(), seen = [];
        own.springs.sleepBeyond(camera, 10);
        for (const distance of [11, 9.5, 8]) {
          camera.position.y = distance;
          const tip = own.run(10, (frame) => own.model.position.setX(0.3 * Math.sin(frame)));
          seen.push([own.springs.isAsleep, tip.some((one, i) => Math.abs(one - rest[i]) > 1e-4)]);
        }
        own.springs.dispose();
        return [seen, own.run(30), own.mixer.time];
    """
    seen, disposed, seconds = run(tmp_path, script)
    assert seen == [[True, False], [True, False], [False, True]]
    assert gap(disposed, (0, 0, -1)) < 1e-5
    assert seconds == pytest.approx(1)


MISHAPS = {
    "a stall": "own.model.translateX(3); own.update(5)",
    "a hidden tab": "own.update(86400); own.update(1e15)",
    "no time": "for (const t of [NaN, -1, Infinity, undefined, 0]) own.update(t)",
    "no place": "own.model.position.x = NaN; own.run(3); own.model.position.x = 1",
    "no pose": "const q = own.model.getObjectByName('root').quaternion, x = q.x;"
    "q.x = NaN; own.springs.reset(); own.run(3); q.x = x; own.run(3);"
    "q.x = 1e200; own.run(3); q.x = x",
    "no wind": "own.springs.wind.x = NaN; own.run(3); own.springs.wind.x = 0",
    "no size": "own.model.scale.setScalar(0); own.run(3); own.model.scale.setScalar(1)",
    "no collider": "const ball = new three.Object3D(); ball.position.x = NaN;"
    "own.springs.addCollider(ball, { shape: 'sphere', radius: 0.7 })",
}


@pytest.mark.parametrize("gives_mixer", [True, False])
def test_no_mishap_of_the_game_breaks_the_springs(scene, tmp_path, gives_mixer):
    export(tmp_path, gravity=9)
    cases = (
        f"""{{
          const own = await tail({json.dumps({"givesMixer": gives_mixer})}), rest = own.tip();
          own.update = (seconds) => own.springs.update(seconds);
          {mishap};
          const bones = ["b0", "b1", "b2"].map((name) => own.model.getObjectByName(name));
          const isFinite = bones.every((bone) => bone.matrix.elements.every(Number.isFinite));
          found.push([isFinite, rest, own.run(240), own.run(6, () => own.model.translateX(0.05))]);
        }}"""
        for mishap in MISHAPS.values()
    )
    found = run(tmp_path, f"const found = []; {''.join(cases)} return found")
    for name, (is_finite, rest, settled, moved) in zip(MISHAPS, found, strict=True):
        assert is_finite, name
        assert gap(settled, rest) < 1e-3, name
        assert gap(moved, found[0][3]) < 1e-3, name
    assert gap(found[0][3], found[0][1]) > 0.05


def test_clones_swing_apart_and_their_memory_is_used_again(scene, tmp_path):
    export(tmp_path)
    script = """
        const { gltf, model, run } = await tail();
        const { clone } = await import("three/addons/utils/SkeletonUtils.js");
        const { loadLibrary } = await import("../../runtime/src/springs/library.js");
        const copy = clone(model), sizes = [], library = await loadLibrary();
        for (let round = 0; round < 60; round++) {
          const springs = await runtime.attachSprings(gltf, { model: copy });
          springs.wind.x = 20;
          springs.update(0.1);
          if (round < 59) springs.dispose();
          sizes.push(library.doubles.length);
        }
        const tip = copy.getObjectByName("b2_Tip").getWorldPosition(new three.Vector3());
        const plain = clone(copy), end = plain.getObjectByName("b2_Tip");
        const unsprung = end.getWorldPosition(new three.Vector3()).x;
        return [tip.x, Math.hypot(run(1)[0], unsprung), new Set(sizes).size];
    """
    blown, still, sizes = run(tmp_path, script)
    assert (blown > 0.05, abs(still) < 1e-6, sizes) == (True, True, 1)


def test_bad_calls_are_refused_by_name(scene, tmp_path):
    export(tmp_path)
    for script, message in {
        "springs.addCollider(model, {shape: 'sphere'})": "addCollider: shape.radius: must be",
        "springs.addCollider({}, {shape: 'plane'})": "addCollider: object: must be an Object3D",
        "springs.sleepBeyond(model)": "sleepBeyond: distance: must be a number",
        "await runtime.attachSprings(gltf, {model: new three.Group()})": "is not in the model",
    }.items():
        whole = f"const {{ gltf, model, springs }} = await game(); {script}"
        assert message in player.attempt(tmp_path, whole, "live.glb")["error"]
    assert "--springs live" in player.attempt(tmp_path, "await game()", "baked.glb")["error"]


def everything(folder):
    """Export a rig that has every key of the extension, and return its document."""
    rig = build.tail(count=3, moving=False)
    build.skin(rig)
    build.cube("Rock", location=(0, 1, -1))
    build.cube("Body", location=(1, 0, 0))
    build.link("Post", location=(0, 0.9, 0))
    solids = {"Rock": {"shape": "mesh"}, "Body": {"shape": "mesh", "deforms": True}}
    solids["Leg"] = {"shape": "capsule", "parent": "Rig", "bone": "root", "offset": [1, 0, 0]}
    spring = {"colliders": list(solids), "center": "object"}
    springs = {
        "b0": spring | {"links": ["b1"]},
        "b1": spring | {"rope": True, "pin": {"target": "Post"}},
    }
    build.load(
        {name: {"collider": solid} for name, solid in solids.items()}
        | {"Rig": {"springs": springs}}
    )
    live.export_both(folder)
    return Document(folder / "live.glb")


DAMAGE = {
    ("version",): (2, "version: must be 1, and is 2; this file needs a newer runtime"),
    ("rigs", 0, "springs", 1, "parent"): (
        1,
        "rigs[0].springs[1].parent: must be an earlier spring",
    ),
    ("rigs", 0, "springs", 0, "node"): (99, "rigs[0].springs[0].node: must be the index of one of"),
    ("rigs", 0, "springs", 0, "settings", "mass"): (
        "a",
        "rigs[0].springs[0].settings.mass: must be",
    ),
    ("rigs", 0, "links", 0): ([0, 0], "rigs[0].links[0]: must be two springs"),
    ("rigs", 0, "colliders", 0, "mesh", "corners", 4): (
        8,
        "rigs[0].colliders[0].mesh.corners[4]: must",
    ),
    ("rigs", 0, "colliders", 1, "mesh", "weights"): (
        [1],
        "rigs[0].colliders[1].mesh.weights: must have",
    ),
}


def test_a_damaged_extension_is_refused_by_name(scene, tmp_path):
    whole = everything(tmp_path)
    for (*path, last), (value, message) in DAMAGE.items():
        document = whole.copy()
        holder = document.json["extensions"][live.EXTENSION]
        for key in path:
            holder = holder[key]
        holder[last] = value
        (tmp_path / "bad.glb").write_bytes(document.to_glb())
        error = player.attempt(tmp_path, name="bad.glb")["error"]
        assert error.startswith(f"bad.glb: {live.EXTENSION}.{message}")


def paths_in(value, path=()):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:4])
        if isinstance(value, list)
        else ()
    )
    return [found for key, item in items for found in ([*path, key], *paths_in(item, (*path, key)))]


def test_no_damage_gets_past_the_checks_to_harm_the_solver(scene, tmp_path):
    """Each damaged copy is refused by name or plays, and a sound neighbor in memory is unharmed."""
    everything(tmp_path)
    extension, chance = (
        Glb(tmp_path / "live.glb").json["extensions"][live.EXTENSION],
        random.Random(1),
    )
    values = [None, -1, 0, 1, 2, 3, 0.5, 1e9, -1e9, 2**31, 1e300, "a", True, [], {}, [0], [[0, 1]]]
    changes = [[path, value] for path in paths_in(extension) for value in chance.sample(values, 3)]
    (tmp_path / "changes.json").write_text(json.dumps(changes))
    script = f"""
        const [own, twin] = [await game(), await game()], {{ extensions }} = own.gltf.parser.json;
        const sound = JSON.stringify(extensions.{live.EXTENSION}), outcomes = [];
        const blown = (one) => {{
          one.springs.wind.x = 9;
          for (let frame = 0; frame < 9; frame++) one.update(1 / 60);
          return one.places();
        }};
        const before = blown(twin);
        for (const [path, value] of await (await fetch(new URL("changes.json", address))).json()) {{
          extensions.{live.EXTENSION} = JSON.parse(sound);
          const above = ["{live.EXTENSION}", ...path.slice(0, -1)];
          above.reduce((holder, key) => holder[key], extensions)[path.at(-1)] = value;
          try {{
            const springs = await runtime.attachSprings(own.gltf);
            springs.update(0.04);
            outcomes.push(own.places().flat().every(Number.isFinite) ? "plays" : "NaN");
            springs.dispose();
          }} catch (error) {{
            const isNamed = error.message.includes("{live.EXTENSION}");
            outcomes.push(isNamed ? "refused" : `${{path}}: ${{error}}`);
          }}
        }}
        return [outcomes, before, blown(own)];
    """
    outcomes, before, after = run(tmp_path, script)
    assert set(outcomes) == {"plays", "refused"}
    assert np.array_equal(before, after)


def test_the_sample_of_version_1_plays():
    script = 'return at(1, matrices)["model/Bob"]'
    bob = player.matrix(player.run(ROOT / "tests/samples", script, name="springs-v1.gltf"))
    assert gap(bob[:3, 3], (9, -1, 0)) < 1e-3  # It was made level with its pivot, and hangs down.
