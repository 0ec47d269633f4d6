"""This module converts between the watts of Blender's lights and the intensities in a glTF file."""

from math import pi

from ..files import Json

UNITS = {"SPEC": "physical", "COMPAT": "unitless", "RAW": "raw"}
"""`UNITS` maps each lighting mode of Blender's glTF add-on to the word that a file has for it."""

_LUMENS_PER_WATT = 683
_KEY = "swaykitLightUnits"


def intensity_per_watt(kind: str, units: str) -> float:
    """Return the intensity that each watt gives a light of a `kind` such as "directional".

    An area light's intensity is that along its axis.
    """
    spread = {"directional": 1, "area": pi}.get(kind, 4 * pi)
    return {"physical": _LUMENS_PER_WATT / spread, "unitless": 1 / spread, "raw": 1}[units]


def note_units(gltf: Json, units: str) -> None:
    """Record in a document that its lights are not in the units which glTF prescribes."""
    if units != UNITS["SPEC"]:
        gltf["asset"].setdefault("extras", {})[_KEY] = units


def units_of(gltf: Json) -> str:
    extras = gltf.get("asset", {}).get("extras")
    units = extras.get(_KEY) if isinstance(extras, dict) else None
    return str(units) if units in list(UNITS.values()) else UNITS["SPEC"]
