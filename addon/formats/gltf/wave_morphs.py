"""A sea's waves as morph targets: two for each wave, which their weights add up exactly."""

from ...motion.arrays import Floats, inverse
from ...motion.idle.waves import Waves
from .axes import TO_GLTF
from .document import Document
from .subset import VERTICES


def add_targets(document: Document, node: int, world: Floats, waves: Waves) -> bool:
    """`world` is the object's matrix in Blender. False if the node has no mesh for them."""
    index = document.json["nodes"][node].get("mesh")
    mesh = None if index is None else document.json["meshes"][index]
    if mesh is None or any("targets" in part for part in mesh["primitives"]):
        return False
    to_world = world @ TO_GLTF.T
    linear, up = to_world[:3, :3], inverse(to_world)[:3, 2]
    for part in mesh["primitives"]:
        points = document.values(part["attributes"]["POSITION"]) @ linear.T + to_world[:3, 3]
        heights, slopes = waves.standing_shapes(points)
        changes = {"POSITION": heights.T[..., None] * up}
        if "NORMAL" in part["attributes"]:
            # A normal n of a surface that is lifted by h(x, y) becomes n - n.z grad h.
            rising = document.values(part["attributes"]["NORMAL"]) @ up
            changes["NORMAL"] = -slopes.transpose(2, 0, 1) @ linear[:2] * rising[:, None]
        part["targets"] = [
            {
                name: document.add_accessor(
                    values[number], "VEC3", bounded=name == "POSITION", target=VERTICES
                )
                for name, values in changes.items()
            }
            for number in range(heights.shape[1])
        ]
    mesh["weights"] = [0] * (2 * len(waves.rates))
    return True
