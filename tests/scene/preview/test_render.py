import bpy
import build
import numpy as np
import pytest

pytestmark = pytest.mark.every_version


@pytest.fixture
def rig(scene):
    """A tail with a box on its tip, before a camera."""
    rig = build.tail(damping=3)
    build.cube(size=0.2, parent=rig, parent_type="BONE", parent_bone="b4")
    build.idle(
        build.cube("Boat", 0.2, location=(0, 0.3, 0)), "sway", angleRadians=1, axis=[0, 0, 1]
    )
    scene.camera = build.link("Camera", bpy.data.cameras.new("Camera"), location=(0.3, 0.7, 3))
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    scene.render.resolution_x = scene.render.resolution_y = 64
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1
    return rig


def coverage(path):
    return np.array(bpy.data.images.load(str(path)).pixels)[3::4]


def stills(scene, folder, frames):
    pictures = []
    for frame in frames:
        scene.frame_current = frame
        scene.render.filepath = str(folder / f"{frame}.png")
        bpy.ops.render.render(write_still=True)
        pictures.append(coverage(scene.render.filepath))
    return np.array(pictures)


@pytest.mark.fault("Render frames")
def test_renders_match_the_bake_with_motion_blur(scene, rig, tmp_path):
    frames = [30, 10, 20]
    before = build.play(rig)
    live = stills(scene, tmp_path / "live", frames)
    scene.frame_step, scene.frame_end, scene.render.filepath = 9, 10, str(tmp_path / "film/")
    scene.render.filepath += "/"
    bpy.ops.render.render(animation=True)
    scene.frame_end = 60
    assert build.gap(build.play(rig), before) < 1e-6

    scene.swaykit.preview = False
    unswung = stills(scene, tmp_path / "plain", frames)
    bpy.ops.swaykit.bake()
    assert build.gap(build.play(rig), before) < 1e-4
    baked = stills(scene, tmp_path / "baked", frames)
    scene.render.use_motion_blur = False
    sharp = stills(scene, tmp_path / "sharp", frames)

    assert np.abs(live - baked).sum() < 1
    assert np.abs(coverage(tmp_path / "film/0010.png") - baked[1]).sum() < 1
    assert np.abs(live - unswung).sum() > 30
    assert np.abs(live - sharp).sum() > 10


@pytest.mark.fault("Render frames")
def test_the_preview_goes_on_after_a_render_stops_early(scene, rig, tmp_path):
    (tmp_path / "0003.png").mkdir()
    scene.render.filepath = f"{tmp_path}/"
    with pytest.raises(RuntimeError):
        bpy.ops.render.render(animation=True)
    for bone in rig.pose.bones:
        bone.swaykit_stiffness = 30
    assert (
        build.gap(build.play(rig), build.play(build.tail("Soft", stiffness=30, damping=3))) < 1e-6
    )
