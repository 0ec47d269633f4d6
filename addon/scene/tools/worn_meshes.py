"""This module finds the character that a mesh belongs to, and reads the mesh in its rest pose."""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import ArmatureModifier, Bone, MirrorModifier, Object, Scene
from mathutils import Matrix

from ...motion.arrays import Floats, Ints, transform_points
from ...motion.cloth_grid import Surface
from ..blender import actions
from ..blender.helper_rig import artists_constraints
from ..blender.hierarchy import ObjectOrBone, lineage
from ..blender.rna import armature_data, is_transform, mesh_data, numbers_at, read_all, read_indices


@dataclass(frozen=True)
class WornMesh:
    """A `WornMesh` is a mesh that is skinned to an armature, or is rigidly parented to it."""

    obj: Object
    armature: Object
    rest_matrix: Matrix
    """This takes the mesh's own space to the armature's, in the rest pose."""
    modifier: ArmatureModifier | None
    """This is the modifier that skins the mesh, or None if it is only parented."""
    parent_bone: str = ""
    """This names the bone that a mesh with no modifier is parented to, if there is one."""

    def surface(self) -> Surface:
        return surface_of(self.obj, self.matrix)

    @property
    def matrix(self) -> Matrix:
        """Return the mesh's world matrix in the rest pose."""
        return self.armature.matrix_world @ self.rest_matrix

    def mirrors(self) -> list[MirrorModifier]:
        return [m for m in self.obj.modifiers if isinstance(m, MirrorModifier) and m.show_render]

    def with_mirror_image(self, half: Surface) -> Surface:
        """Return a surface followed by its image across X, if the mesh has a Mirror modifier."""
        if not any(mirror.use_axis[0] for mirror in self.mirrors()):
            return half
        flip = np.array(self.matrix @ Matrix.Diagonal((-1, 1, 1, 1)) @ self.matrix.inverted_safe())
        count = len(half.points)
        return Surface(
            np.concatenate([half.points, transform_points(flip, half.points)]),
            np.concatenate([half.edges, half.edges + count]),
            np.concatenate([half.triangles, half.triangles + count]),
        )

    def materials(self) -> list[tuple[str, Ints]]:
        """Return the name of each material, with the vertices of the faces that have it."""
        mesh = mesh_data(self.obj)
        slots = read_indices(mesh.loop_triangles, "material_index", 1)[:, 0]
        corners = read_indices(mesh.loop_triangles, "vertices", 3)
        materials = enumerate(slot.material for slot in self.obj.material_slots)
        return [(item.name, np.unique(corners[slots == n])) for n, item in materials if item]

    def weights(self) -> dict[str, Floats]:
        """Map each bone that deforms the mesh to its weights (vertices,), as they are stored."""
        if not self.modifier:
            return {}
        bones, vertices = armature_data(self.armature).bones, mesh_data(self.obj).vertices
        names = self.obj.vertex_groups.keys()
        deforming = {i for i, name in enumerate(names) if name in bones and bones[name].use_deform}
        weights: dict[str, Floats] = {}
        for index, vertex in enumerate(vertices):
            for entry in vertex.groups:
                if entry.group in deforming and entry.weight > 0:
                    if (name := names[entry.group]) not in weights:
                        weights[name] = np.zeros(len(vertices))
                    weights[name][index] = entry.weight
        return weights

    def carrier(self, weights: dict[str, Floats], among: Ints) -> str:
        """Return the name of the bone that carries the vertices `among`, or "" if none does.

        If several bones share them evenly, as two thighs do, it is their nearest common ancestor.
        """
        totals = {name: values[among].sum() for name, values in weights.items()}
        if not any(totals.values()):
            return self.parent_bone
        if self.mirrors():  # The mirror image has the weights of the other side's bones.
            twins = {bpy.utils.flip_name(name): total for name, total in totals.items()}
            known = (name for name in twins if name in self.armature.pose.bones)
            totals |= {name: totals.get(name, 0) + twins[name] for name in known}
        bones, heaviest = armature_data(self.armature).bones, max(totals, key=totals.__getitem__)
        lines = {
            name: [name, *(bone.name for bone in bones[name].parent_recursive)]
            for name, total in totals.items()
            if total > 0.7 * totals[heaviest]
        }
        others = [line for name, line in lines.items() if name not in lines[heaviest]]
        return next((n for n in lines[heaviest] if all(n in line for line in others)), heaviest)


def surface_of(obj: Object, to_world: Matrix) -> Surface:
    """Return the shape of a mesh before its modifiers, with `to_world` applied to it."""
    mesh, matrix = mesh_data(obj), np.array(to_world)
    corners = read_indices(mesh.loop_triangles, "vertices", 3)
    sides = corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = np.concatenate([read_indices(mesh.edges, "vertices", 2), sides])
    points = read_all(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
    return Surface(points, np.unique(np.sort(pairs), axis=0), corners)


def bone_parent_matrix(bone: Bone) -> Matrix:
    """Return the space that a bone at rest gives the objects parented to it, in the armature's."""
    if bone.use_relative_parent:
        return Matrix()
    return bone.matrix_local @ Matrix.Translation((0, bone.length, 0))


def _moves_by_itself(obj: Object) -> bool:
    # Exporters often key an object in every clip, with the values that it has anyway.
    curves = (curve for slotted in actions.actions_of(obj) for curve in slotted.curves)
    is_animated = any(is_transform(curve.data_path) for curve in actions.drivers_of(obj)) or any(
        abs(key.co[1] - numbers_at(obj, curve.data_path)[curve.array_index]) > 1e-5
        for curve in curves
        if is_transform(curve.data_path)
        for key in curve.keyframe_points
    )
    is_simulated = obj.swaykit_spring or obj.swaykit_idle or obj.rigid_body
    return bool(is_animated or is_simulated or artists_constraints(obj))


def worn_mesh(obj: Object) -> WornMesh | None:
    """Return how a mesh belongs to a character, or None if it belongs to none.

    A mesh that is only parented, and that moves in its parent's space, counts as belonging to none.
    Skinning it to the character would lose that motion.
    """
    skins = (item for item in obj.modifiers if isinstance(item, ArmatureModifier))
    modifier = next((item for item in skins if item.object), None)
    # The matrices are composed here, since Blender does not keep those of hidden objects current.
    matrix = Matrix()
    for item in lineage(obj):
        above = ObjectOrBone(item).parent()
        if not above or item.parent_type not in ("OBJECT", "BONE", "ARMATURE"):
            break
        if not modifier and (_moves_by_itself(item) or item.parent_type == "ARMATURE"):
            break
        matrix = item.matrix_parent_inverse @ item.matrix_basis @ matrix
        if above.bone:
            matrix = bone_parent_matrix(above.rest_bone) @ matrix
        if above.obj == modifier.object if modifier else above.obj.type == "ARMATURE":
            return WornMesh(obj, above.obj, matrix, modifier, above.bone)
    if not modifier or not modifier.object:
        return None
    matrix = modifier.object.matrix_world.inverted_safe() @ obj.matrix_world
    return WornMesh(obj, modifier.object, matrix, modifier)


def meshes_worn_by(scene: Scene, armature: Object) -> list[WornMesh]:
    """Return the meshes of a scene that belong to one character, sorted by name."""
    meshes = sorted((obj for obj in scene.objects if obj.type == "MESH"), key=lambda obj: obj.name)
    return [worn for worn in map(worn_mesh, meshes) if worn and worn.armature == armature]
