"""This module stacks Swaykit's motion on a scene: animators, then idle motion, then springs."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager

from bpy.types import ID, Object, Scene

from ..animators import drivers
from ..animators.layer import AnimatorLayer
from ..animators.model import AnimatorSystem
from ..blender import helper_rig
from ..blender.helper_rig import HelperRig
from ..idle import scatter_display, sea_modifier
from ..idle.collect import IdleSystem
from ..idle.layer import IdleLayer
from ..sampling.dependencies import dependencies_of
from ..sampling.sampler import Layer
from ..springs.layer import SpringLayer
from ..springs.model import Spring
from ..stored.timeline import Timeline, timeline_of


def remove_from(objects: Iterable[Object], keep: "MotionStack | None" = None) -> None:
    """Remove Swaykit's constraints and preview modifiers from `objects`, and all its drivers.

    Whatever the stack `keep` uses stays. So with `keep` this removes only leftovers, such as the
    constraints that were copied to a duplicate, or those on an object that has been baked.
    """
    used = {item.as_pointer() for rig in keep.helpers for item in rig.constraints} if keep else ()
    seas = {sea.obj for sea in keep.idle.system.seas} if keep else ()
    scatters = {scatter.obj for scatter in keep.idle.system.scatters} if keep else ()
    for obj in objects:
        if obj.modifiers and obj not in seas:
            sea_modifier.WAVES.remove(obj)
        if (obj.modifiers or obj.is_instancer) and obj not in scatters:
            scatter_display.remove(obj)
        for owner in helper_rig.constrained_in(obj):
            helper_rig.remove_constraints(owner, used)
    drivers.remove_all(keep.animators.driven if keep else ())


class MotionStack:
    """A `MotionStack` holds a scene's three layers: animators, idle motion and springs.

    Each layer moves what the earlier ones have posed. `prepare` computes frames of the first two,
    and `show` applies one such frame to the scene. Neither solves the springs: the caller does that
    with `simulate`, and writes the result to the layer `springs`.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene, self.timeline = scene, timeline_of(scene)
        self.animators, self.idle = AnimatorLayer(scene), IdleLayer(scene)
        self.springs = SpringLayer()

    @property
    def helpers(self) -> list[HelperRig]:
        return [*self.animators.helpers, self.idle.helper, self.springs.helper]

    def is_intact(self) -> bool:
        return all(helper.is_intact() for helper in self.helpers)

    def attach(
        self,
        animators: AnimatorSystem,
        idle: IdleSystem,
        timeline: Timeline,
        springs: Sequence[Spring] = (),
        unshown: Container[Object] = (),
    ) -> None:
        """Set up the constraints and drivers that show this motion, in place of any earlier motion.

        The idlers in `unshown` get no constraints, but their motion is still computed.
        """
        self.timeline = timeline
        self.animators.attach(animators, timeline)
        self.idle.attach(idle, unshown)
        # This also drops the last springs' constraints, which the artist may have deleted.
        self.springs.attach(springs)
        remove_from(self.scene.objects, keep=self)
        self.animators.prepare([timeline.start])
        if idle.inputs:
            self.springs.rest()
            self.idle.start(timeline, [self.animators])

    def remove(self) -> None:
        self.springs.attach([])
        self.idle.attach(IdleSystem())
        self.animators.remove()
        remove_from(self.scene.objects)

    def is_ready(self, frame: float) -> bool:
        idle = self.idle.evaluator
        return self.animators.is_ready(frame) and (idle is None or idle.rests.is_ready([frame]))

    def prepare(self, frames: Iterable[float]) -> None:
        """Compute and cache the animators and the input of the idle motion at these frames.

        That may take the idle motion and the swings off the scene, so show them again afterward.
        """
        frames, idle = list(frames), self.idle.evaluator
        self.animators.prepare(frames)
        if idle and not idle.rests.is_ready(frames):
            self.idle.rest()
            self.springs.rest()
            idle.rests.prepare(frames)

    def show(self, frame: float) -> None:
        """Show the animators and the idle motion at a frame that has been prepared."""
        self.idle.show(frame)
        self.animators.show(frame)

    def stop(self) -> None:
        """Stop updating the animators and idle motion until the next `attach`.

        The preview calls this when computing the motion has raised an error.
        """
        self.idle.evaluator, self.animators.is_playing = None, False

    def drop_cache(self) -> None:
        self.animators.drop_cache()
        if self.idle.evaluator:
            self.idle.evaluator.rests.drop_cache()

    def layers_for(self, blocks: Iterable[ID]) -> list[Layer]:
        """Return the layers to show while these data-blocks are sampled, apart from the springs.

        The animator layer is always among them. The idle layer is too, if any of the data-blocks is
        or depends on an idler or a rider.
        """
        movers = {obj.session_uid for obj in self.idle.system.movers}
        needs_idle = movers and movers & dependencies_of(blocks).blocks.keys()
        return [self.idle, self.animators] if needs_idle else [self.animators]


@contextmanager
def temporary_stack(scene: Scene) -> Iterator[MotionStack]:
    """Provide a motion stack that leaves nothing in the scene after the block."""
    stack = MotionStack(scene)
    try:
        yield stack
    finally:
        stack.remove()
