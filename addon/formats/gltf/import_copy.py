"""This module rewrites a copy of a glTF file so that Blender's importer reads it rightly.

The importer drops the tangents of splines, does not rotate at an even rate, cannot decode meshopt,
refuses unknown extensions, and does not say which object it made from which node.
"""

import os
from itertools import count, product
from urllib.parse import quote

import numpy as np

from ...motion.arrays import Floats, inverse, transposed
from ..files import Json
from . import light_units, resources
from .curves import Curve, target_of, time_range
from .document import DEFAULT_TRANSFORM, MESHOPT, NO_NODE, Document, meshopt_of
from .nodes import local_transform, parents_of
from .subset import LIGHTS, matrix_of

NODE_TAG, MESH_TAG = "swaykit_source_node", "swaykit_source_mesh"
"""These are the keys of the extras, and so of the custom properties, that hold an index."""

# Blender's uneven rate is off by less than 0.002 degrees in a rotation of this many radians.
_SMALL_ARC = 0.2
# Blender merges keys that are a hundredth of a frame apart, and each span becomes three.
_SHORTEST_FRAMES = 0.06


def clip_names(gltf: Json, most_bytes: int) -> list[str]:
    """Return a different name for each animation, of at most `most_bytes`, as Blender needs."""
    names: dict[str, None] = {}
    for index, animation in enumerate(gltf.get("animations", ())):
        whole = (
            (animation.get("name") or f"Anim_{index}").replace("\0", "_").encode(errors="replace")
        )
        for number in count():
            suffix = f".{number:03}" if number else ""
            name = whole[: most_bytes - len(suffix)].decode(errors="ignore") + suffix
            if name not in names:
                names[name] = None
                break
    return list(names)


def import_copy(source: Document, names: list[str], fps: float) -> Document:
    """Return the copy to import into a scene of `fps`, whose animations have these `names`.

    Each node and mesh has its index in its extras. A channel of a node that is marked as a spline
    holds Bézier control points, which the caller must make into keys with handles.
    """
    copy = source.copy()
    gltf = copy.json
    gltf.pop("extensionsRequired", None)
    for kind, tag in (("nodes", NODE_TAG), ("meshes", MESH_TAG)):
        for index, item in enumerate(gltf.get(kind, ())):
            extras = item.get("extras")
            item["extras"] = (extras if isinstance(extras, dict) else {}) | {tag: index}
    for index, material in enumerate(gltf.get("materials", ())):
        material.setdefault("name", f"Material_{index}")  # The importer needs it for a pointer.
    _decode_meshopt(source, copy)
    for image in resources.image_files(copy):
        # The copy is in another folder, and Blender would wait forever for a pipe.
        file = source.folder / resources.path_in(image["uri"])
        if os.path.lexists(file) and not resources.file_at(source, image["uri"]):
            file = file / "missing"
        image["uri"] = quote(str(file), errors="surrogateescape")
    defaults = _Defaults(source)
    for index, animation in enumerate(gltf.get("animations", ())):
        animation["name"] = names[index]
        _rewrite_channels(source, copy, animation, fps)
        for node, path in defaults.missing_from(animation):
            _hold(source, copy, animation, node, path)
    _lights_in_watts(source, copy)
    return copy


def _decode_meshopt(source: Document, copy: Document) -> None:
    for index, view in enumerate(copy.json.get("bufferViews", ())):
        if meshopt_of(view):
            copy.add_view(source.view(index))
            view |= copy.json["bufferViews"].pop()
            del view["extensions"], copy.json["buffers"][1:]
    if used := copy.json.get("extensionsUsed"):
        used[:] = [name for name in used if name not in MESHOPT]


def _lights_in_watts(source: Document, copy: Document) -> None:
    """Convert each light's intensity to Blender's watts, for an import in the raw lighting mode.

    The importer would convert the keys of a point or a spot light as if it were the sun.
    """
    factors, units = {}, light_units.units_of(source.json)
    for index, light in enumerate(
        copy.json.get("extensions", {}).get(LIGHTS, {}).get("lights", ())
    ):
        factor = light_units.intensity_per_watt(light["type"], units)
        light["intensity"] = light.get("intensity", 1) / factor
        factors[f"/extensions/{LIGHTS}/lights/{index}/intensity"] = factor
    for animation in copy.json.get("animations", ()) if factors else ():
        for channel in animation["channels"]:
            if factor := factors.get(target_of(channel)[1], 0):
                sampler = animation["samplers"][channel["sampler"]]
                output = copy.add_accessor(source.floats(sampler["output"]) / factor, "SCALAR")
                channel["sampler"] = len(animation["samplers"])
                animation["samplers"].append(sampler | {"output": output})


def _set_keys(
    copy: Document, animation: Json, channel: Json, times: Floats, values: Floats, rule: str
) -> None:
    """Give a channel a new sampler, with these keys and the interpolation `rule`."""
    kind = "SCALAR" if channel["target"]["path"] == "weights" else f"VEC{values.shape[-1]}"
    inputs = copy.add_accessor(times[:, None], "SCALAR", bounded=True)
    channel["sampler"] = len(animation["samplers"])
    sampler = {"input": inputs, "output": copy.add_accessor(values, kind), "interpolation": rule}
    animation["samplers"].append(sampler)


def _hold(source: Document, copy: Document, animation: Json, node: int, path: str) -> None:
    """Add a channel that holds a node's default value for as long as the animation lasts."""
    times = np.unique(time_range(copy, animation))
    value = local_transform(source.json["nodes"][node])[path]
    channel: Json = {"target": {"node": node, "path": path}}
    _set_keys(copy, animation, channel, times, np.tile(value, (len(times), 1)), "LINEAR")
    animation["channels"].append(channel)


def _has_wide_arc(rotation: Curve, fps: float) -> bool:
    """Tell whether a rotation turns far between two keys that have a frame between them."""
    has_frame = np.diff(rotation.times) * fps > 1.5
    return bool(has_frame.any() and (rotation.arcs()[has_frame] > _SMALL_ARC).any())


def _rewrite_channels(source: Document, copy: Document, animation: Json, fps: float) -> None:
    """Make the nodes' channels play in Blender as in glTF, and last as long as the animation."""
    start, end = time_range(source, animation)
    if not np.isfinite([start, end]).all():  # The import refuses these keys.
        return
    of_nodes = []
    for channel in animation["channels"]:
        node, path = target_of(channel)
        if node != NO_NODE and path in (*DEFAULT_TRANSFORM, "weights"):
            channel["target"] = {"node": node, "path": path}
            of_nodes.append(channel)
    if not of_nodes:  # Only an action on an object makes a clip.
        if source.json.get("nodes"):
            _hold(source, copy, animation, 0, "translation")
        return
    is_short = len(of_nodes) < len(animation["channels"])
    for channel in of_nodes:
        sampler = animation["samplers"][channel["sampler"]]
        rule = sampler.get("interpolation", "LINEAR")
        may_arc = channel["target"]["path"] == "rotation" and rule == "LINEAR"
        if not (is_short or may_arc or rule == "CUBICSPLINE"):
            continue
        curve = Curve.of(source, animation, channel)
        if rule == "CUBICSPLINE" or (may_arc and _has_wide_arc(curve, fps)):
            times, points = curve.bezier_points(start, end, _SHORTEST_FRAMES / fps)
            with_tangents = np.stack([0 * points, points, 0 * points], axis=1)
            _set_keys(copy, animation, channel, times, with_tangents, "CUBICSPLINE")
        elif is_short:
            times = np.unique([start, *curve.times, end])
            _set_keys(copy, animation, channel, times, curve.at(times), rule)
        is_short = False


class _Defaults:
    """A `_Defaults` finds the values that Blender would not leave at their defaults.

    In glTF, what a clip does not key has its node's default value. In Blender a bone that only
    other clips key is in its bind pose, and an object stays where the first clip has put it.
    """

    def __init__(self, source: Document) -> None:
        self._source, gltf = source, source.json
        animations = gltf.get("animations", [])
        keyed = {target_of(item) for animation in animations for item in animation["channels"]}
        joints = {joint for skin in gltf.get("skins", ()) for joint in skin["joints"]}
        self._skins = []
        for skin in gltf.get("skins", ()) if len(animations) > 1 else ():
            posed = product(self._posed(skin), DEFAULT_TRANSFORM)
            self._skins.append((set(skin["joints"]), [item for item in posed if item in keyed]))
        self._of_objects = []
        for channel in animations[0]["channels"] if len(animations) > 1 else ():
            node, path = target_of(channel)
            if node != NO_NODE and node not in joints and path in DEFAULT_TRANSFORM:
                first = Curve.of(source, animations[0], channel).values[0]
                if not np.allclose(first, local_transform(gltf["nodes"][node])[path], atol=1e-6):
                    self._of_objects.append((node, path))

    def _posed(self, skin: Json) -> list[int]:
        """Return the joints of a skin whose default pose is not their bind pose."""
        nodes, parents = self._source.json["nodes"], parents_of(self._source.json)
        binds = {}
        if "inverseBindMatrices" in skin:
            matrices = self._source.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
            binds = dict(zip(skin["joints"], transposed(matrices), strict=False))
        posed = []
        for joint in skin["joints"]:
            local = bound = matrix_of(nodes[joint])
            if joint in binds:
                bound = binds.get(parents.get(joint, NO_NODE), np.eye(4)) @ inverse(binds[joint])
            is_scaled = not np.allclose(local_transform(nodes[joint])["scale"], 1, atol=1e-4)
            if is_scaled or not np.allclose(local, bound, rtol=1e-4, atol=1e-4):
                posed.append(joint)
        return posed

    def missing_from(self, animation: Json) -> list[tuple[int, str]]:
        """Return the nodes and paths that an animation must key to play rightly in Blender."""
        keyed = set(map(target_of, animation["channels"]))
        nodes = {node for node, _ in keyed}
        needed = [item for joints, items in self._skins if joints & nodes for item in items]
        return [item for item in dict.fromkeys(needed + self._of_objects) if item not in keyed]
