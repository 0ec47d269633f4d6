"""Builds the objects of a map."""

from pathlib import Path, PurePosixPath
from typing import Any

import bpy
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats import safe_names, size_limits
from ...formats.gltf import axes, validation
from ...formats.map import map_file
from ...motion.settings import COLLIDER, Values, defaults
from ..blender import actions, primitives, restore
from ..clips import clip_library, loop_detection
from ..pipeline import map_props
from ..stored import animator_settings, colliders
from ..stored import settings as stored
from ..stored.timeline import Timeline, timeline_of
from ..tools import idle_tools
from . import open_file
from .map_animators import add_animators, attach


def _read_model(path: Path) -> list[Any]:
    """Its objects, in no collection. The first is at the origin and holds the others."""
    before = set(bpy.data.objects)
    open_file.import_gltf(path)
    objects = sorted(set(bpy.data.objects) - before, key=lambda obj: obj.name)
    for obj in objects:
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
    roots = [obj for obj in objects if obj.parent is None]
    if len(roots) == 1 and roots[0].matrix_basis == Matrix.Identity(4):
        return roots + [obj for obj in objects if obj != roots[0]]
    holder = bpy.data.objects.new(path.stem, None)
    for obj in roots:
        obj.parent = holder
    return [holder, *objects]


def _duplicate(objects: list[Any]) -> list[Any]:
    """Linked duplicates."""
    twins = {obj: obj.copy() for obj in objects}
    for obj, twin in twins.items():
        if obj.parent:
            twin.parent, twin.matrix_parent_inverse = twins[obj.parent], obj.matrix_parent_inverse
        for modifier in twin.modifiers:
            if modifier.type == "ARMATURE":
                modifier.object = twins.get(modifier.object)
    return list(twins.values())


def _set_transform(obj: Any, values: Values) -> None:
    """From an offset, rotation and scale in glTF's axes."""
    values = axes.to_blender({key: values[key] for key in map_file.LOCAL_TRANSFORM})
    obj.rotation_mode = "QUATERNION"
    obj.location, obj.rotation_quaternion = values["offset"], values["rotation"]
    obj.scale = values["scale"]


def _add_collider(objects: list[Any], collider: Values, nodes: list[str]) -> None:
    """`nodes` are the names in the prop's model."""
    settings = axes.to_blender({key: one for key, one in collider.items() if key in COLLIDER})
    if settings["shape"] == "mesh":
        # The first object has taken the prop's name, and copies have numbers.
        name = nodes[collider["node"]] if 0 < collider.get("node", 0) < len(nodes) else ""
        named = [obj for obj in objects if name and name in (obj.name, obj.name.rpartition(".")[0])]
        for obj in list(filter(colliders.has_faces, named + objects))[:1]:
            stored.set_collider(obj, settings)
    elif all(collider[key] == usual for key, usual in defaults(map_file.LOCAL_TRANSFORM).items()):
        stored.set_collider(objects[0], settings)
    else:
        _set_transform(colliders.add_child(objects[0], settings), collider)


def _add_sea(collection: Any, sea: Values) -> None:
    (x, z), waves = sea["center"], list(map(axes.to_blender, sea["waves"]))
    idle_tools.add_sea(collection, (x, -z, sea["level"]), waves, sea["size"], sea["color"])


def _add_prop(
    key: str, entry: Values, objects: list[Any], collection: Any, nodes: list[str]
) -> None:
    obj, (x, z) = objects[0], entry["position"]
    obj.name = key
    for one in objects:
        collection.objects.link(one)
    _set_transform(obj, entry | {"offset": (x, entry["elevation"], z)})
    if "model" in entry:
        stored.set_prop(obj, {"id": key, "model": PurePosixPath(entry["model"]).stem})
    else:
        stored.set_prop(obj, {"id": key, "shape": entry["shape"]["kind"]})
    if "idleMotion" in entry:
        stored.set_idle(obj, axes.to_blender(entry["idleMotion"]))
    if "collider" in entry:
        _add_collider(objects, entry["collider"], nodes)


def _objects_for(layout: Values, folder: Path) -> dict[str, list[Any]]:
    made: dict[Any, list[Any]] = {}
    found = {}
    for key, entry in layout["props"].items():
        shape = axes.to_blender(entry.get("shape", {}))
        source = entry.get("model") or tuple(shape.values())
        if source in made:
            found[key] = _duplicate(made[source])
        elif shape:
            mesh = primitives.mesh(shape["kind"], shape["size"], shape["offset"], shape["color"])
            found[key] = made[source] = [bpy.data.objects.new(key, mesh)]
        else:
            found[key] = made[source] = _read_model(folder / entry["model"])
    return found


def _play_as_a_runtime_does(take: actions.SlottedAction, timeline: Timeline) -> None:
    """From the scene's first frame, and over and over if it is a loop."""
    take.retime(1, timeline.start)
    if loop_detection.ends_as_it_starts(
        [(None, take)], clip_library.timeline_for(take.key_frames(), timeline)
    ):
        for curve in take.curves:
            curve.modifiers.new("CYCLES")


def _new_collection(name: str, parent: Any) -> Any:
    collection = bpy.data.collections.new(name)
    parent.children.link(collection)
    return collection


def _node_names(path: Path, entries: dict[str, Values]) -> dict[str | None, list[str]]:
    """Of each model, which it also checks. A shape has none."""
    found: dict[str | None, list[str]] = {None: []}
    for model in sorted({entry["model"] for entry in entries.values() if "model" in entry}):
        nodes = validation.read(path.parent / model).json.get("nodes", ())
        found[model] = [node.get("name", "") for node in nodes]
    total = sum(len(found[entry.get("model")]) for entry in entries.values())
    size_limits.NODES.check(total, f"{path}: props")
    return found


def _rename_clocks(scene: Any, entries: dict[str, Values]) -> None:
    """The scene's own are never changed, so a clock with the name of one gets a number."""
    animators = (one for entry in entries.values() for one in entry.get("animators", ()))
    clocks = [one["clock"] for one in animators if one["clock"]["name"]]
    unique = safe_names.Unique(animator_settings.shared_clocks(scene))
    new = {name: unique(name) for name in dict.fromkeys(clock["name"] for clock in clocks)}
    for clock in clocks:
        clock["name"] = new[clock["name"]]


def import_map(scene: Any, path: Path) -> tuple[int, list[Problem]]:
    """Adds all of a map to a scene, or none of it. Returns the number of props, and warnings."""
    layout, warnings = map_file.read(path), list[Problem]()
    entries = layout["props"]
    if taken := [prop for prop in map_props.find(scene)[0] if prop.id in entries]:
        text = 'the id "{0.id}" is already that of "{0.obj.name}"'
        raise SwaykitError(*(f"{path}: {text.format(prop)}" for prop in taken))
    nodes = _node_names(path, entries)
    _rename_clocks(scene, entries)
    with open_file.adding(scene), restore.selection_kept(scene):
        before = set(bpy.data.actions)
        objects = _objects_for(layout, path.parent)
        for action in set(bpy.data.actions) - before:
            for take in actions.slots_of(action):
                _play_as_a_runtime_does(take, timeline_of(scene))
        top = _new_collection(path.name.removesuffix(map_file.SUFFIX), scene.collection)
        # Of several seas, a float rides the one in its collection.
        homes = [_new_collection("Sea", top) if layout["seas"][1:] else top for _ in layout["seas"]]
        for sea, home in zip(layout["seas"], homes, strict=True):
            _add_sea(home, sea)
        for key, entry in entries.items():
            home = homes[entry["sea"]] if "sea" in entry else top
            _add_prop(key, entry, objects[key], home, nodes[entry.get("model")])
        for key, entry in entries.items():
            obj = objects[key][0]
            if "base" in entry:
                stored.set_base(obj, objects[entry["base"]][0])
            if "parent" in entry:
                obj.parent = objects[entry["parent"]][0]
                obj.matrix_parent_inverse = obj.parent.matrix_basis.inverted_safe()
            if held := entry.get("attachment"):
                model = path.parent / entries[held["prop"]]["model"]
                attach(obj, held, objects[held["prop"]], model)
        # Last, as nothing can be refused now: their clocks are the scene's, and would stay.
        for key, entry in entries.items():
            warnings += add_animators(scene, objects[key], entry)
    return len(entries), warnings
