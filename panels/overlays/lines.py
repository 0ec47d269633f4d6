"""The lines (lines, 2, 3) of each overlay, in the world, as the preview now shows the scene."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...addon.motion import rotations
from ...addon.motion.arrays import Floats, norm, transposed, unit
from ...addon.motion.idle.waves import Waves
from ...addon.motion.local_offsets import ROTATION
from ...addon.scene.blender import rna
from ...addon.scene.export.map_entries import sea_bounds
from ...addon.scene.idle import sea_modifier
from ...addon.scene.preview import controller
from ...addon.scene.preview.scene_preview import Preview
from ...addon.scene.springs.model import Rig, Spring
from ...addon.scene.springs.read_colliders import size_of
from ...addon.scene.springs.read_poses import hanging_point
from ...addon.scene.stored import settings as stored
from . import figures

_LINES, _POINTS = 41, 161


def _world(obj: Any) -> Floats:
    return np.array(obj.matrix_world)


def _frame(spring: Spring) -> Floats:
    matrix = spring.obj.matrix_world
    return np.array(matrix @ spring.owner.matrix if spring.bone else matrix)


def _ends(spring: Spring) -> tuple[Floats, Floats]:
    """Its head, and its weight."""
    obj, child, head = spring.obj, spring.tip_child, _frame(spring)[:3, 3]
    if spring.bone:
        tip = np.array(
            obj.matrix_world @ (obj.pose.bones[child].head if child else spring.owner.tail)
        )
    else:
        tip = _world(child)[:3, 3] if child else _world(obj)[:3] @ (*hanging_point(obj), 1)
    length = spring.settings["length"]
    return head, head + unit(tip - head) * length if length else tip


def _rigs(preview: Preview) -> list[Rig]:
    return [rig for rig in preview.found.rigs if any(obj.visible_get() for obj in rig.objects)]


def _springs(preview: Preview) -> Iterator[Spring]:
    return (one for rig in _rigs(preview) for one in rig.springs if not one.passive)


def weights(preview: Preview) -> Iterator[Floats]:
    for spring in _springs(preview):
        radius = spring.owner.swaykit_collision_radius * size_of(_world(spring.obj))
        yield _ends(spring)[1] + figures.BALL * radius


def colliders(preview: Preview) -> Iterator[Floats]:
    """Those that springs meet, and those that are selected or whose parents are."""
    met = {one.obj for rig in _rigs(preview) for one in rig.obstacles}
    for obj in preview.colliders:
        if not (obj in met or obj.select_get() or (obj.parent and obj.parent.select_get())):
            continue
        values = stored.collider_settings(obj) or {"shape": "mesh"}
        if values["shape"] != "mesh" and obj.visible_get():
            if "radius" in values:
                figure = figures.capsule(values["radius"], values.get("length", 0))
            else:
                figure = figures.BOX * values["size"] if "size" in values else figures.plane(1)
            yield figures.placed(figure, _world(obj))
    for ball in (one for rig in _rigs(preview) for one in rig.obstacles if not one.scales):
        yield _world(ball.obj)[:3, 3] + figures.BALL * ball.settings["radius"]


def links(preview: Preview) -> Iterator[Floats]:
    for rig in (one for one in _rigs(preview) if one.links):
        yield np.array([_ends(spring)[1] for spring in rig.springs])[np.array(rig.links)]


def _is_selected(spring: Spring) -> bool:
    if not spring.bone:
        return spring.obj.select_get()
    bone = spring.owner  # Blender 5 keeps the selection on the pose bone.
    return spring.obj.mode == "POSE" and (bone if hasattr(bone, "select") else bone.bone).select


def limits(preview: Preview) -> Iterator[Floats]:
    """About where the animation points each spring, under its parent's swing."""
    for rig in _rigs(preview):
        swings = preview.swing_of(rig)
        for number, spring in enumerate(rig.springs):
            degrees = spring.owner.swaykit_max_angle_degrees
            if spring.passive or degrees >= 180 or not _is_selected(spring):
                continue
            (head, tip), axes = _ends(spring), transposed(unit(transposed(_frame(spring)[:3, :3])))
            turn = (
                rotations.IDENTITY if swings is None or spring.pinned else swings[number, ROTATION]
            )
            way = axes @ rotations.to_matrices(turn).T @ axes.T @ (tip - head)
            yield figures.cone(head, 0.6 * way, np.radians(degrees))


def pivots(preview: Preview) -> Iterator[Floats]:
    for idler in (one for one in preview.found.idles.idlers if one.obj.select_get()):
        world, size = _world(idler.obj), max(*idler.obj.dimensions, 0.5) * 0.6
        pivot = world[:3] @ (*idler.settings["pivot"], 1)
        yield pivot + figures.BALL * size / 20
        for axis in [idler.settings["axis"]] if "axis" in idler.settings else np.eye(3)[:2]:
            way = unit(unit(world[:3, :3].T).T @ axis) * size
            yield figures.arrow(pivot - way, 2 * way)


def wind(preview: Preview) -> Iterator[Floats]:
    """An arrow at each end of a chain. Wind with no direction is a flat ring."""
    for rig in _rigs(preview):
        parents = {spring.parent for spring in rig.springs}
        for number, spring in enumerate(rig.springs):
            if (
                number not in parents
                and (strength := spring.owner.swaykit_wind)
                and not spring.passive
            ):
                (head, tip), way = (
                    _ends(spring),
                    unit(np.array(spring.settings["windDirection"], float)),
                )
                size = norm(tip - head) * np.sqrt(strength)
                yield (
                    figures.arrow(tip, way * size)
                    if way.any()
                    else tip + figures.BALL[:24] * size / 4
                )


def bases(preview: Preview) -> Iterator[Floats]:
    for rider in (one for one in preview.found.idles.riders if one.obj.visible_get()):
        feet, base = _world(rider.obj)[:3, 3], _world(rider.base)[:3, 3]
        yield feet + figures.BALL[:24] * max(*rider.obj.dimensions[:2], 0.3)
        if norm(base - feet) > 0:
            yield figures.arrow(feet, base - feet)


OVERLAYS = {one.__name__: one for one in (weights, colliders, links, limits, pivots, wind, bases)}


def sea_lines(scene: Any) -> list[Floats]:
    """Pairs of points (lines, 2, 3) on each sea that has no mesh to show its waves on."""
    idling = controller.idling(scene)
    found = []
    for sea in idling.seas if idling else ():
        if idling and not sea_modifier.can_show(sea.obj) and sea.obj.visible_get():
            world = idling.starts[sea.obj]
            center, size = sea_bounds(sea.obj, world)
            grid = np.stack(
                np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in (_POINTS, _LINES))), -1
            )
            places = np.concatenate([grid, grid[..., ::-1]]).reshape(-1, 2) * size + center
            seconds = idling.seconds(rna.current_frame(scene))
            heights = Waves(sea.waves).heights(places, seconds) + world[2, 3]
            rows = np.column_stack([places, heights]).reshape(-1, _POINTS, 3)
            found.append(np.stack([rows[:, :-1], rows[:, 1:]], axis=2).reshape(-1, 2, 3))
    return found
