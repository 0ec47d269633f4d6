"""This module reads and writes a prop's scatter, whose instances the map has as packed arrays."""

import base64
from dataclasses import dataclass

import numpy as np

from ...motion.arrays import Floats, Ints, norm, unit
from ...motion.settings import LARGEST, Setting, Values, by_key
from .. import schemas, size_limits
from ..files import Json
from ..gltf import axes
from ..shared_settings import IDLE_MOTIONS
from ..validation import Checker, JsonPath, is_whole_number
from .model_paths import model_path

_SCALE = by_key(
    Setting("scale", "Scale", (1.0, 1.0, 1.0), "Of the instances' space, in the prop's", "vector")
)

# This maps each array to the type of its numbers, and to how many of them an instance may have.
_ARRAYS = {
    "positions": ("<f4", (3,)),
    "rotations": ("<i2", (4,)),
    "scales": ("<f4", (3, 1)),
    "phases": ("<u2", (1,)),
}
_QUATERNION_UNIT = 32767


@dataclass(frozen=True)
class Instances:
    """`Instances` has the transforms of one model's instances in glTF's form, a row for each."""

    positions: Floats
    rotations: Floats
    scales: Floats
    phases: Ints
    """These say how far ahead in its idle motion each is, in 65,536ths of a period."""

    @staticmethod
    def of(matrices: Floats, phases: Ints) -> "Instances":
        parts = (values[0] for values in axes.decompose(matrices[None]).values())
        positions, rotations, scales = parts
        return Instances(positions, unit(rotations), scales, phases)

    def matrices(self) -> Floats:
        return axes.compose(self.positions, self.rotations, self.scales)

    def transforms(self) -> list[Json]:
        """Return the translation, rotation and scale of each instance, as a glTF node has them."""
        rows = zip(
            self.positions.tolist(), self.rotations.tolist(), self.scales.tolist(), strict=True
        )
        return [dict(zip(("translation", "rotation", "scale"), row, strict=True)) for row in rows]

    def to_json(self, *, with_phases: bool) -> Json:
        """Return the count and the arrays, as base64. Even scales take one number each."""
        is_even = np.allclose(self.scales, self.scales[:, :1], rtol=2e-6, atol=0)
        arrays = {
            "positions": self.positions,
            "rotations": (self.rotations * _QUATERNION_UNIT).round(),
            "scales": self.scales[:, :1] if is_even else self.scales,
        } | ({"phases": self.phases} if with_phases else {})
        return {"count": len(self.positions)} | {
            key: base64.b64encode(values.astype(_ARRAYS[key][0]).tobytes()).decode()
            for key, values in arrays.items()
        }


def _parse_array(entries: Json, key: str, count: int, where: JsonPath, checker: Checker) -> Floats:
    """Return one of a group's arrays as (count, width), or record a fault and return ones."""
    (dtype, widths), at = _ARRAYS[key], (*where, key)
    try:
        values = np.frombuffer(base64.b64decode(entries.get(key), validate=True), dtype)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        values = None
    if values is None or len(values) not in [count * width for width in widths]:
        checker.refuse(at, f"must be base64 with {widths[0]} numbers for each of {count} instances")
    elif not (np.isfinite(values).all() and (np.abs(values.astype(float)) <= LARGEST).all()):
        checker.refuse(at, f"must have only numbers from {-LARGEST:g} to {LARGEST:g}")
    else:
        return values.reshape(count, -1).astype(float)
    return np.ones((count, widths[0]))


def _parse_group(data: object, where: JsonPath, checker: Checker) -> Values:
    """Parse the instances of one model, and return that "model" and its "instances"."""
    entries = checker.table(data, where, ("model", "count", *_ARRAYS))
    model, count = model_path(entries, where, checker), entries.get("count")
    if not is_whole_number(count, 1, size_limits.INSTANCES.most):
        checker.refuse(
            (*where, "count"), f"must be a whole number, 1 to {size_limits.INSTANCES.most}"
        )
        return {}
    count = int(count)
    positions, rotations, scales = (
        _parse_array(entries, key, count, where, checker) for key in list(_ARRAYS)[:3]
    )
    if not norm(rotations).all():
        checker.refuse((*where, "rotations"), "must not have a quaternion that is all 0")
    phases = np.zeros(count, int)
    if "phases" in entries:
        phases = _parse_array(entries, "phases", count, where, checker)[:, 0].astype(int)
    instances = Instances(positions, unit(rotations), scales * np.ones(3), phases)
    return {"model": model, "instances": instances}


def parse(data: object, where: JsonPath, checker: Checker) -> Values:
    entries = checker.table(data, where, (*_SCALE, "idleMotion", "sea", "groups"))
    scatter = checker.subset(entries, where, _SCALE)
    scatter["groups"] = checker.parse_list(
        entries, "groups", where, _parse_group, size_limits.PROPS
    )
    if "idleMotion" in entries:
        at = (*where, "idleMotion")
        scatter["idleMotion"] = IDLE_MOTIONS.parse(entries["idleMotion"], at, checker)
    return scatter | ({"sea": checker.index_at(entries, "sea", where)} if "sea" in entries else {})


def schema() -> Json:
    count = {"type": "integer", "minimum": 1, "maximum": size_limits.INSTANCES.most}
    array = schemas.STRING | {"contentEncoding": "base64"}
    keys = {"model": schemas.NAME, "count": count} | dict.fromkeys(_ARRAYS, array)
    group = schemas.table(keys, required=[key for key in keys if key != "phases"])
    motion = {"idleMotion": IDLE_MOTIONS.schema(), "sea": schemas.INDEX}
    return schemas.table(_SCALE | motion | {"groups": schemas.array(group, size_limits.PROPS)})
