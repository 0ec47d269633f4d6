"""A lens, a cone and a texture's mapping move in the runtime as they do in Blender."""

import bpy
import build
import numpy as np
import player
import pytest
import scatters
import studio
from maps import export
from mathutils import Euler, Matrix, Vector

from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props

pytestmark = pytest.mark.every_version

FRAMES = np.array([1, 7, 20, 40])
UV = (0.3, 0.8)
TEXTURE = f"""(map) => {{
    let texture;
    map.group.traverse((one) => {{ texture ??= one.material?.map; }});
    if (texture.matrixAutoUpdate) texture.updateMatrix();
    const uv = new three.Vector2({UV[0]}, 1 - {UV[1]}).applyMatrix3(texture.matrix);
    return [uv.x, 1 - uv.y];
}}"""


def animate(how, obj, owner, goals):
    """Take some properties of `owner` from their values to `goals`, by keys or by tweens."""
    for name, goal in goals.items():
        if how == "keys":
            studio.key(owner, name, {1: np.array(getattr(owner, name)).tolist(), 25: goal})
    if how == "tweens":
        start = "data." if owner == obj.data else ""
        timing = {"startSeconds": 0, "durationSeconds": 1, "easing": "linear"}
        tweens = [timing | {"property": start + name, "to": goal} for name, goal in goals.items()]
        build.load({obj.name: {"tweens": tweens}})


def played_and_shown(folder, obj, read_played, read_shown, frames=FRAMES):
    map_props.mark(bpy.context.scene, [obj.parent or obj])
    assert studio.export(folder)[1] == []
    export(folder)
    played = np.array(player.over(folder, (frames - 1) / 24, read_played))
    shown = np.array(build.play(obj, frames.tolist(), read_shown))
    assert np.ptp(shown, axis=0).max() > 0.05
    return played, shown


def first(flag, read):
    """Return a script that reads the first object of the map that has a flag."""
    return (
        f"(map) => {{ const one = map.group.getObjectByProperty('{flag}', true); return {read} }}"
    )


@pytest.mark.parametrize("how", ["keys", "tweens"])
@pytest.mark.parametrize("is_part", [False, True])
@pytest.mark.parametrize(("kind", "name"), [("PERSP", "lens"), ("ORTHO", "ortho_scale")])
def test_a_camera_zooms(scene, tmp_path, how, is_part, kind, name):
    def projection(obj):
        graph = bpy.context.evaluated_depsgraph_get()
        return np.array(build.shown(obj).calc_matrix_camera(graph, x=1920, y=1080)).T.ravel()

    parent = build.lopsided("Tripod") if is_part else None
    obj = build.link("View", bpy.data.cameras.new("View"), parent=parent)
    obj.data.type = kind
    animate(how, obj, obj.data, {name: 20, "clip_start": 0.5, "clip_end": 60})
    read = first("isCamera", "[...one.projectionMatrix.elements]")
    # A tween runs straight in glTF's angle, and in Blender's lens, so only its ends agree.
    frames = FRAMES[[0, -1]] if (how, kind) == ("tweens", "PERSP") else FRAMES
    played, shown = played_and_shown(tmp_path, obj, read, projection, frames)
    assert played == pytest.approx(shown, abs=1e-3)


@pytest.mark.parametrize("how", ["keys", "tweens"])
@pytest.mark.parametrize("goals", [{"spot_size": 2}, {"spot_blend": 0.9}, {"cutoff_distance": 5}])
def test_a_spot_lights_cone_and_range_change(scene, tmp_path, how, goals):
    def shape(obj):
        light = build.shown(obj).data
        return light.spot_size / 2, light.spot_blend, light.cutoff_distance

    obj = build.link("Lamp", bpy.data.lights.new("Lamp", "SPOT"))
    obj.data.use_custom_distance = True
    animate(how, obj, obj.data, goals)
    read = first("isLight", "[one.angle, one.penumbra, one.distance]")
    played, shown = played_and_shown(tmp_path, obj, read, shape)
    assert played == pytest.approx(shown, abs=1e-3)


def mapped(mapping):
    """Return where a Mapping node takes `UV` on the frame that is shown."""
    location, rotation, scale = (socket.default_value for socket in mapping.inputs[1:])
    return (Matrix.LocRotScale(location, Euler(rotation), scale) @ Vector((*UV, 0)))[:2]


def test_a_texture_scrolls_turns_and_stretches(scene, tmp_path):
    obj, mapping = studio.textured()
    for name, goal in (("Location", (1, 0.4, 0)), ("Rotation", (0, 0, 0.6)), ("Scale", (3, 2, 1))):
        animate("keys", obj, mapping.inputs[name], {"default_value": goal})
    played, shown = played_and_shown(tmp_path, obj, TEXTURE, lambda _: mapped(mapping))
    assert played == pytest.approx(shown, abs=1e-3)


def test_playing_materials_and_lights_makes_no_garbage(scene, tmp_path):
    crate, mapping = studio.textured()
    shader = crate.active_material.node_tree.nodes["Principled BSDF"]
    lamp = build.link("Lamp", bpy.data.lights.new("Lamp", "SPOT"))
    animate("keys", crate, mapping.inputs["Rotation"], {"default_value": (0, 0, 0.6)})
    animate("keys", crate, shader.inputs["Roughness"], {"default_value": 0.9})
    animate("keys", lamp, lamp.data, {"energy": 3, "spot_size": 2})
    map_props.mark(scene, scene.objects)
    export(tmp_path)
    rounds = player.garbage(tmp_path)
    assert np.median(rounds) < 20, rounds  # The caller's own argument is 16 bytes.


@pytest.mark.parametrize("kind", ["sea", "scatter"])
def test_the_texture_of_a_sea_or_a_scatter_scrolls_and_comes_back(scene, tmp_path, kind):
    surface, mapping = studio.textured("Surface", size=6)
    animate("keys", surface, mapping.inputs["Location"], {"default_value": (1, 0.4, 0)})
    if kind == "sea":
        surface.scale.z = 0.1
        build.load({"Surface": {"sea": {"preset": "calm"}}})
        prop = build.link("Spawn")
    else:
        prop = scatters.by_nodes(scatters.hidden(surface), 400)
    played, shown = played_and_shown(tmp_path, prop, TEXTURE, lambda _: mapped(mapping))
    assert played == pytest.approx(shown, abs=1e-3)
    open_file.new_empty_file().frame_end = 60
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "untitled.map.json"))
    export(tmp_path / "again")
    again = player.over(tmp_path / "again", (FRAMES - 1) / 24, TEXTURE)
    assert again == pytest.approx(shown, abs=1e-3)
