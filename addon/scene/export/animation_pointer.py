"""This module finds the animated material and light properties for KHR_animation_pointer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import pi

import numpy as np
from bpy.types import ID, Light, Material, Object, Scene

from ...formats.files import Json
from ...formats.gltf.document import Document
from ...formats.gltf.subset import LIGHTS
from ...motion.arrays import Floats
from ..blender import actions, primitives
from ..blender.rna import numbers_at
from ..sampling.scene_samples import PropertyPath
from .node_map import NodeMap

_STRENGTH = "KHR_materials_emissive_strength"
_LUMENS_PER_WATT = 683

BlendedPaths = dict[ID, set[str]]
"""This maps each data-block to those of its data paths that animators or tweens change."""


@dataclass(frozen=True)
class AnimationPointer:
    """An `AnimationPointer` ties a glTF material or light value to the properties that give it."""

    path: str
    """This is the value's JSON pointer. Inside this module it starts at the material or light."""
    sources: tuple[PropertyPath, ...]
    convert: Callable[[Floats], Floats]
    """This turns the numbers (times, numbers) of all sources, side by side, into glTF's values."""


def _clamp(values: Floats) -> Floats:
    return np.clip(values, 0, 1)


def _rgb(values: Floats) -> Floats:
    return _clamp(values[:, :3])


def _scaled(factor: float, values: Floats) -> Floats:
    return np.maximum(values, 0) * factor


def _material_pointers(material: Material) -> Iterator[AnimationPointer]:
    """Yield the pointers that a material can have. A linked socket has no value to point to."""
    pbr, shader = "pbrMetallicRoughness/", primitives.shader_of(material)
    if shader is None:
        yield AnimationPointer(pbr + "baseColorFactor", ((material, "diffuse_color"),), _clamp)
        yield AnimationPointer(pbr + "metallicFactor", ((material, "metallic"),), _clamp)
        yield AnimationPointer(pbr + "roughnessFactor", ((material, "roughness"),), _clamp)
        return
    for path, names, convert in (
        (pbr + "baseColorFactor", ("Base Color", "Alpha"), lambda v: _clamp(v[:, [0, 1, 2, 4]])),
        (pbr + "metallicFactor", ("Metallic",), _clamp),
        (pbr + "roughnessFactor", ("Roughness",), _clamp),
        ("emissiveFactor", ("Emission Color",), _rgb),
        (f"extensions/{_STRENGTH}/emissiveStrength", ("Emission Strength",), partial(_scaled, 1)),
    ):
        sockets = [shader.inputs[name] for name in names]
        if not any(socket.is_linked for socket in sockets):
            sources = ((socket.id_data, socket.path_from_id("default_value")) for socket in sockets)
            yield AnimationPointer(path, tuple(sources), convert)


def _light_pointers(obj: Object) -> Iterator[AnimationPointer]:
    """Yield the pointers that an object's light can have. glTF has no area lights."""
    if isinstance(light := obj.data, Light) and light.type != "AREA":
        factor = _LUMENS_PER_WATT / (1 if light.type == "SUN" else 4 * pi)
        yield AnimationPointer("intensity", ((light, "energy"),), partial(_scaled, factor))
        yield AnimationPointer("color", ((light, "color"),), _rgb)


def _is_animated(sources: Iterable[PropertyPath], blended: BlendedPaths) -> bool:
    """Tell whether keys, drivers, animators or tweens change any of these properties."""
    return any(
        path in blended.get(owner, ()) or path in actions.animated_paths(owner)
        for owner, path in sources
    )


def has_animated_light(scene: Scene, blended: BlendedPaths) -> bool:
    """Tell whether any light that renders has an animated color or power."""
    pointers = (
        pointer for obj in scene.objects if not obj.hide_render for pointer in _light_pointers(obj)
    )
    return any(_is_animated(pointer.sources, blended) for pointer in pointers)


def _write_current_value(entry: Json, pointer: AnimationPointer) -> None:
    """Write the current value of a pointer's property into `entry`, a material's JSON.

    A pointer can only animate a value that is present in the file.
    """
    *keys, last = pointer.path.split("/")
    for key in keys:
        entry = entry.setdefault(key, {})
    numbers = [number for source in pointer.sources for number in numbers_at(*source)]
    values = pointer.convert(np.array([numbers]))[0].tolist()
    entry[last] = values if values[1:] else values[0]


def _prepare_material(
    entry: Json, material: Material, blended: BlendedPaths
) -> list[AnimationPointer]:
    """Return the `KHR_animation_pointer` targets of a material's animated values.

    A target must exist in the file, so each one's current value is written to `entry`, the
    material's JSON. If the alpha is animated, an opaque material is made transparent.
    """
    pointers = list(_material_pointers(material))
    animated = [pointer for pointer in pointers if _is_animated(pointer.sources, blended)]
    # The exporter multiplies an emission's color and strength. If either is animated, both are
    # written again to keep them apart.
    emission = [pointer for pointer in pointers if "emissive" in pointer.path]
    for pointer in animated + (emission if set(emission) & set(animated) else []):
        _write_current_value(entry, pointer)
    if any(_is_animated(pointer.sources[1:], blended) for pointer in animated):  # That is alpha.
        entry.setdefault("alphaMode", "BLEND")
    return animated


def add_pointers(
    scene: Scene, document: Document, nodes: NodeMap, blended: BlendedPaths
) -> list[AnimationPointer]:
    """Return a pointer for each animated material or light value, and ready the document for it."""
    gltf, groups = document.json, dict[str, list[AnimationPointer]]()
    slots = (slot for obj in scene.objects for slot in obj.material_slots)
    materials = {slot.material.name: slot.material for slot in slots if slot.material}
    for index, entry in enumerate(gltf.get("materials", ())):
        if material := materials.get(entry.get("name")):
            groups[f"/materials/{index}/"] = _prepare_material(entry, material, blended)
            if _STRENGTH in entry.get("extensions", ()):
                document.use(_STRENGTH)
    for obj, node in nodes.objects.items():
        if light := gltf["nodes"][node].get("extensions", {}).get(LIGHTS):
            animated = [
                pointer
                for pointer in _light_pointers(obj)
                if _is_animated(pointer.sources, blended)
            ]
            groups[f"/extensions/{LIGHTS}/lights/{light['light']}/"] = animated
    return [replace(item, path=start + item.path) for start in groups for item in groups[start]]
