"""Clips: an action played alone, on everything that it animates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from ...errors import SwaykitError, nearest
from ...motion.arrays import Floats
from ..blender import actions, rna
from ..blender.actions import SlottedAction
from ..blender.data_paths import owners_around
from ..stored import bake_record
from ..stored.timeline import SAME_FRAME, Timeline


@dataclass(frozen=True)
class Clip:
    name: str
    takes: dict[Any, SlottedAction]
    """What each object or set of shape keys plays."""
    posed: dict[Any, set[str]] = field(default_factory=dict)
    """The data paths that any clip of the scene keys, and so may have left a pose in."""

    def key_frames(self) -> Floats:
        return np.unique(np.concatenate([take.key_frames() for take in self.takes.values()]))


def _clip_name(owner: Any, take: SlottedAction) -> str:
    """Before slots, the glTF importer splits a clip into actions such as "Jump_Armature"."""
    for track in owner.animation_data.nla_tracks:
        holds_it = any(strip.action == take.action for strip in track.strips)
        if holds_it and not actions.SLOTTED and take.action.name.startswith(track.name + "_"):
            return track.name
    return take.action.name


def _fits(take: SlottedAction, owner: Any) -> bool:
    """Whether an action that nothing uses is for this armature."""
    bones = {actions.bone_in(curve.data_path) for curve in take.curves} - {""}
    return 2 * sum(bone in owner.pose.bones for bone in bones) > len(bones)


def library(scene: Any) -> dict[str, Clip]:
    """Every clip that the scene can play, by name. Baked actions are left to their sources."""
    takes: dict[str, dict[Any, SlottedAction]] = defaultdict(dict)
    for owner in rna.animated_in(scene):
        for take in actions.actions_of(owner):
            source = bake_record.source_of(owner, take) if take.action.swaykit_record else take
            if source and source.curves:
                takes[_clip_name(owner, source)].setdefault(owner, source)
    used = {take.action for one in takes.values() for take in one.values()}
    rigs = [obj for obj in scene.objects if obj.pose]
    action: Any
    for action in bpy.data.actions:
        if action in used or action.swaykit_record:
            continue
        for take in actions.slots_of(action):
            fitting = [rig for rig in rigs if _fits(take, rig)]
            if not fitting and any(map(_moves_an_object, take.curves)):
                fitting = _movers_for(take, scene, rigs)
            for owner in fitting:
                takes[action.name].setdefault(owner, take)
    posed: dict[Any, set[str]] = defaultdict(set)
    for owner, take in (pair for one in takes.values() for pair in one.items()):
        posed[owner].update(curve.data_path for curve in take.curves)
    return {name: Clip(name, takes[name], dict(posed)) for name in sorted(takes)}


def _moves_an_object(curve: Any) -> bool:
    return curve.data_path in rna.AT_REST


def _movers_for(take: SlottedAction, scene: Any, rigs: list[Any]) -> list[Any]:
    """The object that an unused action with no bones is for: by its name, or as the only one."""
    names = (take.slot and take.slot.name_display, take.action.name.partition("Action")[0])
    if named := [obj for obj in scene.objects if obj.name in names]:
        return named[:1]
    movers = [obj for obj in scene.objects if obj.animation_data] or rigs
    return movers if len(movers) == 1 else []


def find(scene: Any, names: Sequence[str]) -> list[Clip]:
    clips = library(scene)
    by_action = {take.action.name: one for one in clips.values() for take in one.takes.values()}
    found, faults = [], []
    for name in dict.fromkeys(names):
        if clip := clips.get(name) or by_action.get(name):
            found.append(replace(clip, name=name))
        elif name in bpy.data.actions:
            faults.append(f'the action "{name}" animates no object of this scene')
        else:
            faults.append(f'no action is named "{name}"' + nearest(name, clips))
    if faults:
        raise SwaykitError(*faults)
    return found


def timeline_for(clip: Clip, scene_timeline: Timeline) -> Timeline:
    """From the clip's first key to its last."""
    frames = clip.key_frames() / scene_timeline.remap
    start, end = (
        round(frame) if abs(frame - round(frame)) < SAME_FRAME else frame
        for frame in (frames[[0, -1]].tolist() if len(frames) else (0, 0))
    )
    return replace(scene_timeline, start=start, end=end, resets=(), velocity=(0, 0, 0))


def _artists_paths(owner: Any, take: SlottedAction) -> set[str]:
    """What it keys. What a bake has added gets the artist's own values back, and is left out."""
    values = bake_record.read(owner, take.action).values if take.action.swaykit_record else {}
    added = {actions.bone_path(bone) + path for bone, paths in values.items() for path in paths}
    return {curve.data_path for curve in take.curves} - added


def _start_playing(scene: Any, clip: Clip) -> None:
    """Make a clip all that plays, with nothing left over from the clips before it."""
    for owner in dict.fromkeys([*rna.animated_in(scene), *clip.takes]):
        paths = {path for take in actions.actions_of(owner) for path in _artists_paths(owner, take)}
        actions.assign(owner, clip.takes.get(owner))
        bake_record.follow_action_change(owner)
        owner.animation_data.use_nla = False
        rest_pose(owner, paths | clip.posed.get(owner, set()))


def rest_pose(owner: Any, paths: set[str]) -> None:
    """Of bones and shape keys."""
    for path in paths:
        if actions.bone_in(path):
            rna.set_value(owner, path, rna.AT_REST.get(path.rpartition(".")[2]))
        elif path.startswith("key_blocks[") and path.endswith(".value"):
            rna.set_value(owner, path, 0)


@contextmanager
def playing(scene: Any, clip: Clip) -> Iterator[None]:
    """The clip alone, for the length of a block."""
    with ExitStack() as stack:
        animated = rna.animated_in(scene)
        stack.enter_context(rna.values_kept(animated, also=clip.posed))
        # A bake in the block gives animation data to all that moves.
        for owner in dict.fromkeys([*animated, *clip.takes, *scene.objects]):
            data = owner.animation_data
            if data is None:
                stack.callback(_unanimate, owner)
                continue
            if data.use_tweak_mode:
                raise SwaykitError(f'"{owner.name}": leave the NLA\'s Tweak Mode to export clips')
            stack.callback(_resume, owner, actions.action_in(data), data.use_nla)
        _start_playing(scene, clip)
        yield


def baked_owners(scene: Any) -> list[Any]:
    owners = dict.fromkeys(one for obj in scene.objects for _, one in owners_around(obj))
    return [one for one in owners if bake_record.active_bake(one) and not one.library]


@contextmanager
def unbaked(scene: Any) -> Iterator[None]:
    """All that is baked plays its source, for the length of a block."""
    bakes = {owner: bake_record.active_bake(owner) for owner in baked_owners(scene)}
    sources = {owner: take and bake_record.source_of(owner, take) for owner, take in bakes.items()}
    with rna.values_kept(sources), ExitStack() as stack:
        for obj, source in sources.items():
            stack.callback(_resume, obj, bakes[obj], obj.animation_data.use_nla)
            actions.assign(obj, source)
            bake_record.follow_action_change(obj)
        yield


def _unanimate(owner: Any) -> None:
    if owner.animation_data:
        _resume(owner, None, True)
        owner.animation_data_clear()


def _resume(owner: Any, take: SlottedAction | None, use_nla: bool) -> None:
    actions.assign(owner, take)
    owner.animation_data.use_nla = use_nla
    bake_record.follow_action_change(owner)
