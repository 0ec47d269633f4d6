"""Finds what idles and rides, and the seas, with what is wrong with them."""

from dataclasses import dataclass
from typing import Any

from mathutils import Matrix, Vector

from ...errors import Problem, nearest
from ...formats.shared_settings import MOST_WAVES
from ...formats.validation import faults_in
from ...motion.idle import periods
from ...motion.settings import IDLE, WAVE, Values
from ...properties.callbacks import motion_holder
from ..blender import actions, rna
from ..stored import settings as stored
from ..stored.animator_settings import has_animators
from ..stored.timeline import Timeline


@dataclass(frozen=True)
class Idler:
    obj: Any
    settings: Values


@dataclass(frozen=True)
class Rider:
    obj: Any
    base: Any


@dataclass(frozen=True)
class Sea:
    obj: Any
    waves: tuple[Values, ...]


def instanced_root(obj: Any) -> Any:
    """The one top object of the collection that an instance shows, if that has idle motion."""
    collection = stored.instanced_by(obj)
    members = set(collection.all_objects) if collection else set()
    roots = [one for one in members if one.parent not in members]
    return roots[0] if len(roots) == 1 and roots[0].swaykit_idle else None


def is_hidden(obj: Any, scene: Any) -> bool:
    """Keyed visibility does not count, as it would make a pose depend on the frame before."""
    if actions.animated_paths(obj) & {"hide_viewport", "hide_render"}:
        return False
    return obj.hide_render or not obj.visible_get(view_layer=rna.view_layer(scene))


class IdleFinder:
    def __init__(self, scene: Any, objects: list[Any], timeline: Timeline) -> None:
        self._scene, self._objects, self._timeline = scene, objects, timeline
        self._in_scene = set(scene.objects)
        self._reduced = stored.scene_settings(scene)["reducedMotion"]
        self._read: dict[Any, tuple[Values | None, list[str]]] = {}
        by_collection = {stored.instanced_by(obj): obj for obj in objects}
        self._roots = {one: instanced_root(obj) for one, obj in by_collection.items() if one}
        self.templates = set(self._roots.values()) - {None}
        self.instanced = {member: one for one in self._roots for member in one.all_objects}
        self.shown_in_step = {
            member: one
            for member, one in self.instanced.items()
            if (member.swaykit_idle and member not in self.templates)
            or self._roots.get(stored.instanced_by(member))
            or stored.has_springs(member)
            or has_animators(member)
        }
        """What has motion inside an instanced collection, with that collection."""

    def _own(self, obj: Any) -> tuple[Values | None, list[str]]:
        holder = motion_holder(obj, self._scene)
        if holder is None:
            name, names = obj.swaykit_idle_shared, stored.shared_motions(self._scene)
            return None, [f'idleMotion: no shared motion is named "{name}"' + nearest(name, names)]
        if holder not in self._read:
            values = stored.motion_in(holder)
            faults = faults_in(values, IDLE)
            self._read[holder] = None if faults else values, faults
        return self._read[holder]

    def settings(self, obj: Any) -> tuple[Values | None, list[str]]:
        """As the artist set them, or their faults.

        Blender shows one pose in all instances of a collection. So they take the motion of its top
        object, each with its own seed, and that object itself stays at rest.
        """
        if obj.swaykit_idle:
            return (None, []) if obj in self.templates else self._own(obj)
        collection = stored.instanced_by(obj)
        root: Any = self._roots.get(collection)
        values, faults = self._own(root) if root else (None, [])
        if values is None:
            return None, faults
        place = Matrix.Translation(-collection.instance_offset) @ root.matrix_basis
        moved = {"pivot": (place @ Vector(values["pivot"]))[:]}
        if "axis" in values:
            moved["axis"] = (place.to_3x3() @ Vector(values["axis"]))[:]
        return values | moved, []

    def fitted(self, values: Values) -> Values:
        """With a period that closes the timeline's loop, if it is one."""
        if not self._timeline.closes:
            return values
        period = periods.fitted(values["periodSeconds"], self._timeline.length)
        return values | {"periodSeconds": period}

    def _notes(self, obj: Any, given: list[Values]) -> list[Problem]:
        length = self._timeline.length
        texts = (
            f"periodSeconds {one['periodSeconds']:g} plays as "
            f"{self.fitted(one)['periodSeconds']:.4g}, to close the {length:.4g} s loop"
            for one in given
            if self.fitted(one) != one
        )
        return [Problem(obj.name, None, text, is_error=False) for text in texts]

    def idler(self, obj: Any, problems: list[Problem]) -> Idler | None:
        values, faults = self.settings(obj)
        problems += [Problem(obj.name, None, text, fix="values") for text in faults]
        if values is None or not values["enabled"] or self._reduced:
            return None
        problems += self._notes(obj, [values])
        return Idler(obj, self.fitted(values))

    def sea(self, obj: Any, problems: list[Problem]) -> Sea | None:
        waves = stored.waves_of(obj)
        if waves is None:
            return None
        faults = [
            f"wave {number}: {fault}"
            for number, wave in enumerate(waves, 1)
            for fault in faults_in(wave, WAVE)
        ]
        if len(waves) > MOST_WAVES:
            faults.append(f"has {len(waves)} waves, and the most is {MOST_WAVES}")
        problems += [Problem(obj.name, None, text) for text in faults]
        if faults or self._reduced:
            return None if faults else Sea(obj, ())
        problems += self._notes(obj, list(waves))
        return Sea(obj, tuple(map(self.fitted, waves)))

    def _floats(self, obj: Any) -> bool:
        values = self.settings(obj)[0] if obj in self._in_scene else None
        return values is not None and values["kind"] == "float"

    def rider(self, obj: Any, problems: list[Problem]) -> Rider | None:
        base, name = stored.base_of(obj), stored.base_name(obj)
        if name is None:
            return None
        if base is None or not self._floats(base):
            why = "does not float" if base in self._in_scene else "is not in this scene"
            problems.append(
                Problem(obj.name, None, f'base: "{name}" {why}; {self.floats(obj)}', fix="base")
            )
        elif obj in carriers_of(base):
            problems.append(
                Problem(obj.name, None, f'base: "{name}" is carried by its own rider', fix="base")
            )
        elif (self.settings(base)[0] or {})["enabled"] and not is_hidden(base, self._scene):
            return Rider(obj, base)
        return None

    def floats(self, but: Any) -> str:
        return floats_told([one.name for one in self._objects if one != but and self._floats(one)])


def floats_told(names: list[str]) -> str:
    if not names:
        return "nothing floats"
    more = f" and {len(names) - 20} more" if names[20:] else ""
    return "these float: " + ", ".join(f'"{name}"' for name in names[:20]) + more


def carriers_of(obj: Any) -> list[Any]:
    """An object, and all that carry it as parents or bases."""
    found = [obj]
    for one in found:
        found += [it for it in (one.parent, stored.base_of(one)) if it and it not in found]
    return found
