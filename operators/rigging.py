"""This module holds the operators that give a model its chains and cloth."""

from bpy.props import EnumProperty, IntProperty
from bpy.types import Context, Mesh, Object

from ..addon.formats.preset_library import SPRINGS, Library
from ..addon.properties.from_settings import enum_items
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.tools import auto_setup, chains, mesh_chains, skeleton
from ..addon.scene.tools.worn_meshes import worn_mesh
from .base import MakesSprings, OnBones, Operator, counted
from .selection import editable_bones, select_only

# Key maps store an enum's number, so the presets of version 0.1.0 keep their places at the front.
_FIRST_PRESETS = "antenna balloon cape ear flag hair lantern rope skirt tail"


class SWAYKIT_OT_make_chain(MakesSprings, OnBones):
    bl_idname = "swaykit.make_chain"
    bl_label = "Make Chain"
    bl_description = "Give springs to the selected bones and to all below them"

    preset: EnumProperty(
        name="Preset",
        description="What the chain is",
        items=enum_items(
            list(dict.fromkeys([*_FIRST_PRESETS.split(), *Library(SPRINGS).built_in()]))
        ),
        default="tail",
    )

    def run(self, context: Context) -> str:
        bones = skeleton.joints_below(editable_bones(context))
        chains.apply_preset(bones, Library(SPRINGS).spring(self.preset))
        return f"Made a chain of {counted(len(bones), 'bone')}"


class SWAYKIT_OT_weave_cloth(MakesSprings, OnBones):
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
        bones = skeleton.joints_below(editable_bones(context))
        bone_chains = chains.chains_of(bones)
        springless = [bone for bone in bones if not bone.swaykit_spring]
        is_ring = chains.weave(bone_chains, {"sheet": False, "ring": True}.get(self.shape))
        chains.apply_preset(springless, Library(SPRINGS).spring("skirt" if is_ring else "cape"))
        return f"Wove {counted(len(bone_chains), 'chain')} as a {'ring' if is_ring else 'sheet'}"


_MESH_KINDS = [
    ("flag", "Flag", "Held along the side that is nearest its origin"),
    ("cape", "Cape", "Held along its top"),
    ("rope", "Rope", "Held at its upper end, or if it is level at the one nearest its origin"),
    ("skirt", "Skirt", "Held around its top"),
]


class SWAYKIT_OT_add_chain_to_mesh(Operator):
    bl_idname = "swaykit.add_chain_to_mesh"
    bl_label = "Add Chain to Mesh"
    bl_description = "Give the active mesh bones, weights and springs"

    kind: EnumProperty(
        name="Kind", description="What the mesh is, which says where it is held", items=_MESH_KINDS
    )
    columns: IntProperty(
        name="Chains",
        description="Side by side. A rope has one. 0 chooses a number that suits the mesh",
        default=4,
        min=0,
        max=16,
    )
    rows: IntProperty(
        name="Bones",
        description="In each chain. 0 chooses a number that suits the mesh",
        default=5,
        min=0,
        max=32,
    )

    @classmethod
    def poll_failure(cls, context: Context) -> str | None:
        obj = context.object
        if context.mode != "OBJECT" or not (obj and isinstance(obj.data, Mesh)):
            return "Select a mesh in Object Mode"
        if obj.library or obj.override_library or obj.data.library or obj.data.users > 1:
            return "The mesh is linked, or shared with another object"
        return None

    def _fit_defaults(self, context: Context, armature: Object) -> None:
        """Suit the options that were not given to the cloth of a character."""
        kinds = dict(mesh_chains.boneless_cloth(context.scene, armature))
        fitting = {"kind": kinds.get(context.object, self.kind), "columns": 0, "rows": 0}
        for name, value in fitting.items():
            if not self.properties.is_property_set(name, ghost=False):
                setattr(self, name, value)

    def run(self, context: Context) -> str:
        obj = context.object
        with CONTROLLER.suspended():
            context.view_layer.update()
            if worn := worn_mesh(obj):
                self._fit_defaults(context, worn.armature)
            old_bones = set(worn.armature.pose.bones.keys() if worn else ())
            armature = mesh_chains.add_chains(obj, self.kind, self.columns, self.rows)
            if worn:
                auto_setup.add_colliders(context.scene, armature, old_bones)
        if not worn:
            select_only(context, armature)
        bone_count = len(armature.pose.bones) - len(old_bones)
        if isinstance(obj.data, Mesh) and len(obj.data.vertices) < bone_count:
            self.warn([f'"{obj.name}" has too few vertices to bend; subdivide it first'])
        return f"Added {counted(bone_count, 'bone')}"
