"""Turns springs, idle motion and animators into keyframes."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...errors import Problem, raise_errors
from ...motion.arrays import Floats
from ...motion.local_offsets import (
    LOCATION,
    NO_OFFSET,
    ROTATION,
    SCALE,
    Samples,
    changed_parts,
    with_offsets,
)
from ...progress import Work, part
from ..animators.model import AnimatorSetup
from ..blender import rna
from ..clips.clip_library import baked_owners
from ..idle import sea_modifier
from ..pipeline.motion_stack import MotionStack, temporary_stack
from ..pipeline.scene_motion import Filter, SceneMotion, both, everything, not_baked, survey
from ..preview import controller
from ..springs.model import Rig, Spring
from ..springs.simulate import LOOKAHEAD
from ..stored import bake_record
from ..stored import settings as stored
from ..stored.timeline import Timeline, merged
from . import baked_action, key_reduction, key_writer, passes
from .animators import bake_animators
from .baked_action import BakedAction
from .key_writer import KeyWriter
from .objects import bake_objects
from .passes import Rounds

_ObjectSprings = tuple[list[Spring], Floats]


@dataclass
class Baked:
    actions: dict[str, str] = field(default_factory=dict)
    """The new action of each object."""
    kept: list[str] = field(default_factory=list)
    """Earlier baked actions that stay in the file, because the artist has edited them."""
    bones: int = 0
    seas: int = 0
    warnings: list[Problem] = field(default_factory=list)
    key_share: float = 1
    seam_degrees: float = 0
    drafts: list[BakedAction] = field(default_factory=list)


def replace_earlier(bakes: list[Baked]) -> None:
    """The last step, which cannot be taken back. It fills in `actions` and `kept`."""
    fresh = {draft.take.action for one in bakes for draft in one.drafts}
    for one in bakes:
        one.kept = [name for draft in one.drafts for name in draft.replace_earlier(fresh)]
        one.actions = {draft.obj.name: draft.take.action.name for draft in one.drafts}


def baking(
    scene: Any,
    timeline: Timeline,
    frames: Floats,
    chosen: Filter = everything,
    tolerance: float | None = 0,
    clip: str = "",
) -> Work[Baked]:
    """Bake what is chosen, with keys on these frames. All of it, or nothing.

    With the name of a `clip`, the earlier bake of that clip stays until `replace_earlier`.
    """
    with controller.suspended(), rna.posable(scene), temporary_stack(scene) as stage:
        # A bake that the artist has pushed down into the NLA is their animation now.
        wanted = both(chosen, not_baked(in_strips_only=True))
        found = survey(scene, timeline, wanted)
        raise_errors(found.problems)
        rounds = passes.rounds_of(scene, found, chosen)
        for obj in rounds:
            baked_action.check_bakeable(obj)
        filler = _Baking(stage, timeline, frames, rounds, bool(clip))
        with ExitStack() as undo:
            for obj, names in rounds.items():
                bake_record.follow_action_change(obj)
                draft = BakedAction(obj, passes.to_redo(obj, set(names), chosen), clip)
                undo.callback(draft.abandon)
                filler.add(draft)
            yield from filler.run(found, wanted, tolerance)
            undo.pop_all()

        report, seas = (
            filler.report,
            [s for s in found.idles.seas if chosen(s.obj, bake_record.OBJECT)],
        )
        if stage.idle.idling and not clip:
            sea_modifier.bake(seas, stage.idle.idling.starts, timeline)
        report.drafts = list(filler.drafts.values())
        for draft in report.drafts:
            draft.finish()
        if not clip:
            replace_earlier([report])
        report.bones = sum(len(rig.springs) for rig in found.rigs)
        report.seas = sum(bool(sea_modifier.baked_modifiers(sea.obj)) for sea in seas)
        report.warnings = found.problems
        return report


class _Baking:
    """Fills the drafts in: the animators, then the bones round by round, then the objects."""

    def __init__(
        self, stage: MotionStack, timeline: Timeline, frames: Floats, rounds: Rounds, is_clip: bool
    ) -> None:
        self._is_clip = is_clip
        self._stage, self._timeline, self._frames, self._rounds = stage, timeline, frames, rounds
        # Springs look at every frame, and past the end.
        self._sampled = merged(frames, np.arange(timeline.start, timeline.end + LOOKAHEAD))
        self._all_writers: list[KeyWriter] = []
        self.drafts: dict[Any, BakedAction] = {}
        self.report = Baked()

    def add(self, draft: BakedAction) -> None:
        self.drafts[draft.obj], record = draft, draft.record
        record.rounds |= self._rounds[draft.obj]
        if draft.obj.id_type == "OBJECT":
            live_bones = {
                bone.name for bone in stored.spring_bones(draft.obj)
            } - record.rounds.keys()
            record.company = sorted({*record.company, *live_bones})
        draft.flatten_nla(self._stage.scene, self._sampled, self._timeline.remap)

    def _writers(self, frames: Floats) -> dict[Any, KeyWriter]:
        writers = {
            owner: KeyWriter(owner, one.take, one.record, frames * self._timeline.remap)
            for owner, one in self.drafts.items()
        }
        self._all_writers += writers.values()
        return writers

    def _take_over(self) -> None:
        for obj, draft in self.drafts.items():
            bake_record.take_over(obj, draft.record)

    def run(self, found: SceneMotion, wanted: Filter, tolerance: float | None) -> Work[None]:
        stage, scene, timeline = self._stage, self._stage.scene, self._timeline
        # With the earlier bake's keys gone, the artist's own values can be read.
        animated = (
            survey(scene, timeline, wanted).animated if found.animated.objects else AnimatorSetup()
        )
        if animated.blends:
            moments = self._sampled if found.rigs else self._frames
            bake_animators(scene, animated, timeline, moments, self._writers(moments))
            self._take_over()
        # What is left live still moves what is baked.
        others = survey(scene, timeline, self._is_live)
        playing = replace(
            others.animated, attachments=animated.attachments + others.animated.attachments
        )
        idles = replace(
            found.idles,
            idlers=found.idles.idlers + others.idles.idlers,
            riders=found.idles.riders + others.idles.riders,
        )
        stage.set_all(playing, idles, [], timeline)
        stage.prepare(self._sampled)
        if idling := stage.idle.idling:
            for obj in found.idles.movers:
                self.drafts[obj].record.start = idling.starts[obj].tolist()
        writers = self._writers(self._frames)
        objects: _ObjectSprings = [], np.empty((len(self._frames), 0, len(NO_OFFSET)))
        drafted = {obj: draft.record for obj, draft in self.drafts.items()}
        numbers = sorted({number for one in self._rounds.values() for number in one.values()})
        is_as_found = not found.animated.objects and all(
            one.is_simple for one in self.drafts.values()
        )
        for step, number in enumerate(numbers):
            in_round = passes.in_round(self._rounds, drafted, number, self._is_live)
            rigs = found.rigs if is_as_found else survey(scene, timeline, in_round).rigs
            work = self._bake_rigs(rigs, number, writers)
            objects = yield from part(
                work, 0.8 * step / len(numbers), 0.8 * (step + 1) / len(numbers)
            )
            self._take_over()
        yield from part(bake_objects(stage, found, *objects, self._frames, writers), 0.8, 1)
        if tolerance != 0:
            stage.remove()
            self._take_over()
            written = {
                key: one for writer in self._all_writers for key, one in writer.written.items()
            }
            takes = {obj: draft.take for obj, draft in self.drafts.items()}
            self.report.key_share = key_reduction.thin(
                scene, written, takes, self._frames, timeline.remap, tolerance
            )

    def _is_live(self, owner: Any, name: str) -> bool:
        """For all but bones, whether it is left as it is. A clip plays alone."""
        if self._is_clip or name not in (bake_record.OBJECT, bake_record.ANIMATORS):
            return False
        return name not in (
            self.drafts[owner].record.rounds
            if owner in self.drafts
            else bake_record.baked_names(owner)
        )

    def _bake_rigs(
        self, rigs: list[Rig], number: int, writers: dict[Any, KeyWriter]
    ) -> Work[_ObjectSprings]:
        """Keys a round's bones. Returns the object springs and their offsets, which come last."""
        stage, frames = self._stage, self._frames
        if not rigs:
            return [], np.empty((len(frames), 0, len(NO_OFFSET)))
        swinging = stage.swinging(rigs, self._timeline, detailed=True)
        cast, is_object = swinging.cast, swinging.cast.bones.is_object
        pieces, first_eulers, of_objects = [], [], []
        changes = np.zeros((len(cast.members), len(NO_OFFSET)), bool)

        def take(samples: Samples, offsets: Floats) -> None:
            pieces.append(with_offsets(samples.local, offsets))
            first_eulers.append(samples.eulers[0])
            of_objects.append(offsets[:, is_object])
            changes[:] |= changed_parts(offsets)

        with stage.sampling_rigs(rigs) as sampler:
            yield from swinging.run(sampler, frames, take)
        local = np.concatenate(pieces)
        self.report.seam_degrees = max(self.report.seam_degrees, swinging.seam_degrees)

        is_keyed = ~is_object & [
            self._rounds.get(one.obj, {}).get(one.bone) == number for one in cast.members
        ]
        for mode in sorted(set(cast.bones.modes[is_keyed])):
            slots = np.flatnonzero((cast.bones.modes == mode) & is_keyed)
            curves = key_writer.in_mode(mode, local[:, slots, ROTATION], first_eulers[0][slots])
            for column, slot in enumerate(slots):
                spring = cast.members[slot]
                writers[spring.obj].transform(
                    spring.bone,
                    local[:, slot],
                    curves[:, column],
                    moves=any(changes[slot, LOCATION]),
                    scales=any(changes[slot, SCALE]),
                    locks=spring.locks,
                )
        return [one for one in cast.members if not one.bone], np.concatenate(of_objects)


def is_baked(scene: Any) -> bool:
    return bool(baked_owners(scene)) or any(map(sea_modifier.baked_modifiers, scene.objects))


def clear(scene: Any) -> list[str]:
    """Clear every bake. Returns the baked actions that stay because the artist has edited them."""
    baked = baked_owners(scene)
    for obj in baked:
        baked_action.check_bakeable(obj)
    for obj in scene.objects:
        if not obj.library:
            sea_modifier.release(obj, baked=True)
    return list(dict.fromkeys(name for obj in baked if (name := baked_action.clear(obj))))
