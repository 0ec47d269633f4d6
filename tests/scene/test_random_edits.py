"""Whatever an artist does, nothing is raised and the preview stays equal to a fresh bake."""

import random

import bpy
import build
import numpy as np
import pytest

from swaykit.addon.scene import helper, live

FRAMES = (3, 12, 20)


def pick(rng, test=lambda obj: True):
    return rng.choice([obj for obj in bpy.context.scene.objects if test(obj)] or [None])


def some_bone(rng):
    rig = pick(rng, lambda obj: obj.pose) or build.tail(count=3)
    return rng.choice(rig.pose.bones)


def tune(rng, folder):
    name, value = rng.choice(
        [("stiffness", rng.uniform(0, 200)), ("gravity", 5), ("wind", 2), ("fabric", "wool"),
         ("rope", True), ("collide_world", True), ("enabled", rng.random() < 0.7)]
    )  # fmt: skip
    setattr(some_bone(rng), f"swaykit_{name}", value)


def key(rng, folder):
    obj = pick(rng) or build.link("Thing")
    obj.location.x = rng.uniform(-1, 1)
    obj.keyframe_insert("location", frame=rng.randint(1, 20))


def rename(rng, folder):
    thing = rng.choice([some_bone(rng), pick(rng)])
    thing.name = f'"{rng.random():.4f}"'


def duplicate(rng, folder):
    if len(bpy.context.scene.objects) < 8:
        bpy.context.scene.collection.objects.link(some_bone(rng).id_data.copy())


def delete(rng, folder):
    if obj := pick(rng):
        bpy.data.objects.remove(obj)


def add_prop(rng, folder):
    obj = build.link("Prop", location=(0, rng.random(), -0.1))
    kinds = [{"idleMotion": {"kind": "float"}}, {"spring": {"gravity": 3}},
             {"collider": {"shape": "sphere", "group": "world"}}]  # fmt: skip
    build.load({obj.name: rng.choice(kinds)})
    bone = some_bone(rng)
    if rng.random() < 0.5:
        obj.parent, obj.parent_type, obj.parent_bone = bone.id_data, "BONE", bone.name


def link_bones(rng, folder):
    bone = some_bone(rng)
    others = [one for one in bone.id_data.pose.bones if one != bone and one.swaykit_spring]
    bone.swaykit_links.add().bone = rng.choice(others).name


def constrain(rng, folder):
    some_bone(rng).constraints.new("LIMIT_ROTATION")


def delete_our_constraints(rng, folder):
    helper.release(some_bone(rng))


def undo(rng, folder):
    bpy.ops.ed.undo_push(message="Before")
    delete(rng, folder)
    bpy.ops.ed.undo_push(message="After")
    bpy.ops.ed.undo()


def scrub(rng, folder):
    bpy.context.scene.frame_set(rng.randint(-2, 25))


EDITS = [
    *[tune, key, scrub] * 2,
    *(rename, duplicate, delete, add_prop, link_bones, constrain, delete_our_constraints, undo),
    lambda rng, folder: build.reopen(folder / "walk.blend"),
    lambda rng, folder: bpy.ops.swaykit.bake(),
    lambda rng, folder: bpy.ops.swaykit.clear_bake(),
]


def everything(scene):
    objects = sorted(scene.objects, key=lambda obj: obj.name)
    places = [build.tips(obj) if obj.pose else build.world(obj)[:3, :].T[:, :3] for obj in objects]
    return np.concatenate([np.zeros((1, 3)), *places])


@pytest.mark.parametrize("seed", range(4))
def test_a_walk_of_edits(scene, tmp_path, seed):
    rng = random.Random(seed)
    scene.frame_end = 20
    build.tail(count=3)
    for _ in range(6):
        for edit in rng.choices(EDITS, k=8):
            edit(rng, tmp_path)
        scene = bpy.context.scene
        cached = build.play(scene, FRAMES, everything)
        with live.suspended():
            pass
        assert build.gap(build.play(scene, FRAMES, everything), cached) < 1e-6
    bpy.ops.swaykit.clear_bake()
    preview = build.play(scene, FRAMES, everything)
    bpy.ops.swaykit.bake()
    assert build.gap(build.play(scene, FRAMES, everything), preview) < 1e-3
