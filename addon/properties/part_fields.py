"""This module declares the fields in which the panel edits the chosen part, such as a tail.

They store nothing: each reads and writes the settings of the part's springs. They are properties of
the scene, because Blender makes no undo step for an edit to the window manager.
"""

from bpy import props
from bpy.types import PropertyGroup

from ..motion.settings import NO_PIN, SPRING
from .callbacks import notify, part_accessors
from .from_settings import enum_items, number_arguments, texts
from .override_lists import Arguments

INDEX = "index"
"""This is the key of the field that holds the chosen part's index in the list of parts."""
CURVES = tuple(
    key
    for key, item in SPRING.items()
    if item.kind == "number" and item.default is not None and key not in NO_PIN
)
"""These settings have a value at the root, at the middle and at the tip."""
SHARED = (
    *("fabric", "windDirection", "collideWorld", "collideEntities", "collideCloth", "bump"),
    *("limitXDegrees", "limitZDegrees", "useLimitRotation"),
)
"""These settings have one value for the whole part."""


class SwaykitPartRow(PropertyGroup):
    """A `SwaykitPartRow` is an empty item that gives the list of parts a row to draw."""


def field_name(key: str) -> str:
    """Return the name of the scene's property for the spring setting with this key."""
    return f"swaykit_part_{SPRING[key].name}"


def _definition(key: str) -> object:
    setting = SPRING[key]
    arguments: Arguments = texts(setting) | {"options": set(), "update": notify}
    fallback = (setting.default,) * 3 if key in CURVES else setting.default
    arguments |= part_accessors(key, fallback, setting.choices)
    if setting.kind == "switch":
        return props.BoolProperty(**arguments)
    if setting.kind == "choice":
        return props.EnumProperty(items=enum_items(setting.choices), **arguments)
    arguments |= number_arguments(setting)
    if key in CURVES:  # Three fields in a row have no room for a unit.
        arguments["description"] += f". In {setting.unit}" * (arguments["unit"] != "NONE")
        arguments |= {"unit": "NONE", "subtype": "NONE"}
    return props.FloatVectorProperty(size=len(fallback), **arguments)


def scene_properties() -> dict[str, object]:
    """Return the definitions of the fields, by name."""
    index = props.IntProperty(
        name="Part",
        description="Click a part to select it, and to tune it as a whole",
        options=set(),
        update=notify,
        **part_accessors(INDEX, -1),
    )
    fields = {field_name(key): _definition(key) for key in (*CURVES, *SHARED)}
    return fields | {"swaykit_part_index": index}
