"""This module loads the solver's C library, and declares what `core/include/swaykit.h` does.

It cannot use numpy, since the build imports it before anything is installed.
"""

import ctypes
import platform
import sys
import sysconfig
from ctypes import POINTER, Structure, c_double, c_int32, c_size_t, c_void_p
from functools import cache
from pathlib import Path

from ...errors import SwaykitError

VERSION = 3
FOLDER = Path(__file__).parent / "lib"

_SYSTEMS = {"linux": ("linux", "so"), "darwin": ("macos", "dylib"), "win32": ("windows", "dll")}
_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}

_REFUSALS = ("", "a pointer", "a size", "an index", "a number", "a step before the start")

_HOW_TO_GET_ONE = (
    "Swaykit runs on Linux, Windows and macOS, on x86-64 and arm64. In a clone of it, "
    "`python3 tools/run.py zip` builds dist/swaykit.zip, which has the solver for all of those. "
    "Install that zip in Blender, or use `pip install .` for the command line"
)


class DeformingMeshDef(Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("points", "corners", "shells")),
        *((f"{name}_count", c_int32) for name in ("point", "triangle", "shell")),
    )


class ColliderDef(Structure):
    _fields_ = (
        ("mesh", c_void_p),
        ("deforming_mesh", c_void_p),
        *((name, c_int32) for name in ("shape", "carrier", "spring_count")),
    )


class SolverDef(Structure):
    _fields_ = (
        ("step", c_double),
        ("period", c_double),
        *((name, c_void_p) for name in ("springs", "links", "colliders", "stopped_springs")),
        *((f"{name}_count", c_int32) for name in ("spring", "link", "collider", "stopped")),
    )


class Animation(Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("mounts", "placements", "velocities", "breezes")),
        *((name, c_void_p) for name in ("resets", "jumps", "keyed_settings", "keyed_values")),
        ("mesh_poses", c_void_p),
        *((f"{name}_count", c_int32) for name in ("step", "spring", "collider", "keyed")),
    )


# Each function has its result's type first, and then those of its arguments.
FUNCTIONS: dict[str, tuple[type, ...]] = {
    "sk_mesh_size": (c_size_t, c_int32),
    "sk_create_mesh": (c_int32, c_void_p, c_size_t, c_void_p, c_int32, c_void_p, c_int32, c_int32),
    "sk_deforming_mesh_size": (c_size_t, c_int32, c_int32),
    "sk_create_deforming_mesh": (c_int32, c_void_p, c_size_t, POINTER(DeformingMeshDef)),
    "sk_mesh_sample_size": (c_size_t, c_void_p),
    "sk_create_mesh_sample": (c_int32, c_void_p, c_size_t, c_void_p, c_void_p, c_int32),
    "sk_solver_size": (c_size_t, POINTER(SolverDef)),
    "sk_create_solver": (c_int32, c_void_p, c_size_t, POINTER(SolverDef)),
    "sk_start": (c_int32, c_void_p, POINTER(Animation), c_void_p, c_size_t),
    "sk_resume": (c_int32, c_void_p, POINTER(Animation), c_void_p, c_size_t),
    "sk_step": (c_int32, c_void_p, POINTER(Animation), c_void_p, c_size_t),
    "sk_steer": (c_int32, c_void_p, c_void_p, c_size_t, c_double, c_double),
    "sk_awake_count": (c_int32, c_void_p),
    "sk_state_size": (c_size_t, c_void_p),
    "sk_save_state": (c_int32, c_void_p, c_void_p, c_size_t),
    "sk_load_state": (c_int32, c_void_p, c_void_p, c_size_t),
}


def check(status: int) -> None:
    """Raise an error if a function's `SkStatus` is a refusal."""
    if status:
        raise ValueError(f"the solver refused {_REFUSALS[status]}")


def file_name() -> str:
    """Return the name of the library's file for the running Python."""
    system, extension = _SYSTEMS.get(sys.platform, (sys.platform, "so"))
    # Windows on Arm also runs an x86-64 Blender, and then names the machine and not the program.
    processor = sysconfig.get_platform() if system == "windows" else platform.machine()
    processor = processor.lower().removeprefix("win-")
    return f"swaykit-{system}-{_PROCESSORS.get(processor, processor)}.{extension}"


@cache
def load() -> ctypes.CDLL:
    """Return the library, or raise an error that says how to get one for this machine."""
    path = FOLDER / file_name()
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise SwaykitError(
            f"This copy of Swaykit has no solver for this machine ({error}). {_HOW_TO_GET_ONE}"
        ) from None
    if library.sk_version() != VERSION:
        raise SwaykitError(f"{path} is of another version of Swaykit. {_HOW_TO_GET_ONE}")
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
