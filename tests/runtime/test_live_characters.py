"""Live springs on the fox and the mannequin, against Blender's bakes from the same run."""

import json

import live
import numpy as np
import player
import pytest
import wardrobe
from build import gap
from glb import Glb
from live import FOX, MANNEQUIN
from outside import validator_errors

pytestmark = pytest.mark.slow

LEGS = [["pelvis", f"thigh.{side}", f"calf.{side}", f"foot.{side}"] for side in "lr"]
VIOLENT = ["run", "fight_kick", "crouch", "dash", "air_land"]

# These are the frames of each sixth of a second, so that all rates meet at those times.
RATES = """{
    60: Array(10).fill(1 / 60),
    30: Array(5).fill(1 / 30),
    144: Array(24).fill(1 / 144),
    uneven: [0.004, 0.051, 0.0161, 0.0009, 0.033, 0.02, 1 / 6 - 0.125],
}"""


def test_the_foxs_tail_is_within_a_centimeter_of_the_bake_on_all_clips(characters):
    gaps = live.gaps(characters / "once" / FOX, characters / "live" / FOX, 30, "Tail")
    assert len(gaps) == 14
    assert max(gaps.values()) < 0.01
    assert live.schema_errors(characters / "live" / FOX) == []
    assert validator_errors(characters / "live" / FOX) == []


def test_the_foxs_clips_loop_as_their_bakes_do(characters):
    """The bake of Rest Pose goes on from the idle's swing, and is steered back to that."""
    gaps = live.gaps(characters / "baked" / FOX, characters / "live" / FOX, 30, "Tail", loop=True)
    assert {clip for clip in gaps if gaps[clip] >= 0.01} <= {"Rest Pose"}


def test_the_skirt_sits_down_within_two_centimeters_of_the_bake(characters):
    files = characters / "baked" / MANNEQUIN, characters / "live" / MANNEQUIN
    assert live.gaps(*files, 24, "J_Sec", arm=0.1)["sit_down"] < 0.02
    assert live.schema_errors(files[1]) == []


def in_game(path, clips, frames, options="{}", each=""):
    """Map each clip to its nodes' world matrices under a game's mixer, after each of `frames`."""
    script = f"""
        const played = {{}};
        for (const clip of {json.dumps(clips)}) {{
          const {{ gltf, model, nodes, update, places }} = await game(clip, {options});
          const {{ duration }} = gltf.animations.find((one) => one.name === clip);
          const read = () => places() && nodes.map((node) => [...node.matrixWorld.elements]);
          update(0);
          played[clip] = [read()];
          for (let time = 0; time < duration - 1e-3; played[clip].push(read())) {{
            for (const seconds of {frames}) {{
              time += seconds;
              {each};
              update(seconds);
            }}
          }}
        }}
        return played;
    """
    found = player.run(path.parent, script, name=path.name, springs=False)
    return {
        clip: np.reshape(own, (len(own), -1, 4, 4)).swapaxes(2, 3) for clip, own in found.items()
    }


def test_a_games_own_mixer_sits_the_skirt_down_as_the_bake_does(characters):
    baked = Glb(characters / "baked" / MANNEQUIN)
    names = [name for name in baked.numbers if "Skirt" in name]
    played = in_game(characters / "live" / MANNEQUIN, ["sit_down"], [1 / 24])["sit_down"]
    expected = live.keyed(baked, "sit_down", np.arange(len(played)) / 24, names)
    found = played[:, [baked.numbers[name] for name in names]]
    assert gap(found[..., :3, 3], expected[..., :3, 3]) < 0.02


def violent_poses(path, fps):
    """Return world matrices, as the runtime plays the clips, or else a game's mixer at `fps`."""
    if fps:
        played = in_game(path, VIOLENT, [1 / fps] * (7 if fps > 30 else 1))
    else:
        played = live.played(path, {clip: live.frames_of(Glb(path), 30)[clip] for clip in VIOLENT})
    return np.concatenate(list(played.values()))


@pytest.mark.parametrize("fps", [None, 30, 144])
def test_live_cloth_keeps_the_bakes_limits_of_penetration(characters, rigs, fps):
    """The limits are those of tests/scene/test_real_characters.py."""
    checker = wardrobe.cloth_check(rigs.parent)

    def probe_of(path):
        return checker.Probe(checker.Model(path), "Skirt", ["Body"], ["thigh", "calf"], LEGS)

    by_hand, one_click = (characters / kind / MANNEQUIN for kind in ("live", "auto"))
    assert not any(map(probe_of(by_hand).outside, violent_poses(by_hand, fps)))
    probe, poses = probe_of(one_click), violent_poses(one_click, fps)
    assert np.mean([probe.depths(pose).max() > 0.02 for pose in poses]) <= 0.08
    assert np.mean([bool(probe.outside(pose)) for pose in poses]) <= 0.03


@pytest.mark.parametrize(("name", "clips"), [(FOX, None), (MANNEQUIN, ["sit_down", "idle"])])
def test_every_frame_rate_gives_the_same_motion(characters, name, clips):
    """The game also carries the model along, and turns it."""
    path = characters / "live" / name
    clips = clips or list(Glb(path).clips)
    each = "model.position.z = 2 * time; model.rotation.y = time"
    script = f"return Object.values({RATES})"
    rates = player.run(path.parent, script, name=name, springs=False)
    first, *others = (in_game(path, clips, frames, each=each) for frames in rates)
    for other in others:
        for clip in clips:
            assert gap(other[clip][..., :3, 3], first[clip][..., :3, 3]) < 0.01, clip


def test_a_model_that_grows_from_nothing_ends_up_with_the_same_cloth(characters):
    script = """
        const grown = [];
        for (const size of [1, 0, 0.01, 0.6]) {
          const { model, update, places } = await game(null);
          for (let frame = 0; frame < 300; frame++) {
            model.scale.setScalar(Math.min(size + frame / 20, 1));
            update(1 / 60);
          }
          grown.push(places());
        }
        return grown;
    """
    whole, *grown = player.run(characters / "live", script, name=MANNEQUIN, springs=False)
    assert gap(grown, np.array(whole)) < 0.01


def test_a_time_has_one_pose_however_the_map_got_there(characters):
    script = f"""
        const prop = map.props.get("model"), pose = () => Object.values(matrices(map)).flat();
        prop.play("run");
        map.timeline.seek(0);
        const poses = Object.values({RATES}).map((frames) => {{
          let time = 0;
          map.update(0);
          for (let sixth = 0; sixth < 7; sixth++) {{
            for (const seconds of frames) map.update((time += seconds));
          }}
          return at(1.21, pose);
        }});
        at(4, pose);
        return [...poses, at(1.21, pose), at(0.1, pose) && at(1.21, pose), at(0.9, pose)];
    """
    *same, other = np.array(player.run(characters / "live", script, name=MANNEQUIN))
    assert np.ptp(same, axis=0).max() < 1e-9
    assert np.abs(other - same[0]).max() > 0.1


@pytest.mark.parametrize("name", [FOX, MANNEQUIN])
def test_live_springs_make_no_garbage(characters, name):
    before = """
        const { model, springs } = await game(null, { givesMixer: false });
        for (const own of [springs, map.props.get("model").springs]) {
          own.wind.set(1, 0, 0);
          own.sleepBeyond(new three.Object3D(), 100);
          own.addCollider(new three.Object3D(), { shape: "plane" });
        }
    """
    rounds = player.garbage(
        characters / "live", before, "springs.update(1 / 256)", name=name, step=1 / 256
    )
    assert np.median(rounds) < 20, rounds  # The caller's own argument is 16 bytes.
