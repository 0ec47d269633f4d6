"""Which floats ride the waves of which sea, and why."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion.arrays import Bools, Floats, inverse, norm
from ...motion.idle.shore import reaches_above
from ...motion.settings import Values
from ..sampling.sampler import Sampling
from ..springs.read_colliders import rigid
from ..stored import colliders
from .collect import Idler, Sea, carriers_of

# Meters above or below its sea's level within which a float is on it.
REACH = 2.0


@dataclass(frozen=True)
class Verdict:
    sea: Sea | None
    reason: str


def _collections_above(scene: Any) -> dict[Any, list[Any]]:
    """For each object and collection of a scene, the collections that hold it."""
    above: dict[Any, list[Any]] = defaultdict(list)
    for collection in (scene.collection, *scene.collection.children_recursive):
        for member in (*collection.objects, *collection.children):
            above[member].append(collection)
    return above


def _nearest_seas(scene: Any, objects: list[Any], seas: Sequence[Sea]) -> list[list[Sea]]:
    """For each object, the seas of the nearest collection around it that has any."""
    if len(seas) < 2:
        return [list(seas)] * len(objects)
    above = _collections_above(scene)
    held = {
        one: {sea.obj for sea in seas if one.all_objects.get(sea.obj.name) == sea.obj}
        for one in {one for holders in above.values() for one in holders}
    }

    def around(members: list[Any]) -> set[Any]:
        holders = [one for member in members for one in above[member]]
        found = set().union(*(held[one] for one in holders if one != scene.collection))
        return found or (around(holders) if holders else held[scene.collection])

    return [[sea for sea in seas if sea.obj in own] for own in (around([one]) for one in objects)]


def _is_dry(evaluated: Any, settings: Values, points: Floats) -> Bools:
    """Whether a collider reaches above each point (points, 3) of the water."""
    world = np.array(evaluated.matrix_world, float)
    if settings["shape"] == "mesh":
        back = inverse(world)
        return colliders.rays_hit(evaluated, points @ back[:3, :3].T + back[:3, 3], back[:3, 2])
    shape, size = colliders.simple_shape(settings)
    axes, scales = rigid(world[:3, :3]), norm(world[:3, :3].T)
    return reaches_above(
        shape, scales[[0, 1, 2, 2]] * size, (points - world[:3, 3]) @ axes, axes[2]
    )


def _shores(
    plain: Sampling, floats: list[Any], points: Floats, grounds: dict[Any, Values], frame: float
) -> dict[Any, Any]:
    """For each float that is over dry ground, that ground. What floats is no ground."""
    floating = set(floats)
    grounds = {obj: one for obj, one in grounds.items() if floating.isdisjoint(carriers_of(obj))}
    found: dict[Any, Any] = {}
    if not (floats and grounds):
        return found
    meshes = [obj for obj, one in grounds.items() if one["shape"] == "mesh"]
    with plain(list(grounds), whole=meshes) as sample:
        depsgraph = sample(frame)
        for obj, settings in grounds.items():
            for number in np.flatnonzero(_is_dry(obj.evaluated_get(depsgraph), settings, points)):
                found.setdefault(floats[number], obj)
    return found


def verdicts(
    scene: Any,
    idlers: Sequence[Idler],
    seas: Sequence[Sea],
    grounds: dict[Any, Values],
    places: dict[Any, Floats],
    plain: Sampling,
    frame: float,
) -> dict[Any, Verdict]:
    """For each float. `places` are where the idlers and seas rest on the first frame."""
    floats = [one for one in idlers if one.settings["kind"] == "float"]
    found, near = {}, {}
    for idler, own in zip(floats, _nearest_seas(scene, [i.obj for i in floats], seas), strict=True):
        gap = places[idler.obj][2] - places[own[0].obj][2] if own else 0
        if not own:
            reason = "the scene has no sea"
        elif not idler.settings["waves"]:
            reason = "Ride Waves is off"
        elif len(own) > 1:
            reason = f"there are {len(own)} seas. Put it in a collection with one"
        elif abs(gap) > REACH + 1e-6:
            side = "above" if gap > 0 else "below"
            reason = (
                f'it is {abs(gap):.2f} m {side} "{own[0].obj.name}", and {REACH:g} m is the most'
            )
        else:
            near[idler.obj] = own[0]
            continue
        found[idler.obj] = Verdict(None, f"Not on waves: {reason}")
    points = np.array([(*places[obj][:2], places[sea.obj][2]) for obj, sea in near.items()])
    shores = _shores(plain, list(near), points, grounds, frame)
    for obj, sea in near.items():
        found[obj] = (
            Verdict(None, f'Not on waves: the ground "{shores[obj].name}" is above the water here')
            if obj in shores
            else Verdict(sea, f'Rides the waves of "{sea.obj.name}", being at its level over water')
        )
    return found
