"""This module passes numpy arrays to the solver's C library, and owns the library's memory.

The library checks every count and index. What it cannot know is how long an array really is, so
each array is given its exact shape here.
"""

from ctypes import addressof
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..collider_shapes import Box, Capsule, DeformingMesh, Mesh, Pin, Plane, Shape
from . import library
from .c_arrays import aligned_memory, exact
from .library import check
from .mesh_samples import MeshPoses, tree_of
from .model import Springs, Swings
from .units import Units

SETTINGS = (
    *("stiffness", "damping", "gravity", "buoyancy", "mass", "bend", "follow", "maxAngleDegrees"),
    *("weight", "airDrag", "flutter", "wind", "windDirection", "windDirection", "windDirection"),
    *("stretch", "twist", "linkStiffness", "collisionRadius", "bounce", "friction", "spacing"),
    *("limitXDegrees", "limitXDegrees", "limitZDegrees", "limitZDegrees", "maxOffset", "pinWeight"),
)
"""These are the settings' keys in the order of `SkSetting`. A vector has one for each axis."""

FLAGS = {"rope": 1, "pulls": 2, "bump": 4, "collideCloth": 8}
"""This maps the keys of the switches that the solver knows to their `SkFlag`."""

_SHAPES: dict[Shape, int] = {Capsule(): 0, Capsule(inside=True): 1, Box(): 2, Plane(): 3, Pin(): 5}
_MESH, _DEFORMING_MESH = 4, 6
_SPRING_DEF = np.dtype(
    [
        *((name, np.int32) for name in ("parent", "group", "beside", "flags")),
        ("settings", float, len(SETTINGS)),
    ]
)

MOUNT_WIDTH, PLACEMENT_WIDTH, _SWING_WIDTH = 8, 11, 9


@dataclass(frozen=True)
class Poses:
    """`Poses` are the animation at consecutive steps, as arrays (steps, springs or colliders, ...).

    They are the arrays of `SkAnimation`. All but the first may be None.
    """

    mounts: Floats
    """Each is a quaternion and a head, in the frame of the parent's tip, and then a length."""
    placements: Floats | None = None
    """Each is a collider's quaternion, position and size (4,), in the world."""
    keyed: dict[str, Floats] | None = None
    """This maps the key of each animated setting to its values, with a last axis of 1 to 3."""
    breezes: Floats | None = None
    velocities: Floats | None = None
    resets: Bools | None = None
    jumps: Bools | None = None
    meshes: MeshPoses | None = None


@lru_cache(maxsize=16)
def _indexed(mesh: Mesh) -> NDArray[np.uint64]:
    """Return the memory of an `SkMesh`."""
    points, corners = exact(mesh.points, np.float32, -1, 3), exact(mesh.corners, np.int32, -1, 3)
    memory = aligned_memory(library.load().sk_mesh_size(len(corners)))
    arrays = points.ctypes.data, len(points), corners.ctypes.data, len(corners)
    check(library.load().sk_create_mesh(memory.ctypes.data, memory.nbytes, *arrays, mesh.closed))
    return memory


def spring_defs(springs: Springs, beside: Ints) -> np.ndarray:
    """Return an array of `SkSpringDef`."""
    defs = np.empty(len(springs.parents), _SPRING_DEF)
    defs["parent"], defs["beside"] = springs.parents, beside
    defs["group"] = springs.grouped_by_rig()[1]
    defs["flags"] = sum(flag * (springs.settings[key] != 0) for key, flag in FLAGS.items())
    defs["settings"] = np.column_stack([springs.settings[key] for key in dict.fromkeys(SETTINGS)])
    return defs


def shape_number(shape: Shape) -> int:
    """Return a shape's `SkShape`."""
    return _DEFORMING_MESH if isinstance(shape, DeformingMesh) else _SHAPES.get(shape, _MESH)


def keyed_columns(poses: Poses) -> tuple[Ints, Floats]:
    """Return the `SkSetting` of each animated number, and the numbers (steps, springs, keyed)."""
    keyed = {key: values for key, values in (poses.keyed or {}).items() if key in SETTINGS}
    settings = [SETTINGS.index(key) + i for key in keyed for i in range(SETTINGS.count(key))]
    values = np.concatenate([poses.mounts[..., :0], *keyed.values()], axis=-1)
    return np.array(settings, np.int32), values


class Solver:
    """A `Solver` steps springs through `Poses`. Two solvers may run on two threads."""

    def __init__(self, springs: Springs, beside: Ints, step: float, period: float | None) -> None:
        """`beside` (springs,) is each spring's next neighbor across its sheet of cloth, or -1."""
        self._library = library.load()
        self._springs, self._colliders = len(springs.parents), len(springs.colliders)
        shapes = [collider.shape for collider in springs.colliders]
        self._meshes = {shape: _indexed(shape) for shape in shapes if isinstance(shape, Mesh)}
        self._trees = {i: tree_of(s) for i, s in enumerate(shapes) if isinstance(s, DeformingMesh)}
        colliders = (library.ColliderDef * len(shapes))()
        for entry, collider, shape in zip(colliders, springs.colliders, shapes, strict=True):
            entry.mesh = self._meshes[shape].ctypes.data if isinstance(shape, Mesh) else None
            entry.shape, entry.carrier = shape_number(shape), collider.carrier
            entry.spring_count = len(collider.springs)
        for index, tree in self._trees.items():
            colliders[index].deforming_mesh = tree.ctypes.data
        lists = [np.empty(0, int), *(collider.springs for collider in springs.colliders)]
        stopped = exact(np.concatenate(lists), np.int32, -1)
        self._units = Units(springs)
        defs = spring_defs(self._units.of_springs(springs), beside)
        links = exact(springs.links, np.int32, -1, 2)
        arrays = defs.ctypes.data, links.ctypes.data, addressof(colliders), stopped.ctypes.data
        counts = len(defs), len(links), len(colliders), len(stopped)
        definition = library.SolverDef(step, period or 0, *arrays, *counts)
        self._memory = aligned_memory(self._library.sk_solver_size(definition))
        self._address = self._memory.ctypes.data
        check(self._library.sk_create_solver(self._address, self._memory.nbytes, definition))

    def start(self, poses: Poses) -> Swings:
        """Settle in the last pose, after the others as a lead-in, and return that one's swings."""
        return self._run("sk_start", poses, np.empty((1, self._springs, _SWING_WIDTH)))

    def resume(self, poses: Poses, swings: Swings) -> None:
        """Start with `swings` in the last two poses, which are one step apart.

        With more poses than two, the first is the rest pose.
        """
        self._run("sk_resume", poses, self._packed(swings, 2))

    def steer(self, swings: Swings, share: float, braking: float) -> None:
        """Move the springs a share of the way to the swings of one time, before the next step.

        They lose the share `braking` of their own motion.
        """
        packed = self._packed(swings, 1)
        arguments = packed.ctypes.data, self._springs, share, braking
        check(self._library.sk_steer(self._address, *arguments))

    def _packed(self, swings: Swings, times: int) -> Floats:
        """Return an array (times, springs) of `SkSwing`."""
        parts = swings.rotations, swings.length_scales[..., None], swings.twists[..., None]
        offsets = swings.offsets / self._units.springs[:, None]
        return exact(
            np.concatenate([*parts, offsets], -1), float, times, self._springs, _SWING_WIDTH
        )

    def step(self, poses: Poses) -> Swings:
        """Take a step for each pose, and return the swings after each."""
        return self._run(
            "sk_step", poses, np.empty((len(poses.mounts), self._springs, _SWING_WIDTH))
        )

    @property
    def awake_count(self) -> int:
        """Return the number of springs that the last step solved. The others were asleep."""
        return self._library.sk_awake_count(self._address)

    def save_state(self) -> bytes:
        state = np.empty(self._library.sk_state_size(self._address), np.uint8)
        check(self._library.sk_save_state(self._address, state.ctypes.data, len(state)))
        return state.tobytes()

    def load_state(self, state: bytes) -> None:
        """Go on from a state that a solver of the same springs has saved."""
        check(self._library.sk_load_state(self._address, state, len(state)))

    def _in_units(self, poses: Poses) -> Poses:
        """Return poses with their lengths in each rig's unit, in place of meters."""
        units = self._units
        if units.are_meters:
            return poses

        def shrunk(values: Floats | None, unit: Floats, first: int = 0) -> Floats | None:
            if values is None:
                return None
            return np.concatenate([values[..., :first], values[..., first:] / unit[:, None]], -1)

        mounts = shrunk(poses.mounts, units.springs, first=4)
        assert mounts is not None
        return replace(
            poses,
            mounts=mounts,
            placements=shrunk(poses.placements, units.colliders, first=4),
            keyed={key: units.setting(key, values) for key, values in (poses.keyed or {}).items()},
            breezes=shrunk(poses.breezes, units.springs),
            velocities=shrunk(poses.velocities, units.springs),
        )

    def _run(self, function: str, poses: Poses, swings: Floats) -> Swings:
        """Call a function that reads or writes `swings` (steps, springs, 9), and return those."""
        steps, springs, colliders = len(poses.mounts), self._springs, self._colliders
        poses = self._in_units(poses)
        settings, keyed = keyed_columns(poses)
        meshes = (
            poses.meshes.packed(self._units.colliders[list(self._trees)]) if poses.meshes else None
        )
        layouts = (
            (poses.mounts, float, (steps, springs, MOUNT_WIDTH)),
            (poses.placements, float, (steps, colliders, PLACEMENT_WIDTH)),
            (poses.velocities, float, (steps, springs, 3)),
            (poses.breezes, float, (steps, springs, 3)),
            (poses.resets, bool, (steps, springs)),
            (poses.jumps, bool, (steps, colliders)),
            (settings, np.int32, (len(settings),)),
            (keyed, float, (steps, springs, len(settings))),
            (meshes, None, (steps, len(self._trees), 2)),
        )
        arrays = [a if a is None else exact(a, dtype, *shape) for a, dtype, shape in layouts]
        addresses = [array if array is None else array.ctypes.data for array in arrays]
        animation = library.Animation(*addresses, steps, springs, colliders, len(settings))
        run = getattr(self._library, function)
        check(run(self._address, animation, swings.ctypes.data, len(swings) * springs))
        if not self._units.are_meters:
            swings[..., 6:] *= self._units.springs[:, None]
        return Swings(swings[..., :4], swings[..., 4], swings[..., 5], swings[..., 6:])
