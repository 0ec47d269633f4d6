"""An artist who does things at random, and writes down what is theirs."""

import pickle
import random
import re

import bpy
import build
import numpy as np
from clips import bone_action, turn_about_z
from ledger import Ledger, action_of, is_bake, keys_in, tag

from swaykit.addon.scene.blender import helper_rig
from swaykit.addon.scene.preview.controller import CONTROLLER

# A short shot, since nearly every action has it simulated again.
LAST_FRAME, RATES = 8, (180, 240)
MOST_OBJECTS = 5
UNDO_STEPS = 8

# fmt: off
HABITS = {
    "tune": 5, "key": 4, "pose": 4, "scrub": 5, "rename": 3, "duplicate": 2, "delete": 2,
    "add_rig": 1, "add_prop": 3, "link_bones": 1, "constrain": 1, "drive": 1, "animate": 2,
    "tune_others": 2, "switch_action": 1, "delete_our_constraints": 1, "switch_preview": 1,
    "switch_scene": 2, "retime": 1, "undo": 3, "redo": 2, "save": 1, "reopen": 1, "bake": 2,
    "clear": 2,
}
# With these, a walk takes three times as long.
ALL_HABITS = HABITS | {
    "bake_selected": 1, "bake_clips": 0.5, "delete_bake": 0.5, "export": 0.5, "edit_bones": 1,
    "ride": 1,
}
# fmt: on


class Artist:
    def __init__(self, seed, folder, habits=HABITS):
        self.rng, self.path, self.ledger = random.Random(seed), folder / "walk.blend", Ledger()
        self.habits, self.done = habits, []
        for scene in (bpy.context.scene, bpy.data.scenes.new("Second")):
            scene.frame_end, scene.render.fps = LAST_FRAME, RATES[0]
        self.add_rig()
        self.forget_history()

    def act(self, name=None):
        """A window evaluates the scene after each action. A script may not."""
        name = name or self.rng.choices(list(self.habits), self.habits.values())[0]
        self.done.append(name)
        getattr(self, name)()
        if name not in ("undo", "redo", "reopen"):
            self.remember()
        if self.rng.random() < 0.7:
            bpy.context.view_layer.update()

    def forget_history(self):
        self.past, self.future = [], []
        self.remember()

    def remember(self):
        bpy.ops.ed.undo_push(message="Step")
        self.past, self.future = [*self.past[-UNDO_STEPS:], pickle.dumps(self.ledger)], []

    def undo(self):
        for _ in range(min(self.rng.randint(1, 3), len(self.past) - 1)):
            bpy.ops.ed.undo()
            self.future.append(self.past.pop())
            self.ledger = pickle.loads(self.past[-1])

    def redo(self):
        if not self.future:
            self.undo()
        if self.future:
            bpy.ops.ed.redo()
            self.past.append(self.future.pop())
            self.ledger = pickle.loads(self.past[-1])

    def save(self):
        bpy.ops.wm.save_as_mainfile(filepath=str(self.path))

    def reopen(self):
        build.reopen(self.path)
        self.forget_history()

    def number(self, low=-1, high=1):
        """As Blender will keep it."""
        return float(np.float32(self.rng.uniform(low, high)))

    def objects(self):
        return sorted(bpy.context.scene.objects, key=lambda obj: obj["number"])

    def some_rig(self):
        return self.rng.choice([obj for obj in self.objects() if obj.pose] or [None]) or self._rig()

    def some_object(self):
        return self.rng.choice(self.objects() or [None]) or self._rig()

    def some_bone(self):
        return self.rng.choice(self.some_rig().pose.bones)

    def some_channel(self):
        if self.rng.random() < 0.5:
            return self.some_object(), "location", self.rng.randrange(3)
        return self.some_bone(), "rotation_quaternion", self.rng.randrange(1, 4)

    def has_room(self):
        return len(self.ledger.objects) < MOST_OBJECTS

    def _rig(self):
        rig = build.armature([build.ROOT, *build.chain_bones(3)])
        rig.location.x = self.number()
        self.ledger.add_object(rig)
        build.springs(rig, ["b0", "b1", "b2"], gravity=self.number(0, 5))
        return rig

    def add_rig(self):
        if self.has_room():
            self._rig()

    def add_prop(self):
        if not self.has_room():
            return
        bone = self.some_bone()
        obj = build.link("Prop", location=(self.number(), self.number(0), -0.1))
        self.ledger.add_object(obj)
        settings = self.rng.choice(
            [
                {"idleMotion": {"kind": "float", "periodSeconds": 1}},
                {"idleMotion": {"kind": "sway", "periodSeconds": 1}},
                {"spring": {"gravity": 3}},
                {"collider": {"shape": "sphere", "radius": 0.2, "group": "world"}},
                {"attachment": {"parent": bone.id_data.name, "bone": bone.name}},
            ]
        )
        build.load({obj.name: settings})
        if "collider" in settings:
            bone.swaykit_colliders.add().object = obj
        elif self.rng.random() < 0.5:
            obj.parent, obj.parent_type, obj.parent_bone = bone.id_data, "BONE", bone.name
        elif "idleMotion" in settings:
            bone.id_data.parent = obj

    def duplicate(self):
        obj = self.some_object()
        if self.has_room():
            twin = obj.copy()
            self.ledger.add_copy(twin)
            bpy.context.scene.collection.objects.link(twin)

    def delete(self):
        obj = self.some_object()
        del self.ledger.objects[obj["number"]]
        bpy.data.objects.remove(obj)

    def rename(self):
        name = self.rng.choice(['"{}"', "a.{}\\", "尾 {}"]).format(self.rng.randrange(1000))
        bone, obj = self.some_bone(), self.some_object()
        if tag(bone) != "root" and self.rng.random() < 0.6:
            bone.name = f"{tag(bone)} {name}"
        elif action_of(obj) and not is_bake(action_of(obj)) and self.rng.random() < 0.5:
            action_of(obj).name = name
        else:
            obj.name = name

    def tune(self):
        name, value = self.rng.choice(
            [("stiffness", self.number(20, 200)), ("gravity", self.number(0, 9)), ("wind", 2),
             ("fabric", "wool"), ("rope", True), ("collide_world", True), ("weight", 0.5),
             ("enabled", self.rng.random() < 0.7)]
        )  # fmt: skip
        setattr(self.some_bone(), f"swaykit_{name}", value)

    def tune_others(self):
        obj = self.some_object()
        if obj.swaykit_idle:
            obj.swaykit_idle_period_seconds = self.number(0.5, 2)
        if obj.swaykit_collider:
            obj.swaykit_collider_radius = self.number(0.05, 0.3)
        for item in (*obj.swaykit_animators, *obj.swaykit_tweens):
            item.enabled, item.start_seconds = self.rng.random() < 0.7, self.number(0, 0.02)

    def ride(self):
        rig, base = self.some_rig(), self.some_object()
        if base.swaykit_idle and base.swaykit_idle_kind == "float" and not base.parent:
            rig.swaykit_base = base

    def edit_bones(self):
        bone = self.some_bone()
        rig, name = bone.id_data, bone.name
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        rig.data.edit_bones[name].tail.z = self.number(-0.05, 0.05)
        bpy.ops.object.mode_set(mode="OBJECT")

    def link_bones(self):
        bone = self.some_bone()
        others = [
            other for other in bone.id_data.pose.bones if other != bone and other.swaykit_spring
        ]
        bone.swaykit_links.add().bone = self.rng.choice(others).name

    def pose(self):
        owner, name, index = self.some_channel()
        getattr(owner, name)[index] = self.number(-0.5, 0.5)
        self.ledger.posed(owner, name, index)

    def key(self):
        (owner, name, index), value = self.some_channel(), self.number(-0.5, 0.5)
        frame = self.rng.randint(1, LAST_FRAME)
        getattr(owner, name)[index] = value
        owner.keyframe_insert(name, index=index, frame=frame)
        self.ledger.keyed(owner, name, index, frame)

    def switch_action(self):
        obj = self.some_object()
        slotted = build.new_action(obj, "Another")
        self.ledger.of(obj).action = self.ledger.add_action(slotted.action)

    def constrain(self):
        bone = self.some_bone()
        own = self.ledger.of(bone.id_data).constraints.setdefault(tag(bone), [])
        if len(own) < 2:
            limit = bone.constraints.new("LIMIT_ROTATION")
            limit.use_limit_x, limit.max_x = True, 0.2
            limit.owner_space = self.rng.choice(["LOCAL", "WORLD"])
            limit.influence = self.number(0.5, 1)
            own.append((limit.name, limit.influence, True))

    def drive(self):
        bone = self.some_bone()
        made, channel = self.ledger.of(bone.id_data), (tag(bone), "rotation_quaternion", 1)
        if channel not in made.drivers and not bone.id_data.swaykit_tweens:  # See `animate`.
            expression = f"sin(frame) / {self.rng.randint(5, 9)}"
            bone.driver_add(*channel[1:]).driver.expression = expression
            made.drivers[channel] = expression, False
            made.values.pop(channel, None)

    def animate(self):
        obj = self.some_object()
        if obj.pose and not obj.swaykit_animators:
            turns = {1: turn_about_z(0), 6: turn_about_z(self.number())}
            slotted = bone_action(obj, "Clip", {("root", "rotation_quaternion"): turns})
            self.ledger.add_action(slotted.action)
            obj.swaykit_animators.add().action = slotted.action
        elif not obj.swaykit_tweens and not self.ledger.of(obj).drivers:
            # Blender itself now and then loses a driver's value beside the driver of a tween.
            tween = obj.swaykit_tweens.add()
            tween.property, tween.to[0], tween.duration_seconds = "location[1]", self.number(), 0.02

    def delete_our_constraints(self):
        helper_rig.remove_constraints(self.some_bone())

    def switch_preview(self):
        bpy.context.scene.swaykit.preview = self.rng.random() < 0.7

    def switch_scene(self):
        """An object may come along, and so be in both."""
        obj = self.some_object()
        other = next(scene for scene in bpy.data.scenes if scene != bpy.context.scene)
        if obj.name not in other.objects and not obj.parent and self.rng.random() < 0.5:
            other.collection.objects.link(obj)
        bpy.context.window.scene = other

    def retime(self):
        bpy.context.scene.render.fps = self.rng.choice(RATES)

    def scrub(self):
        bpy.context.scene.frame_set(self.rng.randint(-2, LAST_FRAME + 3))

    def mend(self):
        """What deleting has broken, as the panel tells it. A bake would refuse it."""
        for _ in range(100):
            bpy.context.view_layer.update()
            problems = CONTROLLER.problems(bpy.context.scene)
            index = next((n for n, problem in enumerate(problems) if problem.is_error), None)
            if index is None:
                return
            if problems[index].fix:
                bpy.ops.swaykit.fix(index=index)
            else:
                assert "attachment: no armature" in str(problems[index])
                bpy.data.objects[problems[index].object].swaykit_attach = False
        raise AssertionError(f"cannot be mended: {problems[index]}")

    def click(self, button, **options):
        self.mend()
        try:
            button(**options)
        except RuntimeError as error:  # The panel is silent on what is baked.
            assert re.match(r"Error: Object .*( in this scene|: base)", str(error))
            self.clear()
            self.mend()
            button(**options)

    def bake(self):
        self.click(bpy.ops.swaykit.bake)

    def bake_selected(self):
        chosen = self.some_object()
        for obj in self.objects():
            obj.select_set(obj == chosen)
        self.click(bpy.ops.swaykit.bake, only_selected=True)

    def bake_clips(self):
        self.click(bpy.ops.swaykit.bake, all_actions=True)

    def export(self):
        self.some_object()
        self.click(bpy.ops.swaykit.export, directory=str(self.path.parent), filename="walk")

    def delete_bake(self):
        if is_bake(action := action_of(self.some_object())):
            for key in keys_in(action):
                self.ledger.keys_on_bakes.pop(key, None)
            bpy.data.actions.remove(action)
            bpy.context.view_layer.update()  # Only now does the artist's pose come back.

    def clear(self):
        bpy.ops.swaykit.clear_bake()
