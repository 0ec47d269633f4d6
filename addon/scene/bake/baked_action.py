"""Starts, finishes and clears the baked action of one object."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from math import floor
from typing import Any

import bpy
import numpy as np

from ...errors import Problem, SwaykitError
from ...motion.arrays import Floats
from ..blender import actions, rna
from ..blender.actions import SlottedAction
from ..sampling.sampler import sampling
from ..stored import bake_record
from ..stored.bake_record import Record
from ..stored.timeline import merged


def _is_edited(bake: SlottedAction, record: Record) -> bool:
    return bake.fingerprint() != record.fingerprint


def _discard(action: Any, edited: bool) -> str | None:
    """Remove a baked action. One that holds the artist's work stays, and its name is returned."""
    if edited:
        action.use_fake_user = True
        return action.name
    if action.users <= action.use_fake_user:
        bpy.data.actions.remove(action)
    return None


def clear(obj: Any) -> str | None:
    """Go back to the source action. Returns the name of the baked action if it had to be kept."""
    bake = bake_record.active_bake(obj)
    if bake is None:
        return None
    record = bake_record.read(obj, bake.action)
    source = bake_record.source_of(obj, bake)
    actions.assign(obj, source)
    bake_record.put_back(obj, record)
    bake_record.release(obj)
    data = obj.animation_data
    if not (record.had_animation_data or data.drivers or data.nla_tracks):
        obj.animation_data_clear()
    return _discard(bake.action, _is_edited(bake, record))


def check_bakeable(obj: Any) -> None:
    if obj.animation_data and obj.animation_data.use_tweak_mode:
        raise SwaykitError(str(Problem(obj.name, None, "leave the NLA's Tweak Mode to bake it")))


class BakedAction:
    """A baked action in the making. It is assigned at once, and either finished or abandoned."""

    def __init__(self, obj: Any, redo: set[str], clip: str = "") -> None:
        """Of an earlier bake, it keeps the keys of all but the bones in `redo`."""
        self.obj = obj
        self._had_animation_data = obj.animation_data is not None
        self._previous = actions.action_in(obj.animation_data)
        self._old = bake_record.active_bake(obj)
        self._source = self._previous
        self._edited = False
        self.record = Record(
            source_slot=actions.slot_name(self._source), had_animation_data=self._had_animation_data
        )
        if self._old:
            self._old_record = old = bake_record.read(obj, self._old.action)
            self._source = bake_record.source_of(obj, self._old)
            self._edited = _is_edited(self._old, old)
            self.record = replace(
                old,
                rounds={name: old.rounds[name] for name in old.rounds.keys() - redo},
                values={name: old.values[name] for name in old.values.keys() - redo},
                muted_drivers={k: v for k, v in old.muted_drivers.items() if k not in redo},
                stopped_nla=False,
            )
        self.record.owner, self.record.clip = obj.name, clip or self.record.clip
        own = f"{obj.name} {clip}".rstrip()
        self._name = f"{self._source.action.name if self._source else own}.baked"
        self.take = actions.new_action(obj, self._name, self._source)
        actions.assign(obj, self.take)
        if self._old:
            self._carry_over(self._old, redo)
            bake_record.put_back(obj, self._old_record, redo)
            obj.animation_data.use_nla |= self._old_record.stopped_nla

    @property
    def is_simple(self) -> bool:
        """It has nothing of an earlier bake, and leaves no spring live."""
        return not (self._old or self.record.company)

    def _carry_over(self, old: SlottedAction, redo: set[str]) -> None:
        """Bring along the earlier bake's other bones, and the artist's edits to the rest."""

        def baked_for(curve: Any) -> str | None:
            bone = actions.bone_in(curve.data_path)
            path = curve.data_path.removeprefix(actions.bone_path(bone))
            return bone if path in self._old_record.values.get(bone, ()) else None

        if self._edited:
            self.take.remove([curve for curve in self.take.curves if baked_for(curve) is None])
        for curve in old.curves:
            bone = baked_for(curve)
            if self._edited if bone is None else bone not in redo:
                self.take.adopt(curve)

    def flatten_nla(self, scene: Any, frames: Floats, remap: float) -> None:
        """Key what the NLA adds, so that the action holds the body's whole animation."""
        obj, data = self.obj, self.obj.animation_data
        is_mixed = data.use_nla and (
            data.action_blend_type != "REPLACE" or data.action_influence < 1
        )
        if not (is_mixed or actions.strips_of(obj, playing=True)):
            return
        strips = actions.strips_of(obj, playing=True)
        ends = [end / remap for strip in strips for end in (strip.frame_start, strip.frame_end)]
        frames = merged(
            frames, np.arange(floor(min([*ends, frames[0]])), max([*ends, frames[-1]]) + 1)
        )
        takes = actions.actions_of(obj, playing=True)
        channels = {(one.data_path, one.array_index) for take in takes for one in take.curves}
        paths = {path for path, _ in channels if _is_numeric(rna.get_value(obj, path))}
        values: dict[str, list[Any]] = {path: [] for path in sorted(paths)}
        with sampling(scene, [obj]) as sample:
            for frame in frames:
                evaluated = obj.evaluated_get(sample(frame))
                for path, series in values.items():
                    series.append(rna.get_value(evaluated, path))
        for path, series in values.items():
            columns = np.array(series, float).reshape(len(frames), -1)
            for index in range(columns.shape[1]):
                if (path, index) in channels:
                    self.take.write(path, index, frames * remap, columns[:, index])
        self.record.stopped_nla, data.use_nla = True, False

    def _replace_idle_bakes(self, fresh: Container[Any]) -> list[str | None]:
        """Earlier bakes of the same source, or clip, that are not playing. Their users get this."""
        kept, source = [], self._source and self._source.action
        everyone: Any = bpy.data.actions
        others = [one for one in everyone if one.swaykit_record and one not in fresh]
        for action in others:
            record = bake_record.read(self.obj, action)
            if (
                (record.owner == self.obj.name or (source and record.owner not in bpy.data.objects))
                and not action.library
                and (
                    bake_record.source_action(action) == source
                    if source
                    else record.clip == self.record.clip != ""
                )
            ):
                edited = _is_edited(actions.slots_of(action)[0], record)
                if not edited and self.record.clip:
                    self._take_place_of(action)
                kept.append(_discard(action, edited))
        return kept

    def _take_place_of(self, action: Any) -> None:
        if (playing := bake_record.active_bake(self.obj)) and playing.action == action:
            actions.assign(self.obj, self.take)
        bake_record.follow_action_change(self.obj)
        action.user_remap(self.take.action)

    def finish(self) -> None:
        """The earlier bakes stay in the file until `replace_earlier`."""
        action = self.take.action
        self.record.fingerprint = "" if self._edited else self.take.fingerprint()
        action.swaykit_source = self._source.action if self._source else None
        bake_record.write(self.obj, self.take, self.record)
        bake_record.take_over(self.obj, self.record)
        action.use_fake_user = True  # It keeps the source alive, whatever is assigned later.

    def replace_earlier(self, fresh: Container[Any]) -> list[str]:
        """Returns the names of the baked actions that had to be kept. `fresh` ones are spared."""
        old = self._old
        kept = [] if old else self._replace_idle_bakes(fresh)
        with suppress(ReferenceError):  # A linked duplicate had the same bake, and has removed it.
            kept += [_discard(old.action, self._edited)] if old else []
        self.take.action.name = self._name
        return list(filter(None, kept))

    def abandon(self) -> None:
        actions.assign(self.obj, self._previous)
        bake_record.put_back(self.obj, self.record)
        bpy.data.actions.remove(self.take.action)
        if self._old:
            bake_record.take_over(self.obj, self._old_record)
        if not self._had_animation_data:
            self.obj.animation_data_clear()


def _is_numeric(value: Any) -> bool:
    return value is not None and not isinstance(value, str)
