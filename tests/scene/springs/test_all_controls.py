"""The promises hold for a figure that has every control on at once."""

import bpy
import build
import numpy as np
import pytest
from build import armature, assert_bakes_as_previewed, bone_matrices, chain_bones, gap, play
from glb import Glb, to_blender

from swaykit.addon.scene.clips.clip_jobs import Options
from swaykit.addon.scene.preview.controller import CONTROLLER

SECONDS = 2
HANGING = {"stiffness": 5, "gravity": 9.8, "damping": 5}


def drive(owner, path, expression, index=-1):
    """A formula of the phase `t` is the same animation at every frame rate."""
    fps = bpy.context.scene.render.fps
    for frame in range(1, SECONDS * fps + 2):
        value = expression(2 * np.pi * (frame - 1) / fps / SECONDS)
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame, index=index)


def figure(scene, fps=24):
    scene.render.fps, scene.frame_end = fps, SECONDS * fps + 1
    chains = {
        "strap": (5, (0.12, 0, 0), (0.3, 0, 1)),
        "arm": (3, (-0.15, 0.02, 0), (-0.3, 0, 1)),
        "plate": (1, (0, 0, -0.2), (0, -0.3, 0.8)),
        "belly": (1, (0, -0.15, 0), (0, -0.2, 1)),
        "hair": (3, (0, 0, -0.15), (0.02, 0.33, 1.3)),
        "left": (3, (0, 0, -0.2), (-0.12, 0.27, 1.2)),
        "right": (3, (0, 0, -0.2), (0.12, 0.27, 1.2)),
    }
    bones = [
        bone for name, (n, step, at) in chains.items() for bone in chain_bones(n, step, name, at)
    ]
    rig = armature([("root", (0, 0, 0), (0, 0, 1), None), *bones])
    build.skin(rig)
    drive(rig.pose.bones["root"], "location", lambda t: 0.1 * (1 - np.cos([t, 2 * t, 2 * t])))
    hand, goal = build.link("Hand", location=(0.7, 0, 1)), build.link("Goal", location=(-0.6, 0, 1))
    body = build.cube("Body", 0.4, location=(0, 0, 0.9))
    body.shape_key_add()
    breath = body.shape_key_add()
    for point in breath.data:
        point.co *= 1.4
    drive(breath, "value", lambda t: (1 - np.cos(t)) / 2)
    rig.pose.bones["arm1"].rotation_quaternion = (0.9, 0.44, 0, 0)  # IK needs a bent limb.
    solver = rig.pose.bones["arm2"].constraints.new("IK")
    solver.target, solver.chain_count = goal, 3
    drive(
        solver, "influence", lambda t: np.sin(np.pi / 2 * np.clip(0.5 + 0.6 * np.sin(t), 0, 1)) ** 2
    )

    cloth = HANGING | {"collideCloth": True, "colliders": ["Body"]}
    springs = {name: HANGING if name[:-1] in ("strap", "arm") else cloth for name, *_ in bones}
    springs |= {f"left{row}": cloth | {"links": [f"right{row}"]} for row in range(3)}
    springs["plate0"] = HANGING | {"limitXDegrees": [-10, 5], "limitZDegrees": [0, 0]}
    springs["belly0"] = {"maxOffset": 0.02, "stretch": 0.2, "squash": 1, "damping": 6}
    springs["strap4"] = HANGING | {"pin": {"target": hand.name}}
    collider = {"shape": "mesh", "deforms": True}
    build.load({rig.name: {"springs": springs}, body.name: {"collider": collider}})
    drive(
        rig.pose.bones["strap4"], "swaykit_pin_weight", lambda t: np.clip(1 + 2 * np.cos(t), 0, 1)
    )
    return rig


FRAMES = np.arange(1, 50)


def test_a_frame_has_one_pose_however_it_is_reached(scene):
    rig = figure(scene)
    played = play(rig, FRAMES, bone_matrices)
    assert not CONTROLLER.problems(scene)
    rig.pose.bones["hair0"].swaykit_mass = 1  # An edit drops what has been simulated.
    order = np.random.default_rng(0).permutation(len(FRAMES))[:12]
    assert gap(play(rig, FRAMES[order], bone_matrices), played[order]) == 0


def test_24_and_60_fps_agree(scene):
    slow = play(figure(scene), FRAMES[::2])
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert gap(play(figure(bpy.context.scene, 60), 1 + 5 * np.arange(25)), slow) < 0.01


@pytest.mark.every_version
@pytest.mark.parametrize("loop", [False, True])
def test_the_bake_and_the_export_are_the_preview_and_a_loop_closes(scene, tmp_path, loop):
    rig = figure(scene)
    scene.swaykit.loop = loop
    tips = play(rig, FRAMES)
    build.export(scene, tmp_path / "out.glb", Options(tolerance=0))
    glb = Glb(tmp_path / "out.glb")
    exported = [
        [
            (glb.world("Scene", bone.name, time) @ (0, bone.length, 0, 1))[:3]
            for bone in rig.data.bones
        ]
        for time in (FRAMES - 1) / 24
    ]
    assert gap(to_blender(exported), tips) < 1e-4
    poses = assert_bakes_as_previewed(rig, FRAMES)
    assert (gap(poses[0], poses[-1]) < 1e-4) == loop
