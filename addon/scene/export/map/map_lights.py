"""This module turns a prop that is a light or a camera into its keys in the map."""

from math import pi, sqrt

from bpy.types import AreaLight, Camera, Light, Object, Scene

from ....formats.files import Json
from ....formats.gltf.light_units import UNITS
from ....formats.gltf.subset import LIGHTS
from ....formats.map.lights import CAMERA, LIGHT
from ..gltf.light_pointers import camera_pointers, color_and_intensity, render_aspect


def _area_light(light: AreaLight, mode: str) -> Json:
    """Return the keys of an area light. A round one becomes a rectangle of the same area."""
    values = {item.path: item.current_value().tolist() for item in color_and_intensity(light, mode)}
    sides = light.size, light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
    factor = sqrt(pi) / 2 if light.shape in ("DISK", "ELLIPSE") else 1
    size = [side * factor for side in sides]
    return {
        "type": "area",
        "color": values["color"],
        "intensity": values["intensity"][0],
        "size": size,
    }


def _light(light: Light, gltf: Json, node: Json, mode: str) -> Json:
    if isinstance(light, AreaLight):
        entry = _area_light(light, mode)
    else:
        written = gltf["extensions"][LIGHTS]["lights"][node["extensions"][LIGHTS]["light"]]
        entry = written | written.get("spot", {})
    entry |= {} if mode == "SPEC" else {"units": UNITS[mode]}
    return {key: entry[key] for key in LIGHT if key in entry}


def _camera(camera: Camera, scene: Scene) -> Json:
    entry: Json = {} if camera.type == "ORTHO" else {"aspectRatio": render_aspect(scene)}
    for pointer in camera_pointers(camera, scene):
        entry["type"], key = pointer.path.split("/")
        entry[key] = float(pointer.current_value()[0])
    return {key: entry[key] for key in CAMERA if key in entry}


def light_or_camera(scene: Scene, obj: Object, gltf: Json, node: int, lighting_mode: str) -> Json:
    """Return the "light" or the "camera" of a prop whose node is in `gltf`, if it is either."""
    if isinstance(obj.data, Light):
        return {"light": _light(obj.data, gltf, gltf["nodes"][node], lighting_mode)}
    return {"camera": _camera(obj.data, scene)} if isinstance(obj.data, Camera) else {}
