"""This module shows the idle motion of a scatter's instances, in the preview and after a bake.

A modifier at the end of the stack moves the instances of Geometry Nodes. No modifier can move
particles or the members of a collection, so a stand-in object shows those again, in motion.
Meanwhile the particle systems are off, or the empty instances the stand-in's collection.
"""

from collections.abc import Iterable

import bpy
from bpy.types import ID, Collection, NodeTree, Object, Scene

from ..blender import temp_data
from ..blender.own_modifiers import node_modifiers
from ..stored import settings as stored
from ..stored.timeline import Timeline
from . import scatter_sources
from .scatter_nodes import MOTION, ScatterMotion, motion_group, placing_object

# The node group of an emitter's modifier has the stand-in in this custom property.
_STAND_IN = "swaykit_stand_in"


def _stand_in_collection(obj: Object) -> Collection | None:
    collection = obj.instance_collection
    return collection if collection and stored.STANDS_IN_FOR in collection else None


def is_baked(obj: Object) -> bool:
    """Tell whether a bake has left the motion of an object's instances in the file."""
    collection = _stand_in_collection(obj)
    return not temp_data.is_temporary(collection) if collection else bool(MOTION.baked(obj))


def parts_of(stand_in: Object) -> list[ID]:
    """Return a stand-in object with its mesh and its node groups."""
    groups = (modifier.node_group for modifier in node_modifiers(stand_in))
    return [stand_in, *filter(None, (stand_in.data, *groups))]


def inputs_of(scatters: Iterable[Object]) -> list[ID]:
    """Return the other data-blocks that the stand-ins of these scatters are read from."""
    blocks: list[ID] = []
    for obj in scatters:
        for system in obj.particle_systems:
            slots = filter(None, system.settings.texture_slots)
            blocks += [system.settings, *(slot.texture for slot in slots if slot.texture)]
            blocks += filter(None, [system.settings.instance_object])
        collections = [stored.instanced_by(obj)]
        collections += [system.settings.instance_collection for system in obj.particle_systems]
        for collection in filter(None, collections):
            blocks += [collection, *collection.all_objects]
            collections += set(map(stored.instanced_by, collection.all_objects)) - set(collections)
    return blocks


def _add(scene: Scene, motion: ScatterMotion, timeline: Timeline, *, baked: bool) -> None:
    obj, name = motion.obj, f"{motion.obj.name}.baked" if baked else temp_data.NAME
    placements = scatter_sources.placements_of(scene, obj)
    stand_in = placing_object(name, placements) if placements else None
    blocks = parts_of(stand_in) if stand_in else []
    if stand_in and (original := stored.instanced_by(obj)):
        MOTION.add(stand_in, motion_group(motion, timeline, None), baked=baked)
        collection = bpy.data.collections.new(f"{original.name} in motion")
        collection.objects.link(stand_in)
        collection[stored.STANDS_IN_FOR], obj.instance_collection = original, collection
        blocks.append(collection)
    elif obj.modifiers:
        group = motion_group(motion, timeline, stand_in)
        MOTION.add(obj, group, baked=baked)
        if stand_in:
            group[_STAND_IN] = stand_in
            systems = scatter_sources.scattered_particles(scene, obj)
            scatter_sources.hide_particles(obj, systems, group)
    for block in () if baked else blocks:
        temp_data.marked(block)


def remove(obj: Object, *, baked: bool = False) -> None:
    """Take the preview's motion off an object's instances, or with `baked` the baked motion."""
    if is_baked(obj) != baked:
        return
    unused: list[ID] = []
    if collection := _stand_in_collection(obj):
        obj.instance_collection = collection[stored.STANDS_IN_FOR]
        if not collection.users:
            unused = [collection, *(part for item in collection.objects for part in parts_of(item))]
    modifiers = MOTION.baked(obj) if baked else MOTION.previews(obj)
    groups: list[NodeTree] = [item.node_group for item in modifiers if item.node_group]
    for group in groups:
        if group.users == 1 and (stand_in := group.get(_STAND_IN)):
            unused += parts_of(stand_in)
    scatter_sources.show_particles(obj, groups)
    MOTION.remove(obj, baked=baked)
    if unused:
        bpy.data.batch_remove(unused)


def show(scene: Scene, motion: ScatterMotion, timeline: Timeline) -> None:
    """Show the motion of a scatter's instances until `remove`, unless a bake shows it."""
    if not is_baked(motion.obj):
        remove(motion.obj)
        _add(scene, motion, timeline, baked=False)


def bake(
    scene: Scene, objects: Iterable[Object], motions: Iterable[ScatterMotion], timeline: Timeline
) -> None:
    """Replace the baked motion of these objects' instances by `motions`, which the file keeps."""
    by_object = {motion.obj: motion for motion in motions}
    for obj in (obj for obj in objects if not obj.library):
        remove(obj, baked=True)
        if obj in by_object:
            _add(scene, by_object[obj], timeline, baked=True)
