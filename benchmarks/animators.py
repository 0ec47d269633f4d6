"""This benchmark times three blended animators against one plain action."""

from collections.abc import Iterator

from bpy.types import Action, Object
from rigs import lone_armature
from timing import FRAMES, best, play, seconds

from swaykit.addon.properties.override_lists import add_item
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.demo.meshes import key_cycle


def add_action(armature: Object, size: float) -> Action:
    """Assign and return an action with seven Bezier keys on each bone's location and rotation."""
    actions.assign(armature, actions.new_action(armature, "Clip"))
    for bone in armature.pose.bones:
        key_cycle(bone, "location", FRAMES[::24], lambda t: (0, t * size, 0))
        key_cycle(bone, "rotation_quaternion", FRAMES[::24], lambda t: (1, t * size, 0, 0))
    return armature.animation_data.action


def costs() -> list[float]:
    """Return the seconds to play one action, three animators, and those animators again."""
    armature = lone_armature(100)
    clips = [add_action(armature, size) for size in (0.1, 0.2, 0.3)]
    play()
    plain = seconds(play)
    actions.assign(armature, None)
    for action in clips:
        item = add_item(armature.swaykit_animators)
        item.action, item.weight = action, 40
    return [plain, seconds(play), seconds(play)]


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    plain, first, replay = best(costs)
    yield f"3 animators / 1 action: first pass {first / plain:.2f}, replay {replay / plain:.2f}"
