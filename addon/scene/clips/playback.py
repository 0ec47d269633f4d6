"""This module has context managers that assign other actions, and restore the old on exit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bpy.types import ID, Scene

from ...errors import SwaykitError
from ..blender import actions, data_paths, restore, rna
from ..blender.actions import SlottedAction
from ..stored import bake_record
from .clip_library import Clip


def _artists_paths(owner: ID, slotted: SlottedAction) -> set[str]:
    """Return the data paths that an action keys, without those that a bake has added."""
    values = bake_record.read(owner, slotted.action).values if slotted.action.swaykit_record else {}
    baked = {actions.bone_path(bone) + path for bone, paths in values.items() for path in paths}
    return {curve.data_path for curve in slotted.curves} - baked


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
            stack.enter_context(restore.values_kept(animated, also=clip.posed))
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
                paths = [_artists_paths(owner, slotted) for slotted in actions.actions_of(owner)]
                data = actions.assign(owner, clip.actions.get(owner))
                bake_record.follow_action_change(owner)
                data.use_nla = False
                reset_to_rest(owner, clip.posed.get(owner, set()).union(*paths))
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
