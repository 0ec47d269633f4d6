"""Operators that set rigs up."""

from typing import Any

from bpy.props import EnumProperty, IntProperty

from ..addon.errors import SwaykitError
from ..addon.formats.preset_library import SPRINGS, Library
from ..addon.scene.pipeline.scene_motion import is_skinned
from ..addon.scene.preview import controller
from ..addon.scene.tools import auto_setup, chains, fit_colliders, mesh_chains
from .base import OnBones, Operator, counted
from .selection import objects, select_only, spring_owners

last_found: dict[int, list[str]] = {}
"""What Auto Setup last did in each scene, by its session_uid, for the panel."""


def _rigs(context: Any) -> list[Any]:
    """The selected armatures, or those of the selected meshes, or else all."""
    chosen = {
        one for obj in objects(context) for one in (obj, obj.find_armature()) if one and one.pose
    }
    return [obj for obj in chosen or context.scene.objects if obj.pose and not obj.library]


class SWAYKIT_OT_auto_setup(Operator):
    bl_idname = "swaykit.auto_setup"
    bl_label = "Auto Setup"
    bl_description = (
        "Find tails, ears, hair, capes and the like on the selected rigs, or on all, and give them "
        "springs. Parts that have springs are left alone"
    )

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        if context.mode == "EDIT_ARMATURE":
            return "Leave Edit Mode first"
        return None if _rigs(context) else "The scene has no armature that can be edited"

    def run(self, context: Any) -> str:
        told = auto_setup.set_up(_rigs(context)) or ["Found no new tail, ear, hair or cloth"]
        last_found[context.scene.session_uid] = told
        return "; ".join(told)


class SWAYKIT_OT_make_chain(OnBones):
    bl_idname = "swaykit.make_chain"
    bl_label = "Make Chain"
    bl_description = "Give springs to the selected bones and to all below them"

    preset: EnumProperty(  # type: ignore[valid-type]
        name="Preset",
        description="What the chain is",
        items=[(name, name.title(), "") for name in Library(SPRINGS).built_in()],
        default="tail",
    )

    def run(self, context: Any) -> str:
        bones = chains.below(spring_owners(context))
        chains.apply_preset(bones, Library(SPRINGS).spring(self.preset))
        return f"Made a chain of {counted(len(bones), 'bone')}"


class SWAYKIT_OT_weave_cloth(OnBones):
    bl_idname = "swaykit.weave_cloth"
    bl_label = "Weave Cloth"
    bl_description = "Link the chains of the selected bones side by side"

    shape: EnumProperty(  # type: ignore[valid-type]
        name="Shape",
        description="Whether the last chain is linked to the first",
        items=[
            ("auto", "Auto", "A ring if the chains go all the way round"),
            ("sheet", "Sheet", "Open, as a cape is"),
            ("ring", "Ring", "Closed, as a skirt is"),
        ],
    )

    def run(self, context: Any) -> str:
        bones = chains.below(spring_owners(context))
        found, new = chains.chains_of(bones), [bone for bone in bones if not bone.swaykit_spring]
        is_ring = chains.weave(found, {"sheet": False, "ring": True}.get(self.shape))
        chains.apply_preset(new, Library(SPRINGS).spring("skirt" if is_ring else "cape"))
        return f"Wove {counted(len(found), 'chain')} as a {'ring' if is_ring else 'sheet'}"


class SWAYKIT_OT_fit_colliders(OnBones):
    bl_idname = "swaykit.fit_colliders"
    bl_label = "Fit Colliders"
    bl_description = (
        "Put a capsule around the mesh of each selected bone, for the rig's springs to meet"
    )

    def run(self, context: Any) -> str:
        bones, made, bare = spring_owners(context), list[Any](), list[str]()
        for rig in dict.fromkeys(bone.id_data for bone in bones):
            own, none = fit_colliders.fit(
                context.scene, rig, [one.name for one in bones if one.id_data == rig]
            )
            made, bare = made + own, bare + none
        if not made:
            raise SwaykitError("No mesh is skinned to the selected bones")
        self.warn(f'No mesh is skinned to "{name}"' for name in bare)
        return f"Fitted {counted(len(made), 'capsule')}"


class SWAYKIT_OT_add_chain_to_mesh(Operator):
    bl_idname = "swaykit.add_chain_to_mesh"
    bl_label = "Add Chain to Mesh"
    bl_description = "Give the active mesh bones, weights and springs"

    kind: EnumProperty(  # type: ignore[valid-type]
        name="Kind",
        description="What the mesh is, which says where it is held",
        items=[
            ("flag", "Flag", "Held along the side that is nearest its origin"),
            ("cape", "Cape", "Held along its top"),
            (
                "rope",
                "Rope",
                "Held at its upper end, or if it is level at the one nearest its origin",
            ),
        ],
    )
    columns: IntProperty(  # type: ignore[valid-type]
        name="Chains", description="Side by side. A rope has one", default=4, min=1, max=16
    )
    rows: IntProperty(name="Bones", description="In each chain", default=5, min=1, max=32)  # type: ignore[valid-type]

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        obj = context.object
        if context.mode != "OBJECT" or not (obj and obj.type == "MESH"):
            return "Select a mesh in Object Mode"
        if obj.library or obj.override_library or obj.data.library or obj.data.users > 1:
            return "The mesh is linked, or shared with another object"
        return "The mesh has an armature already" if is_skinned(obj) else None

    def run(self, context: Any) -> str:
        obj = context.object
        with controller.suspended():
            context.view_layer.update()
            rig = mesh_chains.add_chains(obj, self.kind, self.columns, self.rows)
        select_only(context, rig)
        if len(obj.data.vertices) < len(rig.data.bones):
            self.warn([f'"{obj.name}" has too few vertices to bend; subdivide it first'])
        return f"Added {counted(len(rig.data.bones), 'bone')}"
