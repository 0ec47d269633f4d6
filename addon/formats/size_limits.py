"""This module sets how large input may be.

Each limit is far past real use, and is checked before the work starts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from ..errors import SwaykitError


@dataclass(frozen=True)
class Limit:
    """A `Limit` is the largest allowed count of something, and its name, such as "frames"."""

    most: int
    unit: str

    def fault(self, count: float) -> str | None:
        """Return a text that says that a count exceeds the limit, or None if it does not."""
        if count <= self.most:
            return None
        return f"has {count:,.0f} {self.unit}, and the most is {self.most:,}"

    def check(self, count: float, what: object, advice: str = "") -> None:
        """Raise an error if a count exceeds the limit. `what` names the file, object or clip."""
        if fault := self.fault(count):
            raise SwaykitError(f"{what}: {fault}" + (advice and f"; {advice}"), code="size-limit")


JSON_BYTES = Limit(100_000_000, "bytes")
MODEL_BYTES = Limit(2_000_000_000, "bytes")
JSON_VALUES = Limit(10_000_000, "values")
NESTING = Limit(64, "levels of nesting")
ENTRIES = Limit(1_000_000, "entries")

SPRINGS = Limit(100_000, "springs")
OBJECTS = Limit(100_000, "objects")
PROPS = Limit(100_000, "props")
INSTANCES = Limit(2_000_000, "instances")
"""This limits a scatter, whose instances must fit in a map."""
SEAS = Limit(1_000, "seas")
# Each wave is two morph targets in an export, and a few nodes in the viewport.
WAVES = Limit(32, "waves")
LISTED = Limit(1_000, "entries")
"""This limits a spring's links or colliders, an object's animators or tweens, and fades."""
SHARED = Limit(10_000, "entries")
"""This limits the shared motions, the clocks, the clips or the reset frames of a scene."""
REFERENCES = Limit(1_000_000, "links and colliders in all")

NODES = Limit(500_000, "nodes")
DEPTH = Limit(1_000, "levels of parents")
PROP_DEPTH = Limit(100, "levels of props that carry it")
UNSTORED = Limit(100_000_000, "elements in sparse or compressed accessors")

FRAMES = Limit(1_000_000, "frames")
SECONDS = Limit(12 * 60 * 60, "seconds")
POSES = Limit(50_000_000, "poses (bones and objects, times frames)")
TRIANGLES = Limit(8_000_000, "triangles")
"""This limits a deforming collider."""
MESH_POINTS = Limit(100_000_000, "points (vertices, times frames) to hold at once")
"""This limits a deforming collider in a loop, all of whose frames are needed for each lap."""

# This is Blender's own limit on frame numbers.
LAST_FRAME = 1_048_574

# Reading stops after this many faults.
MAX_FAULTS = 100

_Key = TypeVar("_Key")


def depths_or_cycle(parents: Mapping[_Key, list[_Key]]) -> tuple[dict[_Key, int], list[_Key]]:
    """Return the pair of each item's depth in a graph and the items that form a cycle in it.

    `parents` maps each item to its parents. An item's depth is the length of its longest line of
    ancestors, so a root has 0. If there is a cycle, the depths are empty. If not, the list is
    empty.
    """
    depths: dict[_Key, int] = {}
    try:
        for key in TopologicalSorter(parents).static_order():
            depths[key] = max((depths[parent] + 1 for parent in parents.get(key, ())), default=0)
    except CycleError as error:
        return {}, error.args[1][1:]
    return depths, []
