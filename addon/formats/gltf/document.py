"""glTF files: reading and writing them, and their clips."""

import json
import struct
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import SwaykitError
from ...motion.arrays import Bools, Floats
from .. import files

_MAGIC = b"glTF"
_FLOAT = 5126
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_NUMBERS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", _FLOAT: "<f4"}

ELEMENT_BYTES = {
    (kind, str(number)): width * np.dtype(code).itemsize
    for kind, width in _WIDTHS.items()
    for number, code in _NUMBERS.items()
}
"""By an accessor's type and component type, as text."""

NO_NODE = -1
_POINTER = "KHR_animation_pointer"

AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}

# Keys sparser than this a second are poses to interpolate, and say nothing of a frame rate.
_SLOWEST_RATE = 10
_FASTEST_RATE = 240


@dataclass(frozen=True)
class Channel:
    node: int
    path: str
    """With `NO_NODE`, a JSON pointer to any property."""
    values: Floats
    """(keys, width) in glTF's axes and order. One row stands for a value that holds."""
    kept: Bools | None = None
    """The keys to write. By default all, or for a value that holds the first and last."""

    def keys(self, count: int) -> Bools:
        if self.kept is not None:
            return self.kept
        return np.isin(np.arange(count), (0, count - 1)) | (len(self.values) > 1)

    @property
    def pointer(self) -> str:
        return self.path if self.node == NO_NODE else f"/nodes/{self.node}/{self.path}"


@dataclass(frozen=True)
class Animation:
    name: str
    seconds: Floats
    channels: list[Channel]


def rest_of(node: dict[str, Any]) -> dict[str, Any]:
    return {path: node.get(path, usual) for path, usual in AT_REST.items()}


def _whole_rate(times: dict[str, Any]) -> float | None:
    """The rate of an accessor's key times, if it is a whole number or one like 29.97."""
    length = times.get("max", [0])[0] - times.get("min", [0])[0]
    rate = (times["count"] - 1) / length if length > 0 else 0
    for whole in (round(rate), round(rate * 1.001) / 1.001):
        if _SLOWEST_RATE <= whole <= _FASTEST_RATE and abs(rate / whole - 1) < 1e-4:
            return whole
    return None


class Document:
    """A glTF file's JSON, and for a GLB its binary chunk."""

    def __init__(self, path: Path | None = None) -> None:
        """With no path, an empty one."""
        self.binary, self._path = bytearray(), path
        self.json: dict[str, Any] = {"asset": {"version": "2.0", "generator": "Swaykit"}}
        if path is None:
            return
        data = files.read_bytes(path)
        if path.suffix.lower() in (".glb", ".vrm") or data[:4] == _MAGIC:
            if len(data) < 20 or data[:4] != _MAGIC:
                raise SwaykitError(f"{path}: not a GLB file")
            length, json_length = struct.unpack_from("<II", data, 8)
            if len(data) < length:
                raise SwaykitError(f"{path}: cut off: it has {len(data)} of its {length} bytes")
            self.binary += memoryview(data)[28 + json_length : length]
            data = data[20 : 20 + json_length]
        self.json = files.parse_json(data, path)

    def node_name(self, index: int) -> str:
        nodes = self.json.get("nodes", [])
        return nodes[index].get("name", "") if index < len(nodes) else ""

    def copy(self) -> "Document":
        twin = Document()
        twin.json, twin.binary = deepcopy(self.json), self.binary.copy()
        return twin

    def key_rate(self) -> float | None:
        """The highest frame rate at which some channel is evenly keyed."""
        try:
            rates = [
                _whole_rate(self.json["accessors"][sampler["input"]])
                for animation in self.json.get("animations", [])
                for sampler in animation["samplers"]
            ]
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise SwaykitError(
                f"{self._path}: not valid glTF: its animations are broken"
            ) from error
        return max(filter(None, rates), default=None)

    def add(self, kind: str, item: dict[str, Any]) -> int:
        """Append to one of the top-level lists."""
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, index: int) -> bytes:
        view = self.json["bufferViews"][index]
        start = view.get("byteOffset", 0)
        return bytes(self.binary[start : start + view["byteLength"]])

    def add_view(self, data: bytes, **more: Any) -> int:
        self.binary += bytes(-len(self.binary) % 4)
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        self.binary += data
        return self.add("bufferViews", more | view)

    def values(self, index: int) -> Floats:
        """An accessor's (count, width), in a GLB that Blender wrote, which interleaves none."""
        accessor = self.json["accessors"][index]
        width, kind = _WIDTHS[accessor["type"]], _NUMBERS[accessor["componentType"]]

        def read(part: dict[str, Any], kind: str, count: int) -> Floats:
            data = self.view(part["bufferView"])
            return np.frombuffer(data, kind, count, part.get("byteOffset", 0))

        values = np.zeros((accessor["count"], width), kind)
        if "bufferView" in accessor:
            values[:] = read(accessor, kind, values.size).reshape(values.shape)
        if sparse := accessor.get("sparse"):
            count, indices = sparse["count"], sparse["indices"]
            rows = read(indices, _NUMBERS[indices["componentType"]], count)
            values[rows] = read(sparse["values"], kind, count * width).reshape(count, width)
        return values

    def add_accessor(
        self, values: Floats, kind: str, *, bounded: bool = False, number: int = _FLOAT, **view: Any
    ) -> int:
        """`number` is the component type, and `view` has more keys for its buffer view."""
        values = values.astype(_NUMBERS[number])
        accessor = {"bufferView": self.add_view(values.tobytes(), **view), "componentType": number}
        ends = {"min": values.min(0).tolist(), "max": values.max(0).tolist()} if bounded else {}
        count = values.size // _WIDTHS[kind]
        return self.add("accessors", accessor | {"count": count, "type": kind} | ends)

    def use(self, extension: str) -> None:
        if extension not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(extension)

    def _target(self, channel: Channel) -> dict[str, Any]:
        if channel.node != NO_NODE:
            return {"node": channel.node, "path": channel.path}
        self.use(_POINTER)
        return {"path": "pointer", "extensions": {_POINTER: {"pointer": channel.path}}}

    def add_clip(self, clip: Animation) -> None:
        channels, inputs, samplers = clip.channels, dict[bytes, int](), []
        for channel in channels:
            keys = channel.keys(len(clip.seconds))
            values = np.broadcast_to(channel.values, (len(keys), channel.values.shape[1]))[keys]
            if keys.tobytes() not in inputs:
                times = clip.seconds[keys, None]
                inputs[keys.tobytes()] = self.add_accessor(times, "SCALAR", bounded=True)
            is_scalar = channel.path == "weights" or values.shape[1] == 1
            output = self.add_accessor(values, "SCALAR" if is_scalar else f"VEC{values.shape[1]}")
            samplers.append({"input": inputs[keys.tobytes()], "output": output})
        targets = [
            {"sampler": number, "target": self._target(channel)}
            for number, channel in enumerate(channels)
        ]
        self.add("animations", {"name": clip.name, "channels": targets, "samplers": samplers})

    def to_glb(self) -> bytes:
        if self.binary:
            self.json["buffers"] = [{"byteLength": len(self.binary)}]
        text = json.dumps(self.json, separators=(",", ":"), allow_nan=False).encode()
        chunks = b""
        for kind, data, filler in ((b"JSON", text, b" "), (b"BIN\0", bytes(self.binary), b"\0")):
            if data:
                padded = data + filler * (-len(data) % 4)
                chunks += struct.pack("<I4s", len(padded), kind) + padded
        return struct.pack("<4sII", _MAGIC, 2, 12 + len(chunks)) + chunks
