"""This module builds the JSON Schema of the glTF extension SWAYKIT_springs."""

from ...motion.collider_shapes import ShellKind
from ...motion.settings import COLLIDER, LARGEST, SPRING
from ...motion.springs.solver import FLAGS, SETTINGS
from ..files import Json
from ..schemas import DIALECT, INDEX, STRING, table
from .document import DEFAULT_TRANSFORM
from .spring_extension import EXTENSION, VERSION

SETTING_KEYS = (*dict.fromkeys(SETTINGS), *FLAGS, "push", "squash")
"""Each spring has all of these settings."""

SLACK_MODES = ("shortens", "movesChildren", "movesItself")
"""These are the names of the values of `SlackMode`."""

_NUMBER = {"type": "number", "minimum": -LARGEST, "maximum": LARGEST}
_POSITIVE = _NUMBER | {"minimum": 0}
_SWITCH = {"type": "boolean"}


def _about(description: str, schema: Json) -> Json:
    return {"description": description} | schema


def _list(item: Json, size: int | None = None) -> Json:
    sizes = {"minItems": size, "maxItems": size} if size else {"minItems": 1}
    return {"type": "array", "items": item} | sizes


def _entry(required: Json, optional: Json) -> Json:
    return table(required | optional, required=list(required))


_MATRIX = _about("From its own coordinates to its node's, column by column", _list(_NUMBER, 16))
_NODE = _about("The node that carries it. Without one it is in the model's coordinates", INDEX)
_IN_MAP = _about("It is in the coordinates of the map that places the model", _SWITCH)


def _spring() -> Json:
    settings = table({key: SPRING[key] for key in SETTING_KEYS}, required=list(SETTING_KEYS))
    required = {
        "node": INDEX,
        "tip": _about("Where the weight is, in the node's coordinates", _list(_NUMBER, 3)),
        "side": _about("The X of the limits, in the node's coordinates", _list(_NUMBER, 3)),
        "settings": _about("As in a setup file, so their vectors have Z up", settings),
    }
    optional = {
        "parent": _about("The earlier spring that it hangs from", INDEX),
        "beside": _about("The next spring across its sheet of cloth", INDEX),
        "tipNode": _about("The weight is at this node's origin, in place of `tip`", INDEX),
        "length": _about("Meters in the world, in place of the distance to the tip", _POSITIVE),
        "object": _about("The collision radius scales with this node, or else the model", INDEX),
        "center": _about("Its chain does not feel the motion of this", table({"node": _NODE})),
        "slack": _about("How a slack rope shows, by default the first", {"enum": [*SLACK_MODES]}),
        "bakedPaths": _about(
            "The clips' channels of these paths have its baked swing, for other engines. Use the "
            "node's own values in their place",
            _list({"enum": [*DEFAULT_TRANSFORM]}),
        ),
    }
    return _entry(required, optional)


def _mesh() -> Json:
    kinds = {"enum": [kind.name.lower() for kind in ShellKind]}
    required = {
        "points": _about("Three numbers for each point", _list(_NUMBER)),
        "corners": _about("Three points for each triangle", _list(INDEX)),
    }
    optional = {
        "closed": _about("A mesh that does not deform is solid inside", _SWITCH),
        "shells": _about(
            "The pieces of a mesh that deforms",
            _list(_entry({"triangles": INDEX, "kind": kinds}, {})),
        ),
        "influences": _about("Four of the collider's joints for each point", _list(INDEX)),
        "weights": _about("Their weights", _list(_POSITIVE | {"maximum": 1})),
    }
    return _entry(required, optional)


def _collider() -> Json:
    required = {
        "shape": {"enum": [*COLLIDER["shape"].choices[1:], "pin"]},
        "matrix": _MATRIX,
        "size": _about("Its radii or half sides, or a mesh's scale", _list(_POSITIVE, 3)),
        "springs": _about("The springs that it stops, or the one that a pin holds", _list(INDEX)),
    }
    optional = {
        "name": STRING,
        "node": _NODE,
        "inMap": _IN_MAP,
        "halfLength": _about("Along a capsule's Z. Without it, it is a sphere", _POSITIVE),
        "fixedSize": _about("Its size is in the world, whatever its scale", _SWITCH),
        "inside": COLLIDER["inside"],
        "givesWay": COLLIDER["givesWay"],
        "carrier": _about("The spring whose swing moves it", INDEX),
        "worn": _about("The lead-in moves it", _SWITCH),
        "mesh": _mesh(),
        "joints": _about(
            "These deform the mesh", _list(_entry({"matrix": _MATRIX}, {"node": _NODE}))
        ),
    }
    return _entry(required, optional)


def _wind() -> Json:
    required = {
        "matrix": _MATRIX,
        "strength": _about("In m/s², along its Z", _NUMBER),
        **dict.fromkeys(("falloffPower", "minDistance", "maxDistance"), _POSITIVE),
        "flat": _about("Distances are from its plane, and not from its origin", _SWITCH),
    }
    return _entry(required, {"name": STRING, "node": _NODE, "inMap": _IN_MAP})


def _rig() -> Json:
    rest = {"node": INDEX, "translation": _list(_NUMBER, 3), "rotation": _list(_NUMBER, 4)}
    lead_in = _entry(
        {"joints": _about("These go from this rest pose to the first", _list(_entry(rest, {})))},
        {"anchor": _about("This node stands still meanwhile, or else the model", INDEX)},
    )
    required = {
        "unit": _about("Meters in the solver's unit of length", _NUMBER | {"minimum": 1}),
        "teleportDistance": _about("A longer move between two poses is a leap", _POSITIVE),
        "springs": _list(_spring()),
    }
    optional = {
        "name": STRING,
        "followers": _about(
            "These nodes hang from a spring, and keep their shape as it stretches or goes slack",
            _list(_entry({"node": INDEX, "spring": INDEX}, {})),
        ),
        "links": _about("Each is two springs", _list(_list(INDEX, 2))),
        "colliders": _list(_collider()),
        "winds": _about("Blender's wind force fields", _list(_wind())),
        "leadIn": _about("How a start brings cloth to the right side of the limbs", lead_in),
    }
    return _entry(required, optional)


def schema() -> Json:
    rate = {"type": "number", "minimum": 0.01, "maximum": 10_000}
    required = {
        "version": {"const": VERSION},
        "framesPerSecond": _about("Blender samples the animation at this rate", rate),
        "rigs": _about("No rig acts on another", _list(_rig())),
    }
    optional = {"extensions": {"type": "object"}, "extras": {}}
    return DIALECT | {"title": EXTENSION} | _entry(required, optional)
