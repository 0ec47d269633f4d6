"""How large input may be. Each is far past real use, and is checked before the work starts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from ..errors import SwaykitError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def fault(self, count: float) -> str | None:
        if count <= self.most:
            return None
        return f"has {count:,.0f} {self.unit}, and the most is {self.most:,}"

    def check(self, count: float, what: object, advice: str = "") -> None:
        """`what` names the file, object or clip."""
        if fault := self.fault(count):
            raise SwaykitError(f"{what}: {fault}" + (advice and f"; {advice}"))


JSON_BYTES = Limit(100_000_000, "bytes")
MODEL_BYTES = Limit(2_000_000_000, "bytes")
JSON_VALUES = Limit(10_000_000, "values")
NESTING = Limit(64, "levels of nesting")
ENTRIES = Limit(1_000_000, "entries")

SPRINGS = Limit(100_000, "springs")
# They are solved as one system, whose memory grows with the square of their number.
JOINED = Limit(2_000, "springs joined by parents, links or bumps")
OBJECTS = Limit(100_000, "objects")
PROPS = Limit(100_000, "props")
SEAS = Limit(1_000, "seas")
# Each wave is two morph targets in an export, and a few nodes in the viewport.
WAVES = Limit(32, "waves")
LISTED = Limit(1_000, "entries")
"""The links or colliders of a spring, the animators or tweens of an object, and fades."""
SHARED = Limit(10_000, "entries")
"""The shared motions, clocks, clips or reset frames of a scene."""
REFERENCES = Limit(1_000_000, "links and colliders in all")

NODES = Limit(500_000, "nodes")
DEPTH = Limit(1_000, "levels of parents")
CARRIERS = Limit(100, "levels of props that carry it")
UNSTORED = Limit(100_000_000, "elements in sparse or compressed accessors")

FRAMES = Limit(1_000_000, "frames")
SECONDS = Limit(12 * 60 * 60, "seconds")
POSES = Limit(50_000_000, "poses (bones and objects, times frames)")

# Blender's own limit on frame numbers.
LAST_FRAME = 1_048_574

# Reading stops after this many.
MOST_FAULTS = 100

_Key = TypeVar("_Key")


def depths(above: Mapping[_Key, Collection[_Key]]) -> tuple[dict[_Key, int], list[_Key]]:
    """How many are above each, from the top down. If some are above themselves, one such ring."""
    found: dict[_Key, int] = {}
    try:
        for key in TopologicalSorter(above).static_order():
            found[key] = max((found[one] + 1 for one in above.get(key, ())), default=0)
    except CycleError as error:
        return {}, error.args[1][1:]
    return found, []
