"""Live springs in the runtime, beside the bake of the same scene."""

import json

import bpy
import jsonschema
import numpy as np
import player
from glb import Glb
from outside import ROOT

from swaykit.addon.progress import finish
from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.export.export import export
from swaykit.addon.scene.export.output import Output

EXTENSION = "SWAYKIT_springs"
FOX, MANNEQUIN = "fox-animations.glb", "dressed-mannequin.glb"
CHARACTERS = {
    f"rigs/{FOX}": "rigs/fox.setup.json",
    f"characters/{MANNEQUIN}": "characters/dressed-mannequin.setup.json",
}

_PLAY = """
    const prop = map.props.get("model"), matrix = new three.Matrix4(), played = {};
    for (const [clip, times] of Object.entries(TIMES)) {
      prop.play(clip, { loop: LOOP });
      map.timeline.seek(0);
      played[clip] = times.map((time) => at(time, () =>
        prop.figure.nodes.map((_, node) => [...prop.getNodeMatrix(node, matrix).elements])));
      map.update(0);
    }
    return played;
"""


def export_both(folder, output=None, **options):
    """Export the scene as baked.glb and live.glb, and return the latter's warnings."""
    options = {"loop": False} | options
    for name in ("baked", "live"):
        chosen = Options(live_springs=name == "live", **options)
        result = finish(
            export(bpy.context.scene, folder / f"{name}.glb", chosen, output=output or Output())
        )
    return [problem.text for problem in result.warnings]


def schema_errors(path):
    schema = json.loads((ROOT / f"docs/{EXTENSION}.schema.json").read_bytes())
    errors = jsonschema.Draft202012Validator(schema).iter_errors(
        Glb(path).json["extensions"][EXTENSION]
    )
    return [error.message for error in errors]


def frames_of(glb, fps):
    """Map each clip to the seconds of its frames."""
    lengths = {clip: max(keys[0][-1] for keys in own.values()) for clip, own in glb.clips.items()}
    return {
        clip: (np.arange(round(float(length) * fps) + 1) / fps).tolist()
        for clip, length in lengths.items()
    }


def played(path, times, loop=False):
    """Map each clip to its nodes' world matrices (times, nodes, 4, 4), as the runtime plays it."""
    script = _PLAY.replace("TIMES", json.dumps(times)).replace("LOOP", json.dumps(loop))
    found = player.run(path.parent, script, name=path.name)
    return {
        clip: np.reshape(own, (len(own), -1, 4, 4)).swapaxes(2, 3) for clip, own in found.items()
    }


def keyed(glb, clip, times, names):
    """Return the world matrices (times, names, 4, 4) that a file's keys give."""
    return np.array([[glb.world(clip, glb.numbers[name], t) for name in names] for t in times])


def gaps(baked, live, fps, part="", arm=0, loop=False):
    """Map each clip to the farthest that a live node with `part` in its name is from the bake.

    The points at `arm` along each of a node's axes count too.
    """
    expected, numbers = Glb(baked), Glb(live).numbers
    names = [name for name in expected.numbers if part in name]
    points = np.vstack([np.eye(3, 4) * arm, np.ones(4)])
    # A loop's last frame is its first again.
    times = {clip: own[: -1 if loop else None] for clip, own in frames_of(expected, fps).items()}
    found = {}
    for clip, matrices in played(live, times, loop).items():
        apart = matrices[:, [numbers[name] for name in names]] - keyed(
            expected, clip, times[clip], names
        )
        found[clip] = float(np.linalg.norm(apart @ points, axis=2).max())
    return found
