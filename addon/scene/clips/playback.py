"""This module has context managers that assign other actions, and restore the old on exit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bpy.types import ID, Scene

from ...errors import SwaykitError
from ..blender import actions, data_paths, restore, rna
from ..blender.actions import SlottedAction
from ..stored import bake_record
from .clip_library import Clip


def _paths_overwritten(owner: ID, clip: Clip) -> set[str]:
    """Return the data paths of a data-block whose values change when a clip is played.

    A rig may have a hundred actions in its NLA, so those are not read again for each clip.
    `Clip.posed` has their paths, except for those that a bake has added. Those change only if that
    bake was playing.
    """
    paths = clip.posed.get(owner, set())
    for slotted in actions.actions_of(owner, playing=True):
        if slotted.action.swaykit_record:
            paths = paths | slotted.paths()
    return paths


def has_rest(path: str) -> bool:
    """Tell whether a data path is a bone's transform channel, which `reset_to_rest` resets."""
    return path.startswith("pose.bones[") and path.rpartition(".")[2] in rna.REST_VALUES


def reset_to_rest(owner: ID, paths: set[str]) -> None:
    """Put the bone channels and shape keys among these data paths at their rest values."""
    for path in paths:
        if actions.bone_in(path):
            rna.set_value(owner, path, rna.REST_VALUES.get(path.rpartition(".")[2]))
        elif path.startswith("key_blocks[") and path.endswith(".value"):
            rna.set_value(owner, path, 0)


def _switch_back(owner: ID, slotted: SlottedAction | None, use_nla: bool) -> None:
    actions.assign(owner, slotted).use_nla = use_nla
    bake_record.follow_action_change(owner)


def _remove_animation(owner: ID) -> None:
    if owner.animation_data:
        _switch_back(owner, None, True)
        owner.animation_data_clear()


@contextmanager
def playing(scene: Scene, clip: Clip | None) -> Iterator[None]:
    """Assign only a clip's actions inside the `with` block, with the NLA off.

    Bones and shape keys that any clip keys are first put at rest, so that no pose is left over from
    another clip. If `clip` is None, nothing changes.
    """
    with ExitStack() as stack:
        if clip:
            animated = data_paths.clip_owners(scene)
            paths = {owner: _paths_overwritten(owner, clip) for owner in clip.posed}
            stack.enter_context(restore.paths_kept(paths))
            # A bake in the block gives animation data to all that moves.
            for owner in dict.fromkeys([*animated, *clip.actions, *scene.objects]):
                if (data := owner.animation_data) is None:
                    stack.callback(_remove_animation, owner)
                elif data.use_tweak_mode:
                    text = "leave the NLA's Tweak Mode to export clips"
                    raise SwaykitError(f'"{owner.name}": {text}')
                else:
                    stack.callback(_switch_back, owner, actions.action_in(data), data.use_nla)
            for owner in dict.fromkeys([*animated, *clip.actions]):
                data = actions.assign(owner, clip.actions.get(owner))
                bake_record.follow_action_change(owner)
                data.use_nla = False
                reset_to_rest(owner, clip.posed.get(owner, set()))
        yield


@contextmanager
def unbaked(scene: Scene) -> Iterator[None]:
    """Replace each active baked action with the artist's original, inside the `with` block."""
    bakes = {owner: bake_record.active_bake(owner) for owner in bake_record.baked_owners(scene)}
    sources = {owner: bake_record.unbaked_action(owner, baked) for owner, baked in bakes.items()}
    with restore.values_kept(sources) as stack:
        for owner, source in sources.items():
            data = actions.assign(owner, source)
            stack.callback(_switch_back, owner, bakes[owner], data.use_nla)
            bake_record.follow_action_change(owner)
        yield
