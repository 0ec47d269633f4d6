"""From settings to the coefficients of a step, and how a chain shares them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import TINY, Bools, Floats, by_component, norm, transposed
from ..settings import SPRING
from ..wind import Air
from .blocks import Batch
from .drive import Drive
from .elastic import Elastic, elastic_for
from .kinematics import animated_frames
from .limits import leeway_for
from .model import STEP, Springs

# How much stiffer a contact is than the inertia that it stops within one step.
_FIRMNESS = 100

# The acceleration that a contact can keep up on a whole chain, besides holding it a meter aside.
_STRENGTH = 150
_STIFFEST = 1000


@dataclass(frozen=True)
class Forces:
    """Every array is (steps, slots, ...), in kilograms, meters and seconds."""

    inertia: Floats
    drag: Floats
    """Damping of the tip's motion through the world."""
    lift: Floats
    """(..., 3): the force on each tip of its gravity or buoyancy, and of the wind."""
    push: Floats
    """(..., 3): the lift and every other force on the tip that does not depend on the swing."""
    joint_stiffness: Floats
    joint_damping: Floats
    reach: Floats
    """The lever by which what a spring carries can turn it."""
    limit: Floats
    """The largest swing, in radians."""
    leeway: Floats
    """The same, as `limits.reached` takes it."""
    firmness: Floats
    """The stiffness at a tip of what must not give: contacts, and links under tension."""
    strength: Floats
    """The force beyond which a contact gives way, where it and a limit cannot both hold."""
    elastic: Elastic | None
    settings: dict[str, Floats]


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
        self, batch: Batch, springs: Springs, start: Drive, step: float, period: float | None
    ) -> None:
        """`start` is the first step, by slot. With a `period`, the air repeats after it."""
        self._batch = batch
        self._step = step
        self._settings = {
            key: batch.gather(values[None], SPRING[key].default or 0)
            for key, values in springs.settings.items()
        }
        # A rope that is tied to a rope that pulls is part of it, as a balloon is of its string.
        ropes, pulls = (self._settings[key][0] > 0 for key in ("rope", "pulls"))
        self._pulls = pulls | (ropes & (ropes & pulls)[batch.parents])
        lengths = start.lengths[0]
        self._air = None
        if (springs.use("wind") | springs.use("flutter"))[batch.springs].any():
            distances = (transposed(batch.blocked(lengths)) @ batch.carries).ravel()
            self._air = Air(animated_frames(batch, start)[0, :, :3, 3], distances, period)
        gaps = norm(start.mounts.places[0]) * (batch.parents >= 0)
        in_cloth = np.isin(np.arange(batch.slots), batch.slot_of[springs.links])
        self._levers = self._joint_levers(lengths, gaps, in_cloth)
        widest_gap = np.zeros(len(lengths) + 1)
        np.maximum.at(widest_gap, batch.parents, gaps)
        self._reach = 1 + widest_gap[:-1] / lengths

    def _joint_levers(self, lengths: Floats, gaps: Floats, in_cloth: Bools) -> Floats:
        """(blocks, joint, tip): how much each tip's mass stiffens each joint, per length squared.

        A joint is as stiff as the inertia it carries, times the number of joints of its length
        that would make up its chain, as they all give at once. So a chain swings much like one
        bone with the same settings, however finely it is divided. The taper moves some of the
        give from the end toward the root: without it the last bone hooks over.

        Cloth would be a board that way. There each joint is only as stiff as what it carries.
        """
        batch = self._batch
        own = batch.blocked(lengths)
        to_tip = transposed(batch.blocked(lengths + gaps)) @ batch.carries
        to_head = transposed(to_tip) - own
        along = transposed(own) @ batch.carries
        chain = (along * batch.carries).max(axis=2, keepdims=True)
        remaining = np.maximum(chain - transposed(along) + own, own)
        taper = np.sqrt(chain / remaining) * (2 + own / chain) / 3
        shares = np.where(batch.blocked(in_cloth), 1, taper * chain / own)
        return batch.carries * ((to_tip - to_head) / own) ** 2 * shares

    def _carried(self, values: Floats) -> Floats:
        """`Batch.carried` for values (steps, slots)."""
        batch = self._batch
        return (batch.carries @ values.reshape(-1, batch.count, batch.size, 1)).reshape(
            values.shape
        )

    def _own(self, accelerations: Floats, masses: Floats) -> Floats:
        """Tip forces under which a spring feels its children's accelerations only if they pull.

        Otherwise it acts as if all that they carry fell or rose as it does itself. Where a whole
        chain has one gravity, both are plain weight.
        """
        batch = self._batch
        loads = self._carried(masses)[..., None]
        forces = accelerations * masses[..., None]
        totals = forces.copy()
        for level in reversed(batch.levels):
            parents = batch.parents[level]
            own = accelerations[:, parents] * loads[:, level]
            felt = np.where(self._pulls[level, None], totals[:, level], own)
            np.add.at(forces.swapaxes(0, 1), parents, (felt - totals[:, level]).swapaxes(0, 1))
            np.add.at(totals.swapaxes(0, 1), parents, felt.swapaxes(0, 1))
        return forces

    def _blown(self, drive: Drive, settings: dict[str, Floats]) -> tuple[Any, Any]:
        """The push of the wind and of the flutter. Either may be 0."""
        wind = 0.0 if drive.breeze is None else drive.breeze
        if self._air is None:
            return wind, 0
        gusts = self._air.wind(drive.seconds, settings["windDirection"])
        wind = wind + settings["wind"][..., None] * gusts
        if not settings["flutter"].any():
            return wind, 0
        # A push of 1 m/s² counts as air that passes at 1 m/s.
        flutter = self._air.flutter(drive.seconds, wind - drive.velocities)
        return wind, settings["flutter"][..., None] * flutter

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
        wind, flutter = self._blown(drive, settings)
        lift = by_component(self._own(rise[..., None] * np.array([0, 0, 1]), mass) + wind)
        push = lift + flutter + drive.velocities * (mass * shared * follow)[..., None]
        if extra.max() > TINY:
            push += self._own(-(extra * (1 - follow))[..., None] * drive.velocities, mass)

        carried = self._levers @ mass.reshape(-1, batch.count, batch.size, 1)
        joints = carried.reshape(len(mass), -1) * drive.lengths**2

        loads, limit = self._carried(mass), np.radians(settings["maxAngleDegrees"])
        elastic = None
        if batch.freedoms == 3:
            elastic = elastic_for(settings, loads, drive.lengths, stiffness, extra)

        def each_step(values: Floats) -> Floats:
            return np.broadcast_to(values, (len(drive.lengths), *values.shape[1:]))

        return Forces(
            inertia=each_step(mass * inertia),
            drag=each_step(mass * shared),
            lift=each_step(lift),
            push=by_component(push),
            joint_stiffness=joints * stiffness,
            joint_damping=joints * extra,
            reach=self._reach * drive.lengths,
            limit=each_step(limit),
            leeway=each_step(leeway_for(limit)),
            firmness=each_step(_FIRMNESS * loads * ((1.5 / STEP) ** 2 + stiffness)),
            strength=each_step(
                loads[:, batch.roots] * (_STRENGTH + np.minimum(stiffness, _STIFFEST))
            ),
            elastic=elastic,
            settings={key: each_step(values) for key, values in settings.items()},
        )
