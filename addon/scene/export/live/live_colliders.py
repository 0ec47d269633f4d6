"""This module converts the colliders of live springs to VRM's, on the nodes of a glTF document."""

from bpy.types import Object

from ....errors import Problem
from ....formats.gltf.document import Document
from ....formats.gltf.nodes import set_parent
from ....formats.gltf.vrm_springs import Collider
from ....motion.arrays import Floats, inverse, unit
from ....motion.matrices import uniform_scale
from ....motion.settings import Values
from ...blender.hierarchy import ObjectOrBone
from .node_places import NodePlaces


def json_vector(vector: Floats) -> list[float]:
    """Return a vector's first three numbers, rounded and without negative zeros."""
    return (vector[:3].round(6) + 0.0).tolist()


class LiveColliders:
    """A `LiveColliders` describes colliders as VRM does."""

    def __init__(self, document: Document, places: NodePlaces, warnings: list[Problem]) -> None:
        self._document, self._places, self._warnings = document, places, warnings

    def convert(self, obj: Object, settings: Values, *, scales: bool = True) -> Collider | None:
        """Return a collider as VRM describes it, or warn and return None for a box or a mesh.

        Unless it `scales` with its object, its radius is in the world's units.
        """
        if (kind := settings["shape"]) in ("box", "mesh"):
            text = f"VRM's live springs have no {kind} colliders"
            self._warnings.append(Problem.warning("live-collider-lost", obj.name, text))
            return None
        (node, local), world = self._places.place(ObjectOrBone(obj)), self._places.world(obj)
        if node is None:
            node = self._document.add("nodes", {"name": "Collider"})
            set_parent(self._document.json, node, None)
        if kind == "plane":
            offset, normal = json_vector(local[:, 3]), json_vector(unit(inverse(local)[2, :3]))
            return Collider(node, kind, {"offset": offset, "normal": normal})
        half = local[:, 2] * settings.get("length", 0) / 2
        radius = settings["radius"] * (float(uniform_scale(world)) if scales else 1)
        shape = {"offset": json_vector(local[:, 3] - half), "radius": round(radius, 6)}
        shape |= {"tail": json_vector(local[:, 3] + half)} if "length" in settings else {}
        shape |= {"inside": True} if settings["inside"] else {}
        return Collider(node, kind, shape)
