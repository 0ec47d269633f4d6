"""The drivers through which properties follow the helper.

A driver overwrites its property, so it carries the artist's value in an unused field. That
way the value also survives an undo, an autosave and a duplicate.
"""

from collections.abc import Container, Iterator
from typing import Any

import bpy

from .. import actions, state
from ..actions import OUR_VARIABLE, curves_of
from .targets import numbers_at

_KINDS = ("objects", "meshes", "curves", "lattices", "armatures", "shape_keys", "materials")
_MORE_KINDS = ("lights", "cameras", "speakers", "node_groups", "particles", "textures", "metaballs")


def find(owner: Any, path: str, index: int) -> Any:
    """Swaykit's driver of a number."""
    data = owner.animation_data
    curve = data.drivers.find(path, index=index) if data else None
    return curve if curve and actions.is_our_driver(curve) else None


def _kept(curve: Any) -> tuple[float, bool]:
    """The artist's value, and whether the data-block had animation data."""
    value, had_data = curve.driver.variables[OUR_VARIABLE].targets[0].data_path.split()
    return float(value), had_data == "1"


def own_value(owner: Any, path: str, index: int) -> float:
    curve = find(owner, path, index)
    return _kept(curve)[0] if curve else numbers_at(owner, path)[index]


def keep(curve: Any, value: float) -> None:
    curve.driver.variables[OUR_VARIABLE].targets[0].data_path = f"{value!r} {_kept(curve)[1]:d}"


def drive(owner: Any, path: str, index: int, helper: Any, slot: int) -> None:
    """Have a number follow one of the three location axes of a bone of the helper."""
    curve = find(owner, path, index)
    if curve is None:
        value, ours = numbers_at(owner, path)[index], _ours(owner)
        had_data = _kept(ours[0])[1] if ours else owner.animation_data is not None
        curve = (owner.animation_data or owner.animation_data_create()).drivers.new(
            path, index=index
        )
        curve.keyframe_points.clear()
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
        curve.driver.type, curve.driver.expression = "SUM", ""
        variable = curve.driver.variables.new()
        variable.name, variable.type = OUR_VARIABLE, "TRANSFORMS"
        variable.targets[0].data_path = f"{value!r} {had_data:d}"
    target = curve.driver.variables[0].targets[0]
    wanted = {
        "id": helper,
        "bone_target": str(slot // 3),
        "transform_type": f"LOC_{'XYZ'[slot % 3]}",
    }
    for name, one in wanted.items():
        if getattr(target, name) != one:
            setattr(target, name, one)


def _ours(owner: Any) -> list[Any]:
    data = owner.animation_data
    return list(filter(actions.is_our_driver, data.drivers)) if data else []


def _animated_blocks() -> Iterator[Any]:
    for block in (one for kind in _KINDS + _MORE_KINDS for one in getattr(bpy.data, kind)):
        for owner in (block, getattr(block, "node_tree", None)):
            if owner and owner.animation_data and owner.animation_data.drivers:
                yield owner


def _hand_over(owner: Any) -> None:
    """Adding a driver where Swaykit has one gives the artist that one. It becomes theirs."""
    for curve in actions.drivers_of(owner):
        if variable := curve.driver.variables.get(OUR_VARIABLE):
            curve.driver.variables.remove(variable)
            if curve.driver.expression and curve.driver.type == "SUM":
                curve.driver.type = "SCRIPTED"


def release_all(but: Container[tuple[Any, str, int]] = ()) -> None:
    """Take Swaykit's drivers off, and put the artist's values back."""
    scene = bpy.context.scene
    for owner in list(_animated_blocks()):
        had_data = True
        _hand_over(owner)
        for curve in _ours(owner):
            path, index = curve.data_path, curve.array_index
            if (owner, path, index) not in but:
                value, had_data = _kept(curve)
                owner.animation_data.drivers.remove(curve)
                keys = curves_of(actions.take_of(owner.animation_data)).get((path, index))
                value = keys.evaluate(scene.frame_current_final) if keys and scene else value
                now = state.get_value(owner, path)
                whole = [*now[:index], value, *now[index + 1 :]] if isinstance(now, list) else value
                state.set_value(owner, path, whole)
                owner.update_tag()
        data = owner.animation_data
        if not (had_data or data.drivers or data.action or data.nla_tracks):
            owner.animation_data_clear()
