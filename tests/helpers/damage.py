"""Seeded damage to files, and a snapshot that tells whether a refusal changed anything."""

import json
import os
import struct
from copy import deepcopy

import bpy

from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.load import scene_setup

# Multiplies the number of seeded tries.
TIMES = int(os.environ.get("SWAYKIT_FUZZ", 1))

ODD = [
    *(None, True, False, 0, 1, 2, -1, 0.0, 1.0, 0.5, 7, 1e-30, 1e-44, 1e9, -1e9, 2**31, 10**400),
    *(float("nan"), float("inf"), "", " ", "0", "\0", "\ud800", "猫", 'a"].b\\', "../x.glb"),
    *("x" * 300, "location", "scale[7]", "name", "pose.bones", "matrix_world", '["x"]', "color[0]"),
    *([], {}, [[]], [None], [0], [0, 0], [0, 0, 0], [0, 0, 0, 0], [1e9, 1e9, -1e9], [""], {"": {}}),
]


def _places(data):
    """Every (holder, key) in parsed JSON."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [place for key in keys for place in ((data, key), *_places(data[key]))]


def mutated(data, rng, within=lambda data: data):
    """A copy, with one to three values or keys changed, dropped, repeated or moved."""
    data = deepcopy(data)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        if not (places := _places(within(data))):
            break
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        alike = [
            container[at] for container, at in places if type(container[at]) is type(holder[key])
        ]
        texts = [value for value in [*ODD, *(at for _, at in places)] if isinstance(value, str)]
        way = rng.randrange(8)
        if way < 2:
            holder[key] = deepcopy(rng.choice(ODD))
        elif way < 4:
            holder[key] = deepcopy(rng.choice(alike + texts * isinstance(holder[key], str)))
        elif way == 4:
            del holder[key]
        elif isinstance(holder, list):
            holder.append(deepcopy(holder[key]))
        elif way == 5:
            holder[str(other_key)] = deepcopy(other[other_key])
        else:
            holder[rng.choice(texts)] = holder.pop(key) if way == 6 else deepcopy(holder[key])
    return data


def corrupted(data, rng):
    """Bytes with one changed, or a stretch cut off, cut out or repeated."""
    start = rng.randrange(len(data))
    end = start + rng.choice((1, 4, 30))
    byte = bytes([rng.choice([rng.randrange(256), *b'0129-e.",[]{}\\'])])
    changed = data[:start] + byte + data[start + 1 :]
    spliced = data[:start], data[:start] + data[end:], data[:end] + data[start:]
    return rng.choice([changed] * 4 + [*spliced])


def damaged(data, rng):
    """A JSON file, damaged in its structure or else in its bytes."""
    if rng.random() < 0.8:
        return json.dumps(mutated(data, rng)).encode()
    return corrupted(json.dumps(data).encode(), rng)


def glb_bytes(gltf, binary=b""):
    """`gltf` is parsed JSON, or its text."""
    text = gltf if isinstance(gltf, bytes) else json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(binary), b"BIN\0") + binary if binary else b""
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _own_values(owner):
    """Its numbers, texts and data-blocks, but for Swaykit's settings."""
    values = {}
    for prop in owner.bl_rna.properties:
        skipped = (
            prop.type == "COLLECTION" or prop.is_readonly or getattr(prop, "is_deprecated", False)
        )
        if not skipped and "swaykit" not in prop.identifier:
            value = getattr(owner, prop.identifier)
            is_array = getattr(prop, "is_array", False) and prop.array_dimensions[1] == 0
            values[prop.identifier] = repr(value[:] if is_array else value)
    return values


def snapshot():
    """What the open file holds, as plain data."""
    scene, layer = bpy.context.scene, bpy.context.view_layer
    layer.update()
    kinds = [prop.identifier for prop in bpy.data.bl_rna.properties if prop.type == "COLLECTION"]
    bones = [bone for obj in scene.objects if obj.pose for bone in obj.pose.bones]
    owners = [*scene.objects, *bones, *bpy.data.armatures, *bpy.data.images, scene, scene.render]
    return {
        "blocks": {
            kind: [(block.name, block.users > 0) for block in getattr(bpy.data, kind)]
            for kind in kinds
        },
        "values": {repr(owner): _own_values(owner) for owner in owners},
        "stacks": [
            [_own_values(item) for item in (*owner.constraints, *getattr(owner, "modifiers", ()))]
            for owner in (*scene.objects, *bones)
        ],
        "playing": [repr(actions.action_in(obj.animation_data)) for obj in scene.objects],
        "settings": scene_setup.setup_of(scene),
        "context": (bpy.context.mode, repr(layer.objects.active), layer.objects.selected.keys()),
    }


def _differences(a, b):
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return [(key, *change) for key in a for change in _differences(a[key], b[key])]
    return [] if a == b else [(a, b)]


def refusal(operator, **options):
    """Why an operator refused, if it did. It must then have changed nothing."""
    before = snapshot()
    try:
        operator(**options)
    except RuntimeError as error:
        assert "Traceback" not in str(error), str(error)
        changes = _differences(before, snapshot())
        assert not changes, (changes, str(error))
        return str(error)
    return None
