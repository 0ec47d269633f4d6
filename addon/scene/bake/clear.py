"""This module clears a bake, which brings back the artist's own actions and the live motion."""

from bpy.types import ID, Scene

from ..blender import actions
from ..idle import scatter_display, sea_modifier
from ..stored import bake_record
from .baked_action import discard, is_edited, refuse_tweak_mode


def has_bake(scene: Scene) -> bool:
    tests = sea_modifier.WAVES.baked, scatter_display.is_baked
    has_modifier = any(test(obj) for obj in scene.objects for test in tests)
    return has_modifier or bool(bake_record.baked_owners(scene))


def clear_bake(scene: Scene) -> list[str]:
    """Clear every bake in a scene, and return the names of the baked actions that are kept.

    A baked action is kept in the file, unassigned, if the artist has edited it.
    """
    owners = bake_record.baked_owners(scene)
    for owner in owners:
        refuse_tweak_mode(owner)
    for obj in scene.objects:
        if not obj.library:
            sea_modifier.WAVES.remove(obj, baked=True)
            scatter_display.remove(obj, baked=True)
    return list(dict.fromkeys(name for owner in owners for name in _clear(owner)))


def _clear(owner: ID) -> list[str]:
    if (baked := bake_record.active_bake(owner)) is None:
        return []
    record = bake_record.read(owner, baked.action)
    data = actions.assign(owner, bake_record.source_of(owner, baked.action))
    bake_record.restore_artists_values(owner, record)
    bake_record.remove_from_owner(owner)
    if not (record.had_animation_data or data.drivers or data.nla_tracks):
        owner.animation_data_clear()
    return discard(baked.action, is_edited(baked, record))
