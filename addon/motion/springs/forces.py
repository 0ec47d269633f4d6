"""From settings to the coefficients of a step, and how a chain shares them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Floats, norm, transposed
from ..settings import SPRING
from .blocks import Batch
from .drive import Drive


@dataclass(frozen=True)
class Forces:
    """Every array is (steps, slots, ...), in kilograms, meters and seconds."""

    inertia: Floats
    drag: Floats
    """Damping of the tip's motion through the world."""
    lift: Floats
    """(..., 3): the steady force on each tip."""
    push: Floats
    """(..., 3): the lift and every other force on the tip that does not depend on the swing."""
    joint_stiffness: Floats
    joint_damping: Floats
    reach: Floats
    """The lever by which what a spring carries can turn it."""
    limit: Floats
    """The largest swing, in radians."""


def fitted_to_step(stiffness: Floats, damping: Floats, step: float) -> tuple[Floats, Floats]:
    """The inertia and damping, per unit mass, that give a stepped spring its true pitch and decay.

    BDF2 alone runs slow and loses energy, by about 3% at stiffness 400. For a soft spring this
    gives 1 and the damping unchanged. Past one radian a step, the correction stops growing.
    """
    pitch = np.clip(np.sqrt(stiffness) * step, 1e-3, 1.0)
    ratio = np.minimum(damping * step / (2 * pitch), 1.0)
    pole = pitch * (-ratio + 1j * np.sqrt(1 - ratio**2))
    back = np.exp(-pole)
    stepped = (3 - 4 * back + back**2) / 2
    inertia = (pitch / np.abs(stepped)) ** 2
    return inertia, np.maximum(damping + 2 * (pole.real - stepped.real * inertia) / step, 0)


class Sharing:
    """Gives a batch's forces, from its settings and the proportions of its chains."""

    def __init__(
        self, batch: Batch, settings: dict[str, Floats], start: Drive, step: float
    ) -> None:
        self._batch = batch
        self._step = step
        self._settings = {
            key: batch.gather(values[None], SPRING[key].default or 0)
            for key, values in settings.items()
        }
        lengths = start.lengths[0]
        gaps = norm(start.mounts[0, :, :3, 3]) * (batch.parents >= 0)
        self._levers = self._joint_levers(lengths, gaps)
        widest_gap = np.zeros(len(lengths) + 1)
        np.maximum.at(widest_gap, batch.parents, gaps)
        self._reach = 1 + widest_gap[:-1] / lengths

    def _joint_levers(self, lengths: Floats, gaps: Floats) -> Floats:
        """(blocks, joint, tip): how much each tip's mass stiffens each joint, per length squared.

        A joint is as stiff as the inertia it carries, times the number of joints of its length
        that would make up its chain, as they all give at once. So a chain swings much like one
        bone with the same settings, however finely it is divided. The taper moves some of the
        give from the end toward the root: without it the last bone hooks over.
        """
        batch = self._batch
        own = batch.blocked(lengths)
        to_tip = transposed(batch.blocked(lengths + gaps)) @ batch.carries
        to_head = transposed(to_tip) - own
        along = transposed(own) @ batch.carries
        chain = (along * batch.carries).max(axis=2, keepdims=True)
        remaining = np.maximum(chain - transposed(along) + own, own)
        taper = np.sqrt(chain / remaining) * (2 + own / chain) / 3
        return batch.carries * (to_tip - to_head) ** 2 * taper * chain / own**3

    def _own(self, accelerations: Floats, masses: Floats) -> Floats:
        """Tip forces under which each spring feels its own acceleration and not its children's.

        Each acts as if all that it carries fell or rose as it does itself. Where the whole chain
        has one gravity, that is plain weight.
        """
        batch = self._batch
        loads = (batch.carries @ masses.reshape(-1, batch.count, batch.size, 1)).reshape(
            len(masses), -1, 1
        )
        children = np.flatnonzero(batch.parents >= 0)
        parents = batch.parents[children]
        forces = accelerations * masses[..., None]
        withheld = (accelerations[:, parents] - accelerations[:, children]) * loads[:, children]
        np.add.at(forces.swapaxes(0, 1), parents, withheld.swapaxes(0, 1))
        return forces

    def forces(self, drive: Drive) -> Forces:
        batch = self._batch
        settings = self._settings | drive.keyed
        mass, bend, follow = settings["mass"], settings["bend"], settings["follow"]
        stiffness = settings["stiffness"] / mass + bend
        inertia, damping = fitted_to_step(
            stiffness, settings["damping"] / mass + 2 * np.sqrt(bend), self._step
        )

        # Damping beyond the parent's acts in the spring's own joint. At the tip it would brake
        # the parent too, and a stiff tassel would stop the lantern that it hangs from.
        shared = damping.copy()
        for level in batch.levels:
            shared[:, level] = np.minimum(shared[:, level], shared[:, batch.parents[level]])
        extra = damping - shared

        rise = np.where(settings["buoyancy"] > 0, settings["buoyancy"], -settings["gravity"])
        lift = self._own(rise[..., None] * np.array([0, 0, 1]), mass)
        push = lift + (mass * shared * follow)[..., None] * drive.velocities
        if extra.max() > TINY:
            push += self._own(-(extra * (1 - follow))[..., None] * drive.velocities, mass)

        carried = self._levers @ mass.reshape(-1, batch.count, batch.size, 1)
        joints = carried.reshape(len(mass), -1) * drive.lengths**2

        def each_step(values: Floats) -> Floats:
            return np.broadcast_to(values, (len(drive.lengths), *values.shape[1:]))

        return Forces(
            inertia=each_step(mass * inertia),
            drag=each_step(mass * shared),
            lift=each_step(lift),
            push=push,
            joint_stiffness=joints * stiffness,
            joint_damping=joints * extra,
            reach=self._reach * drive.lengths,
            limit=each_step(np.radians(settings["maxAngleDegrees"])),
        )
