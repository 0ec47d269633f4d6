"""An export writes only what has changed, keeps the files' names, and tidies up after itself."""

import json
import shutil

import bpy
import build
import player
import pytest
import scatters
import studio
from build import link, load, lopsided
from command_line import swaykit
from glb import Glb
from maps import contents, export
from outside import validator_errors

from swaykit.addon.scene.load import open_file
from swaykit.addon.scene.pipeline import map_props
from swaykit.addon.scene.stored import settings as stored

MAIN = {"untitled.glb", "untitled.map.json"}


def mark(*objects):
    return map_props.mark(bpy.context.scene, objects)


def rewritten(folder, **options):
    """Export again, and return the files that were written. A new file has a new inode."""

    def stamps():
        return {
            name: ((folder / name).stat().st_ino, (folder / name).stat().st_mtime_ns)
            for name in contents(folder)
        }

    before = stamps()
    bpy.ops.swaykit.export(directory=str(folder), **options)
    return {name for name, stamp in stamps().items() if before.get(name) != stamp}


def sacks(count=5):
    first = lopsided("Sack")
    return mark(first, *(link("Sack", first.data, location=(n, 0, 0)) for n in range(1, count)))


def assets(folder):
    return sorted(name.removeprefix("assets/") for name in contents(folder) if "/" in name)


@pytest.mark.every_version
def test_after_a_prop_moves_only_the_map_and_the_scenes_glb_are_written(scene, tmp_path):
    mill, rig = lopsided("Mill"), build.tail(moving=False)
    studio.key(
        lopsided("Fan", parent=mill, location=(0.1, 1, 2)),
        "rotation_euler",
        {1: 0, 30: 2},
        "BEZIER",
        1,
    )
    post = lopsided("Post")
    build.idle(lopsided("Sign", parent=post, location=(0.3, 0, 2)), "sway")
    build.skin(rig)
    field = scatters.by_nodes(scatters.hidden(lopsided("Plant")))
    props = mark(mill, rig, post, field)
    assert len(rewritten(tmp_path)) == 6
    assert rewritten(tmp_path) == set()
    for obj in props:
        obj.location, obj.rotation_euler.z = (31.7, -12.3, 0.9), 0.7
        assert rewritten(tmp_path) == MAIN
    assert player.gap_to_blender(tmp_path, [1, 14]) < 1e-3
    mill.data.vertices[0].co.x += 1e-5
    assert rewritten(tmp_path) == {"assets/mill.glb", "untitled.glb"}
    bpy.data.objects["Sign"].swaykit_idle_angle_radians += 0.001
    assert "assets/post.glb" in rewritten(tmp_path)
    build.curves(bpy.data.objects["Fan"])[0].keyframe_points[1].co.y += 0.002
    assert "assets/mill.glb" in rewritten(tmp_path)
    assert "assets/mill.glb" in rewritten(tmp_path, tolerance=0.05)


def test_a_models_name_stays_when_its_copies_go(scene, tmp_path):
    *others, last = sacks()
    export(tmp_path / "old")
    bpy.data.batch_remove(others)
    for folder in ("old", "new"):
        assert export(tmp_path / folder)["props"]["sack-5"]["model"] == "assets/sack.glb"
        assert assets(tmp_path / folder) == ["sack.glb"]
    last.swaykit_prop_model = "Bag"
    export(tmp_path / "old")
    assert assets(tmp_path / "old") == ["bag.glb"]


def test_the_unchanged_copy_keeps_the_file_and_the_changed_one_keeps_its_new_name(scene, tmp_path):
    first, second = sacks(2)
    export(tmp_path)
    first.data = first.data.copy()
    first.data.vertices[0].co.x = -3
    props = export(tmp_path)["props"]
    assert props["sack-2"]["model"] == "assets/sack.glb" != props["sack"]["model"]
    bpy.data.objects.remove(second)
    assert export(tmp_path)["props"]["sack"]["model"] == props["sack"]["model"]
    assert len(assets(tmp_path)) == 1


def test_a_number_that_is_part_of_a_name_stays(scene, tmp_path):
    mark(lopsided("Route 66"))
    export(tmp_path)
    assert assets(tmp_path) == ["route-66.glb"]


def test_only_swaykits_own_unused_files_are_removed(scene, tmp_path):
    objects = [lopsided(name) for name in ("Gone", "Lent", "Replaced", "Taken", "Last")]
    for number, obj in enumerate(objects):
        obj.data.vertices[0].co.x = -number
    (tmp_path / "assets").mkdir()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "assets/taken.glb"))
    foreign = (tmp_path / "assets/taken.glb").read_bytes()
    mark(*objects)
    assert export(tmp_path)["props"]["taken"]["model"] == "assets/untitled-taken.glb"
    (tmp_path / "assets/replaced.glb").write_bytes(foreign)
    shutil.copy(tmp_path / "assets/gone.glb", tmp_path / "assets/my-copy.glb")
    (tmp_path / "newer.map.json").write_text(
        '{"version": 9, "things": ["assets\\/lent.glb"]', "utf-16"
    )
    bpy.data.batch_remove(objects[:-1])
    export(tmp_path)
    others = ["lent.glb", "my-copy.glb", "replaced.glb", "taken.glb"]
    assert assets(tmp_path) == ["last.glb", *others]
    stored.set_prop(objects[-1], None)
    bpy.ops.swaykit.export(directory=str(tmp_path))
    assert assets(tmp_path) == others
    assert not (tmp_path / "untitled.map.json").exists()
    assert (tmp_path / "assets/taken.glb").read_bytes() == foreign


def test_a_map_that_was_written_by_hand_is_not_removed(scene, tmp_path):
    mark(lopsided("Boat"))
    export(tmp_path)
    player.write_map(tmp_path, {"boat": {"model": "assets/boat.glb"}})
    stored.set_prop(scene.objects["Boat"], None)
    before = contents(tmp_path).keys()
    bpy.ops.swaykit.export(directory=str(tmp_path))
    assert contents(tmp_path).keys() == before


def test_a_failed_export_removes_nothing_and_a_damaged_model_is_written_again(scene, tmp_path):
    boat, raft = mark(lopsided("Boat"), build.cube("Raft"))
    export(tmp_path)
    before = contents(tmp_path)
    stored.set_prop(raft, None)
    boat["odds"] = float("nan")
    with pytest.raises(RuntimeError, match="nothing was written"):
        export(tmp_path, strict=True)
    assert contents(tmp_path) == before
    (tmp_path / "assets/boat.glb").write_bytes(before["assets/boat.glb"][:-9])
    export(tmp_path)
    assert assets(tmp_path) == ["boat.glb"]
    assert contents(tmp_path)["assets/boat.glb"] == before["assets/boat.glb"]


@pytest.mark.every_version
def test_shared_textures_are_stored_and_decoded_once(scene, tmp_path):
    ships = [studio.textured("Ship")[0], *(build.cube("Ship", size) for size in (1, 2, 3))]
    for ship in ships[1:]:
        ship.data.materials.append(ships[0].active_material)
    mark(*ships)
    export(tmp_path)
    alone = assets(tmp_path)
    assert "bufferView" in Glb(tmp_path / "assets/ship.glb").json["images"][0]
    assert export(tmp_path, shared_textures=True)["version"] == 1
    (texture,) = set(assets(tmp_path)) - set(alone)
    assert {Glb(tmp_path / "assets" / name).json["images"][0]["uri"] for name in alone} == {texture}
    assert player.run(tmp_path, "return imagesDecoded") == 1
    assert rewritten(tmp_path, shared_textures=True) == set()

    export(tmp_path, shared_textures=True, filename="fleet")
    image = bpy.data.images["Ship"]
    image.pixels[0] = 1
    image.pack()
    export(tmp_path, shared_textures=True)
    assert texture in assets(tmp_path)
    export(tmp_path, shared_textures=True, filename="fleet")
    assert [name for name in assets(tmp_path) if name.endswith(".png")] not in ([], [texture])
    assert texture not in assets(tmp_path)
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "untitled.map.json"))
    assert [image.pixels[0] for image in bpy.data.images] == [1]
    model = export(tmp_path / "whole")["props"]["ship-2"]["model"]
    open_file.new_empty_file()
    bpy.ops.swaykit.import_map(filepath=str(tmp_path / "whole/untitled.map.json"))
    assert len(bpy.data.images) == 1
    assert validator_errors(tmp_path / "whole" / model) == []


def test_the_report_lists_what_is_left_out_and_a_map_can_be_exported_alone(scene, tmp_path):
    (boat,) = mark(lopsided("Boat"))
    lopsided("Oar", parent=boat), lopsided("Rock", parent=link("Rocks"))
    link("Sun", bpy.data.lights.new("Sun", "SUN"))
    lopsided("Hidden").hide_render = True
    open_file.save_copy(path := tmp_path / "bay.blend")
    done = swaykit("export", path, "-o", tmp_path / "out", "--strict", "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert result["leftOut"] == [
        {"object": name, "reason": "not marked as a prop"} for name in ("Rock", "Sun")
    ]
    done = swaykit("export", path, "-o", tmp_path / "map", "--map-only")
    assert 'Left out of the map (not marked as a prop): "Rock", "Sun"' in done.stdout
    whole = contents(tmp_path / "out")
    del whole["bay.glb"]
    assert contents(tmp_path / "map") == whole
    bpy.ops.swaykit.remove_all()
    with pytest.raises(RuntimeError, match="no map props"):
        bpy.ops.swaykit.export(directory=str(tmp_path / "map"), map_only=True)


@pytest.mark.every_version
@pytest.mark.parametrize("fault", ["is missing", "no longer has"])
def test_a_missing_library_is_an_error_that_names_it(scene, tmp_path, fault):
    bpy.data.libraries.write(
        str(kit := tmp_path / "kit.blend"), {build.collection("House", lopsided())}
    )
    open_file.new_empty_file()
    with bpy.data.libraries.load(str(kit), link=True) as (_, wanted):
        wanted.collections = ["House"]
    mark(scatters.instance(wanted.collections[0]))
    load({lopsided("Rock").name: {"prop": {}}})
    build.collection("Rocks", bpy.data.objects["Rock"])
    open_file.save_copy(path := tmp_path / "bay.blend")
    assert swaykit("export", path, "-o", tmp_path / "whole").returncode == 0
    kit.unlink()
    if fault == "no longer has":
        open_file.new_empty_file()
        open_file.save_copy(kit)
    for command in (
        ["check"],
        ["export", "-o", tmp_path / "out"],
        ["bake", "-o", tmp_path / "b.blend"],
    ):
        done = swaykit(command[0], path, *command[1:])
        assert done.returncode == 1
        assert f'kit.blend" {fault}' in done.stderr and '"House"' in done.stderr
    assert not (tmp_path / "out").exists()
    assert swaykit("export", path, "-o", tmp_path / "out", "--collection", "Rocks").returncode == 0


def test_a_model_that_another_program_has_replaced_is_kept(scene, tmp_path):
    map_props.mark(scene, [build.cube("Rock")])
    export(tmp_path)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "assets/rock.glb"))
    theirs = (tmp_path / "assets/rock.glb").read_bytes()
    for _ in range(2):
        assert export(tmp_path)["props"]["rock"]["model"] == "assets/untitled-rock.glb"
        assert (tmp_path / "assets/rock.glb").read_bytes() == theirs


def test_an_export_of_something_else_with_the_same_name_leaves_the_map(scene, tmp_path):
    (rock,) = map_props.mark(scene, [build.cube("Rock")])
    export(tmp_path)
    before, rock.swaykit_prop = contents(tmp_path), False
    bpy.ops.swaykit.export(directory=str(tmp_path), format="fbx")
    assert before.items() < contents(tmp_path).items()


def test_a_scatters_model_keeps_its_name_when_it_is_edited(scene, tmp_path):
    plant = build.lopsided("Plant")
    map_props.mark(scene, [plant, scatters.by_nodes(plant)])
    (before,) = export(tmp_path)["props"]["field"]["scatter"]["groups"]
    plant.swaykit_prop, plant.data.vertices[0].co.x = False, 3
    (after,) = export(tmp_path)["props"]["field"]["scatter"]["groups"]
    assert before["model"] == after["model"] == "assets/plant-2.glb"
