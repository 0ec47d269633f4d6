"""This module has the live preview of one scene, which rebuilds after edits and shows frames."""

from enum import Enum, auto
from math import ceil, floor, inf

from bpy.types import ID, Depsgraph, Object, Scene

from ...errors import BadAnimation, Problem
from ..animators.model import AnimatorSystem
from ..blender import data_paths, scenes, temp_data
from ..idle import scatter_display
from ..idle.collect import IdleSystem
from ..pipeline import map_props, motion_stack
from ..pipeline.motion_settings import MotionSettings
from ..pipeline.scene_motion import SceneMotion, scene_motion
from ..stored import animator_settings, bake_record
from ..stored.targets import Target, both
from ..stored.timeline import timeline_of
from . import spring_cache
from .previewed_clip import PreviewedClip
from .shake import Shake
from .spring_cache import RigCache, SpringCache
from .staleness import InputWatch
from .ui_state import Drag


class PreviewState(Enum):
    """These are the states of one scene's preview."""

    STALE = auto()
    """Edits have been made since the last `refresh`."""
    CATCHING_UP = auto()
    """The current frame has not been simulated yet, so the springs rest."""
    CURRENT = auto()


def _is_not_being_rigged(target: Target) -> bool:
    """Return False for a target on an armature that is in Edit Mode, and True for any other.

    The preview must leave such an armature alone. A bone that is duplicated in Edit Mode exists
    only as a pose channel until the mode ends. Setting the target of any constraint on the armature
    makes Blender drop that pose channel, with all the artist's settings on it.
    """
    return not (isinstance(obj := target.owner, Object) and obj.pose and obj.mode == "EDIT")


class ScenePreview:
    """A `ScenePreview` keeps one scene's motion stack showing the current frame."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.stack = scene, motion_stack.MotionStack(scene)
        self.state = PreviewState.STALE
        self.motion, self.timeline = SceneMotion(), timeline_of(scene)
        self.problems: list[Problem] = []
        self.moved: set[int] = set()
        """This has the session_uid of each object that the preview moves."""
        self.colliders: list[Object] = []
        self.springs, self.shake = SpringCache(self.stack), Shake(self.stack)
        self._inputs, self._clip = InputWatch(scene), PreviewedClip(scene)
        self._lower_inputs: frozenset[int] = frozenset()
        self._shown_frame: float | None = None

    def notice_edits(self) -> None:
        """Become stale if any edit that Blender has not evaluated yet matters to the motion."""
        depsgraph = scenes.view_layer(self.scene).depsgraph
        is_edited = depsgraph and self._inputs.sees_edits(depsgraph, self.problems)
        if is_edited or (depsgraph and not self.stack.is_intact()):
            self.state = PreviewState.STALE

    def adopt_driven_edits(self, drag: Drag) -> None:
        """Store the artist's new values of the properties that animators or tweens drive.

        The preview's drivers would otherwise overwrite them. If `drag` says that a mouse drag was
        canceled, the values from before that drag are restored.
        """
        if self.stack.animators.edits.adopt():
            self.state = PreviewState.STALE
        if drag != Drag.ACTIVE:
            self.stack.animators.edits.end_drag(canceled=drag == Drag.CANCELED)

    def invalidate(self) -> None:
        """Have the next `refresh` assume that every input was edited."""
        self._inputs.assume_all_edited()
        self.state = PreviewState.STALE

    def refresh(self) -> None:
        """Read the scene again, update the constraints, and drop what the edits have made stale."""
        # A paste brings copies of the helper rigs, and links them to the scene.
        pasted = list(filter(temp_data.is_temporary, self.scene.objects))
        temp_data.remove([*pasted, *(obj.data for obj in pasted if obj.data)])
        self.shake.stop()
        is_land_edited = self._inputs.is_land_edited
        last, (signature, edited) = self._inputs.signature, self._inputs.restart()
        is_retimed, self.timeline = signature.timeline != self.timeline, signature.timeline
        self.state, self._shown_frame = PreviewState.CURRENT, None

        blended = data_paths.blocks_of(filter(animator_settings.has_animators, self.scene.objects))
        others = (block for block in data_paths.animated_blocks() if not isinstance(block, Object))
        for owner in dict.fromkeys([*self.scene.objects, *blended, *others]):
            bake_record.follow_action_change(owner)
        motion = self._read_motion(signature.preview_is_on)
        self._attach(motion, blended, edited, force=signature != last or is_land_edited)
        self._inputs.land = evaluator.land if (evaluator := self.stack.idle.evaluator) else None
        self.motion = motion
        movers = motion.idle.movers + motion.animators.objects
        movers += [spring.obj for spring in motion.springs]
        self.moved = {obj.session_uid for obj in movers}
        self.problems += signature.render_problems if movers else []
        is_retimed |= last is None or last.previewed_clip != signature.previewed_clip
        name = signature.previewed_clip[0] if signature.previewed_clip and motion.rigs else None
        is_retimed |= self._clip.refresh(name, self._inputs, edited)
        self.problems += self._clip.problems
        self.springs.find_ends = self._clip.find_ends
        self.springs.reset(self._rig_caches(), self.problems, edited, is_retimed)

    def _read_motion(self, is_on: bool) -> SceneMotion:
        """Read the settings, update `problems`, and return the motion that can be previewed.

        `is_on` is the scene's preview switch. If it is off, the motion is empty.
        """
        include = both(_is_not_being_rigged, bake_record.not_baked())
        settings = MotionSettings(self.scene, include)
        motion = scene_motion(settings, self.timeline, include)
        self.problems = motion.problems + map_props.find(self.scene)[1]
        self.colliders = list(settings.colliders)
        motion = motion if is_on else SceneMotion()
        motion.rigs = [rig for rig in motion.rigs if all(obj.mode != "EDIT" for obj in rig.objects)]
        if motion.rigs and (fault := spring_cache.loop_fault(self.timeline, len(motion.springs))):
            self.problems.append(
                Problem.warning("loop-too-long", self.scene.name, fault, kind="Scene", field="loop")
            )
            motion.rigs = []
        return motion

    def _attach(
        self, motion: SceneMotion, blended: list[ID], edited: set[int], force: bool
    ) -> None:
        """Hand the motion to the three layers of the motion stack.

        The animator and idle layers keep their cached frames, unless `force` is true or their
        settings or inputs have changed. `blended` has the data-blocks of the objects with
        animators, and `edited` has the session_uid of each edited data-block.
        """
        stack, last_inputs = self.stack, self._lower_inputs
        blocks = [*motion.idle.inputs, *motion.animators.objects, *blended]
        blocks += scatter_display.inputs_of(scatter.obj for scatter in motion.idle.scatters)
        inputs = self._lower_inputs = self._inputs.watch(blocks)
        is_same = (motion.idle, motion.animators) == (self.motion.idle, self.motion.animators)
        is_same &= inputs == last_inputs and inputs.isdisjoint(edited)
        if is_same and not force and stack.is_intact():
            stack.springs.attach(motion.springs)
            motion_stack.remove_from(self.scene.objects, keep=stack)
            return
        try:
            stack.attach(motion.animators, motion.idle, self.timeline, motion.springs)
            for scatter in stack.idle.scatters:
                scatter_display.show(self.scene, scatter, self.timeline)
        except BadAnimation as error:
            self.problems.append(error.problem)
            stack.attach(AnimatorSystem(), IdleSystem(), self.timeline, motion.springs)

    def _rig_caches(self) -> list[RigCache]:
        """Return an empty `RigCache` for each rig, and start to watch the rigs' inputs for edits.

        Each cache lists its rig's inputs, so that a later refresh can tell whether they changed.
        """
        evaluator, rigs = self.stack.idle.evaluator, self.motion.rigs
        idle = evaluator.causes_by_uid() if evaluator and rigs else {}
        blends = self.motion.animators.causes_by_uid()
        inputs = [self._inputs.watch(rig.inputs) for rig in rigs]
        causes = [{uid: (idle.get(uid), blends.get(uid)) for uid in uids} for uids in inputs]
        return list(map(RigCache, rigs, causes))

    def drop_cache(self) -> None:
        """Have everything sampled again, and leave the constraints as they are."""
        self._clip.drop_cache()
        self.springs.drop_cache()
        self.stack.drop_cache()
        self._shown_frame = None

    def measure_distances(self, depsgraph: Depsgraph) -> bool:
        """Tell whether a spring has crossed its `simulationDistance`, and so must be shown anew."""
        if has_crossed := self.springs.culling.measure(self.scene, depsgraph):
            self._shown_frame = None
        return has_crossed

    def stop_catching_up(self) -> None:
        """Leave the springs at rest until the frame changes or something is edited."""
        self.state, self._shown_frame = PreviewState.CURRENT, scenes.current_frame(self.scene)

    def show(self, *, is_new_frame: bool, rendering: bool = False, deadline: float = inf) -> None:
        """Pose the scene for its current frame, and first simulate the springs if that is needed.

        `is_new_frame` says that the frame has just changed. Then later frames are computed ahead,
        and the pose is written even if this frame was the last one shown. With `rendering`, the
        Shake tool and freezing by distance are ignored.

        The simulation pauses at `deadline`, a time of `perf_counter`, and goes on in the next call.
        """
        frame = scenes.current_frame(self.scene)
        if not rendering and self.shake.stop_if_released():
            self._shown_frame = None
        if self.moved and (is_new_frame or frame != self._shown_frame):
            # Either step may sample, which takes the motion off. So both come before any showing.
            is_solved = self.springs.fill(frame, is_new_frame, rendering, deadline)
            self._prepare(frame, is_new_frame)
            if is_solved:
                self.springs.show()
            else:
                self.stack.springs.rest()
            self.stack.show(frame)
            self._shown_frame = frame if is_solved else None
            if self.state != PreviewState.STALE:
                self.state = PreviewState.CURRENT if is_solved else PreviewState.CATCHING_UP
        if not rendering and self.state == PreviewState.CURRENT:
            self.shake.show(self.motion, frame, self.springs)

    def _prepare(self, frame: float, is_new_frame: bool) -> None:
        if not self.stack.is_ready(frame):
            last = min(floor(frame) + spring_cache.AHEAD * is_new_frame, ceil(self.timeline.end))
            try:
                self.stack.prepare([frame, *range(floor(frame) + 1, last + 1)])
            except BadAnimation as error:
                self.problems.append(error.problem)
                self.stack.stop()
