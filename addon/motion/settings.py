"""Every setting, declared once.

Blender properties, the keys and schema of the setup file and the reference in the docs are all
made from these declarations.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

# Stands for "any number": far past real use, and safe to square in the solver.
LARGEST = 1e9

Values = dict[str, Any]
"""Settings by their key in the setup file."""


@dataclass(frozen=True)
class Setting:
    """One setting. A default of None means that Swaykit works the value out."""

    key: str
    label: str
    default: Any
    tooltip: str
    kind: Literal["number", "switch", "vector", "direction", "choice"] = "number"
    unit: str = ""
    limits: tuple[float, float] = (-LARGEST, LARGEST)
    slider: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    only_for: str | None = None

    @cached_property
    def name(self) -> str:
        """The key in snake_case, as Blender has it."""
        return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), self.key)


def _by_key(*settings: Setting) -> dict[str, Setting]:
    return {setting.key: setting for setting in settings}


def defaults(settings: dict[str, Setting]) -> Values:
    return {key: setting.default for key, setting in settings.items()}


_POSITIVE = (0.0, LARGEST)
_SHARE = (0.0, 1.0)

# fmt: off
SPRING = _by_key(
    Setting("enabled", "Enabled", True,
            "Swing on this spring. Off keeps the settings and shows the plain animation", "switch"),
    Setting("stiffness", "Stiffness", 140.0,
            "Pull toward the animated place. At 0 the part hangs or floats freely",
            unit="/s²", limits=_POSITIVE, slider=(0, 500)),
    Setting("damping", "Damping", 12.0, "How fast the swing dies",
            unit="/s", limits=_POSITIVE, slider=(0, 40)),
    Setting("gravity", "Gravity", 0.0, "Downward pull, the same for every mass",
            unit="m/s²", slider=(0, 20)),
    Setting("buoyancy", "Buoyancy", 0.0, "Upward lift. Above 0 it takes the place of gravity",
            unit="m/s²", slider=(0, 20)),
    Setting("mass", "Mass", 1.0, "A heavier tip swings more slowly and for longer",
            limits=(0.05, LARGEST), slider=(0.05, 10)),
    Setting("bend", "Bend", 0.0,
            "A pull to the animated shape that never overshoots and that mass does not weaken",
            unit="/s²", limits=_POSITIVE, slider=(0, 100)),
    Setting("follow", "Follow", 0.0,
            "At 0 the tip trails behind a moving body. At 1 it keeps up", limits=_SHARE),
    Setting("maxAngleDegrees", "Max Angle", 70.0,
            "Farthest swing from the animated place, in degrees", unit="°", limits=(0, 180)),
    Setting("weight", "Weight", 1.0, "Mix from the plain animation at 0 to the full swing at 1",
            limits=_SHARE),
    Setting("length", "Length", None,
            "Distance from the head to the swinging weight, in the world. By default it ends at "
            "the first child, or else at the tail",
            unit="m", limits=(1e-5, LARGEST), slider=(0.01, 5)),
)

IDLE_PERIODS = {"float": 5.0, "sway": 3.0}

IDLE = _by_key(
    Setting("kind", "Kind", "float", "Float is for things on water, sway for things that hang",
            "choice", choices=tuple(IDLE_PERIODS)),
    Setting("periodSeconds", "Period", IDLE_PERIODS["float"],
            "Seconds after which the whole pose repeats",
            unit="s", limits=(0.001, LARGEST), slider=(0.5, 20)),
    Setting("height", "Height", 0.04, "Peak rise and fall along the world's Z",
            unit="m", slider=(0, 1), only_for="float"),
    Setting("rollRadians", "Roll", 0.04, "Peak roll about the object's own Y",
            unit="rad", slider=(0, 0.8), only_for="float"),
    Setting("pitchRadians", "Pitch", 0.02, "Peak pitch about the object's own X",
            unit="rad", slider=(0, 0.8), only_for="float"),
    Setting("angleRadians", "Angle", 0.07, "Peak swing to either side",
            unit="rad", slider=(0, 1.6), only_for="sway"),
    Setting("axis", "Axis", (1.0, 0.0, 0.0), "What it swings about, in the object's own axes",
            "direction", only_for="sway"),
    Setting("pivot", "Pivot", (0.0, 0.0, 0.0),
            "Center of the rotation, in the object's own coordinates", "vector", unit="m"),
    Setting("seed", "Seed", None,
            "Sets the starting phase: equal seeds move in step. By default it comes from the "
            "object's place", slider=(0, 100)),
)

SCENE = _by_key(
    Setting("loop", "Loop", False,
            "The last frame of the range repeats the first, so the springs close the loop too",
            "switch"),
    Setting("teleportDistance", "Distance", 8.0,
            "A rig's springs restart when it jumps between two frames by more than both this "
            "distance and the number of rig sizes",
            unit="m", limits=_POSITIVE, slider=(0, 100)),
    Setting("teleportSizes", "Rig Sizes", 4.0,
            "A rig's springs restart when it jumps between two frames by more than both this many "
            "times its own size and the distance",
            limits=_POSITIVE, slider=(0, 20)),
)
# fmt: on


def idle_defaults(kind: str) -> Values:
    """The settings that one kind of idle motion has, at their defaults."""
    own = {key: setting for key, setting in IDLE.items() if setting.only_for in (None, kind)}
    return defaults(own) | {"kind": kind, "periodSeconds": IDLE_PERIODS[kind]}
