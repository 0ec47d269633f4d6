"""The stretch of time that is simulated."""

from dataclasses import dataclass
from math import floor
from typing import Any

import numpy as np

from ...formats import size_limits
from ...motion.arrays import Floats
from . import settings as stored

# Frames closer than this are one frame.
SAME_FRAME = 1e-3


@dataclass(frozen=True)
class Timeline:
    """Frames are the scene's, and may be fractions."""

    start: float
    end: float
    fps: float
    remap: float
    """Frames of an action for each frame of the scene, by the scene's Time Stretching."""
    loop: bool
    resets: tuple[int, ...]
    teleport_distance: float
    teleport_sizes: float
    velocity: tuple[float, ...] = (0, 0, 0)
    """Springs swing as if everything moved so, in meters a second."""
    whole_periods: bool = False
    """Its length was chosen for the idle motion to close."""

    @property
    def length(self) -> float:
        """In seconds."""
        return self.seconds(self.end)

    @property
    def closes(self) -> bool:
        """Whether idle motion ends as it starts."""
        return self.loops or self.whole_periods

    @property
    def loops(self) -> bool:
        return self.loop and self.end - self.start > SAME_FRAME

    @property
    def spacing(self) -> float:
        """Frames between the solver's samples. A loop has a whole number of them."""
        length = self.end - self.start
        return length / max(round(length), 1) if self.loops else 1.0

    def seconds(self, frames: Any) -> Any:
        return (frames - self.start) / self.fps

    def refuse_too_long(self, rate: float | None = None, what: str = "The clip") -> None:
        """The solver's work grows with the seconds and the frames, whatever the `rate`."""
        size_limits.FRAMES.check(self.end - self.start, what, "shorten it")
        size_limits.SECONDS.check(self.length, what, "shorten it")
        if rate:
            size_limits.FRAMES.check(
                self.length * rate, f"{what} at {rate:g} fps", "lower the rate"
            )

    def frames(self, rate: float | None = None, what: str = "The clip") -> Floats:
        """From the start to the very end, `rate` times a second or else once a frame."""
        self.refuse_too_long(rate, what)
        gap = self.fps / rate if rate else 1.0
        count = floor((self.end - self.start - SAME_FRAME) / gap) + 1
        return np.append(self.start + np.arange(count) * gap, self.end)


def timeline_of(scene: Any) -> Timeline:
    values = stored.scene_settings(scene)
    start, end = scene.frame_start, scene.frame_end
    if played := stored.played_clip(scene):
        clip, start, end = played
        values |= {"velocity": clip["velocity"], "resetFrames": ()}
        values |= {} if clip["loop"] == "auto" else {"loop": clip["loop"] == "on"}
    return Timeline(
        start=start,
        end=end,
        fps=scene.render.fps / scene.render.fps_base,
        remap=scene.render.frame_map_old / scene.render.frame_map_new,
        loop=bool(values["loop"]),
        resets=values["resetFrames"],
        teleport_distance=values["teleportDistance"],
        teleport_sizes=values["teleportSizes"],
        velocity=values["velocity"],
    )


def merged(frames: Floats, more: Floats) -> Floats:
    """`frames`, and those of `more` that are not already among them."""
    both = np.concatenate([[-np.inf], frames, [np.inf]])
    after = np.searchsorted(both, more)
    extra = np.sort(more[np.minimum(both[after] - more, more - both[after - 1]) > SAME_FRAME])
    return np.union1d(frames, extra[np.diff(extra, prepend=-np.inf) > SAME_FRAME])
