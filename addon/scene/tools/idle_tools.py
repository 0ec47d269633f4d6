"""Makes seas and shared motions."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy

from ...errors import SwaykitError, nearest
from ...formats import safe_names
from ...formats.map import map_file
from ...motion.settings import Values
from ..blender import primitives
from ..stored import settings as stored

SEA_COLOR = "#2f7fa0"


def add_sea(
    collection: Any,
    at: Sequence[float],
    waves: Sequence[Values],
    size: Sequence[float] = map_file.SEA["size"].default,
    color: str = SEA_COLOR,
) -> Any:
    obj = bpy.data.objects.new("Sea", primitives.mesh("plane", (*size, 1), (0, 0, 0), color))
    obj.location = at
    collection.objects.link(obj)
    stored.set_sea(obj, waves)
    return obj


def share_motion(scene: Any, source: Any, users: Iterable[Any]) -> str:
    """Returns the name of the shared motion: the one that `source` uses, or a new one."""
    name = motion = stored.idle_settings(source)
    if isinstance(motion, dict):
        name = safe_names.Unique(stored.shared_motions(scene))(source.name)
        stored.set_shared_motion(scene, name, motion)
    assert isinstance(name, str)
    for obj in users:
        stored.set_idle(obj, name)
    return name


def unshare(scene: Any, objects: Iterable[Any]) -> None:
    motions = stored.shared_motions(scene)
    for obj in objects:
        if isinstance(name := stored.idle_settings(obj), str) and not obj.library:
            stored.set_idle(obj, motions.get(name) or stored.motion_in(obj))


def remove_motion(scene: Any, name: str) -> None:
    """Its objects keep its settings as their own."""
    motions = stored.shared_motions(scene)
    if name not in motions:
        raise SwaykitError(f'no shared motion is named "{name}"' + nearest(name, motions))
    unshare(scene, [obj for obj in stored.objects_of(scene) if obj.swaykit_idle_shared == name])
    scene.swaykit.motions.remove(scene.swaykit.motions.find(name))
    scene.update_tag()
