"""What a contact does: it stops, bounces and rubs."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints, cross, dot, join, perpendicular, pick, transposed
from .constraints import System
from .forces import Forces
from .walls import Rows, Walls

# Meters a second. Slower hits do not bounce, so that what rests stays at rest.
_SOFT_HIT = 0.1
_FULL_HIT = 0.3

# Meters by which a spring that is in a collider may leave it in one step.
_RECOVERY = 0.02

# Friction acts within this many meters of a surface.
_RUBS = 2e-3

# The rate, a second, at which sliding dies at a `friction` of a half.
_HALF_FRICTION = 30.0


@dataclass(frozen=True)
class Touches:
    """Places where springs touch something, or may within this step. Arrays are (touches, ...)."""

    ends: Ints
    weights: Floats
    normals: Floats
    gaps: Floats
    moves: Floats
    """How far the surface there has moved in this step."""
    owners: Ints
    """The slots whose settings apply."""
    parts: Floats
    """From 0 to 1: how much of the contact is this touch's to carry."""


@dataclass(frozen=True)
class Motion:
    """Where `Pose.points` were at the last step, and their velocities."""

    points: Floats
    velocities: Floats
    step: float
    liveliness: Floats
    """(slots,) from 1 down to 0 for what is pressed hard, and so must not bounce."""


@dataclass(frozen=True)
class Contacts:
    """Touches as rows, of which the first `len(hits)` keep the springs out."""

    rows: Rows
    hits: Bools
    surface_speeds: Floats
    """Along the normals, as all these speeds are."""
    approaches: Floats
    """The speed toward the surface as the step began."""
    bounces: Floats
    timings: Floats
    """The share of the step that passes before each hit."""


def contacts_of(
    touches: Touches,
    points: Floats,
    lengths: Floats,
    forces: Forces,
    index: int,
    last: Motion | None,
) -> Contacts:
    """With no `last` motion, the touches only keep the springs out."""
    owners, none = touches.owners, np.zeros(len(touches.gaps))
    slips = np.zeros_like(touches.moves)
    if last:
        slips = np.einsum("te,tei->ti", touches.weights, (points - last.points)[touches.ends])
        slips -= touches.moves
    gaps_before = touches.gaps - dot(slips, touches.normals)

    # What is already in comes out at a bounded speed and force, so that a trapped spring is calm.
    depths = np.maximum(-gaps_before, 0)
    recovered = np.minimum(depths, _RECOVERY)
    gaps = touches.gaps + depths - recovered
    strength = forces.strength[index, owners]
    firmness = np.minimum(forces.firmness[index, owners], strength / (recovered + 1e-30))
    firmness *= touches.parts
    rows = Rows(
        touches.ends, touches.weights, touches.normals, gaps, firmness, none, 1 / lengths[owners]
    )
    if last is None:
        return Contacts(rows, none > 0, none, none, none, none)

    gaps_before += depths
    surface_speed = dot(touches.moves, touches.normals) / last.step
    approach = surface_speed - rows.along(last.velocities)
    hardness = np.clip((approach - _SOFT_HIT) / (_FULL_HIT - _SOFT_HIT), 0, 1)
    bounce = forces.settings["bounce"][index, owners] * hardness * last.liveliness[owners]
    # A hit early in the step has already bounced some way by its end.
    rebounded = bounce * np.maximum(approach * last.step - gaps_before, 0)
    parts = [replace(rows, gaps=gaps - rebounded)]

    friction = forces.settings["friction"][index, owners]
    rates = _HALF_FRICTION * friction / (1.01 - friction) * (1 - gaps_before / _RUBS)
    rates *= touches.parts
    rubbing = np.flatnonzero(rates > 0)
    if len(rubbing):
        rubs, zeros = pick(touches, rubbing), none[rubbing]
        grip = rates[rubbing] * forces.settings["mass"][index, rubs.owners] / last.step
        first = perpendicular(rubs.normals)
        for along in (first, cross(rubs.normals, first)):
            slid = dot(slips[rubbing], along)
            parts.append(Rows(rubs.ends, rubs.weights, along, slid, grip, grip, zeros))
    timings = np.minimum(gaps_before / (np.maximum(approach, _SOFT_HIT) * last.step), 1)
    return Contacts(join(parts), approach > _SOFT_HIT, surface_speed, approach, bounce, timings)


def rebound(
    contacts: Contacts, walls: Walls, system: System, change: Floats, speeds: Floats, span: float
) -> tuple[Floats, Floats] | None:
    """What this step's hits did and what they should do, or None if there were none.

    The first (blocks, unknowns, 1) is the part of the change that the hits caused. The second is
    the rate of change that takes the unhindered motion to the speeds with which they should leave.
    `speeds` are the velocities of `Pose.points` now, and `span` turns a move into a velocity.
    """
    count = len(contacts.hits)
    pushes = walls.forces(change)
    hit = np.zeros(len(pushes), bool)
    hit[:count] = contacts.hits & (pushes[:count] > 0)
    if not hit.any():
        return None
    by_block = walls.spread(hit[:, None])
    columns = np.flatnonzero(by_block.any(axis=(0, 2)))

    def of_hits(values: Floats) -> Floats:
        padded = np.concatenate([values, np.zeros(len(hit) - len(values))])
        return walls.spread((padded * hit)[:, None])[:, columns]

    others = walls.slopes * (walls.stiffness(change) * ~by_block)
    slopes = walls.slopes[:, columns] * by_block[:, columns]
    matrix = system.matrix + transposed(others) @ walls.slopes
    responses = np.linalg.solve(matrix, transposed(slopes))
    coupling = slopes @ responses

    surface = of_hits(contacts.surface_speeds)
    unhindered = surface - of_hits(walls.rows.along(speeds)) + coupling @ of_hits(pushes) / span
    approach, timing = of_hits(contacts.approaches), of_hits(contacts.timings)
    gain = unhindered - approach
    leaving = of_hits(contacts.bounces) * (approach + timing * gain) - (1 - timing) * gain
    leaving = np.clip(leaving, 0, of_hits(contacts.bounces) * np.maximum(approach, unhindered))
    # Hits that say nearly the same thing would leave the impulses undetermined.
    eased = coupling + np.eye(len(columns)) * (0.01 * coupling + 1e-30)
    impulses = np.linalg.solve(eased, 1.01 * (leaving + unhindered))
    return responses @ of_hits(pushes), responses @ np.maximum(impulses, 0)
