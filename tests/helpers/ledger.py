"""What an artist has made, written down as they make it, with no help from Swaykit.

Names change, so objects and actions go by a number in a custom property, and bones by the first
word of their name. A channel is a bone or "", a property and an index.
"""

import re
from copy import deepcopy
from dataclasses import dataclass, field

import bpy
from snapshot import changes

from swaykit.addon.scene.blender.actions import action_in, slots_of

WIDTHS = {"location": 3, "rotation_quaternion": 4, "rotation_euler": 3, "scale": 3}


def tag(owner):
    return "" if owner == owner.id_data else owner.name.split()[0]


def owners(obj):
    return [obj, *(obj.pose.bones if obj.pose else ())]


def channel_of(curve):
    bone = re.match(r'pose\.bones\["(\w+)', curve.data_path)
    return bone[1] if bone else "", curve.data_path.rpartition(".")[2], curve.array_index


def is_bake(action):
    return action is not None and ".baked" in action.name


def action_of(obj):
    return obj.animation_data and obj.animation_data.action


def keys_in(action):
    curves = [curve for slotted in slots_of(action) for curve in slotted.curves]
    return {(channel_of(c), key.co.x): key.co.y for c in curves for key in c.keyframe_points}


@dataclass
class Made:
    """The artist's part of one object."""

    values: dict
    """By channel, but for those that keys or drivers have taken."""
    action: int | None = None
    constraints: dict = field(default_factory=dict)
    drivers: dict = field(default_factory=dict)

    @classmethod
    def read(cls, obj):
        drivers = obj.animation_data.drivers if obj.animation_data else ()
        return cls(
            values={
                (tag(owner), name, index): value
                for owner in owners(obj)
                for name in WIDTHS
                for index, value in enumerate(getattr(owner, name))
            },
            action=action_of(obj) and action_of(obj)["number"],
            constraints={
                tag(owner): [
                    (constraint.name, constraint.influence, constraint.enabled)
                    for constraint in owner.constraints
                ]
                for owner in owners(obj)
                if owner.constraints
            },
            drivers={channel_of(curve): (curve.driver.expression, curve.mute) for curve in drivers},
        )


@dataclass
class Ledger:
    objects: dict = field(default_factory=dict)
    actions: dict = field(default_factory=dict)
    """For each, its values by channel and frame."""
    keys_on_bakes: dict = field(default_factory=dict)
    """Keys that the artist put into a baked action. They must stay somewhere in the file."""
    count: int = 0

    def _number(self, block):
        self.count += 1
        block["number"] = self.count
        return self.count

    def add_action(self, action):
        number = self._number(action)
        self.actions[number] = keys_in(action)
        return number

    def add_object(self, obj):
        """One that Swaykit has not touched yet."""
        made = Made.read(obj)
        self.objects[self._number(obj)] = made

    def add_copy(self, obj):
        made = deepcopy(self.of(obj))
        self.objects[self._number(obj)] = made

    def of(self, obj):
        return self.objects[obj["number"]]

    def posed(self, owner, name, index):
        """Like Blender, it forgets a value that a key is going to overwrite."""
        channel, obj = (tag(owner), name, index), owner.id_data
        slotted = action_in(obj.animation_data)
        if channel in self.of(obj).values and channel not in map(
            channel_of, slotted.curves if slotted else ()
        ):
            self.of(obj).values[channel] = getattr(owner, name)[index]

    def keyed(self, owner, name, index, frame):
        channel, action = (tag(owner), name, index), action_of(owner.id_data)
        value = keys_in(action)[channel, frame]
        if is_bake(action):
            self.keys_on_bakes[channel, frame] = value
        else:
            if "number" not in action:
                self.of(owner.id_data).action = self.add_action(action)
            self.actions[action["number"]][channel, frame] = value
        for obj in bpy.data.objects:
            if "number" in obj and (
                action_of(obj) == action or self.of(obj).action == action.get("number", 0)
            ):
                self.of(obj).values.pop(channel, None)

    def check(self):
        """Of a file that is neither baked nor previewed."""
        objects = {obj["number"]: obj for obj in bpy.data.objects}
        assert objects.keys() == self.objects.keys()
        for number, made in self.objects.items():
            assert not is_bake(action_of(objects[number]))
            found = Made.read(objects[number])
            found.values = {channel: found.values[channel] for channel in made.values}
            lost = changes(made.values, found.values) or changes(vars(made), vars(found))
            assert not lost, (objects[number].name, lost)
        sources = {action["number"]: action for action in bpy.data.actions if not is_bake(action)}
        for number, action in sources.items():
            assert keys_in(action) == self.actions[number], action.name
        bakes = {
            key for action in bpy.data.actions if is_bake(action) for key in keys_in(action).items()
        }
        assert set(self.keys_on_bakes.items()) <= bakes
