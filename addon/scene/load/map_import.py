"""This module imports a map file, and builds its seas and props as objects in a scene."""

from collections.abc import Hashable
from pathlib import Path, PurePosixPath

import bpy
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats import safe_names, size_limits
from ...formats.gltf import axes, validation
from ...formats.map import map_file
from ...motion.settings import COLLIDER, Values, defaults
from ..blender import primitives, restore
from ..idle.land import LandSearch
from ..idle.rest_transforms import RestTransforms
from ..pipeline import map_props
from ..stored import animator_settings, colliders
from ..stored import settings as stored
from ..stored.timeline import Timeline, timeline_of
from ..tools import idle_tools
from .importing import undone_on_error
from .map_animators import add_animators, attach
from .map_models import ImportedModel, import_model, merge_equal_images, play_parts
from .map_objects import ScatterSources, new_camera, new_light, set_extras


def _set_transform(obj: Object, values: Values) -> None:
    """Set an object's transform from the "offset", "rotation" and "scale" in glTF's axes."""
    values = axes.to_blender({key: values[key] for key in map_file.LOCAL_TRANSFORM})
    obj.rotation_mode = "QUATERNION"
    obj.location, obj.rotation_quaternion = values["offset"], values["rotation"]
    obj.scale = values["scale"]


def _add_collider(objects: list[Object], collider: Values, node_names: list[str]) -> None:
    """Give a prop's objects the collider in its map entry. `node_names` are those of its model."""
    settings = axes.to_blender({key: collider[key] for key in collider if key in COLLIDER})
    if settings["shape"] == "mesh":
        # The root has taken the prop's name, and the names of copies end in a number.
        name = node_names[collider["node"]] if 0 < collider.get("node", 0) < len(node_names) else ""
        named = [obj for obj in objects if name and name in (obj.name, obj.name.rpartition(".")[0])]
        if mesh_object := next(filter(colliders.has_faces, named + objects), None):
            stored.set_collider(mesh_object, settings)
    elif all(collider[key] == value for key, value in defaults(map_file.LOCAL_TRANSFORM).items()):
        stored.set_collider(objects[0], settings)
    else:
        _set_transform(colliders.add_child(objects[0], settings), collider)


def _prop_object(model: ImportedModel, entry: Values) -> Object:
    """Return the object to mark. That is the root, unless it only holds a keyed light or camera."""
    first = model.nodes[0].obj if 0 in model.nodes else None
    is_it = first and first.type.lower() in entry.keys() & {"light", "camera"}
    return first if first and is_it and not _scattered(entry) else model.objects[0]


def _add_prop(prop_id: str, entry: Values, model: ImportedModel, collection: Collection) -> None:
    """Link a prop's objects, and give it its name, transform, prop settings and motion."""
    root, marked, (x, z) = model.objects[0], _prop_object(model, entry), entry["position"]
    marked.name = prop_id
    for obj in model.objects:
        collection.objects.link(obj)
    _set_transform(root, entry | {"offset": (x, entry["elevation"], z)})
    settings = {"model": PurePosixPath(entry["model"]).stem} if "model" in entry else {}
    if "shape" in entry and not _scattered(entry):
        settings["shape"] = entry["shape"]["kind"]
    stored.set_prop(marked, {"id": prop_id} | settings)
    if motion := entry.get("idleMotion") or _scattered(entry).get("idleMotion"):
        stored.set_idle(root, axes.to_blender(motion))
        if "idleMotion" not in entry:
            root.swaykit_each_instance = True


def _scattered(entry: Values) -> Values:
    """Return a prop's "scatter" if that has any instances, and otherwise nothing."""
    return entry["scatter"] if entry.get("scatter", {}).get("groups") else {}


class _ObjectMaker:
    """An `_ObjectMaker` creates the objects of props. Equal props share their data."""

    def __init__(self, folder: Path, timeline: Timeline, sources: ScatterSources) -> None:
        self._folder, self._timeline, self._sources = folder, timeline, sources
        self._originals: dict[Hashable, ImportedModel] = {}

    def _copy(self, name: str, entry: Values) -> ImportedModel:
        """Return a copy of the model or the shape that an entry has."""
        shape, tweens = axes.to_blender(entry.get("shape", {})), entry.get("tweens", ())
        # Copies share their lights and materials, so those with other tweens need their own.
        key = entry.get("model") or tuple(shape.values()), repr(tweens)
        if key in self._originals:
            return self._originals[key].duplicate()
        if shape:
            mesh = primitives.mesh(shape["kind"], shape["size"], shape["offset"], shape["color"])
            self._originals[key] = ImportedModel.of(bpy.data.objects.new(name, mesh))
        else:
            self._originals[key] = import_model(
                self._folder / entry["model"], self._timeline, tweens
            )
        return self._originals[key]

    def prop(self, name: str, entry: Values) -> ImportedModel:
        """Return a prop's objects. They must all be made before any is changed."""
        model = self._copy(name, entry) if entry.keys() & {"model", "shape"} else None
        inner = model.nodes[0].obj.type if model and 0 in model.nodes else ""
        roots = []
        if "light" in entry and inner != "LIGHT":
            roots.append(bpy.data.objects.new(name, new_light(name, entry["light"])))
        if "camera" in entry and inner != "CAMERA":
            roots.append(bpy.data.objects.new(name, new_camera(name, entry["camera"])))
        if scatter := _scattered(entry):
            for group in (item for item in scatter["groups"] if item["model"] not in self._sources):
                self._sources.add(
                    group["model"], import_model(self._folder / group["model"], self._timeline)
                )
            roots.append(self._sources.new_scatter(name, scatter["groups"], scatter["scale"]))
        for root in roots:
            model = model.under(root) if model else ImportedModel.of(root)
        return model or ImportedModel.of(bpy.data.objects.new(name, None))


def _add_sea(sea: Values, folder: Path, collection: Collection, timeline: Timeline) -> Object:
    (x, z), waves = sea["center"], list(map(axes.to_blender, sea["waves"]))
    if "model" not in sea:
        return idle_tools.add_sea(
            collection, (x, -z, sea["level"]), waves, sea["size"], sea["color"]
        )
    objects = import_model(folder / sea["model"], timeline).objects
    for obj in objects:
        collection.objects.link(obj)
    objects[0].location = x, -z, sea["level"]
    stored.set_sea(objects[0], waves)
    return objects[0]


def _keep_afloat(scene: Scene, afloat: dict[Object, Object]) -> None:
    """Turn Meshes Are Land off for each sea that it would take a float from.

    `afloat` maps each float that rides the waves in the map to its sea. A map from a scene that had
    the switch off can have a float on the waves inside a hill.
    """
    levels = {obj: sea.location.z for obj, sea in afloat.items()}
    worlds = RestTransforms(scene, list(afloat), scene.frame_start).at(scene.frame_start)
    starts = dict(zip(afloat, worlds, strict=True))
    for obj in LandSearch(scene, levels, starts, scene.frame_start, ()).grounds:
        afloat[obj].swaykit_meshes_are_land = False


def _new_collection(name: str, parent: Collection) -> Collection:
    collection = bpy.data.collections.new(name)
    parent.children.link(collection)
    return collection


def _node_names(path: Path, layout: Values) -> dict[str | None, list[str]]:
    """Validate the model files of a map, and return the node names of each by its path.

    The key None has an empty list, for the props that are plain shapes and have no model.
    """
    names: dict[str | None, list[str]] = {None: []}
    for model in sorted({holder["model"] for holder in map_file.model_holders(layout)}):
        nodes = validation.read(path.parent / model).json.get("nodes", ())
        names[model] = [node.get("name", "") for node in nodes]
    total = sum(len(names[entry.get("model")]) for entry in layout["props"].values())
    size_limits.NODES.check(total, f"{path}: props")
    return names


def _rename_clocks(scene: Scene, entries: dict[str, Values]) -> None:
    """Rename each shared clock in a map's `entries` whose name the scene already uses.

    The name gets a number, so that the import does not overwrite the scene's own clock.
    """
    animators = (animator for entry in entries.values() for animator in entry.get("animators", ()))
    clocks = [animator["clock"] for animator in animators if animator["clock"]["name"]]
    unique = safe_names.Unique(animator_settings.shared_clocks(scene))
    new_names = {name: unique(name) for name in dict.fromkeys(clock["name"] for clock in clocks)}
    for clock in clocks:
        clock["name"] = new_names[clock["name"]]


def _connect(
    root: Object, entry: Values, models: dict[str, ImportedModel], entries: Values, folder: Path
) -> None:
    """Make a prop's root follow its base, its parent, or the node that it is attached to."""
    if "base" in entry:
        stored.set_base(root, models[entry["base"]].objects[0])
    if "parent" in entry:
        root.parent = models[entry["parent"]].objects[0]
        (x, z), above = entries[entry["parent"]]["position"], entries[entry["parent"]]
        rest = axes.compose((x, above["elevation"], z), above["rotation"], above["scale"])
        root.matrix_parent_inverse = Matrix(
            (axes.TO_GLTF.T @ rest @ axes.TO_GLTF).tolist()
        ).inverted_safe()
    if attachment := entry.get("attachment"):
        holder = attachment["prop"]
        attach(root, attachment, models[holder], folder / entries[holder]["model"])


def import_map(scene: Scene, path: Path) -> tuple[int, list[Problem]]:
    """Import a map into a scene, and return the number of its props and a list of warnings.

    After an error, nothing of the map is left in the scene.
    """
    layout, warnings = map_file.read(path), list[Problem]()
    entries, seas = layout["props"], layout["seas"]
    if clashes := [prop for prop in map_props.find(scene)[0] if prop.id in entries]:
        text = 'the id "{0.id}" is already that of "{0.obj.name}"'
        raise SwaykitError(*(f"{path}: {text.format(prop)}" for prop in clashes), code="id-clash")
    node_names = _node_names(path, layout)
    _rename_clocks(scene, entries)
    with undone_on_error(scene), restore.selection_kept(scene):
        timeline, images = timeline_of(scene), set(bpy.data.images)
        top = _new_collection(path.name.removesuffix(map_file.SUFFIX), scene.collection)
        maker = _ObjectMaker(path.parent, timeline, sources := ScatterSources(top))
        models = {prop_id: maker.prop(prop_id, entry) for prop_id, entry in entries.items()}
        sources.exclude(scene)
        # If there are several seas, a float rides the sea that is in its own collection.
        sea_collections = [_new_collection("Sea", top) if seas[1:] else top for _ in seas]
        pairs = zip(seas, sea_collections, strict=True)
        waters = [_add_sea(sea, path.parent, collection, timeline) for sea, collection in pairs]
        merge_equal_images(set(bpy.data.images) - images)
        for prop_id, entry in entries.items():
            model, sea = models[prop_id], entry.get("sea", _scattered(entry).get("sea"))
            _add_prop(prop_id, entry, model, top if sea is None else sea_collections[sea])
            if "collider" in entry:
                _add_collider(model.objects, entry["collider"], node_names[entry.get("model")])
            warnings += set_extras(_prop_object(model, entry), entry.get("extras", {}))
            if "parts" in entry or model.sways:
                first = [{"clip": clip, "offsetSeconds": 0} for clip in model.clips[:1]]
                warnings += play_parts(model, entry.get("parts", first), timeline)
        for prop_id, entry in entries.items():
            _connect(models[prop_id].objects[0], entry, models, entries, path.parent)
        floats = {key: entry["sea"] for key, entry in entries.items() if "sea" in entry}
        if floats:
            _keep_afloat(scene, {models[key].objects[0]: waters[floats[key]] for key in floats})
        # Animators come last, after all that can fail. Their shared clocks belong to the scene,
        # so an error would leave those behind.
        for prop_id, entry in entries.items():
            warnings += add_animators(scene, models[prop_id], entry)
    return len(entries), warnings
