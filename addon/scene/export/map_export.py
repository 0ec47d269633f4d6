"""Makes the map's files, from a scene's layout and its GLB."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Problem, raise_errors
from ...formats import files, safe_names
from ...formats.gltf import axes
from ...formats.gltf.document import Animation, Document
from ...formats.gltf.key_reduction import KeyReduction
from ...formats.map import map_file
from ...formats.map.models import Model, ModelExtractor, PropSource
from ...motion.key_reduction import matrices_of
from ...motion.settings import Values
from ...properties import SPRINGS
from ..blender import actions, primitives
from ..blender.hierarchy import lineage
from ..pipeline.map_props import Prop
from ..stored import settings as stored
from .map_animators import AnimatorExport
from .map_entries import Layout
from .node_map import Nodes


def _cause(obj: Any) -> str:
    """Tells copies apart that are set up to move differently."""
    owners = [obj, getattr(obj.data, "shape_keys", None)]
    takes = [take.action.name for one in filter(None, owners) for take in actions.actions_of(one)]
    springs = [*stored.spring_bones(obj), *([obj] if obj.swaykit_spring else [])]
    return repr((takes, stored.idle_settings(obj), list(map(SPRINGS.read, springs))))


class MapExport:
    def __init__(
        self,
        layout: Layout,
        document: Document,
        nodes: Nodes,
        clips: Sequence[Animation],
        animators: AnimatorExport,
        reduction: KeyReduction,
    ) -> None:
        self._layout, self._gltf, self._nodes = layout, document.json, nodes
        self._animators, self._clip_names = animators, [clip.name for clip in clips]
        self._objects = {node: obj for obj, node in nodes.objects.items()}
        self.warnings = list(layout.warnings)
        self._props = [prop for prop in layout.props if self._is_shown(prop)]
        self._ids = {prop.obj: prop.id for prop in self._props}
        causes = {
            node: _cause(obj) + repr(layout.sea_of(obj)) for obj, node in nodes.objects.items()
        }
        for obj, bones in nodes.bones.items():
            causes |= dict.fromkeys(bones.values(), causes[nodes.objects[obj]])
        roots = {nodes.objects[prop.obj] for prop in self._props}
        self._cutter = ModelExtractor(document, clips, roots, causes, reduction)
        raise_errors([problem for prop in self._props for problem in self._faults(prop)])
        self._unique = safe_names.Unique()
        self.models = self._cut([prop for prop in self._props if prop.shape == "model"])
        """By the props' ids."""

    def _warn(self, obj: Any, text: str) -> None:
        self.warnings.append(Problem(obj.name, None, text, is_error=False))

    def _is_shown(self, prop: Prop) -> bool:
        if prop.obj not in self._nodes.objects:
            self._warn(prop.obj, "it does not render, so it is left out of the map")
        return prop.obj in self._nodes.objects

    def _faults(self, prop: Prop) -> list[Problem]:
        node = self._nodes.objects[prop.obj]
        if self._cutter.has_loose_skin(node):
            text = "a mesh in it follows an armature outside it. Make the armature the map prop"
        elif prop.shape != "model" and "mesh" not in self._gltf["nodes"][node]:
            text = f"a prop with the shape {prop.shape} needs an object with faces"
        else:
            return []
        return [Problem(prop.obj.name, None, text)]

    def _note_lost_motion(self, prop: Prop) -> None:
        layout, obj = self._layout, prop.obj
        has_more = obj.swaykit_spring or obj in layout.animated
        if has_more and (layout.is_moved(obj) or prop.shape != "model"):
            self._warn(obj, "its own keys or spring are in the scene's GLB, and not in the map")
        parts = self._cutter.nodes_of(self._nodes.objects[obj])[1:] if prop.shape != "model" else ()
        if any("mesh" in self._gltf["nodes"][node] for node in parts):
            self._warn(obj, "a shape has no parts, so its children are not in the map. Mark them")
        above = self._nodes.parents[self._nodes.objects[obj]]
        while above and obj not in layout.attachments:
            parent, bone = above
            node = self._nodes.bones[parent][bone] if bone else self._nodes.objects[parent]
            if self._cutter.moves(node) and (bone or not layout.is_moved(parent)):
                self._warn(obj, f'in the map, it does not follow the motion of "{parent.name}"')
                return
            above = self._nodes.parents[node]

    def _objects_of(self, prop: Prop) -> list[Any]:
        nodes = self._cutter.nodes_of(self._nodes.objects[prop.obj])
        return [self._objects[node] for node in nodes if node in self._objects]

    def _mesh_collider(self, prop: Prop) -> Values:
        """It names its node by the index in the model."""
        entry, obj = (
            self._layout.entries[prop.id].get("collider"),
            self._layout.colliders.get(prop.obj, prop.obj),
        )
        if not entry or entry["shape"] != "mesh":
            return {}
        nodes = self._cutter.nodes_of(self._nodes.objects[prop.obj])
        named = (
            n for n, node in enumerate(nodes) if self._gltf["nodes"][node].get("name") == obj.name
        )
        if (index := next(named, None)) is None:
            self._warn(
                obj, "it does not render, so the map has its prop's whole model as the collider"
            )
            return {}
        return {"collider": entry | {"node": index}}

    def _attachment(self, prop: Prop) -> Values:
        """It names the joint by its index in the model of the prop that has it."""
        held = self._layout.attachments.get(prop.obj)
        if held is None:
            return {}
        ids = self._ids
        holder = next((above for above in lineage(held.rig) if above in ids), None)
        joint = self._nodes.bones.get(held.rig, {}).get(held.bone)
        if holder is None or joint is None or ids[holder] not in self.models:
            self._warn(
                prop.obj, f'"{held.rig.name}" is in no model, so it is not attached in the map'
            )
            return {}
        matrix = matrices_of(np.array(held.offset)) @ axes.TO_GLTF.T
        place = (one[0].round(6).tolist() for one in axes.decompose(matrix[None]).values())
        node = self._cutter.nodes_of(self._nodes.objects[holder]).index(joint)
        entry = {"prop": ids[holder], "node": node} | dict(
            zip(map_file.LOCAL_TRANSFORM, place, strict=True)
        )
        return {"attachment": map_file.rounded(entry)}

    def _cut(self, props: list[Prop]) -> dict[str, Model]:
        models, users = {}, defaultdict(list)
        for prop in props:
            world = axes.TO_GLTF @ self._layout.worlds[prop.obj] @ axes.TO_GLTF.T
            node, own = self._nodes.objects[prop.obj], not self._layout.is_moved(prop.obj)
            objects = self._objects_of(prop)
            label = "".join([prop.model, *map(self._animators.cause, objects)])
            sources = partial(self._animators.sources, objects, self._gltf, self._clip_names)
            models[prop.id] = self._cutter.model(PropSource(node, world, own, label, sources))
            users[models[prop.id]].append(prop)
        # Names that the artist gave are handed out first.
        for model, (first, *others) in sorted(users.items(), key=lambda one: not one[1][0].model):
            from_id = safe_names.without_number(first.id) if others else first.id
            model.name = model.name or self._unique(safe_names.slug(first.model or from_id))
        return models

    def with_shapes(self) -> dict[str, Model]:
        """`models`, and one for each shape prop too."""
        return self.models | self._cut([prop for prop in self._props if prop.shape != "model"])

    def _shape(self, prop: Prop) -> Values:
        mesh = self._gltf["meshes"][self._gltf["nodes"][self._nodes.objects[prop.obj]]["mesh"]]
        parts = [
            self._gltf["accessors"][one["attributes"]["POSITION"]] for one in mesh["primitives"]
        ]
        ends = np.array([part[end] for part in parts for end in ("min", "max")])
        shape = {
            "kind": prop.shape,
            "size": np.ptp(ends, axis=0).round(4).tolist(),
            "offset": ((ends.min(axis=0) + ends.max(axis=0)) / 2).round(4).tolist(),
            "color": primitives.color_of(prop.obj),
        }
        return map_file.rounded(shape)

    def _file_for(self, model: Model, data: bytes, path: Path, taken: set[str]) -> str:
        """A different model that another map in the folder uses is never overwritten."""
        file, prefix = (
            f"{map_file.ASSETS}/{model.name}.glb",
            path.name.removesuffix(map_file.SUFFIX),
        )
        while file in taken and _differs(path.parent / file, data):
            file = (
                f"{map_file.ASSETS}/{self._unique(safe_names.slug(f'{prefix}-{model.name}'))}.glb"
            )
        return file

    def files(self, path: Path) -> tuple[Values, dict[Path, bytes]]:
        """The map, and the contents of its file and of its models."""
        taken, contents, model_files = map_file.models_of_others(path), {}, {}
        for model in dict.fromkeys(self.models.values()):
            data = model.to_glb()
            model_files[model] = self._file_for(model, data, path, taken)
            contents[path.parent / model_files[model]] = data
        props, ids = {}, {prop.id for prop in self._props}
        for prop in self._props:
            self._note_lost_motion(prop)
            file = model_files[self.models[prop.id]] if prop.id in self.models else None
            props[prop.id] = {"model": file} if file else {"shape": self._shape(prop)}
            props[prop.id] |= {
                key: value
                for key, value in self._layout.entries[prop.id].items()
                if key not in ("base", "parent") or value in ids
            }
            if prop.id in self.models:
                props[prop.id] |= self._animators.entries(
                    self._objects_of(prop), self.models[prop.id].sources
                )
            props[prop.id] |= self._attachment(prop) | self._mesh_collider(prop)
        seas = {"seas": self._layout.seas} if self._layout.seas else {}
        layout = {"version": map_file.VERSION} | seas | {"props": props}
        return layout, {path: map_file.to_bytes(layout)} | contents


def _differs(path: Path, data: bytes) -> bool:
    return path.exists() and files.read_bytes(path) != data
