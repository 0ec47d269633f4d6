"""What the artist's constraints mean for a spring."""

from typing import Any

from . import actions, helper_rig

# Constraints that act on a bone's own channels when they are in local space.
_LOCAL = {
    *(f"{verb}_{part}" for verb in ("COPY", "LIMIT") for part in ("LOCATION", "ROTATION", "SCALE")),
    "COPY_TRANSFORMS",
    "TRANSFORM",
}


def ik_chain(bone: Any, constraint: Any) -> list[Any]:
    """The bones that a constraint on this one solves for. None, unless it is a kind of IK."""
    if constraint.type not in ("IK", "SPLINE_IK"):
        return []
    chain = [bone, *bone.parent_recursive][not getattr(constraint, "use_tail", True) :]
    return chain[: constraint.chain_count or None]


class Constraints:
    """No answer depends on the current frame: what is switched by keys counts as on."""

    def __init__(self, played: dict[Any, set[str]] | None = None) -> None:
        """`played` has the data paths that animators and tweens change."""
        self._paths: dict[Any, set[str]] = {}
        self._played = played or {}

    def animated_paths(self, obj: Any) -> set[str]:
        if obj not in self._paths:
            self._paths[obj] = actions.animated_paths(obj) | self._played.get(obj, set())
        return self._paths[obj]

    def is_animated(self, constraint: Any, name: str) -> bool:
        return constraint.path_from_id(name) in self.animated_paths(constraint.id_data)

    def active(self, owner: Any) -> list[Any]:
        return [
            one
            for one in helper_rig.artists_constraints(owner)
            if one.enabled or self.is_animated(one, "mute") or self.is_animated(one, "enabled")
        ]

    def holds_in_place(self, owner: Any) -> bool:
        """Whether a constraint keeps it from going along with its parent."""
        return any(
            one.type not in _LOCAL or one.owner_space != "LOCAL" for one in self.active(owner)
        )

    def targets(self, owner: Any) -> list[tuple[Any, str]]:
        """The objects, each with a bone or "", that its constraints look at."""
        holders = [one for own in self.active(owner) for one in getattr(own, "targets", [own])]
        holders = [one for one in holders if getattr(one, "target", None)]
        return [(one.target, getattr(one, "subtarget", "")) for one in holders]

    def bones_under_ik(self, obj: Any) -> set[str]:
        names: set[str] = set()
        for bone in obj.pose.bones:
            for one in self.active(bone) if bone.constraints else ():
                if one.influence > 0 or self.is_animated(one, "influence"):
                    names.update(link.name for link in ik_chain(bone, one))
        return names
