"""Checks the names in a setup file's animators, tweens and attachment against a scene."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...errors import SwaykitError, nearest
from ...formats.setup_file import ObjectSetup
from ...formats.validation import Checker, JsonPath
from ..animators.collect import attachment_faults, takes_for
from ..blender import data_paths
from ..stored import animator_settings


@contextmanager
def _at(where: JsonPath, checker: Checker) -> Iterator[None]:
    try:
        yield
    except SwaykitError as error:
        checker.refuse(where, str(error))


def check_animators(
    scene: Any,
    obj: Any,
    entry: ObjectSetup,
    clocks: Collection[str],
    where: JsonPath,
    checker: Checker,
) -> None:
    if obj is None:
        if entry.animators or entry.tweens or entry.attachment:
            checker.refuse(where, "a new collider takes no animators, tweens or attachment")
        return
    for number, values in enumerate(entry.animators):
        at, name, clock = (*where, "animators", number), values["action"], values["clock"]
        action, faults, target = animator_settings.find_action(name), len(checker.faults), None
        with _at((*at, "property"), checker):
            target = data_paths.resolve(obj, values["property"]) if values["property"] else None
        with _at((*at, "action"), checker):
            if action is None:
                raise SwaykitError(
                    f'no action is named "{name}"' + nearest(name, bpy.data.actions.keys())
                )
            if len(checker.faults) == faults:
                takes_for(obj, action, target, values["slot"])
        if isinstance(clock, str) and clock not in clocks:
            text = f'no shared clock is named "{clock}"' + nearest(clock, clocks)
            checker.refuse((*at, "clock"), text)
    for number, values in enumerate(entry.tweens):
        at = (*where, "tweens", number)
        with _at((*at, "property"), checker):
            width = len(data_paths.resolve(obj, values["property"]).indices)
            if width != len(values["to"]):
                checker.refuse((*at, "to"), f"must have {width} numbers, as its property does")
    if held := entry.attachment:
        for text in attachment_faults(scene, obj, scene.objects.get(held["parent"]), held):
            checker.refuse((*where, "attachment"), text)
