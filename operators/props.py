"""This module holds the operators for map props."""

from bpy.props import EnumProperty
from bpy.types import Context

from ..addon.formats.map.map_file import SHAPE
from ..addon.properties.from_settings import enum_items
from ..addon.scene.pipeline import map_props
from ..addon.scene.preview.controller import CONTROLLER
from ..addon.scene.stored import settings as stored
from .base import InObjectMode, OnObjects, Operator, counted
from .selection import editable_objects, select_only


class SWAYKIT_OT_mark_props(OnObjects):
    bl_idname = "swaykit.mark_props"
    bl_label = "Mark as Props"
    bl_description = "Put the selected objects in the map, each with its children and its own ID"

    def run(self, context: Context) -> str:
        marked = map_props.mark(context.scene, editable_objects(context))
        return f"Marked {counted(len(marked), 'prop')}"


class _OnProps(OnObjects):
    marker, missing_message = "swaykit_prop", "No selected object is a map prop"


class SWAYKIT_OT_unmark_props(_OnProps):
    bl_idname = "swaykit.unmark_props"
    bl_label = "Unmark Props"
    bl_description = "Take the selected objects out of the map. They stay in the scene"

    def run(self, context: Context) -> None:
        for obj in editable_objects(context):
            stored.set_prop(obj, None)


class SWAYKIT_OT_fit_prop_collider(_OnProps):
    bl_idname = "swaykit.fit_prop_collider"
    bl_label = "Add Box Collider"
    bl_description = "Put a box collider around each selected prop that has none"

    def run(self, context: Context) -> str:
        with CONTROLLER.suspended():
            colliders = map_props.fit_colliders(context.scene, editable_objects(context))
        return f"Added {counted(len(colliders), 'collider')}"


class SWAYKIT_OT_add_shape_prop(InObjectMode):
    bl_idname = "swaykit.add_shape_prop"
    bl_label = "Add Shape"
    bl_description = "Add a plain shape at the 3D cursor, as a prop that needs no model file"

    shape: EnumProperty(name="Shape", items=enum_items(SHAPE["kind"].choices))

    def run(self, context: Context) -> None:
        cursor = context.scene.cursor.location
        obj = map_props.add_shape(context.scene, context.collection, self.shape, cursor)
        select_only(context, obj)


class SWAYKIT_OT_make_ids_unique(Operator):
    bl_idname = "swaykit.make_ids_unique"
    bl_label = "Make IDs Unique"
    bl_description = "Number the props that share an ID, as duplicated ones do"

    def run(self, context: Context) -> str:
        return f"Changed {counted(map_props.make_ids_unique(context.scene), 'ID')}"
