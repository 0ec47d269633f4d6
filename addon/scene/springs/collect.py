"""Works out how a scene's springs hang together, and what each collides with."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...errors import Problem, nearest
from ...motion.components import groups
from ...motion.local_offsets import Slack
from ...motion.settings import SPRING, Values, collider_defaults, defaults
from ...properties import SPRINGS, references
from ..animators.collect import bone_faults
from ..blender import rna
from ..blender.user_constraints import Constraints
from ..stored import animator_settings, colliders
from .model import Rig, RigCollider, Spring

Key = tuple[Any, str]
"""An object, and one of its bones or "" for itself."""

Target = tuple[Any, float]
"""A collider, and the radius of the ball that stands for it or 0."""


def _owner(key: Key) -> Any:
    return key[0].pose.bones[key[1]] if key[1] else key[0]


def _holder(obj: Any) -> Any:
    """The armature of an attachment that works."""
    rig, values = animator_settings.holder_of(obj), animator_settings.attachment_of(obj)
    return rig if rig and values and not bone_faults(obj, rig, values) else None


def _above(key: Key) -> Iterator[Key]:
    """The bones and objects that something is parented to, nearest first."""
    obj, bone = key
    while True:
        if bone:
            parent = obj.pose.bones[bone].parent
            bone = parent.name if parent else ""
        elif rig := _holder(obj):
            obj, bone = rig, obj.swaykit_attach_bone
        elif obj.parent is None:
            return
        else:
            name, on_bone, obj = obj.parent_bone, obj.parent_type == "BONE", obj.parent
            bone = name if on_bone and obj.pose and name in obj.pose.bones else ""
        yield obj, bone


def _ancestors(obj: Any) -> list[Any]:
    """Itself first."""
    above = _holder(obj) or obj.parent
    return [obj, *(_ancestors(above) if above else ())]


def locks_of(bone: Any) -> tuple[bool, ...]:
    is_euler = len(bone.rotation_mode) == 3
    return tuple(bone.lock_rotation) if is_euler else (False, False, False)


def is_wind(obj: Any) -> bool:
    return bool(obj.field and obj.field.type == "WIND")


def winds_in(scene: Any) -> set[Any]:
    winds = {obj for obj in scene.objects if is_wind(obj) and not obj.hide_render}
    return winds and winds - rna.excluded(scene)


def _wearer(line: list[Any]) -> Any:
    """Of an object and its ancestors, the top one that is a character and not just a group."""
    rigs = [one for one in line if one.pose]
    bodies = [one for one in line if one.data or one.animation_data or one.swaykit_prop]
    return (rigs or bodies or line[:1])[-1]


class RigBuilder:
    def __init__(
        self,
        scene: Any,
        swinging: dict[Key, Values],
        solids: dict[Any, Values],
        constraints: Constraints,
        problems: list[Problem],
        played: set[Key],
    ) -> None:
        """`solids` are the scene's colliders, and `played` the bones that animators pose.

        What names something missing goes to `problems`.
        """
        self._played = played
        self._swinging, self._solids, self._constraints = swinging, solids, constraints
        self._problems = problems
        self._in_scene = set(scene.objects)
        winds = winds_in(scene)
        by_name = sorted(self._in_scene, key=lambda obj: obj.name_full)
        self._winds = tuple(obj for obj in by_name if obj in winds)
        self._children = defaultdict(list)
        for obj in by_name:
            self._children[obj.parent].append(obj)
        self._members = set(swinging)
        for obj, bone in swinging:
            if bone and swinging[obj, bone]["rope"]:
                self._members.update((obj, one.name) for one in obj.data.bones[bone].children)

    def rigs(self) -> list[Rig]:
        carriers = {key: self._carrier(key) for key in self._members}
        targets = {key: self._targets(key) for key in self._swinging}
        pairs = [(key[0], above[0]) for key, (above, _) in carriers.items() if above]
        for key, own in targets.items():
            pairs += [(key[0], mover[0]) for obj, _ in own if (mover := self._mover((obj, "")))]
        # Pose bones come parents first, so only the objects need sorting.
        objects = {key[0] for key in self._members}
        ordered = sorted(objects, key=lambda obj: (len(_ancestors(obj)), obj.name_full))
        return [self._rig(group, carriers, targets) for group in groups(ordered, pairs)]

    def _rig(
        self,
        objects: list[Any],
        carriers: dict[Key, tuple[Key | None, bool]],
        targets: dict[Key, list[Target]],
    ) -> Rig:
        keys = [
            (obj, name)
            for obj in objects
            for name in ("", *(obj.pose.bones.keys() if obj.pose else ()))
            if (obj, name) in self._members
        ]
        numbers: dict[Key | None, int] = {key: number for number, key in enumerate(keys)}
        numbers[None] = -1
        users = defaultdict(list)
        for key in keys:
            for target in targets.get(key, ()):
                users[target].append(numbers[key])
        obstacles = [
            RigCollider(
                obj,
                collider_defaults("sphere") | {"radius": radius} if radius else self._solids[obj],
                scales=not radius,
                springs=tuple(springs),
                carrier=numbers[self._mover((obj, ""))],
            )
            for (obj, radius), springs in users.items()
        ]
        paths = set().union(*map(self._constraints.animated_paths, objects))
        names = {path.rpartition(".")[2] for path in paths}
        links = {
            tuple(sorted((numbers[key], numbers[to]))) for key in keys for to in self._links(key)
        }
        return Rig(
            name=objects[0].name,
            springs=tuple(
                self._spring(key, numbers[carriers[key][0]], carriers[key][1]) for key in keys
            ),
            keyed=frozenset(key for key in SPRING if SPRINGS.name(key) in names),
            links=tuple((one, other) for one, other in sorted(links)),
            obstacles=tuple(obstacles),
            winds=self._winds,
        )

    def _report(self, key: Key, text: str, fix: str = "entries") -> None:
        self._problems.append(Problem(key[0].name, key[1] or None, text, fix=fix))

    def _carrier(self, key: Key) -> tuple[Key | None, bool]:
        """The nearest member above something, and whether its rotation comes all the way down."""
        inherits = True
        for above in _above(key):
            inherits = inherits and (not key[1] or key[0].data.bones[key[1]].use_inherit_rotation)
            if above in self._members:
                return above, inherits
            if above[1] and self._constraints.holds_in_place(_owner(above)):
                break
            key = above
        return None, True

    def _mover(self, key: Key) -> Key | None:
        """The member that something is, or is carried by."""
        return key if key in self._members else self._carrier(key)[0]

    def _links(self, key: Key) -> Iterator[Key]:
        obj, bone = key
        bones = obj.pose.bones if bone else {}
        for name in self._swinging[key]["links"] if key in self._swinging else ():
            if name not in bones:
                self._report(key, f'links: no bone is named "{name}"' + nearest(name, bones.keys()))
            elif name == bone or not bones[name].swaykit_spring:
                self._report(key, f'links: "{name}" is not another spring')
            elif (obj, name) in self._swinging:
                yield obj, name

    def _targets(self, key: Key) -> list[Target]:
        values, found = self._swinging[key], []
        for item in _owner(key).swaykit_colliders if values["colliders"] else ():
            obj, name = references.target_object(item), references.target_name(item)
            if obj not in self._in_scene and name:
                self._report(key, f'colliders: "{name}" is not in this scene')
            elif obj and (item.radius or obj in self._solids):
                found.append((obj, item.radius))
            elif obj and not obj.swaykit_collider:
                self._report(key, f"colliders: {colliders.not_one(name)}", "colliders")
        if values["collideWorld"] or values["collideEntities"]:
            line = _ancestors(key[0])
            wearer = _wearer(line)
            for obj, solid in self._solids.items():
                if solid["group"] == "entity" and values["collideEntities"]:
                    found += [] if wearer in _ancestors(obj) or obj in line else [(obj, 0)]
                elif solid["group"] == "world" and values["collideWorld"]:
                    found.append((obj, 0))
        # A spring cannot get away from what it carries itself.
        return [
            one for one in dict.fromkeys(found) if key not in ((one[0], ""), *_above((one[0], "")))
        ]

    def _slack(self, key: Key) -> Slack:
        obj, name = key
        if key not in self._swinging or not self._swinging[key]["rope"]:
            return Slack.SHORTENS
        if not name:
            return Slack.MOVES_ITSELF
        bone = obj.data.bones[name]
        if bone.children:
            is_held = any(child.use_connect for child in bone.children)
            return Slack.SHORTENS if is_held else Slack.MOVES_CHILDREN
        # To shorten would squash an object that hangs from it.
        has_load = any(next(_above((one, ""))) == key for one in self._children[obj])
        return Slack.MOVES_ITSELF if has_load and not bone.use_connect else Slack.SHORTENS

    def _tip(self, key: Key) -> tuple[Any, tuple[float, ...]]:
        """The first child that is not at its own head, and the tip's direction at rest."""
        obj, name = key
        if not name:
            for child in self._children[obj]:
                place = (child.matrix_parent_inverse @ child.matrix_basis).translation
                if place.length > 1e-5 and child.parent_type == "OBJECT":
                    # An animated place would make the frame depend on when this was asked.
                    return child, (
                        0,
                        0,
                        -1,
                    ) if child.animation_data or animator_settings.has_animators(child) else place[
                        :
                    ]
            return None, (0, 0, -1)
        bone = obj.data.bones[name]
        for child in bone.children:
            if (child.head_local - bone.head_local).length > 1e-4 * bone.length:
                return child.name, (bone.matrix_local.inverted_safe() @ child.head_local)[:]
        return None, (0, 1, 0)

    def _is_pinned(self, bone: Any, is_carried: bool) -> bool:
        looks_at = self._constraints.targets(bone)
        return (is_carried and self._constraints.holds_in_place(bone)) or any(
            self._mover((obj, name if obj.pose and name in obj.pose.bones else ""))
            for obj, name in looks_at
        )

    def _spring(self, key: Key, parent: int, inherits_rotation: bool) -> Spring:
        owner, is_bone = _owner(key), bool(key[1])
        constrained = is_bone and bool(self._constraints.active(owner))
        tip_child, rest_tip = self._tip(key)
        return Spring(
            obj=key[0],
            bone=key[1],
            settings=self._swinging.get(key) or defaults(SPRING),
            passive=key not in self._swinging,
            parent=parent,
            tip_child=tip_child,
            rest_tip=rest_tip,
            slack=self._slack(key),
            constrained=constrained or key in self._played,
            pinned=constrained and self._is_pinned(owner, parent >= 0),
            inherits_rotation=inherits_rotation,
            inherits_scale=not is_bone or key[0].data.bones[key[1]].inherit_scale == "FULL",
            mode=owner.rotation_mode,
            locks=locks_of(owner) if is_bone else (False, False, False),
        )
