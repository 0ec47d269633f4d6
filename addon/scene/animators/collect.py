"""Finds a scene's animators, tweens and attachments, and what is wrong with them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import Problem, SwaykitError, nearest
from ...formats.validation import faults_in
from ...motion import rotations
from ...motion.clocks import Transition
from ...motion.settings import ANIMATOR, CLOCK, FADE, PLACEMENT, TWEEN, Values
from ...properties.animators import CLOCKS
from ...properties.callbacks import items_of
from ..blender import actions, data_paths, rna
from ..blender.actions import SlottedAction
from ..blender.data_paths import ResolvedProperty
from ..blender.hierarchy import lineage
from ..blender.user_constraints import UserConstraints
from ..stored import animator_settings
from . import drivers
from .model import (
    Animator,
    AnimatorSetup,
    Attachment,
    BlendInput,
    Clock,
    PoseBlend,
    PropertyBlend,
    ScalarProperty,
    Tween,
)

_TURNS = ("rotation_euler", "rotation_quaternion")


def bone_channel(path: str) -> tuple[str, str] | None:
    """The bone and the transform channel that a data path is, if it is one."""
    bone = actions.bone_in(path)
    channel = path.removeprefix(actions.bone_path(bone))
    return (bone, channel) if bone and channel in rna.CHANNEL_WIDTHS else None


def _playing(take: SlottedAction) -> list[Any]:
    return [curve for curve in take.curves if curve.keyframe_points and not curve.mute]


def _resolves(owner: Any, path: str) -> bool:
    with suppress(ValueError):
        owner.path_resolve(path, False)
        return True
    return False


def _best_take(action: Any, owner: Any) -> SlottedAction | None:
    """Of an action's slots, the one named for a data-block, or else the one that fits it best."""

    def fit(take: SlottedAction) -> tuple[bool, int]:
        count = sum(_resolves(owner, curve.data_path) for curve in _playing(take))
        return count > 0 and actions.slot_name(take)[2:] == owner.name, count

    fits = {take: fit(take) for take in actions.slots_of(action)}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best][1] else None


def _change(values: Values, to: Iterable[float]) -> Transition:
    return Transition(
        values["startSeconds"], values["durationSeconds"], values["easing"], tuple(to)
    )


@dataclass
class _Uses:
    """All that works on one property."""

    label: str
    parts: list[tuple[Animator, str, str, dict[int, int]]] = field(default_factory=list)
    """An animator, its slot and data path, and the curve for each number that it keys."""
    tweens: list[tuple[Any, int, Values, ResolvedProperty]] = field(default_factory=list)
    is_whole: bool = True


class AnimatorFinder:
    def __init__(self, scene: Any, wanted: Callable[[Any], bool], problems: list[Problem]) -> None:
        """`wanted` says whether to take in what plays on a data-block."""
        self._scene, self._wanted, self._problems = scene, wanted, problems
        self._clocks = {clock.name: clock for clock in animator_settings.clocks_in(scene)}
        self._keyed = UserConstraints()
        self._found = AnimatorSetup()
        self._uses: dict[tuple[Any, str], _Uses] = {}

    def _report(self, obj: Any, text: str, *, is_error: bool = True) -> None:
        self._problems.append(Problem(obj.name, None, text, is_error))

    def _number(self, owner: Any, path: str, index: int = 0) -> ScalarProperty:
        is_keyed = path in self._keyed.animated_paths(owner)
        return ScalarProperty(
            owner, path, index, None if is_keyed else drivers.own_value(owner, path, index)
        )

    def add(self, obj: Any) -> None:
        skeleton: dict[BlendInput, set[tuple[str, str]]] = {}
        items = items_of(obj, animator_settings.LIST)
        for number, (item, values) in enumerate(
            zip(items, animator_settings.animators_of(obj), strict=True)
        ):
            try:
                if values["enabled"]:
                    self._add_animator(obj, number, item, values, skeleton)
            except SwaykitError as error:
                self._report(obj, f'animator "{animator_settings.label_of(item)}": {error}')
        if skeleton and self._wanted(obj):
            self._found.pose_blends.append(self._skeleton(obj, skeleton))
        for number, values in enumerate(animator_settings.tweens_of(obj)):
            if not values["enabled"]:
                continue
            try:
                _refuse(faults_in(values, TWEEN))
                target = data_paths.resolve(obj, values["property"])
                self._use(obj, target).tweens.append((obj, number, values, target))
            except SwaykitError as error:
                self._report(obj, f"tween {number + 1}: {error}")

    def _clock(self, item: Any) -> Clock:
        name = item.shared_clock
        if name and name not in self._clocks:
            raise SwaykitError(f'no shared clock is named "{name}"' + nearest(name, self._clocks))
        holder = self._clocks[name] if name else item
        values = CLOCKS.read(holder)
        _refuse(faults_in(values, CLOCK))
        speed = self._number(holder.id_data, holder.path_from_id("speed"))
        return Clock(values["startSeconds"], speed, values["loop"], values["stopSeconds"], name)

    def _add_animator(
        self, obj: Any, number: int, item: Any, values: Values, skeleton: dict[BlendInput, Any]
    ) -> None:
        action, label = animator_settings.action_of(item), animator_settings.label_of(item)
        target = data_paths.resolve(obj, values["property"]) if values["property"] else None
        if action is None and values["action"]:
            raise SwaykitError(f'the action "{values["action"]}" is gone')
        if action is None:
            self._report(obj, f'animator "{label}": choose its action', is_error=False)
            return
        _refuse(
            faults_in(values, ANIMATOR) + [t for f in values["fades"] for t in faults_in(f, FADE)]
        )
        takes = takes_for(obj, action, target, values["slot"])
        frames = np.concatenate([take.key_frames() for take in takes.values()])
        animator = Animator(
            obj=obj,
            number=number,
            label=label,
            action=action,
            first=float(frames.min()),
            last=float(frames.max()),
            priority=values["priority"],
            weight=self._number(obj, item.path_from_id("weight")),
            fades=tuple(
                _change(fade, [fade["weight"]]) for fade in values["fades"] if fade["enabled"]
            ),
            clock=self._clock(item),
        )
        if target:
            self._add_property(animator, takes[target.owner], target)
            return
        for owner, take in takes.items():
            paths = dict.fromkeys(curve.data_path for curve in _playing(take))
            channels = {bone_channel(path) for path in paths if _resolves(owner, path)} - {None}
            if channels:
                skeleton[BlendInput(animator, actions.slot_name(take))] = channels
            for path in paths:
                if not bone_channel(path) and "swaykit_animators[" not in path:
                    with suppress(
                        SwaykitError
                    ):  # A clip's switches and stale keys are passed over.
                        self._add_curves(animator, take, owner, path, paths)

    def _add_curves(
        self, animator: Animator, take: SlottedAction, owner: Any, path: str, paths: Any
    ) -> None:
        """An object's rotation keys may be for another mode than its own."""
        used = rna.rotation_channel(owner.rotation_mode) if path in _TURNS else path
        if used == path or used not in _TURNS:
            self._add_property(animator, take, data_paths.resolve(owner, path))
        elif used not in paths:
            target = data_paths.resolve(owner, used)
            curves = {index: index for index in target.indices}
            self._use(owner, target).parts.append((animator, actions.slot_name(take), path, curves))

    def _add_property(
        self, animator: Animator, take: SlottedAction, target: ResolvedProperty
    ) -> None:
        path = _path_in(take, target) or ""
        keyed = [curve.array_index for curve in _playing(take) if curve.data_path == path]
        curves = {index: index for index in target.indices if index in keyed}
        if not curves and len(keyed) == len(target.indices) == 1:
            curves = {target.indices[0]: keyed[0]}
        if not curves:
            raise SwaykitError(f'the action "{animator.action.name}" has no keys for that number')
        self._use(animator.obj, target).parts.append(
            (animator, actions.slot_name(take), path, curves)
        )

    def _use(self, obj: Any, target: ResolvedProperty) -> _Uses:
        label = data_paths.path_from(obj, target.owner, target.path) or target.path
        uses = self._uses.setdefault((target.owner, target.path), _Uses(label))
        uses.is_whole &= target.is_whole
        return uses

    def _skeleton(self, obj: Any, parts: dict[BlendInput, set[tuple[str, str]]]) -> PoseBlend:
        keyed = defaultdict(set)
        for bone, channel in set().union(*parts.values()):
            keyed[bone].add(channel.partition("_")[0])
        bones = tuple(name for name in obj.pose.bones.keys() if name in keyed)  # noqa: SIM118
        own = [
            number
            for bone in bones
            for channel in (
                "location",
                rna.rotation_channel(obj.pose.bones[bone].rotation_mode),
                "scale",
            )
            if channel.partition("_")[0] not in keyed[bone]
            for index, rest in enumerate(rna.REST_VALUES[channel])
            if (number := self._number(obj, actions.bone_path(bone) + channel, index)).constant
            != rest
        ]
        return PoseBlend(obj, tuple(parts), bones, tuple(own))

    def _refusal(self, owner: Any, path: str) -> str | None:
        bone = (bone_channel(path) or [""])[0]
        strips = map(actions.action_in, actions.strips_of(owner, playing=True))
        if owner.library:
            return "is linked from a library"
        if any(curve.data_path == path for curve in actions.drivers_of(owner)):
            return "has a driver already"
        if any(curve.data_path == path for take in strips if take for curve in take.curves):
            return "is played by the NLA; mute its track"
        if any(one.obj == owner and bone in one.bones for one in self._found.pose_blends):
            return "is on a bone that an animator of the whole skeleton plays"
        return "is an animator's own setting" if path.startswith(animator_settings.LIST) else None

    def _tracks(self, owner: Any, path: str, uses: _Uses) -> list[PropertyBlend]:
        used = {index for *_, curves in uses.parts for index in curves}
        used |= {index for *_, target in uses.tweens for index in target.indices}
        holder, _, name = path.rpartition(".")
        groups: list[tuple[int, ...]] = [(index,) for index in sorted(used)]
        mode = ""
        if name in _TURNS and uses.is_whole:
            order = getattr(owner.path_resolve(holder) if holder else owner, "rotation_mode", "")
            mode = "QUATERNION" if name == _TURNS[1] else order if len(order) == 3 else "XYZ"
            groups = [tuple(range(rna.CHANNEL_WIDTHS[name]))]
        return [
            PropertyBlend(
                own=tuple(self._number(owner, path, index) for index in group),
                mode=mode,
                parts=tuple(
                    BlendInput(animator, slot, source, tuple(map(curves.get, group)))
                    for animator, slot, source, curves in uses.parts
                    if curves.keys() & group
                ),
                tweens=tuple(
                    Tween(
                        obj, n, _change(values, (values["to"][to.indices.index(i)] for i in group))
                    )
                    for obj, n, values, to in uses.tweens
                    if group[0] in to.indices
                ),
                label=uses.label,
            )
            for group in groups
        ]

    def attach(self, obj: Any) -> None:
        values, rig = animator_settings.attachment_of(obj), animator_settings.holder_of(obj)
        if values is None:
            return
        if not (values["parent"] and values["bone"]):
            self._report(obj, "attachment: choose its armature and bone", is_error=False)
        elif faults := faults_in(values, PLACEMENT) or attachment_faults(
            self._scene, obj, rig, values
        ):
            self._report(obj, f"attachment: {faults[0]}")
        else:
            turn = rotations.from_eulers(np.array(values["rotationRadians"]), "XYZ").tolist()
            own = [self._number(obj, "scale", index).constant for index in range(3)]
            if None in own or (obj, "scale") in self._uses:
                self._report(
                    obj, "attachment: the animation of its scale is not shown", is_error=False
                )
            scale = np.multiply(values["scale"], [1 if one is None else one for one in own])
            offset = (*values["offset"], *turn, *scale.tolist())
            self._found.attachments.append(Attachment(obj, rig, values["bone"], offset))

    def finish(self) -> AnimatorSetup:
        for (owner, path), uses in self._uses.items():
            tracks = self._tracks(owner, path, uses) if self._wanted(owner) else []
            if tracks and (refusal := self._refusal(owner, path)):
                self._report(tracks[0].objects[0], f'"{uses.label}" {refusal}')
            else:
                self._found.property_blends += tracks
        for animator in self._found.animators:
            if any(map(self._reads_animated, (animator.weight, animator.clock.speed))):
                text = "the driver of its weight or speed reads what animators or tweens change"
                self._report(animator.obj, f'animator "{animator.label}": {text}')
                return AnimatorSetup(attachments=self._found.attachments)
        return self._found

    def _reads_animated(self, number: ScalarProperty) -> bool:
        """Such a driver would see the frame before."""
        curves = [one for one in actions.drivers_of(number.owner) if one.data_path == number.path]
        rigs, paths = {one.obj for one in self._found.pose_blends}, self._found.paths()
        for variable in (one for curve in curves for one in curve.driver.variables):
            for target in variable.targets:
                own = tuple(paths.get(target.id, ()))
                if variable.type == "SINGLE_PROP":
                    if target.data_path.startswith(own):
                        return True
                elif (target.id in rigs and target.bone_target) or any(map(rna.is_transform, own)):
                    return True
        return False


def _refuse(faults: list[str]) -> None:
    if faults:
        raise SwaykitError("; ".join(faults))


def _path_in(take: SlottedAction, target: ResolvedProperty) -> str | None:
    """The property's own data path, or else the only one that is keyed."""
    paths = {curve.data_path for curve in _playing(take)}
    return target.path if target.path in paths else paths.pop() if len(paths) == 1 else None


def takes_for(
    obj: Any, action: Any, target: ResolvedProperty | None, slot: str
) -> dict[Any, SlottedAction]:
    """What an action has for a property, or else for each data-block of an object."""
    named = {actions.slot_name(take)[2:]: take for take in actions.slots_of(action)}
    if slot and actions.HAS_SLOTS and slot not in named:
        raise SwaykitError(
            f'the action "{action.name}" has no slot "{slot}"' + nearest(slot, named)
        )
    chosen = named.get(slot) if slot else None
    if target is None:
        owners = (obj, obj.data, getattr(obj.data, "shape_keys", None))
        found = {one: take for one in owners if one and (take := _best_take(action, one))}
        found |= {obj: chosen} if chosen and obj in found else {}
        if not found:
            raise SwaykitError(f'the action "{action.name}" keys nothing of this object')
        return found
    takes = [chosen] if chosen else [_best_take(action, target.owner), *actions.slots_of(action)]
    paths = {take: _path_in(take, target) for take in takes if take}
    for take in sorted(paths, key=lambda take: paths[take] != target.path):
        if paths[take]:
            return {target.owner: take}
    raise SwaykitError(f'the action "{action.name}" has no keys for "{target.path}"')


def attachment_faults(scene: Any, obj: Any, rig: Any, values: Values) -> list[str]:
    name = values["parent"]
    if rig is None or rig.pose is None or scene.objects.get(rig.name) is None:
        rigs = [one.name for one in scene.objects if one.pose]
        return [f'no armature in this scene is named "{name}"' + nearest(name, rigs)]
    return bone_faults(obj, rig, values)


def bone_faults(obj: Any, rig: Any, values: Values) -> list[str]:
    name, bone = values["parent"], values["bone"]
    if rig.pose is None:
        return [f'"{name}" is no armature']
    if bone not in rig.pose.bones:
        return [f'"{name}" has no bone "{bone}"' + nearest(bone, rig.pose.bones.keys())]
    is_cycle = obj in lineage(rig, animator_settings.holder_of)
    return [f'"{name}" is carried by this object'] if is_cycle else []
