"""A small glTF player, written from the specification, to judge exports by."""

import json
import struct

import numpy as np

WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def to_blender(points):
    return np.asarray(points)[..., [0, 2, 1]] * (1, -1, 1)


def degrees_between(a, b):
    a, b = a / np.linalg.norm(a), b / np.linalg.norm(b)
    return np.degrees(4 * np.arcsin(min(np.linalg.norm(a - b), np.linalg.norm(a + b)) / 2))


def target_of(target):
    if target["path"] == "pointer":
        return None, target["extensions"]["KHR_animation_pointer"]["pointer"]
    return target["node"], target["path"]


class Glb:
    def __init__(self, path):
        data = path.read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        self.json = json.loads(data[20 : 20 + length])
        self.binary = data[28 + length :]
        self.nodes = self.json["nodes"]
        self.numbers = {node.get("name"): number for number, node in enumerate(self.nodes)}
        self.parents = {
            child: number
            for number, node in enumerate(self.nodes)
            for child in node.get("children", [])
        }
        self.clips = {
            clip["name"]: {
                target_of(channel["target"]): self._keys(clip["samplers"][channel["sampler"]])
                for channel in clip["channels"]
            }
            for clip in self.json.get("animations", [])
        }

    def floats(self, number):
        accessor = self.json["accessors"][number]
        view = self.json["bufferViews"][accessor["bufferView"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        count = accessor["count"] * WIDTHS[accessor["type"]]
        kind = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        return np.frombuffer(self.binary, kind, count, start).astype(float)

    def _keys(self, sampler):
        times = self.floats(sampler["input"])
        values = self.floats(sampler["output"]).reshape(len(times), -1)
        return times, values, sampler.get("interpolation") == "STEP"

    def times(self, clip):
        return np.unique(np.concatenate([keys[0] for keys in self.clips[clip].values()]))

    def joints(self):
        return [
            self.nodes[joint]["name"] for skin in self.json["skins"] for joint in skin["joints"]
        ]

    def value(self, clip, node, path, time):
        node = self.numbers.get(node, node)
        if (node, path) not in self.clips.get(clip, {}):
            return np.array(self.nodes[node].get(path, REST[path]), float)
        times, values, steps = self.clips[clip][node, path]
        after = np.searchsorted(times, time + 1e-6)
        if after in (0, len(times)) or steps:
            return values[max(after - 1, 0)]
        a, b = values[after - 1], values[after]
        if path == "rotation" and a @ b < 0:
            b = -b
        return a + (b - a) * (time - times[after - 1]) / (times[after] - times[after - 1])

    def world(self, clip, node, time):
        node = self.numbers.get(node, node)
        turn = self.value(clip, node, "rotation", time)
        x, y, z, w = turn / np.linalg.norm(turn)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix = np.eye(4)
        matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
        matrix[:3, :3] *= self.value(clip, node, "scale", time)
        matrix[:3, 3] = self.value(clip, node, "translation", time)
        above = self.world(clip, self.parents[node], time) if node in self.parents else np.eye(4)
        return above @ matrix

    def mesh_vertices(self, clip, number, time):
        node = self.nodes[number]
        for part in self.json["meshes"][node["mesh"]]["primitives"]:
            read = {name: self.floats(accessor) for name, accessor in part["attributes"].items()}
            points = read["POSITION"]
            if (number, "weights") in self.clips.get(clip, {}):
                targets = [self.floats(target["POSITION"]) for target in part["targets"]]
                points = points + self.value(clip, number, "weights", time) @ targets
            points = np.column_stack([points.reshape(-1, 3), np.ones(len(points) // 3)])
            matrices = self.world(clip, number, time)
            if "skin" in node:
                skin = self.json["skins"][node["skin"]]
                binds = self.floats(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
                joints = (
                    np.array([self.world(clip, joint, time) for joint in skin["joints"]]) @ binds
                )
                weighted = joints[read["JOINTS_0"].astype(int)] * read["WEIGHTS_0"][:, None, None]
                matrices = weighted.reshape(-1, 4, 4, 4).sum(axis=1)
            yield from (matrices @ points[..., None])[:, :3, 0]

    def vertices(self, clip=None, time=0):
        meshes = [number for number, node in enumerate(self.nodes) if "mesh" in node]
        return np.array(
            [vertex for node in meshes for vertex in self.mesh_vertices(clip, node, time)]
        )
