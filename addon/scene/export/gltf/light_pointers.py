"""This module converts the properties of lights and cameras to the values that glTF has."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from bpy.types import Camera, Light, Scene

from ....formats.files import Json
from ....formats.gltf.light_units import UNITS, intensity_per_watt
from ....motion.arrays import TINY, Floats
from .pointer import AnimationPointer

_KINDS = {"SUN": "directional", "AREA": "area"}


def _fitted(pointer: AnimationPointer, entry: Json | None) -> AnimationPointer:
    """Return a light's pointer, scaled so that it now gives the value that the exporter wrote.

    How the exporter counts a light's nodes and its size depends on the version of Blender.
    """
    if entry is None or pointer.path not in entry:
        return pointer
    current = pointer.current_value()
    factors = np.where(current > TINY, entry[pointer.path] / np.maximum(current, TINY), 1)
    most = 1 if pointer.path == "color" else None
    return replace(pointer, convert=lambda v: np.clip(pointer.convert(v) * factors, 0, most))


def _inner_cone_angle(values: Floats) -> Floats:
    """Convert a spot light's size and blend (times, 2) to the angle of its full brightness."""
    return np.multiply(values[:, :1] / 2, 1 - values[:, 1:])


def color_and_intensity(light: Light, mode: str) -> Iterator[AnimationPointer]:
    """Yield the pointers of a light's color and intensity, in the exporter's lighting `mode`."""
    # Blender derives the temperature's color. The temperature is listed because it has the keys.
    tints = ("temperature_color", "temperature") if getattr(light, "use_temperature", False) else ()
    colors = tuple((light, name) for name in ("color", *tints))
    powers = tuple((light, name) for name in ("energy", "exposure") if hasattr(light, name))
    factor = intensity_per_watt(_KINDS.get(light.type, "point"), UNITS[mode])
    if not getattr(light, "normalize", True):
        factor *= light.area()  # type: ignore[attr-defined,unused-ignore]

    def tinted(values: Floats) -> tuple[Floats, Floats]:
        """Return colors (times, 3) of at most 1, and the factors (times, 1) taken out of them."""
        rgb = np.maximum(values[:, :3] * (values[:, 3:6] if tints else 1), 0)
        peaks = np.maximum(rgb.max(axis=1, keepdims=True), 1)
        return rgb / peaks, peaks

    def intensity(values: Floats) -> Floats:
        stops = values[:, 1:2] if powers[1:] else 0
        peaks = tinted(values[:, len(powers) :])[1] if tints else 1
        return np.asarray(np.maximum(values[:, :1], 0) * 2.0**stops * peaks * factor)

    yield AnimationPointer("intensity", powers + (colors if tints else ()), intensity)
    yield AnimationPointer("color", colors, lambda values: tinted(values)[0])


def light_pointers(
    light: Light, entry: Json | None = None, mode: str = "SPEC"
) -> Iterator[AnimationPointer]:
    """Yield the pointers that a light can have, given its JSON. glTF has no area lights."""
    if light.type == "AREA":
        return
    yield from (_fitted(pointer, entry) for pointer in color_and_intensity(light, mode))
    if light.use_custom_distance:
        yield AnimationPointer("range", ((light, "cutoff_distance"),), np.abs)
    if light.type == "SPOT":
        size, blend = (light, "spot_size"), (light, "spot_blend")
        yield AnimationPointer("spot/outerConeAngle", (size,), lambda v: v / 2)
        yield AnimationPointer("spot/innerConeAngle", (size, blend), _inner_cone_angle)


def limit_values(entry: Json) -> None:
    """Bring a light into glTF's ranges. What its color has above 1 moves into its intensity.

    The exporter writes such a color for a light that has a temperature.
    """
    if entry.get("intensity", 1) < 0:
        entry["intensity"] = 0
    if (peak := max(entry.get("color", [1]))) > 1:
        entry["color"] = [part / peak for part in entry["color"]]
        entry["intensity"] = entry.get("intensity", 1) * peak


def render_aspect(scene: Scene) -> float:
    """Return the width of a scene's renders over their height."""
    render = scene.render
    return (
        render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
    )


def camera_pointers(camera: Camera, scene: Scene) -> Iterator[AnimationPointer]:
    """Yield the pointers that a perspective or orthographic camera can have."""
    aspect, kind = render_aspect(scene), "orthographic" if camera.type == "ORTHO" else "perspective"
    yield AnimationPointer(f"{kind}/znear", ((camera, "clip_start"),), np.asarray)
    yield AnimationPointer(f"{kind}/zfar", ((camera, "clip_end"),), np.asarray)
    if camera.type == "ORTHO":
        scale = ((camera, "ortho_scale"),)
        yield AnimationPointer(f"{kind}/xmag", scale, lambda v: v * min(aspect, 1) / 2)
        yield AnimationPointer(f"{kind}/ymag", scale, lambda v: v / max(aspect, 1) / 2)
        return
    sensor = "sensor_height" if camera.sensor_fit == "VERTICAL" else "sensor_width"
    ratio = {"VERTICAL": 1, "HORIZONTAL": aspect, "AUTO": max(aspect, 1)}[camera.sensor_fit]
    yield AnimationPointer(
        f"{kind}/yfov",
        ((camera, sensor), (camera, "lens")),
        lambda v: 2 * np.arctan(v[:, :1] / ratio / (2 * v[:, 1:])),
    )
