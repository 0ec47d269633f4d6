"""Reads and writes the settings of animators, clocks, tweens and attachments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import bpy

from ...errors import Problem, SwaykitError
from ...motion.settings import ANIMATOR, CLOCK, PLACEMENT, TWEEN, Values
from ...properties.animators import ANIMATORS, ATTACHMENTS, CLOCKS, FADES, TWEENS
from ...properties.callbacks import items_of
from ...properties.from_settings import shortest_value, unset
from ...properties.override_lists import add_item
from ..blender import actions, data_paths
from . import bake_record

LIST = "swaykit_animators"
_OF_ATTACHMENT = ("parent", "last_parent", "last_bone", "number")


def has_animators(obj: Any) -> bool:
    """Whether it has animators or tweens."""
    return bool(items_of(obj, LIST) or items_of(obj, "swaykit_tweens"))


def action_of(item: Any) -> Any:
    return item.action if item.is_property_set("action") else None


def label_of(item: Any) -> str:
    action = action_of(item)
    return (
        item.label or (action.name if action else item.last_action) or item.property or "Animator"
    )


def animators_of(obj: Any) -> tuple[Values, ...]:
    return tuple(
        ANIMATORS.read(item)
        | {
            "action": action.name if (action := action_of(item)) else item.last_action,
            "clock": item.shared_clock or CLOCKS.read(item),
            "fades": tuple(map(FADES.read, items_of(item, "fades"))),
        }
        for item in items_of(obj, LIST)
    )


def width_of(obj: Any, path: str) -> int:
    with suppress(SwaykitError):
        return len(data_paths.resolve(obj, path).indices)
    return 1


def tweens_of(obj: Any) -> tuple[Values, ...]:
    return tuple(
        TWEENS.read(item) | {"to": shortest_value(item.to[: width_of(obj, item.property)])}
        for item in items_of(obj, "swaykit_tweens")
    )


def clocks_in(scene: Any) -> Any:
    return (
        items_of(scene.swaykit, "clocks") if scene.is_property_set("swaykit", ghost=False) else ()
    )


def shared_clocks(scene: Any) -> dict[str, Values]:
    return {clock.name: CLOCKS.read(clock) for clock in clocks_in(scene)}


def holder_of(obj: Any) -> Any:
    """The armature that an object is attached to."""
    return obj.swaykit_attach_parent if obj.swaykit_attach else None


def attachment_of(obj: Any) -> Values | None:
    if not obj.swaykit_attach:
        return None
    parent = rig.name if (rig := holder_of(obj)) else obj.swaykit_attach_last_parent
    return {"parent": parent, "bone": obj.swaykit_attach_bone} | ATTACHMENTS.read(obj)


def find_action(name: str) -> Any:
    return bpy.data.actions.get((name, None)) or bpy.data.actions.get(name)


def _resized(owner: Any, name: str, size: int) -> Any:
    """Entries stay in their places, where their keys find them."""
    items = items_of(owner, name)
    for index in reversed(range(size, len(items))):
        try:
            remove_item(owner, name, index)
        except SwaykitError:  # It is a library's, and can only be switched off.
            items[index].enabled = False
    for _ in range(size - len(items_of(owner, name))):
        add_item(getattr(owner, name))
    return items_of(owner, name)[:size]


def _only(values: Values, keys: Any) -> Values:
    return {key: values[key] for key in keys if key in values}


def _spare_action(item: Any) -> None:
    """Blender drops an action that nothing uses."""
    if (action := action_of(item)) and action.users == 1 and not action.library:
        action.use_fake_user = True


def write_animator(item: Any, values: Values) -> None:
    """What `values` leaves out stays as it is."""
    ANIMATORS.write(item, _only(values, ANIMATOR))
    if "action" in values:
        if action_of(item) != find_action(values["action"]):
            _spare_action(item)
        item.action = find_action(values["action"])
    if clock := values.get("clock"):
        item.shared_clock = clock if isinstance(clock, str) else ""
        CLOCKS.write(item, {} if isinstance(clock, str) else _only(clock, CLOCK))
    fades = values.get("fades", ())
    for fade, own in zip(_resized(item, "fades", len(fades)), fades, strict=True):
        FADES.write(fade, own)


def set_animators(obj: Any, animators: Sequence[Values]) -> None:
    for item, values in zip(_resized(obj, LIST, len(animators)), animators, strict=True):
        write_animator(item, values)


def write_tween(item: Any, values: Values) -> None:
    TWEENS.write(item, _only(values, TWEEN))
    item.to[: len(values["to"])] = values["to"]


def set_tweens(obj: Any, tweens: Sequence[Values]) -> None:
    for item, values in zip(_resized(obj, "swaykit_tweens", len(tweens)), tweens, strict=True):
        write_tween(item, values)


def set_shared_clock(scene: Any, name: str, values: Values) -> None:
    clock = scene.swaykit.clocks.get(name) or scene.swaykit.clocks.add()
    clock.name = name
    CLOCKS.write(clock, _only(values, CLOCK))


def set_attachment(obj: Any, rig: Any, values: Values | None) -> None:
    if values is None:
        ATTACHMENTS.clear(obj)
        for name in _OF_ATTACHMENT:
            unset(obj, f"swaykit_attach_{name}")
    else:
        ATTACHMENTS.write(obj, _only(values, PLACEMENT))
        obj.swaykit_attach_parent = rig
        obj.swaykit_attach_bone = values["bone"]
    obj.update_tag(refresh={"OBJECT"})


def remove_item(owner: Any, name: str, index: int) -> None:
    """From a list. Its keys and drivers go too, and those of the later entries follow them."""
    items, block = getattr(owner, name), owner.id_data
    path = items.path_from_id()
    if name == LIST:
        _spare_action(items[index])
    try:
        items.remove(index)
    except TypeError as error:
        text = "an override cannot remove the library's entry; switch it off"
        raise SwaykitError(str(Problem(block.name, None, text))) from error
    takes = actions.actions_of(block)
    if (bake := bake_record.active_bake(block)) and (
        source := bake_record.source_of(block, bake.action)
    ):
        takes.append(source)
    for take in {take for take in takes if not take.action.library}:
        take.remove(_renumbered(take.curves, path, index))
    for curve in _renumbered(actions.drivers_of(block), path, index):
        block.animation_data.drivers.remove(curve)
    if not items:
        unset(owner, name)
    if name == LIST and index <= owner.swaykit_animator_index:
        owner.swaykit_animator_index = max(owner.swaykit_animator_index - 1, 0)
    if name == LIST and not items_of(owner, name):
        unset(owner, "swaykit_animator_index")
    block.update_tag()


def _renumbered(curves: list[Any], path: str, gone: int) -> list[Any]:
    """Returns the curves of the entry that is gone."""
    pattern = re.compile(re.escape(path) + r"\[([0-9]+)\]")
    numbered = [(one, found) for one in curves if (found := pattern.match(one.data_path))]
    for curve, found in numbered:
        if int(found[1]) > gone:
            curve.data_path = f"{path}[{int(found[1]) - 1}]{curve.data_path[found.end() :]}"
    return [curve for curve, found in numbered if int(found[1]) == gone]
