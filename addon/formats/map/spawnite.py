"""Writes a map into a Spawnite game, with only the keys that its public examples show."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import SwaykitError
from ...motion.arrays import Floats, transposed, unit
from ...motion.settings import Values
from .. import files, safe_names, size_limits
from ..gltf.axes import compose, decompose
from ..gltf.document import Document
from ..gltf.subset import Copier
from ..validation import Checker
from . import map_file
from .models import Model

_SCATTER = ("treeRound", "treeTall", "bushRound", "rockBoulder", "rockFlat", "grassTuft")

# Meters of ground around the outermost props of a new map, whose size is a multiple of the step.
_MARGIN, _SIZE_STEP = 16, 32


@dataclass
class Written:
    files: dict[Path, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the game must still be told."""
    lines: list[str] = field(default_factory=list)
    """Code to paste into the game's scene."""


def _flat_map(reach: float) -> Values:
    return {
        "seed": 1,
        "size": _SIZE_STEP * ceil(2 * (reach + _MARGIN) / _SIZE_STEP),
        "cell": 1,
        "hills": {"amplitude": 0, "wavelength": 40, "detail": 0},
        "scatter": dict.fromkeys((*_SCATTER, "seedOffset"), 0),
        "regions": {},
        "paths": {},
        "views": {},
        "props": {},
        "rim": 0,
    }


def _variant(model: Model, fold: Floats) -> Model:
    """With the matrix applied to its vertices, or where it has a skin or clips, on a node above."""
    gltf = model.document.json
    (root,) = gltf["scenes"][0]["nodes"]
    if not (model.named_clips or "skins" in gltf):
        copier = Copier(model.document)
        return replace(model, document=copier.finish("Model", [copier.flat_tree(root, fold)]))
    document = model.document.copy()
    if not np.array_equal(fold, np.eye(4)):
        node = {path: values[0].tolist() for path, values in decompose(fold[None]).items()}
        document.json["scenes"][0]["nodes"] = [document.add("nodes", node | {"children": [root]})]
    return replace(model, document=document)


def _folded_motion(motion: Values, fold: Floats) -> Values:
    moved = {"pivot": (fold @ (*motion["pivot"], 1))[:3]}
    if "axis" in motion:
        axes = transposed(unit(transposed(fold[:3, :3])))
        moved["axis"] = unit(axes @ motion["axis"]) * np.sign(np.linalg.det(axes))
    return motion | map_file.rounded({key: one.round(6).tolist() for key, one in moved.items()})


def _attribute(name: str, text: str) -> str:
    is_plain = re.fullmatch("[A-Za-z0-9_ ./-]+", text)
    return f'{name}="{text}"' if is_plain else f"{name}={{{json.dumps(text)}}}"


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:8]) + (f" and {len(ids) - 8} more" if ids[8:] else "")


class Game:
    def __init__(self, folder: Path, name: str) -> None:
        """Refuses a map that it cannot merge into."""
        self._name, self._public = name, folder / "public"
        self.path = folder / "src/maps" / f"{name}.json"
        self._before: Values | None = None
        self._owned: dict[str, list[str] | None] = {}
        self._digest = ""
        if self.path.exists():
            data = files.read_bytes(self.path, size_limits.JSON_BYTES)
            self._digest = hashlib.sha256(data).hexdigest()
            checker = Checker(f"{self.path}: ")
            self._before = checker.table(files.parse_json(data, self.path), ())
            checker.table(self._before.get("props", {}), ("props",))
            checker.raise_faults()

    def _written_for(self, model: Any) -> list[str] | None:
        """The ids that a model file was written for, if that was for this map."""
        if not (isinstance(model, str) and re.fullmatch(r"assets/[a-z0-9-]+\.glb", model)):
            return None
        if model not in self._owned:
            try:
                mark = Document(self._public / model).json["asset"]["extras"]["swaykit"]
                # An export that was killed may have written the model, and not yet the map.
                former = mark["former"].get(self._digest, []) if "former" in mark else []
                self._owned[model] = (
                    [*mark["props"], *former] if mark["map"] == self._name else None
                )
            except (SwaykitError, LookupError, TypeError, AttributeError):
                self._owned[model] = None
        return self._owned[model]

    def _is_ours(self, key: str, prop: Any) -> bool:
        return isinstance(prop, dict) and key in (self._written_for(prop.get("model")) or ())

    def _free_file(self, wanted: str, unique: safe_names.Unique) -> str:
        """A model of the game's own, or of another map, is never overwritten."""
        while True:
            model = f"assets/{unique(wanted)}.glb"
            if not (self._public / model).exists() or self._written_for(model) is not None:
                return model

    def merge(self, layout: Values, models: dict[str, Model]) -> Written:
        """`models` has one for every prop, shapes too."""
        written, props = Written(), layout["props"]
        ids = {key: safe_names.slug(key) for key in props}
        if repeats := [one for one, count in Counter(ids.values()).items() if count > 1]:
            same = " and ".join(f'"{key}"' for key in ids if ids[key] == repeats[0])
            raise SwaykitError(f'the props {same} would all have the id "{repeats[0]}" in Spawnite')
        in_code = {
            key
            for key, prop in props.items()
            if "base" in prop or (models[key].named_clips and "idleMotion" not in prop)
        }
        folds = {
            key: compose((0, 0 if key in in_code else p["elevation"], 0), p["rotation"], p["scale"])
            for key, p in props.items()
        }
        paths = self._add_variants(written, {ids[key]: (models[key], folds[key]) for key in props})
        entries = {}
        for key, prop in props.items():
            if key not in in_code:
                entries[ids[key]] = {"model": paths[ids[key]], "position": prop["position"]}
                if "idleMotion" in prop:
                    entries[ids[key]]["idleMotion"] = _folded_motion(prop["idleMotion"], folds[key])
            else:
                written.lines.append(_line(prop, paths[ids[key]], models[key], ids))
        reach = max(abs(number) for prop in props.values() for number in prop["position"])
        merged = self._merged(entries, reach)
        if merged != self._before:
            try:
                written.files = {self.path: files.json_text(merged, 4)} | written.files
            except ValueError as error:
                raise SwaykitError(f"{self.path}: not valid JSON: {error}") from error
        written.notes = _notes(layout, models, ids, in_code) + _ground_notes(merged, reach)
        return written

    def _add_variants(
        self, written: Written, props: dict[str, tuple[Model, Floats]]
    ) -> dict[str, str]:
        """Returns each prop's model file."""
        variants: dict[tuple[Model, bytes], list[str]] = {}
        for key, (model, fold) in props.items():
            variants.setdefault((model, (fold.round(5) + 0.0).tobytes()), []).append(key)
        counts, unique = Counter(model for model, _ in variants), safe_names.Unique()
        paths: dict[str, str] = {}
        placed: dict[str, set[str]] = {}
        for key, prop in (self._before or {}).get("props", {}).items():
            if self._is_ours(key, prop):
                placed.setdefault(prop["model"], set()).add(key)
        for (model, _), keys in variants.items():
            path = self._free_file(model.name if counts[model] == 1 else keys[0], unique)
            variant = _variant(model, props[keys[0]][1])
            mark: Values = {"map": self._name, "props": keys}
            if former := sorted(placed.get(path, set()) - set(keys)):
                mark["former"] = {self._digest: former}
            variant.document.json["asset"]["extras"] = {"swaykit": mark}
            written.files[self._public / path] = variant.to_glb()
            paths |= dict.fromkeys(keys, path)
        return paths

    def _merged(self, entries: dict[str, Values], reach: float) -> Values:
        """Of the props that were written before, the keys that the game added stay."""
        game = _flat_map(reach) if self._before is None else self._before
        props = {}
        for key, prop in game.get("props", {}).items():
            same_model = isinstance(prop, dict) and prop.get("model") == entries.get(key, {}).get(
                "model", 0
            )
            if key in entries and (same_model or self._is_ours(key, prop)):
                kept = {
                    one: prop[one] for one in prop if one != "idleMotion" or one in entries[key]
                }
                props[key] = kept | entries[key]
            elif key in entries:
                text = f'the game has its own prop "{key}"; give yours another id'
                raise SwaykitError(f"{self.path}: {text}")
            elif not self._is_ours(key, prop):
                props[key] = prop
        return game | {"props": props | {key: entries[key] for key in entries if key not in props}}


def _line(prop: Values, path: str, model: Model, ids: dict[str, str]) -> str:
    (x, z), clips = prop["position"], model.named_clips[len(model.clips) :] or model.clips
    parts = ["Npc" if "base" in prop else "Entity", _attribute("model", path)]
    parts += [_attribute("base", ids[prop["base"]])] if "base" in prop else []
    parts += [_attribute("animation", clips[0].name)] if clips else []
    return f"<{' '.join(parts)} position={{{json.dumps([x, prop['elevation'], z])}}} />"


def _notes(
    layout: Values, models: dict[str, Model], ids: dict[str, str], in_code: set[str]
) -> list[str]:
    def turned(prop: Values) -> bool:
        floats = prop.get("idleMotion", {}).get("kind") == "float"
        return floats and np.abs(prop["rotation"][:3]).max() > 1e-3

    cases = {
        "riders, and models with clips, are placed in code, by the lines below": lambda key, _: (
            key in in_code
        ),
        "a map prop plays no clip, so these have only their idle motion": lambda key, _: (
            key not in in_code and models[key].named_clips
        ),
        "a rider's own idle motion is not written": lambda _, p: {"base", "idleMotion"} <= p.keys(),
        "animators, tweens and attachments are not written": lambda _, prop: (
            prop.keys() & {"animators", "tweens", "attachment"}
        ),
        "colliders are not written; add them in the game": lambda _, prop: "collider" in prop,
        "a prop does not follow its parent's motion there": lambda _, prop: "parent" in prop,
        "turned floats roll and pitch about the map's axes there": lambda _, prop: turned(prop),
        "ids became lowercase words joined by dashes": lambda key, _: ids[key] != key,
    }
    notes = [
        f"{text}: {_listed(found)}"
        for text, applies in cases.items()
        if (found := [ids[key] for key, prop in layout["props"].items() if applies(key, prop)])
    ]
    levels = [f"{sea['level']:g}" for sea in layout.get("seas", ())]
    return notes + [f"the sea is not written; add water at height {one}" for one in levels]


def _ground_notes(game: Values, reach: float) -> list[str]:
    size, hills = game.get("size"), game.get("hills")
    notes = []
    if isinstance(size, int | float) and size < 2 * reach:
        notes.append(f"some props are past the map's edge; its size needs to be {ceil(2 * reach)}")
    if isinstance(hills, dict) and hills.get("amplitude"):
        notes.append("the map has hills, and each prop's height is added to the ground under it")
    return notes
