"""The drivers through which properties follow the helper.

A driver overwrites its property, so it carries the artist's value in an unused field. That
way the value also survives an undo, an autosave and a duplicate.
"""

from collections.abc import Container, Sequence
from typing import Any

import bpy

from ..blender import actions, data_paths, rna, temp_data
from ..blender.actions import OUR_VARIABLE, playing_curves
from ..blender.rna import numbers_at
from .model import ScalarProperty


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


def keep(values: Sequence[tuple[ScalarProperty, float]]) -> None:
    """Make these the artist's values of driven numbers."""
    if not values:
        return
    with temp_data.editing_drivers():
        for number, value in values:
            if curve := find(number.owner, number.path, number.index):
                target = curve.driver.variables[OUR_VARIABLE].targets[0]
                target.data_path = f"{value!r} {_kept(curve)[1]:d}"


def drive(numbers: Sequence[ScalarProperty], helper: Any, first_slot: int) -> None:
    """Have each number follow one of the three location axes of a bone of the helper."""
    if not numbers:
        return
    with temp_data.editing_drivers() as workshop:
        for slot, number in enumerate(numbers, first_slot):
            curve = find(number.owner, number.path, number.index) or _add(number, workshop)
            _aim(curve, helper, slot)


def _add(number: ScalarProperty, workshop: Any) -> Any:
    """It is a copy, as removing a new driver's keys has Blender play its owner's action again."""
    owner, path, index = number.owner, number.path, number.index
    value, ours = numbers_at(owner, path)[index], _ours(owner)
    had_data = _kept(ours[0])[1] if ours else owner.animation_data is not None
    models = workshop.animation_data_create().drivers
    model = models.new(path, index=index)
    model.keyframe_points.clear()
    for modifier in list(model.modifiers):
        model.modifiers.remove(modifier)
    model.driver.type, model.driver.expression = "SUM", ""
    variable = model.driver.variables.new()
    variable.name, variable.type = OUR_VARIABLE, "TRANSFORMS"
    variable.targets[0].data_path = f"{value!r} {had_data:d}"
    curve = owner.animation_data_create().drivers.from_existing(src_driver=model)
    models.remove(model)
    return curve


def _aim(curve: Any, helper: Any, slot: int) -> None:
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


def _hand_over(owner: Any) -> None:
    """Adding a driver where Swaykit has one gives the artist that one. It becomes theirs."""
    for curve in actions.drivers_of(owner):
        if variable := curve.driver.variables.get(OUR_VARIABLE):
            curve.driver.variables.remove(variable)
            if curve.driver.expression and curve.driver.type == "SUM":
                with temp_data.editing_drivers():
                    curve.driver.type = "SCRIPTED"


def release_all(but: Container[tuple[Any, str, int]] = ()) -> None:
    """Take Swaykit's drivers off, and put the artist's values back."""
    scene = bpy.context.scene
    for owner in [block for block in data_paths.animated_blocks() if block.animation_data.drivers]:
        had_data = True
        _hand_over(owner)
        for curve in _ours(owner):
            path, index = curve.data_path, curve.array_index
            if (owner, path, index) not in but:
                value, had_data = _kept(curve)
                owner.animation_data.drivers.remove(curve)
                keys = playing_curves(actions.action_in(owner.animation_data)).get((path, index))
                value = keys.evaluate(scene.frame_current_final) if keys and scene else value
                now = rna.get_value(owner, path)
                whole = [*now[:index], value, *now[index + 1 :]] if isinstance(now, list) else value
                rna.set_value(owner, path, whole)
                owner.update_tag()
        data = owner.animation_data
        if not (had_data or data.drivers or data.action or data.nla_tracks):
            owner.animation_data_clear()
