"""This module adds seas and idle motion, and lets objects share an idle motion or stop."""

from collections.abc import Iterable, Sequence

import bpy
from bpy.types import Collection, Object, Scene

from ...errors import SwaykitError, nearest
from ...formats import safe_names
from ...formats.map import map_file
from ...motion.settings import Values
from ..blender import primitives
from ..idle import scatter_guess
from ..stored import settings as stored

SEA_COLOR = "#2f7fa0"


def add_sea(
    collection: Collection,
    at: Sequence[float],
    waves: Sequence[Values],
    size: Sequence[float] = map_file.SEA["size"].default,
    color: str = SEA_COLOR,
) -> Object:
    """Add a plane that is a sea with these waves, at the location `at` and `size` meters across."""
    obj = bpy.data.objects.new("Sea", primitives.mesh("plane", (*size, 1), (0, 0, 0), color))
    obj.location = at
    collection.objects.link(obj)
    stored.set_sea(obj, waves)
    return obj


def give_motion(
    scene: Scene, obj: Object, motion: Values | str | None, each_instance: bool | None = None
) -> None:
    """Give an object idle settings, the name of a shared motion, or for None no idle motion.

    With `each_instance` None, an object that had idle motion keeps that switch as it is, and any
    other has it turned on if it looks like a scatter.
    """
    is_new = not obj.swaykit_idle
    stored.set_idle(obj, motion)
    if each_instance is None and is_new and motion is not None:
        each_instance = scatter_guess.looks_like_a_scatter(scene, obj)
    if motion is not None and each_instance not in (None, obj.swaykit_each_instance):
        obj.swaykit_each_instance = bool(each_instance)


def share_motion(scene: Scene, source: Object, users: Iterable[Object]) -> str:
    """Make `users` share the idle motion of `source`, and return the shared motion's name.

    If `source` uses no shared motion yet, a new one is made from its settings.
    """
    name = motion = stored.idle_settings(source)
    if isinstance(motion, dict):
        name = safe_names.Unique(stored.shared_motions(scene))(source.name)
        stored.set_shared_motion(scene, name, motion)
    assert isinstance(name, str)
    for obj in users:
        give_motion(scene, obj, name)
    return name


def unshare(scene: Scene, objects: Iterable[Object]) -> None:
    """Give each object that uses a shared idle motion its own copy of that motion's settings."""
    motions = stored.shared_motions(scene)
    for obj in objects:
        if isinstance(name := stored.idle_settings(obj), str) and not obj.library:
            stored.set_idle(obj, motions.get(name) or stored.idle_settings_on(obj))


def remove_motion(scene: Scene, name: str) -> None:
    """Remove a shared idle motion, and copy its settings to each object that used it."""
    motions = stored.shared_motions(scene)
    if name not in motions:
        text = f'no shared motion is named "{name}"' + nearest(name, motions)
        raise SwaykitError(text, code="unknown-name", field="motions")
    unshare(scene, [obj for obj in stored.objects_of(scene) if obj.swaykit_idle_shared == name])
    scene.swaykit.motions.remove(scene.swaykit.motions.find(name))
    scene.update_tag()
