"""glTF files: enough reading to know a file's key rate, and the writing of clips."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SwaykitError
from ..motion.arrays import Floats
from . import files

_MAGIC = b"glTF"
_FLOAT = 5126
_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}

# Keys sparser than this a second are poses to interpolate, and say nothing of a frame rate.
_SLOWEST_RATE = 10
_FASTEST_RATE = 240


@dataclass(frozen=True)
class Channel:
    node: int
    path: str
    values: Floats
    """(keys, width) in glTF's axes and order. One row stands for a value that holds."""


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

    def __init__(self, path: Path) -> None:
        data = files.read_bytes(path)
        self.binary = bytearray()
        if path.suffix.lower() == ".glb":
            if len(data) < 20 or data[:4] != _MAGIC:
                raise SwaykitError(f"{path}: not a GLB file")
            length, json_length = struct.unpack_from("<II", data, 8)
            if len(data) < length:
                raise SwaykitError(f"{path}: cut off: it has {len(data)} of its {length} bytes")
            self.binary += data[28 + json_length : length]
            data = data[20 : 20 + json_length]
        self.json: dict[str, Any] = files.parse_json(data, path)
        self._path = path

    def key_rate(self) -> float | None:
        """The highest frame rate at which some channel is evenly keyed."""
        try:
            rates = [
                _whole_rate(self.json["accessors"][sampler["input"]])
                for animation in self.json.get("animations", [])
                for sampler in animation["samplers"]
            ]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise SwaykitError(
                f"{self._path}: not valid glTF: its animations are broken"
            ) from error
        return max(filter(None, rates), default=None)

    def _add_accessor(self, values: Floats, kind: str, **more: Any) -> int:
        data = values.astype("<f4").tobytes()
        self.binary += bytes(-len(self.binary) % 4)
        views = self.json.setdefault("bufferViews", [])
        views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data
        accessors = self.json.setdefault("accessors", [])
        count = values.size if kind == "SCALAR" else len(values)
        accessor = {"bufferView": len(views) - 1, "componentType": _FLOAT, "count": count}
        accessors.append(accessor | {"type": kind} | more)
        return len(accessors) - 1

    def add_clip(self, name: str, seconds: Floats, channels: list[Channel]) -> None:
        """A channel that holds one value gets a key at each end."""
        inputs: dict[int, int] = {}
        samplers = []
        for channel in channels:
            times, values = seconds.astype(np.float32), channel.values
            if len(values) < len(times):
                times, values = times[[0, -1]], values[[0, 0]]
            if len(times) not in inputs:
                ends = {"min": [float(times[0])], "max": [float(times[-1])]}
                inputs[len(times)] = self._add_accessor(times, "SCALAR", **ends)
            output = self._add_accessor(values, _TYPES[channel.path])
            samplers.append({"input": inputs[len(times)], "output": output})
        targets = [
            {"sampler": number, "target": {"node": channel.node, "path": channel.path}}
            for number, channel in enumerate(channels)
        ]
        clip = {"name": name, "channels": targets, "samplers": samplers}
        self.json.setdefault("animations", []).append(clip)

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
