"""Blended clips against one plain action."""

from collections.abc import Iterator
from typing import Any

from rigs import rig
from timing import FRAMES, best, play, seconds

from swaykit.addon.properties.override_lists import add_item
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.demo.meshes import key_cycle


def clip(obj: Any, size: float) -> Any:
    """Seven Bezier keys on every bone's location and rotation."""
    actions.assign(obj, actions.new_action(obj, "Clip"))
    for bone in obj.pose.bones:
        key_cycle(bone, "location", FRAMES[::24], lambda share: (0, share * size, 0))
        key_cycle(bone, "rotation_quaternion", FRAMES[::24], lambda share: (1, share * size, 0, 0))
    return obj.animation_data.action


def costs() -> list[float]:
    obj = rig(100)
    clips = [clip(obj, size) for size in (0.1, 0.2, 0.3)]
    play()
    plain = seconds(play)
    actions.assign(obj, None)
    for action in clips:
        item = add_item(obj.swaykit_animators)
        item.action, item.weight = action, 40
    return [plain, seconds(play), seconds(play)]


def report() -> Iterator[str]:
    plain, first, replay = best(costs)
    yield f"3 animators / 1 action: first pass {first / plain:.2f}, replay {replay / plain:.2f}"
