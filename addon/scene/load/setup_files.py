"""Saves a scene's settings as a setup file, and applies one."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...errors import nearest
from ...formats import setup_file, size_limits
from ...formats.setup_file import ObjectSetup, Setup
from ...formats.validation import Checker, JsonPath
from ...motion.settings import Values
from ...properties import SCENES, SPRINGS
from ..clips import clip_library
from ..idle.collect import instanced_root, list_floats
from ..stored import animator_settings, colliders
from ..stored import settings as stored
from .setup_animators import check_animators

# The longest name, in bytes, that every supported Blender keeps whole.
_LONGEST_NAME = 63


def collect(scene: Any) -> Setup:
    objects = {
        obj.name: ObjectSetup(
            springs={bone.name: SPRINGS.read(bone) for bone in stored.spring_bones(obj)},
            idle_motion=stored.idle_settings(obj),
            spring=SPRINGS.read(obj) if obj.swaykit_spring else None,
            collider=stored.collider_settings(obj),
            placement=colliders.placement_of(obj),
            waves=stored.waves_of(obj),
            base=stored.base_name(obj),
            prop=stored.prop_settings(obj),
            animators=animator_settings.animators_of(obj),
            tweens=animator_settings.tweens_of(obj),
            attachment=animator_settings.attachment_of(obj),
        )
        for obj in stored.objects_of(scene)
        if stored.has_settings(obj) and not obj.library
    }
    shared = (
        stored.shared_motions(scene),
        animator_settings.shared_clocks(scene),
        stored.clip_settings(scene),
    )
    return Setup(objects, stored.scene_settings(scene), *shared)


def save(scene: Any, path: Path) -> Setup:
    """Refuses settings that could not be loaded again."""
    found, checker = collect(scene), Checker(f"{path}: not saved: ")
    setup_file.parse(setup_file.to_json(found), checker)
    _Names(scene, found, checker).check()
    checker.raise_faults()
    setup_file.write(path, found)
    return found


def load(scene: Any, path: Path) -> Setup:
    """Applies all of a setup file, or none of it."""
    return apply(scene, setup_file.read(path), path)


def apply(scene: Any, found: Setup, path: Path) -> Setup:
    """All of it or none. `path` is where it is from."""
    checker = Checker(f"{path}: ")
    names = _Names(scene, found, checker)
    names.check()
    checker.raise_faults()

    objects = names.objects
    objects |= {name: colliders.create(scene.collection, name) for name in names.new}
    for name in names.new:
        entry = found.objects[name]
        assert entry.collider and entry.placement
        colliders.place(objects[name], entry.collider, entry.placement, objects)
    for name, values in found.motions.items():
        stored.set_shared_motion(scene, name, values)
    for name, values in found.clips.items():
        stored.set_clip(scene, name, values)
    for name, values in found.clocks.items():
        animator_settings.set_shared_clock(scene, name, values)
    for name, entry in found.objects.items():
        obj = objects[name]
        animator_settings.set_animators(obj, entry.animators)
        animator_settings.set_tweens(obj, entry.tweens)
        holder = objects.get((entry.attachment or {}).get("parent"))
        animator_settings.set_attachment(obj, holder, entry.attachment)
        stored.remove_springs(
            one for one in stored.spring_bones(obj) if one.name not in entry.springs
        )
        for bone, values in entry.springs.items():
            SPRINGS.write(obj.pose.bones[bone], values)
        stored.set_spring(obj, entry.spring)
        stored.set_collider(obj, entry.collider)
        stored.set_idle(obj, entry.idle_motion)
        stored.set_sea(obj, entry.waves)
        stored.set_base(obj, objects.get(entry.base))
        stored.set_prop(obj, entry.prop)
    if found.scene is not None:
        SCENES.write(scene.swaykit, {key: found.scene[key] for key in SCENES.settings})
        scene.swaykit.property_unset("loop")
        if found.scene["loop"] is not None:
            scene.swaykit.loop = found.scene["loop"]
        stored.set_reset_frames(scene, found.scene["resetFrames"])
    return found


def _bone_names(obj: Any) -> dict[str, None]:
    return dict.fromkeys(obj.pose.bones.keys() if obj.pose else ())


class _Names:
    """Checks every name in a setup against a scene."""

    def __init__(self, scene: Any, found: Setup, checker: Checker) -> None:
        # Of a linked object and its override, which share a name, the override is meant.
        by_library = sorted(stored.objects_of(scene), key=lambda obj: not obj.library)
        self.objects: dict[Any, Any] = {obj.name: obj for obj in by_library}
        self._scene, self._clocks = scene, animator_settings.shared_clocks(scene) | found.clocks
        self._clips = found.clips
        self._motions = stored.shared_motions(scene) | found.motions
        self._entries, self._checker = found.objects, checker
        self.new = {
            name: None
            for name, entry in found.objects.items()
            if name not in self.objects and entry.collider and entry.placement
        }
        """The colliders to create."""

    def check(self) -> None:
        entries = self._entries.values()
        springs = [
            one for entry in entries for one in (*entry.springs.values(), entry.spring) if one
        ]
        references = sum(len(one["links"]) + len(one["colliders"]) for one in springs)
        if not self._checker.within(size_limits.REFERENCES, references, ("objects",)):
            return
        known = clip_library.all_clips(self._scene) if self._clips else {}
        for name in self._clips:
            if name not in known:
                self._checker.refuse(("clips", name), "no such clip" + nearest(name, known))
        for name, entry in self._entries.items():
            where, obj = ("objects", name), self.objects.get(name)
            if name in self.new:
                self._check_new(name, entry, where)
            elif obj is None:
                self._checker.refuse(where, "no such object" + nearest(name, self.objects))
                continue
            elif obj.library:
                self._checker.refuse(where, "is linked; make a library override of it first")
            if (
                entry.collider
                and entry.collider["shape"] == "mesh"
                and not colliders.has_faces(obj)
            ):
                self._checker.refuse((*where, "collider", "shape"), "needs an object with faces")
            self._check_idle(name, entry, where)
            check_animators(self._scene, obj, entry, self._clocks, where, self._checker)
            if entry.spring:
                self._check_spring(entry.spring, None, entry, (*where, "spring"))
            if entry.springs and not (obj and obj.pose):
                rigs = [other for other, one in self.objects.items() if one.pose]
                self._checker.refuse((*where, "springs"), "needs an armature" + nearest(name, rigs))
                continue
            bones = _bone_names(obj) if entry.springs else {}
            for bone, values in entry.springs.items():
                if self._check_bone(bones, bone, (*where, "springs", bone)):
                    self._check_spring(values, bone, entry, (*where, "springs", bone))

    def _floats(self, name: str) -> bool:
        obj, entry = self.objects.get(name), self._entries.get(name)
        motion = entry.idle_motion if entry else obj and stored.idle_settings(obj)
        if not motion and obj and (root := instanced_root(obj)):
            return self._floats(root.name)
        values = self._motions.get(motion) if isinstance(motion, str) else motion
        return values is not None and values.get("kind") == "float"

    def _check_idle(self, name: str, entry: ObjectSetup, where: JsonPath) -> None:
        motion, base = entry.idle_motion, entry.base
        if isinstance(motion, str) and motion not in self._motions:
            text = f'no shared motion is named "{motion}"' + nearest(motion, self._motions)
            self._checker.refuse((*where, "idleMotion"), text)
        if base is not None and (base == name or not self._floats(base)):
            why = "is the rider" if base == name else "does not float"
            why = why if base in self.objects else "is not in this scene"
            floats = [other for other in self.objects if other != name and self._floats(other)]
            self._checker.refuse((*where, "base"), f'"{base}" {why}; {list_floats(floats)}')

    def _check_bone(self, bones: Collection[str], bone: str, where: JsonPath) -> bool:
        if bone not in bones:
            self._checker.refuse(where, "no such bone" + nearest(bone, bones))
        return bone in bones

    def _check_new(self, name: str, entry: ObjectSetup, where: JsonPath) -> None:
        assert entry.placement
        parent, bone = entry.placement["parent"], entry.placement["bone"]
        if not 0 < len(name.encode(errors="replace")) <= _LONGEST_NAME or not name.isprintable():
            self._checker.refuse(where, f"a new name must be text of 1 to {_LONGEST_NAME} bytes")
        elif colliders.is_taken(name):
            self._checker.refuse(where, "an object outside this scene has this name")
        if parent is not None and parent not in self.objects:
            text = f'no object is named "{parent}"' + nearest(parent, self.objects)
            self._checker.refuse((*where, "collider", "parent"), text)
        elif bone is not None and parent is None:
            self._checker.refuse((*where, "collider", "bone"), "needs a parent")
        elif bone is not None:
            bones = _bone_names(self.objects[parent])
            self._check_bone(bones, bone, (*where, "collider", "bone", bone))

    def _is_collider(self, name: str) -> bool:
        entry = self._entries.get(name)
        return bool(entry.collider) if entry else self.objects[name].swaykit_collider

    def _check_spring(
        self, values: Values, bone: str | None, entry: ObjectSetup, where: JsonPath
    ) -> None:
        for link in values["links"]:
            if not bone or link == bone or link not in entry.springs:
                others = [name for name in entry.springs if name != bone] if bone else []
                text = f'"{link}" is no other spring bone of this object' + nearest(link, others)
                self._checker.refuse((*where, "links"), text)
        for target in values["colliders"]:
            name = target if isinstance(target, str) else target["name"]
            if name not in self.objects and name not in self.new:
                text = f'no object is named "{name}"' + nearest(name, [*self.objects, *self.new])
                self._checker.refuse((*where, "colliders"), text)
            elif isinstance(target, str) and not self._is_collider(name):
                self._checker.refuse((*where, "colliders"), colliders.not_one(name))
