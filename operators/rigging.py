"""This module holds the operators that give a model its chains and cloth."""

from bpy.props import EnumProperty, IntProperty
from bpy.types import Context, Mesh

from ..addon.formats.preset_library import SPRINGS, Library
from ..addon.properties.from_settings import enum_items
from ..addon.scene.pipeline.scene_motion import is_skinned
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.tools import chains, mesh_chains
from .base import OnBones, Operator, counted
from .selection import editable_bones, select_only


class SWAYKIT_OT_make_chain(OnBones):
    bl_idname = "swaykit.make_chain"
    bl_label = "Make Chain"
    bl_description = "Give springs to the selected bones and to all below them"

    preset: EnumProperty(
        name="Preset",
        description="What the chain is",
        items=enum_items(Library(SPRINGS).built_in()),
        default="tail",
    )

    def run(self, context: Context) -> str:
        bones = chains.with_descendants(editable_bones(context))
        chains.apply_preset(bones, Library(SPRINGS).spring(self.preset))
        return f"Made a chain of {counted(len(bones), 'bone')}"


class SWAYKIT_OT_weave_cloth(OnBones):
    bl_idname = "swaykit.weave_cloth"
    bl_label = "Weave Cloth"
    bl_description = "Link the chains of the selected bones side by side"

    shape: EnumProperty(
        name="Shape",
        description="Whether the last chain is linked to the first",
        items=[
            ("auto", "Auto", "A ring if the chains go all the way round"),
            ("sheet", "Sheet", "Open, as a cape is"),
            ("ring", "Ring", "Closed, as a skirt is"),
        ],
    )

    def run(self, context: Context) -> str:
        bones = chains.with_descendants(editable_bones(context))
        bone_chains = chains.chains_of(bones)
        springless = [bone for bone in bones if not bone.swaykit_spring]
        is_ring = chains.weave(bone_chains, {"sheet": False, "ring": True}.get(self.shape))
        chains.apply_preset(springless, Library(SPRINGS).spring("skirt" if is_ring else "cape"))
        return f"Wove {counted(len(bone_chains), 'chain')} as a {'ring' if is_ring else 'sheet'}"


_MESH_KINDS = [
    ("flag", "Flag", "Held along the side that is nearest its origin"),
    ("cape", "Cape", "Held along its top"),
    ("rope", "Rope", "Held at its upper end, or if it is level at the one nearest its origin"),
]


class SWAYKIT_OT_add_chain_to_mesh(Operator):
    bl_idname = "swaykit.add_chain_to_mesh"
    bl_label = "Add Chain to Mesh"
    bl_description = "Give the active mesh bones, weights and springs"

    kind: EnumProperty(
        name="Kind", description="What the mesh is, which says where it is held", items=_MESH_KINDS
    )
    columns: IntProperty(
        name="Chains", description="Side by side. A rope has one", default=4, min=1, max=16
    )
    rows: IntProperty(name="Bones", description="In each chain", default=5, min=1, max=32)

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        obj = context.object
        if context.mode != "OBJECT" or not (obj and isinstance(obj.data, Mesh)):
            return "Select a mesh in Object Mode"
        if obj.library or obj.override_library or obj.data.library or obj.data.users > 1:
            return "The mesh is linked, or shared with another object"
        return "The mesh has an armature already" if is_skinned(obj) else None

    def run(self, context: Context) -> str:
        obj = context.object
        with CONTROLLER.suspended():
            context.view_layer.update()
            armature = mesh_chains.add_chains(obj, self.kind, self.columns, self.rows)
        select_only(context, armature)
        bone_count = len(armature.pose.bones)
        if isinstance(obj.data, Mesh) and len(obj.data.vertices) < bone_count:
            self.warn([f'"{obj.name}" has too few vertices to bend; subdivide it first'])
        return f"Added {counted(bone_count, 'bone')}"
