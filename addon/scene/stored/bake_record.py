"""What a baked action remembers, so that the bake can be redone or cleared."""

import json
from dataclasses import dataclass, field
from math import dist
from typing import Any

from ...errors import Problem, SwaykitError
from ...properties.from_settings import unset
from ..blender import actions, rna
from ..blender.actions import SlottedAction

VERSION = 1

OBJECT = ""
"""Stands for the object itself among the names of its bones."""

ANIMATORS = "\n"
"""Stands there for all that animators and tweens do to it. No bone can have this name."""


@dataclass
class Record:
    """Kept as JSON on the baked action. Paths are relative to their bone, or to the object."""

    version: int = VERSION
    source_slot: str = ""
    had_animation_data: bool = True
    rounds: dict[str, int] = field(default_factory=dict)
    """For each baked bone, the bake that it joined in. Later ones ride on earlier ones."""
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each bone, what the artist had in the properties that the bake keys."""
    muted_drivers: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    constraints: dict[str, dict[str, int]] = field(default_factory=dict)
    """The place in its stack of each constraint that is switched off, in case of a rename."""
    stopped_nla: bool = False
    places: dict[str, list[float]] = field(default_factory=dict)
    """Each bone's rest position, by which it is known again after a rename."""
    company: list[str] = field(default_factory=list)
    """Spring bones that were left live by a bake of only some, and so swung along in it."""
    owner: str = ""
    clip: str = ""
    """The names of what it was baked for, by which baking again finds it when it is not playing."""
    start: list[list[float]] = field(default_factory=list)
    """A float's world matrix at rest on the first frame, for riders that come later."""
    fingerprint: str = ""
    """Of the keys as they were baked. Empty once they hold some of the artist's own work."""


def _bones(owner: Any) -> Any:
    """A light, a material or a set of shape keys can have a bake too."""
    return owner.data.bones if getattr(owner, "pose", None) else {}


def _place(bone: Any) -> list[float]:
    return [round(number, 4) for number in (*bone.head_local, *bone.tail_local)]


def renamed_bones(obj: Any, record: Record) -> dict[str, str]:
    """The present names of the bones that were renamed since the bake."""
    bones = _bones(obj)
    gone = [name for name in record.places if name not in bones]
    newcomers = [bone for bone in bones if bone.name not in record.places] if gone else []
    moves = [
        (dist(_place(bone), record.places[old]), old, bone) for old in gone for bone in newcomers
    ]
    renames: dict[str, str] = {}
    for move, old, bone in sorted(moves, key=lambda one: one[0]):
        if move < bone.length / 2 and old not in renames and bone.name not in renames.values():
            renames[old] = bone.name
    return renames


def _follow_renames(obj: Any, source: SlottedAction | None, record: Record) -> None:
    """Blender renames a bone's curves only in actions that are in use, and the source was not."""
    renames = renamed_bones(obj, record)
    for curve in source.curves if source and renames else ():
        old = actions.bone_in(curve.data_path)
        if old in renames:
            rest = curve.data_path.removeprefix(actions.bone_path(old))
            curve.data_path = actions.bone_path(renames[old]) + rest
            if curve.group and curve.group.name == old:
                curve.group.name = renames[old]


def read(obj: Any, holder: Any) -> Record:
    """The record on a baked action, or the object's copy, under the bones' present names."""
    data = json.loads(holder.swaykit_record)
    if data["version"] > VERSION:
        text = "its bake was made by a newer Swaykit"
        raise SwaykitError(str(Problem(obj.name, None, text)))
    record = Record(**data)
    for old, new in renamed_bones(obj, record).items():
        for table in (record.rounds, record.values, record.muted_drivers, record.constraints):
            if old in table:
                table[new] = table.pop(old)  # type: ignore[assignment]
    return record


def write(obj: Any, take: SlottedAction, record: Record) -> None:
    record.places = {name: _place(bone) for name, bone in _bones(obj).items()}
    take.action.swaykit_record = json.dumps(vars(record))
    _adopt(obj, take.action)


def _pointer(block: Any, name: str) -> Any:
    """Merely reading a pointer property that is not set makes Blender store an empty one."""
    return getattr(block, name) if block.is_property_set(name) else None


def source_action(bake: Any) -> Any:
    return _pointer(bake, "swaykit_source")


def _adopt(obj: Any, action: Any) -> None:
    obj.swaykit_bake, obj.swaykit_record = action, action.swaykit_record
    obj.swaykit_source = _pointer(action, "swaykit_source")


def release(obj: Any) -> None:
    """Forget the bake that last played on an object."""
    for name in ("swaykit_bake", "swaykit_record", "swaykit_source"):
        unset(obj, name)


def forget(action: Any) -> None:
    """Make a baked action an ordinary one."""
    if source := _pointer(action, "swaykit_source"):
        source.use_fake_user |= source.users == 1
    unset(action, "swaykit_source")
    unset(action, "swaykit_record")


def active_bake(obj: Any) -> SlottedAction | None:
    take = actions.action_in(obj.animation_data)
    return take if take and take.action.swaykit_record else None


def source_of(obj: Any, bake: SlottedAction) -> SlottedAction | None:
    return _source_in(obj, bake.action)


def _source_in(obj: Any, holder: Any) -> SlottedAction | None:
    record, action = read(obj, holder), _pointer(holder, "swaykit_source")
    source = actions.find_slot(action, record.source_slot) if action else None
    _follow_renames(obj, source, record)
    return source


def baked_names(obj: Any, *, in_strips_only: bool = False) -> set[str]:
    """The bones, and `OBJECT`, whose motion already plays from keys."""
    users = actions.strips_of(obj, playing=True)
    if active_bake(obj) and not in_strips_only:
        users.append(obj.animation_data)
    bakes = [user.action for user in users if user.action.swaykit_record]
    return {name for action in bakes for name in read(obj, action).rounds}


def _mute_drivers(obj: Any, record: Record, bones: set[str], mute: bool) -> None:
    for bone in bones & record.muted_drivers.keys():
        for path, index in record.muted_drivers[bone]:
            drivers = obj.animation_data.drivers if obj.animation_data else None
            if drivers and (curve := drivers.find(actions.bone_path(bone) + path, index=index)):
                curve.mute = mute


def put_back(obj: Any, record: Record, bones: set[str] | None = None) -> None:
    """Give back what the bake overwrote: for some bones, or for the whole object."""
    for bone in record.values.keys() if bones is None else bones & record.values.keys():
        for path, value in record.values[bone].items():
            full_path, place = (
                actions.bone_path(bone) + path,
                record.constraints.get(bone, {}).get(path),
            )
            if place is not None and rna.get_value(obj, full_path) is None:
                full_path = (
                    f"{actions.bone_path(bone)}constraints[{place}].{path.rpartition('.')[2]}"
                )
            rna.set_value(obj, full_path, value)
    _mute_drivers(obj, record, set(record.muted_drivers) if bones is None else bones, False)
    if bones is None and record.stopped_nla and obj.animation_data:
        obj.animation_data.use_nla = True


def take_over(obj: Any, record: Record) -> None:
    """Silence the drivers and NLA tracks whose effect the bake's keys hold."""
    _mute_drivers(obj, record, set(record.muted_drivers), True)
    if record.stopped_nla and active_bake(obj):
        obj.animation_data.use_nla = False


def follow_action_change(obj: Any) -> None:
    """If the artist has switched to or from a baked action, or deleted it, do the rest."""
    last = _pointer(obj, "swaykit_bake")
    takes = actions.actions_of(obj, playing=True) if obj.animation_data else []
    now = next((take.action for take in takes if take.action.swaykit_record), None)
    if obj.library or (now == last and bool(now) == bool(obj.swaykit_record)):
        return
    if obj.swaykit_record:
        source = _source_in(obj, obj)
        if last is None and source and not actions.action_in(obj.animation_data):
            actions.assign(obj, source)
        elif last is None and source:
            source.action.use_fake_user |= source.action.users == 1
        put_back(obj, read(obj, obj))
    release(obj)
    if now:
        _adopt(obj, now)
        take_over(obj, read(obj, now))
