"""Edits whole chains of springs at once. An owner is a pose bone, or an object that swings."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ...errors import SwaykitError
from ...formats.preset_library import SpringPreset
from ...motion.chain_detection import order_across_cloth
from ...motion.settings import SPRING, Values
from ...properties import SPRINGS
from ..stored import settings as stored

Chain = Sequence[Any]


def _is_bone(owner: Any) -> bool:
    return isinstance(owner, bpy.types.PoseBone)


def chains_of(owners: Iterable[Any]) -> list[list[Any]]:
    """Each from its root to one of its ends. Branches share what is above their fork."""
    owners = list(owners)
    members = {owner for owner in owners if _is_bone(owner)}
    parents = {bone.parent for bone in members}
    chains = [[owner] for owner in owners if owner not in parents or not _is_bone(owner)]
    for chain in chains:
        while chain[0] in members and chain[0].parent in members:
            chain.insert(0, chain[0].parent)
    return chains


def _world(bone: Any, end: str) -> Any:
    return bone.id_data.matrix_world @ getattr(bone.id_data.data.bones[bone.name], end)


def length_of(chain: Chain) -> float:
    """In the world, from joint to joint, since the tails of imported bones can point anywhere."""
    if not _is_bone(chain[0]):
        return max(chain[0].dimensions)
    last = chain[-1]
    points = [_world(bone, "head_local") for bone in chain]
    points.append(
        _world(last.children[0], "head_local") if last.children else _world(last, "tail_local")
    )
    return sum((b - a).length for a, b in pairwise(points))


def _write(settings: dict[Any, Values]) -> None:
    stored.add_springs(settings)
    for owner, values in settings.items():
        SPRINGS.write(owner, values)
    for obj in {owner.id_data for owner in settings}:
        stored.touched(obj)


def _shares(owners: Iterable[Any]) -> dict[Any, tuple[float, list[Any]]]:
    """How far down its longest chain each is, from 0 to 1, and that chain."""
    found: dict[Any, tuple[float, list[Any]]] = {}
    for chain in sorted(chains_of(owners), key=len):
        found |= {one: (number / max(len(chain) - 1, 1), chain) for number, one in enumerate(chain)}
    return found


def apply_preset(owners: Iterable[Any], preset: SpringPreset) -> None:
    """Links and colliders stay."""
    settings = {}
    for owner, (share, chain) in _shares(owners).items():
        scale = abs(owner.id_data.matrix_world.determinant()) ** (1 / 3)
        settings[owner] = preset.fitted(share, length_of(chain), len(chain), scale)
    _write(settings)


def below(bones: Iterable[Any]) -> list[Any]:
    """These bones, and all that they carry."""
    return list(dict.fromkeys(one for bone in bones for one in (bone, *bone.children_recursive)))


def fall_off(owners: Iterable[Any], key: str, root: float, tip: float) -> None:
    ends = np.clip((root, tip), *SPRING[key].limits)
    _write(
        {
            one: {key: float(np.interp(share, (0, 1), ends))}
            for one, (share, _) in _shares(owners).items()
        }
    )


def copied(owner: Any) -> Values:
    """With its colliders, and with no links, which are its own."""
    return {key: value for key, value in SPRINGS.read(owner).items() if key != "links"}


def paste(owners: Iterable[Any], values: Values) -> None:
    def exists(target: Any) -> bool:
        return (target if isinstance(target, str) else target["name"]) in bpy.data.objects

    _write(
        dict.fromkeys(owners, values | {"colliders": tuple(filter(exists, values["colliders"]))})
    )


def mirror(bones: Iterable[Any]) -> int:
    """Onto the bones of the other side, with their links and colliders. Returns how many."""

    def flipped(name: str, among: Any) -> str:
        return other if (other := bpy.utils.flip_name(name)) in among else name

    settings = {}
    for bone in bones:
        others, values = bone.id_data.pose.bones, SPRINGS.read(bone)
        twin = others[flipped(bone.name, others)]
        if twin != bone and bone not in settings:
            links = (flipped(name, others) for name in values["links"])
            values["links"] = tuple(name for name in links if name != twin.name)
            values["colliders"] = tuple(
                flipped(one, bpy.data.objects)
                if isinstance(one, str)
                else one | {"name": flipped(one["name"], bpy.data.objects)}
                for one in values["colliders"]
            )
            settings[twin] = values
    _write(settings)
    return len(settings)


def weave(chains: Sequence[Chain], ring: bool | None = None) -> bool:
    """Link chains side by side, in place of their earlier links. Says if it is a ring."""
    if len(chains) < 2 or len({chain[0].id_data for chain in chains}) > 1:
        raise SwaykitError("Cloth needs two or more chains of one armature")
    bones = [bone for chain in chains for bone in chain]
    middles = [np.mean([_world(bone, "head_local") for bone in chain], axis=0) for chain in chains]
    order, closes = order_across_cloth(np.array(middles))
    closes = len(chains) > 2 and (closes if ring is None else ring)
    names = {bone.name for bone in bones}
    links = {
        bone: [name for name in SPRINGS.read(bone, ["links"])["links"] if name not in names]
        for bone in bones
    }
    for one, other in pairwise(order + order[:1] * closes):
        for bone, neighbor in zip(chains[one], chains[other], strict=False):
            links[bone] += [neighbor.name] * (neighbor != bone)
    _write({bone: {"links": tuple(own)} for bone, own in links.items()})
    return closes
