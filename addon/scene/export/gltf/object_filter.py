"""This module decides which objects a glTF export has, and keeps the others from the exporter."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import bpy
from bpy.types import Object, Scene

from ....errors import Problem, SwaykitError
from ...blender import scenes
from ...blender.hierarchy import lineage
from ..objects import armatures_of, check_choice, instanced_objects, rig_helpers
from ..output import Output
from .gltf_overrules import OPTIONAL_TYPES, overrule
from .gltf_settings import GltfSettings

FILTERS = ("use_selection", "use_visible", "use_renderable", "use_active_collection", "collection")
"""Swaykit applies these options itself, so that a mesh never loses its armature to them."""

# Blender's exporter skips the objects in the collection of this name.
_NOT_EXPORTED = "glTF_not_exported"


@dataclass(frozen=True)
class FilteredObjects:
    """`FilteredObjects` says which of a scene's objects a glTF export has."""

    chosen: set[Object] | None
    """This is the selection or the collection to export, or None for the whole scene."""
    exported: set[Object]
    """These are the chosen objects that pass the visibility filters, and their armatures."""
    hidden: set[Object]
    """These are the chosen objects that do not pass them."""


def _studio_choices(
    scene: Scene, output: Output, settings: GltfSettings, warnings: list[Problem]
) -> dict[str, set[Object]]:
    """Return the objects of each of the studio's options that names a selection or a collection."""
    choices: dict[str, set[Object]] = {}
    if settings["use_selection"]:
        choices["use_selection"] = set(scenes.view_layer(scene).objects.selected)
    if name := str(settings["collection"]):
        try:
            choices["collection"] = replace(output, collection=name).chosen_objects(scene) or set()
        except SwaykitError as error:
            if settings.is_from_setup("collection"):
                raise SwaykitError(f"gltfOptions.collection: {error}", code=error.code) from error
            overrule(settings, "collection", str(error), warnings)
    elif settings["use_active_collection"]:
        layer = scenes.view_layer(scene).active_layer_collection
        active = layer.collection if layer else scene.collection
        is_nested = settings["use_active_collection_with_nested"]
        choices["use_active_collection"] = set(active.all_objects if is_nested else active.objects)
    return choices


def _renderable(scene: Scene, settings: GltfSettings) -> set[Object]:
    """Return the objects that the option use_renderable, or Swaykit's default for it, lets pass."""
    objects = set(scene.objects)
    if "use_renderable" not in settings.options:
        objects = scenes.rendered_objects(scene)
    elif settings["use_renderable"]:
        # Blender's filter keeps excluded collections, and ignores the collections further up.
        collections = [scene.collection, *scene.collection.children_recursive]
        shown = (obj for item in collections if not item.hide_render for obj in item.objects)
        objects = {obj for obj in shown if not obj.hide_render}
    skipped = bpy.data.collections.get(_NOT_EXPORTED)
    return objects.difference(skipped.objects if skipped else ())


def _saved_filter_warnings(
    scene: Scene, settings: GltfSettings, filters: dict[str, set[Object]], left_out: set[Object]
) -> Iterator[Problem]:
    """Yield a warning for each filter that drops objects, and was set for Blender's own exporter.

    Such a filter is often left from the last export of a single object.
    """
    saved = [name for name in filters if not settings.is_from_setup(name)]
    unwanted = {kind for kind, option in OPTIONAL_TYPES.items() if not settings[option]}
    missed = left_out - rig_helpers(scene) if saved else set()
    for name in saved:
        if names := sorted(obj.name for obj in missed - filters[name] if obj.type not in unwanted):
            others = f" and {len(names) - 1} more" if names[1:] else ""
            text = f'it leaves out "{names[0]}"{others}. Set it in gltfOptions to choose either way'
            yield settings.warning("gltf-saved-filter", name, text)


def filtered_objects(
    scene: Scene, output: Output, settings: GltfSettings, warnings: list[Problem]
) -> FilteredObjects:
    """Return the objects to export. A choice in `output` replaces any in the studio's options."""
    renderable, filters = _renderable(scene, settings), dict[str, set[Object]]()
    shown = renderable
    if settings["use_visible"]:
        layer = scenes.view_layer(scene)
        shown = filters["use_visible"] = {o for o in shown if o.visible_get(view_layer=layer)}
    chosen = asked = output.chosen_objects(scene)
    if asked is None and (choices := _studio_choices(scene, output, settings, warnings)):
        if shown.intersection(*choices.values()):
            chosen, filters = set(scene.objects).intersection(*choices.values()), filters | choices
        else:
            for name in choices:
                overrule(settings, name, "it leaves no object, so all are exported", warnings)
    candidates = set(scene.objects) if chosen is None else chosen
    exported = (shown & candidates) | armatures_of(shown & candidates)
    if asked is None:
        warnings += _saved_filter_warnings(scene, settings, filters, renderable - exported)
    else:
        check_choice(scene, asked, exported, warnings)
    return FilteredObjects(chosen, exported, candidates - exported)


def around_props(objects: set[Object], props: Collection[Object]) -> set[Object]:
    """Return those of `objects` that a map needs: the props, and all above and below them."""
    needed = {obj for obj in objects if any(above in props for above in lineage(obj))}
    return objects & (needed | armatures_of(needed) | {up for obj in props for up in lineage(obj)})


@contextmanager
def only(objects: set[Object]) -> Iterator[None]:
    """Have Blender's exporter skip all other objects, inside the `with` block.

    This changes no object, and leaves the selection alone. The sources of instances stay, because
    Blender 5 would take them out of their instances too.
    """
    sources = {obj for obj in instanced_objects(objects) if not obj.hide_render}
    # The exporter goes by name, and a linked object has the same name as its library override.
    names = {obj.name for obj in objects | sources | armatures_of(sources)}
    others = {obj for obj in bpy.data.objects if obj.name not in names}
    with ExitStack() as changes:
        skipped = bpy.data.collections.get(_NOT_EXPORTED)
        if others and skipped and not (skipped.library or skipped.override_library):
            for obj in others - set(skipped.objects):
                skipped.objects.link(obj)
                changes.callback(skipped.objects.unlink, obj)
        elif others:
            skipped = bpy.data.collections.new(_NOT_EXPORTED)
            changes.callback(bpy.data.collections.remove, skipped)
            for obj in others:
                skipped.objects.link(obj)
        yield
