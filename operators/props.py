"""Operators for map props."""

from typing import Any

import bpy

from ..addon.formats.map.map_file import SHAPE
from ..addon.scene.pipeline import map_props
from ..addon.scene.preview import controller
from ..addon.scene.stored import settings as stored
from .base import OnObjects, Operator, counted
from .selection import objects, select_only


class SWAYKIT_OT_mark_props(OnObjects):
    bl_idname = "swaykit.mark_props"
    bl_label = "Mark as Props"
    bl_description = "Put the selected objects in the map, each with its children and its own ID"

    def run(self, context: Any) -> str:
        return f"Marked {counted(len(map_props.mark(context.scene, objects(context))), 'prop')}"


class _OnProps(OnObjects):
    mark, lack = "swaykit_prop", "No selected object is a map prop"


class SWAYKIT_OT_unmark_props(_OnProps):
    bl_idname = "swaykit.unmark_props"
    bl_label = "Unmark Props"
    bl_description = "Take the selected objects out of the map. They stay in the scene"

    def run(self, context: Any) -> None:
        for obj in objects(context):
            stored.set_prop(obj, None)


class SWAYKIT_OT_fit_prop_collider(_OnProps):
    bl_idname = "swaykit.fit_prop_collider"
    bl_label = "Add Box Collider"
    bl_description = "Put a box collider around each selected prop that has none"

    def run(self, context: Any) -> str:
        with controller.suspended():
            made = map_props.fit_colliders(context.scene, objects(context))
        return f"Added {counted(len(made), 'collider')}"


class SWAYKIT_OT_add_shape_prop(Operator):
    bl_idname = "swaykit.add_shape_prop"
    bl_label = "Add Shape"
    bl_description = "Add a plain shape at the 3D cursor, as a prop that needs no model file"

    shape: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="Shape", items=[(one, one.title(), "") for one in SHAPE["kind"].choices]
    )

    @classmethod
    def refusal(cls, context: Any) -> str | None:
        return None if context.mode == "OBJECT" else "Go to Object Mode first"

    def run(self, context: Any) -> None:
        at = context.scene.cursor.location
        select_only(context, map_props.add_shape(context.scene, context.collection, self.shape, at))


class SWAYKIT_OT_make_ids_unique(Operator):
    bl_idname = "swaykit.make_ids_unique"
    bl_label = "Make IDs Unique"
    bl_description = "Number the props that share an ID, as duplicated ones do"

    def run(self, context: Any) -> str:
        return f"Changed {counted(map_props.make_ids_unique(context.scene), 'ID')}"
