"""Drops the keys of a glTF clip that a tolerance allows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...motion import rotations
from ...motion.arrays import Bools, Floats, norm, unit
from ...motion.key_reduction import Curves, Hierarchy, keys_within, reduce_keys
from ...motion.local_offsets import LOCATION, ROTATION, SCALE
from .document import Animation, Channel, rest_of
from .subset import subtree

_PARTS = {"translation": LOCATION, "rotation": ROTATION, "scale": SCALE}

# Morph weights, colors and the like may miss by this share of their largest value.
_OTHERS = 1e-3

# Node-frames that are worked on at once.
_CHUNK = 200_000


@dataclass(frozen=True)
class Thinning:
    tolerance: float | None = 0
    """In meters. None is the default, which cannot be seen, and 0 keeps every key."""
    shared: bool = False
    """All channels have their keys at the same times."""
    reaches: dict[int, float] = field(default_factory=dict)
    """The length of each joint's bone."""


def _packed(path: str, values: Any) -> Floats:
    values = np.asarray(values, float)
    return unit(values[..., [3, 0, 1, 2]]) if path == "rotation" else values


def _mesh_reach(gltf: Any, node: Any) -> float:
    parts = (
        gltf["meshes"][node["mesh"]]["primitives"] if "mesh" in node and "skin" not in node else ()
    )
    bounds = [gltf["accessors"][part["attributes"]["POSITION"]] for part in parts]
    return max((float(norm(np.abs([one["min"], one["max"]]).max(0))) for one in bounds), default=0)


def _batches(gltf: Any, moving: set[int], frames: int) -> Iterator[list[int]]:
    """Whole trees of nodes in which something moves."""
    batch: list[int] = []
    for tree in (subtree(gltf, root) for root in gltf["scenes"][0].get("nodes", ())):
        batch += tree if moving.intersection(tree) else []
        if len(batch) * frames > _CHUNK:
            yield batch
            batch = []
    yield from [batch] if batch else []


def _of_transforms(gltf: Any, clip: Animation, thinning: Thinning) -> dict[str, Bools]:
    channels: dict[int, list[Channel]] = {}
    for channel in clip.channels:
        if channel.path in _PARTS:
            channels.setdefault(channel.node, []).append(channel)
    kept: dict[str, Bools] = {}
    for indices in _batches(gltf, set(channels), len(clip.seconds)):
        nodes, rows = (
            [gltf["nodes"][one] for one in indices],
            {one: n for n, one in enumerate(indices)},
        )
        parents = np.full(len(nodes), -1)
        for row, node in enumerate(nodes):
            parents[[rows[child] for child in node.get("children", ())]] = row
        rests = [
            np.concatenate([_packed(*pair) for pair in rest_of(node).items()]) for node in nodes
        ]
        local = np.tile(rests, (len(clip.seconds), 1, 1))
        own = [channel for index in indices for channel in channels.get(index, ())]
        for channel in own:
            local[:, rows[channel.node], _PARTS[channel.path]] = _packed(
                channel.path, channel.values
            )
        groups = [[c for c in own if c.path == path and len(c.values) > 1] for path in _PARTS]
        groups, curves = list(filter(None, groups)), []
        for group in groups:
            part, numbers = _PARTS[group[0].path], np.array([rows[one.node] for one in group])
            more: Any = {"interpolate": rotations.slerp} if part == ROTATION else {}
            curves.append(Curves(numbers, part, local[:, numbers, part], **more))
        reaches = [
            thinning.reaches.get(one) or _mesh_reach(gltf, gltf["nodes"][one]) for one in indices
        ]
        hierarchy = Hierarchy(parents, np.array(reaches, float), local)
        for group, keys in zip(
            groups, reduce_keys(clip.seconds, hierarchy, curves, thinning.tolerance), strict=True
        ):
            kept |= {channel.pointer: column for channel, column in zip(group, keys.T, strict=True)}
    return kept


def thinned(gltf: Any, clip: Animation, thinning: Thinning) -> Animation:
    """The channels keep all their values, and say which to write."""
    if thinning.tolerance != 0 and len(clip.seconds) > 2:
        kept = _of_transforms(gltf, clip, thinning)
        for one in clip.channels:
            if len(one.values) > 1 and one.pointer not in kept:
                curves = Curves(np.zeros(1, int), slice(None), one.values[:, None])
                kept[one.pointer] = keys_within(
                    clip.seconds, curves, _OTHERS * np.abs(one.values).max()
                )[:, 0]
        clip = replace(
            clip, channels=[replace(one, kept=kept.get(one.pointer)) for one in clip.channels]
        )
    if not thinning.shared:
        return clip
    shared = np.any([one.keys(len(clip.seconds)) for one in clip.channels], axis=0)
    return replace(clip, channels=[replace(one, kept=shared) for one in clip.channels])


def kept_share(clip: Animation) -> float:
    """Of the keys of the channels that change."""
    keys = [one.keys(len(clip.seconds)) for one in clip.channels if len(one.values) > 1]
    return float(np.mean(keys)) if keys else 1.0
